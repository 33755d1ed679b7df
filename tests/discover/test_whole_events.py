import logging

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.core.effort import Effort
from cedtool.discover.whole_events import bout_rewards, bouts
from cedtool.engine.problem import Criteria
from cedtool.engine.segments import Track
from cedtool.segment.bouts import cut
from cedtool.segment.trace import Trace
from tests.oracles import MEASURES, best_event_matches

LIMITS = {"min_length": "50f", "max_length": "400f"}


@pytest.fixture(scope="module")
def words(samples):
    return api.quantize(sorted(samples.glob("take*.csv")), min_length="50f").words


@pytest.fixture(scope="module")
def labels(samples):
    return pd.read_csv(samples / "labels.csv")


def spans(matches):
    return matches[["start_frame", "end_frame"]].to_numpy()


@pytest.mark.parametrize(
    ("count", "options"),
    [(2, {"measure": measure}) for measure in MEASURES if measure != "xent"]
    + [(1, {}), (3, {}), (2, {"one_to_one": True}), (1, {"one_to_one": True})]
    + [(2, {"threshold": 0.05}), (2, {"objective": "distance", "boundaries": "events"})],
)
def test_the_rows_are_the_best_of_all_combinations_of_events(words, count, options):
    weights = [one.values for one in words[:count]]
    events = [cut(Track(own, 50, 400), Effort()) for own in weights]
    own = {key: value for key, value in options.items() if key not in ("objective", "boundaries")}
    criteria = Criteria(rewards_events="objective" not in options, **own)
    traces = [Trace(one.trace, np.zeros(len(one.trace), bool), 50, 400, 1) for one in words[:count]]
    cuts = [
        bouts(Track(own, 50), own_events) for own, own_events in zip(weights, events, strict=True)
    ]
    rests = bout_rewards(traces, cuts, criteria.measure, by_liveliness=True) == 0
    segments, distances, scores = zip(
        *best_event_matches(weights, events, rests, 50, criteria), strict=True
    )
    matches = api.discover_ced(words[:count], **LIMITS, **options)
    assert spans(matches).tolist() == np.array(segments)[..., 1:].reshape(-1, 2).tolist()
    firsts = matches.drop_duplicates("match")
    assert firsts["distance"].tolist() == pytest.approx(distances, abs=1e-9)
    assert firsts["score"].tolist() == pytest.approx(scores, abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_defaults_find_whole_actions(samples, labels, seed):
    matches = api.discover_ced(sorted(samples.glob("take*.csv")), all_pairs=True, seed=seed)
    scores = api.evaluate_overlap(matches, labels, top=10)
    assert scores["precision_at_1"] == 1
    assert scores["ap"] > 0.85


def test_the_best_repeat_is_two_bouts_and_not_the_halves_of_one(samples):
    top = spans(api.discover_ced(samples / "take1.csv", top=1))
    assert np.abs(top - [[267, 479], [1108, 1284]]).max() < 25


def test_a_brief_dance_is_matched_in_phase():
    rng = np.random.default_rng(0)
    phase = np.arange(700)[:, None] * 2 * np.pi / 157
    dance = np.sin(phase * rng.integers(1, 5, 12) + rng.uniform(0, 6, 12))
    matches = api.discover_ced(dance + rng.normal(0, 0.05, dance.shape), fps=30, top=1)
    lag = np.diff(spans(matches), axis=0)
    assert np.abs((lag + 78) % 157 - 78).max() <= 3
    assert matches["above_chance"].all()


def test_real_dribbles_are_a_cycle_apart(shared):
    matches = api.discover_ced(shared / "real" / "amc" / "06_02.amc", fps=120, top=1)
    assert 162 <= spans(matches).min() <= spans(matches).max() <= 650
    assert np.abs(np.diff(spans(matches), axis=0) - 110).max() <= 12
    assert matches["above_chance"].all()


def test_a_real_dance_gives_the_labelled_steps(shared):
    matches = api.discover_ced(shared / "real" / "amc" / "93_04.amc", fps=120, top=1)
    assert np.abs(spans(matches) - [[10, 170], [170, 330]]).max() <= 10
    assert np.abs(np.diff(spans(matches), axis=0) - 160).max() <= 12
    assert matches["above_chance"].all()


def cyclic(lengths, seed=0):
    """Cycles of these lengths after 40 frames of one more. Each slows down at its ends."""
    rng = np.random.default_rng(seed)
    even = np.concatenate([np.arange(own) * 2 * np.pi / own for own in (150, *lengths, 150)])
    phase = (even - 0.8 * np.sin(even))[110:-110, None]
    values = np.sin(phase * rng.integers(1, 4, 12) + rng.uniform(0, 6, 12))
    return values + rng.normal(0, 0.05, values.shape)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("lengths", [(150, 150, 150), (144, 150, 158)])
def test_a_few_cycles_are_matched_whole(lengths, seed):
    matches = api.discover_ced(cyclic(lengths, seed), fps=120)
    assert np.abs(np.unique(spans(matches)) - np.cumsum([40, *lengths])).max() <= 15
    assert matches["above_chance"].all()


def test_cycles_are_the_same_from_stored_words(tmp_path):
    dance = {"dance": cyclic([150] * 3)}
    api.quantize(dance, fps=120, output=tmp_path)
    staged = api.discover_ced(tmp_path / "dance.parquet")
    pd.testing.assert_frame_equal(staged, api.discover_ced(dance, fps=120))


def test_an_action_between_regular_rests_is_matched_without_them():
    frames = np.arange(510)[:, None]
    values = (frames % 150 >= 90) * np.sin(0.9 * frames + np.arange(6))
    noise = np.random.default_rng(0).normal(0, 0.05, values.shape)
    assert np.diff(spans(api.discover_ced(values + noise, fps=120, top=1))).max() < 110


def test_cycles_keep_the_limits():
    dance = cyclic([150] * 4)
    assert np.diff(spans(api.discover_ced(dance, fps=120, max_length="120f"))).max() <= 120
    assert not (spans(api.discover_ced(dance, fps=120, step="7f")) % 7).any()
    dance[250:270] = np.nan
    starts, ends = spans(api.discover_ced(dance, fps=120, max_gap="0f")).T
    assert ((ends <= 250) | (starts >= 270)).all()


def test_random_walks_seldom_pass():
    walks = np.random.default_rng(0).normal(size=(12, 2, 3000, 3)).cumsum(axis=2)
    assert sum(api.discover_ced(list(pair), fps=25)["above_chance"].any() for pair in walks) <= 2


def test_long_bouts_of_one_action_are_not_taken_for_drift():
    rng = np.random.default_rng(0)
    is_active = np.repeat(np.arange(8) % 2, rng.integers(1500, 3000, 8))[:, None]
    action = np.sin(0.9 * np.arange(len(is_active))[:, None] + np.arange(6))
    values = 2 * is_active * action + rng.normal(0, 0.3, action.shape)
    assert api.discover_ced(values, fps=25)["above_chance"].iloc[0]


def test_real_takes_with_actions_in_common_pass(shared):
    takes = sorted((shared / "mocap86").glob("*.csv"))[:5]
    matches = api.discover_ced(takes, fps=25, all_pairs=True, top=1)
    assert matches["above_chance"].mean() >= 0.9


@pytest.mark.parametrize("frames", [(60, 60), (120,), (150,)])
def test_recordings_with_just_enough_room_give_a_match(frames):
    rng = np.random.default_rng(0)
    recordings = [rng.normal(size=(own, 3)).cumsum(axis=0) for own in frames]
    assert len(api.discover_ced(recordings, min_length="60f", top=1)) == 2


@pytest.mark.parametrize("noise", [0, 1e-3])
@pytest.mark.parametrize("count", [1, 2])
def test_stillness_is_flagged_and_its_rows_are_kept(caplog, count, noise):
    still = 5 + np.random.default_rng(0).normal(0, noise, (count, 1500, 4))
    with caplog.at_level(logging.WARNING):
        matches = api.discover_ced(list(still), fps=25)
    assert len(matches)
    assert not matches["above_chance"].any()
    assert "No match is better than chance" in caplog.text


def test_different_actions_are_no_better_than_chance(samples, labels, caplog):
    def only(name, actions):
        table, own = pd.read_csv(samples / f"{name}.csv"), labels[labels["recording"] == name]
        rows = spans(own[own["label"].isin(actions)])
        return pd.concat([table[start:end] for start, end in rows]).drop(columns="time_s")

    first = only("take1", ["walk", "wave", "bow"])
    with caplog.at_level(logging.WARNING):
        partly = api.discover_ced([first, only("take2", ["kick", "squat", "walk"])], fps=25)
        assert partly["above_chance"].iloc[[0, -1]].tolist() == [True, False]
        assert not caplog.text
        apart = api.discover_ced([first, only("take2", ["kick", "squat", "twist"])], fps=25)
    assert not apart["above_chance"].any()
    assert "no event in common" in caplog.text


def test_given_words_and_the_published_objective_take_any_segments(words):
    weights = [one.values[:300] for one in words[:2]]
    given = api.discover_ced(weights, as_words=True, top=1, **LIMITS)
    published = api.discover_ced(words[:2], objective="distance", top=1, step="10f", **LIMITS)
    for matches in (given, published):
        assert matches.attrs["cedtool"]["parameters"]["boundaries"] == "any"
    assert "above_chance" not in published
