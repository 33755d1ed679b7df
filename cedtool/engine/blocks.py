"""The exact search of tracks that do not fit in memory together, a few blocks at a time.

Blocks overlap by the maximum length, so every candidate lies whole in some combination of them.
Each combination lists its own best matches, against the background of the whole search. The head
of a list bounds all that its combination still holds. So the best head is the next match, unless a
match from elsewhere has ruled it out, and then that combination alone is searched again.
"""

import heapq
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.effort import Effort, cluster, in_turn
from cedtool.core.lazy_weights import limit_of, word_counts
from cedtool.engine.frame_pairs import FramePairs, suits_frame_pairs
from cedtool.engine.objective import TOLERANCE
from cedtool.engine.problem import Criteria, Match, Outcome, Problem, TrackSegment, rank_of
from cedtool.engine.segments import Track

# The frames at which each segment of a match may start. One stands for both segments of a repeat.
Combination = tuple[TrackSegment, ...]

_FIRST_WAVE = 8  # of combinations, on a cluster; later waves need only beat its scores
_GROWTH = 4


def problem_of(
    parts: Sequence[Sequence[Track]],
    criteria: Criteria,
    effort: Effort,
    *,
    repeats: bool = False,
    max_lag: int | None = None,
    background: Floats | None = None,
) -> "Solver":
    """A `Problem`, or an equal of it: for few single frames, or for tracks with limited memory."""
    if max_lag is None and suits_frame_pairs(parts, criteria, repeats):
        return FramePairs([track for (track,) in parts], criteria)
    limits = [limit for part in parts for track in part if (limit := limit_of(track.weights))]
    if limits:
        return Blocks(parts, criteria, min(limits), repeats, max_lag, background)
    return Problem(parts, criteria, effort, repeats=repeats, max_lag=max_lag, background=background)


def fewest_frames(frames: int, max_length: int | None, step: int) -> int:
    """The least that a block of a track of `frames` can be."""
    return min(frames, 2 * (max_length + step)) if max_length else frames


def starts_of_blocks(frames: int, max_length: int | None, step: int, most: int) -> list[range]:
    """Equal shares of a track's starts, whose segments span about `most` frames each."""
    most = max(most, fewest_frames(frames, max_length, step))
    if max_length is None or frames <= most:
        return [range(frames)]
    count = math.ceil((frames - max_length) / (most - max_length - step))
    stride = math.ceil(max((frames - max_length) / count, max_length) / step) * step
    firsts = range(0, frames - max_length, stride)
    return list(map(range, firsts, [*firsts[1:], frames]))


