"""A BORIS project (.boris): JSON with an ethogram and a list of events per observation."""

import json
import math
from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import Any

from cedtool.core.errors import InputError
from cedtool.core.paths import relative_to
from cedtool.io.formats.annotations import (
    Media,
    Sheet,
    Span,
    Track,
    lanes,
    parse_json,
    read_document,
)
from cedtool.io.formats.media import media_facts
from cedtool.io.result_tables import guard_text

RECORDING_VARIABLE = "cedtool recording"
"""The independent variable in which our projects name each observation's recording."""

_PLAYERS = [str(number) for number in range(1, 9)]
_EPOCH = "1970-01-01T00:00:00"  # a fixed date keeps runs identical


def read_project(path: Path) -> list[Sheet]:
    """One sheet per observation."""
    try:
        project = parse_json(read_document(path))
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"{path}: the JSON is nested too deeply for a BORIS project.") from None
    except ValueError as error:
        raise InputError(
            f"{path}: the JSON is truncated or damaged ({error}). Save it again from BORIS."
        ) from None
    try:
        is_state = {
            behaviour["code"]: "state" in behaviour["type"].lower()
            for behaviour in project["behaviors_conf"].values()
        }
        observations = project["observations"].items()
        return [_sheet(title, one, is_state, path) for title, one in observations]
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(
            f"{path}: this is not laid out as a BORIS project ({error!r}). "
            "Save it again from BORIS."
        ) from None


def unpaired(where: str, code: str, time: float) -> str:
    return (
        f"{where}: the state {code!r} at {time:g}s lacks its start or its stop. "
        "Mend it with Fix unpaired events in BORIS."
    )


def played_in_turn(names: list[str], lengths: list[float], zero_s: float) -> list[Media]:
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
            media += played_in_turn(names, lengths, others_zero_s + float(delays.get(player) or 0))
            continue
        media = played_in_turn(names, lengths, offset)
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
    recording = str((observation.get("independent_variables") or {}).get(RECORDING_VARIABLE, ""))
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
            sheet.fault = unpaired(where, code, switches[-1])
            continue
        for start, end in zip(switches[::2], switches[1::2], strict=True):
            sheet.add(Span(code, start, end, subject), where)
    return sheet


def project_bytes(tracks: list[Track], output: Path) -> bytes:
    """A project with a state per label and an observation per recording."""
    observations = {track.recording: _observation(track, output) for track in tracks}
    events = [event for one in observations.values() for event in one["events"]]
    codes = dict.fromkeys(mark.label for track in tracks for mark in track.marks)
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
                "label": RECORDING_VARIABLE,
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


def event_rows_bytes(tracks: list[Track], output: Path) -> bytes:
    """What Paste events takes in an observation of media: six cells a row, and no empty line.

    They are the time, subject, behavior, modifiers, comment and frame index.
    """
    rows = []
    for track in tracks:
        for time, subject, code, _, note in _events(track):
            texts = (f"{track.recording} {subject}" if len(tracks) > 1 else subject, code, "", note)
            rows.append((time, "\t".join(guard_text(" ".join(text.split())) for text in texts)))
    return "\n".join(f"{time:.3f}\t{cells}\tNA" for time, cells in sorted(rows)).encode()


def _events(track: Track) -> list[tuple[float, str, str, str, str]]:
    by_label = defaultdict(list)
    for mark in track.marks:
        start = round(mark.start_s, 3)
        by_label[mark.label].append((start, round(max(mark.end_s, start + 0.001), 3), mark.note))
    events = []
    for label, marks in by_label.items():
        # One subject cannot be in the same state twice, nor stop and start it at one instant.
        lane_of = lanes([(start, end) for start, end, _ in marks], may_touch=False)
        for (start, end, note), lane in zip(marks, lane_of, strict=True):
            subject = f"overlap {lane + 1}" if lane else ""
            events += [(start, subject, label, "", note), (end, subject, label, "", "")]
    return sorted(events)


def _observation(track: Track, output: Path) -> dict[str, Any]:
    observation = {
        "type": "LIVE",
        "file": {},
        "date": _EPOCH,
        "description": "",
        "time offset": 0.0,
        "events": _events(track),
        "observation time interval": [0, 0],
        "independent_variables": {RECORDING_VARIABLE: track.recording},
        "close_behaviors_between_videos": False,
    }
    if track.media is None:
        return observation
    name, facts = relative_to(track.media, output.absolute().parent), media_facts(track.media)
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
