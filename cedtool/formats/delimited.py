"""Text tables: CSV, TSV and their kin, as spreadsheets and programs save them.

A clean file goes straight through Arrow's reader. Any other is first tidied row by row, which
also finds the line to blame.
"""

import csv
import io
import logging
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from cedtool.core.arrays import Ints
from cedtool.core.errors import InputError
from cedtool.formats.columns import Columns
from cedtool.formats.numbers import MISSING, is_number, proven_decimal
from cedtool.formats.table_layout import (
    BLANKS,
    Row,
    filled_width,
    find_header,
    find_separator,
    is_comment,
    split_lines,
)
from cedtool.formats.text import lines_of, read_bytes

__all__ = ["BLANKS", "DelimitedFile", "Row"]

log = logging.getLogger(__name__)

MOST_COLUMNS = 100_000
_HEAD_LINES = 400
_HEAD_CHARACTERS = 1 << 18
_END = "\0end"  # follows the last line, and ends up inside a cell whose quote is never closed

_Parsed = tuple[list[pa.ChunkedArray], Ints]  # the columns, and which rows are empty


class DelimitedFile:
    """One text table. `separator` is found from the first lines unless it is given."""

    def __init__(self, path: Path, separator: str | None = None) -> None:
        self.path = path
        self._data = read_bytes(path)
        self._first_lines: list[str] = []
        size = 0
        for line in islice(lines_of(self._data, path), _HEAD_LINES):
            self._first_lines.append(line)
            size += len(line)
            if size > _HEAD_CHARACTERS and len(self._first_lines) > 12:
                break
        if len(self._first_lines) < _HEAD_LINES and not any(map(str.strip, self._first_lines)):
            raise InputError(f"{path}: the file is empty. Check the step that wrote it.")
        self.separator = separator or find_separator(self._first_lines)

    @cached_property
    def head(self) -> list[Row]:
        """The first rows that are not empty: those of up to 400 lines."""
        rows: list[Row] = []
        for row in self._all_rows():
            if row.line > len(self._first_lines) and rows:
                break
            if any(row.cells):
                rows.append(row)
        return rows

    def rows(self) -> Iterator[Row]:
        """Every row that is not empty, as text. For many numbers, `body` is far quicker."""
        return (row for row in self._all_rows() if any(row.cells))

    def table(self, *, decimal: str | None = None, keep_empty: bool = False) -> Columns:
        """The columns of a table of numbers, whose titles and header are recognised."""
        header = find_header(self.head)
        if header is None:
            raise InputError(
                f"{self.path}: no rows of numbers were found. "
                "Give a table with a row per frame and a column per feature."
            )
        names, first_line = header
        if not any(names) and first_line > self.head[0].line:
            log.info("%s: the data is read from line %d on.", self.path, first_line)
        return self.body(first_line, names, decimal=decimal, keep_empty=keep_empty)

    def body(
        self,
        first_line: int,
        names: Sequence[str],
        *,
        decimal: str | None = None,
        text: Collection[int] = (),
        only: Sequence[int] | None = None,
        ragged: bool = False,
        keep_empty: bool = False,
    ) -> Columns:
        """The columns from line `first_line` on, one for each of `names`.

        The columns at the positions `text` stay as written. With `only`, the result has just the
        columns at those positions, which saves time. A row with too few or too many cells is an
        error, unless `ragged`. Empty rows, comment lines and repeats of the header are skipped.
        """
        if len(names) > MOST_COLUMNS:
            raise InputError(
                f"{self.path}: {len(names)} columns are more than the {MOST_COLUMNS} that can be "
                "read. If frames run across the table, transpose it."
            )
        wanted = list(range(len(names)) if only is None else only)
        parsed = self._read_clean(first_line, len(names), wanted, decimal, text)
        arrays, empty = parsed or self._read_tidied(first_line, names, wanted, ragged)
        if len(empty) and not keep_empty:
            filled = np.delete(np.arange(len(arrays[0])), empty)
            arrays, empty = [array.take(filled) for array in arrays], empty[:0]

        def place(index: int) -> str:
            rows = self._body_rows(first_line, names)
            kept = (row for row in rows if keep_empty or any(row.cells))
            return f"line {next(islice(kept, index, None), Row(first_line + index, [])).line}"

        chosen = tuple(names[index] for index in wanted)
        return Columns(str(self.path), chosen, arrays, place, decimal, empty, self.separator == ";")

    def _all_rows(self) -> Iterator[Row]:
        lines, line = chain(lines_of(self._data, self.path), [_END]), 0
        with suppress(csv.Error):
            for row in split_lines(lines, self.separator):
                if row.cells == [_END]:
                    return
                if row.cells and row.cells[-1].endswith(_END):
                    break
                line = row.line
                yield row
        raise InputError(
            f"{self.path}, line {line + 1}: a cell never ends. "
            "Close its quotation mark, or check that the file is a whole text table."
        )

    def _body_rows(self, first_line: int, names: Sequence[str]) -> Iterator[Row]:
        header = list(names) if any(names) else None
        for row in self._all_rows():
            is_blank_line = len(row.cells) < min(2, len(names)) and not any(row.cells)
            is_skipped = is_blank_line or _is_remark(row.cells, len(names)) or row.cells == header
            if row.line >= first_line and not is_skipped:
                yield row

    def _read_clean(
        self,
        first_line: int,
        width: int,
        wanted: list[int],
        decimal: str | None,
        text: Collection[int],
    ) -> _Parsed | None:
        """The columns, if all rows are like the first ones."""
        sample = [row.cells for row in self.head if row.line >= first_line][:24]
        sample = [cells for cells in sample if not _is_remark(cells, width)]
        if not sample or any(not width <= len(cells) == len(sample[0]) for cells in sample):
            return None
        numeric = _numeric_columns(sample, set(wanted).difference(text))
        decimal = decimal or proven_decimal(cells[i] for cells in sample for i in numeric)
        if decimal is None and self.separator == ";":  # 1.234 needs a look at all rows
            numeric = {i for i in numeric if not any("." in cells[i] for cells in sample)}
        types = {index: pa.float64() if index in numeric else pa.string() for index in wanted}
        types |= dict.fromkeys(range(width, len(sample[0])), pa.null())  # a trailing separator
        start = sum(len(line.encode()) for line in self._first_lines[: first_line - 1])
        start += len(BOM_UTF8) * self._data.startswith(BOM_UTF8)
        has_quotes = self._data.find(b'"', start) >= 0
        if not numeric or first_line > len(self._first_lines):
            return None
        if has_quotes and self._data.count(b'"', start) % 2:
            return None
        options = arrow_csv.ParseOptions(delimiter=self.separator, newlines_in_values=has_quotes)
        for body in self._bodies(start, has_quotes):
            with suppress(pa.ArrowInvalid, UnicodeDecodeError):
                arrays = _parse(body, len(sample[0]), types, options, decimal or ".")[: len(wanted)]
                empty = self._empty_rows(body, arrays)
                return None if empty is None else (arrays, empty)
        return None

    def _bodies(self, start: int, has_quotes: bool) -> Iterator[pa.Buffer]:
        """The bytes from `start` as they are; then without padding, blank lines and remarks."""
        yield pa.py_buffer(self._data).slice(start)
        if not has_quotes:
            lines = (line for line in self._data[start:].splitlines() if line.strip(b" "))
            lines = (line for line in lines if not line.startswith(b"# "))
            if self.separator == BLANKS:
                lines = (b" ".join(line.split()) for line in lines)
            yield pa.py_buffer(b"\n".join(lines))

    def _empty_rows(self, body: pa.Buffer, arrays: list[pa.ChunkedArray]) -> Ints | None:
        """The rows that hold separators only; None if that takes a reading row by row."""
        if not all(array.null_count for array in arrays if array.type == pa.float64()):
            return np.empty(0, dtype=np.int64)
        lines = [line for line in body.to_pybytes().splitlines() if line]
        if len(lines) != len(arrays[0]):
            return None
        spare = f' "{self.separator}'.encode()
        return np.flatnonzero([not line.strip(spare) for line in lines])

    def _read_tidied(
        self, first_line: int, names: Sequence[str], wanted: list[int], ragged: bool
    ) -> _Parsed:
        tidy, empty, width = io.BytesIO(), [], len(names)
        stream = io.TextIOWrapper(tidy, encoding="utf-8", newline="", write_through=True)
        writer = csv.writer(stream)
        rows = self._body_rows(first_line, names)
        for index, (line, cells) in enumerate(rows):
            if not any(cells):
                empty.append(index)
            elif not ragged and not filled_width(cells) <= width <= len(cells):
                is_cut = len(cells) < width and not any(any(row.cells) for row in rows)
                raise InputError(
                    f"{self.path}, line {line}: {len(cells)} cells where {width} are expected. "
                    + (
                        "The file looks truncated: copy it again, or delete that line."
                        if is_cut
                        else "Correct or delete that line."
                    )
                )
            writer.writerow([cells[i] if i < len(cells) else "" for i in wanted])
        if not tidy.tell():
            return [pa.chunked_array([], pa.string()) for _ in wanted], np.array(empty, np.int64)
        types = dict.fromkeys(range(len(wanted)), pa.string())
        options = arrow_csv.ParseOptions(newlines_in_values=True)
        try:
            arrays = _parse(pa.py_buffer(tidy.getvalue()), len(wanted), types, options, ".")
        except pa.ArrowInvalid as error:
            raise InputError(f"{self.path}: a row is too long to be part of a table.") from error
        return arrays, np.array(empty, np.int64)


