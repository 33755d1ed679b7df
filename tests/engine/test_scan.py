"""A search that scans gives the rows of brute force, and of one that does not."""

from dataclasses import replace

import numpy as np
import pytest

from cedtool.core.effort import Effort
from cedtool.engine import scan, search
from cedtool.engine.point_index import AXES, Neighbours, PointIndex, find_near, room_for
from cedtool.engine.problem import Criteria, Problem
from cedtool.engine.segments import Track
from tests.engine.cases import assert_same, random_tracks, random_weights
from tests.engine.test_bounds import cycles
from tests.engine.test_exactness import check
from tests.oracles import best_matches

SCANNED = [
    pytest.param(Criteria(measure, False, counts), id=measure + "-counts" * counts)
    for measure in ("hellinger", "chi2", "kl", "l2", "cosine")
    for counts in (False, True)
]


@pytest.fixture
def scans(monkeypatch):
    """Scan as soon as there are leaders, in tiny cells and blocks. Lists the scans that ended."""
    ended, steps = [], scan.Scan.steps

    def is_due(self, reach, _bounds, _nodes):
        self.reach, self._bounds = min(self.reach, reach), np.inf
        return 0 < self.reach < np.inf

    def recorded(self, *arguments):
        yield from steps(self, *arguments)
        ended.append(self)

    monkeypatch.setattr(scan.Scan, "is_due", is_due)
    monkeypatch.setattr(scan.Scan, "steps", recorded)
    monkeypatch.setattr(search, "_BINS_PER_ROUND", 10_000)
    monkeypatch.setattr(scan, "_LEVEL", 3)
    monkeypatch.setattr(scan, "_BLOCK_POINTS", 300)
    monkeypatch.setattr(scan, "_SAMPLED", 8)
    return ended


@pytest.mark.parametrize("criteria", SCANNED)
def test_pairs_and_repeats(scans, criteria):
    for seed in range(10):
        rng, repeats = np.random.default_rng([19, seed]), seed % 4 == 0
        tracks = random_tracks(rng, 2, 40)[repeats:]
        parts = [[replace(one, min_length=one.min_length // 3 + 1)] for one in tracks]
        check(rng, parts, criteria, repeats=repeats)
    assert len(scans) > 2


@pytest.mark.parametrize("criteria", SCANNED)
def test_more_words_than_axes_and_extreme_weights(scans, criteria):
    for seed, scale in enumerate([1, 1e3] + [1e-40, 1e12] * (not criteria.counts)):
        rng = np.random.default_rng([20, seed])
        weights = [scale * random_weights(rng, 36, 37, "smooth") ** (1 + seed) for _ in range(2)]
        check(rng, [[Track(one, 20, 30)] for one in weights], criteria)
    assert scans


@pytest.mark.parametrize("level", [3, scan._LEVEL])  # the second is wider than any tile
def test_crowded_cells_are_left_to_the_bounds(scans, monkeypatch, level):
    monkeypatch.setattr(scan, "_LEVEL", level)
    monkeypatch.setattr(scan, "_BLOCK_POINTS", 5 * 4**level)
    monkeypatch.setattr(scan, "_TRIES", ((2, 2), (1, 6)))
    for seed in range(8):
        rng = np.random.default_rng([21, seed])
        parts = [[Track(random_weights(rng, 50, 5, "smooth"), 4, 14)] for _ in range(2)]
        check(rng, parts, Criteria(rewards_events=False))
    assert sum(bool(one.crowded) for one in scans) > 4


def test_pairs_that_a_report_reopened_outlast_the_scan(scans, monkeypatch):
    monkeypatch.setattr(search, "_FIRST_REPORT_S", 0)
    monkeypatch.setattr(search, "_REPORT_GROWTH", 0)
    for seed in range(6):
        rng = np.random.default_rng([22, seed])
        parts = [[Track(random_weights(rng, 50, 5, "noisy"), 3, 12)] for _ in range(2)]
        criteria = Criteria(rewards_events=False, top=12)
        assert_same(
            Problem(parts, criteria, Effort()).solve(Effort()), best_matches(parts, criteria)
        )
    assert len(scans) >= 6


def test_a_scan_takes_over_on_cycles(monkeypatch):
    parts = [[Track(cycles(120, 7.3 + 1e-3 * own, own), 30, 70)] for own in (0, 1)]
    problem = Problem(parts, Criteria(rewards_events=False, top=2), Effort(2))
    monkeypatch.setattr(search, "_BINS_PER_ROUND", 100_000)
    monkeypatch.setattr(scan, "_LEAST_BOUNDS", 0)
    scanned = problem.solve(Effort(2))
    monkeypatch.setattr(scan, "_LEAST_BOUNDS", np.inf)
    bounded = problem.solve(Effort(2))
    assert scanned.matches == bounded.matches
    assert scanned.bounds_evaluated < bounded.bounds_evaluated / 3


def test_a_scan_waits_for_the_bounds_where_pairs_flood(monkeypatch):
    """One stretch of each part nearly matches throughout, and nothing else does."""
    rng = np.random.default_rng(23)
    tracks = [random_weights(rng, 300, 6, "noisy") for _ in range(2)]
    for weights in tracks:
        weights[:120] = 1 + 1e-2 * weights[:120]
    problem = Problem([[Track(one, 20, 60)] for one in tracks], Criteria("l2", False), Effort())
    monkeypatch.setattr(scan, "_LEVEL", 3)  # so that one step is small beside the whole search
    monkeypatch.setattr(scan, "_TRIES", ((8, 1 << 12), (1, 1 << 14)))
    monkeypatch.setattr(scan, "_PAIR_SHARE", 0)  # as if the sample had missed them
    monkeypatch.setattr(search, "_BINS_PER_ROUND", 100_000)
    monkeypatch.setattr(scan, "_LEAST_BOUNDS", 0)
    scanned = problem.solve(Effort())
    monkeypatch.setattr(scan, "_LEAST_BOUNDS", np.inf)
    bounded = problem.solve(Effort())
    assert scanned.matches == bounded.matches
    assert scanned.bounds_evaluated < 2.4 * bounded.bounds_evaluated


@pytest.mark.uncompiled
@pytest.mark.parametrize("count", [1, 70, 1100])
def test_the_index_lists_every_near_point(count):
    rng = np.random.default_rng(count)
    points, queries = (
        (rng.normal(size=(size, AXES)) * 0.6 ** np.arange(AXES)).astype(np.float32)
        for size in (count, 5)
    )
    room = room_for(count)
    index = PointIndex.of(np.resize(points, (room, AXES)), np.arange(room), count)
    near = Neighbours.with_room(10_000, len(queries), index.depth)
    found, _ = find_near(index, queries, np.arange(5), 0.8, False, near)
    expected = np.argwhere(((queries[:, None] - points) ** 2).sum(axis=2) < 0.8)
    assert np.unique(near.keys[:found], axis=0).tolist() == expected.tolist()
