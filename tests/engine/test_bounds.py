"""No bound cuts off a candidate, and a stopped search proves its gap."""

import itertools
import time
from dataclasses import replace

import numpy as np
import pytest

from cedtool.core.effort import Effort
from cedtool.engine import search
from cedtool.engine.measures import distances
from cedtool.engine.problem import Criteria, Problem
from cedtool.engine.segments import Track
from tests.engine.cases import OBJECTIVES, STYLES, assert_same, random_weights
from tests.oracles import MEASURES, best_matches


@pytest.mark.parametrize("criteria", OBJECTIVES)
def test_a_score_floor_at_the_optimum_keeps_it(criteria):
    """Every node on the way to the optimum is then bounded as tightly as the search can."""
    for seed, style in enumerate(STYLES):
        rng = np.random.default_rng([10, seed])
        parts = [[Track(random_weights(rng, 75, 19, style), 48)] for _ in range(2)]
        expected = best_matches(parts, replace(criteria, top=1))
        tight = replace(criteria, top=1, min_score=expected[0][2] - 1e-9)
        assert_same(Problem(parts, tight, Effort()).solve(Effort()), expected)


@pytest.mark.parametrize("rewards_events", [False, True])
def test_the_gap_of_a_stopped_search_covers_the_optimum(monkeypatch, rewards_events):
    monkeypatch.setattr(search, "_LATE_BOUNDS", 60)
    stopped = 0
    for seed in range(12):
        rng = np.random.default_rng([11, seed])
        parts = [[Track(random_weights(rng, 400, 6, "noisy"), 20)] for _ in range(2)]
        problem = Problem(parts, Criteria(rewards_events=rewards_events, top=1), Effort())
        (best,) = problem.solve(Effort()).matches
        for match in problem.solve(Effort(deadline=time.monotonic())).matches:
            assert match.score - 1e-9 <= best.score <= match.score + match.gap + 1e-9
            stopped += not match.exact
    assert stopped


@pytest.mark.parametrize("rounds", [1, 3, 10, 30])
def test_a_stopped_list_is_exact_where_it_says_so_and_bounds_the_rest(monkeypatch, rounds):
    monkeypatch.setattr(search, "_LATE_BOUNDS", 60)
    monkeypatch.setattr(search, "_BINS_PER_ROUND", 10_000)
    monkeypatch.setattr(search, "_PARKING_BYTES", 20_000)
    for seed in range(8):
        rng, calls = np.random.default_rng([15, seed]), itertools.count()
        monkeypatch.setattr(Effort, "is_late", lambda _self, calls=calls: next(calls) >= rounds)
        parts = [[Track(random_weights(rng, 40, 4, "noisy"), 4, 9)] for _ in range(2)]
        criteria = Criteria(rewards_events=seed % 2 == 0, top=6)
        found = Problem(parts, criteria, Effort()).solve(Effort()).matches
        assert found
        for rank, (match, best) in enumerate(
            zip(found, best_matches(parts, criteria), strict=False)
        ):
            if all(one.exact for one in found[:rank]):
                assert match.segments == best[0] or not match.exact
                assert best[2] <= match.score + match.gap + 1e-9


@pytest.mark.parametrize("rewards_events", [False, True])
def test_plateaus_take_little_work(rewards_events):
    still = np.repeat(np.random.default_rng(0).dirichlet(np.ones(8), 3), 1000, axis=0)
    parts = [[Track(still, 100, 400)], [Track(still[::-1], 100, 400)]]
    outcome = Problem(parts, Criteria(rewards_events=rewards_events), Effort()).solve(Effort())
    assert len(outcome.matches) == 10
    assert outcome.bounds_evaluated < 5_000_000  # of 7e11 candidates


@pytest.mark.parametrize("counts", [False, True])
def test_two_long_rests_that_nearly_match_take_little_work(counts):
    rng, parts = np.random.default_rng(0), []
    for rest in (np.ones(8) / 8, rng.dirichlet(np.full(8, 3000))):
        weights = np.repeat(rng.dirichlet(np.ones(8), 40), 100, axis=0)
        weights[500:3500] = rest
        parts.append([Track(weights, 100, 400)])
    outcome = Problem(parts, Criteria("hellinger", False, counts), Effort()).solve(Effort())
    assert len({round(match.distance, 9) for match in outcome.matches}) < 5
    assert outcome.bounds_evaluated < 300_000  # of 1e12 candidates


def test_a_long_search_tells_gaps_that_hold_and_close(monkeypatch, caplog):
    monkeypatch.setattr(search, "_BINS_PER_ROUND", 4000)
    monkeypatch.setattr(search, "_clock", itertools.count().__next__)
    rng = np.random.default_rng(18)
    parts = [[Track(random_weights(rng, 150, 4, "noisy"), 10, 20)] for _ in range(2)]
    with caplog.at_level("INFO", "cedtool"):
        (best,) = Problem(parts, Criteria(top=1), Effort()).solve(Effort()).matches
    _, _, scores, gaps = np.array([one.args for one in caplog.records if one.args]).T
    assert "with a proven gap of" in caplog.text
    assert (scores <= best.score).all()
    assert (best.score <= scores + gaps).all()
    assert gaps[-1] < gaps[0]


def cycles(frames, period, phase):
    angles = 2 * np.pi * (np.arange(frames)[:, None] / period + np.arange(12) / 12) + phase
    return np.exp(4 * np.cos(angles))


@pytest.mark.parametrize("measure", [name for name in MEASURES if name != "xent"])
def test_cycles_whose_cells_are_tried_segment_by_segment(measure):
    for period, step in (7.3, 1), (9.0, 1), (11.1, 2):
        parts = [[Track(cycles(64, period, phase), 20, 32, step)] for phase in (0, 1)]
        outcome = Problem(parts, Criteria(measure), Effort(2)).solve(Effort(2))
        assert_same(outcome, best_matches(parts, Criteria(measure)))


@pytest.mark.parametrize("measure", [name for name in MEASURES if name != "xent"])
def test_cells_that_are_tried_keep_the_rewards_of_their_starts(measure):
    for seed, style in enumerate(STYLES):
        rng = np.random.default_rng([16, seed])
        parts = [
            [Track(random_weights(rng, 70, 5, style), 12, 24, rewards=rng.normal(0, 0.05, 70))]
            for _ in range(2)
        ]
        outcome = Problem(parts, Criteria(measure), Effort()).solve(Effort())
        assert_same(outcome, best_matches(parts, Criteria(measure)))


def test_cycles_take_little_work():
    parts = [[Track(cycles(1500, 37.7, phase), 100, 600)] for phase in (0, 1)]
    outcome = Problem(parts, Criteria(), Effort()).solve(Effort())
    assert outcome.bounds_evaluated < 1_000_000  # of 3e11 candidates


@pytest.mark.parametrize("measure", [name for name in MEASURES if name != "xent"])
def test_distances_follow_their_definitions(measure):
    counts = np.random.default_rng(1).poisson(0.8, (9, 21)).astype(float)
    shares = counts / counts.sum(axis=1, keepdims=True)
    expected = MEASURES[measure](shares, shares[0])
    np.testing.assert_allclose(distances(measure, counts, counts[0]), expected, atol=1e-12)
