"""The exact pieces of the method, each against a plain twin."""

from functools import cache

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform
from scipy.stats import t as student

from cedtool.kinds.chance import student_tail
from cedtool.kinds.grouping import average_linkage
from cedtool.kinds.likeness import warped_squares
from cedtool.kinds.noise import Noise
from cedtool.kinds.series import Series
from cedtool.segment.disjoint import best_segments
from cedtool.signal.phases import phase_means, running_sums
from tests.kinds.made_events import noise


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

    plain = [[cheapest(a, b, 15, 15) / 16 for b in range(5)] for a in range(3)]
    np.testing.assert_allclose(warped_squares(paths[:3], paths), plain, atol=1e-5)


@pytest.mark.parametrize("count", [2, 3, 40])
def test_average_linkage_agrees_with_scipy(count):
    distances = pdist(np.random.default_rng(count).normal(size=(count, 3)))
    _, heights = average_linkage(squareform(distances))
    np.testing.assert_allclose(np.sort(heights), linkage(distances, "average")[:, 2])


@pytest.mark.parametrize("freedom", [2, 4, 8, 14])
def test_the_tail_of_students_t_agrees_with_scipy(freedom):
    values = np.linspace(-8, 8, 33)
    np.testing.assert_allclose(
        student_tail(values, freedom), student.sf(values, freedom), atol=1e-12
    )


def test_noise_keeps_size_and_smoothness_but_not_rhythm():
    rng = np.random.default_rng(0)
    rhythm = np.sin(np.arange(5000) * 2 * np.pi / 50)
    values = np.column_stack([noise(rng, 5000, 1), 3 + noise(rng, 5000, 1, 4), rhythm])
    drawn = Noise(Series(values.astype(np.float32), np.array([0, 5000]))).draw(rng).values
    np.testing.assert_allclose(drawn.mean(axis=0), values.mean(axis=0), atol=0.15)
    np.testing.assert_allclose(drawn.std(axis=0), values.std(axis=0), rtol=0.1)
    steps = [np.diff(one[:, :2], axis=0).std(axis=0) for one in (drawn, values)]
    np.testing.assert_allclose(*steps, rtol=0.15)
    assert abs(np.corrcoef(drawn[:-200, 2], drawn[200:, 2])[0, 1]) < 0.3
