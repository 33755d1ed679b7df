"""The measured stretches of one or more recordings, end to end."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Bools, Floats32, Ints, runs_of
from cedtool.jit.kernels import kernel

_NEAR, _WIDE = 5, 50  # frames on each side, with which a jump is compared
_USUAL_JUMP = 1.0  # one column of noise passes this log ratio in under a tenth of its frames


class MeasuredFrames(NamedTuple):
    """Of one recording: frames x axes, and how abrupt the change into each is. That is mostly 0."""

    values: Floats32
    jumps: Floats32

    @classmethod
    def of(cls, values: Floats32, measured: Bools) -> "MeasuredFrames":
        ratios = np.zeros(len(values), np.float32)
        for first, end in pairwise([0, *np.diff(runs_of(measured)).cumsum()]):
            _jump_ratios(values[first:end], np.zeros_like(ratios[first:end]), ratios[first:end])
        ratios /= np.float32(np.exp(_USUAL_JUMP))
        return cls(values, np.log(np.maximum(ratios, 1, out=ratios), out=ratios))


@dataclass(frozen=True, eq=False)
class Series:
    """Stretch k is frames [edges[k], edges[k + 1]), and no event spans two.

    `recording(k)` has frames [firsts[k], firsts[k + 1]). In a batch it reads them from disk.
    """

    recording: Callable[[int], MeasuredFrames]
    firsts: Ints
    edges: Ints
    idle: Bools
    axes: int

    def __len__(self) -> int:
        return len(self.idle)

    @cached_property
    def active_runs(self) -> Ints:
        """The start and end of each run of frames that are not idle, within a stretch."""
        cuts = np.union1d(self.edges, runs_of(self.idle))
        return np.column_stack([cuts[:-1], cuts[1:]])[~self.idle[cuts[:-1]]]

    def holding(self, frames: Ints) -> Iterator[tuple[slice, MeasuredFrames, int]]:
        """For each run of `frames` in one recording: its place, that recording and its first."""
        numbers = self.firsts.searchsorted(frames, "right") - 1
        for low, high in pairwise(np.flatnonzero(np.diff(numbers, prepend=-1, append=-1)).tolist()):
            yield slice(low, high), self.recording(numbers[low]), int(self.firsts[numbers[low]])


@kernel(_nrt=False, vector_math=True)
def _jump_ratios(values: Floats32, sizes: Floats32, ratios: Floats32) -> None:
    """A jump's size is the squared change, less the mean of the changes before and after it."""
    end, wide = len(values), 0.0
    for t in range(2, end - 1):
        size = np.float32(0)
        for k in range(values.shape[1]):
            change = np.float32(3) * (values[t, k] - values[t - 1, k])
            size += (change - values[t + 1, k] + values[t - 2, k]) ** 2
        sizes[t] = size
    for t in range(-_WIDE, end):
        wide += sizes[t + _WIDE] if t + _WIDE < end else 0.0
        wide -= sizes[t - _WIDE - 1] if t > _WIDE else 0.0
        if t >= 0:
            near = -sizes[t]
            for other in range(max(t - _NEAR, 0), min(t + _NEAR + 1, end)):
                near += sizes[other]
            floor = 0.05 * max(wide, 0.0) / _WIDE + 1e-12
            ratios[t] = (sizes[t] + floor) / (max(near, 0.0) / (2 * _NEAR) + floor)
