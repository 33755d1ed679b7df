"""Figures for a paper: a result's timeline, and the charts of synchrony and evaluation."""

import io
import logging
import warnings
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from cedtool.core.arrays import Floats
from cedtool.core.palette import PALETTE
from cedtool.report.curves import Chart
from cedtool.report.timeline import Timeline, ticks_of

_MM_PER_INCH = 25.4
_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "savefig.dpi": 300,
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "cedtool",
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
}
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_LEVEL_INCHES = 0.17
_MOST_INCHES = 60
_CHART_INCHES = 2.2
_MOST_LINKS = 40
_HATCHES = ("", "////", "....")
_TRUTH_COLOUR, _QUERY_COLOUR, _WEAK_COLOUR = "#d3d9df", "#17212b", "#b3d5e8"
_DARK_COLOURS = (PALETTE[0], PALETTE[-1], _QUERY_COLOUR)
_LINES = ((PALETTE[0], "-"), (PALETTE[5], "--"), ("#566370", ":"))

_log = logging.getLogger(__name__)


def result_figure(timeline: Timeline, matches: pd.DataFrame, kind: str, width_mm: float) -> bytes:
    """The timeline; under it for one session of synchrony, its lags and its test against chance."""
    sessions = matches.attrs["cedtool"].get("sessions", [])
    chance = [own for one in sessions[:1] for own in one.get("surrogate_scores") or ()]
    panels: list[Callable[[Axes], None]] = []
    if len(sessions) <= 1 and len(matches):
        if "lag_frames" in matches or "lag_s" in matches:
            panels.append(lambda axes: _draw_lags(axes, timeline, matches))
        if chance and "score" in matches:
            panels.append(lambda axes: _draw_chance(axes, chance, timeline, matches))

    def draw() -> Figure:
        lanes = _Lanes(timeline)
        heights = [min(0.9 + _LEVEL_INCHES * lanes.height, _MOST_INCHES)]
        heights += [_CHART_INCHES] * bool(panels)
        figure = Figure((width_mm / _MM_PER_INCH, sum(heights)), layout="constrained")
        grid = figure.add_gridspec(len(heights), len(panels) or 1, height_ratios=heights)
        for column, panel in enumerate(panels):
            panel(figure.add_subplot(grid[1, column]))
        lanes.draw(figure, figure.add_subplot(grid[0, :]))
        return figure

    return _rendered(draw, kind)


def curves_figure(charts: Sequence[Chart], kind: str, width_mm: float) -> bytes:
    def draw() -> Figure:
        figure = Figure((width_mm / _MM_PER_INCH, _CHART_INCHES + 0.3), layout="constrained")
        for chart, axes in zip(
            charts, figure.subplots(1, len(charts), squeeze=False)[0], strict=True
        ):
            for (name, xs, ys), (colour, dashes) in zip(chart.lines, _LINES, strict=False):
                marker = "o" if len(xs) <= 30 and dashes == "-" else ""
                axes.plot(
                    xs, ys, dashes, color=colour, marker=marker, ms=3, label=name, clip_on=False
                )
            axes.set(title=chart.title, xlabel=chart.x, ylabel=chart.y, ylim=(0, 1.02))
            if chart.is_rank:
                axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            else:
                axes.set_xlim(0, 1)
            if len(chart.lines) > 1:
                axes.legend()
        return figure

    return _rendered(draw, kind)


def _rendered(draw: Callable[[], Figure], kind: str) -> bytes:
    stream = io.BytesIO()
    styles: Any = ["default", _STYLE]
    with matplotlib.style.context(styles), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        draw().savefig(stream, format=kind, metadata=_NO_DATE[kind])
    if kind != "svg" and any("Glyph" in str(one.message) for one in caught):
        _log.warning(
            "The figure's font lacks some letters of the names. An .svg keeps them as text."
        )
    return stream.getvalue()


