"""Sorting blocks into any number of states, and judging how well those are told apart.

`points` are the blocks on the slow axes, and `windows` the means around them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.jit.kernels import kernel
from cedtool.segment.cover import cover, kinds_of_frames
from cedtool.signal.phases import running_sums, squared_distances
from cedtool.states.tuning import WINDOW, StateTuning

_ROUNDS = 2
_MERGED_WINDOWS = 600


@dataclass(frozen=True, eq=False)
class Clusters:
    """The kind of each block, the mean point of each kind, and the windows' mean squared misfit."""

    kinds: Ints
    centres: Floats
    misfit: float


def ladder(points: Floats, windows: Floats, most: int, tuning: StateTuning) -> Iterator[Clusters]:
    """Clusterings into at most `most` kinds and then ever fewer, down to two.

    Ward's rule merges windows into `most` centres. From there on, the blocks are decoded after
    each merge.
    """
    some = windows[:: max(len(windows) // _MERGED_WINDOWS + 1, 2)]
    centres, sizes = merged(some, np.ones(len(some)), most)
    while len((clusters := refined(points, windows, centres, tuning)).centres) > 1:
        yield clusters
        sizes = np.bincount(clusters.kinds).astype(np.float64)
        centres = merged(clusters.centres, sizes, len(sizes) - 1)[0]


def with_exactly(count: int, points: Floats, windows: Floats, tuning: StateTuning) -> Clusters:
    """`count` kinds, or fewer if the blocks will not be divided that far."""
    fewer = (one for one in ladder(points, windows, count + 4, tuning) if len(one.centres) <= count)
    clusters = next(fewer, None) or refined(points, windows, points.mean(axis=0)[None], tuning)
    for attempt in range(2 * count):
        if len(clusters.centres) == count:
            break
        # A window that fits badly starts a further kind.
        worst = np.argsort(-squared_distances(windows, clusters.centres).min(axis=1), kind="stable")
        start = windows[worst[attempt * len(worst) // (4 * count)]]
        more = refined(points, windows, np.vstack([clusters.centres, start]), tuning)
        clusters = max(clusters, more, key=lambda one: len(one.centres))
    return clusters


def refined(points: Floats, windows: Floats, centres: Floats, tuning: StateTuning) -> Clusters:
    """Decode the blocks and move the centres, in turn. A kind that is never used is dropped."""
    for _ in range(_ROUNDS):
        misfit = float(squared_distances(windows, centres).min(axis=1).mean())
        found = _decoded(points, centres, misfit, tuning)
        kinds = (np.cumsum(np.bincount(found) > 0) - 1)[found]
        members = (kinds == np.arange(kinds.max() + 1)[:, None]).astype(np.float64)
        centres = members @ points / members.sum(axis=1, keepdims=True)
    return Clusters(kinds, centres, misfit)


def merged(centres: Floats, sizes: Floats, count: int) -> tuple[Floats, Floats]:
    """The centres and sizes that are left when Ward's rule has merged them down to `count`."""
    centres, sizes = centres.copy(), sizes.copy()
    _merge(centres, sizes, count, np.empty(len(sizes)), np.full(len(sizes), -1))
    return centres[sizes > 0], sizes[sizes > 0]


class Separation(NamedTuple):
    """`variety` is the chance that two blocks of a recording differ in kind."""

    silhouette: float
    variety: float


def separation(points: Floats, windows: Floats, kinds: Ints, recordings: Ints) -> Separation:
    """How well the kinds are told apart, by a held-back silhouette.

    A window is compared with its kind's mean without the blocks within a window of it. So a kind
    must foretell time that it was not made from, and the pieces of a slow drift do badly.
    """
    sizes, blocks = np.bincount(kinds), np.arange(len(points))
    # In the order of kind and then time, the near blocks of one kind are neighbours.
    order = np.argsort(kinds, kind="stable")
    keys = kinds * 2 * (len(points) + WINDOW) + blocks
    first, last = (np.searchsorted(keys[order], keys + by) for by in (-WINDOW, WINDOW + 1))
    sums = running_sums(points[order])
    totals = np.diff(sums[np.append(0, sizes.cumsum())], axis=0)
    left = sizes[kinds] - (last - first)
    errors = windows - (totals[kinds] - sums[last] + sums[first]) / np.maximum(left, 1)[:, None]
    others = squared_distances(windows, totals / sizes[:, None])
    others[blocks, kinds] = np.inf
    ratios = np.vecdot(errors, errors) / (others.min(axis=1) + 1e-12)
    silhouette = np.where(left > 0, 1 - np.sqrt(ratios), 0)
    counts = crossed(recordings, kinds)
    alike = (counts**2 / np.maximum(counts.sum(axis=1, keepdims=True), 1)).sum() / len(kinds)
    return Separation(float(silhouette.clip(-1).mean()), float(1 - alike))


def stabilities(
    points: Floats, windows: Floats, kinds: Ints, is_early: Bools, tuning: StateTuning
) -> Floats:
    """For each kind, the F1 with which states found afresh in one half find it in the other."""
    foretold = np.full(len(kinds), kinds.max() + 1)
    for own in (is_early, ~is_early):
        if min(own.sum(), (~own).sum()) >= WINDOW:
            count = max(int(np.count_nonzero(np.bincount(kinds[own]) >= WINDOW)), 1)
            half = with_exactly(count, points[own], windows[own], tuning)
            names = crossed(half.kinds, kinds[own]).argmax(axis=1)
            foretold[~own] = names[_decoded(points[~own], half.centres, half.misfit, tuning)]
    sizes = np.bincount(kinds)
    hits = np.bincount(kinds, kinds == foretold)
    return np.asarray(
        2 * hits / (sizes + np.bincount(foretold, minlength=len(sizes))[: len(sizes)])
    )


def crossed(one: Ints, other: Ints) -> Ints:
    """How often each number of `one` goes with each of `other`."""
    rows, columns = one.max() + 1, other.max() + 1
    return np.bincount(one * columns + other, minlength=rows * columns).reshape(rows, columns)


def gains_of(points: Floats, centres: Floats) -> Floats:
    """Points x kinds: minus half the squared distance, but for a term that all kinds share."""
    return np.asarray(points @ centres.T - (centres**2).sum(axis=1) / 2)


def _decoded(points: Floats, centres: Floats, misfit: float, tuning: StateTuning) -> Ints:
    cost = tuning.switch_cost * WINDOW * misfit
    return kinds_of_frames(cover(gains_of(points, centres), WINDOW, None, cost))


@kernel(_nrt=False, vector_math=True)
def _merge(centres: Floats, sizes: Floats, count: int, costs: Floats, partners: Ints) -> None:
    """A merged centre gets the size 0. No merge makes another cheaper, so `costs` stay bounds."""
    for one in range(len(sizes)):
        costs[one] = -1.0
    left = len(sizes)
    while left > count:
        best = 0
        for one in range(len(sizes)):
            if costs[one] < costs[best]:
                best = one
        gone = partners[best]
        if gone < 0:  # its cheapest merge is not known
            costs[best] = np.inf
            for other in range(len(sizes)):
                if other != best and sizes[other] > 0:
                    cost = 0.0
                    for axis in range(centres.shape[1]):
                        cost += (centres[best, axis] - centres[other, axis]) ** 2
                    cost *= sizes[best] * sizes[other] / (sizes[best] + sizes[other])
                    if cost < costs[best]:
                        costs[best], partners[best] = cost, other
            continue
        share = sizes[gone] / (sizes[best] + sizes[gone])
        for axis in range(centres.shape[1]):
            centres[best, axis] += share * (centres[gone, axis] - centres[best, axis])
        sizes[best] += sizes[gone]
        sizes[gone], costs[gone] = 0.0, np.inf
        for one in range(len(sizes)):
            if partners[one] == best or partners[one] == gone:
                partners[one] = -1
        left -= 1
