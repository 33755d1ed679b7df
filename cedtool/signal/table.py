"""A recording's features, converted piece by piece so that a large one is never copied whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.core.lazy_weights import FRAMES_PER_PIECE
from cedtool.signal.faults import tame_limits

_VALUES_PER_PIECE = 1 << 18


@dataclass(frozen=True, eq=False)
class Table:
    """Some `columns` of `values`, after `conversions`. Frames that are `present` lack none."""

    values: Floats
    columns: Ints
    present: Bools
    limits: Floats | None = None
    conversions: tuple[Callable[[Floats], Floats], ...] = ()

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

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, frames: slice | Ints) -> Floats:
        rows = self.values[frames].take(self.columns, axis=1)
        if self.limits is not None:
            rows.clip(*self.limits, out=rows)
        for convert in self.conversions:
            rows = convert(rows)
        return rows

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
