"""The headers of tools' tables, and what must be mended below them. `tools` says whose they are."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from cedtool.core.errors import InputError
from cedtool.features.resampling import at_times
from cedtool.io.tables.arrays import from_columns
from cedtool.io.tables.columns import Columns
from cedtool.io.tables.dates import stated_moment
from cedtool.io.tables.layout import Header, Row, filled_width, find_header, is_value
from cedtool.io.tables.numbers import is_number, parse_number, proven_decimal
from cedtool.io.tables.stated import stated_unit

VICON_POINTS = ("trajectories", "objects", "segments")
TOBII_TIME = r"(recording ?)?timestamp( \[.*\])?"
TOBII_GAZE = (
    r"(mapped ?)?(gaze|fixation) ?(data ?)?(point|direction).*|(fixation|gaze ?event) ?duration.*"
    r"|(pupil|cam|distance|eye ?pos|eye ?openness).*"
)


def _row_starting(head: Sequence[Row], pattern: str) -> int | None:
    return next((at for at, row in enumerate(head) if re.match(pattern, row.cells[0], re.I)), None)


def _text_of(rows: Sequence[Row]) -> str:
    return "\n".join(" ".join(row.cells) for row in rows)


def _number(cell: str) -> float:
    return parse_number(cell, proven_decimal([cell]) or ".") or 0.0


def _carried(cells: Sequence[str], width: int) -> list[str]:
    """A row of groups, in which an empty cell continues the group to its left."""
    group = ""
    return [group := cell or group for cell in [*cells, *[""] * width][:width]]


def actigraph(head: Sequence[Row]) -> Header | None:
    """Settings, a row of dashes, and then rows with or without names and times."""
    if (end := _row_starting(head, "-+$")) is None or not (header := find_header(head[end + 1 :])):
        return None
    text, fps = _text_of(head[:end]), None
    if epoch := re.search(r"(?i)epoch period.*?(\d+):(\d\d):(\d\d)", text):
        seconds = 3600 * int(epoch[1]) + 60 * int(epoch[2]) + int(epoch[3])
        raw = re.search(r"(?i) at (\d+) hz", text)
        fps = 1 / seconds if seconds else float(raw[1]) if raw else None
    order = re.search(r"(?i)date format (\S+)", text)
    start = re.search(r"(?i)start time (\S+)\s+start date (\S+)", text)
    date_order = {"d": "dmy", "m": "mdy"}.get(order[1][0].lower()) if order else None
    start_s = stated_moment(f"{start[2]} {start[1]}", date_order or "dmy") if order and start else 0
    return header._replace(fps=fps, start_s=start_s, date_order=date_order)


def mend_actigraph(table: Columns) -> None:
    """In idle sleep the device measures nothing. Gravity rules out a raw 0, 0, 0."""
    axes = [at for at, name in enumerate(table.names) if re.match("(?i)accel|$", name)]
    if (table.fps or 0) > 1 and len(axes := list(filter(table.is_numeric, axes))) == 3:
        is_idle = np.abs(table.numbers(axes)).sum(axis=1) == 0
        for at in axes:
            table.blank(at, is_idle)


def biobank(head: Sequence[Row]) -> Header:
    """The first name goes on with the start, the end and the seconds between rows."""
    name, start, _, period = head[0].cells[0].split(" - ")
    names = [name, *head[0].filled[1:]]
    return Header(names, head[0].line + 1, 1 / float(period.split()[-2]), stated_moment(start))


def daqtometer(head: Sequence[Row]) -> Header:
    """Further rows of settings stand between the names and the data."""
    names = head[0].filled[1:]
    return Header(["time", *names], min(row.line for row in head if is_value(row.cells[0])))


def mend_daqtometer(table: Columns) -> Columns:
    cells = (np.array(table.text(at)) for at in range(len(table.names)))
    columns = [np.where(own == "x", "", own) for own in cells]
    return replace(from_columns(table.where, list(table.names), columns), place=table.place)


def delsys(head: Sequence[Row]) -> Header | None:
    """EMGworks lists each signal's rate above the names, and Trigno Discover below them."""
    first = min(at for at, row in enumerate(head) if is_number(row.cells[0]))
    below = [row.cells for row in head[:first] if any(one.endswith(" Hz") for one in row.cells)]
    at = [row.cells for row in head].index(below[0]) - 1 if below else _row_starting(head, r"x ?\[")
    if at is None:
        return None
    names = head[at].filled
    if not below:
        stated = iter(re.findall(r"(?i)sampling frequency: (\S+)", _text_of(head[:at])))
        rates = [0 if _DELSYS_CLOCK.fullmatch(one) else _number(next(stated, "")) for one in names]
        return Header(names, head[first].line, rates=rates)
    sensors = _carried(head[at - 2].cells, len(names))
    names = [f"{sensor}: {name}" for sensor, name in zip(sensors, names, strict=True)]
    rates = [_number(cell.removesuffix(" Hz")) for cell in below[0]]
    return Header(names, head[first].line, rates=rates)


