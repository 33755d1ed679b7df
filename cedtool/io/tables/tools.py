"""What is particular to the tables of each tool. Everything else is found from names and values.

To add a tool, describe it in `TOOLS`.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cedtool.features.resampling import at_times
from cedtool.io.tables.arrays import from_columns
from cedtool.io.tables.columns import Columns
from cedtool.io.tables.dates import stated_moment
from cedtool.io.tables.layout import Header, Row, filled_width, find_header, is_value
from cedtool.io.tables.numbers import are_numbers, is_number, parse_number, proven_decimal
from cedtool.io.tables.stated import stated_unit

_SIGN_ROWS, _SIGN_CELLS = 60, 201


@dataclass(frozen=True)
class Tool:
    """`sign` is searched for in the first rows, in lower case and with commas between cells.

    `header` gets the rows from that of the sign on.
    """

    name: str = ""
    sign: str = ""
    header: Callable[[Sequence[Row]], Header | None] = find_header
    roles: Mapping[str, str] = field(default_factory=dict)
    """The role of each column whose name fits a pattern. The first that fits counts."""
    time_units: tuple[float, ...] = ()
    """The seconds per unit of its clock, in different versions."""
    mend: Callable[[Columns], Columns | None] | None = None
    """Blanks the values that only mark something as not seen, or gives a rearranged table."""
    point: str = ""
    """The names of coordinates, with the groups `axis`, and perhaps `part` and `individual`."""
    first_frame: int | None = None
    is_mocap: bool = False
    is_ragged: bool = False
    """Some rows end in a comment."""


def tool_of(rows: Sequence[Sequence[str]]) -> tuple[Tool, int]:
    """The tool that writes these first rows, and the row of its sign, below any titles.

    The tool has no name if none fits.
    """
    lines, rows_of_numbers = [], 0
    for cells in rows[:_SIGN_ROWS]:
        cells = cells[: min(filled_width(cells), _SIGN_CELLS)]
        if are_numbers(cells):
            decimal = proven_decimal(cells) or "."
            cells = [f"{parse_number(cell, decimal) or 0:.12g}" for cell in cells]
            rows_of_numbers += 1
        lines.append(",".join(cells).replace("\n", " "))
        if rows_of_numbers == 3:
            break
    text = "\n".join([*lines, ""]).lower()
    for tool in TOOLS:
        if sign := re.search(tool.sign, text, re.MULTILINE):
            return tool, text.count(
                "\n", 0, sign.start("start" if "start" in sign.re.groupindex else 0)
            )
    return Tool(), 0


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


def _actigraph(head: Sequence[Row]) -> Header | None:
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


def _mend_actigraph(table: Columns) -> None:
    """In idle sleep the device measures nothing. Gravity rules out a raw 0, 0, 0."""
    axes = [at for at, name in enumerate(table.names) if re.match("(?i)accel|$", name)]
    if (table.fps or 0) > 1 and len(axes := list(filter(table.is_numeric, axes))) == 3:
        is_idle = np.abs(table.numbers(axes)).sum(axis=1) == 0
        for at in axes:
            table.blank(at, is_idle)


def _biobank(head: Sequence[Row]) -> Header:
    """The first name goes on with the start, the end and the seconds between rows."""
    name, start, _, period = head[0].cells[0].split(" - ")
    names = [name, *head[0].cells[1 : filled_width(head[0].cells)]]
    return Header(names, head[0].line + 1, 1 / float(period.split()[-2]), stated_moment(start))


def _daqtometer(head: Sequence[Row]) -> Header:
    """Further rows of settings stand between the names and the data."""
    names = head[0].cells[1 : filled_width(head[0].cells)]
    return Header(["time", *names], min(row.line for row in head if is_value(row.cells[0])))


def _mend_daqtometer(table: Columns) -> Columns:
    cells = (np.array(table.text(at)) for at in range(len(table.names)))
    columns = [np.where(own == "x", "", own) for own in cells]
    return replace(from_columns(table.where, list(table.names), columns), place=table.place)


def _delsys(head: Sequence[Row]) -> Header:
    """EMGworks lists each signal's rate above the names, and Trigno Discover below them."""
    first = min(at for at, row in enumerate(head) if is_number(row.cells[0]))
    below = [row.cells for row in head[:first] if any(one.endswith(" Hz") for one in row.cells)]
    at = [row.cells for row in head].index(below[0]) - 1 if below else first - 1
    names = head[at].cells[: filled_width(head[at].cells)]
    if not below:
        stated = iter(re.findall(r"(?i)sampling frequency: (\S+)", _text_of(head[:at])))
        rates = [0 if _DELSYS_CLOCK.fullmatch(one) else _number(next(stated, "")) for one in names]
        return Header(names, head[first].line, rates=rates)
    sensors = _carried(head[at - 2].cells, len(names))
    names = [f"{sensor}: {name}" for sensor, name in zip(sensors, names, strict=True)]
    rates = [_number(cell.removesuffix(" Hz")) for cell in below[0]]
    return Header(names, head[first].line, rates=rates)


