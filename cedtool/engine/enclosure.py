"""Working out what `cells.py` stores of a cell."""

from typing import NamedTuple, Self

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints, Ints32
from cedtool.engine.cells import (
    CORNERS,
    ENDS,
    FIRST_END,
    FIRST_START,
    FLAT,
    HALVED,
    LAST_END,
    LAST_START,
    LEAST_Z,
    MIDDLE_END,
    MIDDLE_START,
    MOST_REWARD,
    MOST_X,
    MOST_Y,
    MOST_Z,
    REWARD,
    REWARD_X,
    REWARD_Y,
    SIZE,
    STARTS,
    TYPICAL_REWARD,
    X,
    Y,
    fitted,
    survey,
    unpack,
)
from cedtool.engine.chords import ChordCache, Chords
from cedtool.engine.compiling import inlined, internal
from cedtool.engine.lanes import WIDTH, aligned, load, magnitude, single, total
from cedtool.engine.objective import NO_MERIT, Objective
from cedtool.engine.patches import CENTRE, PATCH_ROWS, REACH, lay_patch
from cedtool.engine.rewards import bound_merit, excess_frames, fix_merit, weigh_merit
from cedtool.engine.segments import Segments

_MOST_LEVELS_APART = 3


class Workspace(NamedTuple):
    """One thread's scratch, with a patch and a histogram for each segment of a match."""

    chords: ChordCache
    patches: Floats32
    laid: Ints  # the key of the cell in each patch
    histograms: Floats

    @classmethod
    def create(cls, segments: int, bins: int) -> Self:
        return cls(
            ChordCache.create(bins),
            aligned((segments, PATCH_ROWS, bins), np.float32),
            np.full(segments, -1),
            aligned((segments, bins), np.float64),
        )


@internal
def enclose(
    segments: Segments,
    chords: Chords,
    objective: Objective,
    space: Workspace,
    part: int,
    key: int,
    span: Ints32,
    numbers: Floats,
    is_tile: np.bool_,
) -> None:
    """Fill a cell's `span` and `numbers`, and lay its patch as that of `part`."""
    lightest, heaviest, shortest, longest = survey(segments, key, span)
    if longest == 0:
        numbers[SIZE] = -1.0
        return
    mass, patch = segments.prefixes.mass, space.patches[part]
    _place_corners(mass, span, lightest, heaviest, objective.normalised, numbers)
    tight, with_limits = fitted(key, span), is_tile | (objective.merit != NO_MERIT)
    from_starts, from_ends = lay_patch(
        segments, chords, space.chords, objective, tight, numbers, patch, with_limits
    )
    span[HALVED] = _to_halve(tight, from_starts, from_ends)
    space.laid[part] = key
    rows = span[LAST_START] - span[FIRST_START] + span[LAST_END] - span[FIRST_END]
    is_flat = objective.normalised and segments.run[span[LAST_END]] <= span[FIRST_START]
    # Flat cells are split last, the widest first.
    if is_flat or not rows:
        numbers[SIZE] = FLAT * rows / 2**32
    else:  # the slack is what loosens a plane, and the whole reach what loosens a merit
        size = from_starts + from_ends if objective.merit == NO_MERIT else _size(patch)
        numbers[SIZE] = (size if size < np.inf else 1e300) + FLAT * (1 + rows)
    if objective.merit == NO_MERIT:
        for column in (MOST_REWARD, TYPICAL_REWARD, REWARD, REWARD_X, REWARD_Y):
            numbers[column] = 0.0
    else:
        if is_flat:
            fix_merit(objective, segments.prefixes, span, numbers, space.histograms[part])
        else:
            bound_merit(objective, numbers, patch)
        frames_per_mass = longest / heaviest
        excess = excess_frames(segments.frame, mass, span, frames_per_mass)
        weigh_merit(objective, shortest, longest, frames_per_mass, excess, numbers)
    if len(objective.start_rewards):
        most = -np.inf
        for row in range(span[FIRST_START], span[LAST_START] + 1):
            most = max(most, objective.start_rewards[row])
        for column in (MOST_REWARD, TYPICAL_REWARD, REWARD):
            numbers[column] += most


@inlined
def _to_halve(key: int, start_slack: float, end_slack: float) -> int:
    """One interval alone if it brings most of the slack, unless the cell gets too oblong."""
    start_level, _, end_level, _ = unpack(key)
    if end_level == 0 or start_level >= end_level + _MOST_LEVELS_APART:
        return STARTS
    if start_level == 0 or end_level >= start_level + _MOST_LEVELS_APART:
        return ENDS
    return STARTS * (2 * start_slack >= end_slack) + ENDS * (2 * end_slack >= start_slack)


@inlined
def _size(patch: Floats32) -> float:
    sizes = single(0.0)
    for k in range(0, patch.shape[1], WIDTH):
        reach = load(patch, (REACH, k))
        sizes += reach * reach / (magnitude(load(patch, (CENTRE, k))) + reach + 1e-30)
    return float(total(sizes))


@inlined
def _place_corners(
    mass: Floats, span: Ints32, lightest: float, heaviest: float, normalised: bool, numbers: Floats
) -> None:
    """The hexagon of (mass at the start, mass at the end), and its middle."""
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
    start = end = 0.0
    for corner in range(CORNERS):
        start += (corners[corner][0] - start_low) / CORNERS
        end += (corners[corner][1] - end_low) / CORNERS
    start, end = start_low + start, end_low + end
    most_x = most_y = 0.0
    for corner in range(CORNERS):
        at_start, at_end = corners[corner]
        per_mass = 1 / max(at_end - at_start, lightest) if normalised else 1.0
        numbers[X + corner] = x = (at_start - start) * per_mass
        numbers[Y + corner] = y = (at_end - end) * per_mass
        most_x, most_y = max(most_x, abs(x)), max(most_y, abs(y))
    numbers[MIDDLE_START], numbers[MIDDLE_END] = start, end
    numbers[MOST_X], numbers[MOST_Y] = most_x, most_y
    numbers[LEAST_Z] = (end - start) / heaviest if normalised else 1.0
    numbers[MOST_Z] = (end - start) / lightest if normalised else 1.0
