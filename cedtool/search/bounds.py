"""Lower bounds on the distance between the histograms of two cells."""

import numpy as np

from cedtool.core.arrays import Floats, Floats32
from cedtool.search.cells import ANCHOR, BY_END, BY_START, CENTRE, HIGH, LOG_ANCHOR, LOW, SLACK
from cedtool.search.compiling import inlined, internal
from cedtool.search.enclosure import rounding_margin
from cedtool.search.measures import ABSOLUTE, CHI2, HELLINGER, KL, SQUARE
from cedtool.search.objective import Objective

_ZERO, _TINY, _ONE, _TWO = np.array([0, 1e-30, 1, 2], np.float32)

# A plane's value at a cell's centre, its change with x and with y, and its most change with z.
AT_CENTRE, WITH_X, WITH_Y, WITH_Z = range(4)


@inlined
def box_bound(objective: Objective, vectors: Floats32, a: int, b: int) -> float:
    """From the gaps between two boxes, or from how little weight they can share."""
    family = objective.family
    if family == ABSOLUTE:
        gaps, shared = _compare_boxes(ABSOLUTE, vectors, a, b)
    elif family == CHI2:
        gaps, shared = _compare_boxes(CHI2, vectors, a, b)
    else:
        gaps, shared = _compare_boxes(SQUARE, vectors, a, b)
    margin = rounding_margin(vectors.shape[2])
    bound = gaps * (1 - margin)
    if objective.normalised and (family != SQUARE or objective.on_sphere):
        bound = max(bound, 2 - 2 * shared * (1 + margin))
    return bound * (4.0 if family == KL else objective.scale)  # kl is at least 4 hellinger


@inlined
def _compare_boxes(family: np.int64, vectors: Floats32, a: int, b: int) -> tuple[float, float]:
    gaps = shared = _ZERO
    for k in range(vectors.shape[2]):
        high_a, high_b = vectors[a, HIGH, k], vectors[b, HIGH, k]
        upper, lower = max(vectors[a, LOW, k], vectors[b, LOW, k]), min(high_a, high_b)
        gap = max(upper - lower, _ZERO)
        if family == ABSOLUTE:
            gaps += gap
            shared += lower
        elif family == CHI2:
            gaps += gap * gap / (upper + lower + _TINY)
            shared += _TWO * high_a * high_b / (high_a + high_b + _TINY)
        else:
            gaps += gap * gap
            shared += high_a * high_b
    return float(gaps), float(shared)


@inlined
def anchor_distance(objective: Objective, vectors: Floats32, a: int, b: int) -> float:
    """The distance between the middles of two squares: an estimate, and no bound."""
    total, bins = _ZERO, range(vectors.shape[2])
    p, q = vectors[a, ANCHOR], vectors[b, ANCHOR]
    if objective.family == ABSOLUTE:
        for k in bins:
            total += abs(p[k] - q[k])
    elif objective.family == CHI2:
        for k in bins:
            total += (p[k] - q[k]) * (p[k] - q[k]) / (p[k] + q[k])
    elif objective.family == KL:
        for k in bins:
            total += (p[k] - q[k]) * (vectors[a, LOG_ANCHOR, k] - vectors[b, LOG_ANCHOR, k])
    else:
        for k in bins:
            total += (p[k] - q[k]) * (p[k] - q[k])
    return float(total) * objective.scale


@internal
def add_plane(
    family: np.int64, vectors: Floats32, a: int, b: int, shrink: float, on_a: Floats, on_b: Floats
) -> None:
    """Add to `on_a` and `on_b` the two halves of a plane that lies below the family's sum.

    The plane touches the sum where the two anchors are drawn together to `shrink` of their
    separation, which is the best choice for proving a distance of `shrink^2` of theirs.
    """
    if family == HELLINGER:
        _add_plane(HELLINGER, vectors, a, b, np.float32(shrink), on_a, on_b)
    elif family == ABSOLUTE:
        _add_plane(ABSOLUTE, vectors, a, b, np.float32(shrink), on_a, on_b)
    elif family == SQUARE:
        _add_plane(SQUARE, vectors, a, b, np.float32(shrink), on_a, on_b)
    elif family == CHI2:
        _add_plane(CHI2, vectors, a, b, np.float32(shrink), on_a, on_b)
    else:
        _add_plane(KL, vectors, a, b, np.float32(shrink), on_a, on_b)


@inlined
def _add_plane(
    family: np.int64,
    vectors: Floats32,
    a: int,
    b: int,
    shrink: np.float32,
    on_a: Floats,
    on_b: Floats,
) -> None:
    """A bin's term is `(p - q)^2 / V(p, q)` with V concave, so for any n it is at least
    `2 n (p - q) - n^2 V`, and V is at most its tangent plane at the anchors.
    """
    centres = x_a = y_a = z_a = x_b = y_b = z_b = _ZERO
    for k in range(vectors.shape[2]):
        p, q = vectors[a, ANCHOR, k], vectors[b, ANCHOR, k]
        constant = _ZERO
        if family == HELLINGER:  # the anchors are square roots
            n = shrink * (p - q) / (p + q)
            curve = n * shrink * (p - q) / (p * q)
            slope_a, slope_b = _TWO * n - curve * q, -_TWO * n - curve * p
        elif family == ABSOLUTE:  # any slope from -1 to 1 will do; less where the sign is in doubt
            doubt = vectors[a, SLACK, k] + vectors[b, SLACK, k] + _TINY
            slope_a = min(max((p - q) / doubt, -_ONE), _ONE)
            slope_b = -slope_a
        elif family == SQUARE:
            n = shrink * (p - q)
            slope_a, slope_b, constant = _TWO * n, -_TWO * n, -n * n
        elif family == CHI2:
            n = shrink * (p - q) / (p + q)
            slope_a, slope_b = (_TWO - n) * n, (-_TWO - n) * n
        else:
            log_ratio = vectors[a, LOG_ANCHOR, k] - vectors[b, LOG_ANCHOR, k]
            slope_a = shrink * (_TWO * log_ratio - shrink * (log_ratio - (p - q) / p))
            slope_b = shrink * (shrink * (log_ratio - (p - q) / q) - _TWO * log_ratio)
        centres += slope_a * vectors[a, CENTRE, k] + slope_b * vectors[b, CENTRE, k] + constant
        x_a += slope_a * vectors[a, BY_START, k]
        y_a += slope_a * vectors[a, BY_END, k]
        z_a += abs(slope_a) * vectors[a, SLACK, k]
        x_b += slope_b * vectors[b, BY_START, k]
        y_b += slope_b * vectors[b, BY_END, k]
        z_b += abs(slope_b) * vectors[b, SLACK, k]
    on_a[AT_CENTRE] += centres
    on_a[WITH_X] += x_a
    on_a[WITH_Y] += y_a
    on_a[WITH_Z] += z_a
    on_b[WITH_X] += x_b
    on_b[WITH_Y] += y_b
    on_b[WITH_Z] += z_b
