"""When each row of a table was recorded, and its place among even frames."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.clock import DAY_S, Clock, Offsets
from cedtool.core.errors import InputError
from cedtool.core.reading_memory import reserve
from cedtool.features.gridding import in_time_order, on_grid, place_rows
from cedtool.io.read_options import TIME_UNITS, ReadOptions
from cedtool.io.tables.columns import Columns
from cedtool.io.tables.dates import DAY_NUMBERS, from_local, read_moments, stated_offsets, unwrapped
from cedtool.io.tables.roles import Role, Roles, is_frame_name, plain
from cedtool.io.tables.stated import stated_unit
from cedtool.io.tables.value_patterns import are_whole, epoch_unit

log = logging.getLogger(__name__)

_LARGEST_TIME = 1e19
_SHORTEST_STEP = 1e-12
_COUNTER_SIZE = 2.0**32  # at which a device's clock starts again
_LONGEST_STEP_S = 0.5  # of the tools whose clocks have had several units


@dataclass(frozen=True, eq=False)
class RowTimes:
    """`values` has a time or a count for each row, or is None to go by row order.

    `unit_s` is the seconds per unit, where known. `fps` is the rate that the file or the user gave.
    """

    table: Columns
    fps: float | None
    values: Floats | None = None
    unit_s: float | None = None
    is_count: bool = False
    counts_frames: bool = False
    offsets: Offsets = ()

    def place(
        self, values: Floats, rows: Ints, fill: Callable[[Floats, Floats], None]
    ) -> tuple[Floats, Clock]:
        """`values`, which are these `rows` of the table, as even frames.

        `fill` gets the rows in order with their times, to fill in values.
        """
        if self.values is None:
            fill(values, np.arange(len(values), dtype=float))
            return values, Clock(len(values), self.fps, self.table.start_s)
        where, times = self.table.where, self.values[rows]
        if (absurd := np.abs(times) > _LARGEST_TIME).any():
            place = self.table.place(int(rows[absurd][0]))
            raise InputError(f"{where}, {place}: its time is infinite or too large. Correct it.")
        timed = ~np.isnan(times)
        if not timed.all():
            lost = np.flatnonzero(~timed & ~np.isnan(values).all(axis=1))
            if len(lost) > 0.1 * len(rows) or not timed.any():
                raise InputError(
                    f"{where}, {self.table.place(int(rows[~timed][0]))}: this row and "
                    f"{len(lost) - 1} more have no time. Fill them in, or give --time-column none."
                )
            if len(lost):
                place = self.table.place(int(rows[lost[0]]))
                log.warning("%s: %d rows with no time are left out (%s).", where, len(lost), place)
            reserve(3 * values.nbytes, where)
            values, times, rows = values[timed], times[timed], rows[timed]
        if self._fits_stated_rate(times):
            fill(values, np.arange(len(values), dtype=float))
            return values, Clock(len(values), self.fps, float(times[0] * (self.unit_s or 1)))
        if self.is_count and np.any(np.diff(times) <= 0):
            self._refuse_repeated_frames(values, times, rows)
        values, times = in_time_order(
            values, times, where, lambda row: self.table.place(int(rows[row]))
        )
        if np.any(np.diff(times) < _SHORTEST_STEP):
            raise InputError(
                f"{where}: its time column holds numbers that cannot be times. "
                "Name another --time-column, or none."
            )
        fill(values, times)
        if self.unit_s is not None:
            start_s = self.table.start_s if times[0] * self.unit_s < self.table.start_s / 2 else 0
            return on_grid(values, times * self.unit_s + start_s, where, self.fps)
        if self.is_count and np.all(times % 1 == 0) and np.abs(times).max() < 2**53:
            return self._by_count(values, times.astype(np.int64))
        grid, _ = on_grid(values, times, where)
        return grid, Clock(len(grid), self.fps)

    def _fits_stated_rate(self, times: Floats) -> bool:
        """Whether times that are coarser than the stated rate agree with a row for every frame."""
        steps = np.diff(times)
        if not (self.table.fps and self.unit_s) or steps.all() or not np.any(steps > 0):
            return False
        ahead = times * self.unit_s - np.arange(len(times)) / self.table.fps
        return bool(np.ptp(ahead) < 1.01 * self.unit_s * steps[steps > 0].min())

    def _refuse_repeated_frames(self, values: Floats, frames: Floats, rows: Ints) -> None:
        _, first, which = np.unique(frames, return_index=True, return_inverse=True)
        differs = (values != values[first[which]]) & ~np.isnan(values)
        if differs.any() or len(frames) > 1.2 * len(first):
            row = int(np.argmax(differs.any(axis=1) if differs.any() else np.diff(frames) <= 0))
            raise InputError(
                f"{self.table.where}, {self.table.place(int(rows[row]))}: frame {frames[row]:.15g} "
                "occurs twice. Add a column named individual if the rows belong to several, or "
                "give --time-column none to go by row order."
            )

    def _by_count(self, values: Floats, counts: Ints) -> tuple[Floats, Clock]:
        stride = int(np.gcd.reduce(np.diff(counts))) or 1
        grid = place_rows(values, counts // stride, self.table.where)
        if self.fps is None:
            return grid, Clock(len(grid))
        # A table of every second frame has half the video's rate. Other counters may step by 2.
        fps = self.fps / stride if self.counts_frames else self.fps
        assert self.values is not None
        base = 1 if np.nanmin(self.values) == 1 else 0
        return grid, Clock(len(grid), fps, int(counts[0] - base) / stride / fps)


def read_row_times(
    table: Columns, roles: Roles, options: ReadOptions, units: Sequence[float] = ()
) -> RowTimes:
    """From the time column if there is one, else from the frame or index column.

    `units` are those that the tool's clock may have, from the largest.
    """
    fps, given = table.fps or options.fps, TIME_UNITS.get(options.time_unit or "")
    if not roles.time:
        return _counted(table, roles, fps)
    index = roles.time[0]
    if roles.has_dates:
        times, unit_s = read_moments(table, roles.time, options)
        if unit_s is None:
            times, unit_s = _hours_or_minutes(table, index, times, given, fps)
        offsets = stated_offsets(table.cells(roles.time[-1]), times)
        return RowTimes(table, fps, times, unit_s, offsets=offsets)
    if not len(known := table.known(index)):
        return _counted(table, roles, fps)
    if not table.names[index]:
        log.info("%s: %s only ever rises, so it is the time.", table.where, table.label(index))
    if options.time_column is None and _is_scattered(known):
        raise InputError(
            f"{table.where}: {table.label(index)} goes up and down at random. Give --time-column "
            f"'{table.names[index]}' if the rows are shuffled, or else --time-column none."
        )
    times, label = table.column(index), table.label(index)
    if units:
        times = unwrapped(times, _COUNTER_SIZE, 0.9)
    unit_s = unit_of(table, index, options) or _unit_by_rate(known, fps, units)
    step = float(np.median(np.diff(np.unique(known)))) if np.ptp(known) else 0.0
    if not unit_s and units:
        unit_s = next((one for one in units if step * one < _LONGEST_STEP_S), units[-1])
    if (unit_s or DAY_S) == DAY_S and (counter := _day_counter(known, step, label, unit_s)):
        log.info("%s: %s is read as %s dates.", table.where, label, counter)
        seconds = (times - DAY_NUMBERS[counter]) * DAY_S
        seconds = seconds.round(3) if step * DAY_S > 0.1 else seconds  # days are stored roughly
        return RowTimes(table, fps, from_local(seconds, table, options.timezone), 1.0)
    timed = RowTimes(table, fps, times, unit_s or epoch_unit(known))
    return timed if timed.unit_s else _with_guessed_unit(timed, known, step, label)


def unit_of(table: Columns, index: int, options: ReadOptions) -> float | None:
    """The seconds per unit that a column's name or the user states. They must agree."""
    given, named = TIME_UNITS.get(options.time_unit or ""), stated_unit(table.names[index])
    if given and named and given != named:
        raise InputError(
            f"{table.where}: {table.label(index)} states a unit, and --time-unit "
            f"{options.time_unit} is another. Leave the option out, or rename the column."
        )
    return given or named


