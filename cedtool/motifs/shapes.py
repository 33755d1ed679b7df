"""Comparing, stretching and trimming motifs, given as motifs x words x lags arrays."""

import math

import numpy as np

from cedtool.core.arrays import Floats, Ints

_LAGS_PER_BLUR = 20  # timing that differs by a 20th of a motif's length counts as the same
_CLEAR_DEVIATIONS = 2.0  # of the background's Poisson noise
_EMPTY = 0.01  # of a motif's mass: an end with no more is empty
_FAINT = 0.1  # of a typical lag's mass
_MOST_TRIMMED = 0.05  # of a motif's mass, at either end


def normalised(tables: Floats) -> Floats:
    return np.asarray(tables / tables.sum(axis=(1, 2), keepdims=True))


def stretched(tables: Floats, factor: float) -> Floats:
    """The motifs played `factor` times as long, with each lag's mass spread evenly."""
    if factor == 1:
        return tables
    edges = np.arange(tables.shape[2] + 1) * factor
    lags = np.arange(math.ceil(edges[-1] - 1e-9))
    shared = np.minimum(edges[1:, None], lags + 1) - np.maximum(edges[:-1, None], lags)
    return np.asarray(tables @ (np.maximum(shared, 0) / factor))


def at_speeds(tables: Floats, speeds: Floats) -> Floats:
    """Each motif at each of the rising `speeds`: motifs x speeds x words x steps."""
    versions = [stretched(tables, 1 / speed) for speed in speeds]
    result = np.zeros((len(tables), len(speeds), *versions[0].shape[1:]))
    for x, version in enumerate(versions):
        result[:, x, :, : version.shape[2]] = version
    return result


def blurred(tables: Floats) -> Floats:
    """Long motifs smoothed over lags, so that sparse counts of one shape look alike."""
    lags = np.arange(tables.shape[2])
    spread = np.maximum(1 + len(lags) / _LAGS_PER_BLUR - 0.5 - abs(lags - lags[:, None]), 0)
    return np.asarray(tables @ (spread / spread.sum(axis=1, keepdims=True)))


def similarity(first: Floats, second: Floats) -> Floats:
    """Bhattacharyya coefficients of all pairs, at every shift.

    Entry [k, l, s] has lag 0 of `second[l]` on lag `s + 1 - second.shape[2]` of `first[k]`.
    """
    shifts = first.shape[2] + second.shape[2] - 1
    size = 1 << shifts.bit_length()
    a, b = (np.fft.rfft(np.sqrt(normalised(x)), size) for x in (first, second[:, :, ::-1]))
    products = a.transpose(2, 0, 1).copy() @ b.transpose(2, 1, 0).copy()
    # Rounding removes the transform's noise, so that zeros and ties are exact.
    return np.fft.irfft(products.transpose(1, 2, 0), size)[:, :, :shifts].round(12)


def best_similarity(first: Floats, second: Floats, speeds: Floats) -> Floats:
    """The `similarity` of all pairs, each at its best shift and speed."""
    each = [similarity(first, stretched(second, speed)).max(axis=2) for speed in speeds]
    return np.asarray(np.max(each, axis=0))


def above_noise(tables: Floats, background: Floats, uses: Ints) -> Floats:
    """Counts without the cells that chance could fill; `background` is by word, per step."""
    noise = np.sqrt(background[:, None] * uses[:, None, None])
    return np.asarray(tables * (tables > _CLEAR_DEVIATIONS * noise))


def from_lag_0(tables: Floats) -> tuple[Floats, Ints]:
    """The motifs without their nearly empty first lags, and how many each had."""
    late, moved = _empty_lags(tables.sum(axis=1)), np.zeros_like(tables)
    for k, lags in enumerate(late):
        moved[k, :, : tables.shape[2] - lags] = tables[k, :, lags:]
    return normalised(moved), late


def faint_lags(mass: Floats) -> Ints:
    """How many first lags of each row hold next to nothing, or a few stray counts far apart."""
    before = np.cumsum(mass, axis=1) - mass
    typical = (mass**2).sum(axis=1, keepdims=True)
    gain = _FAINT * typical * np.arange(mass.shape[1]) - before
    best = np.where(before <= _MOST_TRIMMED, gain, -1).argmax(axis=1)
    return np.asarray(np.maximum(best, _empty_lags(mass)))


def _empty_lags(mass: Floats) -> Ints:
    return np.asarray((np.cumsum(mass, axis=1) <= _EMPTY).sum(axis=1))
