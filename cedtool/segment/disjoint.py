"""The best set of segments that do not overlap, exactly, by dynamic programming."""

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.jit.kernels import kernel


def best_segments(worth: Floats | Floats32, lengths: Ints) -> tuple[Ints, Ints, float]:
    """The starts and length indexes of the segments with the largest total worth, and that total.

    `worth[t, k]` is that of steps [t, t + lengths[k]), and -inf forbids the segment. A step outside
    all segments is worth 0. Of equal totals, the one whose last segment starts first wins.
    """
    count = len(worth)
    totals = np.zeros(count + 1)
    last, starts = np.full(count + 1, -1), np.empty(count, np.int64)
    first = _decode(np.ascontiguousarray(worth, np.float32), lengths, totals, last, starts)
    ends = starts[first:]
    return ends - lengths[last[ends]], last[ends], float(totals[-1])


@kernel(_nrt=False)
def _decode(worth: Floats32, lengths: Ints, totals: Floats, last: Ints, ends: Ints) -> int:
    """Writes the segments' ends to the tail of `ends`, and returns where they begin."""
    count = len(worth)
    for start in range(count):
        for k in range(worth.shape[1]):
            end, total = start + lengths[k], totals[start] + worth[start, k]
            if end <= count and total > totals[end] and total > totals[start]:
                totals[end], last[end] = total, k
        if totals[start] >= totals[start + 1]:
            totals[start + 1], last[start + 1] = totals[start], -1
    end = first = count
    while end > 0:
        if last[end] < 0:
            end -= 1
        else:
            first -= 1
            ends[first] = end
            end -= lengths[last[end]]
    return first


def best_intervals(spans: Floats, worth: Floats) -> Ints:
    """The rows of start and end with the largest total worth that do not overlap, in order."""
    order = np.argsort(spans[:, 1], kind="stable")
    before = spans[order, 1].searchsorted(spans[order, 0], "right")
    is_chosen = np.zeros(len(order), bool)
    _choose(before, worth[order].astype(float), np.zeros(len(order) + 1), is_chosen)
    return order[is_chosen]


@kernel(_nrt=False)
def _choose(before: Ints, worth: Floats, totals: Floats, is_chosen: Bools) -> None:
    """`before[k]` intervals end by the start of interval k."""
    for k in range(len(worth)):
        totals[k + 1] = max(totals[k], totals[before[k]] + worth[k])
    k = len(worth)
    while k > 0:
        is_chosen[k - 1] = totals[k] > totals[k - 1]
        k = before[k - 1] if is_chosen[k - 1] else k - 1
