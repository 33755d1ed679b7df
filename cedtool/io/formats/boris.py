"""BORIS projects, which are JSON, and the tables of events that BORIS exports.

An export is aggregated, with a row per event, or tabular, with a row per key press.
"""

import json
import logging
import math
import re
from collections import defaultdict
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from cedtool.core.errors import InputError
from cedtool.core.paths import relative_to
from cedtool.io.annotations import (
    Media,
    RecordingMarks,
    Sheet,
    Span,
    guard_text,
    in_lanes,
    parse_json,
    read_document,
)
from cedtool.io.contents import Annotations
from cedtool.io.files import Source, refusing
from cedtool.io.media.facts import media_facts
from cedtool.io.preview import Preview, has_name, plain
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.delimited import DelimitedFile
from cedtool.io.tables.intervals import IntervalTable, read_text_table
from cedtool.io.tables.numbers import parse_number

_RECORDING_VARIABLE = "cedtool recording"  # in our projects, it names an observation's recording
_BEHAVIOR = "behaviou?r"
_START, _STOP = "start(_s)?", "stop(_s)?"
_STATUS = ("status", "behaviou?r_type")
_PLAYER = re.compile(r"\|?\s*player #\d+:\s*", re.IGNORECASE)
_NO_MEDIA = {"", "NA", "LIVE", "Not found"}
_PLAYERS = [str(number) for number in range(1, 9)]
_MEND = "Save it again from BORIS."
_EPOCH = "1970-01-01T00:00:00"  # a fixed date keeps runs identical

_log = logging.getLogger(__name__)


def recognises(file: Preview) -> bool:
    rows = [line.split("\t") for line in file.whole_lines]
    return (
        file.has(r'\A\s*\{.*"(?:project_format_version|behaviors_conf|time_format)"')
        or file.has_header(_BEHAVIOR, "observation_id|behaviou?r(_type|al_category)|status")
        or any(names[:1] == ["observation_id"] for names in file.headers)
        # An aggregated export that has lost its header.
        or (bool(rows) and all(len(row) > 12 and {"state", "point"} & {*row} for row in rows))
    )


def read(file: Preview, options: ReadOptions) -> Annotations:
    path = file.path
    is_project = file.extension == ".boris" or file.has(r"\A\s*\{")
    sheets = _read_project(path) if is_project else _read_export(file.text)
    return Annotations(path, "boris", options, sheets)


def _read_project(path: Path) -> list[Sheet]:
    """One sheet per observation."""
    with (
        refusing(path, "the JSON is nested too deeply for a BORIS project.", RecursionError),
        refusing(path, f"the JSON is truncated or damaged ({{error}}). {_MEND}", ValueError),
    ):
        project = parse_json(read_document(path))
    fault = f"this is not laid out as a BORIS project ({{error!r}}). {_MEND}"
    with refusing(path, fault, KeyError, TypeError, ValueError, AttributeError, OverflowError):
        is_state = {
            behaviour["code"]: "state" in behaviour["type"].lower()
            for behaviour in project["behaviors_conf"].values()
        }
        observations = project["observations"].items()
        return [_sheet(title, one, is_state, path) for title, one in observations]


def _unpaired(where: str, code: str, time: float) -> str:
    return (
        f"{where}: the state {code!r} at {time:g}s lacks its start or its stop. "
        "Mend it with Fix unpaired events in BORIS."
    )


def _played_in_turn(names: list[str], lengths: list[float], zero_s: float) -> list[Media]:
    """The files of one player, which share a running clock. An unknown length is NaN."""
    if len(names) == 1:
        return [Media(names[0], zero_s)]
    media = []
    for name, length in zip(names, lengths, strict=True):
        media.append(Media(name, zero_s, length if length >= 0 else float("inf")))
        zero_s += length
    return media


