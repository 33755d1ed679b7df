"""Holding examples back from training, and choosing a threshold on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints

MOST_FOLDS = 4

# Thresholds whose quality is within about this of the best have a say. With few examples the
# single best one is mostly luck.
_NEARLY_AS_GOOD = 0.05


@dataclass(frozen=True, eq=False)
class Piece:
    """A stretch of a recording: frames x words, NaN where unusable, and its examples of one
    label as rows of (start, end), in order.
    """

    weights: Floats
    examples: Ints


class Detections(NamedTuple):
    """Segments that do not overlap, as rows of (piece, start, end), and their scores."""

    segments: Ints
    scores: Floats

    @classmethod
    def joined(cls, parts: Sequence["Detections"], folds: Sequence[Sequence[int]]) -> "Detections":
        """One list of those found in each fold, whose pieces they number from 0."""
        segments = [
            np.column_stack([np.array(fold)[part.segments[:, 0]], part.segments[:, 1:]])
            for part, fold in zip(parts, folds, strict=True)
        ]
        return cls(np.vstack(segments), np.concatenate([part.scores for part in parts]))


def folds_of(recordings: Sequence[Piece]) -> tuple[list[Piece], list[list[int]]]:
    """Pieces, and the numbers of those in each fold. Every fold holds an example.

    Folds are whole recordings where possible, as a detector will meet new ones. If one recording
    holds all examples it is cut between them, and a single example makes a single fold.
    """
    holding = [one for one in recordings if len(one.examples)]
    if len(holding) == 1:
        holding = _cut_between_examples(holding[0])
    pieces = holding + [one for one in recordings if not len(one.examples)]
    count = min(len(holding), MOST_FOLDS)
    # Neighbours stay together, as files that sort together are often of one person.
    folds = [part.tolist() for part in np.array_split(np.arange(len(holding)), count)]
    for number in range(len(holding), len(pieces)):
        folds[number % count].append(number)
    return pieces, folds


def _cut_between_examples(whole: Piece) -> list[Piece]:
    starts, reached = whole.examples[:, 0], np.maximum.accumulate(whole.examples[:, 1])
    places = (reached[:-1] + starts[1:])[reached[:-1] <= starts[1:]] // 2
    count = min(len(places) + 1, MOST_FOLDS)
    cuts = [0, *places[np.arange(1, count) * (len(places) + 1) // count - 1], len(whole.weights)]
    return [
        Piece(
            whole.weights[first:stop], whole.examples[(first <= starts) & (starts < stop)] - first
        )
        for first, stop in pairwise(cuts)
    ]


def inside_examples(piece: Piece) -> Bools:
    inside = np.zeros(len(piece.weights), bool)
    for start, end in piece.examples.tolist():
        inside[start:end] = True
    return inside


def covered_before(piece: Piece) -> Ints:
    """For each boundary between frames, how many earlier frames lie in an example."""
    return np.concatenate([[0], inside_examples(piece).cumsum()])


def qualities(found: Detections, pieces: Sequence[Piece]) -> Floats:
    """The quality of the first detection, of the first two, and so on.

    It is the harmonic mean of the share of a detection that examples cover and the share of an
    example that detections cover, each averaged: F1-event without its cut-off.
    """
    right, recalled = np.zeros((2, len(found.scores)))
    for number, piece in enumerate(pieces):
        own = found.segments[:, 0] == number
        starts, ends = found.segments[own, 1:].T
        covered = covered_before(piece)
        right[own] = (covered[ends] - covered[starts]) / (ends - starts)
        worth = np.zeros(len(covered))  # of each frame: its share of the examples that hold it
        for start, end in piece.examples:
            worth[start + 1 : end + 1] += 1 / (end - start)
        worth = worth.cumsum()
        recalled[own] = worth[ends] - worth[starts]
    precision = right.cumsum() / np.arange(1, len(right) + 1)
    recall = recalled.cumsum() / sum(len(piece.examples) for piece in pieces)
    return np.asarray(2 * precision * recall / np.maximum(precision + recall, 1e-300))


def choose_threshold(
    found: Detections, pieces: Sequence[Piece], floor: float
) -> tuple[float, float]:
    """The threshold at which `found` agrees best with the examples, and its quality.

    None scores below `floor`.
    """
    if not len(found.scores):
        return floor, 0.0
    order = np.argsort(-found.scores, kind="stable")
    quality = qualities(Detections(found.segments[order], found.scores[order]), pieces)
    edges = np.append(found.scores[order], floor)
    middles, widths = (edges[:-1] + edges[1:]) / 2, np.maximum(-np.diff(edges), 1e-12)
    return near_best(middles, quality, widths), float(quality.max())


def near_best(values: Floats, quality: Floats, widths: Floats | float = 1.0) -> float:
    """The middle of the values that are about as good as the best."""
    say = widths * np.exp((quality - quality.max()) / _NEARLY_AS_GOOD)
    return float(np.average(values, weights=say))
