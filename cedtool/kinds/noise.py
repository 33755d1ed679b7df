"""The null: Gaussian noise that is as large and as smooth as a series, but has no rhythm."""

from itertools import pairwise

import numpy as np

from cedtool.core.arrays import Floats, Floats32
from cedtool.kinds.series import Series
from cedtool.signal.phases import running_sums

_BANDS = 40
_SPIKE = 0.5  # spreads of the largest axis, beyond the usual size of a frame


class Noise:
    """Each axis of each stretch keeps its mean, and the falling spectrum that best fits its own.

    White noise, smoothed noise and random walks are of this sort. A spectrum with its peaks kept
    would call any steady repetition noise. Spikes of one frame are kept, at random times.
    """

    def __init__(self, series: Series) -> None:
        self._edges = series.edges
        values, self._spikes = _without_spikes(series)
        self._spectra = [_falling(values[a:b]) for a, b in pairwise(series.edges)]

    def draw(self, rng: np.random.Generator) -> Series:
        stretches = []
        for spectrum, frames in zip(self._spectra, np.diff(self._edges), strict=True):
            # Amplitudes are drawn too: real noise has chance peaks, which look like rhythms.
            pairs = rng.standard_normal((*spectrum.shape, 2), np.float32) / np.float32(np.sqrt(2))
            turns = pairs.view(np.complex64)[..., 0]
            turns[0] = 1
            stretches.append(np.fft.irfft(spectrum * turns, axis=0)[:frames].astype(np.float32))
        noise = Series.joined(stretches)
        noise.values[rng.choice(len(noise), len(self._spikes), replace=False)] += self._spikes
        return noise


def _without_spikes(series: Series) -> tuple[Floats32, Floats32]:
    """The values with each lone outlying frame put between its neighbours, and what that took."""
    values = series.values.copy()
    before, here, after = values[:-2], values[1:-1], values[2:]
    excess = here - here.clip(np.minimum(before, after), np.maximum(before, after))
    variances = values.var(axis=0)
    usual = np.sqrt(variances.sum()) + _SPIKE * np.sqrt(variances.max())
    is_spike = (excess**2).sum(axis=1) > usual**2
    here[is_spike] -= excess[is_spike]
    return values, excess[is_spike]


def _falling(values: Floats32) -> Floats:
    """Amplitudes by frequency of the stretch and its mirror image, which join without a jump."""
    size = 1 << (2 * len(values) - 1).bit_length()
    mirrored = np.vstack([values, values[::-1]]).astype(float)
    power = np.abs(np.fft.rfft(mirrored, axis=0)[1:]) ** 2
    edges = np.unique(np.rint(np.geomspace(1, len(power) + 1, _BANDS + 1)).astype(int)) - 1
    sums = running_sums(power[::-1])[::-1][edges]  # from the top, where the powers are least
    # The least-squares falling fit: at each band, the least over starts of the most over ends.
    widths = (edges[1:] - edges[:-1, None])[..., None]
    means = np.where(widths > 0, (sums[:-1, None] - sums[1:]) / widths.clip(1), -np.inf)
    most = np.maximum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
    fitted = np.where(widths > 0, most, np.inf).min(axis=0).clip(0)
    frequencies = np.arange(size // 2 + 1) * len(mirrored) / size
    bands = np.searchsorted(edges, frequencies - 0.5, "right").clip(1, len(fitted)) - 1
    amplitudes = np.sqrt(fitted[bands] * size / len(mirrored))
    amplitudes[0] = size * mirrored.mean(axis=0)
    return np.asarray(amplitudes)