def mend_delsys(table: Columns) -> Columns:
    """Each signal has its own rate and perhaps clock, and a slower one's rows end early."""
    signals, clock = {}, None
    for at, name in enumerate(table.names):
        if _DELSYS_CLOCK.fullmatch(name):
            clock = table.known(at)
            clock = np.trim_zeros(clock, "b")  # zeros may fill it up
        elif table.is_numeric(at) and not table.is_empty(at):
            values = table.column(at)
            count = np.isfinite(values).cumsum().argmax() + 1 if clock is None else len(clock)
            rate = np.nan_to_num([*table.rates[at:], 0][0])
            if clock is not None and len(clock) > 1:  # an export may be resampled
                own = (len(clock) - 1) / (np.ptp(clock) or np.nan)
                rate = rate if abs(rate / own - 1) < 0.01 else float(f"{own:.6g}")
            if not (rate > 0 and count):
                raise InputError(f"{table.where}: {table.label(at)} has no rate. Export it again.")
            signals[at] = values[:count], float(rate), 0.0 if clock is None else float(clock[0])
    fastest, fps, start_s = max(signals.values(), key=lambda one: one[1], default=([], 1, 0))
    times = start_s + np.arange(len(fastest)) / fps
    columns = [at_times(own, rate, times - first_s) for own, rate, first_s in signals.values()]
    names = [table.names[at] for at in signals]
    return replace(from_columns(table.where, names, columns), fps=fps, start_s=start_s)


def mend_sleap(table: Columns) -> Columns | None:
    """A row of a whole frame, with `inst0.nose.x` or `male.nose.x`, becomes one for each body."""
    names = (_SLEAP_KEY.sub(lambda key: key[0].lower(), name) for name in table.names)
    at = {name: index for index, name in enumerate(names)}
    found = (re.fullmatch(r"(.+\.)track(_score)?", name) for name in at)
    bodies = list(dict.fromkeys(one[1] for one in found if one))
    if not bodies:
        return None
    own = [name.removeprefix(bodies[0]) for name in at if name.startswith(bodies[0])]
    own = [name for name in own if "." in name and all(body + name in at for body in bodies)]
    values = np.vstack([table.numbers([at[body + name] for name in own]) for body in bodies])
    frames = np.tile(table.numbers([at.get("frame_idx", 0)])[:, 0], len(bodies))
    tracks = np.repeat([body[:-1] for body in bodies], table.rows)
    if all(f"{body}track" in at for body in bodies):
        tracks = np.concatenate([table.text(at[f"{body}track"]) for body in bodies])
    rows = np.flatnonzero(~np.isnan(values).all(axis=1))
    rows = rows[np.argsort(frames[rows], kind="stable")]
    columns = [frames[rows], tracks[rows], *values[rows].T]
    return from_columns(table.where, ["frame_idx", "track", *own], columns)


