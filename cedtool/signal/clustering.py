"""Average linkage and seeded k-means. Libraries' take longer to import than these to run."""

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints

_MOST_ROUNDS = 20
_SETTLED = 0.002  # the share of points that still change their centre
_TRIES_PER_SEED = 4


def linked(likeness: Floats32 | Floats, groups: Ints, least: float, fewest: int = 1) -> Ints:
    """Average linkage: joins the likest two `groups`, while their mean likeness passes `least`."""
    members = (groups == np.arange(groups.max() + 1)[:, None]).astype(float)
    sizes, names = members.sum(axis=1), np.arange(len(members))
    means = members @ likeness @ members.T / np.outer(sizes, sizes)
    np.fill_diagonal(means, -np.inf)
    for _ in range(len(members) - fewest):
        kept, gone = divmod(int(means.argmax()), len(means))
        if means[kept, gone] <= least:
            break
        means[kept] = means[:, kept] = np.average(means[[kept, gone]], 0, sizes[[kept, gone]])
        means[gone] = means[:, gone] = -np.inf
        sizes[kept] += sizes[gone]
        names[names == gone] = kept
    return np.unique(names, return_inverse=True)[1][groups]


def evenly(count: int, most: int) -> Ints:
    """At most so many of the numbers under `count`, at intervals that no rhythm is in step with."""
    return np.sort(np.argsort(np.arange(count) * 0.6180339887498949 % 1, kind="stable")[:most])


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
