"""Which columns of a table say when, or whose, a row is. These never become features."""

import re
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from cedtool.core.arrays import Floats
from cedtool.core.errors import InputError
from cedtool.formats.columns import Columns
from cedtool.formats.numbers import is_number
from cedtool.formats.table_layout import is_value

_UNITS = {
    "ns|nanos?|nanosec(ond)?s?": 1e-9,
    "us|μs|usecs?|micros?|microsec(ond)?s?": 1e-6,
    "ms|msecs?|millis?|millisec(ond)?s?": 1e-3,
    "s|secs?|seconds?": 1.0,
    "mins?|minutes?": 60.0,
    "h|hrs?|hours?": 3600.0,
    "days?": 86400.0,
}
_UNIT = "|".join(_UNITS)
_TIME = "time|times|time ?stamps?|date ?time|date|datum|zeit|zeitstempel|temps|tiempo|tijd"
_NUMBER = "( ?(number|num|no|nr|index|idx|id|count|counter))?"
_SURE_TIME = re.compile(rf"(elapsed |unix |epoch )?({_TIME})( ?(in )?({_UNIT}|utc))?")
_LIKELY_TIME = re.compile(
    rf".*(time|stamp|elapsed|epoch|clock|utc|unix).*|(t|ts|tempo)( ?({_UNIT}))?|{_UNIT}"
)
_CALENDAR = ("year|yr", "month|mon?", "day", "hour|hr", "minute|min", "second|sec")
_FRAME = re.compile(f"frames?{_NUMBER}")
_SURE_INDEX = re.compile(r"index|idx|unnamed \d+|level 0|row ?names?")
_LIKELY_INDEX = re.compile(
    f"(samples?|row|step|tick|packet|seq|sequence|scan|record|obs){_NUMBER}"
    "|n|i|k|id|no|nr|num|x|counter|.* frame"
)
_INDIVIDUAL = re.compile(
    f"(individual|subject|participant|person|animal|track|user|device|patient|player){_NUMBER}|id"
    "|(face|instance|object|body|skeleton|tracker|mouse|fly|fish|sensor) ?id"
)
_PERSON = re.compile("(individual|subject|participant|person|animal|user|patient|player) ?\\d*")
_FEW_IDS, _ROWS_PER_ID = 20, 10
_ANNOTATION = re.compile(f"(labels?|class|activity|annotation|behaviou?r|trial|session){_NUMBER}")


@dataclass
class Roles:
    """Positions of columns. `time` has one, a date and a time, or a year, a month and so on."""

    time: list[int] = field(default_factory=list)
    counter: int | None = None
    individual: int | None = None
    annotations: list[int] = field(default_factory=list)
    others: list[int] = field(default_factory=list)

    @property
    def not_features(self) -> set[int | None]:
        return {*self.time, self.counter, self.individual, *self.others}


def find_roles(table: Columns, time_column: str | None) -> Roles:
    """Recognise columns by name and content. `time_column` names the clock, or is "none"."""
    roles, names = Roles(), [_plain(name) for name in table.names]
    moments, clocks, counters = [], [], []
    calendar = _calendar_columns(table, names)
    is_leading, has_header = True, any(names)
    for index, name in enumerate(names):
        if table.is_empty(index):
            kinds = (_SURE_TIME, _FRAME, _SURE_INDEX, _INDIVIDUAL, _ANNOTATION)
            roles.others += [index] if any(kind.fullmatch(name) for kind in kinds) else []
            continue
        if index in calendar:
            roles.others.append(index)
        elif _holds_moments(table, index):
            moments.append(index)
        elif not table.is_numeric(index):
            if _INDIVIDUAL.fullmatch(name) and roles.individual is None:
                roles.individual = index
            elif not name and is_leading and has_header:
                roles.others.append(index)
            continue
        elif _is_named_clock(table, index, names):
            clocks.append(index)
        elif is_frame_name(name) or _SURE_INDEX.fullmatch(name) or _counts(table, index, name):
            counters.append(index)
        elif not name and is_leading and (has_header or _is_bare_clock(table, index, time_column)):
            steps = np.diff(_known(table, index))
            is_counter = np.all(steps % 1 == 0) and (has_header or np.median(steps) == 1)
            if is_counter and not _is_epoch(table, index):
                counters.append(index)
            elif _rises(table, index):
                clocks.append(index)
        elif roles.individual is None and _holds_ids(table, index, name):
            roles.individual = index
        elif _ANNOTATION.fullmatch(name):
            roles.annotations.append(index)
        else:
            is_leading = is_leading and not has_header and len(set(_known(table, index))) == 1
    roles.others += moments + clocks + counters
    if time_column is None:
        roles.time = _best_clock(table, moments, clocks) or calendar
        if not roles.time:
            _refuse_unread_times(table, names)
    elif time_column.lower() != "none":
        roles.time = [_named(table, time_column)]
    if counters and (time_column or "").lower() != "none":
        roles.counter = min(counters, key=lambda index: not is_frame_name(names[index]))
    return roles