def empatica(head: Sequence[Row]) -> Header | None:
    """The start in each column, then the rate in each. Beats have their own times instead."""
    first, second = (row.filled for row in head[:2])
    start_s = _number(first[0]) if is_number(first[0]) else stated_moment(first[0])
    if first[-1].lower() == "ibi":
        return Header(["time_s", "ibi"], head[1].line, start_s=start_s)
    names = ["acc_x", "acc_y", "acc_z"] if len(first) == 3 else [""] * len(first)
    return Header(names, head[1].line + 1, _number(second[0]), start_s)


def ethovision(head: Sequence[Row]) -> Header | None:
    """Settings, then names and units. The count of header lines is off once a file is edited."""
    if (at := _row_starting(head, "trial time|recording time")) is None:
        return None
    has_units = len(head) > at + 1 and head[at + 1].cells[0] == "s"
    return Header(head[at].filled, head[at + has_units].line + 1)


_FICTRAC = [
    "frame",
    *(f"turn_camera_{axis}" for axis in "xyz"),
    "turn_error",
    *(
        f"{kind}_{axis}"
        for kind in ("turn_lab", "rotation_camera", "rotation_lab")
        for axis in "xyz"
    ),
    *("path_x", "path_y", "heading", "direction", "speed", "forward", "side"),
    *("time_ms", "sequence", "time_step_ms", "time_of_day_ms"),
]


def fictrac(head: Sequence[Row]) -> Header:
    """23 to 25 columns with no header, by version."""
    return Header(_FICTRAC[: filled_width(head[0].cells)], head[0].line)


def mend_fictrac(table: Columns) -> None:
    """The frame at 0 ms of a video gets the computer's time."""
    times = table.column(at := _FICTRAC.index("time_ms"))
    if len(times) > 2 and times[0] > times[-1]:
        times[0] = 2 * times[1] - times[2]
        table.set_numbers(at, times)


def labchart(head: Sequence[Row]) -> Header | None:
    """Rows of `Name=` and values. The date and time, where they were exported, have no title."""
    settings = {row.cells[0].lower(): row.cells for row in head if row.cells[0].endswith("=")}
    titles, first = settings["channeltitle="], head[len(settings)]
    names = titles[1 : filled_width(titles)]
    rows = [row.cells for row in head[len(settings) :]]
    width = max(filled_width(list(takewhile(lambda one: one[:1] != "#", row))) for row in rows)
    interval, unit = settings["interval="][1].split()
    fps = 1 / (stated_unit(unit) or np.nan) / (_number(interval) or np.nan)
    days = _number(settings["exceldatetime="][1]) if "exceldatetime=" in settings else 0
    clocks = ["date", "time_s"][2 - min(width - len(names), 2) :]
    return Header(clocks + names, first.line, fps, 86400 * days)


def motive(head: Sequence[Row]) -> Header | None:
    """Rows of types, names, ids and quantities stand above the axes.

    Of the kinds of point that an individual has, the most directly measured become its parts.
    """
    if (at := _row_starting(head, "frame$")) is None or at < 4:
        return None
    axes = head[at].cells
    width = max(filled_width(axes), filled_width(head[at - 1].cells))
    first = next((column for column, cell in enumerate(axes) if len(cell) == 1), width)
    top = next((row for row in range(1, at - 2) if len(head[row].cells[first]) > 3), 1)
    kinds, names, quantities = (_carried(head[row].cells, width) for row in (top, top + 1, at - 1))
    preferred = ["marker", "bone", "bone marker", "rigid body marker", "rigid body"]
    points, best = {}, dict[str, int]()
    for column in range(first, width):
        kind, name = kinds[column].lower(), names[column]
        if quantities[column].lower() == "position" and kind in preferred:
            individual, _, part = name.rpartition(
                "_" if "bone" in kind and ":" not in name else ":"
            )
            if kind == "rigid body":
                individual, part = name, "position"
            points[column] = individual, part, preferred.index(kind)
            best[individual] = min(preferred.index(kind), best.get(individual, len(preferred)))
    columns = axes[:first]
    for column, axis in enumerate([*axes, ""][first:width], first):
        individual, part, rank = points.get(column, ("", "", -1))
        plain = f"{names[column]} {kinds[column]} {quantities[column]} {axis}".strip()
        columns.append(f"{individual}:{part}.{axis}" if best.get(individual) == rank else plain)
    return Header(columns, head[at].line + 1)


