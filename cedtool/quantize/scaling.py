"""One scale for each group of columns that share a unit, and then for each principal axis."""

from collections.abc import Sequence

import numpy as np

from cedtool.core.arrays import Floats

SCALINGS = ("group", "column", "none")

# A column of unknown unit is scaled this far from the common scale towards its own.
_OWN_SHARE = 0.5

_MOST_AXES = 32
_KNEE = 2.0  # in mean variances: axes well above it all get one variance, those below keep theirs


def fit_scaling(values: Floats, units: Sequence[str], scaling: str) -> tuple[Floats, Floats]:
    """Offsets and scales for frames x columns without gaps. The unit "" is unknown.

    Scaling each column alone inflates those that barely move, such as still joints; no scaling
    lets the sensor with the largest numbers drown the rest.
    """
    size = np.maximum(np.abs(values).max(axis=0), np.finfo(float).tiny)  # squares must not overflow
    spreads = (values / size).std(axis=0)
    spreads = np.where(spreads > 1e-12, spreads * size, 0.0)
    groups = {"group": units, "column": range(len(units)), "none": [0] * len(units)}[scaling]
    scales = np.empty(len(units))
    for group in set(groups):
        members = np.array([one == group for one in groups])
        own = spreads[members]
        scales[members] = _root_mean_square(own)
        if group == "":
            blended = own**_OWN_SHARE
            scales[members] = blended * _root_mean_square(own ** (1 - _OWN_SHARE))
    return (values / size).mean(axis=0) * size, np.where(scales > 0, scales, size.clip(min=1))


def fit_axes(points: Floats) -> Floats:
    """Columns x axes: a matrix that keeps the main directions and damps the dominant ones.

    Many columns rise and fall together, above all with the amount of movement, and would drown
    the few that tell one action from another.
    """
    centred = points - points.mean(axis=0)
    is_wide = centred.shape[1] > len(centred)
    squares, axes = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    knee = _KNEE * squares.sum() / centred.shape[1]
    if not knee > 1e-12:
        return np.eye(centred.shape[1], 1)
    kept = np.flatnonzero(squares > 1e-9 * knee)[::-1][:_MOST_AXES]
    axes = centred.T @ axes[:, kept] / np.sqrt(squares[kept]) if is_wide else axes[:, kept]
    return np.asarray(axes * np.sqrt(knee / (squares[kept] + knee)))


def _root_mean_square(values: Floats) -> float:
    return float(np.hypot.reduce(values) / np.sqrt(len(values)))
