"""Common events without a search: the longest common run of words, and sliding windows.

Each gives matches as rows of (start, end, start, end), best first. As with `discover`, a match
never overlaps an earlier one in both recordings.
"""

import numpy as np

from cedtool.core.arrays import Floats, Ints
from reproduce.baselines.decoding import prefix_sums


def longest_common_runs(first: Ints, second: Ints, top: int) -> Ints:
    """LCCS: the longest stretches in which two sequences of hard words are equal."""
    equal = first[:, None] == second
    lengths = np.zeros((len(first) + 1, len(second) + 1), np.int32)  # of the run that ends here
    for frame, row in enumerate(equal):
        lengths[frame + 1, 1:] = (lengths[frame, :-1] + 1) * row
    lengths[:-1, :-1][equal] = 0  # these runs go on
    ends = np.nonzero(lengths)
    runs = lengths[ends]
    boxes = np.column_stack([ends[0] - runs, ends[0], ends[1] - runs, ends[1]])
    return boxes[_best_apart(boxes, -runs.astype(float), top)]


def sliding_windows(
    first: Floats, second: Floats, length: int, step: int, top: int, max_lag: float = np.inf
) -> tuple[Ints, Floats]:
    """The nearest pairs of windows of one `length`, and their chi-squared distances."""
    (starts, ours), (others, theirs) = (_windows(one, length, step) for one in (first, second))
    boxes, distances = [], []
    for start, p in zip(starts, ours, strict=True):
        near = np.abs(others - start) <= max_lag
        q, begins = theirs[near], others[near]
        distances.append(((p - q) ** 2 / np.maximum(p + q, 1e-300)).sum(axis=1))
        boxes.append(
            np.column_stack(np.broadcast_arrays(start, start + length, begins, begins + length))
        )
    boxes, distances = np.vstack(boxes), np.concatenate(distances)
    chosen = _best_apart(boxes, distances, top)
    return boxes[chosen], distances[chosen]


def _windows(words: Floats, length: int, step: int) -> tuple[Ints, Floats]:
    sums, starts = prefix_sums(words), np.arange(0, len(words) - length + 1, step)
    counts = sums[starts + length] - sums[starts]
    return starts, counts / counts.sum(axis=1, keepdims=True)


def _best_apart(boxes: Ints, costs: Floats, top: int) -> list[int]:
    chosen, left = [], np.arange(len(boxes))
    while len(left) and len(chosen) < top:
        chosen.append(int(left[costs[left].argmin()]))
        best, rest = boxes[chosen[-1]], boxes[left]
        left = left[~((rest[:, ::2] < best[1::2]) & (rest[:, 1::2] > best[::2])).all(axis=1)]
    return chosen
