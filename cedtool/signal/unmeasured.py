"""Time in which a sensor wrote numbers and measured nothing: it lay unworn, or it was stuck."""

import re
from collections.abc import Sequence

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints, runs_of
from cedtool.core.clock import DAY_S

SHORTEST_S = 3600  # that any rule finds

_COUNTS = re.compile(
    r"(?i)(activity|counts|axis ?[123]|vector.?magnitude|vm|pim|zcm|enmo)([ _]?counts?|\W*\(.*\))?"
)
_ACCELERATION = re.compile(r"(?i)(.*acc.*|a[ _]?)[xyz](\W.*)?|[xyz].?acc.*")
_GRAVITIES = np.array([1, 9.81, 1000])  # by which columns called x, y and z are accelerations
_LONGEST_SLEEP_S = 16 * 3600
_NEAR_DAYS = np.array([-3, -2, -1, 1, 2, 3])  # few, as a free-running rhythm drifts
_STUCK_S, _STUCK_FRAMES = 5400, 30
_STANDBY = 0.05  # of a high value
_AGAIN_AND_AGAIN = 3
_SLEEPERS_LULL_S = 3 * 3600  # 1% of the nights of 55 people is in longer ones

_UNWORN_S, _SPIKE_S, _BESIDE_SPIKE_S = 5400, 120, 1800  # Choi et al. (2011)
_FLICKER = 0.01  # of a high count: some watches read 0, 3, 0, 3 on a table

# Van Hees et al. (2013), in g.
_BLOCK_S, _BLOCKS, _DEVIATION, _RANGE = 900, 4, 0.013, 0.05
_TURN = 2 * _RANGE
_ISLANDS = ((6 * 3600, 0.3), (3 * 3600, 0.8))  # at most so long, and this share of what borders it