def _media(observation: Any) -> tuple[list[Media], float]:
    """The linked files, and the time at which the first begins.

    An event has the time of player 1, plus the time offset, plus the creation date of the file on
    show where that is asked for. The other players lag behind player 1 by their own offsets.
    """
    offset = float(observation.get("time offset") or 0)
    facts, players = observation.get("media_info") or {}, observation.get("file")
    delays = {"2": observation.get("time offset second player")} | facts.get("offset", {})
    dates = facts.get("media_creation_time", {})
    dates = {PureWindowsPath(name).name: date for name, date in dates.items()} | dates
    media: list[Media] = []
    zero_s = others_zero_s = offset
    for player, names in sorted(players.items()) if isinstance(players, dict) else ():
        names = list(map(str, names))
        lengths = [float(facts.get("length", {}).get(name, "nan")) for name in names]
        if player != "1":
            media += _played_in_turn(names, lengths, others_zero_s + float(delays.get(player) or 0))
            continue
        media = _played_in_turn(names, lengths, offset)
        if names and observation.get("media_creation_date_as_offset"):
            made = (dates.get(name, dates.get(PureWindowsPath(name).name, "nan")) for name in names)
            media = [
                one._replace(zero_s=offset + float(date))
                for one, date in zip(media, made, strict=True)
            ]
            zero_s = media[0].zero_s
            others_zero_s = zero_s if len(names) == 1 else math.nan
    return media, zero_s


def _sheet(title: str, observation: Any, is_state: dict[str, bool], path: Path) -> Sheet:
    where = f"{path}, observation {title!r}"
    media, zero_s = _media(observation)
    recording = str((observation.get("independent_variables") or {}).get(_RECORDING_VARIABLE, ""))
    sheet = Sheet(recording=recording, title=title, media=tuple(media), zero_s=zero_s)

    # A state has no start or stop mark: each event with its subject and modifiers switches it.
    times = defaultdict(list)
    for time, subject, code, modifiers, *_ in observation["events"]:
        if time is None or time == "NA" or time != time:
            sheet.fault = f"{where}: its events have no times. Give the pictures a time in BORIS."
        elif code not in is_state:
            sheet.fault = f"{where}: {code!r} is not in the ethogram. Add it in BORIS."
        elif is_state[code]:
            times[str(code), str(subject), str(modifiers)].append(float(time))
        else:
            sheet.points += 1
    for (code, subject, _), switches in times.items():
        switches.sort()
        if len(switches) % 2:
            sheet.fault = _unpaired(where, code, switches[-1])
            continue
        for start, end in zip(switches[::2], switches[1::2], strict=True):
            sheet.add(Span(code, start, end, subject), where)
    return sheet


def _read_export(path: Source) -> list[Sheet]:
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
                sheet.fault = _unpaired(table.place(row), key[0], starts[row])
            elif key in running:
                sheet.add(Span(key[0], running.pop(key), starts[row], key[1]), table.place(row))
            else:
                running[key] = starts[row]
        for key, time in running.items():
            sheet.fault = sheet.fault or _unpaired(table.where, key[0], time)
        sheets.append(sheet)
    return sheets


def _is_header(names: list[str]) -> bool:
    has = partial(has_name, names)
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
    offsets, recordings = cells("time_offset_s"), cells(plain(_RECORDING_VARIABLE))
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
        media += _played_in_turn(names, lengths[len(media) : len(media) + len(names)], offset)
    return media


def _media_of_rows(events: list[tuple[float, str]], offset: float) -> list[Media]:
    """Older layouts name each event's file, but not when a later file begins."""
    names = list(dict.fromkeys(name for _, name in sorted(events) if name not in _NO_MEDIA))
    later = min((time for time, name in events if name in names[1:]), default=math.inf)
    return [
        Media(name, math.nan) if index else Media(name, offset, later - offset)
        for index, name in enumerate(names)
    ]


