"""Telling what kind of file a path holds, from its first bytes and its extension."""

import csv
import re
from itertools import pairwise
from pathlib import Path

from cedtool.core.errors import InputError
from cedtool.io.formats.numbers import parse_number
from cedtool.io.formats.text import read_start, without_compression

PARQUET_START = b"PAR1"
NPY_START = b"\x93NUMPY"

_LOOK_BYTES = 1 << 16
_HDF5_START = b"\x89HDF\r\n\x1a\n"
_VIDEO_START = re.compile(
    rb"....(?:ftyp|moov|mdat|wide)|RIFF....AVI |\x1aE\xdf\xa3|0&\xb2u|\0\0\x01[\xb3\xba]"
    rb"|FLV\x01|OggS|GIF8[79]a|YUV4MPEG2",
    re.DOTALL,
)
_EXTENSIONS = {
    **dict.fromkeys((".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg"), "video"),
    **dict.fromkeys((".wmv", ".flv", ".ogv", ".mts", ".m2ts", ".3gp", ".mxf", ".h264"), "video"),
    **dict.fromkeys((".ts", ".hevc", ".h265", ".dv", ".vob", ".y4m"), "video"),
    **{f".{kind}": kind for kind in ("bvh", "amc", "asf", "c3d", "trc", "boris")},
    ".eaf": "elan",
    ".slp": "sleap",
}
_SAVE_AS_TABLE = "Save the numbers as CSV, Parquet or NPY, with a row per frame."
_REFUSED = {
    **dict.fromkeys((".xlsx", ".xls", ".xlsm", ".ods"), "spreadsheets are not read"),
    **dict.fromkeys((".pkl", ".pickle"), "pickles can run code, and are never read"),
    ".mat": "MATLAB files are not read",
    ".npz": "NPZ archives are not read",
}
_SIGNATURES = {
    "bvh": r"\A\s*hierarchy\b",
    "trc": r"\A\W*pathfiletype\b",
    "asf": r"^:bonedata\b",
    "amc": r"^:fully-specified\b|^1\s+root\s",
    "elan": r"<annotation_document\b",
    "boris": r'\A\s*\{.*"(?:project_format_version|behaviors_conf|time_format)"',
    "dlc": r'^\W*bodyparts\b.*^\W*coords\b|(?:[,;\t]"?likelihood"?(?=[,;\t\n])[^\n]{0,60}?){2}',
}
_OUR_JSON = re.compile(r'\s*\{\s*"kind":\s*"(model|codebook|evaluation|motif-model)"')
_ELAN_TIME = re.compile(r"\d\d:\d\d:\d\d[.:]\d+")


def kind_of(path: Path) -> str:
    """The kind of the regular file at `path`.

    One of table, features, words, matches, bvh, amc, asf, c3d, trc, openface, dlc, sleap, video,
    labels, elan, boris, audacity, model and codebook, or whatever a Parquet file of ours states.
    """
    extension = without_compression(path).suffix.lower()
    if extension in _REFUSED:
        raise InputError(f"{path}: {_REFUSED[extension]}. {_SAVE_AS_TABLE}")
    start = read_start(path, _LOOK_BYTES)
    if not start.strip():
        raise InputError(f"{path}: the file is empty. Check the step that wrote it.")
    if start.startswith(PARQUET_START) or extension == ".parquet":
        return _parquet_kind(path)
    if start.startswith(NPY_START) or extension == ".npy":
        return "table"
    if start.startswith(_HDF5_START) or extension in (".h5", ".hdf5"):
        return _hdf5_kind(path)
    if b"\0" in start and _VIDEO_START.match(start):
        return "video"
    if extension in _EXTENSIONS:
        return _EXTENSIONS[extension]
    if start[1:2] == b"P" and start[0] < 32 and b"\0" in start:
        return "c3d"
    # Only ASCII words are looked for here. The reader judges the rest.
    return _text_kind(start.decode("utf-8-sig", "replace").lower(), path)


def _parquet_kind(path: Path) -> str:
    from cedtool.io.formats.binary_tables import open_parquet
    from cedtool.io.provenance import stored_provenance

    with open_parquet(path) as file:
        schema = file.schema_arrow
    provenance = stored_provenance(schema, path)
    if provenance and isinstance(provenance.get("kind"), str):
        return str(provenance["kind"])
    return _header_kind(list(map(_plain, schema.names))) or "table"


def _hdf5_kind(path: Path) -> str:
    from cedtool.io.formats.hdf5 import open_hdf5

    with open_hdf5(path, "a DeepLabCut table or a SLEAP analysis file") as file:
        names = set(file)
    return "sleap" if names & {"node_names", "track_occupancy", "pred_points"} else "dlc"


