"""A study's measured stretches end to end."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.signal.phases import running_sums

_BENT = 0.4  # a sine wave is this bent over a third of its period
_SAMPLED_FRAMES = 10_000
_JUMP_CONTEXT = 5  # frames on each side
_FLOOR = 0.1  # of a mean square, added so that ratios among the very small count for nothing


@dataclass(frozen=True, eq=False)
class Series:
    """Frames x axes. Stretch k is frames [edges[k], edges[k + 1]), and no event spans two."""

    values: Floats32
    edges: Ints

    @classmethod
    def joined(cls, stretches: Sequence[Floats32]) -> "Series":
        return cls(np.vstack(stretches), np.cumsum([0, *map(len, stretches)]))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def sums(self) -> Floats:
        return running_sums(self.values)

    @cached_property
    def square_sums(self) -> Floats:
        return running_sums(self.values**2)

    @cached_property
    def jumps(self) -> Floats:
        """How abrupt the change into each frame is: a log ratio to the changes around it."""
        changes = np.diff(self.values, axis=0, prepend=self.values[:1], append=self.values[-1:])
        changes[self.edges] = 0
        before = np.vstack([changes[:1], changes[:-2]])
        squares = (changes[:-1] - (before + changes[1:]) / 2) ** 2
        usual = squares.mean(axis=0, dtype=float)
        sizes = squares @ (1 / (usual + _FLOOR * usual.mean() + 1e-30))
        weights = np.full(2 * _JUMP_CONTEXT + 1, 0.5 / _JUMP_CONTEXT)
        weights[_JUMP_CONTEXT] = 0
        around = np.convolve(np.pad(sizes, _JUMP_CONTEXT, "symmetric"), weights, "valid")
        floor = _FLOOR * sizes.mean() + 1e-30
        return np.asarray(np.log((sizes + floor) / (around + floor)))

    def straight_frames(self) -> int:
        """The span over which the series is still a straight line, and so has no shape."""
        lag = 2
        while 8 * lag < len(self):
            middles = np.arange(lag, len(self) - lag, len(self) // _SAMPLED_FRAMES + 1)
            before, here, after = (self.values[middles + by] for by in (-lag, 0, lag))
            if ((before + after - 2 * here) ** 2).sum() >= _BENT * ((after - before) ** 2).sum():
                break
            lag += max(lag // 4, 1)
        return 2 * lag

    def part(self, spans: Ints) -> "Series":
        """The frames of ascending `spans` that do not overlap. Those that touch stay joined."""
        sizes = spans[:, 1] - spans[:, 0]
        frames = np.arange(sizes.sum()) + np.repeat(spans[:, 1] - np.cumsum(sizes), sizes)
        stretches = np.searchsorted(self.edges, frames, "right")
        begins = (np.diff(stretches, prepend=0) > 0) | (np.diff(frames, prepend=-2) > 1)
        return Series(self.values[frames], np.append(np.flatnonzero(begins), len(frames)))
