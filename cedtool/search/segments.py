"""The candidate segments of some recordings, and their histograms.

A row is a boundary between frames at which a segment may start or end. The rows of all
recordings follow each other in one set of arrays.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints, Ints32
from cedtool.search.compiling import compiled, inlined


@dataclass(frozen=True, eq=False)
class Track:
    """One recording's word weights (frames x words, NaN where missing) and its limits in frames.

    `first_frame` places the recording on the clock that lags are measured on.
    """

    weights: Floats
    min_length: int
    max_length: int | None = None
    step: int = 1
    excluded: Bools | None = None
    first_frame: int = 0


class Segments(NamedTuple):
    sums: Floats  # rows x words: the weights before each row
    mass: Floats  # their total
    frame: Ints  # on the common clock
    first_end: Ints32  # a segment from this row may end from first_end to last_end
    last_end: Ints32
    track: Ints32
    first_row: Ints  # of each track, and the number of rows


def segments_of(tracks: Sequence[Track]) -> tuple[Segments, Floats]:
    """The segments, and each track's total weight of each word."""
    first_row = np.cumsum([0, *(len(one.weights) // one.step + 1 for one in tracks)])
    rows, words = first_row[-1], tracks[0].weights.shape[1]
    segments = Segments(
        np.empty((rows, words)),
        np.empty(rows),
        np.empty(rows, np.int64),
        np.empty(rows, np.int32),
        np.empty(rows, np.int32),
        np.repeat(np.arange(len(tracks), dtype=np.int32), np.diff(first_row)),
        first_row,
    )
    totals = np.zeros((len(tracks), words))
    for index, track in enumerate(tracks):
        frames, own = len(track.weights), slice(first_row[index], first_row[index + 1])
        blocked = np.zeros(frames, bool) if track.excluded is None else track.excluded.copy()
        weights = np.ascontiguousarray(track.weights, np.float64).view()
        weights.flags.writeable = False  # one compiled version for arrays of either kind
        _accumulate(
            weights, track.step, segments.sums[own], segments.mass[own], totals[index], blocked
        )
        segments.frame[own] = track.first_frame + np.arange(0, frames + 1, track.step)
        first_end, last_end = _end_ranges(track, segments.mass[own], blocked)
        segments.first_end[own] = own.start + first_end
        segments.last_end[own] = own.start + last_end
    return segments, totals


def longest_stretch(track: Track) -> int:
    """The most frames between two rows that hold no gap and no excluded frame."""
    blocked = np.isnan(track.weights.sum(axis=1))
    if track.excluded is not None:
        blocked |= track.excluded
    obstacles = np.concatenate([[-1], np.flatnonzero(blocked), [len(blocked)]])
    rows = obstacles[1:] // track.step - obstacles[:-1] // track.step - 1
    return max(int(rows.max()) * track.step, 0)


def _end_ranges(track: Track, mass: Floats, blocked: Bools) -> tuple[Ints, Ints]:
    """For each start row, the ends that keep the lengths, hold some weight and span no gap."""
    frames, rows = len(blocked), np.arange(len(mass))
    shortest = -(-min(track.min_length, frames + 1) // track.step)
    longest = min(track.max_length or frames, frames) // track.step
    obstacles = np.append(np.flatnonzero(blocked), frames)
    next_obstacle = obstacles[np.searchsorted(obstacles, rows * track.step)]
    return (
        np.maximum(rows + shortest, np.searchsorted(mass, mass, side="right")),
        np.minimum(rows + longest, next_obstacle // track.step),
    )


@compiled
def _accumulate(
    weights: Floats, step: int, sums: Floats, mass: Floats, total: Floats, blocked: Bools
) -> None:
    words = range(weights.shape[1])
    running_mass = mass[0] = 0.0
    for k in words:
        sums[0, k] = 0.0
    for frame in range(len(weights)):
        frame_mass = 0.0
        for k in words:
            frame_mass += weights[frame, k]
        if np.isnan(frame_mass):
            blocked[frame] = True
        else:
            running_mass += frame_mass
            for k in words:
                total[k] += weights[frame, k]
        if (frame + 1) % step == 0:
            row = (frame + 1) // step
            mass[row] = running_mass
            for k in words:
                sums[row, k] = total[k]


@inlined
def histogram(
    segments: Segments, start: int, end: int, normalised: bool, on_sphere: bool, out: Floats
) -> None:
    total = squares = 0.0
    for k in range(len(out)):
        out[k] = segments.sums[end, k] - segments.sums[start, k]
        total += out[k]
        squares += out[k] ** 2
    if normalised:
        divisor = max(np.sqrt(squares) if on_sphere else total, 1e-300)
        for k in range(len(out)):
            out[k] /= divisor
