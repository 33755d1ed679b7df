import logging

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.search.cutting import cut
from cedtool.search.effort import Effort
from cedtool.search.problem import Criteria
from cedtool.search.segments import Track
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
    weights = [one.weights for one in words[:count]]
    events = [cut(Track(own, 50, 400), Effort()) for own in weights]
    own = {key: value for key, value in options.items() if key not in ("objective", "boundaries")}
    criteria = Criteria(rewards_events="objective" not in options, **own)
    segments, distances, scores = zip(
        *best_event_matches(weights, events, 50, criteria), strict=True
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


@pytest.mark.parametrize(
    ("name", "first", "last", "period"), [("06_02", 162, 650, 110), ("93_04", 10, 460, 160)]
)
def test_repeats_in_real_motion_capture_are_a_cycle_apart(shared, name, first, last, period):
    matches = api.discover_ced(shared / "real" / "amc" / f"{name}.amc", fps=120, top=1)
    assert first <= spans(matches).min() <= spans(matches).max() <= last
    assert np.abs(np.diff(spans(matches), axis=0) - period).max() <= 12
    assert matches["above_chance"].all()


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
    weights = [one.weights[:300] for one in words[:2]]
    given = api.discover_ced(weights, as_words=True, top=1, **LIMITS)
    published = api.discover_ced(words[:2], objective="distance", top=1, step="10f", **LIMITS)
    for matches in (given, published):
        assert matches.attrs["cedtool"]["parameters"]["boundaries"] == "any"
    assert "above_chance" not in published
