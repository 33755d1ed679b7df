"""Which columns of a study say anything: not constants, white noise or sensors that drop out."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.signal.faults import usable_columns

_LAGS = (1, 2, 4, 8)
_PIECE, _SAMPLED_FRAMES = 256, 32_768
_CHANCE = 4.5  # standard deviations; white noise passes one of the tests once in 20,000 times
_WEAK = 0.25  # a correlation above this keeps a column, also where frames are too few to be sure
_JUDGED_COLUMNS = 16
_SPECTRUM, _LINE = 128, 7  # frames, and bins
_KEPT_POWER, _KEPT_TIME = 0.99, 0.8
_ALIASING = 1.15  # a resampling filter lets through this far beyond its limit


def telling_columns(recordings: Sequence[Floats]) -> Ints:
    """Of recordings of frames x columns. Noise is kept unless another column is clearly more."""
    measured = [values for values in recordings if np.isfinite(values).any()]
    if not measured:
        return np.empty(0, np.int64)
    used = np.any([_varies(values) for values in measured], axis=0) & usable_columns(measured)
    sample = np.vstack(_pieces(measured, _PIECE))
    memory = np.array([_memory(column) for column in sample.T[used]])
    if memory.max(initial=0) > 2 * _CHANCE:
        used[used] = (memory > min(_CHANCE, _WEAK * np.sqrt(len(sample)))) | (memory == 0)
    return np.flatnonzero(used)


def natural_step(recordings: Sequence[Floats]) -> int:
    """Every how many frames a study can be read with next to no loss, as if it were resampled.

    That is set by the frequency below which nearly all the changes of each telling column lie.
    """
    recordings = recordings[:: len(recordings) // 64 + 1]
    used = telling_columns(recordings)
    used = used[:: len(used) // _JUDGED_COLUMNS + 1]
    pieces = [one[:, used].T for one in _pieces(recordings, _SPECTRUM) if len(one) == _SPECTRUM]
    if not pieces or not len(used):
        return 1
    with np.errstate(all="ignore"):
        changes = np.diff(pieces) * np.hanning(_SPECTRUM - 1)
        spectra = np.pad(
            np.abs(np.fft.rfft(changes)) ** 2, ((0, 0), (0, 0), (_LINE, _LINE)), "reflect"
        )
        # The median takes out lines, such as a hum or the ripple that resampling leaves.
        powers = np.sort(sliding_window_view(spectra, 2 * _LINE + 1, axis=2))[..., _LINE].cumsum(
            axis=2
        )
        edges = (powers < _KEPT_POWER * powers[..., -1:]).mean(axis=2)
        sizes = np.nan_to_num(np.sqrt(powers[..., -1]), posinf=0)  # so that idle time has no say
        weights = np.nan_to_num(sizes / sizes.sum(axis=0))
    if not weights.any():
        return 1
    edge = np.quantile(edges, _KEPT_TIME, weights=weights, method="inverted_cdf")
    return max(int(_ALIASING / max(edge, 4 / _SPECTRUM)), 1)


def _varies(values: Floats) -> Bools:
    """The columns that differ from their usual value in more than two cells."""
    some = np.sort(values[:: len(values) // 64 + 1], axis=0)  # NaN comes last
    usual = some[(~np.isnan(some)).sum(axis=0) // 2, np.arange(some.shape[1])]
    varies = ((some != usual) & np.isfinite(some)).sum(axis=0) > 2
    for at in np.flatnonzero(~varies):
        varies[at] = np.count_nonzero((values[:, at] != usual[at]) & np.isfinite(values[:, at])) > 2
    return np.asarray(varies)


def _pieces(recordings: Sequence[Floats], size: int) -> list[Floats]:
    """Stretches from all over the study."""
    step = max(size * sum(map(len, recordings)) // _SAMPLED_FRAMES, size)
    return [values[at : at + size] for values in recordings for at in range(0, len(values), step)]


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
