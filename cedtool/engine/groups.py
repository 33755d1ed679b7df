"""A bounding volume hierarchy over the tiles: groups of four that look alike, each with a box."""

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.engine.boxes import Boxes
from cedtool.engine.cells import (
    FIRST_END,
    FIRST_START,
    GROUP,
    LAST_END,
    LAST_START,
    MOST_REWARD,
    MOST_ROWS,
    SIZE,
    Cells,
)
from cedtool.engine.compiling import compiled, inlined, internal
from cedtool.engine.lanes import (
    WIDTH,
    Lanes,
    load,
    load_range,
    maximum,
    minimum,
    store,
    store_range,
    to_float32,
    total,
)

UNBALANCED_DEPTH = 32  # below this, groups are halved evenly


@compiled
def group(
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
        evenly = depth >= UNBALANCED_DEPTH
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
        _summarise_group(cells, slot)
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
    boxes, bins = cells.boxes, range(0, len(direction), WIDTH)
    one = other = tiles[0]
    for _ in range(2):
        one, farthest = other, -1.0
        for index in range(0, len(tiles), 1 + len(tiles) // 16):
            squares = to_float32(0.0)
            for k in bins:
                difference = _middle(boxes, tiles[index], k) - _middle(boxes, one, k)
                squares += difference * difference
            if total(squares) > farthest:
                other, farthest = tiles[index], total(squares)
    for k in bins:
        store(direction, k, _middle(boxes, other, k) - _middle(boxes, one, k))
    by_reward = cells.summaries[other, MOST_REWARD] - cells.summaries[one, MOST_REWARD]
    for index in range(len(tiles)):
        products = to_float32(0.0)
        for k in bins:
            products += load(direction, k) * _middle(boxes, tiles[index], k)
        places[index] = total(products) + by_reward * cells.summaries[tiles[index], MOST_REWARD]


@inlined
def _middle(boxes: Boxes, slot: int, k: int) -> Lanes:
    low, high = load_range(boxes, (slot, k))
    return 0.5 * (low + high)


@inlined
def _summarise_group(cells: Cells, slot: int) -> None:
    span, summary = cells.spans[slot], cells.summaries[slot]
    cells.keys[slot] = GROUP
    summary[MOST_REWARD] = -np.inf
    span[FIRST_START] = span[FIRST_END] = MOST_ROWS
    span[LAST_START] = span[LAST_END] = 0
    for member in cells.members[slot]:
        if member >= 0:
            summary[MOST_REWARD] = max(summary[MOST_REWARD], cells.summaries[member, MOST_REWARD])
            for first, last in ((FIRST_START, LAST_START), (FIRST_END, LAST_END)):
                span[first] = min(span[first], cells.spans[member, first])
                span[last] = max(span[last], cells.spans[member, last])
    squares = to_float32(0.0)
    for k in range(0, cells.boxes.shape[1], WIDTH):
        low, high = to_float32(np.inf), to_float32(0.0)
        for member in cells.members[slot]:
            if member >= 0:
                least, most = load_range(cells.boxes, (member, k))
                low, high = minimum(low, least), maximum(high, most)
        store_range(cells.boxes, (slot, k), low, high)
        squares += (high - low) * (high - low)
    summary[SIZE] = total(squares)
