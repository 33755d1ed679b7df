"""`synchrony`: how far each pair moves together over a whole session, and a study as a whole."""

import itertools
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cedtool.core import progress
from cedtool.core.arrays import Floats
from cedtool.core.columns import aligned
from cedtool.core.durations import Duration, describe_frames
from cedtool.core.effort import Effort, cluster, in_parallel, thread_count
from cedtool.core.errors import InputError, UsageError
from cedtool.core.lazy_weights import Memoised
from cedtool.core.recording import Recording
from cedtool.io.run import Run
from cedtool.synchrony import pair_tables
from cedtool.synchrony.common_clock import Placed, on_one_clock, time_in_common
from cedtool.synchrony.coupling import Coupling, Method, Windows, shared_columns
from cedtool.synchrony.multiscale import Multiscale, scale_widths
from cedtool.synchrony.options import Synchrony
from cedtool.synchrony.pair_tables import Pair
from cedtool.synchrony.partners import partner_p_values, pools_of, study_test
from cedtool.synchrony.sessions import session_names, sessions_of

_log = logging.getLogger(__name__)

_USUAL_FPS = 25.0  # for defaults in seconds, where the inputs state no rate
_WINDOW_S, _TREND_S = 30.0, 120.0
# The noise of compression takes some frames to fade, and no more of them at a higher rate.
_FLICKER_S, _FLICKER_FRAMES = 0.2, 6
_SCALES_PER_TREND = 23  # so that the slowest scale is left to measure
_FEWEST_FRAMES = 30
_MOST_FLICKER = 250  # frames; the work grows with its cube
_VALUES_KEPT = 30_000_000  # of prepared people, who serve several pairs


def whole_session_synchrony(options: Synchrony) -> pd.DataFrame:
    run = Run(options)
    is_windowed = options.method == "windowed"  # rMEA bridges no gaps
    recordings = run.load(options.inputs, options.for_words(is_windowed), own_rates=True)
    grouped = sessions_of(_named_alike(recordings), options.sessions)
    names = session_names(grouped, options.sessions)
    sessions = on_one_clock(grouped, options.same_start)
    fps = sessions[0][0].even.clock.fps
    max_lag = options.lag_frames(fps)
    if options.summary and len(sessions) < 2:
        raise UsageError("--summary holds the test of a study, which needs two sessions or more.")
    roles = list(itertools.combinations(range(len(sessions[0])), 2))
    pairs = [
        Pair(name, own[one], own[other], time_in_common([own[one], own[other]]))
        for name, own in zip(names, sessions, strict=True)
        for one, other in roles
    ]
    shortest = min(pairs, key=lambda pair: len(pair.time))
    windows = _windows(options, fps, len(shortest.time))
    _check_length(options, shortest, max_lag, windows)
    method = _method(run, options, pairs, max_lag, windows)
    run.chosen |= {"window": f"{windows.length}f", "increment": f"{windows.increment}f"}
    measurer = _Measurer(run, method, [one for own in sessions for one in own], pairs)

    effort = Effort(thread_count(options.jobs))
    with progress.task("Testing the pairs", len(pairs)) as advance:

        def tested(at: int, _effort: Effort) -> Coupling:
            coupling = measurer.coupling(pairs[at], pairs[at])
            advance(1)
            return coupling

        found = (cluster() or in_parallel)(tested, range(len(pairs)), effort)
    pairs = [replace(pair, coupling=own) for pair, own in zip(pairs, found, strict=True)]
    studies = []
    for index in range(len(roles)):
        own = slice(index, None, len(roles))
        pairs[own], study = _against_partners(pairs[own], measurer, options.seed, effort)
        studies += [study] if study else []

    for pair in pairs:
        if np.isnan(pair.coupling.synchrony):
            _log.warning(
                "%s and %s have no result: one never changes, or too few frames are left of both.",
                *(one.own.where for one in (pair.first, pair.second)),
            )
    pair_tables.note(pairs, studies)
    table = pair_tables.pair_table(pairs)
    provenance = run.provenance(
        "synchrony",
        recordings,
        task="synchrony",
        seed=options.seed,
        pairs=[pair_tables.profile_entry(pair, windows) for pair in pairs],
        studies=studies,
    )
    tables = {"output": table}
    if options.profile:
        tables["profile"] = pair_tables.profile_table(pairs, windows)
    if options.summary:
        tables["summary"] = pair_tables.study_table(studies)
    run.write(tables, provenance)
    table.attrs = {"cedtool": provenance}
    return table


