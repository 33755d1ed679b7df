"""Events that only some of many recordings hold.

The best matches of pairs are the seeds, and each is looked for in the other recordings as a fixed
query. Every step is an exact search, but the whole is not proven best.
"""

import heapq
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.effort import Effort, cluster, in_parallel
from cedtool.core.lazy_weights import word_counts
from cedtool.discover.look_alikes import fixed_track
from cedtool.engine.blocks import Solver, problem_of
from cedtool.engine.objective import TOLERANCE
from cedtool.engine.problem import Criteria, Match, Outcome, TrackSegment, rank_of
from cedtool.engine.segments import Track

_FEWEST_SEEDS = 10  # from each pair
_EVENTS_PER_MATCH = 4  # that are grown, for each one wanted
_SEED_NEARNESS = 0.5  # the mean of two unlike segments is near to much else

Members = tuple[TrackSegment, ...]


def seed_pairs(count: int, fewest: int) -> list[tuple[int, int]]:
    """Neighbours in a ring, out to a distance at which any `fewest` recordings include a pair."""
    reach = max(count // fewest, 2)
    pairs = itertools.combinations(range(count), 2)
    return [(a, b) for a, b in pairs if min(b - a, count - b + a) <= reach]


def held_events(
    tracks: Sequence[Track],
    criteria: Criteria,
    fewest: int,
    effort: Effort,
    max_lag: int | None = None,
) -> Outcome:
    """Events that at least `fewest` tracks hold: by how many hold them, and then by score.

    A track holds an event when its best segment is within the threshold of the seed's mean, or
    with no threshold, nearer to that than to the background.
    """
    search = _Search(tracks, criteria, max_lag, replace(effort, on_match=lambda _count: None))
    most = criteria.top and _EVENTS_PER_MATCH * max(criteria.top, _FEWEST_SEEDS)
    seeds, events = search.seeds(fewest), []
    for members in itertools.islice(search.grown(seeds), most):
        if len(members) >= fewest:
            events.append(members)
    matches = list(itertools.islice(search.ranked(events, fewest), criteria.top))
    effort.on_match(len(matches))
    return Outcome(matches, all(search.finished), sum(search.bounds))


class _Search:
    def __init__(
        self, tracks: Sequence[Track], criteria: Criteria, max_lag: int | None, effort: Effort
    ) -> None:
        self._tracks, self._criteria, self._max_lag = tracks, criteria, max_lag
        self._effort, self._least = effort, min(one.min_length for one in tracks)
        self._best_one = replace(criteria, top=1, min_score=None, one_to_one=False)
        self._background = np.sum([word_counts(one.weights) for one in tracks], axis=0)
        self.finished, self.bounds = [True], [0]  # threads append to these

    def seeds(self, fewest: int) -> list[Members]:
        """The matches of pairs, best first."""
        top = self._criteria.top and max(self._criteria.top, _FEWEST_SEEDS)
        criteria = replace(self._criteria, top=top, min_score=None, one_to_one=True)

        def search(pair: tuple[int, int], effort: Effort) -> list[tuple[int, Members]]:
            parts = [[self._tracks[index]] for index in pair]
            problem = problem_of(parts, criteria, effort, max_lag=self._max_lag)
            return [
                (ticks, tuple(one._replace(track=pair[one.track]) for one in segments))
                for ticks, segments in map(rank_of, self._solve(problem, effort))
            ]

        found = (cluster() or in_parallel)(
            search, seed_pairs(len(self._tracks), fewest), self._effort
        )
        return [members for _, members in sorted(itertools.chain(*found))]

    def grown(self, seeds: Sequence[Members]) -> Iterator[Members]:
        """The holders of each seed that the earlier events leave unexplained."""
        explained = [np.zeros(len(one.weights), bool) for one in self._tracks]
        for number, seed in enumerate(seeds):
            if number and self._effort.is_late():
                self.finished.append(False)
                return
            if all(explained[track][start:end].mean() > 0.5 for track, start, end in seed):
                continue
            first, second = map(self._counts, seed)
            if self._criteria.threshold is None and not (
                self._is_nearer(first, second, _SEED_NEARNESS)
                and self._is_nearer(second, first, _SEED_NEARNESS)
            ):
                continue
            members = self._holders(seed)
            for track, start, end in members:
                explained[track][start:end] = True
            yield members

    def _holders(self, seed: Members) -> Members:
        counts = [self._counts(one) for one in seed]
        mean = np.mean([one / one.sum() for one in counts], axis=0) * np.sum(counts) / len(seed)
        frames = sum(end - start for _, start, end in seed) // len(seed)
        event, members = np.tile(mean / frames, (frames, 1)), list(seed)
        others = sorted(set(range(len(self._tracks))) - {one.track for one in seed})
        if self._max_lag is None:
            found = (cluster() or in_parallel)(partial(self._held, event), others, self._effort)
            return tuple(sorted(members + [one for one in found if one]))
        for index in others:  # each holder narrows the time in which the next may start
            starts = [self._tracks[track].first_frame + start for track, start, _ in members]
            window = range(max(starts) - self._max_lag, min(starts) + self._max_lag + 1)
            if held := self._held(event, index, self._effort, window):
                members.append(held)
        return tuple(sorted(members))

    def _held(
        self, event: Floats, index: int, effort: Effort, starts: range | None = None
    ) -> TrackSegment | None:
        """The track's best segment for the event, if it holds it; `starts` is on the clock."""
        track, query = self._tracks[index], fixed_track(event, self._least)
        first, max_lag = 0, None
        if starts is not None:
            first = -(-max(starts.start - track.first_frame, 0) // track.step) * track.step
            max_lag = starts[-1] - track.first_frame - first
            own = slice(first, first + max_lag + (track.max_length or len(track.weights)))
            if max_lag < 0 or len(track.weights[own]) < track.min_length:
                return None
            excluded = None if track.excluded is None else track.excluded[own]
            track = replace(track, weights=track.weights[own], excluded=excluded, first_frame=0)
        effort = replace(effort, threads=1)
        problem = problem_of(
            [[query], [track]], self._best_one, effort, max_lag=max_lag, background=self._background
        )
        for match in self._solve(problem, effort):
            held = TrackSegment(
                index, first + match.segments[1].start, first + match.segments[1].end
            )
            if self._criteria.threshold is not None or self._is_nearer(
                self._counts(held), event[0]
            ):
                return held
        return None

    def ranked(self, events: Sequence[Members], fewest: int) -> Iterator[Match]:
        """Best first, without those that mostly repeat a better one."""
        heap = sorted(map(self._entry, set(events)))
        given: list[Members] = []
        while heap:
            *_, members, match = heapq.heappop(heap)
            repeated = [[one for one in members if _overlaps(one, earlier)] for earlier in given]
            if self._criteria.one_to_one and any(repeated):
                rest = tuple(sorted(set(members).difference(*repeated)))
                if len(rest) >= fewest and all(rest != entry[2] for entry in heap):
                    heapq.heappush(heap, self._entry(rest))
            elif all(2 * len(one) <= len(members) for one in repeated):
                least = self._criteria.min_score
                if least is None or match.score >= least - TOLERANCE:
                    given.append(members)
                    yield match

    def _entry(self, members: Members) -> tuple[int, int, Members, Match]:
        weights = [self._tracks[track].weights[start:end] for track, start, end in members]
        scored = self._scored(weights, replace(self._best_one, threshold=None))
        rewards = [(self._tracks[track].rewards, start) for track, start, _ in members]
        earned = sum(float(own[start]) for own, start in rewards if own is not None)
        score = scored.score + (len(members) - 1) * earned
        match = replace(scored, segments=members, score=score, exact=False, gap=np.nan)
        return -len(members), *rank_of(match), match

    def _is_nearer(self, counts: Floats, event: Floats, share: float = 1.0) -> bool:
        """Whether the distance to the event is below `share` of that to the background."""
        plain = Criteria(self._criteria.measure, rewards_events=False, top=1)
        near, far = (
            self._scored([counts[None], other[None]], plain).distance
            for other in (event, self._background)
        )
        return near < share * far

    def _scored(self, weights: Sequence[Floats], criteria: Criteria) -> Match:
        """The one match of these whole segments."""
        parts = [[fixed_track(one, self._least)] for one in weights]
        problem = problem_of(parts, criteria, Effort(), background=self._background)
        return problem.solve(Effort()).matches[0]

    def _counts(self, segment: TrackSegment) -> Floats:
        return word_counts(self._tracks[segment.track].weights[segment.start : segment.end])

    def _solve(self, problem: Solver, effort: Effort) -> list[Match]:
        outcome = problem.solve(effort)
        self.finished.append(outcome.finished)
        self.bounds.append(outcome.bounds_evaluated)
        return outcome.matches


def _overlaps(one: TrackSegment, others: Members) -> bool:
    return any(one.track == b.track and one.start < b.end and b.start < one.end for b in others)
