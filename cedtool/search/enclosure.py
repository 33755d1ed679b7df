"""Enclosing the histograms and rewards of a square cell, as `cells.py` lays them out.

Prefix sums follow their chords closely, so a cell's histograms lie near a flat patch that is
spanned by moving the start and moving the end. Bounds on that patch have an error that shrinks
with the square of the cell's width, where those on a box shrink only with the width.
"""

import math

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints32
from cedtool.search.cells import (
    ANCHOR,
    BY_END,
    BY_START,
    CENTRE,
    CORNERS,
    FIRST_END,
    FIRST_START,
    HIGH,
    LAST_END,
    LAST_START,
    LOG_ANCHOR,
    LOW,
    MOST_REWARD,
    REWARD,
    SIZE,
    SLACK,
    SPREAD,
    TYPICAL_REWARD,
    Cells,
    X,
    Y,
    Z,
    survey,
    unpack,
)
from cedtool.search.chords import ABOVE, BELOW, SLOPE, Chords, look_up
from cedtool.search.compiling import inlined, internal
from cedtool.search.measures import HELLINGER, KL, LOG_FLOOR
from cedtool.search.objective import DISTINCTNESS, NO_MERIT, Objective, bin_merits, length_weight
from cedtool.search.segments import Segments

# A scratch array holds the patch in float64, in the rows of `cells.py`, then two chords.
_STARTS, _ENDS, SCRATCH_ROWS = SLACK + 1, SLACK + 4, SLACK + 7

_FLOAT32_STEP = 2.0**-24
_LEAST_ANCHOR = 1e-18


@inlined
def rounding_margin(words: int) -> float:
    """The largest relative error of a float32 sum over the bins."""
    return (words + 32) * _FLOAT32_STEP


@internal
def enclose(
    segments: Segments,
    chords: Chords,
    objective: Objective,
    cells: Cells,
    key: int,
    slot: int,
    scratch: Floats,
) -> None:
    """Store the square `key` in `slot`. Its SIZE is negative if it holds no segment."""
    span, numbers = cells.spans[slot], cells.numbers[slot]
    cells.keys[slot] = key
    lightest, heaviest, shortest, longest = survey(segments, key, span)
    if longest == 0:
        numbers[SIZE] = -1.0
        return
    middle = _place_corners(segments.mass, span, lightest, heaviest, objective.normalised, numbers)
    _lay_patch(segments, chords, key, middle, objective.normalised, scratch)
    _fit_box(segments.sums, span, lightest, heaviest, objective.normalised, numbers, scratch)
    if objective.on_sphere:
        _project_on_sphere(numbers, scratch)
    if objective.merit == NO_MERIT:
        numbers[MOST_REWARD] = numbers[TYPICAL_REWARD] = 0.0
        for corner in range(CORNERS):
            numbers[REWARD + corner] = 0.0
    else:
        typical, most = _bound_merit(objective, numbers, scratch)
        frames_per_mass = longest / heaviest
        excess = _excess_frames(segments, span, frames_per_mass)
        frames_at_middle = (middle[1] - middle[0]) * frames_per_mass
        _weigh_merit(objective, typical, most, shortest, longest, frames_at_middle, excess, numbers)
    _store(objective.family, scratch, numbers, cells.vectors[slot])
    # Flat cells are split last, the widest first. Single segments have size 0.
    rows = span[LAST_START] - span[FIRST_START] + span[LAST_END] - span[FIRST_END]
    numbers[SIZE] = numbers[SIZE] + 1e-18 * rows if rows else 0.0


@inlined
def _place_corners(
    mass: Floats, span: Ints32, lightest: float, heaviest: float, normalised: bool, numbers: Floats
) -> tuple[float, float]:
    """The hexagon of (mass at the start, mass at the end). Returns its middle."""
    start_low, start_high = mass[span[FIRST_START]], mass[span[LAST_START]]
    end_low, end_high = mass[span[FIRST_END]], mass[span[LAST_END]]
    corners = (
        (start_low, end_low),
        (start_high, end_high),
        (start_low, min(end_high, start_low + heaviest)),
        (max(start_low, end_high - heaviest), end_high),
        (start_high, max(end_low, start_high + lightest)),
        (min(start_high, end_low - lightest), end_low),
    )
    start = (start_low + start_high) / 2
    end = start + (lightest + heaviest) / 2
    for corner in range(CORNERS):
        at_start, at_end = corners[corner]
        per_mass = 1 / max(at_end - at_start, lightest) if normalised else 1.0
        numbers[X + corner] = (at_start - start) * per_mass
        numbers[Y + corner] = (at_end - end) * per_mass
        numbers[Z + corner] = (end - start) * per_mass if normalised else 1.0
    return start, end


