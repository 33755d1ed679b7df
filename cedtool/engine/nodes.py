"""Lists of search nodes, and the compiled passes over them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from cedtool.core.arrays import Floats, Ints, Ints32
from cedtool.core.jit import by_reference
from cedtool.engine.cells import FIRST_END, LAST_START, unpack
from cedtool.engine.compiling import compiled, inlined
from cedtool.engine.constraints import clashes


@by_reference
class Nodes(NamedTuple):
    """The first `used[0]` entries are in use."""

    cell_ids: Ints  # nodes x segments
    ticks: Floats  # the lower bounds, as `ticks_of` gives them
    estimates: Floats
    used: Ints

    @classmethod
    def with_room(cls, room: int, segments: int) -> Self:
        cell_ids = np.empty((room, segments), np.int64)
        return cls(cell_ids, np.empty(room), np.empty(room), np.zeros(1, np.int64))

    @classmethod
    def joined(cls, parts: Sequence["Nodes"]) -> Self:
        cell_ids = np.concatenate([part.cell_ids[: part.size] for part in parts])
        ticks = np.concatenate([part.ticks[: part.size] for part in parts])
        estimates = np.concatenate([part.estimates[: part.size] for part in parts])
        return cls(cell_ids, ticks, estimates, np.array([len(cell_ids)]))

    @property
    def size(self) -> int:
        return int(self.used[0])

    def keep_below(self, horizon: float) -> None:
        self._fill(self.at(np.flatnonzero(self.ticks[: self.size] < horizon)))

    def moved_to(self, room: int) -> "Nodes":
        larger = self.with_room(room, self.cell_ids.shape[1])
        larger._fill(self)
        return larger

    def _fill(self, nodes: "Nodes") -> None:
        for mine, theirs in zip(self, nodes, strict=True):
            mine[: len(theirs)] = theirs

    def at(self, indices: Ints) -> "Nodes":
        count = np.array([len(indices)])
        cell_ids = self.cell_ids.take(indices, axis=0)
        return Nodes(cell_ids, self.ticks[indices], self.estimates[indices], count)


@inlined
def append(nodes: Nodes, cell_ids: Ints, ticks: float, estimate: float) -> None:
    index = nodes.used[0]
    for i in range(len(cell_ids)):
        nodes.cell_ids[index, i] = cell_ids[i]
    nodes.ticks[index], nodes.estimates[index] = ticks, estimate
    nodes.used[0] = index + 1


@compiled
def drop_clashing(
    nodes: Nodes, match: Ints, one_to_one: bool, stored: Ints32, spans: Ints32, slots: Ints
) -> None:
    """Remove the nodes that a new `match` is seen to rule out, and those that were withdrawn."""
    size, nodes.used[0] = nodes.used[0], 0
    for index in range(size):
        cell_ids = nodes.cell_ids[index]
        for i in range(len(cell_ids)):
            if cell_ids[i] < 0:
                spans[i, LAST_START] = stored[~cell_ids[i], LAST_START]
                spans[i, FIRST_END] = stored[~cell_ids[i], FIRST_END]
            else:
                level, start, _, end = unpack(cell_ids[i])
                spans[i, LAST_START], spans[i, FIRST_END] = start + (1 << level) - 1, end
        if nodes.ticks[index] < np.inf and not clashes(match, one_to_one, spans, slots):
            append(nodes, cell_ids, nodes.ticks[index], nodes.estimates[index])
