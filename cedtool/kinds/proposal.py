"""One reading of a series at one range of lengths: its events, and their groups."""

from functools import cached_property

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.kinds import cuts
from cedtool.kinds.cycles import Shapes, find_cycles, fit_templates, weakest_members
from cedtool.kinds.grouping import Tree, neighbour_distance
from cedtool.kinds.likeness import Descriptions
from cedtool.kinds.readings import BURSTS, CYCLES, MOTIFS, PASSAGES, Reading
from cedtool.kinds.recurrence import recurrence
from cedtool.kinds.rest import Rest
from cedtool.kinds.step_texture import Texture
from cedtool.kinds.steps import Steps

_LEAST_REACH = 0.05  # exact copies must not make every other difference look large


class Scale:
    """What the readings of one series at one range of lengths share."""

    def __init__(self, steps: Steps, seed: int) -> None:
        self.steps, self._seed = steps, seed
        self.rest = Rest.fit(steps)
        self.activity = self.rest.activity(steps)

    @cached_property
    def texture(self) -> Texture:
        return Texture.fit(self.steps, np.random.default_rng(self._seed))

    @cached_property
    def points(self) -> Floats32:
        return self.texture.points(self.steps)

    @cached_property
    def recurrence(self) -> Floats:
        return recurrence(self.steps)

    @cached_property
    def usual_recurrence(self) -> float:
        moving = self.recurrence[self.steps.allowed & ~self.steps.still[:, None]]
        return float(np.median(moving)) if len(moving) else 0.0


class Proposal:
    """`segments` are in steps, and are found unless given.

    With `kinds`, that many groups recur, or as near to it as can be.
    """

    def __init__(
        self, reading: Reading, scale: Scale, kinds: int | None = None, segments: Ints | None = None
    ) -> None:
        self.reading, self.scale, self.steps, self._kinds = reading, scale, scale.steps, kinds
        steps, activity = self.steps, scale.activity
        self.usual_length = float(steps.limits.shortest)
        if segments is not None:
            self.segments = segments
        elif reading is CYCLES:
            self._fit_cycles()
        elif reading is BURSTS:
            self.segments = steps.best(cuts.bursts(steps, activity))
        elif reading is MOTIFS:
            self.segments = steps.best(cuts.motifs(steps, scale.recurrence, scale.usual_recurrence))
        elif reading is PASSAGES:
            worth = cuts.passages(steps, activity, scale.recurrence)
            self.segments = steps.best(worth)
            if len(self.segments):
                self.usual_length = float(np.median(np.diff(self.segments))) * steps.hop
                self.segments = steps.best(worth + cuts.near_length(steps, self.usual_length))
        else:
            self.segments = steps.best(cuts.regimes(steps, scale.points))

    @cached_property
    def spans(self) -> Ints:
        """The segments in frames."""
        return self.steps.in_frames(self.segments)

    @cached_property
    def descriptions(self) -> Descriptions:
        scale = self.scale
        return Descriptions.of(
            self.steps, self.spans, scale.texture, scale.points, self.reading.emphasis
        )

    @cached_property
    def distances(self) -> Floats:
        return self.descriptions.distances(self.descriptions, self.reading.emphasis)

    @cached_property
    def groups(self) -> Ints:
        """Of each segment, numbered from 0."""
        if len(self.segments) < 2:
            return np.zeros(len(self.segments), np.int64)
        tree, log_reach = Tree(self.distances, self.reading.reach.growth), float(np.log(self.reach))
        if self._kinds is None:
            return tree.cut(log_reach)
        levels = np.quantile(tree.looseness, np.linspace(0, 1, 100) ** 0.5) + 1e-6
        levels = np.append(levels, log_reach)
        options = [tree.cut(level) for level in levels[np.argsort(np.abs(levels - log_reach))]]
        counts = np.array([len(np.unique(one[self._recurs(one)])) for one in options])
        return options[int(np.abs(counts - self._kinds - 0.25).argmin())]

    @cached_property
    def firsts(self) -> Bools:
        """The segments that begin an occurrence, and do not just continue a regime."""
        return self._firsts(self.groups)

    @cached_property
    def recurs(self) -> Bools:
        """The segments whose group occurs more than once."""
        return self._recurs(self.groups)

    def _firsts(self, groups: Ints) -> Bools:
        firsts = np.ones(len(groups), bool)
        if not self.reading.emphasis.levels:
            starts, ends = self.segments[1:, 0], self.segments[:-1, 1]
            is_apart = (starts > ends) | (starts == self.steps.stretch_start[starts])
            firsts[1:] = is_apart | (groups[1:] != groups[:-1])
        return firsts

    def _recurs(self, groups: Ints) -> Bools:
        return np.asarray(np.bincount(groups, self._firsts(groups))[groups] > 1)

    @cached_property
    def reach(self) -> float:
        """How far apart two events may be to make a kind."""
        rule, emphasis = self.reading.reach, self.reading.emphasis
        sizes = self.descriptions.sizes() ** (1 - emphasis.relative)
        size = float(np.median(sizes)) if emphasis.levels else 1.0
        near = neighbour_distance(self.distances)
        reach = rule.factor * near**rule.by_neighbours * size ** (1 - rule.by_neighbours)
        return float(max(reach, _LEAST_REACH))

    def _fit_cycles(self) -> None:
        shapes = Shapes(self.steps, self.scale.activity)
        self.templates = fit_templates(shapes, self._kinds)
        segments, groups, likeness = find_cycles(shapes, self.templates)
        self.weakest = weakest_members(groups, likeness, len(self.templates))
        kept = likeness >= self.weakest[groups]
        self.segments, self.groups, self.likeness = segments[kept], groups[kept], likeness[kept]
