"""Faults of single columns, which must not spoil the others: wild cells, and sensors that stop."""

from collections.abc import Sequence

import numpy as np

from cedtool.core.arrays import Bools, Floats

_REACH = 3.0  # how many times its usual range a value may lie outside that range
_SAMPLED_FRAMES, _PIECE = 256, 1 << 16
_DROPOUT = 0.2  # of the frames; a column that lacks fewer is kept, and those frames are missing


def tame_limits(values: Floats, brief: int) -> Floats | None:
    """The lowest and the highest value to let through in each column; None if all are within.

    A column's usual range holds all but isolated cells and the `brief` most extreme frames. So a
    logger's error code is clipped, and an event is not, however rare and large.
    """
    limits = np.array([[-np.inf], [np.inf]]).repeat(values.shape[1], axis=1)
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    frames = np.random.default_rng(0).integers(len(values), size=_SAMPLED_FRAMES)
    sample = np.sort(values[frames], axis=0)  # NaN comes last
    counts = np.count_nonzero(~np.isnan(sample), axis=0)
    low, high = (sample[at, np.arange(len(counts))] for at in (counts // 8, counts * 7 // 8 - 1))
    with np.errstate(over="ignore", invalid="ignore"):
        for column in np.flatnonzero(
            np.maximum(low - lowest, highest - high) / _REACH > high - low
        ):
            usual = _usual_range(values[:, column], brief)
            if span := usual[1] - usual[0]:
                limits[:, column] = usual + _REACH * span * np.array([-1, 1])
    return limits if ((lowest < limits[0]) | (highest > limits[1])).any() else None


def _usual_range(column: Floats, brief: int) -> Floats:
    """Without isolated cells and the `brief` most extreme frames; empty if frames are few."""
    extremes, carried, count = np.empty(0), np.empty(0), 0
    for first in range(0, len(column), _PIECE):
        piece = column[first : first + _PIECE]
        own = np.append(carried, piece[~np.isnan(piece)])
        count, carried = count + len(own) - len(carried), own[-2:]
        before, now, after = own[:-2], own[1:-1], own[2:]
        extremes = np.append(
            extremes, now.clip(np.minimum(before, after), np.maximum(before, after))
        )
        if len(extremes) > 2 * brief + 1:
            extremes.partition([brief, -1 - brief])
            extremes = np.append(extremes[: brief + 1], extremes[-1 - brief :])
    return np.sort(extremes)[[brief, -1 - brief]] if count > 8 * brief else np.zeros(2)


def usable_columns(tables: Sequence[Floats]) -> Bools:
    """The columns that keep the most cells, given that a frame needs a value in each of them.

    Those that lack the most are dropped first, and the recording that loses the most decides.
    """
    lacking = [np.isnan(one) for one in tables]
    used = ~np.any([one.all(axis=0) for one in lacking], axis=0)
    lacking = [one[one.any(axis=1) & ~one[:, used].all(axis=1)] for one in lacking]
    shares = np.max(
        [one.sum(axis=0) / len(own) for one, own in zip(lacking, tables, strict=True)], 0
    )
    if not (shares[used] > _DROPOUT).any():
        return np.asarray(used)
    order = np.flatnonzero(used)[np.argsort(shares[used], kind="stable")]
    kept = []  # for each recording and number of columns, the share of its frames that are whole
    for one, table in zip(lacking, tables, strict=True):
        measured = len(table) - np.count_nonzero(np.isnan(table).all(axis=1))
        kept.append(1 - np.logical_or.accumulate(one[:, order], axis=1).sum(axis=0) / measured)
    cells = np.min(kept, axis=0) * np.arange(1, len(order) + 1)
    cells[: max(np.count_nonzero(shares[order] <= _DROPOUT) - 1, 0)] = -1
    used[order[len(cells) - int(cells[::-1].argmax()) :]] = False
    return np.asarray(used)
