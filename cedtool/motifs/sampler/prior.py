"""The hyperparameters of the model."""

import math
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats

_OPENINGS_PER_LENGTH = 0.25
_OBSERVATIONS_PER_OPENING = 150  # at least; with fewer, stray events open occurrences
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


def default_alpha(length: int, observations_per_step: float) -> float:
    return min(_OPENINGS_PER_LENGTH / length, observations_per_step / _OBSERVATIONS_PER_OPENING)


def default_eta(length: int, vocabulary_size: int) -> float:
    return min(_ETA_PER_CELL, _MOST_ETA / (length * vocabulary_size))


def make_prior(
    length: int,
    vocabulary_size: int,
    alpha: float,
    eta: float,
    gamma: float = 1.0,
    max_speed: float = 1.0,
    background: bool = True,
) -> Prior:
    """`eta` is a mean per cell. It rises over two lags and then falls, so motifs begin at lag 0."""
    shape = np.interp(np.arange(length), [0, 1, max(length - 1, 2)], [0.3, 1.0, 0.3])
    by_lag = np.ceil(eta * shape / shape.mean() / _ETA_GRAIN) * _ETA_GRAIN
    faster = math.ceil(math.log(max_speed) / math.log(_SPEED_RATIO))
    speeds = float(max_speed) ** (np.arange(-faster, faster + 1) / max(faster, 1))
    return Prior(float(alpha), float(gamma), by_lag, speeds, int(vocabulary_size), background)
