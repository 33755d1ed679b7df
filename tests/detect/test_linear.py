import numpy as np
import pytest

from cedtool.core.effort import Effort
from cedtool.detect.svm import linear
from cedtool.detect.svm.model import Detector
from cedtool.engine.segments import Track
from tests.detection_oracle import best_detections, scored_segments


def random_words(rng, words):
    frames = int(rng.integers(1, 130))
    runs = rng.choice(words, frames, p=rng.dirichlet(np.full(words, 0.5)))
    weights = np.eye(words)[runs.repeat(rng.integers(1, 12))[:frames]]  # hard words tie often
    if rng.random() < 0.6:
        weights = weights + 0.3 * rng.random(weights.shape)
    if rng.random() < 0.4:
        weights *= rng.choice([0, 0.01, 1, 5], (frames, 1)).repeat(rng.integers(1, 9), 0)[:frames]
    weights[rng.random(frames) < rng.choice([0, 0.03])] = np.nan
    return weights


def random_case(rng):
    words, least = int(rng.integers(1, 6)), int(rng.integers(1, rng.choice([7, 30])))
    most = None if rng.random() < 0.15 else least + int(rng.integers(rng.choice([8, 40])))
    weights = rng.normal(size=words) * rng.choice([1, 1, 300])
    power, threshold = rng.choice([0, 0.35, 0.7, 1]), weights.max() * rng.uniform(-0.3, 1.1)
    detector = Detector(weights, power, int(rng.integers(1, 9)), threshold, least, most)
    step = int(rng.choice([1, 1, 2, 3]))
    count = rng.integers(1, 4)
    return [Track(random_words(rng, words), least, most, step) for _ in range(count)], detector


def detect(tracks, detector, effort, **options):
    scores = [linear.frame_scores(one.weights, [detector.weights])[0] for one in tracks]
    return linear.detect(scores, detector, effort, step=tracks[0].step, **options)


@pytest.mark.parametrize("seed", range(400))
def test_equals_brute_force(seed, monkeypatch):
    monkeypatch.setattr(linear, "_SEGMENTS_PER_ROUND", 50)
    tracks, detector = random_case(np.random.default_rng(seed))
    top, min_score = [(None, 0.0), (None, -0.4), (4, None), (3, 0.0), (None, None)][seed % 5]
    expected = best_detections(tracks, detector, top, min_score)
    outcome = detect(tracks, detector, Effort(), top=top, min_score=min_score)
    assert [one.segments[0] for one in outcome.matches] == [row for row, _ in expected]
    scores = [one.score for one in outcome.matches]
    assert scores == pytest.approx([score for _, score in expected], abs=1e-8)
    assert outcome.finished


@pytest.mark.parametrize("seed", range(30))
def test_a_late_search_gives_real_segments_and_a_true_gap(seed):
    tracks, detector = random_case(np.random.default_rng(seed))
    rows, scores = scored_segments(tracks, detector)
    score_of = dict(zip(map(tuple, rows.tolist()), scores, strict=True))
    outcome = detect(tracks, detector, Effort(deadline=0), top=3, min_score=None)
    assert bool(outcome.matches) == bool(score_of)
    for one in outcome.matches:
        assert not one.exact
        assert not outcome.finished
        assert one.score == pytest.approx(score_of[one.segments[0]])
        assert one.score + one.gap >= scores.max() - 1e-9


def test_a_score_that_equals_the_threshold_is_a_detection():
    detector = Detector(np.array([-1.0, 0.3]), 0.0, 3, 0.3, 3, 3)
    tracks = [Track(np.eye(2)[[0] * 20 + [1] * 3 + [0] * 20], 3, 3)]
    (found,) = detect(tracks, detector, Effort()).matches
    assert found.segments == ((0, 20, 23),)


@pytest.mark.parametrize("power", [0.0, 0.7])
def test_a_flat_recording_needs_few_cells_tried(power):
    detector = Detector(np.array([0.5]), power, 50, 0.0, 50, 400)
    outcome = detect([Track(np.ones((100_000, 1)), 50, 400)], detector, Effort(), top=3)
    length = 400 if power else 50
    assert [one.segments[0][1] for one in outcome.matches] == [0, length, 2 * length]
    assert outcome.bounds_evaluated < 1000
