"""What goes on around each step, whatever its phase: the level and liveliness of each axis."""

from dataclasses import dataclass, replace

import numpy as np

from cedtool.core.arrays import Floats, Floats32
from cedtool.kinds.steps import Steps

WAVES = 48

_LEVEL_WINDOW, _SPREAD_WINDOW = 0.25, 0.5  # of the shortest event
_FLOOR = 0.2  # of the mean spread, so that all stillness looks alike
_SPREAD_WEIGHT = 0.7
_SHARPNESS = 1.2  # of the Gaussian kernel, for points of variance 1
_WHITENING, _KNEE = 0.25, 0.3


@dataclass(frozen=True, eq=False)
class Texture:
    """Maps steps to points whose mean over a segment stands for their whole distribution.

    The points are random Fourier features (Rahimi and Recht 2007) of levels and log spreads.
    """

    weights: Floats  # of the axes: the dominant ones are damped
    floor: float
    spread_centre: Floats
    spread_scale: float
    waves: Floats
    centre: Floats
    gain: float

    @classmethod
    def fit(cls, steps: Steps, rng: np.random.Generator) -> "Texture":
        variances = (steps.mean_squares.mean(axis=0) - steps.means.mean(axis=0) ** 2).clip(1e-12)
        weights = (variances + _KNEE * variances.mean()) ** -_WHITENING
        weights /= np.sqrt(variances @ weights**2)
        spreads = np.sqrt(steps.variances(_SPREAD_WINDOW)) * weights
        floor = _FLOOR * float(spreads.mean()) + 1e-6
        logs = np.log(spreads + floor)
        waves = rng.normal(size=(2 * len(weights), WAVES))
        waves *= _SHARPNESS / np.hypot(1, _SPREAD_WEIGHT)
        waves[len(weights) :] *= _SPREAD_WEIGHT
        raw = cls(weights, floor, logs.mean(axis=0), 1 / _size(logs), waves, np.zeros(2 * WAVES), 1)
        points = raw.points(steps)
        return replace(raw, centre=points.mean(axis=0, dtype=float), gain=1 / _size(points))

    def log_spreads(self, steps: Steps) -> Floats:
        """Steps x axes, with a mean of 0 and a total variance of 1 where they were fitted."""
        spreads = np.sqrt(steps.variances(_SPREAD_WINDOW)) * self.weights
        return np.asarray(self.spread_scale * (np.log(spreads + self.floor) - self.spread_centre))

    def points(self, steps: Steps) -> Floats32:
        """Steps x twice WAVES, of mean 0 and total variance 1 where they were fitted."""
        levels = steps.smoothed(steps.means, _LEVEL_WINDOW) * self.weights
        angles = (np.hstack([levels, self.log_spreads(steps)]) @ self.waves).astype(np.float32)
        points = np.hstack([np.cos(angles), np.sin(angles)])
        return np.asarray(self.gain * (points - self.centre.astype(np.float32)))


def _size(points: Floats | Floats32) -> float:
    return float(np.sqrt(points.var(axis=0).sum())) + 1e-3
