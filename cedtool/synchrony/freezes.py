"""Where a video froze: movement breaks off at once, and for both people in the same frames."""

import numpy as np
from scipy import ndimage, special

from cedtool.core.arrays import Floats, Ints, runs_of

# A freeze is movement of at most the first share of the mean speed, with more than the second on
# both sides. Trackers jitter on a frozen picture, but the more they do, the more it is like rest.
_LEVELS = ((0.0, 0.1), (0.05, 0.3), (0.15, 0.5))
_SHORTEST, _BESIDE = 4, 5  # frames; anything briefer is flicker
_SAME_TIME = 2  # frames
_SAME_LENGTH = 0.2  # the chance, at most, that two unrelated stops last as long
_UNLIKELY = 0.01


def sudden_stops(speed: Floats) -> Ints:
    """Starts and ends, with the jump that follows. `speed` is 1 on average, and NaN if missing."""
    speed = np.append(speed, np.nan)
    known = np.nan_to_num(speed, nan=1)
    steady, steps, stops = ndimage.median_filter(known, _BESIDE), np.arange(_BESIDE), []
    for most_within, least_beside in _LEVELS:
        runs = runs_of((steady if most_within else known) <= most_within)
        runs = runs[np.diff(runs)[:, 0] >= _SHORTEST]
        sides = speed[np.clip([runs[:, :1] - 1 - steps, runs[:, 1:] + steps], -1, len(speed) - 1)]
        beside = np.fmin(*np.sort(sides, axis=2)[..., _BESIDE // 2])
        stops.append(runs[beside > least_beside] + [-1, 1])
    stopped = np.zeros(len(speed) - 1, bool)
    for start, end in np.vstack(stops).clip(0).tolist():
        stopped[start:end] = True
    return runs_of(stopped)


def are_shared(first: Ints, second: Ints, frames: int) -> bool:
    """Whether more of two people's `sudden_stops` agree at both ends than chance would have it."""
    if not len(first) or not len(second):
        return False
    nearest = second[second[:, 0].searchsorted(first[:, 0] - _SAME_TIME).clip(max=len(second) - 1)]
    shared = int((np.abs(nearest - first) <= _SAME_TIME).all(axis=1).sum())
    by_chance = len(first) * len(second) * (2 * _SAME_TIME + 1) / frames * _SAME_LENGTH
    return shared > 0 and bool(special.gammainc(shared, by_chance) < _UNLIKELY)
