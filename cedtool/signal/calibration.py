"""Undoing the gain and offset by which one person, sensor or camera differs from another.

Standardising each recording alone would also remove what differs in their content. So each
column's gain and offset are fitted only to the moments that both hold: sampled frames that are each
other's nearest.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Ints, runs_of
from cedtool.core.recording import Recording
from cedtool.signal.axes import damped_axes
from cedtool.signal.column_scales import fit_scaling, moving_windows
from cedtool.signal.context import described_at, spread_floor
from cedtool.signal.phases import squared_distances
from cedtool.signal.rests import LONG_REST
from cedtool.signal.table import FeatureRows

_ANCHORS = 384
_FEWEST_CONTEXTS = 30  # a shorter recording may hold one action, which says nothing of the sensor
_ROUNDS = 6
_MOST_DRIFT = 1.5  # of a gain from its first guess, so that a silent column's noise stays small
_SHARED_PART = 1 / 3  # of the frames, by which a fit is judged

# Any two recordings can be pushed nearer. A fit counts if it clearly lowers the misfit and ends
# close, or else if it lowers the misfit by far more than content can.
_CLEAR, _CLOSE, _GROSS = 0.9, 0.6, 0.3

# A recording is familiar if its moments lie at most this many times as far from the reference's as
# those from each other, in squares. At 0, a quarter of a recording's own stretches were moved.
_FAMILIAR = 1.5
_BRIEF = 800  # frames; in fewer, one posture or gait ends close to another
_UNRELATED = 1.0  # a misfit; one exercise that is moved onto another ends above 1.2
_ALIKE = 0.6  # the cosine between two recordings' correlations of columns
_UNLIKE = 0.6  # the usual difference between those: 1 for two unrelated rhythms
_OTHER_UNITS = 5.0  # a gain
_LONGEST_REST, _JOLT = 24, 4  # sampled frames
_COMPARED_COLUMNS = 64
_LONG_S, _FEWEST_COLUMNS = 6 * 3600, 4


class _Fit(NamedTuple):
    misfit: float
    gains: Floats
    shifts: Floats


def keeps_levels(recordings: Sequence[Recording]) -> bool:
    """Whether other levels in a study, and in what its model meets later, are news.

    They are if it runs for hours, and has one source, or columns too few for their correlations to
    show another sensor. Dated files that follow each other are one source, and so are long ones
    that mostly agree in level.
    """
    spans = np.array([one.clock.seconds([0, one.clock.frames]) for one in recordings])
    spans = spans[spans[:, 0].argsort()]
    lengths, pauses = np.diff(spans)[:, 0], spans[1:, 0] - spans[:-1, 1]
    follow = (pauses > -0.1 * lengths[1:]).all() and pauses.sum() <= 0.25 * lengths.sum()
    is_one = len(spans) == 1 or (follow and all(one.clock.is_dated for one in recordings))
    is_long = (lengths.sum() if is_one else np.median(lengths)) >= _LONG_S
    is_narrow = len(recordings[0].columns) < _FEWEST_COLUMNS
    return bool(is_long and (is_one or is_narrow or _have_one_level(recordings)))


def _have_one_level(recordings: Sequence[Recording]) -> bool:
    """In every column, most means lie within half a standard deviation of the usual one."""
    each = [np.ma.masked_invalid(one.values[:: len(one.values) // 1000 + 1]) for one in recordings]
    means, spreads = (np.ma.array([of(own, axis=0) for own in each]) for of in (np.mean, np.std))
    level, spread = np.ma.median(np.ma.stack([means, spreads]), axis=1)  # type: ignore[no-untyped-call]
    is_near = np.abs(means - level) <= spread / 2
    return len(each) > 2 and bool((is_near.mean(axis=0) >= 0.75).all())


def anchors_of(table: FeatureRows, context_frames: int, most: int = _ANCHORS) -> Floats | None:
    """The levels and the spreads of evenly spaced frames, or None for a short recording."""
    frames = np.flatnonzero(table.present)
    if len(frames) < _FEWEST_CONTEXTS * context_frames:
        return None
    frames = _evenly(frames, most)
    columns = len(table.columns)
    offsets, scales = fit_scaling([FeatureRows.of(table[frames])], [""] * columns, "column")
    parts = np.empty((2, len(frames), columns))
    levels, spreads = described_at(table.scaled(offsets, scales), context_frames, frames, parts)
    return np.stack([levels * scales + offsets, spreads * scales])


def active_anchors(table: FeatureRows, units: Sequence[str], context_frames: int) -> Floats | None:
    """`anchors_of`, where only the start of a rest counts, so that idle time does little."""
    most = min(4 * _ANCHORS, 2 * len(table) // context_frames)
    if (anchors := anchors_of(table, context_frames, most)) is None:
        return None
    kept = np.ones(anchors.shape[1], bool)
    for start, end in runs_of(~moving_windows(anchors[1], units)).tolist():
        if end - start < LONG_REST * len(kept):
            kept[start + _LONGEST_REST : end] = False
        else:  # with the jolts at its ends, but for one moment by which it is known again
            kept[max(start - _JOLT, 0) : end + _JOLT] = False
            kept[(start + end) // 2] = True
    return anchors[:, _evenly(np.flatnonzero(kept), _ANCHORS)]


class Reference:
    """The anchors of one recording, onto which those of others are moved."""

    def __init__(self, anchors: Floats, units: Sequence[str], context_frames: int) -> None:
        self._anchors, self._units, self._context = anchors, units, context_frames
        self._offsets, self._scales = _scaling(anchors, units, "group")
        levels, spreads = self._scaled(anchors, self._offsets, self._scales)
        self._floor = spread_floor(spreads)
        self._fixed = self._points(levels, spreads)
        self._middle = self._fixed.mean(axis=0)
        self._axes = damped_axes(self._fixed - self._middle)
        self._targets = self._turned(self._fixed)
        self._variance = max(self._targets.var(axis=0).sum(), 1e-9)

    def calibrated(self, table: FeatureRows) -> FeatureRows:
        """The table as if recorded like the reference; as it is, unless that helps clearly."""
        return self.moved(table, self.move_for(table))

    def move_for(self, table: FeatureRows) -> Floats | None:
        """What `calibrated` does, as rows of middles, scales, gains and shifts."""
        own = anchors_of(table, self._context)
        return None if own is None else self._move(own, np.inf)

    def moved(self, table: FeatureRows, move: Floats | None) -> FeatureRows:
        if move is None:
            return table
        return table.scaled(move[0], move[1]).converted(
            lambda rows: (rows * move[2] + move[3]) * self._scales + self._offsets
        )

    def move_if_foreign(self, table: FeatureRows) -> Floats | None:
        """`move_for`, but only with evidence that the sensor differs, and not what was done."""
        own = active_anchors(table, self._units, self._context)
        if own is None or self._is_familiar(own):
            return None
        with np.errstate(all="ignore"):
            gain = np.median(own[1].mean(axis=0) / self._anchors[1].mean(axis=0))
            pattern = _pattern((own[0] - self._offsets) / self._scales)
        if gain > _OTHER_UNITS or _agree(pattern, self._pattern):
            return self._move(own, np.inf)
        is_unlike = np.linalg.norm(pattern - self._pattern) > _UNLIKE * np.sqrt(len(pattern))
        if is_unlike or np.count_nonzero(table.present) < _BRIEF:
            return None
        return self._move(own, _UNRELATED)

    def _is_familiar(self, own: Floats) -> bool:
        """Most of its moments are, or a part of the lively ones, which a gain would move."""
        is_near = self._as_recorded(own).min(axis=1) <= self._familiar
        liveliness = (own[1] / self._scales).sum(axis=1)
        is_lively = liveliness >= np.median(liveliness)
        return bool(is_near.mean() >= 0.5 or is_near[is_lively].mean() >= _SHARED_PART)

    @cached_property
    def _familiar(self) -> float:
        apart = squared_distances(self._targets, self._targets)
        order = np.arange(len(apart))
        apart[np.abs(order[:, None] - order) < 4] = np.inf  # neighbours may share frames
        return _FAMILIAR * float(np.median(apart.min(axis=1)))

    @cached_property
    def _pattern(self) -> Floats:
        return _pattern(self._fixed[:, : len(self._units)])

    def _move(self, own: Floats, worst: float) -> Floats | None:
        """The best fit of a table's `own` anchors, if its misfit is below `worst`."""
        if np.array_equal(own, self._anchors) or not (own[1].any() and self._anchors[1].any()):
            return None
        as_recorded = self._misfit(self._as_recorded(own))
        middles, scales = _scaling(own, self._units, "group")
        moments = self._scaled(own, middles, scales)
        by_column = _scaling(self._anchors, self._units, "column")[1] / self._scales
        by_column *= scales / _scaling(own, self._units, "column")[1]
        by_column[~(own[1].any(axis=0) & self._anchors[1].any(axis=0))] = 1
        best, other = (self._refined(*moments, one) for one in (np.ones(len(scales)), by_column))
        best = other if other.misfit < _CLEAR * best.misfit else best
        if not best.misfit < min((_CLEAR if best.misfit < _CLOSE else _GROSS) * as_recorded, worst):
            return None
        return np.array([middles, scales, best.gains, best.shifts])

    def _as_recorded(self, own: Floats) -> Floats:
        with np.errstate(all="ignore"):  # units that are worlds apart overflow, and lose
            points = self._points(*self._scaled(own, self._offsets, self._scales))
            return np.nan_to_num(self._distances(points), nan=np.inf, posinf=np.inf)

    @staticmethod
    def _scaled(anchors: Floats, offsets: Floats, scales: Floats) -> tuple[Floats, Floats]:
        return (anchors[0] - offsets) / scales, anchors[1] / scales

    def _points(self, levels: Floats, spreads: Floats) -> Floats:
        return np.hstack([levels, np.log(spreads + self._floor)])

    def _turned(self, points: Floats) -> Floats:
        return np.asarray((points - self._middle) @ self._axes, np.float32)

    def _distances(self, points: Floats) -> Floats:
        return squared_distances(self._turned(points), self._targets)

    def _misfit(self, distances: Floats) -> float:
        nearest = (np.sort(distances.min(axis=axis)) for axis in (0, 1))
        means = (one[: max(round(_SHARED_PART * len(one)), 1)].mean() for one in nearest)
        return float(sum(means) / self._variance)

    def _refined(self, levels: Floats, spreads: Floats, guess: Floats) -> _Fit:
        """Pairs the moments that are each other's nearest and evens them out, in turn."""
        gains, shifts = guess, np.zeros(len(guess))
        for _ in range(_ROUNDS):
            points = self._points(levels * gains + shifts, spreads * gains)
            distances = self._distances(points)
            partners = distances.argmin(axis=1)
            paired = np.flatnonzero(distances.argmin(axis=0)[partners] == np.arange(len(points)))
            lacking = (self._fixed[partners[paired]] - points[paired]).mean(axis=0)
            in_level, in_log_spread = np.split(lacking, 2)
            better = (gains * np.exp(in_log_spread)).clip(guess / _MOST_DRIFT, guess * _MOST_DRIFT)
            shifts = shifts + in_level - (better - gains) * levels[paired].mean(axis=0)
            gains = better
        points = self._points(levels * gains + shifts, spreads * gains)
        return _Fit(self._misfit(self._distances(points)), gains, shifts)


def _pattern(levels: Floats) -> Floats:
    """The correlation of each pair of columns, which no gain or offset changes."""
    some = levels[:, :: levels.shape[1] // _COMPARED_COLUMNS + 1]
    centred = some - some.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0) + 1e-12
    return np.asarray((centred.T @ centred)[np.tri(some.shape[1], k=-1, dtype=bool)])


def _agree(pattern: Floats, other: Floats) -> bool:
    """Whether two patterns are alike, and by 2.5 standard errors more so than by chance."""
    if len(pattern) <= 3:
        return False
    least = max(_ALIKE, np.tanh(2.5 / np.sqrt(len(pattern) - 3)))
    return bool(pattern @ other > least * np.linalg.norm(pattern) * np.linalg.norm(other))


def _evenly(frames: Ints, most: int) -> Ints:
    count = min(most, len(frames))
    return frames[(2 * np.arange(count) + 1) * len(frames) // (2 * count)]


def _scaling(anchors: Floats, units: Sequence[str], scaling: str) -> tuple[Floats, Floats]:
    levels, spreads = anchors
    return fit_scaling(
        [FeatureRows.of(np.vstack([levels - spreads, levels + spreads]))], units, scaling
    )
