"""An upper bound on the reward `w(L) * merit` over a cell, linear in its coordinates."""

import math

from cedtool.core.arrays import Floats, Floats32, Ints, Ints32
from cedtool.engine.affine_forms import (
    BY_END,
    BY_START,
    CENTRE,
    SLACK,
    SLOPE,
    bin_ranges,
    rounding_margin,
)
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
from cedtool.engine.lanes import WIDTH, load, magnitude, maximum, store, to_float32, total
from cedtool.engine.measures import ABSOLUTE, KL, LOG_FLOOR
from cedtool.engine.objective import DISTINCTNESS, Objective, bin_merits, length_weight
from cedtool.engine.segments import Prefixes, histogram


@internal
def bound_merit(objective: Objective, summary: Floats, form: Floats32) -> None:
    """Fill the reward columns with bounds on the merit alone, and SLOPE with their plane.

    Each bin's term is convex, so it lies below its secant across the bin's range.
    """
    heights = middles = in_box = sizes = apart = tilts = slacks = to_float32(0.0)
    for k in range(0, form.shape[1], WIDTH):
        low, high = bin_ranges(objective, summary, form, k)
        reference = to_float32(load(objective.reference, k))
        at_low, at_high = (
            bin_merits(objective, low, reference),
            bin_merits(objective, high, reference),
        )
        slope = (at_high - at_low) / maximum(high - low, 1e-30)
        store(form, (SLOPE, k), slope)
        heights += at_low + slope * (load(form, (CENTRE, k)) - low)
        middles += at_low + at_high
        in_box += maximum(at_low, at_high)
        sizes += maximum(magnitude(at_low), magnitude(at_high))
        apart += magnitude(low - reference) + magnitude(high - reference)
        tilts += slope * load(form, (SLACK, k))
        slacks += load(form, (SLACK, k))
    # Bins that sum to 1 allow any common slope to be taken out, which lowers the slack's weight.
    tilt = 0.0
    if objective.normalised and not objective.on_sphere:
        tilt = min(max(total(tilts) / total(slacks), -10.0), 10.0)
    starts = ends = slacks = to_float32(0.0)
    for k in range(0, form.shape[1], WIDTH):
        slope = load(form, (SLOPE, k)) - tilt
        store(form, (SLOPE, k), slope)
        heights -= tilt * load(form, (CENTRE, k))
        starts += slope * load(form, (BY_START, k))
        ends += slope * load(form, (BY_END, k))
        slacks += magnitude(slope) * load(form, (SLACK, k))
    # A smooth merit's rounding error shrinks near the background, which keeps small merits apart.
    is_smooth = objective.merit == DISTINCTNESS and objective.family != ABSOLUTE
    error = total(sizes) + abs(tilt) + (total(apart) + 1e-6 if is_smooth else 0.5)
    error *= rounding_margin(form.shape[1])
    if objective.family == KL:  # for the form's `_raise_to_floor`
        error += form.shape[1] * LOG_FLOOR * (1 - 2 * math.log(LOG_FLOOR))
    slack = total(slacks)
    by_z = slack if objective.normalised else 0.0
    summary[REWARD] = total(heights) + tilt + slack + error
    summary[REWARD_X], summary[REWARD_Y] = total(starts) + by_z, total(ends) - by_z
    summary[TYPICAL_REWARD] = total(middles) / 2
    summary[MOST_REWARD] = min(total(in_box) + error, _most_at_corners(summary))


@internal
def exact_merit(
    objective: Objective, prefixes: Prefixes, span: Ints32, summary: Floats, counts: Floats
) -> None:
    """`bound_merit` for a constant cell. It is in float64, so that ties need no margin."""
    start, end = span[FIRST_START], span[FIRST_END]
    histogram(prefixes, start, end, objective.normalised, objective.on_sphere, counts)
    summary[REWARD] = summary[TYPICAL_REWARD] = summary[MOST_REWARD] = merit_of(objective, counts)
    summary[REWARD_X] = summary[REWARD_Y] = 0.0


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
    summary: Floats,
) -> float:
    """Turn the bounds on the merit into bounds on the reward. Returns `w_low`.

    `w * merit <= w_low * merit + most * (w - w_low)`, and `w` is convex in z.
    """
    low, high = length_weight(objective, float(shortest)), length_weight(objective, float(longest))
    most = summary[MOST_REWARD]
    gain = by_z = 0.0
    if high > low and most > 0:
        frames = (summary[MIDDLE_END] - summary[MIDDLE_START]) * frames_per_mass
        at_least_z, at_most_z = high, low
        if excess_frames > 1e-6 or frames / summary[MOST_Z] > shortest + 1e-6:  # uneven weights
            at_least_z = length_weight(objective, frames / summary[LEAST_Z] + excess_frames)
            at_most_z = length_weight(objective, frames / summary[MOST_Z] + excess_frames)
        by_z = most * (at_most_z - at_least_z) / max(summary[MOST_Z] - summary[LEAST_Z], 1e-9)
        gain = most * (at_least_z * (1 + 2e-6 / shortest) - low) + by_z * (1 - summary[LEAST_Z])
    summary[REWARD] = low * summary[REWARD] + gain
    summary[REWARD_X] = low * summary[REWARD_X] + by_z
    summary[REWARD_Y] = low * summary[REWARD_Y] - by_z
    summary[MOST_REWARD] = min(max(low * most, high * most), _most_at_corners(summary))
    summary[TYPICAL_REWARD] = min(summary[TYPICAL_REWARD] * (low + high) / 2, summary[MOST_REWARD])
    return low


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
def _most_at_corners(summary: Floats) -> float:
    most = -math.inf
    for corner in range(CORNERS):
        most = max(
            most, summary[X + corner] * summary[REWARD_X] + summary[Y + corner] * summary[REWARD_Y]
        )
    return float(summary[REWARD] + most)
