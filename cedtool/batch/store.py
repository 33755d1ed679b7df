"""Finished work, each piece in a file named after all that decides it.

A file holds plain arrays, JSON, the place of that JSON, and the sum of all its 8-byte words. It can
name only the data classes listed here, so reading runs no code. A damaged one counts as absent.
"""

import dataclasses
import enum
import functools
import hashlib
import importlib
import json
import math
import mmap
import os
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet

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
    "MeasuredFrames": "segment.series",
    "Candidates": "segment.candidates",
    "Assignments": "kinds.examples",
    "StateRuns": "states.model",
}
_SETTLED_NS = 2_000_000_000  # a newer file may change again within one tick of its timestamp
_RECENT_BYTES = 32 << 20
_LARGE = 1 << 18  # bytes; a smaller array is copied, so that it does not hold on to its file
_MOST_MAPPED = 128  # each keeps its file open
_ALIGNMENT = 64
_PLAIN = {type(None), str, int, float, bool}

_thread, _checked, _mapped = threading.local(), set[Path](), WeakSet[mmap.mmap]()

Stamps = dict[Path, tuple[int, int] | None]


@functools.cache
def code_version() -> str:
    """Part of every key, so that no result or stored format outlives the code that made it."""
    digest = hashlib.sha256()
    for source in sorted(Path(cedtool.__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def key_of(*values: Any) -> str:
    digest = hashlib.sha256(code_version().encode())
    for part in _parts(values):
        digest.update(part)
    return digest.hexdigest()[:40]


class Store:
    """Any number of processes may write at once, as equal keys have equal contents."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, key: str) -> Any:
        """None if absent."""
        return self._read(key, may_map=False)

    def recent(self, key: str) -> Any:
        """As `get`, but a large file is read only where it is used.

        Each thread holds on to its latest: two, or more if they are small.
        """
        held: dict[str, tuple[Any, int]] = vars(_thread).setdefault("held", {})
        if key in held:
            held[key] = held.pop(key)
        elif (value := self._read(key, may_map=True)) is None:
            return None
        else:
            held[key] = value, max(self._path(key).stat().st_size, _RECENT_BYTES >> 10)
            while len(held) > 2 and sum(size for _, size in held.values()) > _RECENT_BYTES:
                del held[next(iter(held))]
        return held[key][0]

    def put(self, key: str, value: Any) -> None:
        """There is no fsync: the sum shows what a power cut has left unwritten."""
        path, parts = self._path(key), _parts(value)
        total = np.array([_sum_of(part) for part in parts]).sum()
        draft = path.with_name(f".{secrets.token_hex(8)}.part")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as stream:
                stream.writelines([*parts, total.tobytes()])
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def _read(self, key: str, may_map: bool) -> Any:
        with (
            suppress(OSError, LookupError, ValueError, TypeError, RuntimeError, AttributeError),
            (path := self._path(key)).open("rb") as stream,
        ):
            is_mapped = may_map and len(_mapped) < _MOST_MAPPED and path.stat().st_size > _LARGE
            if is_mapped:
                _mapped.add(whole := mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY))
                data = np.frombuffer(whole, "B")
            else:
                data = np.fromfile(stream, "B")
            start, total = data.view(np.uint64)[-2:]
            if (is_mapped and path in _checked) or _sum_of(data[:-8]) == total:
                if is_mapped:  # summing it again would read all of it
                    _checked.add(path)
                return _decoded(json.loads(data[start:-16].tobytes().rstrip(b"\0")), data)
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
        return self.folder / code_version() / key[:2] / f"{key[2:]}.kept"


def _sum_of(part: Any) -> np.uint64:
    return np.uint64(np.frombuffer(part, np.uint64).sum())


def release_recent() -> None:
    vars(_thread).clear()
    _checked.clear()


def stamp_of(path: Path) -> tuple[int, int] | None:
    """What changes when a file is written."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _parts(value: Any) -> list[Any]:
    """The bytes of its file but for the sum, in parts of whole words."""
    parts: list[Any] = []
    end = 0

    def placed(data: NDArray[np.uint8]) -> int:
        nonlocal end
        whole, rest = np.split(data, [len(data) // _ALIGNMENT * _ALIGNMENT])
        parts.extend([whole, rest.tobytes().ljust(_ALIGNMENT, b"\0")])
        start, end = end, end + len(whole) + _ALIGNMENT
        return start

    start = placed(np.frombuffer(json.dumps(_encoded(value, placed)).encode(), "B"))
    return [*parts, np.uint64(start).tobytes()]


def _encoded(value: Any, placed: Callable[[NDArray[np.uint8]], int]) -> Any:
    """A JSON value, in which each object holds one entry: a type's name and its contents."""

    def each(items: Any) -> list[Any]:
        return [item if type(item) in _PLAIN else _encoded(item, placed) for item in items]

    kind = type(value).__name__
    if type(value) in _PLAIN:
        return value
    if kind in _CLASSES and dataclasses.is_dataclass(value):
        return {kind: each(getattr(value, name) for name in value.__dataclass_fields__)}
    if kind in _CLASSES:
        return {kind: [value.value] if isinstance(value, enum.Enum) else each(value)}
    if isinstance(value, np.ndarray):
        order: Any = "F" if np.isfortran(value) else "C"
        return {
            "array": [placed(value.ravel(order).view("B")), value.dtype.str, value.shape, order]
        }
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


def _decoded(value: Any, data: NDArray[np.uint8]) -> Any:
    if isinstance(value, list):
        return [item if type(item) in _PLAIN else _decoded(item, data) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, contents),) = value.items()
    if kind == "array":
        start, code, shape, order = contents
        array = np.frombuffer(data, code, math.prod(shape), start).reshape(shape, order=order)
        return array if array.nbytes > _LARGE else array.copy(order)
    return _builder(kind)(*_decoded(contents, data))


@functools.cache
def _builder(kind: str) -> Any:
    if kind in _CLASSES or kind == "csr_array":
        module = "scipy.sparse" if kind == "csr_array" else f"cedtool.{_CLASSES[kind]}"
        return getattr(importlib.import_module(module), kind)
    return {
        "path": Path,
        "scalar": lambda code, number: np.dtype(code).type(number),
        "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
        "range": range,
        "tuple": lambda *items: items,
        "frozenset": lambda *items: frozenset(items),
    }[kind]
