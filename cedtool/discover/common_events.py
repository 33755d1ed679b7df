"""`discover ced`: the events that recordings share, or that one repeats."""

import itertools
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from cedtool.core.columns import some_of
from cedtool.core.effort import About, Effort, cluster, in_parallel, one_blas_thread
from cedtool.core.errors import UsageError
from cedtool.core.lengths import EVENT_RANGE, SEGMENT_RANGE, Lengths
from cedtool.core.recording import Recording
from cedtool.discover.boundaries import CutRecordings, solved
from cedtool.discover.chance.p_values import LEVEL
from cedtool.discover.many_recordings import fewest_holders, warn_if_slow, with_holders
from cedtool.discover.match_table import match_table
from cedtool.discover.members import FRAMES_AT_ONCE, Member, WordedStudy, held_at_once
from cedtool.discover.nearest_limit import name_nearest_limit
from cedtool.discover.options import DiscoverCed
from cedtool.discover.run import SearchRun, criteria_of
from cedtool.discover.whole_events import still_shares
from cedtool.engine.problem import Criteria, Outcome
from cedtool.words.wording import are_given_words

_log = logging.getLogger(__name__)

_STATED = {
    "events": "whole events, by what happens in them",
    "passages": "passages or cycles, phase by phase",
    "copies": "stretches that recur frame for frame",
}


Group = tuple[int, ...]


class SearchResult(NamedTuple):
    boundaries: str
    outcome: Outcome
    p_values: list[float]


