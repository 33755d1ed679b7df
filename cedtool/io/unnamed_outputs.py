"""Files that a command puts into a folder. The user did not name them, so they must be its own."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from cedtool.core.errors import CedtoolError, UsageError
from cedtool.io.provenance import Provenance, stored_provenance

_JSON_KIND = re.compile(rb'\s*\{\s*"kind":\s*"([\w-]+)"')
_EXPORTED = re.compile(rb"cedtool|\b(match|group|kind|motif) \d|\A(WEBVTT)?\s*\Z")
_COMMAND_OF_KIND = {
    "features": "extract",
    "words": "quantize",
    "codebook": "quantize",
    "model": "train",
    "motif-model": "motifs fit",
    "evaluation": "evaluate",
}


def command_behind(path: Path) -> str | None:
    """The command that wrote a Parquet or JSON file; None for any other file."""
    with suppress(OSError, CedtoolError, pa.ArrowException), path.open("rb") as stream:
        if stated := _JSON_KIND.match(stream.read(100)):
            return _COMMAND_OF_KIND.get(stated[1].decode())
        return _command_of(stored_provenance(pq.read_schema(stream), path) or {})
    return None


def _command_of(provenance: Provenance) -> str | None:
    task = provenance.get("task")
    if task == "motifs":
        return "motifs apply" if "model" in provenance else "motifs fit"
    if task is None:
        return _COMMAND_OF_KIND.get(str(provenance.get("kind")))
    return "group" if task == "group" else f"discover {task}"


def refuse_foreign(paths: Iterable[Path], command: str) -> None:
    """Refuse to replace any of `paths` that `command` did not write."""
    for path in paths:
        if path.is_file() and path.stat().st_size and (other := command_behind(path)) != command:
            whose = f"`{other}` wrote it" if other else f"it is not a result of `{command}`"
            raise UsageError(
                f"{path} would be lost, and {whose}. Give -o another folder, or move that file."
            )


def refuse_hand_coded(path: Path, contents: bytes) -> None:
    """Refuse to replace an annotation file with other `contents`, unless it is an export too."""
    if (
        path.is_file()
        and (stored := path.read_bytes()) != contents
        and not _EXPORTED.search(stored)
    ):
        refuse_foreign([path], "export")
