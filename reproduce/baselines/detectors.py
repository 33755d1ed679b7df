"""Training the detection baselines as `ed` is trained: on its folds, by its measure of quality."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np
from sklearn.linear_model import LogisticRegression

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.core.effort import Effort
from cedtool.detect.svm.fitting import fit_svm
from cedtool.detect.svm.held_back import (
    Detections,
    Piece,
    choose_threshold,
    folds_of,
    inside_examples,
    near_best,
    qualities,
)
from cedtool.detect.svm.model import Detector
from cedtool.detect.svm.training import MARGIN, SHAPES, Limits, fold_svms
from reproduce.baselines.decoding import maximum_subarrays, segment_by_frame_scores, viterbi

FRAME_COSTS = (3000.0, 100.0)  # held-back data chooses, for each label and method

_FRAMES, _HARD_FRAMES, _MINING_ROUNDS = 1500, 500, 2
_LIFTS = np.linspace(-1.5, 1, 21)  # added to frame scores
_TRUSTS = (1.0, 0.3, 0.1, 0.03, 0.01)  # neighbouring frames are not independent evidence
_THRESHOLDS = np.linspace(-0.5, 3.5, 21)  # of a segment, for dynamic programming

Shape = TypeVar("Shape")
Decoder = Callable[[Floats], Ints]
"""From a recording's words to its events."""


class Tuned(NamedTuple):
    quality: float  # on held-back data
    decode: Decoder


@dataclass(frozen=True)
class FrameScores:
    """A linear SVM on single frames, and each piece's scores from the SVM that did not see it."""

    weights: Floats
    pieces: list[Piece]
    held_back: list[Floats]


def train_frame_scores(
    recordings: Sequence[Piece], cost: float, rng: np.random.Generator
) -> FrameScores:
    pieces, folds = folds_of(recordings)
    svms, held_back = [], {}
    for fold in folds:
        seen = [one for number, one in enumerate(pieces) if number not in fold] or pieces
        words, inside = np.vstack([one.weights for one in seen]), _inside(seen)
        background = words[~inside]
        positives, negatives = _some(words[inside], _FRAMES, rng), _some(background, _FRAMES, rng)
        usual = len(negatives)
        svm = fit_svm(positives, negatives, cost, usual)
        for _ in range(_MINING_ROUNDS):
            hard = _some(background[background @ svm > MARGIN], _HARD_FRAMES, rng)
            negatives = np.vstack([negatives, hard])
            svm = fit_svm(positives, negatives, cost, usual)
        svms.append(svm)
        held_back |= {number: pieces[number].weights @ svms[-1] for number in fold}
    return FrameScores(np.mean(svms, axis=0), pieces, [held_back[n] for n in range(len(pieces))])


def tune_kadane(frames: FrameScores) -> Tuned:
    """Chooses what is added to the frame scores, and the least sum of an event."""
    tried = []
    for lift in _LIFTS:
        segments, sums = zip(
            *(maximum_subarrays(one + lift) for one in frames.held_back), strict=True
        )
        found = Detections(_numbered(segments), np.concatenate(sums))
        threshold, quality = choose_threshold(found, frames.pieces, 0.0)
        tried.append((quality, lift, threshold))
    quality, lift, threshold = max(tried)

    def decode(words: Floats) -> Ints:
        segments, sums = maximum_subarrays(words @ frames.weights + lift)
        return segments[sums >= threshold]

    return Tuned(quality, decode)


def tune_hmm(frames: FrameScores) -> Tuned:
    """Platt scaling and counted transitions. Chooses the weight and the bias of the evidence."""
    inside, events = _inside(frames.pieces), sum(len(one.examples) for one in frames.pieces)
    platt = LogisticRegression(class_weight="balanced")  # so that the odds are a likelihood ratio
    platt.fit(np.concatenate(frames.held_back)[::4, None], inside[::4])
    slope, intercept = platt.coef_[0, 0], platt.intercept_[0]
    enter, leave = events / (~inside).sum(), events / inside.sum()

    def events_of(scores: Floats, trust: float, bias: float) -> Ints:
        return viterbi(trust * (slope * (scores + bias) + intercept), enter, leave)

    def held_back(trust: float, bias: float) -> list[Ints]:
        return [events_of(scores, trust, bias) for scores in frames.held_back]

    quality, trust, bias = _best_setting(_TRUSTS, _LIFTS, held_back, frames.pieces)
    return Tuned(quality, lambda words: events_of(words @ frames.weights, trust, bias))


def tune_dynamic_programming(
    recordings: Sequence[Piece], limits: Limits, rng: np.random.Generator
) -> Detector:
    """The segment SVMs of `ed`. Chooses one, a length reward and a threshold for this decoder."""
    pieces, folds = folds_of(recordings)
    shapes, scores, weights = [], {}, {}
    for by_parts in (False, True) if len(folds) > 1 else (False,):
        svms, _ = fold_svms(pieces, folds, limits, rng, Effort(), by_parts)
        shapes += [(by_parts, lift, power) for lift, power in SHAPES]
        weights[by_parts] = np.mean(svms, axis=0)
        for fold, svm in zip(folds, svms, strict=True):
            scores |= {(by_parts, number): pieces[number].weights @ svm for number in fold}

    def detector_of(shape: tuple[bool, float, float], threshold: float) -> Detector:
        by_parts, lift, power = shape
        return Detector(weights[by_parts] + lift, power, limits.least, threshold, *limits)

    def held_back(shape: tuple[bool, float, float], threshold: float) -> list[Ints]:
        (by_parts, lift, _), detector = shape, detector_of(shape, threshold)
        return [
            segment_by_frame_scores(scores[by_parts, number] + lift, detector, limits.step)
            for number in range(len(pieces))
        ]

    return detector_of(*_best_setting(shapes, _THRESHOLDS, held_back, pieces)[1:])


def _best_setting(
    shapes: Sequence[Shape],
    levels: Floats,
    events_of: Callable[[Shape, float], list[Ints]],
    pieces: Sequence[Piece],
) -> tuple[float, Shape, float]:
    """The best quality, its shape, and the middle of that shape's best levels."""
    quality = np.zeros((len(shapes), len(levels)))
    for row, column in product(range(len(shapes)), range(len(levels))):
        if len(segments := _numbered(events_of(shapes[row], levels[column]))):
            quality[row, column] = qualities(Detections(segments, np.ones(len(segments))), pieces)[
                -1
            ]
    best = int(quality.max(axis=1).argmax())
    return float(quality.max()), shapes[best], near_best(levels, quality[best])


def _some(rows: Floats, count: int, rng: np.random.Generator) -> Floats:
    return rows[rng.permutation(len(rows))[:count]]


def _numbered(segments: Sequence[Ints]) -> Ints:
    return np.vstack([np.insert(own, 0, number, axis=1) for number, own in enumerate(segments)])


def _inside(pieces: Sequence[Piece]) -> Bools:
    return np.concatenate([inside_examples(one) for one in pieces])
