"""Our label table: `recording`, `label`, and a start and an end in frames or seconds."""

import logging

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.errors import InputError
from cedtool.io.annotations import LATEST, VERDICTS, Sheet, Span, TimeUnit
from cedtool.io.contents import Annotations
from cedtool.io.preview import Preview, has_name
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.intervals import IntervalTable, find_column, read_table

_START, _END = "(start|begin|onset|from)", "(end|stop|offset|to)"
_FRAMES = "_?frames?"
_SECONDS = "_?(time_?)?(s|secs?|seconds)"
_MILLISECONDS = "_?(time_?)?(ms|msec|milliseconds)"
_NO_UNIT = "(_?time)?"
_UNITS = (_FRAMES, _SECONDS, _MILLISECONDS, _NO_UNIT)
_RECORDING = ("recording", "recording_(name|id)", "(file|video|clip|take)(_?name)?")
_LABEL = (
    "label",
    "labels|behaviou?r|action|activity|event|class|annotation|gesture",
    r"(\w+_)?(type|label|category|state|stage|syllable|code)",
)
_NO_LABEL = "review|leader|exact|typical|.*(file|path|note|comment|rater|coder|observer).*"
_LAYOUT = (
    "A label table has the columns recording, label, and start_frame and end_frame or "
    "start_s and end_s. The files of ELAN, BORIS, Audacity, Praat and Raven are read as they are."
)

_log = logging.getLogger(__name__)


def recognises(file: Preview) -> bool:
    unit = "(_?(frame|s|secs?|seconds|ms|time|time_s))?"
    # Titles have these words too, but not as cells side by side.
    has_from_to = file.is_parquet or file.has(r'\bfrom[^,;\t\n]{,6}[,;\t] ?"?to(?![a-z])')
    start = _START if has_from_to else _START.replace("|from", "")
    return any(
        has_name(names, start + unit)
        and has_name(names, _END + unit)
        and (has_name(names, "label|match") or not has_name(names, "frame|time(_?stamp|_s)?"))
        for names in file.headers
    )


def read(file: Preview, options: ReadOptions) -> Annotations:
    """One sheet per recording of a CSV, TSV, JSON Lines or Parquet file."""
    path = file.path
    table = read_table(file, lambda names: any(_limits(names, unit) for unit in _UNITS))
    if table is None:
        raise InputError(f"{path}: no start and end columns were found. {_LAYOUT}")
    annotations = Annotations(path, "table", options, sheets_of(table))
    annotations.kind = "matches" if "match" in table.names else "labels"
    return annotations


def sheets_of(table: IntervalTable) -> list[Sheet]:
    if not len(table):
        return []
    unit, starts, ends = _times(table)
    named = table.find(*_RECORDING)
    columns = [named, table.find(*_LABEL), table.find("subject|individual"), table.find("tier")]
    if columns[1] is None and "match" not in table.names:  # the one column of words that is left
        worded = [at for at in table.worded(_NO_LABEL) if at not in columns]
        columns[1] = worded[0] if len(worded) == 1 else None
        if len(worded) > 1:
            names = " or ".join(table.headings[at] for at in worded[:5])
            _log.warning(f"{table.where}: its labels are empty. Rename {names} to label.")
    sheets: dict[str, Sheet] = {}
    seconds = _seconds(table) if unit == "frames" else {}
    verdicts = [cell.strip().casefold() for cell in table.text(table.find("review"))]
    rows = zip(starts.tolist(), ends.tolist(), *map(table.text, columns), strict=True)
    for row, (start, end, recording, label, subject, tier) in enumerate(rows):
        if named is not None and not recording:
            raise InputError(f"{table.place(row)}: the recording is empty. Name it in every row.")
        if recording not in sheets:
            sheets[recording] = Sheet(unit=unit, recording=recording)
        review = verdicts[row] if verdicts[row] in VERDICTS else ""
        span = Span(label, start, end, subject, tier, seconds.get(row), review)
        sheets[recording].add(span, table.place(row))
    return list(sheets.values())


def _limits(names: list[str], unit: str) -> tuple[int, int] | None:
    start, end = find_column(names, _START + unit), find_column(names, _END + unit)
    return None if start is None or end is None else (start, end)


def _seconds(table: IntervalTable) -> dict[int, tuple[float, float]]:
    """The start and end of the rows that state them in seconds."""
    if not (pair := _limits(table.names, _SECONDS)):
        return {}
    rows = enumerate(zip(*(table.numbers(column).tolist() for column in pair), strict=True))
    return {row: (start, end) for row, (start, end) in rows if -LATEST < start < end < LATEST}


def _times(table: IntervalTable) -> tuple[TimeUnit, Floats, Floats]:
    """The first pair of columns that is filled in; frames go before seconds."""
    present = [(unit, pair) for unit in _UNITS if (pair := _limits(table.names, unit))]
    if not present:
        raise InputError(f"{table.where}: no start and end columns were found. {_LAYOUT}")
    filled = (one for one in present if any(table.text(one[1][0])))
    unit, pair = next(filled, present[0])
    if unit == _FRAMES:
        starts, ends = (table.whole_numbers(column).astype(np.float64) for column in pair)
        return "frames", starts, ends
    starts, ends = (table.numbers(column, whole=unit == _MILLISECONDS) for column in pair)
    if unit == _MILLISECONDS:
        return "clock", starts / 1000, ends / 1000
    is_whole = not any(mark in cell for i in pair for cell in table.text(i) for mark in ".,:")
    if unit == _NO_UNIT and is_whole:
        start, end = (table.headings[column] for column in pair)
        raise InputError(
            f"{table.where}: {start} and {end} could count frames or seconds. "
            "Name them start_frame and end_frame, or start_s and end_s."
        )
    return "local" if table.has_local_dates(pair[0]) else "clock", starts, ends
