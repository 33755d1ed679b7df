import numpy as np
import pytest

from cedtool.core.effort import Effort
from cedtool.detect.svm import training
from cedtool.detect.svm.held_back import Detections, Piece, choose_threshold, folds_of, qualities


def piece(frames, *examples):
    return Piece(np.ones((frames, 1)), np.array(examples, np.int64).reshape(-1, 2))


def test_folds_are_whole_recordings_and_each_holds_an_example():
    recordings = [piece(50), *(piece(50, (5, 9)) for _ in range(6)), piece(50)]
    pieces, folds = folds_of(recordings)
    assert set(pieces) == set(recordings)
    assert sorted(number for fold in folds for number in fold) == list(range(8))
    assert all(any(len(pieces[number].examples) for number in fold) for fold in folds)


def test_one_recording_is_cut_between_examples_and_never_through_one():
    pieces, folds = folds_of([piece(100, (0, 30), (10, 20), (25, 40), (40, 50), (80, 100))])
    assert [len(one.weights) for one in pieces] == [40, 25, 35]
    assert [one.examples.tolist() for one in pieces][1:] == [[[0, 10]], [[15, 35]]]
    assert folds == [[0], [1], [2]]


def test_quality_counts_covered_shares():
    found = Detections(np.array([[0, 10, 15], [1, 0, 40], [0, 50, 60]]), np.array([3.0, 2, 1]))
    precision, recall = np.array([1, 1.5 / 2, 1.5 / 3]), np.array([0.25, 0.75, 0.75])
    quality = qualities(found, [piece(60, (10, 20)), piece(60, (20, 40))])
    assert quality == pytest.approx(2 * precision * recall / (precision + recall))


def test_the_threshold_lies_midway_between_right_and_wrong_detections():
    found = Detections(np.array([[0, 50, 60], [0, 10, 20], [0, 30, 40]]), np.array([0.2, 1.1, 1.0]))
    threshold, quality = choose_threshold(found, [piece(60, (10, 20), (30, 40))], 0.0)
    assert (threshold, quality) == pytest.approx((0.6, 1.0), abs=0.01)


def test_a_stray_short_example_does_not_set_the_minimum_length():
    assert training.usual_lengths(np.array([1] + [100] * 19)) == (90, 125)


def test_mining_pushes_down_a_look_alike_that_random_negatives_miss(monkeypatch):
    words = np.zeros(200_000, int)
    examples = np.array([[1000, 1020], [5000, 5020]])
    for start, end in examples:
        words[start:end] = [1, 2] * 10
    words[90_000:90_020] = [1, 1, 1, 1, 3] * 4
    pieces, look_alike = [Piece(np.eye(4)[words], examples)], np.array([0, 0.8, 0, 0.2])

    def score():
        limits, rng = training.Limits(20, 20), np.random.default_rng(0)
        (svm,), _ = training.fold_svms(pieces, [[0]], limits, rng, Effort())
        return svm @ look_alike

    mined = score()
    with monkeypatch.context() as patch:  # with little regularising, one hard negative decides
        patch.setattr(training, "COST", 3000.0)
        assert score() < -0.5
    monkeypatch.setattr(training, "_MINING_ROUNDS", 0)
    assert score() > mined + 0.5


def test_a_frame_that_lacks_any_word_parts_the_background():
    weights = np.ones((100, 2))
    weights[70, 1] = np.nan
    one, rng = Piece(weights, np.array([[10, 20]])), np.random.default_rng(0)
    segments = training._background(one, training.Limits(5, 10), 0.0, rng)
    assert segments.tolist() == [[0, 10], [20, 70], [71, 100]]
