"""Cutting one brief, cyclic movement into its cycles, by the autocorrelation of its words."""

import itertools

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.discover.whole_events import liveliness
from cedtool.engine.segments import Track

_CLEAR = 0.2  # the least correlation with the next cycle
_NEARLY_BEST = 0.8  # multiples of the period correlate about as well as the period itself
_FRAGMENT = 2 / 3  # of a cycle; with a higher minimum length, any segment holds most of one
_TEMPO = 0.15  # how much a cycle may be longer or shorter than the period


def cycles_of(track: Track) -> Ints | None:
    """Rows of (start, end), from the stillest phase of one cycle to that of the next.

    None unless two clear cycles keep the track's limits, and are well above its minimum length.
    """
    weights = np.asarray(track.weights[:], np.float64)
    usable = ~track.blocked_frames()
    roots = np.sqrt(weights)
    changes = np.where(usable[:, None], roots - roots[usable].mean(axis=0), 0)
    period = _period(changes)
    if not period or track.min_length > _FRAGMENT * period:
        return None
    phases = np.flatnonzero(usable) % period
    seen = np.bincount(phases, minlength=period)
    lively = np.bincount(phases, liveliness(weights[usable]), period) / seen.clip(1)
    cuts = [int(np.where(seen, lively, np.inf).argmin())]
    while following := _next_cut(changes, cuts[-1], period):
        cuts.append(following)
    cycles = [
        (start, end)
        for start, end in itertools.pairwise(at // track.step * track.step for at in cuts)
        if track.min_length <= end - start <= (track.max_length or end) and usable[start:end].all()
    ]
    return np.array(cycles, np.int64) if len(cycles) > 1 else None


def _period(changes: Floats) -> int | None:
    frames = len(changes)
    power = (np.abs(np.fft.rfft(changes, 2 * frames, axis=0)) ** 2).sum(axis=1)
    lags = np.arange(frames // 2 + 1)
    covariance = np.fft.irfft(power)[lags] / (frames - lags)
    inner = covariance[1:-1]
    is_peak = (inner > covariance[:-2]) & (inner >= covariance[2:])
    has_left = np.minimum.accumulate(inner) < 0  # the movement went elsewhere, and came back
    peaks = 1 + np.flatnonzero(is_peak & has_left & (inner > _CLEAR * covariance[0]))
    if not len(peaks):
        return None
    return int(peaks[covariance[peaks] >= _NEARLY_BEST * covariance[peaks].max()][0])


def _next_cut(changes: Floats, cut: int, period: int) -> int | None:
    """The frame about a period later whose surroundings are most like those of `cut`."""
    if cut + period > len(changes):
        return None
    slack, reach = int(_TEMPO * period), period // 4
    padded = np.pad(changes, ((reach, reach + 1), (0, 0)))
    around = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=0)
    first = cut + period - slack
    likeness = np.einsum("fwt,wt->f", around[first:][: 2 * slack + 1], around[cut])
    return first + int(likeness.argmax())
