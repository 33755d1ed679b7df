"""Finding the events that nobody labelled, so that they are not learnt as background."""

import numpy as np

from cedtool.core.arrays import Bools, Floats
from cedtool.detect.kernel.examples import Targets, balanced
from cedtool.detect.kernel.regression import Regression

# The first fit is too smooth to tell an example from its unlabelled twins.
_RIDGES = (0.013, 0.003)
_LIKE_AN_EXAMPLE = 0.65  # on a scale from the usual block (0) to held-back examples (1)
_NEARER = -0.3  # between -1 for a rejection and 1 for an example; at 0 true events were lost
_SEEN = 0.8  # what a lone example would score if held back, as a share of what it does score


def with_hidden(
    regression: Regression, targets: Targets, sizes: Floats, excludes: Bools, lone: Bools
) -> tuple[Bools, Floats]:
    """Blocks x labels with the likely events added, and weights that trust those less.

    `lone` marks the labels with one example, of which nothing can be held back.
    """
    known = targets.shown
    is_open = ~(known | targets.rejected | known @ excludes)
    is_judged = (known | targets.rejected).any(axis=1)
    if targets.rejected.any():
        is_open &= ~_like_rejected(regression, targets, sizes * is_judged)
    shown, weights = known, balanced(known, sizes, 1.0)
    # At first the unlabelled time weighs as much as all examples.
    weights *= np.where(known.any(axis=1), 1, known.shape[1] * (1 + 2 * is_judged))
    for ridge in _RIDGES:
        coefficients, values = regression.validated(
            shown, weights / weights.sum(), ridge, targets.folds
        )
        values[:, lone] = regression.design @ coefficients[:, lone]
        high = (
            (values * known).sum(axis=0)
            / np.maximum(known.sum(axis=0), 1)
            * np.where(lone, _SEEN, 1)
        )
        low = np.quantile(values, 0.25, axis=0)
        alike = (values - low) / np.maximum(high - low, 1e-3) * is_open
        rival = np.column_stack([alike[:, own].max(axis=1, initial=0) for own in excludes])
        shown = known | (alike > np.maximum(rival, _LIKE_AN_EXAMPLE))
        # What a person judged counts twice as much as background, and a guess half as much.
        weights = balanced(shown, sizes) * np.where(is_judged, 4, 2 - shown.any(axis=1))
    return shown, weights / weights.sum()


def _like_rejected(regression: Regression, targets: Targets, sizes: Floats) -> Bools:
    """Blocks x labels: more like the rejections than like the examples, judging by those alone."""
    weights = balanced(np.hstack([targets.shown, targets.rejected]), sizes)
    coefficients = regression.fit(1.0 * targets.shown - targets.rejected, weights, _RIDGES[-1])
    return np.asarray((regression.design @ coefficients < _NEARER) & targets.rejected.any(axis=0))
