"""Taking the skew out of values, so that a null model of Gaussian noise covers speeds too."""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32
from cedtool.signal.axes import principal_axes

_SKEWED = 1.0  # the third standardised moment: 2 in exponential noise, 6 in log-normal
_SAMPLED_FRAMES, _ROUNDS = 8192, 20


def normal_scores(values: Floats | Floats32, sample: Floats | Floats32) -> Floats:
    """Frames x columns, each as the normal quantile of its rank among the rows of `sample`."""
    scores, quantiles = np.empty(values.shape), _normal_quantiles(2 * len(sample))
    for at, column in enumerate(sample.T):
        levels, counts = np.unique(column, return_counts=True)
        own = quantiles[2 * counts.cumsum() - counts - 1]
        scores[:, at] = np.interp(values[:, at], levels, own)
    return scores


@lru_cache(4)
def _normal_quantiles(parts: int) -> Floats:
    """Importing scipy for these would take a fifth of a short run."""
    return np.array([*map(NormalDist().inv_cdf, (np.arange(1, parts) / parts).tolist())])


def unskewed(points: Floats32, measured: Bools) -> Floats32 | None:
    """Frames x axes, mixed again from the `normal_scores` of their sources; None if none is skewed.

    The sources are found by FastICA on the third moment (Hyvärinen 1999).
    """
    sample = points[measured][:: np.count_nonzero(measured) // _SAMPLED_FRAMES + 1].astype(float)
    if not sample.size:
        return None
    middle = sample.mean(axis=0)
    variances, axes = principal_axes(sample - middle, sample.shape[1])
    axes = axes / np.sqrt(variances + 1e-30)
    for _ in range(_ROUNDS):
        sources = (sample - middle) @ axes
        left, _, right = np.linalg.svd(sources.T @ sources**2)
        axes = axes @ left @ right
    sources = (sample - middle) @ axes
    if np.abs((sources**3).mean(axis=0)).max() < _SKEWED:
        return None
    scores = normal_scores((points - middle) @ axes, sources)
    return np.asarray(scores @ np.linalg.pinv(axes), np.float32)
