"""Working out the span and the summary of a cell, which `cells.py` stores."""

from typing import NamedTuple, Self

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints, Ints32
from cedtool.engine.affine_forms import CENTRE, FORM_ROWS, RADIUS, SLOPE, fill_form
from cedtool.engine.cells import (
    CONSTANT_SIZE,
    CORNERS,
    ENDS,
    FIRST_END,
    FIRST_START,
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
    UNTIL_EXACT,
    Cells,
    X,
    Y,
    measure_span,
    tightest_key,
    unpack,
)
from cedtool.engine.compiling import inlined, internal
from cedtool.engine.exact_rewards import NEVER, Halves, splits_until_exact
from cedtool.engine.lanes import WIDTH, aligned, load, magnitude, store, to_float32, total
from cedtool.engine.linear_fits import FitCache, LinearFits
from cedtool.engine.objective import NO_MERIT, Objective
from cedtool.engine.rewards import bound_merit, exact_merit, excess_frames, weigh_merit
from cedtool.engine.segments import Segments
from cedtool.jit.kernels import by_reference

_MOST_LEVELS_APART = 3


@by_reference
class Forest(NamedTuple):
    segments: Segments
    fits: LinearFits
    objective: Objective
    cells: Cells
    roots: Ints  # the slot of each tree's top, or -1 for a tree without segments
    tree_of_track: Ints
    first_cache_slot: int
    cache_slots: int  # for each thread


@by_reference
class Workspace(NamedTuple):
    """One thread's scratch, with a form and a histogram for each segment of a match."""

    fit_cache: FitCache
    forms: Floats32
    form_keys: Ints  # the key of the cell in each form
    histograms: Floats
    halves: Halves

    @classmethod
    def create(cls, segments: int, bins: int) -> Self:
        return cls(
            FitCache.create(bins),
            aligned((segments, FORM_ROWS, bins), np.float32),
            np.full(segments, -1),
            aligned((segments, bins), np.float64),
            Halves.create(bins),
        )


@internal
def summarise_cell(forest: Forest, space: Workspace, part: int, slot: int) -> None:
    """Work out all that is stored of the cell whose key is in `slot`, and its form in `space`."""
    segments, fits, objective, cells = forest.segments, forest.fits, forest.objective, forest.cells
    key, span, summary = cells.keys[slot], cells.spans[slot], cells.summaries[slot]
    is_tile = slot < forest.first_cache_slot
    lightest, heaviest, shortest, longest = measure_span(segments, key, span)
    if longest == 0:
        summary[SIZE] = -1.0
        return
    mass, form = segments.prefixes.mass, space.forms[part]
    _place_corners(mass, span, lightest, heaviest, objective.normalised, summary)
    tight, with_limits = tightest_key(key, span), is_tile | (objective.merit != NO_MERIT)
    from_starts, from_ends = fill_form(
        segments, fits, space.fit_cache, objective, tight, summary, form, with_limits
    )
    space.form_keys[part] = key
    starts = span[LAST_START] - span[FIRST_START]
    rows = starts + span[LAST_END] - span[FIRST_END]
    is_constant = objective.normalised and segments.run[span[LAST_END]] <= span[FIRST_START]
    span[UNTIL_EXACT] = NEVER if is_constant else splits_until_exact(objective, span)
    # Splitting a constant cell only settles ties, so these come last, and their starts first.
    if is_constant or not rows:
        span[HALVED] = STARTS if starts else ENDS
        summary[SIZE] = CONSTANT_SIZE * (starts + rows / (1 << 32)) / (1 << 32)
    else:  # a tangent plane errs with the slack, and a merit's secant with the whole radius
        span[HALVED] = _to_halve(tight, from_starts, from_ends, segments.run, span)
        size = from_starts + from_ends if objective.merit == NO_MERIT else _size(form)
        summary[SIZE] = (size if size < np.inf else 1e300) + CONSTANT_SIZE * (1 + rows)
    if objective.merit == NO_MERIT:
        for column in (MOST_REWARD, TYPICAL_REWARD, REWARD, REWARD_X, REWARD_Y):
            summary[column] = 0.0
    else:
        if is_constant:
            exact_merit(objective, segments.prefixes, span, summary, space.histograms[part])
        else:
            bound_merit(objective, summary, form)
        frames_per_mass = longest / heaviest
        excess = excess_frames(segments.frame, mass, span, frames_per_mass)
        weight = weigh_merit(objective, shortest, longest, frames_per_mass, excess, summary)
        for k in range(0, form.shape[1], WIDTH):
            slope = to_float32(0.0) if is_constant else weight * load(form, (SLOPE, k))
            store(cells.reward_slopes, (slot, k), slope)
    if len(objective.start_rewards):
        most = -np.inf
        for row in range(span[FIRST_START], span[LAST_START] + 1):
            most = max(most, objective.start_rewards[row])
        for column in (MOST_REWARD, TYPICAL_REWARD, REWARD):
            summary[column] += most


@inlined
def _to_halve(key: int, start_slack: float, end_slack: float, run: Ints32, span: Ints32) -> int:
    """The interval with most of the slack, or both. Their widths stay within a factor of eight,
    unless one alone holds equal frames.
    """
    start_level, _, end_level, _ = unpack(key)
    has_even_starts = start_level > 1 and run[span[LAST_START]] <= span[FIRST_START]
    has_even_ends = end_level > 1 and run[span[LAST_END]] <= span[FIRST_END]
    if has_even_starts != has_even_ends and start_level and end_level:
        return STARTS if has_even_ends else ENDS
    if end_level == 0 or start_level >= end_level + _MOST_LEVELS_APART:
        return STARTS
    if start_level == 0 or end_level >= start_level + _MOST_LEVELS_APART:
        return ENDS
    return STARTS * (2 * start_slack >= end_slack) + ENDS * (2 * end_slack >= start_slack)


@inlined
def _size(form: Floats32) -> float:
    """About the chi-square distance from a cell's centre to its rim."""
    sizes = to_float32(0.0)
    for k in range(0, form.shape[1], WIDTH):
        radius = load(form, (RADIUS, k))
        sizes += radius * radius / (magnitude(load(form, (CENTRE, k))) + radius + 1e-30)
    return float(total(sizes))


@inlined
def _place_corners(
    mass: Floats, span: Ints32, lightest: float, heaviest: float, normalised: bool, summary: Floats
) -> None:
    """The cell's coordinates: a rectangle of starts by ends, less the corners that the limits on
    the length cut off.
    """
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
        summary[X + corner] = x = (at_start - start) * per_mass
        summary[Y + corner] = y = (at_end - end) * per_mass
        most_x, most_y = max(most_x, abs(x)), max(most_y, abs(y))
    summary[MIDDLE_START], summary[MIDDLE_END] = start, end
    summary[MOST_X], summary[MOST_Y] = most_x, most_y
    summary[LEAST_Z] = (end - start) / heaviest if normalised else 1.0
    summary[MOST_Z] = (end - start) / lightest if normalised else 1.0
