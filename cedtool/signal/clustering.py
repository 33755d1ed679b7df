"""Seeded k-means. scikit-learn's takes longer to import than this takes to run."""

import numpy as np

from cedtool.core.arrays import Floats, Floats32

_MOST_ROUNDS = 20
_SETTLED = 0.002  # the share of points that still change their centre
_TRIES_PER_SEED = 4


def fit_centres(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Up to `count` centres; fewer if there are fewer distinct points."""
    middle = points.mean(axis=0)
    centred = np.subtract(points, middle, out=np.empty(points.shape, np.float32))
    centres = _seed(centred, count, rng)
    nearest, each = np.full(len(points), -1), np.arange(len(points))
    for _ in range(_MOST_ROUNDS):
        closeness = centred @ centres.T
        closeness -= (centres**2).sum(axis=1) / 2
        before, nearest = nearest, closeness.argmax(axis=1)
        if np.mean(before != nearest) <= _SETTLED:
            break
        membership = np.zeros_like(closeness)
        membership[each, nearest] = 1
        sizes = np.bincount(nearest, minlength=len(centres))
        centres[sizes > 0] = (membership.T @ centred)[sizes > 0] / sizes[sizes > 0, None]
    return np.asarray(centres + middle)


def _seed(points: Floats32, count: int, rng: np.random.Generator) -> Floats32:
    """Greedy k-means++: of a few points drawn far from the centres, take the most helpful."""
    lengths = np.einsum("ij,ij->i", points, points)
    rounding = 1e-5 * lengths
    chosen: list[int] = []
    distances = np.full(len(points), np.inf, np.float32)
    tries = rng.integers(len(points), size=1)
    while len(chosen) < count:
        options = lengths + lengths[tries, None] - 2 * points[tries] @ points.T
        options = np.minimum(options, distances)
        best = options.sum(axis=1).argmin()
        chosen.append(int(tries[best]))
        distances = np.where(options[best] > rounding, options[best], 0)
        cumulative = distances.cumsum(dtype=np.float64)
        if cumulative[-1] <= 0:
            break
        tries = cumulative.searchsorted(rng.random(_TRIES_PER_SEED) * cumulative[-1], side="right")
    return points[chosen]
