"""Recordings as the method sees them: on principal axes, end to end, without the missing frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints, runs_of
from cedtool.core.effort import Effort, cluster, in_parallel
from cedtool.segment.series import Series
from cedtool.signal.scaling import Projected, Scaling, content_order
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
        firsts = np.cumsum([0, *(len(tables[k]) for k in order)])
        values = np.empty((firsts[-1] * (len(tables) > 1), scaling.axes.shape[1]), np.float32)
        moved = np.empty(firsts[-1], np.float32)

        def projected(place: int, _effort: Effort) -> Projected:
            return scaling.apply(np.asarray(tables[order[place]]))

        workers = cluster() if len(tables) > 1 else None
        kept = workers.lazily(projected, len(tables), effort) if workers else None

        def project(place: int, share: Effort) -> tuple[np.ndarray, Bools]:
            points, measured = kept(place) if kept else projected(place, share)
            tables[order[place]] = np.empty((0, 0))
            if len(values):  # each into its place, so that the study is never held twice
                values[firsts[place] :][: len(points)] = points
                points = values[firsts[place] :][: len(points)]
            moved[firsts[place] :][: len(points)] = movements_of(points, _WINDOW)
            return points, measured

        points, measured = zip(*in_parallel(project, range(len(order)), effort), strict=True)
        runs = [runs_of(own) for own in measured]
        edges = np.cumsum(np.concatenate([[0], *(np.diff(own)[:, 0] for own in runs)]))
        if firsts[-1] > edges[-1]:
            counts = [len(own) for own in points]
            moved = _closed(moved, firsts, counts)
            values = _closed(values, firsts, counts) if len(values) else values
        limit = _IDLE * still_limit(moved) if idle_limit is None else idle_limit
        recordings = np.repeat(order, [len(own) for own in runs])
        rising = (
            scaling.axes / np.linalg.norm(scaling.axes, axis=1, keepdims=True).clip(1e-300)
        ).sum(axis=0)
        return cls(
            Series(values if len(tables) > 1 else points[0], edges, moved <= limit),
            np.column_stack([recordings, np.vstack(runs)[:, 0]]).astype(np.int64),
            [measured[place] for place in np.argsort(order)],
            limit,
            (rising / (np.linalg.norm(rising) or 1)).astype(np.float32),
        )

    def located(self, spans: Ints) -> Ints:
        """Spans of the series as rows of recording, start and end."""
        stretch = self.series.edges.searchsorted(spans[:, 0], "right") - 1
        shifts = self.origins[stretch, 1] - self.series.edges[stretch]
        return np.column_stack([self.origins[stretch, 0], spans + shifts[:, None]])


def _closed(values: np.ndarray, firsts: Ints, counts: Sequence[int]) -> np.ndarray:
    """So many `values` from each of the `firsts`, moved together in place."""
    end = 0
    for first, count in zip(firsts, counts, strict=False):
        values[end : end + count] = values[first : first + count]
        end += count
    return values[:end]
