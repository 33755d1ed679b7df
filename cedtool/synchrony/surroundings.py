"""A match beside the frames around it: its true lag, and what it owes to a shared trend."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import fft

from cedtool.core.arrays import Floats, Ints
from cedtool.core.lazy_weights import pieces
from cedtool.engine.measures import distances
from cedtool.engine.problem import Criteria, Match, TrackSegment
from cedtool.engine.segments import Track

_LENGTHS_AROUND = 6  # of the shortest segment: lags so large show what covariance chance gives
_CLEAR_PEAK = 4.0  # standard deviations of that; the best of many lags often reaches 3
_NEARBY = np.arange(1, 5.1, 0.5)  # how far a segment is moved to each side, in its own lengths
_ELSEWHERE = 64  # places over the whole recording
_BLOCKS_PER_SEGMENT = 8


class Lag(NamedTuple):
    """In frames: the best fit, and the least and the most that fit about as well."""

    best: int
    least: int
    most: int


class Aligner:
    """Finds how late each segment's words are, frame by frame, after those of the first segment.

    The starts do not tell: segments that hold the same event score alike wherever they begin.
    Where a match's frames single out no lag but the whole session does, that one is taken.
    """

    def __init__(self, tracks: Sequence[Track], max_lag: int) -> None:
        self._tracks, self._max_lag = tracks, max_lag
        self._reach = 2 * max_lag + _LENGTHS_AROUND * tracks[0].min_length
        self.aligned = functools.cache(self._aligned)
        self.session_lag = functools.cache(self._session_lag)

    def _aligned(self, segments: Sequence[TrackSegment]) -> tuple[list[int], int | None]:
        """Each segment's lag, and the track that is clearly the earliest, if one is."""
        first, *others = segments
        lags = [Lag(0, 0, 0)]
        for other in others:
            known = [one.best for one in lags]
            allowed = np.arange(max(known) - self._max_lag, min(known) + self._max_lag + 1)
            lags.append(self._lag(first, other, allowed))
        at = min(range(len(lags)), key=lambda place: lags[place].best)
        is_clear = all(
            lags[at].most < lag.least and self._start(segments[at]) < self._end(segment)
            for segment, lag in zip(segments, lags, strict=True)
            if segment is not segments[at]
        )
        return [one.best for one in lags], segments[at].track if is_clear else None

    def _lag(self, first: TrackSegment, other: TrackSegment, allowed: Ints) -> Lag:
        # At other lags, what would be aligned is not this match but something beside it.
        starts, ends = self._start(first) + allowed, self._end(first) + allowed
        shared = np.minimum(ends, self._end(other)) - np.maximum(starts, self._start(other))
        half = min(first.end - first.start, other.end - other.start) / 2
        allowed = allowed[shared >= min(half, shared.max())]
        own = self._covariances(first, other.track) + self._covariances(other, first.track)[::-1]
        if clear := self._peak(own, allowed):
            return clear
        if (usual := self.session_lag(first.track, other.track)) and usual.best in allowed:
            return usual
        own = own[self._reach + allowed]
        best = allowed[own >= own.max() - 1e-9]
        nearest = best[np.abs(best - (self._start(other) - self._start(first))).argmin()]
        return Lag(int(nearest), int(allowed[0]), int(allowed[-1]))

    def _start(self, segment: TrackSegment) -> int:
        return self._tracks[segment.track].first_frame + segment.start

    def _end(self, segment: TrackSegment) -> int:
        return self._tracks[segment.track].first_frame + segment.end

    def _peak(self, covariances: Floats, allowed: Ints) -> Lag | None:
        """None unless it stands out from the covariances at all lags."""
        middle, own = np.median(covariances), covariances[self._reach + allowed]
        deviation = 1.4826 * np.median(np.abs(covariances - middle))
        if own.max() - middle <= _CLEAR_PEAK * deviation + 1e-9:
            return None
        near = allowed[own >= own.max() - deviation - 1e-9]
        return Lag(int(allowed[own.argmax()]), int(near[0]), int(near[-1]))

    def _covariances(self, segment: TrackSegment, partner: int) -> Floats:
        """Of a segment's frames with the partner's, at each lag within reach.

        The segment gets a margin, as the onset and the end of an event are what times it best.
        """
        own = self._tracks[segment.track]
        start = self._start(segment) - own.min_length // 2
        end = own.first_frame + segment.end + own.min_length // 2
        around = _roots(self._tracks[partner], start - self._reach, end + self._reach)
        size = 1 << (len(around) - 1).bit_length()
        spectra = fft.rfft(_roots(own, start, end), size, axis=0).conj() * fft.rfft(
            around, size, axis=0
        )
        return np.asarray(
            fft.irfft(spectra.sum(axis=1), size)[: 2 * self._reach + 1] / (end - start)
        )

    def _session_lag(self, track: int, partner: int) -> Lag | None:
        frames, length = len(self._tracks[track].weights), 4 * self._reach
        parts = (TrackSegment(track, start, start + length) for start in range(0, frames, length))
        covariances = np.asarray(sum(self._covariances(part, partner) for part in parts))
        return self._peak(covariances, np.arange(-self._max_lag, self._max_lag + 1))


