"""What the first lines of a text table show: its separator, its header and its first data row."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from cedtool.io.tables.numbers import MISSING, are_numbers, is_number

BLANKS = " "
"""The separator that stands for any run of spaces and tabs."""

_SEPARATORS = ("\t", ";", "|", ",", BLANKS)  # the earlier one wins a tie
_DATE = r"\d{1,4}[-/. ](?:\d{1,2}|[a-z]{3,9})[-/. ]\d{1,4}|[a-z]{3,9}\.? \d{1,2},? \d{4}"
_CLOCK = r"\d+:\d\d(?::\d\d)?(?:[.,:]\d+)?(?: ?[ap]m)?(?: ?(?:z|utc|gmt|[-+]\d\d:?(?:\d\d)?))?"
_COMPACT = r"\d{8}[t _-]\d\d(?::?\d\d){1,2}(?:\.\d+)?z?"
_MOMENT = re.compile(
    rf"(?:{_DATE})(?:(?:t|,? +){_CLOCK})?|(?:\d+ days? )?{_CLOCK}|{_COMPACT}", re.IGNORECASE
)
_UNIT = re.compile(
    r"[(\[].*[)\]]|[mµunk]?(?:s|m|v|a|w|n|g|t|hz|pa)|cm|sec|deg|rad|px|%|°[cf]?|.+/s.{0,3}|-|",
    re.IGNORECASE,
)
_SAMPLE_ROWS = 24


class Row(NamedTuple):
    """The trimmed cells of one row, and the line on which it begins, counted from 1."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        """Without the empty cells at its end."""
        return self.cells[: filled_width(self.cells)]


class Header(NamedTuple):
    """The column names, "" where there are none, and what the lines above the data state."""

    names: list[str]
    first_line: int
    fps: float | None = None
    start_s: float = 0.0
    date_order: str | None = None
    rates: Sequence[float] = ()  # of each column, where they differ


def split_lines(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Every row, empty ones too. Quoted cells may hold separators and line ends."""
    if separator == BLANKS:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    for cells in reader:
        yield Row(line, list(map(str.strip, cells)))
        line = reader.line_num + 1


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or a time."""
    return is_number(cell) or bool(_MOMENT.fullmatch(cell))


def find_separator(lines: Sequence[str]) -> str:
    """The separator that cuts the most numbers and dates out of the first lines of a file."""
    filled = [line.rstrip("\r\n")[:500] for line in lines if line.strip(" \t\r\n,;|")]
    sample = filled[-_SAMPLE_ROWS:]
    scores: dict[str, int] = {}
    for separator in (one for one in _SEPARATORS if one == BLANKS or one in "".join(sample)):
        rows = [row.cells for line in sample for row in split_lines([line], separator)]
        cells = [cell for row in rows for cell in row if cell not in MISSING]
        if 2 * sum(len(row) > 1 for row in rows) < len(rows):
            continue
        values = [cell for cell in cells if is_value(cell)]
        # Blanks also occur inside labels, so they compete only by leaving no text behind.
        is_clean = _only_values(rows[1:]) and not any(cell.endswith(",") for cell in cells)
        if separator != BLANKS or not any(scores.values()) or is_clean:
            scores[separator] = sum(len(cell) + 1 for cell in values)
    best = max(scores, key=scores.__getitem__, default=";")
    return ";" if best != "\t" and _is_one_column(filled, best) else best


def _only_values(rows: list[list[str]]) -> bool:
    return all(cell in MISSING or is_value(cell) for row in rows for cell in row)


def _is_one_column(lines: list[str], separator: str) -> bool:
    """Whether one name stands above numbers such as `0,5`, which only look like two columns."""
    names = [line for line in lines if not is_number(line.strip())]
    return separator == "," and len(names) == 1 and names[0] == lines[0] and "," not in names[0]


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that is not empty."""
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell), 0)


