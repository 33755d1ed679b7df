"""Cells: sets of segments that are bounded together, and where they are stored.

A square cell holds the segments that start in one interval of `2^level` rows and end in another.
Its key packs the level and the first row of each interval. It splits into four, down to single
segments. A group joins up to four stored cells; `forest.py` makes those.

A node of the search names one cell for each segment of a match. A name of 0 or more is a key,
and a negative one is `~slot`, for the cells that stay stored throughout.
"""

from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints, Ints32
from cedtool.search.chords import last_row
from cedtool.search.compiling import inlined
from cedtool.search.segments import Segments

# Rows of `vectors`. Each histogram of a cell lies in the box from LOW to HIGH. For a square it is
# also CENTRE + x BY_START + y BY_END, give or take z SLACK in each bin, for some (x, y, z)
# in the convex hull of the corners. The measure is linearised at ANCHOR.
LOW, HIGH, ANCHOR, LOG_ANCHOR, CENTRE, BY_START, BY_END, SLACK = range(8)

# Columns of `numbers`; the last four each begin a run of one value per corner.
CORNERS = 6
MOST_REWARD, TYPICAL_REWARD, SIZE, SPREAD = range(4)
X, Y, Z, REWARD = range(4, 4 + 4 * CORNERS, CORNERS)

# Columns of `spans`.
FIRST_START, LAST_START, FIRST_END, LAST_END = range(4)

GROUP = -1  # in place of a key
_ROW_BITS = 29
MOST_ROWS = 1 << _ROW_BITS


class Cells(NamedTuple):
    vectors: Floats32
    numbers: Floats
    spans: Ints32
    keys: Ints
    members: Ints32  # the slots in a group, then -1


def allocate_cells(slots: int, words: int) -> Cells:
    return Cells(
        _aligned(slots * (SLACK + 1) * words).reshape(slots, SLACK + 1, words),
        np.empty((slots, REWARD + CORNERS)),
        np.empty((slots, 4), np.int32),
        np.empty(slots, np.int64),
        np.empty((slots, 4), np.int32),
    )


def bytes_per_cell(words: int) -> int:
    return sum(part.nbytes for part in allocate_cells(1, words))


def _aligned(length: int) -> Floats32:
    """Vector loads that straddle cache lines cost double."""
    padded = np.empty(length + 16, np.float32)
    return padded[-padded.ctypes.data % 64 // 4 :][:length]


@inlined
def key_of(level: int, start: int, end: int) -> int:
    return (level << 2 * _ROW_BITS) | (start << _ROW_BITS) | end


@inlined
def unpack(key: int) -> tuple[int, int, int]:
    """The level, and the first rows of the starts and of the ends."""
    return key >> 2 * _ROW_BITS, (key >> _ROW_BITS) & (MOST_ROWS - 1), key & (MOST_ROWS - 1)


@inlined
def quarter(segments: Segments, key: int, which: int) -> int:
    """The key of one of a square's four parts, or -1 if it lies beyond the track."""
    level, start, end = unpack(key)
    stop = segments.first_row[segments.track[start] + 1]
    start += (which >> 1) << (level - 1)
    end += (which & 1) << (level - 1)
    return key_of(level - 1, start, end) if start <= end < stop else -1


@inlined
def survey(segments: Segments, key: int, span: Ints32) -> tuple[float, float, int, int]:
    """Write the span of a square's segments, and return their least and most mass and frames.

    The most frames are 0 if it holds no segment.
    """
    level, starts, ends = unpack(key)
    last_end = last_row(segments, ends, level)
    lightest, heaviest, shortest, longest = np.inf, 0.0, 1 << 62, 0
    for start in range(starts, last_row(segments, starts, level) + 1):
        first = max(segments.first_end[start], ends)
        last = min(segments.last_end[start], last_end)
        if first <= last:
            if longest == 0:
                span[FIRST_START], span[FIRST_END] = start, first
            span[LAST_START], span[LAST_END] = start, last
            lightest = min(lightest, segments.mass[first] - segments.mass[start])
            heaviest = max(heaviest, segments.mass[last] - segments.mass[start])
            shortest = min(shortest, segments.frame[first] - segments.frame[start])
            longest = max(longest, segments.frame[last] - segments.frame[start])
    return lightest, heaviest, shortest, longest
