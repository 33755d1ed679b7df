"""Recordings as the method sees them: on principal axes, with the missing frames taken out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cedtool.core.arrays import Floats, Ints, runs_of
from cedtool.core.errors import InputError
from cedtool.kinds.series import Series
from cedtool.signal.scaling import Projected, Scaling, content_order


@dataclass(frozen=True, eq=False)
class Track:
    """One recording's measured frames, and the frame of the recording where each stretch starts."""

    series: Series
    firsts: Ints

    @classmethod
    def of(cls, projected: Projected) -> "Track":
        values, present = projected
        runs = runs_of(present)
        edges = np.append(0, np.cumsum(runs[:, 1] - runs[:, 0]))
        return cls(Series(values, edges), runs[:, 0])

    def to_recording(self, spans: Ints) -> Ints:
        stretch = np.searchsorted(self.series.edges, spans[:, 0], "right") - 1
        return np.asarray(spans + (self.firsts - self.series.edges[:-1])[stretch, None])


@dataclass(frozen=True, eq=False)
class Study:
    """`order` sorts the recordings by length and content, so that theirs does not matter."""

    scaling: Scaling
    tracks: list[Track]
    order: list[int]

    @classmethod
    def of(cls, tables: Sequence[Floats], units: Sequence[str] | None) -> "Study":
        if not tables:
            raise InputError("There is no recording to search. Give at least one.")
        columns = tables[0].shape[-1] if units is None else len(units)
        check_columns(tables, columns)
        scaling = Scaling.fit(tables, units or [""] * columns)
        return cls(scaling, [Track.of(scaling.apply(one)) for one in tables], content_order(tables))

    @cached_property
    def series(self) -> Series:
        """All recordings end to end."""
        parts = [self.tracks[k].series for k in self.order]
        if len(parts) == 1:
            return parts[0]
        sizes = np.concatenate([np.diff(part.edges) for part in parts])
        return Series(np.vstack([part.values for part in parts]), np.append(0, np.cumsum(sizes)))


def check_columns(tables: Sequence[Floats], columns: int) -> None:
    for number, table in enumerate(tables, 1):
        if table.ndim != 2 or table.shape[1] != columns or not columns:
            raise InputError(
                f"Recording {number} has the shape {table.shape}, not frames x {columns or 1} "
                "columns. Give recordings of the same channels."
            )
