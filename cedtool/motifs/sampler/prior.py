"""The hyperparameters of the model."""

import math
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats

_OPENINGS_PER_LENGTH = 0.25
_OBSERVATIONS_PER_OPENING = 150  # at least, or in sparse data stray events open occurrences
_ETA_PER_CELL = 0.1
_MOST_ETA = 250.0  # in a whole motif; more would drown small data in a large vocabulary
_ETA_GRAIN = 2.0**-20  # sums of counts and multiples of this are exact, in any order
_SPEED_RATIO = 1.09  # between neighbouring speeds, at most


class Prior(NamedTuple):
    """`alpha` is per step, and `eta[lag]` per word. `speeds` rise by a constant ratio."""

    alpha: float
    gamma: float
    eta: Floats
    speeds: Floats
    vocabulary_size: int
    background: bool

    @property
    def length(self) -> int:
        return len(self.eta)

    @property
    def reach(self) -> int:
        """More steps than the slowest occurrence covers."""
        return math.ceil(self.length / float(self.speeds[0])) + 1


def make_prior(
    length: int,
    vocabulary_size: int,
    *,
    density: float = math.inf,
    alpha: float | None = None,
    gamma: float = 1.0,
    eta: float | None = None,
    max_speed: float = 1.0,
    background: bool = True,
) -> Prior:
    """A prior whose `eta`, a mean per cell, rises over two lags and then falls.

    `density` is the data's observations per step.
    """
    if alpha is None:
        alpha = min(_OPENINGS_PER_LENGTH / length, density / _OBSERVATIONS_PER_OPENING)
    if eta is None:
        eta = min(_ETA_PER_CELL, _MOST_ETA / (length * vocabulary_size))
    shape = np.interp(np.arange(length), [0, 1, max(length - 1, 2)], [0.3, 1.0, 0.3])
    grains = np.ceil(eta * shape / shape.mean() / _ETA_GRAIN)
    faster = math.ceil(math.log(max_speed) / math.log(_SPEED_RATIO))
    return Prior(
        alpha=float(alpha),
        gamma=float(gamma),
        eta=grains * _ETA_GRAIN,
        speeds=float(max_speed) ** (np.arange(-faster, faster + 1) / max(faster, 1)),
        vocabulary_size=int(vocabulary_size),
        background=background,
    )
