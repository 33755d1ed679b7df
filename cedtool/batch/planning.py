"""Jobs as plain calls, each with a key made of all that decides its result."""

import itertools
import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from cedtool.batch.calls import Call
from cedtool.batch.commands import (
    CED,
    ED,
    KINDS,
    MOTIFS,
    READ,
    RESAMPLE,
    SD,
    SURVEY,
    SYNCHRONY,
    VS,
    job_options,
)
from cedtool.batch.comparable import check_comparable, sort_of
from cedtool.batch.frames import Kept, recording_of
from cedtool.batch.manifest import Job, Source
from cedtool.batch.store import Store, key_of, stamp_of
from cedtool.batch.tasks import LOST
from cedtool.core.clock import Clock
from cedtool.core.errors import CedtoolError, InputError, UsageError
from cedtool.core.options import agreed
from cedtool.core.paths import same_file
from cedtool.core.recording import Recording
from cedtool.features.resampling import rate_changes
from cedtool.features.sound import band_of
from cedtool.io.formats.acclaim import skeleton_beside
from cedtool.io.input_files import distinct_names, refuse_repeats
from cedtool.io.labels import label_files, load_labels
from cedtool.io.provenance import Provenance
from cedtool.words.codebook_file import read_codebook

_MOST_PAIRS = 5_000_000
_FEW_CALLS = 8  # more of them keep the workers busy without being cut into parts
_HASHING_THREADS = 8
# Frames alone would be taken as those before any resampling.
_INTERVAL = ("recording", "start_frame", "end_frame", "start_s", "end_s")

Fault = tuple[tuple[Path, ...], str]
Intervals = dict[str, list[tuple[int, int, float, float]]]
Do = Callable[[Iterable[Call], str], dict[str, str]]
"""Gets calls done under a description, and gives the cause of each failure so far, by key."""


@dataclass(eq=False)
class Plan:
    """A job's calls, and the `faults` that keep others from being made.

    Calls on kept recordings know nothing of the files, so `known` replaces parts of their
    provenance, and `origins` those of their recordings, by name.
    """

    job: Job
    calls: list[Call] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    known: Provenance = field(default_factory=dict)
    origins: dict[str, Any] = field(default_factory=dict)


class _Implied(NamedTuple):
    """The reading options that a job's command takes by itself, and the rate that it must get."""

    reading: dict[str, Any]
    fps: float | None


