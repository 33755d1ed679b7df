"""Which surrogates to search, and how real matches compare with theirs.

A p-value is uniform by chance only if the real search is one among equals. So shifts cover the
whole circle, the small ones too, and the real search counts among the searches.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.engine.objective import TOLERANCE
from cedtool.synchrony.band import Listing

Choice = tuple[int, ...]  # one number for each recording of a session


def circular_shifts(
    size: int, period: int, step: int, count: int, rng: np.random.Generator
) -> list[Choice]:
    """Up to `count` shifts of `size` recordings. With no shift, they divide the circle evenly."""
    places = period // step
    count = min(count, places - 1)
    even = np.rint(np.arange(1, count + 1) * places / (count + 1)).astype(int) * step
    columns = [rng.permutation(even).tolist() for _ in range(size - 1)]
    return [(0, *row) for row in zip(*columns, strict=True)]


def false_groups_of_each(sessions: int, size: int) -> int:
    """The groups with one member from a given session, and no two from the same."""
    return size * math.perm(sessions - 1, size - 1)


def false_groups(
    sessions: int, size: int, count: int, rng: np.random.Generator
) -> list[list[Choice]]:
    """For each session, up to `count` such groups, each as the session that fills each role.

    The sessions sit in a ring and all take partners at the same distances, so that a group serves
    the session of each of its members.
    """
    ring = rng.permutation(sessions)
    wanted, possible = -(-count // size), math.perm(sessions - 1, size - 1)
    if possible <= 2 * wanted:
        patterns = list(itertools.permutations(range(1, sessions), size - 1))
        patterns = [patterns[index] for index in rng.permutation(possible)[:wanted]]
    else:
        drawn: dict[Choice, None] = {}
        while len(drawn) < wanted:
            drawn[tuple(1 + rng.choice(sessions - 1, size - 1, replace=False))] = None
        patterns = list(drawn)
    distances = np.array([(0, *pattern) for pattern in patterns], int).reshape(-1, size)
    from_each_role = (distances[:, None] - distances[:, :, None]).reshape(-1, size)[:count]
    return [
        list(map(tuple, ring[(seat + from_each_role) % sessions].tolist()))
        for seat in np.argsort(ring)
    ]


def against_chance(
    real: Listing, surrogates: Sequence[Listing], same_recordings: bool
) -> tuple[Floats, Floats]:
    """Each real match's p-value and effect size, against the best match of every surrogate.

    A small shift finds the real matches again. So of equal scores the smaller lag wins, and with
    `same_recordings` the better real matches are set aside in the surrogates (a step-down test).
    """
    p_values, effects = np.full((2, len(real.scores)), np.nan)
    if not surrogates:
        return p_values, effects
    # Each list ends with its floor, which stands for whatever it does not hold.
    width = 1 + max(len(one.scores) for one in surrogates)
    scores = np.repeat([[one.floor] for one in surrogates], width, axis=1)
    spreads = np.zeros(scores.shape, int)
    spans = np.zeros((*scores.shape, *real.spans.shape[1:]), int)
    for row, one in enumerate(surrogates):
        own = row, slice(len(one.scores))
        scores[own], spreads[own], spans[own] = one.scores, np.ptp(one.lags, axis=1), one.spans
    is_new: Bools = np.ones(scores.shape, bool)
    is_floor = spans[..., 0, 0] == spans[..., 0, 1]
    for index, score in enumerate(real.scores):
        best = np.arange(len(scores)), is_new.argmax(axis=1)
        is_nearer = spreads[best] <= np.ptp(real.lags[index])
        is_as_good = scores[best] >= score + np.where(is_nearer, -TOLERANCE, TOLERANCE)
        p_values[index] = p_value_of(is_as_good)
        effects[index] = _effect_size(score, scores[best])
        if same_recordings:
            is_new &= is_floor | ~_overlap(spans, real.spans[index])
    return np.maximum.accumulate(p_values), effects


def finds_again(surrogate: Listing, real: Listing) -> bool:
    return bool(_overlap(surrogate.spans[:, None], real.spans).any())


def _overlap(one: Ints, other: Ints) -> Bools:
    """Whether matches overlap in every track."""
    return np.asarray(((one[..., 0] < other[..., 1]) & (one[..., 1] > other[..., 0])).all(axis=-1))


def p_value_of(is_as_good: Bools) -> float:
    """The share of searches that do as well as the real one, which counts among them."""
    return (1 + int(is_as_good.sum())) / (1 + len(is_as_good))


def _effect_size(score: float, by_chance: Floats) -> float:
    """Standard deviations above the mean of the surrogates that have a match."""
    by_chance = by_chance[np.isfinite(by_chance)]
    if len(by_chance) < 2 or np.ptp(by_chance) <= TOLERANCE:
        return np.nan
    return float((score - by_chance.mean()) / by_chance.std(ddof=1))
