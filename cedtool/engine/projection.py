"""Single segments as points on a few principal axes, where distances are at most the measure's."""

import math
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.engine.cells import key_of, unpack
from cedtool.engine.compiling import inlined, unrolled
from cedtool.engine.lanes import WIDTH, aligned, load, sqrt, store, to_float32, total
from cedtool.engine.linear_fits import SURE_LEVEL
from cedtool.engine.measures import CHI2, KL, LOG_FLOOR, SQUARE
from cedtool.engine.objective import Objective
from cedtool.engine.point_index import AXES
from cedtool.engine.segments import Segments, prefix
from cedtool.engine.summaries import Forest

_MOST_ENDS = 1 << SURE_LEVEL  # of a cell


class Points(NamedTuple):
    """The first `size` are the segments of the first so many `cells`."""

    points: Floats32
    keys: Ints
    size: int
    cells: int
    error: float  # of each point


class Projection:
    """`factor` times the squared distance of two points is at most their measure, up to `most`."""

    def __init__(self, forest: Forest, most: float, sample: Ints) -> None:
        self._segments, self._objective = forest.segments, forest.objective
        family, bins = forest.objective.family, len(forest.objective.reference)
        # Roots bound `kl` with a factor of 4, apart from its floor. They bound `chi2` with a factor
        # of 2, once every bin is raised by a quarter of the largest distance that matters.
        self.factor = forest.objective.scale * {KL: 4.0, CHI2: 2.0}.get(family, 1.0)
        self._raised = most / 4 * (family == CHI2)
        self._least_error = math.sqrt(bins * LOG_FLOOR) * (family == KL) / 2 + 1e-12
        # float32 errs a little with a point's norm, and more with that of its departure from its
        # cell's first point, which goes through a sum for each axis.
        terms = WIDTH + bins / WIDTH + 2
        self._rounding = (
            np.array([6 + terms * forest.objective.on_sphere, AXES**0.5 * terms]) / 2**24
        )
        parts = []
        for first in range(0, bins, AXES):  # the bins themselves, a few at a time
            self._axes = np.eye(bins, AXES, -first, np.float32)
            parts.append(self.of(sample, len(sample)).points)
        values = np.hstack(parts, dtype=float)
        self._axes[:] = np.linalg.eigh(np.cov(values.T))[1][:bins, ::-1][:, :AXES]

    def of(self, cells: Ints, room: int) -> Points:
        """Of as many cells as surely fit the `room`."""
        points, keys = aligned((room + 3, AXES), np.float32), np.empty(room, np.int64)
        rows = _MOST_ENDS + 1, len(self._axes)
        scratch = aligned(rows, np.float64), aligned(rows, np.float32), np.empty(AXES, np.float32)
        own = self._segments, self._objective, self._raised, self._axes
        count, taken, *squares = _project(*own, cells, *scratch, points, keys)
        error = float(self._rounding @ np.sqrt(squares)) + self._least_error
        return Points(points[:room], keys, count, taken, error)


@unrolled
def _project(
    segments: Segments,
    objective: Objective,
    raised: float,
    axes: Floats32,
    cells: Ints,
    sums: Floats,
    values: Floats32,
    origin: Floats32,
    points: Floats32,
    keys: Ints,
) -> tuple[int, int, float, float]:
    """Returns the numbers of segments and of cells, and the largest of the two squared norms."""
    bins, mass = range(0, len(axes), WIDTH), segments.prefixes.mass
    count, largest, farthest = 0, 0.0, 0.0
    for taken, cell in enumerate(cells):
        level, starts, _, ends = unpack(cell)
        stop, width, before = segments.first_row[segments.track[starts] + 1], 1 << level, count
        if count + width * width > len(keys):
            return count, taken, largest, farthest
        for end in range(ends, min(ends + width, stop)):
            for k in bins:
                store(sums, (end - ends, k), prefix(segments.prefixes, end, k))
        for start in range(starts, min(starts + width, stop)):
            for k in bins:
                store(sums, (width, k), prefix(segments.prefixes, start, k))
            first = max(segments.first_end[start], ends)
            rows = max(min(segments.last_end[start] + 1, ends + width) - first, 0)
            for row, end in enumerate(range(first, first + rows)):
                factor = 1 / (mass[end] - mass[start]) if objective.normalised else 1.0
                squares = departures = to_float32(0.0)
                for k in bins:
                    p = to_float32((load(sums, (end - ends, k)) - load(sums, (width, k))) * factor)
                    p = p if objective.family == SQUARE else sqrt(p + raised)
                    store(values, (row, k), p)
                    squares += p * p
                factor = 1 / math.sqrt(total(squares)) if objective.on_sphere else 1.0
                for k in bins:
                    p = load(values, (row, k)) * factor
                    if count + row == before:
                        store(values, (_MOST_ENDS, k), p)
                    p -= load(values, (_MOST_ENDS, k))
                    store(values, (row, k), p)
                    departures += p * p
                largest = max(largest, total(squares) * factor * factor)
                farthest = max(farthest, total(departures))
                keys[count + row] = key_of(0, start, 0, end)
            for axis in range(AXES if rows and count == before else 0):
                place = 0.0
                for k in range(len(axes)):
                    place += np.float64(values[_MOST_ENDS, k]) * axes[k, axis]
                origin[axis] = place
            for row in range(0, rows, 4):
                _turn_four(values[row:], axes, origin, points[count + row :])
            count += rows
    return count, len(cells), largest, farthest


@inlined
def _turn_four(values: Floats32, axes: Floats32, origin: Floats32, points: Floats32) -> None:
    """Four at once share each load of the axes. Sums of partial sums are rounded less often."""
    for axis in range(0, AXES, WIDTH):
        a = b = c = d = to_float32(0.0)
        for first in range(0, len(axes), WIDTH):
            e = f = g = h = to_float32(0.0)
            for at in range(WIDTH):
                k, weights = np.uint64(first + at), load(axes, (first + at, axis))
                e, f = e + values[0, k] * weights, f + values[1, k] * weights
                g, h = g + values[2, k] * weights, h + values[3, k] * weights
            a, b, c, d = a + e, b + f, c + g, d + h
        for row, departure in enumerate((a, b, c, d)):
            store(points, (row, axis), load(origin, axis) + departure)
