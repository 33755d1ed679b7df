"""A search in blocks gives the rows of brute force, ties included."""

import time
from dataclasses import replace

import numpy as np
import pytest

from cedtool.core import lazy_weights
from cedtool.core.effort import Effort
from cedtool.core.lazy_weights import limited, word_counts
from cedtool.engine import blocks
from cedtool.engine.blocks import Blocks, problem_of
from cedtool.engine.problem import Criteria, Problem
from cedtool.engine.segments import Track
from tests.engine.cases import CRITERIA, STYLES, assert_same, random_weights
from tests.oracles import best_matches


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(lazy_weights, "FRAMES_PER_PIECE", 7)


def tracks_of(rng, count, most_frames):
    words, style, step = rng.integers(2, 6), rng.choice(STYLES), int(rng.choice([1, 1, 2]))
    least = int(rng.integers(1, 4))
    most, tracks = least + int(rng.integers(1, 4)), []
    for frames in rng.integers(most_frames // 2, most_frames, size=count):
        weights = random_weights(rng, frames, words, style)
        if rng.random() < 0.3:
            weights[rng.integers(frames)] = np.nan
        excluded = rng.random(frames) < 0.03 if rng.random() < 0.3 else None
        tracks.append(Track(weights, least, most, step, excluded, int(rng.integers(6))))
    return tracks


def check(rng, parts, turn=None, **shape):
    top = rng.choice([1, 3, 8, 20, None])
    criteria = replace(rng.choice(CRITERIA), top=top, one_to_one=rng.random() < 0.4)
    if not top or rng.random() < 0.3:
        free = best_matches(parts, replace(criteria, top=12), **shape, **turn or {})
        criteria = replace(criteria, min_score=free[-1][2] if free else 0.0)
    at_once = int(rng.integers(16, 50))
    lazy = [[replace(one, weights=limited(one.weights, at_once)) for one in part] for part in parts]
    problem = problem_of(lazy, criteria, Effort(), **shape)
    assert isinstance(problem, Blocks)
    expected = best_matches(parts, criteria, **shape, **turn or {})
    assert_same(problem.solve(Effort(), **turn or {}), expected)


@pytest.mark.parametrize("seed", range(40))
def test_pairs_and_repeats(seed):
    rng = np.random.default_rng([1, seed])
    check(rng, [[one] for one in tracks_of(rng, 2, 50)])
    check(rng, [tracks_of(rng, 1, 70)], repeats=True)


@pytest.mark.parametrize("seed", range(10))
def test_triads_and_several_targets(seed):
    rng = np.random.default_rng([2, seed])
    check(rng, [[one] for one in tracks_of(rng, 3, 24)], max_lag=rng.choice([None, 4]))
    first, *others = tracks_of(rng, 3, 40)
    check(rng, [[first], others])


@pytest.mark.parametrize("seed", range(40))
def test_bands_and_their_shifts(seed):
    rng = np.random.default_rng([3, seed])
    parts, max_lag = [[one] for one in tracks_of(rng, 2, 70)], int(rng.integers(12))
    check(rng, parts, max_lag=max_lag)
    period = int(rng.integers(30, 80))
    check(rng, parts, {"shifts": [0, int(rng.integers(period))], "period": period}, max_lag=max_lag)


def test_no_search_holds_more_frames_than_allowed(monkeypatch):
    held = []

    def counting(parts, *arguments, **options):
        held.append(sum(len(track.weights) for (track,) in parts))
        return Problem(parts, *arguments, **options)

    monkeypatch.setattr(blocks, "Problem", counting)
    rng = np.random.default_rng(0)
    parts = [[Track(limited(random_weights(rng, 900, 4, "noisy"), 200), 5, 20)] for _ in "ab"]
    problem_of(parts, Criteria(), Effort()).solve(Effort())
    problem_of(parts[:1], Criteria(), Effort(), repeats=True).solve(Effort())
    assert 150 < max(held) <= 200
    held.clear()
    problem_of(parts, Criteria(), Effort(), max_lag=3).solve(Effort())
    assert sum(held) < 4 * 1800  # a band takes linear time


def test_a_deadline_leaves_a_true_gap():
    rng = np.random.default_rng(1)
    tracks = [Track(random_weights(rng, 80, 4, "noisy"), 3, 6) for _ in "ab"]
    parts = [[replace(one, weights=limited(one.weights, 40))] for one in tracks]
    outcome = problem_of(parts, Criteria(), Effort()).solve(Effort(deadline=time.monotonic()))
    best = best_matches([[one] for one in tracks], Criteria(top=1))[0][2]
    assert outcome.matches and not outcome.finished
    assert all(not one.exact and one.score + one.gap >= best for one in outcome.matches)


def test_weights_on_demand_have_the_bits_of_the_array():
    weights = random_weights(np.random.default_rng(2), 100, 5, "uneven")
    weights[13] = np.nan
    lazy, frames = limited(weights, 10), np.arange(150) % 60 + 20
    assert np.array_equal(word_counts(lazy), word_counts(weights))
    for part in (slice(None), slice(5, 30), slice(95, 200), slice(4, 4), frames):
        assert np.array_equal(lazy[part], weights[part], equal_nan=True)
