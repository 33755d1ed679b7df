"""Cells: sets of segments that are bounded together, and where they are stored.

A cell holds the segments that start in one interval of `2^level` rows and end in another. Its key
packs the level and the first row of each interval. It splits by halving one interval or both, down
to single segments. A group joins up to four stored cells; `groups.py` makes those.

A node of the search has one cell id for each segment of a match. An id of 0 or more is a key. A
negative one is `~slot`, for the tiles and groups, which stay stored throughout.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cedtool.core.arrays import Bools, Floats, Floats32, Ints, Ints32
from cedtool.engine.compiling import inlined
from cedtool.engine.lanes import aligned, bit_length
from cedtool.engine.segments import Segments
from cedtool.jit.kernels import by_reference

# Columns of a cell's summary. Each of its segments has coordinates (x, y): the mass by which its
# start lies after MIDDLE_START, and its end after MIDDLE_END. For normalised histograms both are
# divided by the segment's own mass.
MOST_REWARD, SIZE = 0, 1  # the cell of a node with the largest SIZE is split first
REWARD, REWARD_X, REWARD_Y = 2, 3, 4  # a reward is at most REWARD + x REWARD_X + y REWARD_Y
TYPICAL_REWARD = 5  # an estimate, which only orders the search
MIDDLE_START, MIDDLE_END = 6, 7
MOST_X, MOST_Y = 8, 9  # of the absolute values
LEAST_Z, MOST_Z = 10, 11  # z is 1 + x - y: the middle segment's mass over a segment's own
CORNERS = 6
X, Y = 12, 12 + CORNERS  # the first of the corners of a polygon around all coordinates

# A SIZE below this marks a cell with one histogram throughout, 0 a single segment, and -1 none.
CONSTANT_SIZE = 1e-20

# Columns of a cell's span: the rows of its allowed segments, what its split halves, and how many
# more of its nodes are split before `exact_rewards.py` tries its segments.
FIRST_START, LAST_START, FIRST_END, LAST_END, HALVED, UNTIL_EXACT = range(6)

GROUP = -1  # in place of a key
ENDS, STARTS = 1, 2  # which intervals a split halves
_ROW_BITS = 26
_INTERVAL_BITS = _ROW_BITS + 5
MOST_ROWS = 1 << _ROW_BITS


@by_reference
class Cells(NamedTuple):
    """Only the cells that stay stored have `boxes` and `members`."""

    summaries: Floats
    spans: Ints32
    keys: Ints
    reward_slopes: Floats32  # of the plane above the reward, for each bin; no bins without a merit
    boxes: NDArray[np.uint32]  # the range of each bin
    members: Ints32  # the slots in a group, then -1


def allocate_cells(stored: int, cached: int, bins: int, has_merit: bool) -> Cells:
    return Cells(
        aligned((stored + cached, Y + CORNERS), np.float64),
        np.empty((stored + cached, 6), np.int32),
        np.empty(stored + cached, np.int64),
        aligned((stored + cached, bins * has_merit), np.float32),
        aligned((stored, bins), np.uint32),
        np.empty((stored, 4), np.int32),
    )


def bytes_per_cell(bins: int) -> int:
    return 8 * (Y + CORNERS) + 48 + 8 * bins


@inlined
def key_of(start_level: int, start: int, end_level: int, end: int) -> int:
    return ((start_level << _ROW_BITS | start) << _INTERVAL_BITS) | end_level << _ROW_BITS | end


@inlined
def unpack(key: int) -> tuple[int, int, int, int]:
    """The level and the first row of the starts, then of the ends."""
    starts, ends = key >> _INTERVAL_BITS, key & ((1 << _INTERVAL_BITS) - 1)
    return starts >> _ROW_BITS, starts & (MOST_ROWS - 1), ends >> _ROW_BITS, ends & (MOST_ROWS - 1)


def starts_of(keys: Ints) -> tuple[Ints, Ints]:
    """The levels and the first rows of the starts."""
    return np.divmod(keys >> _INTERVAL_BITS, MOST_ROWS)


def rows_of(keys: Ints) -> tuple[Ints, Ints]:
    """The first rows of the starts, and of the ends."""
    return (keys >> _INTERVAL_BITS) % MOST_ROWS, keys % MOST_ROWS


def single_keys(starts: Ints, ends: Ints) -> Ints:
    return starts << _INTERVAL_BITS | ends


def are_single(cell_ids: Ints) -> Bools:
    """Whether each is the key of one start and one end."""
    return np.asarray(cell_ids == single_keys(*rows_of(cell_ids)))


@inlined
def child_key(segments: Segments, key: int, halved: int, which: int) -> int:
    """The key of a cell's child 0 to 3 after halving STARTS, ENDS or both; -1 if there is none."""
    start_level, start, end_level, end = unpack(key)
    stop = segments.first_row[segments.track[start] + 1]
    if halved & STARTS:
        start_level -= 1
        start += (which >> 1) << start_level
    if halved & ENDS:
        end_level -= 1
        end += (which & 1) << end_level
    exists = which & halved == which and start < stop and end < stop
    return key_of(start_level, start, end_level, end) if exists else -1


@inlined
def tightest_key(key: int, span: Ints32) -> int:
    """The key of the smallest cell that holds the same segments."""
    _, start, _, end = unpack(key)
    start_level, start = _narrowest(start, span[FIRST_START], span[LAST_START])
    end_level, end = _narrowest(end, span[FIRST_END], span[LAST_END])
    return key_of(start_level, start, end_level, end)


@inlined
def _narrowest(origin: int, first: int, last: int) -> tuple[int, int]:
    level = bit_length((first - origin) ^ (last - origin))
    return level, origin + ((first - origin) >> level << level)


@inlined
def measure_span(segments: Segments, key: int, span: Ints32) -> tuple[float, float, int, int]:
    """Write the span of a cell's segments, and return their least and most mass and frames.

    The most frames are 0 if it holds no segment.
    """
    start_level, starts, end_level, ends = unpack(key)
    stop, mass = segments.first_row[segments.track[starts] + 1], segments.prefixes.mass
    last_end = ends + (1 << end_level) - 1
    lightest, heaviest, shortest, longest = np.inf, 0.0, 1 << 62, 0
    for start in range(starts, min(starts + (1 << start_level), stop)):
        first = max(segments.first_end[start], ends)
        last = min(segments.last_end[start], last_end)
        if first <= last:
            if longest == 0:
                span[FIRST_START], span[FIRST_END] = start, first
            span[LAST_START], span[LAST_END] = start, last
            lightest = min(lightest, mass[first] - mass[start])
            heaviest = max(heaviest, mass[last] - mass[start])
            shortest = min(shortest, segments.frame[first] - segments.frame[start])
            longest = max(longest, segments.frame[last] - segments.frame[start])
    return lightest, heaviest, shortest, longest
