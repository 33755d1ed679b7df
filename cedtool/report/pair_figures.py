"""The figures of `synchrony`: each pair by time and lag, and a study's true and false pairs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from cedtool.core.durations import describe_seconds
from cedtool.core.palette import PALETTE
from cedtool.report.drawing import THEME, Plot, add_legend, plain
from cedtool.report.pairs import Pairs
from cedtool.report.timeline import SIGNIFICANCE
from cedtool.synchrony.pair_tables import picture

_BLUE, _ORANGE = PALETTE[0], PALETTE[5]
# Clear at 0, so that the map suits a light page and a dark one.
_BOTH_SIGNS = LinearSegmentedColormap.from_list(
    "",
    [
        (0, to_rgba(_BLUE)),
        (0.5, to_rgba(_BLUE, 0)),
        (0.5, to_rgba(_ORANGE, 0)),
        (1, to_rgba(_ORANGE)),
    ],
)
_SIZES = LinearSegmentedColormap.from_list("", [to_rgba(_ORANGE, 0), to_rgba(_ORANGE)])
_MOST_STUDIES = 6


def pair_plots(pairs: Pairs) -> list[Plot]:
    parameters = pairs.provenance.get("parameters", {})
    studies = pairs.provenance.get("studies", [])[:_MOST_STUDIES]
    plots = [_study_plot(studies, parameters)] if studies else []
    rows = enumerate(pairs.rows, 1)
    return plots + [
        _pair_plot(number, pairs, row, parameters) for number, row in rows if row["profile"]
    ]


def _strength_name(parameters: Mapping[str, Any]) -> str:
    if parameters.get("method") != "windowed":
        return "correlation"
    return "Fisher's z" if parameters.get("signed") else "|Fisher's z|"


def _pair_plot(
    number: int, pairs: Pairs, row: Mapping[str, Any], parameters: Mapping[str, Any]
) -> Plot:
    profile, strength = row["profile"], _strength_name(parameters)
    first, second = plain(row["first"], 20), plain(row["second"], 20)

    def draw(figure: Figure) -> None:
        figure.set_figheight(2.9)
        heat, side = figure.subplots(1, 2, sharey=True, width_ratios=[3.4, 1])
        keys = _draw_map(figure, heat, profile, strength)
        keys |= _draw_moments(heat, pairs.moments(row, profile["in_seconds"]))
        keys |= _draw_profile(
            side, profile, row["lag_s" if profile["in_seconds"] else "lag_frames"]
        )
        heat.set_ylabel(f"lag ({'s' if profile['in_seconds'] else 'frames'})")
        heat.set_title(f"Above 0, {first} leads; below, {second}")
        side.set(xlabel=strength, title="Whole session")
        add_legend(figure, list(keys.values()), list(keys))

    caption = "The strength in each window and at each lag, and over the whole session."
    if not pd.isna(row["signals"]):
        scale = (
            ""
            if pd.isna(row["time_scale_s"])
            else f", at a time scale of {describe_seconds(row['time_scale_s'])}"
        )
        caption += (
            f" Shown is the strongest coupling ({row['signals']}{scale}). "
            "The p-value allows for that choice; the band does not."
        )
    return Plot(f"pair-{number}", "Strength by time and lag", caption, draw)


def _draw_map(
    figure: Figure, axes: Axes, profile: Mapping[str, Any], strength: str
) -> dict[str, Artist]:
    cells, edges, lags = picture(profile), np.array(profile["edges"]), profile["lags"]
    axes.set_xlabel("time (s)" if profile["in_seconds"] else "frame")
    half = (lags[1] - lags[0]) / 2 if len(lags) > 1 else 0.5
    # A few extreme cells must not make all the others pale.
    reach = float(np.quantile(np.nan_to_num(np.abs(cells)), 0.995)) or 1.0
    has_signs = not strength.startswith("|")
    image = axes.imshow(
        cells.T,
        _BOTH_SIGNS if has_signs else _SIZES,
        vmin=-reach * has_signs,
        vmax=reach,
        aspect="auto",
        origin="lower",
        interpolation="none",
        extent=(edges[0], edges[-1], lags[0] - half, lags[-1] + half),
    )
    bar = figure.colorbar(image, ax=axes, label=strength, pad=0.015, aspect=25)
    bar.ax.set_facecolor(THEME["card"])
    axes.axhline(0, color=THEME["quiet"], lw=0.5)
    axes.set_ylim(lags[0] - half, lags[-1] + half)
    unseen = np.flatnonzero(np.isnan(cells).all(axis=1))
    for window in unseen:
        axes.axvspan(edges[window], edges[window + 1], color=THEME["truth"], lw=0)
    return {"not measured": Patch(color=THEME["truth"])} if len(unseen) else {}


def _draw_moments(axes: Axes, moments: pd.DataFrame) -> dict[str, Artist]:
    keys: dict[str, Artist] = {}
    for is_weak, own in moments.groupby("is_weak"):
        fill, middles = THEME["card" if is_weak else "ink"], (own["start"] + own["end"]) / 2
        axes.hlines(own["lag"], own["start"], own["end"], THEME["ink"], lw=1.2)
        name = f"moment with p > {SIGNIFICANCE}" if is_weak else "moment"
        (keys[name],) = axes.plot(middles, own["lag"], "o", ms=4.5, mec=THEME["ink"], mfc=fill)
    return keys


def _draw_profile(axes: Axes, profile: Mapping[str, Any], lag: float) -> dict[str, Artist]:
    lags, overall, (low, high) = (
        np.array(profile[name], float) for name in ("lags", "overall", "chance")
    )
    axes.axhline(0, color=THEME["quiet"], lw=0.5)
    keys: dict[str, Artist] = {}
    (keys["this pair"],) = axes.plot(
        overall, lags, color=_ORANGE, lw=1.3, marker="." if len(lags) < 5 else ""
    )
    if not np.isnan(high).all():
        keys["chance (95%)"] = axes.fill_betweenx(lags, low, high, color=THEME["truth"], lw=0)
    keys["peak"] = axes.axhline(lag, color=THEME["ink"], lw=0.8, ls=":")
    axes.xaxis.set_major_locator(MaxNLocator(3))
    return keys


def _study_plot(studies: Sequence[Mapping[str, Any]], parameters: Mapping[str, Any]) -> Plot:
    is_windowed = parameters.get("method") == "windowed"
    score = f"mean {_strength_name(parameters)}" if is_windowed else "evidence of synchrony"

    def draw(figure: Figure) -> None:
        figure.set_figheight(0.2 + 1.7 * len(studies))
        for at, study in enumerate(studies, 1):
            axes = figure.add_subplot(len(studies), 1, at)
            true, false = (np.array(study[name], float) for name in ("true_scores", "false_scores"))
            scores = np.append(true, false)
            # A strong pair would squeeze all false pairs into one bar.
            is_wide = not is_windowed and scores.max() > 10 * scores.min() > 0
            edges = (np.geomspace if is_wide else np.linspace)(
                scores.min(), scores.max() + 1e-6, 41
            )
            counts = np.histogram(false, edges)[0]
            top = max(counts.max(), 1)
            bars = axes.stairs(counts, edges, fill=True, color=THEME["weak"])
            heights = top * (1.12 + 0.07 * (true.argsort().argsort() % 3))
            (dots,) = axes.plot(
                true, heights, "o", ms=4.5, color=_ORANGE, mec=THEME["card"], mew=0.4
            )
            if is_wide:
                axes.set_xscale("log", base=2)
                axes.xaxis.set_major_formatter("{x:g}")
            roles = f"{plain(study['first'])} and {plain(study['second'])}"
            axes.set(xlabel=score, ylabel="false pairs", ylim=(0, 1.36 * top))
            axes.set_title(f"{roles}: p = {study['p_value']:.2g}")
            axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        add_legend(figure, [dots, bars], ["true pairs", "false pairs"])

    caption = "A false pair joins people from different sessions, each in their own role."
    return Plot("study", "True and false pairs", caption, draw)