@dataclass(frozen=True)
class _Searches:
    """With a `study`, of any segments of its words. Without `boundaries`, each chooses its own."""

    member: Callable[[int], Member]
    recordings: Sequence[Recording]
    lengths: Lengths
    study: WordedStudy | None
    boundaries: str | None
    fewest: int | None
    by_liveliness: bool

    def of_all(
        self, groups: Sequence[Group], criteria: Criteria, effort: Effort
    ) -> list[SearchResult]:
        search = partial(self._of_one, criteria)
        if not (workers := cluster()):
            return in_parallel(search, groups, effort)
        # In square blocks of pairs, so that a worker needs few recordings at a time.
        side = held_at_once(self.recordings)
        order = sorted(groups, key=lambda group: [at // side for at in group])
        names = [[self.recordings[at].name for at in group] for group in order]
        given = "searches", self.lengths, self.boundaries, self.fewest, astuple(criteria)
        found = dict(zip(order, workers(search, order, effort, About(given, names)), strict=True))
        return [found[group] for group in groups]

    def _of_one(self, criteria: Criteria, group: Group, effort: Effort) -> SearchResult:
        candidates = CutRecordings([*map(self.member, group)], self.by_liveliness, effort)
        boundaries = self.boundaries or candidates.suited()
        if self.study:
            outcome = solved([*map(self.study.track, group)], criteria, self.fewest, effort)
            self.study.make_room()
        else:
            outcome = candidates.search(boundaries, criteria, self.fewest, effort)
        judged = outcome.matches if criteria.rewards_events else []
        return SearchResult(
            boundaries, outcome, [candidates.p_value(one, boundaries) for one in judged]
        )


def common_events(options: DiscoverCed) -> pd.DataFrame:
    run, wanted = SearchRun(options, options), criteria_of(options)
    recordings = run.load(options.inputs, run.reading)
    if options.all_pairs and len(recordings) < 2:
        raise UsageError("--all-pairs needs two or more recordings. Give more, or leave it out.")
    size = 2 if options.all_pairs else len(recordings)
    groups = list(itertools.combinations(range(len(recordings)), size))
    is_quantized, is_judged = not are_given_words(recordings[0], options), wanted.rewards_events
    given = options.boundaries or (None if is_judged and is_quantized else "any")
    lengths = run.lengths(recordings, reach=SEGMENT_RANGE if given == "any" else EVENT_RANGE)
    fewest = fewest_holders(options, size, is_exact_by_default=given == "any")
    by_size = sorted(recordings, key=lambda one: -one.clock.frames)
    if given == "any" and not fewest:
        warn_if_slow([one.clock.frames for one in by_size[:size]], lengths)
    others = sum(one.clock.frames for one in by_size[size:])
    held = 2 * held_at_once(recordings) if cluster() else len(recordings)
    run.plan(
        "segments" if given == "any" else "events",
        by_size[:size],
        lengths,
        size if fewest and given == "any" else len(groups),
        kept_frames=min(others, FRAMES_AT_ONCE),
        traced_frames=sum(one.clock.frames for one in by_size[: max(size, held)]),
    )

    with one_blas_thread():
        study = WordedStudy(run, recordings, lengths)
        codebook = study.codebook
        with run.searching(wanted.top and wanted.top * len(groups)) as effort:
            member = study.members(given in (None, "events"), is_judged or given != "any", effort)
            if not options.all_pairs:
                members = [*map(member, groups[0])]
                if not (given or options.min_length) and (
                    least := CutRecordings(members, is_quantized, effort).length_for_cycles()
                ):
                    members = [one.with_min_length(least) for one in members]
                    lengths, given = replace(lengths, least=least), "passages"
                member = members.__getitem__
            run.state([lengths])
            searches = _Searches(
                member,
                recordings,
                lengths,
                study if given == "any" else None,
                given,
                fewest,
                is_quantized,
            )
            del study  # events need its words no more
            results = searches.of_all(groups, wanted, effort)
            if all(one.outcome.finished and not one.outcome.matches for one in results):
                quiet = replace(effort, on_match=lambda _count: None)
                name_nearest_limit(
                    wanted, lambda own: [one.outcome for one in searches.of_all(groups, own, quiet)]
                )
    searched = [[recordings[index] for index in group] for group in groups]
    table = match_table(
        zip((run.count(one.outcome).matches for one in results), searched, strict=True)
    )
    chosen = Counter(one.boundaries for one in results)
    if len(chosen) == 1:
        run.chosen["boundaries"] = results[0].boundaries
    for boundaries, count in () if options.boundaries or given == "any" else chosen.items():
        where = f" in {count} of the pairs" * (len(chosen) > 1)
        _log.info("Compared %s%s (--boundaries %s).", _STATED[boundaries], where, boundaries)
    still = (
        _stated_stillness(map(member, range(len(recordings))), recordings) if is_judged else None
    )
    if is_judged:
        p_values = _p_values(results, searched)
        table = table.assign(above_chance=p_values <= LEVEL, p_value=p_values)
    run.chosen["min_recordings"] = fewest
    table = with_holders(table) if fewest else table
    return run.finish(table, recordings, codebook=codebook, still_share=still)


def _stated_stillness(
    members: Iterable[Member], recordings: Sequence[Recording]
) -> dict[str, float]:
    """Of each recording's searched time. Says them."""
    each = zip(recordings, still_shares(one.trace for one in members), strict=True)
    shares = {recording.name: round(share, 3) for recording, share in each}
    stillest = sorted(shares, key=lambda name: -shares[name])
    _log.info(
        "Time spent still: %s.", some_of([f"{shares[one]:.0%} of {one}" for one in stillest], 4)
    )
    return shares


def _p_values(results: Sequence[SearchResult], groups: Sequence[Sequence[Recording]]) -> np.ndarray:
    """Of each row. Says so where no match of a search is above chance."""
    rows, barren = [], []
    for (_, outcome, p_values), group in zip(results, groups, strict=True):
        rows += [
            p for p, match in zip(p_values, outcome.matches, strict=True) for _ in match.segments
        ]
        if p_values and min(p_values) > LEVEL:
            barren.append(" and ".join(one.name for one in group))
    if barren:
        _log.warning(
            "No match is better than chance in %s: %s. Their rows have above_chance false.",
            some_of(barren, 4),
            "nothing seems to repeat, or nothing happens"
            if len(groups[0]) == 1
            else "they seem to have no event in common, or nothing happens in them",
        )
    return np.array(rows, float)
