"""What an output records about the run that made it, and the Parquet files that carry it."""

import json
import math
import os
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cedtool import __version__
from cedtool.core.clock import DAY_S, Clock, offsets_of
from cedtool.core.errors import InputError
from cedtool.core.options import Options, options_of
from cedtool.core.paths import relative_to
from cedtool.core.recording import Recording
from cedtool.io.files import digest_of, refusing

FORMAT_VERSION = 1
_LATER_VERSIONS = {"words": 2}  # version 1 has no trace
CALL = ("command", "arguments", "parameters", "paths")  # the keys of `call_of`
IN_MEMORY = "(not a file)"
_KEY = b"cedtool"
_CHECKSUM_KEY = b"crc32"  # of the provenance, which the checksums of pages do not cover

Provenance = dict[str, Any]


def provenance_of(
    kind: str,
    recordings: Sequence[Recording],
    options: Options,
    chosen: Mapping[str, Any] | None = None,
    *,
    other_inputs: Iterable[Path] = (),
    **facts: Any,
) -> Provenance:
    """Describe an output of this `kind`. `facts` are further keys, such as `seed`."""
    files = dict.fromkeys([*(path for one in recordings for path in one.files), *other_inputs])
    rates = {one.clock.fps for one in recordings}
    return {
        "format_version": _LATER_VERSIONS.get(kind, FORMAT_VERSION),
        "cedtool_version": __version__,
        "kind": kind,
        "fps": rates.pop() if len(rates) == 1 else None,
        **facts,
        **call_of(options, chosen),
        "inputs": [_file_entry(path) for path in files],
        "recordings": [_recording_entry(one) for one in recordings],
    }


def call_of(options: Options, chosen: Mapping[str, Any] | None = None) -> Provenance:
    """The call that gives the same result. `chosen` holds what the run took for absent options.

    `paths` names the arguments and parameters that are files.
    """
    call: Provenance = {"command": options.COMMAND, "arguments": {}, "parameters": {}, "paths": []}
    for option in options_of(type(options)):
        value = (chosen or {}).get(option.name, getattr(options, option.name))
        if value is None or (value is False is option.default) or not option.decides:
            continue
        if option.kind is Path:
            call["paths"].append(option.name)
            value = _path_texts(value)
        call["arguments" if option.is_argument else "parameters"][option.name] = value
    return dict(json.loads(json.dumps(call, default=_plain)))


def training_record(provenance: Provenance) -> Provenance:
    """What a model keeps of how it was made."""
    return {
        "cedtool_version": provenance["cedtool_version"],
        "seed": provenance["parameters"]["seed"],
        **{key: provenance[key] for key in (*CALL, "calibration") if key in provenance},
        "recordings": [entry["name"] for entry in provenance["recordings"]],
        "input_sha256": [entry["sha256"] for entry in provenance["inputs"]],
    }


def _path_texts(value: Any) -> str | list[Any]:
    if isinstance(value, list | tuple):
        return list(map(_path_texts, value))
    path = Path(value) if isinstance(value, str | os.PathLike) else None
    is_stored = path and (path.is_dir() or path.is_file()) and "dev" not in path.parts[1:2]
    return os.path.normpath(path.absolute()) if path and is_stored else IN_MEMORY


def as_stored(provenance: Provenance, output: Path) -> Provenance:
    """With paths relative to `output`, so that a study's folder can be moved or shared."""
    return dict(_with_paths(provenance, lambda path: relative_to(path, output.absolute().parent)))


def as_loaded(stored: Provenance, path: Path) -> Provenance:
    """What `as_stored` was given. Raises ValueError, KeyError or TypeError if it is damaged."""
    folder = path.absolute().parent
    return dict(_with_paths(stored, lambda name: os.path.normpath(folder / name)))


