"""Jobs as plain calls, each with a key made of all that decides its result."""

import itertools
import math
import statistics
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from cedtool.batch.calls import Call, Kept, recording_of
from cedtool.batch.commands import CED, ED, MOTIFS, READ, READ_FOR_THEMSELVES, SD, SYNCHRONY
from cedtool.batch.manifest import Job, Source
from cedtool.batch.store import Store, key_of, stamp_of
from cedtool.core.clock import Clock
from cedtool.core.errors import CedtoolError, InputError, UsageError
from cedtool.core.options import agreed
from cedtool.core.recording import Recording
from cedtool.detect.models import columns_of, is_of_groups, read_model
from cedtool.detect.svm.model import Model
from cedtool.discover.comparable import check_comparable
from cedtool.io.formats.acclaim import skeleton_beside
from cedtool.io.input_files import distinct_names, refuse_repeats
from cedtool.io.labels import label_files, load_labels
from cedtool.io.provenance import Provenance
from cedtool.io.sound_band import StudyBand, is_sound
from cedtool.words.codebook_file import read_codebook

_MOST_CALLS = 5_000_000
_FEW_CALLS = 8  # more of them keep the workers busy without being cut into parts
_HASHING_THREADS = 8
# Frames alone would be taken as those before any resampling.
_INTERVAL = ("recording", "start_frame", "end_frame", "start_s", "end_s")

Fault = tuple[tuple[Path, ...], str]
Intervals = dict[str, list[tuple[int, int, float, float]]]


@dataclass(eq=False)
class Plan:
    """A job's calls, and the `faults` that keep others from being made.

    `known` replaces the provenance of calls on kept recordings, which know nothing of the files.
    """

    job: Job
    calls: list[Call] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    files: dict[str, tuple[Path, ...]] = field(default_factory=dict)  # by recording name
    known: Provenance = field(default_factory=dict)

    def files_of(self, call: Call) -> tuple[Path, ...]:
        each = (self.files[one.name] if isinstance(one, Kept) else (one,) for one in call.inputs)
        return tuple(dict.fromkeys(itertools.chain(*each)))


