"""Synchrony in the sessions of a study, each tested against chance."""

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
from cedtool.synchrony.coverage import CHANCE_SHARE, Shares, chance_cutoff, pair_shares
from cedtool.synchrony.surrogates import Choice

_PILOTS = 7  # searches that set the cutoff
_MOST_FOR_SHARES = 39  # surrogates

Pair = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Chance:
    """A session against its surrogates. Matches that score `cutoff` count as time in synchrony."""

    p_values: Floats
    effect_sizes: Floats
    best_scores: list[float]  # minus infinity for a surrogate with no match
    cutoff: float
    shares: dict[Pair, float]
    share_p_values: dict[Pair, float]


@dataclass(frozen=True, eq=False)
class Synchrony:
    outcome: Outcome
    shares: dict[Pair, Shares]
    chance: Chance | None = None


@dataclass(frozen=True, eq=False)
class Study:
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

    def described(self, session: int, effort: Effort) -> Synchrony:
        """The matches of a session, and the time that they cover."""
        found = self.search(session, effort)
        return Synchrony(found.outcome, self.shares(session, found, -np.inf))

    def held_by(self, fewest: int, session: int, effort: Effort) -> Synchrony:
        """The same for matches that may leave out all but `fewest` of the recordings."""
        tracks, time, shares = self.tracks(session), self.times[session], {}
        observed = self.observed(session)
        outcome = held_events(tracks, self.criteria, fewest, effort, self.max_lag)
        for pair in itertools.combinations(range(self.size), 2):
            both = [
                replace(match, segments=own)
                for match in outcome.matches
                if len(own := tuple(one for one in match.segments if one.track in pair)) == 2
            ]
            offsets = np.array([tracks[role].first_frame - time.start for role in pair])
            shares[pair] = pair_shares(listing_of(Outcome(both), offsets), -np.inf, observed, 0, 1)
        return Synchrony(outcome, shares)

    def shares(self, session: int, listing: Listing, cutoff: float) -> dict[Pair, Shares]:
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

    def __init__(self, study: Study, count: int, with_partners: bool, seed: int) -> None:
        self._study, self._count, self._seed = study, count, seed
        self._groups: list[list[Choice]] = []
        if with_partners:
            rng = np.random.default_rng(seed)
            self._groups = surrogates.false_groups(len(study.times), study.size, count, rng)
        self._known: dict[tuple[Choice, int], Listing] = {}  # by group and length
        self._bounds, self._finished = 0, True

    def of(self, session: int, effort: Effort) -> Synchrony:
        """`effort.on_match` is told of each surrogate."""
        study, observed = self._study, self._study.observed(session)
        tracks, silent = study.tracks(session), replace(effort, on_match=lambda _count: None)
        found = study.search(session, silent)
        self._bounds, self._finished = found.outcome.bounds_evaluated, found.outcome.finished
        choices: list[Choice | None] = [None, *self._choices(session, tracks)]
        cutoff = study.criteria.min_score
        if cutoff is None:
            enough = math.ceil(CHANCE_SHARE * max(observed.sum(), 1) / tracks[0].min_length)
            pilots = self._searched(session, choices[:_PILOTS], silent, top=enough)
            cutoff = chance_cutoff(list(pilots.values()) or [found], observed)
        # A best match is cheap. Whole lists are for the shares, and for what lies behind a real
        # match that a shift finds again.
        lists = self._searched(session, choices[1:], effort, top=1)
        for_shares = list(lists)[:_MOST_FOR_SHARES]
        deeper = [
            choice
            for choice, one in lists.items()
            if one.floor >= cutoff
            and (choice in for_shares or (not self._groups and surrogates.finds_again(one, found)))
        ]
        whole = self._searched(session, [None, *deeper], silent, cutoff=cutoff)
        real = whole.pop(None, found)
        lists |= whole
        listings = list(lists.values())

        tested = surrogates.against_chance(found, listings, same_recordings=not self._groups)
        best_scores = [float(one.scores.max(initial=-np.inf)) for one in listings]
        shares = study.shares(session, real, cutoff)
        others = [
            study.shares(session, lists[choice], cutoff)
            for choice in for_shares
            if choice in whole or choice not in deeper
        ]
        means, p_values = {}, {}
        for pair, own in shares.items() if others else ():
            by_chance = np.array([one[pair].synchrony for one in others])
            means[pair] = float(by_chance.mean())
            p_values[pair] = surrogates.p_value_of(by_chance >= own.synchrony - TOLERANCE)
        outcome = Outcome(found.outcome.matches, self._finished, self._bounds)
        return Synchrony(outcome, shares, Chance(*tested, best_scores, cutoff, means, p_values))

    def _choices(self, session: int, tracks: Sequence[Track]) -> list[Choice]:
        if self._groups:
            return self._groups[session]
        period, rng = circle_of(tracks, self._study.max_lag), np.random.default_rng(self._seed)
        return surrogates.circular_shifts(len(tracks), period, tracks[0].step, self._count, rng)

    def _searched(
        self,
        session: int,
        choices: Sequence[Choice | None],
        effort: Effort,
        top: int | None = None,
        cutoff: float = -np.inf,
    ) -> dict[Choice | None, Listing]:
        """The searches that finish in time. None is the session as it is."""
        if not choices:
            return {}
        study, frames = self._study, len(self._study.times[session])
        criteria = replace(study.criteria, top=top, min_score=cutoff if cutoff > -np.inf else None)
        band = Band(study.tracks(session), criteria, study.max_lag, effort)

        def search(choice: Choice | None, share: Effort) -> Listing | None:
            if share.is_late():
                return None
            share = replace(share, on_match=lambda _count: None)
            if choice is None or not self._groups:
                listing = band.solve(share, choice)
            elif (known := self._known.get((choice, frames))) and (
                len(known.scores) >= top if top else known.floor < cutoff
            ):
                listing = replace(known, outcome=Outcome([]))
            else:
                listing = self._false_band(choice, frames, criteria, share).solve(share)
                if listing.outcome.finished:
                    self._known[choice, frames] = listing
            effort.on_match(choice is not None)
            return listing

        lists, listings = {}, (cluster() or in_parallel)(search, choices, effort)
        for choice, listing in zip(choices, listings, strict=True):
            self._bounds += listing.outcome.bounds_evaluated if listing else 0
            if listing and listing.outcome.finished:
                lists[choice] = listing
        self._finished &= len(lists) == len(choices)
        return lists

    def _false_band(self, group: Choice, frames: int, criteria: Criteria, effort: Effort) -> Band:
        study = self._study
        tracks = [study.track_of(session, role) for role, session in enumerate(group)]
        background = np.sum([word_counts(one.weights) for one in tracks], axis=0)
        fitted = [
            _fitted(track, study.times[session], frames)
            for track, session in zip(tracks, group, strict=True)
        ]
        return Band(fitted, criteria, study.max_lag, effort, background)


def _fitted(track: Track, time: range, frames: int) -> Track:
    """The shared time, cut or repeated to `frames`, as a longer search finds better matches."""
    places = np.arange(frames)
    own = time.start - track.first_frame + places % len(time)
    excluded = (places % len(time) == 0) & (places > 0)  # no match spans a seam
    if track.excluded is not None:
        excluded |= track.excluded[own]
    return replace(track, weights=track.weights[own], excluded=excluded, first_frame=0)