def find_header(head: Sequence[Row]) -> Header | None:
    """From the first rows that are not empty; None if they hold no data. Titles are skipped."""
    rows = [row for row in head if not is_comment(row.cells) and any(map(is_value, row.cells))]
    sample = [row.cells for row in rows[-min(_SAMPLE_ROWS, (len(rows) + 1) // 2) :]]
    if not sample:
        return None
    width = Counter(map(len, sample)).most_common(1)[0][0]
    sample = [cells for cells in sample if len(cells) == width]
    columns = enumerate(zip(*sample, strict=True))
    numeric = [i for i, cells in columns if _balance(cells) > 0]
    if not numeric:
        return None
    first = _first_data_row(head, numeric, width)
    used = min(width, max(filled_width(row.cells) for row in head[first:]))
    names, last = _names_above(head[:first], numeric, used)
    is_unnamed = len(names) < used - 1 or last is None
    if is_unnamed and _is_numbered_header(head[first].cells, head[first + 1 :], numeric):
        names, last = head[first].filled, first
    if last is None:
        return Header([""] * used, head[first].line)
    if all(name == str(index) for index, name in enumerate(names)):
        names = [""] * len(names)
    if len(names) == used - 1:  # R leaves out the name of its row names, which come first
        is_blank_last = len(head[last].cells) >= used and not _are_row_names(head[last + 1 :])
        names = [*names, ""] if is_blank_last else ["", *names]
    return Header(names, head[last].line + 1 + sum(cell.count("\n") for cell in head[last].cells))


def _are_row_names(rows: Sequence[Row]) -> bool:
    first = [row.cells[0] for row in rows[:_SAMPLE_ROWS]]
    return len(set(first)) == len(first) and all(
        one.isdigit() or not is_number(one) for one in first
    )


def is_setting(cells: Sequence[str]) -> bool:
    """A comment, or a row such as `Gain:, 2, 2` above the data."""
    return is_comment(cells) or cells[0].endswith((":", "="))


def is_comment(cells: Sequence[str]) -> bool:
    return (
        bool(cells) and cells[0].startswith(("#", "%", "//", "```")) and cells[0][:2] not in _ERRORS
    )


_ERRORS = ("#N", "#D", "#V", "#R", "##")  # a spreadsheet's #N/A, #DIV/0!, #VALUE!, #REF!, ####


def _balance(cells: Iterable[str]) -> int:
    """How many more values than words there are."""
    filled = [cell for cell in cells if cell not in MISSING]
    return len(filled) if are_numbers(filled) else sum(2 * is_value(cell) - 1 for cell in filled)


def _first_data_row(head: Sequence[Row], numeric: list[int], width: int) -> int:
    """The index of the row in which the values begin."""

    def balance(cells: list[str]) -> int:
        return _balance(cells[i] for i in numeric if i < len(cells))

    def next_data(start: int) -> int | None:
        rows = ((index, head[index].cells) for index in range(start, len(head)))
        fitting = (row for row in rows if abs(len(row[1]) - width) <= 1 and not is_setting(row[1]))
        return next((index for index, cells in fitting if balance(cells) > 0), None)

    first = next_data(0)
    if first is None:
        return len(head) - 1
    # Values among the titles, such as a date, stand in short rows and are followed by names.
    for index in range(first, min(len(head) - 1, first + 12)):
        if filled_width(head[index].cells) >= width:
            if balance(head[index].cells) < 0:
                first = next_data(index) or first
            break
    while first and all(cell in MISSING for cell in head[first - 1].cells):
        if first > 1 and "-" in head[first - 1].cells and balance(head[first - 2].cells) < 0:
            break  # a row of units, with none to state
        first -= 1
    return first


def _is_numbered_header(cells: list[str], below: Sequence[Row], numeric: list[int]) -> bool:
    """Whether a row is a header such as pandas' `0,1,2`, or `time,400,410,420`."""
    numbers = [cell for cell in cells if is_value(cell)]
    if not below or not all(map(str.isdecimal, numbers)) or max(map(len, numbers), default=9) > 8:
        return False
    if numeric[0] == 0 and cells[0] not in MISSING and not is_value(cells[0]):
        return all(int(one) < int(other) for one, other in pairwise(numbers))
    if len(numbers) < 2 or numbers != [str(index) for index in range(len(numbers))]:
        return False
    if cells[0] == "0" and [row.cells[0] for row in below[:3]] == ["1", "2", "3"]:
        return False  # a leading counter
    are_whole = all(cell.lstrip("-").isdigit() for row in below[:5] for cell in row.cells)
    return len(cells) > 2 or not are_whole


def _names_above(
    rows: Sequence[Row], numeric: list[int], used: int
) -> tuple[list[str], int | None]:
    """The names in the last of `rows` that could be a header, and the index of that row."""
    found: list[tuple[int, list[str]]] = []
    for index, (_, cells) in enumerate(rows):
        if is_comment(cells):
            cells = [cells[0].lstrip("#%/ "), *cells[1:]]
            cells = cells if cells[0] or len(cells) == used else cells[1:]
            if filled_width(cells) != used or (found and not is_comment(rows[found[-1][0]].cells)):
                continue
        cells = cells[: filled_width(cells)]
        is_wide = sum(map(bool, cells)) >= max(2 if used > 2 else 1, used // 2)
        is_units = bool(found) and found[-1][0] == index - 1 and _are_units(cells)
        # Below a header, a row with a value or with one word throughout is faulty data.
        is_faulty = any(is_value(cells[i]) for i in numeric if i < len(cells))
        is_faulty = is_faulty or len(set(cells)) == 1 < len(cells)
        if is_units or (is_wide and not is_faulty):
            found.append((index, cells))
        elif is_wide and len(cells) >= used and _balance(cells) < 0 and not _is_named(found, used):
            found.append((index, cells))  # a header in which a few names are numbers
    if not found:
        return [], None
    last, names = found[-1]
    if len(found) > 1:
        names = _merged(found[-2][1], names)
    return names, last


def _is_named(found: list[tuple[int, list[str]]], used: int) -> bool:
    return bool(found) and len(found[-1][1]) >= used


def _are_units(cells: list[str]) -> bool:
    return all(_UNIT.fullmatch(cell) for cell in cells)


def _merged(upper: list[str], lower: list[str]) -> list[str]:
    """One header of two rows: names above units, or groups above repeated names."""
    if len(upper) >= len(lower) and all(upper[1:]) and _are_units(lower):
        units = [unit.strip("()[]-") for unit in lower]
        return [f"{name} ({unit})" if unit else name for name, unit in zip_longest(upper, units)]
    if len(set(lower)) == len(lower) or len(upper) < 2:
        return lower
    names, group = [], ""
    for above, name in zip_longest(upper[: len(lower)], lower):
        group = above or group
        names.append("_".join(filter(None, (group, name))))
    return names
