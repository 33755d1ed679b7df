"""Every search gives the rows of brute force, ties included."""

from dataclasses import replace

import numpy as np
import pytest

from cedtool.core.effort import Effort
from cedtool.engine import forest, frame_pairs, search
from cedtool.engine.blocks import problem_of
from cedtool.engine.problem import Criteria, Problem
from cedtool.engine.segments import Track
from tests.engine.cases import OBJECTIVES, assert_same, random_tracks, random_weights
from tests.oracles import MEASURES, best_matches

SEEDS = range(25)


def with_options(rng, criteria, parts, **shape):
    """Random options, with limits near the values that matter."""
    criteria = replace(criteria, top=int(rng.integers(1, 7)), one_to_one=rng.random() < 0.3)
    free = best_matches(parts, criteria, **shape) if rng.random() < 0.35 else []
    if free and rng.random() < 0.6:
        return replace(criteria, threshold=free[rng.integers(len(free))][1] * rng.choice([0.5, 1]))
    return replace(criteria, min_score=free[len(free) // 2][2]) if free else criteria


def check(rng, parts, criteria, **shape):
    criteria, threads = with_options(rng, criteria, parts, **shape), int(rng.integers(1, 4))
    outcome = Problem(parts, criteria, Effort(threads), **shape).solve(Effort(threads))
    assert_same(outcome, best_matches(parts, criteria, **shape))


def test_the_worked_example():
    parts = [[Track(np.eye(4)[words], 3)] for words in ([1, 2, 2, 1], [1, 1, 3])]
    criteria = Criteria("l1", rewards_events=False, counts=True, top=1)
    (match,) = Problem(parts, criteria, Effort()).solve(Effort()).matches
    assert (match.segments, match.distance) == (((0, 0, 4), (1, 0, 3)), 3)


@pytest.mark.parametrize("criteria", OBJECTIVES)
def test_pairs(criteria):
    for seed in SEEDS:
        rng = np.random.default_rng([1, seed])
        check(rng, [[track] for track in random_tracks(rng, 2, 40)], criteria)


@pytest.mark.parametrize("criteria", OBJECTIVES)
def test_three_and_four_recordings(criteria):
    for seed in SEEDS[:10]:
        rng = np.random.default_rng([2, seed])
        tracks = random_tracks(rng, 3, 13) if seed % 3 else random_tracks(rng, 4, 7)
        check(rng, [[track] for track in tracks], criteria)


@pytest.mark.parametrize("criteria", OBJECTIVES)
def test_repeats(criteria):
    for seed in SEEDS[:10]:
        rng = np.random.default_rng([3, seed])
        (track,) = random_tracks(rng, 1, 40)
        check(rng, [[replace(track, min_length=track.min_length // 3 + 1)]], criteria, repeats=True)


@pytest.mark.parametrize("criteria", OBJECTIVES)
def test_a_band_of_lags(criteria):
    for seed in SEEDS[:10]:
        rng = np.random.default_rng([4, seed])
        tracks = random_tracks(rng, 2, 40) if seed % 3 else random_tracks(rng, 3, 13)
        parts = [[replace(track, first_frame=int(rng.integers(-3, 4)))] for track in tracks]
        check(rng, parts, criteria, max_lag=int(rng.integers(8)))


@pytest.mark.parametrize("measure", [name for name in MEASURES if name != "xent"])
def test_rewards_for_starts(measure):
    for seed in SEEDS[:12]:
        criteria = Criteria(measure, rewards_events=seed > 8)
        rng = np.random.default_rng([8, seed])
        tracks = random_tracks(rng, 2, 30) if seed % 3 else random_tracks(rng, 3, 12)
        limits = {"min_length": 1, "max_length": 1, "step": 1} if seed % 2 else {}
        tracks = [replace(t, rewards=rng.normal(0, 0.3, len(t.weights)), **limits) for t in tracks]
        check(rng, [[track] for track in tracks], criteria)


@pytest.mark.uncompiled
@pytest.mark.parametrize("measure", [name for name in MEASURES if name != "xent"])
def test_single_frames_without_branch_and_bound(monkeypatch, measure):
    monkeypatch.setattr(frame_pairs, "_PAIRS_AT_ONCE", 7)
    for seed in range(40):
        rng, repeats = np.random.default_rng([13, seed]), seed % 3 == 0
        tracks = [Track(t.weights, 1, 1, 1, t.excluded) for t in random_tracks(rng, 2, 14)]
        if seed % 4:
            tracks = [replace(t, rewards=rng.integers(3, size=len(t.weights)) / 8) for t in tracks]
        parts = [[track] for track in tracks[repeats:]]
        criteria = with_options(rng, Criteria(measure, False), parts, repeats=repeats)
        criteria = criteria if seed % 5 else replace(criteria, top=None)
        problem = problem_of(parts, criteria, Effort(), repeats=repeats)
        assert isinstance(problem, frame_pairs.FramePairs)
        assert_same(problem.solve(Effort()), best_matches(parts, criteria, repeats=repeats))


@pytest.mark.parametrize("criteria", OBJECTIVES)
def test_many_words_and_extreme_weights(criteria):
    for seed, scale in enumerate([1, 1e-40, 1e3 if criteria.counts else 1e12]):
        rng = np.random.default_rng([9, seed])
        weights = [scale * random_weights(rng, 50, 37, "smooth") ** (1 + seed) for _ in range(2)]
        if not (criteria.counts and scale < 1):  # there every cost is a tie at 0
            check(rng, [[Track(one, 30)] for one in weights], criteria)


@pytest.mark.parametrize("criteria", OBJECTIVES)
def test_long_stretches_of_equal_frames(criteria):
    for seed in SEEDS[:12]:
        rng, count = np.random.default_rng([17, seed]), [2, 1, 2, 3][seed % 4]
        poses, tracks = rng.integers(1, 9, (4, 3)) / 8, []
        for _ in range(count):
            frames = 14 if count == 3 else 44
            weights = np.repeat(poses[rng.integers(4, size=frames)], rng.integers(6, 25), axis=0)
            weights, excluded = weights[:frames], rng.random(frames) < 0.02
            weights[rng.random(frames) < 0.04] = poses[0]
            tracks.append(Track(weights, int(rng.integers(1, 6)), 9, 1 + (seed > 8), excluded))
        check(rng, [[track] for track in tracks], criteria, repeats=count == 1)


def test_circular_shifts():
    for seed in SEEDS:
        rng = np.random.default_rng([5, seed])
        parts, criteria = [[track] for track in random_tracks(rng, 2, 36)], Criteria(top=3)
        turn = {"shifts": [0, int(rng.integers(36))], "period": 36}
        outcome = Problem(parts, criteria, Effort(), max_lag=3).solve(Effort(), **turn)
        assert_same(outcome, best_matches(parts, criteria, max_lag=3, **turn))


@pytest.mark.parametrize("criteria", OBJECTIVES)
def test_long_segments_whose_cells_are_wide(criteria):
    for seed, style in enumerate(["smooth", "runs", "uneven"]):
        rng = np.random.default_rng([6, seed])
        parts = [[Track(random_weights(rng, 130, 4, style), 96, 120)] for _ in range(2)]
        check(rng, parts, criteria)


def test_scarce_memory_changes_nothing(monkeypatch):
    monkeypatch.setattr(search, "_PARKING_BYTES", 2000)
    monkeypatch.setattr(search, "_BINS_PER_ROUND", 1)
    monkeypatch.setattr(search, "_BATCH", 4)
    monkeypatch.setattr(forest, "_CACHE_SLOTS", (0, 0))
    monkeypatch.setattr(forest, "_TILE_BYTES", 0)
    for seed in SEEDS:
        rng = np.random.default_rng([7, seed])
        tracks = [replace(track, min_length=4) for track in random_tracks(rng, 2, 36)]
        check(rng, [[track] for track in tracks], Criteria(rewards_events=seed % 2 == 0))


@pytest.mark.parametrize("parking_bytes", [3000, 60_000, 1 << 26])
def test_long_lists_whose_leaders_push_each_other_out(monkeypatch, parking_bytes):
    monkeypatch.setattr(search, "_PARKING_BYTES", parking_bytes)
    monkeypatch.setattr(search, "_BINS_PER_ROUND", 20_000)
    for seed in SEEDS:
        rng = np.random.default_rng([14, seed])
        parts = [[replace(one, min_length=3, max_length=7)] for one in random_tracks(rng, 2, 50)]
        criteria = Criteria("l1", seed % 2 == 0, top=[20, 40, None][seed % 3], one_to_one=seed > 18)
        effort = Effort(int(rng.integers(1, 4)))
        assert_same(Problem(parts, criteria, effort).solve(effort), best_matches(parts, criteria))
