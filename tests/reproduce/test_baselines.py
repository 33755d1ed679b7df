import functools
import itertools

import numpy as np
import pytest

from cedtool.detect.svm.model import Detector
from cedtool.engine.segments import Track
from reproduce.baselines import decoding, matching
from tests.detection_oracle import scored_segments
from tests.oracles import MEASURES


@pytest.mark.parametrize("seed", range(20))
def test_both_dynamic_programs_reach_the_best_total(seed):
    rng = np.random.default_rng(seed)
    words = rng.dirichlet(np.full(4, 0.3), 40)
    detector = Detector(
        rng.normal(size=4), rng.choice([0, 0.7, 1]), 3, rng.uniform(-0.5, 0.8), 3, 8
    )
    rows, scores = scored_segments([Track(words, 3, 8)], detector)
    score_of = dict(zip(map(tuple, rows[:, 1:].tolist()), scores, strict=True))

    @functools.cache
    def best_from(frame):
        later = [(end, score) for (start, end), score in score_of.items() if start >= frame]
        return max([0, *(score + best_from(end) for end, score in later)])

    for found in (
        decoding.segment_by_histograms(decoding.prefix_sums(words), detector),
        decoding.segment_by_frame_scores(words @ detector.weights, detector),
    ):
        assert (np.diff(found.ravel()) >= 0).all()
        assert sum(score_of[tuple(row)] for row in found.tolist()) == pytest.approx(best_from(0))


def test_kadane_bridges_a_dip_that_is_worth_it():
    segments, sums = decoding.maximum_subarrays(np.array([1.0, -5, 3, -1, 2, -9, 2]))
    found = dict(zip(map(tuple, segments.tolist()), sums, strict=True))
    assert found == {(2, 5): 4, (0, 1): 1, (6, 7): 2}


@pytest.mark.parametrize("seed", range(5))
def test_viterbi_finds_the_likeliest_path(seed):
    odds, moves = np.random.default_rng(seed).normal(0, 2, 9), np.log([[0.8, 0.2], [0.3, 0.7]])
    paths = np.array(list(itertools.product((0, 1), repeat=9)))
    likelihood = paths @ odds + moves[np.insert(paths[:, :-1], 0, 0, axis=1), paths].sum(axis=1)
    inside = [frame for run in decoding.viterbi(odds, 0.2, 0.3) for frame in range(*run)]
    assert inside == np.flatnonzero(paths[likelihood.argmax()]).tolist()


def test_longest_common_runs():
    found = matching.longest_common_runs(np.array([7, 8, 0, 1, 2, 3]), np.array([1, 2, 3, 7, 8]), 5)
    assert found.tolist() == [[3, 6, 0, 3], [0, 2, 3, 5]]


def test_sliding_windows_keep_to_their_grid_and_lag():
    first, second = np.random.default_rng(0).dirichlet(np.ones(3), (2, 60))
    second[35:45] = first[5:15]
    assert matching.sliding_windows(first, second, 10, 5, 1)[0].tolist() == [[5, 15, 35, 45]]
    ((a, b, c, d),), (distance,) = matching.sliding_windows(first, second, 10, 5, 1, max_lag=10)
    assert abs(a - c) <= 10
    assert distance == pytest.approx(MEASURES["chi2"](first[a:b].mean(0), second[c:d].mean(0)))
