"""A recording's trace: each frame on a few axes, with the detail that words smooth away."""

import numpy as np

from cedtool.core.arrays import Floats, Floats32
from cedtool.core.lazy_weights import pieces
from cedtool.signal.axes import principal_axes
from cedtool.signal.table import FeatureRows
from cedtool.words.codebook import Codebook

TRACE_AXES = 8

_LARGEST = 1e9  # of scaled features; squares of sums must fit in float32


def trace_of(table: FeatureRows, codebook: Codebook) -> Floats32:
    """The scaled features on the axes along which the words' levels differ most. 0 if missing."""
    if codebook.resting is not None:  # one channel, whatever its gain
        values = table[:] / (np.abs(table[:][table.present]).max() or 1.0)
        return np.nan_to_num(values / (values[table.present].std() or 1.0)).astype(np.float32)
    centres, turn = codebook.centres, codebook.axes
    if turn is not None:
        centres = (centres / (turn**2).sum(axis=0).clip(1e-300)) @ turn.T
    levels = centres[:, : len(codebook.columns)]
    axes = principal_axes(levels - levels.mean(axis=0), TRACE_AXES)[1]
    scaled = table.scaled(codebook.offsets, codebook.scales)
    trace = np.empty((len(table), axes.shape[1]), np.float32)
    for frames in table.pieces():
        trace[frames] = np.nan_to_num(scaled[frames] @ axes).clip(-_LARGEST, _LARGEST)
    return trace


def trace_of_words(weights: Floats) -> Floats32:
    """For words that come without a trace: their roots on fixed random axes."""
    bins = weights.shape[1]
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(bins, min(bins, TRACE_AXES))))[0]
    trace = np.empty((len(weights), axes.shape[1]), np.float32)
    for first, piece in pieces(weights):
        trace[first : first + len(piece)] = np.nan_to_num(np.sqrt(piece) @ axes)
    return trace
