"""`discover sd`: what people do together, who leads, and whether it is more than chance."""

import functools
import itertools
import logging
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from cedtool.core.durations import describe_frames
from cedtool.core.effort import cluster, in_turn
from cedtool.core.errors import InputError
from cedtool.core.lazy_weights import Memoised, limited
from cedtool.core.lengths import Lengths
from cedtool.core.options import agreed
from cedtool.discover.many_recordings import fewest_holders, warn_if_slow, with_holders
from cedtool.discover.nearest_limit import name_nearest_limit
from cedtool.discover.run import SearchRun, criteria_of, with_room
from cedtool.engine.problem import Criteria, Outcome, compile_search
from cedtool.engine.segments import Track
from cedtool.synchrony.common_clock import Placed, on_one_clock, time_in_common
from cedtool.synchrony.moment_tables import facts_of, moment_table, note, summary_table
from cedtool.synchrony.options import DiscoverSd
from cedtool.synchrony.sessions import sessions_of
from cedtool.synchrony.study import ChanceTest, Moments, SessionStudy
from cedtool.synchrony.surrogates import false_groups_of_each
from cedtool.words.source import WordSource

_log = logging.getLogger(__name__)

_ENOUGH_SURROGATES = 19  # for a p-value of 0.05
_LAGS_PER_SESSION = 20  # with fewer, too many shifts are within the lag to reach that p-value
_FRAMES_KEPT = 400_000  # of words that stay in memory from one search to the next


def moments_of_synchrony(options: DiscoverSd) -> pd.DataFrame:
    run = SearchRun(options, options, prefers_shapes=True)
    all_pairs, same_start, fps = options.all_pairs, options.same_start, run.fitted_fps
    recordings = run.load(options.inputs, run.reading, own_rates=True)
    grouped = sessions_of(recordings, options.sessions)
    size = len(grouped[0])
    role_sets = list(itertools.combinations(range(size), 2)) if all_pairs else [tuple(range(size))]
    studies = [
        on_one_clock([[session[role] for role in roles] for session in grouped], same_start, fps)
        for roles in role_sets
    ]
    lengths = [run.lengths([one.even for session in study for one in session]) for study in studies]
    frames = [one.even.clock.frames for one in studies[0][0]]
    fewest = fewest_holders(
        options, len(frames), options.surrogates > 0 or not options.rewards_events
    )
    if not fewest:
        warn_if_slow(frames, lengths[0], options.lag_frames(lengths[0].fps))
    searched = [
        _search(run, options, study, own, fewest, lengths if study is studies[0] else ())
        for study, own in zip(studies, lengths, strict=True)
    ]
    by_session = zip(*(findings for findings, _ in searched), strict=True)
    findings = [finding for session in by_session for finding in session]
    facts, codebooks = [facts_of(*one) for one in findings], {codebook for _, codebook in searched}
    note(facts)
    run.chosen |= {"min_recordings": fewest, **agreed([{"null": one["null"]} for one in facts])}
    table = moment_table(findings, is_tested=options.surrogates > 0)
    return run.finish(
        with_holders(table) if fewest else table,
        recordings,
        {"summary": summary_table(facts)},
        codebook=codebooks.pop() if len(codebooks) == 1 else None,
        sessions=facts,
    )


