"""The candidate segments of some recordings, and their histograms.

A row is a boundary between frames at which a segment may start or end. The rows of all
recordings follow each other in one set of arrays, each padded to whole blocks. Prefix sums are
stored for the first row of each block only. The rest are summed from the caller's own weights, as
copying those would take longer than most searches.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints, Ints32
from cedtool.core.lazy_weights import missing_frames, word_counts
from cedtool.engine.compiling import compiled, inlined, internal
from cedtool.engine.lanes import (
    WIDTH,
    Lanes,
    aligned,
    load,
    load_first,
    magnitude,
    maximum,
    padded,
    store,
    total,
)
from cedtool.jit.kernels import by_reference

BLOCK_LEVEL = 4
BLOCK = 1 << BLOCK_LEVEL

_SAME_WEIGHT = 1e-12  # the relative difference that is taken for rounding


@dataclass(frozen=True, eq=False)
class Track:
    """One recording's word weights (frames x words, NaN where missing) and its limits in frames.

    `first_frame` places the recording on the clock that lags are measured on. `rewards` are earned
    by a segment that starts at each frame, once for each of its partners in a match. They do not
    go with `xent` or with counts.
    """

    weights: Floats
    min_length: int
    max_length: int | None = None
    step: int = 1
    excluded: Bools | None = None
    first_frame: int = 0
    rewards: Floats | None = None

    @property
    def cuts(self) -> Ints:
        """The frames at which a segment may start or end."""
        return np.arange(0, len(self.weights) + 1, self.step)

    @cached_property
    def missing(self) -> Bools:
        return missing_frames(self.weights)

    def blocked_frames(self) -> Bools:
        """Those that no segment may hold, being missing or excluded."""
        return self.missing | (False if self.excluded is None else self.excluded)


@by_reference
class Prefixes(NamedTuple):
    """The weights before each row."""

    sums: Floats  # blocks x padded words
    mass: Floats  # their total, for every row
    address: Ints  # for each block, of the weights that follow its first row
    words: int


@by_reference
class Segments(NamedTuple):
    prefixes: Prefixes
    frame: Ints  # on the common clock
    first_end: Ints32  # a segment from this row may end from first_end to last_end
    last_end: Ints32
    run: Ints32  # the first of the rows before this one whose frames are equal and allowed
    track: Ints32
    first_row: Ints  # of each track, and the number of rows


def segments_of(tracks: Sequence[Track]) -> tuple[Segments, Floats, list[Floats]]:
    """The segments, each track's total weight of each word, and the arrays that must stay alive."""
    cuts = [track.cuts for track in tracks]
    first_row = np.cumsum([0, *((-(-(len(one) - 1) // BLOCK) + 1) * BLOCK for one in cuts)])
    rows, words = first_row[-1], tracks[0].weights.shape[1]
    sums = aligned((rows // BLOCK, padded(words)), np.float64)
    prefixes = Prefixes(sums, np.empty(rows), np.empty(len(sums), np.int64), words)
    segments = Segments(
        prefixes,
        np.empty(rows, np.int64),
        np.full(rows, rows, np.int32),
        np.zeros(rows, np.int32),
        np.empty(rows, np.int32),
        np.repeat(np.arange(len(tracks), dtype=np.int32), np.diff(first_row)),
        first_row,
    )
    totals, borrowed = np.empty((len(tracks), words)), []
    for index, (track, frames) in enumerate(zip(tracks, cuts, strict=True)):
        first, stop = first_row[index : index + 2]
        own, weights = slice(first, first + len(frames)), _between(track.weights, frames)
        borrowed.append(weights)
        offsets = np.arange(0, stop - first, BLOCK) * (words * weights.itemsize)
        prefixes.address[first // BLOCK : stop // BLOCK] = weights.ctypes.data + offsets
        blocked = np.zeros(len(weights), bool)
        if track.excluded is not None:
            blocked |= np.diff(np.append(0, track.excluded.cumsum())[frames]) > 0
        _accumulate(prefixes, first, stop, segments.run, blocked)
        totals[index] = sums[stop // BLOCK - 1, :words]
        if len(weights) < len(track.weights):  # a gap hides the frames beside it from these sums
            totals[index] = word_counts(track.weights)
        segments.frame[own.stop : stop] = track.first_frame + frames[-1]
        segments.frame[own] = track.first_frame + frames
        first_end, last_end = _end_ranges(track, frames, prefixes.mass[own], blocked)
        segments.first_end[own], segments.last_end[own] = first + first_end, first + last_end
    return segments, totals, borrowed


def start_rewards(tracks: Sequence[Track], segments: Segments) -> Floats:
    """The tracks' `rewards` for each row; empty if none has any."""
    if all(track.rewards is None for track in tracks):
        return np.empty(0)
    rewards = np.zeros(len(segments.frame))
    for track, first in zip(tracks, segments.first_row[:-1], strict=True):
        if track.rewards is not None:
            own = track.rewards[:: track.step]
            rewards[first : first + len(own)] = own
    return rewards


def longest_stretch(track: Track) -> int:
    """The most frames between two cuts that hold no gap and no excluded frame."""
    cuts = track.cuts
    obstacles = np.append(0, track.blocked_frames().cumsum())[cuts]
    return int((cuts[obstacles.searchsorted(obstacles, "right") - 1] - cuts).max())


def _between(weights: Floats, cuts: Ints) -> Floats:
    """The weights from each cut to the next."""
    if len(cuts) <= len(weights):
        weights = np.add.reduceat(weights[: cuts[-1]], cuts[:-1], dtype=np.float64)
    return np.ascontiguousarray(weights, np.float64)


def _end_ranges(track: Track, cuts: Ints, mass: Floats, blocked: Bools) -> tuple[Ints, Ints]:
    """For each start row, the ends that keep the lengths, hold some weight and span no gap."""
    obstacles = np.append(np.flatnonzero(blocked), len(blocked))
    next_obstacle = np.repeat(obstacles, np.diff(obstacles, prepend=-1))
    longest = track.max_length or len(track.weights)
    return (
        np.maximum(cuts.searchsorted(cuts + track.min_length), mass.searchsorted(mass, "right")),
        np.minimum(cuts.searchsorted(cuts + longest, "right") - 1, next_obstacle),
    )


@compiled
def _accumulate(prefixes: Prefixes, first: int, stop: int, run: Ints32, blocked: Bools) -> None:
    """Fill one track's sums, masses and runs, and mark the rows that a gap follows."""
    sums, mass = prefixes.sums, prefixes.mass
    bins = range(0, prefixes.words, WIDTH)
    mass[first], run[first] = 0.0, first
    for k in range(sums.shape[1]):
        sums[first // BLOCK, k] = 0.0
    for row in range(first, stop - 1):
        weight = 0.0
        if row - first < len(blocked):
            lanes = _weights_after(prefixes, row, 0)
            for k in range(WIDTH, prefixes.words, WIDTH):
                lanes += _weights_after(prefixes, row, k)
            weight = total(lanes)
            blocked[row - first] |= np.isnan(weight)
        mass[row + 1] = mass[row] + (weight if weight > 0 else 0.0)
        if weight > 0 and not blocked[row - first]:
            run[row + 1] = run[row] if _alike(prefixes, run[row], row) else row
        else:
            run[row + 1] = row + 1
        if (row + 1) % BLOCK == 0:
            for k in bins:
                lanes = load(sums, (row // BLOCK, k))
                store(
                    sums,
                    (row // BLOCK + 1, k),
                    advance(prefixes, lanes, row + 1 - BLOCK, row + 1, k),
                )


@inlined
def _alike(prefixes: Prefixes, run_start: int, row: int) -> bool:
    for k in range(0, prefixes.words, WIDTH):
        weights = _weights_after(prefixes, row, k)
        difference = magnitude(weights - _weights_after(prefixes, run_start, k))
        if total(maximum(difference - _SAME_WEIGHT * weights, 0.0)) > 0:
            return False
    return True


@inlined
def _weights_after(prefixes: Prefixes, row: int, k: int) -> Lanes:
    return load_first(address_of(prefixes, row, k), prefixes.words - k)


@inlined
def address_of(prefixes: Prefixes, row: int, k: int) -> int:
    offset = (row & (BLOCK - 1)) * prefixes.words + k
    return int(prefixes.address[np.uint64(row >> BLOCK_LEVEL)] + 8 * offset)


@inlined
def advance(prefixes: Prefixes, sums: Lanes, row: int, stop: int, k: int) -> Lanes:
    """The prefix sums from bin `k` at `stop`, given those at `row` in the same block."""
    address = address_of(prefixes, row, k)
    for step in range(row, stop):
        if prefixes.mass[np.uint64(step + 1)] > prefixes.mass[np.uint64(step)]:  # not a gap
            sums += load_first(address, prefixes.words - k)
        address += 8 * prefixes.words
    return sums


@inlined
def prefix(prefixes: Prefixes, row: int, k: int) -> Lanes:
    return advance(prefixes, load(prefixes.sums, (row >> BLOCK_LEVEL, k)), row & -BLOCK, row, k)


@internal
def histogram(
    prefixes: Prefixes, start: int, end: int, normalised: bool, on_sphere: bool, out: Floats
) -> None:
    size = 0.0
    for k in range(0, len(out), WIDTH):
        counts = prefix(prefixes, end, k) - prefix(prefixes, start, k)
        store(out, k, counts)
        size += total(counts * counts if on_sphere else counts)
    if normalised:
        divisor = max(np.sqrt(size) if on_sphere else size, 1e-300)
        for k in range(0, len(out), WIDTH):
            store(out, k, load(out, k) / divisor)