class Planner:
    """Has the recordings of the `jobs` read and brought to one rate, each once, and then plans."""

    def __init__(self, jobs: Sequence[Job], store: Store, output: Path) -> None:
        self._jobs, self._store, self._output = jobs, store, output
        self._queries = {job: _query_of(job) for job in jobs}
        sources = {source for job in jobs for source in self._sources(job)}
        files = {file for one in sources for file in _files_behind(one.files, one.reading)}
        self.files = files | {file for job in jobs for file in _files_behind((), job.options)}
        self._stamps = {file: stamp_of(file) for file in self.files}
        with ThreadPoolExecutor(_HASHING_THREADS) as pool:
            self._digests = dict(
                zip(self.files, pool.map(store.file_digest, self.files), strict=True)
            )
        self._implied = {job: _implied_by(job) for job in jobs if job.command != MOTIFS}
        self._reads: dict[tuple[Job, Source], Call] = {}

    def plans(self, do: Do) -> list[Plan]:
        studies = [  # the sources whose sounds share one band
            (job, group)
            for job in self._implied
            for group in ([self._sources(job)] if self._queries[job] else job.groups)
        ]
        do([self._read(job, one, len(own)) for job, own in studies for one in own], "Reading")
        surveys: dict[tuple[Job, Source], Call] = {}
        for job, group in studies:
            records = (self._store.get(self._reads[job, one].key) or () for one in group)
            if sounds := list(itertools.compress(group, ("needs_band" in one for one in records))):
                files = [file for one in group for file in one.files]
                survey = self._on_files(SURVEY, files, {"sound": files.index(sounds[0].files[0])})
                surveys |= {(job, one): survey for one in sounds}
        errors, reads = do(surveys.values(), "Surveying sounds"), []
        for (job, source), survey in surveys.items():  # where one failed, each finds its own fault
            reads.append(self._read(job, source, 1, **self._store.get(survey.key) or {}))
        do(reads, "Reading sounds")
        return [self._plan(job, errors, do) for job in self._jobs]

    def _sources(self, job: Job) -> list[Source]:
        return list(dict.fromkeys(itertools.chain(self._queries[job], *job.groups)))

    def _read(self, job: Job, source: Source, among: int, **more: Any) -> Call:
        options = self._implied[job].reading | {"is_alone": among == 1} | more | source.reading
        call = self._reads[job, source] = self._on_files(READ, source.files, options)
        return call

    def _plan(self, job: Job, errors: dict[str, str], do: Do) -> Plan:
        plan = Plan(job)
        try:
            if job.command == MOTIFS:  # it reads its inputs in ways of its own
                files = [file for source in job.groups[0] for file in source.files]
                own = {"output": self._output / job.name} | job.groups[0][0].reading
                plan.calls.append(self._on_files(MOTIFS, files, own | job.options))
            else:
                self._plan_on_recordings(plan, errors, do)
        except CedtoolError as error:
            plan.calls.clear()
            plan.faults.append(((), str(error)))
        if len(plan.calls) <= _FEW_CALLS and "time_limit" not in job.options:
            plan.calls = [replace(call, has_parts=True) for call in plan.calls]
        return plan

    def _on_files(self, command: str, files: Sequence[Path], options: dict[str, Any]) -> Call:
        behind = _files_behind(files, options)
        key = key_of(command, _deciding(options), [(one, self._digests.get(one)) for one in behind])
        stamps = {one: self._stamps.get(one) for one in behind}
        return Call(key, command, files, options, stamps)

    def _plan_on_recordings(self, plan: Plan, errors: dict[str, str], do: Do) -> None:
        job, kept = plan.job, self._recordings(plan, errors)
        options, query = dict(job.options), self._queries[job]
        in_pairs = job.command == CED and options.get("all_pairs", False)
        whole = [own for own in job.groups if in_pairs or all(s in kept for s in (*query, *own))]
        groups = [
            [one for source in dict.fromkeys([*query, *own]) for one in kept.get(source, ())]
            for own in whole
        ]
        if in_pairs:
            groups = [some for group in groups if len(some := self._comparable(plan, group)) > 1]
            count = sum(math.comb(len(group), 2) for group in groups)
            if count > _MOST_PAIRS or not (count or plan.faults):
                raise UsageError(
                    f"all_pairs makes {count:,} pairs here. Give recordings that make from 1 to "
                    f"{_MOST_PAIRS:,}."
                )
        asked = [one for source in query for one in kept.get(source, ())]
        if job.command not in (SD, SYNCHRONY):  # which bring each session onto a clock of its own
            groups = self._at_one_rate(groups, len(asked), self._implied[job].fps, do)
        options.pop("query", None)
        intervals = self._exclusions(plan, options, itertools.chain(*kept.values(), *groups))
        behind = _files_behind((), options)
        shared = key_of(
            job.command, _deciding(options, by_name=True), [*map(self._digests.get, behind)]
        )
        stamps = {one: self._stamps.get(one) for one in behind}
        for at, group in enumerate(groups):
            rows = [(one.name, *span) for one in group for span in intervals.get(one.name, ())]
            columns = zip(_INTERVAL, zip(*rows, strict=True), strict=False)
            own = options | ({"exclude": dict(columns)} if rows else {})
            if query:  # the number of its recordings, and the place of the first target
                own["query"] = len(asked), 0 if query[0] in whole[at] else len(asked)
            layout = _layout(group) if job.command in (SD, SYNCHRONY) else own.get("query")
            each = {
                one.name: key_of(shared, one.key, one.name, intervals.get(one.name))
                for one in group
            }
            is_fitted = {"codebook", "model"} & {*options} or options.get("as_words")
            identities = each if is_fitted or recording_of(self._store, group[0]).is_words else {}
            key = key_of([*each.values()], layout)
            plan.calls.append(Call(key, job.command, group, own, stamps, identities))

    def _comparable(self, plan: Plan, group: Sequence[Kept]) -> list[Kept]:
        """All pairs are one call, so a recording that would fail it is left out as a fault."""
        if not group:
            return []
        recordings = [recording_of(self._store, one) for one in group]
        sorts, comparable = list(map(sort_of, recordings)), []
        usual = recordings[sorts.index(statistics.mode(sorts))]
        for kept, one in zip(group, recordings, strict=True):
            try:
                check_comparable(usual, one, kept.measured, plan.job.options.get("min_length"))
                comparable.append(kept)
            except InputError as error:
                plan.faults.append((kept.files, str(error)))
        return comparable

    def _at_one_rate(
        self, groups: list[list[Kept]], asked: int, fitted: float | None, do: Do
    ) -> list[list[Kept]]:
        """The first `asked` of each group stay as they are: a query is cut on its own frames."""
        calls, read = {}, cache(lambda one: recording_of(self._store, everyone[one]))
        everyone = {one.name: one for group in groups for one in group}
        for names in [[*everyone]] if fitted else ([one.name for one in own] for own in groups):
            for at, fps in rate_changes([*map(read, names)], fitted).items():
                if at >= asked:
                    key = key_of(RESAMPLE, (one := everyone[names[at]]).key, fps)
                    calls[one.name] = Call(key, RESAMPLE, [one], {"fps": fps})
        errors = do(calls.values(), "Resampling")
        for name, call in calls.items():
            if not (result := self._store.get(call.key)):
                raise InputError(errors.get(call.key, LOST))
            key, measured, made_by, *_ = result["recording"]
            everyone[name] = everyone[name]._replace(key=key, measured=measured, made_by=made_by)
        return [[everyone[one.name] for one in group] for group in groups]

    def _recordings(self, plan: Plan, errors: dict[str, str]) -> dict[Source, list[Kept]]:
        """Those that could be read, with the names that the plain command gives them."""
        job, records = plan.job, {}
        refuse_repeats([file for own in job.groups for source in own for file in source.files])
        for source in self._sources(job):
            key = self._reads[job, source].key
            if key not in errors and (record := self._store.get(key)):
                records[source] = record
            else:
                plan.faults.append((source.files, errors.get(key, LOST)))
        kept = [one for record in records.values() for one in record["recordings"]]
        names = distinct_names(
            [Recording.without_values(one.name, Clock(0), one.files, one.origin) for one in kept]
        )
        told = [record["provenance"] for record in records.values()]
        origins = (entry["origin"] for one in told for entry in one["recordings"])
        plan.origins = dict(zip(names, origins, strict=True))
        given = [one.name for one in job_options(job.command) if one.name in job.options]
        others = [file for key in given for file in _files_behind((), {key: job.options[key]})]
        parameters = agreed([one["parameters"] for one in told])
        implied = self._implied[job].reading.keys() - self._sources(job)[0].reading
        plan.known = {
            "parameters": {key: own for key, own in parameters.items() if key not in implied},
            "paths": ["exclude", *{name for one in told for name in one["paths"]}],
            "inputs": [entry for one in told for entry in one["inputs"]]
            + [{"path": str(file), "sha256": self._digests.get(file)} for file in others],
        }
        each_name = iter(names)
        return {
            source: [one._replace(name=next(each_name)) for one in record["recordings"]]
            for source, record in records.items()
        }

    def _exclusions(self, plan: Plan, options: dict[str, Any], kept: Iterable[Kept]) -> Intervals:
        """Take `exclude` out of the options, so that a new interval costs only its own calls."""
        intervals: Intervals = {}
        if "exclude" in options:
            file, tiers = options.pop("exclude"), options.pop("exclude_tier", None)
            clocks = {one.name: recording_of(self._store, one).clock for one in kept}
            table = load_labels(file, clocks, tiers=tiers)
            for name, start, end in table[["recording", "start_frame", "end_frame"]].to_numpy():
                start_s, end_s = clocks[name].seconds([start, end]).tolist()
                intervals.setdefault(name, []).append((int(start), int(end), start_s, end_s))
            plan.known["parameters"] |= {"exclude": str(file)} | (
                {"exclude_tier": tiers} if tiers else {}
            )
        return intervals


