"""What is particular to the tables of each tool. Everything else is found from names and values.

To add a tool, describe it in `TOOLS`.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from cedtool.io.tables import tool_tables
from cedtool.io.tables.columns import Columns
from cedtool.io.tables.layout import Header, Row, filled_width, find_header
from cedtool.io.tables.numbers import are_numbers, parse_number, proven_decimal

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


_MARKER = r"(?:(?P<individual>.*):)?(?P<part>.+)\.(?P<axis>[xyz])"
_NUMBER = r"-?[\d.]+(?:e[-+]?\d+)?"
_FICTRAC_ROW = rf"\d+(?:,{_NUMBER}){{21}},\d+(?:,{_NUMBER}){{0,2}}\n"  # with no names above it
_EMPATICA_START = r"1\d{9}|20\d\d-\d\d-\d\d \d\d:\d\d:\d\d"

TOOLS = (
    Tool(
        "actigraph",
        r"^-+ data (table )?file created by actigraph",
        tool_tables.actigraph,
        mend=tool_tables.mend_actigraph,
    ),
    Tool("biobank", r"^.* - .* - .* - samplerate = ", tool_tables.biobank, {"imputed": "status"}),
    Tool(
        "daqtometer",
        r"^name:,(.*\n)+store rate:",
        tool_tables.daqtometer,
        mend=tool_tables.mend_daqtometer,
    ),
    Tool(
        "delsys",
        r"^label: .* sampling frequency:|^x ?\[s\],|^application:,.*trigno discover",
        tool_tables.delsys,
        {".*": "feature"},
        mend=tool_tables.mend_delsys,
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
        tool_tables.empatica,
    ),
    Tool(
        "ethovision",
        r"^(number of )?header lines|^trial time,recording time,",
        tool_tables.ethovision,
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
        tool_tables.fictrac,
        {"time_ms": "time", "time.*": "clock", "sequence": "counter", ".*error": "confidence"},
        mend=tool_tables.mend_fictrac,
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
        tool_tables.labchart,
        {"date": "clock"},
        is_ragged=True,
    ),
    Tool(
        "motive",
        r"^format version,[\d.,]+,.*frame rate",
        tool_tables.motive,
        {r"time( \(seconds\))?": "time", ".*(error|quality)": "confidence", "timecode": "clock"},
        time_units=(1.0,),
        point=_MARKER,
        first_frame=0,
        is_mocap=True,
    ),
    Tool("opensignals", r"^# opensignals text file", tool_tables.opensignals, {"nseq": "counter"}),
    Tool(
        "qualisys",
        r"^no_of_frames,(.*\n)+data_included,3d\n(.*\n)*marker_names",
        tool_tables.qualisys,
        time_units=(1.0,),
        point=_MARKER,
        first_frame=1,
        is_mocap=True,
    ),
    Tool(
        "sleap",
        r"^(?=.*\bframe_idx\b)(?=.*\b(track(_score)?|instance.score)\b).*\.x\b",
        mend=tool_tables.mend_sleap,
        point=r"(?P<part>.+)\.(?P<axis>[xyz]|score)",
        first_frame=0,
    ),
    Tool(
        "tobii",
        r"^(?=(.*,)?(recording ?)?timestamp).*\bvalidity ?(left|right)\b",
        roles={
            tool_tables.TOBII_TIME: "time",
            tool_tables.TOBII_GAZE: "feature",
            "recording ?name": "individual",
            ".*(time|date).*": "clock",
            "validity.*": "status",
            ".*": "ignore",
        },
        time_units=(1e-3, 1e-6),
        mend=tool_tables.mend_tobii,
    ),
    Tool(
        "trex",
        r"\bx#[wp]?centroid\b",
        roles={"time(#.*)?": "time", "timestamp.*": "clock", "missing": "status"},
        time_units=(1.0,),
        mend=tool_tables.mend_infinities,
        point=r"(?:pose)?(?P<axis>[xy])#?(?P<part>[wp]?centroid|\d+)?",
        first_frame=0,
    ),
    Tool(
        "vicon",
        r"^[a-z ]+\n[\d.]+\n(.*\n){1,4}frame,sub frame\b",
        tool_tables.vicon,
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
