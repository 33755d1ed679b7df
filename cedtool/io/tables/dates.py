"""Dates and times of day as seconds: since 1970 in UTC, or since midnight with no date."""

import logging
import re
from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow as pa

from cedtool.core.arrays import Floats
from cedtool.core.clock import DAY_S, Offsets, offsets_of, zone_named
from cedtool.core.errors import InputError
from cedtool.io.files import refusing
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.columns import Columns

log = logging.getLogger(__name__)

# What 1 January 1970 is called by those who count days.
DAY_NUMBERS = {"a spreadsheet's": 25569, "MATLAB's": 719529, "Julian": 2440587.5}

_HOUR_S = 3600.0
_AUTUMNS = (2, 3, 4, 5, 9, 10, 11)  # the months in which summer time ends, south and north
_TICKS_PER_S = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_PARTS = (
    r"(?i)^(?P<date>.*?)[t, ]*(?:(?P<first>\d+):(?P<second>\d\d)(?::(?P<third>\d\d))?"
    r"(?:[.,:](?P<fraction>\d+))? ?(?P<half>[ap]m)?"
    r" ?(?P<zone>z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_h>\d\d):?(?P<zone_m>\d\d)?)?)?$"
)
_OFFSET = r":[\d.,]+ ?(?:UTC|GMT)?(?P<hours>[-+]\d\d):?(?P<minutes>\d\d)?$"
_COMPACT_DATE = re.compile(
    r"(?i)(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
    r"([t _-]?([01]\d|2[0-3])(:?[0-5]\d(:?[0-5]\d(\d{3}|\.\d+)?)?)?z?)?"
)


def is_compact_date(table: Columns, index: int) -> bool:
    """Whether a column holds dates such as 20240131, 20240131140500 or 20240131T140500."""
    cells = table.cells(index)[:200].to_pylist()
    texts = [f"{cell:.0f}" if isinstance(cell, float) else str(cell) for cell in cells if cell]
    texts = [re.sub(r"\W(?=\d{3}\b)", "", text) for text in texts]  # grouped as thousands
    return sum(bool(_COMPACT_DATE.fullmatch(text)) for text in texts) > 0.9 * len(texts)


def are_clock_digits(values: Floats) -> bool:
    """Whether numbers are times without colons: 140559 and 140600 are then one step apart."""
    if len(values) < 3 or values.min() < 0 or values.max() >= 240_000:
        return False
    hours, minutes, seconds = values // 10_000, values // 100 % 100, values % 100
    if max(minutes.max(), seconds.max()) >= 60:
        return False
    as_times, as_numbers = np.diff(_HOUR_S * hours + 60 * minutes + seconds), np.diff(values)
    usual = np.median(as_times[as_times > 0]) if as_times.max() > 0 else 0
    leaps = as_numbers > 1.5 * np.median(as_numbers[as_numbers > 0]) if usual else False
    return bool(np.any(leaps & (as_times <= 1.5 * usual)))


def read_moments(
    table: Columns, indices: list[int], options: ReadOptions
) -> tuple[Floats, float | None]:
    """The time of each row, from one column or from the parts in several; NaN if empty.

    Also returns the seconds per unit: 1, or None for `12:30`, which may be hours or minutes.
    """
    if len(indices) > 2:
        return from_local(_from_calendar(table, indices), table, options.timezone), 1.0
    cells = _spelled_out(table, indices[0])
    if len(indices) > 1:
        import pyarrow.compute as pc

        day, clock = (one.cast("string") for one in (cells, _spelled_out(table, indices[1])))
        day = pc.replace_substring_regex(day, r"[ T]00:00:00[.0]*$", "")
        cells = pc.binary_join_element_wise(day, clock, " ")
    if not pa.types.is_temporal(cells.type):
        cells = _from_iso(cells)
    if pa.types.is_temporal(cells.type):
        cells = cells.cast(pa.timestamp("s")) if pa.types.is_date(cells.type) else cells
        seconds = _seconds(cells)
        has_date = pa.types.is_timestamp(cells.type)
        is_local = has_date and cells.type.tz is None
    else:
        seconds, has_date, is_local, is_clear = _from_text(cells, table, indices[0], options)
        if not is_clear:
            return seconds, None
    if not has_date:
        seconds = unwrapped(seconds, DAY_S)
    return from_local(seconds, table, options.timezone) if is_local else seconds, 1.0


def unwrapped(times: Floats, turn: float, fall: float = 0.75) -> Floats:
    """In place, the times of a clock that starts again, as it shows by the `fall` of a `turn`."""
    known = np.isfinite(times)
    times[known] += turn * np.cumsum(np.diff(times[known], prepend=-np.inf) < -fall * turn)
    return times


