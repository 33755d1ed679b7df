"""From a recording's columns to a few principal axes, unharmed by wild cells and dead columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32

_MOST_AXES = 12
_FITTED_FRAMES = 20_000
_WIDEST = 512  # with more columns than this, the axes come from as many frames
_WILD_BRIEFLY, _WILD = 10, 1000  # in ranges of the column, beyond that range
_MOST_MISSING = 0.1  # of a recording's frames, in a column that is used


@dataclass(frozen=True, eq=False)
class Scaling:
    """A frame becomes `(frame - centre) @ axes`. Columns that are not used have rows of 0."""

    centre: Floats
    axes: Floats

    @classmethod
    def fit(cls, tables: Sequence[Floats], units: Sequence[str]) -> "Scaling":
        """Columns of one unit share a scale. Those of unit "" go half-way to their own."""
        stride = -(-sum(map(len, tables)) // _FITTED_FRAMES) or 1
        present = [measured(table) for table in tables]
        picks = [_spread_evenly(own, stride) for own in present]
        rows = np.empty((sum(own.sum() for own in picks), len(units)))
        missing = np.zeros(len(units))
        for k in range(len(units)):
            columns = [_tamed(table[:, k]) for table in tables]
            rows[:, k] = np.concatenate([one[own] for one, own in zip(columns, picks, strict=True)])
            shares = [
                np.isnan(one[own]).mean()
                for one, own in zip(columns, present, strict=True)
                if own.any()
            ]
            missing[k] = max(shares, default=1)
        known = ~np.isnan(rows)
        size = np.abs(rows).max(axis=0, where=known, initial=1e-300)  # squares must not overflow
        rows = np.where(known, rows / size, 0)
        counts = known.sum(axis=0).clip(1)
        centre = rows.sum(axis=0) / counts
        rows = np.where(known, rows - centre, 0)
        spreads = np.sqrt((rows**2).sum(axis=0) / counts)
        used = (spreads > 1e-12) & (missing <= max(_MOST_MISSING, np.median(missing)))
        axes = np.zeros((len(units), 1))
        if used.any():
            scales = _scales((spreads * size)[used], np.array(units)[used])
            principal = _principal_axes(rows[:, used] * (size[used] / scales))
            axes = np.zeros((len(units), principal.shape[1]))
            axes[used] = principal / scales[:, None]
        return cls(centre * size, axes)

    def apply(self, table: Floats) -> tuple[Floats32, Bools]:
        """The frames on the axes, and which of them were measured."""
        used = np.flatnonzero(self.axes.any(axis=1))
        present = measured(table if len(used) in (0, len(self.axes)) else table[:, used])
        values = np.zeros((len(table), self.axes.shape[1]), np.float32)
        for group in np.array_split(used, len(used) // 8 + 1):  # to spare memory
            columns = np.empty((len(group), len(table)))
            for row, k in zip(columns, group, strict=True):
                row[:] = _bridged(_tamed(table[:, k]) - self.centre[k])
            values += columns.T @ self.axes[group]
        return values, present


def measured(table: Floats) -> Bools:
    """The frames that have a value in at least half of the columns that ever have one."""
    finite = np.isfinite(table)
    return np.asarray(2 * finite.sum(axis=1) >= max(finite.any(axis=0).sum(), 1))


def _spread_evenly(present: Bools, stride: int) -> Bools:
    """One frame in `stride`, at golden-ratio intervals so that no rhythm is in step with them."""
    return np.asarray(present & (np.arange(len(present)) * 0.6180339887498949 % 1 * stride < 1))


def _tamed(column: Floats) -> Floats:
    """The column with NaN for error codes: values far outside all that lasts three frames."""
    column = np.array(column, float)
    finite = np.isfinite(column)
    values = column if finite.all() else column[finite]
    if len(values) >= 8:
        triples = values[:-2], values[1:-1], values[2:]
        lasting = np.maximum.reduce(triples).min(), np.minimum.reduce(triples).max()
        some = np.sort(values[:: len(values) // 1024 + 1])
        usual = some[len(some) // 20], some[-1 - len(some) // 20]
        for (low, high), times in ((lasting, _WILD_BRIEFLY), (usual, _WILD)):
            if high > low:
                margin = times * (high - low)
                finite &= (low - margin <= column) & (column <= high + margin)
    column[~finite] = np.nan
    return column


def _bridged(column: Floats) -> Floats:
    missing = np.isnan(column)
    if missing.all():
        return np.zeros(len(column))
    if missing.any():
        known = np.flatnonzero(~missing)
        column[missing] = np.interp(np.flatnonzero(missing), known, column[known])
    return column


def _scales(spreads: Floats, units: np.ndarray) -> Floats:
    scales = np.empty(len(spreads))
    for unit in np.unique(units):
        own = spreads[units == unit]
        common = np.hypot.reduce(own) / np.sqrt(len(own))
        scales[units == unit] = common if unit else np.sqrt(own) * np.sqrt(common)
    return scales


def _principal_axes(rows: Floats) -> Floats:
    """Columns x axes, largest first, scaled to a total variance of 1."""
    if rows.shape[1] > _WIDEST:
        axes = np.linalg.svd(rows[:: len(rows) // _WIDEST + 1], full_matrices=False)[2].T
    else:
        axes = np.linalg.eigh(rows.T @ rows)[1][:, ::-1]
    axes = axes[:, :_MOST_AXES]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    variances = ((rows @ axes) ** 2).mean(axis=0)
    return np.asarray(axes[:, variances > 1e-9 * variances[0]] / np.sqrt(variances.sum()))
