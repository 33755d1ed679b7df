"""Lowering a cell's bounds on the reward to what its segments really reach.

`rewards.py` lets every bin be at its extreme at once, which is far off for noise and for cells
that hold whole cycles. Trying every segment of a cell costs far more, so a search does it only
after it has spent about as long on splitting the nodes that hold that cell.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints32
from cedtool.engine.affine_forms import BY_END, BY_START, CENTRE, SLACK, rounding_margin
from cedtool.engine.cells import (
    FIRST_END,
    FIRST_START,
    LAST_END,
    LAST_START,
    MIDDLE_END,
    MIDDLE_START,
    MOST_REWARD,
    MOST_X,
    MOST_Y,
    MOST_Z,
    REWARD,
    REWARD_X,
    REWARD_Y,
    Cells,
)
from cedtool.engine.compiling import inlined, internal
from cedtool.engine.lanes import WIDTH, aligned, load, magnitude, sqrt, store, to_float32, total
from cedtool.engine.measures import HELLINGER, KL, LOG_FLOOR, bin_distances
from cedtool.engine.objective import DISTINCTNESS, Objective, length_weight
from cedtool.engine.segments import Segments, prefix
from cedtool.jit.kernels import by_reference

NEVER = 0

_SEGMENTS_PER_SPLIT = 128  # that are tried in the time of splitting one node
_MOST_ROWS = 512  # of starts and ends together


@by_reference
class Halves(NamedTuple):
    """Scratch. Each segment's counts are those before the cell's first end plus those after it."""

    counts: Floats32  # for each start, then for each end; over the mass of the middle segment
    heights: Floats  # of the cell's `reward_slopes` at those counts
    weights: Floats  # of the merit, for each length
    reference: Floats32  # its roots for `hellinger`

    @classmethod
    def create(cls, bins: int) -> Self:
        counts, reference = aligned((_MOST_ROWS, bins), np.float32), aligned((bins,), np.float32)
        return cls(counts, np.empty(_MOST_ROWS), np.empty(_MOST_ROWS), reference)


@inlined
def splits_until_exact(objective: Objective, span: Ints32) -> int:
    starts, ends = span[LAST_START] - span[FIRST_START] + 1, span[LAST_END] - span[FIRST_END] + 1
    fits = 2 < starts + ends <= _MOST_ROWS and span[LAST_START] <= span[FIRST_END]
    if not fits or objective.merit != DISTINCTNESS:
        return NEVER
    return int(1 + (starts + 4) * (ends + 4) // _SEGMENTS_PER_SPLIT)  # the rows take time too


@internal
def make_exact(
    segments: Segments,
    objective: Objective,
    cells: Cells,
    slot: int,
    form: Floats32,
    halves: Halves,
) -> None:
    """Lower MOST_REWARD, and the plane REWARD until it touches. Other threads may read either."""
    span, summary, mass = cells.spans[slot], cells.summaries[slot], segments.prefixes.mass
    first, middle = span[FIRST_START], span[FIRST_END]
    starts, ends = span[LAST_START] - first + 1, span[LAST_END] - middle + 1
    step = segments.frame[first + 1] - segments.frame[first]
    middle_mass = summary[MIDDLE_END] - summary[MIDDLE_START]
    for index in range(starts + ends):
        row = first + index if index < starts else middle + index - starts
        heights = to_float32(0.0)
        for k in range(0, form.shape[1], WIDTH):
            between = prefix(segments.prefixes, row, k) - prefix(segments.prefixes, middle, k)
            counts = magnitude(to_float32(between * (1 / middle_mass)))
            store(halves.counts, (index, k), counts)
            heights += counts * load(cells.reward_slopes, (slot, k))
        halves.heights[index] = total(heights)
        frames = step * (middle - span[LAST_START] + index)
        halves.weights[index] = objective.scale * length_weight(objective, float(frames))

    # The plane is `reward_slopes` times the histogram, plus a height and a tilt for the length.
    centres = by_starts = by_ends = slacks = sizes = to_float32(0.0)
    margin = rounding_margin(form.shape[1])
    for k in range(0, form.shape[1], WIDTH):
        slope, slack = load(cells.reward_slopes, (slot, k)), load(form, (SLACK, k))
        centre, by_start = load(form, (CENTRE, k)), load(form, (BY_START, k))
        by_end, reference = load(form, (BY_END, k)), to_float32(load(objective.reference, k))
        centres += slope * centre
        by_starts += slope * by_start
        by_ends += slope * by_end
        slacks += magnitude(slope) * slack
        size = summary[MOST_X] * magnitude(by_start) + summary[MOST_Y] * magnitude(by_end)
        size += magnitude(centre) + summary[MOST_Z] * slack
        sizes += magnitude(slope) * (3 * margin * size + LOG_FLOOR)
        store(halves.reference, k, sqrt(reference) if objective.family == HELLINGER else reference)
    by_x = summary[REWARD_X] - total(by_starts + slacks)
    by_y = summary[REWARD_Y] - total(by_ends - slacks)

    most = height = largest = -math.inf
    for i in range(starts):
        start = first + i
        for_start = objective.start_rewards[start] if len(objective.start_rewards) else 0.0
        last = min(segments.last_end[start], span[LAST_END])
        for end in range(max(segments.first_end[start], middle), last + 1):
            j, per_mass = starts + end - middle, 1 / (mass[end] - mass[start])
            merit, factor = _merit(objective, halves, i, j, middle_mass * per_mass)
            reward = merit * halves.weights[j - i - 1]
            largest, reward = max(largest, reward), reward + for_start
            tilt = (mass[start] - summary[MIDDLE_START]) * by_x
            tilt += (mass[end] - summary[MIDDLE_END]) * by_y
            plane = (halves.heights[i] + halves.heights[j]) * factor + tilt * per_mass
            most, height = max(most, reward), max(height, reward - plane)
    heaviest = halves.weights[starts + ends - 1]
    error = margin * (largest + heaviest * (8 if objective.family == KL else 2))
    height += total(centres + slacks) + total(sizes) + error
    if abs(height) < math.inf and summary[MOST_Z] < 1e6:  # extreme weights leave float32's range
        summary[REWARD] = min(summary[REWARD], height)
        summary[MOST_REWARD] = min(summary[MOST_REWARD], most + error)


@inlined
def _merit(
    objective: Objective, halves: Halves, i: int, j: int, factor: float
) -> tuple[float, float]:
    """The family's sum for one segment, and what turns its counts into its histogram."""
    counts, sums = halves.counts, to_float32(0.0)
    if objective.on_sphere:
        for k in range(0, counts.shape[1], WIDTH):
            p = load(counts, (i, k)) + load(counts, (j, k))
            sums += p * p
        factor, sums = 1 / math.sqrt(total(sums)), to_float32(0.0)
    for k in range(0, counts.shape[1], WIDTH):
        p = factor * (load(counts, (i, k)) + load(counts, (j, k)))
        if objective.family == HELLINGER:
            apart = sqrt(p) - load(halves.reference, k)
            sums += apart * apart
        else:
            sums += bin_distances(objective.family, p, load(halves.reference, k))
    return total(sums), factor