def opensignals(head: Sequence[Row]) -> Header | None:
    """The second line is JSON that describes each device, whose columns follow each other."""
    if (end := _row_starting(head, "# ?endofheader")) is None:
        return None
    devices = sorted(json.loads(_text_of(head[1:end]).lstrip("# ")).values(), key=_position)
    names = [name for device in devices for name in device["column"]]
    return Header(names, head[end].line + 1, float(devices[0]["sampling rate"]))


def _position(device: Mapping[str, int]) -> int:
    return device.get("position", 0)


def qualisys(head: Sequence[Row]) -> Header | None:
    """Settings with the markers' names. A row of titles, and the frame and time, are optional."""
    if (at := _row_starting(head, "marker_names")) is None:
        return None
    if titles := next((row for row in head[at:] if "frame" in map(str.lower, row.cells)), None):
        return Header([re.sub(" (?=[XYZ]$)", ".", name) for name in titles.filled], titles.line + 1)
    markers = head[at].filled[1:]
    names = [f"{marker}.{axis}" for marker in markers for axis in "xyz"]
    rows = [row for row in head[at:] if not row.cells[0][:1].isalpha()]
    spare = max(filled_width(row.cells) for row in rows) - len(names)
    if spare > 2:  # further columns, with no titles
        return None
    return Header(["frame", "time"] * (spare == 2) + names, rows[0].line)


def mend_tobii(table: Columns) -> None:
    """Rows of events have no validity, and an eye that is lost has 2 to 4, or "Invalid"."""
    names = [name.lower() for name in table.names]
    cells = {
        side: np.array(table.text(at))
        for at, name in enumerate(names)
        for side in re.findall("^validity ?(left|right)", name)
    }
    is_event = np.all([own == "" for own in cells.values()], axis=0)
    lost = {side: np.isin(own.astype("U1"), list("234Ii")) for side, own in cells.items()}
    for at, name in enumerate(names):
        if re.fullmatch(TOBII_TIME, name):
            table.blank(at, is_event)
        elif re.fullmatch(TOBII_GAZE, name) and table.is_numeric(at):
            eyes = [lost[side] for side in lost if side in name] or list(lost.values())
            table.blank(at, is_event | np.all(eyes, axis=0))


def mend_infinities(table: Columns) -> None:
    for at in filter(table.is_numeric, range(len(table.names))):
        table.blank(at, np.isinf(table.column(at)))


def vicon(head: Sequence[Row]) -> Header | None:
    """One section: its title, the rate, and rows of names, components and units."""
    if (at := _row_starting(head, "frame$")) is None or at < 3:
        return None
    parts = head[at].filled
    has_units = len(head) > at + 1 and not head[at + 1].cells[0]
    are_points = head[0].cells[0].lower() in VICON_POINTS
    names = parts[:2]
    for group, part in list(zip(_carried(head[2].cells, len(parts)), parts, strict=True))[2:]:
        is_position = are_points and re.fullmatch("(?i)t?[xyz]", part)
        group = group.removeprefix("Global Angle ")
        names.append(f"{group}.{part[-1]}" if is_position else f"{group} {part}")
    return Header(names, head[at + has_units].line + 1, _number(head[1].cells[0]))


_SLEAP_KEY = re.compile(r"(?i)frame_idx|\.track(_score)?$")
_DELSYS_CLOCK = re.compile(r"(?i)x ?\[s\].{,4}|.*time series.*")
