"""Words for the rise and fall of a single channel, such as one person's motion energy.

By level alone any two bursts look alike, and so do any two rests. The shapes of the signal tell
one stretch from another, whatever each recording's gain.
"""

from collections.abc import Callable, Sequence

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.recording import Recording
from cedtool.signal.clustering import fit_centres
from cedtool.signal.context import described
from cedtool.signal.phases import squared_distances
from cedtool.signal.table import FeatureRows
from cedtool.words.codebook import SHAPE_TAPS, Codebook
from cedtool.words.options import KERNELS

_POINTS_PER_WORD = 100
_TAPS_PER_CONTEXT = 2.25
_KNEE = 0.5  # standard deviations above the baseline, from which the signal is compressed
_BASELINE = 0.05  # a quantile
_SHARPNESS = 3.0  # over the mean squared distance to the nearest centre


def fit_shapes(
    first: Recording,
    tables: Sequence[Floats],
    context_frames: int,
    words: int,
    rng: np.random.Generator,
) -> Codebook:
    """A codebook for `tables` of one column, like that of `first`. It is fitted where they move."""
    per_frame, samples = _POINTS_PER_WORD * words / sum(map(len, tables)), []
    for table in tables:
        shapes, moving = _shapes_of(table[:, 0], context_frames)
        passed = np.nancumsum(moving + 1e-12)
        count = max(round(min(per_frame, 1) * len(table)), 1)
        places = (np.arange(count) + rng.uniform(0.01, 0.99, count)) * (passed[-1] / count)
        samples.append(shapes[passed.searchsorted(places)])
    points = np.vstack(samples)
    centres = fit_centres(points, words, rng)
    gamma = _SHARPNESS / max(float(squared_distances(points, centres).min(axis=1).mean()), 1e-9)
    return Codebook(
        columns=first.columns,
        unused_columns=(),
        fps=first.clock.fps,
        offsets=np.zeros(1),
        scales=np.ones(1),
        context_frames=context_frames,
        spread_floor=1.0,
        centres=centres,
        kernel=KERNELS[0],
        gamma=gamma,
        transitions=False,
        resting=_nearness(points, centres, gamma).mean(axis=0),
    )


def shape_maker(signal: Floats, codebook: Codebook) -> Callable[[slice], Floats]:
    """Gives frames x words. A frame at rest looks like the background, so that rest is no event."""
    shapes, moving = _shapes_of(signal, codebook.context_frames)

    def make(frames: slice) -> Floats:
        assert codebook.resting is not None
        near, share = _nearness(shapes[frames], codebook.centres, codebook.gamma), moving[frames]
        return share[:, None] * near + (1 - share[:, None]) * codebook.resting

    return make


def _shapes_of(signal: Floats, context_frames: int) -> tuple[Floats, Floats]:
    """Frames x taps, and how far each frame moves, from 0 to 1 (NaN where missing)."""
    present, width = ~np.isnan(signal), max(round(context_frames / _TAPS_PER_CONTEXT), 1)
    if not present.any():
        return np.zeros((len(signal), SHAPE_TAPS)), signal
    signal = signal / (np.abs(signal[present]).max() or 1.0)  # squares must not overflow
    signal = (signal - np.quantile(signal[present], _BASELINE)) / (signal[present].std() or 1.0)
    width = min(width, len(signal))
    level = np.hstack(
        [parts[0, :, 0] for _, parts in described(FeatureRows.of(signal[:, None]), width)]
    )
    level = np.interp(np.arange(len(level)), np.flatnonzero(present), level[present])
    padded = np.pad(np.arcsinh(level / _KNEE), SHAPE_TAPS // 2 * width, mode="edge")
    taps = np.column_stack([padded[tap * width :][: len(level)] for tap in range(SHAPE_TAPS)])
    taps -= taps.mean(axis=1, keepdims=True)
    energy = np.einsum("ij,ij->i", taps, taps)
    usual = max(float(energy[present].mean()), 1e-12)
    moving = np.where(present, energy / (energy + usual), np.nan)
    return taps / np.sqrt(energy + usual)[:, None], moving


def _nearness(shapes: Floats, centres: Floats, gamma: float) -> Floats:
    distances = squared_distances(shapes, centres)
    weights = np.exp(gamma * (distances.min(axis=1, keepdims=True) - distances))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
