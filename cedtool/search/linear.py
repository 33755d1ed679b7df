"""The segments that a linear score of their histograms ranks highest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.detector import Detector
from cedtool.search.effort import Effort, in_parallel
from cedtool.search.objective import TOLERANCE, linear_objective
from cedtool.search.problem import Criteria, Match, Outcome, Problem, Segment
from cedtool.search.segments import Track

# Each match is checked against the earlier ones of its search, so long lists are found in parts.
_MATCHES_PER_SEARCH = 256


class _Stretch(NamedTuple):
    track: int
    first: int
    stop: int


def two_bins(words: Floats, weights: Sequence[Floats]) -> list[Floats]:
    """For each set of `weights`, frames x 2: each word as a mixture of the heaviest and lightest.

    Every segment keeps its mass and its score, and the search has only two bins to bound.
    """
    shares = np.array([(one - one.min()) / (np.ptp(one) or 1.0) for one in weights])
    mixtures = np.stack([shares, 1 - shares], axis=1).reshape(2 * len(weights), -1)
    return [pair.T for pair in (mixtures @ words.T).reshape(len(weights), 2, -1)]


def detect(
    tracks: Sequence[Track],
    detector: Detector,
    effort: Effort,
    *,
    top: int | None = None,
    min_score: float | None = 0.0,
) -> Outcome:
    """The best segment of all `tracks`, then the best that overlaps no earlier one, and so on.

    The tracks hold `two_bins`, and their own limits on length count. Of equal scores the earliest
    segment wins.
    """
    ends = np.array([detector.weights.max(), detector.weights.min()])
    objective = linear_objective(ends, detector.power, detector.unit_length)
    objective = objective._replace(offset=float(detector.threshold))
    criteria = Criteria(top=top, min_score=min_score)

    def search(batch: list[_Stretch], share: Effort) -> Outcome:
        part = [_cut(tracks[track], first, stop) for track, first, stop in batch]
        outcome = Problem([part], criteria, share, objective=objective).solve(share)
        return replace(outcome, matches=[_placed(match, batch) for match in outcome.matches])

    stretches = [
        _Stretch(number, first, stop)
        for number, track in enumerate(tracks)
        for first, stop in _hopeful(track, detector, min_score)
    ]
    batches = list(_batches(stretches, tracks, np.inf if top else _MATCHES_PER_SEARCH))
    if len(batches) == 1:  # one segment a match leaves threads too little to share
        effort = replace(effort, threads=1)
    outcomes = in_parallel(search, batches, effort)
    return Outcome(
        sorted((match for outcome in outcomes for match in outcome.matches), key=rank_of),
        all(outcome.finished for outcome in outcomes),
        sum(outcome.bounds_evaluated for outcome in outcomes),
    )


def rank_of(match: Match) -> tuple[int, tuple[Segment, ...]]:
    """Sorts matches in the engine's order."""
    return -round(match.score / TOLERANCE), match.segments


def _hopeful(track: Track, detector: Detector, min_score: float | None) -> list[tuple[int, int]]:
    """Stretches that hold every segment which reaches `min_score`, and share none.

    `weights . p` is a mean over frames, so such a segment has a frame that does as well alone.
    """
    frames, spread = len(track.weights), np.ptp(detector.weights)
    longest = min(track.max_length or frames, frames)
    if longest < track.min_length:
        return []
    if min_score is None or not spread:
        return [(0, frames)]
    needed = detector.threshold + min_score - 10 * TOLERANCE
    length = longest if needed > 0 else track.min_length
    least_mean = needed / (length / detector.unit_length) ** detector.power
    share = np.clip((least_mean - detector.weights.min()) / spread - TOLERANCE, 0, 1)
    good = np.flatnonzero(track.weights[:, 0] * (1 - share) >= track.weights[:, 1] * share)
    if not len(good):
        return []
    breaks = np.flatnonzero(np.diff(good) > 2 * longest + track.step)
    firsts = (good[np.append(0, breaks + 1)] - longest).clip(0) // track.step * track.step
    stops = (good[np.append(breaks, -1)] + longest).clip(None, frames)
    return list(zip(firsts.tolist(), stops.tolist(), strict=True))


def _batches(
    stretches: Sequence[_Stretch], tracks: Sequence[Track], most_matches: float
) -> Iterator[list[_Stretch]]:
    batch, room = list[_Stretch](), 0
    for stretch in stretches:
        batch.append(stretch)
        room += (stretch.stop - stretch.first) // tracks[stretch.track].min_length
        if room >= most_matches:
            yield batch
            batch, room = [], 0
    if batch:
        yield batch


def _cut(track: Track, first: int, stop: int) -> Track:
    excluded = None if track.excluded is None else track.excluded[first:stop]
    return replace(track, weights=track.weights[first:stop], excluded=excluded)


def _placed(match: Match, batch: Sequence[_Stretch]) -> Match:
    ((number, start, end),) = match.segments
    track, first, _ = batch[number]
    return replace(match, segments=(Segment(track, first + start, first + end),), distance=np.nan)
