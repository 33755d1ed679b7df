"""Cutting a recording into whole events, by its own words alone.

The events are the disjoint segments with the largest sum of `length^POWER * distinctness`, where
distinctness is the Hellinger distance from the surroundings. Halving an event lowers that sum
by the power, and joining two unlike events lowers it by making their mixture ordinary.
"""

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.core.effort import Effort
from cedtool.core.lazy_weights import pieces
from cedtool.engine.segments import Track
from cedtool.jit.kernels import kernel

POWER = 1.24
LEAST_DISTINCTNESS = 1e-4  # is added, so that rounding does not decide where nothing changes

# Against all of a long and varied recording, even a mixture of unlike events would stand out.
WINDOW = 24  # minimum lengths around an event's end
NEAR_SHARE = 0.6  # of the surroundings; the whole recording gives the rest

_CELLS_PER_MIN_LENGTH = 12
_REFINEMENT = 4  # each pass has a grid this much finer than the last
_STARTS_PER_STRIDE = 32
_SAMPLED_EVENTS = 200
_BINS_AT_ONCE = 1 << 17  # some tens of milliseconds

_compiled = kernel(_nrt=False, vector_math=True)


def cut(track: Track, effort: Effort) -> Ints:
    """Rows of (start, end), in order, that keep the track's limits.

    A dynamic programme finds the best events on a coarse grid, and then on ever finer grids around
    their boundaries. The time is linear in the frames, with one more logarithm for long events.
    """
    weights, step = track.weights, track.step
    frames, blocked = len(weights), track.blocked_frames()
    least, most = -(-track.min_length // step), min(track.max_length or frames, frames) // step
    edges = np.flatnonzero(np.diff(blocked, prepend=True, append=True))
    stretches = np.column_stack([-(-edges[::2] // step), edges[1::2] // step])
    stretches = stretches[stretches[:, 1] - stretches[:, 0] >= least]
    if not len(stretches) or most < least:
        return np.empty((0, 2), np.int64)
    obstacles, factors = np.append(0, blocked.cumsum()), np.arange(most + 1.0) ** POWER
    spacing = max(min(least // _CELLS_PER_MIN_LENGTH, most - least + 1), 1)
    grid = np.concatenate([np.r_[first:last:spacing, last] for first, last in stretches])
    grid = np.unique(np.r_[0, grid, frames // step])
    grid_sums = _sums_before(weights, blocked, grid * step)

    def best_among(cuts: Ints, sums: Floats) -> Ints:
        passed = obstacles[cuts * step]
        earliest = np.maximum(cuts.searchsorted(cuts - most), passed.searchsorted(passed))
        latest = cuts.searchsorted(cuts - least, "right") - 1
        starts, gains = np.empty(len(cuts), np.int64), np.empty(len(cuts))
        at_once = max(_BINS_AT_ONCE // sums.shape[1], 1)
        for first in range(0, len(cuts), at_once):
            effort.is_late()  # notices Ctrl-C; there is no match without all the events
            usual = _surroundings(
                grid, grid_sums, cuts[first:][:at_once], WINDOW * track.min_length // step
            )
            _best_starts(sums, usual, cuts, earliest, latest, first, factors, gains, starts)
        return cuts[_traced(starts)]

    events = best_among(grid, grid_sums)
    while spacing > 1 and len(events):
        spacing = -(-spacing // _REFINEMENT)
        near = events.reshape(-1, 1) + spacing * np.arange(-_REFINEMENT, _REFINEMENT + 1)
        cuts = np.unique(near.clip(0, frames // step))
        events = best_among(cuts, _sums_before(weights, blocked, cuts * step))
    return events * step


def unsteadiness(track: Track, events: Ints) -> float:
    """The usual distance between the halves of an event, over that from one event to the next.

    It is near 0 for a series of steady actions, and near 1 for noise or one unbroken movement.
    """
    if len(events) < 2:
        return 1.0
    firsts = np.arange(0, len(events) - 1, len(events) // _SAMPLED_EVENTS + 1)
    counts = np.array(
        [
            [half.sum(axis=0) for half in np.array_split(track.weights[start:end], 2)]
            for start, end in events[np.column_stack([firsts, firsts + 1]).ravel()].tolist()
        ]
    )
    roots = np.sqrt(counts / counts.sum(axis=2, keepdims=True).clip(1e-300))
    within = ((roots[:, 0] - roots[:, 1]) ** 2).sum(axis=1)
    between = ((roots[::2, 1] - roots[1::2, 0]) ** 2).sum(axis=1)
    return float((np.median(within) + 1e-6) / (np.median(between) + 1e-6))


def _surroundings(grid: Ints, sums: Floats, ends: Ints, window: int) -> Floats32:
    """For each end, the root of the histogram that an event must differ from."""
    firsts = (ends - window // 2).clip(0, max(grid[-1] - window, 0))
    lasts = grid.searchsorted(firsts + window).clip(max=len(grid) - 1)
    near = sums[lasts] - sums[grid.searchsorted(firsts, "right") - 1]
    near *= NEAR_SHARE / near.sum(axis=1, keepdims=True).clip(1e-300)
    near += (1 - NEAR_SHARE) * sums[-1] / (sums[-1].sum() or 1.0)
    return np.asarray(np.sqrt(near), np.float32)


def _traced(starts: Ints) -> Ints:
    """Follow the starts back from the last cut."""
    events, end, firsts = [], len(starts) - 1, starts.tolist()
    while end > 0:
        if firsts[end] < 0:
            end -= 1
        else:
            events.append((firsts[end], end))
            end = firsts[end]
    return np.array(events[::-1], np.int64).reshape(-1, 2)


def _sums_before(weights: Floats, blocked: Bools, frames: Ints) -> Floats:
    sums, running = np.zeros((len(frames), weights.shape[1])), np.zeros(weights.shape[1])
    for first, piece in pieces(weights):
        piece = np.ascontiguousarray(piece, np.float64).view()
        piece.flags.writeable = False  # one compiled version for arrays of either kind
        own = slice(*frames.searchsorted([first, first + len(piece)], "right"))
        _sum_up_to(piece, blocked[first:], frames[own] - first, running, sums[own])
    return sums


@_compiled
def _sum_up_to(
    weights: Floats, blocked: Bools, frames: Ints, running: Floats, sums: Floats
) -> None:
    row = 0
    for frame in range(len(weights)):
        if not blocked[frame]:
            for k in range(len(running)):
                running[k] += weights[frame, k]
        while row < len(frames) and frames[row] == frame + 1:
            for k in range(len(running)):
                sums[row, k] = running[k]
            row += 1


@_compiled
def _best_starts(
    sums: Floats,
    usual: Floats32,
    cuts: Ints,
    earliest: Ints,
    latest: Ints,
    first: int,
    factors: Floats,
    gains: Floats,
    starts: Ints,
) -> None:
    """From cut `first` on: the best gain so far, and the start of the event that ends, or -1."""
    for end in range(first, first + len(usual)):
        gains[end], starts[end] = gains[end - 1] if end else 0.0, -1
        start, stride = latest[end], 1
        while start >= earliest[end]:
            mass = overlap = np.float32(0)
            for k in range(usual.shape[1]):
                count = np.float32(sums[end, k] - sums[start, k])
                mass += count
                overlap += np.sqrt(count) * usual[end - first, k]
            if mass > 0:
                distinctness = 2 - 2 * overlap / np.sqrt(mass) + LEAST_DISTINCTNESS
                gain = gains[start] + factors[cuts[end] - cuts[start]] * distinctness
                if gain > gains[end]:
                    gains[end], starts[end] = gain, start
            if latest[end] - start >= 2 * _STARTS_PER_STRIDE * stride:
                stride *= 2  # a long event needs no fine grid
            start = (start - 1) & -stride
