"""A tree of cells over each set of tracks, built once and used by every search on them.

The segments are tiled with squares that are narrow beside their lengths. Groups above the tiles
join those that look alike, so that whole kinds of behaviour are ruled out at once. The squares
below the tiles are enclosed as a search reaches them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints, Ints32
from cedtool.search.cells import (
    FIRST_END,
    FIRST_START,
    GROUP,
    HIGH,
    LAST_END,
    LAST_START,
    LOW,
    MOST_REWARD,
    SIZE,
    Cells,
    allocate_cells,
    bytes_per_cell,
    key_of,
    quarter,
    survey,
    unpack,
)
from cedtool.search.chords import Chords, chords_of
from cedtool.search.compiling import compiled, inlined, internal
from cedtool.search.enclosure import SCRATCH_ROWS, enclose
from cedtool.search.objective import Objective
from cedtool.search.segments import Segments

_WIDTHS_PER_LENGTH = 3.0
_TILE_BYTES = 256 << 20  # past this, or the size of the prefix sums, tiles are made wider
_CACHE_BYTES = 24 << 20  # for each thread
_TILES_PER_CALL = 1 << 14  # between two looks at Ctrl-C
_UNBALANCED_DEPTH = 32
MOST_DEPTH = _UNBALANCED_DEPTH + 64  # of groups and squares together


class Forest(NamedTuple):
    segments: Segments
    chords: Chords
    objective: Objective
    cells: Cells
    roots: Ints  # the slot of each tree's top, or -1 for a tree without segments
    first_cache_slot: int
    cache_slots: int  # for each thread


def plant(
    segments: Segments,
    objective: Objective,
    tracks_per_tree: Sequence[int],
    threads: int,
    time_scale: int | None = None,
) -> Forest:
    """Build the trees. With a `time_scale`, groups span about that many frames before they are
    formed by likeness, so that a search within a band of lags takes linear time.
    """
    words = segments.sums.shape[1]
    cell_bytes = bytes_per_cell(words)
    tiles = _tiles(segments, max(_TILE_BYTES, segments.sums.nbytes) // cell_bytes)
    levels, starts, _ = unpack.py_func(tiles)  # type: ignore[attr-defined]
    chords = chords_of(segments, int(levels.max(initial=0)))
    cache_slots = max(_CACHE_BYTES // cell_bytes, 8 * len(tracks_per_tree) + 64)
    cells = allocate_cells(2 * len(tiles) + threads * cache_slots, words)
    roots = np.full(len(tracks_per_tree), -1)
    forest = Forest(segments, chords, objective, cells, roots, 2 * len(tiles), cache_slots)
    scratch = np.empty((SCRATCH_ROWS, words))
    for first in range(0, len(tiles), _TILES_PER_CALL):
        _enclose_tiles(forest, tiles[first : first + _TILES_PER_CALL], first, scratch)
    tree_of_tile = np.repeat(np.arange(len(roots)), tracks_per_tree)[segments.track[starts]]
    free_slot = len(tiles)
    for tree in range(len(roots)):
        members = np.flatnonzero(tree_of_tile == tree)
        if len(members) == 1:
            roots[tree] = members[0]
        elif len(members):
            roots[tree] = free_slot
            free_slot = _group(
                cells,
                segments.frame,
                np.iinfo(np.int64).max if time_scale is None else time_scale,
                members,
                free_slot,
                np.empty((len(members), 3), np.int64),
                np.empty(len(members)),
                np.empty(words, np.float32),
            )
    return forest


def _tiles(segments: Segments, most: int) -> Ints:
    keys = np.empty(most + 4 * len(segments.first_row), np.int64)
    stack, span = np.empty(4 * MOST_DEPTH, np.int64), np.empty(4, np.int32)
    least_level = 0
    while (count := _list_tiles(segments, least_level, _WIDTHS_PER_LENGTH, keys, stack, span)) < 0:
        least_level += 1
    return keys[:count]


@compiled
def _list_tiles(
    segments: Segments, least_level: int, ratio: float, keys: Ints, stack: Ints, span: Ints32
) -> int:
    """Fill `keys` and return their number, or -1 if they do not fit."""
    count = 0
    for track in range(len(segments.first_row) - 1):
        first, stop = segments.first_row[track], segments.first_row[track + 1]
        step = segments.frame[min(first + 1, stop - 1)] - segments.frame[first]
        level = 0
        while first + (1 << level) < stop:
            level += 1
        stack[0], depth = key_of(level, first, first), 1
        while depth:
            depth -= 1
            key = stack[depth]
            _, _, shortest, longest = survey(segments, key, span)
            level = unpack(key)[0]
            if longest == 0:
                continue
            if level <= least_level or ratio * (step << level) <= shortest:
                if count == len(keys):
                    return -1
                keys[count] = key
                count += 1
                continue
            for which in range(3, -1, -1):
                stack[depth] = quarter(segments, key, which)
                depth += stack[depth] >= 0
    return count


@compiled
def _enclose_tiles(forest: Forest, keys: Ints, first_slot: int, scratch: Floats) -> None:
    segments, chords, objective, cells = forest[:4]
    for index in range(len(keys)):
        enclose(segments, chords, objective, cells, keys[index], first_slot + index, scratch)


@compiled
def _group(
    cells: Cells,
    frame: Ints,
    time_scale: int,
    tiles: Ints,
    root: int,
    ranges: Ints,
    places: Floats,
    direction: Floats32,
) -> int:
    """Group `tiles` under the slot `root` and those after it. Returns the next free slot."""
    ranges[0, 0], ranges[0, 1], ranges[0, 2] = 0, len(tiles), 0
    groups, done = 1, 0
    while done < groups:
        first, stop, depth = ranges[done, 0], ranges[done, 1], ranges[done, 2]
        evenly = depth >= _UNBALANCED_DEPTH
        half = first + _halve(
            cells, frame, time_scale, tiles[first:stop], evenly, places, direction
        )
        count = 0
        for low, high in ((first, half), (half, stop)):
            cut = low + _halve(cells, frame, time_scale, tiles[low:high], evenly, places, direction)
            for begin, end in ((low, cut), (cut, high)):
                if end - begin == 1:
                    cells.members[root + done, count] = tiles[begin]
                elif end > begin:
                    cells.members[root + done, count] = root + groups
                    ranges[groups, 0], ranges[groups, 1], ranges[groups, 2] = begin, end, depth + 1
                    groups += 1
                count += end > begin
        for unused in range(count, 4):
            cells.members[root + done, unused] = -1
        done += 1
    for slot in range(root + groups - 1, root - 1, -1):
        _enclose_members(cells, slot)
    return root + groups


@internal
def _halve(
    cells: Cells,
    frame: Ints,
    time_scale: int,
    tiles: Ints,
    evenly: bool,
    places: Floats,
    direction: Floats32,
) -> int:
    """Reorder `tiles` into two parts, and return the size of the first."""
    count = len(tiles)
    if count <= 2 or evenly:
        return count // 2
    earliest, latest = np.inf, -np.inf
    for index in range(count):
        places[index] = frame[cells.spans[tiles[index], FIRST_START]]
        earliest, latest = min(earliest, places[index]), max(latest, places[index])
    if latest - earliest <= time_scale:
        _place_by_likeness(cells, tiles, places, direction)
    mean = 0.0
    for index in range(count):
        mean += places[index] / count
    cut = 0
    for index in range(count):
        if places[index] < mean:
            tiles[cut], tiles[index] = tiles[index], tiles[cut]
            cut += 1
    return cut if 0 < cut < count else count // 2


@inlined
def _place_by_likeness(cells: Cells, tiles: Ints, places: Floats, direction: Floats32) -> None:
    """Project the tiles on the line between two that lie far apart."""
    vectors, bins = cells.vectors, range(len(direction))
    one = other = tiles[0]
    for _ in range(2):
        one, farthest = other, -1.0
        for index in range(0, len(tiles), 1 + len(tiles) // 32):
            distance = np.float32(0)
            for k in bins:
                difference = vectors[tiles[index], HIGH, k] - vectors[one, HIGH, k]
                distance += difference * difference
            if distance > farthest:
                other, farthest = tiles[index], distance
    for k in bins:
        direction[k] = vectors[other, HIGH, k] - vectors[one, HIGH, k]
    by_reward = cells.numbers[other, MOST_REWARD] - cells.numbers[one, MOST_REWARD]
    for index in range(len(tiles)):
        place = np.float32(0)
        for k in bins:
            place += direction[k] * vectors[tiles[index], HIGH, k]
        places[index] = place + by_reward * cells.numbers[tiles[index], MOST_REWARD]


@inlined
def _enclose_members(cells: Cells, slot: int) -> None:
    box, span, numbers = cells.vectors[slot], cells.spans[slot], cells.numbers[slot]
    cells.keys[slot] = GROUP
    numbers[MOST_REWARD], numbers[SIZE] = -np.inf, 0.0
    span[FIRST_START] = span[FIRST_END] = np.iinfo(np.int32).max
    span[LAST_START] = span[LAST_END] = 0
    for k in range(box.shape[1]):
        box[LOW, k], box[HIGH, k] = np.inf, 0.0
    for member in cells.members[slot]:
        if member >= 0:
            numbers[MOST_REWARD] = max(numbers[MOST_REWARD], cells.numbers[member, MOST_REWARD])
            for first, last in ((FIRST_START, LAST_START), (FIRST_END, LAST_END)):
                span[first] = min(span[first], cells.spans[member, first])
                span[last] = max(span[last], cells.spans[member, last])
            for k in range(box.shape[1]):
                box[LOW, k] = min(box[LOW, k], cells.vectors[member, LOW, k])
                box[HIGH, k] = max(box[HIGH, k], cells.vectors[member, HIGH, k])
    for k in range(box.shape[1]):
        numbers[SIZE] += (box[HIGH, k] - box[LOW, k]) ** 2
