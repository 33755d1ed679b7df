"""Missing data: counting it, bridging it, and averaging around it."""

from typing import Any

import numpy as np

from cedtool.core.arrays import Floats, Ints

DEFAULT_GAP_S = 0.25
DEFAULT_GAP_FRAMES = 2
_SLOW_REACH = 3  # of a slow column's longer steps, so that a few of its samples may be lost


def default_gap(fps: float | None) -> int:
    """The longest gap, in frames, that is bridged unless the user says otherwise."""
    return max(DEFAULT_GAP_FRAMES, int(DEFAULT_GAP_S * (fps or 0)))


def count_missing_frames(values: Floats) -> int:
    """The frames that lack a value, not counting columns that never have one."""
    missing = np.isnan(values)
    return int(missing[:, ~missing.all(axis=0)].any(axis=1).sum())


def mean_of_known(series: Any, axis: int) -> Any:
    """Of the finite values; NaN, and no warning, where there is none."""
    rows = np.moveaxis(series, axis, 0).copy()  # numpy sums slowly along a short inner axis
    known = np.isfinite(rows)
    with np.errstate(invalid="ignore"):
        return np.where(known, rows, 0).sum(axis=0) / known.sum(axis=0)


def interpolated(series: Floats) -> Floats:
    """Frames x anything, with NaN filled in along time. A series with no value stays NaN."""
    filled = series.reshape(len(series), -1).copy()
    missing = np.isnan(filled)
    for column in np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0)):
        gaps, seen = np.flatnonzero(missing[:, column]), np.flatnonzero(~missing[:, column])
        filled[gaps, column] = np.interp(gaps, seen, filled[seen, column])
    return filled.reshape(series.shape)


def bridge_gaps(values: Floats, longest: int, *, slow_columns: bool = False) -> Floats:
    """Fill each column's gaps of up to `longest` frames with a straight line.

    Longer gaps, and those at either end, stay missing. With nothing to fill, returns `values`.
    With `slow_columns`, a column that is sampled evenly but less often has no gaps for that.
    """
    missing = np.isnan(values)
    bridged = values
    for column in np.flatnonzero(missing.any(axis=0)) if longest else ():
        known = np.flatnonzero(~missing[:, column])
        absent = np.flatnonzero(missing[:, column])
        after = np.searchsorted(known, absent)
        inside = (after > 0) & (after < len(known))
        absent, after = absent[inside], after[inside]
        own = max(longest, _even_gap(known)) if slow_columns else longest
        short = absent[known[after] - known[after - 1] - 1 <= own]
        if len(short):
            bridged = values.copy() if bridged is values else bridged
            bridged[short, column] = np.interp(short, known, values[known, column])
    return bridged


def fill_slow_columns(values: Floats, times: Floats) -> list[int]:
    """Fill in, in place, the columns that most rows skip, and give their positions.

    A row gets a value on the line between the samples around it, or the first or last sample,
    unless it is far from any: a sensor that has stopped stays missing.
    """
    missing = np.isnan(values)
    if not missing.any():
        return []
    rows, slow = np.flatnonzero(~missing.all(axis=1)), []
    for column in np.flatnonzero(missing.any(axis=0)).tolist():
        is_known = ~missing[rows, column]
        places = np.flatnonzero(is_known)
        if not 0 < len(places) < len(rows) or (len(places) > 1 and np.median(np.diff(places)) < 2):
            continue
        known, absent = rows[is_known], rows[~is_known]
        if len(known) > 1:
            around = np.pad(times[known], 1, constant_values=(-np.inf, np.inf))
            after = np.searchsorted(around, times[absent])
            away = np.minimum(around[after] - times[absent], times[absent] - around[after - 1])
            absent = absent[
                away <= _SLOW_REACH * np.quantile(np.diff(times[known]), 0.9, method="lower")
            ]
        values[absent, column] = np.interp(times[absent], times[known], values[known, column])
        slow.append(column)
    return slow


def _even_gap(known: Ints) -> float:
    """The longest gap that an even rhythm of the `known` frames explains; 0 with no rhythm."""
    if len(known) < 10:
        return 0
    steps = np.diff(known)
    usual = float(np.median(steps))
    return 1.25 * usual - 1 if np.mean(np.abs(steps - usual) <= usual / 4) > 0.8 else 0
