"""`discover sd`: what people do together, who leads, and whether it is more than chance."""

import functools
import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Unpack

import pandas as pd

from cedtool.api.discover.common_clock import Placed, on_one_clock, time_in_common
from cedtool.api.discover.many_recordings import check_request, fewest_holders, with_holders
from cedtool.api.discover.options import DiscoverOptions
from cedtool.api.discover.run import Lengths, SearchRun
from cedtool.api.discover.sessions import checked_sessions, sessions_of
from cedtool.api.discover.synchrony_tables import (
    Finding,
    facts_of,
    note,
    summary_table,
    synchrony_table,
)
from cedtool.api.inputs import Inputs
from cedtool.api.word_source import WordSource
from cedtool.core.durations import Duration, describe_frames
from cedtool.core.errors import InputError, UsageError
from cedtool.core.options import one_of
from cedtool.core.parts import elsewhere
from cedtool.core.read_options import PathName
from cedtool.search.effort import in_parallel
from cedtool.search.engine.segments import Track
from cedtool.search.study import ChanceTest, Study
from cedtool.search.surrogates import false_groups_of_each

_log = logging.getLogger(__name__)

_MOST_SURROGATES = 100_000
_ENOUGH_SURROGATES = 19  # for a p-value of 0.05
_LAGS_PER_CIRCLE = 20
_FRAMES_KEPT = 400_000  # as words, between searches


@dataclass(frozen=True)
class _Plan:
    max_lag: Duration
    same_start: bool
    surrogates: int
    null: str | None
    fewest: int | None = None  # recordings in a match


def discover_sd(
    inputs: Inputs,
    *,
    max_lag: str,
    surrogates: int | None = None,
    null: str | None = None,
    sessions: int | str | None = None,
    same_start: bool = False,
    all_pairs: bool = False,
    min_recordings: int | None = None,
    exact: bool = False,
    output: PathName | None = None,
    summary: PathName | None = None,
    **options: Unpack[DiscoverOptions],
) -> pd.DataFrame:
    """The events that start within `max_lag` of each other in all recordings of a session.

    `lag_s` is a row's start minus that in the first recording. With `surrogates`, the search is
    rerun on that many "shifts" or false "partners" (`null`), for `p_value` and `effect_size`.
    `sessions` is "file", "folder", "one", or the number of consecutive recordings in each.
    `attrs["cedtool"]["sessions"]` has each pair's time in synchrony and leader, as has `summary`.
    """
    run = SearchRun("sd", options, DiscoverOptions.__optional_keys__, output, summary=summary)
    plan = _Plan(Duration.parse(max_lag, "--max-lag"), same_start, *_test(surrogates, null))
    check_request(min_recordings, exact, all_pairs)
    if min_recordings and plan.surrogates:
        raise UsageError(
            "--surrogates tests only the exact search, and not --min-recordings. "
            "Give --all-pairs to test each pair."
        )
    rule = checked_sessions(sessions)
    recordings = run.load(inputs)
    grouped = sessions_of(recordings, rule)
    size = len(grouped[0])
    if len(grouped) > 1:
        names = " + ".join(one.name for one in grouped[0])
        _log.info("%d sessions of %d recordings, like %s (--sessions).", len(grouped), size, names)
    casts = list(itertools.combinations(range(size), 2)) if all_pairs else [tuple(range(size))]
    studies = [
        on_one_clock([[session[role] for role in cast] for session in grouped], same_start)
        for cast in casts
    ]
    lengths = [run.lengths([one.even for session in study for one in session]) for study in studies]
    frames = [one.even.clock.frames for one in studies[0][0]]
    lag, exact = plan.max_lag.frames(lengths[0].fps), exact or plan.surrogates > 0
    plan = replace(plan, fewest=fewest_holders(min_recordings, exact, frames, lengths[0], lag))
    searched = [
        _search(run, study, own, plan, lengths if study is studies[0] else ())
        for study, own in zip(studies, lengths, strict=True)
    ]
    by_session = zip(*(findings for findings, _ in searched), strict=True)
    findings = [finding for session in by_session for finding in session]
    facts, codebooks = list(map(facts_of, findings)), {codebook for _, codebook in searched}
    note(facts)
    own = {
        "max_lag": max_lag,
        "surrogates": plan.surrogates,
        "null": plan.null,
        "sessions": rule,
        "same_start": same_start,
        "all_pairs": all_pairs,
        "min_recordings": plan.fewest,
    }
    table = synchrony_table(findings, is_tested=plan.surrogates > 0)
    return run.finish(
        with_holders(table) if plan.fewest else table,
        recordings,
        own,
        {"summary": summary_table(facts)},
        codebook=codebooks.pop() if len(codebooks) == 1 else None,
        sessions=facts,
    )


