"""The histograms of a cell, as a flat patch with some slack.

Prefix sums follow their chords closely, so each histogram is CENTRE + x BY_START + y BY_END, give
or take z SLACK in each bin. Here z is 1 + x - y for normalised histograms, and 1 for counts.
Bounds on a patch have an error that shrinks with the square of the cell's width, where those on a
box shrink only with the width. A patch is laid from two chords faster than it could be fetched
from a table of all cells.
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
from cedtool.engine.chords import BULGE, SHARE, WOBBLE, ChordCache, Chords, look_up
from cedtool.engine.compiling import inlined, internal
from cedtool.engine.lanes import (
    WIDTH,
    Lanes,
    load,
    magnitude,
    maximum,
    minimum,
    single,
    store,
    total,
)
from cedtool.engine.measures import ABSOLUTE, KL, LOG_FLOOR
from cedtool.engine.objective import Objective
from cedtool.engine.segments import Segments

# REACH is the farthest that a histogram lies from CENTRE. LEAST and MOST are the published limits,
# from the shortest and the longest segment. SLOPE is scratch for a plane over the patch.
CENTRE, BY_START, BY_END, SLACK, REACH, LEAST, MOST, SLOPE = range(8)
PATCH_ROWS = 8


@inlined
def rounding_margin(bins: int) -> float:
    """The largest relative error of a float32 sum over the bins, with that of its terms."""
    return (bins // WIDTH + 20) * 2.0**-24


@inlined
def lay_patch(
    segments: Segments,
    chords: Chords,
    cache: ChordCache,
    objective: Objective,
    key: int,
    numbers: Floats,
    patch: Floats32,
    with_limits: np.bool_,
) -> tuple[float, float]:
    """Lay the patch of the `fitted` key. Returns the slack that its starts and its ends bring."""
    start_level, starts, end_level, ends = unpack(key)
    before_starts, start_shape, start_mass = look_up(
        segments, chords, cache, starts, start_level, 0
    )
    before_ends, end_shape, end_mass = look_up(segments, chords, cache, ends, end_level, 1)
    dilution = 1.0 if objective.normalised else 0.0  # a longer segment shrinks every bin's share
    per_mass = 1 / (numbers[MIDDLE_END] - numbers[MIDDLE_START]) if dilution else 1.0
    into_starts = (numbers[MIDDLE_START] - segments.prefixes.mass[starts]) * per_mass
    into_ends = (numbers[MIDDLE_END] - segments.prefixes.mass[ends]) * per_mass
    start_mass, end_mass = start_mass * per_mass, end_mass * per_mass

    # The slack also covers float32 rounding, here and in the sums that the bounds will take.
    most_x, most_y, most_z = numbers[MOST_X], numbers[MOST_Y], numbers[MOST_Z]
    margin = rounding_margin(patch.shape[1]) / numbers[LEAST_Z]
    centre_error = margin * (1 + dilution * (most_x + most_y))
    start_error = margin * (2 * abs(into_starts) + 2 * start_mass + most_x) * most_z
    end_error = margin * (2 * abs(into_ends) + 2 * end_mass + most_y) * most_z
    start_error += centre_error * (abs(into_starts) + start_mass)
    end_error += centre_error * (abs(into_ends) + end_mass)
    from_starts = from_ends = single(0.0)
    for k in range(0, patch.shape[1], WIDTH):
        start_slope, end_slope = load(start_shape, (SHARE, k)), load(end_shape, (SHARE, k))
        start_wobble, end_wobble = load(start_shape, (WOBBLE, k)), load(end_shape, (WOBBLE, k))
        between = single((load(before_ends, k) - load(before_starts, k)) * per_mass)
        gained = into_ends * end_slope + end_mass * load(end_shape, (BULGE, k))
        lost = into_starts * start_slope + start_mass * load(start_shape, (BULGE, k))
        centre = between + (gained - lost)
        slack = start_mass * start_wobble + start_error * start_slope
        slack += end_mass * end_wobble + end_error * end_slope
        slack += centre_error * magnitude(between)
        by_start, by_end = dilution * centre - start_slope, end_slope - dilution * centre
        _store_patch(patch, k, centre, by_start, by_end, slack)
        from_starts, from_ends = from_starts + start_wobble, from_ends + end_wobble
        if with_limits:
            head, tail = start_mass * start_slope, end_mass * end_slope
            error = margin * (magnitude(between) + head + tail)
            least, most = between - head - error, between + tail + error
            _store_limits(patch, k, numbers[LEAST_Z] * least, most_z * most)
    if objective.on_sphere:
        _project_on_sphere(numbers, patch)
    if with_limits or objective.family in (ABSOLUTE, KL):
        _measure_reach(numbers, patch)
    if objective.family == KL:
        _raise_to_floor(numbers, patch)
    return start_mass * total(from_starts), end_mass * total(from_ends)


@inlined
def _store_patch(
    patch: Floats32, k: int, centre: Lanes, by_start: Lanes, by_end: Lanes, slack: Lanes
) -> None:
    store(patch, (CENTRE, k), centre)
    store(patch, (BY_START, k), by_start)
    store(patch, (BY_END, k), by_end)
    store(patch, (SLACK, k), slack)


@internal
def _measure_reach(numbers: Floats, patch: Floats32) -> None:
    most_x, most_y, most_z = numbers[MOST_X], numbers[MOST_Y], numbers[MOST_Z]
    for k in range(0, patch.shape[1], WIDTH):
        moved = most_x * magnitude(load(patch, (BY_START, k)))
        moved += most_y * magnitude(load(patch, (BY_END, k)))
        store(patch, (REACH, k), moved + most_z * load(patch, (SLACK, k)))


@inlined
def _store_limits(patch: Floats32, k: int, least: Lanes, most: Lanes) -> None:
    store(patch, (LEAST, k), least)
    store(patch, (MOST, k), most)


@inlined
def bin_ranges(
    objective: Objective, numbers: Floats, patch: Floats32, k: int
) -> tuple[Lanes, Lanes]:
    """The least and the most of each bin, for a patch that was laid with its limits."""
    by_start, by_end = load(patch, (BY_START, k)), load(patch, (BY_END, k))
    least = most = numbers[X] * by_start + numbers[Y] * by_end
    for corner in range(1, CORNERS):
        offset = numbers[X + corner] * by_start + numbers[Y + corner] * by_end
        least, most = minimum(least, offset), maximum(most, offset)
    centre, slack = load(patch, (CENTRE, k)), numbers[MOST_Z] * load(patch, (SLACK, k))
    low = maximum(centre + least - slack, load(patch, (LEAST, k)))
    high = minimum(centre + most + slack, load(patch, (MOST, k)))
    low = maximum(low, LOG_FLOOR if objective.family == KL else 0.0)
    high = minimum(high, 1.0 if objective.normalised else math.inf)
    return low, maximum(high, low)


@internal
def _project_on_sphere(numbers: Floats, patch: Floats32) -> None:
    """Enclose p / |p| in place of p.

    With p = (1 + a) c + d, and d at right angles to the centre c, that is (m c + k d) / |c|,
    where m = (1 + |d|^2 / |(1 + a) c|^2)^(-1/2) and k = m / (1 + a) are both near 1.
    """
    squares = starts = ends = slacks = slack_squares = xx = xy = yy = single(0.0)
    for k in range(0, patch.shape[1], WIDTH):
        centre, slack = load(patch, (CENTRE, k)), load(patch, (SLACK, k))
        by_start, by_end = load(patch, (BY_START, k)), load(patch, (BY_END, k))
        squares += centre * centre
        starts, ends = starts + centre * by_start, ends + centre * by_end
        slacks, slack_squares = slacks + magnitude(centre) * slack, slack_squares + slack * slack
        xx, xy, yy = xx + by_start * by_start, xy + by_start * by_end, yy + by_end * by_end
    squared, margin = total(squares), rounding_margin(patch.shape[1])
    start_share, end_share = total(starts) / squared, total(ends) / squared
    slack_share = total(slacks) / squared
    along = across = blur = 0.0  # the most of |a| and of |d / c|^2, and their rounding
    for corner in range(CORNERS):
        x, y = numbers[X + corner], numbers[Y + corner]
        a, apart = (
            x * start_share + y * end_share,
            (x * x * total(xx) + y * y * total(yy)) / squared,
        )
        along, across = (
            max(along, abs(a)),
            max(across, apart + 2 * x * y * total(xy) / squared - a * a),
        )
        blur = max(blur, margin * (1 + 4 * apart))
    along += numbers[MOST_Z] * slack_share + blur
    if not along < 0.9:
        for k in range(0, patch.shape[1], WIDTH):
            half, zero = single(0.5), single(0.0)
            _store_patch(patch, k, half, zero, zero, half * (1.01 / numbers[LEAST_Z]))
            _store_limits(patch, k, zero, single(1.0))
        return
    across = math.sqrt(across + blur) + numbers[MOST_Z] * math.sqrt(total(slack_squares) / squared)
    least_m = 1 / math.sqrt(1 + (across / (1 - along)) ** 2) - 2 * blur
    least_k, most_k = least_m / (1 + along), (1 + 2 * blur) / (1 - along)
    factor, per_z = 1 / math.sqrt(squared), 1 / numbers[LEAST_Z]
    radial = most_k * slack_share + per_z * ((1 - least_m) / 2 + 2 * blur * most_k)
    stretch = per_z * max(most_k - 1, 1 - least_k)
    for k in range(0, patch.shape[1], WIDTH):
        centre = factor * load(patch, (CENTRE, k))
        by_start = factor * load(patch, (BY_START, k)) - start_share * centre
        by_end = factor * load(patch, (BY_END, k)) - end_share * centre
        moved = numbers[MOST_X] * magnitude(by_start) + numbers[MOST_Y] * magnitude(by_end)
        slack = (
            factor * most_k * load(patch, (SLACK, k)) + radial * magnitude(centre) + stretch * moved
        )
        _store_patch(patch, k, (1 + least_m) / 2 * centre, by_start, by_end, slack)
        least, most = load(patch, (LEAST, k)), load(patch, (MOST, k))
        _store_limits(patch, k, factor * least_k * least, factor * most_k * most)


@internal
def _raise_to_floor(numbers: Floats, patch: Floats32) -> None:
    """Enclose `max(p, LOG_FLOOR)`, whose plain `kl` is at most the floored `kl` of p."""
    per_z = 1 / numbers[LEAST_Z]
    error = rounding_margin(patch.shape[1]) * LOG_FLOOR
    for k in range(0, patch.shape[1], WIDTH):
        centre, reach = load(patch, (CENTRE, k)), load(patch, (REACH, k))
        least = maximum(LOG_FLOOR - centre - reach, 0.0)
        most = minimum(maximum(LOG_FLOOR - centre + reach, 0.0), LOG_FLOOR)
        store(patch, (CENTRE, k), centre + 0.5 * (most + least))
        doubt = 0.5 * magnitude(most - least) + error
        store(patch, (SLACK, k), load(patch, (SLACK, k)) + per_z * doubt)
