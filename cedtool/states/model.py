"""A set of states, and finding them in a recording."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from threadpoolctl import threadpool_limits

from cedtool.core.arrays import Floats, Ints, runs_of
from cedtool.core.plain_values import as_plain, floats, ints, reading
from cedtool.segment.cover import cover
from cedtool.signal.textures import Textures
from cedtool.states.clusters import gains_of, squared_distances


class Occurrences(NamedTuple):
    """Rows of (start, end, kind) in the order of time, and a score from 0 to 1 for each."""

    segments: Ints
    scores: Floats


@dataclass(frozen=True, eq=False)
class StateModel:
    """Each kind is a point, its centre, on the slow axes of the textures. Lengths are in frames."""

    textures: Textures
    axes: Floats  # features x axes
    centres: Floats  # kinds x axes
    switch_cost: float
    min_length: int
    max_length: int | None

    @property
    def kinds(self) -> int:
        return len(self.centres)

    def decode(self, values: Floats) -> Occurrences:
        """Give a kind to each frame of frames x columns that has any value, and to no other.

        An occurrence is shorter than `min_length` only where the time between two gaps allows
        nothing else. A state that outlasts `max_length` becomes several occurrences. A score is 1
        at the kind's centre, and 0 where another kind's centre is as near.
        """
        runs = runs_of(self.textures.channels.measured(values))
        return self.decode_points(self.points_of(values), runs)

    def points_of(self, values: Floats) -> Floats:
        """Frames x axes."""
        points, axes = np.empty((len(values), self.axes.shape[1])), self.axes.astype(np.float32)
        with threadpool_limits(1):  # the same digits on any number of cores
            for first, features in self.textures.describe(values, 0, len(values)):
                points[first : first + features.shape[1]] = features.T @ axes
        return points

    def decode_points(self, points: Floats, runs: Ints) -> Occurrences:
        """`decode`, from `points_of` and the runs of measured frames."""
        sums = np.vstack([np.zeros(points.shape[1]), points.cumsum(axis=0)])
        counts = np.zeros(len(sums))
        np.add.at(counts, runs, [1, -1])
        counts = np.append(0, counts.cumsum()[:-1].cumsum())
        found = [np.empty((0, 3), np.int64)]
        for start, end in runs.tolist():
            own = points[start:end]
            if (lacking := self.min_length - len(own)) > 0:  # it borrows from beyond the gaps
                low, high = max(start - lacking // 2, 0), min(end + lacking // 2, len(points))
                own = np.tile(
                    (sums[high] - sums[low]) / (counts[high] - counts[low]), (len(own), 1)
                )
            # With no cost at all, rounding errors would cut a state into pieces.
            cost = self.switch_cost + 1e-6
            segments = cover(gains_of(own, self.centres), self.min_length, self.max_length, cost)
            found.append(segments + np.array([start, start, 0]))
        starts, ends, kinds = (segments := np.vstack(found)).T
        apart = squared_distances(
            (sums[ends] - sums[starts]) / (ends - starts)[:, None], self.centres
        )
        to_own = apart[np.arange(len(kinds)), kinds]
        apart[np.arange(len(kinds)), kinds] = np.inf
        return Occurrences(segments, (1 - np.sqrt(to_own / (apart.min(axis=1) + 1e-12))).clip(0))

    def as_plain(self) -> dict[str, Any]:
        """The model as JSON values."""
        return dict(as_plain(self))

    @classmethod
    def from_plain(cls, stored: Any) -> Self:
        """The model whose `as_plain()` this is. Anything else raises a ValueError."""
        with reading():
            textures = Textures.from_plain(stored["textures"])
            axes = floats(stored, "axes", len(textures.usual), None)
            least = int(ints(stored, "min_length", low=1))
            most = (
                None if stored["max_length"] is None else int(ints(stored, "max_length", low=least))
            )
            centres = floats(stored, "centres", None, axes.shape[1])
            return cls(
                textures, axes, centres, float(floats(stored, "switch_cost", low=0)), least, most
            )
