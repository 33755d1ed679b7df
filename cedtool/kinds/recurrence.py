"""How well each segment of a table is matched by another one, or by given examples."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.core.jit import kernel
from cedtool.kinds.steps import Lengths, Steps
from cedtool.signal.phases import phase_means, running_sums, squared_distances, squared_norms

PHASES, AXES = 12, 6

_LEVEL_RATIO = 1.13  # a segment is compared with those of its own length and the two next to it
_MOST_COMPARED = 1500
_BLOCK = 250
_CACHED_CELLS = 1 << 18
_CHANCE_SEGMENTS, _CHANCE_QUANTILE = 64, 0.15
_FLOOR = 0.01  # of the mean variance within segments
_UNMATCHED = -1.0
_LEAST_APART = 0.9  # of a segment's length; a nearer one would match by overlapping


@dataclass(frozen=True, eq=False)
class Known:
    """The shapes of examples, and their lengths in steps."""

    shapes: Floats32
    lengths: Floats

    @classmethod
    def of(cls, steps: Steps, segments: Ints) -> "Known":
        starts, ends = segments.T
        shapes, _ = _shapes(steps, running_sums(steps.means[:, :AXES]), starts, ends)
        return cls(shapes, (ends - starts).astype(float))

    def near(self, length: float) -> Bools:
        return np.asarray(np.abs(np.log(self.lengths / length)) < 2 * np.log(_LEVEL_RATIO))


class _Level(NamedTuple):
    length: float
    starts: Ints
    shapes: Floats32
    variances: Floats32


def recurrence(steps: Steps, known: Known | None = None) -> Floats:
    """The table of log ratios: a segment's distance by chance, over that to its best match.

    The match is one of the `known` examples, or else another segment.
    """
    sums = running_sums(steps.means[:, :AXES])
    least, most = steps.lengths[[0, -1]]
    lengths = np.geomspace(least, most, int(np.log(most / least) / np.log(_LEVEL_RATIO)) + 2)
    levels = {}
    for k, length in enumerate(lengths):
        if known is None or known.near(length).any():
            starts = np.flatnonzero(steps.index + length <= steps.stretch_end + 1e-9)
            levels[k] = _Level(length, starts, *_shapes(steps, sums, starts, starts + length))
    floor = _FLOOR * np.mean([level.variances.mean() for level in levels.values()] or 0) + 1e-9
    nearest_level = np.abs(np.log(lengths[:, None] / steps.lengths)).argmin(axis=0)
    table = np.full(steps.allowed.shape, _UNMATCHED)
    for k, level in levels.items():
        best = np.full(len(level.starts), np.inf, np.float32)
        if known is None:
            for other in range(max(k - 1, 0), min(k + 2, len(levels))):
                _match_level(level, levels[other], best)
        else:
            near = known.near(level.length)
            nowhere = np.zeros(near.sum(), np.int64)
            _match(level, known.shapes[near], nowhere, nowhere, best)
        few = level.shapes[:: len(level.shapes) // _CHANCE_SEGMENTS + 1]
        by_chance = np.sort(squared_distances(level.shapes, few), axis=1)
        chance = (by_chance[:, int(_CHANCE_QUANTILE * len(few))] + level.variances) / 2
        ratios = (chance + floor) / ((best + squared_norms(level.shapes)).clip(0) + floor)
        logs = np.log(ratios.clip(np.exp(_UNMATCHED)))
        for column in np.flatnonzero(nearest_level == k):
            same_middle = steps.index + (steps.lengths[column] - level.length) / 2
            table[:, column] = np.interp(same_middle, level.starts, logs)
    return table


def phase_count(limits: Lengths) -> int:
    return min(PHASES, limits.longest // limits.hop)


def _shapes(
    steps: Steps, sums: Floats, starts: Ints, ends: Floats | Ints
) -> tuple[Floats32, Floats32]:
    """The segments' phases as rows, and the variance over them."""
    phases = phase_count(steps.limits)
    shapes = phase_means(sums, starts, ends, phases) / np.float32(np.sqrt(phases))
    means = np.full(phases, 1 / phases, np.float32) @ shapes
    shapes -= means[:, None] / 2  # the level matters less than the movement
    rows = shapes.reshape(len(starts), phases * sums.shape[1])
    return rows, (squared_norms(rows) - phases * squared_norms(means) / 4).clip(0)


def _match_level(level: _Level, other: _Level, best: Floats32) -> None:
    stride = -(-len(other.starts) // _MOST_COMPARED)
    kept = np.arange(len(other.starts)) // _BLOCK % stride == 0
    low = np.searchsorted(level.starts, other.starts[kept] - _LEAST_APART * level.length)
    high = np.searchsorted(level.starts, other.starts[kept] + _LEAST_APART * other.length)
    _match(level, other.shapes[kept], low, high, best)


def _match(level: _Level, shapes: Floats32, low: Ints, high: Ints, best: Floats32) -> None:
    norms, rows = squared_norms(shapes), max(_CACHED_CELLS // len(best), 32)
    for first in range(0, len(shapes), rows):
        own = slice(first, first + rows)
        _lower(-2 * shapes[own] @ level.shapes.T, norms[own], low[own], high[own], best)


@kernel(_nrt=False, vector_math=True)
def _lower(products: Floats32, norms: Floats32, low: Ints, high: Ints, best: Floats32) -> None:
    """Lowers `best` to each row of `products` plus its norm, outside columns [low, high)."""
    for row in range(products.shape[0]):
        norm, first, last = norms[row], low[row], high[row]
        for k in range(products.shape[1]):
            value, least = products[row, k] + norm, best[k]
            best[k] = value if (value < least) & ((k < first) | (k >= last)) else least
