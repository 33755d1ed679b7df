"""Text tables: CSV, TSV and their kin, as spreadsheets and programs save them.

A clean file goes through Arrow's reader in blocks. Any other is first tidied row by row, which
also finds the line to blame.
"""

import csv
import io
import logging
import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from cedtool.core.arrays import Ints
from cedtool.core.errors import InputError
from cedtool.core.reading_memory import reserve, room, table_bytes
from cedtool.io.files import Source, read_blocks, read_lines, read_start, size_of
from cedtool.io.tables.columns import Columns
from cedtool.io.tables.layout import (
    BLANKS,
    Header,
    Row,
    filled_width,
    find_header,
    find_separator,
    is_comment,
    split_lines,
)
from cedtool.io.tables.numbers import MISSING, are_numbers, is_number, proven_decimal

log = logging.getLogger(__name__)

MOST_COLUMNS = 100_000
_HEAD_LINES = 400
_HEAD_CHARACTERS = 1 << 18
_BLOCK_BYTES = 16 << 20
_PARSER_BYTES = 100e3  # that Arrow takes for each column
_LONG_STAMP = re.compile(r"(19|20)\d{12}(\d{3}|\.\d+)")  # a date too long for a float
_END = "\0end"  # follows the last line, and ends up inside a cell whose quote is never closed

_Bytes = bytes | bytearray
_Block = tuple[pa.Table, list[int], int]  # some rows, which are empty, and their size in the file
_Parsed = tuple[list[pa.ChunkedArray], Ints]  # the columns, and which rows are empty


class DelimitedFile:
    """One text table. `separator` is found from the first lines unless it is given."""

    def __init__(self, path: Source, separator: str | None = None) -> None:
        self.path = path
        self._first_lines: list[str] = []
        size = 0
        for line in islice(read_lines(path), _HEAD_LINES):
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

    def header(self) -> Header:
        """The header of a table of numbers."""
        header = find_header(self.head)
        if header is None:
            raise InputError(
                f"{self.path}: no rows of numbers were found. "
                "Give a table with a row per frame and a column per feature."
            )
        if not any(header.names) and header.first_line > self.head[0].line:
            log.info("%s: the data is read from line %d on.", self.path, header.first_line)
        return header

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
        if (parser := self._parser_bytes(len(wanted))) > room():
            reserve(parser + table_bytes(self._line_count, len(wanted)), self.path)
        parsed = self._joined(self._clean_blocks(first_line, len(names), wanted, decimal, text))
        parsed = parsed or self._joined(self._tidied_blocks(first_line, names, wanted, ragged))
        arrays, empty = parsed or (
            [pa.chunked_array([], pa.string()) for _ in wanted],
            np.empty(0, np.int64),
        )
        if len(empty) and not keep_empty:
            filled = np.delete(np.arange(len(arrays[0])), empty)
            for index, array in enumerate(arrays):
                arrays[index] = array.take(filled)
            empty = empty[:0]

        def place(index: int) -> str:
            rows = self._body_rows(first_line, names)
            kept = (row for row in rows if keep_empty or any(row.cells))
            return f"line {next(islice(kept, index, None), Row(first_line + index, [])).line}"

        chosen = tuple(names[index] for index in wanted)
        return Columns(str(self.path), chosen, arrays, place, decimal, empty, self.separator == ";")

    def _all_rows(self) -> Iterator[Row]:
        lines, line = chain(read_lines(self.path), [_END]), 0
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

    def _joined(self, blocks: Iterable[_Block | None]) -> _Parsed | None:
        """The blocks as one table; None if one is. A table too large is refused at its start."""
        tables, empty, rows, taken, read = [], [], 0, 0, 0
        for block in blocks:
            if block is None:
                return None
            table, empty_rows, size = block
            tables.append(table)
            empty.append(rows + np.array(empty_rows, np.int64))
            rows, read = rows + len(table), read + size
            taken += table_bytes(len(table), table.num_columns)
            if pa.string() in table.schema.types:  # text is kept as it is, and trimmed
                taken += 2 * sum(one.nbytes for one in table.columns if one.type == pa.string())
            parser = self._parser_bytes(table.num_columns)
            if taken * max(size_of(self.path) / read, 1) + parser > room():
                reserve(taken / rows * max(self._line_count, rows) + parser, self.path)
        return (pa.concat_tables(tables).columns, np.concatenate(empty)) if tables else None

    def _parser_bytes(self, width: int) -> float:
        return _PARSER_BYTES * width + 4 * min(_block_bytes(width), size_of(self.path))

    @cached_property
    def _line_count(self) -> int:
        blocks = read_blocks(self.path, 1 << 20)
        return sum(block.count(b"\n") or block.count(b"\r") for block in blocks)

    def _clean_blocks(
        self,
        first_line: int,
        width: int,
        wanted: list[int],
        decimal: str | None,
        text: Collection[int],
    ) -> Iterator[_Block | None]:
        """None stands for a block whose rows are not like the first ones."""
        sample = [row.cells for row in self.head if row.line >= first_line][:24]
        sample = [cells for cells in sample if not _is_remark(cells, width)]
        if not sample or any(not width <= len(cells) == len(sample[0]) for cells in sample):
            return
        numeric = _numeric_columns(sample, set(wanted).difference(text))
        decimal = decimal or proven_decimal(cells[i] for cells in sample for i in numeric)
        if decimal is None and self.separator == ";":  # 1.234 may be over a thousand
            numeric = {i for i in numeric if not any("." in cells[i] for cells in sample)}
        types = {index: pa.float64() if index in numeric else pa.string() for index in wanted}
        types |= dict.fromkeys(range(width, len(sample[0])), pa.null())  # a trailing separator
        start = sum(len(line.encode()) for line in self._first_lines[: first_line - 1])
        start += len(BOM_UTF8) * (read_start(self.path, len(BOM_UTF8)) == BOM_UTF8)
        if not numeric or first_line > len(self._first_lines):
            return

        # Two blocks are parsed at once. Further threads cost time unless there are cores for them.
        threads = pa.cpu_count() > 2 or size_of(self.path) < 2 * _block_bytes(width)

        def parsed(block: bytearray) -> _Block | None:
            has_quotes = b'"' in block
            if has_quotes and block.count(b'"') % 2:
                return None
            options = arrow_csv.ParseOptions(
                delimiter=self.separator, newlines_in_values=has_quotes
            )
            for body in self._bodies(block, has_quotes):
                with suppress(pa.ArrowInvalid, UnicodeDecodeError):
                    table = _parse(
                        body or b"\n", len(sample[0]), types, options, decimal or ".", threads
                    )
                    table = table.select(range(len(wanted))) if len(types) > len(wanted) else table
                    empty = self._empty_rows(body, table)
                    return None if empty is None else (table, empty, len(block))
            return None

        with ThreadPoolExecutor(2) as pool:  # the next block is read and parsed meanwhile
            blocks = read_blocks(self.path, _block_bytes(width), start)
            parsing = (pool.submit(parsed, block) for block in blocks)
            waiting = list(islice(parsing, 1))
            while waiting:
                waiting += islice(parsing, 1)
                yield waiting.pop(0).result()

    def _bodies(self, block: bytearray, has_quotes: bool) -> Iterator[_Bytes]:
        """The bytes as they are; then without padding, blank lines and remarks."""
        yield block
        if not has_quotes:
            lines = (line for line in bytes(block).splitlines() if line.strip(b" "))
            lines = (line for line in lines if not line.startswith(b"# "))
            if self.separator == BLANKS:
                lines = (b" ".join(line.split()) for line in lines)
            yield b"\n".join(lines)

    def _empty_rows(self, body: _Bytes, table: pa.Table) -> list[int] | None:
        """The rows that hold separators only; None if that takes a reading row by row."""
        if not all(one.null_count for one in table.itercolumns() if one.type == pa.float64()):
            return []
        lines = [line for line in body.splitlines() if line]
        if len(lines) != len(table):
            return None
        spare = f' "{self.separator}'.encode()
        return [row for row, line in enumerate(lines) if not line.strip(spare)]

    def _tidied_blocks(
        self, first_line: int, names: Sequence[str], wanted: list[int], ragged: bool
    ) -> Iterator[_Block]:
        rows, width = self._body_rows(first_line, names), len(names)
        types = dict.fromkeys(range(len(wanted)), pa.string())
        options = arrow_csv.ParseOptions(newlines_in_values=True)
        while True:
            tidy, empty = io.BytesIO(), []
            stream = io.TextIOWrapper(tidy, encoding="utf-8", newline="", write_through=True)
            writer = csv.writer(stream)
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
                if tidy.tell() > _BLOCK_BYTES:
                    break
            if not tidy.tell():
                return
            try:
                table = _parse(tidy.getvalue(), len(wanted), types, options, ".")
            except pa.ArrowInvalid as error:
                raise InputError(
                    f"{self.path}: a row is too long to be part of a table."
                ) from error
            yield table, empty, tidy.tell()