def list_kind(table: Columns) -> str | None:
    """What the rows are, in a headerless table that lists intervals or events instead of frames."""
    width = len(table.names)
    if any(table.names) or not 2 <= width <= 8 or table.rows < 20:
        return None
    if not all(table.is_numeric(index) for index in (width - 2, width - 1)):
        return None
    first, last = table.numbers([width - 2, width - 1]).T
    if not np.isfinite([first, last]).all() or np.any(first % 1):
        return None
    if np.all(first < last) and np.mean(first[1:] >= last[:-1]) > 0.8:
        return "intervals"
    steps = np.diff(first)  # of an id, while times rise within each id
    is_grouped = width == 2 and 0 < np.mean(steps != 0) < 0.2
    if not is_grouped:
        return None
    rises = np.diff(last) > 0
    return "events" if rises[steps == 0].all() and rises[steps != 0].mean() < 0.5 else None


def is_frame_name(name: str) -> bool:
    return bool(_FRAME.fullmatch(_plain(name)))


def stated_unit(name: str) -> float | None:
    """The seconds per unit that a name such as `time_ms` or `Time (s)` states."""
    words = re.sub("(time ?stamp|time|elapsed|epoch|unix|^t(?=[mun]s))", " ", _plain(name)).split()
    units = (size for unit, size in _UNITS.items() for word in words if re.fullmatch(unit, word))
    return next(units, None)


def epoch_unit(times: Floats) -> float | None:
    """The seconds per unit of numbers that count from 1970 to a date from 1995 to 2065."""
    step = float(np.median(np.abs(np.diff(times)))) if len(times) > 1 else 0.0
    for unit in (1.0, 1e-3, 1e-6, 1e-9):
        # A machine's uptime can be as large, but would then have absurd steps.
        if 8e8 < times.min() * unit < 3e9 and (step * unit < 900 or round(step * unit) % 60 == 0):
            return unit
    return None


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name.casefold()).strip()


def _calendar_columns(table: Columns, names: list[str]) -> list[int]:
    """Year, month and day, then as many of hour, minute and second as there are."""
    found = []
    for part in _CALENDAR:
        matches = (index for index, name in enumerate(names) if re.fullmatch(part, name))
        index = next(matches, None)
        if index is None or not table.is_numeric(index):
            break
        found.append(index)
    return found if len(found) >= 3 else []


def _is_named_clock(table: Columns, index: int, names: list[str]) -> bool:
    if _SURE_TIME.fullmatch(names[index]):
        return True
    if not _LIKELY_TIME.fullmatch(names[index]) or not _rises(table, index):
        return False
    if len(names[index]) > 1 or not any(map(_SURE_TIME.fullmatch, names)):
        return True
    steps = np.diff(_known(table, index))  # beside a clock, T is more likely a temperature
    return bool(steps.min() > 0)


def _holds_moments(table: Columns, index: int) -> bool:
    cells = table.cells(index)
    if cells.type not in (pa.string(), pa.large_string()):
        return bool(pa.types.is_temporal(cells.type))
    sample = cells.drop_null()[:20].to_pylist()
    return 2 * sum(is_value(cell) and not is_number(cell) for cell in sample) > len(sample)


