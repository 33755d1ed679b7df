"""The moments of `discover sd` in each session: their lags, and their scores against chance."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cedtool.core.palette import PALETTE
from cedtool.report.drawing import CHART_INCHES, THEME, Plot, plain, time_axis
from cedtool.report.pairs import sessions_of
from cedtool.report.timeline import Timeline

_NULLS = {"shifts": "the recordings shifted in time", "partners": "partners from other sessions"}
_STEP_DOWN = (
    " A match is tested without what it owes to a shared trend. For its p-value, the better "
    "matches are first set aside in those searches."
)

Panel = Callable[[Axes], None]


def session_plots(timeline: Timeline, matches: pd.DataFrame) -> list[Plot]:
    def draw(panels: list[Panel], figure: Figure) -> None:
        figure.set_figheight(CHART_INCHES)
        for at, panel in enumerate(panels, 1):
            panel(figure.add_subplot(1, len(panels), at))

    plots = []
    for number, session in enumerate(sessions_of(matches), 1):
        caption = f"A dot for each match; a pale one is {timeline.weakness}."
        if searches := len(session.get("surrogate_scores", ())):
            null = _NULLS.get(session["null"], "surrogates")
            caption += f" Bars: the best score in each of {searches} searches of {null}."
            caption += _STEP_DOWN * (session["null"] == "shifts")
        if panels := session_panels(timeline, matches, session):
            plots.append(Plot(f"session-{number}", "Moments", caption, partial(draw, panels)))
    return plots


def session_panels(
    timeline: Timeline, matches: pd.DataFrame, session: Mapping[str, Any]
) -> list[Panel]:
    names, chance = session["recordings"], np.array(session.get("surrogate_scores", ()), float)
    bars = timeline.bars[["start", "is_weak"]]
    rows = matches.reset_index(drop=True).join(bars)[matches["recording"].isin(names).to_numpy()]
    rows["dot"] = np.where(rows["is_weak"], THEME["weak"], PALETTE[0])
    timeline = replace(timeline, lanes=[lane for lane in timeline.lanes if lane.name in names])
    panels: list[Panel] = [partial(_draw_lags, timeline, rows)]
    if np.isfinite(chance).any() and "score" in rows:
        panels.append(partial(_draw_chance, chance[np.isfinite(chance)], rows))
    return panels if len(rows) else []


def _draw_lags(timeline: Timeline, rows: pd.DataFrame, axes: Axes) -> None:
    in_seconds = "lag_s" in rows and (timeline.in_seconds or "lag_frames" not in rows)
    followers = rows[rows["match"].duplicated()]
    lags = followers["lag_s" if in_seconds else "lag_frames"].to_numpy(np.float64)
    axes.axhline(0, color=THEME["quiet"], lw=0.6)
    axes.scatter(followers["start"], lags, 16, followers["dot"])
    reach = 1.2 * np.nanmax(np.abs(lags), initial=0) or 1
    title = f"Lag behind {plain(str(rows['recording'].iloc[0]))}"
    axes.set(title=title, ylabel=f"lag ({'s' if in_seconds else 'frames'})", ylim=(-reach, reach))
    time_axis(axes, timeline, 5)


def _draw_chance(chance: Any, rows: pd.DataFrame, axes: Axes) -> None:
    tested = "tested_score" if "tested_score" in rows else "score"
    rows = rows[np.isfinite(rows[tested])].drop_duplicates("match")
    edges = np.histogram_bin_edges(np.append(chance, rows[tested]), 40)
    counts = np.histogram(chance, edges)[0]
    axes.stairs(counts, edges, fill=True, color="#a3adb7", label="best of each surrogate")
    top = counts.max()
    axes.scatter(
        rows[tested], [1.1 * top] * len(rows), 16, rows["dot"], marker="v", label="matches"
    )
    axes.set(title="Scores against chance", xlabel="score", ylabel="surrogates")
    axes.set_ylim(0, 1.6 * top)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.legend(loc="upper left", borderaxespad=0)