def _block_bytes(width: int) -> int:
    """Each block has a cost for each column, so wide tables get larger ones."""
    return _BLOCK_BYTES * (2 if width > 1000 else 1)


def _is_remark(cells: list[str], width: int) -> bool:
    """A comment line, but not a whole row whose first cell is a name such as #1."""
    is_whole = len(cells) >= width and any(map(is_number, cells[1:]))
    return is_comment(cells) and (not is_whole or cells[0][:2] in ("#", "# "))


def _numeric_columns(sample: list[list[str]], indices: set[int]) -> set[int]:
    """The columns that hold only numbers in these rows."""
    filled = {i: [cells[i] for cells in sample if cells[i] not in MISSING] for i in indices}
    blank = {index for index, cells in filled.items() if not cells}
    numeric = {index for index, cells in filled.items() if are_numbers(cells)}
    numeric -= {index for index in numeric - blank if _LONG_STAMP.fullmatch(filled[index][0])}
    # One or two columns that start empty may hold text later. More are coordinates not yet seen.
    return numeric - blank if len(blank) <= 2 < len(numeric) else numeric


def _parse(
    data: _Bytes,
    width: int,
    types: dict[int, pa.DataType],
    options: arrow_csv.ParseOptions,
    decimal: str,
    threads: bool = True,
) -> pa.Table:
    """The columns at the positions in `types`, in that order."""
    block_bytes = max(1 << 20, min(width << 14, 1 << 25))  # wide rows need room to parse quickly
    # Arrow builds a large table of these words for each column, and each of them has an N or an F.
    has_words = b"n" in data or b"N" in data or b"F" in data
    missing = [word for word in MISSING if has_words or not word.upper().strip("-?.\u2013\u2014")]
    return arrow_csv.read_csv(
        pa.BufferReader(data),
        arrow_csv.ReadOptions(
            column_names=[str(index) for index in range(width)],
            block_size=block_bytes,
            use_threads=threads and len(data) > 1 << 20,
        ),
        options,
        arrow_csv.ConvertOptions(
            column_types={str(index): kind for index, kind in types.items()},
            include_columns=[str(index) for index in types],
            null_values=[*missing, *(f" {word}" for word in missing)],
            decimal_point=decimal,
        ),
    )
