"""From a recording's columns to a few principal axes, whoever or whatever sensor recorded it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints, part_of
from cedtool.core.plain_values import as_plain, floats, ints, reading
from cedtool.signal.axes import principal_axes
from cedtool.signal.calibration import Reference, active_anchors
from cedtool.signal.column_scales import fit_scaling, moving_windows
from cedtool.signal.columns import telling_columns
from cedtool.signal.rests import long_rests
from cedtool.signal.table import FeatureRows

_CONTEXT = 8  # frames, by which wild cells, gains and stillness are judged at any rate
_MOST_RECORDINGS = 64  # that a fit reads
_FITTED_FRAMES, _FITTED_VALUES = 65_536, 1 << 22
_LARGEST = 1e9  # on an axis; squares of sums must fit in float32


class Projected(NamedTuple):
    """The measured frames x axes, end to end, and which frames of the recording those are."""

    points: Floats32
    measured: Bools


@dataclass(frozen=True, eq=False)
class Scaling:
    """The `used` of `width` columns are calibrated to the `anchors`, less `centre`, times `axes`.

    Over the time in which the study moves, the axes have a mean of 0 and a total variance of 1.
    Equal `units` share a scale, and -1 is an unknown unit. There may be no anchors.
    """

    width: int
    used: Ints
    units: Ints
    anchors: Floats  # (levels, spreads) x moments x used columns
    centre: Floats
    axes: Floats  # used columns x axes

    @classmethod
    def fit(
        cls,
        recordings: Sequence[Floats],
        units: Sequence[str],
        most_axes: int = 12,
        calibrates: bool = True,
    ) -> Self:
        """On recordings of frames x columns, with NaN for what is missing, in any order."""
        recordings = _some_of([recordings[at] for at in content_order(recordings)])
        used = _used_columns(recordings, units)
        codes = np.unique(np.array(["", *units])[np.append(0, used + 1)], return_inverse=True)[1]
        nothing = np.zeros(len(used))
        anchors, axes = np.empty((2, 0, len(used))), np.eye(len(used), 1)
        scaling = cls(len(units), used, codes[1:] - 1, anchors, nothing, axes)
        if not len(used):
            return scaling
        tables = [FeatureRows.repaired(values, used, nothing, _CONTEXT) for values in recordings]
        tables, names = [table for table in tables if table.present.any()], scaling.unit_names
        if not tables:
            return scaling
        rows, sources = _moving_rows(tables, names)
        liveliest = tables[np.bincount(sources).argmax()]
        if calibrates and (found := active_anchors(liveliest, names, _CONTEXT)) is not None:
            scaling = replace(scaling, anchors=found)
            rows = _moving_rows([scaling._calibrated(table) for table in tables], names)[0]
        centre, scales = fit_scaling([FeatureRows.of(rows)], names, "group")
        variances, axes = principal_axes((rows - centre) / scales, most_axes)
        size = np.sqrt(variances.sum()) or 1.0
        return replace(scaling, centre=centre, axes=axes / scales[:, None] / size)

    @classmethod
    def neutral(cls, width: int) -> Self:
        """Its `columns_of` a recording are all of them, as they are."""
        anchors, units = np.empty((2, 0, width)), np.full(width, -1)
        return cls(width, np.arange(width), units, anchors, np.zeros(width), np.eye(width, 1))

    def apply(self, values: Floats, calibrates: bool = True) -> Projected:
        """Another sensor's gains and offsets are undone, unless `calibrates` is false.

        A recording that looks like the study as it is stays as it is. So a stretch of a fitted
        recording gets the same points alone as within it.
        """
        table = FeatureRows.repaired(values, self.used, self.centre, _CONTEXT)
        points = np.empty((np.count_nonzero(table.present), self.axes.shape[1]), np.float32)
        done = 0
        if len(points):
            for rows in (self._calibrated(table) if calibrates else table).present_rows():
                own = (rows - self.centre) @ self.axes
                points[done : done + len(own)] = own.clip(-_LARGEST, _LARGEST, out=own)
                done += len(own)
        return Projected(points, table.present)

    def measured(self, values: Floats) -> Bools:
        """The frames that have any of the used columns."""
        table = FeatureRows(values, self.used, np.empty(len(values), bool))
        for frames in table.pieces():
            known = np.isfinite(values[frames])
            table.present[frames] = known.all() or known[:, self.used].any(axis=1)
        return table.present

    def move_for(self, values: Floats) -> Floats | None:
        """What undoes another sensor's gains and offsets, if the recording has such."""
        if not self.anchors.size:
            return None
        table = FeatureRows.repaired(values, self.used, self.centre, _CONTEXT)
        return self._reference.move_if_foreign(table)

    def columns_of(self, values: Floats, measured: Bools, move: Floats | None) -> FeatureRows:
        """The used columns, calibrated and no more."""
        table = FeatureRows(values, self.used, measured)
        return table if move is None else self._reference.moved(table, move)

    def as_plain(self) -> dict[str, Any]:
        """The scaling as JSON values."""
        return dict(as_plain(self))

    @classmethod
    def from_plain(cls, stored: Any) -> Self:
        """The scaling whose `as_plain()` this is. Anything else raises a ValueError."""
        most = np.finfo(np.float64).max
        with reading():
            width = int(ints(stored, "width", low=1))
            used = ints(stored, "used", None, high=width - 1)
            moments = len(stored["anchors"][0])
            anchors = floats(stored, "anchors", 2, moments, len(used), low=-most, high=most)
            if (anchors[1] < 0).any():
                raise ValueError("anchors is out of range")
            centre = floats(stored, "centre", len(used), low=-most, high=most)
            axes = floats(stored, "axes", len(used), None if len(used) else 1, low=-most, high=most)
            return cls(width, used, ints(stored, "units", len(used), low=-1), anchors, centre, axes)

    @property
    def unit_names(self) -> list[str]:
        return [str(code) if code >= 0 else "" for code in self.units]

    @cached_property
    def _reference(self) -> Reference:
        return Reference(self.anchors, self.unit_names, _CONTEXT)

    def _calibrated(self, table: FeatureRows) -> FeatureRows:
        if not self.anchors.size:
            return table
        return self._reference.moved(table, self._reference.move_if_foreign(table))


