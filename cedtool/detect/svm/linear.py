"""The segments that a linear score of their histograms ranks highest."""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.effort import Effort
from cedtool.core.lazy_weights import pieces
from cedtool.detect.svm.linear_cells import LEVEL, Line, hopeful_cells, take_best
from cedtool.detect.svm.model import Detector
from cedtool.engine.objective import TOLERANCE
from cedtool.engine.problem import Match, Outcome, TrackSegment, rank_of

_SEGMENTS_PER_ROUND = 30_000_000  # some tens of milliseconds

Found = tuple[list[tuple[int, int, float]], int, float]
"""Rows of (start, end, score), the cells tried, and a bound on what was left unproven."""


class FrameScores(NamedTuple):
    """Each frame's words times a detector's weights, and their total: NaN where it is unusable.

    The weights are taken less the largest, so that the best frames add no rounding error.
    """

    values: Floats
    mass: Floats


def frame_scores(words: Floats, weights: Sequence[Floats]) -> list[FrameScores]:
    """For each set of `weights`, all that the search needs to know of the words."""
    rows = np.array([*(one - one.max() for one in weights), np.ones(words.shape[1])])
    *values, mass = np.hstack([rows @ piece.T for _, piece in pieces(words)])
    return [FrameScores(own, mass) for own in values]


def detect(
    recordings: Sequence[FrameScores],
    detector: Detector,
    effort: Effort,
    *,
    step: int = 1,
    top: int | None = None,
    min_score: float | None = 0.0,
) -> Outcome:
    """The best segment of all `recordings`, then the best that overlaps no earlier one, and so on.

    Of equal scores the earliest segment wins.
    """
    each = (found_in(one, detector, effort, step, top, min_score) for one in recordings)
    return merged(each, top)


def found_in(
    scores: FrameScores,
    detector: Detector,
    effort: Effort,
    step: int,
    top: int | None,
    min_score: float | None,
) -> Found:
    """What `detect` finds in one recording."""
    line = _line(scores, detector, step, min_score)
    heap = hopeful_cells(line)
    found = np.empty((min(top or len(line.mass), len(line.mass) // line.least), 3))
    count, tried, unproven = 0, 0, -math.inf
    while len(heap) and count < len(found) and unproven == -math.inf:
        if is_late := effort.is_late():
            unproven = float(heap[0, LEVEL] + 0.5) * TOLERANCE
        new, size, cells = take_best(line, heap, found[count:], _SEGMENTS_PER_ROUND, is_late)
        heap, count, tried = heap[:size], count + new, tried + cells
        effort.on_match(new)
    rows = [(int(a) * step, int(b) * step, score) for a, b, score in found[:count].tolist()]
    return rows, tried, unproven


def merged(recordings: Iterable[Found], top: int | None) -> Outcome:
    matches: list[Match] = []
    bounds, unproven = 0, -math.inf
    for number, (found, tried, left) in enumerate(recordings):
        bounds, unproven = bounds + tried, max(unproven, left)
        matches += (
            Match((TrackSegment(number, *span),), math.nan, score) for *span, score in found
        )
    matches = sorted(matches, key=rank_of)[:top]
    if unproven > -math.inf:
        matches = [
            one if one.score > unproven else replace(one, exact=False, gap=unproven - one.score)
            for one in matches
        ]
    return Outcome(matches, unproven == -math.inf, bounds)


def _line(scores: FrameScores, detector: Detector, step: int, min_score: float | None) -> Line:
    frames = len(scores.mass)
    least = -(-min(detector.min_length, frames + 1) // step)
    most = max(min(detector.max_length or frames, frames) // step, least - 1)
    rewards = (np.arange(most + 1) * (step / detector.unit_length)) ** detector.power
    # With this width there are about as many cells as rows.
    block = math.isqrt(most - least + 1) + 1
    floor = -1e300 if min_score is None else float(np.rint(min_score / TOLERANCE))
    is_unusable, rows = np.isnan(scores.mass), np.arange(frames // step + 1)
    values, mass = (
        np.append(0, np.where(is_unusable, 0, own).cumsum()[step - 1 :: step]) for own in scores
    )
    stops = np.append(np.flatnonzero(is_unusable) // step, rows[-1])
    reach = np.minimum(stops.repeat(np.diff(stops, prepend=-1)), rows + most)
    heaviest, threshold = float(detector.weights.max()), float(detector.threshold)
    return Line(values, mass, reach, rewards, least, block, heaviest, threshold, floor)


@functools.cache
def compile_detection() -> None:
    """Compile or load the kernels, so that clocks and threads start on finished code."""
    detect(frame_scores(np.eye(2), [np.ones(2)]), Detector(np.ones(2), 0, 1, 0, 1, 1), Effort())
