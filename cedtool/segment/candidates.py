"""Segments that may be events, and the best choice of them that does not overlap."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.segment.cues import Level
from cedtool.segment.disjoint import best_intervals
from cedtool.segment.network import FORMS, Layers, event_chances
from cedtool.segment.series import Series
from cedtool.segment.steps import LENGTHS, Steps

_SLACK = 0.45  # of a step at each end, so that segments of two time scales can adjoin
_JOINED = 0.75  # steps between two events, within which they share one boundary
_SAME = 0.4  # two segments are versions of one if their ends differ by less than this share
_SHARPNESS = 4  # the power of its chance by which a version counts
_SNAP, _CLEAR_JUMP = 0.8, 1.0  # a boundary moves so many steps to a jump of this size


@dataclass(frozen=True, eq=False)
class Candidates:
    """`spans` are in frames, on a grid of `hops`."""

    spans: Floats
    hops: Floats32
    chances: Floats32
    forms: Floats32

    @classmethod
    def among(
        cls, steps: Steps, level: Level, layers: Layers, least_chance: float | Floats
    ) -> "Candidates":
        """The `least_chance` is for all segments, or for those that begin at each step."""
        chances, forms = event_chances(layers, level.cues(steps), steps.edges)
        t, k = np.nonzero(chances > np.reshape(least_chance, (-1, 1)))
        hops = steps.hops[t].astype(np.float32)
        spans = np.column_stack([steps.starts[t], steps.starts[t] + steps.hops[t] * LENGTHS[k]])
        return cls(spans, hops, chances[t, k], forms[t + LENGTHS[k] // 2])

    @classmethod
    def joined(cls, parts: Sequence["Candidates"]) -> "Candidates":
        sizes = (2,), (), (), (len(FORMS),)
        none = [np.empty((0, *size), np.float32) for size in sizes]
        return cls(
            *map(np.concatenate, zip(none, *(vars(one).values() for one in parts), strict=True))
        )

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, rows: Bools | Ints) -> "Candidates":
        return Candidates(*(column[rows] for column in vars(self).values()))

    @property
    def lengths(self) -> Floats:
        return self.spans[:, 1] - self.spans[:, 0]

    @property
    def frames(self) -> Ints:
        return self.spans.astype(np.int64)

    def within(self, shortest: int, longest: float) -> "Candidates":
        """A range that is narrower than a step counts as one step wide."""
        slack = (self.hops - (longest - shortest)).clip(0) / 2 + 1e-6
        return self[(self.lengths >= shortest - slack) & (self.lengths <= longest + slack)]

    def best(self, worth_per_frame: Floats | Floats32) -> "Candidates":
        """Those with the largest total worth that do not overlap, in order of time."""
        inner = self.spans + _SLACK * self.hops[:, None] * [1, -1]
        return self[best_intervals(inner, worth_per_frame * self.lengths)]

    def centred(self, others: "Candidates") -> "Candidates":
        """Each of the `best` at the mean of the likely `others` that are much the same segment.

        The best set alone leans to long segments, which explain more time.
        """
        own = self.spans[:, 0].searchsorted(others.spans.mean(axis=1)).clip(1) - 1
        if not len(self):
            return self
        apart = abs(others.spans - self.spans[own]).sum(axis=1) / self.lengths[own]
        weights = others.chances.astype(float) ** _SHARPNESS * others.hops**2 * (apart < _SAME)
        sums = np.column_stack([np.bincount(own, weights * x, len(self)) for x in others.spans.T])
        return replace(self, spans=sums / np.bincount(own, weights, len(self))[:, None])

    def in_frames(self, series: Series, shortest: int, longest: float) -> "Candidates":
        """The `best` with whole frames, which keep the limits and do not overlap."""
        spans, hops = self.spans.copy(), self.hops[:, None]
        stretch = series.edges.searchsorted(self.spans.mean(axis=1))
        limits = np.column_stack([series.edges[stretch - 1], series.edges[stretch]])
        gaps = self.spans[1:, 0] - self.spans[:-1, 1]
        joined = np.flatnonzero((gaps < _JOINED * self.hops[1:]) & (np.diff(stretch) == 0))
        spans[joined, 1] = spans[joined + 1, 0] = (spans[joined, 1] + spans[joined + 1, 0]) / 2
        frames = spans.round().astype(np.int64)
        for own, (_, jumps), first in series.holding(limits[:, 0]):
            frames[own] = first + _snapped(frames[own] - first, _SNAP * hops[own], jumps)
        rows, kept, free = [], [], 0
        for k, (start, end, first, last) in enumerate(np.hstack([frames, limits]).tolist()):
            free = max(free, first)
            start = max(min(start, last - shortest), free)
            end = int(min(max(end, start + shortest), start + longest, last))
            if end - start >= shortest:
                rows.append((start, end))
                kept.append(k)
                free = end
        return replace(self[np.array(kept, np.int64)], spans=np.array(rows, float).reshape(-1, 2))


def _snapped(frames: Ints, reaches: Floats32, jumps: Floats32) -> Ints:
    """Each at the largest clear jump within its reach, if there is one."""
    clear = np.flatnonzero(jumps > _CLEAR_JUMP)
    low, high = (clear.searchsorted(frames + sign * (reaches + 0.5)) for sign in (-1, 1))
    for at in zip(*np.nonzero(high > low), strict=True):
        near = clear[low[at] : high[at]]
        frames[at] = near[jumps[near].argmax()]
    return frames
