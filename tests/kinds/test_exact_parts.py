"""The exact pieces of the method, each against a plain twin."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform

from cedtool.kinds.distances import warped_squares
from cedtool.segment.disjoint import best_intervals, best_segments
from cedtool.signal.clustering import linked
from cedtool.signal.phases import phase_means, running_sums


def every_total(worth, lengths, first=0):
    yield 0.0
    for start in range(first, len(worth)):
        for k, length in enumerate(lengths):
            if start + length <= len(worth):
                yield from (
                    worth[start, k] + rest for rest in every_total(worth, lengths, start + length)
                )


@pytest.mark.parametrize("seed", range(60))
def test_the_decoder_finds_the_best_of_all_sets_of_segments(seed):
    rng = np.random.default_rng(seed)
    lengths = np.sort(rng.choice(np.arange(1, 7), rng.integers(1, 4), replace=False))
    worth = rng.integers(-4, 6, (rng.integers(12), len(lengths))).astype(float)  # with many ties
    worth[rng.random(worth.shape) < 0.2] = -np.inf
    starts, columns, total = best_segments(worth, lengths)
    assert total == worth[starts, columns].sum() == max(every_total(worth, lengths))
    assert (starts + lengths[columns] <= np.append(starts[1:], len(worth))[: len(starts)]).all()


def test_phases_are_means_over_equal_parts():
    values = np.random.default_rng(0).normal(size=(20, 3))
    fine = values.repeat(12, axis=0)
    for start, end in ((0, 20), (2.5, 9), (19, 20)):
        plain = fine[round(12 * start) : round(12 * end)].reshape(6, -1, 3).mean(axis=1)
        means = phase_means(running_sums(values), [start], [end], 6)[0]
        np.testing.assert_allclose(means, plain, atol=1e-6)


def test_warping_finds_the_cheapest_path_in_its_band():
    paths = np.random.default_rng(0).normal(size=(5, 16, 2)).astype(np.float32)

    @cache
    def cheapest(a, b, i, j):
        if min(i, j) < 0 or abs(i - j) > 3:
            return 0 if i == j else np.inf
        before = (cheapest(a, b, i - di, j - dj) for di, dj in ((1, 0), (0, 1), (1, 1)))
        return ((paths[a, i] - paths[b, j]) ** 2).sum() + min(before)

    plain = [[cheapest(a, b, 15, 15) / 16 for b in range(5)] for a in range(5)]
    np.testing.assert_allclose(warped_squares(paths), plain, atol=1e-5)


@pytest.mark.parametrize("count", [2, 3, 40])
def test_average_linkage_agrees_with_scipy(count):
    distances = pdist(np.random.default_rng(count).normal(size=(count, 3)))
    ours = linked(-squareform(distances), np.arange(count), -1.5)
    theirs = fcluster(linkage(distances, "average"), 1.5, "distance")
    assert ((ours[:, None] == ours) == (theirs[:, None] == theirs)).all()


@pytest.mark.parametrize("seed", range(40))
def test_the_best_of_all_sets_of_intervals_is_found(seed):
    rng = np.random.default_rng(seed)
    starts = np.sort(rng.integers(12, size=rng.integers(9)))
    spans = np.column_stack([starts, starts + rng.integers(1, 6, len(starts))]).astype(float)
    worth = rng.integers(-2, 6, len(spans)).astype(float)

    def are_apart(rows):
        return (spans[rows[1:], 0] >= spans[rows[:-1], 1]).all()

    every = (list(one) for size in range(10) for one in combinations(range(len(spans)), size))
    chosen = best_intervals(spans, worth)
    assert are_apart(chosen)
    assert worth[chosen].sum() == max(worth[rows].sum() for rows in every if are_apart(rows))
