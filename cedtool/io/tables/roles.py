"""The role of each column of a table, from its name and its values, and the reason for it."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from operator import lt
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cedtool.core.arrays import Floats
from cedtool.core.columns import matching, shortened, some_of
from cedtool.core.errors import InputError
from cedtool.io import preview
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables import value_patterns as patterns
from cedtool.io.tables.columns import Columns
from cedtool.io.tables.dates import are_clock_digits, is_compact_date
from cedtool.io.tables.layout import is_value
from cedtool.io.tables.numbers import is_number
from cedtool.io.tables.stated import UNIT, stated_unit
from cedtool.io.tables.tools import Tool

_TIME = "time|times|time ?stamps?|date ?time|date|datum|zeit|zeitstempel|temps|tiempo|tijd"
NUMBERED = " ?(number|num|no|nr|index|idx|id|count|counter)"
_SURE_TIME = re.compile(rf"(elapsed |unix |epoch )?({_TIME})( ?(in )?({UNIT}|utc))?")
_LIKELY_TIME = re.compile(
    rf".*(time|stamp|elapsed|epoc|clock|utc|unix).*|(t|ts|tempo)( ?({UNIT}))?|{UNIT}"
)
_CALENDAR = {
    "year|yr": 9999,
    "month|mon?": 12,
    "day": 31,
    "hour|hr": 24,
    "min(ute)?": 60,
    "sec(ond)?": 61,
}
_FRAME = re.compile(f"frames?({NUMBERED})?|fnum")
_NAMELESS = re.compile(r"(unnamed \d+)?")
_INDEX = re.compile("index|idx|level 0|row ?names?|id")
_COUNTER = re.compile(
    f"(row|step|scan|record|obs)({NUMBERED})?|n|i|k|no|nr|num"
    "|.*(sample|frame|packet|pkt|seq|counter|cnt|tick).*|.+ (index|idx)"
)
_DEVICE_CLOCK = re.compile(r".*(tick|rtc|millis|micros).*")
_LABEL = re.compile(f"(labels?|class|activity|annotation|behaviou?r|trial|session)({NUMBERED})?")
_BATTERY = re.compile(
    r"(\w+ )?(v ?)?bat(t|tery)?( ?(level|percent(age)?|pct|voltage|charge|m?v))?( m?v)?"
    "|.+ battery( .+)?"
)
_STATUS = re.compile(
    r"(\w+ )?(status|flags?|valid|validity|success|tracking ?state)( ?(left|right|word|code))?"
)
_CONFIDENCE = re.compile(r"(.+ )?(conf|confidence|likelihood|visibility)( \d+)?")
_COUNTING = (_FRAME, _INDEX, _COUNTER)
_OTHERS = (_LIKELY_TIME, _DEVICE_CLOCK, _LABEL, _BATTERY, _STATUS, _CONFIDENCE)
_ANY_ROLE = re.compile("|".join(kind.pattern for kind in (*_COUNTING, *_OTHERS)))
_BY_TOOL = {
    "time": "its clock",
    "individual": "it names individuals",
    "clock": "another clock",
    "counter": "a counter",
    "status": "a status",
    "confidence": "a confidence",
    "ignore": "no measurement",
}
PLACING = ("time", "frame", "individual", "part")  # the roles that say where a row belongs

plain = partial(preview.plain, joint=" ")


class Role(NamedTuple):
    """Why a column is no feature: it places the rows, or it is left out.

    Those left out are a clock, counter, label, status, confidence, text, empty or ignore.
    """

    kind: str
    reason: str


ROW_NUMBERS = Role("counter", "row numbers")
LABELS = Role("label", "labels")
_OTHER_CLOCK = Role("clock", "another clock")
_DATES = Role("clock", "dates or times")
_CURE = "To keep one, give --role NAME=feature"

_log = logging.getLogger(__name__)


@dataclass
class Roles:
    """`of` has the columns that are no features, by position. The user named those in `kept`.

    `time` has one column, a date and a time, or a year, a month and so on. `rising` are the
    features that may yet prove to be clocks, once the time is known.
    """

    kept: Collection[int]
    of: dict[int, Role] = field(default_factory=dict)
    time: list[int] = field(default_factory=list)
    has_dates: bool = False
    counter: int | None = None
    rising: list[int] = field(default_factory=list)

    def described(self, table: Columns) -> dict[str, str]:
        """For `info`."""
        return {_shown(table, at): f"{kind} ({why})" for at, (kind, why) in sorted(self.of.items())}

    def note(self, table: Columns, cure: str = _CURE, among: Collection[int] | None = None) -> None:
        """Say which columns place the rows and which are left out, but for the obvious ones."""
        if listed := self.left_out(table, among):
            is_text = all(role.kind in (*PLACING, "empty", "text") for role in self.of.values())
            placing = [
                f"{_shown(table, at)} is the {kind}"
                for at, (kind, _) in sorted(self.of.items())
                if kind in PLACING
            ]
            used = f" Column {', '.join(placing)}." if placing else ""
            _log.info(
                "%s: not features: %s%s.%s",
                table.where,
                listed,
                "" if is_text else f". {cure}",
                used,
            )

    def left_out(self, table: Columns, among: Collection[int] | None = None) -> str:
        by_reason = defaultdict(list)
        for index, role in sorted(self.of.items()):
            is_obvious = role.kind in (*PLACING, "empty") or role == ROW_NUMBERS
            if not is_obvious and (among is None or index in among):
                by_reason[role.reason].append(_shown(table, index))
        few = [
            f"{name} ({why})"
            for why, names in by_reason.items()
            if len(names) <= 4
            for name in names
        ]
        many = [
            f"{some_of(names, 3)} ({why})" for why, names in by_reason.items() if len(names) > 4
        ]
        return ", ".join(few + many)


def given_roles(table: Columns, tool: Tool, options: ReadOptions) -> dict[int, Role | None]:
    """The roles that the tool's description and --role give; None for a feature."""
    given: dict[int, Role | None] = {}
    for index, name in enumerate(table.names if tool.roles else ()):
        kinds = (
            kind for pattern, kind in tool.roles.items() if re.fullmatch(pattern, name.lower())
        )
        if kind := next(kinds, None):
            role = None if kind == "feature" else Role(kind, _BY_TOOL[kind])
            is_unusable = table.is_empty(index) or not (role or table.is_numeric(index))
            given[index] = Role("empty", "no values") if is_unusable else role
    names = [name or f"column{index + 1}" for index, name in enumerate(table.names)]
    for glob, _, kind in (one.rpartition("=") for one in options.role or ()):
        kind = kind.strip().lower()
        if kind in ("time", "frame"):  # there is one of each
            given = {
                at: _OTHER_CLOCK if own and own.kind == kind else own for at, own in given.items()
            }
        for index in matching(names, [glob], table.where, "--role"):
            given[index] = None if kind == "feature" else Role(kind, "given in --role")
    return given


