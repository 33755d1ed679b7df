"""The histograms of a square cell, as a flat patch with some slack.

Prefix sums follow their chords closely, so each histogram is CENTRE + x BY_START + y BY_END, give
or take z SLACK in each bin. Here z is 1 + x - y for normalised histograms, and 1 for counts.
Bounds on a patch have an error that shrinks with the square of the cell's width, where those on a
box shrink only with the width. A patch is laid from two chords faster than it could be fetched
from a table of all cells.
"""

import math

from cedtool.core.arrays import Floats, Floats32
from cedtool.search.cells import (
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
from cedtool.search.chords import BULGE, SHARE, WOBBLE, ChordCache, Chords, look_up
from cedtool.search.compiling import inlined, internal
from cedtool.search.lanes import (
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
from cedtool.search.measures import KL, LOG_FLOOR
from cedtool.search.objective import Objective
from cedtool.search.segments import Segments

# No histogram is further than REACH from CENTRE. SLOPE is scratch for a plane over the patch.
CENTRE, BY_START, BY_END, SLACK, REACH, SLOPE = range(6)
PATCH_ROWS = 6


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
) -> None:
    level, starts, ends = unpack(key)
    before_starts, start_shape, start_mass = look_up(segments, chords, cache, starts, level, 0)
    before_ends, end_shape, end_mass = look_up(segments, chords, cache, ends, level, 1)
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
    for k in range(0, patch.shape[1], WIDTH):
        start_slope, end_slope = load(start_shape, (SHARE, k)), load(end_shape, (SHARE, k))
        centre = single((load(before_ends, k) - load(before_starts, k)) * per_mass)
        centre += into_ends * end_slope + end_mass * load(end_shape, (BULGE, k))
        centre -= into_starts * start_slope + start_mass * load(start_shape, (BULGE, k))
        slack = start_mass * load(start_shape, (WOBBLE, k)) + end_mass * load(
            end_shape, (WOBBLE, k)
        )
        slack += (
            centre_error * magnitude(centre) + start_error * start_slope + end_error * end_slope
        )
        by_start, by_end = dilution * centre - start_slope, end_slope - dilution * centre
        reach = most_x * magnitude(by_start) + most_y * magnitude(by_end) + most_z * slack
        _store_patch(patch, k, centre, by_start, by_end, slack, reach)
    if objective.on_sphere:
        _project_on_sphere(numbers, patch)
    elif objective.family == KL:
        _raise_to_floor(numbers, patch)


@inlined
def _store_patch(
    patch: Floats32,
    k: int,
    centre: Lanes,
    by_start: Lanes,
    by_end: Lanes,
    slack: Lanes,
    reach: Lanes,
) -> None:
    store(patch, (CENTRE, k), centre)
    store(patch, (BY_START, k), by_start)
    store(patch, (BY_END, k), by_end)
    store(patch, (SLACK, k), slack)
    store(patch, (REACH, k), reach)


@inlined
def bin_ranges(
    objective: Objective, numbers: Floats, patch: Floats32, k: int
) -> tuple[Lanes, Lanes]:
    """The least and the most of each bin."""
    by_start, by_end = load(patch, (BY_START, k)), load(patch, (BY_END, k))
    least = most = numbers[X] * by_start + numbers[Y] * by_end
    for corner in range(1, CORNERS):
        offset = numbers[X + corner] * by_start + numbers[Y + corner] * by_end
        least, most = minimum(least, offset), maximum(most, offset)
    centre, slack = load(patch, (CENTRE, k)), numbers[MOST_Z] * load(patch, (SLACK, k))
    low = maximum(centre + least - slack, LOG_FLOOR if objective.family == KL else 0.0)
    high = minimum(centre + most + slack, 1.0 if objective.normalised else math.inf)
    return low, maximum(high, low)


@internal
def _project_on_sphere(numbers: Floats, patch: Floats32) -> None:
    """Enclose p / |p| in place of p: linearise 1 / |p| at the centre, and add the remainder."""
    squares = starts = ends = slacks = reaches = lows = single(0.0)
    for k in range(0, patch.shape[1], WIDTH):
        centre, moved = load(patch, (CENTRE, k)), load(patch, (REACH, k))
        low = maximum(centre - moved, 0.0)
        squares += centre * centre
        starts += centre * load(patch, (BY_START, k))
        ends += centre * load(patch, (BY_END, k))
        slacks += magnitude(centre) * load(patch, (SLACK, k))
        reaches += moved * moved
        lows += low * low
    squared = total(squares)
    start_share, end_share = total(starts) / squared, total(ends) / squared
    slack_share, reach = total(slacks) / squared, total(reaches) / squared
    along = 0.0  # the most that p moves along the centre, as a share of the centre's length
    for corner in range(CORNERS):
        along = max(along, abs(numbers[X + corner] * start_share + numbers[Y + corner] * end_share))
    along += numbers[MOST_Z] * slack_share
    factor = 1 / math.sqrt(squared)
    least = 1 / math.sqrt(min(squared * (1 + 2 * along + reach), 1.0))
    most = 1 / math.sqrt(max(squared * max(1 - along, 0.0) ** 2, total(lows), 1 / patch.shape[1]))
    change = max(most - factor, factor - least, 0.0)
    remainder = change + factor * along
    if along < 1:
        remainder = min(remainder, factor * max(reach / 2, along**2 / (1 - along)))
    error = rounding_margin(patch.shape[1]) * (most + factor) * (1 + along + reach)
    change, remainder = (change + error) / numbers[LEAST_Z], (remainder + error) / numbers[LEAST_Z]
    for k in range(0, patch.shape[1], WIDTH):
        centre, moved = load(patch, (CENTRE, k)), load(patch, (REACH, k))
        slack = factor * load(patch, (SLACK, k)) + change * moved
        slack += (factor * slack_share + remainder) * magnitude(centre)
        by_start = factor * (load(patch, (BY_START, k)) - start_share * centre)
        by_end = factor * (load(patch, (BY_END, k)) - end_share * centre)
        moved = numbers[MOST_X] * magnitude(by_start) + numbers[MOST_Y] * magnitude(by_end)
        _store_patch(
            patch, k, factor * centre, by_start, by_end, slack, moved + numbers[MOST_Z] * slack
        )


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