def _roots(track: Track, start: int, end: int) -> Floats:
    """The centred square roots of the words in these frames of the common clock; 0 if unseen."""
    start, end = start - track.first_frame, end - track.first_frame
    inside = slice(*np.clip([start, end], 0, len(track.weights)).tolist())
    roots = np.full((end - start, track.weights.shape[1]), np.nan)
    seen = roots[max(-start, 0) :][: inside.stop - inside.start]
    seen[:] = np.sqrt(track.weights[inside])
    if track.excluded is not None:
        seen[track.excluded[inside]] = np.nan
    is_seen = ~np.isnan(roots).any(axis=1)
    return np.where(is_seen[:, None], roots - roots[is_seen].sum(axis=0) / max(is_seen.sum(), 1), 0)


class Trends:
    """People who change alike over a session match at any moment, but not once they are shifted.

    So a match is tested without the part of its score that it would also get a little earlier or
    later. That is nothing for an event that both share, and nothing where behaviour is steady.
    """

    def __init__(self, tracks: Sequence[Track], criteria: Criteria) -> None:
        self._tracks, self._criteria = tracks, criteria
        self._block = max(tracks[0].min_length // _BLOCKS_PER_SEGMENT, 1)
        self._before = [self._counts_before_blocks(one) for one in tracks]

    def tested_scores(self, matches: Sequence[Match]) -> Floats:
        return np.array([match.score - self._owed(match) for match in matches])

    def _owed(self, match: Match) -> float:
        both_ways = [self._distances(*pair) for pair in itertools.permutations(match.segments, 2)]
        nearby, elsewhere = np.sum(both_ways, axis=0) / 2
        if self._criteria.rewards_events:  # a pair that would score below 0 is no match
            elsewhere = min(elsewhere, match.score + match.distance)
        return float(np.fmax(elsewhere - nearby, 0))

    def _distances(self, fixed: TrackSegment, moved: TrackSegment) -> tuple[float, float]:
        """From `fixed` to the place of `moved`: on the more alike side nearby, and anywhere."""
        counts = self._tracks[fixed.track].weights[fixed.start : fixed.end].sum(axis=0)
        before, measure = self._before[moved.track], self._criteria.measure
        blocks = max(round((moved.end - moved.start) / self._block), 1)
        power = {"l2": 2, "cosine": 0}.get(measure, 1) * self._criteria.counts

        def usual(starts: Floats) -> float:
            firsts = np.rint(starts).astype(int)
            firsts = firsts[(firsts >= 0) & (firsts + blocks < len(before))]
            others = before[firsts + blocks] - before[firsts]
            others = others[2 * others.sum(axis=1) > counts.sum()]  # mostly seen
            return float(np.median(distances(measure, others, counts))) if len(others) else np.nan

        earlier, later = (
            usual(moved.start / self._block + way * blocks * _NEARBY) for way in (-1, 1)
        )
        anywhere = usual(np.linspace(0, len(before) - blocks - 1, _ELSEWHERE))
        return np.fmin(earlier, later) * counts.sum() ** power, anywhere * counts.sum() ** power

    def _counts_before_blocks(self, track: Track) -> Floats:
        counts = np.zeros((len(track.weights) // self._block + 2, track.weights.shape[1]))
        is_blocked = track.blocked_frames()
        for first, piece in pieces(track.weights):
            for part in range(0, len(piece), 4096):
                frames = first + np.arange(part, min(part + 4096, len(piece)))
                frames = frames[~is_blocked[frames]]
                np.add.at(counts, 1 + frames // self._block, piece[frames - first])
        return counts.cumsum(axis=0)[:-1]
