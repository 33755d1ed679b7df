"""Whether a match is better than what recordings with nothing in common would give.

A match's mismatch is the Hellinger distance between its segments over the sum of their distances
from the background: 0 for equal segments, and about 1 for unrelated ones. But the best of many
pairs of noise has a small mismatch too. So a search must first show a match that noise would not
give; from that one on, every match with a small mismatch is above chance. Noise changes as much
within its "events" as between them, none of them stands out, and its look-alikes do not unfold in
the same order. Look-alikes also come cheaply where events differ in few ways, or only drift.

The limits were set on simulated noise and labelled recordings. They give no p-value.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.lazy_weights import word_counts
from cedtool.engine.problem import Match, Outcome
from cedtool.engine.segments import Track

_MOST_MISMATCH = 0.35
_MOST_LUCK = 0.0011  # mismatch x `_luck`
_LEAST_VARIETY = 3  # that of noise in one column; with less, a few kinds of event recur
_TWO_STATES, _MANY_EVENTS = 2, 20  # so many events of a drift would have more variety
_SAME_BOUT = 0.05  # events this close to the last are parts of a bout above the maximum length
_LEAST_AGREEMENT, _MOST_IN_STEP = 0.65, 0.6  # segments that unfold alike may mismatch more
_LEAST_OF_CYCLES = 0.45
_PHASES = 8
_ROUNDING = 1e-6
_SAMPLED_EVENTS = 200


@dataclass(frozen=True)
class JudgedMatch(Match):
    above_chance: bool = False


def judged(
    outcome: Outcome, tracks: Sequence[Track], events: Sequence[Ints], are_cycles: bool = False
) -> Outcome:
    """The outcome with `JudgedMatch`es. `events` are those of `cutting.cut`.

    Where the segments `are_cycles`, each is much like the background, so only their order counts.
    """
    background = _root(np.sum([word_counts(one.weights) for one in tracks], axis=0))
    luck = _luck(tracks, events)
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
        is_in_step |= are_cycles and _agreement(segments) > _LEAST_OF_CYCLES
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


def _luck(tracks: Sequence[Track], events: Sequence[Ints]) -> float:
    """How readily these events would give a small mismatch with nothing in common."""
    samples = list(map(_neighbours, tracks, events))
    count = np.mean([len(own) for own in events])
    variety = _variety(np.vstack([own[:, 0] for own in samples]))
    renewal, changing = np.mean(list(map(_renewal, samples)), axis=0)
    has_two_states = variety < _TWO_STATES and count >= _MANY_EVENTS
    drift = 1 if has_two_states else 1 / min(renewal, 1)
    tries = (restlessness(tracks, events) * changing) ** 1.5 * (count * changing) ** 0.5
    return float(tries * drift**4 / max(variety, _LEAST_VARIETY) ** 2)


def _neighbours(track: Track, events: Ints) -> Floats:
    """For a sample of the events, its root and that of the next; the last has its own twice."""
    sample = np.arange(0, len(events), len(events) // _SAMPLED_EVENTS + 1)
    pairs = events[np.column_stack([sample, (sample + 1).clip(max=len(events) - 1)])]
    return np.array([[_phases(track, start, end, 1)[0] for start, end in pair] for pair in pairs])


def _variety(roots: Floats) -> float:
    """The effective number of axes along which the events differ."""
    variances = np.linalg.svd(roots - roots.mean(axis=0), compute_uv=False) ** 2
    return float(variances.sum() ** 2 / ((variances**2).sum() + _ROUNDING**2))


def _renewal(neighbours: Floats) -> tuple[float, float]:
    """The mean step from one bout to the next, and the share of events that end a bout.

    A step is in units of the mean distance between any two events: it is below 1 for drift.
    """
    if len(neighbours) < 2:
        return 1.0, 1.0
    to_any = 2 * neighbours[:, 0].var(axis=0, ddof=1).sum() + _ROUNDING
    steps = np.array(list(itertools.starmap(_distance, neighbours[:-1]))) / to_any
    changes = steps[steps > _SAME_BOUT]
    return (float(changes.mean()), len(changes) / len(steps)) if len(changes) else (1.0, 1.0)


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
