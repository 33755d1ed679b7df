"""Searching among the whole events of each track, in place of all its segments.

The engine gets one frame for each event, which carries the event's word counts and its reward:

    reward = DISTINCTNESS * d(event, g) + mean d(event, g) * (LENGTH * ln(L / min_length)
             + LIVELINESS * (a - 1/2) / (a + 1/2))

`g` is the histogram of all the tracks' events, and `a` the event's liveliness, from 0 to 1.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.engine.measures import distances
from cedtool.engine.problem import Criteria, Outcome, Segment
from cedtool.engine.segments import Track

DISTINCTNESS = 0.3
LENGTH = 0.15
LIVELINESS = 0.22

_FREE_LIVELINESS = 0.4


def event_tracks(
    tracks: Sequence[Track], events: Sequence[Ints], criteria: Criteria, by_liveliness: bool
) -> tuple[list[Track], Criteria]:
    """A track of each track's `events`, and the criteria to search them by.

    `by_liveliness` says that the bins run from the stillest to the liveliest.
    """
    counts = _counts(tracks, events)
    firsts = np.cumsum([len(own) for own in events])[:-1]
    plain = [Track(own, min_length=1, max_length=1) for own in np.split(counts, firsts)]
    if not criteria.rewards_events:
        return plain, criteria
    starts, ends = np.vstack(events).astype(np.float64).T
    lengths = (ends - starts) / min(track.min_length for track in tracks)
    distinctness = distances(criteria.measure, counts, counts.sum(axis=0))
    bonus = LENGTH * np.log(lengths)
    if by_liveliness:
        bonus += LIVELINESS * liveliness(counts)
    rewards = DISTINCTNESS * distinctness + np.average(distinctness, weights=lengths) * bonus
    each = zip(plain, np.split(rewards, firsts), strict=True)
    rewarded = [replace(track, rewards=earned) for track, earned in each]
    return rewarded, replace(criteria, rewards_events=False)


def lively_tracks(tracks: Sequence[Track], events: Sequence[Ints], measure: str) -> list[Track]:
    """The tracks themselves, with a reward for the liveliness of each segment's first frames."""
    counts = _counts(tracks, events)
    scale = _FREE_LIVELINESS * distances(measure, counts, counts.sum(axis=0)).mean()

    def rewarded(track: Track) -> Track:
        onward = np.nancumsum(track.weights[:][::-1], axis=0)[::-1]
        onward[: -track.min_length] -= onward[track.min_length :].copy()
        return replace(track, rewards=scale * liveliness(onward))

    return [rewarded(track) for track in tracks]


def in_frames(outcome: Outcome, events: Sequence[Ints]) -> Outcome:
    """The outcome of a search on `event_tracks`, with each event's own frames."""

    def placed(segments: Sequence[Segment]) -> tuple[Segment, ...]:
        return tuple(Segment(track, *events[track][at].tolist()) for track, at, _ in segments)

    matches = [replace(match, segments=placed(match.segments)) for match in outcome.matches]
    return replace(outcome, matches=matches)


def _counts(tracks: Sequence[Track], events: Sequence[Ints]) -> Floats:
    return np.array(
        [
            track.weights[start:end].sum(axis=0, dtype=np.float64)
            for track, own in zip(tracks, events, strict=True)
            for start, end in own.tolist()
        ]
    )


def liveliness(counts: Floats) -> Floats:
    """From -1 to 1/3, by the mean place of each row's words among the bins; 0 in the middle."""
    places = (np.arange(counts.shape[1]) + 0.5) / counts.shape[1]
    place = counts @ places / counts.sum(axis=1).clip(1e-300)
    return np.asarray((place - 0.5) / (place + 0.5))
