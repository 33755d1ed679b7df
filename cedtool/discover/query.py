"""`discover vs`: the segments of some targets that are most like a query."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from cedtool.core.arrays import Floats
from cedtool.core.columns import some_of
from cedtool.core.durations import Duration, describe_frames
from cedtool.core.effort import Effort
from cedtool.core.errors import InputError, UsageError
from cedtool.core.lazy_weights import missing_frames, word_counts
from cedtool.core.lengths import Lengths
from cedtool.core.paths import same_file
from cedtool.core.reading_memory import reading_within
from cedtool.core.recording import Recording
from cedtool.discover.look_alikes import look_alikes
from cedtool.discover.match_table import match_table
from cedtool.discover.nearest_limit import name_nearest_limit
from cedtool.discover.options import DiscoverVs
from cedtool.discover.run import SearchRun, criteria_of
from cedtool.engine.segments import Track, longest_stretch
from cedtool.io.inputs import Input, Inputs, load_inputs, named_inputs, study_band
from cedtool.io.spill import SpillStore, spill_store
from cedtool.words.source import FRAMES_AS_WORDS, WordSource

_log = logging.getLogger(__name__)

_STRETCH = 1.5  # by default a match is up to this many times shorter or longer than the query


def search_for_query(options: DiscoverVs) -> pd.DataFrame:
    run = SearchRun(options, options)
    cut = [
        None if text is None else Duration.parse(text, option)
        for text, option in ((options.start, "--from"), (options.end, "--to"))
    ]
    with spill_store() as store:
        with reading_within(run.max_memory):
            asked, searched = _load(
                run, store, options.query, options.targets, options.query_individual
            )
            span, own = _span(store.items[asked], *cut), store.items[asked].clock
            store.at_one_rate(run.fitted_fps)
        run.adopt(recordings := store.items)
        if (clock := recordings[asked].clock) is not own:  # --from and --to count its own frames
            first, stop = clock.frames_at(own.seconds([span.start, span.stop])).tolist()
            span = range(min(first, clock.frames - 1), min(max(stop, first + 1), clock.frames))
        usual = max(round(len(span) / _STRETCH), 1), round(len(span) * _STRETCH)
        lengths = run.lengths(recordings, usual)
        longest = max((recordings[index] for index in searched), key=lambda one: one.clock.frames)
        total = sum(one.clock.frames for one in recordings)
        run.plan(
            "query",
            [longest],
            lengths,
            len(searched),
            sampled_frames=total,
            spilled_frames=max(one.clock.frames for one in recordings),
            kept_frames=min(
                total - longest.clock.frames, max(FRAMES_AS_WORDS, longest.clock.frames)
            ),
        )
        source = WordSource(run.wording, store.read, [r.clock for r in recordings], lengths.least)
        weights = _query_weights(source.words(asked), span)

        def track_of(words: Recording) -> Track:
            track = run.track(words, lengths)
            if words.name != recordings[asked].name:
                return track
            excluded = np.zeros(words.clock.frames, bool)
            excluded[span.start : span.stop] = True
            if track.excluded is not None:
                excluded |= track.excluded
            return replace(track, excluded=excluded)

        def counted(index: int, _effort: Effort) -> tuple[Floats, bool]:
            words = source.words(index)
            is_cramped = index in searched and longest_stretch(track_of(words)) < lengths.least
            return word_counts(words.values), is_cramped

        background, cramped = np.zeros(weights.shape[1]), []
        given = "counts", lengths, recordings[asked].name, span, asked in searched
        each = run.of_each(counted, [[one] for one in recordings], Effort(), given)
        for index, recording in enumerate(recordings):
            counts, is_cramped = each(index)
            background += counts
            cramped += [recording] * is_cramped
        _check_room(cramped, len(searched), recordings[asked], lengths)
        run.state([lengths])
        with run.searching(None) as effort:
            search = partial(
                look_alikes,
                weights,
                lambda index: track_of(source.words(searched[index])),
                [recordings[index].clock.frames for index in searched],
                background=background,
                effort=effort,
            )
            outcome = search(wanted := criteria_of(options))
            if outcome.finished and not outcome.matches:
                name_nearest_limit(wanted, lambda criteria: [search(criteria)])
    return run.finish(
        match_table([(run.count(outcome).matches, [recordings[index] for index in searched])]),
        [recordings[index] for index in sorted({asked, *searched})],
        codebook=source.codebook_id,
        query={
            "recording": recordings[asked].name,
            "start_frame": span.start,
            "end_frame": span.stop,
        },
    )


def _load(
    run: SearchRun,
    store: SpillStore,
    query: Input,
    targets: "Inputs | None",
    individual: str | None,
) -> tuple[int, range]:
    """Fill `store`, and give the places of the query's recording and of the targets."""
    reading = run.reading
    given = named_inputs(targets)
    others = [(name, one) for name, one in given if not _is_same(one, query)]
    name = next((name for name, one in given if _is_same(one, query)), None)
    if name is None and not isinstance(query, str | PathLike | Recording | tuple):
        name = "query"
    band = study_band([query, *(one for _, one in others)], run.fitted_columns)
    own = load_inputs({name: query} if name else query, reading, band=band, is_part=bool(others))
    asked = _chosen(own, individual)
    is_target = len(others) < len(given) or not given
    store.add(own if is_target else [own[asked]])
    store.load(others, reading, band)
    return asked if is_target else 0, range(0 if is_target else 1, len(store.items))


