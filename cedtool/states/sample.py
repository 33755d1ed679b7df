"""A study as the method reads it: at its natural rate, calibrated, with idle time set aside."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints, part_of, runs_of
from cedtool.core.effort import Effort, kept_results
from cedtool.signal.columns import natural_step
from cedtool.signal.rests import long_rests
from cedtool.signal.scaling import Scaling
from cedtool.signal.table import FeatureRows
from cedtool.states.tuning import WINDOW

_LONG_GAP = 1024  # frames


@dataclass(frozen=True, eq=False)
class Sample:
    """`active` and `idle` are stretches of every `step`-th frame; `sources` are the former's
    recordings."""

    step: int
    scaling: Scaling
    active: list[FeatureRows]
    sources: Ints
    idle: list[FeatureRows]

    @classmethod
    def of(
        cls,
        recordings: Sequence[Floats],
        units: Sequence[str],
        least: int | None,
        calibrates: bool,
        effort: Effort,
    ) -> Self:
        step = natural_step(recordings)
        step = min(step, max(least // WINDOW, 1)) if least else step
        recordings = [part_of(values, np.s_[::step]) for values in recordings]
        scaling = Scaling.fit(recordings, units, most_axes=1, calibrates=calibrates)
        if not len(scaling.used):
            scaling = Scaling.neutral(len(units))

        def surveyed(at: int, _effort: Effort) -> tuple[Bools, Floats | None]:
            values = np.asarray(recordings[at])
            return scaling.measured(values), scaling.move_for(values)

        kept = kept_results(surveyed, len(recordings), effort)
        tables = [scaling.columns_of(values, *kept(at)) for at, values in enumerate(recordings)]
        rests = long_rests(tables, scaling.unit_names)
        active, idle = [], []
        for at, (table, own) in enumerate(zip(tables, rests, strict=True)):
            wanted = table.present.copy()
            for start, end in own.tolist():
                wanted[start:end] = False
                idle.append(table.part(start, end))
            if len(runs := runs_of(wanted)):
                starts, ends = runs.T
                rests_before = own[:, 0].searchsorted(starts)
                breaks = (starts[1:] - ends[:-1] > _LONG_GAP) | (np.diff(rests_before) > 0)
                firsts = np.flatnonzero(np.append(True, breaks))
                for start, end in zip(
                    starts[firsts], np.maximum.reduceat(ends, firsts), strict=True
                ):
                    active.append((at, table.part(start, end)))
        return cls(
            step, scaling, [one for _, one in active], np.array([at for at, _ in active]), idle
        )

    @property
    def frames(self) -> int:
        return sum(map(len, self.active))

    def stretches(self, size: int, most_frames: float) -> Ints:
        """Rows of (active stretch, start, end): all of them, or evenly spaced pieces of `size`."""
        lengths = np.array([len(one) for one in self.active])
        if lengths.sum() <= most_frames:
            return np.column_stack([np.arange(len(lengths)), 0 * lengths, lengths])
        counts = np.maximum(lengths // size, 1)
        wanted = int(np.ceil(counts.sum() * most_frames / lengths.sum()))
        pieces = (2 * np.arange(wanted) + 1) * counts.sum() // (2 * wanted)
        at = counts.cumsum().searchsorted(pieces, "right")
        within = (pieces - (counts.cumsum() - counts)[at])[:, None] + np.arange(2)
        return np.column_stack([at, within * lengths[at, None] // counts[at, None]])
