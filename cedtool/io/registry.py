"""Every format, and the choice among them. A format's module is imported only when it is asked.

To add a format, write its module in `formats/` and list it here. The module has
`recognises(file: Preview) -> bool` and `read(file: Preview, options) -> Contents`.
"""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Literal, NamedTuple

from cedtool.core.errors import InputError

if TYPE_CHECKING:  # the command line lists the formats, and must start quickly
    from cedtool.io.annotations import RecordingMarks
    from cedtool.io.contents import Contents
    from cedtool.io.preview import Preview
    from cedtool.io.read_options import ReadOptions


class Format(NamedTuple):
    """`extensions` settle the format of any file that no binary format recognises."""

    module: str
    holds: Literal["recordings", "video", "sound", "labels", "signals and labels", "other"]
    encoding: Literal["binary", "text", "either", "folder"]
    extensions: str = ""

    def read(self, file: "Preview", options: "ReadOptions") -> "Contents":
        contents: Contents = _imported(self.module).read(file, options)
        if file.sheets:
            contents.takes |= {"table"}
        return contents


class Writer(NamedTuple):
    """`function`, in `module`, gives the bytes of one file from its timelines and its path."""

    extension: str
    module: str
    function: str
    step_s: float  # the finest difference in time that the file can hold
    links_media: bool = True

    def render(self, timelines: "list[RecordingMarks]", path: Path) -> bytes:
        write: Callable[..., bytes] = getattr(_imported(self.module), self.function)
        return write(timelines, path)


# The first that recognises a file reads it, so the more general come later.
FORMATS = (
    Format("stage", "recordings", "binary"),
    Format("stored", "other", "either"),
    Format("npy", "recordings", "binary", ".npy .npz"),
    Format("c3d", "recordings", "binary", ".c3d"),
    Format("evsonganaly", "labels", "binary"),
    Format("matlab", "recordings", "binary", ".mat"),
    Format("edf", "signals and labels", "binary", ".edf .bdf"),
    Format("openpose", "recordings", "folder"),
    Format("bvh", "recordings", "text", ".bvh"),
    Format("trc", "recordings", "text", ".trc"),
    Format("acclaim", "recordings", "text", ".amc .asf"),
    Format("actiwatch", "recordings", "text", ".awd"),
    Format("sections", "recordings", "text"),
    Format("ethovision", "recordings", "either"),
    Format("idtrackerai", "recordings", "binary"),
    Format("jabs", "recordings", "binary"),
    Format("nwb", "recordings", "binary", ".nwb"),
    Format("sleap", "recordings", "binary", ".slp"),
    Format("deeplabcut", "recordings", "either", ".h5 .hdf5"),
    Format("openface", "recordings", "text"),
    Format("pyfeat", "recordings", "text"),
    Format("praat", "labels", "text", ".textgrid"),
    Format("bento", "labels", "text", ".annot"),
    Format("raven", "labels", "text"),
    Format("boris", "labels", "text", ".boris"),
    Format("audacity", "labels", "text"),
    Format("elan", "labels", "text", ".eaf"),
    Format("label_table", "labels", "either"),
    Format("parquet", "recordings", "binary", ".parquet"),
    Format(
        "sound",
        "sound",
        "binary",
        ".wav .flac .mp3 .m4a .aac .ogg .oga .opus .wma .aif .aiff .aifc .caf .au .w64 .rf64 .sph",
    ),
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
    "raven": Writer(".selections.txt", "raven", "selections_bytes", 1e-9, links_media=False),
    "praat": Writer(".TextGrid", "praat", "textgrid_bytes", 1e-9, links_media=False),
    "webvtt": Writer(".vtt", "webvtt", "webvtt_bytes", 1e-3),
}

SAVE_AS_TABLE = "Save the numbers as CSV, Parquet or NPY, with a row per frame."


def format_of(path: "Path | Preview") -> Format:
    """The format of a regular file or a folder."""
    from cedtool.io.files import folder_error
    from cedtool.io.preview import Preview

    file = Preview(path) if isinstance(path, Path) else path

    def first_of(*encodings: str) -> Format | None:
        fitting = (one for one in FORMATS if one.encoding in encodings)
        return next((one for one in fitting if _imported(one.module).recognises(file)), None)

    if file.path.is_dir():
        if found := first_of("folder"):
            return found
        raise folder_error(file.path)
    if file.extension in (".pkl", ".pickle"):
        raise InputError(f"{file.path}: pickles can run code, and are never read. {SAVE_AS_TABLE}")
    if not file.start.strip():
        raise InputError(f"{file.path}: the file is empty. Check the step that wrote it.")
    return (
        (first_of("binary", "either") if file.is_binary else None)
        or next((one for one in FORMATS if file.extension in one.extensions.split()), None)
        or first_of("text", "either")
        or FORMATS[-1]
    )


def read_file(path: "Path | Preview", options: "ReadOptions") -> "Contents":
    from cedtool.io.preview import Preview

    file = path if isinstance(path, Preview) else Preview(path, options.table)
    return format_of(file).read(file, options)


def extensions_of(*holds: str) -> list[str]:
    """The extensions of the formats that hold one of these, or of all."""
    chosen = (one for one in FORMATS if one.holds in holds or not holds)
    return [extension for one in chosen for extension in one.extensions.split()]


def _imported(module: str) -> ModuleType:
    return import_module(f"cedtool.io.formats.{module}")