def _search(
    run: SearchRun,
    options: DiscoverSd,
    sessions: Sequence[Sequence[Placed]],
    lengths: Lengths,
    fewest: int | None,
    to_state: Sequence[Lengths],
) -> tuple[list[tuple[Sequence[Placed], Moments]], str]:
    """Search sessions of the same roles with one codebook, whose id comes back too."""
    size, everyone = len(sessions[0]), [one for session in sessions for one in session]
    max_lag = options.lag_frames(lengths.fps)
    times = [time_in_common(session, lengths.least, max_lag) for session in sessions]
    clocks = [one.even.clock for one in everyone]
    largest = max(sessions, key=lambda session: sum(one.even.clock.frames for one in session))
    longest = max(one.frames for one in clocks)
    # A batch's worker needs another session's words again only for false partners.
    is_reused = not cluster() or (options.surrogates and options.null != "shifts")
    kept = max(_FRAMES_KEPT // longest if is_reused else 0, 2 * size)
    run.plan(
        "band",
        [one.even for one in largest],
        lengths,
        len(sessions) * (1 + options.surrogates),
        sampled_frames=sum(one.frames for one in clocks),
        kept_frames=min(kept + 1, len(everyone) - size) * longest,
    )
    source = WordSource(run.wording, lambda index: everyone[index].even, clocks, lengths.least)

    def track_of(session: int, role: int) -> Track:
        placed = sessions[session][role]
        words = source.words(session * size + role)
        run.note_missing(placed.own.name, placed.unobserved(words, times[session]))
        track = Track(
            limited(words.values, run.wording.frames_at_once),
            *(lengths.least, lengths.most, lengths.step),
            placed.on_even_frames(run.excluded(placed.own.name)),
        )
        return replace(with_room(track, words, lengths), first_frame=placed.first_frame)

    study = SessionStudy(Memoised(track_of, kept), times, size, criteria_of(options), max_lag)
    numbers, groups = range(len(sessions)), [[one.own for one in own] for own in sessions]
    for session in () if cluster() else reversed(numbers):  # an unusable one fails before the work
        study.tracks(session)
    if to_state:
        run.state(to_state)
    compile_search()
    given = "moments", lengths, fewest
    if options.surrogates:
        null, count = _null(options, study, lengths)
        test = ChanceTest(study, count, null == "partners", options.seed)
        with run.searching(count * len(sessions)) as effort:
            alone = given if null == "shifts" else None
            found = [*map(run.of_each(test.of, groups, effort, alone, in_turn), numbers)]
    else:
        search = functools.partial(study.held_by, fewest) if fewest else study.described
        with run.searching(study.criteria.top and study.criteria.top * len(sessions)) as effort:
            found = [*map(run.of_each(search, groups, effort, given), numbers)]
        if not fewest and all(one.outcome.finished and not one.outcome.matches for one in found):

            def again(criteria: Criteria) -> list[Outcome]:
                other = replace(study, criteria=criteria)
                return [other.search(number, effort).outcome for number in numbers]

            name_nearest_limit(study.criteria, again)
    for one in found:
        run.count(one.outcome)
    return list(zip(sessions, found, strict=True)), source.codebook_id


def _null(options: DiscoverSd, study: SessionStudy, lengths: Lengths) -> tuple[str, int]:
    """The kind of surrogates, and how many of them each session gets."""
    sessions, count = len(study.times), options.surrogates
    partners = false_groups_of_each(sessions, study.size)
    null = options.null or ("partners" if partners >= _ENOUGH_SURROGATES else "shifts")
    if null == "partners" and not partners:
        raise InputError(
            f"--null partners needs at least {study.size} sessions, and there "
            f"{'is one' if sessions == 1 else f'are {sessions}'}. Give more, or --null shifts."
        )
    if null == "partners":
        _log.info(
            "Testing each session against %d sets of false partners%s, so p is at least %.3g.",
            min(count, partners),
            f", all that {sessions} sessions give" if partners < count else "",
            1 / (1 + min(count, partners)),
        )
        return null, min(count, partners)
    too_few = f" ({sessions} sessions give too few false partners)"
    _log.info(
        "Testing against %d circular shifts%s.",
        count,
        too_few if sessions > 1 and not options.null else "",
    )
    if (shortest := min(map(len, study.times))) < _LAGS_PER_SESSION * study.max_lag:
        _log.warning(
            "The shared time is only %s, so many shifts stay within --max-lag and the test is "
            "weak. Give a smaller --max-lag, or longer recordings.",
            describe_frames(shortest, lengths.fps),
        )
    return null, count
