"""Learning a detector of one label: an SVM on segment histograms, with hard negatives.

One SVM is fitted without each fold, and is run on that fold. These held-back detections choose
whether to learn parts of events, the length reward and the threshold. The detector is the mean of
the SVMs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Ints, runs_of
from cedtool.core.effort import Effort
from cedtool.core.lazy_weights import missing_frames
from cedtool.detect.svm.fitting import fit_svm
from cedtool.detect.svm.held_back import (
    Detections,
    Piece,
    choose_threshold,
    covered_before,
    folds_of,
    inside_examples,
)
from cedtool.detect.svm.linear import detect, frame_scores
from cedtool.detect.svm.model import Detector

COST = 100.0  # higher ones fit sharp words too closely to carry over to other people
# Pairs of a lift, added to the SVM's value, and a power of the length. Together they say how far
# a detection grows: while a further frame scores above (1 - power) times its mean.
SHAPES = ((0.5, 0.7), (0.0, 1.0), (0.5, 0.35), (0.5, 1.0), (1.0, 0.7), (1.0, 1.0), (1.0, 0.35))
MARGIN = -1.0  # an SVM has nothing to learn from a negative below this

_SHORT_QUANTILE, _SHORTER, _LONGER = 0.1, 0.9, 1.25
_POSITIVES, _COPIES, _MOST_POSITIVES = 200, 3, 6000
_SHIFT = 0.1  # of an example's length: how far the ends of its copies move
_PART, _FLANKS = 0.25, 5  # a share of an example's length, and how many lie on each side
_NEGATIVES, _NEGATIVES_PER_EXAMPLE = 600, 10
_MOST_COVERED = 0.25  # of a negative, by examples
_MINING_ROUNDS = 2
_HARD_NEGATIVES, _FALSE_ALARMS = 20, 10  # sought beyond a number that grows with the examples
_STEPS_PER_LENGTH = 8


class Limits(NamedTuple):
    """On the length of a detection, in frames."""

    least: int
    most: int | None

    @property
    def step(self) -> int:
        """A grid fine enough for training."""
        room = self.least if self.most is None else self.most - self.least + 1
        return max(min(self.least // _STEPS_PER_LENGTH, room), 1)


@dataclass(frozen=True)
class Trained:
    """`quality` runs from 0 to 1 (see `qualities`); it is None if nothing could be held back."""

    detector: Detector
    quality: float | None
    folds: int
    hard_negatives: int


class NoNegativesError(Exception):
    """The examples leave no room for a segment that is not one."""


def usual_lengths(lengths: Ints) -> tuple[int, int]:
    """The limits for events like those of these lengths. A few very short ones do not count."""
    short = np.quantile(lengths, _SHORT_QUANTILE, method="lower")
    return max(int(_SHORTER * short), 1), int(np.ceil(_LONGER * lengths.max()))


def generator_for(label: str, seed: int) -> np.random.Generator:
    """A label's random numbers do not depend on which others are trained with it."""
    return np.random.default_rng([seed, *label.encode()])


def train_detector(
    recordings: Sequence[Piece], limits: Limits, rng: np.random.Generator, effort: Effort
) -> Trained:
    """Learn from recordings whose examples hold weight and no unusable frame."""
    pieces, folds = folds_of(recordings)
    tried = []
    for by_parts in (False, True) if len(folds) > 1 else (False,):
        svms, hard_negatives = fold_svms(pieces, folds, limits, rng, effort, by_parts)
        tried.append((*_shaped(svms, pieces, folds, limits, effort), hard_negatives))
    quality, detector, hard_negatives = max(tried, key=lambda one: one[0])
    return Trained(detector, quality if len(folds) > 1 else None, len(folds), hard_negatives)


def _shaped(
    svms: Sequence[Floats],
    pieces: Sequence[Piece],
    folds: Sequence[Sequence[int]],
    limits: Limits,
    effort: Effort,
) -> tuple[float, Detector]:
    """The best held-back quality of any shape and threshold, and the detector that has them."""
    held = [[pieces[number] for number in fold] for fold in folds]
    tried = []
    for lift, power in SHAPES:
        plain = Detector(np.mean(svms, axis=0) + lift, power, limits.least, 0.0, *limits)
        floor, parts = MARGIN + lift, []
        for own, svm in zip(held, svms, strict=True):
            top = 3 * sum(len(piece.examples) for piece in own) + _FALSE_ALARMS
            parts.append(_found(own, replace(plain, weights=svm + lift), top, floor, effort))
        threshold, quality = choose_threshold(Detections.joined(parts, folds), pieces, floor)
        tried.append((quality, replace(plain, threshold=threshold)))
    return max(tried, key=lambda pair: pair[0])


