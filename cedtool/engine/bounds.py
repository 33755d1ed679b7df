"""A lower bound on the cost of a node, in three steps that each run only if the last did not prune.

1. The distance between the cells' boxes, less their largest rewards.
2. Tangent planes below the distance, less the linear bounds on the rewards.
3. For cells with one histogram each, the cost itself in float64.
"""

from typing import NamedTuple, Self

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints, Ints32
from cedtool.engine.affine_forms import fill_form
from cedtool.engine.boxes import box_bound
from cedtool.engine.cells import (
    CONSTANT_SIZE,
    CORNERS,
    FIRST_END,
    FIRST_START,
    GROUP,
    MOST_REWARD,
    REWARD,
    REWARD_X,
    REWARD_Y,
    SIZE,
    TYPICAL_REWARD,
    UNTIL_EXACT,
    X,
    Y,
    tightest_key,
)
from cedtool.engine.compiling import inlined, internal
from cedtool.engine.exact_rewards import make_exact
from cedtool.engine.measures import family_sum
from cedtool.engine.objective import NO_MERIT, Objective, length_weight
from cedtool.engine.rewards import merit_of
from cedtool.engine.segments import Prefixes, histogram
from cedtool.engine.summaries import Forest, Workspace
from cedtool.engine.tangent_planes import (
    AT_CENTRE,
    AT_X,
    AT_Y,
    CANCELLED,
    PLANE_COLUMNS,
    WITH_SLACK,
    WITH_X,
    WITH_Y,
    add_curvature,
    add_plane,
    project_plane,
)
from cedtool.engine.tangent_points import LIMIT_COLUMNS, move_points, set_limits
from cedtool.jit.kernels import by_reference

_MOST_PLANES = 8
_TRUSTED_CHANGE = 0.8  # the share of the model's predicted fall in cost that is believed
_UNUSED_SLACK = 0.5  # for estimates: the best real segments use about half the slack


class NodeBound(NamedTuple):
    bound: float  # infinite if every combination is too distant
    estimate: float  # the least cost, roughly; infinite if unknown
    split: int  # the cell to split next; -1 if all are single segments and `bound` is their cost
    distance: float  # a bound on it; for single segments, their own


@by_reference
class QuadraticModel(NamedTuple):
    """Scratch for the cost as a function of the x and y of each cell."""

    planes: Floats
    gradient: Floats
    curvature: Floats
    limits: Floats

    @classmethod
    def create(cls, segments: int) -> Self:
        return cls(
            np.empty((segments, PLANE_COLUMNS)),
            np.empty(2 * segments),
            np.empty((2 * segments, 2 * segments)),
            np.empty((segments, LIMIT_COLUMNS)),
        )


@inlined
def bound_node(
    forest: Forest,
    space: Workspace,
    model: QuadraticModel,
    slots: Ints,
    cutoff: float,
    max_distance: float,
) -> NodeBound:
    """Bound the node, and stop tightening once the bound is above `cutoff`."""
    segments, objective, cells = forest.segments, forest.objective, forest.cells
    without_distance = objective.offset
    largest, split, grouped, boxed = -1.0, 0, False, True
    for i in range(len(slots)):
        without_distance -= cells.summaries[slots[i], MOST_REWARD]
        size, is_group = cells.summaries[slots[i], SIZE], cells.keys[slots[i]] == GROUP
        if is_group > grouped or (is_group == grouped and size > largest):
            largest, split, grouped = size, i, is_group
        boxed &= slots[i] < forest.first_cache_slot
    distance = 0.0
    for i in range(len(slots) if boxed else 0):
        for j in range(i):
            distance += box_bound(objective, cells.boxes, slots[j], slots[i])
    bound, estimate = without_distance + distance, np.inf
    if not grouped and bound <= cutoff and distance <= max_distance:
        for i in range(len(slots)):
            _refill_form(forest, space, i, slots[i])
        limits = cutoff, max_distance
        nearest, cost, estimate = _tangent_bounds(forest, slots, space.forms, model, limits)
        distance = max(distance, nearest)
        bound = max(without_distance + distance, cost)
        if largest < CONSTANT_SIZE and bound <= cutoff and distance <= max_distance:
            distance, estimate = evaluate(
                segments.prefixes, segments.frame, objective, cells.spans, slots, space.histograms
            )
            bound, split = (without_distance + distance, split) if largest else (estimate, -1)
        for i in range(len(slots) if bound <= cutoff else 0):
            left = cells.spans[slots[i], UNTIL_EXACT]
            if left:
                cells.spans[slots[i], UNTIL_EXACT] = left - 1
            if left == 1:
                make_exact(segments, objective, cells, slots[i], space.forms[i], space.halves)
    return NodeBound(bound if distance <= max_distance else np.inf, estimate, split, distance)


