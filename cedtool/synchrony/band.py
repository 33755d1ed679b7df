"""The search for matches within a largest lag, in tracks as they are or shifted circularly."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.effort import Effort
from cedtool.engine.blocks import problem_of
from cedtool.engine.problem import Criteria, Outcome
from cedtool.engine.segments import Track


@dataclass(frozen=True, eq=False)
class Listing:
    """One search's matches, best first. It holds every match that scores above `floor`."""

    outcome: Outcome
    scores: Floats
    spans: Ints  # matches x tracks x (start, end), in frames from the start of the shared time
    lags: Ints  # matches x tracks: each start minus the first track's, after any shift
    floor: float


def shared_time(tracks: Sequence[Track]) -> range:
    """The frames of the common clock that every track covers."""
    return range(
        max(one.first_frame for one in tracks),
        min(one.first_frame + len(one.weights) for one in tracks),
    )


def starts_in_reach(tracks: Sequence[Track], max_lag: int) -> range:
    """The frames of the common clock at which a segment of a match can start."""
    firsts = [one.first_frame for one in tracks]
    lasts = [one.first_frame + len(one.weights) - one.min_length for one in tracks]
    if max(firsts) - min(lasts) > max_lag:
        return range(0)
    return range(max(max(firsts) - max_lag, min(firsts)), min(min(lasts) + max_lag, max(lasts)) + 1)


def circle_of(tracks: Sequence[Track], max_lag: int) -> int:
    """The period of circular shifts: all possible starts, so each shift has as many candidates."""
    step = tracks[0].step
    return -(-len(starts_in_reach(tracks, max_lag)) // step) * step


class Band:
    """The matches of some tracks whose starts are at most `max_lag` frames apart."""

    def __init__(
        self,
        tracks: Sequence[Track],
        criteria: Criteria,
        max_lag: int,
        effort: Effort,
        background: Floats | None = None,
    ) -> None:
        self._made_from = tracks, criteria, max_lag, effort, background
        starts = starts_in_reach(tracks, max_lag)
        parts = [[_within_reach(one, starts)] for one in tracks]
        self._problem = problem_of(parts, criteria, effort, max_lag=max_lag, background=background)
        self._criteria, self._period = criteria, circle_of(tracks, max_lag)
        self._offsets = np.array([one.first_frame for one in tracks]) - shared_time(tracks).start

    def __reduce__(self) -> tuple[Any, ...]:
        return Band, self._made_from  # a worker builds the search trees faster than it gets them

    def solve(self, effort: Effort, shifts: Sequence[int] | None = None) -> Listing:
        outcome = self._problem.solve(effort, shifts=shifts, period=self._period)
        listing, half = listing_of(outcome, self._offsets), self._period // 2
        if shifts is not None:
            lags = listing.lags + np.subtract(shifts, shifts[0])
            listing = replace(listing, lags=(lags + half) % self._period - half)
        if len(listing.scores) == self._criteria.top:
            return replace(listing, floor=listing.scores[-1])
        least = self._criteria.min_score
        return listing if least is None else replace(listing, floor=least)


def listing_of(outcome: Outcome, offsets: Ints) -> Listing:
    """`offsets` holds the frame of the shared time at which each track begins."""
    segments = np.array([match.segments for match in outcome.matches], np.int64)
    spans = segments.reshape(-1, len(offsets), 3)[..., 1:] + offsets[:, None]
    scores = np.array([match.score for match in outcome.matches])
    return Listing(outcome, scores, spans, spans[..., 0] - spans[:, :1, 0], -np.inf)


def _within_reach(track: Track, starts: range) -> Track:
    """Excludes the frames that no real match can hold, so that no shifted match holds them."""
    frames = track.first_frame + np.arange(len(track.weights))
    longest = track.max_length or len(frames)
    beyond = (frames < starts.start) | (frames >= starts.stop - 1 + longest)
    return replace(track, excluded=beyond if track.excluded is None else beyond | track.excluded)
