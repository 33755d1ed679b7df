"""What a worker does: one plain call of a command."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from cedtool.api.signatures import COMMANDS
from cedtool.batch.commands import MOTIFS, READ, RESAMPLE, SURVEY, VS
from cedtool.batch.frames import Kept, keep, recording_of
from cedtool.batch.store import Stamps, Store
from cedtool.batch.tasks import KeptTasks, Site, cause_of, listening
from cedtool.core.effort import using_cluster
from cedtool.features.resampling import resample
from cedtool.io.options import ReadOptions
from cedtool.io.run import Run
from cedtool.io.sound_band import StudyBand


@dataclass(frozen=True, eq=False)
class Call:
    """Its result is kept under `key`. The `stamps` are those of the files behind that key.

    If it `has_parts`, they are shared out and kept as `KeptTasks`, with these `identities`.
    """

    key: str
    command: str
    inputs: Sequence[Kept] | Sequence[Path]
    options: dict[str, Any]
    stamps: Stamps = field(default_factory=dict)
    identities: Mapping[str, str] = field(default_factory=dict)
    has_parts: bool = False

    @property
    def files(self) -> tuple[Path, ...]:
        each = (one.files if isinstance(one, Kept) else (one,) for one in self.inputs)
        return tuple(dict.fromkeys(file for own in each for file in own))


@dataclass(frozen=True)
class Reply:
    """A call is done, unless it has an `error`."""

    error: str | None = None
    messages: tuple[tuple[int, str], ...] = ()


def perform(site: Site, calls: Sequence[Call]) -> tuple[list[Reply], float]:
    """Do the calls, keeping each result at once, and tell the seconds that it took."""
    began = time.monotonic()
    with site.entered() as store:
        return [_reply(site, store, call) for call in calls], time.monotonic() - began


def _reply(site: Site, store: Store, call: Call) -> Reply:
    executor = KeptTasks(site, call.key, call.stamps, call.identities) if call.has_parts else None
    try:
        with listening(site) as messages, using_cluster(executor):
            store.put_if_unchanged(call.key, _result(store, call, site.threads), call.stamps)
    except Exception as error:
        return Reply(cause_of(error))
    return Reply(messages=tuple(messages))


def _result(store: Store, call: Call, threads: int) -> dict[str, Any]:
    options = dict(call.options)
    inputs: list[Any] = [  # with no files, which every call would otherwise hash again
        replace(recording_of(store, one), files=()) if isinstance(one, Kept) else one
        for one in call.inputs
    ]
    if call.command == SURVEY:
        return {"band": StudyBand(inputs).including(inputs[options["sound"]])}
    if call.command == RESAMPLE:
        return {"recording": keep(store, resample(inputs[0], options["fps"]), call.key)}
    if call.command == READ:
        return _read(store, call)
    function, options["jobs"] = COMMANDS[call.command].function, threads
    if call.command == MOTIFS:
        function(inputs, **options)
        return {"files": folder_digests(store, options["output"])}
    if isinstance(options.get("exclude"), dict):
        options["exclude"] = pd.DataFrame(options["exclude"])
    if call.command == VS:
        asked, first_target = options.pop("query")
        table = function(tuple(inputs[:asked]), inputs[first_target:], **options)
    else:
        table = function(inputs, **options)
    provenance, table.attrs = table.attrs["cedtool"], {}
    return {
        "columns": {name: column.tolist() for name, column in table.items()},
        "types": {name: str(kind) for name, kind in table.dtypes.items()},
        "provenance": provenance,
    }


class _NeedsBand(Exception):
    """A sound must be read in the band of its study."""


class _UnsurveyedBand(StudyBand):
    def _chosen(self, path: Path) -> str:
        raise _NeedsBand


def _read(store: Store, call: Call) -> dict[str, Any]:
    """Beside the reading options it takes a model's `fitted_columns`, and two switches."""
    options, files = dict(call.options), call.files
    columns, together = options.pop("fitted_columns"), options.pop("groups_together")
    band = (StudyBand if options.pop("is_alone") else _UnsurveyedBand)(files, columns)
    run = Run(reading := ReadOptions(**options))
    try:
        recordings = run.load(files, reading, groups_together=together, own_rates=True, band=band)
    except _NeedsBand:
        return {"needs_band": True}
    kept = [keep(store, one, call.key) for one in recordings]
    return {"recordings": kept, "provenance": run.provenance("matches", recordings)}


def folder_digests(store: Store, folder: Path) -> dict[str, str | None]:
    files = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    return {str(path.relative_to(folder)): store.file_digest(path) for path in files}
