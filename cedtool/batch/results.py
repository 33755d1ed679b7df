"""The results of a job's calls as the files that the plain command writes, and what failed."""

import io
import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from cedtool.batch.commands import CED, KINDS, MOTIFS, SD, SYNCHRONY
from cedtool.batch.manifest import FAILURES, Job
from cedtool.batch.outcome import Failure
from cedtool.batch.planning import Plan
from cedtool.batch.store import Store
from cedtool.batch.tasks import LOST
from cedtool.core.atomic import check_output, writing
from cedtool.core.errors import UsageError
from cedtool.core.options import agreed
from cedtool.core.paths import relative_to
from cedtool.group.occurrences import of_part
from cedtool.group.summary import Observation, summary_of
from cedtool.io.provenance import Provenance
from cedtool.io.result_tables import write_table_to
from cedtool.io.unnamed_outputs import refuse_foreign

_WRITTEN = "written.json"
_RESULT_START = re.compile(
    rb"job,files,cause\s|(match|first|session)[,\t](recording|second|first)"
    rb'|recording\W(bin\W\w+\W)?label\Wcount|\{"(match|first|session)":'
)
_JOINED_FACTS = ("sessions", "pairs", "studies")
_NULLABLE = {"int64": "Int64", "bool": "boolean"}  # for a column that only some calls give


def earlier_results(store: Store, folder: Path) -> set[Path]:
    """The files that batches wrote into `folder`, which a pattern must not take for recordings."""
    with suppress(OSError, ValueError, TypeError):
        names = json.loads((store.folder / _WRITTEN).read_bytes())
        return {(folder / name).resolve() for name in names}
    return set()


class Publisher:
    """Writes the results of `jobs` into `folder`. It refuses at once to write over `inputs`."""

    def __init__(
        self,
        store: Store,
        folder: Path,
        jobs: Sequence[Job],
        inputs: Collection[Path],
        remake: Provenance,
    ) -> None:
        self._remake = remake | {"into_folder": True}
        self._store, self._folder, self._written = store, folder, earlier_results(store, folder)
        self._failures_file = folder / f"{FAILURES}.csv"
        self._check(self._failures_file, "batch", inputs)
        for job in jobs:
            for path in self._paths(job):
                if job.command != MOTIFS:
                    self._check(path, job.command, inputs)
                elif any(one.resolve().is_relative_to(path.resolve()) for one in inputs):
                    raise UsageError(f"{path} holds inputs, and would get a model. Rename the job.")
        self.outputs: dict[str, Path] = {}
        self.failures: list[Failure] = []
        self.unproven: list[str] = []

    def _check(self, path: Path, command: str, inputs: Collection[Path]) -> None:
        check_output(path, inputs)
        if path.resolve() not in self._written and not _begins_as_result(path):
            refuse_foreign([path], command)

    def _paths(self, job: Job) -> list[Path]:
        endings = ["", ".summary"] if job.command in (SD, KINDS, SYNCHRONY) else [""]
        extension = "" if job.command == MOTIFS else job.extension
        return [self._folder / f"{job.name}{ending}{extension}" for ending in endings]

    def publish(self, plan: Plan, errors: dict[str, str]) -> None:
        job, merged = plan.job, _Merged()
        faults, (path, *summaries) = list(plan.faults), self._paths(job)
        for call, part in zip(plan.calls, _part_names(plan), strict=True):
            if call.key in errors or not (result := self._store.get(call.key)):
                faults.append((call.files, errors.get(call.key, LOST)))
            elif job.command == MOTIFS:
                self.outputs[job.name] = path
                self._written |= {(path / name).resolve() for name in result["files"]}
            else:
                merged.add(result, part)
        self.failures += [Failure(job.name, *fault) for fault in faults]
        if not merged.calls:
            return
        provenance = merged.provenance(plan.known, plan.origins)
        provenance |= {"arguments": {}, "remake": self._remake}
        if faults:
            provenance["failures"] = len(faults)
        if not provenance.get("finished", True):
            self.unproven.append(job.name)
        self.outputs[job.name] = path
        self._write(table := merged.table(), path, provenance)
        for path in summaries:
            table.attrs["cedtool"] = provenance
            self._write(_summary(job, table), path, provenance | {"kind": "summary"})

    def finish(self) -> None:
        """List the failures, and note which files are results."""
        rows = [(one.job, "; ".join(map(str, one.files)), one.cause) for one in self.failures]
        self._write(pd.DataFrame(rows, columns=["job", "files", "cause"]), self._failures_file, {})
        names = sorted(relative_to(path, self._folder.resolve()) for path in self._written)
        with writing(self._store.folder / _WRITTEN) as stream:
            stream.write(json.dumps(names).encode())

    def _write(self, table: pd.DataFrame, path: Path, provenance: Provenance) -> None:
        """A file that would not change keeps its date, for `make`."""
        self._written.add(path.resolve())
        write_table_to(contents := io.BytesIO(), table, path, provenance)
        if not path.is_file() or path.read_bytes() != contents.getbuffer():
            with writing(path) as stream:
                stream.write(contents.getbuffer())


