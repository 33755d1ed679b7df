"""The segments of some targets that are most like a fixed query."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from cedtool.core.arrays import Floats
from cedtool.core.effort import Effort, cluster, in_parallel
from cedtool.engine.blocks import problem_of
from cedtool.engine.problem import Criteria, Match, Outcome, TrackSegment, rank_of
from cedtool.engine.segments import Track

_FRAMES_PER_BATCH = 50_000
_WAVE = 64  # batches, on a cluster


def fixed_track(weights: Floats, min_length: int) -> Track:
    """A track whose only segment is all of `weights`. Rewards still count from `min_length`."""
    return Track(weights, min(min_length, len(weights)), step=len(weights))


def look_alikes(
    query: Floats,
    target: Callable[[int], Track],
    frames: Sequence[int],
    criteria: Criteria,
    background: Floats | None,
    effort: Effort,
) -> Outcome:
    """The best segment of all targets, then the best that overlaps no earlier one, and so on.

    `target` gives the track of each length in `frames`, and only a few are held at a time.
    Each match has one segment.
    """
    # All matches share the query, so they exclude each other just where they overlap in a target.
    criteria = replace(criteria, one_to_one=False)

    def search(batch: range, share: Effort) -> Outcome:
        targets = [target(index) for index in batch]
        parts = [[fixed_track(query, targets[0].min_length)], targets]
        outcome = problem_of(parts, criteria, share, background=background).solve(share)
        return replace(outcome, matches=[_in_target(match, batch) for match in outcome.matches])

    batches, matches = list(_batches(frames)), list[Match]()
    finished, bounds, wave = True, 0, _WAVE if cluster() else effort.threads
    for first in range(0, len(batches), wave):
        for outcome in (cluster() or in_parallel)(search, batches[first : first + wave], effort):
            matches += outcome.matches
            finished, bounds = finished and outcome.finished, bounds + outcome.bounds_evaluated
        if criteria.top and len(matches) >= criteria.top:  # later targets must do as well
            matches = sorted(matches, key=rank_of)[: criteria.top]
            criteria = replace(criteria, min_score=matches[-1].score)
    matches.sort(key=rank_of)
    if not finished and len(batches) > 1:  # a better match may lie in any unfinished batch
        ceiling = max((match.score + match.gap for match in matches), default=0.0)
        matches = [replace(match, exact=False, gap=ceiling - match.score) for match in matches]
    return Outcome(matches, finished, bounds)


def _batches(frames: Sequence[int]) -> Iterator[range]:
    first, total = 0, 0
    for index, count in enumerate(frames):
        if total and total + count > _FRAMES_PER_BATCH:
            yield range(first, index)
            first, total = index, 0
        total += count
    yield range(first, len(frames))


def _in_target(match: Match, batch: range) -> Match:
    track, start, end = match.segments[1]
    return replace(match, segments=(TrackSegment(batch[track - 1], start, end),))
