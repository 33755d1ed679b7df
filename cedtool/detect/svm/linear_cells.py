"""Branch and bound for one segment with a linear score.

Such a score needs one number from each frame in place of a histogram, so this search works on two
prefix sums. The engine's trees pay off only when segments are paired: it takes six times as long.

The rows are cut into blocks. A cell holds the segments that start in one block and end in another,
and is bounded by how far the sums stray from the chords of the two blocks. Cells wait in a heap,
and are tried segment by segment only when they come to its top.
"""

from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.engine.objective import TOLERANCE
from cedtool.jit.kernels import kernel

# Columns of the heap. A cell that was tried holds its best segment, any other its earliest corner.
# Scores are compared as levels, whole multiples of the tolerance, and the earliest wins a tie.
LEVEL, START, END, TRIED = range(4)

_ROUNDING = 1e-14  # relative, of the few operations in a bound
_SWEPT_PER_POP = 32  # a detection spends hundreds of cells, and a sweep drops them faster than pops


class Line(NamedTuple):
    """A recording in rows, the boundaries between frames at which a segment may start or end."""

    values: Floats  # the frame scores before each row
    mass: Floats  # the word weights before it
    reach: Ints  # the last end of a segment from this row; it never falls from row to row
    rewards: Floats  # for each length in rows
    least: int
    block: int
    heaviest: float  # the weight that frame scores are measured from
    threshold: float
    floor: float  # the lowest level that is wanted


