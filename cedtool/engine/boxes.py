"""The range of each bin over a stored cell, and the distance that two such boxes imply.

Boxes hold square roots for `hellinger` and `kl`.
"""

import numpy as np
from numpy.typing import NDArray

from cedtool.core.arrays import Floats, Floats32
from cedtool.engine.affine_forms import bin_ranges, rounding_margin
from cedtool.engine.compiling import inlined
from cedtool.engine.lanes import (
    WIDTH,
    load_range,
    maximum,
    minimum,
    sqrt,
    store_range,
    to_float32,
    total,
)
from cedtool.engine.measures import ABSOLUTE, CHI2, HELLINGER, KL, SQUARE
from cedtool.engine.objective import Objective

Boxes = NDArray[np.uint32]


@inlined
def fit_box(objective: Objective, summary: Floats, form: Floats32, boxes: Boxes, slot: int) -> None:
    for k in range(0, boxes.shape[1], WIDTH):
        low, high = bin_ranges(objective, summary, form, k)
        if objective.family in (HELLINGER, KL):
            low, high = sqrt(low), sqrt(high)
        store_range(boxes, (slot, k), low, high)


@inlined
def box_bound(objective: Objective, boxes: Boxes, a: int, b: int) -> float:
    """From the gaps between two boxes, or from how little weight they can share."""
    family = objective.family
    if family == ABSOLUTE:
        gaps, shared = _compare(ABSOLUTE, boxes, a, b)
    elif family == CHI2:
        gaps, shared = _compare(CHI2, boxes, a, b)
    else:
        gaps, shared = _compare(SQUARE, boxes, a, b)
    margin = rounding_margin(boxes.shape[1])
    bound = gaps * (1 - margin) if gaps < np.inf else 0.0
    if objective.normalised and (family != SQUARE or objective.on_sphere):
        bound = max(bound, 2 - 2 * shared * (1 + margin))
    return bound * (4.0 if family == KL else objective.scale)  # kl is at least 4 hellinger


@inlined
def _compare(family: np.int64, boxes: Boxes, a: int, b: int) -> tuple[float, float]:
    gaps = shared = to_float32(0.0)
    for k in range(0, boxes.shape[1], WIDTH):
        low_a, high_a = load_range(boxes, (a, k))
        low_b, high_b = load_range(boxes, (b, k))
        upper, lower = maximum(low_a, low_b), minimum(high_a, high_b)
        gap = maximum(upper - lower, 0.0)
        if family == ABSOLUTE:
            gaps += gap
            shared += lower
        elif family == CHI2:
            gaps += gap * gap / (upper + lower + 1e-30)
            shared += 2.0 * high_a * high_b / (high_a + high_b + 1e-30)
        else:
            gaps += gap * gap
            shared += high_a * high_b
    return total(gaps), total(shared)
