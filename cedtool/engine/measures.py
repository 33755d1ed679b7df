"""How alike two histograms are.

Every measure is a multiple of one of five sums over bins (its family), and for `xent` and for
`intersection` on counts a term of each histogram alone; `objective.py` adds those.
"""

from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.engine.compiling import compiled, inlined, internal
from cedtool.engine.lanes import (
    WIDTH,
    Lanes,
    load,
    log,
    magnitude,
    maximum,
    padded,
    sqrt,
    total,
)

# numpy integers, as numba would compile a callee once more for each Python integer.
ABSOLUTE, SQUARE, CHI2, HELLINGER, KL = np.arange(5)

LOG_FLOOR = 1e-12


class Measure(NamedTuple):
    family: np.int64
    scale: float = 1.0
    on_sphere: bool = False  # histograms are divided by their Euclidean length


MEASURES = {
    "hellinger": Measure(HELLINGER),
    "l1": Measure(ABSOLUTE),
    "l2": Measure(SQUARE),
    "intersection": Measure(ABSOLUTE, 0.5),
    "chi2": Measure(CHI2),
    "cosine": Measure(SQUARE, 0.5, on_sphere=True),
    "kl": Measure(KL),
    "xent": Measure(KL),
}


@inlined
def bin_distances(family: np.int64, p: Lanes, q: Lanes) -> Lanes:
    """Each bin's term of the family's sum."""
    difference = p - q
    if family == HELLINGER:
        difference = sqrt(p) - sqrt(q)
    elif family == ABSOLUTE:
        return magnitude(difference)
    elif family == CHI2:
        return difference * difference / maximum(p + q, 1e-36)
    elif family == KL:
        return difference * log(maximum(p, LOG_FLOOR) / maximum(q, LOG_FLOOR))
    return difference * difference


@internal
def family_sum(family: np.int64, p: Floats, q: Floats) -> float:
    distance = 0.0
    for k in range(0, len(p), WIDTH):
        distance += total(bin_distances(family, load(p, k), load(q, k)))
    return distance


def distances(measure: str, counts: Floats, other: Floats) -> Floats:
    """From each row of `counts` to `other`, both normalised, without the entropies of `xent`."""
    return distance_matrix(measure, counts, other[None])[:, 0]


def distance_matrix(measure: str, counts: Floats, others: Floats) -> Floats:
    """`distances` to each row of `others`."""
    family, scale, on_sphere = MEASURES[measure]
    shares = np.zeros((len(counts) + len(others), padded(counts.shape[1])))
    shares[:, : counts.shape[1]] = np.vstack([counts, others])
    shares /= np.linalg.norm(shares, 2 if on_sphere else 1, axis=1, keepdims=True).clip(1e-300)
    if family == HELLINGER:  # a root for each row, in place of two for each pair
        family, shares = SQUARE, np.sqrt(shares)
    sums = np.empty((len(counts), len(others)))
    _fill_sums(family, shares[: len(counts)], shares[len(counts) :], sums)
    return scale * sums


@compiled
def _fill_sums(family: np.int64, rows: Floats, columns: Floats, sums: Floats) -> None:
    for i in range(len(rows)):
        for j in range(len(columns)):
            sums[i, j] = family_sum(family, rows[i], columns[j])