def hopeful_cells(line: Line) -> Floats:
    """A heap of the cells whose bound reaches the floor."""
    blocks, lengths = (len(line.mass) - 1) // line.block + 1, len(line.rewards) - line.least
    heap = np.empty((blocks * ((lengths - 1) // line.block + 3), 4))
    return heap[: _bound_cells(line, np.empty((blocks, 4)), heap)]


@kernel(_nrt=False)
def _bound_cells(line: Line, chords: Floats, heap: Floats) -> int:
    values, mass, reach, rewards, least, block, heaviest, threshold, floor = line
    rows, most, size = len(mass), len(rewards) - 1, 0
    _find_chords(values, mass, block, chords)
    for first in range(0, rows, block):
        last = min(first + block, rows) - 1
        head_value, head_mass, _, head_excess = chords[first // block]
        for ends in range((first + least) // block, reach[last] // block + 1):
            end = ends * block
            tail_value, tail_mass, tail_excess, _ = chords[ends]
            weight = mass[end] - mass[last]
            if weight > 0:
                # A ratio of two planes is largest at a corner.
                value = values[end] - values[last] + head_excess + tail_excess
                mean = max(
                    value / weight,
                    (value + head_value) / (weight + head_mass),
                    (value + tail_value) / (weight + tail_mass),
                    (value + head_value + tail_value) / (weight + head_mass + tail_mass),
                )
            else:
                mean = _best_mean_of_a_row(values, mass, first, min(end + block, rows) - 1)
            mean = heaviest + min(mean, 0.0)
            length = min(end + block - 1 - first, most) if mean > 0 else max(end - last, least)
            bound = mean * rewards[min(length, most)]
            level = np.rint((bound + _ROUNDING * abs(bound) - threshold) / TOLERANCE)
            if level >= floor:
                heap[size, LEVEL], heap[size, START], heap[size, END] = level, first, end
                heap[size, TRIED] = False
                size += 1
    return _without_spent(line, heap, size)


@kernel(_nrt=False)
def _find_chords(values: Floats, mass: Floats, block: int, chords: Floats) -> None:
    """For each block its value, its mass, and how far the sums go above and below its chord."""
    for number in range(len(chords)):
        first = number * block
        last = min(first + block, len(mass)) - 1
        value, weight = values[last] - values[first], mass[last] - mass[first]
        slope, above, below = value / weight if weight > 0 else 0.0, 0.0, 0.0
        for row in range(first, last + 1):
            stray = values[row] - values[first] - slope * (mass[row] - mass[first])
            above, below = max(above, stray), max(below, -stray)
        chords[number, 0], chords[number, 1] = value, weight
        chords[number, 2], chords[number, 3] = above, below


@kernel(_nrt=False)
def _best_mean_of_a_row(values: Floats, mass: Floats, first: int, last: int) -> float:
    best = -np.inf
    for row in range(first, last):
        if mass[row + 1] > mass[row]:
            best = max(best, (values[row + 1] - values[row]) / (mass[row + 1] - mass[row]))
    return best


@kernel(_nrt=False)
def take_best(
    line: Line, heap: Floats, found: Floats, budget: int, hasty: bool
) -> tuple[int, int, int]:
    """Fill `found` with (start, end, score), best first, trying about `budget` segments.

    Returns how many were found, how many cells are left in the heap and how many were tried.
    With `hasty`, the best segment of each cell is taken without waiting for the other cells.
    """
    values, mass, reach, rewards, _, block, heaviest, threshold, _ = line
    size, count, tried, spent = len(heap), 0, 0, 0
    while size and count < len(found) and budget > 0:
        start, end = int(heap[0, START]), int(heap[0, END])
        if heap[0, TRIED] and end <= reach[start]:
            mean = heaviest + (values[end] - values[start]) / (mass[end] - mass[start])
            found[count, 0], found[count, 1] = start, end
            found[count, 2] = mean * rewards[end - start] - threshold
            count += 1
            budget -= _block_out(reach, start, end)
            continue
        level, start, end, work = _try_cell(line, start // block * block, end // block * block)
        tried, budget = tried + 1, budget - work - block
        if start < 0:
            size, spent = size - 1, spent + 1
            _move(heap, size, 0)
        else:
            heap[0, LEVEL], heap[0, START], heap[0, END], heap[0, TRIED] = level, start, end, True
        if start < 0 or not hasty:
            _sift_down(heap, size, 0)
        if spent * _SWEPT_PER_POP > size:
            size, spent = _without_spent(line, heap, size), 0
    return count, size, tried


@kernel(_nrt=False)
def _without_spent(line: Line, heap: Floats, size: int) -> int:
    """Make a heap of the cells that detections have left some segment in. Returns its size."""
    kept, last_row = 0, len(line.reach) - 1
    for place in range(size):
        first, end = int(heap[place, START]), int(heap[place, END])
        reach = line.reach[min(first + line.block - 1, last_row)]
        if heap[place, TRIED] or reach >= max(end, first + line.least):
            _move(heap, place, kept)
            kept += 1
    for place in range(kept // 2 - 1, -1, -1):
        _sift_down(heap, kept, place)
    return kept


@kernel(_nrt=False, forceinline=True)
def _move(heap: Floats, source: int, target: int) -> None:
    for column in range(TRIED + 1):
        heap[target, column] = heap[source, column]


@kernel(_nrt=False)
def _try_cell(line: Line, first: int, first_end: int) -> tuple[float, int, int, int]:
    """The level, start and end of a cell's best segment, and the number tried. -1 is no start."""
    values, mass, reach, rewards, least, block, heaviest, threshold, floor = line
    best, best_start, best_end, work = -np.inf, -1, -1, 0
    to_beat = (floor - 0.6) * TOLERANCE + threshold  # spares most segments a division
    for start in range(first, min(first + block, len(mass))):
        ends = range(max(first_end, start + least), min(first_end + block, reach[start] + 1))
        work += len(ends)
        for end in ends:
            value, weight = values[end] - values[start], mass[end] - mass[start]
            reward = rewards[end - start]
            if (value + heaviest * weight) * reward >= to_beat * weight and weight > 0:
                score = (heaviest + value / weight) * reward - threshold
                level = np.rint(score / TOLERANCE)
                if level > best and level >= floor:
                    best, best_start, best_end, to_beat = level, start, end, score + threshold
    return best, best_start, best_end, work


@kernel(_nrt=False)
def _block_out(reach: Ints, start: int, end: int) -> int:
    """Let no later segment overlap this one. Returns the number of rows changed."""
    row = end - 1
    while row >= 0 and reach[row] > start:
        reach[row] = max(row, start)
        row -= 1
    return end - row


@kernel(_nrt=False)
def _sift_down(heap: Floats, size: int, place: int) -> None:
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and _precedes(heap, child + 1, child):
            child += 1
        if not _precedes(heap, child, place):
            return
        for column in range(TRIED + 1):
            heap[place, column], heap[child, column] = heap[child, column], heap[place, column]
        place = child


@kernel(_nrt=False, forceinline=True)
def _precedes(heap: Floats, one: int, other: int) -> bool:
    ours = -heap[one, LEVEL], heap[one, START], heap[one, END]
    return bool(ours < (-heap[other, LEVEL], heap[other, START], heap[other, END]))
