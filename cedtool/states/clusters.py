"""Sorting blocks into any number of states, and judging how well those are told apart."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.segment.cover import cover, kinds_of_frames
from cedtool.states.axes import WINDOW

_ROUNDS = 2
_SEEDED_WINDOWS = 1500
_SWITCH = 0.25  # a change of state costs as much as this share of a window's usual misfit


@dataclass(frozen=True, eq=False)
class Clusters:
    """The kind of each block, the mean point of each kind, and the cost of a change in blocks."""

    kinds: Ints
    centres: Floats
    switch_cost: float


def merged_step_by_step(
    points: Floats, windows: Floats, most: int, rng: np.random.Generator
) -> Iterator[Clusters]:
    """Clusterings into `most` kinds and then ever fewer, down to two.

    `points` are the blocks, and `windows` the means around them. k-means gives twice as many
    centres. Ward's rule merges them pair by pair, and the blocks are decoded after each merge.
    """
    centres = _k_means(windows[:: 1 + len(windows) // _SEEDED_WINDOWS], 2 * most, rng)
    sizes = np.bincount(squared_distances(windows, centres).argmin(axis=1), minlength=len(centres))
    while len(centres) > 1:
        if len(centres) <= most:
            clusters = refined(points, windows, centres)
            if len(clusters.centres) < 2:
                return
            yield clusters
            centres, sizes = clusters.centres, np.bincount(clusters.kinds)
        centres, sizes = _merged(centres, sizes)


def with_exactly(count: int, points: Floats, windows: Floats, rng: np.random.Generator) -> Clusters:
    """`count` kinds, or fewer if the blocks will not be divided that far."""
    ladder = merged_step_by_step(points, windows, count + 4, rng)
    fewer = (one for one in ladder if len(one.centres) <= count)
    clusters = next(fewer, None) or refined(points, windows, points.mean(axis=0, keepdims=True))
    for _ in range(2 * count):
        if len(clusters.centres) == count:
            break
        # A window that fits badly starts a further kind.
        misfits = squared_distances(windows, clusters.centres).min(axis=1) ** 2 + 1e-12
        seed = windows[rng.choice(len(windows), p=misfits / misfits.sum())]
        more = refined(points, windows, np.vstack([clusters.centres, seed]))
        clusters = max(clusters, more, key=lambda one: len(one.centres))
    return clusters


def refined(points: Floats, windows: Floats, centres: Floats) -> Clusters:
    """Decode the blocks and move the centres, in turn. A kind that is never used is dropped."""
    for _ in range(_ROUNDS):
        cost = _SWITCH * WINDOW * float(squared_distances(windows, centres).min(axis=1).mean())
        found = kinds_of_frames(cover(gains_of(points, centres), WINDOW, None, cost))
        kinds = (np.cumsum(np.bincount(found) > 0) - 1)[found]
        centres = _means(points, kinds)
    return Clusters(kinds, centres, cost)


class Separation(NamedTuple):
    """`variety` is the chance that two blocks of a recording differ in kind."""

    silhouette: float
    variety: float
    changes_per_kind: float

    @property
    def value(self) -> float:
        return self.silhouette * self.variety

    @property
    def support(self) -> float:
        """One odd stretch against the rest has a good silhouette, which is why variety counts.

        It counts less the more often the kinds return.
        """
        return float(
            self.silhouette * self.variety ** (1 / (1 + np.log1p(self.changes_per_kind / 8)))
        )


def separation(points: Floats, windows: Floats, kinds: Ints, recordings: Ints) -> Separation:
    """How well the kinds are told apart, by a held-back silhouette.

    A window is compared with its kind's mean without the blocks within a window of it. So a kind
    must foretell time that it was not made from, and the pieces of a slow drift do badly.
    """
    centres, sizes, blocks = _means(points, kinds), np.bincount(kinds), np.arange(len(points))
    # In the order of kind and then time, the near blocks of one kind are neighbours.
    order = np.argsort(kinds, kind="stable")
    keys = kinds * 2 * (len(points) + WINDOW) + blocks
    first, last = (np.searchsorted(keys[order], keys + by) for by in (-WINDOW, WINDOW + 1))
    sums = np.vstack([np.zeros(points.shape[1]), points[order].cumsum(axis=0)])
    left = sizes[kinds] - (last - first)
    rest = centres[kinds] * sizes[kinds, None] - (sums[last] - sums[first])
    own = ((windows - rest / np.maximum(left, 1)[:, None]) ** 2).sum(axis=1)
    others = squared_distances(windows, centres)
    others[blocks, kinds] = np.inf
    silhouette = np.where(left > 0, 1 - np.sqrt(own / (others.min(axis=1) + 1e-12)), 0)
    counts = np.zeros((recordings.max() + 1, len(sizes)))
    np.add.at(counts, (recordings, kinds), 1)
    alike = (counts**2 / np.maximum(counts.sum(axis=1, keepdims=True), 1)).sum() / len(kinds)
    changes = np.count_nonzero(np.diff(kinds))
    return Separation(float(silhouette.clip(-1).mean()), float(1 - alike), changes / len(sizes))


def gains_of(points: Floats, centres: Floats) -> Floats:
    """Points x kinds: minus half the squared distance, but for a term that all kinds share."""
    return np.asarray(points @ centres.T - (centres**2).sum(axis=1) / 2)


def squared_distances(points: Floats, centres: Floats) -> Floats:
    return np.asarray(
        np.maximum(np.vecdot(points, points)[:, None] - 2 * gains_of(points, centres), 0)
    )


def _means(points: Floats, kinds: Ints) -> Floats:
    members = (kinds == np.unique(kinds)[:, None]).astype(np.float64)
    return np.asarray(members @ points / members.sum(axis=1, keepdims=True))


def _merged(centres: Floats, sizes: Ints) -> tuple[Floats, Ints]:
    costs = squared_distances(centres, centres) * np.outer(sizes, sizes)
    costs /= np.maximum(np.add.outer(sizes, sizes), 1)
    np.fill_diagonal(costs, np.inf)
    pair = list(np.unravel_index(costs.argmin(), costs.shape))
    centre = np.average(centres[pair], axis=0, weights=sizes[pair] + 1e-9)
    return (
        np.vstack([np.delete(centres, pair, axis=0), centre]),
        np.append(np.delete(sizes, pair), sizes[pair].sum()),
    )


def _k_means(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Lloyd's method from a k-means++ start. There are fewer centres if points coincide."""
    chosen: list[int] = []
    nearest = np.ones(len(points))
    while len(chosen) < count and nearest.sum() > 1e-9:
        chosen.append(rng.choice(len(points), p=nearest / nearest.sum()))
        distances = ((points - points[chosen[-1]]) ** 2).sum(axis=1)
        nearest = np.minimum(nearest, distances) if len(chosen) > 1 else distances
    centres = points[chosen]
    for _ in range(8):
        centres = _means(points, gains_of(points, centres).argmax(axis=1))
    return centres
