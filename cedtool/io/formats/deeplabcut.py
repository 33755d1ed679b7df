"""DeepLabCut's tables, as CSV or as the HDF5 that pandas writes: a row per frame."""

import pickletools
import re
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.columns import some_of
from cedtool.core.errors import InputError
from cedtool.io.files import Source
from cedtool.io.hdf5 import array, member, open_hdf5, text
from cedtool.io.keypoints.bodies import Bodies
from cedtool.io.keypoints.names import Parts, points_of, split_by_name
from cedtool.io.keypoints.tracks import (
    Capture,
    PointTrack,
    check_size,
    frame_numbers,
    in_frame_order,
)
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions
from cedtool.io.registry import SAVE_AS_TABLE
from cedtool.io.tables.delimited import DelimitedFile
from cedtool.io.tables.layout import filled_width
from cedtool.io.tables.numbers import is_number

_Key = tuple[str, str, str]  # individual, body part, coordinate
_COORDS = {"x", "y", "z", "likelihood"}


def recognises(file: Preview) -> bool:
    likelihoods = r'(?:[,;\t]"?likelihood"?(?=[,;\t\n])[^\n]{0,60}?){2}'
    return file.is_hdf5 or file.has(rf"^\W*bodyparts\b.*^\W*coords\b|{likelihoods}")


def read(file: Preview, options: ReadOptions) -> Bodies:
    path = file.path
    is_hdf5 = file.is_hdf5 or path.suffix.lower() in (".h5", ".hdf5")
    keys, index, values = _from_hdf5(path) if is_hdf5 else _from_csv(file.text, options.decimal)
    check_size(path, len(index), len(keys) // 2)
    frames, values = in_frame_order(path, frame_numbers(path, index), values)
    animals: dict[str, Parts] = {}
    for column, (individual, part, coordinate) in enumerate(keys):
        coordinates = animals.setdefault(individual, {}).setdefault(part, {})
        if coordinates.setdefault(coordinate.lower(), column) != column:
            raise InputError(
                f"{path}: {part} has two {coordinate} columns. "
                "Give each animal its own name in an individuals row."
            )
    if list(animals) == [""]:
        animals = split_by_name(path, animals[""])
    tracks = []
    for individual, parts in animals.items():
        if lacking := [part for part, columns in parts.items() if not {"x", "y"} <= columns.keys()]:
            raise InputError(
                f"{path}: {lacking[0]!r} lacks an x or y column. Export the table again."
            )
        points = points_of(lambda at: values.take(at, axis=1), parts, options.min_confidence)
        tracks.append(PointTrack(individual, frames, points, tuple(parts)))
    return Bodies(path, "dlc", options, Capture(tracks))


def _from_csv(path: Source, decimal: str | None) -> tuple[list[_Key], Floats, Floats]:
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
    width = max(filled_width(row.cells) for row in header.values())  # with columns added later
    names = [named.get(at, "frame") for at in range(width)]
    last_line = max(row.line for row in [*levels, header.get("scorer", levels[0])])
    table = file.body(last_line + 1, names, decimal=decimal)
    return keys, table.column(index), table.numbers(columns)


def _key(levels: list[str]) -> _Key:
    return (levels[-3] if len(levels) > 2 else "", levels[-2], levels[-1])


def _training_labels(path: Source) -> InputError:
    return InputError(
        f"{path}: its rows are labelled images, not the frames of a video. "
        "Give the table that DeepLabCut writes when it analyses a video."
    )


def _from_hdf5(path: Path) -> tuple[list[_Key], Floats, Floats]:
    with open_hdf5(path, "from DeepLabCut") as file:
        names = [name for name in file if "pandas_type" in member(file, name).attrs]
        if not names:
            raise InputError(
                f"{path}: this HDF5 file holds {some_of(list(file)) or 'nothing'}, in a layout "
                f"that is not known. {SAVE_AS_TABLE}"
            )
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