class Planner:
    """First `reads` are to be done, and then the calls of each `plan`."""

    def __init__(self, jobs: Sequence[Job], store: Store, output: Path) -> None:
        self._store, self._output = store, output
        sources = {source for job in jobs for group in job.groups for source in group}
        files = {file for one in sources for file in _files_behind(one.files, one.reading)}
        self.files = files | {file for job in jobs for file in _files_behind((), job.options)}
        self._stamps = {file: stamp_of(file) for file in self.files}
        with ThreadPoolExecutor(_HASHING_THREADS) as pool:
            self._digests = dict(
                zip(self.files, pool.map(store.file_digest, self.files), strict=True)
            )
        self._reads: dict[tuple[Job, Source], Call] = {}
        for job in jobs:
            if job.command not in READ_FOR_THEMSELVES:
                implied, columns = _implied_reading(job)
                own = list(itertools.chain(*job.groups))
                band = StudyBand((file for source in own for file in source.files), columns)
                for source in own:
                    reading = implied | source.reading
                    with suppress(CedtoolError, OSError):  # the read then names the fault
                        if "band" not in reading and is_sound(source.files[0]):
                            reading["band"] = band.including(source.files[0])
                    call = self._on_files(READ, source.files, reading)
                    self._reads[job, source] = call

    @property
    def reads(self) -> list[Call]:
        return list(self._reads.values())

    def plan(self, job: Job, errors: dict[str, str]) -> Plan:
        """`errors` holds the causes of the reads that failed, by key."""
        plan = Plan(job)
        try:
            if job.command in READ_FOR_THEMSELVES:
                self._plan_on_files(plan)
            else:
                self._plan_on_recordings(plan, errors)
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

    def _plan_on_files(self, plan: Plan) -> None:
        job = plan.job
        own = {"output": self._output / job.name} if job.command == MOTIFS else {}
        for group in job.groups:
            files = [file for source in group for file in source.files]
            options = own | group[0].reading | job.options
            plan.calls.append(self._on_files(job.command, files, options))

    def _plan_on_recordings(self, plan: Plan, errors: dict[str, str]) -> None:
        job, kept = plan.job, self._recordings(plan, errors)
        options = dict(job.options)
        in_pairs = job.command == CED and options.get("all_pairs", False)
        groups = [
            [one for source in group for one in kept.get(source, ())]
            for group in job.groups
            if in_pairs or all(source in kept for source in group)
        ]
        if in_pairs:
            groups = [some for group in groups if len(some := self._comparable(plan, group)) > 1]
            count = sum(math.comb(len(group), 2) for group in groups)
            if count > _MOST_CALLS or not (count or plan.faults):
                raise UsageError(
                    f"all_pairs makes {count:,} pairs here. Give recordings that make from 1 to "
                    f"{_MOST_CALLS:,}."
                )
        intervals = self._exclusions(plan, options, itertools.chain(*kept.values()))
        behind = _files_behind((), options)
        shared = key_of(
            job.command, _deciding(options, by_name=True), [*map(self._digests.get, behind)]
        )
        stamps = {one: self._stamps.get(one) for one in behind}
        for group in groups:
            rows = [(one.name, *span) for one in group for span in intervals.get(one.name, ())]
            columns = zip(_INTERVAL, zip(*rows, strict=True), strict=False)
            own = options | {"exclude": dict(columns)} if rows else options
            layout = _layout(group) if job.command in (SD, SYNCHRONY) else None
            key = key_of(shared, [[one.key, one.name] for one in group], rows, layout)
            plan.calls.append(Call(key, job.command, group, own, stamps))

    def _comparable(self, plan: Plan, group: Sequence[Kept]) -> list[Kept]:
        """All pairs are one call, so a recording that would fail it is left out as a fault."""
        if not group:
            return []
        read = partial(recording_of, self._store)
        kinds = [(frozenset(one.columns), round(one.clock.fps or 0)) for one in map(read, group)]
        usual, comparable = read(group[kinds.index(statistics.mode(kinds))]), []
        for kept in group:
            try:
                check_comparable(usual, read(kept), plan.job.options.get("min_length"))
                comparable.append(kept)
            except InputError as error:
                plan.faults.append((plan.files[kept.name], str(error)))
        return comparable

    def _recordings(self, plan: Plan, errors: dict[str, str]) -> dict[Source, list[Kept]]:
        """Those that could be read, with the names that the plain command gives them."""
        job, records = plan.job, {}
        sources = list(itertools.chain(*job.groups))
        refuse_repeats([file for source in sources for file in source.files])
        for source in sources:
            key = self._reads[job, source].key
            if key not in errors and (record := self._store.get(key)):
                records[source] = record
            else:
                plan.faults.append((source.files, errors.get(key, LOST)))
        named = [one for record in records.values() for one in record["recordings"]]
        names = distinct_names(
            [Recording.without_values(name, Clock(0), *own) for name, *own in named]
        )
        plan.files = {name: one[1] for name, one in zip(names, named, strict=True)}
        told = [record["provenance"] for record in records.values()]
        entries = [entry for one in told for entry in one["recordings"]]
        others = _files_behind((), job.options)
        plan.known = {
            "parameters": agreed([one["parameters"] for one in told]),
            "paths": ["exclude", *{name for one in told for name in one["paths"]}],
            "inputs": [entry for one in told for entry in one["inputs"]]
            + [{"path": str(file), "sha256": self._digests.get(file)} for file in others],
            "recordings": [one | {"name": name} for one, name in zip(entries, names, strict=True)],
        }
        each_name = iter(names)
        return {
            source: [
                Kept(key, next(each_name), origin, self._reads[job, source].key)
                for key, (_, _, origin) in zip(record["keys"], record["recordings"], strict=True)
            ]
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


LOST = "Its finished work is missing or damaged. Run again."


def _implied_reading(job: Job) -> tuple[dict[str, Any], Sequence[str]]:
    """The reading options that a job's command takes by itself, and the columns it must get."""
    takes_weights, columns = job.options.get("as_words"), tuple[str, ...]()
    with suppress(CedtoolError, OSError):  # the job's own calls then name the fault
        if job.command == ED:
            model = read_model(job.options["model"])
            columns = columns_of(model)
            if is_of_groups(model):
                return {"features": "between"}, columns
            takes_weights = isinstance(model, Model) and model.takes_weights
        elif "codebook" in job.options:
            columns = read_codebook(job.options["codebook"]).columns
    is_windowed = str(job.options.get("method")).lower() == "windowed"
    reading = {"max_gap": "0f"} if takes_weights or is_windowed else {}
    return reading | ({"max_flat": "none"} if takes_weights else {}), columns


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
