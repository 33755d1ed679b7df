"""A search as its callers see it: tracks and criteria in, matches in frames out."""

import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.effort import Effort
from cedtool.engine.constraints import NO_LAG_LIMIT, Constraints
from cedtool.engine.forest import build_forest
from cedtool.engine.objective import (
    TOLERANCE,
    distance_objective,
    event_objective,
)
from cedtool.engine.scan import Scan
from cedtool.engine.search import Found, Search
from cedtool.engine.segments import Track, segments_of, start_rewards


@dataclass(frozen=True)
class Criteria:
    """What makes a match good, and how many are wanted (`top=None` for all)."""

    measure: str = "hellinger"
    rewards_events: bool = True
    counts: bool = False
    top: int | None = 10
    threshold: float | None = None
    min_score: float | None = None
    one_to_one: bool = False


class TrackSegment(NamedTuple):
    track: int
    start: int
    end: int


@dataclass(frozen=True)
class Match:
    """`score` is minus the cost. No allowed candidate scores above `score + gap`."""

    segments: tuple[TrackSegment, ...]
    distance: float
    score: float
    exact: bool = True
    gap: float = 0.0


@dataclass(frozen=True)
class Outcome:
    """`finished` is false if time ran out before the list was proven."""

    matches: list[Match]
    finished: bool = True
    bounds_evaluated: int = 0


def rank_of(match: Match) -> tuple[int, tuple[TrackSegment, ...]]:
    """Sorts matches in the order of the search."""
    return round(-match.score * (1 / TOLERANCE)), match.segments


class Problem:
    """Matches that take one segment from each part; a part is one or more tracks.

    With `repeats` there is one part, which gives both segments. With `max_lag`, all starts are
    at most that many frames apart. `background` replaces the word counts of the parts themselves.
    """

    def __init__(
        self,
        parts: Sequence[Sequence[Track]],
        criteria: Criteria,
        effort: Effort,
        *,
        repeats: bool = False,
        max_lag: int | None = None,
        background: Floats | None = None,
    ) -> None:
        tracks = self._tracks = [track for part in parts for track in part]
        segments, totals, self._borrowed = segments_of(tracks)
        self._trees = [0, 0] if repeats else list(range(len(parts)))
        size, min_length = len(self._trees), min(track.min_length for track in tracks)
        if criteria.rewards_events:
            background = totals.sum(axis=0) if background is None else background
            objective = event_objective(criteria.measure, background, min_length, size)
        else:
            objective = distance_objective(criteria.measure, criteria.counts, totals.shape[1], size)
        objective = objective._replace(start_rewards=(size - 1) * start_rewards(tracks, segments))
        time_scale = None if max_lag is None else max(max_lag, min_length // 4)
        threads = effort.first_thread + effort.threads
        self._forest = build_forest(
            segments, objective, [len(p) for p in parts], threads, time_scale
        )

        threshold = np.inf if criteria.threshold is None else criteria.threshold
        self._max_cost = np.inf if criteria.min_score is None else -criteria.min_score
        if objective.cost_is_distance:
            self._max_cost, threshold = min(self._max_cost, threshold), np.inf
        self._top, self._one_to_one = criteria.top, criteria.one_to_one
        self._constraints = Constraints(
            shifts=np.zeros(size, np.int64),
            max_lag=NO_LAG_LIMIT if max_lag is None else max_lag,
            in_order=repeats,
            max_distance=threshold + TOLERANCE / 2,
        )

    def solve(
        self,
        effort: Effort,
        *,
        shifts: Sequence[int] | None = None,
        period: int = 0,
        taken: Sequence[Sequence[TrackSegment]] = (),
    ) -> Outcome:
        """Search, after turning each part by its `shifts` around a circle of `period` frames.

        The matches in `taken` count as found before. They may reach beyond the tracks.
        """
        constraints = self._constraints
        inside = [own for match in taken if (own := self._rows_of(match))]
        rows = np.unique(np.array(inside, np.int64).reshape(-1, 2 * len(self._trees)), axis=0)
        if shifts is not None:
            constraints = constraints._replace(shifts=np.array(shifts, np.int64), period=period)
        with ThreadPoolExecutor(effort.threads) as pool:
            search = Search(self._forest, self._trees, effort, pool)
            found = search.matches(constraints, self._top, self._max_cost, self._one_to_one, rows)
        return Outcome(list(map(self._in_frames, found)), search.finished, search.bounds_evaluated)

    def _rows_of(self, match: Sequence[TrackSegment]) -> list[list[int]] | None:
        """None if a segment lies wholly outside its track."""
        rows = []
        for number, start, end in match:
            track, first = self._tracks[number], self._forest.segments.first_row[number]
            start, end = max(start, 0) // track.step, min(end, len(track.weights)) // track.step
            if start >= end:
                return None
            rows.append([first + start, first + end])
        return rows

    def _in_frames(self, found: Found) -> Match:
        table = self._forest.segments
        tracks = table.track[found.rows[:, 0]]
        frames = table.frame[found.rows] - table.frame[table.first_row[tracks], None]
        segments = tuple(TrackSegment(*row) for row in np.column_stack([tracks, frames]).tolist())
        return Match(segments, found.distance, 0.0 - found.cost, found.exact, found.gap)


@functools.cache
def compile_search() -> None:
    """Compile or load the kernels, so that clocks and threads start on finished code."""
    track = Track(np.eye(2)[[0, 1, 1, 0]], min_length=2)
    Problem([[track], [track]], Criteria(top=2), Effort()).solve(Effort())


def compile_scan() -> None:
    """The same for the kernels that only long searches need."""
    problem = Problem([[Track(np.eye(2), 1)]], Criteria(rewards_events=False), Effort())
    scan = Scan(problem._forest, [0, 0], True)
    scan.reach, scan.has_begun = 1.0, True
    list(scan.steps(map, 1))
