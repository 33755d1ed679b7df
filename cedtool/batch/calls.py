"""What a worker does: one plain call of a command, or some of the parts of a long one."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, cast

import pandas as pd
from threadpoolctl import threadpool_limits

from cedtool.api.inputs import load_inputs
from cedtool.batch.commands import MOTIFS, READ, VS, function_of
from cedtool.batch.store import Store, code_version, key_of, stamp_of
from cedtool.core import parts, progress
from cedtool.core.errors import CedtoolError, InputError
from cedtool.core.memory import usually
from cedtool.core.read_options import ReadOptions
from cedtool.core.recording import Origin, Recording, Words
from cedtool.formats.provenance import provenance_of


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
    """A call is done, unless it has an `error` or waits for the parts that are `missing`."""

    error: str | None = None
    missing: tuple[str, ...] = ()
    messages: tuple[tuple[int, str], ...] = ()


class _Pause(BaseException):
    """Leaves a call that cannot go on here. No handler of errors on the way may stop it."""

    def __init__(self, missing: Sequence[str] = ()) -> None:
        self.missing = tuple(missing)


def perform(
    folder: Path, version: str, memory: int, calls: Sequence[Call], share: frozenset[str] | None
) -> tuple[list[Reply], float]:
    """Do the calls, keeping each result at once, and tell the seconds that it took.

    `share` holds the keys of the parts to do here; None stands for all. `memory` is the default
    of `max_memory`.
    """
    if version != code_version():
        raise CedtoolError("a worker runs another version of cedtool")
    if not folder.is_dir():
        raise CedtoolError(f"a worker cannot see {folder}")
    began = time.monotonic()
    with threadpool_limits(1), progress.reporting_to(None), usually(memory):
        return [_reply(Store(folder), call, share) for call in calls], time.monotonic() - began


def _reply(store: Store, call: Call, share: frozenset[str] | None) -> Reply:
    sharing = _Parts(store, call, share) if call.has_parts else None
    try:
        with _listening() as messages, parts.shared_by(sharing):
            _keep(store, call, call.key, _result(store, call))
    except _Pause as pause:
        return Reply(missing=pause.missing)
    except (CedtoolError, OSError) as error:
        return Reply(str(error))
    except MemoryError:
        return Reply("A worker ran out of memory. Lower max_memory, or use fewer workers.")
    except Exception as error:
        return Reply(f"Unexpected {type(error).__name__}: {error}")
    return Reply(messages=tuple(messages))


def _keep(store: Store, call: Call, key: str, result: Any) -> None:
    for path, stamp in call.stamps.items():
        if stamp_of(path) != stamp:
            raise InputError(f"{path}: it changed during the run. Run again when it is complete.")
    store.put(key, result)


class _Parts:
    """Answers `parts.elsewhere` from the store, and computes those parts that are its share."""

    def __init__(self, store: Store, call: Call, share: frozenset[str] | None) -> None:
        self._store, self._call, self._share, self._stage = store, call, share, 0

    def __call__(self, work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        self._stage += 1
        keys = [key_of(self._call.key, self._stage, item) for item in items]
        is_mine = bool(self._share) and not frozenset(self._share or ()).isdisjoint(keys)
        results, missing = list[Any](), list[str]()
        for key, item in zip(keys, items, strict=True):
            if is_mine and key not in (self._share or ()):
                continue
            if (kept := self._store.get(key)) is None and (is_mine or self._share is None):
                with parts.shared_by(None):
                    _keep(self._store, self._call, key, kept := [work(item)])
            results += kept or []
            missing += [] if kept else [key]
        if is_mine or missing:
            raise _Pause(missing)
        return results


def _result(store: Store, call: Call) -> dict[str, Any]:
    if call.command == READ:
        return _read(store, call)
    function = function_of(call.command)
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
    recordings: Sequence[Recording | Words] = load_inputs(files, cast("ReadOptions", call.options))
    keys = []
    for one in recordings:
        frames = replace(one, name="", files=(), origin=None)
        store.put(key := key_of(frames), frames)
        keys.append(key)
    return {
        "keys": keys,
        "recordings": [(one.name, one.files, one.origin) for one in recordings],
        "provenance": provenance_of("matches", recordings, call.options),
    }


def recording_of(store: Store, kept: Kept) -> Recording | Words:
    """It names no files, which every call would otherwise hash again."""
    one = store.get(kept.key)
    if not isinstance(one, Recording | Words):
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
