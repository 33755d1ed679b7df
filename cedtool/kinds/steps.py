"""A series at the time scale of one range of lengths, and the segments that it may be cut into."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.kinds.series import Series
from cedtool.segment.disjoint import best_segments
from cedtool.signal.phases import phase_means, running_sums

FEWEST_FRAMES = 3  # in an event

_STEPS = 8  # at least, in the shortest event
_LENGTH_RATIO = 1.04  # between one length that is tried and the next
_STILL = 0.02  # of the usual variance
_LEAST_JUMP = 1.0  # noise passes this log ratio in under a tenth of its frames


@dataclass(frozen=True)
class Lengths:
    """Inclusive limits on an event, in frames."""

    shortest: int
    longest: int

    @property
    def hop(self) -> int:
        """The frames in a step. Some whole number of steps lies within the limits."""
        hops = range(max(self.shortest // _STEPS, 1), 0, -1)
        return next(hop for hop in hops if self.longest // hop * hop >= self.shortest)


class Steps:
    """The series in steps of several frames. A table has a row per step and a column per length."""

    def __init__(self, series: Series, limits: Lengths) -> None:
        self.series, self.limits, self.hop = series, limits, limits.hop
        self.unit = limits.shortest / self.hop  # the shortest event, in steps
        counts = np.diff(series.edges) // self.hop
        self.count = int(counts.sum())
        self.index = np.arange(self.count)
        self.stretch_end = np.repeat(np.cumsum(counts), counts)
        self.stretch_start = self.stretch_end - np.repeat(counts, counts)
        within = self.index - self.stretch_start
        self.frames = np.repeat(series.edges[:-1], counts) + self.hop * within
        least = int(np.ceil(self.unit))
        most = max(min(limits.longest // self.hop, int(counts.max(initial=0))), least)
        tried = int(np.log(most / least) / np.log(_LENGTH_RATIO)) + 2
        self.lengths = np.unique(np.rint(np.geomspace(least, most, tried))).astype(np.int64)

    @property
    def hold_two(self) -> bool:
        """Whether there is room for two events."""
        room = self.stretch_end - self.index
        return bool(np.count_nonzero((room > 0) & (room % self.lengths[0] == 0)) >= 2)

    @cached_property
    def means(self) -> Floats:
        return self._per_step(self.series.sums)

    @cached_property
    def mean_squares(self) -> Floats:
        return self._per_step(self.series.square_sums)

    @cached_property
    def allowed(self) -> Bools:
        """The table of segments that lie within one stretch."""
        return np.asarray(self.lengths <= (self.stretch_end - self.index)[:, None])

    @cached_property
    def ends(self) -> Ints:
        """The table of the segments' ends, cut off at that of their stretch."""
        return np.asarray(np.minimum(self.index[:, None] + self.lengths, self.stretch_end[:, None]))

    def smoothed(self, values: Floats, share: float) -> Floats:
        """Moving means within each stretch, over a `share` of the shortest event."""
        half = max(share * self.unit, 1) / 2
        low = np.maximum(self.index + 0.5 - half, self.stretch_start)
        high = np.minimum(self.index + 0.5 + half, self.stretch_end)
        means = phase_means(running_sums(values.reshape(self.count, -1)), low, high, 1)
        return means.reshape(values.shape).astype(float)

    def variances(self, share: float) -> Floats:
        """Each axis's moving variance over a `share` of the shortest event."""
        share = max(share, 2.5 / self.limits.shortest)  # one frame has no variance
        means, squares = (self.smoothed(one, share) for one in (self.means, self.mean_squares))
        return np.asarray(np.maximum(squares - means**2, 0))

    @cached_property
    def still(self) -> Bools:
        """The steps around which there is next to none of the series' movement."""
        return is_still(self.variances(1).sum(axis=1))

    def totals(self, values: Floats | Bools) -> Floats:
        """The table of sums over each segment, with the shortest event as the unit of time."""
        sums = running_sums(values) / self.unit
        return np.asarray(sums[self.ends] - sums[:-1, None])

    def at_cuts(self, values: Floats) -> Floats:
        """The table of the values at each segment's start plus those at its end."""
        return np.asarray(values[:, None] + np.append(values, values[-1])[self.ends])

    def between(self, values: Floats) -> Floats:
        """Values of steps as values of the cuts before them."""
        return np.asarray((values + values[np.maximum(self.index - 1, self.stretch_start)]) / 2)

    @cached_property
    def jumps(self) -> tuple[Floats, Ints]:
        """For the cut before each step, the largest jump within half a step, and its frame."""
        near = self.frames[:, None] + np.arange(self.hop) - self.hop // 2
        sizes = self.series.jumps[near.clip(0)]
        largest = sizes.argmax(axis=1)
        excess = np.maximum(sizes[self.index, largest] - _LEAST_JUMP, 0)
        excess[self.index == self.stretch_start] = 0
        return excess, np.where(excess > 0, near[self.index, largest], self.frames)

    def best(self, worth: Floats | Floats32) -> Ints:
        """The start and end step of each segment in the best set, for a table of `worth`."""
        starts, columns, _ = best_segments(np.where(self.allowed, worth, -np.inf), self.lengths)
        return np.column_stack([starts, starts + self.lengths[columns]])

    def in_frames(self, segments: Ints) -> Ints:
        """Segments as spans of frames. A cut moves to a jump nearby if the limits allow."""
        starts, ends = segments.T
        is_inner = ends < self.stretch_end[starts]
        moves = np.append(self.jumps[1] - self.frames, 0)
        while True:
            first = self.frames[starts] + moves[starts]
            last = self.frames[ends - 1] + self.hop + moves[ends] * is_inner
            is_off = (last - first < self.limits.shortest) | (last - first > self.limits.longest)
            if not moves[segments[is_off]].any():
                return np.column_stack([first, last])
            moves[segments[is_off]] = 0

    def _per_step(self, sums: Floats) -> Floats:
        return np.asarray((sums[self.frames + self.hop] - sums[self.frames]) / self.hop)


def is_still(variances: Floats, share: float = _STILL) -> Bools:
    """Marks the variances that are next to nothing beside the usual one."""
    spreads = np.sqrt(variances)  # as weights, so that idle time counts for little
    return np.asarray(variances * spreads.sum() <= share * variances @ spreads)
