"""The part of a series on which a time scale is judged: bounded in size, and without idle time."""

import numpy as np

from cedtool.core.arrays import Floats, Ints, runs_of
from cedtool.kinds.series import Series
from cedtool.kinds.steps import Lengths, is_still


def sample(
    series: Series, limits: Lengths, blocks: int, block_frames: int, turn: float = 0.5
) -> Series:
    """At most so many blocks, spread over the whole, and the denser the more they vary.

    Another `turn`, from 0 to 1, takes other blocks.
    """
    cell = limits.shortest
    edges = np.append(np.arange(0, len(series), cell), len(series))
    variances = _variances(series, edges)
    kept = np.ones(len(variances), bool)
    for start, end in _idle_cells(variances, -(-limits.longest // cell)):
        kept[start:end] = False
    cells, size = np.flatnonzero(kept), block_frames // cell
    if len(cells) > blocks * size:
        weights = np.add.reduceat(np.sqrt(variances[cells]), np.arange(0, len(cells), size))
        cells = cells[np.isin(np.arange(len(cells)) // size, _in_proportion(weights, blocks, turn))]
    if len(cells) == len(kept):
        return series
    return series.part(np.column_stack([edges[cells], edges[cells + 1]]))


def _variances(series: Series, edges: Ints) -> Floats:
    """Over each cell and the halves of its neighbours, so that a change of posture shows."""
    half = (edges[1] - edges[0]) // 2
    low, high = (edges[:-1] - half).clip(0), (edges[1:] + half).clip(max=len(series))
    squares, means = (
        (sums[high] - sums[low]) / (high - low)[:, None]
        for sums in (series.square_sums, series.sums)
    )
    return np.asarray((squares - means**2).sum(axis=1).clip(0))


def _idle_cells(variances: Floats, longest: int) -> Ints:
    """Of each still run, what follows the length of one event. That much may be a posture."""
    runs = runs_of(is_still(variances))
    return np.asarray(runs[runs[:, 1] - runs[:, 0] > 2 * longest] + [longest, 0])


def _in_proportion(weights: Floats, count: int, turn: float) -> Ints:
    """Systematic sampling. Nothing is taken twice, so no weight counts for more than one turn."""
    weights = weights + 1e-12
    tails = np.cumsum(np.sort(weights))[::-1][:count]
    turns = np.cumsum(np.minimum(weights / (tails / np.arange(count, 0, -1)).min(), 1))
    return np.asarray(np.searchsorted(turns, np.arange(count) + turn))
