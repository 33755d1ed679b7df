"""A comparison as figures, one for each measure: every unit's value by group, beside the test."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cedtool.core.arrays import Floats, Ints
from cedtool.report.colours import colour_of
from cedtool.report.comparisons import Comparison, measure_facts
from cedtool.report.drawing import PAGE_INCHES, THEME, Plot, add_legend, name_rows, plain
from cedtool.report.timeline import SIGNIFICANCE, natural_key

_MOST_TESTS = 30  # in one figure: those with the lowest p-values
_MOST_VECTOR_DOTS = 3000
_GROUP_INCHES = 0.12
_MARKERS = "os^Dv"


def comparison_plots(comparison: Comparison) -> list[Plot]:
    unit = "A dot for each recording or subject. " * (len(comparison.units) > 0)
    caption = (
        f"{unit}q is the permutation test's p-value, corrected for false discoveries over this "
        f"measure; it is bold where it is at most {SIGNIFICANCE}."
    )
    return [
        Plot(
            f"comparison-{name}", measure_facts(name)[0], caption, partial(_draw, comparison, name)
        )
        for name in comparison.tests["measure"].unique()
    ]


def _draw(comparison: Comparison, measure: str, figure: Figure) -> None:
    every, groups = comparison.tests[comparison.tests["measure"] == measure], comparison.groups
    tests = every.sort_values("p_value", kind="stable")[:_MOST_TESTS]
    tests = tests.sort_index().sort_values(
        "label", key=lambda labels: labels.map(natural_key), kind="stable"
    )
    inches = float(np.clip(_GROUP_INCHES * (len(groups) + 1) * len(tests), 1.1, PAGE_INCHES))
    figure.set_figheight(inches + 0.65)
    values, effects = figure.subplots(1, 2, width_ratios=[2.6, 1])
    names = list(tests["label"])
    if "local_time" in tests:
        names = list(tests["label"] + ", " + tests["local_time"])
    elif "bin" in tests:
        names = [f"{name}, bin {own:g}" for name, own in zip(names, tests["bin"], strict=True)]
    is_tested = np.isfinite(comparison.values[tests.index])
    sizes = np.transpose([is_tested[:, comparison.units["group"] == g].sum(axis=1) for g in groups])
    noun = "transition" if measure == "transition" else "label"
    if len(tests) < len(every):
        noun += f" (the {len(tests)} of {len(every):,} with the lowest p)"
    name_rows(values, np.arange(len(tests)), names, noun, inches)
    for axes in (values, effects):
        axes.set_ylim(len(tests) - 0.5, -0.5)
        axes.spines["left"].set_visible(False)
        edges = np.arange(1, len(tests)) - 0.5
        axes.hlines(edges, 0, 1, transform=axes.get_yaxis_transform(), color=THEME["rule"], lw=0.6)
    keys = _draw_values(values, comparison, tests, measure_facts(measure)[2])
    values.set_xlabel(measure_facts(measure)[1])
    _draw_effects(effects, tests, groups, sizes)
    add_legend(figure, keys, [str(key.get_label()) for key in keys])


def _draw_values(
    axes: Axes, comparison: Comparison, tests: pd.DataFrame, factor: float
) -> list[Line2D]:
    """Returns the keys of the legend."""
    groups, rows = comparison.groups, np.arange(len(tests))[:, None]
    values, room = factor * comparison.values[tests.index], 0.8 / len(groups)
    is_dense = np.isfinite(values).sum() > _MOST_VECTOR_DOTS
    keys, places = [], []
    for index, group in enumerate(groups):
        own = values[:, (comparison.units["group"] == group).to_numpy()]
        middles = rows + (index - (len(groups) - 1) / 2) * room
        heights = middles + room * np.linspace(-0.25, 0.25, own.shape[1] + 2)[1:-1]
        places.append(np.stack([own, heights], axis=-1).reshape(-1, 2))
        colour, marker = colour_of(index), _MARKERS[index % len(_MARKERS)]
        counts = sorted(set(np.isfinite(own).sum(axis=1)))
        size = f" (n = {counts[0]}{f' to {counts[-1]}' * (len(counts) > 1)})" if own.size else ""
        (dots,) = axes.plot(*places[-1].T, marker, color=colour, ms=3.2, mew=0, alpha=0.8)
        dots.set(rasterized=is_dense, label=group + size)
        means: Floats = factor * tests[f"mean_{group}"].to_numpy()
        if not own.size:
            dots.set(data=(means, middles[:, 0]), ms=5, label=f"mean of {group}")
        else:
            ends = middles[:, 0] + 0.5 * room * np.array([[-1], [1]])
            axes.vlines(means, *ends, color=THEME["ink"], lw=1.3, zorder=3)
        keys.append(dots)
    if values.size:
        keys.append(Line2D([], [], ls="", marker="|", ms=8, mew=1.3, c=THEME["ink"], label="mean"))
    if values.size and comparison.is_paired:
        lines = list(np.stack(places, axis=1))
        subjects = LineCollection(lines, color=THEME["quiet"], lw=0.4, alpha=0.6, zorder=1)
        subjects.set_rasterized(is_dense)
        axes.add_collection(subjects)
        keys.append(Line2D([], [], color=THEME["quiet"], lw=0.6, label="one subject"))
    axes.relim()
    axes.autoscale(axis="x")
    return keys


def _draw_effects(axes: Axes, tests: pd.DataFrame, groups: list[str], sizes: Ints) -> None:
    """`sizes` is tests x groups. Where they differ, each test states its own."""
    rows, is_found = np.arange(len(tests)), (tests["q_value"] <= SIGNIFICANCE).to_numpy()
    colours = np.where(is_found, THEME["ink"], THEME["quiet"]).tolist()
    axes.axvline(0, color=THEME["quiet"], lw=0.6, ls=":")
    axes.hlines(rows, tests["effect_low"], tests["effect_high"], color=colours, lw=1)
    fills = np.where(is_found, THEME["ink"], THEME["card"]).tolist()
    axes.scatter(tests["effect_size"], rows, 16, fills, edgecolors=colours, lw=0.8, zorder=3)
    if len(groups) > 2:
        axes.set_xlim(-0.05, 1.05)
    size = "Hedges' g" if len(groups) == 2 else "partial eta squared"
    sign = f"\nabove 0: more in {plain(groups[1], 14)}" if len(groups) == 2 else ""
    axes.set_xlabel(f"{size}, 95% interval{sign}")
    texts = list(map(_q_text, tests["q_value"]))
    if (sizes != sizes[0]).any():
        texts = [f"{q}; n = {', '.join(map(str, n))}" for q, n in zip(texts, sizes, strict=True)]
    axes.set_yticks(rows, texts)
    axes.tick_params(axis="y", length=0, labelleft=False, labelright=True, labelsize=7)
    for text, is_bold in zip(axes.get_yticklabels(), is_found, strict=True):
        text.set_fontweight("bold" if is_bold else "normal")


def _q_text(q_value: float) -> str:
    if np.isnan(q_value):
        return "no test"
    return "q < 0.001" if q_value < 0.001 else f"q = {q_value:.{3 if q_value < 0.1 else 2}f}"