class _Lanes:
    """Places are in levels, from the top down."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        bars, count = timeline.bars, len(timeline.lanes)

        def levels(spans: pd.DataFrame) -> Floats:
            deepest = spans.groupby("lane")["level"].max().reindex(range(count), fill_value=-1)
            return deepest.to_numpy(np.float64) + 1

        self._found = levels(bars).clip(1)
        repeats = bars["lane"][bars.duplicated(["match", "lane"])]
        gaps = np.where(np.isin(range(count), repeats), 2.0, 1.4 if count <= 4 else 0.5)
        gaps[:1] = np.where(gaps[:1] < 2, 0.2, 2)
        bottoms = np.cumsum(gaps + self._found + levels(timeline.truth))
        self._tops = bottoms - self._found - levels(timeline.truth)
        self._truth_tops = self._tops + self._found
        if count == 2 and gaps[0] < 2:  # out of the way of the links
            self._truth_tops[0] = self._tops[0]
            self._tops[0] = bottoms[0] - self._found[0]
        self.height = float(bottoms.max(initial=1)) + 0.2

    def draw(self, figure: Figure, axes: Axes) -> None:
        timeline = self._timeline
        bars, truth = timeline.bars, timeline.truth
        for lane, top, depth in zip(timeline.lanes, self._tops, self._found, strict=True):
            axes.fill_between([lane.start, lane.end], top, top + depth, color="#f3f5f7", lw=0)
        bars = bars.assign(top=self._tops[bars["lane"]] + bars["level"])
        truth = truth.assign(top=self._truth_tops[truth["lane"]] + truth["level"])
        self._draw_links(axes, bars[~bars["is_weak"]])
        is_query, keys = bars["match"] == 0, []
        groups = [
            ("true label", truth, _TRUTH_COLOUR, ""),
            ("query", bars[is_query], _QUERY_COLOUR, ""),
            (timeline.weakness, bars[bars["is_weak"]], _WEAK_COLOUR, ""),
        ]
        for index, label in enumerate([*timeline.labels, ""]):
            lap, turn = divmod(index if label else 0, len(PALETTE))
            own = bars[(bars["label"] == label) & ~is_query & ~bars["is_weak"]]
            groups.append((label or "match", own, PALETTE[turn], _HATCHES[lap % len(_HATCHES)]))
        texts = []
        for name, own, colour, hatch in groups:
            if len(own):
                look: dict[str, Any] = {"facecolor": colour, "hatch": hatch, "edgecolor": "white"}
                width = np.where(own["end"] - own["start"] > np.ptp(timeline.extent) / 200, 0.5, 0)
                axes.add_collection(PolyCollection(list(_boxes(own)), linewidths=width, **look))
                keys.append(Patch(label=_plain(name), **look))
                texts.append((own, "white" if colour in _DARK_COLOURS else "black"))
        names = [_plain(lane.name) for lane in timeline.lanes]
        axes.set_yticks(self._tops + self._found / 2, names)
        axes.set_ylim(self.height, 0)
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)
        _time_axis(axes, timeline, round(figure.get_figwidth() * 1.4))
        if 1 < len(keys) <= 24:
            across = max(int(figure.get_figwidth() / 1.1), 1)
            labels = [str(key.get_label()) for key in keys]
            figure.legend(keys, labels, loc="outside upper center", ncols=across)
        self._write(figure, axes, texts)

    def _write(self, figure: Figure, axes: Axes, texts: list[tuple[pd.DataFrame, str]]) -> None:
        """Each bar's number or true label, where it fits."""
        canvas = FigureCanvasAgg(figure)
        figure.draw_without_rendering()
        renderer: Any = canvas.get_renderer()  # type: ignore[no-untyped-call]
        pixels = axes.get_window_extent().width / np.ptp(self._timeline.extent)
        for own, ink in texts:
            wide = own[(own["end"] - own["start"]) * pixels > 6]
            for row in wide.to_dict("records"):
                number = row.get("match")
                words = (
                    row["label"] if number is None else "" if row["label"] else number or "query"
                )
                place = (row["start"] + row["end"]) / 2, row["top"] + 0.53
                text = axes.text(
                    *place, _plain(str(words)), size=6, color=ink, ha="center", va="center"
                )
                text.set_in_layout(False)
                if text.get_window_extent(renderer).width > (row["end"] - row["start"]) * pixels:
                    text.remove()

    def _draw_links(self, axes: Axes, bars: pd.DataFrame) -> None:
        """Bands between lanes and arcs within one, for the best matches."""
        if len(self._timeline.lanes) > 4 and bars["match"].nunique() > _MOST_LINKS:
            return  # they would only make a fog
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