def find_roles(
    table: Columns,
    time_column: str | None,
    kept: Collection[int] = (),
    given: Mapping[int, Role | None] | None = None,
) -> Roles:
    """Recognise all but individuals. `time_column` names the clock, or is "none"."""
    given = given or {}
    roles = Roles({*kept, *(index for index, role in given.items() if role is None)})
    names = ["-" if index in given else plain(name) for index, name in enumerate(table.names)]
    by_order = (time_column or "").lower() == "none"
    calendar = _calendar_columns(table, names)
    _add_own_roles(table, roles, names, given, calendar, by_order)
    stated = {role.kind: index for index, role in sorted(given.items(), reverse=True) if role}
    clocks = [at for at, role in roles.of.items() if role in (_DATES, _OTHER_CLOCK)]
    clocks = [index for index in clocks if index not in calendar and index not in given]
    if time_column:
        roles.time = [] if by_order else [_named(table, time_column)]
    elif "time" in stated:
        roles.time = [stated["time"]]
    elif "frame" not in stated:
        roles.time = _best_clock(table, roles, clocks) or calendar or _no_clock(table, names)
    _mark_time(table, roles, clocks, "given in --time-column" if time_column else "")
    counters = [i for i, role in roles.of.items() if role.kind == "counter" and table.is_numeric(i)]
    if counters and not by_order:
        roles.counter = min(counters, key=lambda index: not is_frame_name(table.names[index]))
    roles.counter = stated.get("frame", roles.counter)
    return roles


def _add_own_roles(
    table: Columns,
    roles: Roles,
    names: list[str],
    given: Mapping[int, Role | None],
    calendar: list[int],
    by_order: bool,
) -> None:
    """What each column is, as far as it shows without the others."""
    is_leading, has_header = True, any(names)
    for index, name in enumerate(names):
        role = given.get(index)
        if index in given:
            is_leading = False
        elif table.is_empty(index):
            is_spare = (has_header and not name) or any(
                kind.fullmatch(name) for kind in (_SURE_TIME, _FRAME, _INDEX, _LABEL)
            )
            role = Role("empty", "no values") if is_spare else None
        elif index in calendar or _holds_moments(table, index, name):
            role = _DATES
        elif not table.is_numeric(index):
            role = ROW_NUMBERS if has_header and not name and is_leading else Role("text", "text")
        elif not _NAMELESS.fullmatch(name):
            role = _by_name(table, index, names)
        elif is_leading and (has_header or (not by_order and index < len(names) - 1)):
            role = _leading(table, index, has_header)
        if role:
            roles.of[index] = role
        elif index not in given and not table.is_empty(index):
            first = table.first_numbers(index)
            is_leading = is_leading and not has_header and len(set(first)) == 1
            if (name or not by_order) and (_starts_rising(first) or _LIKELY_TIME.fullmatch(name)):
                roles.rising.append(index)


