"""A linear SVM on normalised histograms, with the squared hinge loss."""

import numpy as np
from scipy.optimize import minimize

from cedtool.core.arrays import Floats

_BIAS_SCALE = 3.0  # the bias is penalised like a weight; this makes it count for little
_TOLERANCE = 1e-6  # of the loss; scores are then within about 0.01 of the optimum's


def fit_svm(positives: Floats, negatives: Floats, cost: float, usual_negatives: int) -> Floats:
    """Weights that score positives near 1 and negatives near -1 or below.

    Histograms sum to 1, so the bias is part of every weight. The positives together weigh `cost`,
    and so do `usual_negatives` negatives; further ones add to that.
    """
    rows = np.vstack([positives, negatives])
    middle = rows.mean(axis=0)
    rows -= middle
    spread = np.sqrt(np.mean(rows**2) * rows.shape[1]) or 1.0
    rows = np.column_stack([rows / spread, np.full(len(rows), _BIAS_SCALE)])
    rows[len(positives) :] *= -1  # every row should now score 1 or more
    costs = cost / np.repeat([len(positives), usual_negatives], [len(positives), len(negatives)])

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        short = (1 - rows @ weights).clip(0)
        return weights @ weights / 2 + costs @ short**2, weights - 2 * costs * short @ rows

    start = np.zeros(rows.shape[1])
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", tol=_TOLERANCE).x
    weights = best[:-1] / spread
    return np.asarray(weights + best[-1] * _BIAS_SCALE - weights @ middle)