def project_bytes(timelines: list[RecordingMarks], output: Path) -> bytes:
    """A project with a state per label and an observation per recording."""
    observations = {timeline.recording: _observation(timeline, output) for timeline in timelines}
    events = [event for one in observations.values() for event in one["events"]]
    codes = dict.fromkeys(mark.label for timeline in timelines for mark in timeline.marks)
    subjects = sorted({event[1] for event in events} - {""})
    blank = dict.fromkeys(("key", "description", "color", "category", "excluded", "coding map"), "")
    project = {
        "time_format": "hh:mm:ss",
        "project_date": _EPOCH,
        "project_name": output.stem,
        "project_description": "Events found by cedtool",
        "project_format_version": "7.0",
        "subjects_conf": {
            str(index): {"key": "", "name": name, "description": "Overlaps an equal behavior"}
            for index, name in enumerate(subjects)
        },
        "behaviors_conf": {
            str(index): {"type": "State event", "code": code, "modifiers": {}, **blank}
            for index, code in enumerate(codes)
        },
        "observations": observations,
        "behavioral_categories": [],
        "behavioral_categories_config": {},
        "independent_variables": {
            "0": {
                "label": _RECORDING_VARIABLE,
                "description": "The recording that cedtool searched",
                "type": "text",
                "default value": "",
                "possible values": "",
            }
        },
        "coding_map": {},
        "behaviors_coding_map": [],
        "converters": {},
    }
    return json.dumps(project).encode()  # ASCII, as BORIS reads it in the system's encoding


def event_rows_bytes(timelines: list[RecordingMarks], output: Path) -> bytes:
    """What Paste events takes: the time, subject, behavior, modifiers and comment in each row.

    An observation of media needs a frame index too, and a live one refuses it.
    """
    has_media = any(timeline.media for timeline in timelines)
    if not has_media:
        _log.info(f"{output}: the rows fit a live observation. For one of media, give --media.")
    rows, frame = [], "\tNA" * has_media
    for timeline in timelines:
        for time, subject, code, _, note in _events(timeline):
            texts = (
                f"{timeline.recording} {subject}" if len(timelines) > 1 else subject,
                code,
                "",
                note,
            )
            rows.append((time, "\t".join(guard_text(" ".join(text.split())) for text in texts)))
    return "\n".join(f"{time:.3f}\t{cells}{frame}" for time, cells in sorted(rows)).encode()


def _events(timeline: RecordingMarks) -> list[tuple[float, str, str, str, str]]:
    by_label = defaultdict(list)
    for mark in timeline.marks:
        by_label[mark.label].append(mark.rounded())
    events = []
    for marks in by_label.values():
        # One subject cannot be in the same state twice, nor stop and start it at one instant.
        for lane, own in enumerate(in_lanes(marks, may_touch=False)):
            subject = f"overlap {lane + 1}" if lane else ""
            for label, start, end, note, _ in own:
                events += [(start, subject, label, "", note), (end, subject, label, "", "")]
    return sorted(events)


def _observation(timeline: RecordingMarks, output: Path) -> dict[str, Any]:
    observation = {
        "type": "LIVE",
        "file": {},
        "date": _EPOCH,
        "description": "",
        "time offset": 0.0,
        "events": _events(timeline),
        "observation time interval": [0, 0],
        "independent_variables": {_RECORDING_VARIABLE: timeline.recording},
        "close_behaviors_between_videos": False,
    }
    if timeline.media is None:
        return observation
    name, facts = relative_to(timeline.media, output.absolute().parent), media_facts(timeline.media)
    stated = {
        "length": round(facts.length_s, 3),
        "fps": facts.fps,
        "hasVideo": facts.fps > 0,
        "hasAudio": facts.has_sound,
    }
    # Where these are absent, BORIS measures the file when it opens the observation.
    media_info = {key: {name: value} if facts.length_s else {} for key, value in stated.items()}
    return observation | {
        "type": "MEDIA",
        "file": {player: [name] if player == "1" else [] for player in _PLAYERS},
        "media_info": media_info | {"offset": {"1": 0.0}},
    }