def stated_offsets(cells: pa.ChunkedArray, moments: Floats) -> Offsets:
    """Of times that name their zone, or end like `+01:00`. `moments` are the same times as read."""
    is_zoned = pa.types.is_timestamp(cells.type) and cells.type.tz
    if not (is_zoned or any(re.search(_OFFSET, str(one)) for one in cells[:20].to_pylist())):
        return ()
    import pyarrow.compute as pc

    if is_zoned:
        return offsets_of(moments, np.rint(_seconds(pc.local_timestamp(cells)) - moments))
    parts = pc.extract_regex(cells.cast("string"), _OFFSET).combine_chunks().flatten()
    hours, minutes = (
        pc.utf8_lpad(part, 1, "0").cast("float64").to_numpy(zero_copy_only=False) for part in parts
    )
    return offsets_of(moments, _HOUR_S * hours + np.copysign(60 * minutes, hours))


def names_zone(text: str) -> bool:
    parts = re.match(_PARTS, text[:60])
    return bool(parts and (parts["zone"] or parts["sign"]))


def stated_moment(text: str, order: str = "dmy") -> float:
    """The seconds since 1970 of a date and time above a table; 0 if it is none."""
    parts = re.match(_PARTS, text[:60].strip())
    if not parts or np.isnan(day := _day(parts["date"], order)):
        return 0.0
    hours, minutes, seconds = (int(parts[name] or 0) for name in ("first", "second", "third"))
    hours = hours % 12 + 12 * (parts["half"].lower() == "pm") if parts["half"] else hours
    return DAY_S * day + _HOUR_S * hours + 60 * minutes + seconds


def _spelled_out(table: Columns, index: int) -> pa.ChunkedArray:
    """A column's cells, with the separators that compact dates and times leave out."""
    cells, is_date = table.cells(index), is_compact_date(table, index)
    if not is_date and not table.is_numeric(index):
        return cells
    import pyarrow.compute as pc

    if is_date:
        digits = cells.cast("int64", safe=False) if pa.types.is_floating(cells.type) else cells
        digits = pc.replace_substring_regex(digits.cast("string"), r"[^0-9Zz]", "")
        digits = pc.replace_substring_regex(digits, r"^(\d+)([Zz]?)$", r"\10000000000\2")
        parts = r"^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d{3,6})\d*"
        return pc.replace_substring_regex(digits, parts, r"\1-\2-\3 \4:\5:\6.\7")
    values = table.column(index)
    is_short = np.nanmax(values) < 6000 and not np.nansum(values % 1)
    scaled = pa.chunked_array([pa.array(np.rint(values * 1000), from_pandas=True)])
    digits = pc.utf8_lpad(scaled.cast("int64").cast("string"), 9, "0")
    spelling = r"\2:\3" if is_short else r"\1:\2:\3.\4"
    return pc.replace_substring_regex(digits, r"(\d\d)(\d\d)(\d\d)(\d{3})", spelling)


def _from_calendar(table: Columns, indices: list[int]) -> Floats:
    """From columns of year, month, day, and perhaps hour, minute and second."""
    parts = table.numbers(indices)
    year, month, day, *clock = np.nan_to_num(parts, nan=1).T
    wrong = (np.abs(year) > 9999) | (month < 1) | (month > 12) | (day < 1) | (day > 31)
    table.refuse(wrong, "its year, month and day are no date. Correct it.")
    months = (12 * (year - 1970) + month - 1).astype(np.int64).astype("datetime64[M]")
    seconds = DAY_S * (months.astype("datetime64[D]").astype(np.int64) + day - 1)
    seconds += sum(part * size for part, size in zip(clock, (_HOUR_S, 60, 1), strict=False))
    return np.where(np.isnan(parts).any(axis=1), np.nan, seconds)


