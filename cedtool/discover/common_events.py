"""`discover ced`: the events that recordings share, or that one repeats."""

import itertools
import logging
from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from cedtool.core.arrays import Bools, Ints
from cedtool.core.columns import some_of
from cedtool.core.effort import Effort, in_parallel, in_turn
from cedtool.core.errors import InputError, UsageError
from cedtool.core.lengths import EVENT_RANGE, SEGMENT_RANGE
from cedtool.discover.chance import JudgedMatch, judged, restlessness
from cedtool.discover.cutting import compile_cutting, cut
from cedtool.discover.cycles import cycles_of
from cedtool.discover.many_recordings import fewest_holders, warn_if_slow, with_holders
from cedtool.discover.match_table import match_table
from cedtool.discover.memory_plan import Kind
from cedtool.discover.options import DiscoverCed
from cedtool.discover.partial import held_events
from cedtool.discover.run import SearchRun, criteria_of
from cedtool.discover.search_many import FRAMES_AT_ONCE, Group, search_many
from cedtool.discover.whole_events import event_tracks, in_frames, lively_tracks
from cedtool.engine.blocks import problem_of
from cedtool.engine.problem import Criteria, Outcome
from cedtool.engine.segments import Track
from cedtool.words.wording import are_given_words

_log = logging.getLogger(__name__)

_UNBROKEN = 0.75  # restlessness
_WITHOUT_RESTS = 0.5  # restlessness; between rests, the action is the event and not the cycle
_BRIEF = 20  # minimum lengths; all segments of this much are searched in a moment


def common_events(options: DiscoverCed) -> pd.DataFrame:
    run, wanted = SearchRun(options, options), criteria_of(options)
    all_pairs, boundaries = options.all_pairs, options.boundaries
    recordings = run.load(options.inputs, run.reading)
    if all_pairs and len(recordings) < 2:
        raise UsageError("--all-pairs needs two or more recordings. Give more, or leave it out.")
    groups = list(itertools.combinations(recordings, 2)) if all_pairs else [tuple(recordings)]
    is_quantized = not are_given_words(recordings[0], options)
    is_judged = wanted.rewards_events
    chosen = (
        "any"
        if boundaries == "any" or not (boundaries or (is_judged and is_quantized))
        else "events"
    )
    reach = EVENT_RANGE if chosen == "events" else SEGMENT_RANGE
    lengths = [run.lengths(group, reach=reach) for group in groups]
    frames = [one.clock.frames for one in groups[0]]
    fewest = fewest_holders(options, len(frames), is_exact_by_default=chosen == "any")
    if chosen == "any" and not fewest:
        warn_if_slow(frames, lengths[0])
    sizes = [sum(one.clock.frames for one in group) for group in groups]
    kind: Kind = "events" if chosen == "events" else "segments"
    largest = int(np.argmax(sizes))
    waiting = min(FRAMES_AT_ONCE, sum(sizes) - sizes[largest])
    searches = len(frames) if fewest and chosen == "any" else len(groups)
    run.plan(kind, groups[largest], lengths[largest], searches, kept_frames=waiting)

    unbroken: list[bool] = []  # threads append to this
    cycles: list[Ints] = []

    def solve(tracks: Sequence[Track], criteria: Criteria, effort: Effort) -> Outcome:
        if fewest:
            return held_events(tracks, criteria, fewest, effort)
        parts = [[track] for track in tracks]
        return problem_of(parts, criteria, effort, repeats=len(tracks) == 1).solve(effort)

    def solve_whole(tracks: Sequence[Track], events: Sequence[Ints], effort: Effort) -> Outcome:
        whole, criteria = event_tracks(tracks, events, wanted, is_quantized)
        return in_frames(solve(whole, criteria, effort), events)

    def events_of(tracks: Sequence[Track], effort: Effort) -> list[Ints]:
        # With little memory, it holds the sums of one track at a time.
        return (in_turn if run.wording.frames_at_once else in_parallel)(cut, tracks, effort)

    def search(tracks: Sequence[Track], effort: Effort) -> Outcome:
        events = events_of(tracks, effort) if is_judged or chosen == "events" else []
        if not all(map(len, events)):  # a recording has no allowed segment
            return Outcome([])
        is_free = chosen == "events" and not boundaries and not fewest
        own = _cycles(tracks, events) if is_free else None
        if boundaries == "cycles" and (len(tracks) > 1 or (own := cycles_of(tracks[0])) is None):
            raise InputError(
                f"{recordings[0].where}: --boundaries cycles takes one recording with two or more "
                "clear cycles. Leave it out."
            )
        if own is not None:
            cycles.append(own)
            return judged(solve_whole(tracks, [own], effort), tracks, events, are_cycles=True)
        if boundaries == "lively" or (is_free and _is_unbroken(tracks, events)):
            unbroken.append(True)
            lively = lively_tracks(tracks, events, wanted.measure)
            outcome = solve(lively, wanted, effort)
        elif chosen == "events":
            outcome = solve_whole(tracks, events, effort)
        else:
            outcome = solve(tracks, wanted, effort)
        return judged(outcome, tracks, events) if is_judged else outcome

    if is_judged or chosen == "events":
        compile_cutting()
    with threadpool_limits(1):  # the same digits on any number of cores
        outcomes, codebook = search_many(run, wanted.top, groups, lengths, search)
    if cycles:
        _log.info(
            "The movement is cyclic, so its %d whole cycles were compared (--boundaries cycles).",
            len(cycles[0]),
        )
    if unbroken:
        which = f"In {len(unbroken)} of the pairs the" if all_pairs else "The"
        _log.info(
            "%s movement has no clear breaks, so all segments were searched (--boundaries lively).",
            which,
        )
    table = match_table(zip((outcome.matches for outcome in outcomes), groups, strict=True))
    if is_judged:
        table["above_chance"] = _verdicts(outcomes, groups)
    if not unbroken or len(unbroken) == len(groups):
        run.chosen["boundaries"] = "cycles" if cycles else "lively" if unbroken else chosen
    run.chosen["min_recordings"] = fewest
    return run.finish(with_holders(table) if fewest else table, recordings, codebook=codebook)


