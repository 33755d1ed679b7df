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
    bits_below,
    load,
    maximum,
    minimum,
    padded,
    store,
    to_float32,
)
from cedtool.jit.kernels import by_reference

AXES = padded(24)

_MAIN_AXES = 12  # the others are looked at only where these leave two points near
_MOST_IN_LEAF = 64
_SAMPLED = 12  # points of a node, by which the axis and the place of its split are chosen


@by_reference
class PointIndex(NamedTuple):
    points: Floats32  # vectors x (axes, lanes)
    keys: Ints  # of each point's segment
    lows: Floats32  # the same, of the children of each node
    highs: Floats32
    depth: int
    leaf_size: int

    @classmethod
    def of(cls, points: Floats32, keys: Ints, count: int) -> Self:
        """Takes over both arrays, which need `room_for` the first `count`. Some are repeated."""
        depth, size = _depth_for(count), room_for(count)
        repeated = np.arange(size - count) * count // max(size - count, 1)
        points[count:size], keys[count:size] = points[repeated], keys[repeated]
        lows, highs = aligned((2, WIDTH**depth // (WIDTH - 1), _MAIN_AXES * WIDTH), np.float32)
        vectors = points[:size].reshape(-1, AXES * WIDTH)
        index = cls(vectors, keys[:size], lows, highs, depth, size // WIDTH**depth)
        _fill(index, points, aligned((WIDTH, AXES), np.float32))
        return index


def room_for(points: int) -> int:
    """So many as fill every leaf with the same number of vectors."""
    return points + -points % int(WIDTH ** (_depth_for(points) + 1))


def _depth_for(points: int) -> int:
    return 1 if points <= WIDTH * _MOST_IN_LEAF else 1 + _depth_for(-(-points // WIDTH))


@unrolled
def _fill(index: PointIndex, points: Floats32, scratch: Floats32) -> None:
    """Halve the points depth first, so that the lower levels work within the processor's cache."""
    leaves = len(index.keys) // index.leaf_size
    for leaf in range(leaves):
        first, size = leaf * index.leaf_size, leaf & -leaf or leaves
        while size:
            stop, nodes = first + size * index.leaf_size, leaves // size
            if nodes > 1 and nodes % (WIDTH - 1) == 1:  # a power of WIDTH
                parent, lane = divmod(nodes // (WIDTH - 1) + leaf // size - 1, WIDTH)
                _measure(points[first:stop], 1, scratch)
                for axis in range(_MAIN_AXES):
                    index.lows[parent, axis * WIDTH + lane] = scratch[0, axis]
                    index.highs[parent, axis * WIDTH + lane] = scratch[1, axis]
            if size > 1:
                _halve(points[first:stop], index.keys[first:stop], scratch)
            size >>= 1
        for vector in range(first // WIDTH, stop // WIDTH):
            for lane in range(WIDTH):
                for k in range(0, AXES, WIDTH):
                    store(scratch, (lane, k), load(points, (vector * WIDTH + lane, k)))
            for axis in range(AXES):
                for lane in range(WIDTH):
                    index.points[vector, axis * WIDTH + lane] = scratch[lane, axis]


@inlined
def _measure(points: Floats32, stride: int, box: Floats32) -> None:
    """Write the lows and highs of every `stride`-th point."""
    for k in range(0, _MAIN_AXES, WIDTH):
        low = high = load(points, (0, k))
        for row in range(stride, len(points), stride):
            low, high = minimum(low, load(points, (row, k))), maximum(high, load(points, (row, k)))
        store(box, (0, k), low)
        store(box, (1, k), high)


@inlined
def _halve(points: Floats32, keys: Ints, box: Floats32) -> None:
    """Move the lower half along the widest axis to the front, by quickselect."""
    _measure(points, len(points) // _SAMPLED, box)
    axis, first, stop = 0, 0, len(points)
    for other in range(_MAIN_AXES):
        axis = other if box[1, other] - box[0, other] > box[1, axis] - box[0, axis] else axis
    while first < len(points) // 2:
        sampled, pivot = range(first, stop, 1 + (stop - first) // _SAMPLED), 0.0
        for row in sampled:
            pivot += points[row, axis]
        pivot, cut = pivot / len(sampled), np.uint64(first)
        for at in range(np.uint64(first), np.uint64(stop)):  # no branch, as none is predictable
            is_lower = points[at, np.uint64(axis)] < pivot
            for k in range(0, AXES, WIDTH):
                own = load(points, (at, k))
                store(points, (at, k), load(points, (cut, k)))
                store(points, (cut, k), own)
            keys[at], keys[cut] = keys[cut], keys[at]
            cut += np.uint64(is_lower)
        place = int(np.int64(cut))
        if place in (first, stop):  # what is left is equal, or nearly
            return
        first, stop = (place, stop) if place <= len(points) // 2 else (first, place)


@by_reference
class Neighbours(NamedTuple):
    """The pairs that were found, and scratch for each level of the tree."""

    keys: Ints  # pairs x (query, point)
    squares: Floats32  # their squared distances
    alive: NDArray[np.uint32]  # the queries that come near the present node
    counts: Ints
    children: NDArray[np.uint16]  # a bit for each child that they come near; last, for any of them
    lanes: Floats32

    @classmethod
    def with_room(cls, pairs: int, queries: int, depth: int) -> Self:
        return cls(
            np.empty((pairs, 2), np.int64),
            np.empty(pairs, np.float32),
            np.tile(np.arange(queries, dtype=np.uint32), (depth + 1, 1)),
            np.full(depth + 1, queries),
            np.empty((depth, queries + 1), np.uint16),
            np.empty(WIDTH, np.float32),
        )


@unrolled
def find_near(
    index: PointIndex, queries: Floats32, keys: Ints, reach: float, in_order: bool, out: Neighbours
) -> tuple[int, int]:
    """List the pairs within a squared distance, until `out` is full.

    Returns their number, and that of the vectors of distances that were worked out.
    """
    counts, limit, size = out.counts, np.float32(reach), index.leaf_size // WIDTH
    found = work = node = level = 0
    while True:
        alive = out.alive[level, : counts[level]]
        if level < index.depth:
            lows, highs, children = index.lows[node], index.highs[node], out.children[level]
            wanted = 0
            for place, query in enumerate(alive):
                squares = _squares(lows, highs, queries[query], 0, _MAIN_AXES, np.True_)
                children[np.uint64(place)] = bits = bits_below(squares, limit)
                wanted |= bits
            children[-1] = wanted
            node, level, work = WIDTH * node, level + 1, work + 2 * len(alive)
        else:
            first, work = (node - len(index.lows)) * size, work + size * len(alive)
            for vector in range(first, first + size):
                points = index.points[vector]
                for query in alive:
                    squares = _squares(points, points, queries[query], 0, _MAIN_AXES, np.False_)
                    if bits_below(squares, limit):
                        own = queries[query]
                        squares += _squares(points, points, own, _MAIN_AXES, AXES, np.False_)
                        if bits_below(squares, limit):
                            store(out.lanes, 0, squares)
                            found = _add(index, keys[query], vector, reach, in_order, found, out)
            node, level = _upwards(node, level)
        while level and not out.children[level - 1, -1] >> node % WIDTH & 1:
            node, level = _upwards(node + 1, level)
        if level == 0 or found == len(out.squares):
            return found, work
        kept, children = out.alive[level], out.children[level - 1]
        count, child, node = np.uint64(0), node % WIDTH, node + 1
        for place, query in enumerate(out.alive[level - 1, : counts[level - 1]]):
            kept[count] = query
            count += np.uint64(children[np.uint64(place)] >> child & 1)
        counts[level] = count


@inlined
def _upwards(node: int, level: int) -> tuple[int, int]:
    """The nearest node on the way to the root that has a later sibling."""
    while level and node % WIDTH == 0:
        node, level = node // WIDTH - 1, level - 1
    return node, level


@inlined
def _squares(
    lows: Floats32, highs: Floats32, query: Floats32, first: int, stop: int, are_boxes: np.bool_
) -> Lanes:
    squares = others = to_float32(0.0)  # two sums, so that neither waits for the other
    for axis in range(first, stop):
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
        square, other = out.lanes[lane], index.keys[vector * WIDTH + lane]
        is_allowed = not in_order or unpack(key)[3] <= unpack(other)[1]
        if square < limit and is_allowed and at < len(out.squares):
            out.keys[at, 0], out.keys[at, 1], out.squares[at] = key, other, square
            at += 1
    return at