def _from_iso(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            cells[:20].cast(pa.timestamp("ns", zone))  # a trial, as failing on all is slow
            return cells.cast(pa.timestamp("ns", zone))
    return cells


def _seconds(cells: pa.ChunkedArray) -> Floats:
    ticks = cells.cast("int64" if cells.type.bit_width == 64 else "int32")
    whole, rest = np.divmod(ticks.fill_null(0).to_numpy(), _TICKS_PER_S[cells.type.unit])
    seconds = whole + rest / _TICKS_PER_S[cells.type.unit]
    return np.where(ticks.is_null().to_numpy(), np.nan, seconds)


def _from_text(
    cells: pa.ChunkedArray, table: Columns, index: int, options: ReadOptions
) -> tuple[Floats, bool, bool, bool]:
    """Seconds, and whether they have dates, are local times, and have a clear unit."""
    import pyarrow.compute as pc

    is_empty = cells.is_null().to_numpy()
    parts = pc.extract_regex(cells.fill_null(""), _PARTS).combine_chunks()

    def given(name: str) -> Floats:
        return np.asarray(pc.utf8_length(parts.field(name)).to_numpy())

    def number(name: str) -> Floats:
        return np.asarray(pc.utf8_lpad(parts.field(name), 1, "0").cast("float64").to_numpy())

    def equals(name: str, text: str) -> Floats:
        return np.asarray(pc.equal(pc.utf8_lower(parts.field(name)), text).cast("int8").to_numpy())

    dates = parts.field("date").dictionary_encode()
    spellings = dates.dictionary.to_pylist()
    has_date = any(re.search(r"\d", one) and "day" not in one[-4:] for one in spellings)
    days = _days(spellings, has_date, table.where, options)[dates.indices.to_numpy()]
    wrong = ~is_empty & (np.isnan(days) | (number("second") > 59) | (number("third") > 60))
    if wrong.any():
        row = int(np.argmax(wrong))
        raise InputError(
            f"{table.where}, {table.place(row)}: {cells[row].as_py()[:40]!r} in "
            f"{table.label(index)} is not a date or time. Write it like 2024-01-31 14:05:00."
        )
    first, fraction = number("first"), number("fraction") / 10.0 ** given("fraction")
    first = np.where(given("half"), first % 12 + 12 * equals("half", "pm"), first)
    has_hours = has_date or given("third").any() or given("half").any()
    if not has_hours:
        minutes = np.where(is_empty, np.nan, 60 * first + number("second") + fraction)
        return minutes, False, False, bool(given("fraction").any())
    offset = (1 - 2.0 * equals("sign", "-")) * (_HOUR_S * number("zone_h") + 60 * number("zone_m"))
    clock = _HOUR_S * first + 60 * number("second") + number("third") + fraction
    seconds = np.where(is_empty, np.nan, DAY_S * days + clock - offset)
    return seconds, has_date, has_date and not (given("sign").any() or given("zone").any()), True


def _days(spellings: list[str], has_date: bool, where: str, options: ReadOptions) -> Floats:
    """Days since 1970 for each distinct spelling, in order of appearance; NaN if it is no date."""
    if not has_date:  # nothing, or pandas' "3 days"
        counts = (re.fullmatch(r"(?:(\d{1,6}) days?)?", spelling) for spelling in spellings)
        return np.array([float(count[1] or 0) if count else np.nan for count in counts])
    readings = {
        order: np.array([_day(one, order) for one in spellings]) for order in ("dmy", "mdy")
    }
    if order := options.date_order:
        return readings[order]
    day_first, month_first = readings.values()
    failures = [int(np.isnan(days).sum()) for days in readings.values()]
    if failures[0] != failures[1]:
        return day_first if failures[0] < failures[1] else month_first
    if np.array_equal(day_first, month_first, equal_nan=True) or "." in max(spellings):
        return day_first
    for order, days in readings.items():
        steps = np.abs(np.diff(days[~np.isnan(days)]))
        if len(steps) and np.all(steps == 1):
            log.info("%s: dates are read as %s, which makes the days consecutive.", where, order)
            return days
    example = spellings[int(np.nanargmax(np.abs(day_first - month_first)))]
    raise InputError(
        f"{where}: the date {example} may have the day or the month first. "
        "Give --date-order dmy or --date-order mdy."
    )


def _day(spelling: str, order: str) -> float:
    words = re.findall(r"[a-z]+|[0-9]+", spelling.lower())
    numbers = [word for word in words if word.isdigit()]
    named = [_MONTHS.index(word[:3]) + 1 for word in words if word[:3] in _MONTHS]
    if len(numbers) == 1 and len(numbers[0]) == 8:
        numbers = [numbers[0][:4], numbers[0][4:6], numbers[0][6:]]
    if len(numbers) + len(named) != 3 or len(named) > 1 or max(map(len, numbers)) > 4:
        return np.nan
    is_year_first = len(numbers[0]) == 4
    year, rest = (numbers[0], numbers[1:]) if is_year_first else (numbers[-1], numbers[:-1])
    month, day = [*named, *map(int, rest)]
    if not named and not is_year_first and order == "dmy":
        month, day = day, month
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    try:
        return (date(century + int(year), month, day) - date(1970, 1, 1)).days
    except ValueError:
        return np.nan


def from_local(seconds: Floats, table: Columns, zone: str | None) -> Floats:
    """Wall-clock times as UTC. With no `zone` they are taken as they stand."""
    if zone is None:
        steps = np.diff(seconds)
        is_night = seconds[1:] % DAY_S < 4 * _HOUR_S
        set_back = np.flatnonzero((steps >= -_HOUR_S) & (steps <= -_HOUR_S / 2) & is_night)
        months = seconds[set_back].astype("datetime64[s]").astype("datetime64[M]").astype(int) % 12
        set_back = set_back[np.isin(months + 1, _AUTUMNS)]
        if len(set_back) and np.mean(steps < 0) < 0.1:
            raise InputError(
                f"{table.where}, {table.place(int(set_back[0]) + 1)}: the clock goes back an hour, "
                "as at the end of summer time. Name its zone, like --timezone Europe/London."
            )
    return in_zone(seconds, zone, table.where)


def in_zone(seconds: Floats, zone: str | None, where: object) -> Floats:
    if zone is None:
        return seconds
    import pandas as pd

    rules, known = zone_named(zone), ~np.isnan(seconds)
    local = pd.DatetimeIndex(np.rint(seconds[known] * 1e6).astype("datetime64[us]"))
    fault = f"its times do not fit the clock changes of {zone} ({{error}}). Check --timezone."
    with refusing(where, fault, ValueError):
        offsets = local - local.tz_localize(rules, ambiguous="infer").tz_convert(None)
    seconds[known] -= offsets.total_seconds().to_numpy()
    return seconds
