"""A recording's features, converted piece by piece so that a large one is never copied whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints, part_of, runs_of
from cedtool.core.lazy_weights import FRAMES_PER_PIECE
from cedtool.signal.faults import tame_limits

_VALUES_PER_PIECE = 1 << 18
_ERROR_CODE = 10  # times the width of a column's limits, beyond those limits


class _Bridge(NamedTuple):
    """The `gaps` of a column lie between the frames `ends`, which have the values `levels`."""

    column: int
    gaps: Bools
    ends: Ints
    levels: Floats


@dataclass(frozen=True, eq=False)
class FeatureRows:
    """Some `columns` of `values`, after `conversions`. Frames that are `present` lack none."""

    values: Floats
    columns: Ints
    present: Bools
    limits: Floats | None = None
    conversions: tuple[Callable[[Floats], Floats], ...] = ()
    bridges: tuple[_Bridge, ...] = ()

    @classmethod
    def of(cls, values: Floats, columns: Ints | None = None, context: int = 0) -> Self:
        """With a `context`, which a wild cell would spoil, values are clipped to tame limits."""
        columns = np.arange(values.shape[1]) if columns is None else columns
        limits = tame_limits(values, context) if context else None
        limits = None if limits is None else limits[:, columns]
        table = cls(values, columns, np.empty(len(values), bool), limits)
        for frames in table.pieces():
            table.present[frames] = ~np.isnan(table[frames]).any(axis=1)
        return table

    @classmethod
    def repaired(cls, values: Floats, columns: Ints, fallback: Floats, context: int) -> Self:
        """A frame with half of its columns is present, and the others are interpolated.

        Cells far outside a column's range are clipped, and error codes count as missing. A column
        without any value gets its `fallback`.
        """
        if not len(values) or not len(columns):
            return cls(values, columns, np.zeros(len(values), bool))
        limits = tame_limits(values, context)
        limits = None if limits is None else limits[:, columns]
        known = np.isfinite(values)
        if limits is None and known.all():
            return cls(values, columns, np.ones(len(values), bool))
        present = 2 * known[:, columns].sum(axis=1, dtype=np.int32) >= len(columns)
        bridges = []
        for at, column in enumerate(columns.tolist()):
            low, high = (-np.inf, np.inf) if limits is None else limits[:, at]
            margin, own = _ERROR_CODE * (high - low), values[:, column]
            gaps = ~(known[:, column] & (low - margin <= own) & (own <= high + margin))
            if (gaps & present).any():
                ends = np.unique(runs_of(~gaps) - np.arange(2))
                levels = own[ends].clip(low, high) if len(ends) else fallback[at : at + 1]
                bridges.append(_Bridge(at, gaps, ends if len(ends) else np.zeros(1, int), levels))
        return cls(values, columns, present, limits, (), tuple(bridges))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, frames: slice | Ints) -> Floats:
        rows = self.values[frames].take(self.columns, axis=1).astype(np.float64, copy=False)
        if self.limits is not None:
            rows.clip(*self.limits, out=rows)
        if self.bridges:
            numbers = np.arange(*frames.indices(len(self))) if isinstance(frames, slice) else frames
            for column, gaps, ends, levels in self.bridges:
                own = gaps[frames]
                rows[own, column] = np.interp(numbers[own], ends, levels)
        for convert in self.conversions:
            rows = convert(rows)
        return rows

    def part(self, start: int, end: int) -> Self:
        """Of a table without bridges."""
        frames = slice(start, end)
        return replace(self, values=part_of(self.values, frames), present=self.present[frames])

    def spreads(self, windows: Ints) -> Floats:
        """The standard deviation of each column in each row of frame numbers."""
        rows = self[windows.ravel()].reshape(*windows.shape, len(self.columns))
        with np.errstate(all="ignore"):
            return np.asarray(rows.std(axis=1))

    def converted(self, convert: Callable[[Floats], Floats]) -> Self:
        return replace(self, conversions=(*self.conversions, convert))

    def scaled(self, offsets: Floats, scales: Floats) -> Self:
        return self.converted(lambda rows: (rows - offsets) / scales)

    def pieces(self, fewest: int = 1) -> Iterator[slice]:
        """All frames in order, at least `fewest` at a time."""
        size = max(min(FRAMES_PER_PIECE, _VALUES_PER_PIECE // len(self.columns)), fewest, 1)
        return (slice(first, min(first + size, len(self))) for first in range(0, len(self), size))

    def present_rows(self) -> Iterator[Floats]:
        return (self[frames][self.present[frames]] for frames in self.pieces())
