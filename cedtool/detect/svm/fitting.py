"""A linear SVM on normalised histograms. Its import takes a second, which only `train` pays."""

import numpy as np
from sklearn.svm import LinearSVC

from cedtool.core.arrays import Floats

_BIAS_SCALE = 3.0  # liblinear penalises the bias like a weight; this makes it count for little


def fit_svm(positives: Floats, negatives: Floats, cost: float, usual_negatives: int) -> Floats:
    """Weights that score positives near 1 and negatives near -1 or below.

    Histograms sum to 1, so the bias is part of every weight. The positives together weigh `cost`,
    and so do `usual_negatives` negatives; further ones add to that.
    """
    rows = np.vstack([positives, negatives])
    middle = rows.mean(axis=0)
    rows -= middle
    spread = np.sqrt(np.mean(rows**2) * rows.shape[1]) or 1.0
    svm = LinearSVC(
        C=cost,
        dual=False,
        tol=1e-3,
        class_weight={1: 1 / len(positives), 0: 1 / usual_negatives},
        intercept_scaling=_BIAS_SCALE,
        random_state=0,
    ).fit(rows / spread, (np.arange(len(rows)) < len(positives)).astype(int))
    weights = svm.coef_[0] / spread
    return np.asarray(weights + svm.intercept_[0] - weights @ middle)