@inlined
def _lay_patch(
    segments: Segments,
    chords: Chords,
    key: int,
    middle: tuple[float, float],
    normalised: bool,
    patch: Floats,
) -> None:
    level, starts, ends = unpack(key)
    look_up(segments, chords, starts, level, patch[_STARTS:])
    look_up(segments, chords, ends, level, patch[_ENDS:])
    into_starts = middle[0] - segments.mass[starts]
    into_ends = middle[1] - segments.mass[ends]
    per_mass = 1 / (middle[1] - middle[0]) if normalised else 1.0
    dilution = 1.0 if normalised else 0.0  # a longer segment shrinks every bin's share
    for k in range(patch.shape[1]):
        least = patch[_ENDS + BELOW, k] - patch[_STARTS + ABOVE, k]
        most = patch[_ENDS + ABOVE, k] - patch[_STARTS + BELOW, k]
        centre = segments.sums[ends, k] - segments.sums[starts, k] + (least + most) / 2
        centre += into_ends * patch[_ENDS + SLOPE, k] - into_starts * patch[_STARTS + SLOPE, k]
        patch[CENTRE, k] = centre * per_mass
        patch[SLACK, k] = (most - least) / 2 * per_mass
    for k in range(patch.shape[1]):
        patch[BY_START, k] = dilution * patch[CENTRE, k] - patch[_STARTS + SLOPE, k]
        patch[BY_END, k] = patch[_ENDS + SLOPE, k] - dilution * patch[CENTRE, k]


@inlined
def _fit_box(
    sums: Floats,
    span: Ints32,
    lightest: float,
    heaviest: float,
    normalised: bool,
    numbers: Floats,
    patch: Floats,
) -> None:
    """The box around the patch, cut to the published one from the shortest and longest segment."""
    x, y, z = _per_corner(numbers, X), _per_corner(numbers, Y), _per_corner(numbers, Z)
    low, high = patch[LOW], patch[HIGH]
    for k in range(len(low)):
        least, most = np.inf, -np.inf
        for corner in range(CORNERS):
            offset = x[corner] * patch[BY_START, k] + y[corner] * patch[BY_END, k]
            least = min(least, offset - z[corner] * patch[SLACK, k])
            most = max(most, offset + z[corner] * patch[SLACK, k])
        low[k], high[k] = patch[CENTRE, k] + least, patch[CENTRE, k] + most
    per_heaviest, per_lightest = (1 / heaviest, 1 / lightest) if normalised else (1.0, 1.0)
    inner_start, inner_end = sums[span[LAST_START]], sums[span[FIRST_END]]
    outer_start, outer_end = sums[span[FIRST_START]], sums[span[LAST_END]]
    whole = 1.0 if normalised else np.inf
    for k in range(len(low)):
        least = max((inner_end[k] - inner_start[k]) * per_heaviest, 0.0)
        most = min((outer_end[k] - outer_start[k]) * per_lightest, whole)
        low[k] = min(max(low[k], least), most)
        high[k] = max(min(high[k], most), low[k])


@inlined
def _per_corner(numbers: Floats, first: int) -> tuple[float, ...]:
    """A copy that stays in registers."""
    run = numbers[first:]
    return run[0], run[1], run[2], run[3], run[4], run[5]


@inlined
def _extremes(numbers: Floats) -> tuple[float, float, float]:
    """The largest |x|, the largest |y| and the least z."""
    x, y, z = 0.0, 0.0, np.inf
    for corner in range(CORNERS):
        x = max(x, abs(numbers[X + corner]))
        y = max(y, abs(numbers[Y + corner]))
        z = min(z, numbers[Z + corner])
    return x, y, z