def _holds_ids(table: Columns, index: int, name: str) -> bool:
    """A column named after a person may hold that person's signal, as in `patient,therapist`."""
    if not _INDIVIDUAL.fullmatch(name):
        return False
    _, rows = np.unique(_known(table, index), return_counts=True)
    is_signal = len(rows) > _FEW_IDS and np.median(rows) < _ROWS_PER_ID
    return not (is_signal and _PERSON.fullmatch(name))


def _known(table: Columns, index: int) -> Floats:
    values = table.numbers([index])[:, 0]
    return values[np.isfinite(values)]


def _rises(table: Columns, index: int) -> bool:
    """Whether a column runs one way like a clock, but for a few restarts."""
    steps = np.diff(_known(table, index))
    rising, falling = int((steps > 0).sum()), int((steps < 0).sum())
    is_steady = falling <= len(steps) // 50 and rising > 20 * falling
    return rising > len(steps) / 200 and is_steady


def _counts(table: Columns, index: int, name: str) -> bool:
    if not _LIKELY_INDEX.fullmatch(name):
        return False
    if name == "x" and (index or "y" in map(_plain, table.names)):  # R calls its row names X
        return False
    steps = np.diff(_known(table, index))
    return bool(len(steps) and np.all(steps % 1 == 0) and np.mean(steps == 1) > 0.5)


def _is_epoch(table: Columns, index: int) -> bool:
    values = _known(table, index)
    return len(values) > 0 and epoch_unit(values) is not None


def _is_bare_clock(table: Columns, index: int, time_column: str | None) -> bool:
    """Whether a nameless column only ever rises, in steps that are even or jitter."""
    if index == len(table.names) - 1 or (time_column or "").lower() == "none":
        return False
    values = _known(table, index)
    steps = np.diff(values)
    if len(steps) < 4 or len(values) < 0.9 * table.rows:
        return False
    if epoch_unit(values) and _rises(table, index):
        return True
    if steps.min() <= 0:
        return False
    deviations = steps / np.median(steps) - 1
    if np.mean(np.abs(deviations) < 1e-3) > 0.5:
        return True
    # A position that keeps growing changes its speed smoothly; a clock's steps jump about.
    is_rough = np.abs(np.diff(deviations)).mean() > 0.5 * np.abs(deviations).mean()
    return bool(len(steps) >= 20 and is_rough)


def _best_clock(table: Columns, moments: list[int], clocks: list[int]) -> list[int]:
    """The column that tells the most rows apart; a date and a time of day count as one."""
    samples = {index: str(table.cells(index).drop_null()[0].as_py()) for index in moments}
    times = [index for index in moments if re.match(r"\d+:\d\d", samples[index])]
    dates = [index for index in moments if not re.search(r":(?!00(:00)?$)", samples[index])]
    choices = [[index] for index in moments + clocks]
    if times and (dates := [index for index in dates if index not in times]):
        choices.insert(0, [dates[0], times[0]])
    if len(choices) < 2:
        return choices[0] if choices else []

    def merit(choice: list[int]) -> tuple[float, bool]:
        first = table.cells(choice[-1])[:1000]
        changes = sum(
            a != b for a, b in zip(*(x.to_pylist() for x in (first, first[1:])), strict=False)
        )
        has_unit = choice[0] in moments or stated_unit(table.names[choice[0]]) is not None
        return round(changes / len(first), 1), has_unit

    return max(choices, key=merit)


def _refuse_unread_times(table: Columns, names: list[str]) -> None:
    """Leaving out a clock such as "0.04 s" as text would lose the rate and the gaps."""
    for index, name in enumerate(names):
        if _SURE_TIME.fullmatch(name) and not table.is_empty(index):
            cells = [cell for cell in table.text(index) if cell]
            if cells and cells[0][0].isdigit() and 2 * len(set(cells)) > len(cells):
                raise InputError(
                    f"{table.where}: {table.label(index)} holds {cells[0][:40]!r}, which is no "
                    "time. Write plain numbers or dates, or give --time-column none."
                )


def _named(table: Columns, wanted: str) -> int:
    names = [name.casefold() or f"column{index + 1}" for index, name in enumerate(table.names)]
    if wanted.casefold() not in names:
        raise InputError(
            f"{table.where}: --time-column {wanted!r} is not among its columns "
            f"({', '.join(names[:12])}{', ...' if len(names) > 12 else ''})."
        )
    return names.index(wanted.casefold())
