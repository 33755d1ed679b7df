"""Whether a match is better than what recordings with nothing in common would give.

A match's mismatch is the Hellinger distance between its segments over the sum of their distances
from the background: 0 for equal segments, and about 1 for unrelated ones. But the best of many
pairs of noise has a small mismatch too. What noise lacks is structure: it changes as much within
its "events" as between them. So a search must first show a match whose mismatch is small for its
recordings' restlessness; from that match on, every one with a small mismatch is above chance.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.lazy_weights import word_counts
from cedtool.search.problem import Match, Outcome
from cedtool.search.segments import Track

_MOST_MISMATCH = 0.3
_MOST_LUCK = 0.06
_ROUNDING = 1e-6
_SAMPLED_EVENTS = 200


@dataclass(frozen=True)
class JudgedMatch(Match):
    above_chance: bool = False


def judged(outcome: Outcome, tracks: Sequence[Track], events: Sequence[Ints]) -> Outcome:
    """The outcome with `JudgedMatch`es. `events` are those of `cutting.cut`."""
    background = _root(np.sum([word_counts(one.weights) for one in tracks], axis=0))
    restlessness = np.mean([_restlessness(*pair) for pair in zip(tracks, events, strict=True)])
    tries = np.mean([len(own) for own in events]) ** 0.5
    matches: list[Match] = []
    has_structure = False
    for match in outcome.matches:
        roots = [
            _root(tracks[at].weights[start:end].sum(axis=0)) for at, start, end in match.segments
        ]
        apart = sum(_distance(*pair) for pair in itertools.combinations(roots, 2))
        distinct = (len(roots) - 1) * sum(_distance(root, background) for root in roots)
        mismatch = (apart + _ROUNDING) / (distinct + _ROUNDING)
        has_structure |= bool(mismatch * restlessness * tries < _MOST_LUCK)
        is_above = has_structure and bool(mismatch < _MOST_MISMATCH)
        matches.append(JudgedMatch(**vars(match), above_chance=is_above))
    return replace(outcome, matches=matches)


def _restlessness(track: Track, events: Ints) -> float:
    """The usual distance between the halves of an event, over that from one event to the next."""
    if len(events) < 2:
        return 1.0

    def halves(start: int, end: int) -> list[Floats]:
        parts = (
            track.weights[start : (start + end + 1) // 2],
            track.weights[(start + end) // 2 : end],
        )
        return [_root(part.sum(axis=0)) for part in parts]

    within, between = [], []
    for index in range(0, len(events) - 1, len(events) // _SAMPLED_EVENTS + 1):
        first, second = halves(*events[index]), halves(*events[index + 1])
        within += [_distance(*first), _distance(*second)]
        between.append(_distance(first[1], second[0]))
    return float((np.median(within) + _ROUNDING) / (np.median(between) + _ROUNDING))


def _root(counts: Floats) -> Floats:
    return np.asarray(np.sqrt(counts / (counts.sum() or 1.0)))


def _distance(root: Floats, other: Floats) -> float:
    return float(((root - other) ** 2).sum())
