"""A pair's cross spectrum, without what a shared camera or a shared protocol explains.

Both reach two people at the same instant, so each adds a known shape to their correlation around
lag 0. Those shapes, as the whitening has changed them, are fitted by least squares and removed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from cedtool.core.arrays import Floats, Floats32
from cedtool.synchrony.signals import Signal, Spectrum

# Phases that switch at random are correlated for half their mean length, their memory.
_MOST_PHASES = 32  # in a session; more would take in people's own turns at talking
_SHORTEST_MEMORY = (1 / 48, 1 / 10)  # its limits, as shares of the trend: 2.5 s and 12 s
_BRIEF_MEMORY = 1 / 40  # of the trend
# In standard errors, and in one person's plain phases. With these, twenty shared phases pass for
# synchrony 1% of the time, and real pairs rank as they would with nothing removed.
_CLEAR_FIT, _MANY_PHASES = 1.8, 4


class CrossSpectrum(NamedTuple):
    """As it is, and `cleared`. Each surrogate holds `amounts` of the `shapes` that phases give."""

    raw: Spectrum
    cleared: Spectrum
    shapes: Floats32
    amounts: Floats32


def cross_spectrum(
    pairs: Sequence[tuple[Signal, Signal]],
    frames: int,
    flicker: int,
    trend: int,
    turns: Spectrum,
    stride: int,
) -> CrossSpectrum:
    """Lengths are in frames. Each row of `turns` gives a surrogate at every `stride` of the lag."""
    raw = np.sum([one.spectrum.conj() * other.spectrum for one, other in pairs], axis=0)
    gains = np.sum([one.gains * other.gains for one, other in pairs], axis=0, dtype=float)
    shortest = np.clip(frames / _MOST_PHASES / 2, *np.multiply(_SHORTEST_MEMORY, trend))
    # Plain phases are gone from each signal, and may leave any mixture of the shapes.
    fewer, more = np.sort([(one.phases, other.phases) for one, other in pairs]).max(axis=0)
    is_plain = fewer > 1 or more >= _MANY_PHASES
    memories = [shortest, 4 * shortest, _BRIEF_MEMORY * trend if is_plain else 2 * shortest]
    shapes = gains / (1 + np.outer(memories, np.linspace(0, np.pi, len(raw))) ** 2)
    cleared, shapes = _without_flicker(raw, shapes, gains, flicker)

    bins = turns.shape[1]
    shapes = np.linalg.qr(shapes[:, :bins].T)[0].T if is_plain else shapes[:, :bins]
    shapes = (shapes / (np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-300)).astype("f")
    by_chance = _at_strides(turns, shapes * raw[:bins], 2 * (len(raw) - 1) // stride)
    amounts = np.vstack([shapes @ cleared[:bins].real, by_chance])
    if is_plain:  # the shapes fit that only roughly, so surrogates keep theirs, to be safe
        amounts[1:] = 0
    else:  # only the best shape goes, and only if it clearly fits
        errors, sizes = np.sqrt(shapes**2 @ np.abs(raw[:bins]) ** 2 / 2), np.abs(amounts)
        is_clear = (sizes > _CLEAR_FIT * errors).any(axis=1, keepdims=True)
        amounts *= is_clear & (sizes == sizes.max(axis=1, keepdims=True))
    cleared[:bins] -= amounts[0] @ shapes
    return CrossSpectrum(raw, cleared, shapes, amounts[1:])


def _without_flicker(
    raw: Spectrum, shapes: Floats, gains: Floats, flicker: int
) -> tuple[Spectrum, Floats]:
    """Noise that both share for a few frames correlates them at the smallest lags only.

    Movement is smooth, so that moving at the same instant shows at larger lags too, and stays.
    """
    if not flicker:
        return raw.copy(), shapes
    reach, spectra = min(flicker, len(raw) // 2) - 1, np.vstack([raw, shapes])
    lags = np.arange(-reach, reach + 1)
    products = fft.irfft(gains**2)[np.abs(lags[:, None] - lags)]
    noise = np.zeros((len(spectra), 2 * (len(raw) - 1)))
    noise[:, lags] = np.linalg.lstsq(products, fft.irfft(gains * spectra)[:, lags].T)[0].T
    spectra -= gains * fft.rfft(noise)
    return spectra[0].astype(np.complex64), spectra[1:].real


def _at_strides(turns: Spectrum, spectra: Spectrum, strides: int) -> Floats32:
    """Surrogates x spectra: the real part of each one's sum, turned and shifted for a surrogate.

    Frequencies that differ by `strides` shift alike, so they are added up first.
    """
    folded = []
    for own in (turns, spectra):
        own = np.pad(own, ((0, 0), (0, -own.shape[1] % strides)))
        folded.append(own.reshape(len(own), own.shape[1] // strides, strides))
    sums = folded[0].transpose(2, 0, 1) @ folded[1].T
    shifted = fft.ifft(sums, axis=0, norm="forward").real
    return np.asarray(shifted.swapaxes(0, 1).reshape(-1, len(spectra)))