def _unit_by_rate(times: Floats, fps: float | None, units: Sequence[float]) -> float | None:
    """The unit in which the times have the stated rate. Several rows may share a time."""
    steps = np.diff(distinct := np.unique(times))
    if not fps or not len(steps):
        return None
    usual = float(np.median(steps))
    per_row = (usual, float(steps[steps < 10 * usual].mean()), usual * len(distinct) / len(times))
    fitting = (
        unit_s
        for step in per_row
        for unit_s in units or TIME_UNITS.values()
        if abs(step * unit_s * fps - 1) < (1e-3 if step == 1 else 0.1)  # steps of 1 may be frames
    )
    return next(fitting, None)


def _is_scattered(times: Floats) -> bool:
    """Whether times are neither in order nor, once sorted, evenly spaced, as durations are."""
    steps = np.diff(times)
    if len(times) < 20 or min(np.mean(steps < 0), np.mean(steps > 0)) < 0.25 or epoch_unit(times):
        return False
    steps = np.diff(np.unique(times))
    return bool(np.mean(np.abs(steps / np.median(steps) - 1) < 0.5) < 0.6)


def _hours_or_minutes(
    table: Columns, index: int, counts: Floats, given: float | None, fps: float | None
) -> tuple[Floats, float]:
    """Times such as `12:30`, which come as 750, and the seconds in one of those."""
    known, name = counts[~np.isnan(counts)], plain(table.names[index])
    steps = np.diff(known)
    rows_per_count = len(steps) / max(steps[steps > 0].sum(), 1)
    fitting = [unit for unit in (1.0, 60.0) if fps and 0.5 < fps * unit / rows_per_count < 2]
    if given or fitting:
        unit_s = given or fitting[0]
    elif re.search(r"\bhh? mm?\b|\bday\b", name):
        unit_s = 60.0
    elif known.max() > 24 * 60 or re.search(r"\b(mm?|min) (ss?|sec)\b|video|elapsed", name):
        unit_s = 1.0
    elif known[0] >= 60 or known.max() >= 23 * 60:  # a stopwatch would start near 0
        unit_s = 60.0
        log.info(
            "%s: %s holds times of day. For minutes and seconds, give --time-unit s.",
            table.where,
            table.label(index),
        )
    else:
        raise InputError(
            f"{table.where}: a time such as 00:30 in {table.label(index)} may count minutes or "
            "seconds. Give --time-unit min or --time-unit s."
        )
    return unwrapped(counts, 60 * (24 if unit_s == 60 else 60)), unit_s


