"""Principal axes."""

import numpy as np

from cedtool.core.arrays import Floats, Floats32

MOST_AXES = 32

_LARGE_MATRIX = 1024  # rows; finding all of its axes takes five times its memory
_FLAT = 1e-9  # of the first axis's variance
_KNEE = 2.0  # in mean variances: axes well above it all get one variance, those below keep theirs


def principal_axes(centred: Floats | Floats32, most: int) -> tuple[Floats, Floats]:
    """The variances and the columns x axes of up to `most` axes of rows x columns, largest first.

    Flat axes are left out, but for the first. The largest entry of each axis is positive.
    """
    rows, columns = centred.shape
    is_wide = columns > rows
    products = np.asarray(centred @ centred.T if is_wide else centred.T @ centred, np.float64)
    if not products.any():
        return np.zeros(1), np.eye(columns, 1)
    if len(products) > _LARGE_MATRIX:
        from scipy.linalg import eigh

        main = (max(len(products) - most, 0), len(products) - 1)
        squares, axes = eigh(products.T, overwrite_a=True, subset_by_index=main)
    else:
        squares, axes = np.linalg.eigh(products)
    kept = np.flatnonzero(squares > _FLAT * squares[-1])[::-1][:most]
    axes = centred.T @ axes[:, kept] / np.sqrt(squares[kept]) if is_wide else axes[:, kept]
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(kept))])
    return squares[kept] / rows, axes * signs


def damped_axes(centred: Floats) -> Floats:
    """Columns x axes: a matrix that keeps the main directions and damps the dominant ones.

    Many columns rise and fall together, above all with the amount of movement, and would drown
    the few that tell one action from another.
    """
    variances, axes = principal_axes(centred, MOST_AXES)
    knee = _KNEE * np.einsum("ij,ij->", centred, centred) / centred.size
    return np.asarray(axes * np.sqrt(knee / (variances + knee)) if knee > 1e-16 else axes[:, :1])
