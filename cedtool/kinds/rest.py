"""A series' resting state, such as silence or a lowered arm, and how far from it a step is."""

from dataclasses import dataclass

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.kinds.steps import Steps
from cedtool.signal.phases import squared_distances

_CALM_WINDOW, _DISTANCE_WINDOW = 1 / 3, 1 / 6  # of the shortest event
_COMPARED_STEPS = 200
_FLOOR = 0.03  # of the mean squared distance, so that all near stillness looks alike


@dataclass(frozen=True, eq=False)
class Rest:
    """A step is at rest when its squared distance from `point`, plus `floor`, is below `limit`."""

    point: Floats
    floor: float
    limit: float

    @classmethod
    def fit(cls, steps: Steps) -> "Rest":
        """The point is where the calmest quarter of the steps lie densest."""
        movement = steps.variances(_CALM_WINDOW).sum(axis=1)
        quarter = steps.means[np.argsort(movement, kind="stable")[: steps.count // 4 + 1]]
        calm = quarter[:: len(quarter) // _COMPARED_STEPS + 1].astype(np.float32)
        distances = squared_distances(calm, calm)
        densest = np.sort(distances, axis=1)[:, int(0.3 * len(calm))].argmin()
        nearer_half = np.argsort(distances[densest], kind="stable")[: len(calm) // 2 + 1]
        point = calm[nearer_half].mean(axis=0, dtype=float)
        squares = _squared_distances(steps, point)
        floor = _FLOOR * float(squares.mean()) + 1e-12
        return cls(point, floor, float(np.exp(two_class_limit(np.log(squares + floor)))))

    def activity(self, steps: Steps) -> Floats:
        """Each step's log distance from rest: below 0 at rest, above 0 away from it."""
        return np.asarray(np.log((_squared_distances(steps, self.point) + self.floor) / self.limit))


def two_class_limit(values: Floats) -> float:
    """The split into low and high values that leaves the least variance within them (Otsu)."""
    ordered, below = np.sort(values), np.arange(1, len(values))
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * below[::-1])
    return float(ordered[between.argmax() :][:2].mean())


def _squared_distances(steps: Steps, point: Floats) -> Floats:
    squares = steps.mean_squares.sum(axis=1) - 2 * steps.means @ point + point @ point
    return steps.smoothed(squares.clip(0), _DISTANCE_WINDOW).clip(0)
