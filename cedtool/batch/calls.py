"""What a worker does: one plain call of a command."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, cast

import pandas as pd

from cedtool.api.signatures import COMMANDS
from cedtool.batch.commands import MOTIFS, READ, VS
from cedtool.batch.store import Store, key_of
from cedtool.batch.tasks import KeptTasks, Site
from cedtool.core.effort import using_cluster
from cedtool.core.errors import CedtoolError, InputError
from cedtool.core.recording import Origin, Recording
from cedtool.io.inputs import load_inputs
from cedtool.io.options import ReadOptions
from cedtool.io.provenance import provenance_of


class Kept(NamedTuple):
    """A recording in the store, under the key of its frames. `read_by` is the call that made it."""

    key: str
    name: str
    origin: Origin | None
    read_by: str


@dataclass(frozen=True, eq=False)
class Call:
    """Its result is kept under `key`. The `stamps` are those of the files behind that key."""

    key: str
    command: str
    inputs: Sequence[Kept] | Sequence[Path]
    options: dict[str, Any]
    stamps: dict[Path, tuple[int, int] | None] = field(default_factory=dict)
    has_parts: bool = False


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
    executor = KeptTasks(site, call.key, call.stamps) if call.has_parts else None
    try:
        with _listening() as messages, using_cluster(executor):
            store.put_if_unchanged(call.key, _result(store, call), call.stamps)
    except (CedtoolError, OSError) as error:
        return Reply(str(error))
    except MemoryError:
        return Reply("A worker ran out of memory. Lower max_memory, or use fewer workers.")
    except Exception as error:
        return Reply(f"Unexpected {type(error).__name__}: {error}")
    return Reply(messages=tuple(messages))


def _result(store: Store, call: Call) -> dict[str, Any]:
    if call.command == READ:
        return _read(store, call)
    function = COMMANDS[call.command].function
    options: dict[str, Any] = {**call.options, "jobs": 1}
    inputs = [recording_of(store, one) if isinstance(one, Kept) else one for one in call.inputs]
    if call.command == MOTIFS:
        function(inputs, **options)
        return {"files": folder_digests(store, options["output"])}
    if isinstance(options.get("exclude"), dict):
        options["exclude"] = pd.DataFrame(options["exclude"])
    if call.command == VS:
        table = function(options.pop("query"), inputs, **options)
    else:
        table = function(inputs, **options)
    provenance, table.attrs = table.attrs["cedtool"], {}
    return {
        "columns": {name: column.tolist() for name, column in table.items()},
        "types": {name: str(kind) for name, kind in table.dtypes.items()},
        "provenance": provenance,
    }


def _read(store: Store, call: Call) -> dict[str, Any]:
    files = cast("Sequence[Path]", call.inputs)
    options = ReadOptions(**call.options)
    recordings = load_inputs(files, options)
    keys = []
    for one in recordings:
        frames = replace(one, name="", files=(), origin=None)
        store.put(key := key_of(frames), frames)
        keys.append(key)
    return {
        "keys": keys,
        "recordings": [(one.name, one.files, one.origin) for one in recordings],
        "provenance": provenance_of("matches", recordings, options),
    }


def recording_of(store: Store, kept: Kept) -> Recording:
    """It names no files, which every call would otherwise hash again."""
    one = store.get(kept.key)
    if not isinstance(one, Recording):
        store.forget(kept.read_by)
        raise InputError(f"The kept copy of {kept.name} is damaged. Run again to renew it.")
    return replace(one, name=kept.name, origin=kept.origin)


def folder_digests(store: Store, folder: Path) -> dict[str, str | None]:
    files = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    return {str(path.relative_to(folder)): store.file_digest(path) for path in files}


@contextmanager
def _listening() -> Iterator[list[tuple[int, str]]]:
    """Collect the notes and warnings of this thread."""
    messages, log, thread = [], logging.getLogger("cedtool"), threading.get_ident()

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                messages.append((record.levelno, record.getMessage()))

    log.setLevel(logging.INFO)
    log.addHandler(handler := Collector())
    try:
        yield messages
    finally:
        log.removeHandler(handler)
