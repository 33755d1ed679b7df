"""Comparing and stretching motifs, given as motifs x words x lags arrays."""

import math

import numpy as np

from cedtool.core.arrays import Floats

_LAGS_PER_BLUR = 20  # timing that differs by this fraction of a motif counts as the same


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


def likeness(first: Floats, second: Floats) -> Floats:
    """Bhattacharyya coefficients of all pairs, at every shift.

    Entry [k, l, s] has lag 0 of `second[l]` on lag `s + 1 - second.shape[2]` of `first[k]`.
    """
    words, lags, other_lags = first.shape[1], first.shape[2], second.shape[2]
    result = np.empty((len(first), len(second), lags + other_lags - 1))
    if result.size == 0:
        return result
    a, b = (np.sqrt(normalised(x)).transpose(0, 2, 1).reshape(len(x), -1) for x in (first, second))
    for shift in range(1 - other_lags, lags):
        low, high = max(shift, 0), min(lags, shift + other_lags)
        inside = b[:, (low - shift) * words : (high - shift) * words]
        result[:, :, shift + other_lags - 1] = a[:, low * words : high * words] @ inside.T
    return result
