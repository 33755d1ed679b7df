"""From the regression's values to probabilities, and a threshold on those."""

from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Bools, Floats

# What holds before any example is held back: even odds at 0.4, and how sure that is.
_MIDDLE, _PRIOR, _PRECISION = 0.4, np.array([8.0, 0.0]), np.diag([1 / 16, 1.0])
_USUAL_THRESHOLD, _LOWEST_THRESHOLD = 0.4, 0.15


class Calibration(NamedTuple):
    """Log odds are `slope * value + bias`. `quality` is the held-back frame F1, if there is one."""

    slope: float
    bias: float
    threshold: float
    quality: float | None

    def f1(self, values: Floats, shown: Bools, sizes: Floats) -> float:
        return float(f1_of(sigmoid(self.slope * values + self.bias) > self.threshold, shown, sizes))


def f1_of(found: Bools, shown: Bools, weights: Floats) -> Floats:
    """Over the weighted rows, for each column if there are several; 0 where both are empty."""
    return np.asarray(2 * weights @ (found & shown) / (weights @ found + weights @ shown + 1e-300))


def sigmoid(log_odds: Floats) -> Floats:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)


def calibrate(values: Floats, shown: Bools, sizes: Floats, examples: int) -> Calibration:
    """Platt's method on held-back values, where an example counts as two observations."""
    if examples < 2 or not shown.any():
        return Calibration(_PRIOR[0], -_PRIOR[0] * _MIDDLE, _USUAL_THRESHOLD, None)
    weights = sizes * 2 * examples / (sizes @ shown)
    design, line = np.column_stack([values - _MIDDLE, np.ones(len(values))]), _PRIOR
    for _ in range(25):  # Newton's method; the floor on the curvature keeps its steps short
        chance = sigmoid(design @ line)
        curvature = design.T * (weights * np.maximum(chance * (1 - chance), 0.02)) @ design
        slope = design.T @ (weights * (shown - chance)) - _PRECISION @ (line - _PRIOR)
        line = line + np.linalg.solve(curvature + _PRECISION, slope)
    line[0] = max(line[0], 1.0)  # a label that cannot be learnt is not sought where it is unlikely
    chance, threshold = sigmoid(design @ line), _USUAL_THRESHOLD
    # F1 is highest when the threshold is half of it (Lipton, Elkan and Naryanaswamy 2014).
    for _ in range(3):
        quality = float(f1_of(chance > threshold, shown, weights))
        threshold = max(quality / 2, _LOWEST_THRESHOLD)
    return Calibration(float(line[0]), float(line[1] - line[0] * _MIDDLE), threshold, quality)
