"""How far the prefix sums stray from a straight line over an interval of rows.

The line, or chord, joins the interval's first and last rows, and advances with mass. The
straying shrinks with the square of the width where words change smoothly.
"""

from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.search.compiling import compiled, inlined, internal
from cedtool.search.segments import Segments

SLOPE, BELOW, ABOVE = range(3)

_FIRST_KEPT_LEVEL = 3  # narrower intervals are quicker to measure again than to store


class Chords(NamedTuple):
    """The straying of every interval of `2^level` rows, counted from its track's first row."""

    straying: Floats32  # intervals x (below, above) x words
    level_start: Ints


def chords_of(segments: Segments, top_level: int) -> Chords:
    rows, words = segments.sums.shape
    counts = [
        (rows >> level) + len(segments.first_row) if level >= _FIRST_KEPT_LEVEL else 0
        for level in range(top_level + 1)
    ]
    level_start = np.cumsum([0, *counts])
    chords = Chords(np.empty((level_start[-1], 2, words), np.float32), level_start)
    _tabulate(segments, chords, np.empty((3, words)))
    return chords


@inlined
def last_row(segments: Segments, first: int, level: int) -> int:
    return int(min(first + (1 << level), segments.first_row[segments.track[first] + 1]) - 1)


@inlined
def look_up(segments: Segments, chords: Chords, first: int, level: int, out: Floats) -> None:
    """Write the SLOPE, BELOW and ABOVE rows of the interval that begins at row `first`."""
    last = last_row(segments, first, level)
    _begin(segments.sums, segments.mass, first, last, out)
    if level < _FIRST_KEPT_LEVEL:
        _measure(segments.sums, segments.mass, first, last, out)
    else:
        entry = _entry(segments, chords, first, level)
        for k in range(out.shape[1]):
            out[BELOW, k] = chords.straying[entry, 0, k]
            out[ABOVE, k] = chords.straying[entry, 1, k]


@inlined
def _entry(segments: Segments, chords: Chords, first: int, level: int) -> int:
    return int(chords.level_start[level] + (first >> level) + segments.track[first])


@internal
def _begin(sums: Floats, mass: Floats, first: int, last: int, out: Floats) -> None:
    per_mass = 1 / (mass[last] - mass[first]) if mass[last] > mass[first] else 0.0
    for k in range(out.shape[1]):
        out[SLOPE, k] = (sums[last, k] - sums[first, k]) * per_mass
        out[BELOW, k] = out[ABOVE, k] = 0.0


@internal
def _measure(sums: Floats, mass: Floats, first: int, last: int, out: Floats) -> None:
    for row in range(first + 1, last):
        advance = mass[row] - mass[first]
        for k in range(out.shape[1]):
            stray = sums[row, k] - sums[first, k] - advance * out[SLOPE, k]
            out[BELOW, k] = min(out[BELOW, k], stray)
            out[ABOVE, k] = max(out[ABOVE, k], stray)


@compiled
def _tabulate(segments: Segments, chords: Chords, scratch: Floats) -> None:
    outward = 1 + 2.0**-22  # survives the rounding to float32
    for level in range(_FIRST_KEPT_LEVEL, len(chords.level_start) - 1):
        first = segments.first_row[0]
        while first < len(segments.mass):
            last = last_row(segments, first, level)
            _begin(segments.sums, segments.mass, first, last, scratch)
            _measure(segments.sums, segments.mass, first, last, scratch)
            entry = _entry(segments, chords, first, level)
            for k in range(scratch.shape[1]):
                chords.straying[entry, 0, k] = scratch[BELOW, k] * outward
                chords.straying[entry, 1, k] = scratch[ABOVE, k] * outward
            first = last + 1
