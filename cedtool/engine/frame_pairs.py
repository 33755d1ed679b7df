"""The best pairs of single frames, from the matrix of all their distances.

Whole events reach the engine as one frame each. A few hundred of them need no branch and bound, and
a first run is spared compiling it. The matches are those of `Problem`.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.effort import Effort
from cedtool.engine.measures import distance_matrix
from cedtool.engine.objective import TOLERANCE
from cedtool.engine.problem import Criteria, Match, Outcome, TrackSegment
from cedtool.engine.segments import Track

_MOST_PAIRS = 1 << 20  # about 40 MB; with more, the branch and bound is faster
_PAIRS_AT_ONCE = 1 << 12


def suits_frame_pairs(parts: Sequence[Sequence[Track]], criteria: Criteria, repeats: bool) -> bool:
    tracks = [track for part in parts for track in part]
    return (
        len(tracks) == len(parts) == 2 - repeats
        and all(one.min_length == one.max_length == one.step == 1 for one in tracks)
        and len(tracks[0].weights) * len(tracks[-1].weights) <= _MOST_PAIRS
        and not (criteria.rewards_events or criteria.counts or criteria.measure == "xent")
    )


class FramePairs:
    """A frame of each of two `tracks`, or two frames of one."""

    def __init__(self, tracks: Sequence[Track], criteria: Criteria) -> None:
        self._tracks, self._criteria = tracks, criteria

    def solve(
        self, effort: Effort, *, shifts: Sequence[int] | None = None, period: int = 0
    ) -> Outcome:
        """`shifts` change nothing, as lags are free."""
        criteria, last = self._criteria, len(self._tracks) - 1
        firsts, first_counts, first_rewards = _usable_frames(self._tracks[0])
        seconds, second_counts, second_rewards = _usable_frames(self._tracks[last])
        distances = distance_matrix(criteria.measure, first_counts, second_counts)
        costs = distances - (first_rewards[:, None] + second_rewards)
        ticks = np.rint(costs * (1 / TOLERANCE))
        allowed = np.ones(costs.shape, bool) if last else firsts[:, None] < seconds
        if criteria.threshold is not None:
            allowed &= distances <= criteria.threshold + TOLERANCE / 2
        if criteria.min_score is not None:
            allowed &= ticks <= np.rint(-criteria.min_score / TOLERANCE)
        pairs = np.flatnonzero(allowed)
        if criteria.top and criteria.top < len(pairs) and not criteria.one_to_one:
            own = ticks.flat[pairs]
            pairs = pairs[own <= np.partition(own, criteria.top)[criteria.top]]
        pairs = pairs[np.argsort(ticks.flat[pairs], kind="stable")]  # the earliest wins a tie
        matches = []
        for i, j in itertools.islice(self._unclaimed(pairs, *costs.shape), criteria.top):
            first, second = int(firsts[i]), int(seconds[j])
            segments = TrackSegment(0, first, first + 1), TrackSegment(last, second, second + 1)
            matches.append(Match(segments, float(distances[i, j]), 0.0 - float(costs[i, j])))
        effort.on_match(len(matches))
        return Outcome(matches, True, costs.size)

    def _unclaimed(self, pairs: Ints, height: int, width: int) -> Iterator[tuple[int, int]]:
        """The row and column of each pair. If one to one, only of those whose frames are free."""
        free_rows = np.ones(height, bool)
        free_columns = np.ones(width, bool) if len(self._tracks) > 1 else free_rows
        for first in range(0, len(pairs), _PAIRS_AT_ONCE):
            rows, columns = np.divmod(pairs[first : first + _PAIRS_AT_ONCE], width)
            free = free_rows[rows] & free_columns[columns]
            for i, j in zip(rows[free].tolist(), columns[free].tolist(), strict=True):
                if free_rows[i] and free_columns[j]:
                    free_rows[i] = free_columns[j] = not self._criteria.one_to_one
                    yield i, j


def _usable_frames(track: Track) -> tuple[Ints, Floats, Floats]:
    """Their numbers, weights and rewards."""
    weights = track.weights[:]
    frames = np.flatnonzero(~track.blocked_frames() & (weights.sum(axis=1) > 0))
    rewards = np.zeros(len(frames)) if track.rewards is None else track.rewards[frames]
    return frames, weights[frames], rewards
