"""A BORIS project (.boris): JSON with an ethogram and a list of events per observation."""

import json
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

from cedtool.core.errors import InputError
from cedtool.formats.annotations import Media, Sheet, Span, Track, lanes, parse_json, read_document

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


def _sheet(title: str, observation: Any, is_state: dict[str, bool], path: Path) -> Sheet:
    where = f"{path}, observation {title!r}"
    offset = float(observation.get("time offset") or 0)
    facts = observation.get("media_info") or {}
    players = observation.get("file")
    media = []
    for player, names in players.items() if isinstance(players, dict) else ():
        lengths = [float(facts.get("length", {}).get(name, "nan")) for name in names]
        delay = float(facts.get("offset", {}).get(player) or 0)
        media += played_in_turn(list(map(str, names)), lengths, offset + delay)
    recording = str((observation.get("independent_variables") or {}).get(RECORDING_VARIABLE, ""))
    sheet = Sheet(recording=recording, title=title, media=tuple(media), zero_s=offset)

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


def _observation(track: Track, output: Path) -> dict[str, Any]:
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
    observation = {
        "type": "LIVE",
        "file": {},
        "date": _EPOCH,
        "description": "",
        "time offset": 0.0,
        "events": sorted(events),
        "observation time interval": [0, 0],
        "independent_variables": {RECORDING_VARIABLE: track.recording},
        "close_behaviors_between_videos": False,
    }
    if track.media is None:
        return observation
    name = Path(os.path.relpath(track.media, output.absolute().parent)).as_posix()
    is_sound = track.media.suffix.lower() in (".wav", ".mp3", ".flac", ".m4a", ".ogg")
    return observation | {
        "type": "MEDIA",
        "file": {player: [name] if player == "1" else [] for player in _PLAYERS},
        "media_info": {
            "length": {name: track.length_s} if track.length_s else {},
            "fps": {name: track.fps} if track.fps else {},
            "hasVideo": {name: not is_sound},
            "hasAudio": {name: is_sound},
            "offset": {"1": 0.0},
        },
    }
