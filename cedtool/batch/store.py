"""Finished work, each piece in a file named after all that decides it.

A file is a plain array, or a zip of JSON and such arrays. It can name only the data classes listed
here, so reading runs no code. One that is damaged counts as absent.
"""

import dataclasses
import enum
import functools
import hashlib
import importlib
import json
import os
import secrets
import threading
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import cedtool
from cedtool.core.errors import InputError
from cedtool.io.files import digest_of

_CLASSES = {
    "Chain": "motifs.sampler.chain",
    "Stage": "motifs.sampler.chain",
    "State": "motifs.sampler.state",
    "Clock": "core.clock",
    "Origin": "core.recording",
    "Recording": "core.recording",
    "Listing": "synchrony.band",
    "Shares": "synchrony.coverage",
    "Match": "engine.problem",
    "Outcome": "engine.problem",
    "SearchResult": "discover.common_events",
    "TrackSegment": "engine.problem",
    "Chance": "synchrony.study",
    "Moments": "synchrony.study",
    "Coupling": "synchrony.coupling",
    "Profile": "synchrony.coupling",
    "Recorded": "synchrony.signals",
    "PersonSignals": "synchrony.signals",
    "Signal": "synchrony.signals",
    "SmoothedChannels": "synchrony.windowed",
    "Kept": "batch.frames",
    "_Loaded": "io.inputs",
    "SceneWords": "features.scene_words",
    "Lengths": "core.lengths",
    "Member": "discover.members",
    "Events": "discover.whole_events",
    "Trace": "segment.trace",
    "Projected": "signal.scaling",
    "Candidates": "segment.candidates",
    "Assignments": "kinds.examples",
    "StateRuns": "states.model",
}
_SETTLED_NS = 2_000_000_000  # a newer file may change again within one tick of its timestamp
_RECENT_BYTES = 32 << 20
_PLAIN = {type(None), str, int, float, bool}

_thread, _checked = threading.local(), set[Path]()

Arrays = dict[str, NDArray[Any]]
Stamps = dict[Path, tuple[int, int] | None]


@functools.cache
def code_version() -> str:
    """Part of every key, so that no result or stored format outlives the code that made it."""
    digest = hashlib.sha256()
    for source in sorted(Path(cedtool.__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def key_of(*values: Any) -> str:
    arrays: Arrays = {}
    digest = hashlib.sha256(json.dumps([code_version(), _encoded(values, arrays)]).encode())
    for array in arrays.values():
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).data)
    return digest.hexdigest()[:40]


