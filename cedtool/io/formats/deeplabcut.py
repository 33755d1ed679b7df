"""DeepLabCut's tables, as CSV or as the HDF5 that pandas writes: a row per frame."""

import logging
import pickletools
import re
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.errors import InputError
from cedtool.io.keypoints.bodies import Bodies
from cedtool.io.keypoints.tracks import (
    Capture,
    PointTrack,
    blank_placeholders,
    check_size,
    frame_numbers,
    in_frame_order,
)
from cedtool.io.options import ReadOptions
from cedtool.io.preview import Preview
from cedtool.io.tables.delimited import DelimitedFile
from cedtool.io.tables.layout import filled_width
from cedtool.io.tables.numbers import is_number

_MIN_LIKELIHOOD = 0.6  # DeepLabCut writes a guess for every point, and this is its own cut-off
_UNIQUE_PARTS = "single"  # DeepLabCut's individual for points that belong to no animal

_Key = tuple[str, str, str]  # individual, body part, coordinate
_HEAD = re.compile("(?i)nose|snout|beak|head")
_TRUNK = re.compile(f"{_HEAD.pattern}|neck|spine|thorax|abdomen|body|tail")
_COORDS = {"x", "y", "z", "likelihood"}
# Words that tell apart the views, sides or ends of one body.
_NO_ANIMAL = re.compile(
    r"(?i).*(cam(era)?|view|mirror(ed)?).?\d*|([lr]|left|right|side|top|bot(tom)?|front(al)?"
    r"|back|rear|above|below|under|over(head)?|up(per)?|down|lower|lat(eral)?|dorsal|ventral|direct"
    r"|tip|base|start|end)[lr]?[-_ .]?\d*"
)

_log = logging.getLogger(__name__)


def recognises(file: Preview) -> bool:
    likelihoods = r'(?:[,;\t]"?likelihood"?(?=[,;\t\n])[^\n]{0,60}?){2}'
    return file.is_hdf5 or file.has(rf"^\W*bodyparts\b.*^\W*coords\b|{likelihoods}")


