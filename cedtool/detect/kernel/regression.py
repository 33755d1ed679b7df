"""Ridge regression with a Gaussian kernel on a few landmarks (the Nystrom method).

Far from all that it has seen it answers 0, so what is new is no label.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.detect.kernel.examples import FOLDS

_JITTER = 1e-3


def likeness(points: Floats32, landmarks: Floats32) -> Floats32:
    """Points x landmarks: the kernel."""
    logs = points @ landmarks.T
    logs -= np.vecdot(points, points)[:, None] / 2
    logs -= np.vecdot(landmarks, landmarks) / 2
    return np.asarray(np.exp(logs.clip(-30, 0, out=logs), out=logs))


class Regression:
    """Of any targets on fixed points, each of which belongs to a fold."""

    def __init__(self, points: Floats32, landmarks: Floats32, folds: Ints) -> None:
        self.design = likeness(points, landmarks).astype(np.float64)
        self._penalty = likeness(landmarks, landmarks) + _JITTER * np.eye(len(landmarks))
        self._folds = [np.flatnonzero(folds == fold) for fold in range(FOLDS)]

    def fit(self, targets: Floats, weights: Floats, ridge: float) -> tuple[Floats, Floats]:
        """Landmarks x targets, and for each point what a fit without its fold predicts."""
        grams, moments = [], []
        for rows in self._folds:
            roots = np.sqrt(weights[rows, None])
            weighted = self.design[rows] * roots
            grams.append(weighted.T @ weighted)
            moments.append(weighted.T @ (targets[rows] * roots))
        gram, moment = sum(grams, ridge * self._penalty), np.sum(moments, axis=0)
        held_back = np.empty(targets.shape)
        for rows, own_gram, own_moment in zip(self._folds, grams, moments, strict=True):
            held_back[rows] = self.design[rows] @ _solved(gram - own_gram, moment - own_moment)
        return _solved(gram, moment), held_back


def _solved(gram: Floats, moment: Floats) -> Floats:
    return np.asarray(cho_solve(cho_factor(gram, check_finite=False), moment, check_finite=False))
