"""Describing a frame by what happens around it: each channel's local level and liveliness."""

import numpy as np

from cedtool.core.arrays import Bools, Floats
from cedtool.core.jit import kernel

_LEAST_VARIANCE = 1e-10  # of scaled features; less is the rounding of the running sums
_FLOOR_SHARE = 0.13  # of the mean spread


def present_in(table: Floats) -> Bools:
    """The frames that have a value in every column."""
    return np.asarray(~np.isnan(table).any(axis=1))


def spread_floor(spreads: Floats) -> float:
    """What is added to spreads before their logarithm, so that all stillness looks alike."""
    return max(_FLOOR_SHARE * float(spreads.mean()), 1e-6)


def levels_and_spreads(values: Floats, present: Bools, width: int) -> tuple[Floats, Floats]:
    """Each channel's mean over `width` frames, and its standard deviation over twice as many.

    Only the frames that are `present` count.
    """
    levels, spreads = np.empty_like(values), np.empty_like(values)
    _slide(values, present, width, levels, spreads, np.zeros((3, values.shape[1])))
    return levels, spreads


@kernel(_nrt=False)
def _slide(
    values: Floats, present: Bools, width: int, levels: Floats, spreads: Floats, sums: Floats
) -> None:
    frames, channels = values.shape
    width = min(width, 2 * frames)
    near = far = 0.0
    for frame in range(-width, frames):
        for sign in (1.0, -1.0):
            edge = frame + (width - 1) // 2 - (width if sign < 0 else 0)
            if 0 <= edge < frames and present[edge]:
                near += sign
                for k in range(channels):
                    sums[0, k] += sign * values[edge, k]
            edge = frame + width - 1 - (2 * width if sign < 0 else 0)
            if 0 <= edge < frames and present[edge]:
                far += sign
                for k in range(channels):
                    sums[1, k] += sign * values[edge, k]
                    sums[2, k] += sign * values[edge, k] * values[edge, k]
        if frame >= 0:
            per_near, per_far = 1 / max(near, 1.0), 1 / max(far, 1.0)
            for k in range(channels):
                levels[frame, k] = sums[0, k] * per_near
                variance = sums[2, k] * per_far - (sums[1, k] * per_far) ** 2
                spreads[frame, k] = np.sqrt(variance) if variance > _LEAST_VARIANCE else 0.0
