"""Lower bounds on the distance between the histograms of two affine forms.

The distance is convex, so it lies above each of its tangent planes. The best plane touches where
the two forms come closest. `tangent_points.py` looks for that point, with the curvature from here.
"""

import numpy as np

from cedtool.core.arrays import Floats, Floats32
from cedtool.engine.affine_forms import (
    BY_END,
    BY_START,
    CENTRE,
    RADIUS,
    SLACK,
    SLOPE,
    STEEPNESS,
    rounding_margin,
)
from cedtool.engine.cells import LEAST_Z, MOST_X, MOST_Y, MOST_Z
from cedtool.engine.compiling import inlined, internal
from cedtool.engine.lanes import (
    WIDTH,
    Lanes,
    load,
    log,
    magnitude,
    maximum,
    minimum,
    sqrt,
    store,
    to_float32,
    total,
)
from cedtool.engine.measures import ABSOLUTE, CHI2, HELLINGER, KL, SQUARE
from cedtool.engine.objective import NO_MERIT, Objective
from cedtool.engine.summaries import Forest

# A row for each segment: the plane's value at the form's centre, its change with x and with y, the
# most that the slack takes off, how much less it takes off the cost than off the distance and the
# reward apart, and the coordinates at which the plane touches.
AT_CENTRE, WITH_X, WITH_Y, WITH_SLACK, CANCELLED, AT_X, AT_Y = range(7)
PLANE_COLUMNS = 7

_TINY = 1e-18
_LEAST_OF_CENTRE = 0.1  # near 0 the tangents of most measures turn vertical
_KINK_WIDTH = 0.1  # the share of the radius over which the kink of |p - q| is smoothed


@internal
def add_plane(objective: Objective, forms: Floats32, a: int, b: int, planes: Floats) -> None:
    """Add a plane below the distance to each form's SLOPE. Pairs come by `b`, then by `a < b`."""
    # A merit also draws on the slack, so only half of it is taken to lower the distance.
    family, pull = objective.family, 1.0 if objective.merit == NO_MERIT else 0.5
    if family == HELLINGER:
        _choose_slopes(HELLINGER, forms, a, b, planes, pull)
    elif family == ABSOLUTE:
        _choose_slopes(ABSOLUTE, forms, a, b, planes, pull)
    elif family == SQUARE:
        _choose_slopes(SQUARE, forms, a, b, planes, pull)
    elif family == CHI2:
        _choose_slopes(CHI2, forms, a, b, planes, pull)
    else:
        _choose_slopes(KL, forms, a, b, planes, pull)


@internal
def project_plane(forest: Forest, slot: int, form: Floats32, plane: Floats) -> None:
    """Fill a row of `planes` from the form's SLOPE.

    The same residual moves a histogram for all its pairs and for its reward. Where their slopes
    disagree, it cannot lower them all. That holds for the slack less its allowance for rounding.
    """
    summary, rewards = forest.cells.summaries[slot], forest.cells.reward_slopes
    scale, most_x, most_y = forest.objective.scale, summary[MOST_X], summary[MOST_Y]
    margin = 2 * rounding_margin(form.shape[1]) * summary[MOST_Z] / summary[LEAST_Z]
    centres = starts = ends = slacks = cancelled = to_float32(0.0)
    for k in range(0, form.shape[1], WIDTH):
        slope, steepness = load(form, (SLOPE, k)), load(form, (STEEPNESS, k))
        centre, slack = load(form, (CENTRE, k)), load(form, (SLACK, k))
        by_start, by_end = load(form, (BY_START, k)), load(form, (BY_END, k))
        centres += slope * centre
        starts += slope * by_start
        ends += slope * by_end
        slacks += steepness * slack
        if rewards.shape[1]:
            reward = load(rewards, (slot, k))
            size = magnitude(centre) + most_x * magnitude(by_start) + most_y * magnitude(by_end)
            opposed = scale * steepness + magnitude(reward) - magnitude(scale * slope - reward)
            cancelled += opposed * maximum(slack - margin * (size + slack), 0.0)
    plane[AT_CENTRE] += total(centres)
    plane[WITH_X], plane[WITH_Y] = total(starts), total(ends)
    plane[WITH_SLACK], plane[CANCELLED] = total(slacks), total(cancelled)


