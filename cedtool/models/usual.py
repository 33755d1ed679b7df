"""What a model's training time was like, and how far new time lies from all of it.

Windows of several lengths are described by their levels and spreads as recorded; again with what
the model leaves unexplained in them; and again with the time of day. A window's distance is that
to the nearest example. The training time is cut into fifths, and each is scored by the examples
of the others. The peaks of those scores say how often usual time reaches a score.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from cedtool.core.arrays import Bools, Floats, Floats32, Ints, runs_of
from cedtool.core.clock import DAY_S, Clock
from cedtool.core.lazy_weights import missing_frames
from cedtool.core.plain_values import as_plain, floats, ints, reading
from cedtool.signal.axes import principal_axes
from cedtool.signal.faults import usable_columns
from cedtool.signal.phases import running_sums, squared_distances
from cedtool.signal.scaling import content_order

_FOLDS, _EXAMPLES = 5, 64  # examples of each fold in each view
_MOST_BLOCKS, _FEWEST_BLOCKS, _FEWEST_WINDOWS = 1 << 15, 100, 32
_AXES, _PIECE = 6, 1 << 12
_FEWEST_DAYS = 5  # that show a daily rhythm
_PEAKS, _TAIL = 1000, 15  # that are kept, and that the tail is fitted to
_SLIGHT = 0.1  # standard deviations: less is no change, however steady the training was
_WHOLE = 15 / 16  # of a window; the rest moves its mean by about `_SLIGHT`
_FARTHEST = 1e12  # standard deviations; its square fits in float32
REASONS = ("level", "pattern", "time of day")


class ObservedSeries(NamedTuple):
    """Frames x columns as recorded, and how badly a model explains each frame. NaN is missing."""

    values: Floats
    unexplained: Floats
    clock: Clock


class UnusualStretch(NamedTuple):
    start: int
    end: int
    reason: str
    score: float


@dataclass(frozen=True, eq=False)
class WindowScale:
    """Windows of `length` blocks. A score is the distance to the `examples`, in `unit`s."""

    length: int
    reason: int
    examples: Floats
    unit: float


@dataclass(frozen=True, eq=False)
class Usual:
    """A block has `hop` frames. The last `centre` and `scales` are those of what is unexplained.

    `peaks` are the highest held-back scores in the training's `frames`, falling.
    """

    hop: int
    used: Ints
    centre: Floats
    scales: Floats
    axes: Floats
    views: tuple[WindowScale, ...]
    peaks: Floats
    frames: int

    @classmethod
    def fit(cls, training: Sequence[ObservedSeries]) -> Self | None:
        """None if there is too little time."""
        used = np.flatnonzero(usable_columns([one.values for one in training]))
        step = sum(len(one.values) for one in training) // _MOST_BLOCKS + 1
        sample = np.vstack([_rows(one, used, slice(0, None, step)) for one in training])
        sample = sample[np.isfinite(sample).all(axis=1)]
        if len(sample) < _FEWEST_BLOCKS or not len(used):
            return None
        centre, spreads = sample.mean(axis=0), sample.std(axis=0)
        scales = np.where(spreads > 1e-9 * np.abs(centre), spreads, np.abs(centre).clip(1) / 100)
        scales[-1] *= 2  # the misfit counts half, as the model has seen the held-back time too
        axes = principal_axes(((sample - centre) / scales)[:, :-1], _AXES)[1]
        hop = max(step * len(sample) // _MOST_BLOCKS, 1)
        usual = cls(hop, used, centre, scales, axes, (), np.empty(0), 0)
        # End to end, so that the examples of daily files hold the midnights of a longer one.
        training = [training[at] for at in content_order([one.values for one in training])]
        each = [usual._blocks(one) for one in sorted(training, key=lambda one: one.clock.start_s)]
        blocks, sizes = np.vstack(each), [len(own) for own in each]
        is_measured = np.isfinite(blocks[:, 0])
        count, fps = int(is_measured.sum()), training[0].clock.fps or 0
        folds = (is_measured.cumsum() - 1) * _FOLDS // count
        is_daily = all(one.clock.is_dated for one in training)
        is_daily &= count * hop >= _FEWEST_DAYS * DAY_S * fps
        views, scores = [], np.zeros(len(folds))
        for length in (4**power for power in range(6) if 4**power * _FEWEST_WINDOWS <= count):
            fits = (
                np.concatenate([_sums(np.ones(size), length) for size in sizes]) >= _WHOLE * length
            )
            for reason in range(3 if is_daily else 2):
                if held_back := _view(
                    _windows(blocks, length, reason), fits, folds, length, reason
                ):
                    views.append(held_back[0])
                    scores = np.fmax(scores, held_back[1])
        if not views:
            return None
        usual = replace(usual, views=tuple(views), frames=count * hop)
        highest = pd.Series(scores).rolling(2 * usual._apart + 1, 1, center=True).max().to_numpy()
        tops = runs_of(scores >= highest)[:, 0]
        peaks = np.sort(scores[tops].clip(1e-3))[::-1][:_PEAKS]
        return replace(usual, peaks=peaks)

    def threshold(self, frames: float) -> float:
        """The score that usual time passes once in so many frames."""
        scores, counts = self._curve
        return float(np.exp(np.interp(-np.log(self.frames / frames), -np.log(counts), scores)))

    def once_in(self, scores: Floats) -> Floats:
        """The frames of usual time in which each score is reached once."""
        known, counts = self._curve
        return np.asarray(self.frames / np.exp(np.interp(np.log(scores), known, np.log(counts))))

    @property
    def _curve(self) -> tuple[Floats, Floats]:
        """Rising logarithms of scores, and the peaks to expect above each in as much new time.

        Above the `_TAIL` highest they are a Pareto tail, averaged over its uncertain index.
        """
        logs, tail = np.log(self.peaks), min(_TAIL, len(self.peaks) - 1)
        excess, counts = (logs[:tail] - logs[tail]).sum(), np.geomspace(1e-12, tail + 1, 200)[:-1]
        above = logs[tail] + max(excess, 1e-3) * (((tail + 1) / counts) ** (1 / max(tail, 1)) - 1)
        ranks = np.arange(tail, len(logs), dtype=float) + 1
        return np.append(above.clip(max=700), logs[tail:])[::-1], np.append(counts, ranks)[::-1]

    def scores(self, series: ObservedSeries) -> Floats:
        """Views x blocks, with NaN where a window is not whole."""
        blocks = self._blocks(series)
        each = (
            _distances(_windows(blocks, view.length, view.reason), view.examples) / view.unit
            for view in self.views
        )
        return np.array(list(each))

    def unusual(
        self, series: ObservedSeries, threshold: float
    ) -> tuple[list[UnusualStretch], Bools]:
        """The stretches above a threshold, and the frames that could not be judged."""
        scores = np.fmax.reduce(by_view := self.scores(series))
        runs, found = runs_of(scores > threshold), []
        breaks = np.flatnonzero(runs[1:, 0] - runs[:-1, 1] > self._apart) + 1
        for near in np.split(runs, breaks) if len(runs) else ():
            first, last = near[0, 0], near[-1, 1]
            above = zip(self.views, by_view[:, first:last] > threshold, strict=True)
            alarms = [(view, first + runs_of(own)) for view, own in above if own.any()]
            start, end = (self.hop * _extent(alarms)).clip(0, len(series.values)).tolist()
            reason = REASONS[min(view.reason for view, _ in alarms)]  # the plainest that will do
            found.append(UnusualStretch(start, end, reason, float(np.nanmax(scores[first:last]))))
        return found, np.repeat(np.isnan(scores), self.hop)[: len(series.values)]

    @property
    def _apart(self) -> int:
        """Blocks between two alarms."""
        return max(self.views[-1].length // 2, 2)

    def _blocks(self, series: ObservedSeries) -> Floats:
        """Each block's means on the axes and off them, their squares, its misfit and its hour."""
        parts, size = [], self.hop * max(_PIECE // self.hop, 1)
        for first in range(0, len(series.values), size):
            rows = (
                _rows(series, self.used, slice(first, first + size)) - self.centre
            ) / self.scales
            rows = rows.clip(-_FARTHEST, _FARTHEST)
            points = rows[:, :-1] @ self.axes
            if len(self.axes) > self.axes.shape[1]:
                off = np.linalg.norm(rows[:, :-1] - points @ self.axes.T, axis=1)
                points = np.column_stack([points, off])
            rows = np.column_stack([points, points**2, rows[:, -1]])
            known, opens = ~missing_frames(rows), np.arange(0, len(rows), self.hop)
            counts = np.add.reduceat(known.astype(float), opens)
            sums = np.add.reduceat(np.where(known[:, None], rows, 0), opens)
            parts.append(sums / np.where(4 * counts >= 3 * self.hop, counts, np.nan)[:, None])
        blocks, clock = np.vstack(parts), series.clock
        local = clock.local(clock.seconds(np.arange(len(blocks)) * self.hop))
        return np.column_stack([blocks, local * (2 * np.pi / DAY_S if clock.is_dated else np.nan)])

    def as_plain(self) -> dict[str, Any]:
        return dict(as_plain(self))

    @classmethod
    def from_plain(cls, stored: Any, columns: int) -> Self:
        """What `as_plain()` gave, for so many columns. Anything else raises a ValueError."""
        with reading():
            used = ints(stored, "used", None, high=columns - 1)
            axes = floats(stored, "axes", len(used), None)
            width, views = 2 * (axes.shape[1] + (len(used) > axes.shape[1])), []
            for own in stored["views"]:
                reason = int(ints(own, "reason", high=len(REASONS) - 1))
                examples = floats(own, "examples", None, width + reason)
                unit = float(floats(own, "unit", low=1e-9))
                views.append(WindowScale(int(ints(own, "length", low=1)), reason, examples, unit))
            peaks = floats(stored, "peaks", None, low=1e-9)
            if not (views and len(peaks) and axes.size):
                raise ValueError("it holds no usual time")
            centre = floats(stored, "centre", len(used) + 1, low=-1e300, high=1e300)
            scales = floats(stored, "scales", len(used) + 1, low=1e-300, high=1e300)
            hop, frames = (int(ints(stored, name, low=1)) for name in ("hop", "frames"))
            return cls(hop, used, centre, scales, axes, tuple(views), peaks, frames)


def _extent(alarms: Sequence[tuple[WindowScale, Ints]]) -> Ints:
    """Where the cause lies, from the runs of views that alarm, shortest first.

    A window also alarms when only its end meets the cause, so its run is too wide by its length.
    """
    spans = np.array([(runs[0, 0], runs[-1, 1]) for _, runs in alarms])
    halves = np.array([view.length // 2 for view, _ in alarms])
    inner = spans + halves[:, None] * [1, -1]
    central = spans[0].sum() // 2 + np.array([-halves[0], max(halves[0], 1)])
    spans = np.vstack([central, inner[inner[:, 0] < inner[:, 1]]])
    return np.array([spans[:, 0].min(), spans[:, 1].max()])


def _rows(series: ObservedSeries, used: Ints, frames: slice) -> Floats:
    return np.column_stack([series.values[frames][:, used], series.unexplained[frames]])


def _sums(rows: Floats, length: int) -> Floats:
    """Over the window around each row."""
    sums, starts = running_sums(rows), np.arange(len(rows)) - length // 2
    return np.asarray(sums[(starts + length).clip(max=len(rows))] - sums[starts.clip(0)])


def _windows(blocks: Floats, length: int, reason: int) -> Floats32:
    """The window around each block. One that lacks a part would look new, and is NaN."""
    known = np.isfinite(blocks[:, :1])
    sums = _sums(np.hstack([np.where(known, blocks[:, :-1], 0), known]), length)
    means = sums[:, :-1] / np.where(known & (sums[:, -1:] >= _WHOLE * length), sums[:, -1:], np.nan)
    levels, squares = np.split(means[:, :-1], 2, axis=1)
    misfit = means[:, -1].clip(0)  # to be explained better than usual is no news
    added = ([], [misfit], [np.cos(blocks[:, -1]), np.sin(blocks[:, -1])])[reason]
    spreads = np.sqrt((squares - levels**2).clip(0))
    return np.column_stack([levels, spreads, *added]).astype(np.float32)


def _view(
    points: Floats32, fits: Bools, folds: Ints, length: int, reason: int
) -> tuple[WindowScale, Floats] | None:
    """With the score against the other folds of each window that `fits` into its recording.

    None unless several folds have such windows.
    """
    is_whole = np.isfinite(points).all(axis=1)
    present = np.unique(folds[is_whole & fits])
    if len(present) < 2:
        return None
    each = [np.array(list(_spread_out(points[is_whole & (folds == at)]))) for at in present]
    distances = np.full(len(points), np.nan)
    for at, fold in enumerate(present):
        others, own = np.vstack(each[:at] + each[at + 1 :]), fits & (folds == fold)
        distances[own] = _distances(points[own], others)
    unit = float(np.nanmean(distances**4) ** 0.25) + _SLIGHT
    return WindowScale(length, reason, np.vstack(each), unit), distances / unit


def _spread_out(points: Floats32) -> Iterator[Floats]:
    """Each is the farthest from those before, so that rare but usual windows are among them."""
    apart, at, across = np.full(len(points), np.inf), 0, np.ascontiguousarray(points.T)
    for _ in range(_EXAMPLES):
        yield points[at].astype(np.float64).round(3)
        apart = np.minimum(apart, ((across - across[:, at, None]) ** 2).sum(axis=0))
        if not apart[at := int(apart.argmax())]:
            return


def _distances(points: Floats32, examples: Floats) -> Floats:
    pieces = np.array_split(points, len(points) // _PIECE + 1)
    targets = examples.astype(np.float32)
    nearest = [squared_distances(piece, targets).min(axis=1) for piece in pieces]
    return np.asarray(np.sqrt(np.concatenate(nearest)), np.float64)
