"""Which columns of a study say anything: not constants, white noise or sensors that drop out."""

from collections.abc import Sequence

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.signal.faults import usable_columns

_LAGS = (1, 2, 4, 8)
_PIECE, _SAMPLED_FRAMES = 256, 32_768
_CHANCE = 4.5  # standard deviations; white noise passes one of the tests once in 20,000 times
_WEAK = 0.25  # a correlation above this keeps a column, also where frames are too few to be sure


def telling_columns(recordings: Sequence[Floats]) -> Ints:
    """Of recordings of frames x columns. Noise is kept unless another column is clearly more."""
    measured = [values for values in recordings if np.isfinite(values).any()]
    if not measured:
        return np.empty(0, np.int64)
    used = np.any([_varies(values) for values in measured], axis=0) & usable_columns(measured)
    sample = _pieces(measured)
    memory = np.array([_memory(column) for column in sample.T[used]])
    if memory.max(initial=0) > 2 * _CHANCE:
        used[used] = (memory > min(_CHANCE, _WEAK * np.sqrt(len(sample)))) | (memory == 0)
    return np.flatnonzero(used)


def _varies(values: Floats) -> Bools:
    """The columns that differ from their usual value in more than two cells."""
    some = np.sort(values[:: len(values) // 64 + 1], axis=0)  # NaN comes last
    usual = some[(~np.isnan(some)).sum(axis=0) // 2, np.arange(some.shape[1])]
    varies = ((some != usual) & np.isfinite(some)).sum(axis=0) > 2
    for at in np.flatnonzero(~varies):
        varies[at] = np.count_nonzero((values[:, at] != usual[at]) & np.isfinite(values[:, at])) > 2
    return np.asarray(varies)


def _pieces(recordings: Sequence[Floats]) -> Floats:
    """Stretches from all over the study, end to end."""
    step = max(_PIECE * sum(map(len, recordings)) // _SAMPLED_FRAMES, _PIECE)
    return np.vstack(
        [values[at : at + _PIECE] for values in recordings for at in range(0, len(values), step)]
    )


def _memory(column: Floats) -> float:
    """By how many standard deviations its values, or their sizes, follow from the ones before.

    Sizes count because raw sound and muscle activity are white noise that swells and fades. The
    result is 0 if the sample is too uniform to tell, as where events are rare.
    """
    known = column[np.isfinite(column)]
    if len(known) <= _LAGS[-1]:
        return 0.0
    ordered = np.sort(known)
    low, high = ordered[[len(known) // 1000, -1 - len(known) // 1000]]
    if low == high:
        return 0.0
    levels = (known.clip(low, high) - low) / (high - low)
    series = np.array([levels, np.abs(levels - np.median(levels))])
    series -= series.mean(axis=1, keepdims=True)
    products = np.array([np.vecdot(series[:, lag:], series[:, :-lag]) for lag in _LAGS])
    correlations = products / (np.vecdot(series, series) + 1e-12)
    return float(np.abs(correlations).max() * np.sqrt(len(known)))
