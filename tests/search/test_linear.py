from dataclasses import replace

import numpy as np
import pytest

from cedtool.core.detector import Detector
from cedtool.search import linear
from cedtool.search.effort import Effort
from cedtool.search.segments import Track
from tests.detection_oracle import best_detections


def random_track(rng, words):
    frames = int(rng.integers(1, 110))
    runs = rng.choice(words, frames, p=rng.dirichlet(np.full(words, 0.5)))
    weights = np.eye(words)[runs.repeat(rng.integers(1, 7))[:frames]]  # hard words tie often
    if rng.random() < 0.6:
        weights = weights + 0.3 * rng.random(weights.shape)
    if rng.random() < 0.4:
        weights *= rng.choice([0, 0.01, 1, 5], (frames, 1))
    weights[rng.random(frames) < rng.choice([0, 0.03])] = np.nan
    least = int(rng.integers(1, 7))
    most = None if rng.random() < 0.15 else least + int(rng.integers(8))
    excluded = rng.random(frames) < 0.04 if rng.random() < 0.3 else None
    return Track(weights, least, most, int(rng.choice([1, 1, 2, 3])), excluded)


def narrowed(tracks, detector):
    return [replace(t, weights=linear.two_bins(t.weights, [detector.weights])[0]) for t in tracks]


@pytest.mark.parametrize("seed", range(300))
def test_equals_brute_force(seed, monkeypatch):
    monkeypatch.setattr(linear, "_MATCHES_PER_SEARCH", 8)
    rng = np.random.default_rng(seed)
    words = int(rng.integers(1, 6))
    tracks = [random_track(rng, words) for _ in range(rng.integers(1, 4))]
    weights = rng.normal(size=words) * rng.choice([1, 1, 300])
    power, threshold = rng.choice([0, 0.35, 0.7, 1]), weights.max() * rng.uniform(-0.3, 1.1)
    detector = Detector(weights, power, int(rng.integers(1, 9)), threshold, 1, None)
    top, min_score = [(None, 0.0), (None, -0.4), (4, None), (3, 0.0), (None, 0.0)][seed % 5]
    expected = best_detections(tracks, detector, top, min_score)
    for threads in (1, 3):
        outcome = linear.detect(
            narrowed(tracks, detector), detector, Effort(threads), top=top, min_score=min_score
        )
        assert [one.segments[0] for one in outcome.matches] == [row for row, _ in expected]
        scores = [one.score for one in outcome.matches]
        assert scores == pytest.approx([score for _, score in expected], abs=1e-8)
        assert outcome.finished


def test_a_score_that_equals_the_threshold_is_a_detection():
    detector = Detector(np.array([-1.0, 0.3]), 0.0, 3, 0.3, 3, 3)
    tracks = [Track(np.eye(2)[[0] * 20 + [1] * 3 + [0] * 20], 3, 3)]
    (found,) = linear.detect(narrowed(tracks, detector), detector, Effort()).matches
    assert found.segments == ((0, 20, 23),)
