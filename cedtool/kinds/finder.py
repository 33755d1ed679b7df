"""Finding the events of a fitted reading in any series, and the group that each belongs to."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.kinds.cutter import Cutter
from cedtool.kinds.cycles import Shapes, find_cycles
from cedtool.kinds.grouping import nearest_distances
from cedtool.kinds.likeness import Descriptions
from cedtool.kinds.proposal import Proposal
from cedtool.kinds.readings import CYCLES, READINGS
from cedtool.kinds.series import Series
from cedtool.kinds.steps import Steps

_PIECE_STEPS = 8192  # decoded at once
_MOST_EXAMPLES = 32  # of one group
_REACH = 1.5  # times the distance between members and their nearest neighbours


class Found(NamedTuple):
    """Events in order: their frames, their groups (-1 for none), and scores from 0 to 1."""

    spans: Ints
    groups: Ints
    scores: Floats


@dataclass(frozen=True, eq=False)
class Finder:
    """An event joins the group of its nearest example, if it is within that group's limit.

    Events that occurred once are examples too, so that their like does not join a kind. Cycles
    have no examples: a group is a template, and its limit the least likeness to that.
    """

    cutter: Cutter
    examples: Descriptions
    example_groups: Ints
    limits: Floats

    @classmethod
    def of(cls, cutter: Cutter, proposal: Proposal) -> "Finder":
        groups = proposal.groups
        if proposal.reading is CYCLES:
            return cls(cutter, proposal.descriptions[:0], groups[:0], proposal.weakest)
        kept, limits = [], np.zeros(groups.max() + 1)
        for group in range(len(limits)):
            own = np.flatnonzero(groups == group)
            kept.append(own[:: len(own) // _MOST_EXAMPLES + 1])
            if len(own) > 1:
                farthest = nearest_distances(proposal.distances[np.ix_(own, own)]).max()
                limits[group] = _REACH * max(farthest, proposal.reach)
        rows = np.concatenate(kept)
        return cls(cutter, proposal.descriptions[rows].rounded(), groups[rows], limits)

    def find(self, series: Series) -> Found:
        """The events of a series of any length."""
        nothing = Found(np.empty((0, 2), np.int64), np.empty(0, np.int64), np.empty(0))
        return Found(*map(np.concatenate, zip(nothing, *self._pieces(series), strict=True)))

    def _pieces(self, series: Series) -> Iterator[Found]:
        """Events near the end of a piece are left to the next, which begins before them."""
        start, lengths = 0, self.cutter.lengths
        while start < len(series):
            size = max(_PIECE_STEPS * lengths.hop, 8 * lengths.longest)
            end = min(start + size, len(series))
            steps = Steps(series.part(np.array([[start, end]])), lengths)
            following = end if end == len(series) else end - 3 * lengths.longest
            if steps.allowed.any():
                spans, groups, scores = self._found(steps)
                kept = spans[:, 0] + start < following
                yield Found(spans[kept] + start, groups[kept], scores[kept])
                following = spans[kept, 1].max(initial=following - start) + start
            start = following

    def _found(self, steps: Steps) -> Found:
        cutter = self.cutter
        if cutter.reading == CYCLES.name:
            shapes = Shapes(steps, cutter.rest.activity(steps))
            segments, groups, scores = find_cycles(shapes, cutter.known.shapes)
            groups[scores < self.limits[groups]] = -1
            return Found(steps.in_frames(segments), groups, scores.clip(0, 1))
        points = cutter.texture.points(steps)
        spans = steps.in_frames(cutter.segments(steps, points))
        return Found(spans, *self._grouped(cutter.describe(steps, spans, points)))

    def _grouped(self, events: Descriptions) -> tuple[Ints, Floats]:
        emphasis = READINGS[self.cutter.reading].emphasis
        distances = events.distances(self.examples, emphasis)
        groups = self.example_groups[distances.argmin(axis=1)]
        likeness = events.likeness(self.examples, distances, emphasis)
        own = groups[:, None] == self.example_groups
        scores = (likeness * own).sum(axis=1) / own.sum(axis=1)
        return np.where(distances.min(axis=1) < self.limits[groups], groups, -1), scores
