"""A recording's trace with its limits: the phases and the movement of any segment."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.signal.phases import phase_means, running_sums

_EXCERPT = 200  # minimum lengths
_WINDOWS_PER_MIN_LENGTH, _FEWEST_FRAMES = 3, 8  # of the windows in which movement is measured


@dataclass(frozen=True, eq=False)
class Trace:
    """`values` are frames x axes. No segment may hold a frame that is `blocked`."""

    values: Floats32
    blocked: Bools
    min_length: int
    max_length: int
    step: int

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def frames(self) -> int:
        """Those that are not blocked."""
        return len(self) - int(np.count_nonzero(self.blocked))

    def excerpt(self) -> Self:
        """The part by which a method is chosen: that with the most movement."""
        size = _EXCERPT * self.min_length
        if len(self) <= size:
            return self
        middles, variances = self.movements
        moved = np.append(0, (np.sqrt(variances) + 1e-9).cumsum())
        totals = moved[middles.searchsorted(middles + size)] - moved[:-1]
        own = slice(start := min(int(middles[totals.argmax()]), len(self) - size), start + size)
        return replace(self, values=self.values[own], blocked=self.blocked[own])

    def allows(self, starts: Ints, ends: Ints) -> Bools:
        """Whether each segment lies within the recording, and holds no blocked frame."""
        obstacles = self._obstacles
        is_clear = obstacles.take(starts, mode="clip") == obstacles.take(ends, mode="clip")
        return np.asarray(is_clear & (starts >= 0) & (ends <= len(self)))

    def starts(self, length: int, stride: float) -> Ints:
        """Of the allowed segments of one length, about `stride` frames apart."""
        starts = np.arange(0, len(self) - length + 1e-6, max(stride, 1)).astype(np.int64)
        return starts[self.allows(starts, starts + length)]

    def phases(self, starts: ArrayLike, ends: ArrayLike, count: int) -> Floats32:
        """Segments x phases x axes: the means of `count` equal parts of each segment."""
        return phase_means(self._sums, starts, ends, count)

    def variances(self, starts: Ints, ends: Ints) -> Floats:
        """How much each segment moves: its variance, summed over the axes."""
        frames = ends - starts
        means = (self._sums[ends] - self._sums[starts]) / frames[:, None]
        squares = (self._squares[ends] - self._squares[starts]) / frames
        return np.asarray((squares - np.einsum("ij,ij->i", means, means)).clip(0))

    @cached_property
    def movements(self) -> tuple[Ints, Floats]:
        """The middles and the `variances` of brief windows all over the recording."""
        length = min(max(self.min_length // _WINDOWS_PER_MIN_LENGTH, _FEWEST_FRAMES), len(self))
        starts = self.starts(length, length / 2)
        if not len(starts):
            return np.zeros(1, np.int64), np.zeros(1)
        # On a copy, so that the traces of a study do not all keep their sums.
        return starts + length // 2, replace(self).variances(starts, starts + length)

    @cached_property
    def _obstacles(self) -> Ints:
        return np.append(0, self.blocked.cumsum())

    @cached_property
    def _sums(self) -> Floats:
        return running_sums(self.values)

    @cached_property
    def _squares(self) -> Floats:
        return running_sums(np.einsum("ij,ij->i", self.values, self.values, dtype=float))


def steps(values: Floats32, lag: int) -> Floats:
    """The change over `lag` frames, from each frame on."""
    return np.asarray(values[lag:] - values[:-lag], float)


def changes(phases: Floats32) -> tuple[Floats32, Floats32]:
    """Each segment's phases less their mean, and that mean: segments x 1 x axes."""
    count = phases.shape[1]
    means = (np.full(count, 1 / count, np.float32) @ phases)[:, None]
    return phases - means, means


def rows(phases: Floats32) -> Floats32:
    """One row for each segment, whose squared norm is the mean over its phases."""
    count, axes = phases.shape[1:]
    return phases.reshape(len(phases), count * axes) / np.float32(np.sqrt(count))
