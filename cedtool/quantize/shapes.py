"""Words for the rise and fall of a single channel, such as one person's motion energy.

By level alone any two bursts look alike, and so do any two rests. The shapes of the signal tell
one stretch from another, whatever each recording's gain.
"""

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.quantize.clustering import fit_centres, squared_distances
from cedtool.quantize.context import levels_and_spreads

TAPS = 9
_TAPS_PER_CONTEXT = 2.25
_KNEE = 0.2  # standard deviations above the baseline, from which the signal is compressed
_BASELINE = 0.05  # a quantile
_HALF_MOVING = 0.3  # of the mean energy
_FULL_SIZE = 1.0
_SHARPNESS = 3.0  # over the mean squared distance to the nearest centre
_FRAMES_PER_BLOCK = 4096


def shapes_of(signal: Floats, context_frames: int) -> tuple[Floats, Floats]:
    """Frames x `TAPS` shapes, and how far each frame moves, from 0 to 1 (NaN where missing)."""
    present, width = ~np.isnan(signal), max(round(context_frames / _TAPS_PER_CONTEXT), 1)
    if not present.any():
        return np.zeros((len(signal), TAPS)), signal
    signal = signal / (np.abs(signal[present]).max() or 1.0)  # squares must not overflow
    signal = (signal - np.quantile(signal[present], _BASELINE)) / (signal[present].std() or 1.0)
    level = levels_and_spreads(signal[:, None], present, width)[0][:, 0]
    level = np.interp(np.arange(len(level)), np.flatnonzero(present), level[present])
    padded = np.pad(np.arcsinh(level / _KNEE), TAPS // 2 * width, mode="edge")
    taps = np.column_stack([padded[tap * width :][: len(level)] for tap in range(TAPS)])
    taps -= taps.mean(axis=1, keepdims=True)
    energy = np.einsum("ij,ij->i", taps, taps)
    usual = max(float(energy[present].mean()), 1e-12)
    moving = energy / (energy + _HALF_MOVING * usual)
    return taps / np.sqrt(energy + _FULL_SIZE * usual)[:, None], np.where(present, moving, np.nan)


def fit_shapes(
    shapes: Floats, moving: Floats, words: int, rng: np.random.Generator
) -> tuple[Floats, float, Floats]:
    """From sampled frames: the centres, gamma, and the word weights of a frame at rest."""
    centres = fit_centres(shapes, words, rng)
    gamma = _SHARPNESS / max(float(squared_distances(shapes, centres).min(axis=1).mean()), 1e-9)
    resting = (moving + 1e-12) @ _nearness(shapes, centres, gamma)
    return centres, gamma, resting / resting.sum()


def shape_weights(
    shapes: Floats, moving: Floats, centres: Floats, gamma: float, resting: Floats
) -> Floats:
    """Frames x words. A frame at rest looks like the background, so that rest is no event."""
    weights = np.empty((len(shapes), len(centres)))
    for first in range(0, len(shapes), _FRAMES_PER_BLOCK):
        block = slice(first, first + _FRAMES_PER_BLOCK)
        share = moving[block, None]
        weights[block] = share * _nearness(shapes[block], centres, gamma) + (1 - share) * resting
    return weights


def _nearness(shapes: Floats, centres: Floats, gamma: float) -> Floats:
    distances = squared_distances(shapes, centres)
    weights = np.exp(gamma * (distances.min(axis=1, keepdims=True) - distances))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
