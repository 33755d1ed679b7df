"""Bridging short stretches of missing data."""

import numpy as np

from cedtool.core.arrays import Floats

DEFAULT_GAP_S = 0.25
DEFAULT_GAP_FRAMES = 2


def default_gap(fps: float | None) -> int:
    """The longest gap, in frames, that is bridged unless the user says otherwise."""
    return max(DEFAULT_GAP_FRAMES, int(DEFAULT_GAP_S * (fps or 0)))


def count_missing_frames(values: Floats) -> int:
    """The frames that lack a value, not counting columns that never have one."""
    missing = np.isnan(values)
    return int(missing[:, ~missing.all(axis=0)].any(axis=1).sum())


def bridge_gaps(values: Floats, longest: int) -> Floats:
    """Fill each column's gaps of up to `longest` frames with a straight line.

    Longer gaps, and those at either end, stay missing. With nothing to fill, returns `values`.
    """
    missing = np.isnan(values)
    bridged = values
    for column in np.flatnonzero(missing.any(axis=0)) if longest else ():
        known = np.flatnonzero(~missing[:, column])
        absent = np.flatnonzero(missing[:, column])
        after = np.searchsorted(known, absent)
        inside = (after > 0) & (after < len(known))
        absent, after = absent[inside], after[inside]
        short = absent[known[after] - known[after - 1] - 1 <= longest]
        if len(short):
            bridged = values.copy() if bridged is values else bridged
            bridged[short, column] = np.interp(short, known, values[known, column])
    return bridged