def content_order(recordings: Sequence[Floats]) -> list[int]:
    """An order of the recordings that depends on their values alone."""
    keys = [(len(one), one[:: len(one) // 256 + 1].T.tobytes()) for one in recordings]
    return sorted(range(len(recordings)), key=keys.__getitem__)


def _used_columns(recordings: Sequence[Floats], units: Sequence[str]) -> Ints:
    """Noise that stops during a long rest is noise all the same."""
    if not len(used := telling_columns(recordings)):
        return used
    tables = [
        FeatureRows(values, used, np.broadcast_to(True, len(values))) for values in recordings
    ]
    rests = long_rests(tables, [units[at] for at in used])
    if not any(map(len, rests)):
        return used
    each = zip(recordings, rests, strict=True)
    active = [
        part_of(values, slice(start, end))
        for values, own in each
        for start, end in np.r_[0, own.ravel(), len(values)].reshape(-1, 2).tolist()
    ]
    fewer = np.intersect1d(used, telling_columns(active))
    return fewer if len(fewer) else used


def _some_of(recordings: Sequence[Floats]) -> Sequence[Floats]:
    """Those at evenly spaced moments of the study, if it has many."""
    if len(recordings) <= _MOST_RECORDINGS:
        return recordings
    ends = np.cumsum([len(one) for one in recordings])
    moments = (np.arange(_MOST_RECORDINGS) + 0.5) * ends[-1] / _MOST_RECORDINGS
    return [recordings[at] for at in np.unique(ends.searchsorted(moments))]


def _moving_rows(tables: Sequence[FeatureRows], units: Sequence[str]) -> tuple[Floats, Ints]:
    """The frames of evenly spaced windows that are not still, and the table of each window."""
    counts = [int(np.count_nonzero(table.present)) for table in tables]
    size = min(2 * _CONTEXT, max(counts))
    step = size * max(sum(counts) / min(_FITTED_FRAMES, _FITTED_VALUES / len(units)), 1)
    windows = []
    for table, count in zip(tables, counts, strict=True):
        firsts = np.arange(0, count - size + 1, step).astype(int)
        frames = np.flatnonzero(table.present)[firsts[:, None] + np.arange(size)]
        windows.append(table[frames.ravel()].reshape(len(firsts), size, len(units)))
    sources = np.repeat(np.arange(len(tables)), [len(own) for own in windows])
    joined = np.vstack(windows)
    largest = np.abs(joined).max(axis=(0, 1)).clip(np.finfo(float).tiny)  # no square may overflow
    moving = moving_windows((joined / largest).std(axis=1) * largest, units)
    return joined[moving].reshape(-1, len(units)), sources[moving]
