"""Seeded random searches that are small enough for brute force."""

import numpy as np
import pytest

from cedtool.engine.problem import Criteria
from cedtool.engine.segments import Track
from tests.oracles import MEASURES

STYLES = ("smooth", "noisy", "hard", "runs", "sparse", "uneven", "constant")

# Each measure on normalised histograms and on counts, and with rewards where they are defined.
OBJECTIVES = [
    pytest.param(
        Criteria(measure, rewards_events=kind == "event", counts=kind == "counts"),
        id=f"{measure}-{kind}",
    )
    for measure in MEASURES
    for kind in ("distance", "counts", "event")
    if (measure, kind) != ("xent", "event")
]
CRITERIA = [one.values[0] for one in OBJECTIVES]


def random_weights(rng, frames, words, style):
    if style == "hard":
        return np.eye(words)[rng.integers(words, size=frames)]
    if style == "runs":
        return np.eye(words)[np.repeat(rng.integers(words, size=frames), rng.integers(2, 12))][
            :frames
        ]
    if style == "constant":
        return np.tile(rng.integers(1, 4, size=words).astype(float), (frames, 1))
    if style == "sparse":  # zero bins, and frames with no weight at all
        return rng.poisson(0.4, (frames, words)).astype(float)
    drift = rng.normal(0, 0.35, (frames, words)).cumsum(axis=0)
    weights = np.exp(drift) if style == "smooth" else rng.random((frames, words)) ** 3
    weights /= weights.sum(axis=1, keepdims=True)
    return weights * np.exp(rng.normal(size=(frames, 1))) if style == "uneven" else weights


def random_tracks(rng, count, most_frames):
    words, style = rng.integers(1, 7), rng.choice(STYLES)
    lengths = rng.integers(most_frames // 3, most_frames + 1, size=count)
    min_length = lengths.min() if rng.random() < 0.1 else rng.integers(1, lengths.min() + 1)
    max_length = None if rng.random() < 0.4 else int(min_length + rng.integers(most_frames // 2))
    step = int(rng.choice([1, 1, 1, 2, 3]))
    tracks = []
    for frames in lengths:
        weights, excluded = random_weights(rng, frames, words, style), None
        if rng.random() < 0.2:
            weights[rng.integers(frames), rng.integers(words)] = np.nan
        if rng.random() < 0.2:
            excluded = np.abs(np.arange(frames) - rng.integers(frames)) < 2
        tracks.append(Track(weights, int(min_length), max_length, step, excluded))
    return tracks


def assert_same(outcome, expected):
    assert outcome.finished
    assert [match.segments for match in outcome.matches] == [row[0] for row in expected]
    found = [(match.distance, match.score) for match in outcome.matches]
    np.testing.assert_allclose(found, [row[1:] for row in expected], rtol=1e-9, atol=1e-9)
    assert all(match.exact and match.gap == 0 for match in outcome.matches)
