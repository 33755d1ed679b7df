"""All histograms of a cell as one affine form, as in affine arithmetic.

Each histogram is CENTRE + x BY_START + y BY_END, plus or minus z SLACK in each bin. Here (x, y) are
the segment's coordinates (see `cells.py`), and z is 1 + x - y, or 1 for counts. The error of a
bound on this form shrinks with the square of the cell's width, and that on a box only with the
width. Forms are not stored, as making one from two linear fits is faster than fetching it.
"""

import math

import numpy as np

from cedtool.core.arrays import Floats, Floats32
from cedtool.engine.cells import (
    CORNERS,
    LEAST_Z,
    MIDDLE_END,
    MIDDLE_START,
    MOST_X,
    MOST_Y,
    MOST_Z,
    X,
    Y,
    unpack,
)
from cedtool.engine.compiling import inlined, internal
from cedtool.engine.lanes import (
    WIDTH,
    Lanes,
    load,
    magnitude,
    maximum,
    minimum,
    store,
    to_float32,
    total,
)
from cedtool.engine.linear_fits import (
    RESIDUAL_MIDDLE,
    RESIDUAL_RADIUS,
    RISE,
    FitCache,
    LinearFits,
    fit_of,
)
from cedtool.engine.measures import ABSOLUTE, KL, LOG_FLOOR
from cedtool.engine.objective import Objective
from cedtool.engine.segments import Segments

# Rows of a form. RADIUS is the farthest that a bin lies from CENTRE. LEAST and MOST are the paper's
# limits on each bin, from the shortest and the longest segment. SLOPE and STEEPNESS are scratch:
# the sum of the planes over the form, and that of their absolute values.
CENTRE, BY_START, BY_END, SLACK, RADIUS, LEAST, MOST, SLOPE, STEEPNESS = range(9)
FORM_ROWS = 9

_FLOAT32_ERROR = 2.0**-24


