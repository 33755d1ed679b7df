"""Text tables: CSV, TSV and their kin, as spreadsheets and programs save them.

A clean file goes straight through Arrow's reader. Any other is first tidied row by row, which
also finds the line to blame.
"""

import csv
import io
import re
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

MOST_COLUMNS = 100_000
_HEAD_LINES = 400
_HEAD_CHARACTERS = 1 << 18
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n|$)")
_END = "\0end"  # follows the last line, and ends up inside a cell whose quote is never closed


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
        if not self._data.removeprefix(b"\xef\xbb\xbf")[:4096].strip() and size < 4096:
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
        arrays, empty = self._read_clean(first_line, len(names), wanted, decimal, text), None
        if arrays is not None:
            empty = self._empty_rows(first_line, arrays)
        if arrays is None or empty is None:
            arrays, empty = self._read_tidied(first_line, names, wanted, ragged)
        if len(empty) and not keep_empty:
            filled = np.delete(np.arange(len(arrays[0])), empty)
            arrays, empty = [array.take(filled) for array in arrays], empty[:0]

        def place(index: int) -> str:
            rows = self._body_rows(first_line, names)
            kept = (row for row in rows if keep_empty or any(row.cells))
            return f"line {next(islice(kept, index, None), Row(first_line + index, [])).line}"

        chosen = tuple(names[index] for index in wanted)
        return Columns(str(self.path), chosen, arrays, place, decimal, empty)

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
            is_skipped = is_blank_line or is_comment(row.cells) or row.cells == header
            if row.line >= first_line and not is_skipped:
                yield row

    def _offset(self, line: int) -> int:
        return next(islice(_LINE.finditer(self._data), line - 1, None), _LINE.match(b"")).start()  # type: ignore[union-attr]

    def _read_clean(
        self,
        first_line: int,
        width: int,
        wanted: list[int],
        decimal: str | None,
        text: Collection[int],
    ) -> list[pa.ChunkedArray] | None:
        """The columns, if all rows are like the first ones."""
        sample = [row.cells for row in self.head if row.line >= first_line][:24]
        if not sample or any(len(cells) != len(sample[0]) for cells in sample):
            return None
        if len(sample[0]) < width or any(map(is_comment, sample)):
            return None
        spare = list(range(width, len(sample[0])))  # after a trailing separator
        types = dict.fromkeys(wanted, pa.string()) | dict.fromkeys(spare, pa.null())
        for index in set(wanted).difference(text):
            if all(cells[index] in MISSING or is_number(cells[index]) for cells in sample):
                types[index] = pa.float64()
        numbers = (cells[i] for cells in sample for i in wanted if types[i] == pa.float64())
        start = self._offset(first_line)
        has_quotes = self._data.find(b'"', start) >= 0
        if has_quotes and self._data.count(b'"', start) % 2:
            return None
        try:
            arrays = _parse(
                pa.py_buffer(self._data).slice(start),
                len(sample[0]),
                types,
                arrow_csv.ParseOptions(delimiter=self.separator, newlines_in_values=has_quotes),
                decimal or proven_decimal(numbers) or ".",
            )
        except (pa.ArrowInvalid, UnicodeDecodeError):
            return None
        return arrays[: len(wanted)]

    def _empty_rows(self, first_line: int, arrays: list[pa.ChunkedArray]) -> Ints | None:
        """The rows that hold separators only; None if that takes a reading row by row."""
        numeric = [array for array in arrays if array.type == pa.float64()]
        if not numeric:
            return None
        if not all(array.null_count for array in numeric):
            return np.empty(0, dtype=np.int64)
        lines = [line for line in self._data[self._offset(first_line) :].splitlines() if line]
        if len(lines) != len(arrays[0]):
            return None
        spare = f' "{self.separator}'.encode()
        return np.flatnonzero([not line.strip(spare) for line in lines])

    def _read_tidied(
        self, first_line: int, names: Sequence[str], wanted: list[int], ragged: bool
    ) -> tuple[list[pa.ChunkedArray], Ints]:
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