def read(path: Path, options: ReadOptions) -> Bodies:
    is_hdf5 = Preview(path).is_hdf5 or path.suffix.lower() in (".h5", ".hdf5")
    keys, index, values = _from_hdf5(path) if is_hdf5 else _from_csv(path, options.decimal)
    least = _MIN_LIKELIHOOD if options.min_confidence is None else options.min_confidence
    check_size(path, len(index), len(keys) // 2)
    frames, values = in_frame_order(path, frame_numbers(path, index), values)
    animals: dict[str, dict[str, dict[str, int]]] = {}
    for column, (individual, part, coordinate) in enumerate(keys):
        coordinates = animals.setdefault(individual, {}).setdefault(part, {})
        if coordinates.setdefault(coordinate.lower(), column) != column:
            raise InputError(
                f"{path}: {part} has two {coordinate} columns. "
                "Give each animal its own name in an individuals row."
            )
    if list(animals) == [""]:
        animals = _split_by_name(path, animals[""])
    tracks = [
        PointTrack(
            individual,
            frames,
            _points(path, values, parts, least),
            tuple(parts),
            not_a_body="points of no animal" if individual == _UNIQUE_PARTS else "",
        )
        for individual, parts in animals.items()
    ]
    return Bodies(path, "dlc", options, Capture(tracks))


def _points(
    path: Path, values: Floats, parts: dict[str, dict[str, int]], min_confidence: float
) -> Floats:
    axes = "xyz" if all("z" in columns for columns in parts.values()) else "xy"
    points = np.empty((len(values), len(parts), len(axes)))
    for at, (part, columns) in enumerate(parts.items()):
        if not set(axes).issubset(columns):
            raise InputError(f"{path}: {part!r} lacks an x or y column. Export the table again.")
        points[:, at] = values[:, [columns[axis] for axis in axes]]
        if "likelihood" in columns:
            likelihood = values[:, columns["likelihood"]]
            points[(likelihood < min_confidence) | (likelihood <= 0), at] = np.nan
    return blank_placeholders(points)


def _split_by_name(
    path: Path, parts: dict[str, dict[str, int]]
) -> dict[str, dict[str, dict[str, int]]]:
    """Animals in the single-animal layout: `B_Nose` and `W_Nose`, or `Nose_1` and `Nose_2`."""
    for pattern in (
        r"(?P<animal>[^\W_]+)[-_ .](?P<part>.+)",
        r"(?P<animal>\D+[-_ .]?\d+)[-_ .]?(?P<part>\D.*)",
        r"(?P<part>.+)[-_ .](?P<animal>[^\W_]+)",
        r"(?P<part>.+)(?P<animal>\d)",
    ):
        animals: dict[str, dict[str, dict[str, int]]] = {}
        spare = {}
        for name, columns in parts.items():
            if match := re.fullmatch(pattern, name):
                animals.setdefault(match["animal"], {})[match["part"]] = columns
            else:
                spare[name] = columns
        bodies = {frozenset(body) for body in animals.values()}
        if len(animals) < 2 or len(bodies) > 1:
            continue
        (body,) = bodies
        is_whole = len(body) > 1 and any(map((_TRUNK if len(body) > 3 else _HEAD).search, body))
        if is_whole and any(map(_NO_ANIMAL.fullmatch, animals)):
            break
        if is_whole and not any(map(_TRUNK.search, spare)):
            _log.info(f"{path}: the names of its parts show the animals {', '.join(animals)}.")
            return animals | ({_UNIQUE_PARTS: spare} if spare else {})
    return {"": parts}


def _from_csv(path: Path, decimal: str | None) -> tuple[list[_Key], Floats, Floats]:
    file = DelimitedFile(path)
    coords = next((row for row in file.head if "coords" in map(str.lower, row.cells)), None)
    index = [cell.lower() for cell in coords.cells].index("coords") if coords else 0
    rows = [row for row in file.head if len(row.cells) > index]
    above = takewhile(lambda row: not is_number(row.cells[index]), rows)
    header = {row.cells[index].lower(): row for row in above}
    if "bodyparts" not in header or "coords" not in header:
        raise InputError(
            f"{path}: its header lacks the rows that start with bodyparts and coords. "
            "Give the table as DeepLabCut wrote it."
        )
    if any(re.search(r"labeled-data|\.(png|jpe?g)$", title) for title in header):
        raise _training_labels(path)
    levels = [header[name] for name in ("individuals", "bodyparts", "coords") if name in header]
    columns = [at for at, cell in enumerate(header["coords"].cells) if cell.lower() in _COORDS]
    if not columns or any(len(row.cells) <= columns[-1] for row in levels):
        raise InputError(f"{path}: its header rows differ in length. Export the table again.")
    keys = [_key([row.cells[at] for row in levels]) for at in columns]
    named = {at: " ".join(key).strip() for at, key in zip(columns, keys, strict=True)}
    names = [named.get(at, "frame") for at in range(filled_width(header["coords"].cells))]
    last_line = max(row.line for row in [*levels, header.get("scorer", levels[0])])
    table = file.body(last_line + 1, names, decimal=decimal)
    return keys, table.numbers([index])[:, 0], table.numbers(columns)


def _key(levels: list[str]) -> _Key:
    return (levels[-3] if len(levels) > 2 else "", levels[-2], levels[-1])


def _training_labels(path: Path) -> InputError:
    return InputError(
        f"{path}: its rows are labelled images, not the frames of a video. "
        "Give the table that DeepLabCut writes when it analyses a video."
    )


def _from_hdf5(path: Path) -> tuple[list[_Key], Floats, Floats]:
    from cedtool.io.hdf5 import array, member, open_hdf5, text

    with open_hdf5(path, "a DeepLabCut table or a SLEAP analysis file") as file:
        names = [name for name in file if "pandas_type" in member(file, name).attrs]
        if not names:
            raise LookupError("it holds no pandas table")
        group = member(file, "df_with_missing" if "df_with_missing" in names else names[0])
        labels: list[list[str]] = []
        blocks = []
        if "table" in group:
            table, attributes = array(group, "table"), member(group, "table").attrs
            index = table["index"]
            for block in (name for name in table.dtype.names or () if name != "index"):
                labels += _pickled_names(bytes(attributes[f"{block}_kind"]))
                blocks.append(table[block])
        elif "axis1" not in group:
            raise _training_labels(path)
        else:
            index = array(group, "axis1")
            for block in (f"block{at}" for at in range(len(group)) if f"block{at}_values" in group):
                levels = [
                    array(group, f"{block}_items_level{at}")[
                        array(group, f"{block}_items_label{at}")
                    ]
                    for at in range(int(group.attrs[f"{block}_items_nlevels"]))
                ]
                labels += [list(map(text, names)) for names in zip(*levels, strict=True)]
                blocks.append(array(group, f"{block}_values"))
        if index.dtype.kind not in "iuf":
            raise _training_labels(path)
        values = np.column_stack(blocks).astype(np.float64, copy=False)
        if values.shape != (len(index), len(labels)):
            raise ValueError("its names and values do not agree")
        return [_key(label[1:] or label) for label in labels], index.astype(np.float64), values


def _pickled_names(pickled: bytes) -> list[list[str]]:
    """The tuples of text in a pickled list. The opcodes are only listed, never carried out."""
    names: list[list[str]] = []
    stack: list[Any] = []
    memo: dict[Any, Any] = {}
    for opcode, argument, _ in pickletools.genops(pickled):
        name = opcode.name
        if "UNICODE" in name or "STRING" in name or "INT" in name:
            stack.append(str(argument))
        elif name == "MARK":
            stack.clear()
        elif name.endswith("PUT"):
            memo[argument] = stack[-1] if stack else None
        elif name.endswith("GET"):
            stack.append(str(memo[argument]))
        elif name.startswith("TUPLE"):
            names.append(stack)
            stack = []
        elif name not in ("PROTO", "LIST", "EMPTY_LIST", "APPEND", "APPENDS", "STOP"):
            raise ValueError("its column names hold pickled objects, which are never loaded")
    return names
