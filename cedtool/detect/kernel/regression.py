"""Ridge regression with a Gaussian kernel on a few landmarks (the Nystrom method).

Far from all that it has seen it answers 0, so what is new is no label.
"""

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints

LANDMARKS = 600

_JITTER = 1e-3


def likeness(points: Floats32, landmarks: Floats32) -> Floats32:
    """Points x landmarks: the kernel."""
    logs = points @ landmarks.T
    logs -= np.vecdot(points, points)[:, None] / 2
    logs -= np.vecdot(landmarks, landmarks) / 2
    return np.asarray(np.exp(logs.clip(-30, 0, out=logs), out=logs))


class Regression:
    """Of any targets on fixed points."""

    def __init__(self, points: Floats32, landmarks: Floats32) -> None:
        self.design = likeness(points, landmarks).astype(np.float64)
        self._penalty = likeness(landmarks, landmarks) + _JITTER * np.eye(len(landmarks))

    def fit(self, targets: Floats | Bools, weights: Floats, ridge: float) -> Floats:
        """Landmarks x targets."""
        gram, moment = self._sums(targets, weights, slice(None))
        return np.asarray(np.linalg.solve(gram + ridge * self._penalty, moment))

    def validated(
        self, targets: Floats | Bools, weights: Floats, ridge: float, folds: Ints
    ) -> tuple[Floats, Floats]:
        """What `fit` gives, and for each point what a fit without its fold predicts."""
        parts = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        grams, moments = zip(*(self._sums(targets, weights, rows) for rows in parts), strict=True)
        gram, moment = sum(grams, ridge * self._penalty), np.sum(moments, axis=0)
        held_back = np.empty(targets.shape)
        for rows, own_gram, own_moment in zip(parts, grams, moments, strict=True):
            without = np.linalg.solve(gram - own_gram, moment - own_moment)
            held_back[rows] = self.design[rows] @ without
        return np.linalg.solve(gram, moment), held_back

    def _sums(
        self, targets: Floats | Bools, weights: Floats, rows: Ints | slice
    ) -> tuple[Floats, Floats]:
        roots = np.sqrt(weights[rows])[:, None]
        weighted = self.design[rows] * roots
        return weighted.T @ weighted, weighted.T @ (targets[rows] * roots)
