"""The shape of a face from its 68 landmarks, with the head's place, size and turn removed."""

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.features.body_axes import body_axes, in_axes, lengths

# Landmarks that expressions hardly move: the corners of the eyes, and the outline at the ears.
_EYES = ([36, 39], [42, 45])
_EARS = ([0, 1], [15, 16])


def face_shape(points: Floats) -> Floats:
    """The landmarks (frames x 68 x 2 or 3) from the middle of the eyes, in distances between them.

    The axes run across the face, down it, and out of it. With two coordinates, only a turn in
    the plane of the image can be removed.
    """
    right, left = (points[:, corners].mean(axis=1) for corners in _EYES)
    middle, across = (left + right) / 2, left - right
    with np.errstate(invalid="ignore", divide="ignore"):
        scale = np.where(lengths(across) > 0, 1 / lengths(across), np.nan)[:, None]
    if points.shape[2] == 2:
        axes = np.stack([across, across[:, ::-1] * (-1, 1)], axis=1) * scale[:, None]
    else:
        right_ear, left_ear = (points[:, outline].mean(axis=1) for outline in _EARS)
        outward = middle - (left_ear + right_ear) / 2
        axes = body_axes(across + left_ear - right_ear, outward)[:, [0, 2, 1]]
    return in_axes(points - middle[:, None], axes * scale[:, None])