def _mend_delsys(table: Columns) -> Columns:
    """Each signal has its own rate and perhaps clock, and a slower one's rows end early."""
    signals, clock = {}, None
    for at, name in enumerate(table.names):
        if _DELSYS_CLOCK.fullmatch(name):
            clock = table.known(at)
            clock = clock[: clock.argmax() + 1] if len(clock) else clock  # zeros may fill it up
        elif not table.is_empty(at):
            values = table.numbers([at])[:, 0]
            count = np.isfinite(values).cumsum().argmax() + 1 if clock is None else len(clock)
            rate = np.nan_to_num([*table.rates[at:], 0][0])
            if clock is not None and len(clock) > 1:  # an export may be resampled
                own = (len(clock) - 1) / np.ptp(clock)
                rate = rate if abs(rate / own - 1) < 0.01 else float(f"{own:.6g}")
            if rate > 0 and count:
                signals[at] = values[:count], float(rate), 0.0 if clock is None else float(clock[0])
    fastest, fps, start_s = max(signals.values(), key=lambda one: one[1], default=([], 1, 0))
    times = start_s + np.arange(len(fastest)) / fps
    columns = [at_times(own, rate, times - first_s) for own, rate, first_s in signals.values()]
    names = [table.names[at] for at in signals]
    return replace(from_columns(table.where, names, columns), fps=fps, start_s=start_s)


def _mend_sleap(table: Columns) -> Columns | None:
    """A row of a whole frame, with `inst0.nose.x` or `male.nose.x`, becomes one for each body."""
    found = (re.fullmatch(r"(.+\.)track(_score)?", name) for name in table.names)
    bodies = list(dict.fromkeys(one[1] for one in found if one))
    if not bodies:
        return None
    at = {name: index for index, name in enumerate(table.names)}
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


def _empatica(head: Sequence[Row]) -> Header | None:
    """The start in each column, then the rate in each. Beats have their own times instead."""
    first, second = (row.cells[: filled_width(row.cells)] for row in head[:2])
    start_s = _number(first[0]) if is_number(first[0]) else stated_moment(first[0])
    if first[-1].lower() == "ibi":
        return Header(["time_s", "ibi"], head[1].line, start_s=start_s)
    names = ["acc_x", "acc_y", "acc_z"] if len(first) == 3 else [""] * len(first)
    return Header(names, head[1].line + 1, _number(second[0]), start_s)


def _ethovision(head: Sequence[Row]) -> Header | None:
    """Settings, then names and units. The count of header lines is off once a file is edited."""
    if (at := _row_starting(head, "trial time|recording time")) is None:
        return None
    has_units = len(head) > at + 1 and head[at + 1].cells[0] == "s"
    return Header(head[at].cells[: filled_width(head[at].cells)], head[at + has_units].line + 1)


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


def _fictrac(head: Sequence[Row]) -> Header:
    """23 to 25 columns with no header, by version."""
    return Header(_FICTRAC[: filled_width(head[0].cells)], head[0].line)


def _mend_fictrac(table: Columns) -> None:
    """The frame at 0 ms of a video gets the computer's time."""
    times = table.numbers([at := _FICTRAC.index("time_ms")])[:, 0]
    if len(times) > 2 and times[0] > times[-1]:
        times[0] = 2 * times[1] - times[2]
        table.set_numbers(at, times)


def _labchart(head: Sequence[Row]) -> Header | None:
    """Rows of `Name=` and values. The date and time, where they were exported, have no title."""
    settings = {row.cells[0].lower(): row.cells for row in head if row.cells[0].endswith("=")}
    titles, first = settings["channeltitle="], head[len(settings)]
    names = titles[1 : filled_width(titles)]
    spare = sum(map(is_value, first.cells)) + first.cells.count("NaN") - len(names)
    interval, unit = settings["interval="][1].split()
    fps = 1 / (stated_unit(unit) or np.nan) / (_number(interval) or np.nan)
    days = _number(settings.get("exceldatetime=", "00")[1])
    return Header(["date", "time_s"][2 - min(spare, 2) :] + names, first.line, fps, 86400 * days)