@inlined
def rounding_margin(bins: int) -> float:
    """The largest relative error of a float32 sum over the bins, with that of its terms."""
    return (bins // WIDTH + 20) * _FLOAT32_ERROR


@internal
def fill_form(
    segments: Segments,
    fits: LinearFits,
    cache: FitCache,
    objective: Objective,
    key: int,
    summary: Floats,
    form: Floats32,
    with_limits: np.bool_,
) -> tuple[float, float]:
    """Fill `form` for a `tightest_key`. Returns the slack due to its starts, and to its ends."""
    start_level, starts, end_level, ends = unpack(key)
    before_starts, start_line, start_mass = fit_of(segments, fits, cache, starts, start_level, 0)
    before_ends, end_line, end_mass = fit_of(segments, fits, cache, ends, end_level, 1)
    normalising = 1.0 if objective.normalised else 0.0  # a longer segment lowers every share
    per_mass = 1 / (summary[MIDDLE_END] - summary[MIDDLE_START]) if normalising else 1.0
    into_starts = (summary[MIDDLE_START] - segments.prefixes.mass[starts]) * per_mass
    into_ends = (summary[MIDDLE_END] - segments.prefixes.mass[ends]) * per_mass
    start_mass, end_mass = start_mass * per_mass, end_mass * per_mass

    # The slack also covers float32 rounding, here and in the sums that the bounds will take.
    most_x, most_y, most_z = summary[MOST_X], summary[MOST_Y], summary[MOST_Z]
    margin = rounding_margin(form.shape[1]) / summary[LEAST_Z]
    centre_error = margin * (1 + normalising * (most_x + most_y))
    start_error = margin * (2 * abs(into_starts) + 2 * start_mass + most_x) * most_z
    end_error = margin * (2 * abs(into_ends) + 2 * end_mass + most_y) * most_z
    start_error += centre_error * (abs(into_starts) + start_mass)
    end_error += centre_error * (abs(into_ends) + end_mass)
    from_starts = from_ends = to_float32(0.0)
    for k in range(0, form.shape[1], WIDTH):
        start_slope, end_slope = load(start_line, (RISE, k)), load(end_line, (RISE, k))
        start_radius, end_radius = (
            load(start_line, (RESIDUAL_RADIUS, k)),
            load(end_line, (RESIDUAL_RADIUS, k)),
        )
        between = to_float32((load(before_ends, k) - load(before_starts, k)) * per_mass)
        gained = into_ends * end_slope + end_mass * load(end_line, (RESIDUAL_MIDDLE, k))
        lost = into_starts * start_slope + start_mass * load(start_line, (RESIDUAL_MIDDLE, k))
        centre = between + (gained - lost)
        slack = start_mass * start_radius + start_error * start_slope
        slack += end_mass * end_radius + end_error * end_slope
        slack += centre_error * magnitude(between)
        by_start, by_end = normalising * centre - start_slope, end_slope - normalising * centre
        _store_form(form, k, centre, by_start, by_end, slack)
        from_starts, from_ends = from_starts + start_radius, from_ends + end_radius
        if with_limits:
            head, tail = start_mass * start_slope, end_mass * end_slope
            error = margin * (magnitude(between) + head + tail)
            least, most = between - head - error, between + tail + error
            _store_limits(form, k, summary[LEAST_Z] * least, most_z * most)
    if objective.on_sphere:
        _project_on_sphere(summary, form)
    if with_limits or objective.family in (ABSOLUTE, KL):
        _fill_radius(summary, form)
    if objective.family == KL:
        _raise_to_floor(summary, form)
    return start_mass * total(from_starts), end_mass * total(from_ends)


@inlined
def _store_form(
    form: Floats32, k: int, centre: Lanes, by_start: Lanes, by_end: Lanes, slack: Lanes
) -> None:
    store(form, (CENTRE, k), centre)
    store(form, (BY_START, k), by_start)
    store(form, (BY_END, k), by_end)
    store(form, (SLACK, k), slack)


@internal
def _fill_radius(summary: Floats, form: Floats32) -> None:
    most_x, most_y, most_z = summary[MOST_X], summary[MOST_Y], summary[MOST_Z]
    for k in range(0, form.shape[1], WIDTH):
        moved = most_x * magnitude(load(form, (BY_START, k)))
        moved += most_y * magnitude(load(form, (BY_END, k)))
        store(form, (RADIUS, k), moved + most_z * load(form, (SLACK, k)))


@inlined
def _store_limits(form: Floats32, k: int, least: Lanes, most: Lanes) -> None:
    store(form, (LEAST, k), least)
    store(form, (MOST, k), most)


@inlined
def bin_ranges(
    objective: Objective, summary: Floats, form: Floats32, k: int
) -> tuple[Lanes, Lanes]:
    """The least and the most of each bin, for a form that was filled `with_limits`."""
    by_start, by_end = load(form, (BY_START, k)), load(form, (BY_END, k))
    least = most = summary[X] * by_start + summary[Y] * by_end
    for corner in range(1, CORNERS):
        offset = summary[X + corner] * by_start + summary[Y + corner] * by_end
        least, most = minimum(least, offset), maximum(most, offset)
    centre, slack = load(form, (CENTRE, k)), summary[MOST_Z] * load(form, (SLACK, k))
    low = maximum(centre + least - slack, load(form, (LEAST, k)))
    high = minimum(centre + most + slack, load(form, (MOST, k)))
    low = maximum(low, LOG_FLOOR if objective.family == KL else 0.0)
    high = minimum(high, 1.0 if objective.normalised else math.inf)
    return low, maximum(high, low)


@internal
def _project_on_sphere(summary: Floats, form: Floats32) -> None:
    """Turn a form for p into one for p / |p|, which `cosine` compares.

    With p = (1 + a) c + d, and d at right angles to the centre c, that is (m c + k d) / |c|,
    where m = (1 + |d|^2 / |(1 + a) c|^2)^(-1/2) and k = m / (1 + a) are both near 1.
    """
    squares = starts = ends = slacks = slack_squares = xx = xy = yy = to_float32(0.0)
    for k in range(0, form.shape[1], WIDTH):
        centre, slack = load(form, (CENTRE, k)), load(form, (SLACK, k))
        by_start, by_end = load(form, (BY_START, k)), load(form, (BY_END, k))
        squares += centre * centre
        starts, ends = starts + centre * by_start, ends + centre * by_end
        slacks, slack_squares = slacks + magnitude(centre) * slack, slack_squares + slack * slack
        xx, xy, yy = xx + by_start * by_start, xy + by_start * by_end, yy + by_end * by_end
    squared, margin = total(squares), rounding_margin(form.shape[1])
    start_share, end_share = total(starts) / squared, total(ends) / squared
    slack_share = total(slacks) / squared
    along = across = rounding = 0.0  # the most of |a| and of |d / c|^2, and their rounding
    for corner in range(CORNERS):
        x, y = summary[X + corner], summary[Y + corner]
        a, apart = (
            x * start_share + y * end_share,
            (x * x * total(xx) + y * y * total(yy)) / squared,
        )
        along, across = (
            max(along, abs(a)),
            max(across, apart + 2 * x * y * total(xy) / squared - a * a),
        )
        rounding = max(rounding, margin * (1 + 4 * apart))
    along += summary[MOST_Z] * slack_share + rounding
    if not along < 0.9:  # too wide for the series: every bin may be anything from 0 to 1
        for k in range(0, form.shape[1], WIDTH):
            half, zero = to_float32(0.5), to_float32(0.0)
            _store_form(form, k, half, zero, zero, half * (1.01 / summary[LEAST_Z]))
            _store_limits(form, k, zero, to_float32(1.0))
        return
    across = math.sqrt(across + rounding) + summary[MOST_Z] * math.sqrt(
        total(slack_squares) / squared
    )
    least_m = 1 / math.sqrt(1 + (across / (1 - along)) ** 2.0) - 2 * rounding
    least_k, most_k = least_m / (1 + along), (1 + 2 * rounding) / (1 - along)
    factor, per_z = 1 / math.sqrt(squared), 1 / summary[LEAST_Z]
    radial = most_k * slack_share + per_z * ((1 - least_m) / 2 + 2 * rounding * most_k)
    stretch = per_z * max(most_k - 1, 1 - least_k)
    for k in range(0, form.shape[1], WIDTH):
        centre = factor * load(form, (CENTRE, k))
        by_start = factor * load(form, (BY_START, k)) - start_share * centre
        by_end = factor * load(form, (BY_END, k)) - end_share * centre
        moved = summary[MOST_X] * magnitude(by_start) + summary[MOST_Y] * magnitude(by_end)
        slack = (
            factor * most_k * load(form, (SLACK, k)) + radial * magnitude(centre) + stretch * moved
        )
        _store_form(form, k, (1 + least_m) / 2 * centre, by_start, by_end, slack)
        least, most = load(form, (LEAST, k)), load(form, (MOST, k))
        _store_limits(form, k, factor * least_k * least, factor * most_k * most)


@internal
def _raise_to_floor(summary: Floats, form: Floats32) -> None:
    """Turn a form for p into one for `max(p, LOG_FLOOR)`, on which `kl` is convex and no larger."""
    per_z = 1 / summary[LEAST_Z]
    error = rounding_margin(form.shape[1]) * LOG_FLOOR
    for k in range(0, form.shape[1], WIDTH):
        centre, radius = load(form, (CENTRE, k)), load(form, (RADIUS, k))
        least = maximum(LOG_FLOOR - centre - radius, 0.0)
        most = minimum(maximum(LOG_FLOOR - centre + radius, 0.0), LOG_FLOOR)
        store(form, (CENTRE, k), centre + 0.5 * (most + least))
        half_range = 0.5 * magnitude(most - least) + error
        store(form, (SLACK, k), load(form, (SLACK, k)) + per_z * half_range)