def _mark_time(table: Columns, roles: Roles, clocks: list[int], reason: str) -> None:
    """Only the chosen columns are the time. Another `time` that does not rise is a feature."""
    given = {at: role for at, role in roles.of.items() if role.kind == "time"}
    roles.of |= dict.fromkeys(given, _OTHER_CLOCK)
    for index in roles.time:
        roles.has_dates = roles.of.get(index) == _DATES or not table.is_numeric(index)
        found = Role("time", _DATES.reason if roles.has_dates else "it runs like a clock")
        roles.of[index] = Role("time", reason) if reason else given.get(index, found)
    for index in clocks if roles.time else ():
        if roles.of[index] == _OTHER_CLOCK and not patterns.mostly_rises(table.known(index)):
            del roles.of[index]
            roles.rising.append(index)


def find_hidden_clocks(table: Columns, roles: Roles, times: Floats | None) -> None:
    """Add the counters and clocks that only their values give away, unless nothing else is left."""
    found = {}
    for index in (index for index in roles.rising if index not in roles.of):
        with suppress(InputError):  # a faulty cell matters only if the column is used
            values = table.column(index)
            if times is not None and patterns.runs_with(values, times):
                found[index] = Role("clock", "it runs with the time")
            elif len(values) >= 20 and patterns.counts_by_one(values[np.isfinite(values)]):
                found[index] = Role("counter", "it goes up by one in each row")
    if len(roles.of) + len(found) < len(table.names):
        roles.of |= found


def is_frame_name(name: str) -> bool:
    return bool(_FRAME.fullmatch(plain(name)))


def _shown(table: Columns, index: int) -> str:
    return shortened(table.names[index]) or table.label(index)


def _calendar_columns(table: Columns, names: list[str]) -> list[int]:
    """Year, month and day, then as many of hour, minute and second as there are."""
    found: list[int] = []
    for part, most in _CALENDAR.items():
        matches = (index for index, name in enumerate(names) if re.fullmatch(part, name))
        index = next(matches, None)
        if index is None or table.is_empty(index) or not table.is_numeric(index):
            break
        if len(found) >= 3 and table.known(index).max(initial=0) > most:  # `hr` may be a heart rate
            break
        found.append(index)
    return found if len(found) >= 3 else []


def _holds_moments(table: Columns, index: int, name: str) -> bool:
    cells = table.cells(index)
    if not table.is_numeric(index):
        if cells.type not in (pa.string(), pa.large_string()):
            return bool(pa.types.is_temporal(cells.type))
        sample = cells.drop_null()[:20].to_pylist()
        return 2 * sum(is_value(cell) and not is_number(cell) for cell in sample) > len(sample)
    if _LIKELY_TIME.fullmatch(name) or _SURE_TIME.fullmatch(name):
        is_date = is_compact_date(table, index)
        is_digits = _SURE_TIME.fullmatch(name) and are_clock_digits(table.known(index)[:100_000])
        return bool(is_date or is_digits) and (name == "day" or not stated_unit(name))
    return max(table.first_numbers(index), default=0) > 1e7 and is_compact_date(table, index)