class Blocks:
    """See `Problem`. Each search holds the words of about `frames_at_once`."""

    def __init__(
        self,
        parts: Sequence[Sequence[Track]],
        criteria: Criteria,
        frames_at_once: int,
        repeats: bool = False,
        max_lag: int | None = None,
        background: Floats | None = None,
    ) -> None:
        self._tracks = [track for part in parts for track in part]
        self._criteria, self._repeats, self._max_lag = criteria, repeats, max_lag
        if background is None and criteria.rewards_events:
            background = np.sum([word_counts(one.weights) for one in self._tracks], axis=0)
        self._background, self._size = background, len(parts) + repeats
        fits = sum(len(one.weights) for one in self._tracks) <= frames_at_once
        most, numbers = frames_at_once // (1 if fits else self._size), itertools.count()
        self._blocks = [
            [
                TrackSegment(number, starts.start, starts.stop)
                for one, number in zip(part, numbers, strict=False)
                for starts in starts_of_blocks(len(one.weights), one.max_length, one.step, most)
            ]
            for part in parts
        ]

    def solve(
        self, effort: Effort, *, shifts: Sequence[int] | None = None, period: int = 0
    ) -> Outcome:
        period = 0 if shifts is None else period
        combinations = list(self._combinations(shifts or [0] * self._size, period))
        silent, top = replace(effort, on_match=lambda _count: None), self._criteria.top

        def listed(combination: Combination, floor: float | None, taken: _Taken) -> Outcome:
            outcome = self._searched(combination, floor, taken, silent, shifts, period)
            if floor is not None and outcome.finished:  # a placeholder for the matches below it
                outcome.matches.append(Match((), math.nan, floor - TOLERANCE))
            return outcome

        def first_list(task: tuple[Combination, float | None], _effort: Effort) -> Outcome:
            if task[0] != combinations[0] and effort.is_late():
                return Outcome([], finished=False)
            return listed(*task, self._none_taken())

        lists, provisional = list[Outcome](), list[Match]()
        wave = _FIRST_WAVE if cluster() else 1
        while len(lists) < len(combinations):
            floor = provisional[-1].score if len(provisional) == top else None
            tasks = [(one, floor) for one in combinations[len(lists) : len(lists) + wave]]
            found = (cluster() or in_turn)(first_list, tasks, effort)
            lists, wave = lists + found, wave * _GROWTH if cluster() else 1
            if top:
                provisional = self._greedy(provisional + [m for one in found for m in one.matches])
            effort.on_match((top or 1) * len(tasks) / len(combinations))

        taken, bounds = self._none_taken(), sum(one.bounds_evaluated for one in lists)
        finished = all(one.finished for one in lists)
        ceiling = max(map(_ceiling, lists), default=-math.inf)
        rests = [one.matches[::-1] for one in lists]
        heads = [(rank_of(rest[-1]), index) for index, rest in enumerate(rests) if rest]
        heapq.heapify(heads)
        while heads and len(taken.matches) != top:
            _, index = heapq.heappop(heads)
            match = rests[index].pop()
            if match.segments and not taken.rules_out(match):
                taken.add(match)
            elif match.segments not in taken.segments and finished:
                again = listed(combinations[index], None, taken)
                rests[index], bounds = again.matches[::-1], bounds + again.bounds_evaluated
                finished = again.finished
            if rests[index]:
                heapq.heappush(heads, (rank_of(rests[index][-1]), index))
        if finished:
            return Outcome(taken.matches, True, bounds)
        unproven = [replace(one, exact=False, gap=ceiling - one.score) for one in taken.matches]
        return Outcome(unproven, False, bounds)

    def _none_taken(self) -> "_Taken":
        return _Taken(self._size, self._criteria.one_to_one)

    def _greedy(self, matches: list[Match]) -> list[Match]:
        """What the result would be with no further search. Its last score is a likely floor."""
        taken = self._none_taken()
        for match in sorted(matches, key=rank_of):
            if len(taken.matches) == self._criteria.top:
                break
            if match.segments and not taken.rules_out(match):
                taken.add(match)
        return taken.matches

    def _combinations(self, shifts: Sequence[int], period: int) -> Iterator[Combination]:
        if self._repeats:  # neighbours overlap, so they are searched as one track
            (blocks,) = self._blocks
            for first, second in itertools.pairwise(blocks * 2 if len(blocks) == 1 else blocks):
                yield (first._replace(end=second.end),)
            yield from ((one, other) for i, one in enumerate(blocks) for other in blocks[i + 2 :])
            return

        def near(
            one: TrackSegment, own: int, other: TrackSegment, theirs: int
        ) -> TrackSegment | None:
            return self._in_reach(one, other, shifts[theirs] - shifts[own], period)

        for first in self._blocks[0]:
            partners = [
                [kept for one in blocks if (kept := near(one, part, first, 0))]
                for part, blocks in enumerate(self._blocks[1:], 1)
            ]
            for others in itertools.product(*partners):
                narrowed: TrackSegment | None = first
                for part, other in enumerate(others, 1):
                    narrowed = narrowed and near(narrowed, 0, other, part)
                if narrowed:
                    yield narrowed, *others

    def _in_reach(
        self, one: TrackSegment, other: TrackSegment, shift: int, period: int
    ) -> TrackSegment | None:
        """The span of those starts of `one` that are within the lag of some start of `other`."""
        if self._max_lag is None:
            return one
        own = self._tracks[one.track]
        shift += self._tracks[other.track].first_frame - own.first_frame
        low, high = other.start + shift - self._max_lag, other.end + shift + self._max_lag
        first_turn = (one.start - high) // period + 1 if period else 0
        last_turn = (one.end - 1 - low) // period if period else 0
        start, end = (
            max(one.start, low + first_turn * period),
            min(one.end, high + last_turn * period),
        )
        if first_turn > last_turn or start >= end:
            return None
        return TrackSegment(one.track, start // own.step * own.step, end)

    def _searched(
        self,
        combination: Combination,
        floor: float | None,
        taken: "_Taken",
        effort: Effort,
        shifts: Sequence[int] | None,
        period: int,
    ) -> Outcome:
        criteria = self._criteria
        top = criteria.top and criteria.top - len(taken.matches)
        criteria = replace(
            criteria, top=top, min_score=criteria.min_score if floor is None else floor
        )
        parts = [[self._block(starts, taken)] for starts in combination]
        repeats = len(parts) < self._size
        inside, slots = [], list(enumerate(combination)) * (1 + repeats)
        for match in () if criteria.one_to_one else taken.matches:
            own = [
                TrackSegment(part, one.start - block.start, one.end - block.start)
                for one, (part, block) in zip(match.segments, slots, strict=True)
                if one.track == block.track
            ]
            inside += [own] if len(own) == len(slots) else []
        problem = Problem(
            parts,
            criteria,
            effort,
            repeats=repeats,
            max_lag=self._max_lag,
            background=self._background,
        )
        outcome = problem.solve(effort, shifts=shifts, period=period, taken=inside)

        def placed(one: TrackSegment) -> TrackSegment:
            track, first, _ = combination[one.track]
            return TrackSegment(track, first + one.start, first + one.end)

        matches = [replace(m, segments=tuple(map(placed, m.segments))) for m in outcome.matches]
        return replace(outcome, matches=matches)

    def _block(self, starts: TrackSegment, taken: "_Taken") -> Track:
        """The frames of the segments with these starts; in a one-to-one search, less the used."""
        track = self._tracks[starts.track]
        own = slice(starts.start, starts.end + (track.max_length or len(track.weights)))
        weights = track.weights[own]
        excluded = (
            np.zeros(len(weights), bool) if track.excluded is None else track.excluded[own].copy()
        )
        for used in itertools.chain(*taken.segments) if self._criteria.one_to_one else ():
            if used.track == starts.track:
                excluded[max(used.start - own.start, 0) : max(used.end - own.start, 0)] = True
        return replace(
            track,
            weights=weights,
            excluded=excluded,
            first_frame=track.first_frame + own.start,
            rewards=None if track.rewards is None else track.rewards[own],
        )


Solver = Problem | Blocks | FramePairs


class _Taken:
    """The matches so far, and what they rule out."""

    def __init__(self, size: int, one_to_one: bool) -> None:
        self.matches: list[Match] = []
        self.segments = set[tuple[TrackSegment, ...]]()
        self._table: Ints = np.empty((0, size, 1, 3), np.int64)
        self._one_to_one = one_to_one

    def add(self, match: Match) -> None:
        self.matches.append(match)
        self.segments.add(match.segments)
        self._table = np.concatenate([self._table, np.array(match.segments)[None, :, None]])

    def rules_out(self, match: Match) -> bool:
        tracks, starts, ends = np.moveaxis(self._table, 3, 0)
        track, start, end = np.array(match.segments).T
        overlaps = (tracks == track) & (starts < end) & (start < ends)
        in_all = overlaps.diagonal(axis1=1, axis2=2).all(axis=1)
        return bool((overlaps if self._one_to_one else in_all).any())


def _ceiling(outcome: Outcome) -> float:
    """No candidate of a combination scores more."""
    if outcome.matches:
        return outcome.matches[0].score + outcome.matches[0].gap
    return -math.inf if outcome.finished else math.inf