def _motive(head: Sequence[Row]) -> Header | None:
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


def _opensignals(head: Sequence[Row]) -> Header | None:
    """The second line is JSON that describes each device, whose columns follow each other."""
    if (end := _row_starting(head, "# ?endofheader")) is None:
        return None
    devices = sorted(json.loads(_text_of(head[1:end]).lstrip("# ")).values(), key=_position)
    names = [name for device in devices for name in device["column"]]
    return Header(names, head[end].line + 1, float(devices[0]["sampling rate"]))


def _position(device: Mapping[str, int]) -> int:
    return device.get("position", 0)


def _qualisys(head: Sequence[Row]) -> Header | None:
    """Settings with the markers' names. A row of titles, and the frame and time, are optional."""
    if (at := _row_starting(head, "marker_names")) is None:
        return None
    if titles := next((row for row in head[at:] if "frame" in map(str.lower, row.cells)), None):
        named = titles.cells[: filled_width(titles.cells)]
        return Header([re.sub(" (?=[XYZ]$)", ".", name) for name in named], titles.line + 1)
    markers = head[at].cells[1 : filled_width(head[at].cells)]
    names = [f"{marker}.{axis}" for marker in markers for axis in "xyz"]
    rows = [row for row in head[at:] if not row.cells[0][:1].isalpha()]
    spare = max(filled_width(row.cells) for row in rows) - len(names)
    if spare > 2:  # further columns, with no titles
        return None
    return Header(["frame", "time"] * (spare == 2) + names, rows[0].line)


def _mend_tobii(table: Columns) -> None:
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
        if re.fullmatch(_TOBII_TIME, name):
            table.blank(at, is_event)
        elif re.fullmatch(_TOBII_GAZE, name) and table.is_numeric(at):
            eyes = [lost[side] for side in lost if side in name] or list(lost.values())
            table.blank(at, is_event | np.all(eyes, axis=0))


def _mend_infinities(table: Columns) -> None:
    for at in filter(table.is_numeric, range(len(table.names))):
        table.blank(at, np.isinf(table.numbers([at])[:, 0]))


def _vicon(head: Sequence[Row]) -> Header | None:
    """One section: its title, the rate, and rows of names, components and units."""
    if (at := _row_starting(head, "frame$")) is None or at < 3:
        return None
    parts = head[at].cells[: filled_width(head[at].cells)]
    has_units = len(head) > at + 1 and not head[at + 1].cells[0]
    are_points = head[0].cells[0].lower() in VICON_POINTS
    names = parts[:2]
    for group, part in list(zip(_carried(head[2].cells, len(parts)), parts, strict=True))[2:]:
        is_position = are_points and re.fullmatch("(?i)t?[xyz]", part)
        group = group.removeprefix("Global Angle ")
        names.append(f"{group}.{part[-1]}" if is_position else f"{group} {part}")
    return Header(names, head[at + has_units].line + 1, _number(head[1].cells[0]))


_DELSYS_CLOCK = re.compile(r"(?i)x ?\[s\].{,4}|.*time series.*")
VICON_POINTS = ("trajectories", "objects", "segments")
_MARKER = r"(?:(?P<individual>.*):)?(?P<part>.+)\.(?P<axis>[xyz])"
_NUMBER = r"-?[\d.]+(?:e[-+]?\d+)?"
_FICTRAC_ROW = rf"\d+(?:,{_NUMBER}){{21}},\d+(?:,{_NUMBER}){{0,2}}\n"  # with no names above it
_EMPATICA_START = r"1\d{9}|20\d\d-\d\d-\d\d \d\d:\d\d:\d\d"
_TOBII_TIME = r"(recording ?)?timestamp( \[.*\])?"
_TOBII_GAZE = (
    r"(mapped ?)?(gaze|fixation) ?(data ?)?(point|direction).*|(fixation|gaze ?event) ?duration.*"
    r"|(pupil|cam|distance|eye ?pos|eye ?openness).*"
)