@internal
def _project_on_sphere(numbers: Floats, patch: Floats) -> None:
    """Enclose p / |p| in place of p: linearise 1 / |p| at the centre, and add the remainder."""
    squared = by_start = by_end = slack = reach = low = high = 0.0
    for k in range(patch.shape[1]):
        centre = patch[CENTRE, k]
        squared += centre**2
        by_start += centre * patch[BY_START, k]
        by_end += centre * patch[BY_END, k]
        slack += abs(centre) * patch[SLACK, k]
        reach += max(patch[HIGH, k] - centre, centre - patch[LOW, k]) ** 2
        low += patch[LOW, k] ** 2
        high += patch[HIGH, k] ** 2
    by_start, by_end, slack = by_start / squared, by_end / squared, slack / squared
    reach /= squared
    along = 0.0  # the most that p moves along the centre, as a share of the centre's length
    for corner in range(CORNERS):
        moved = numbers[X + corner] * by_start + numbers[Y + corner] * by_end
        along = max(along, abs(moved) + numbers[Z + corner] * slack)
    factor = 1 / math.sqrt(squared)
    least = 1 / math.sqrt(min(squared * (1 + 2 * along + reach), high, 1.0))
    most = 1 / math.sqrt(max(squared * max(1 - along, 0.0) ** 2, low, 1 / patch.shape[1]))
    change = max(most - factor, factor - least)
    remainder = change + factor * along
    if along < 1:
        remainder = min(remainder, factor * max(reach / 2, along**2 / (1 - along)))
    per_z = 1 / _extremes(numbers)[2]
    for k in range(patch.shape[1]):
        centre = patch[CENTRE, k]
        moved = max(patch[HIGH, k] - centre, centre - patch[LOW, k])
        patch[BY_START, k] = factor * (patch[BY_START, k] - centre * by_start)
        patch[BY_END, k] = factor * (patch[BY_END, k] - centre * by_end)
        patch[SLACK, k] = factor * (patch[SLACK, k] + abs(centre) * slack)
        patch[SLACK, k] += (moved * change + abs(centre) * remainder) * per_z
        patch[CENTRE, k] = factor * centre
        patch[HIGH, k] = min(patch[HIGH, k] * most, 1.0)
        patch[LOW, k] = min(patch[LOW, k] * least, patch[HIGH, k])


@inlined
def _bound_merit(objective: Objective, numbers: Floats, patch: Floats) -> tuple[float, float]:
    """Put an upper bound on the merit at each corner. Returns its typical and its most.

    Each bin's term is convex, so it lies below its secant across the box.
    """
    at_low, at_high, slope = patch[_STARTS], patch[_STARTS + 1], patch[_STARTS + 2]
    low, high = patch[LOW], patch[HIGH]
    typical = (bin_merits(objective, low, at_low) + bin_merits(objective, high, at_high)) / 2
    in_box = tilt = tilt_weight = 0.0
    for k in range(len(low)):
        in_box += max(at_low[k], at_high[k])
        slope[k] = (at_high[k] - at_low[k]) / max(high[k] - low[k], 1e-150)
        tilt += slope[k] * patch[SLACK, k]
        tilt_weight += patch[SLACK, k]
    # Bins that sum to 1 let a common slope cancel, so that the slack counts for less.
    sums_to_one = objective.normalised and not objective.on_sphere
    tilt = min(max(tilt / tilt_weight, -10.0), 10.0) if sums_to_one and tilt_weight > 0 else 0.0
    at_centre, by_start, by_end, slack = tilt, 0.0, 0.0, 0.0
    for k in range(len(low)):
        at_centre += at_low[k] + slope[k] * (patch[CENTRE, k] - low[k]) - tilt * patch[CENTRE, k]
        by_start += (slope[k] - tilt) * patch[BY_START, k]
        by_end += (slope[k] - tilt) * patch[BY_END, k]
        slack += abs(slope[k] - tilt) * patch[SLACK, k]
    if objective.family == KL and objective.merit == DISTINCTNESS:
        at_centre += _floor_excess(objective.reference, low, high)
    on_patch = -np.inf
    for corner in range(CORNERS):
        moved = numbers[X + corner] * by_start + numbers[Y + corner] * by_end
        numbers[REWARD + corner] = at_centre + moved + numbers[Z + corner] * slack
        on_patch = max(on_patch, numbers[REWARD + corner])
    return typical, min(in_box, on_patch)


@internal
def _floor_excess(background: Floats, low: Floats, high: Floats) -> float:
    """How far `kl` rises above its secants, as the floor in its logarithm bends it downwards."""
    excess = 0.0
    for k in range(len(low)):
        if low[k] < LOG_FLOOR < high[k]:
            share = (LOG_FLOOR - low[k]) / (high[k] - low[k])
            excess += background[k] * math.log(high[k] / LOG_FLOOR) * share
    return excess