def unworn_frames(values: Floats, columns: Sequence[str], fps: float) -> Bools:
    """By activity counts or raw accelerations, where the columns' names show either."""
    counts = [at for at, name in enumerate(columns) if _COUNTS.fullmatch(name)]
    axes = [at for at, name in enumerate(columns) if _ACCELERATION.fullmatch(name)]
    bare = [at for at, name in enumerate(columns) if name.lower() in ("x", "y", "z")]
    if not axes and len(bare) == 3:
        sizes = np.linalg.norm(values[:: len(values) // 1000 + 1, bare], axis=1)[:, None]
        axes = bare * bool((np.abs(sizes / _GRAVITIES - 1) < 0.1).mean(axis=0).max() > 0.5)
    if counts and np.fmin.reduce(values[:, counts], axis=None) >= 0:
        total = values[:, counts].sum(axis=1)
        flicker = _FLICKER * np.quantile(np.append(total[total > 0], 0), 0.95)
        floor = np.quantile(np.append(total[total >= 0], 0), 0.05)  # some never read 0
        quiet = total <= flicker + min(floor, flicker)
        quiet |= _marked(
            _held(total[:, None], max(_BESIDE_SPIKE_S * fps, _STUCK_FRAMES)), len(total)
        )
        unworn = _without_daily_rests(_long_lulls(quiet, fps), quiet, fps, _SLEEPERS_LULL_S)
    elif axes and len(axes) % 3 == 0 and _BLOCK_S * fps >= 10:
        sensors = np.reshape(axes, (-1, 3))
        still = np.all([_motionless(values, own, fps) for own in sensors], axis=0)
        unworn = _without_daily_rests(still, still, fps, _UNWORN_S)
    else:
        return np.zeros(len(values), bool)
    for longest_s, share in _ISLANDS:  # a watch that is carried about, or in the post
        runs = runs_of(unworn)
        lengths, islands = np.diff(runs)[:, 0], runs.ravel()[1:-1].reshape(-1, 2)
        most = np.minimum(longest_s * fps, share * (lengths[1:] + lengths[:-1]))
        unworn |= _marked(islands[np.diff(islands)[:, 0] < most], len(unworn))
    return unworn


def stuck_frames(column: Floats, fps: float) -> Bools:
    """Where a column that otherwise changes from most frames to the next holds one value.

    Near 0 it is taken to be off, at an end of its range at full load, and at a value that it holds
    again and again at a setting.
    """
    runs = _held(column[:, None], max(_STUCK_S * fps, _STUCK_FRAMES))
    if len(runs):
        others, levels = column[~_marked(runs, len(column))], column[runs[:, 0]]
        steps, sizes = np.diff(others), np.append(np.abs(others[np.isfinite(others)]), 0)
        is_lively = np.count_nonzero(np.abs(steps) > 0) > np.count_nonzero(steps == 0)
        is_inside = (np.nanmin(column) < levels) & (levels < np.nanmax(column))
        is_on = np.abs(levels) > _STANDBY * np.quantile(sizes, 0.95)
        _, which, times = np.unique(levels, return_inverse=True, return_counts=True)
        runs = runs[is_lively & is_inside & is_on & (times[which] < _AGAIN_AND_AGAIN)]
    return _marked(runs, len(column))


def flat_frames(values: Floats, longest: int) -> Bools:
    """Where no column changes for more than `longest` frames."""
    return _marked(_held(values, longest + 1), len(values))


def _held(values: Floats, least: float) -> Ints:
    is_same = (values[1:] == values[:-1]) | np.isnan(values[1:]) & np.isnan(values[:-1])
    runs = runs_of(is_same.all(axis=1)) + np.arange(2)
    return np.asarray(runs[(np.diff(runs)[:, 0] >= least) & ~np.isnan(values[runs[:, 0]]).all(1)])


def _long_lulls(quiet: Bools, fps: float) -> Bools:
    """A brief spike between two lulls does not end them."""
    lulls = runs_of(quiet)
    lulls = lulls[np.diff(lulls)[:, 0] >= _BESIDE_SPIKE_S * fps]
    between = lulls.ravel()[1:-1].reshape(-1, 2)
    spikes = between[np.diff(between)[:, 0] <= _SPIKE_S * fps + 1e-6]
    runs = runs_of(_marked(np.vstack([lulls, spikes]), len(quiet)))
    return _marked(runs[np.diff(runs)[:, 0] >= _UNWORN_S * fps], len(quiet))


def _motionless(values: Floats, axes: Ints, fps: float) -> Bools:
    """Two of three axes are still for an hour. The hour's mean is gravity, in any unit.

    A sensor that never turns is fixed to a machine, which is then off.
    """
    size, unworn, downs = round(_BLOCK_S * fps), np.zeros(len(values), bool), []
    for start in range(0, len(values) - _BLOCKS * size + size // 2, size):
        hour = np.ascontiguousarray(values[start : start + _BLOCKS * size, axes].T)
        gravity = np.linalg.norm(down := hour.mean(axis=1))
        downs += [down / gravity] if gravity > 0 else []
        if np.count_nonzero(is_narrow := np.ptp(hour, axis=1) < _RANGE * gravity) >= 2:
            is_still = is_narrow & (hour.std(axis=1) < _DEVIATION * gravity)
            unworn[start : start + _BLOCKS * size] |= np.count_nonzero(is_still) >= 2
    return unworn & bool(downs and np.ptp(downs, axis=0).max() > _TURN)


def _without_daily_rests(still: Bools, quiet: Bools, fps: float, lull_s: float) -> Bools:
    """Stillness at hours that are mostly `quiet` on the days around it is sleep.

    Where no other day tells, so is any shorter than `lull_s`. So are lulls that come on most days.
    """
    runs, day = runs_of(still), max(round(DAY_S * fps), 1)
    is_long = np.diff(runs)[:, 0] > _LONGEST_SLEEP_S * fps
    is_worn, is_odd = ~_marked(runs[is_long], len(still)), np.zeros(len(runs), bool)
    for at in np.flatnonzero(~is_long):
        own = np.arange(runs[at, 0], runs[at, 1], max(int(60 * fps), 1))
        others = own + day * _NEAR_DAYS[:, None]
        others = others[(others >= 0) & (others < len(still))]
        others = others[is_worn[others]]
        is_odd[at] = (
            quiet[others].mean() <= 0.5 if len(others) else np.ptp(runs[at]) >= lull_s * fps
        )
    odd_days = len(np.unique(runs[is_odd, 0] // day))
    is_habit = odd_days > max(is_worn.sum() / day / 2, _AGAIN_AND_AGAIN)
    return _marked(runs[is_long | is_odd & (not is_habit)], len(still))


def _marked(runs: Ints, frames: int) -> Bools:
    marked = np.zeros(frames, bool)
    for start, end in runs.tolist():
        marked[start:end] = True
    return marked
