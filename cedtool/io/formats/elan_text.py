"""ELAN's tab-delimited export, in which the user picks the columns and the spellings of time.

A row is either tier, participant, times and annotation, with or without a header, or times and a
column for each tier, below a header. Times run begin, end, duration, each in every chosen spelling.
"""

import re
from itertools import takewhile
from pathlib import Path

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.errors import InputError
from cedtool.io.formats.annotations import Media, Sheet, Span
from cedtool.io.formats.delimited import DelimitedFile, Row
from cedtool.io.formats.interval_tables import (
    IntervalTable,
    clock_seconds,
    find_column,
    read_text_table,
)
from cedtool.io.formats.numbers import is_number

_SPELLINGS = ("ss_msec", "msec", "hh_mm_ss_ms")
_TIMECODE = re.compile(r"\d\d:\d\d:\d\d[:;]\d\d")
_MEDIA_LINE = re.compile(r'"?#(file:.*?) -- offset: (-?\d{1,15})')
_BOOKKEEPING = "(begin_time|end_time|duration)(_.*)?|file(_name|_path)?|"
_CURE = "Give the .eaf file, or export begin and end times as ss.msec."


def read_elan_text(path: Path) -> list[Sheet]:
    """One sheet, or one per file where the export covers several."""
    file = DelimitedFile(path)
    table = read_text_table(file, _is_header)
    table, starts, ends = _with_header(table) if table is not None else _without_header(file)
    lines = (_MEDIA_LINE.match(" ".join(row.cells)) for row in file.head)
    media = tuple(Media(line[1], -int(line[2]) / 1000) for line in lines if line)

    tier, value = table.find("tier(_name)?"), table.find("annotations?(_value)?|value|label")
    if value is not None and tier is not None:
        layers = [(table.text(tier), table.text(value), True)]
    else:
        layers = [
            ([heading] * len(table), table.text(column), False)
            for column, heading in enumerate(table.headings)
            if not re.fullmatch(_BOOKKEEPING, table.names[column])
        ]
    subjects = table.text(table.find("participant"))
    sheets: dict[str, Sheet] = {}
    for row, title in enumerate(table.text(table.find("file(_name)?", "file_path"))):
        if title not in sheets:
            sheets[title] = Sheet(title=title, media=media, zero_s=media[0].zero_s if media else 0)
        for tiers, labels, keeps_empty in layers:
            if labels[row] or keeps_empty:
                span = Span(
                    labels[row] or tiers[row], starts[row], ends[row], subjects[row], tiers[row]
                )
                sheets[title].add(span, table.place(row))
    return list(sheets.values())


def _is_header(names: list[str]) -> bool:
    return None not in (find_column(names, "begin_time.*"), find_column(names, "end_time.*"))


def _with_header(table: IntervalTable) -> tuple[IntervalTable, list[float], list[float]]:
    for spelling in (*(f"_{one}" for one in _SPELLINGS), "(_s)?"):
        begin, end = table.find(f"begin_time{spelling}"), table.find(f"end_time{spelling}")
        if begin is not None and end is not None:
            if spelling == "_msec":
                starts, ends = (table.numbers(i, whole=True) / 1000 for i in (begin, end))
            elif table.names[begin] == "begin_time":
                starts, ends = _seconds(table, begin), _seconds(table, end)
            else:
                starts, ends = table.numbers(begin), table.numbers(end)
            return table, starts.tolist(), ends.tolist()
    raise InputError(f"{table.where}: its times are frame codes, which lose precision. {_CURE}")


def _without_header(file: DelimitedFile) -> tuple[IntervalTable, list[float], list[float]]:
    rows = [row for row in file.rows() if not _MEDIA_LINE.match(" ".join(row.cells))]
    rows = rows[len(list(takewhile(lambda row: not any(map(_is_time, row.cells)), rows))) :]
    width = max((len(row.cells) for row in rows), default=0)
    table = IntervalTable.of_rows(str(file.path), [f"column {i + 1}" for i in range(width)], rows)
    begin, end, after = _time_columns(table, rows)
    table.names[0] = "tier"
    if begin > 1 and not _is_time(rows[0].cells[1]):
        table.names[1] = "participant"
    if after == width:  # every annotation is empty
        table.columns.append([""] * len(table))
        table.names.append("")
    table.names[after] = "annotation"
    for column in range(after + 1, width):
        if all(cell.lower().endswith(".eaf") for cell in table.text(column)):
            table.names[column] = "file"
    return table, _seconds(table, begin).tolist(), _seconds(table, end).tolist()


def _time_columns(table: IntervalTable, rows: list[Row]) -> tuple[int, int, int]:
    """The columns of the begin and the end, and the first one after all times.

    Numbers can be participants and annotations too, so a column counts only if it equals the
    begin, the end or their difference.
    """
    timed = [
        column
        for column in range(1, len(table.columns))
        if _is_time(rows[0].cells[column] if column < len(rows[0].cells) else "")
        and 2 * sum(map(_is_time, table.columns[column])) > len(table)
    ]
    codes = [i for i in timed if _TIMECODE.fullmatch(table.columns[i][0])]
    values = {i: _seconds(table, i) for i in timed if i not in codes}

    def equals(column: int, wanted: Floats) -> bool:
        return np.allclose(values[column], wanted, rtol=0, atol=0.0021, equal_nan=True)

    def run(column: int, wanted: Floats) -> int:
        while column in codes or (column in values and equals(column, wanted)):
            column += 1
        return column

    first = next(iter(values), 0)
    is_participant = first == 1 and len(values) > 2 and all(map(str.isdigit, table.columns[1]))
    is_participant = is_participant and len(set(table.columns[1])) <= len(set(table.columns[0]))
    for begin in [2, 1] if is_participant and len(table) > 1 else [first]:
        if begin in values and (end := run(begin, values[begin])) in values:
            after = run(run(end, values[end]), values[end] - values[begin])
            return begin, end, after
    raise InputError(f"{table.where}: no begin and end times were found. {_CURE}")


def _is_time(cell: str) -> bool:
    return is_number(cell) or clock_seconds(cell) is not None or bool(_TIMECODE.fullmatch(cell))


def _seconds(table: IntervalTable, column: int) -> Floats:
    """ELAN writes seconds with a fraction, so a column of whole numbers is milliseconds."""
    is_whole = all(cell.isdigit() for cell in table.text(column) if cell)
    return table.numbers(column) / (1000 if is_whole else 1)