@inlined
def _excess_frames(segments: Segments, span: Ints32, frames_per_mass: float) -> float:
    """The most by which a segment is longer than its mass suggests; 0 if frames weigh alike."""
    frame, mass, origin = segments.frame, segments.mass, span[FIRST_START]
    at_start, at_end = np.inf, -np.inf
    for row in range(span[FIRST_START], span[LAST_START] + 1):
        excess = frame[row] - frame[origin] - (mass[row] - mass[origin]) * frames_per_mass
        at_start = min(at_start, excess)
    for row in range(span[FIRST_END], span[LAST_END] + 1):
        excess = frame[row] - frame[origin] - (mass[row] - mass[origin]) * frames_per_mass
        at_end = max(at_end, excess)
    return at_end - at_start


@inlined
def _weigh_merit(
    objective: Objective,
    typical: float,
    most: float,
    shortest: int,
    longest: int,
    frames_at_middle: float,
    excess_frames: float,
    numbers: Floats,
) -> None:
    """Turn the merit at the corners into a convex bound on the reward, `w(L) * merit`.

    `w * merit <= w_low * merit + most * (w - w_low)`, and `w` lies below its tangent.
    """
    low = length_weight(objective, float(shortest))
    high = length_weight(objective, float(longest))
    per_frame = objective.power * high / longest
    on_patch = -np.inf
    for corner in range(CORNERS):
        frames = frames_at_middle / numbers[Z + corner] + excess_frames
        weight = high + per_frame * (frames - longest)
        numbers[REWARD + corner] = low * numbers[REWARD + corner] + max(most, 0.0) * (weight - low)
        on_patch = max(on_patch, numbers[REWARD + corner])
    numbers[MOST_REWARD] = min(on_patch, max(low * most, high * most))
    numbers[TYPICAL_REWARD] = min(typical * (low + high) / 2, numbers[MOST_REWARD])


@inlined
def _store(family: np.int64, patch: Floats, numbers: Floats, vectors: Floats32) -> None:
    """Round to float32, with slack for that and for the sums that the bounds will take."""
    bins = range(patch.shape[1])
    low, high = patch[LOW], patch[HIGH]
    most_x, most_y, least_z = _extremes(numbers)
    size = spread = 0.0
    for k in bins:
        size += (high[k] - low[k]) ** 2 / (high[k] + low[k] + 1e-150)
        spread += high[k] - low[k]
    numbers[SIZE], numbers[SPREAD] = size, spread
    if family == KL:
        _raise_to_floor(patch, least_z)
    margin = rounding_margin(patch.shape[1])
    for k in bins:
        reach = abs(patch[CENTRE, k])
        reach += most_x * abs(patch[BY_START, k]) + most_y * abs(patch[BY_END, k])
        vectors[SLACK, k] = patch[SLACK, k] * (1 + margin) + reach * (margin / least_z)
    for row in (CENTRE, BY_START, BY_END):
        for k in bins:
            vectors[row, k] = patch[row, k]
    down, up = 1 - 8 * _FLOAT32_STEP, 1 + 8 * _FLOAT32_STEP
    for k in bins:
        vectors[LOW, k], vectors[HIGH, k] = low[k] * down, high[k] * up
        vectors[ANCHOR, k] = max((low[k] + high[k]) / 2, _LEAST_ANCHOR)
    if family == KL:
        for k in bins:
            vectors[LOG_ANCHOR, k] = math.log(float(vectors[ANCHOR, k]))
    # Boxes are compared as square roots for these two, and Hellinger's anchor is one too.
    for row in range(ANCHOR + 1 if family == HELLINGER else HIGH + 1 if family == KL else 0):
        for k in bins:
            vectors[row, k] = np.sqrt(vectors[row, k])


@internal
def _raise_to_floor(patch: Floats, least_z: float) -> None:
    """Enclose `max(p, LOG_FLOOR)`, whose plain `kl` is at most the floored `kl` of p."""
    for k in range(patch.shape[1]):
        if patch[HIGH, k] <= LOG_FLOOR:
            patch[BY_START, k] = patch[BY_END, k] = patch[SLACK, k] = 0.0
            patch[CENTRE, k] = patch[LOW, k] = patch[HIGH, k] = LOG_FLOOR
        elif patch[LOW, k] < LOG_FLOOR:
            patch[SLACK, k] += LOG_FLOOR / least_z
            patch[LOW, k] = LOG_FLOOR
