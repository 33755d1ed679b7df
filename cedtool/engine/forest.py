"""A tree of cells over each set of tracks, built once and used by every search on them.

Tiles are the widest cells that are no wider than about their segments' length. They cover every
segment once. Groups above the tiles join those that look alike, so that whole kinds of behaviour
are ruled out at once. The cells below the tiles are summarised as a search reaches them.
"""

from collections.abc import Sequence

import numpy as np

from cedtool.core.arrays import Ints, Ints32
from cedtool.core.errors import InputError
from cedtool.engine.boxes import fit_box
from cedtool.engine.cells import (
    ENDS,
    MOST_ROWS,
    STARTS,
    allocate_cells,
    bytes_per_cell,
    child_key,
    key_of,
    measure_span,
    starts_of,
    unpack,
)
from cedtool.engine.compiling import compiled
from cedtool.engine.groups import UNBALANCED_DEPTH, group
from cedtool.engine.linear_fits import linear_fits_of
from cedtool.engine.objective import NO_MERIT, Objective
from cedtool.engine.segments import Segments
from cedtool.engine.summaries import Forest, Workspace, summarise_cell

# For a pair; and for more, whose tiles combine in so many ways that fewer and wider ones pay.
_WIDTHS_PER_LENGTH = 1.4, 0.75
_TILE_BYTES = 64 << 20  # past this, and a quarter of the words' size, tiles are made wider
_CACHE_BYTES = 48 << 20  # shared out among the threads
_CACHE_SLOTS = 1 << 9, 1 << 16  # the fewest and the most for each
_TILES_PER_CALL = 1 << 16  # between two looks at Ctrl-C
MOST_DEPTH = UNBALANCED_DEPTH + 96  # of groups and cells together


def build_forest(
    segments: Segments,
    objective: Objective,
    tracks_per_tree: Sequence[int],
    threads: int,
    time_scale: int | None = None,
) -> Forest:
    """Build the trees. With a `time_scale`, groups span about that many frames before they are
    formed by likeness, so that a search within a band of lags takes linear time.
    """
    if len(segments.frame) >= MOST_ROWS:
        raise InputError(
            f"One search takes at most {MOST_ROWS:,} frames in all. Give a coarser --step."
        )
    bins = segments.prefixes.sums.shape[1]
    most_tiles = max(_TILE_BYTES, 2 * bins * len(segments.frame)) // bytes_per_cell(bins)
    tiles = tiles_of(segments, most_tiles, _WIDTHS_PER_LENGTH[len(tracks_per_tree) > 2])
    objective = objective._replace(reference=np.append(objective.reference, np.zeros(bins))[:bins])
    levels, starts = starts_of(tiles)
    fits = linear_fits_of(segments, int(levels.max(initial=0)))
    # Without a merit a summary is cheap, so a cache that fits the processor's own is faster.
    room = 0 if objective.merit == NO_MERIT else _CACHE_BYTES // (threads * bytes_per_cell(bins))
    cache_slots = max(int(np.clip(room, *_CACHE_SLOTS)), 8 * len(tracks_per_tree) + 64)
    cells = allocate_cells(2 * len(tiles), threads * cache_slots, bins, objective.merit != NO_MERIT)
    roots = np.full(len(tracks_per_tree), -1)
    trees = np.repeat(np.arange(len(roots)), tracks_per_tree)
    forest = Forest(segments, fits, objective, cells, roots, trees, 2 * len(tiles), cache_slots)
    space = Workspace.create(1, bins)
    for first in range(0, len(tiles), _TILES_PER_CALL):
        _summarise_tiles(forest, tiles[first : first + _TILES_PER_CALL], first, space)
    tree_of_tile, free_slot = trees[segments.track[starts]], len(tiles)
    for tree in range(len(roots)):
        members = np.flatnonzero(tree_of_tile == tree)
        if len(members) == 1:
            roots[tree] = members[0]
        elif len(members):
            roots[tree] = free_slot
            free_slot = group(
                cells,
                segments.frame,
                np.iinfo(np.int64).max if time_scale is None else time_scale,
                members,
                free_slot,
                np.empty((len(members), 3), np.int64),
                np.empty(len(members)),
                np.empty(bins, np.float32),
            )
    return forest


def tiles_of(segments: Segments, most: int, ratio: float, least_level: int = 0) -> Ints:
    """Cells that are `ratio` times narrower than their segments, or wider to be at most `most`."""
    keys = np.empty(most + 4 * len(segments.first_row), np.int64)
    stack, span = np.empty(4 * MOST_DEPTH, np.int64), np.empty(4, np.int32)
    while (count := _list_tiles(segments, least_level, ratio, keys, stack, span)) < 0:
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
        stack[0], depth = key_of(level, first, level, first), 1
        while depth:
            depth -= 1
            key = stack[depth]
            _, _, shortest, longest = measure_span(segments, key, span)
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
                stack[depth] = child_key(segments, key, STARTS + ENDS, which)
                depth += stack[depth] >= 0
    return count


@compiled
def _summarise_tiles(forest: Forest, keys: Ints, first_slot: int, space: Workspace) -> None:
    cells = forest.cells
    for index in range(len(keys)):
        slot = first_slot + index
        cells.keys[slot] = keys[index]
        summarise_cell(forest, space, 0, slot)
        fit_box(forest.objective, cells.summaries[slot], space.forms[0], cells.boxes, slot)
