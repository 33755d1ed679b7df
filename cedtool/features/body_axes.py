"""Axes that turn with a body, so that coordinates in them ignore which way it faces."""

import numpy as np

from cedtool.core.arrays import Floats


def lengths(vectors: Floats) -> Floats:
    """The length of each vector along the last axis."""
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)))


def body_axes(first: Floats, second: Floats) -> Floats:
    """Frames x 3 x 3: unit rows along `first`, towards `second`, and their cross product.

    They are NaN where the two directions span no plane.
    """
    third = np.cross(first, second)
    axes = np.stack([first, np.cross(third, first), third], axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(axes / lengths(axes)[..., None])


def in_axes(vectors: Floats, axes: Floats) -> Floats:
    """Vectors (frames x points x dimensions) as coordinates along each frame's axes."""
    return vectors @ axes.transpose(0, 2, 1)
