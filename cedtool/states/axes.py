"""The directions of texture that last from one window to the next, and vary little within one.

This is time-lagged independent component analysis (Molgedey and Schuster 1994), with the fast
variation in place of the whole. A part of the differences between recordings counts as noise too.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.signal.texture_blocks import TextureBlocks
from cedtool.signal.texture_channels import Channels
from cedtool.states.tuning import WINDOW, StateTuning

_MEDIAN_TO_MEAN = 3.0  # of squares: 2.2 in normal noise
_SAMPLED_BLOCKS = 4000


def windows_of(blocks: TextureBlocks, rows: Floats32) -> Floats32:
    """The tapered mean of the window around each block."""
    return blocks.smoothed(blocks.smoothed(rows, 2), 2)


def slow_axes(
    blocks: TextureBlocks, recordings: Ints, memory: Floats, tuning: StateTuning
) -> Floats:
    """Features x axes, scaled so that distances along them are in units of noise.

    The first features are the levels, and `memory` is their `level_memory` in windows.
    """
    features = blocks.features - blocks.features.mean(axis=0)
    windows, step = windows_of(blocks, features), 1 + len(features) // _SAMPLED_BLOCKS
    earlier, later = windows[:-WINDOW:step], windows[WINDOW::step]
    lasting = _products(earlier, later)
    lasting = (lasting + lasting.T) / 2
    fast, levels = _fast_part(blocks, features, step), slice(len(memory))
    # The steps between states are no noise of a level, so its median variation counts.
    squares = fast[:, levels] ** 2
    fast[:, levels] *= np.sqrt(
        np.minimum(_MEDIAN_TO_MEAN * np.median(squares, axis=0) / (squares.mean(axis=0) + 1e-12), 1)
    )
    noise = _products(fast, fast) + tuning.between * _between_recordings(features, recordings)

    ridge = np.full(len(noise), tuning.ridge * np.median(noise.diagonal()) + 1e-6)
    ridge[levels] /= 10  # they are standardised, so a quiet one is a clear one
    floor = noise.diagonal() + ridge
    # A smooth level lasts even where it merely wanders. That is noise too, unless the level holds
    # still for whole windows, and so moves in steps.
    changes = np.quantile((later[:, levels] - earlier[:, levels]) ** 2, tuning.step_share, axis=0)
    wander = np.minimum(
        tuning.wander * memory * min(tuning.wander_windows * WINDOW / len(features), 1), 1
    )
    floor[levels] = np.maximum(floor[levels], np.minimum(wander, tuning.step_ratio * changes))
    shrunk = (1 - tuning.shrinkage) * noise + tuning.shrinkage * np.diag(floor)
    signal, axes = eigh(lasting, shrunk, subset_by_index=[len(floor) - tuning.axes, len(floor) - 1])
    # As in a Wiener filter, an axis counts as far as it rises above its own noise.
    weights = np.maximum(1 - (axes * (noise @ axes)).sum(axis=0) / np.maximum(signal, 1e-9), 0.1)
    return np.asarray(axes * weights)


def level_memory(channels: Channels, excerpts: Sequence[Floats]) -> Floats:
    """For how many frames each level remembers itself, taken as an AR(1) process: (1+r)/(1-r)."""
    signal = np.hstack([channels.read(one, 0, len(one) + 1) for one in excerpts])
    squares, steps = np.nansum(signal**2, axis=1), np.nansum(np.diff(signal) ** 2, axis=1)
    return np.asarray(np.maximum(4 * squares / (steps + 1e-9) - 1, 0), np.float64)


def _fast_part(blocks: TextureBlocks, features: Floats32, step: int) -> Floats32:
    """What varies within a window, scaled to the variance that chance gives a window's mean."""
    near = (features + 3 * blocks.smoothed(features, 1))[::step] / 4
    fast = near - blocks.smoothed(blocks.smoothed(features, 3), 3)[::step]
    wide = np.convolve(np.ones(7), np.ones(7)) / 49
    band = np.pad([0.25, 0.5, 0.25], 5) - wide
    return np.asarray(fast * float(np.sqrt(wide @ wide / (band @ band))))


def _between_recordings(features: Floats32, recordings: Ints) -> Floats:
    _, firsts, counts = np.unique(recordings, return_index=True, return_counts=True)
    means = np.array([part.mean(axis=0) for part in np.split(features, firsts[1:])], np.float64)
    return np.asarray(means.T @ (means * counts[:, None]) / len(features))


def _products(one: Floats32, other: Floats32) -> Floats:
    return np.asarray(one.T @ other, np.float64) / len(one)
