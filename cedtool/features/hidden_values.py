"""Estimates for the distances of a hidden point, from the points that are in view."""

import numpy as np

from cedtool.core.arrays import Bools, Floats
from cedtool.core.effort import one_blas_thread
from cedtool.features.gaps import interpolated

_FITTED_FRAMES = 8000
_RIDGE = 0.01  # of the mean variance
_ENOUGH_COMPLETE = 0.25


def estimate_hidden(distances: Floats, in_view: Bools) -> float:
    """Fill in distances (pairs x frames) in the frames in view; return the share filled.

    A gap gets the linear prediction from the frame's other distances, as learnt from the rest of
    the recording, plus the error of that prediction at the gap's two ends, interpolated.
    """
    hidden = np.isnan(distances) & in_view
    known = (hidden != in_view).any(axis=1)
    hidden[~known] = False
    if not hidden.any():
        return 0.0
    given = distances[np.ix_(known, in_view)].T
    gaps = np.isnan(given)
    # The frames on either side of a gap are predicted too, to learn the error there.
    unknown = gaps.copy()
    unknown[1:] |= gaps[:-1]
    unknown[:-1] |= gaps[1:]
    with one_blas_thread():
        predicted = _predicted(given, unknown)
    estimates = predicted + interpolated(given - predicted)
    np.clip(estimates, np.fmin.reduce(given), np.fmax.reduce(given), out=estimates)
    distances[hidden] = estimates.T[gaps.T]
    return float(gaps.mean())


def _predicted(given: Floats, unknown: Bools) -> Floats:
    """Each unknown value as its mean under a normal model, given the known ones in its row."""
    mean, precision = _normal_model(given)
    centred = np.where(unknown, 0.0, given - mean)
    incomplete = np.flatnonzero(unknown.any(axis=1))
    alike: dict[bytes, list[int]] = {}
    for row, pattern in zip(incomplete, np.packbits(unknown[incomplete], axis=1), strict=True):
        alike.setdefault(pattern.tobytes(), []).append(int(row))
    for rows in alike.values():
        columns = np.flatnonzero(unknown[rows[0]])
        own = precision[columns]
        solved = np.linalg.solve(own[:, columns], own @ centred[rows].T)
        centred[np.array(rows)[:, None], columns] = -solved.T
    return np.asarray(centred + mean)


def _normal_model(given: Floats) -> tuple[Floats, Floats]:
    """Mean and inverse covariance: from the complete rows or, if they are few, pair by pair."""
    complete = ~np.isnan(given).any(axis=1)
    rows = given[complete] if complete.mean() >= _ENOUGH_COMPLETE else given
    mean = np.nanmean(rows, axis=0)
    centred = rows[:: 1 + len(rows) // _FITTED_FRAMES] - mean
    seen = (~np.isnan(centred)).astype(np.float64)
    centred = np.nan_to_num(centred)
    variances, axes = np.linalg.eigh(centred.T @ centred / np.maximum(seen.T @ seen, 1))
    # Pairs measured on different frames can disagree; the most negative variance shows how much.
    noise = max(_RIDGE * variances.mean(), -variances[0], 1e-12)
    return mean, axes / (np.maximum(variances, 0) + noise) @ axes.T