def _is_unbroken(tracks: Sequence[Track], events: Sequence[Ints]) -> bool:
    """Whether the cuts have nothing to go by, as in a clip of dancing, or leave no two events."""
    if sum(map(len, events)) < 2:
        return True
    return _is_brief(tracks) and restlessness(tracks, events) > _UNBROKEN


def _cycles(tracks: Sequence[Track], events: Sequence[Ints]) -> Ints | None:
    """The whole cycles of one brief recording that repeats a movement without rests."""
    if len(tracks) == 1 and _is_brief(tracks) and restlessness(tracks, events) > _WITHOUT_RESTS:
        return cycles_of(tracks[0])
    return None


def _is_brief(tracks: Sequence[Track]) -> bool:
    return len(tracks) <= 2 and all(len(one.weights) <= _BRIEF * one.min_length for one in tracks)


def _verdicts(outcomes: Sequence[Outcome], groups: Sequence[Group]) -> Bools:
    """Whether each row is above chance. Says so where no match of a search is."""
    verdicts, barren = [], []
    for outcome, group in zip(outcomes, groups, strict=True):
        matches = cast("list[JudgedMatch]", outcome.matches)
        verdicts += [match.above_chance for match in matches for _ in match.segments]
        if matches and not any(match.above_chance for match in matches):
            barren.append(" and ".join(one.name for one in group))
    if barren:
        _log.warning(
            "No match is better than chance in %s: %s. Their rows have above_chance false.",
            some_of(barren, 4),
            "nothing seems to repeat, or nothing happens"
            if len(groups[0]) == 1
            else "they seem to have no event in common, or nothing happens in them",
        )
    return np.array(verdicts, bool)
