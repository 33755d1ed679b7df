"""When each row of a table was recorded, and its place among even frames."""

import logging
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.core.read_options import TIME_UNITS, ReadOptions
from cedtool.features.gridding import in_time_order, on_grid, place_rows
from cedtool.formats.column_roles import Roles, epoch_unit, is_frame_name, stated_unit
from cedtool.formats.columns import Columns
from cedtool.formats.dates import read_moments

log = logging.getLogger(__name__)

_LARGEST_TIME = 1e19
_SHORTEST_STEP = 1e-12
_SERIAL_OF_1970 = 25569


@dataclass(frozen=True, eq=False)
class RowTimes:
    """`values` has a time or a count for each row, or is None to go by row order.

    `unit_s` is the seconds per unit, where known. `fps` is the rate that the user gave.
    """

    table: Columns
    fps: float | None
    values: Floats | None = None
    unit_s: float | None = None
    is_count: bool = False
    counts_frames: bool = False

    def place(self, values: Floats, rows: Ints) -> tuple[Floats, Clock]:
        """`values`, which are these `rows` of the table, as even frames."""
        if self.values is None:
            return values, Clock(len(values), self.fps)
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
            values, times, rows = values[timed], times[timed], rows[timed]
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
        if self.unit_s is not None:
            return on_grid(values, times * self.unit_s, where, self.fps)
        if self.is_count and np.all(times % 1 == 0) and np.abs(times).max() < 2**53:
            return self._by_count(values, times.astype(np.int64))
        grid, _ = on_grid(values, times, where)
        return grid, Clock(len(grid), self.fps)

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
        # Every second frame of a video is half its rate; every second index says nothing.
        fps = self.fps / stride if self.counts_frames else self.fps
        assert self.values is not None
        base = 1 if np.nanmin(self.values) == 1 else 0
        return grid, Clock(len(grid), fps, int(counts[0] - base) / stride / fps)


def read_row_times(table: Columns, roles: Roles, options: ReadOptions) -> RowTimes:
    """From the time column if there is one, else from the frame or index column."""
    by_count = _counted(table, roles, options.get("fps"))
    if not roles.time:
        return by_count
    index = roles.time[0]
    if len(roles.time) == 1 and table.is_numeric(index):
        times, unit_s = table.numbers([index])[:, 0], stated_unit(table.names[index])
    else:
        times, unit_s = read_moments(table, roles.time, options)
    known = times[np.isfinite(times)]
    if not len(known):
        return by_count
    if not table.names[index] and table.is_numeric(index):
        log.info("%s: %s only ever rises, so it is the time.", table.where, table.label(index))
    timed = RowTimes(table, options.get("fps"), times)
    if given := options.get("time_unit"):
        return replace(timed, unit_s=TIME_UNITS[given])
    if unit_s := unit_s or epoch_unit(known):
        return replace(timed, unit_s=unit_s)
    return _with_guessed_unit(timed, known, table.label(index))


def _counted(table: Columns, roles: Roles, fps: float | None) -> RowTimes:
    if roles.counter is None:
        return RowTimes(table, fps)
    counts = table.numbers([roles.counter])[:, 0]
    counts_frames = is_frame_name(table.names[roles.counter])
    # An index that was shuffled, restarted or wrapped around says nothing about time.
    if not counts_frames and not np.all(np.diff(counts[~np.isnan(counts)]) > 0):
        return RowTimes(table, fps)
    return RowTimes(table, fps, counts, is_count=True, counts_frames=counts_frames)


def _with_guessed_unit(timed: RowTimes, known: Floats, label: str) -> RowTimes:
    """Steps of up to 1 are seconds. Larger ones could be any unit, unless the rate tells."""
    distinct = np.unique(known)
    step = float(np.median(np.diff(distinct))) if len(distinct) > 1 else 0.0
    if timed.fps:
        for unit_s in (1.0, 1e-3, 1e-6, 1e-9):
            if abs(step * unit_s * timed.fps - 1) < 0.1:
                return replace(timed, unit_s=unit_s)
        if step == 1 and len(distinct) == len(known):
            log.info("%s: %s counts frames, at the rate of --fps.", timed.table.where, label)
            return replace(timed, is_count=True)
    if _are_spreadsheet_dates(distinct, label):
        log.info("%s: %s is read as a spreadsheet's dates.", timed.table.where, label)
        milliseconds = np.rint((cast("Floats", timed.values) - _SERIAL_OF_1970) * 86_400_000)
        return replace(timed, values=milliseconds, unit_s=1e-3)
    if step <= 1:
        return replace(timed, unit_s=1.0)
    log.warning(
        "%s: %s steps by %g with no unit, so %s. Give --time-unit s, ms, us or ns.",
        timed.table.where,
        label,
        step,
        "--fps sets the rate, though it fits no unit" if timed.fps else "the rate is unknown",
    )
    return timed


def _are_spreadsheet_dates(times: Floats, label: str) -> bool:
    """Days since 1900, from 1995 to 2064, rather than seconds since midnight."""
    if len(times) < 2 or not 35_000 < times[0] < 60_000:
        return False
    step_s = float(np.median(np.diff(times))) * 86400
    round_steps = np.array([2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600])
    return "dat" in label.lower() or step_s < 1.5 or np.abs(step_s / round_steps - 1).min() < 0.01
