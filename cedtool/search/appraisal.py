"""What a node of the search can cost at best: the cheap bounds first, then the tight ones."""

import math
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.search.bounds import (
    AT_CENTRE,
    WITH_X,
    WITH_Y,
    WITH_Z,
    add_plane,
    anchor_distance,
    box_bound,
)
from cedtool.search.cells import (
    CORNERS,
    FIRST_END,
    FIRST_START,
    GROUP,
    MOST_REWARD,
    REWARD,
    SIZE,
    SPREAD,
    TYPICAL_REWARD,
    X,
    Y,
    Z,
)
from cedtool.search.compiling import inlined, internal
from cedtool.search.forest import Forest
from cedtool.search.measures import bin_distances
from cedtool.search.objective import NO_MERIT, Objective, bin_merits, length_weight
from cedtool.search.segments import Segments, histogram

# Cells whose histograms differ by less than this hold one histogram, but for rounding.
_FLAT_SPREAD = 2e-11


class Appraisal(NamedTuple):
    bound: float  # infinite if every combination is too distant; the cost, for single segments
    estimate: float  # the cost near the middle; infinite if the node holds a group
    split: int  # the cell to split next; -1 if all are single segments and `bound` is their cost


@inlined
def appraise(
    forest: Forest,
    slots: Ints,
    cutoff: float,
    max_distance: float,
    planes: Floats,
    scratch: Floats,
) -> Appraisal:
    """Bound the node, and stop tightening once the bound is above `cutoff`."""
    objective, vectors, numbers = forest.objective, forest.cells.vectors, forest.cells.numbers
    without_distance = estimate = objective.offset
    spread, largest, split, grouped = 0.0, -1.0, 0, False
    for i in range(len(slots)):
        without_distance -= numbers[slots[i], MOST_REWARD]
        is_group = forest.cells.keys[slots[i]] == GROUP
        if is_group > grouped or (is_group == grouped and numbers[slots[i], SIZE] > largest):
            largest, split, grouped = numbers[slots[i], SIZE], i, is_group
        if not is_group:
            estimate -= numbers[slots[i], TYPICAL_REWARD]
            spread += numbers[slots[i], SPREAD]
    distance = 0.0
    for i in range(len(slots)):
        for j in range(i):
            distance += box_bound(objective, vectors, slots[j], slots[i])
    if distance > max_distance:
        return Appraisal(np.inf, np.inf, split)
    bound = without_distance + distance
    if grouped or bound > cutoff:
        return Appraisal(bound, np.inf, split)

    if spread <= _FLAT_SPREAD or largest == 0:
        distance, cost = evaluate(forest.segments, objective, forest.cells.spans, slots, scratch)
        if distance > max_distance:
            return Appraisal(np.inf, np.inf, split)
        if largest == 0:
            return Appraisal(cost, cost, -1)
        return Appraisal(without_distance + distance, cost, split)

    between_anchors = 0.0
    for i in range(len(slots)):
        for j in range(i):
            between_anchors += anchor_distance(objective, vectors, slots[j], slots[i])
    to_prove = min(cutoff - without_distance, max_distance)
    shrink = math.sqrt(to_prove / between_anchors) if to_prove < between_anchors else 1.0
    distance, cost = _plane_bounds(forest, slots, shrink, planes)
    if distance > max_distance:
        return Appraisal(np.inf, np.inf, split)
    for tighter in (without_distance + distance, cost):
        if tighter > bound:  # false for NaN, which extreme weights can bring
            bound = tighter
    return Appraisal(bound, estimate + between_anchors, split)


@inlined
def _plane_bounds(
    forest: Forest, slots: Ints, shrink: float, planes: Floats
) -> tuple[float, float]:
    """Bounds on the distance and on the cost: a plane less a convex reward is least at corners."""
    objective = forest.objective
    for i in range(len(slots)):
        for part in range(planes.shape[1]):
            planes[i, part] = 0.0
        for j in range(i):
            a, b = slots[j], slots[i]
            add_plane(objective.family, forest.cells.vectors, a, b, shrink, planes[j], planes[i])
    distance, cost = 0.0, objective.offset
    for i in range(len(slots)):
        numbers, plane = forest.cells.numbers[slots[i]], planes[i]
        least_distance = least_cost = np.inf
        for corner in range(CORNERS):
            height = plane[AT_CENTRE] - plane[WITH_Z] * numbers[Z + corner]
            height += plane[WITH_X] * numbers[X + corner] + plane[WITH_Y] * numbers[Y + corner]
            least_distance = min(least_distance, objective.scale * height)
            least_cost = min(least_cost, objective.scale * height - numbers[REWARD + corner])
        distance += least_distance
        cost += least_cost
    return distance, cost


@internal
def evaluate(
    segments: Segments, objective: Objective, spans: Ints, slots: Ints, scratch: Floats
) -> tuple[float, float]:
    """The distance and the cost, in float64, of the first segment of each cell."""
    distance, reward, terms = 0.0, 0.0, scratch[len(slots)]
    for i in range(len(slots)):
        start, end = spans[slots[i], FIRST_START], spans[slots[i], FIRST_END]
        histogram(segments, start, end, objective.normalised, objective.on_sphere, scratch[i])
        for j in range(i):
            distance += bin_distances(objective.family, scratch[j], scratch[i], terms)
        if objective.merit != NO_MERIT:
            weight = length_weight(objective, float(segments.frame[end] - segments.frame[start]))
            reward += weight * bin_merits(objective, scratch[i], terms)
    distance *= objective.scale
    return distance, objective.offset + distance - reward
