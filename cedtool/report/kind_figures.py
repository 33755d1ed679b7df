"""The figures of a result with labels: kinds by recordings, durations and transitions."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from cedtool.compare.measures import transition_shares
from cedtool.core.palette import PALETTE
from cedtool.core.segments import Cover, by_label
from cedtool.group.occurrences import occurrences
from cedtool.group.summary import Observation, summary_of
from cedtool.io.results import segments_in
from cedtool.report.colours import colour_of, ink_on
from cedtool.report.drawing import (
    LETTER_INCHES,
    PAGE_INCHES,
    THEME,
    Plot,
    add_legend,
    name_rows,
    plain,
    room_to_rename,
)
from cedtool.report.timeline import Timeline, timeline_of

MOST_KINDS = 40  # in one figure: the most frequent
_MOST_DOTS = 100  # for one kind
_MOST_NUMBERS, _MOST_VECTOR_CELLS = 250, 2000
_ROW_INCHES, _WIDEST_CELL_INCHES = 0.22, 1.2
_LOGARITHMIC_SPREAD = 20  # of the longest duration over the shortest
# From clear to solid, so that it serves on white and on black.
_SHADES = LinearSegmentedColormap.from_list(
    "shades", [to_rgba(PALETTE[0], 0.05), to_rgba(PALETTE[0])]
)


class KindFigures:
    """The values are those of `group --summary` and of `compare`."""

    def __init__(
        self,
        matches: pd.DataFrame,
        timeline: Timeline,
        seen: Observation,
        truth: pd.DataFrame | None,
    ) -> None:
        self._truth = truth
        self._events, self._timeline, self._seen = occurrences(matches), timeline, seen
        frequent = set(self._events["label"].value_counts().index[:MOST_KINDS])
        self.labels = [label for label in timeline.labels if label in frequent]
        self.noun = "kind"
        if len(self.labels) < len(timeline.labels):
            self.noun = f"kind (the {MOST_KINDS} most frequent of {len(timeline.labels)})"

    def plots(self) -> list[Plot]:
        by_recording = "How much of each kind there is in each recording, in the time observed."
        durations = f"A dot for each occurrence, or for {_MOST_DOTS} evenly ranked ones."
        following = "Which kind comes next, across no gap: the mean over recordings."
        plots = [
            Plot("recordings", "Kinds by recordings", by_recording, self._draw_recordings),
            Plot("durations", "Durations", durations, self._draw_durations),
            Plot("transitions", "Transitions", following, self._draw_transitions),
        ]
        against = "What the true labels call the time of each kind."
        truth = [Plot("truth", "Kinds against true labels", against, self._draw_truth)]
        by_hour = "The share of each hour's observed time: the mean over recordings."
        hours = [Plot("hours", "Kinds by hour of day", by_hour, self._draw_hours)]
        has_days = set(self._seen.of_days) == set(self._seen.clocks) == self._seen.known
        plots = plots[: 3 if len(self._transitions) else 2] + hours * has_days
        return plots + truth * (self._truth is not None)

    @cached_property
    def _transitions(self) -> pd.DataFrame:
        return transition_shares(self._events, self._seen)

    def _draw_recordings(self, figure: Figure) -> None:
        summary = summary_of(self._events, self._seen, None)
        if summary["share"].notna().any():
            values, meaning = 100 * summary["share"], "time share (%)"
        else:  # a text table does not say how long its recordings are
            values, meaning = summary["count"], "occurrences"
        table = summary.assign(value=values).pivot_table(
            "value", "recording", "label", dropna=False
        )
        table = table.reindex([lane.name for lane in self._timeline.lanes], columns=self.labels)
        _draw_grid(figure, table, "recording", self.noun, meaning)

    def _draw_hours(self, figure: Figure) -> None:
        summary = summary_of(self._events, self._seen, "hour")
        table = 100 * summary.pivot_table("share", "label", "local_time", dropna=False)
        table = table.reindex(self.labels).rename(columns=lambda time: time[:2])
        _draw_grid(figure, table, self.noun, "hour of day", "time share (%)")

    def _draw_transitions(self, figure: Figure) -> None:
        means = self._transitions.groupby("label")["value"].mean()
        pairs = [f"{one} > {other}" for one in self.labels for other in self.labels]
        shares = means.reindex(pairs).to_numpy().reshape(len(self.labels), -1)
        is_followed = np.isfinite(shares).any(axis=1, keepdims=True)
        table = pd.DataFrame(
            np.where(is_followed, 100 * np.nan_to_num(shares), np.nan), self.labels, self.labels
        )
        _draw_grid(figure, table, f"from {self.noun}", "to kind", "share of the row (%)")

    def _draw_truth(self, figure: Figure) -> None:
        assert self._truth is not None
        truth, kinds = segments_in(self._truth), by_label(segments_in(self._events))
        covers = {label or "event": Cover(own) for label, own in sorted(by_label(truth).items())}
        rows, whole = [], Cover(truth)
        for kind in (Cover(kinds[label]) for label in self.labels):
            shared = [own.within(kind.runs).sum() for own in (*covers.values(), whole)]
            rows.append(100 * np.append(shared[:-1], kind.frames - shared[-1]) / kind.frames)
        table = pd.DataFrame(rows, self.labels, [*covers, "(none)"])
        _draw_grid(figure, table, self.noun, "true label", "share of the row (%)")

    def _draw_durations(self, figure: Figure) -> None:
        bars, labels = timeline_of(self._events, self._seen.clocks).bars, self.labels
        lengths = (bars["end"] - bars["start"]).to_numpy()
        inches = max(_ROW_INCHES * len(labels), 0.8)
        figure.set_figheight(inches + 0.5)
        axes = figure.add_subplot()
        shown = [np.sort(lengths[bars["label"] == label]) for label in labels]
        generator = np.random.default_rng(0)
        for row, (label, own) in enumerate(zip(labels, shown, strict=True)):
            dots = own[np.linspace(0, len(own) - 1, min(len(own), _MOST_DOTS)).round().astype(int)]
            heights = row + generator.uniform(-0.3, 0.3, len(dots))
            colour = colour_of(self._timeline.colours[label])
            axes.plot(dots, heights, "o", color=colour, ms=3, mew=0, alpha=0.8)
        low, median, high = np.array([np.quantile(own, [0.25, 0.5, 0.75]) for own in shown]).T
        rows = np.arange(len(labels))
        middle_half = np.array([[low, rows], [high, rows]]).transpose(2, 0, 1)
        axes.add_collection(LineCollection(list(middle_half), color=THEME["ink"], lw=1, zorder=3))
        (medians,) = axes.plot(median, rows, "|", color=THEME["ink"], ms=9, mew=1.5, zorder=3)
        name_rows(axes, rows, labels, self.noun, inches)
        axes.set_ylim(len(labels) - 0.5, -0.5)
        axes.set_xlabel("duration (s)" if self._timeline.in_seconds else "duration (frames)")
        spread = max(own[-1] for own in shown) / max(min(own[0] for own in shown), 1e-9)
        if spread > _LOGARITHMIC_SPREAD:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if spread < 1000 else (1,)))
            axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            axes.xaxis.set_minor_formatter(NullFormatter())
        else:
            axes.set_xlim(left=0)
        axes.grid(axis="x")
        dot = Line2D([], [], ls="", marker="o", ms=3, mew=0, color=THEME["quiet"])
        keys = [dot, medians, Line2D([], [], color=THEME["ink"], lw=1)]
        add_legend(figure, keys, ["occurrence", "median", "middle half"])


def _draw_grid(figure: Figure, table: pd.DataFrame, down: str, across: str, meaning: str) -> None:
    """A shaded cell for each value. One that could not be measured stays blank."""
    values, (rows, columns) = table.to_numpy(np.float64), table.shape
    names: Sequence[str] = [plain(name, 24) for name in table.columns]
    longest = LETTER_INCHES * max(map(len, names)) + room_to_rename(names)
    cell_inches = (figure.get_figwidth() - 1.8) / columns
    is_turned = columns > 1 and longest > min(cell_inches, _WIDEST_CELL_INCHES)
    inches = float(np.clip(_ROW_INCHES * rows, 1.3, PAGE_INCHES))
    inches = min(inches, max(5.0, 0.125 * rows))
    figure.set_figheight(inches + 0.45 + longest * is_turned)
    if cell_inches > _WIDEST_CELL_INCHES:
        spare = (cell_inches - _WIDEST_CELL_INCHES) * columns / figure.get_figwidth()
        figure.set_layout_engine("constrained", rect=(spare / 2, 0, 1 - spare, 1))
    axes = figure.add_subplot()
    most = float(np.nanmax(values, initial=0)) or 1.0
    is_large = values.size > _MOST_VECTOR_CELLS
    edges: Any = {"rasterized": True} if is_large else {"edgecolor": THEME["card"], "lw": 0.5}
    cells = axes.pcolormesh(values, cmap=_SHADES, vmin=0, vmax=most, **edges)
    name_rows(axes, np.arange(rows) + 0.5, list(table.index), down, inches)
    turned: Any = {"rotation": 90, "rotation_mode": "anchor", "ha": "right", "va": "center"}
    axes.set_xticks(np.arange(columns) + 0.5, names, **turned if is_turned else {})
    axes.set_xlabel(across, labelpad=4 + 72 * room_to_rename(names) * is_turned)
    axes.set_ylim(rows, 0)
    axes.tick_params(axis="x", length=0, labelsize=8 if cell_inches > 0.15 else 7)
    axes.spines[:].set_visible(False)
    shown = min(inches, 2.5)
    bar = figure.colorbar(cells, label=meaning, shrink=shown / inches, aspect=shown / 0.1, pad=0.02)
    bar.outline.set_visible(False)
    if values.size <= _MOST_NUMBERS and cell_inches > 0.28 and inches / rows > 0.12:
        for (row, column), value in np.ndenumerate(values):
            if value > 0:
                text = f"{value:.{max(-math.floor(math.log10(value)), 0)}f}"
                ink = ink_on(PALETTE[0]) if value > 0.7 * most else THEME["ink"]
                look: Any = {"ha": "center", "va": "center", "size": 7, "in_layout": False}
                axes.text(column + 0.5, row + 0.52, text, color=ink, **look)
