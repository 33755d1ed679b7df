"""The close pairs of two parts, from all their single segments.

A cell that holds a whole cycle comes near every other, so in periodic data bounds rule out little.
Here each segment is a point. A block of the second part's points is indexed, and the first part's
cells are looked up in it. A cell with too many neighbours is left to the bounds.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from cedtool.core.arrays import Ints
from cedtool.engine.cells import MOST_ROWS, starts_of
from cedtool.engine.constraints import NO_LAG_LIMIT, Constraints
from cedtool.engine.forest import tiles_of
from cedtool.engine.lanes import aligned
from cedtool.engine.measures import ABSOLUTE
from cedtool.engine.nodes import Nodes
from cedtool.engine.objective import NO_MERIT, TOLERANCE
from cedtool.engine.point_index import AXES, Neighbours, PointIndex, find_near
from cedtool.engine.projection import LEVEL, MOST_IN_CELL, Extent, Projection
from cedtool.engine.summaries import Forest

_BLOCK_POINTS = 3 << 18  # 70 MB, and 125 MB while its index is built
_MOST_NEAR = 1 << 13, 1 << 19  # pairs for one cell: at first, and again once leaders are better
_CELLS_PER_STEP, _LIKE_CELLS = 8, 16
_SAMPLED_CELLS, _MOST_TRIES = 24, 16
_MOST_BINS, _MOST_MASS = 512, 1e15  # the second keeps squares within float32
_ROUNDING = 2.0**-13  # of a sum over the axes, and of a neighbour's larger norm

# The work of a scan is counted in bounds. These take about as long as one.
_VECTORS_PER_BOUND, _BINS_PER_BOUND, _INDEXED_PER_BOUND = 100, 600, 3
_LEAST_BOUNDS = 200_000  # before a scan is thought of
_ODDS = 6  # if likely to end first, it takes over at this many times the bounds so far
_OVERESTIMATE = 10  # of the bounds that are left, as the hardest nodes come first
_TRIAL_SHARE = 0.1  # of the bounds; what a scan that has fallen behind still gets
_FIRST_SHARE = 0.05  # of the cells; they meet poor leaders, and so say little of the rest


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


class Scan:
    """Lists every pair below `reach` ticks, which may only fall, but those of `crowded` cells."""

    def __init__(self, forest: Forest, trees: Sequence[int], in_order: bool) -> None:
        self._forest, self._trees, self._in_order = forest, trees, in_order
        self.reach, self.crowded = math.inf, list[int]()
        self._bounds, self._bounds_left, self._lately = 0, 0.0, (0.0, 0.0)
        self.work, self._share_done, self._extents = 0.0, 0.0, dict[int, Extent]()
        self._per_query = len(forest.objective.reference) / _BINS_PER_BOUND

    @functools.cached_property
    def _sizes(self) -> Ints:
        """The number of segments in each part."""
        segments = self._forest.segments
        ends = (segments.last_end - segments.first_end + 1).clip(0)
        return np.bincount(self._forest.tree_of_track[segments.track], ends)[list(self._trees)]

    def note_round(self, bounds: int, nodes: int, still_open: int) -> None:
        """Its rival, the branch and bound, has spent `bounds` on so many open `nodes`."""
        self._bounds += bounds
        self._lately = self._lately[0] / 2 + bounds, self._lately[1] / 2 + nodes
        self._bounds_left = still_open * self._lately[0] / max(self._lately[1], 1)

    def is_due(self, reach: float) -> bool:
        """Whether to take the next of the `steps` now."""
        # Once all leaders cost nothing, only their order is open, and the bounds settle that.
        if self._bounds < _LEAST_BOUNDS or not 1 < (reach := min(self.reach, reach)) < math.inf:
            return False
        self.reach, (firsts, seconds) = reach, self._sizes
        least = seconds / _INDEXED_PER_BOUND + _blocks(seconds) * firsts * self._per_query
        expected = max(least, self.work / min(self._share_done + _FIRST_SHARE, 1))
        is_sooner = expected * (1 - self._share_done) < self._bounds_left / _OVERESTIMATE
        is_ahead = expected < (_ODDS if is_sooner else 1) * self._bounds
        return bool(is_ahead or 0 < self.work < _TRIAL_SHARE * self._bounds)

    def steps(self, each: Callable[..., Any]) -> Iterator[Nodes]:
        """The pairs of a few cells at a time. `each` is the `map` of the threads."""
        forest, rng = self._forest, np.random.default_rng(0)
        most_cells = (int(self._sizes.sum()) >> LEVEL) + 2 * len(forest.segments.frame)
        cells = tiles_of(forest.segments, most_cells, math.inf, LEVEL)
        # The likely winners come first: the shortest counts, and the longest, smoothest shares.
        lengths = cells % MOST_ROWS - starts_of(cells)[1]
        cells = cells[np.argsort(-lengths if forest.objective.normalised else lengths)]
        tree_of_cell = forest.tree_of_track[forest.segments.track[starts_of(cells)[1]]]
        firsts, seconds = (cells[tree_of_cell == tree] for tree in self._trees)
        # Like cells meet the same parts of an index, and random ones tell the work that is left.
        turns = np.append(0, rng.random(len(firsts))).repeat(_LIKE_CELLS)
        firsts = firsts[np.argsort(turns[: len(firsts)])]
        sample = rng.choice(cells, _SAMPLED_CELLS)
        self._projection = Projection(forest, self.reach * TOLERANCE, sample)
        unindexed = seconds[::-1].tolist()
        while unindexed:
            index = self._index(unindexed)
            waiting = firsts[~np.isin(firsts, self.crowded)].tolist()
            for most in _MOST_NEAR:
                queries, waiting = waiting, []
                for first in range(0, len(queries), _CELLS_PER_STEP):
                    some = queries[first : first + _CELLS_PER_STEP]
                    found = list(each(functools.partial(self._look_up, index, most), some))
                    waiting += itertools.compress(some, [is_crowded for _, is_crowded in found])
                    self._share_done += len(some) / (_blocks(self._sizes[1]) * len(firsts))
                    yield Nodes.joined([pairs for pairs, _ in found])
            self.crowded += waiting
            del index  # before the next is built

    def _index(self, cells: list[int]) -> PointIndex:
        """Of a block of cells, which leave the end of the list."""
        points = aligned((_BLOCK_POINTS, AXES), np.float32)
        keys, used = np.empty(_BLOCK_POINTS, np.int64), 0
        while cells and used + MOST_IN_CELL <= _BLOCK_POINTS:
            own, own_keys, _ = self._projection.of(cells.pop())
            points[used : used + len(own)], keys[used : used + len(own)] = own, own_keys
            used += len(own)
        return PointIndex.of(points, keys[:used])

    def _look_up(self, index: PointIndex, most: int, cell: int) -> tuple[Nodes, bool]:
        """The pairs, and whether they are too many. Then only the nearest come, as leaders."""
        factor, extent = self._projection.factor, self._extents.get(cell)
        radius = math.sqrt(self.reach * TOLERANCE / factor)
        if extent and index.apart(extent.box) * (1 - _ROUNDING) > radius + extent.error:
            return Nodes.with_room(0, 2), False
        queries, keys, extent = self._projection.of(cell)
        self._extents[cell], radius = extent, (radius + extent.error) / (1 - _ROUNDING)
        near = Neighbours.with_room(most, len(keys), index.depth)
        for tried in range(_MOST_TRIES):
            count, vectors = find_near(
                index, queries, keys, radius**2 / 3**tried, self._in_order, near
            )
            self.work += vectors / _VECTORS_PER_BOUND
            if count < most:
                break
        self.work += count + len(keys) * self._per_query
        apart = np.sqrt(near.squares[:count], dtype=float) * (1 - _ROUNDING) - extent.error
        bounds = factor * apart.clip(0) ** 2
        ticks = np.rint(bounds / TOLERANCE)
        return Nodes(near.keys[:count], ticks, bounds, np.array([count])), tried > 0


def _blocks(points: float) -> int:
    return math.ceil(points / _BLOCK_POINTS)
