"""The search for moments of synchrony in each session of a study, and in its surrogates."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cedtool.core.arrays import Bools, Floats
from cedtool.core.effort import Effort, cluster, in_parallel
from cedtool.core.lazy_weights import word_counts
from cedtool.discover.partial import held_events
from cedtool.engine.objective import TOLERANCE
from cedtool.engine.problem import Criteria, Outcome
from cedtool.engine.segments import Track
from cedtool.synchrony import surrogates
from cedtool.synchrony.band import Band, Listing, circle_of, listing_of
from cedtool.synchrony.coupling import p_value_of
from cedtool.synchrony.coverage import CHANCE_SHARE, Shares, chance_cutoff, pair_shares
from cedtool.synchrony.surrogates import Surrogate
from cedtool.synchrony.surroundings import Aligner, Trends

_SEARCHES_FOR_CUTOFF = 7  # their median sets the score from which a match counts in the shares
_SURROGATES_FOR_SHARES = 39  # each needs a whole list of matches, which is slow

Roles = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Chance:
    """A session against its surrogates. Matches that score `cutoff` count as time in synchrony."""

    null: str
    tested_scores: Floats
    p_values: Floats
    effect_sizes: Floats
    best_scores: list[float]  # minus infinity for a surrogate with no match
    cutoff: float
    shares: dict[Roles, tuple[float, float]]  # the surrogates' mean, and the real one's p-value


@dataclass(frozen=True, eq=False)
class Moments:
    """One session's matches, with the lag of each segment after its match's first, in frames.

    `earliest` has the track that is clearly first in each match, and `leads` each `clear_lead`.
    """

    outcome: Outcome
    lags: list[list[int]]
    earliest: list[int | None]
    shares: dict[Roles, Shares]
    leads: dict[Roles, int]
    shared_frames: int
    chance: Chance | None = None


@dataclass(frozen=True, eq=False)
class SessionStudy:
    """`track_of(session, role)` is asked only for the tracks that are being searched.

    `times` holds the shared time of each session.
    """

    track_of: Callable[[int, int], Track]
    times: Sequence[range]
    size: int
    criteria: Criteria
    max_lag: int

    def tracks(self, session: int) -> list[Track]:
        return [self.track_of(session, role) for role in range(self.size)]

    def search(self, session: int, effort: Effort) -> Listing:
        return Band(self.tracks(session), self.criteria, self.max_lag, effort).solve(effort)

    def described(self, session: int, effort: Effort) -> Moments:
        """The matches of a session, and the time that they cover."""
        found, aligner = self.search(session, effort), self.aligner(session)
        shares = self.shares(session, self.aligned(found, aligner), -np.inf)
        return self.moments(session, found.outcome, shares, aligner)

    def aligner(self, session: int) -> Aligner:
        return Aligner(self.tracks(session), self.max_lag)

    def aligned(self, listing: Listing, aligner: Aligner) -> Listing:
        """With the lags of the aligned words, in place of those between the starts."""
        lags = [aligner.aligned(match.segments)[0] for match in listing.outcome.matches]
        return replace(listing, lags=np.array(lags, np.int64).reshape(-1, self.size))

    def moments(
        self, session: int, outcome: Outcome, shares: dict[Roles, Shares], aligner: Aligner
    ) -> Moments:
        aligned = [aligner.aligned(match.segments) for match in outcome.matches]
        leads = {pair: own.clear_lead(aligner.session_lag(*pair)) for pair, own in shares.items()}
        lags, earliest = [one[0] for one in aligned], [one[1] for one in aligned]
        return Moments(outcome, lags, earliest, shares, leads, len(self.times[session]))

    def held_by(self, fewest: int, session: int, effort: Effort) -> Moments:
        """The same for matches that may leave out all but `fewest` of the recordings."""
        tracks, time, shares = self.tracks(session), self.times[session], {}
        observed, aligner = self.observed(session), self.aligner(session)
        outcome = held_events(tracks, self.criteria, fewest, effort, self.max_lag)
        lags = [aligner.aligned(match.segments)[0] for match in outcome.matches]
        for pair in itertools.combinations(range(self.size), 2):
            both, their_lags = [], []
            for match, own in zip(outcome.matches, lags, strict=True):
                places = [at for at, one in enumerate(match.segments) if one.track in pair]
                if len(places) == 2:
                    both.append(replace(match, segments=tuple(match.segments[at] for at in places)))
                    their_lags.append([own[at] for at in places])
            offsets = np.array([tracks[role].first_frame - time.start for role in pair])
            listing = replace(
                listing_of(Outcome(both), offsets), lags=np.reshape(their_lags, (-1, 2))
            )
            shares[pair] = pair_shares(listing, -np.inf, observed, 0, 1)
        return self.moments(session, outcome, shares, aligner)

    def shares(self, session: int, listing: Listing, cutoff: float) -> dict[Roles, Shares]:
        observed, pairs = self.observed(session), itertools.combinations(range(self.size), 2)
        return {pair: pair_shares(listing, cutoff, observed, *pair) for pair in pairs}

    def observed(self, session: int) -> Bools:
        """The frames of the shared time that no recording lacks or excludes."""
        time = self.times[session]
        observed = np.ones(len(time), bool)
        for track in self.tracks(session):
            blocked = track.blocked_frames()[time.start - track.first_frame :]
            observed &= ~blocked[: len(time)]
        return observed


class ChanceTest:
    """Reruns each session's search on up to `count` circular shifts or false groups."""

    def __init__(self, study: SessionStudy, count: int, with_partners: bool, seed: int) -> None:
        self._study, self._count, self._seed = study, count, seed
        self._groups: list[list[Surrogate]] = []
        if with_partners:
            rng = np.random.default_rng(seed)
            self._groups = surrogates.false_groups(len(study.times), study.size, count, rng)
        self._known: dict[tuple[Surrogate, int], Listing] = {}  # by group and length
        self._bounds, self._finished = 0, True

    def of(self, session: int, effort: Effort) -> Moments:
        """`effort.on_match` is told of each surrogate."""
        study, observed = self._study, self._study.observed(session)
        tracks, silent = study.tracks(session), replace(effort, on_match=lambda _count: None)
        found = study.search(session, silent)
        self._bounds, self._finished = found.outcome.bounds_evaluated, found.outcome.finished
        wanted: list[Surrogate | None] = [None, *self._surrogates_of(session, tracks)]
        cutoff = study.criteria.min_score
        if cutoff is None:
            enough = math.ceil(CHANCE_SHARE * max(observed.sum(), 1) / tracks[0].min_length)
            first_few = self._searched(session, wanted[:_SEARCHES_FOR_CUTOFF], silent, top=enough)
            cutoff = chance_cutoff(list(first_few.values()) or [found], observed)
        # Most surrogates need only their best match. Whole lists are needed for the shares, and
        # where a shift's best match is a real one, which the step-down test sets aside.
        lists = self._searched(session, wanted[1:], effort, top=1)
        for_shares = list(lists)[:_SURROGATES_FOR_SHARES]
        deeper = [
            surrogate
            for surrogate, one in lists.items()
            if one.floor >= cutoff
            and (
                surrogate in for_shares or (not self._groups and surrogates.finds_again(one, found))
            )
        ]
        whole = self._searched(session, [None, *deeper], silent, cutoff=cutoff)
        real = whole.pop(None, found)
        lists |= whole
        listings = list(lists.values())

        aligner = study.aligner(session)
        tested, real = found.scores, study.aligned(real, aligner)
        if not self._groups:  # false partners have the trends that all sessions share
            trends = Trends(tracks, study.criteria)
            tested = trends.tested_scores(found.outcome.matches)
            real = replace(real, scores=trends.tested_scores(real.outcome.matches))
        tests = surrogates.against_chance(found, tested, listings, not self._groups)
        best_scores = [float(one.scores.max(initial=-np.inf)) for one in listings]
        shares = study.shares(session, real, cutoff)
        others = [
            study.shares(session, lists[surrogate], cutoff)
            for surrogate in for_shares
            if surrogate in whole or surrogate not in deeper
        ]
        tested_shares = {}
        for pair, own in shares.items() if others else ():
            by_chance = np.array([one[pair].synchrony for one in others])
            p_value = p_value_of(by_chance >= own.synchrony - TOLERANCE)
            tested_shares[pair] = float(by_chance.mean()), p_value
        outcome = Outcome(found.outcome.matches, self._finished, self._bounds)
        null = "partners" if self._groups else "shifts"
        chance = Chance(null, tested, *tests, best_scores, cutoff, tested_shares)
        return replace(study.moments(session, outcome, shares, aligner), chance=chance)

    def _surrogates_of(self, session: int, tracks: Sequence[Track]) -> list[Surrogate]:
        if self._groups:
            return self._groups[session]
        period, rng = circle_of(tracks, self._study.max_lag), np.random.default_rng(self._seed)
        return surrogates.circular_shifts(len(tracks), period, tracks[0].step, self._count, rng)

    def _searched(
        self,
        session: int,
        wanted: Sequence[Surrogate | None],
        effort: Effort,
        top: int | None = None,
        cutoff: float = -np.inf,
    ) -> dict[Surrogate | None, Listing]:
        """The searches that finish in time. None is the session as it is."""
        if not wanted:
            return {}
        study, frames = self._study, len(self._study.times[session])
        criteria = replace(study.criteria, top=top, min_score=cutoff if cutoff > -np.inf else None)
        band = Band(study.tracks(session), criteria, study.max_lag, effort)

        def search(surrogate: Surrogate | None, share: Effort) -> Listing | None:
            if share.is_late():
                return None
            share = replace(share, on_match=lambda _count: None)
            if surrogate is None or not self._groups:
                listing = band.solve(share, surrogate)
            elif (known := self._known.get((surrogate, frames))) and (
                len(known.scores) >= top if top else known.floor < cutoff
            ):
                listing = replace(known, outcome=Outcome([]))
            else:
                listing = self._false_band(surrogate, frames, criteria, share).solve(share)
                if listing.outcome.finished:
                    self._known[surrogate, frames] = listing
            effort.on_match(surrogate is not None)
            return listing

        lists, listings = {}, (cluster() or in_parallel)(search, wanted, effort)
        for surrogate, listing in zip(wanted, listings, strict=True):
            self._bounds += listing.outcome.bounds_evaluated if listing else 0
            if listing and listing.outcome.finished:
                lists[surrogate] = listing
        self._finished &= len(lists) == len(wanted)
        return lists

    def _false_band(
        self, group: Surrogate, frames: int, criteria: Criteria, effort: Effort
    ) -> Band:
        study = self._study
        tracks = [study.track_of(session, role) for role, session in enumerate(group)]
        background = np.sum([word_counts(one.weights) for one in tracks], axis=0)
        fitted = [
            _fitted(track, study.times[session], frames)
            for track, session in zip(tracks, group, strict=True)
        ]
        return Band(fitted, criteria, study.max_lag, effort, background)


def _fitted(track: Track, time: range, frames: int) -> Track:
    """The shared time, cut or repeated to `frames`: a longer surrogate would score higher."""
    places = np.arange(frames)
    own = time.start - track.first_frame + places % len(time)
    excluded = (places % len(time) == 0) & (places > 0)  # no match spans the start of a repeat
    if track.excluded is not None:
        excluded |= track.excluded[own]
    return replace(track, weights=track.weights[own], excluded=excluded, first_frame=0)
