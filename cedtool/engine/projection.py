"""Single segments as points on a few principal axes, where distances are at most the measure's."""

import math
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.engine.cells import key_of, unpack
from cedtool.engine.compiling import unrolled
from cedtool.engine.lanes import (
    WIDTH,
    aligned,
    load,
    maximum,
    minimum,
    sqrt,
    store,
    to_float32,
    total,
)
from cedtool.engine.measures import CHI2, KL, LOG_FLOOR, SQUARE
from cedtool.engine.objective import Objective
from cedtool.engine.point_index import AXES
from cedtool.engine.segments import Segments, prefix
from cedtool.engine.summaries import Forest

LEVEL = 6  # of the cells that are projected at once
MOST_IN_CELL = 1 << 2 * LEVEL


class Extent(NamedTuple):
    box: Floats32  # the lows and highs of some points
    error: float  # of the distance from one of them to a point nearby


class Projection:
    """`factor` times the squared distance of two points is at most their measure, up to `most`."""

    def __init__(self, forest: Forest, most: float, sampled_cells: Ints) -> None:
        self._segments, self._objective = forest.segments, forest.objective
        family, bins = forest.objective.family, len(forest.objective.reference)
        # Roots bound `kl` with a factor of 4, apart from its floor. They bound `chi2` with a factor
        # of 2, once every bin is raised by a quarter of the largest distance that matters.
        self.factor = forest.objective.scale * {KL: 4.0, CHI2: 2.0}.get(family, 1.0)
        self._raised = most / 4 * (family == CHI2)
        self._least_error = math.sqrt(bins * LOG_FLOOR) * (family == KL) + 1e-12
        self._rounding = 2 * math.sqrt(AXES) * (bins / 4 + 8) * 2.0**-24
        parts = []
        for first in range(0, bins, AXES):  # the bins themselves, a few at a time
            self._axes = np.eye(bins, AXES, -first, np.float32)
            parts.append(np.vstack([self.of(cell)[0][::17] for cell in sampled_cells.tolist()]))
        sample = np.hstack(parts, dtype=float)
        sample -= sample.mean(axis=0)
        self._axes[:] = np.linalg.eigh(sample.T @ sample)[1][:bins, ::-1][:, :AXES]

    def of(self, cell: int) -> tuple[Floats32, Ints, Extent]:
        """The point and the key of each segment of a cell."""
        points, keys = aligned((MOST_IN_CELL, AXES), np.float32), np.empty(MOST_IN_CELL, np.int64)
        box = np.repeat(np.array([[np.inf], [-np.inf]], np.float32), AXES, 1)
        sums = aligned(((1 << LEVEL) + 1, len(self._axes)), np.float64)
        scratch = sums, aligned((len(self._axes),), np.float32)
        own = self._segments, self._objective, self._raised, self._axes.ravel()
        count, norm = _project(*own, cell, *scratch, points, keys, box)
        return points[:count], keys[:count], Extent(box, self._rounding * norm + self._least_error)


@unrolled
def _project(
    segments: Segments,
    objective: Objective,
    raised: float,
    axes: Floats32,
    cell: int,
    sums: Floats,
    values: Floats32,
    points: Floats32,
    keys: Ints,
    box: Floats32,
) -> tuple[int, float]:
    """Returns the number of segments, and the largest norm of their histograms or roots."""
    _, starts, _, ends = unpack(cell)
    stop, width = segments.first_row[segments.track[starts] + 1], len(sums) - 1
    bins, mass, count, largest = range(0, len(values), WIDTH), segments.prefixes.mass, 0, 0.0
    for end in range(ends, min(ends + width, stop)):
        for k in bins:
            store(sums, (end - ends, k), prefix(segments.prefixes, end, k))
    for start in range(starts, min(starts + width, stop)):
        for k in bins:
            store(sums, (width, k), prefix(segments.prefixes, start, k))
        last = min(segments.last_end[start], ends + width - 1)
        for end in range(max(segments.first_end[start], ends), last + 1):
            factor = 1 / (mass[end] - mass[start]) if objective.normalised else 1.0
            squares = to_float32(0.0)
            for k in bins:
                p = to_float32((load(sums, (end - ends, k)) - load(sums, (width, k))) * factor)
                p = p if objective.family == SQUARE else sqrt(p + raised)
                store(values, k, p)
                squares += p * p
            factor = 1 / math.sqrt(total(squares)) if objective.on_sphere else 1.0
            largest = max(largest, total(squares) * factor * factor)
            for axis in range(0, AXES, WIDTH):
                a = b = c = d = to_float32(0.0)  # four sums, so that none waits for another
                for k in bins:
                    for at in range(WIDTH):
                        term = values[np.uint64(k + at)] * load(axes, (k + at) * AXES + axis)
                        a, b, c, d = b, c, d, a + term
                point = ((a + b) + (c + d)) * factor
                store(points, (count, axis), point)
                store(box, (0, axis), minimum(point, load(box, (0, axis))))
                store(box, (1, axis), maximum(point, load(box, (1, axis))))
            keys[count] = key_of(0, start, 0, end)
            count += 1
    return count, math.sqrt(largest)