def _is_remark(cells: list[str], width: int) -> bool:
    """A comment line, but not a whole row whose first cell is a name such as #1."""
    is_whole = len(cells) >= width and any(map(is_number, cells[1:]))
    return is_comment(cells) and (not is_whole or cells[0][:2] in ("#", "# "))


def _numeric_columns(sample: list[list[str]], indices: set[int]) -> set[int]:
    """The columns that hold only numbers in these rows."""
    filled = {i: [cells[i] for cells in sample if cells[i] not in MISSING] for i in indices}
    blank = {index for index, cells in filled.items() if not cells}
    numeric = {index for index, cells in filled.items() if all(map(is_number, cells))}
    # A few empty columns may be notes that start later; many are a point that is not yet seen.
    return numeric - blank if len(blank) <= 2 < len(numeric) else numeric


def _parse(
    data: pa.Buffer,
    width: int,
    types: dict[int, pa.DataType],
    options: arrow_csv.ParseOptions,
    decimal: str,
) -> list[pa.ChunkedArray]:
    """The columns at the positions in `types`, in that order."""
    block_bytes = max(1 << 20, min(width << 14, 1 << 25))  # wide rows need room to parse quickly
    table = arrow_csv.read_csv(
        pa.BufferReader(data),
        arrow_csv.ReadOptions(
            column_names=[str(index) for index in range(width)],
            block_size=block_bytes,
            use_threads=data.size > block_bytes,
        ),
        options,
        arrow_csv.ConvertOptions(
            column_types={str(index): kind for index, kind in types.items()},
            include_columns=[str(index) for index in types],
            null_values=[*MISSING, *(f" {word}" for word in MISSING)],
            decimal_point=decimal,
        ),
    )
    return list(table.columns)