def _is_same(one: Input, other: Input) -> bool:
    if isinstance(other, tuple):  # the recordings of a file that a batch has read
        return any(one is own for own in other)
    if isinstance(one, str | PathLike) and isinstance(other, str | PathLike):
        return Path(one) == Path(other) or same_file(Path(one), Path(other))
    return one is other


def _chosen(recordings: Sequence[Recording], individual: str | None) -> int:
    fitting = [
        index
        for index, one in enumerate(recordings)
        if individual is None or f":{one.name}".casefold().endswith(f":{individual}".casefold())
    ]
    if len(fitting) != 1:
        first = recordings[0]
        raise InputError(
            f"{first.files[0] if first.files else 'The query'} holds "
            f"{some_of([one.name for one in recordings])}. "
            "Name the one that the query is cut from with --query-individual."
        )
    return fitting[0]


def _span(recording: Recording, start: Duration | None, end: Duration | None) -> range:
    clock = recording.clock

    def frame_at(time: Duration) -> int:
        if time.in_frames or clock.fps is None:
            return time.frames(clock.fps)
        first, last = clock.seconds([-2, clock.frames + 2])
        return int(clock.frames_at(np.clip(time.amount, first, last)))

    span = range(frame_at(start) if start else 0, frame_at(end) if end else clock.frames)
    for time, frame in ((start, span.start), (end, span.stop)):
        if time and not 0 <= frame <= clock.frames - (time is start):
            seconds = " ({:.12g}s to {:.12g}s)".format(*clock.seconds([0, clock.frames]))
            raise InputError(
                f"{time.option} lies outside {recording.where}, which runs from 0f to "
                f"{clock.frames}f{seconds if clock.fps else ''}. Give a time within that."
            )
    if not span:
        raise UsageError(
            f"--from (frame {span.start}) is not before --to (frame {span.stop}), so the query is "
            "empty. Give a later --to."
        )
    return span


def _query_weights(words: Recording, span: range) -> Floats:
    weights = words.values[span.start : span.stop]
    weights = weights[~missing_frames(weights)]
    missing = f"{len(span) - len(weights)} of the query's {len(span)} frames lack data"
    if 2 * len(weights) < len(span):
        raise InputError(f"{words.where}: {missing}. Cut it elsewhere, or raise --max-gap.")
    if not weights.any():
        raise InputError(f"{words.where}: the query holds no words at all. Cut it elsewhere.")
    if len(weights) < len(span):
        _log.warning("%s: %s, and are left out.", words.where, missing)
    return np.asarray(weights)


def _check_room(
    cramped: Sequence[Recording], targets: int, asked: Recording, lengths: Lengths
) -> None:
    if not cramped:
        return
    least, first = describe_frames(lengths.least, lengths.fps), cramped[0]
    more = f" (nor have {len(cramped) - 1} more targets)" if len(cramped) > 1 else ""
    outside = " outside the query" if first is asked else ""
    cause = f"{first.where} has no stretch of {least} to search{outside}{more}."
    if len(cramped) == targets:
        raise InputError(
            f"The query does not fit: {cause} Cut a shorter query with --from and --to, lower "
            "--min-length, or give a longer target."
        )
    _log.warning("%s", cause)
