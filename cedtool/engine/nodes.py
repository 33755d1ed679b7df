"""Lists of search nodes."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.engine.compiling import inlined
from cedtool.jit.kernels import by_reference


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
