"""The events that BORIS exports: aggregated (a row per event) or tabular (a row per key press)."""

import math
import re
from collections import defaultdict
from pathlib import Path

from cedtool.core.errors import InputError
from cedtool.io.formats.annotations import Media, Sheet, Span
from cedtool.io.formats.boris import RECORDING_VARIABLE, played_in_turn, unpaired
from cedtool.io.formats.delimited import DelimitedFile
from cedtool.io.formats.interval_tables import IntervalTable, find_column, plain, read_text_table
from cedtool.io.formats.numbers import parse_number

_BEHAVIOR = "behaviou?r"
_START, _STOP = "start(_s)?", "stop(_s)?"
_STATUS = ("status", "behaviou?r_type")
_PLAYER = re.compile(r"\|?\s*player #\d+:\s*", re.IGNORECASE)
_NO_MEDIA = {"", "NA", "LIVE", "Not found"}


def read_export(path: Path) -> list[Sheet]:
    """One sheet per observation. Columns vary with the version and project, so names decide."""
    table = read_text_table(DelimitedFile(path), _is_header)
    if table is None:
        raise InputError(
            f"{path}: no header with Behavior and Start (s) and Stop (s), or Time, was found. "
            "Give the BORIS project, or its aggregated or tabular events with their header."
        )
    behaviors = table.text(table.find(_BEHAVIOR))
    subjects = table.text(table.find("subject"))
    subjects = ["" if name.lower() == "no focal subject" else name for name in subjects]
    start, stop = table.find(_START), table.find(_STOP)
    is_aggregated = start is not None and stop is not None
    timed = start if is_aggregated else table.find("time")
    assert timed is not None
    starts = table.numbers(timed).tolist()
    stops = table.numbers(stop).tolist() if stop is not None else starts
    statuses = [status.upper() for status in table.text(table.find(*_STATUS))]
    modifiers = [table.text(i) for i, name in enumerate(table.names) if name.startswith("modifier")]

    sheets = []
    for sheet, rows in _observations(table, starts):
        running: dict[tuple[str, ...], float] = {}
        for row in rows:
            key = (behaviors[row], subjects[row], *(cells[row] for cells in modifiers))
            if statuses[row] == "POINT":
                sheet.points += 1
            elif is_aggregated:
                sheet.add(Span(key[0], starts[row], stops[row], key[1]), table.place(row))
            elif statuses[row] not in ("START", "STOP"):
                raise InputError(f"{table.place(row)}: the event is no START, STOP or POINT.")
            elif (statuses[row] == "START") == (key in running):
                sheet.fault = unpaired(table.place(row), key[0], starts[row])
            elif key in running:
                sheet.add(Span(key[0], running.pop(key), starts[row], key[1]), table.place(row))
            else:
                running[key] = starts[row]
        for key, time in running.items():
            sheet.fault = sheet.fault or unpaired(table.where, key[0], time)
        sheets.append(sheet)
    return sheets


def _is_header(names: list[str]) -> bool:
    def has(*patterns: str) -> bool:
        return find_column(names, *patterns) is not None

    return has(_BEHAVIOR) and ((has(_START) and has(_STOP)) or (has("time") and has(*_STATUS)))


def _observations(table: IntervalTable, times: list[float]) -> list[tuple[Sheet, list[int]]]:
    """An empty sheet for each observation, and its rows."""
    above = {plain(row.cells[0]): row.cells[1] for row in table.preamble if len(row.cells) > 1}

    def cells(name: str) -> list[str]:
        """A column of the newer layouts, which the older tabular one states above its header."""
        column = table.find(name)
        return [above.get(name, "")] * len(table) if column is None else table.text(column)

    rows_of = defaultdict(list)
    for row, title in enumerate(cells("observation_id")):
        rows_of[title].append(row)
    offsets, recordings = cells("time_offset_s"), cells(plain(RECORDING_VARIABLE))
    sources, lengths = cells("source"), cells("media_duration_s")
    files = table.text(table.find("media_file(_path|_name)?"))
    observations = []
    for title, rows in rows_of.items():
        first = rows[0]
        offset = _seconds(offsets[first] or "0")
        if not math.isfinite(offset):
            raise InputError(f"{table.place(first)}: the time offset is no number. Correct it.")
        if sources[first] not in _NO_MEDIA:
            media = _listed_media(sources[first], lengths[first], offset)
        else:
            media = _media_of_rows([(times[row], files[row]) for row in rows], offset)
        sheet = Sheet(recording=recordings[first], title=title, media=tuple(media), zero_s=offset)
        observations.append((sheet, rows))
    return observations


def _seconds(cell: str) -> float:
    value = parse_number(cell.strip().replace(",", "."))
    return math.nan if value is None else value


def _listed_media(source: str, durations: str, offset: float) -> list[Media]:
    """From cells such as `player #1:a.mp4;b.mp4|player #2:c.mp4` and `10.0;12.5|9.0`."""
    players = [names.split(";") for names in _PLAYER.split(source) if names]
    lengths = [_seconds(one) for one in re.split("[;|]", _PLAYER.sub("|", durations)) if one]
    if len(lengths) != sum(map(len, players)):
        lengths = [math.nan] * sum(map(len, players))
    media: list[Media] = []
    for names in players:
        media += played_in_turn(names, lengths[len(media) : len(media) + len(names)], offset)
    return media


def _media_of_rows(events: list[tuple[float, str]], offset: float) -> list[Media]:
    """Older layouts name each event's file, but not when a later file begins."""
    names = list(dict.fromkeys(name for _, name in sorted(events) if name not in _NO_MEDIA))
    later = min((time for time, name in events if name in names[1:]), default=math.inf)
    return [
        Media(name, math.nan) if index else Media(name, offset, later - offset)
        for index, name in enumerate(names)
    ]