def _counted(table: Columns, roles: Roles, fps: float | None) -> RowTimes:
    has_sub_frames = "sub frame" in map(plain, table.names)  # samples within each frame
    if roles.counter is None or has_sub_frames:
        return RowTimes(table, fps)
    counts = table.column(roles.counter)
    counts_frames = (
        is_frame_name(table.names[roles.counter]) or roles.of[roles.counter].kind == "frame"
    )
    known = np.abs(counts) < _LARGEST_TIME  # others are refused when the rows are placed
    steps, size = np.diff(counts[known]), 2 ** int(counts[known].max(initial=0)).bit_length()
    ahead = steps % float(size)
    if size >= 16 and np.any(steps < 0) and np.all((ahead > 0) & (ahead < size / 8)):
        # It wraps around at a power of two, and still shows which rows were lost.
        counts[known] += float(size) * np.cumsum(np.r_[0, steps < 0])
    # An index that was shuffled or restarted says nothing about time.
    elif not counts_frames and not np.all(steps > 0):
        return RowTimes(table, fps)
    roles.of[roles.counter] = Role("frame", roles.of[roles.counter].reason)
    return RowTimes(table, fps, counts, is_count=True, counts_frames=counts_frames)


def _with_guessed_unit(timed: RowTimes, known: Floats, step: float, label: str) -> RowTimes:
    """With no rate, steps of up to 1 are seconds. Larger ones could be any unit."""
    where, fps = timed.table.where, timed.fps
    if fps and step and not are_whole(known):
        raise InputError(
            f"{where}: {label} steps by {step:g}, which in no unit is the stated rate of {fps:g} "
            "Hz. Give --time-unit to go by that column, or --time-column none to go by the rate."
        )
    if fps and step == 1 and len(np.unique(known)) == len(known):
        log.info("%s: %s counts frames, at the stated rate.", where, label)
        return replace(timed, is_count=True)
    if step <= 1 and not (fps and step):
        if step == 1:
            log.info("%s: %s is read as seconds (--time-unit).", where, label)
        return replace(timed, unit_s=1.0)
    outcome = "the stated rate counts, though it fits no unit" if fps else "the rate is unknown"
    log.warning(
        f"{where}: {label} steps by {step:g} with no unit, so {outcome}. "
        "Give --time-unit s, ms, us or ns."
    )
    return timed


def _day_counter(times: Floats, step: float, label: str, unit_s: float | None) -> str | None:
    """Whose numbers of days these are, from 1995 to 2064, unless they are more likely seconds."""
    round_steps = np.array([2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600])
    is_usual = 0 < step * DAY_S < 1.5 or np.abs(step * DAY_S / round_steps - 1).min() < 0.01
    fitting = (name for name, zero in DAY_NUMBERS.items() if 9400 < times.min() - zero < 34_400)
    return next(fitting, None) if unit_s or is_usual or "dat" in label.lower() else None