def _text_kind(text: str, path: Path) -> str:
    lines = [line for line in text.splitlines() if line.strip(' \t,;"')][:400]
    first = "\n".join(line[:2000] for line in lines)
    for kind, signature in _SIGNATURES.items():
        if re.search(signature, first, re.MULTILINE | re.DOTALL):
            return kind
    if ours := _OUR_JSON.match(first):
        return ours[1]
    if first.lstrip().startswith("{"):
        kind_named = _header_kind([_plain(key) for key in re.findall(r'"([^"]*)":', lines[0])])
        if kind_named is None:
            raise InputError(f"{path}: this JSON layout is not read. {_SAVE_AS_TABLE}")
        return kind_named
    for line in lines[:60]:
        if not re.search("[a-df-z]{3}", line):
            continue
        cells = re.split(r"[,;\t|]" if re.search(r"[,;\t|]", line) else r"\s+", line)
        if kind_named := _header_kind([_plain(cell) for cell in cells]):
            return kind_named
    whole = lines if len(text) < _LOOK_BYTES // 2 else lines[:-1]
    rows = [line.split("\t") for line in whole[:100]]
    if rows and all(len(row) > 12 and {"state", "point"}.intersection(row) for row in rows):
        return "boris"  # an aggregated export that has lost its header
    if _is_audacity(rows):
        return "audacity"
    return "elan" if _is_elan_export(whole[:100]) else "table"


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def _header_kind(cells: list[str]) -> str | None:
    names = set(cells)

    def has(pattern: str) -> bool:
        return any(re.fullmatch(pattern, name) for name in names)

    if has("behaviou?r") and has("observation_id|behaviou?r_type|status|behaviou?ral_category"):
        return "boris"
    if "observation_id" in names and cells[0] == "observation_id":
        return "boris"
    if has("begin_time(_.*)?") and has("end_time(_.*)?"):
        return "elan"
    unit = "(_?(frame|s|secs?|seconds|ms|time|time_s))?"
    has_span = has(f"(start|begin|onset){unit}") and has(f"(end|stop|offset){unit}")
    if has_span and (has("label|match") or not has("frame|time(_?stamp|_s)?")):
        return "matches" if "match" in names else "labels"
    if "frame_idx" in names and has("instance_score|track") and has(".+_x"):
        return "sleap"
    is_face = has(r"au\d\d_[rc]|gaze_(0|angle)_x|pose_[tr]x|x_0|p_scale")
    if is_face and has("success|confidence") and has("frame|face|timestamp"):
        return "openface"
    return None


def _is_audacity(rows: list[list[str]]) -> bool:
    """Start, end and label, with no header. Three columns of a sensor log are not."""
    labels = [row for row in rows if row[0] != "\\"]
    if not labels or any(not 2 <= len(row) <= 4 or any(row[3:]) for row in labels):
        return False
    times = [[parse_number(cell.strip().replace(",", ".")) for cell in row[:2]] for row in labels]
    spans = [(start, end) for start, end in times if start is not None and end is not None]
    if len(spans) < len(labels) or not all(0 <= start <= end for start, end in spans):
        return False
    if len(labels) < len(rows):
        return True
    names = [row[2].strip() for row in labels if len(row) > 2]
    in_order = all(one[0] <= other[0] for one, other in pairwise(spans))
    if any(parse_number(name.replace(",", ".")) is None for name in names):
        return in_order or len(spans) < 30
    apart = sum(one[1] <= other[0] + 1e-6 for one, other in pairwise(spans))
    is_whole = len(names) == len(labels) and all(name.isdigit() or not name for name in names)
    has_fractions = all(re.search("[.,]", row[0]) for row in labels)
    return in_order and is_whole and has_fractions and 2 * apart >= len(spans) - 1


def _is_elan_export(lines: list[str]) -> bool:
    """A tier's name, perhaps a participant, then begin and end in one or more spellings."""
    separator = "\t" if lines and "\t" in lines[0] else ","
    rows = [row for row in csv.reader([line[:2000] for line in lines], delimiter=separator) if row]
    rows = [row for row in rows if not row[0].startswith("#")]
    if not rows or any(len(row) < 4 or not re.match(r"(?!nan$)[^\W\d]", row[0]) for row in rows):
        return False
    if all(sum(bool(_ELAN_TIME.fullmatch(cell)) for cell in row) >= 2 for row in rows):
        return True
    tiers: dict[tuple[str, ...], list[list[float]]] = {}
    for row in rows:
        numbers = [parse_number(cell) if cell else None for cell in row]
        first = next((i for i, number in enumerate(numbers) if number is not None), 0)
        times = [number for number in numbers if number is not None]
        if len(times) < 2 or (first < 2 and numbers[-1] is not None):
            return False
        tiers.setdefault(tuple(row[:first]), []).append(times)
    return any(all(_follow(spans, end) for spans in tiers.values()) for end in (1, 2, 3))


def _follow(spans: list[list[float]], end: int) -> bool:
    """Whether annotations follow each other, as they must on one tier."""
    if not all(len(span) > end and 0 <= span[0] <= span[end] for span in spans):
        return False
    return all(one[end] <= other[0] for one, other in pairwise(spans))
