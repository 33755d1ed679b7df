"""Long tables of words in time: count tables, and lists of events such as spikes or log lines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.core.errors import InputError
from cedtool.io import preview
from cedtool.io.formats.parquet import read_parquet
from cedtool.io.parquet import open_parquet
from cedtool.io.read_options import TIME_UNITS, ReadOptions
from cedtool.io.registry import format_of
from cedtool.io.tables.clocks import unit_of
from cedtool.io.tables.columns import Columns
from cedtool.io.tables.dates import is_compact_date, read_moments
from cedtool.io.tables.delimited import DelimitedFile
from cedtool.io.tables.layout import find_header, is_value
from cedtool.io.tables.numbers import parse_number
from cedtool.io.tables.value_patterns import epoch_unit

_SPELLINGS = {
    "document": "documents?|docs?|recording|trial|session",
    "step": "steps?|frames?|bin|time step",
    "time": r"(spike |event )?(times?|timestamps?|t|date|datetime|seconds)( \w{1,12})?",
    "word": "words?|neurons?|units?|events?|event (type|name)|token|cluster|cell",
    "count": "counts?|n|weights?",
}
_LARGEST_WHOLE = 2**53
_ROWS_BEFORE_TOTAL = 10  # with fewer, the last count may equal their sum by chance

Roles = dict[str, int]
Labels = NDArray[Any]  # integers, or text as objects


@dataclass(frozen=True, eq=False)
class WordRows:
    """One entry per row. `position` is a step, or with `is_timed` a time in seconds.

    `document` and `word` index `documents` and `words`. With no such column, `documents` is None.
    """

    where: str
    documents: Labels | None
    document: Ints
    words: Labels
    word: Ints
    position: Floats
    is_timed: bool
    count: Floats


def read_word_rows(path: Path, word_column: str | None, options: ReadOptions) -> WordRows | None:
    """The rows of a text or Parquet table; None if it has a row per frame instead."""
    start = preview.Preview(path, options.table)
    module = format_of(start).module
    if module == "parquet":
        with open_parquet(path) as file:
            names = file.schema_arrow.names
        is_long = word_column or _named_roles(names, None, options)
        return word_rows_of(read_parquet(path), word_column, options) if is_long else None
    if module != "text_table":
        return None
    file, decimal = DelimitedFile(start.text), options.decimal
    for row in file.head:
        if roles := _named_roles(row.filled, word_column, options):
            names_as_written = [roles[role] for role in ("document", "word") if role in roles]
            table = file.body(row.line + 1, row.filled, decimal=decimal, text=names_as_written)
            return _checked(table, roles, options)
    names = header.names if (header := find_header(file.head)) else []
    if word_column or (len(names) == 2 and not any(names)):
        header = file.header()
        table = file.body(header.first_line, header.names, decimal=decimal)
        return word_rows_of(table, word_column, options)
    return None


def word_rows_of(table: Columns, word_column: str | None, options: ReadOptions) -> WordRows | None:
    """The same for a table in memory."""
    table = replace(table, decimal=options.decimal)
    roles = _named_roles(table.names, word_column, options) or _nameless_roles(table, word_column)
    if roles is None and word_column:
        raise InputError(
            f"{table.where}: it needs the column {word_column!r} and one of steps or times. "
            "Check --word-column, and name the times with --time-column."
        )
    return _checked(table, roles, options) if roles else None


def _named_roles(
    names: Sequence[str], word_column: str | None, options: ReadOptions
) -> Roles | None:
    if any(map(is_value, names)):
        return None
    plain = [_plain(name) for name in names]
    asked = {"word": word_column, "time": options.time_column}
    roles: Roles = {}
    for role, spelling in _SPELLINGS.items():
        if wanted := asked.get(role):
            spelling = re.escape(_plain(wanted))
        found = [index for index, name in enumerate(plain) if re.fullmatch(spelling, name)]
        if found := [index for index in found if index not in roles.values()]:
            roles[role] = min(found, key=lambda index: plain[index] != role)
    if "word" not in roles or not {"step", "time"} & set(roles):
        return None
    # A table of features may have a column of events too.
    is_plain = len(roles) == sum(map(bool, plain))
    if not (is_plain or word_column or plain[roles["word"]] in ("word", "neuron")):
        return None
    if "step" in roles and "time" in roles:
        del roles["step" if asked["time"] else "time"]
    return roles


def _nameless_roles(table: Columns, word_column: str | None) -> Roles | None:
    """Two columns with no header: ids that repeat, and times that are not a regular clock."""
    if len(table.names) != 2 or any(table.names) or not table.rows:
        return None
    if word_column:
        return {"1": {"word": 0, "time": 1}, "2": {"word": 1, "time": 0}}.get(word_column)
    for word, time in ((0, 1), (1, 0)):
        is_text = not table.is_numeric(word) and not is_value(table.text(word)[0])
        if is_text:
            return {"word": word, "time": time}
        if not (table.is_numeric(word) and table.is_numeric(time)):
            continue
        ids, times = table.numbers([word, time]).T
        if np.any(ids % 1) or not np.any(times % 1) or 2 * len(np.unique(ids)) > len(ids):
            continue
        gaps = np.diff(times)
        rises_per_id = np.mean(np.diff(times[np.argsort(ids, kind="stable")]) > 0) > 0.7
        is_clock = np.mean(abs(gaps - np.median(gaps)) < 0.3 * np.median(gaps)) > 0.9
        if rises_per_id and not is_clock:
            return {"word": word, "time": time}
    return None


def _checked(table: Columns, roles: Roles, options: ReadOptions) -> WordRows:
    def refuse(is_wrong: Bools, role: str, fault: str) -> None:
        table.refuse(is_wrong, f"{table.label(roles[role])} {fault}. Correct or delete that row.")

    is_timed = "time" in roles
    position = _seconds(table, roles["time"], options) if is_timed else table.column(roles["step"])
    refuse(~np.isfinite(position), "time" if is_timed else "step", "is empty or infinite")
    if not is_timed:
        refuse(position % 1 != 0, "step", "is not a whole number (call a column of seconds time)")
        refuse((position < 0) | (position > _LARGEST_WHOLE), "step", "is negative or too large")
    count = np.ones(table.rows)
    if "count" in roles:
        count = table.column(roles["count"])
        refuse(~np.isfinite(count), "count", "is empty or infinite")
        refuse(count < 0, "count", "is negative, and a count cannot be")
        if table.rows > _ROWS_BEFORE_TOTAL and count[-1] > 2 * count[:-1].max():
            is_total = (np.arange(table.rows) == table.rows - 1) & (2 * count == count.sum())
            refuse(is_total, "count", "is the total of the rows above")
    word, words = _labels(table, roles["word"], as_written=False)
    refuse(word < 0, "word", "is empty")
    document, documents = np.zeros(table.rows, np.int64), None
    if "document" in roles:
        document, documents = _labels(table, roles["document"], as_written=True)
        refuse(document < 0, "document", "is empty")
    return WordRows(table.where, documents, document, words, word, position, is_timed, count)


def _seconds(table: Columns, index: int, options: ReadOptions) -> Floats:
    given = TIME_UNITS.get(options.time_unit or "")
    if not table.rows or (table.is_numeric(index) and not is_compact_date(table, index)):
        times = table.column(index)
        known = np.sort(times[np.isfinite(times)])
        unit = unit_of(table, index, options) or (len(known) and epoch_unit(known))
        return times * (unit or 1.0)
    times, unit = read_moments(table, [index], options)
    if not (unit or given):
        raise InputError(
            f"{table.where}: a time such as 12:30 in {table.label(index)} may count minutes or "
            "seconds. Give --time-unit min or --time-unit s."
        )
    return times * (unit or given or 1.0)


def _labels(table: Columns, index: int, *, as_written: bool) -> tuple[Ints, Labels]:
    """Each row's index into the distinct labels, or -1. Labels are integers if all of them can be.

    With `as_written`, 007 stays text.
    """
    cells = table.arrays[index].combine_chunks()
    encoded = (cells.cast("string") if pa.types.is_null(cells.type) else cells).dictionary_encode()
    texts = [str(label).strip() for label in encoded.dictionary.to_pylist()]
    numbers = [None if as_written else parse_number(text.replace(",", ".")) for text in texts]
    labels: list[Any] = [None if text in ("", "nan") else text for text in texts]
    if all(text is None or re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in labels):
        labels = [text and int(text) for text in labels]
    elif all(x is not None and x % 1 == 0 and abs(x) < _LARGEST_WHOLE for x in numbers):
        labels = [int(x or 0) for x in numbers]
    codes, distinct = pd.factorize(np.array([*labels, None], dtype=object))
    rows = codes[encoded.indices.fill_null(len(labels)).to_numpy()]
    return rows, as_labels(distinct.tolist())


def as_labels(values: Sequence[int | str]) -> Labels:
    """An array of integers, or of text if any value is text."""
    if all(isinstance(value, int) for value in values):
        return np.array(values, np.int64)
    return np.array([str(value) for value in values], dtype=object)


def _plain(name: str) -> str:
    return preview.plain(name, " ").removesuffix(" id")
