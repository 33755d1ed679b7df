"""Time the exact search beside the branch and bound of Chu et al. (IJCV 2017), compiled.

    python -m benchmarks.published_speed DATA [1,9 1,11 9,13]

Both get the paper's words of a pair of motion capture takes, one thread, and the same problem: the
two segments of at least 120 frames with the least chi-square distance. They must agree.
"""

import heapq
import logging
import sys
import time
from pathlib import Path

import numpy as np
from numba import njit

from cedtool import api
from reproduce.datasets import mocap
from reproduce.pairs import published_words

SHORTEST = 120


@njit(fastmath=True)
def lower_bound(one: np.ndarray, other: np.ndarray, box: tuple[int, ...]) -> float:
    """A box has the lowest and the highest start and end in each of two running sums.

    A bin's share lies between the innermost segment's count over the outermost one's total, and the
    reverse. The last column holds the totals.
    """
    a, b, c, d, e, f, g, h = box
    if d - a < SHORTEST or h - e < SHORTEST:
        return np.inf
    if c <= b or g <= f:
        return 0.0
    per_inner, per_outer = 1 / (one[c, -1] - one[b, -1]), 1 / (one[d, -1] - one[a, -1])
    per_inner_2, per_outer_2 = 1 / (other[g, -1] - other[f, -1]), 1 / (other[h, -1] - other[e, -1])
    total = 0.0
    for k in range(one.shape[1] - 1):
        low, high = (one[c, k] - one[b, k]) * per_outer, (one[d, k] - one[a, k]) * per_inner
        low_2 = (other[g, k] - other[f, k]) * per_outer_2
        high_2 = (other[h, k] - other[e, k]) * per_inner_2
        total += max(low - high_2, low_2 - high, 0.0) ** 2 / (high + high_2 + 1e-36)
    return total


@njit
def least_distance(one: np.ndarray, other: np.ndarray) -> float:
    """Halves the widest interval of the most promising box, until that holds one candidate."""
    n, m = len(one) - 1, len(other) - 1
    queue, box = [(0.0, (0, n, 0, n, 0, m, 0, m))], np.empty(8, np.int64)
    while True:
        bound, ends = heapq.heappop(queue)
        widest = 0
        for at in range(0, 8, 2):
            box[at], box[at + 1] = ends[at], ends[at + 1]
            if ends[at + 1] - ends[at] > ends[widest + 1] - ends[widest]:
                widest = at
        first, last = ends[widest], ends[widest + 1]
        if first == last:
            return bound
        for low, high in ((first, (first + last) // 2), ((first + last) // 2 + 1, last)):
            box[widest], box[widest + 1] = low, high
            half = box[0], box[1], box[2], box[3], box[4], box[5], box[6], box[7]
            heapq.heappush(queue, (lower_bound(one, other, half), half))


def running_sums(weights: np.ndarray) -> np.ndarray:
    with_totals = np.column_stack([weights, weights.sum(axis=1)])
    return np.pad(with_totals.cumsum(axis=0, dtype=float), ((1, 0), (0, 0)))


def main() -> None:
    logging.disable(logging.WARNING)
    takes, ratios = mocap(Path(sys.argv[1])).recordings, []
    problem = {"objective": "distance", "measure": "chi2", "top": 1, "max_length": "none"}
    for pair in sys.argv[2:] or ["1,9", "1,11", "9,13"]:
        words = published_words([takes[f"86_{int(one):02}"] for one in pair.split(",")])
        runs = [api.discover_ced(words, min_length=f"{SHORTEST}f", jobs=1, **problem) for _ in "ab"]
        ours = min(one.attrs["stats"]["search_seconds"] for one in runs)
        sums = [running_sums(np.asarray(one.values)) for one in words]
        least_distance(*(one[: SHORTEST + 1] for one in sums))
        began = time.perf_counter()
        optimum = least_distance(*sums)
        theirs = time.perf_counter() - began
        np.testing.assert_allclose(runs[0]["distance"].iloc[0], optimum, rtol=1e-4)
        ratios.append(theirs / ours)
        print(f"{pair:6}{theirs:6.1f} s against {1000 * ours:5.1f} ms", flush=True)
    print(f"{np.exp(np.log(ratios).mean()):.0f} times faster, in the geometric mean")


if __name__ == "__main__":
    main()