def write_parquet(table: pa.Table, stream: BinaryIO, output: Path, provenance: Provenance) -> None:
    """Write `table` to `stream`, which will become `output`."""
    text = json.dumps(as_stored(provenance, output), default=_plain).encode()
    table = table.replace_schema_metadata({_KEY: text, _CHECKSUM_KEY: _checksum(text)})
    pq.write_table(table, stream, use_dictionary=False, write_page_checksum=True)


def stored_provenance(schema: pa.Schema, path: Path) -> Provenance | None:
    """What `write_parquet` stored in the file at `path`; None for another program's file."""
    metadata = schema.metadata or {}
    if (text := metadata.get(_KEY)) is None:
        return None
    fault = "its cedtool metadata is damaged. Write it again."
    with refusing(path, fault, ValueError, KeyError, TypeError, RecursionError):
        provenance = as_loaded(json.loads(text), path)
        newest = _LATER_VERSIONS.get(provenance.get("kind", ""), FORMAT_VERSION)
        is_newer = provenance["format_version"] > newest
        if not is_newer and metadata.get(_CHECKSUM_KEY) not in (None, _checksum(text)):
            raise ValueError("the checksum differs")
    if is_newer:
        raise InputError(f"{path}: a newer cedtool wrote this file. Upgrade cedtool to read it.")
    return dict(provenance)


def _checksum(text: bytes) -> bytes:
    return b"%08x" % zlib.crc32(text)


def clock_entry(clock: Clock) -> dict[str, Any]:
    """How the local clock and that before resampling are stored, beside the keys of a recording."""
    own = clock.source
    source = own and {"frames": own.frames, "fps": own.fps, "start_s": own.start_s}
    facts = {"resampled_from": source, "utc_offsets": list(map(list, clock.offsets))}
    return {key: value for key, value in facts.items() if value}


def stored_clock(entry: dict[str, Any]) -> dict[str, Any]:
    """The fields that `clock_entry` stored. Damage raises ValueError, KeyError or TypeError."""
    offsets = offsets_of(*np.array(entry.get("utc_offsets", []), np.float64).reshape(-1, 2).T)
    if any(abs(ahead) > DAY_S for _, ahead in offsets):
        raise ValueError("not a zone")
    if not (stored := entry.get("resampled_from")):
        return {"offsets": offsets}
    clock = Clock(int(stored["frames"]), stored["fps"] or None, float(stored["start_s"]))
    if not (0 < (clock.fps or 1) < math.inf and math.isfinite(clock.start_s)):
        raise ValueError("not a clock")
    return {"offsets": offsets, "source": clock}


def _file_entry(path: Path) -> dict[str, str | None]:
    if not (path.is_file() or path.is_dir()):  # a pipe cannot be read twice
        return {"path": None, "sha256": None}
    return {"path": str(path.absolute()), "sha256": digest_of(path)}


def _recording_entry(recording: Recording) -> dict[str, Any]:
    clock, origin = recording.clock, recording.origin
    return {
        "name": recording.name,
        "frames": clock.frames,
        "fps": clock.fps,
        "start_s": float(clock.seconds(0)) if clock.fps else None,
        **clock_entry(clock),
        "origin": origin
        and {"path": str(origin.path.absolute()), "kind": origin.kind, "options": origin.options},
    }


def _with_paths(value: Any, change: Callable[[str], str], is_path: bool = False) -> Any:
    """`value` with `change` applied to the text under "path", and to the `paths` of a call."""
    if isinstance(value, list):
        return [_with_paths(item, change, is_path) for item in value]
    if not isinstance(value, dict):
        return change(value) if is_path and value and value != IN_MEMORY else value
    changed = {
        key: item if key == "unobserved" else _with_paths(item, change, key == "path")
        for key, item in value.items()
    }
    for own in (changed.get("arguments", {}), changed.get("parameters", {})):
        for name in value.get("paths", ()) if "command" in value else ():
            if name in own:
                own[name] = _with_paths(own[name], change, True)
    return changed


def _plain(value: Any) -> Any:
    """A JSON value for a numpy number or a file given as an option."""
    return value.tolist() if hasattr(value, "tolist") else Path(value).name