def _test(surrogates: int | None, null: str | None) -> tuple[int, str | None]:
    count = surrogates or 0
    if not 0 <= count <= _MOST_SURROGATES or count != int(count):
        raise UsageError(
            f"--surrogates: {count} is out of range. Give a whole number up to "
            f"{_MOST_SURROGATES:,}, such as 199."
        )
    if null is not None and not count:
        raise UsageError("--null has no effect without --surrogates. Give --surrogates 199 too.")
    return int(count), None if null is None else one_of(null, ("shifts", "partners"), "--null")


def _search(
    run: SearchRun,
    sessions: Sequence[Sequence[Placed]],
    lengths: Lengths,
    plan: _Plan,
    to_state: Sequence[Lengths],
) -> tuple[list[Finding], str]:
    """Search sessions of the same roles with one codebook, whose id comes back too."""
    size, everyone = len(sessions[0]), [one for session in sessions for one in session]
    max_lag = plan.max_lag.frames(lengths.fps)
    times = [time_in_common(session, lengths.least, max_lag) for session in sessions]
    clocks = [one.even.clock for one in everyone]
    largest = max(sessions, key=lambda session: sum(one.even.clock.frames for one in session))
    longest = max(one.frames for one in clocks)
    kept = max(_FRAMES_KEPT // longest, 2 * size)
    run.plan(
        "band",
        [one.even for one in largest],
        lengths,
        len(sessions) * (1 + plan.surrogates),
        sampled_frames=sum(one.frames for one in clocks),
        kept_frames=min(kept + 1, len(everyone) - size) * longest,
    )
    source = WordSource(run.wording, lambda index: everyone[index].even, clocks, lengths.least)

    @functools.lru_cache(kept)
    def track_of(session: int, role: int) -> Track:
        placed = sessions[session][role]
        excluded = placed.on_even_frames(run.excluded(placed.own.name))
        words = source.words(session * size + role)
        track = replace(run.any_track(words, lengths), excluded=excluded)
        run.note_unobserved(placed.own.name, placed.unobserved(words, times[session]))
        return replace(run.roomy(track, words, lengths), first_frame=placed.first_frame)

    study = Study(track_of, times, size, run.criteria, max_lag)
    for session in reversed(range(len(sessions))):  # an unusable recording fails before the work
        study.tracks(session)
    if to_state:
        run.state(to_state)
    null, numbers = None, range(len(sessions))
    if plan.surrogates:
        null, count = _null(plan, study, lengths)
        test = ChanceTest(study, count, null == "partners", run.wording.seed)
        with run.searching(count * len(sessions)) as effort:
            of_session = functools.partial(test.of, effort=effort)
            found = elsewhere(of_session, numbers) or list(map(of_session, numbers))
    else:
        search = functools.partial(study.held_by, plan.fewest) if plan.fewest else study.described
        with run.searching(run.criteria.top and run.criteria.top * len(sessions)) as effort:
            shared = elsewhere(lambda session: search(session, effort), numbers)
            found = shared or in_parallel(search, numbers, effort)
    for one in found:
        run.count(one.outcome)
    each = zip(sessions, times, found, strict=True)
    return [Finding(*one, null) for one in each], source.codebook_id


def _null(plan: _Plan, study: Study, lengths: Lengths) -> tuple[str, int]:
    """The kind of surrogates, and how many of them each session gets."""
    sessions, count = len(study.times), plan.surrogates
    partners = false_groups_of_each(sessions, study.size)
    null = plan.null or ("partners" if partners >= _ENOUGH_SURROGATES else "shifts")
    if null == "partners" and not partners:
        raise InputError(
            f"--null partners needs at least {study.size} sessions, and there "
            f"{'is one' if sessions == 1 else f'are {sessions}'}. Give more, or --null shifts."
        )
    if null == "partners":
        _log.info(
            "Testing each session against %d sets of false partners%s.",
            min(count, partners),
            f", all that {sessions} sessions give" if partners < count else "",
        )
        return null, min(count, partners)
    too_few = f" ({sessions} sessions give too few false partners)"
    _log.info(
        "Testing against %d circular shifts%s.",
        count,
        too_few if sessions > 1 and not plan.null else "",
    )
    if (shortest := min(map(len, study.times))) < _LAGS_PER_CIRCLE * study.max_lag:
        _log.warning(
            "The shared time is only %s, so many shifts stay within --max-lag and the test is "
            "weak. Give a smaller --max-lag, or longer recordings.",
            describe_frames(shortest, lengths.fps),
        )
    return null, count
