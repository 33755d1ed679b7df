import numpy as np
import pytest

from cedtool.core.effort import Effort
from cedtool.engine.segments import Track
from cedtool.segment.bouts import cut
from tests.engine.cases import STYLES, random_weights
from tests.oracles import best_total, event_gains


def limited_track(rng, frames, least, style):
    weights, excluded = random_weights(rng, frames, 5, style), None
    if rng.random() < 0.5:
        weights[rng.integers(frames, size=2)] = np.nan
    if rng.random() < 0.5:
        excluded = np.arange(frames) // 4 == rng.integers(frames // 4)
    most = rng.choice([None, least, least + 3, 3 * least])
    return Track(weights, least, most, int(rng.choice([1, 1, 3])), excluded)


@pytest.mark.parametrize("style", STYLES)
def test_a_cut_on_every_frame_is_the_best_of_all(style):
    rng = np.random.default_rng(0)
    for _ in range(12):
        track = limited_track(rng, 50, int(rng.integers(3, 12)), style)
        gains, events = event_gains(track), cut(track, Effort())
        assert (np.diff(events.ravel()) >= 0).all()
        total = sum(gains[start, end] for start, end in events.tolist())
        assert total == pytest.approx(best_total(gains, 50), rel=1e-5, abs=1e-4)


def test_a_refined_cut_keeps_the_limits_and_is_nearly_the_best():
    rng = np.random.default_rng(1)
    for _ in range(10):
        track = limited_track(rng, 240, int(rng.integers(24, 60)), "smooth")
        gains = event_gains(track)
        total = sum(gains[start, end] for start, end in cut(track, Effort()).tolist())
        assert total >= 0.95 * best_total(gains, 240)


@pytest.mark.parametrize("most", [5000, None])
def test_bouts_of_very_different_lengths_are_cut_at_their_frames(most):
    lengths = [333, 1101, 407, 650, 1009, 1301, 777]
    weights = np.repeat(np.eye(7), lengths, axis=0)
    events = cut(Track(weights, 100, most), Effort())
    assert events.tolist() == np.c_[np.cumsum([0, *lengths[:-1]]), np.cumsum(lengths)].tolist()


def test_neighbours_stay_apart_in_a_long_and_varied_recording():
    kinds = np.arange(400) % 64
    weights = np.repeat(np.eye(64)[kinds], 90, axis=0)
    events = cut(Track(weights, 30, 200), Effort())
    assert np.mean(np.diff(events) == 90) > 0.9


def test_a_stretch_of_just_the_minimum_length_is_an_event():
    weights = np.full((400, 3), np.nan)
    weights[107:208] = 1
    assert cut(Track(weights, 101, 500), Effort()).tolist() == [[107, 208]]
    assert not len(cut(Track(weights, 102, 500), Effort()))
