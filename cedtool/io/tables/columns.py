"""The columns of a table from any source, and their conversion to numbers."""

import math
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np
import pyarrow as pa

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.core.errors import InputError
from cedtool.io.tables.numbers import MISSING, as_floats, number_mask, parse_number

_FIRST_ROWS = 24
_MOST_PLACEHOLDERS = 2  # whole numbers among those with three decimals, such as 0 and -1
_FLOAT, _TEXTS = pa.float64(), (pa.string(), pa.large_string())


@dataclass(frozen=True, eq=False)
class Columns:
    """Named columns, addressed by position, since names may repeat or be "".

    `place` names a row for a message, such as "line 12". `empty_rows` are the rows that hold
    separators only, where the reader was asked to keep them. With `points_may_group`, 1.234 may
    be a thousand and more, as in a file with semicolons. The fields from `fps` on are
    what the file states outside its columns.
    """

    where: str
    names: tuple[str, ...]
    arrays: list[pa.ChunkedArray]
    place: Callable[[int], str] = lambda row: f"row {row}"
    decimal: str | None = None
    empty_rows: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    points_may_group: bool = False
    fps: float | None = None
    start_s: float = 0.0
    date_order: str | None = None
    rates: Sequence[float] = ()
    _cells: dict[int, pa.ChunkedArray] = field(default_factory=dict, init=False)
    _counts: dict[tuple[int, int], list[int]] = field(default_factory=dict, init=False)

    @cached_property
    def rows(self) -> int:
        return len(self.arrays[0]) if self.arrays else 0

    def release(self) -> None:
        """Give back the memory of the cells. The names and the places of rows remain."""
        cells = self.rows * len(self.names)
        self.arrays.clear()
        self._cells.clear()
        release_unused(cells)

    def label(self, index: int) -> str:
        """How a message names a column."""
        return f"column {self.names[index]!r}" if self.names[index] else f"column {index + 1}"

    def refuse(self, is_wrong: Bools, fault: str) -> None:
        """Name the first row that is wrong, if any is."""
        if is_wrong.any():
            raise InputError(f"{self.where}, {self.place(int(is_wrong.argmax()))}: {fault}")

    def picked(self, globs: Collection[str]) -> set[int]:
        """The columns that any of `ReadOptions.column_globs` picks."""
        names = enumerate(name.casefold() for name in self.names)
        return {at for at, name in names for one in globs if name == one or fnmatchcase(name, one)}

    def is_empty(self, index: int) -> bool:
        return bool(self.cells(index).null_count == self.rows)

    def is_numeric(self, index: int) -> bool:
        """Whether at least half of the values in a column are numbers."""
        cells = self.cells(index)
        if not _is_text(cells):
            return cells.type == _FLOAT or _is_number(cells)
        import pyarrow.compute as pc

        numbers = max(self._numbers_by_mark(index, self.rows))
        if 2 * numbers < len(cells) - cells.null_count:  # (1.5) and 1.5- count, to be refused
            numbers += _count(pc.match_substring_regex(cells, r"^(\(\d[\d.,]*\)|\d[\d.,]*-)$"))
        return bool(2 * numbers >= len(cells) - cells.null_count)

    def text(self, index: int) -> list[str]:
        """The trimmed cells of a column, with "" for empty ones."""
        return [(cell or "").strip() for cell in self.arrays[index].cast("string").to_pylist()]

    def numbers(self, indices: Sequence[int]) -> Floats:
        """Rows x `indices`, with NaN for missing values. Any other text is an error."""
        values = np.empty((self.rows, len(indices)))
        if values.size:
            first, *others = (self._floats(index) for index in indices)
            # One column of doubles makes Arrow convert the others to doubles too.
            floats = pa.table([first.cast("float64", safe=False), *others], [""] * len(indices))
            start, size = 0, max(1024, (1 << 16) // len(indices))  # rows that fit the cache
            for batch in floats.to_batches(max_chunksize=size):
                values[start : start + len(batch)] = batch.to_tensor(null_to_nan=True).to_numpy()
                start += len(batch)
        return values

    def column(self, index: int) -> Floats:
        """The `numbers` of one column."""
        cells = self.cells(index)
        if cells.type != _FLOAT or cells.null_count:
            return self.numbers([index])[:, 0]
        parts = (np.from_dlpack(chunk) for chunk in cells.chunks if len(chunk))
        return np.concatenate([np.empty(0), *parts])

    def coded(self, index: int) -> tuple[Ints, list[str]]:
        """Each row's index into the distinct cells of a column, and those cells as text."""
        import pyarrow.compute as pc

        coded = self.arrays[index].combine_chunks().dictionary_encode(null_encoding="encode")
        texts = pc.utf8_trim_whitespace(coded.dictionary.cast("string")).fill_null("")
        merged = texts.dictionary_encode()
        codes = merged.indices.to_numpy().astype(np.int64)[coded.indices.to_numpy()]
        return codes, merged.dictionary.to_pylist()

    def set_numbers(self, index: int, values: Floats) -> None:
        self.arrays[index] = pa.chunked_array([pa.array(values, from_pandas=True)])
        self._cells.pop(index, None)

    def blank(self, index: int, rows: Bools) -> None:
        if rows.any():
            self.set_numbers(index, np.where(rows, np.nan, self.column(index)))

    def known(self, index: int) -> Floats:
        """The finite numbers of one column."""
        values = self.column(index)
        return values[np.isfinite(values)]

    def first_numbers(self, index: int) -> list[float]:
        """The numbers among a column's first cells: a quick look that never fails."""
        if index in self._first_floats:
            return list(filter(math.isfinite, self._first_floats[index]))
        cells = self.cells(index).slice(0, _FIRST_ROWS).to_pylist()
        if _is_text(self.arrays[index]):
            decimal = max(self._decimals, default=".")
            cells = [parse_number(cell or "", decimal) for cell in cells]
        return [float(cell) for cell in cells if cell is not None and math.isfinite(cell)]

    def cells(self, index: int) -> pa.ChunkedArray:
        """A column as numbers where that is plain; else trimmed, with null for missing values."""
        if index not in self._cells and not _is_text(self.arrays[index]):
            self._cells[index] = self.arrays[index]
        elif index not in self._cells:
            import pyarrow.compute as pc

            cells = pc.utf8_rtrim(pc.utf8_trim_whitespace(self.arrays[index]), ";")  # may end a row
            cells = pc.if_else(pc.is_in(cells, pa.array(MISSING, cells.type)), None, cells)
            self._cells[index] = cells
        return self._cells[index]

    def _floats(self, index: int) -> pa.ChunkedArray:
        cells = self.cells(index)
        if not _is_text(cells):
            is_plain = cells.type in (pa.float64(), pa.float32()) or pa.types.is_integer(cells.type)
            return cells if is_plain else cells.cast("float64", safe=False)
        import pyarrow.compute as pc

        if self.points_may_group and not self._decimals:
            has_point = pc.match_substring(cells, ".")
            if 0 < _count(has_point) < len(cells) - cells.null_count and not self._decimal_of(
                index
            ):
                raise self._reads_both_ways(index, pc.index(has_point, True).as_py())
        if "," not in self._decimals:
            with suppress(pa.ArrowInvalid):
                return cells.cast("float64")
        decimal = self.decimal or self._decimal_of(index) or self._decimal_of_others(index)
        stray = pc.index(number_mask(cells, decimal or "."), False).as_py()
        if stray >= 0:
            mark = " with a decimal comma" if decimal == "," else ""
            raise InputError(
                f"{self._cell(index, stray)} is not a number{mark}. Correct it, or empty the cell."
            )
        if decimal is None:
            unclear = pc.match_substring_regex(cells, "[.,]" if self._decimals else ",")
            if _count(unclear):
                raise self._reads_both_ways(index, pc.index(unclear, True).as_py())
        return as_floats(cells, decimal or ".")

    def _numbers_by_mark(self, index: int, rows: int) -> list[int]:
        """How many of a column's first cells are numbers with a decimal point, and a comma."""
        if (index, rows) not in self._counts:
            masks = (number_mask(self.cells(index)[:rows], mark) for mark in ".,")
            self._counts[index, rows] = list(map(_count, masks))
        return self._counts[index, rows]

    def _decimal_of(self, index: int, rows: float = math.inf) -> str | None:
        with_point, with_comma = self._numbers_by_mark(index, int(min(rows, self.rows)))
        return None if with_point == with_comma else "." if with_point > with_comma else ","

    def _decimal_of_others(self, index: int) -> str | None:
        """For a column that reads both ways. Where the others disagree, 992, 1,012 is grouped."""
        if len(self._decimals) < 2:
            return max(self._decimals, default=None)
        import pyarrow.compute as pc

        cells = self.cells(index)
        whole = cells.filter(pc.invert(pc.match_substring_regex(cells, "[.,]")))
        if len(whole.unique()) <= _MOST_PLACEHOLDERS:
            return None
        return "." if _count(pc.match_substring(cells, ",")) else ","

    def _reads_both_ways(self, index: int, row: int) -> InputError:
        return InputError(
            f"{self._cell(index, row)} has either a decimal mark or a thousands separator. "
            "Name the decimal mark: --decimal , or --decimal ."
        )

    @cached_property
    def _first_floats(self) -> dict[int, list[float]]:
        """The first cells of all columns of floats, which are far quicker to get together."""
        floats = [at for at, array in enumerate(self.arrays) if array.type == pa.float64()]
        if not floats:
            return {}
        first = pa.table([self.arrays[at] for at in floats], [""] * len(floats))[:_FIRST_ROWS]
        rows = [
            one.to_tensor(null_to_nan=True).to_numpy() for one in first.to_batches() if len(one)
        ]
        return dict(zip(floats, np.vstack(rows).T.tolist(), strict=True))

    @cached_property
    def _decimals(self) -> set[str]:
        """The mark that the user named, or else those that the table's first rows prove."""
        texts = (index for index, array in enumerate(self.arrays) if _is_text(array))
        proven = filter(None, (self._decimal_of(index, 5000) for index in texts))
        return set(self.decimal or proven)

    def _cell(self, index: int, row: int) -> str:
        cell = self.cells(index)[row].as_py()[:40]
        return f"{self.where}, {self.place(row)}: {cell!r} in {self.label(index)}"


def release_unused(cells: int) -> None:
    """After a large table, make the allocators give freed memory back to the system."""
    if cells > 10**6:
        pa.default_memory_pool().release_unused()
        pa.system_memory_pool().release_unused()


def _count(mask: pa.ChunkedArray) -> int:
    return sum(chunk.true_count for chunk in mask.chunks)


def _is_text(array: pa.ChunkedArray) -> bool:
    return array.type in _TEXTS


def _is_number(array: pa.ChunkedArray) -> bool:
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_null)
    return any(test(array.type) for test in tests)
