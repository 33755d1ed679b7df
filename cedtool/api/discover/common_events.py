"""`discover ced`: the events that recordings share, or that one repeats."""

import itertools
import logging
from collections.abc import Sequence
from typing import Unpack, cast

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from cedtool.api.columns import some_of
from cedtool.api.discover.many_recordings import check_request, fewest_holders, with_holders
from cedtool.api.discover.memory_plan import Kind
from cedtool.api.discover.options import DiscoverOptions
from cedtool.api.discover.run import SearchRun
from cedtool.api.discover.search_many import FRAMES_AT_ONCE, Group, search_many
from cedtool.api.inputs import Inputs
from cedtool.api.lengths import EVENT_RANGE, SEGMENT_RANGE
from cedtool.api.match_table import match_table
from cedtool.api.word_options import are_given_words
from cedtool.core.arrays import Bools, Ints
from cedtool.core.errors import UsageError
from cedtool.core.options import one_of
from cedtool.core.parts import elsewhere
from cedtool.core.read_options import PathName
from cedtool.core.recording import Recording, Words
from cedtool.search.blocks import problem_of
from cedtool.search.chance import JudgedMatch, judged, restlessness
from cedtool.search.cutting import compile_cutting, cut
from cedtool.search.cycles import cycles_of
from cedtool.search.effort import Effort, in_parallel
from cedtool.search.engine.segments import Track
from cedtool.search.partial import held_events
from cedtool.search.problem import Criteria, Outcome
from cedtool.search.whole_events import event_tracks, in_frames, lively_tracks

_log = logging.getLogger(__name__)

_BOUNDARIES = ("events", "any")
_UNBROKEN = 0.75  # restlessness
_WITHOUT_RESTS = 0.5  # restlessness; between rests, the action is the event and not the cycle
_BRIEF = 20  # minimum lengths; all segments of this much are searched in a moment


def discover_ced(
    inputs: Inputs,
    *,
    output: PathName | None = None,
    all_pairs: bool = False,
    boundaries: str | None = None,
    min_recordings: int | None = None,
    exact: bool = False,
    **options: Unpack[DiscoverOptions],
) -> pd.DataFrame:
    """The events common to all `inputs`, or the repeats of a single one, as a match table.

    `boundaries` is "events" to match each recording's whole events, or "any" for all segments: the
    default for the objective "distance", for `as_words` and for one brief, unbroken movement.
    With `all_pairs`, each pair of inputs is searched as if it were alone. With `min_recordings`,
    events are ranked by how many inputs hold them, and not proven best; five or more long inputs
    get that too, unless `exact`. The table's `attrs["cedtool"]` holds its provenance, and
    `attrs["stats"]` the search's time and work.
    """
    run = SearchRun("ced", options, DiscoverOptions.__optional_keys__, output)
    check_request(min_recordings, exact, all_pairs)
    chosen = boundaries and one_of(boundaries, _BOUNDARIES, "--boundaries")
    recordings: Sequence[Recording | Words] = run.load(inputs)
    if all_pairs and len(recordings) < 2:
        raise UsageError("--all-pairs needs two or more recordings. Give more, or leave it out.")
    groups = list(itertools.combinations(recordings, 2)) if all_pairs else [tuple(recordings)]
    is_quantized = not are_given_words(recordings[0], run.options)
    is_judged = run.criteria.rewards_events
    chosen = chosen or ("events" if is_judged and is_quantized else "any")
    reach = EVENT_RANGE if chosen == "events" else SEGMENT_RANGE
    lengths = [run.lengths(group, reach=reach) for group in groups]
    frames = [one.clock.frames for one in groups[0]]
    fewest = fewest_holders(min_recordings, exact, frames, lengths[0], is_cut=chosen == "events")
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
        whole, criteria = event_tracks(tracks, events, run.criteria, is_quantized)
        return in_frames(solve(whole, criteria, effort), events)

    def events_of(tracks: Sequence[Track], effort: Effort) -> list[Ints]:
        if not run.wording.frames_at_once:
            return in_parallel(cut, tracks, effort)
        shared = elsewhere(lambda index: cut(tracks[index], effort), range(len(tracks)))
        return shared or [cut(track, effort) for track in tracks]  # the sums of one at a time

    def search(tracks: Sequence[Track], effort: Effort) -> Outcome:
        events = events_of(tracks, effort) if is_judged or chosen == "events" else []
        if not all(map(len, events)):  # a recording has no allowed segment
            return Outcome([])
        is_free = chosen == "events" and not boundaries and not fewest
        if is_free and (own := _cycles(tracks, events)) is not None:
            cycles.append(own)
            return judged(solve_whole(tracks, [own], effort), tracks, events, are_cycles=True)
        if is_free and _is_unbroken(tracks, events):
            unbroken.append(True)
            lively = lively_tracks(tracks, events, run.criteria.measure)
            outcome = solve(lively, run.criteria, effort)
        elif chosen == "events":
            outcome = solve_whole(tracks, events, effort)
        else:
            outcome = solve(tracks, run.criteria, effort)
        return judged(outcome, tracks, events) if is_judged else outcome

    if is_judged or chosen == "events":
        compile_cutting()
    with threadpool_limits(1):  # the same digits on any number of cores
        outcomes, codebook = search_many(run, groups, lengths, search)
    if cycles:
        _log.info("The movement is cyclic, so its %d whole cycles were compared.", len(cycles[0]))
    if unbroken:
        which = f"In {len(unbroken)} of the pairs the" if all_pairs else "The"
        _log.info("%s movement has no clear breaks, so all segments were searched.", which)
    table = match_table(zip((outcome.matches for outcome in outcomes), groups, strict=True))
    if is_judged:
        table["above_chance"] = _verdicts(outcomes, groups)
    own = {"all_pairs": all_pairs, "boundaries": chosen, "min_recordings": fewest}
    return run.finish(with_holders(table) if fewest else table, recordings, own, codebook=codebook)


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
