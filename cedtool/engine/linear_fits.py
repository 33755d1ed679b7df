"""Straight lines fitted to the prefix sums, over intervals of `2^level` rows.

A line joins the sums at the two ends of its interval, as a function of mass. With it comes the
range of its residuals, which shrinks with the square of the width where words change smoothly.
Fits over whole blocks are tabulated. Narrower ones are made as a search needs them, and each thread
caches the latest.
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
    load_first,
    maximum,
    minimum,
    store,
    to_float32,
)
from cedtool.engine.segments import BLOCK, BLOCK_LEVEL, Prefixes, Segments, address_of, advance
from cedtool.jit.kernels import by_reference

# Rows of a line, for each bin: how much it rises, and the middle and half the width of the range of
# its residuals. All are shares of the interval's mass.
RISE, RESIDUAL_MIDDLE, RESIDUAL_RADIUS = range(3)

SURE_LEVEL = 6  # cells up to this level have fits, even if all tiles are narrower

_CACHE_BYTES = 512 << 10


@by_reference
class LinearFits(NamedTuple):
    lines: Floats32  # intervals x rows of a line x bins
    level_start: Ints  # the first interval of each level


@by_reference
class FitCache(NamedTuple):
    """Half for intervals of starts and half for ends, so that a cell's two never collide."""

    keys: Ints
    sums: Floats
    lines: Floats32

    @classmethod
    def create(cls, bins: int) -> Self:
        room = 1 << max(_CACHE_BYTES // (20 * bins), 4).bit_length()
        return cls(
            np.full(room, -1),
            aligned((room, bins), np.float64),
            aligned((room, 3, bins), np.float32),
        )


def linear_fits_of(segments: Segments, top_level: int) -> LinearFits:
    counts = [
        (len(segments.frame) >> level) + len(segments.first_row) if level >= BLOCK_LEVEL else 0
        for level in range(max(top_level, SURE_LEVEL) + 1)
    ]
    level_start, bins = np.cumsum([0, *counts]), segments.prefixes.sums.shape[1]
    fits = LinearFits(aligned((int(level_start[-1]), 3, bins), np.float32), level_start)
    _tabulate(segments, fits)
    return fits


@inlined
def fit_of(
    segments: Segments, fits: LinearFits, cache: FitCache, first: int, level: int, side: int
) -> tuple[Floats, Floats32, float]:
    """The sums at the interval's first row, its line and its mass. `side` is 1 for ends."""
    prefixes = segments.prefixes
    last = _last_row(segments, first, level)
    mass = prefixes.mass[last] - prefixes.mass[first]
    if level >= BLOCK_LEVEL:
        line = fits.lines[_entry(segments, fits, first, level)]
        return prefixes.sums[first >> BLOCK_LEVEL], line, mass
    place, key = _place_in(cache, first, level, side)
    if cache.keys[place] != key:
        # Summing from the parent interval, if cached, is shorter than from the block's start.
        row = first & -(2 << level)
        nearer, its_key = _place_in(cache, row, level + 1, side)
        known = cache.sums[nearer]
        if cache.keys[nearer] != its_key:
            known, row = prefixes.sums[first >> BLOCK_LEVEL], first & -BLOCK
        cache.keys[place] = key
        _fit_rows(prefixes, known, row, first, last, cache.sums[place], cache.lines[place])
    return cache.sums[place], cache.lines[place], mass


@inlined
def _place_in(cache: FitCache, first: int, level: int, side: int) -> tuple[int, int]:
    """Where an interval is kept, and its key there."""
    place = (2 * ((first >> level) + 5 * level) + side) & (len(cache.keys) - 1)
    return place, 2 * first + (1 << level)


@inlined
def _last_row(segments: Segments, first: int, level: int) -> int:
    """The last row of a fit. Tabulated ones go one further, to a row whose sums are stored."""
    if level < BLOCK_LEVEL:
        return first + (1 << level) - 1
    return int(min(first + (1 << level), segments.first_row[segments.track[first] + 1] - BLOCK))


@inlined
def _entry(segments: Segments, fits: LinearFits, first: int, level: int) -> int:
    return int(fits.level_start[level] + (first >> level) + segments.track[first])


@inlined
def _per_mass(mass: Floats, first: int, last: int) -> float:
    return 1 / max(float(mass[last] - mass[first]), 1e-300)


@inlined
def _store_line(line: Floats32, k: int, slope: Lanes, below: Lanes, above: Lanes) -> None:
    store(line, (RISE, k), slope)
    store(line, (RESIDUAL_MIDDLE, k), 0.5 * (above + below))
    store(line, (RESIDUAL_RADIUS, k), 0.5 * (above - below))


@internal
def _fit_rows(
    prefixes: Prefixes,
    known: Floats,
    row: int,
    first: int,
    last: int,
    sums: Floats,
    line: Floats32,
) -> None:
    """Write the sums at `first` and the line from there, given the sums `known` at `row`."""
    mass, per_mass = prefixes.mass[first : last + 1], _per_mass(prefixes.mass, first, last)
    words = prefixes.words
    for k in range(0, words, WIDTH):
        origin = advance(prefixes, load(known, k), row, first, k)
        store(sums, k, origin)
        if last - first == BLOCK:
            end = load(prefixes.sums, (last >> BLOCK_LEVEL, k))
        else:
            end = advance(prefixes, origin, first, last, k)
        slope = to_float32((end - origin) * per_mass)
        below = above = to_float32(0.0)
        gained, address = 0.0 * origin, address_of(prefixes, first, k)
        for inner in range(1, len(mass) - 1):
            if mass[inner] > mass[inner - 1]:  # not a gap
                gained += load_first(address, words - k)
            residual = to_float32(gained * per_mass) - (mass[inner] - mass[0]) * per_mass * slope
            below, above = minimum(below, residual), maximum(above, residual)
            address += 8 * words
        _store_line(line, k, slope, below, above)


@compiled
def _tabulate(segments: Segments, fits: LinearFits) -> None:
    prefixes = segments.prefixes
    for level in range(BLOCK_LEVEL, len(fits.level_start) - 1):
        for track in range(len(segments.first_row) - 1):
            for first in range(
                segments.first_row[track], segments.first_row[track + 1], 1 << level
            ):
                last = _last_row(segments, first, level)
                line = fits.lines[_entry(segments, fits, first, level)]
                if level == BLOCK_LEVEL:
                    sums = prefixes.sums[first >> BLOCK_LEVEL]
                    _fit_rows(prefixes, sums, first, first, last, sums, line)
                else:
                    blocks = fits.lines[_entry(segments, fits, first, BLOCK_LEVEL) :]
                    _fit_blocks(prefixes, first, last, blocks, line)


@inlined
def _fit_blocks(
    prefixes: Prefixes, first: int, last: int, blocks: Floats32, line: Floats32
) -> None:
    """Fit a wide interval from the lines of its blocks."""
    sums, mass, per_mass = prefixes.sums, prefixes.mass, _per_mass(prefixes.mass, first, last)
    for k in range(0, prefixes.words, WIDTH):
        origin = load(sums, (first >> BLOCK_LEVEL, k))
        slope = to_float32((load(sums, (last >> BLOCK_LEVEL, k)) - origin) * per_mass)
        below = above = before = to_float32(0.0)
        for block in range((last - first) >> BLOCK_LEVEL):
            row = first + (block + 1) * BLOCK
            after = to_float32((load(sums, (row >> BLOCK_LEVEL, k)) - origin) * per_mass)
            after -= (mass[row] - mass[first]) * per_mass * slope
            share = (mass[row] - mass[row - BLOCK]) * per_mass
            middle, radius = (
                load(blocks, (block, RESIDUAL_MIDDLE, k)),
                load(blocks, (block, RESIDUAL_RADIUS, k)),
            )
            below = minimum(below, minimum(before, after) + share * (middle - radius))
            above = maximum(above, maximum(before, after) + share * (middle + radius))
            before = after
        _store_line(line, k, slope, below, above)
