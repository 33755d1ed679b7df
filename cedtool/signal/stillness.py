"""The one meaning of "still": moving next to nothing, beside the study's usual movement.

A window's movement is the variance of its frames, summed over the axes.
"""

import numpy as np

from cedtool.core.arrays import Floats, Floats32
from cedtool.signal.phases import running_sums

_STILL = 0.05  # of the usual movement: under a quarter of the usual amplitude
_LEAST_VARIANCE = 1e-10  # of scaled features; less is the rounding of running sums
_JUDGED_WINDOWS = 200_000
_PIECE = 1 << 16


def usual_movement(movements: Floats | Floats32) -> float:
    """Their geometric mean, each weighted by its root: neither rest nor a jolt shifts it much."""
    variances = movements.astype(np.float64) + _LEAST_VARIANCE
    return float(np.exp(np.average(np.log(variances), weights=np.sqrt(variances))))


def still_limit(movements: Floats | Floats32) -> float:
    """The most that a still window moves. Windows that are found still have no say in it."""
    moving = movements[:: len(movements) // _JUDGED_WINDOWS + 1]
    limit = _LEAST_VARIANCE
    while len(moving := moving[moving > limit]):
        before, limit = limit, max(_STILL * usual_movement(moving), limit)
        if limit < 1.01 * before:
            break
    return limit


def movements_of(points: Floats32, window: int) -> Floats32:
    """The movement in the `window` frames around each frame of frames x axes."""
    size = min(max(window, 2), len(points))
    movements = np.empty(len(points) - size + 1, np.float32)
    for first in range(0, len(movements) if size else 0, _PIECE):
        own = points[first : first + _PIECE + size - 1].astype(np.float64)
        sums, squares = running_sums(own), running_sums(np.vecdot(own, own))
        means = (sums[size:] - sums[:-size]) / size
        variances = (squares[size:] - squares[:-size]) / size - np.vecdot(means, means)
        movements[first : first + _PIECE] = variances.clip(0)
    return np.pad(movements, (size // 2, (size - 1) // 2), "edge") if size else movements[:0]