@inlined
def _choose_slopes(
    family: np.int64, forms: Floats32, a: int, b: int, planes: Floats, pull: float
) -> None:
    """The gradient at the tangent point, after the slack has moved the two histograms together."""
    at_a, at_b = (planes[a, AT_X], planes[a, AT_Y]), (planes[b, AT_X], planes[b, AT_Y])
    is_moved = at_a != (0.0, 0.0) or at_b != (0.0, 0.0)
    squares = to_float32(0.0)
    for k in range(0, forms.shape[2], WIDTH):
        p, q = load(forms, (a, CENTRE, k)), load(forms, (b, CENTRE, k))
        if is_moved:
            p, q = _histogram_at(forms, a, k, at_a), _histogram_at(forms, b, k, at_b)
        slack_a, slack_b = pull * load(forms, (a, SLACK, k)), pull * load(forms, (b, SLACK, k))
        if family in (HELLINGER, KL):
            p -= _within(p - q, slack_a)
            p, q = maximum(p, _TINY), maximum(q + _within(p - q, slack_b), _TINY)
        apart = p - q - _within(p - q, slack_a + slack_b)
        if family == HELLINGER:
            p, q = sqrt(p), sqrt(q)
            n = (p - q) / (p * q)
            slope_a, slope_b = n * q, 0.0 - n * p
        elif family == ABSOLUTE:
            slope_a = _within(apart / _kink(forms, a, b, k), to_float32(1.0))
            slope_b = 0.0 - slope_a
        elif family == SQUARE:
            slope_a, slope_b = 2.0 * apart, -2.0 * apart
            squares += apart * apart
        elif family == CHI2:
            n = apart / maximum(p + q, _TINY)
            slope_a, slope_b = (2.0 - n) * n, (-2.0 - n) * n
        else:
            ratio = p / q
            slope_a, slope_b = log(ratio) + (ratio - 1.0) / ratio, 1.0 - ratio - log(ratio)
        _add_slope(forms, a, k, slope_a, b == 1)
        _add_slope(forms, b, k, slope_b, a == 0)
    if family == SQUARE:
        planes[a, AT_CENTRE] -= total(squares) * (1 + rounding_margin(forms.shape[2]))


@inlined
def _add_slope(forms: Floats32, part: int, k: int, slope: Lanes, is_first: bool) -> None:
    steepness = magnitude(slope)
    if not is_first:
        slope += load(forms, (part, SLOPE, k))
        steepness += load(forms, (part, STEEPNESS, k))
    store(forms, (part, SLOPE, k), slope)
    store(forms, (part, STEEPNESS, k), steepness)


@inlined
def _within(value: Lanes, limit: Lanes) -> Lanes:
    return minimum(maximum(value, 0.0 - limit), limit)


@inlined
def _histogram_at(forms: Floats32, part: int, k: int, at: tuple[float, float]) -> Lanes:
    centre = load(forms, (part, CENTRE, k))
    moved = at[0] * load(forms, (part, BY_START, k)) + at[1] * load(forms, (part, BY_END, k))
    return maximum(centre + moved, _LEAST_OF_CENTRE * centre)


@inlined
def _kink(forms: Floats32, a: int, b: int, k: int) -> Lanes:
    return _KINK_WIDTH * (load(forms, (a, RADIUS, k)) + load(forms, (b, RADIUS, k))) + _TINY


@internal
def add_curvature(family: np.int64, forms: Floats32, a: int, b: int, curvature: Floats) -> None:
    """Add roughly the second derivatives of the family's sum by the x and y of `a` and `b`."""
    xx_a = xy_a = yy_a = xx_b = xy_b = yy_b = xx = xy = yx = yy = to_float32(0.0)
    factor = 1.0 if family == HELLINGER else 4.0 if family == KL else 2.0
    for k in range(0, forms.shape[2], WIDTH):
        p, q = load(forms, (a, CENTRE, k)), load(forms, (b, CENTRE, k))
        if family == SQUARE:
            weight = to_float32(factor)
        elif family == ABSOLUTE:
            weight = 1.0 / (magnitude(p - q) + _kink(forms, a, b, k))
        else:
            weight = factor / maximum(p + q, _TINY)
        x_a, y_a = load(forms, (a, BY_START, k)), load(forms, (a, BY_END, k))
        x_b, y_b = load(forms, (b, BY_START, k)), load(forms, (b, BY_END, k))
        xx_a += weight * x_a * x_a
        xy_a += weight * x_a * y_a
        yy_a += weight * y_a * y_a
        xx_b += weight * x_b * x_b
        xy_b += weight * x_b * y_b
        yy_b += weight * y_b * y_b
        xx -= weight * x_a * x_b
        xy -= weight * x_a * y_b
        yx -= weight * y_a * x_b
        yy -= weight * y_a * y_b
    _add_block(curvature, a, a, total(xx_a), total(xy_a), total(xy_a), total(yy_a))
    _add_block(curvature, b, b, total(xx_b), total(xy_b), total(xy_b), total(yy_b))
    _add_block(curvature, a, b, total(xx), total(xy), total(yx), total(yy))
    _add_block(curvature, b, a, total(xx), total(yx), total(xy), total(yy))


@inlined
def _add_block(matrix: Floats, a: int, b: int, xx: float, xy: float, yx: float, yy: float) -> None:
    matrix[2 * a, 2 * b] += xx
    matrix[2 * a, 2 * b + 1] += xy
    matrix[2 * a + 1, 2 * b] += yx
    matrix[2 * a + 1, 2 * b + 1] += yy