def _part_names(plan: Plan) -> Sequence[str | None]:
    """Where each call finds kinds or matches of its own: its folder, or else its first file."""
    if plan.job.command not in (KINDS, CED) or len(plan.job.groups) < 2:
        return [None] * len(plan.calls)
    firsts = [group[0].files[0] for group in plan.job.groups]
    has_folders = len({file.parent for file in firsts}) == len(firsts)
    paths = [file.parent if has_folders else file for file in firsts]
    root = os.path.commonpath([path.absolute().parent for path in paths])
    names = {
        source.files[0]: path.absolute().relative_to(root).as_posix()
        for path, group in zip(paths, plan.job.groups, strict=True)
        for source in group
    }
    return [next(names[one] for one in call.files if one in names) for call in plan.calls]


def _summary(job: Job, table: pd.DataFrame) -> pd.DataFrame:
    from cedtool.synchrony.moment_tables import summary_table
    from cedtool.synchrony.pair_tables import study_table

    if job.command == KINDS:
        return summary_of(table, Observation.of(table), job.options.get("bin"))
    if job.command == SD:
        return summary_table(table.attrs["cedtool"]["sessions"])
    return study_table(table.attrs["cedtool"]["studies"])


def _begins_as_result(path: Path) -> bool:
    """Text tables state no author, and the list of those written goes with `.work`."""
    with suppress(OSError), path.open("rb") as stream:
        return bool(_RESULT_START.match(stream.read(100)))
    return False


class _Merged:
    """The tables of some calls after each other, with the matches numbered on."""

    def __init__(self) -> None:
        self.calls = self._rows = self._matches = 0
        self._columns: dict[str, list[Any]] = {}
        self._types: dict[str, str] = {}
        self._facts: Provenance = {}
        self._calibration: dict[str, Any] = {}
        self._unobserved: dict[str, list[list[int]]] = {}
        self._parts: dict[str, list[str]] = {}
        self._kinds: dict[str, Any] = {}
        self._lists: dict[str, list[Any]] = defaultdict(list)

    def add(self, result: dict[str, Any], part: str | None) -> None:
        columns, facts = result["columns"], result["provenance"]
        if part:
            self._parts[part] = [one["name"] for one in facts["recordings"]]
            self._kinds |= {of_part(k, part): own for k, own in facts.get("kinds", {}).items()}
            if "label" in columns:
                columns["label"] = [of_part(label, part) for label in columns["label"]]
        if "match" in columns:
            columns["match"] = [number + self._matches for number in columns["match"]]
            self._matches = max(columns["match"], default=self._matches)
        self._types |= result["types"]
        for name in self._types:
            column = self._columns.setdefault(name, [])
            column += [None] * (self._rows - len(column)) + columns.get(name, [])
        self._rows += len(next(iter(columns.values())))
        self._unobserved |= facts.get("unobserved", {})
        for name, own in facts.get("calibration", {}).items():
            if self._calibration.setdefault(name, own) != own:
                self._calibration[name] = None
        for name in _JOINED_FACTS:
            self._lists[name] += facts.get(name, [])
        self._lists["paths"] = sorted({*self._lists["paths"], *facts["paths"]})
        self._lists["recordings"] += facts["recordings"]
        before = self._facts or facts
        self._facts = dict.fromkeys(before) | agreed([before, facts])
        self._facts["parameters"] = agreed([before["parameters"], facts["parameters"]])
        if "finished" in facts:
            self._facts["finished"] = before["finished"] and facts["finished"]
        self.calls += 1

    def table(self) -> pd.DataFrame:
        columns = {}
        for name, values in self._columns.items():
            values += [None] * (self._rows - len(values))
            kind = self._types[name]
            is_partial = kind in ("int64", "bool") and None in values
            columns[name] = pd.Series(values, dtype=_NULLABLE[kind] if is_partial else kind)
        return pd.DataFrame(columns)

    def provenance(self, known: Provenance, origins: dict[str, Any]) -> Provenance:
        """What all calls agree on, and None for the rest."""
        facts = self._facts | known
        facts["parameters"] = self._facts["parameters"] | known.get("parameters", {})
        for name, own in (("unobserved", self._unobserved), ("calibration", self._calibration)):
            if name in facts:
                facts[name] = dict(sorted(own.items()))
        facts |= {key: own for key, own in (("parts", self._parts), ("kinds", self._kinds)) if own}
        facts["paths"] = sorted({*self._lists["paths"], *known.get("paths", ())})
        facts["inputs"] = _distinct(facts["inputs"], "path")
        recordings = _distinct(self._lists["recordings"], "name")
        facts["recordings"] = [one | {"origin": origins[one["name"]]} for one in recordings]
        return facts | {name: self._lists[name] for name in _JOINED_FACTS if name in facts}


def _distinct(entries: Iterable[dict[str, Any]], key: str) -> list[dict[str, Any]]:
    return list({entry[key]: entry for entry in entries}.values())
