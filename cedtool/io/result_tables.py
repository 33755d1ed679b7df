"""Writing a table of results in the format that its extension names."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cedtool.core.atomic import STANDARD_STREAM, check_output, writing
from cedtool.core.errors import UsageError
from cedtool.io.annotations import guard_text
from cedtool.io.provenance import Provenance, write_parquet

EXTENSIONS = (".parquet", ".csv", ".tsv", ".jsonl")
_CELLS_AT_ONCE, _FEWEST_ROWS_AT_ONCE = 2**18, 1024

_Spell = Callable[[Any], str]
_join, _splice = pc.binary_join_element_wise, pc.binary_replace_slice


def check_table_output(output: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before the work starts, an output that `write_table` would refuse."""
    check_output(output, inputs)
    _extension(output)


def write_table(table: pd.DataFrame, output: Path, provenance: Provenance) -> None:
    """Write one table atomically. Only Parquet keeps the provenance."""
    with writing(output) as stream:
        write_table_to(stream, table, output, provenance)


def write_table_to(
    stream: BinaryIO, table: pd.DataFrame, output: Path, provenance: Provenance
) -> None:
    """Write `table` to the open stream of `output`, with numbers at full precision."""
    extension = _extension(output)
    table = pd.DataFrame(table)  # without `attrs`, which pandas would copy for each column
    if extension == ".parquet":
        write_parquet(pa.Table.from_pandas(table, preserve_index=False), stream, output, provenance)
    elif extension == ".jsonl":
        keys = [f"{_as_json(str(name))}: ".encode() for name in table]
        for cells in _blocks(table, "null", _as_json):
            pairs = [_join(key, own, b"") for key, own in zip(keys, cells, strict=True)]
            _write_lines(stream, [_join(b"{", pairs[0], b""), *pairs[1:]], ", ", "}\n")
    else:
        separator = "\t" if extension == ".tsv" else ","
        empty = '""' if len(table.columns) == 1 else ""  # readers skip a blank line

        def as_cell(value: Any) -> str:
            text = guard_text(str(value))
            needs_quotes = separator in text or '"' in text or "\n" in text or "\r" in text
            return '"' + text.replace('"', '""') + '"' if needs_quotes else text or empty

        stream.write(separator.join(map(as_cell, table.columns)).encode() + b"\n")
        for cells in _blocks(table, empty, as_cell):
            _write_lines(stream, cells, separator, "\n")


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=lambda number: number.item())


def _write_lines(stream: BinaryIO, cells: list[pa.Array], separator: str, ending: str) -> None:
    lines = _join(*cells[:-1], _join(cells[-1], ending.encode(), b""), separator.encode())
    stream.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])


def _blocks(table: pd.DataFrame, missing: str, spell: _Spell) -> Iterator[list[pa.Array]]:
    """The bytes of each column's cells, for a block of rows at a time. `spell` writes text."""
    columns = [column.array for _, column in table.items()]
    rows = max(_CELLS_AT_ONCE // max(len(columns), 1), _FEWEST_ROWS_AT_ONCE)
    for first in range(0, len(table) if columns else 0, rows):
        yield [_cells(column[first : first + rows], missing, spell) for column in columns]


def _cells(column: Any, missing: str, spell: _Spell) -> pa.Array:
    kind, is_json = column.dtype.kind, spell is _as_json
    if kind not in "biuf":
        codes, distinct = pd.factorize(column)
        texts = pa.array([missing, *map(spell, distinct.tolist())], pa.binary())
        return texts.take(codes + 1)
    if kind == "f":
        values = np.asarray(column, np.float64 if is_json else column.dtype.type)
        cells = _floats(values, _as_json if is_json else str)
    else:
        cells = pa.array(column).cast(pa.string()).cast(pa.binary())
    is_missing = np.asarray(column.isna())
    return pc.if_else(is_missing, missing.encode(), cells) if is_missing.any() else cells


def _floats(values: Any, spell: _Spell) -> pa.Array:
    """The shortest digits that read back the same, in Python's notation but 20 times as fast."""
    cells, size = _shortest(values), np.abs(values)
    is_single = values.dtype == np.float32
    is_small, is_other = (size > 0) & (size < 1e-4), size >= (1e6 if is_single else 1e16)
    if is_single:
        is_other |= (size > 0) & (size <= 1e-4)
    elif is_small.any():
        cells = pc.replace_with_mask(cells, is_small, _with_exponent(values[is_small]))
    if is_other.any():
        others = pa.array(list(map(spell, values[is_other])), pa.binary())
        cells = pc.replace_with_mask(cells, is_other, others)
    return cells


def _shortest(values: Any) -> pa.Array:
    listed = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    commas = np.flatnonzero(np.frombuffer(listed, np.uint8) == ord(","))
    offsets = np.concatenate([[0], commas, [len(listed) - 1]]).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(listed)]
    marked = pa.Array.from_buffers(pa.binary(), len(values), buffers)
    return _splice(marked, 0, 1, b"")  # each begins with a bracket or a comma


def _with_exponent(values: Any) -> pa.Array:
    """For values below 1e-4. orjson writes 0.000015 and 1e-7, and Python 1.5e-05 and 1e-07."""
    size = np.abs(values)
    cells = _shortest(size)
    mantissa = _splice(_splice(cells, 0, len("0.0000"), b""), 1, 1, b".")
    moved = pc.replace_substring(_join(mantissa, b"e-05", b""), b".e", b"e")
    cells = pc.if_else(
        size >= 1e-5, moved, pc.if_else(size >= 1e-9, _splice(cells, -1, -1, b"0"), cells)
    )
    return _join(pc.if_else(values < 0, b"-", b""), cells, b"")


def _extension(output: Path) -> str:
    extension = output.suffix.lower()
    if extension in EXTENSIONS:
        return extension
    if output == STANDARD_STREAM or (output.exists() and not output.is_file()):
        return ".csv"
    raise UsageError(
        f"{output}: the extension picks the format. End the name in {', '.join(EXTENSIONS)}."
    )
