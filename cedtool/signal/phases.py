"""Means over windows and over the equal parts of a segment, its phases; and squared distances."""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.jit.kernels import kernel

Real = TypeVar("Real", np.float32, np.float64)


def running_sums(values: Floats | Floats32 | Bools) -> Floats:
    """Row t is the sum of the first t rows."""
    sums = np.zeros((len(values) + 1, *values.shape[1:]))
    sums[1:] = values
    _accumulate(sums.reshape(len(sums), -1))  # five times as fast as numpy's along the first axis
    return sums


def phase_means(sums: Floats, starts: ArrayLike, ends: ArrayLike, phases: int) -> Floats32:
    """Segments x phases x columns, from running sums. Starts and ends may be fractions."""
    starts, ends = np.array(starts, float), np.array(ends, float)
    means = np.empty((len(starts), phases, sums.shape[1]), np.float32)
    _fill(sums, starts, ends, means)
    return means


def window_means(rows: Floats32, edges: Ints, first: int, end: int) -> Floats32:
    """For each row t, the mean of rows [t + first, t + end), within its run between `edges`."""
    table = np.ascontiguousarray(rows, np.float32).reshape(len(rows), math.prod(rows.shape[1:]))
    means = np.empty_like(table)
    _slide(table, edges, first, end, np.empty(table.shape[1]), means)
    return means.reshape(rows.shape)


def squared_distances(some: NDArray[Real], others: NDArray[Real]) -> NDArray[Real]:
    """Between all rows of two matrices."""
    distances = some @ (-2 * others.T)
    distances += np.einsum("ij,ij->i", some, some)[:, None]
    distances += np.einsum("ij,ij->i", others, others)
    return np.asarray(np.maximum(distances, 0, out=distances))


def squared_norms(rows: Floats32) -> Floats32:
    return np.asarray(np.einsum("...k,...k->...", rows, rows))


@kernel(_nrt=False)
def _accumulate(sums: Floats) -> None:
    for row in range(1, sums.shape[0]):
        for k in range(sums.shape[1]):
            sums[row, k] += sums[row - 1, k]


@kernel(_nrt=False, vector_math=True)
def _fill(sums: Floats, starts: Floats, ends: Floats, means: Floats32) -> None:
    last = sums.shape[0] - 2
    for segment in range(means.shape[0]):
        width = (ends[segment] - starts[segment]) / means.shape[1]
        per_width = 1 / width
        for phase in range(means.shape[1]):
            low = starts[segment] + phase * width
            i, j = int(low), int(low + width)
            i, j = i if i < last else last, j if j < last else last
            past_i, past_j = low - i, low + width - j
            for k in range(means.shape[2]):
                before = sums[i, k] + past_i * (sums[i + 1, k] - sums[i, k])
                after = sums[j, k] + past_j * (sums[j + 1, k] - sums[j, k])
                means[segment, phase, k] = (after - before) * per_width


@kernel(_nrt=False, vector_math=True)
def _slide(
    rows: Floats32, edges: Ints, first: int, end: int, total: Floats, means: Floats32
) -> None:
    for run in range(len(edges) - 1):
        low = high = edges[run]
        for k in range(len(total)):
            total[k] = 0
        for row in range(edges[run], edges[run + 1]):
            while high < edges[run + 1] and (high < row + end or high == low):
                for k in range(len(total)):
                    total[k] += rows[high, k]
                high += 1
            while low < row + first and low < high - 1:
                for k in range(len(total)):
                    total[k] -= rows[low, k]
                low += 1
            share = 1 / (high - low)
            for k in range(len(total)):
                means[row, k] = share * total[k]
