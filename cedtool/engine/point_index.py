"""A k-d tree over points, which lists the near neighbours of many queries at once.

The tree is complete, and the children of node `i` are the `WIDTH` nodes from `WIDTH * i + 1`.
A vector holds one coordinate of that many points or boxes.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cedtool.core.arrays import Floats32, Ints
from cedtool.engine.cells import unpack
from cedtool.engine.compiling import inlined, unrolled
from cedtool.engine.lanes import (
    WIDTH,
    Lanes,
    aligned,
    load,
    maximum,
    minimum,
    store,
    to_float32,
    total,
)
from cedtool.jit.kernels import by_reference

AXES = 16

_MOST_IN_LEAF = 64
_CACHED_POINTS = 1 << 15
_SAMPLED = 12  # points of a node, by which the axis of its split is chosen


@by_reference
class PointIndex(NamedTuple):
    points: Floats32  # vectors x (axes, lanes)
    keys: Ints  # of each point's segment
    lows: Floats32  # the same, of the children of each node
    highs: Floats32
    depth: int
    leaf_size: int

    @classmethod
    def of(cls, points: Floats32, keys: Ints) -> Self:
        """Some points are repeated, to fill the leaves."""
        depth = 1
        while WIDTH**depth * _MOST_IN_LEAF < len(keys):
            depth += 1
        leaf_size = WIDTH * -(-len(keys) // WIDTH ** (depth + 1))
        order = np.resize(np.arange(len(keys)), (1, WIDTH**depth * leaf_size))
        order = _in_leaves(points, order, leaf_size)
        leaves = aligned((order.size // WIDTH, AXES * WIDTH), np.float32)
        lows, highs = aligned((2, (len(order) - 1) // (WIDTH - 1), AXES * WIDTH), np.float32)
        index = cls(leaves, keys[order.ravel()], lows, highs, depth, leaf_size)
        _fill(index, points, order.ravel())
        return index

    def apart(self, box: Floats32) -> float:
        """The least distance to a box of lows and highs."""
        low, high = self.lows[0].reshape(AXES, -1).min(1), self.highs[0].reshape(AXES, -1).max(1)
        return float(np.linalg.norm(np.maximum(low - box[1], box[0] - high).clip(0)))


def _in_leaves(points: Floats32, nodes: Ints, leaf_size: int) -> Ints:
    """Halve each row of point numbers along its widest axis, down to rows of `leaf_size`."""
    while (size := nodes.shape[1]) > leaf_size:
        if len(nodes) > 1 and nodes.size > _CACHED_POINTS:
            return np.vstack([_in_leaves(points, one[None], leaf_size) for one in nodes])
        widest = np.ptp(points.take(nodes[:, :: size // _SAMPLED].T, 0), 0).argmax(axis=1)
        # A point's number rides in the spare digits of its coordinate, as `argpartition` is slow.
        nodes |= points.take(nodes * AXES + widest[:, None]).astype(float).view(np.int64)
        nodes.view(float).partition(size // 2)
        nodes = (nodes & (1 << 29) - 1).reshape(-1, size // 2)
    return nodes


@unrolled
def _fill(index: PointIndex, points: Floats32, order: Ints) -> None:
    for place, point in enumerate(order):
        for axis in range(AXES):
            index.points[place // WIDTH, axis * WIDTH + place % WIDTH] = points[point, axis]
    inner, size = len(index.lows), index.leaf_size // WIDTH
    for node in range(WIDTH * inner, 0, -1):
        if node < inner:
            lows, highs = index.lows[node : node + 1], index.highs[node : node + 1]
        else:
            lows = highs = index.points[(node - inner) * size : (node - inner + 1) * size]
        parent, lane = divmod(node - 1, WIDTH)
        for k in range(0, AXES * WIDTH, WIDTH):
            low, high = lows[0, k], highs[0, k]
            for row in range(len(lows)):
                for at in range(k, k + WIDTH):
                    low, high = min(low, lows[row, at]), max(high, highs[row, at])
            index.lows[parent, k + lane], index.highs[parent, k + lane] = low, high


@by_reference
class Neighbours(NamedTuple):
    """The pairs that were found, and scratch for each level of the tree."""

    keys: Ints  # pairs x (query, point)
    squares: Floats32  # their squared distances
    alive: NDArray[np.uint32]  # the queries that come near the present node
    counts: Ints
    to_children: Floats32  # their squared distances to its children, and last the least of those

    @classmethod
    def with_room(cls, pairs: int, queries: int, depth: int) -> Self:
        return cls(
            np.empty((pairs, 2), np.int64),
            np.empty(pairs, np.float32),
            np.tile(np.arange(queries, dtype=np.uint32), (depth + 1, 1)),
            np.full(depth + 1, queries),
            aligned((depth + 1, queries + 1, WIDTH), np.float32),
        )


@unrolled
def find_near(
    index: PointIndex, queries: Floats32, keys: Ints, reach: float, in_order: bool, out: Neighbours
) -> tuple[int, int]:
    """List the pairs below a squared distance of `reach`, until `out` is full.

    Returns their number, and that of the vectors of distances that were worked out.
    """
    counts, limit, size = out.counts, np.float32(reach), index.leaf_size // WIDTH
    found = work = node = level = 0
    while True:
        alive, to_children = out.alive[level, : counts[level]], out.to_children[level]
        if level < index.depth:
            lows, highs, least = index.lows[node], index.highs[node], to_float32(np.inf)
            for place, query in enumerate(alive):
                squares = _squares(lows, highs, queries[query], np.True_)
                store(to_children, (place, 0), squares)
                least = minimum(least, squares)
            store(to_children, (len(keys), 0), least)
            node, level, work = WIDTH * node, level + 1, work + 2 * len(alive)
        else:
            first, work = (node - len(index.lows)) * size, work + size * len(alive)
            for vector in range(first, first + size):
                points, least = index.points[vector], to_float32(np.inf)
                for query in alive:
                    least = minimum(least, _squares(points, points, queries[query], np.False_))
                for query in alive[: len(alive) * (total(maximum(limit - least, 0.0)) > 0)]:
                    store(to_children, (0, 0), _squares(points, points, queries[query], np.False_))
                    found = _add(index, keys[query], vector, reach, in_order, found, out)
            node, level = _upwards(node, level)
        while level and not out.to_children[level - 1, -1, node % WIDTH] < limit:
            node, level = _upwards(node + 1, level)
        if level == 0 or found == len(out.squares):
            return found, work
        kept, to_children = out.alive[level], out.to_children[level - 1]
        count, child, node = np.uint64(0), np.uint64(node % WIDTH), node + 1
        for place, query in enumerate(out.alive[level - 1, : counts[level - 1]]):
            kept[count] = query
            count += np.uint64(to_children[np.uint64(place), child] < limit)
        counts[level] = count


@inlined
def _upwards(node: int, level: int) -> tuple[int, int]:
    """The nearest node on the way to the root that has a later sibling."""
    while level and node % WIDTH == 0:
        node, level = node // WIDTH - 1, level - 1
    return node, level


@inlined
def _squares(lows: Floats32, highs: Floats32, query: Floats32, are_boxes: np.bool_) -> Lanes:
    squares = others = to_float32(0.0)  # two sums, so that neither waits for the other
    for axis in range(AXES):
        nearest = load(lows, WIDTH * axis)
        if are_boxes:
            nearest = minimum(maximum(nearest, query[axis]), load(highs, WIDTH * axis))
        apart = nearest - query[axis]
        squares, others = others, squares + apart * apart
    return squares + others


@inlined
def _add(
    index: PointIndex, key: int, vector: int, limit: float, in_order: bool, at: int, out: Neighbours
) -> int:
    for lane in range(WIDTH):
        square, other = out.to_children[index.depth, 0, lane], index.keys[vector * WIDTH + lane]
        is_allowed = not in_order or unpack(key)[3] <= unpack(other)[1]
        if square < limit and is_allowed and at < len(out.squares):
            out.keys[at, 0], out.keys[at, 1], out.squares[at] = key, other, square
            at += 1
    return at
