"""One scale for each group of columns that share a unit, and then for each principal axis."""

from collections.abc import Callable, Sequence

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.signal.table import Table

# A column of unknown unit is scaled this far from the common scale towards its own.
_OWN_SHARE = 0.5

MOST_AXES = 32
_LARGE_MATRIX = 1024  # rows; finding all of its axes takes five times its memory
_KNEE = 2.0  # in mean variances: axes well above it all get one variance, those below keep theirs


def fit_scaling(
    tables: Sequence[Table], units: Sequence[str], scaling: str
) -> tuple[Floats, Floats]:
    """Offsets and scales for the frames that are present. The unit "" is unknown.

    Scaling each column alone inflates those that barely move, such as still joints; no scaling
    lets the sensor with the largest numbers drown the rest.
    """
    count = sum(int(table.present.sum()) for table in tables)

    def over_frames(how: np.ufunc, term: Callable[[Floats], Floats]) -> Floats:
        result = np.zeros(len(units))
        for rows in (rows for table in tables for rows in table.present_rows()):
            result = how.reduce(np.vstack([result, term(rows)]))
        return result

    size = over_frames(np.maximum, np.abs).clip(np.finfo(float).tiny)  # squares must not overflow
    means = over_frames(np.add, lambda rows: rows / size) / count
    spreads = np.sqrt(over_frames(np.add, lambda rows: (rows / size - means) ** 2) / count)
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
    return means * size, np.where(scales > 0, scales, size.clip(min=1))


def fit_axes(centred: Floats) -> Floats:
    """Columns x axes: a matrix that keeps the main directions and damps the dominant ones.

    Many columns rise and fall together, above all with the amount of movement, and would drown
    the few that tell one action from another.
    """
    is_wide = centred.shape[1] > len(centred)
    products = centred @ centred.T if is_wide else centred.T @ centred
    if len(products) > _LARGE_MATRIX:
        from scipy.linalg import eigh

        total, main = products.trace(), (len(products) - MOST_AXES, len(products) - 1)
        squares, axes = eigh(products.T, overwrite_a=True, subset_by_index=main)
    else:
        squares, axes = np.linalg.eigh(products)
        total = squares.sum()
    knee = _KNEE * total / centred.shape[1]
    if not knee > 1e-12:
        return np.eye(centred.shape[1], 1)
    kept = np.flatnonzero(squares > 1e-9 * knee)[::-1][:MOST_AXES]
    axes = centred.T @ axes[:, kept] / np.sqrt(squares[kept]) if is_wide else axes[:, kept]
    return np.asarray(axes * np.sqrt(knee / (squares[kept] + knee)))


def _root_mean_square(values: Floats) -> float:
    return float(np.hypot.reduce(values) / np.sqrt(len(values)))
