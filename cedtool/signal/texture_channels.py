"""From a table's columns to channels of one scale, safe from wild cells and dead columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.core.errors import InputError
from cedtool.core.plain_values import floats, ints
from cedtool.signal.axes import principal_axes
from cedtool.signal.table import FeatureRows

Rows = Floats | FeatureRows

_MOST_CHANNELS = 96  # wider tables are turned onto up to this many principal axes
_SAMPLED_FRAMES = 20_000
_WILD = 0.002  # the share of values at either end that does not count towards the spread
_FURTHEST = 8.0  # spreads from the mean
_GAPPY = 0.2


@dataclass(frozen=True, eq=False)
class Channels:
    """The `used` ones of `columns` columns, standardised, clipped and turned onto any `axes`."""

    columns: int
    used: Ints
    offsets: Floats
    spreads: Floats
    axes: Floats | None  # channels x used columns

    @property
    def count(self) -> int:
        return len(self.used if self.axes is None else self.axes)

    def measured(self, values: Floats) -> Bools:
        """The frames that have a value in any column."""
        if values.ndim != 2 or values.shape[1] != self.columns:
            raise InputError(f"The model needs {self.columns} columns, not {values.shape[-1]}.")
        return measured_frames(values)

    def read(self, values: Rows, start: int, end: int) -> Floats32:
        """Channels x frames, with NaN in gaps and beyond the recording."""
        signal = np.full((self.count, end - start), np.nan, np.float32)
        first = max(start, 0)
        rows = self._standardised(values[first:end])
        if self.axes is not None:
            empty = np.isnan(rows).all(axis=1)
            rows = np.nan_to_num(rows) @ self.axes.T
            rows[empty] = np.nan
        signal[:, first - start : first - start + len(rows)] = rows.T
        return signal

    def _standardised(self, values: Floats) -> Floats:
        rows = values[:, self.used]
        with np.errstate(over="ignore"):
            scaled = ((rows - self.offsets) / self.spreads).clip(-_FURTHEST, _FURTHEST)
        return np.where(np.isfinite(rows), scaled, np.nan)

    @classmethod
    def fitted(cls, recordings: Sequence[Floats]) -> Self:
        sample = _sample(recordings)
        known = (~np.isnan(sample)).sum(axis=0)
        ranked, columns = np.sort(sample, axis=0), np.arange(sample.shape[1])
        wild = np.minimum(np.ceil(_WILD * known), (known - 1) // 2).astype(int)
        low, high = ranked[wild, columns], ranked[known - 1 - wild, columns]
        used = _usable(high > low, known / len(sample))
        if not len(used):  # nothing varies: any column will do
            first = known.argmax(keepdims=True)
            return cls(len(columns), first, low[first], np.ones(1), None)
        low, span = low[used], (high - low)[used]
        shares = (sample[:, used].clip(low, high[used]) - low) / span  # no square can overflow
        offsets, spreads = low + span * np.nanmean(shares, axis=0), span * np.nanstd(shares, axis=0)
        channels = cls(len(columns), used, offsets, spreads, None)
        if len(used) <= _MOST_CHANNELS:
            return channels
        rows = np.nan_to_num(channels._standardised(sample))
        return replace(channels, axes=_turn(rows))

    @classmethod
    def from_plain(cls, stored: Any) -> Self:
        columns = int(ints(stored, "columns", low=1))
        used = ints(stored, "used", None, high=columns - 1)
        axes = None if stored["axes"] is None else floats(stored, "axes", None, len(used))
        most = np.finfo(np.float64).max
        offsets = floats(stored, "offsets", len(used), low=-most, high=most)
        spreads = floats(stored, "spreads", len(used), low=1 / most, high=most)
        return cls(columns, used, offsets, spreads, axes)


def measured_frames(values: Floats | Floats32) -> Bools:
    """The frames that have a value in any column."""
    return np.asarray(np.isfinite(values).any(axis=1))


def _sample(recordings: Sequence[Floats]) -> Floats:
    measured = [np.flatnonzero(measured_frames(one)) for one in recordings]
    if not (total := sum(map(len, measured))):
        raise InputError("No frame has a value. Check the inputs, and what is excluded from them.")
    # Steps of the golden ratio spread evenly, and keep time with no rhythm.
    keep = [np.arange(len(own)) * 0.6180339887 % 1 * total < _SAMPLED_FRAMES for own in measured]
    rows = np.vstack(
        [one[own[kept]] for one, own, kept in zip(recordings, measured, keep, strict=True)]
    )
    return np.where(np.isfinite(rows), rows, np.nan)


def _usable(varies: Bools, known: Floats) -> Ints:
    """A few columns with long gaps are left out, or their gaps would be taken for states."""
    gappy = varies & (known < 1 - _GAPPY)
    return np.flatnonzero(varies & ~gappy if 3 * gappy.sum() <= varies.sum() else varies)


def _turn(rows: Floats) -> Floats:
    """Axes x columns, scaled so that the first have a spread of 1 and the last somewhat less."""
    variances, axes = principal_axes(rows, _MOST_CHANNELS)
    # An axis with less variance than two columns is mostly their noise.
    kept = max(np.count_nonzero(variances > 2), _MOST_CHANNELS // 4)
    return np.asarray((axes / np.sqrt(variances + 1)).T[:kept])
