"""From a recording's columns to a few principal axes, whoever or whatever sensor recorded it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.signal.calibration import anchors_of, calibrated
from cedtool.signal.column_scales import fit_scaling
from cedtool.signal.faults import tame_limits, usable_columns
from cedtool.signal.table import Table

Projected = tuple[Floats32, Bools]
"""The measured frames on the axes, and which frames of the recording those are."""

_CONTEXT = 8  # frames, by which wild cells and gains are judged before any length is known
_ERROR_CODE = 10  # times the width of a column's limits, beyond those limits
_MOST_AXES = 12
_FITTED_FRAMES = 20_000
_WIDEST = 512  # with more columns than this, the axes come from as many frames
_GOLDEN = 0.6180339887498949


@dataclass(frozen=True, eq=False)
class Scaling:
    """The `used` of `width` columns are calibrated to the `anchors`, less `centre`, times `axes`.

    Equal `units` share a scale, and -1 is an unknown unit. There are no anchors if all the fitted
    recordings were short.
    """

    width: int
    used: Ints
    units: Ints
    anchors: Floats
    centre: Floats
    axes: Floats

    @classmethod
    def fit(
        cls, recordings: Sequence[Floats], units: Sequence[str]
    ) -> tuple["Scaling", list[Projected]]:
        """Also the recordings, as `apply` gives them. The last is the model for the others."""
        used = _used_columns(recordings)
        names, codes = np.unique(
            np.array(["", *units])[np.append(0, used + 1)], return_inverse=True
        )
        nothing = np.zeros(len(used))
        scaling = cls(
            len(units), used, codes[1:] - 1, np.empty((2, 0, len(used))), nothing, np.zeros((0, 1))
        )
        if not len(used):
            return scaling, [scaling.apply(values) for values in recordings]
        tables = [_cleaned(values, used, nothing) for values in recordings]
        if (anchors := anchors_of(tables[-1], _CONTEXT)) is not None:
            scaling = replace(scaling, anchors=anchors)
        tables = [scaling._calibrated(table) for table in tables]
        share = _FITTED_FRAMES / max(sum(int(table.present.sum()) for table in tables), 1)
        rows = np.vstack([table[_spread_evenly(table.present, share)] for table in tables])
        centre, scales = fit_scaling([Table.of(rows)], names[codes[1:]].tolist(), "group")
        axes = _principal_axes((rows - centre) / scales) / scales[:, None]
        scaling = replace(scaling, centre=centre, axes=axes)
        return scaling, [scaling._projected(table) for table in tables]

    def apply(self, values: Floats) -> Projected:
        if not len(self.used) or not len(values):
            return np.empty((0, self.axes.shape[1]), np.float32), np.zeros(len(values), bool)
        return self._projected(self._calibrated(_cleaned(values, self.used, self.centre)))

    def _calibrated(self, table: Table) -> Table:
        if not self.anchors.size:
            return table
        units = [str(code) if code >= 0 else "" for code in self.units]
        return calibrated(table, self.anchors, units, _CONTEXT)

    def _projected(self, table: Table) -> Projected:
        parts = [
            ((rows - self.centre) @ self.axes).astype(np.float32) for rows in table.present_rows()
        ]
        return np.vstack([np.empty((0, self.axes.shape[1]), np.float32), *parts]), table.present


def _used_columns(recordings: Sequence[Floats]) -> Ints:
    """Those that seldom drop out, and that differ from their usual value in more than two cells."""
    measured = [values for values in recordings if np.isfinite(values).any()]
    if not measured:
        return np.empty(0, np.int64)
    some = np.vstack([values[:: len(values) // 64 + 1] for values in measured])
    some = np.sort(some, axis=0)  # NaN comes last
    usual = some[(~np.isnan(some)).sum(axis=0) // 2, np.arange(some.shape[1])]
    others = sum(((values != usual) & np.isfinite(values)).sum(axis=0) for values in measured)
    return np.flatnonzero(usable_columns(measured) & (others > 2))


def _cleaned(values: Floats, used: Ints, fallback: Floats) -> Table:
    """A frame with half of its columns is measured, and the others are filled in.

    Cells far outside a column's range are clipped, and error codes count as missing.
    """
    if not len(values):
        return Table(values, used, np.zeros(0, bool))
    known = np.isfinite(values)[:, used]
    present = 2 * known.sum(axis=1) >= len(used)
    limits = tame_limits(values, _CONTEXT)
    if limits is None and known[present].all():
        return Table(values, used, present)
    values = np.array(values[:, used], float)
    for k, column in enumerate(values.T):
        low, high = (-np.inf, np.inf) if limits is None else limits[:, used[k]]
        margin = _ERROR_CODE * (high - low)
        is_known = known[:, k] & (low - margin <= column) & (column <= high + margin)
        frames, gaps = np.flatnonzero(is_known), np.flatnonzero(~is_known)
        column.clip(low, high, out=column)
        column[gaps] = np.interp(gaps, frames, column[frames]) if len(frames) else fallback[k]
    return Table(values, np.arange(len(used)), present)


def _spread_evenly(present: Bools, share: float) -> Ints:
    """A share of the frames, at golden-ratio intervals so that no rhythm is in step with them."""
    return np.flatnonzero(present & (np.arange(len(present)) * _GOLDEN % 1 < share))


def _principal_axes(rows: Floats) -> Floats:
    """Columns x axes, largest first, scaled to a total variance of 1."""
    if rows.shape[1] > _WIDEST:
        axes = np.linalg.svd(rows[:: len(rows) // _WIDEST + 1], full_matrices=False)[2].T
    else:
        axes = np.linalg.eigh(rows.T @ rows)[1][:, ::-1]
    axes = axes[:, :_MOST_AXES]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    variances = ((rows @ axes) ** 2).mean(axis=0)
    return np.asarray(axes[:, variances >= 1e-9 * variances[0]] / np.sqrt(variances.sum() + 1e-12))
