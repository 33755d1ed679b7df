"""Surrogates, queries and partly held events, against brute force."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from cedtool.core.effort import Effort
from cedtool.discover import look_alikes as query
from cedtool.discover.partial import held_events, seed_pairs
from cedtool.engine.problem import Criteria, Outcome
from cedtool.engine.segments import Track
from cedtool.synchrony import surrogates
from cedtool.synchrony.band import Band, Listing, circle_of, shared_time
from cedtool.synchrony.coverage import pair_shares
from cedtool.synchrony.study import ChanceTest, SessionStudy
from tests.engine.cases import OBJECTIVES, assert_same, random_tracks, random_weights
from tests.oracles import MEASURES, best_matches


def study_of(sessions, criteria, max_lag):
    times = [shared_time(one) for one in sessions]
    return SessionStudy(
        lambda i, role: sessions[i][role], times, len(sessions[0]), criteria, max_lag
    )


def noise(rng, count, frames):
    return [Track(random_weights(rng, frames, 4, "noisy"), 4, 6) for _ in range(count)]


def listing(scores, starts, lags, floor=-np.inf):
    spans = np.array([[[start, start + 10]] * 2 for start in starts]).reshape(-1, 2, 2)
    lags = np.array([[0, lag] for lag in lags]).reshape(-1, 2)
    return Listing(Outcome([]), np.array(scores, float), spans, lags, floor)


@pytest.mark.parametrize("criteria", OBJECTIVES)
def test_a_band_loses_nothing_at_the_edges_of_the_shared_time(criteria):
    for seed in range(6):
        rng = np.random.default_rng([11, seed])
        tracks = random_tracks(rng, 2, 36) if seed % 3 else random_tracks(rng, 3, 12)
        tracks = [replace(one, first_frame=int(rng.integers(-5, 6))) for one in tracks]
        max_lag, effort, own = int(rng.integers(6)), Effort(1 + seed % 3), replace(criteria, top=4)
        expected = best_matches([[one] for one in tracks], own, max_lag=max_lag)
        assert_same(Band(tracks, own, max_lag, effort).solve(effort).outcome, expected)


@pytest.mark.parametrize("threads", [1, 2, 3])
@pytest.mark.parametrize(("size", "frames"), [(2, 40), (3, 14)])
def test_each_shift_is_the_whole_search(size, frames, threads):
    tracks, criteria = noise(np.random.default_rng(size), size, frames), Criteria(top=2)
    found = ChanceTest(study_of([tracks], criteria, 2), 7, False, 0).of(0, Effort(threads))
    period, parts = circle_of(tracks, 2), [[one] for one in tracks]
    expected = [
        best_matches(parts, criteria, max_lag=2, shifts=list(shifts), period=period)[0][2]
        for shifts in surrogates.circular_shifts(size, period, 1, 7, np.random.default_rng(0))
    ]
    np.testing.assert_allclose(found.chance.best_scores, expected, atol=1e-9)
    assert_same(found.outcome, best_matches(parts, criteria, max_lag=2))


@pytest.mark.parametrize("threads", [1, 3])
def test_false_partners_keep_their_roles(threads):
    rng, criteria = np.random.default_rng(3), Criteria(top=1)
    sessions = [noise(rng, 2, 30) for _ in range(4)]
    test = ChanceTest(study_of(sessions, criteria, 2), 99, True, 0)
    for own in range(4):
        expected = [
            best_matches([[sessions[a][0]], [sessions[b][1]]], criteria, max_lag=2)[0][2]
            for a, b in itertools.permutations(range(4), 2)
            if own in (a, b)
        ]
        chance = test.of(own, Effort(threads)).chance
        np.testing.assert_allclose(sorted(chance.best_scores), sorted(expected), atol=1e-9)


def test_shares_by_chance_count_every_match_above_the_cutoff():
    tracks, criteria = noise(np.random.default_rng(4), 2, 90), Criteria(top=1, min_score=-0.05)
    found = ChanceTest(study_of([tracks], criteria, 2), 3, False, 0).of(0, Effort(2))
    period, every, shares = circle_of(tracks, 2), replace(criteria, top=None), []
    for shifts in [(0, 0), *surrogates.circular_shifts(2, period, 1, 3, np.random.default_rng(0))]:
        turn = {"shifts": list(shifts), "period": period} if any(shifts) else {}
        covered = np.zeros((2, 90), bool)
        for segments, _, _ in best_matches([[one] for one in tracks], every, max_lag=2, **turn):
            for track, start, end in segments:
                covered[track, start:end] = True
        shares.append(covered.mean())
    assert found.shares[0, 1].synchrony == pytest.approx(shares[0]) and shares[0] > 0.3
    assert found.chance.shares[0, 1][0] == pytest.approx(np.mean(shares[1:]))


@pytest.mark.parametrize(("sessions", "size", "count"), [(2, 2, 9), (5, 3, 99), (30, 3, 20)])
def test_false_groups_are_distinct_and_never_true(sessions, size, count):
    groups = surrogates.false_groups(sessions, size, count, np.random.default_rng(0))
    for session, own in enumerate(groups):
        assert (
            len(set(own)) == len(own) == min(count, surrogates.false_groups_of_each(sessions, size))
        )
        assert all(session in group and len(set(group)) == size for group in own)


def test_p_values_of_unrelated_recordings_are_uniform():
    rng, p_values = np.random.default_rng(5), []
    for _ in range(80):
        test = ChanceTest(study_of([noise(rng, 2, 60)], Criteria(top=1), 8), 7, False, 0)
        p_values.append(test.of(0, Effort()).chance.p_values[0])
    assert np.mean(p_values) == pytest.approx(9 / 16, abs=0.09)
    assert np.mean(np.array(p_values) <= 0.25) == pytest.approx(0.25, abs=0.13)


def test_a_match_found_again_counts_only_at_a_smaller_lag_and_only_once():
    real = listing([5, 4], [0, 50], [3, 3])
    others = [listing([5, 1], [0, 80], [lag, 0]) for lag in (1, -7, 9)]

    def p_values(others, same_recordings, tested=real.scores):
        return surrogates.against_chance(real, tested, others, same_recordings)[0].tolist()

    assert p_values(others, True) == [0.5, 0.5]
    assert p_values(others, False) == [0.5, 1.0]
    assert p_values([listing([], [], [])], True) == [0.5, 0.5]
    # A match that owes its score to a trend does not hold back the next.
    unrelated = [listing([2], [80], [0])] * 3
    assert p_values(unrelated, True, np.array([1.0, 4.0])) == [1.0, 0.25]


def test_shares_count_each_frame_once():
    shares = pair_shares(listing([3, 2, 1], [0, 5, 50], [2, -4, 9]), 2, np.ones(100, bool), 0, 1)
    assert shares[:4] == pytest.approx((0.15, 2 / 3, 1 / 3, 0))


@pytest.mark.parametrize("criteria", OBJECTIVES)
def test_a_query_over_batches_of_targets(criteria, monkeypatch):
    for seed in range(6):
        rng = np.random.default_rng([12, seed])
        monkeypatch.setattr(query, "_FRAMES_PER_BATCH", int(rng.choice([1, 60, 1000])))
        targets = random_tracks(rng, 4, 30)
        asked = random_weights(rng, 9, targets[0].weights.shape[1], "noisy")
        own = replace(criteria, top=[3, 6, None][seed % 3])
        fixed = Track(asked, min(targets[0].min_length, 9), step=9)
        expected = [
            (((track - 1, start, end),), distance, score)
            for (_, (track, start, end)), distance, score in best_matches([[fixed], targets], own)
        ]
        background = sum(
            one.weights[~np.isnan(one.weights).any(axis=1)].sum(axis=0) for one in [fixed, *targets]
        )
        frames, effort = [len(one.weights) for one in targets], Effort(1 + seed // 2)
        found = query.look_alikes(asked, targets.__getitem__, frames, own, background, effort)
        assert_same(found, expected)


def test_any_few_recordings_include_a_seed_pair():
    for count, fewest in itertools.product(range(2, 13), range(2, 6)):
        pairs = set(seed_pairs(count, fewest))
        for chosen in itertools.combinations(range(count), fewest):
            assert pairs & set(itertools.combinations(chosen, 2))


def planted_tracks():
    """Word 3 is in tracks 0 to 4, and word 4 in tracks 1, 2 and 5; track 4 has word 3 late."""
    rng, tracks = np.random.default_rng(6), []
    for index in range(6):
        words = np.full(120, 5 + index)
        if index < 5:
            words[(90 if index == 4 else 20) + index :][:12] = 3
        if index in (1, 2, 5):
            words[60 + index :][:16] = 4
        tracks.append(Track(np.eye(11)[words] + rng.random((120, 11)) * 0.01, 8, 24))
    return tracks


@pytest.mark.parametrize(("max_lag", "holders"), [(None, [0, 1, 2, 3, 4]), (5, [0, 1, 2, 3])])
def test_events_are_ranked_by_their_holders(max_lag, holders):
    tracks = planted_tracks()
    found = [held_events(tracks, Criteria(), 3, Effort(n), max_lag).matches for n in (1, 3)]
    assert [one.segments for one in found[0]] == [one.segments for one in found[1]]
    first, second = found[0][:2]
    assert [one.track for one in first.segments] == holders
    assert second.segments == ((1, 61, 77), (2, 62, 78), (5, 65, 81))
    assert not first.exact
    counts = [tracks[track].weights[start:end].sum(axis=0) for track, start, end in first.segments]
    pairs = itertools.combinations([one / one.sum() for one in counts], 2)
    assert first.distance == pytest.approx(sum(MEASURES["hellinger"](*pair) for pair in pairs))
    assert len(held_events(tracks, Criteria(), 4, Effort(), max_lag).matches) == 1
