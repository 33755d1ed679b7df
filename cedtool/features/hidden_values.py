"""Estimates for the distances of a hidden point, from the points that are in view."""

import numpy as np
from threadpoolctl import threadpool_limits

from cedtool.core.arrays import Bools, Floats
from cedtool.features.travel import interpolated

_FITTED_FRAMES = 2000
_COMPONENTS = 12
_ROUNDS = 12


def estimate_hidden(distances: Floats, in_view: Bools) -> float:
    """Fill in distances (pairs x frames) in the frames in view; return the share filled.

    Each gap gets what the frame's other distances predict through the recording's principal
    components, plus that prediction's error as interpolated from the two ends of the gap.
    """
    hidden = np.isnan(distances) & in_view
    known = (hidden != in_view).any(axis=1)
    hidden[~known] = False
    if not hidden.any():
        return 0.0
    given = distances[known].T
    filled, gaps = interpolated(given), np.isnan(given)
    fitted = np.flatnonzero(in_view)[:: 1 + in_view.sum() // _FITTED_FRAMES]
    sample, sample_gaps = filled[fitted], gaps[fitted]
    rank = min(_COMPONENTS, max(1, given.shape[1] // 4))
    with threadpool_limits(1):  # the same digits on any number of cores
        for _ in range(4):
            mean = sample.mean(axis=0)
            basis = np.linalg.eigh((sample - mean).T @ (sample - mean))[1][:, -rank:]
            _project_gaps(sample, sample_gaps, mean, basis)
        rows = np.flatnonzero(hidden.any(axis=0))
        incomplete = filled[rows]
        _project_gaps(incomplete, gaps[rows], mean, basis)
        filled[rows] = incomplete
        predicted = (filled - mean) @ basis @ basis.T + mean
    estimates = np.clip(
        predicted + interpolated(given - predicted), np.nanmin(given, 0), np.nanmax(given, 0)
    )
    distances[hidden] = estimates.T[hidden[known]]
    return float(hidden.sum() / (known.sum() * in_view.sum()))


def _project_gaps(rows: Floats, gaps: Bools, mean: Floats, basis: Floats) -> None:
    for _ in range(_ROUNDS):
        np.copyto(rows, (rows - mean) @ basis @ basis.T + mean, where=gaps)
