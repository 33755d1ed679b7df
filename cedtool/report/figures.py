"""The figures of any result: its timeline, and the charts of synchrony and evaluation."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from cedtool.core.arrays import Floats
from cedtool.core.palette import PALETTE
from cedtool.evaluate.files import Evaluation
from cedtool.report.colours import COLOURS, colour_of, ink_on
from cedtool.report.curves import charts_of
from cedtool.report.drawing import (
    CHART_INCHES,
    PAGE_INCHES,
    THEME,
    Plot,
    add_legend,
    lay_out,
    name_rows,
    plain,
    time_axis,
)
from cedtool.report.moment_figures import session_panels
from cedtool.report.pairs import sessions_of
from cedtool.report.timeline import Lane, Timeline

_LEVEL_INCHES, _LEAST_LANES_INCHES = 0.17, 0.7
_MOST_LINKS = 40
_MOST_VECTOR_BARS = 20_000  # more make a file that drawing programs cannot open
_MOST_TEXTS = 500
_LINES = ((PALETTE[0], "-"), (PALETTE[5], "--"), (THEME["quiet"], ":"))
_CURVE_NAMES = {
    "rank": "matches per search",
    "threshold": "share of an event that must be covered",
    "f1_event": "F1-event",
    "event_precision": "precision",
    "event_recall": "recall",
}


def timeline_plot(timeline: Timeline, matches: pd.DataFrame) -> Plot:
    """With labels it is an ethogram. One session of synchrony adds its lags and its test."""
    sessions = sessions_of(matches)
    panels = session_panels(timeline, matches, sessions[0]) if len(sessions) == 1 else []

    def draw(figure: Figure) -> None:
        lanes = _Lanes(timeline)
        heights = [lanes.inches + 0.5] + [CHART_INCHES] * bool(panels)
        figure.set_figheight(sum(heights))
        grid = figure.add_gridspec(len(heights), len(panels) or 1, height_ratios=heights)
        for column, panel in enumerate(panels):
            panel(figure.add_subplot(grid[1, column]))
        lanes.draw(figure, figure.add_subplot(grid[0, :]))

    if timeline.labels:
        return Plot("ethogram", "Ethogram", "When each kind occurs.", draw)
    return Plot("timeline", "Timeline", "When the matches occur.", draw)


def curves_plots(number: int, evaluation: Evaluation) -> list[Plot]:
    charts = charts_of(evaluation)

    def draw(figure: Figure) -> None:
        figure.set_figheight(CHART_INCHES + 0.3)
        for at, (title, y, lines) in enumerate(charts, 1):
            axes, x = figure.add_subplot(1, len(charts), at), str(lines.index.name)
            for name, (colour, dashes) in zip(lines, _LINES, strict=False):
                look = dashes + "o" * (len(lines) <= 30 and dashes == "-")
                label = _CURVE_NAMES.get(str(name), name)
                axes.plot(lines[name], look, color=colour, ms=3, label=label, clip_on=False)
            axes.set(title=title, xlabel=_CURVE_NAMES.get(x, x), ylabel=y, ylim=(0, 1.02))
            if x == "rank":
                axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            else:
                axes.set_xlim(0, 1)
            if lines.shape[1] > 1:
                axes.legend(handlelength=2)

    return [Plot(f"curves-{number}", "Curves", "", draw)] if charts else []


class _Lanes:
    """Heights are in levels of bars, from the top down."""

    def __init__(self, timeline: Timeline) -> None:
        bars, labels, self._noun = timeline.bars, timeline.labels, "recording"
        is_linked = bars["match"].duplicated().any()
        is_all_named = (bars["label"] != "").all() and not is_linked
        if len(timeline.lanes) == 1 and len(labels) > 1 and is_all_named and timeline.truth.empty:
            # One recording leaves room for a lane for each kind.
            bars = bars.assign(lane=pd.Index(labels).get_indexer(pd.Index(bars["label"])), level=0)
            lanes = [timeline.lanes[0]._replace(name=label) for label in labels]
            timeline, self._noun = replace(timeline, bars=bars, lanes=lanes), "kind"
        self._timeline, count = timeline, len(timeline.lanes)

        def levels(spans: pd.DataFrame) -> Floats:
            deepest = spans.groupby("lane")["level"].max().reindex(range(count), fill_value=-1)
            return deepest.to_numpy(np.float64) + 1

        self._found = levels(bars).clip(1)
        repeats = bars["lane"][bars.duplicated(["match", "lane"])]
        usual_gap = 1.4 if count <= 4 and is_linked else 0.3
        gaps = np.where(np.isin(range(count), repeats), 2.0, usual_gap)
        gaps[:1] = np.where(gaps[:1] < 2, 0.2, 2)
        bottoms = np.cumsum(gaps + self._found + levels(timeline.truth))
        self._tops = bottoms - self._found - levels(timeline.truth)
        self._truth_tops = self._tops + self._found
        if count == 2 and is_linked and gaps[0] < 2:  # true labels go above, clear of the links
            self._truth_tops[0] = self._tops[0]
            self._tops[0] = bottoms[0] - self._found[0]
        self._height = float(bottoms.max(initial=1)) + 0.2
        self.inches = float(np.clip(_LEVEL_INCHES * self._height, _LEAST_LANES_INCHES, PAGE_INCHES))

    def draw(self, figure: Figure, axes: Axes) -> None:
        timeline = self._timeline
        bars, truth = timeline.bars, timeline.truth
        lanes = pd.DataFrame(timeline.lanes, columns=list(Lane._fields))
        self._fill(axes, lanes.assign(top=self._tops, depth=self._found), THEME["well"])
        bars = bars.assign(top=self._tops[bars["lane"]] + bars["level"], depth=1)
        truth = truth.assign(top=self._truth_tops[truth["lane"]] + truth["level"], depth=1)
        gaps = timeline.gaps.assign(top=self._tops[timeline.gaps["lane"]] + 0.35, depth=0.3)
        self._draw_links(axes, bars[~bars["is_weak"]])
        is_query = bars["match"] == 0
        by_label = dict(list(bars[~is_query & ~bars["is_weak"]].groupby("label")))
        groups = [
            ("missing", gaps.assign(label=" "), THEME["quiet"], THEME["quiet"]),
            ("true label", truth, THEME["truth"], THEME["ink"]),
            ("query", bars[is_query], THEME["ink"], THEME["card"]),
            (timeline.weakness, bars[bars["is_weak"]], THEME["weak"], THEME["ink"]),
        ]
        colours = {label: colour_of(number) for label, number in timeline.colours.items()}
        colours[""] = THEME["quiet"] if PALETTE[0] in colours.values() else PALETTE[0]
        for label, colour in colours.items():
            groups.append((label or "match", by_label.get(label, bars[:0]), colour, ink_on(colour)))
        groups = [group for group in groups if len(group[1])]
        for _, own, colour, _ in groups:
            self._fill(axes, own, colour)
        name_rows(axes, self._tops + self._found / 2, list(lanes["name"]), self._noun, self.inches)
        axes.set_ylim(self._height, 0)
        axes.spines["left"].set_visible(False)
        time_axis(axes, timeline, round(figure.get_figwidth() * 1.4))
        if self._noun == "recording" and (len(groups) > 1 or timeline.labels):
            keys = [(Patch(color=colour), name) for name, _, colour, _ in groups]
            if (rest := len(timeline.labels) - len(COLOURS)) > 0:
                keys[-rest:] = [(Patch(visible=False), f"{rest} more")]
            add_legend(figure, [key for key, _ in keys], [name for _, name in keys])
        lay_out(figure)
        if self.inches < PAGE_INCHES:
            self._write(axes, [(own, ink) for _, own, _, ink in groups])

    def _fill(self, axes: Axes, spans: pd.DataFrame, colour: str) -> None:
        """As one path, which keeps the file small. Wide bars that touch get a hairline between."""
        start, end, top, depth = spans[["start", "end", "top", "depth"]].to_numpy(np.float64).T
        hairline = np.ptp(self._timeline.extent) / 1000
        end = end - hairline * (end - start > 5 * hairline)
        bottom = top + depth - 0.05
        corners = np.array([[start, top], [end, top], [end, bottom], [start, bottom]])
        path = Path.make_compound_path_from_polys(corners.transpose(2, 0, 1))
        shapes = PathCollection([path], facecolor=colour, linewidth=0, snap=False)
        shapes.set_rasterized(len(self._timeline.bars) > _MOST_VECTOR_BARS)
        axes.add_collection(shapes, autolim=False)

    def _write(self, axes: Axes, groups: list[tuple[pd.DataFrame, str]]) -> None:
        """Each bar's number or true label, where it fits."""
        pixels = axes.get_window_extent().width / np.ptp(self._timeline.extent)
        for own, ink in groups:
            own = own[own["label"] == ""] if "match" in own else own
            wide = own[(own["end"] - own["start"]) * pixels > 6]
            for row in wide[:_MOST_TEXTS].to_dict("records"):
                words = plain(str(row.get("match", row["label"]) or "query" * ("match" in row)))
                place = (row["start"] + row["end"]) / 2, row["top"] + 0.53
                text = axes.text(*place, words, size=6, color=ink, ha="center", va="center")
                if text.get_window_extent().width > (row["end"] - row["start"]) * pixels:
                    text.remove()

    def _draw_links(self, axes: Axes, bars: pd.DataFrame) -> None:
        """Bands between lanes and arcs within one, for the best matches."""
        if len(self._timeline.lanes) > 4 and bars["match"].nunique() > _MOST_LINKS:
            return  # so many would hide the bars
        bars = bars[bars["match"].duplicated(keep=False)]
        best = bars[bars["match"].isin(bars["match"].unique()[:_MOST_LINKS])]
        along = np.linspace(0, 1, 21)
        eased, bands, arcs = along**2 * (3 - 2 * along), [], []
        for _, own in best.sort_values(["lane", "start"]).groupby("match"):
            places = own[["lane", "start", "end", "top"]].to_numpy(np.float64)
            for one, other in pairwise(places):
                lefts, rights, tops = (one[1:] + np.outer(eased, other[1:] - one[1:])).T
                if one[0] == other[0]:
                    rise = (min(one[3], other[3]) - self._tops[int(one[0])] + 1.6) * np.sin(
                        np.pi * along
                    )
                    arcs.append(np.column_stack([(lefts + rights) / 2, tops - rise]))
                else:
                    ys = one[3] + 1 + along * (other[3] - one[3] - 1)
                    bands.append(np.column_stack([[*lefts, *rights[::-1]], [*ys, *ys[::-1]]]))
        axes.add_collection(PolyCollection(bands, color=PALETTE[0], alpha=0.15, linewidths=0.4))
        axes.add_collection(LineCollection(arcs, color=PALETTE[0], alpha=0.6, linewidths=0.7))
