"""Searching among the events that each recording was cut into, in place of all its segments.

The engine gets one frame for each event, which carries the event's histogram and its reward. That
of a bout holds its words, and

    reward = DISTINCTNESS * d(event, g) + mean d(event, g) * (LENGTH * ln(L / min_length)
             + LIVELINESS * (a - 1/2) / (a + 1/2))

`g` is the histogram of all the events, and `a` the event's liveliness, from 0 to 1. The histogram
of an ordered event holds the sizes of its trace by phase, axis and sign, and its reward is 1/2 for
full movement. A rest earns nothing, so two rests never score above 0.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.engine.measures import distances
from cedtool.engine.problem import Outcome, TrackSegment
from cedtool.engine.segments import Track
from cedtool.segment.trace import Trace, changes, rows
from cedtool.signal.stillness import still_limit

DISTINCTNESS = 0.3
LENGTH = 0.2
LIVELINESS = 0.22

PHASES = 24
_POWER = 1.5  # below that of energy, so that the largest peak does not decide alone

_MOSTLY_STILL = 0.4  # the ends of a short rest take in some movement
_SAME_REST = 0.7  # Hellinger distance
_SAMPLED_EVENTS = 200


class Events(NamedTuple):
    """Those of one recording: rows of (start, end), and a histogram for each."""

    spans: Ints
    counts: Floats


def bouts(track: Track, spans: Ints) -> Events:
    counts = [
        track.weights[start:end].sum(axis=0, dtype=np.float64) for start, end in spans.tolist()
    ]
    return Events(spans, np.reshape(counts, (len(spans), track.weights.shape[1])))


def ordered(traces: Sequence[Trace], spans: Sequence[Ints], with_levels: bool) -> list[Events]:
    """Levels count from the mean of all these events."""
    count = min(PHASES, 2 * traces[0].min_length)
    each = [
        changes(trace.phases(own[:, 0], own[:, 1], count))
        for trace, own in zip(traces, spans, strict=True)
    ]
    levels = np.vstack([means for _, means in each])
    middle = levels.sum(axis=0) / max(len(levels), 1)
    events = []
    for own, (moves, means) in zip(spans, each, strict=True):
        # Each phase takes in its neighbours, which forgives a slight change of pace.
        padded = np.concatenate([moves[:, :1], moves, moves[:, -1:]], axis=1)
        moves = (padded[:, :-2] + 2 * moves + padded[:, 2:]) / 4
        values = rows(moves + with_levels * (means - middle)).astype(float)
        events.append(Events(own, np.hstack([values, -values]).clip(0) ** _POWER + 1e-30))
    return events


def stillness_limit(traces: Sequence[Trace]) -> float:
    """A segment with no more variance than this is still."""
    return still_limit(np.concatenate([trace.movements[1] for trace in traces]))


def still_shares(traces: Iterable[Trace]) -> list[float]:
    """Of each recording's searched time."""
    movements = [trace.movements[1] for trace in traces]
    limit = still_limit(np.concatenate(movements))
    return [float(np.mean(own <= limit)) for own in movements]


def bout_rewards(
    traces: Sequence[Trace], events: Sequence[Events], measure: str, by_liveliness: bool
) -> Floats:
    """Of all the events in turn. `by_liveliness` says that bins run from still to lively."""
    counts = np.vstack([own.counts for own in events])
    starts, ends = np.vstack([own.spans for own in events]).T
    lengths = (ends - starts) / traces[0].min_length
    distinctness, limit = distances(measure, counts, counts.sum(axis=0)), stillness_limit(traces)
    each = zip(traces, events, strict=True)
    still = np.concatenate([_mean_stillness(trace, own.spans, limit) for trace, own in each])
    bonus = LENGTH * np.log(lengths)
    if by_liveliness:
        bonus += LIVELINESS * _liveliness(counts)
    rewards = DISTINCTNESS * distinctness + np.average(distinctness, weights=lengths) * bonus
    is_rest = _is_rest(counts, lengths, (still > _MOSTLY_STILL) & by_liveliness)
    return np.asarray(np.where(is_rest, rewards.clip(max=0), rewards))


def ordered_rewards(traces: Sequence[Trace], events: Sequence[Events]) -> Floats:
    each = zip(traces, events, strict=True)
    variances = np.concatenate([trace.variances(*own.spans.T) for trace, own in each])
    still = _stillness(variances, still_limit(variances))
    return np.where(still > 0.5, 0, (1 - still) / 2)


def event_tracks(events: Sequence[Events], rewards: Floats | None) -> list[Track]:
    firsts = np.cumsum([len(own.spans) for own in events])[:-1]
    each = [None] * len(events) if rewards is None else np.split(rewards, firsts)
    return [
        Track(own.counts, 1, 1, rewards=earned) for own, earned in zip(events, each, strict=True)
    ]


def in_frames(outcome: Outcome, events: Sequence[Events]) -> Outcome:
    """The outcome of a search on `event_tracks`, with each event's own frames."""

    def placed(segments: Sequence[TrackSegment]) -> tuple[TrackSegment, ...]:
        return tuple(TrackSegment(at, *events[at].spans[row].tolist()) for at, row, _ in segments)

    matches = [replace(match, segments=placed(match.segments)) for match in outcome.matches]
    return replace(outcome, matches=matches)


def _stillness(variances: Floats, limit: float) -> Floats:
    """1 for no movement, 1/2 at the `limit`, and soon near 0 above it."""
    return np.asarray(1 / (1 + (variances / limit) ** 2))


def _mean_stillness(trace: Trace, spans: Ints, limit: float) -> Floats:
    middles, variances = trace.movements
    sums = np.append(0, _stillness(variances, limit).cumsum())
    firsts, lasts = middles.searchsorted(spans.T)
    return np.asarray((sums[lasts] - sums[firsts]) / (lasts - firsts).clip(1))


def _is_rest(counts: Floats, lengths: Floats, is_still: Bools) -> Bools:
    """Rest is the commonest way of being still. Other postures that are held count as events."""
    if not is_still.any():
        return is_still
    roots = np.sqrt(counts / counts.sum(axis=1, keepdims=True).clip(1e-300))
    some = np.flatnonzero(is_still)[:: is_still.sum() // _SAMPLED_EVENTS + 1]
    is_alike = (2 - 2 * roots[some] @ roots.T < _SAME_REST) & is_still
    return np.asarray(is_alike[(is_alike @ lengths).argmax()])


def _liveliness(counts: Floats) -> Floats:
    """From -1 to 1/3, by the mean place of each row's words among the bins; 0 in the middle."""
    places = (np.arange(counts.shape[1]) + 0.5) / counts.shape[1]
    place = counts @ places / counts.sum(axis=1).clip(1e-300)
    return np.asarray((place - 0.5) / (place + 0.5))
