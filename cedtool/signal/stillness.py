"""The one meaning of "still": moving next to nothing, beside the study's usual movement.

A window's movement is the variance of its frames, summed over the axes.
"""

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32
from cedtool.core.jit import kernel

_STILL = 0.05  # of the usual movement: under a quarter of the usual amplitude
_LEAST_VARIANCE = 1e-10  # of scaled features; less is the rounding of running sums
_JUDGED_WINDOWS = 200_000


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
    movements = np.zeros(len(points), np.float32)
    _add_variances(points, min(max(window, 2), len(points)), movements)
    return movements


def idle_frames(points: Floats32, window: int, limit: float | None = None) -> Bools:
    """The frames whose `window` is still, by a study's `still_limit` or else by their own."""
    movements = movements_of(points, window)
    return movements <= (still_limit(movements) if limit is None else limit)


@kernel(_nrt=False)
def _add_variances(points: Floats32, window: int, movements: Floats32) -> None:
    frames = len(points)
    for axis in range(points.shape[1]):
        total = squares = 0.0
        end = 0
        for frame in range(frames):
            while end < min(max(frame + (window + 1) // 2, window), frames):
                entering = np.float64(points[end, axis])
                leaving = np.float64(points[end - window, axis]) if end >= window else 0.0
                total += entering - leaving
                squares += entering * entering - leaving * leaving
                end += 1
            movements[frame] += max(squares / window - (total / window) ** 2, 0.0)