TOOLS = (
    Tool(
        "actigraph",
        r"^-+ data (table )?file created by actigraph",
        _actigraph,
        mend=_mend_actigraph,
    ),
    Tool("biobank", r"^.* - .* - .* - samplerate = ", _biobank, {"imputed": "status"}),
    Tool("daqtometer", r"^name:,(.*\n)+store rate:", _daqtometer, mend=_mend_daqtometer),
    Tool(
        "delsys",
        r"^label: .* sampling frequency:|^x ?\[s\],|^application:,.*trigno discover",
        _delsys,
        {".*": "feature"},
        mend=_mend_delsys,
        is_ragged=True,
    ),
    Tool(
        "animalta",
        r"\bx_arena\d+_ind\d+",
        point=r"(?P<axis>[xy])_(?P<individual>arena\d+_ind\d+)(?:_(?P<part>.+))?",
        first_frame=0,
    ),
    Tool(
        "empatica",
        rf"^({_EMPATICA_START})(?:(?:\.0+)?,ibi$|(?:,\1)*\n(1|4|32|64)(?:,\2)*\n(?!\1))",
        _empatica,
    ),
    Tool(
        "ethovision",
        r"^(number of )?header lines|^trial time,recording time,",
        _ethovision,
        {"trial time": "time", "recording time": "clock", r"result \d+": "status"},
        time_units=(1.0,),
        point=r"(?P<axis>[xy]) (?P<part>cent(?:er|re)|nose|tail)",
    ),
    Tool(
        "facereader",
        r"^\w+ analysis detailed log",
        roles={"video time": "time", "quality": "confidence", "stimulus|event marker": "ignore"},
    ),
    Tool(
        "fictrac",
        rf"\A(?:(?:[^,\n]*,){{0,20}}[^,\n]*\n)*?(?P<start>)(?:{_FICTRAC_ROW}){{2}}",
        _fictrac,
        {"time_ms": "time", "time.*": "clock", "sequence": "counter", ".*error": "confidence"},
        mend=_mend_fictrac,
    ),
    Tool(
        "idtrackerai",
        r"^(seconds|time),x1,y1(,x(\d+),y\3)*$",
        roles={"seconds|time": "time"},
        point=r"(?P<axis>[xy])(?P<individual>\d+)",
    ),
    Tool(
        "labchart",
        r"^interval=,.*\n(.*=.*\n)*channeltitle=",
        _labchart,
        {"date": "clock"},
        is_ragged=True,
    ),
    Tool(
        "motive",
        r"^format version,[\d.,]+,.*frame rate",
        _motive,
        {r"time( \(seconds\))?": "time", ".*(error|quality)": "confidence", "timecode": "clock"},
        time_units=(1.0,),
        point=_MARKER,
        first_frame=0,
        is_mocap=True,
    ),
    Tool("opensignals", r"^# opensignals text file", _opensignals, {"nseq": "counter"}),
    Tool(
        "qualisys",
        r"^no_of_frames,(.*\n)+data_included,3d\n(.*\n)*marker_names",
        _qualisys,
        time_units=(1.0,),
        point=_MARKER,
        first_frame=1,
        is_mocap=True,
    ),
    Tool(
        "sleap",
        r"^(?=.*\bframe_idx\b)(?=.*\b(track(_score)?|instance.score)\b).*\.x\b",
        mend=_mend_sleap,
        point=r"(?P<part>.+)\.(?P<axis>[xyz]|score)",
        first_frame=0,
    ),
    Tool(
        "tobii",
        r"^(?=(.*,)?(recording ?)?timestamp).*\bvalidity ?(left|right)\b",
        roles={
            _TOBII_TIME: "time",
            _TOBII_GAZE: "feature",
            "recording ?name": "individual",
            ".*(time|date).*": "clock",
            "validity.*": "status",
            ".*": "ignore",
        },
        time_units=(1e-3, 1e-6),
        mend=_mend_tobii,
    ),
    Tool(
        "trex",
        r"\bx#[wp]?centroid\b",
        roles={"time(#.*)?": "time", "timestamp.*": "clock", "missing": "status"},
        time_units=(1.0,),
        mend=_mend_infinities,
        point=r"(?:pose)?(?P<axis>[xy])#?(?P<part>[wp]?centroid|\d+)?",
        first_frame=0,
    ),
    Tool(
        "vicon",
        r"^[a-z ]+\n[\d.]+\n(.*\n){1,4}frame,sub frame\b",
        _vicon,
        {"(sub )?frame": "counter"},
        point=_MARKER,
        first_frame=1,
        is_mocap=True,
    ),
    Tool(
        "xsens",
        r"\bsampletimefine\b|^// (sample|update) rate",
        roles={
            "sampletimefine": "time",
            "sampletimecoarse|utc.*|year|month|day|hour|minute|second|nanosecond": "clock",
            "status.*|rssi|clipcount.*|trigin.*": "status",
        },
        time_units=(1e-4, 1e-6),  # of the MT sensors, and of the DOT
    ),
)
