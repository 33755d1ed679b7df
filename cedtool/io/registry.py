"""Every format, and the choice among them. A format's module is imported only when it is asked.

To add a format, write its module in `formats/` and list it here. The module has
`recognises(file: Preview) -> bool` and `read(path, options) -> Contents`.
"""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Literal, NamedTuple

from cedtool.core.errors import InputError

if TYPE_CHECKING:
    from cedtool.io.annotations import Timeline
    from cedtool.io.contents import Contents
    from cedtool.io.options import ReadOptions


class Format(NamedTuple):
    """`extensions` settle the format of any file that no binary format recognises."""

    module: str
    holds: Literal["recordings", "video", "sound", "labels", "other"]
    encoding: Literal["binary", "text", "either"]
    extensions: str = ""

    def read(self, path: Path, options: "ReadOptions") -> "Contents":
        contents: Contents = _imported(self.module).read(path, options)
        return contents


class Writer(NamedTuple):
    """`function`, in `module`, gives the bytes of one file from its timelines and its path."""

    extension: str
    module: str
    function: str
    step_s: float  # the finest difference in time that the file can hold
    links_media: bool = True

    def render(self, timelines: "list[Timeline]", path: Path) -> bytes:
        write: Callable[..., bytes] = getattr(_imported(self.module), self.function)
        return write(timelines, path)


# The first that recognises a file reads it, so the more general come later.
FORMATS = (
    Format("stage", "recordings", "binary"),
    Format("stored", "other", "either"),
    Format("npy", "recordings", "binary", ".npy"),
    Format("c3d", "recordings", "binary", ".c3d"),
    Format("bvh", "recordings", "text", ".bvh"),
    Format("trc", "recordings", "text", ".trc"),
    Format("acclaim", "recordings", "text", ".amc .asf"),
    Format("sleap", "recordings", "either", ".slp"),
    Format("deeplabcut", "recordings", "either", ".h5 .hdf5"),
    Format("openface", "recordings", "text"),
    Format("boris", "labels", "text", ".boris"),
    Format("audacity", "labels", "text"),
    Format("elan", "labels", "text", ".eaf"),
    Format("label_table", "labels", "either"),
    Format("parquet", "recordings", "binary", ".parquet"),
    Format(
        "video",
        "video",
        "binary",
        ".mp4 .mov .m4v .avi .mkv .webm .mpg .mpeg .wmv .flv .ogv .mts .m2ts .ts .3gp .mxf .h264 "
        ".h265 .hevc .dv .vob .y4m",
    ),
    Format("text_table", "recordings", "text"),
)

WRITERS = {
    "elan": Writer(".eaf", "elan", "eaf_bytes", 1e-3),
    "boris": Writer(".boris", "boris", "project_bytes", 1e-3),
    "boris-events": Writer(".tsv", "boris", "event_rows_bytes", 1e-3),
    "audacity": Writer(".txt", "audacity", "audacity_bytes", 1e-6, links_media=False),
    "webvtt": Writer(".vtt", "webvtt", "webvtt_bytes", 1e-3),
}

SAVE_AS_TABLE = "Save the numbers as CSV, Parquet or NPY, with a row per frame."
_REFUSED = {
    **dict.fromkeys((".xlsx", ".xls", ".xlsm", ".ods"), "spreadsheets are not read"),
    **dict.fromkeys((".pkl", ".pickle"), "pickles can run code, and are never read"),
    ".mat": "MATLAB files are not read",
    ".npz": "NPZ archives are not read",
}


def format_of(path: Path) -> Format:
    """The format of the regular file at `path`."""
    from cedtool.io.preview import Preview

    file = Preview(path)
    if file.extension in _REFUSED:
        raise InputError(f"{path}: {_REFUSED[file.extension]}. {SAVE_AS_TABLE}")
    if not file.start.strip():
        raise InputError(f"{path}: the file is empty. Check the step that wrote it.")

    def first_of(*encodings: str) -> Format | None:
        fitting = (one for one in FORMATS if one.encoding in encodings)
        return next((one for one in fitting if _imported(one.module).recognises(file)), None)

    return (
        (first_of("binary", "either") if file.is_binary else None)
        or next((one for one in FORMATS if file.extension in one.extensions.split()), None)
        or first_of("text", "either")
        or FORMATS[-1]
    )


def read_file(path: Path, options: "ReadOptions") -> "Contents":
    return format_of(path).read(path, options)


def extensions_of(*holds: str) -> list[str]:
    """The extensions of the formats that hold one of these, or of all."""
    chosen = (one for one in FORMATS if one.holds in holds or not holds)
    return [extension for one in chosen for extension in one.extensions.split()]


def _imported(module: str) -> ModuleType:
    return import_module(f"cedtool.io.formats.{module}")
