"""Whether a match is better than what recordings with nothing in common would give.

A match's mismatch is the Hellinger distance between its segments over the sum of their distances
from the background: 0 for equal segments, and about 1 for unrelated ones. But the best of many
pairs of noise has a small mismatch too. So a search must first show a match that noise would not
give; from that one on, every match with a small mismatch is above chance. Noise changes as much
within its "events" as between them, none of them stands out, and its look-alikes do not unfold in
the same order.

The limits were set on simulated noise and labelled recordings. They give no p-value.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.lazy_weights import word_counts
from cedtool.search.problem import Match, Outcome
from cedtool.search.segments import Track

_MOST_MISMATCH = 0.35
_MOST_LUCK = 0.05  # mismatch x restlessness x the root of the number of events
_LEAST_AGREEMENT, _MOST_IN_STEP = 0.65, 0.6  # segments that unfold alike may mismatch more
_PHASES = 8
_ROUNDING = 1e-6
_SAMPLED_EVENTS = 200


@dataclass(frozen=True)
class JudgedMatch(Match):
    above_chance: bool = False


def judged(outcome: Outcome, tracks: Sequence[Track], events: Sequence[Ints]) -> Outcome:
    """The outcome with `JudgedMatch`es. `events` are those of `cutting.cut`."""
    background = _root(np.sum([word_counts(one.weights) for one in tracks], axis=0))
    luck = restlessness(tracks, events) * np.mean([len(own) for own in events]) ** 0.5
    usual = _usual_prominence(tracks, events, background)
    matches: list[Match] = []
    has_structure = False
    for match in outcome.matches:
        segments = [(tracks[at], start, end) for at, start, end in match.segments]
        roots = [_phases(*segment, 1)[0] for segment in segments]
        apart = sum(itertools.starmap(_distance, itertools.combinations(roots, 2)))
        distinct = (len(roots) - 1) * sum(_distance(root, background) for root in roots)
        mismatch = (apart + _ROUNDING) / (distinct + _ROUNDING)
        prominence = min(_prominence(*segment, background) for segment in segments) / usual
        credit = (len(roots) - 1) * max(prominence, 1) ** 0.5
        is_alike = mismatch < _MOST_MISMATCH
        is_in_step = mismatch < _MOST_IN_STEP and _agreement(segments) > _LEAST_AGREEMENT
        has_structure |= bool(is_in_step or (is_alike and mismatch * luck < _MOST_LUCK * credit))
        is_above = is_in_step or (is_alike and has_structure)
        matches.append(JudgedMatch(**vars(match), above_chance=bool(is_above)))
    return replace(outcome, matches=matches)


def restlessness(tracks: Sequence[Track], events: Sequence[Ints]) -> float:
    """The usual distance between the halves of an event, over that from one event to the next.

    It is near 0 for a series of steady actions, and near 1 for noise or one unbroken movement.
    """
    return float(np.mean(list(map(_restlessness, tracks, events))))


def _restlessness(track: Track, events: Ints) -> float:
    if len(events) < 2:
        return 1.0
    within, between = [], []
    for index in range(0, len(events) - 1, len(events) // _SAMPLED_EVENTS + 1):
        first, second = (_phases(track, start, end, 2) for start, end in events[index:][:2])
        within += [_distance(*first), _distance(*second)]
        between.append(_distance(first[1], second[0]))
    return float((np.median(within) + _ROUNDING) / (np.median(between) + _ROUNDING))


def _prominence(track: Track, start: int, end: int, background: Floats) -> float:
    return (end - start) * _distance(_phases(track, start, end, 1)[0], background)


def _usual_prominence(tracks: Sequence[Track], events: Sequence[Ints], background: Floats) -> float:
    each = [
        _prominence(track, start, end, background)
        for track, own in zip(tracks, events, strict=True)
        for start, end in own[:: len(own) // _SAMPLED_EVENTS + 1]
    ]
    return float(np.median(each)) + _ROUNDING


def _agreement(segments: Sequence[tuple[Track, int, int]]) -> float:
    """The mean correlation of the segments' changes from phase to phase."""
    if min(end - start for _, start, end in segments) < 2 * _PHASES:
        return 0.0
    changes = []
    for segment in segments:
        phases = _phases(*segment, _PHASES)
        phases -= phases.mean(axis=0)
        changes.append(phases / (np.linalg.norm(phases) + _ROUNDING))
    return float(np.mean([np.vdot(*pair) for pair in itertools.combinations(changes, 2)]))


def _phases(track: Track, start: int, end: int, count: int) -> Floats:
    """The roots of the histograms of `count` equal parts of a segment."""
    firsts = np.arange(count) * (end - start) // count
    spans = zip(start + firsts, start + np.append(firsts[1:], end - start), strict=True)
    return np.array([_root(track.weights[first:stop].sum(axis=0)) for first, stop in spans])


def _root(counts: Floats) -> Floats:
    return np.asarray(np.sqrt(counts / (counts.sum() or 1.0)))


def _distance(root: Floats, other: Floats) -> float:
    return float(((root - other) ** 2).sum())
