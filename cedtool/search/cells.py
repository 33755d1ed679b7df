"""Cells: sets of segments that are bounded together, and where they are stored.

A square cell holds the segments that start in one interval of `2^level` rows and end in another.
Its key packs the level and the first row of each interval. It splits into four, down to single
segments. A group joins up to four stored cells; `forest.py` makes those.

A node of the search names one cell for each segment of a match. A name of 0 or more is a key,
and a negative one is `~slot`, for the cells that stay stored throughout.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cedtool.core.arrays import Floats, Ints, Ints32
from cedtool.search.compiling import inlined
from cedtool.search.lanes import aligned
from cedtool.search.segments import Segments

# Columns of `numbers`. A square's segments have coordinates (x, y), by which their start and end
# lie after those of its middle, in mass; for normalised histograms, as a share of their own mass.
# These lie within six corners, and the reward is at most REWARD + x REWARD_X + y REWARD_Y.
MOST_REWARD, SIZE, REWARD, REWARD_X, REWARD_Y, TYPICAL_REWARD = range(6)
MIDDLE_START, MIDDLE_END, MOST_X, MOST_Y, LEAST_Z, MOST_Z = range(6, 12)
CORNERS = 6
X, Y = 12, 12 + CORNERS

# A SIZE below this marks a cell of one histogram, 0 a single segment, and -1 no segment.
FLAT = 1e-20

# Columns of `spans`.
FIRST_START, LAST_START, FIRST_END, LAST_END = range(4)

GROUP = -1  # in place of a key
_ROW_BITS = 29
MOST_ROWS = 1 << _ROW_BITS


class Cells(NamedTuple):
    """Only the cells that stay stored have `boxes` and `members`."""

    numbers: Floats
    spans: Ints32
    keys: Ints
    boxes: NDArray[np.uint32]  # the range of each bin
    members: Ints32  # the slots in a group, then -1


def allocate_cells(stored: int, cached: int, bins: int) -> Cells:
    return Cells(
        aligned((stored + cached, Y + CORNERS), np.float64),
        np.empty((stored + cached, 4), np.int32),
        np.empty(stored + cached, np.int64),
        aligned((stored, bins), np.uint32),
        np.empty((stored, 4), np.int32),
    )


def bytes_per_cell(bins: int) -> int:
    return 8 * (Y + CORNERS) + 40 + 4 * bins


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
    stop, mass = segments.first_row[segments.track[starts] + 1], segments.prefixes.mass
    last_end = ends + (1 << level) - 1
    lightest, heaviest, shortest, longest = np.inf, 0.0, 1 << 62, 0
    for start in range(starts, min(starts + (1 << level), stop)):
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
