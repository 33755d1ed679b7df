"""An upper bound on the reward `w(L) * merit` over a cell, linear in its coordinates."""

import math

from cedtool.core.arrays import Floats, Floats32, Ints, Ints32
from cedtool.engine.cells import (
    CORNERS,
    FIRST_END,
    FIRST_START,
    LAST_END,
    LAST_START,
    LEAST_Z,
    MIDDLE_END,
    MIDDLE_START,
    MOST_REWARD,
    MOST_Z,
    REWARD,
    REWARD_X,
    REWARD_Y,
    TYPICAL_REWARD,
    X,
    Y,
)
from cedtool.engine.compiling import inlined, internal
from cedtool.engine.lanes import WIDTH, load, magnitude, maximum, single, store, total
from cedtool.engine.measures import ABSOLUTE, KL, LOG_FLOOR
from cedtool.engine.objective import DISTINCTNESS, Objective, bin_merits, length_weight
from cedtool.engine.patches import (
    BY_END,
    BY_START,
    CENTRE,
    SLACK,
    SLOPE,
    bin_ranges,
    rounding_margin,
)
from cedtool.engine.segments import Prefixes, histogram


@internal
def bound_merit(objective: Objective, numbers: Floats, patch: Floats32) -> None:
    """Fill the reward columns with bounds on the merit alone.

    Each bin's term is convex, so it lies below its secant across the bin's range.
    """
    heights = middles = in_box = sizes = apart = tilts = slacks = single(0.0)
    for k in range(0, patch.shape[1], WIDTH):
        low, high = bin_ranges(objective, numbers, patch, k)
        reference = single(load(objective.reference, k))
        at_low, at_high = (
            bin_merits(objective, low, reference),
            bin_merits(objective, high, reference),
        )
        slope = (at_high - at_low) / maximum(high - low, 1e-30)
        store(patch, (SLOPE, k), slope)
        heights += at_low + slope * (load(patch, (CENTRE, k)) - low)
        middles += at_low + at_high
        in_box += maximum(at_low, at_high)
        sizes += maximum(magnitude(at_low), magnitude(at_high))
        apart += magnitude(low - reference) + magnitude(high - reference)
        tilts += slope * load(patch, (SLACK, k))
        slacks += load(patch, (SLACK, k))
    # Bins that sum to 1 let a common slope cancel, so that the slack counts for less.
    tilt = 0.0
    if objective.normalised and not objective.on_sphere:
        tilt = min(max(total(tilts) / total(slacks), -10.0), 10.0)
    starts = ends = slacks = single(0.0)
    for k in range(0, patch.shape[1], WIDTH):
        slope = load(patch, (SLOPE, k)) - tilt
        heights -= tilt * load(patch, (CENTRE, k))
        starts += slope * load(patch, (BY_START, k))
        ends += slope * load(patch, (BY_END, k))
        slacks += magnitude(slope) * load(patch, (SLACK, k))
    # Where the merit is smooth, its rounding shrinks with it, so that faint differences count.
    is_smooth = objective.merit == DISTINCTNESS and objective.family != ABSOLUTE
    error = total(sizes) + abs(tilt) + (total(apart) + 1e-6 if is_smooth else 0.5)
    error *= rounding_margin(patch.shape[1])
    if objective.family == KL:  # the patch was raised to the floor
        error += patch.shape[1] * LOG_FLOOR * (1 - 2 * math.log(LOG_FLOOR))
    slack = total(slacks)
    by_z = slack if objective.normalised else 0.0
    numbers[REWARD] = total(heights) + tilt + slack + error
    numbers[REWARD_X], numbers[REWARD_Y] = total(starts) + by_z, total(ends) - by_z
    numbers[TYPICAL_REWARD] = total(middles) / 2
    numbers[MOST_REWARD] = min(total(in_box) + error, _most_at_corners(numbers))


@internal
def fix_merit(
    objective: Objective, prefixes: Prefixes, span: Ints32, numbers: Floats, counts: Floats
) -> None:
    """The same for a cell of one histogram, in float64, so that its ties are seen as ties."""
    start, end = span[FIRST_START], span[FIRST_END]
    histogram(prefixes, start, end, objective.normalised, objective.on_sphere, counts)
    numbers[REWARD] = numbers[TYPICAL_REWARD] = numbers[MOST_REWARD] = merit_of(objective, counts)
    numbers[REWARD_X] = numbers[REWARD_Y] = 0.0


@internal
def merit_of(objective: Objective, counts: Floats) -> float:
    merit = 0.0
    for k in range(0, len(counts), WIDTH):
        merit += total(bin_merits(objective, load(counts, k), load(objective.reference, k)))
    return merit


@inlined
def weigh_merit(
    objective: Objective,
    shortest: int,
    longest: int,
    frames_per_mass: float,
    excess_frames: float,
    numbers: Floats,
) -> None:
    """Turn the bounds on the merit into bounds on the reward.

    `w * merit <= w_low * merit + most * (w - w_low)`, and `w` is convex in z.
    """
    low, high = length_weight(objective, float(shortest)), length_weight(objective, float(longest))
    most = numbers[MOST_REWARD]
    gain = by_z = 0.0
    if high > low and most > 0:
        frames = (numbers[MIDDLE_END] - numbers[MIDDLE_START]) * frames_per_mass
        at_least_z, at_most_z = high, low
        if excess_frames > 1e-6 or frames / numbers[MOST_Z] > shortest + 1e-6:  # uneven weights
            at_least_z = length_weight(objective, frames / numbers[LEAST_Z] + excess_frames)
            at_most_z = length_weight(objective, frames / numbers[MOST_Z] + excess_frames)
        by_z = most * (at_most_z - at_least_z) / max(numbers[MOST_Z] - numbers[LEAST_Z], 1e-9)
        gain = most * (at_least_z * (1 + 2e-6 / shortest) - low) + by_z * (1 - numbers[LEAST_Z])
    numbers[REWARD] = low * numbers[REWARD] + gain
    numbers[REWARD_X] = low * numbers[REWARD_X] + by_z
    numbers[REWARD_Y] = low * numbers[REWARD_Y] - by_z
    numbers[MOST_REWARD] = min(max(low * most, high * most), _most_at_corners(numbers))
    numbers[TYPICAL_REWARD] = min(numbers[TYPICAL_REWARD] * (low + high) / 2, numbers[MOST_REWARD])


@inlined
def excess_frames(frame: Ints, mass: Floats, span: Ints32, frames_per_mass: float) -> float:
    """The most by which a segment is longer than its mass suggests; 0 if frames weigh alike."""
    origin = span[FIRST_START]
    at_start, at_end = math.inf, -math.inf
    for row in range(span[FIRST_START], span[LAST_START] + 1):
        excess = frame[row] - frame[origin] - (mass[row] - mass[origin]) * frames_per_mass
        at_start = min(at_start, excess)
    for row in range(span[FIRST_END], span[LAST_END] + 1):
        excess = frame[row] - frame[origin] - (mass[row] - mass[origin]) * frames_per_mass
        at_end = max(at_end, excess)
    return max(at_end - at_start, 0.0)


@inlined
def _most_at_corners(numbers: Floats) -> float:
    most = -math.inf
    for corner in range(CORNERS):
        most = max(
            most, numbers[X + corner] * numbers[REWARD_X] + numbers[Y + corner] * numbers[REWARD_Y]
        )
    return float(numbers[REWARD] + most)
