"""The surrogates of `discover sd`, and the p-values of real matches among theirs.

A p-value is valid only if, by chance, the real search could as well be any of the surrogates. So
shifts cover the whole circle, the small ones too, and the real search counts among the searches.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.engine.objective import TOLERANCE
from cedtool.synchrony.band import Listing
from cedtool.synchrony.coupling import effect_size_of, p_value_of

Surrogate = tuple[int, ...]  # for each role, its shift or the session that fills it


def circular_shifts(
    size: int, period: int, step: int, count: int, rng: np.random.Generator
) -> list[Surrogate]:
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
) -> list[list[Surrogate]]:
    """For each session, up to `count` such groups, each as the session that fills each role.

    The sessions are put in a random circular order, and all take their partners from the same
    numbers of places on. So one search of a group is a surrogate for each member's session.
    """
    order = rng.permutation(sessions)
    wanted, possible = -(-count // size), math.perm(sessions - 1, size - 1)
    if possible <= 2 * wanted:
        patterns = list(itertools.permutations(range(1, sessions), size - 1))
        patterns = [patterns[index] for index in rng.permutation(possible)[:wanted]]
    else:
        drawn: dict[Surrogate, None] = {}
        while len(drawn) < wanted:
            drawn[tuple(1 + rng.choice(sessions - 1, size - 1, replace=False))] = None
        patterns = list(drawn)
    distances = np.array([(0, *pattern) for pattern in patterns], int).reshape(-1, size)
    from_each_role = (distances[:, None] - distances[:, :, None]).reshape(-1, size)[:count]
    return [
        list(map(tuple, order[(place + from_each_role) % sessions].tolist()))
        for place in np.argsort(order)
    ]


def against_chance(
    real: Listing, tested: Floats, surrogates: Sequence[Listing], same_recordings: bool
) -> tuple[Floats, Floats]:
    """Each real match's p-value and effect size, against the best match of every surrogate.

    `tested` holds the scores to test. With `same_recordings`, a small shift finds a real match
    again. The two then compare by their whole scores, and if those are equal the smaller lag wins.
    Once a match has been tested, it is set aside in the surrogates (a step-down test).
    """
    p_values, effects = np.full((2, len(real.scores)), np.nan)
    if not surrogates:
        return p_values, effects
    # Each row ends with its listing's floor, the most that a match beyond the list can score.
    width = 1 + max(len(one.scores) for one in surrogates)
    scores = np.repeat([[one.floor] for one in surrogates], width, axis=1)
    spreads = np.zeros(scores.shape, int)
    spans = np.zeros((*scores.shape, *real.spans.shape[1:]), int)
    for row, one in enumerate(surrogates):
        own = row, slice(len(one.scores))
        scores[own], spreads[own], spans[own] = one.scores, np.ptp(one.lags, axis=1), one.spans
    is_new: Bools = np.ones(scores.shape, bool)
    is_floor = spans[..., 0, 0] == spans[..., 0, 1]
    order = np.argsort(-tested, kind="stable")
    for index in order:
        best = np.arange(len(scores)), is_new.argmax(axis=1)
        is_same = same_recordings & ~is_floor & _overlap(spans, real.spans[index])
        score = np.where(is_same[best], real.scores[index], tested[index])
        is_nearer = spreads[best] <= np.ptp(real.lags[index])
        is_as_good = scores[best] >= score + np.where(is_nearer, -TOLERANCE, TOLERANCE)
        p_values[index] = p_value_of(is_as_good)
        effects[index] = effect_size_of(tested[index], scores[best])
        is_new &= ~is_same
    p_values[order] = np.maximum.accumulate(p_values[order])
    return p_values, effects


def finds_again(surrogate: Listing, real: Listing) -> bool:
    return bool(_overlap(surrogate.spans[:, None], real.spans).any())


def _overlap(one: Ints, other: Ints) -> Bools:
    """Whether matches overlap in every track."""
    return np.asarray(((one[..., 0] < other[..., 1]) & (one[..., 1] > other[..., 0])).all(axis=-1))
