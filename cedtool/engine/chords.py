"""How far the prefix sums stray from a straight line over an interval of `2^level` rows.

The line, or chord, joins the interval's ends, and advances with mass. The straying shrinks with
the square of the width where words change smoothly. Intervals of whole blocks are tabulated.
Narrower ones are measured as a search reaches them, and each thread keeps the latest.
"""

from typing import NamedTuple, Self

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.engine.compiling import compiled, inlined, internal
from cedtool.engine.lanes import (
    WIDTH,
    Lanes,
    aligned,
    load,
    maximum,
    minimum,
    single,
    store,
)
from cedtool.engine.segments import BLOCK, BLOCK_LEVEL, Prefixes, Segments, advance

# Rows of a chord's shape. The line rises by SHARE, and the sums stray from it by BULGE, give or
# take WOBBLE. All are shares of the interval's mass.
SHARE, BULGE, WOBBLE = range(3)

_CACHE_BYTES = 512 << 10


class Chords(NamedTuple):
    shapes: Floats32  # intervals x rows x words
    level_start: Ints


class ChordCache(NamedTuple):
    """Half for intervals of starts and half for ends, so that a cell's two never collide."""

    keys: Ints
    sums: Floats
    shapes: Floats32

    @classmethod
    def create(cls, bins: int) -> Self:
        room = 1 << max(_CACHE_BYTES // (20 * bins), 4).bit_length()
        return cls(
            np.full(room, -1),
            aligned((room, bins), np.float64),
            aligned((room, 3, bins), np.float32),
        )


def chords_of(segments: Segments, top_level: int) -> Chords:
    counts = [
        (len(segments.frame) >> level) + len(segments.first_row) if level >= BLOCK_LEVEL else 0
        for level in range(max(top_level, BLOCK_LEVEL) + 1)
    ]
    level_start, bins = np.cumsum([0, *counts]), segments.prefixes.sums.shape[1]
    chords = Chords(aligned((int(level_start[-1]), 3, bins), np.float32), level_start)
    _tabulate(segments, chords)
    return chords


@inlined
def look_up(
    segments: Segments, chords: Chords, cache: ChordCache, first: int, level: int, side: int
) -> tuple[Floats, Floats32, float]:
    """The sums at the interval's first row, its shape and its mass. `side` is 1 for ends."""
    prefixes = segments.prefixes
    last = _far_end(segments, first, level)
    mass = prefixes.mass[last] - prefixes.mass[first]
    if level >= BLOCK_LEVEL:
        shape = chords.shapes[_entry(segments, chords, first, level)]
        return prefixes.sums[first >> BLOCK_LEVEL], shape, mass
    place, key = _place_in(cache, first, level, side)
    if cache.keys[place] != key:
        # The interval that was halved to give this one spares most of the way through the block.
        row = first & -(2 << level)
        nearer, its_key = _place_in(cache, row, level + 1, side)
        known = cache.sums[nearer]
        if cache.keys[nearer] != its_key:
            known, row = prefixes.sums[first >> BLOCK_LEVEL], first & -BLOCK
        cache.keys[place] = key
        _measure(prefixes, known, row, first, last, cache.sums[place], cache.shapes[place])
    return cache.sums[place], cache.shapes[place], mass


@inlined
def _place_in(cache: ChordCache, first: int, level: int, side: int) -> tuple[int, int]:
    """Where an interval is kept, and its key there."""
    place = (2 * ((first >> level) + 5 * level) + side) & (len(cache.keys) - 1)
    return place, 2 * first + (1 << level)


@inlined
def _far_end(segments: Segments, first: int, level: int) -> int:
    """Tabulated chords go one row further, to where the sums are kept."""
    if level < BLOCK_LEVEL:
        return first + (1 << level) - 1
    return int(min(first + (1 << level), segments.first_row[segments.track[first] + 1] - BLOCK))


@inlined
def _entry(segments: Segments, chords: Chords, first: int, level: int) -> int:
    return int(chords.level_start[level] + (first >> level) + segments.track[first])


@inlined
def _per_mass(mass: Floats, first: int, last: int) -> float:
    return 1 / max(float(mass[last] - mass[first]), 1e-300)


@inlined
def _store_shape(shape: Floats32, k: int, slope: Lanes, below: Lanes, above: Lanes) -> None:
    store(shape, (SHARE, k), slope)
    store(shape, (BULGE, k), 0.5 * (above + below))
    store(shape, (WOBBLE, k), 0.5 * (above - below))


@internal
def _measure(
    prefixes: Prefixes,
    known: Floats,
    row: int,
    first: int,
    last: int,
    sums: Floats,
    shape: Floats32,
) -> None:
    """Write the sums at `first` and the shape from there, given the sums `known` at `row`."""
    mass, per_mass = prefixes.mass, _per_mass(prefixes.mass, first, last)
    for k in range(0, prefixes.words, WIDTH):
        reached = origin = advance(prefixes, load(known, k), row, first, k)
        store(sums, k, origin)
        if last - first == BLOCK:
            end = load(prefixes.sums, (last >> BLOCK_LEVEL, k))
        else:
            end = advance(prefixes, origin, first, last, k)
        slope = single((end - origin) * per_mass)
        below = above = single(0.0)
        for inner in range(first + 1, last):
            reached = advance(prefixes, reached, inner - 1, inner, k)
            on_line = (mass[inner] - mass[first]) * per_mass * slope
            stray = single((reached - origin) * per_mass) - on_line
            below, above = minimum(below, stray), maximum(above, stray)
        _store_shape(shape, k, slope, below, above)


@compiled
def _tabulate(segments: Segments, chords: Chords) -> None:
    prefixes = segments.prefixes
    for level in range(BLOCK_LEVEL, len(chords.level_start) - 1):
        for track in range(len(segments.first_row) - 1):
            for first in range(
                segments.first_row[track], segments.first_row[track + 1], 1 << level
            ):
                last = _far_end(segments, first, level)
                shape = chords.shapes[_entry(segments, chords, first, level)]
                if level == BLOCK_LEVEL:
                    sums = prefixes.sums[first >> BLOCK_LEVEL]
                    _measure(prefixes, sums, first, first, last, sums, shape)
                else:
                    blocks = chords.shapes[_entry(segments, chords, first, BLOCK_LEVEL) :]
                    _join(prefixes, first, last, blocks, shape)


@inlined
def _join(prefixes: Prefixes, first: int, last: int, blocks: Floats32, shape: Floats32) -> None:
    """Shape a wide chord from those of its blocks."""
    sums, mass, per_mass = prefixes.sums, prefixes.mass, _per_mass(prefixes.mass, first, last)
    for k in range(0, prefixes.words, WIDTH):
        origin = load(sums, (first >> BLOCK_LEVEL, k))
        slope = single((load(sums, (last >> BLOCK_LEVEL, k)) - origin) * per_mass)
        below = above = before = single(0.0)
        for block in range((last - first) >> BLOCK_LEVEL):
            row = first + (block + 1) * BLOCK
            after = single((load(sums, (row >> BLOCK_LEVEL, k)) - origin) * per_mass)
            after -= (mass[row] - mass[first]) * per_mass * slope
            share = (mass[row] - mass[row - BLOCK]) * per_mass
            bulge, wobble = load(blocks, (block, BULGE, k)), load(blocks, (block, WOBBLE, k))
            below = minimum(below, minimum(before, after) + share * (bulge - wobble))
            above = maximum(above, maximum(before, after) + share * (bulge + wobble))
            before = after
        _store_shape(shape, k, slope, below, above)
