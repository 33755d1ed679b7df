"""A study as a whole: do people who were together score higher than those who were not?

False pairs join one role of a session to the other role of another, both from their start. So
whatever all sessions share, such as a protocol, is in the false pairs too.
"""

from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.synchrony.coupling import effect_size_of, p_value_of

_LARGEST_POOL = 20  # sessions that swap partners, so that the work grows as the study does
_PERMUTATIONS = 9999


class StudyTest(NamedTuple):
    """`auc` is the chance that a true pair scores above a false one of its pool."""

    auc: float
    effect_size: float
    p_value: float


def pools_of(sessions: int, rng: np.random.Generator) -> list[Ints]:
    pools = np.array_split(rng.permutation(sessions), -(-sessions // _LARGEST_POOL))
    return [np.sort(pool) for pool in pools]


def partner_p_values(scores: Floats) -> list[tuple[float, float]]:
    """Of each true pair on the diagonal against its members' false pairs; the lowest possible."""
    p_values = []
    for own, score in enumerate(scores.diagonal()):
        others = np.delete([scores[own], scores[:, own]], own, axis=1).ravel()
        others = others[~np.isnan(others)]
        p_values.append((p_value_of(others >= score), p_value_of(others > np.inf)))
    return p_values


def study_test(pools: list[Floats], rng: np.random.Generator) -> StudyTest:
    """A permutation test of the true pairs' ranks, in which partners change within each pool."""
    real, by_chance, wins = 0.0, np.zeros(_PERMUTATIONS), []
    for scores in pools:
        count, is_known = len(scores), ~np.isnan(scores)
        known = np.sort(scores[is_known])
        ranks = (known.searchsorted(scores) + known.searchsorted(scores, "right")) / 2
        ranks = np.where(is_known, ranks / len(known), 0.5)
        partners = rng.permuted(np.tile(np.arange(count), (_PERMUTATIONS, 1)), axis=1)
        real += ranks.trace()
        by_chance += ranks[np.arange(count), partners].sum(axis=1)
        false = scores[is_known & ~np.eye(count, dtype=bool)]
        wins.append((np.sign(scores.diagonal()[:, None] - false).ravel() + 1) / 2)
    compared = np.concatenate(wins)
    return StudyTest(
        float(compared.mean()) if len(compared) else np.nan,
        effect_size_of(real, by_chance),
        p_value_of(by_chance >= real - 1e-9),
    )
