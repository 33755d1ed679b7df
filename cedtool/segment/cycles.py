"""The period of a repeated movement, and cuts that fall on the same moment of each cycle."""

import numpy as np

from cedtool.core.arrays import Ints
from cedtool.segment.recurrence import PHASES
from cedtool.segment.trace import Trace, changes, rows
from cedtool.signal.phases import running_sums, squared_norms

_UNRELATED = 0.2  # the likeness of a segment to the next one where there is no rhythm
_CLEAR = 0.08  # a period exceeds that likeness by this much on average
_SHORTER = 0.3  # the power that favours short periods, as three cycles repeat as well as one
_FLOOR = 0.2  # of the mean variance in segments, so that rests have no rhythm
# A cycle rules if the autocovariance falls below the first share, and then regains the second.
_LEFT, _RULING = 0.6, 0.55
_MOST_REST = 0.3  # of a cycle; with more, the action is the event and not the cycle
_TEMPO = 0.15  # of the period: how far a cut may move
_SHIFTS = 20  # on each side, at most
_SAME_MOMENT = 0.5  # a cut moves only to where its surroundings are this alike
_SAMPLED_CUTS = 64
_CUTS_AT_ONCE = 256


def period_of(trace: Trace, lengths: Ints) -> int | None:
    """The one of `lengths` at which segments are most like those that follow, if clearly so."""
    rhythms = np.zeros(len(lengths))
    for index, length in enumerate(lengths[2 * lengths <= len(trace)]):
        count = len(trace) * PHASES // length
        means = trace.phases([0], [count * length / PHASES], count)[0]
        sums = running_sums(np.column_stack([squared_norms(means), means]))
        sums = (sums[PHASES:] - sums[:-PHASES]) / PHASES
        variances = (sums[:, 0] - np.einsum("ij,ij->i", sums[:, 1:], sums[:, 1:])).clip(0)
        sizes = variances[PHASES:] + variances[:-PHASES]
        apart = squared_norms(means[PHASES:] - means[:-PHASES])
        apart = np.convolve(apart, np.full(PHASES, 1 / PHASES, np.float32), "valid")
        likeness = (sizes - apart) / (sizes + _FLOOR * variances.mean() + 1e-12)
        rhythms[index] = (likeness - _UNRELATED).clip(0).sum() / count
    best = (rhythms / lengths**_SHORTER).argmax()
    return int(lengths[best]) if rhythms[best] > _CLEAR else None


def ruling_cycle(trace: Trace, still_limit: float) -> int | None:
    """The period of one repetition that makes most of the movement, and leaves little rest in it.

    It is the first peak of the autocovariance that regains most of what was lost before it.
    """
    usable = ~trace.blocked
    values = np.where(usable[:, None], trace.values - trace.values[usable].mean(axis=0), 0)
    power = (np.abs(np.fft.rfft(values, 2 << len(trace).bit_length(), axis=0)) ** 2).sum(axis=1)
    lags = np.arange(1, min(trace.max_length + 2, len(trace) // 2))
    if len(lags) < 3:
        return None
    covariances = np.fft.irfft(power)[lags] / (len(trace) - lags)  # without white noise, at lag 0
    lowest = np.minimum.accumulate(covariances)
    regained = (covariances - lowest) / (covariances[0] - lowest + 1e-30)
    is_peak = (regained[1:-1] > regained[:-2]) & (regained[1:-1] >= regained[2:])
    has_left = lowest[1:-1] < _LEFT * covariances[0]
    peaks = lags[1:-1][is_peak & has_left & (regained[1:-1] > _RULING)]
    if not len(peaks):
        return None
    middles, variances = trace.movements
    cycles, is_still = middles // peaks[0], variances <= still_limit
    in_moving_cycles = is_still[np.isin(cycles, cycles[~is_still])]
    return int(peaks[0]) if in_moving_cycles.sum() < _MOST_REST * len(in_moving_cycles) else None


def same_moments(trace: Trace, cuts: Ints, period: int) -> Ints:
    """The `cuts`, each moved to where its surroundings are most like those of the usual cut."""
    reach = period / 2

    def around(frames: Ints) -> np.ndarray:
        """Near an end of the recording, the phases beyond it repeat the last one."""
        firsts = frames[:, None] - reach + np.arange(PHASES) * period / PHASES
        firsts = firsts.clip(0, len(trace) - period / PHASES).ravel()
        phases = trace.phases(firsts, firsts + period / PHASES, 1)
        shapes = rows(changes(phases.reshape(len(frames), PHASES, -1))[0])
        return np.asarray(shapes / np.sqrt(squared_norms(shapes) + 1e-30)[:, None])

    some = around(cuts[:: len(cuts) // _SAMPLED_CUTS + 1])
    usual = some[(some @ some.T).sum(axis=1).argmax()]
    most = int(_TEMPO * period)
    shifts = np.unique(np.rint(np.linspace(-most, most, 2 * _SHIFTS + 1)).astype(np.int64))
    moved = []
    for own in np.split(cuts, range(_CUTS_AT_ONCE, len(cuts), _CUTS_AT_ONCE)):
        tried = (own[:, None] + shifts).clip(0, len(trace))
        likeness = (around(tried.ravel()) @ usual).reshape(tried.shape)
        best = tried[np.arange(len(own)), likeness.argmax(axis=1)]
        moved.append(np.where(likeness.max(axis=1) > _SAME_MOMENT, best, own))
    return np.concatenate(moved)