def _by_name(table: Columns, index: int, names: list[str]) -> Role | None:
    """The role that a numeric column's name suggests, if its values bear that out."""
    name = names[index]
    if _SURE_TIME.fullmatch(name):
        return _OTHER_CLOCK
    is_row_name = name == "x" and not index and "y" not in names  # R calls its row names X
    if not is_row_name and not _ANY_ROLE.fullmatch(name):
        return None
    try:
        values = table.known(index)
    except InputError:  # a faulty cell matters only if the column is used
        return None
    if _LIKELY_TIME.fullmatch(name) and patterns.ticks(values):
        # Beside a clock, T is more likely a temperature.
        is_beside = len(name) == 1 and any(map(_SURE_TIME.fullmatch, names))
        return None if is_beside else _OTHER_CLOCK
    if _FRAME.fullmatch(name) and (patterns.are_whole(values) or patterns.ticks(values)):
        return ROW_NUMBERS if patterns.counts(values) else Role("counter", "frame numbers")
    if _INDEX.fullmatch(name) and patterns.are_row_numbers(values):
        may_be_ids = name == "id" and len(np.unique(values)) < len(values)
        return None if may_be_ids else Role("counter", "an index")
    if (is_row_name or _COUNTER.fullmatch(name)) and patterns.counts(values):
        return Role("counter", "a counter")
    if _DEVICE_CLOCK.fullmatch(name) and patterns.is_bare_clock(values):
        return Role("clock", "a device's own clock")
    if _LABEL.fullmatch(name) and patterns.are_codes(values):
        return LABELS
    if _BATTERY.fullmatch(name) and len(np.unique(values)) <= max(len(values) / 10, 2):
        return Role("status", "a battery level")
    if _STATUS.fullmatch(name) and patterns.are_codes(values) and len(names) > 2:
        return Role("status", "a status")
    if _CONFIDENCE.fullmatch(name) and np.all((values >= 0) & (values <= 1)) and len(names) > 2:
        return Role("confidence", "a confidence")
    return None


def _leading(table: Columns, index: int, has_header: bool) -> Role | None:
    """A nameless first column: under a header it is pandas' index, or else perhaps a clock."""
    values = table.known(index)
    if not has_header and (len(values) < 0.9 * table.rows or not patterns.is_bare_clock(values)):
        return None
    is_index = patterns.are_whole(values) and (has_header or np.median(np.diff(values)) == 1)
    if is_index and not patterns.epoch_unit(values):
        return ROW_NUMBERS if patterns.are_row_numbers(values) else Role("counter", "an index")
    return _OTHER_CLOCK if patterns.ticks(values) else None


def _starts_rising(first: list[float]) -> bool:
    return sum(map(lt, first[1:], first)) <= 3 and any(a < b for a, b in pairwise(first))


def _best_clock(table: Columns, roles: Roles, clocks: list[int]) -> list[int]:
    """The column that tells the most rows apart; a date and a time of day count as one."""
    moments = [index for index in clocks if roles.of[index] == _DATES]
    samples = {index: str(table.cells(index).drop_null()[0].as_py()) for index in moments}
    times = [i for i in moments if re.match(r"\d+:\d\d|\d{1,6}(\.\d+)?$", samples[i])]
    dates = [i for i in moments if not re.search(r":(?!00(:00)?$)|^\d{9}", samples[i])]
    choices = [[index] for index in sorted(clocks, key=lambda index: index not in moments)]
    if times and (dates := [index for index in dates if index not in times]):
        choices.insert(0, [dates[0], times[0]])

    def merit(choice: list[int]) -> tuple[float, ...]:
        index, name = choice[-1], plain(table.names[choice[-1]])
        first = table.cells(index)[:1000].to_pylist()
        changes = round(sum(a != b for a, b in pairwise(first)) / len(first), 1)
        if index in moments:
            return True, changes, True, True, True
        values, has_unit = table.known(index)[:1000], stated_unit(name) is not None
        is_plain = has_unit or bool(patterns.epoch_unit(values)) or not patterns.are_whole(values)
        is_sure = bool(_SURE_TIME.fullmatch(name)) or "elapsed" in name
        return patterns.mostly_rises(values), changes, is_plain, is_sure, has_unit

    def changes(choice: list[int]) -> bool:  # a date that never changes is no clock
        cells = table.cells(choice[-1])
        parts = (cells[:100], cells) if choice[-1] in moments else ()
        return not parts or any(len(part.drop_null().unique()) > 1 for part in parts)

    choices = list(filter(changes, choices))
    return max(choices, key=merit) if len(choices) > 1 else next(iter(choices), [])


def _no_clock(table: Columns, names: list[str]) -> list[int]:
    """Leaving out a clock such as "0.04 s" as text would lose the rate and the gaps."""
    for index, name in enumerate(names):
        if _SURE_TIME.fullmatch(name) and not table.is_empty(index):
            cells = [cell for cell in table.text(index) if cell]
            if cells and cells[0][0].isdigit() and 2 * len(set(cells)) > len(cells):
                raise InputError(
                    f"{table.where}: {table.label(index)} holds {cells[0][:40]!r}, which is no "
                    "time. Write plain numbers or dates, or give --time-column none."
                )
    return []


def _named(table: Columns, wanted: str) -> int:
    names = [name.casefold() or f"column{index + 1}" for index, name in enumerate(table.names)]
    if wanted.casefold() not in names:
        raise InputError(
            f"{table.where}: --time-column {wanted!r} is not among its columns "
            f"({', '.join(names[:12])}{', ...' if len(names) > 12 else ''})."
        )
    return names.index(wanted.casefold())
