"""How far points move, in a form that shares one scale with lengths."""

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.features.gaps import interpolated

_SPAN_S = 0.25  # a speed is given as the way covered in this time
_SMOOTHING_S = 0.06


def travel(positions: Floats, fps: float) -> Floats:
    """How far each coordinate would move in a quarter of a second at its present speed.

    It is missing where the position is, and nowhere else.
    """
    reach = max(1, round(_SMOOTHING_S * fps))
    frames = np.arange(len(positions))
    before, after = np.maximum(frames - reach, 0), np.minimum(frames + reach, len(frames) - 1)
    filled = interpolated(positions)
    way = filled[after] - filled[before]
    way *= (_SPAN_S * fps / np.maximum(after - before, 1)).reshape(-1, *[1] * (way.ndim - 1))
    way[np.isnan(positions)] = np.nan
    return way