def _boxes(spans: pd.DataFrame) -> Floats:
    start, end, top = spans[["start", "end", "top"]].to_numpy(np.float64).T
    corners = [[start, top], [end, top], [end, top + 1], [start, top + 1]]
    return np.asarray(corners).transpose(2, 0, 1)[::-1]  # the best are drawn last


def _time_axis(axes: Axes, timeline: Timeline, most: int) -> None:
    unit, ticks = ticks_of(timeline, max(most, 3))
    axes.set_xticks([place for place, _ in ticks], [text for _, text in ticks])
    axes.set_xlim(*timeline.extent)
    axes.set_xlabel(f"time ({unit}) {timeline.origin}".strip() if timeline.in_seconds else "frame")


def _draw_lags(axes: Axes, timeline: Timeline, matches: pd.DataFrame) -> None:
    in_seconds = "lag_s" in matches and (timeline.in_seconds or "lag_frames" not in matches)
    follows = matches["match"].duplicated().to_numpy()
    lags = matches["lag_s" if in_seconds else "lag_frames"].to_numpy(np.float64)[follows]
    axes.axhline(0, color="#566370", lw=0.6)
    bars = timeline.bars.iloc[: len(matches)][follows]
    axes.scatter(bars["start"], lags, 16, _tones(bars))
    reach = 1.2 * np.nanmax(np.abs(lags), initial=0) or 1
    title = f"Lag behind {_plain(str(matches['recording'].iloc[0]))}"
    axes.set(title=title, ylabel=f"lag ({'s' if in_seconds else 'frames'})", ylim=(-reach, reach))
    _time_axis(axes, timeline, 5)


def _draw_chance(
    axes: Axes, surrogates: Sequence[float | None], timeline: Timeline, matches: pd.DataFrame
) -> None:
    chance = np.array(surrogates, np.float64)
    scores = matches.drop_duplicates("match")["score"].to_numpy(np.float64)
    bars = timeline.bars.drop_duplicates("match")[: len(scores)][np.isfinite(scores)]
    chance, scores = chance[np.isfinite(chance)], scores[np.isfinite(scores)]
    counts, edges = np.histogram(chance, np.histogram_bin_edges(np.append(chance, scores), 40))
    axes.stairs(counts, edges, fill=True, color="#a3adb7", label="best of each surrogate")
    top = max(counts.max(), 1)
    axes.scatter(scores, [1.1 * top] * len(scores), 16, _tones(bars), marker="v", label="matches")
    axes.set(
        title="Scores against chance", xlabel="score", ylabel="surrogates", ylim=(0, 1.6 * top)
    )
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.legend(loc="upper left", borderaxespad=0)


def _tones(bars: pd.DataFrame) -> list[str]:
    return [_WEAK_COLOUR if is_weak else PALETTE[0] for is_weak in bars["is_weak"]]


def _plain(text: str, most: int = 32) -> str:
    """Short, and without the control characters that XML cannot hold."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return (
        text
        if len(text) <= most
        else f"{text[: most // 2]}\N{HORIZONTAL ELLIPSIS}{text[-most // 2 :]}"
    )