def _named_alike(recordings: list[Recording]) -> list[Recording]:
    """With one spelling of the columns where all have the same. Words are named by number."""
    if not any(one.is_words for one in recordings):
        with suppress(InputError):  # people may be measured in different ways
            return aligned(recordings)
    return [_numbered(one) if one.is_words else one for one in recordings]


def _numbered(words: Recording) -> Recording:
    bins = range(words.values.shape[1])
    return replace(words, columns=tuple(f"word {at} of {words.codebook}" for at in bins))


def _frames(text: str | None, flag: str, fps: float | None, usual: float) -> int:
    return round(usual) if text is None else Duration.parse(text, flag).frames(fps)


def _windows(options: Synchrony, fps: float | None, shortest: int) -> Windows:
    usual = min(max(_WINDOW_S * (fps or _USUAL_FPS), _FEWEST_FRAMES), max(shortest // 4, 3))
    length = _frames(options.window, "--window", fps, usual)
    increment = _frames(options.increment, "--increment", fps, max(length / 3, 1))
    if length < 3 or increment < 1:
        raise UsageError("Give a --window of at least 3 frames, and an --increment of at least 1.")
    return Windows(length, increment)


def _check_length(options: Synchrony, pair: Pair, max_lag: int, windows: Windows) -> None:
    needed = max(3 * max_lag, windows.length + max_lag, _FEWEST_FRAMES)
    if len(pair.time) < needed:
        cure = "--max-lag or --window" if options.window else "--max-lag"
        raise InputError(
            f"{pair.first.own.where} and {pair.second.own.where} share only "
            f"{describe_frames(len(pair.time), pair.fps)}, and need "
            f"{describe_frames(needed, pair.fps)}. Give longer recordings"
            + (f", or a smaller {cure}." if needed > _FEWEST_FRAMES else ".")
        )


def _method(
    run: Run, options: Synchrony, pairs: Sequence[Pair], max_lag: int, windows: Windows
) -> Method[Any]:
    fps, surrogates = pairs[0].fps, options.surrogate_count
    run.chosen["surrogates"] = surrogates
    if options.method == "windowed":
        from cedtool.synchrony.windowed import Windowed

        for first, second in ((pair.first.own, pair.second.own) for pair in pairs):
            if not shared_columns(first.columns, second.columns):
                raise InputError(
                    f"{first.where} and {second.where} have no column in common, which --method "
                    "windowed needs. Choose one of each with --columns, or leave --method out."
                )
        given = Duration.parse(options.smooth or "0f", "--smooth")
        is_timed = (
            given.amount and not given.in_frames
        )  # `frames` would round, but names a lack of rate
        smooth = given.amount * (fps or given.frames(fps)) if is_timed else given.amount
        if smooth > windows.length:
            raise UsageError("--smooth is longer than the --window. Give a shorter one, like 0.5s.")
        return Windowed(max_lag, windows, smooth * (smooth > 1), options.signed, surrogates)
    rate = fps or _USUAL_FPS
    widths = scale_widths(max_lag, rate)
    usual_trend = max(_TREND_S * rate, _SCALES_PER_TREND * widths[-1])
    trend = _frames(options.trend, "--trend", fps, usual_trend)
    flicker = _frames(options.flicker, "--flicker", fps, min(_FLICKER_S * rate, _FLICKER_FRAMES))
    if trend < 4:
        raise UsageError("--trend would leave nothing to measure. Give a longer one, like 1m.")
    if flicker > _MOST_FLICKER:
        raise UsageError(f"--flicker is for brief noise. Give at most {_MOST_FLICKER}f.")
    run.chosen |= {"trend": f"{trend}f", "flicker": f"{flicker}f"}
    return Multiscale(max_lag, windows, widths, trend, flicker, surrogates, options.seed)


class _Measurer:
    """Prepares each recording over the frames that a pair needs, and keeps the latest."""

    def __init__(
        self, run: Run, method: Method[Any], everyone: Sequence[Placed], pairs: Sequence[Pair]
    ) -> None:
        self._method, self._numbers = method, {one: at for at, one in enumerate(everyone)}

        def prepared(number: int, start: int, frames: int) -> Any:
            placed = everyone[number]
            own = slice(start - placed.first_frame, start - placed.first_frame + frames)
            values: Floats = np.asarray(placed.even.values[own], float)
            if (excluded := placed.on_even_frames(run.excluded(placed.own.name))) is not None:
                values = np.where(excluded[own, None], np.nan, values)
            return method.prepared(values, placed.even.columns)

        def kept(*span: int) -> Any:
            return shared(places[span]) if span in places else prepared(*span)

        places: dict[tuple[int, ...], int] = {}
        if len(pairs) > 1 and (workers := cluster()):  # or each worker would prepare them all
            spans = sorted({span for pair in pairs for span in self._spans(pair, pair)})
            shared = workers.lazily(lambda at, _: prepared(*spans[at]), len(spans), Effort())
            places = {span: at for at, span in enumerate(spans)}
        largest = max(one.even.clock.frames * (one.even.values.shape[1] + 4) for one in everyone)
        self._prepared = Memoised(kept, min(max(_VALUES_KEPT // largest, 2), 64))

    def coupling(self, one: Pair, other: Pair) -> Coupling:
        """Of `one`'s first and `other`'s second, cut to the shorter. Only a true pair is tested."""
        first, second = (self._prepared(*span) for span in self._spans(one, other))
        return self._method.coupling(first, second, is_tested=one is other)

    def _spans(self, one: Pair, other: Pair) -> list[tuple[int, int, int]]:
        frames = min(len(one.time), len(other.time))
        return [
            (self._numbers[one.first], one.time.start, frames),
            (self._numbers[other.second], other.time.start, frames),
        ]


def _against_partners(
    pairs: list[Pair], measurer: _Measurer, seed: int, effort: Effort
) -> tuple[list[Pair], dict[str, Any] | None]:
    """The pairs of the same two roles with their `partner_p_value`, and the test of them all."""
    usable = [at for at, pair in enumerate(pairs) if not np.isnan(pair.coupling.score)]
    if len(usable) < 2:
        return pairs, None
    rng = np.random.default_rng(seed)
    pools = [[usable[at] for at in pool] for pool in pools_of(len(usable), rng)]
    swaps = [swap for pool in pools for swap in itertools.permutations(pool, 2)]
    with progress.task("Scoring false pairs", len(swaps)) as advance:

        def scored(swap: tuple[int, ...], _effort: Effort) -> Coupling:
            advance(1)
            return measurer.coupling(pairs[swap[0]], pairs[swap[1]])

        false = (cluster() or in_parallel)(scored, swaps, effort)
    known = dict(zip(swaps, false, strict=True)) | {(at, at): pairs[at].coupling for at in usable}
    tables = [
        np.array([[known[one, other].score for other in pool] for one in pool]) for pool in pools
    ]
    for pool, scores in zip(pools, tables, strict=True):
        for at, (p_value, lowest) in zip(pool, partner_p_values(scores), strict=True):
            pairs[at] = replace(pairs[at], partner_p_value=p_value, lowest_partner_p_value=lowest)
    true = [pairs[at] for at in usable]
    return pairs, pair_tables.study_entry(true, false, study_test(tables, rng))
