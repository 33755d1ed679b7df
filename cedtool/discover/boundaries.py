"""The candidates of one search under each value of `--boundaries`, and the choice among those."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from cedtool.core.effort import Effort
from cedtool.discover.chance.p_values import LEAST_P_VALUE, LEVEL, Judge
from cedtool.discover.copies import copies
from cedtool.discover.members import Member
from cedtool.discover.partial import held_events
from cedtool.discover.whole_events import (
    Events,
    bout_rewards,
    event_tracks,
    in_frames,
    ordered,
    ordered_rewards,
    still_shares,
)
from cedtool.engine.blocks import problem_of
from cedtool.engine.problem import Criteria, Match, Outcome
from cedtool.engine.segments import Track
from cedtool.segment.passages import disorder, passages
from cedtool.segment.trace import Trace

_OF_A_CYCLE = 0.65  # the minimum length that leaves room for quick cycles
# A cycle is a texture if it has fewer frames, or fits more often into the usual minimum length.
_FEWEST_IN_CYCLE, _MOST_LOWERED = 10, 5
_STEADY = 0.1  # unsteadiness below which nothing but events is tried
_SOME_REST = 0.1  # a still share; with more, clear events count against passages
_UNBROKEN = 0.4  # what events leave unexplained where the movement has no places to cut
_CLEAR_SCORE = 0.35  # of the best pair of events; a lower one is no rival to passages
_NEAR_COPY = 0.15  # Hellinger distance


def solved(
    tracks: Sequence[Track], criteria: Criteria, fewest: int | None, effort: Effort
) -> Outcome:
    if fewest:
        return held_events(tracks, criteria, fewest, effort)
    parts = [[track] for track in tracks]
    return problem_of(parts, criteria, effort, repeats=len(tracks) == 1).solve(effort)


class CutRecordings:
    """The events of some recordings that are searched together, cut when first asked for."""

    def __init__(self, members: Sequence[Member], by_liveliness: bool, effort: Effort) -> None:
        self._members, self._by_liveliness, self._effort = members, by_liveliness, effort
        self._traces = [one.trace for one in members]
        self._judge = Judge([one.textures for one in members])
        self._ordered = list(map(replace, self._traces))  # their sums go when this search ends
        self._events: dict[str, list[Events]] = {}

    def events(self, boundaries: str) -> list[Events]:
        if boundaries not in self._events:
            traces = self._ordered
            if boundaries == "events":
                events = [one.bouts for one in self._members if one.bouts]
            elif boundaries == "passages":
                events = ordered(traces, passages(traces, self._effort), with_levels=True)
            else:
                events = ordered(traces, copies(traces), with_levels=False)
            self._events[boundaries] = events
        return self._events[boundaries]

    def search(
        self, boundaries: str, criteria: Criteria, fewest: int | None, effort: Effort
    ) -> Outcome:
        events, rewards = self.events(boundaries), None
        if not all(len(own.spans) for own in events):
            return Outcome([])
        if criteria.rewards_events and boundaries == "events":
            rewards = bout_rewards(self._traces, events, criteria.measure, self._by_liveliness)
        elif criteria.rewards_events:
            rewards = ordered_rewards(self._ordered, events)
        plain = replace(criteria, rewards_events=False)
        return in_frames(solved(event_tracks(events, rewards), plain, fewest, effort), events)

    def p_value(self, match: Match, boundaries: str) -> float:
        spans = [own.spans for own in self._events.get(boundaries, ())]
        return self._judge.p_value(match, boundaries, spans)

    def suited(self) -> str:
        """The boundaries that suit the content, whatever the other options.

        Events and passages are each judged by what they leave unexplained. If the better has no
        match above chance, an unmistakable copy takes over, or else the other one does.
        """
        if len(self._members) > 2:
            longest = sorted(self._members, key=lambda one: -one.trace.frames)[:2]
            return CutRecordings(longest, self._by_liveliness, self._effort).suited()
        unsteadiness = np.mean([one.unsteadiness for one in self._members])
        is_cyclic = all((one.cycle or 0) >= one.trace.min_length for one in self._members)
        if unsteadiness < _STEADY and not is_cyclic:
            return "events"
        best = cache(lambda name: self.search(name, Criteria(top=3), None, Effort()).matches)

        def is_real(name: str) -> bool:
            return any(self.p_value(match, name) <= LEVEL for match in best(name))

        score = best("events")[0].score if best("events") else 0.0
        is_clear = is_real("events") or np.mean(still_shares(self._traces)) > _SOME_REST
        unexplained = unsteadiness * (1 - score * is_clear)
        is_ordered = is_cyclic or self._disorder() < unexplained
        first, second = ("passages", "events") if is_ordered else ("events", "passages")
        if is_real(first) and (is_ordered or unexplained < _UNBROKEN):
            return first
        if is_ordered and score > _CLEAR_SCORE and is_real("events"):
            return "events"
        for copy in best("copies")[:1]:
            if copy.distance < _NEAR_COPY and self.p_value(copy, "copies") <= LEAST_P_VALUE:
                return "copies"
        is_weak = not (is_ordered or score > _CLEAR_SCORE or is_real("events"))
        return second if not best(first) or (is_weak and is_real("passages")) else first

    def length_for_cycles(self) -> int | None:
        """A lower minimum length, where single cycles are too brief and no bouts of them recur."""
        least, cycles = self._traces[0].min_length, [one.cycle or 0 for one in self._members]
        if not max(_FEWEST_IN_CYCLE, least / _MOST_LOWERED) <= min(cycles) < least / _OF_A_CYCLE:
            return None
        if (
            len(self._members) <= 2
            and np.mean([one.unsteadiness for one in self._members]) < _STEADY
        ):
            bouts = self.search("events", Criteria(top=1), None, Effort()).matches
            if bouts and self.p_value(bouts[0], "events") <= LEVEL:
                return None
        return round(_OF_A_CYCLE * min(cycles))

    def _disorder(self) -> float:
        traces = list(map(Trace.excerpt, self._ordered))
        if traces == self._ordered:
            return disorder(traces, [own.spans for own in self.events("passages")])
        return disorder(traces, passages(traces, self._effort))
