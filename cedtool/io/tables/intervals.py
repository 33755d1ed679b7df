"""Tables with a row per interval, read by column name: labels, matches and coders' exports."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.errors import InputError
from cedtool.io.annotations import LATEST, parse_json, unguard_text
from cedtool.io.files import read_text
from cedtool.io.parquet import open_parquet
from cedtool.io.preview import Preview, plain
from cedtool.io.provenance import Provenance, stored_provenance
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.arrays import from_columns
from cedtool.io.tables.dates import names_zone, read_moments
from cedtool.io.tables.delimited import DelimitedFile
from cedtool.io.tables.layout import Row, filled_width, is_comment, is_value
from cedtool.io.tables.numbers import parse_number, proven_decimal

if TYPE_CHECKING:
    import pandas as pd

_CLOCK_TIME = re.compile(r"(-?)(?:(\d{1,6}):)?(\d{1,6}):([0-5]?\d(?:[.,]\d{1,9})?)", re.ASCII)
_GROUPED_BY_POINTS = re.compile(r"[1-9]\d{,2}(\.\d{3})+")
_DATED = re.compile(r"\d{1,4}([-/. ])(\d\d?|[A-Za-z]{3,9})\1\d")

HeaderTest = Callable[[list[str]], bool]


def find_column(names: Sequence[str], *patterns: str) -> int | None:
    """The position of the plain name that fits the earliest pattern."""
    for pattern in patterns:
        for index, name in enumerate(names):
            if re.fullmatch(pattern, name):
                return index
    return None


def clock_seconds(cell: str) -> float | None:
    """The seconds in `1:02:03.5` or `02:03.5`; else None."""
    if parts := _CLOCK_TIME.fullmatch(cell):
        sign, hours, minutes, seconds = parts.groups("0")
        total = 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))
        return -total if sign else total
    return None


@dataclass
class IntervalTable:
    """Columns as they were stored: lists of cells from text, series from typed formats."""

    where: str
    headings: list[str]
    columns: list[Any]
    lines: Sequence[int] | None = None
    preamble: Sequence[Row] = ()
    provenance: Provenance | None = None
    names: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.names = [plain(heading) for heading in self.headings]

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @classmethod
    def of_frame(cls, frame: "pd.DataFrame", where: str) -> Self:
        if any(name is not None and name not in frame for name in frame.index.names):
            frame = frame.reset_index()
        columns = [frame.iloc[:, i].reset_index(drop=True) for i in range(frame.shape[1])]
        return cls(where, [str(name) for name in frame.columns], columns)

    @classmethod
    def of_rows(cls, where: str, headings: list[str], rows: Sequence[Row]) -> Self:
        """Rows may lack their last cells, as editors drop trailing tabs, but may not have more."""
        width = len(headings)
        short = [row for row in rows if len(row.cells) < filled_width(headings)]
        if len(rows) > 1 and short == [rows[-1]]:
            raise InputError(
                f"{where}, line {short[0].line}: {len(short[0].cells)} cells where {width} are "
                "expected. The file looks truncated: copy it again, or complete that line."
            )
        for line, cells in rows:
            if len(cells) > width and filled_width(cells) > width:
                raise InputError(
                    f"{where}, line {line}: {filled_width(cells)} cells where {width} are "
                    "expected. Put quotes around a cell that holds the separator."
                )
        columns = [[row[i] if i < len(row) else "" for _, row in rows] for i in range(width)]
        return cls(where, headings, columns, [row.line for row in rows])

    def find(self, *patterns: str) -> int | None:
        return find_column(self.names, *patterns)

    def worded(self, unless: str) -> list[int]:
        """The columns that hold words, but for those whose names fit `unless`."""
        free = (at for at, name in enumerate(self.names) if not re.fullmatch(unless, name))
        return [at for at in free if not all(map(is_value, filter(None, self.text(at))))]

    def place(self, row: int) -> str:
        """How a message names a row."""
        return f"{self.where}, " + (f"line {self.lines[row]}" if self.lines else f"row {row + 1}")

    def text(self, column: int | None) -> list[str]:
        """The cells as text; "" where a cell or the whole column is missing."""
        if column is None:
            return [""] * len(self)
        cells = self.columns[column]
        if isinstance(cells, list):
            return [unguard_text(cell) if cell[:1] == "'" else cell for cell in cells]
        gaps = cells.isna().tolist()
        return ["" if gap else _as_text(cell) for cell, gap in zip(cells, gaps, strict=True)]

    def numbers(self, column: int, *, whole: bool = False) -> Floats:
        """The cells as numbers, NaN where missing. Clock times and dates become seconds.

        Where the numbers should be `whole`, 1,234 and 1.234 are both over a thousand.
        """
        stored = self.columns[column]
        if not isinstance(stored, list) and stored.dtype.kind in "iuf":
            return np.asarray(stored.to_numpy(np.float64, na_value=np.nan))
        if not isinstance(stored, list) and stored.dtype.kind == "m":
            return np.asarray(stored.dt.total_seconds().to_numpy(np.float64))
        cells = self.text(column)
        if not whole and _DATED.match(next(filter(None, cells), "")):
            return self._moments(column, cells)
        grouped = list(filter(_GROUPED_BY_POINTS.fullmatch, cells)) if whole else []
        if grouped and (len(grouped) < len(cells) or any(one[-3:] != "000" for one in grouped)):
            decimal = proven_decimal(cells) or ","
        else:
            with suppress(ValueError):
                return np.array([float(cell or "nan") for cell in cells], dtype=np.float64)
            decimal = self._decimal(column, cells, whole)
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            value = parse_number(cell, decimal)
            if value is None and (whole or (value := clock_seconds(cell)) is None):
                wanted = "a whole number" if whole else "a number, or a time such as 0:01:05.2"
                raise self._bad_cell(row, column, wanted)
            values[row] = value
        return values

    def has_local_dates(self, column: int) -> bool:
        first = next(filter(None, self.text(column)), "")
        return bool(_DATED.match(first)) and not names_zone(first)

    def _moments(self, column: int, cells: list[str]) -> Floats:
        table = from_columns(self.where, [self.headings[column]], [cells])
        table = replace(table, place=lambda row: self.place(row).rpartition(", ")[2])
        try:  # an end may come before the one above it, which is no change of the clocks
            return read_moments(table, [0], ReadOptions(timezone="UTC"))[0]
        except InputError as error:
            cause = str(error).partition(" Give --date-order")[0]
            raise InputError(f"{cause} Use dates such as 2024-01-31.") from None

    def whole_numbers(self, column: int) -> Ints:
        values = self.numbers(column, whole=True)
        is_good = (values >= 0) & (values < LATEST) & (values == np.floor(values))
        if not is_good.all():
            raise self._bad_cell(int(is_good.argmin()), column, "a whole number from 0")
        return values.astype(np.int64)

    def _decimal(self, column: int, cells: list[str], whole: bool) -> str:
        if proven := proven_decimal(cells):
            return proven
        marked = [row for row, cell in enumerate(cells) if "," in cell and ":" not in cell]
        if whole or not marked:
            return "."
        if not any(cell.isdigit() and int(cell[:9]) for cell in cells):
            return ","  # times to the millisecond, such as 1,800
        raise self._bad_cell(marked[0], column, "it with a decimal point, or with no comma")

    def _bad_cell(self, row: int, column: int, wanted: str) -> InputError:
        cell = self.text(column)[row]
        return InputError(
            f"{self.place(row)}: {self.headings[column]} is "
            f"{repr(cell[:40]) if cell else 'empty'}. Write {wanted}."
        )


def read_table(path: Path | Preview, is_header: HeaderTest) -> IntervalTable | None:
    """A text, JSON Lines or Parquet table; None if no row of plain names passes `is_header`."""
    file = path if isinstance(path, Preview) else Preview(path)
    if file.is_parquet:
        table = _read_parquet(file.path)
    elif file.has(r'\A\s*\{"') or file.extension == ".jsonl":
        table = _read_json_lines(file.path)
    else:
        return read_text_table(DelimitedFile(file.text), is_header)
    return table if not table.names or is_header(table.names) else None


def read_text_table(file: DelimitedFile, is_header: HeaderTest) -> IntervalTable | None:
    """The rows below the header, without comment lines and repeats of the header."""
    found = (i for i, row in enumerate(file.head) if is_header(list(map(plain, row.cells))))
    at = next(found, None)
    if at is None:
        return None
    header = file.head[at]
    rows = [
        row
        for row in file.rows()
        if row.line > header.line
        and row.cells != header.cells
        and not (is_comment(row.cells) and len(row.cells) < filled_width(header.cells))
        and filled_width(row.cells) > (1 if is_comment(row.cells) else 0)
    ]
    if rows and _is_total(rows[-1].cells):
        rows.pop()
    table = IntervalTable.of_rows(str(file.path), list(map(unguard_text, header.cells)), rows)
    table.preamble = file.head[:at]
    return table


def _is_total(cells: list[str]) -> bool:
    """Whether a row is the sums that a spreadsheet's user puts below a table."""
    words = [cell.lower() for cell in cells if cell and not is_value(cell)]
    return "" in cells and words in (["total"], ["totals"], ["sum"])


def _read_parquet(path: Path) -> IntervalTable:
    with open_parquet(path) as file:
        provenance = stored_provenance(file.schema_arrow, path)
        stored = file.read()
        stored.validate(full=True)
        columns = [column.to_pandas() for column in stored.columns]
    return IntervalTable(str(path), stored.column_names, columns, provenance=provenance)


def _read_json_lines(path: Path) -> IntervalTable:
    import pandas as pd

    rows, lines = [], []
    for line, text in enumerate(read_text(path).split("\n"), 1):
        if not text.strip():
            continue
        row = None
        with suppress(ValueError, RecursionError):
            row = parse_json(text)
        if not isinstance(row, dict):
            raise InputError(
                f"{path}, line {line}: this is not one whole JSON object. "
                "The file may be truncated: write it again."
            )
        rows.append(row)
        lines.append(line)
    table = IntervalTable.of_frame(pd.DataFrame(rows), str(path))
    table.lines = lines
    return table


def _as_text(cell: Any) -> str:
    """A name stays as typed, though a gap in its column has made pandas store 7 as 7.0."""
    is_whole = isinstance(cell, float) and math.isfinite(cell) and cell.is_integer()
    return str(int(cell)) if is_whole else str(cell)