@inlined
def _refill_form(forest: Forest, space: Workspace, part: int, slot: int) -> None:
    segments, fits, objective, cells = forest.segments, forest.fits, forest.objective, forest.cells
    if space.form_keys[part] != cells.keys[slot]:
        space.form_keys[part] = cells.keys[slot]
        key, summary = tightest_key(cells.keys[slot], cells.spans[slot]), cells.summaries[slot]
        form = space.forms[part]
        fill_form(segments, fits, space.fit_cache, objective, key, summary, form, np.False_)


@internal
def _tangent_bounds(
    forest: Forest,
    slots: Ints,
    forms: Floats32,
    model: QuadraticModel,
    limits: tuple[float, float],
) -> tuple[float, float, float]:
    """Bounds on the distance and on the cost, and an estimate of the cost.

    The tangent point moves towards the least cost, for as long as a plane there may prune the node.
    """
    planes, gradient, curvature = model.planes, model.gradient, model.curvature
    objective, summaries = forest.objective, forest.cells.summaries
    cutoff, max_distance = limits
    normalising = 1.0 if objective.normalised else 0.0
    best_distance, best_cost, estimate = 0.0, -np.inf, np.inf
    for attempt in range(_MOST_PLANES):
        for i in range(len(slots)):
            planes[i, AT_CENTRE] = 0.0
            if attempt == 0:
                planes[i, AT_X] = planes[i, AT_Y] = 0.0
            for j in range(i):
                add_plane(objective, forms, j, i, planes)
        # A plane less a linear reward is least at the corners.
        distance = distance_here = 0.0
        cost = cost_here = estimate = objective.offset
        for i in range(len(slots)):
            cell, plane = summaries[slots[i]], planes[i]
            project_plane(forest, slots[i], forms[i], plane)
            slack = objective.scale * plane[WITH_SLACK]
            height = objective.scale * plane[AT_CENTRE] - slack
            by_x = objective.scale * plane[WITH_X] - normalising * slack
            by_y = objective.scale * plane[WITH_Y] + normalising * slack
            distance += height + _least_at_corners(cell, by_x, by_y)
            distance_here += height + by_x * plane[AT_X] + by_y * plane[AT_Y]
            estimate += height + _UNUSED_SLACK * slack - cell[TYPICAL_REWARD]
            height += plane[CANCELLED] - cell[REWARD]
            by_x += normalising * plane[CANCELLED] - cell[REWARD_X]
            by_y -= normalising * plane[CANCELLED] + cell[REWARD_Y]
            gradient[2 * i], gradient[2 * i + 1] = by_x, by_y
            moved = by_x * plane[AT_X] + by_y * plane[AT_Y]
            cost += height + _least_at_corners(cell, by_x, by_y)
            cost_here += height + moved
            estimate += moved
        if not abs(cost) < np.inf:  # extreme weights overflow float32
            return best_distance, best_cost, np.inf
        best_distance, best_cost = max(best_distance, distance), max(best_cost, cost)
        is_distant = distance_here > max_distance
        if cost > cutoff or distance > max_distance or attempt == _MOST_PLANES - 1:
            break
        if cost_here <= cutoff and not is_distant:
            break
        if attempt == 0:
            for row in range(len(gradient)):
                for column in range(len(gradient)):
                    curvature[row, column] = 0.0
            for i in range(len(slots)):
                for j in range(i):
                    add_curvature(objective.family, forms, j, i, curvature)
            set_limits(summaries, slots, curvature, model.limits)
        for i in range(len(slots)):
            for side, column in enumerate((REWARD_X, REWARD_Y)):
                gradient[2 * i + side] += summaries[slots[i], column] if is_distant else 0.0
                gradient[2 * i + side] /= objective.scale
        change = objective.scale * move_points(curvature, model.limits, gradient, planes)
        if not is_distant:
            estimate += change
            if cost_here + _TRUSTED_CHANGE * change <= cutoff:
                break
    return best_distance, best_cost, estimate


@inlined
def _least_at_corners(cell: Floats, by_x: float, by_y: float) -> float:
    least = by_x * cell[X] + by_y * cell[Y]
    for corner in range(1, CORNERS):
        least = min(least, by_x * cell[X + corner] + by_y * cell[Y + corner])
    return float(least)


@internal
def evaluate(
    prefixes: Prefixes, frame: Ints, objective: Objective, spans: Ints32, slots: Ints, out: Floats
) -> tuple[float, float]:
    """The distance and the cost, in float64, of the first segment of each cell."""
    distance = reward = 0.0
    for i in range(len(slots)):
        start, end = spans[slots[i], FIRST_START], spans[slots[i], FIRST_END]
        histogram(prefixes, start, end, objective.normalised, objective.on_sphere, out[i])
        for j in range(i):
            distance += family_sum(objective.family, out[j], out[i])
        if objective.merit != NO_MERIT:
            weight = length_weight(objective, float(frame[end] - frame[start]))
            reward += weight * merit_of(objective, out[i])
        if len(objective.start_rewards):
            reward += objective.start_rewards[start]
    distance *= objective.scale
    return distance, objective.offset + distance - reward