def fold_svms(
    pieces: Sequence[Piece],
    folds: Sequence[Sequence[int]],
    limits: Limits,
    rng: np.random.Generator,
    effort: Effort,
    by_parts: bool = False,
) -> tuple[list[Floats], int]:
    """For each fold the weights learnt without it, and how many hard negatives they took.

    `by_parts` also tells short parts of the examples from their flanks. That finds the edges of
    an event whose parts are all its own, and misleads where only their mixture is.
    """
    examples = sum(len(piece.examples) for piece in pieces)
    copies = max(_POSITIVES // examples, min(_COPIES, _MOST_POSITIVES // examples))
    wanted = min(_NEGATIVES + _NEGATIVES_PER_EXAMPLE * examples, 3 * _MOST_POSITIVES)
    density = wanted / sum(len(piece.weights) for piece in pieces)
    positives, negatives = [], []
    for piece in pieces:
        inside, outside = _shifted(piece, copies, rng), _background(piece, limits, density, rng)
        if by_parts:
            inside = np.vstack([inside, _parts(piece, copies, rng)])
            outside = np.vstack([outside, _flanks(piece, rng)])
        positives.append(_histograms(piece, inside))
        negatives.append(_histograms(piece, outside))
    if not sum(map(len, negatives)):
        raise NoNegativesError
    svms, hard_negatives = [], 0
    for fold in folds:
        seen = [number for number in range(len(pieces)) if number not in fold] or list(fold)
        # If all the background is in this fold, there is no other to learn from.
        others = seen if any(len(negatives[number]) for number in seen) else range(len(pieces))
        svm, added = _fit_and_mine(
            np.vstack([positives[number] for number in seen]),
            np.vstack([negatives[number] for number in others]),
            [pieces[number] for number in seen],
            limits,
            effort,
        )
        svms.append(svm)
        hard_negatives += added
    return svms, hard_negatives


def _fit_and_mine(
    positives: Floats, negatives: Floats, pieces: Sequence[Piece], limits: Limits, effort: Effort
) -> tuple[Floats, int]:
    """Fit, search the background for the segments that score highest, add them and fit again."""
    usual = len(negatives)
    top = _HARD_NEGATIVES + sum(len(piece.examples) for piece in pieces)
    svm = fit_svm(positives, negatives, COST, usual)
    for _ in range(_MINING_ROUNDS):
        detector = Detector(svm, 0.0, limits.least, 0.0, *limits)
        hard = _found(pieces, detector, top, MARGIN, effort, in_background=True).segments
        if not len(hard):
            break
        added = [_histograms(one, hard[hard[:, 0] == at, 1:]) for at, one in enumerate(pieces)]
        negatives = np.vstack([negatives, *added])
        svm = fit_svm(positives, negatives, COST, usual)
    return svm, len(negatives) - usual


def _found(
    pieces: Sequence[Piece],
    detector: Detector,
    top: int,
    min_score: float,
    effort: Effort,
    in_background: bool = False,
) -> Detections:
    scores = [frame_scores(piece.weights, [detector.weights])[0] for piece in pieces]
    if in_background:
        for own, piece in zip(scores, pieces, strict=True):
            own.mass[inside_examples(piece)] = np.nan
    step = Limits(detector.min_length, detector.max_length).step
    matches = detect(scores, detector, effort, step=step, top=top, min_score=min_score).matches
    segments = np.array([match.segments[0] for match in matches], np.int64).reshape(-1, 3)
    return Detections(segments, np.array([match.score for match in matches]))


def _shifted(piece: Piece, copies: int, rng: np.random.Generator) -> Ints:
    """The examples, and copies whose ends are moved a little, as no two coders agree on them."""
    examples = piece.examples.repeat(copies, axis=0)
    moved = examples + np.rint(rng.uniform(-_SHIFT, _SHIFT, examples.shape) * np.diff(examples))
    return np.vstack([piece.examples, moved.clip(0, len(piece.weights)).astype(np.int64)])


def _parts(piece: Piece, copies: int, rng: np.random.Generator) -> Ints:
    """Short stretches of the examples, many of them at an edge."""
    starts, ends = piece.examples.repeat(copies, axis=0).T
    lengths = np.ceil(_PART * (ends - starts)).astype(np.int64)
    places = rng.uniform(-_PART, 1 + _PART, len(starts)).clip(0, 1)
    starts = starts + np.rint(places * (ends - starts - lengths)).astype(np.int64)
    return np.column_stack([starts, starts + lengths])


def _flanks(piece: Piece, rng: np.random.Generator) -> Ints:
    """Short stretches of background that touch an example."""
    starts, ends = piece.examples.repeat(_FLANKS, axis=0).T
    lengths = np.ceil(_PART * (ends - starts) * rng.uniform(0.5, 1.5, len(starts))).astype(np.int64)
    flanks = np.column_stack([starts - lengths, starts, ends, ends + lengths]).reshape(-1, 2)
    flanks = flanks.clip(0, len(piece.weights))
    return np.asarray(flanks[np.diff(covered_before(piece)[flanks])[:, 0] == 0])


def _background(piece: Piece, limits: Limits, density: float, rng: np.random.Generator) -> Ints:
    """Random segments that lie mostly outside the examples, and the stretches between those."""
    frames, covered = len(piece.weights), covered_before(piece)
    count = int(np.ceil(density * frames))
    longest = min(limits.most or frames, frames)
    shortest = min(limits.least, longest)
    lengths = np.rint(shortest * (longest / shortest) ** rng.random(count)).astype(np.int64)
    starts = rng.integers(0, frames - lengths + 1)
    segments = np.column_stack([starts, starts + lengths])
    outside = segments[np.diff(covered[segments])[:, 0] <= _MOST_COVERED * lengths]
    return np.vstack([outside, runs_of((np.diff(covered) == 0) & ~missing_frames(piece.weights))])


def _histograms(piece: Piece, segments: Ints) -> Floats:
    """The normalised histograms of the segments that hold weight and no unusable frame."""
    counts = np.zeros((len(segments), piece.weights.shape[1]))
    for row, (start, end) in enumerate(segments.tolist()):
        counts[row] = np.ones(end - start) @ piece.weights[start:end]
    counts = counts[counts.sum(axis=1) > 0]
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))
