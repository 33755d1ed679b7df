"""Lists of search nodes, and the compiled passes over them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from cedtool.core.arrays import Floats, Ints, Ints32
from cedtool.engine.cells import FIRST_END, LAST_START, unpack
from cedtool.engine.compiling import compiled, inlined
from cedtool.engine.constraints import clashes


class Nodes(NamedTuple):
    """The first `used[0]` entries are in use."""

    names: Ints  # nodes x segments
    levels: Floats  # of the bounds
    estimates: Floats
    used: Ints

    @classmethod
    def with_room(cls, room: int, segments: int) -> Self:
        names = np.empty((room, segments), np.int64)
        return cls(names, np.empty(room), np.empty(room), np.zeros(1, np.int64))

    @classmethod
    def joined(cls, parts: Sequence["Nodes"]) -> Self:
        names = np.concatenate([part.names[: part.size] for part in parts])
        levels = np.concatenate([part.levels[: part.size] for part in parts])
        estimates = np.concatenate([part.estimates[: part.size] for part in parts])
        return cls(names, levels, estimates, np.array([len(names)]))

    @property
    def size(self) -> int:
        return int(self.used[0])

    def keep_below(self, horizon: float) -> None:
        self._fill(self.at(np.flatnonzero(self.levels[: self.size] < horizon)))

    def moved_to(self, room: int) -> "Nodes":
        larger = self.with_room(room, self.names.shape[1])
        larger._fill(self)
        return larger

    def _fill(self, nodes: "Nodes") -> None:
        for mine, theirs in zip(self, nodes, strict=True):
            mine[: len(theirs)] = theirs

    def at(self, indices: Ints) -> "Nodes":
        count = np.array([len(indices)])
        names = self.names.take(indices, axis=0)
        return Nodes(names, self.levels[indices], self.estimates[indices], count)


@inlined
def append(nodes: Nodes, names: Ints, level: float, estimate: float) -> None:
    index = nodes.used[0]
    for i in range(len(names)):
        nodes.names[index, i] = names[i]
    nodes.levels[index], nodes.estimates[index] = level, estimate
    nodes.used[0] = index + 1


@compiled
def drop_clashing(
    nodes: Nodes, match: Ints, one_to_one: bool, stored: Ints32, spans: Ints32, slots: Ints
) -> None:
    """Remove the nodes that a new `match` is seen to rule out, and those at an infinite level."""
    size, nodes.used[0] = nodes.used[0], 0
    for index in range(size):
        names = nodes.names[index]
        for i in range(len(names)):
            if names[i] < 0:
                spans[i, LAST_START] = stored[~names[i], LAST_START]
                spans[i, FIRST_END] = stored[~names[i], FIRST_END]
            else:
                level, start, _, end = unpack(names[i])
                spans[i, LAST_START], spans[i, FIRST_END] = start + (1 << level) - 1, end
        if nodes.levels[index] < np.inf and not clashes(match, one_to_one, spans, slots):
            append(nodes, names, nodes.levels[index], nodes.estimates[index])
