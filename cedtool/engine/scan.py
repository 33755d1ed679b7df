"""The close pairs of two parts, from all their single segments.

A cell that holds a whole cycle comes near every other, so in periodic data bounds rule out little.
Here each segment is a point. A block of the second part's points is indexed, and the first part's
cells are looked up in it. A cell with too many neighbours is left to the bounds.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cedtool.core.arrays import Ints
from cedtool.engine.cells import rows_of, single_keys, starts_of
from cedtool.engine.constraints import NO_LAG_LIMIT, Constraints
from cedtool.engine.forest import tiles_of
from cedtool.engine.linear_fits import SURE_LEVEL
from cedtool.engine.measures import ABSOLUTE
from cedtool.engine.nodes import Nodes
from cedtool.engine.objective import NO_MERIT, TOLERANCE
from cedtool.engine.point_index import AXES, Neighbours, PointIndex, find_near, room_for
from cedtool.engine.projection import Projection
from cedtool.engine.summaries import Forest

_LEVEL = SURE_LEVEL  # of the cells, so that the bounds can take them over
_BLOCK_POINTS = (30 << 20) // AXES  # 135 MB
# So many cells are looked up together, with room for so many pairs: at first, and again for those
# that had more, once the leaders are better.
_TRIES = (8, 1 << 16), (1, 1 << 19)
# Of a squared radius that holds too many pairs. A probe keeps more, as it must find good leaders.
_SHRINK, _PROBE_SHRINK, _MOST_SHRINKS = 3.0, 1.4, 32
_MOST_BINS, _MOST_MASS = 512, 1e15  # the second keeps squares within float32
_ROUNDING = 2.0**-13  # of a sum over the axes, and of their right angles

# The work of a scan is counted in bounds. These take about as long as one, as does a listed pair.
_BINS_PER_BOUND, _INDEXED_PER_BOUND, _VECTORS_PER_BOUND = 500, 3, 100
# Nothing tells how long the bounds will take. They get the first number, and these shares of a
# scan's work on points and on pairs, before it takes over.
_LEAST_BOUNDS, _POINT_SHARE, _PAIR_SHARE = 200_000, 0.6, 0.03
_BOUNDS_PER_NODE = 150  # up to this many show progress, and earn the bounds up to twice their share
_BOUNDS_PER_LISTED = 2  # a flood of pairs lies mostly under a leader, where the bounds do better
_SAMPLED = 512  # segments, which give the axes and tell the work
_FALL = 0.8  # of the reach, after which the work is estimated again


def suits_scan(forest: Forest, trees: Sequence[int], constraints: Constraints) -> bool:
    objective = forest.objective
    return bool(
        len(trees) == 2
        and objective.merit == NO_MERIT
        and objective.cost_is_distance
        and objective.family != ABSOLUTE
        and constraints.max_lag == NO_LAG_LIMIT
        and len(objective.reference) <= _MOST_BINS
        and forest.segments.prefixes.mass.max() < _MOST_MASS
    )


class _Found(NamedTuple):
    pairs: Nodes
    crowded: Ints  # the cells, if their pairs are too many; then only the nearest are listed
    vectors: int


class Scan:
    """Lists every pair below `reach` ticks, which may only fall, but those of `crowded` cells."""

    def __init__(self, forest: Forest, trees: Sequence[int], in_order: bool) -> None:
        self._forest, self._trees, self._in_order = forest, trees, in_order
        self.reach, self.crowded, self.has_begun = math.inf, list[int](), False
        self._bounds, self._listed, self._wait, self._estimated_at = 0, 0, 0.0, 0.0

    def is_due(self, reach: float, bounds: int, nodes: int) -> bool:
        """Whether to take the next of the `steps` now, after so many `bounds` on open `nodes`."""
        # Once all leaders cost nothing, only their order is open, and the bounds settle that.
        if bounds < _LEAST_BOUNDS or not 1 < (reach := min(self.reach, reach)) < math.inf:
            return False
        self.reach, self._bounds, (firsts, seconds) = reach, bounds, self._sizes
        if self.has_begun:
            return bounds >= _BOUNDS_PER_LISTED * self._listed
        bins = math.ceil(seconds / _BLOCK_POINTS) * firsts * len(self._forest.objective.reference)
        stalled = max(bounds - _BOUNDS_PER_NODE * nodes, bounds / 2)
        if stalled < _POINT_SHARE * (seconds / _INDEXED_PER_BOUND + bins / _BINS_PER_BOUND):
            return False
        return bounds >= self._wait or reach < _FALL * self._estimated_at

    def steps(self, each: Callable[..., Any], threads: int) -> Iterator[Nodes]:
        """The pairs of a few cells at a time. `each` is the `map` of the threads."""
        forest, samples = self._forest, [*map(self._sample, self._trees)]
        self._projection = Projection(forest, self.reach * TOLERANCE, np.concatenate(samples))
        most_cells = (sum(self._sizes) >> _LEVEL) + 2 * len(forest.segments.frame)
        cells = tiles_of(forest.segments, most_cells, math.inf, _LEVEL)
        # The likely winners come first: the shortest counts, and the longest, smoothest shares.
        starts, ends = rows_of(cells)
        order = np.argsort(starts - ends if forest.objective.normalised else ends - starts)
        tree_of_cell = forest.tree_of_track[forest.segments.track[starts[order]]]
        firsts, seconds = (cells[order[tree_of_cell == tree]] for tree in self._trees)
        while len(seconds):
            room = room_for(min(_BLOCK_POINTS, len(seconds) << 2 * _LEVEL))
            block = self._projection.of(seconds, room)
            index = PointIndex.of(block.points, block.keys, block.size)
            look_up = functools.partial(self._look_up, index, block.error)
            yield from self._probes(
                functools.partial(look_up, _TRIES[0][1], samples[0]), block.size
            )
            waiting, seconds = firsts[~np.isin(firsts, self.crowded)], seconds[block.cells :]
            for together, pairs in _TRIES:
                batches = [waiting[at : at + together] for at in range(0, len(waiting), together)]
                waiting = waiting[:0]
                for first in range(0, len(batches), threads):
                    found = [*each(look_up, [pairs] * threads, batches[first : first + threads])]
                    waiting = np.concatenate([waiting, *(one.crowded for one in found)])
                    self._listed += sum(one.pairs.size for one in found)
                    yield Nodes.joined([one.pairs for one in found])
            self.crowded += waiting.tolist()
            del block, index, look_up  # before the next is built

    def _probes(self, look_up: Callable[[], _Found], indexed: int) -> Iterator[Nodes]:
        """The pairs of a sample, which make good leaders, until the bounds have had their share."""
        while not self.has_begun:
            pairs, crowded, vectors = look_up()
            listed = _TRIES[0][1] if len(crowded) else pairs.size
            work = _PAIR_SHARE * (listed + vectors / _VECTORS_PER_BOUND)
            self._wait = work * math.prod(self._sizes) / (_SAMPLED * indexed)
            self._estimated_at, self.has_begun = self.reach, self._bounds >= self._wait
            yield pairs

    def _look_up(self, index: PointIndex, error: float, most: int, cells: Ints) -> _Found:
        factor = self._projection.factor
        queries = self._projection.of(cells, int((4 ** starts_of(cells)[0]).sum()))
        near, error = Neighbours.with_room(most, queries.size, index.depth), error + queries.error
        radius = (math.sqrt(self.reach * TOLERANCE / factor) + error) / (1 - _ROUNDING)
        for shrinks in range(_MOST_SHRINKS):
            limit = radius**2 / (_SHRINK if self.has_begun else _PROBE_SHRINK) ** shrinks
            count, vectors = find_near(
                index, queries.points, queries.keys, limit, self._in_order, near
            )
            if count < most:
                break
        apart = np.sqrt(near.squares[:count], dtype=float) * (1 - _ROUNDING) - error
        bounds = factor * apart.clip(0) ** 2
        pairs = Nodes(near.keys[:count], np.rint(bounds / TOLERANCE), bounds, np.array([count]))
        return _Found(pairs, cells if shrinks else cells[:0], vectors)

    @functools.cached_property
    def _sizes(self) -> list[int]:
        return [int(self._ends(tree).sum()) for tree in self._trees]

    def _ends(self, tree: int) -> Ints:
        """The number of its segments that start at each row."""
        segments = self._forest.segments
        is_own = self._forest.tree_of_track[segments.track] == tree
        return np.asarray(is_own * (segments.last_end - segments.first_end + 1).clip(0))

    def _sample(self, tree: int) -> Ints:
        """The keys of random segments."""
        rng, segments, ends = np.random.default_rng(tree), self._forest.segments, self._ends(tree)
        starts = rng.choice(len(ends), _SAMPLED, p=ends / ends.sum())
        return single_keys(starts, segments.first_end[starts] + rng.integers(ends[starts]))
