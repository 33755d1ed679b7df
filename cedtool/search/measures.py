"""How alike two histograms are.

Every measure is a multiple of one of five sums over bins (its family), and for `xent` and for
`intersection` on counts a term of each histogram alone; `objective.py` adds those.
"""

import math
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.search.compiling import inlined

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
def floored_log(value: float) -> float:
    return math.log(max(value, LOG_FLOOR))


@inlined
def bin_distances(family: np.int64, p: Floats, q: Floats, out: Floats) -> float:
    """Write each bin's term of the family's sum to `out`, and return the sum."""
    bins = range(len(p))
    if family == HELLINGER:
        for k in bins:
            out[k] = (math.sqrt(p[k]) - math.sqrt(q[k])) ** 2
    elif family == ABSOLUTE:
        for k in bins:
            out[k] = abs(p[k] - q[k])
    elif family == SQUARE:
        for k in bins:
            out[k] = (p[k] - q[k]) ** 2
    elif family == CHI2:
        for k in bins:
            out[k] = (p[k] - q[k]) ** 2 / max(p[k] + q[k], 1e-300)
    else:
        for k in bins:
            out[k] = (p[k] - q[k]) * math.log(max(p[k], LOG_FLOOR) / max(q[k], LOG_FLOOR))
    total = 0.0
    for k in bins:
        total += out[k]
    return total