class Store:
    """Any number of processes may write at once, as equal keys have equal contents."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, key: str) -> Any:
        """None if absent."""
        try:
            with zipfile.ZipFile(self._path(key)) as archive:
                return _decoded(json.loads(archive.read("value.json")), archive)
        except (OSError, EOFError, zipfile.BadZipFile, LookupError, ValueError, TypeError):
            return None
        except (RuntimeError, AttributeError):  # zip features and JSON shapes that we never write
            return None

    def recent(self, key: str) -> Any:
        """As `get`, but each thread holds on to its latest: two, or more if they are small."""
        held: dict[str, tuple[Any, int]] = vars(_thread).setdefault("held", {})
        if key in held:
            held[key] = held.pop(key)
        elif (value := self.get(key)) is None:
            return None
        else:
            held[key] = value, max(self._path(key).stat().st_size, _RECENT_BYTES >> 10)
            while len(held) > 2 and sum(size for _, size in held.values()) > _RECENT_BYTES:
                del held[next(iter(held))]
        return held[key][0]

    def put(self, key: str, value: Any) -> None:
        """There is no fsync: the zip's checksums show what a power cut has left unfinished."""
        arrays: Arrays = {}
        with _drafting(self._path(key)) as draft, zipfile.ZipFile(draft, "w") as archive:
            archive.writestr("value.json", json.dumps(_encoded(value, arrays)))
            for name, array in arrays.items():
                with archive.open(name, "w", force_zip64=True) as stream:
                    np.lib.format.write_array(stream, array, allow_pickle=False)

    def put_array(self, key: str, array: NDArray[Any]) -> int:
        """For `mapped`, which needs the checksum that this gives."""
        with _drafting(self._path(key).with_suffix(".npy")) as draft, draft.open("wb") as stream:
            np.save(stream, array, allow_pickle=False)
        return _checksum(array)

    def mapped(self, key: str, checksum: int) -> NDArray[Any] | None:
        """An array that is read only where it is used, after one check in each process."""
        try:
            return _mapped(self._path(key).with_suffix(".npy"), checksum)
        except (OSError, ValueError, EOFError):
            return None

    def put_if_unchanged(self, key: str, value: Any, stamps: Stamps) -> None:
        """Keep what was computed from the files that had these `stamps` when it was planned."""
        for path, stamp in stamps.items():
            if stamp_of(path) != stamp:
                raise InputError(
                    f"{path}: it changed during the run. Run again when it is complete."
                )
        self.put(key, value)

    def forget(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def file_digest(self, path: Path) -> str | None:
        """The SHA-256 of a file, which is read only if it was touched. None if it cannot be."""
        with suppress(OSError):
            if path.is_dir():  # OpenPose writes a file for each frame
                return digest_of(path)
            if path.is_file():
                status = path.stat()
                key = key_of(path, stamp_of(path), status.st_ctime_ns, status.st_ino)
                if not isinstance(digest := self.get(key), str):
                    with path.open("rb") as stream:
                        digest = hashlib.file_digest(stream, "sha256").hexdigest()
                    if time.time_ns() - status.st_ctime_ns > _SETTLED_NS:
                        with suppress(OSError):
                            self.put(key, digest)
                return digest
        return None

    def _path(self, key: str) -> Path:
        if not key.isalnum():
            raise ValueError("not a key")
        return self.folder / code_version() / key[:2] / f"{key[2:]}.zip"


@contextmanager
def _drafting(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@functools.lru_cache(2)
def _mapped(path: Path, checksum: int) -> NDArray[Any]:
    array = np.asarray(np.lib.format.open_memmap(path, "c"))
    if path not in _checked and _checksum(array) != checksum:
        raise ValueError("it is damaged")
    _checked.add(path)
    return array


def _checksum(array: NDArray[Any]) -> int:
    """A sum shows what a power cut has left unwritten, ten times as fast as a CRC."""
    total = np.ascontiguousarray(array).view(np.uint32).sum(dtype=np.uint32)
    return zlib.crc32(f"{array.dtype}{array.shape}{total}".encode())


def release_recent() -> None:
    vars(_thread).clear()
    _mapped.cache_clear()
    _checked.clear()


def stamp_of(path: Path) -> tuple[int, int] | None:
    """What changes when a file is written."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _encoded(value: Any, arrays: Arrays) -> Any:
    """A JSON value, in which each object holds one entry: a type's name and its contents."""

    def each(items: Any) -> list[Any]:
        return [item if type(item) in _PLAIN else _encoded(item, arrays) for item in items]

    kind = type(value).__name__
    if type(value) in _PLAIN:
        return value
    if kind in _CLASSES and dataclasses.is_dataclass(value):
        return {kind: each(getattr(value, name) for name in value.__dataclass_fields__)}
    if kind in _CLASSES:
        return {kind: [value.value] if isinstance(value, enum.Enum) else each(value)}
    if isinstance(value, np.ndarray):
        arrays[name := f"{len(arrays)}.npy"] = value
        return {"array": name}
    if isinstance(value, np.generic):
        return {"scalar": [value.dtype.char, value.item()]}
    if isinstance(value, os.PathLike):
        return {"path": [os.fspath(value)]}
    if isinstance(value, dict):
        return {"dict": [each(value), each(value.values())]}
    if kind == "csr_array":
        return {kind: each([(value.data, value.indices, value.indptr), value.shape])}
    if kind == "range":
        return {kind: [value.start, value.stop, value.step]}
    if kind in ("list", "tuple", "frozenset"):
        return each(value) if kind == "list" else {kind: each(value)}
    raise TypeError(f"a {kind} cannot be stored")


def _decoded(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return [item if type(item) in _PLAIN else _decoded(item, archive) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, contents),) = value.items()
    if kind == "array":
        with archive.open(contents) as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)
    return _builder(kind)(*_decoded(contents, archive))


@functools.cache
def _builder(kind: str) -> Any:
    if kind in _CLASSES or kind == "csr_array":
        module = "scipy.sparse" if kind == "csr_array" else f"cedtool.{_CLASSES[kind]}"
        return getattr(importlib.import_module(module), kind)
    return {
        "path": Path,
        "scalar": lambda code, number: np.dtype(code).type(number),
        "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
        "tuple": lambda *items: items,
        "frozenset": lambda *items: frozenset(items),
    }[kind]
