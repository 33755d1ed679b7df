"""Recordings as the method sees them: on principal axes, end to end, without the missing frames."""

from dataclasses import dataclass

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints, runs_of
from cedtool.core.effort import Effort, kept_results
from cedtool.segment.series import MeasuredFrames, Series
from cedtool.signal.scaling import Scaling, content_order
from cedtool.signal.stillness import movements_of, still_limit

_WINDOW = 16  # frames, over which idle time is judged before any length is known
_IDLE = 0.02  # of the most that a still window moves: even a faint event moves more


@dataclass(frozen=True, eq=False)
class ProjectedStudy:
    """`origins` has the recording of each stretch of the `series`, and its first frame there.

    The recordings are in an order of their content, so that the user's order does not matter.
    `loud` is the direction in which all columns rise.
    """

    series: Series
    origins: Ints
    measured: list[Bools]
    idle_limit: float
    loud: Floats32

    @classmethod
    def of(
        cls,
        tables: list[Floats],
        scaling: Scaling,
        effort: Effort,
        idle_limit: float | None = None,
    ) -> "ProjectedStudy":
        """Frames that move no more than `idle_limit` are idle. By default the study sets it.

        The `tables` are emptied one by one, to free their memory.
        """
        order = content_order(tables)

        def project(place: int, _effort: Effort) -> tuple[MeasuredFrames, Bools, Floats32]:
            table, tables[order[place]] = tables[order[place]], np.empty((0, 0))
            points, measured = scaling.apply(np.asarray(table))
            return MeasuredFrames.of(points, measured), measured, movements_of(points, _WINDOW)

        kept = kept_results(project, len(order), effort)
        measured, movements = zip(*(kept(place)[1:] for place in range(len(order))), strict=True)
        runs, moved = [runs_of(own) for own in measured], np.concatenate(movements)
        firsts = np.cumsum([0, *map(len, movements)])
        edges = np.cumsum(np.concatenate([[0], *(np.diff(own)[:, 0] for own in runs)]))
        limit = _IDLE * still_limit(moved) if idle_limit is None else idle_limit
        recordings = np.repeat(order, [len(own) for own in runs])
        rising = (
            scaling.axes / np.linalg.norm(scaling.axes, axis=1, keepdims=True).clip(1e-300)
        ).sum(axis=0)
        return cls(
            Series(lambda place: kept(place)[0], firsts, edges, moved <= limit, len(rising)),
            np.column_stack([recordings, np.vstack(runs)[:, 0]]).astype(np.int64),
            [measured[place].copy() for place in np.argsort(order)],
            limit,
            (rising / (np.linalg.norm(rising) or 1)).astype(np.float32),
        )

    def located(self, spans: Ints) -> Ints:
        """Spans of the series as rows of recording, start and end."""
        stretch = self.series.edges.searchsorted(spans[:, 0], "right") - 1
        shifts = self.origins[stretch, 1] - self.series.edges[stretch]
        return np.column_stack([self.origins[stretch, 0], spans + shifts[:, None]])