def _query_of(job: Job) -> list[Source]:
    """That of `discover vs`, which may be one of the targets."""
    if job.command != VS:
        return []
    query, sources = job.options["query"], list(itertools.chain(*job.groups))
    same = [one for one in sources if len(one.files) == 1 and same_file(one.files[0], query)]
    return same[:1] or [Source((query,), sources[0].reading)]


def _implied_by(job: Job) -> _Implied:
    takes_weights, together = job.options.get("as_words"), job.command == KINDS
    columns, fps = tuple[str, ...](), None
    with suppress(CedtoolError, OSError):  # the job's own calls then name the fault
        if job.command == ED:
            from cedtool.detect.models import columns_of, is_of_groups, read_model
            from cedtool.detect.svm.model import Model

            model = read_model(job.options["model"])
            columns, fps, together = columns_of(model), model.fps, is_of_groups(model)
            takes_weights = isinstance(model, Model) and model.takes_weights
        elif "codebook" in job.options:
            codebook = read_codebook(job.options["codebook"])
            columns, fps = codebook.columns, codebook.fps
    is_windowed = str(job.options.get("method")).lower() == "windowed"
    reading: dict[str, Any] = {"max_gap": "0f"} if takes_weights or is_windowed else {}
    reading |= {"max_flat": "none"} if takes_weights else {}
    reading |= {"groups_together": together, "fitted_columns": columns if band_of(columns) else ()}
    return _Implied(reading, fps)


def _files_behind(inputs: Sequence[Path], options: dict[str, Any]) -> list[Path]:
    """All that a call on these inputs reads."""
    files = list(inputs)
    for key, value in sorted(options.items()):
        if isinstance(value, Path) and key != "output":
            with suppress(CedtoolError, OSError):
                files += label_files(value) if key == "exclude" else [value]
    for file in files.copy():
        if ".amc" in map(str.lower, file.suffixes) and "skeleton" not in options:
            with suppress(InputError, OSError):
                files.append(skeleton_beside(file))
    return files


def _deciding(options: dict[str, Any], by_name: bool = False) -> list[tuple[str, Any]]:
    """The options that decide a result, in a fixed order. `by_name` leaves out their folders."""
    return [
        (key, value.name if by_name and isinstance(value, Path) else value)
        for key, value in sorted(options.items())
        if key != "max_memory"
    ]


def _layout(group: Sequence[Kept]) -> list[list[int]]:
    """Which recordings come from one file or one folder, as that makes them a session."""
    paths = [one.origin.path if one.origin else Path(one.name) for one in group]
    firsts: dict[Path, int] = {}
    return [[firsts.setdefault(one, len(firsts)) for one in (path, path.parent)] for path in paths]
