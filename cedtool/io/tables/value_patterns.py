"""What a column's values look like, whatever its name. Each test takes the known values."""

import numpy as np

from cedtool.core.arrays import Floats

_USUALLY = 0.85  # the share of regular steps in a counter; one that wraps at 8 has 7 in 8
_FEW_VALUES = 20
_MOST_TURNS = 12  # the longest repeating pattern of rows, as when several devices take turns
_UNIT_RATIOS = (*1e3 ** np.arange(-3, 4), 60, 3600, 1 / 60, 1 / 3600)


def are_whole(values: Floats) -> bool:
    return bool(np.all(values == np.rint(values)))


def counts_by_one(values: Floats) -> bool:
    return len(values) > 1 and are_whole(values) and bool(np.mean(np.diff(values) == 1) > _USUALLY)


def counts(values: Floats) -> bool:
    """Whether whole numbers go up by one with some left out, or in any regular pattern."""
    if len(values) < 2 or not are_whole(values):
        return False
    steps, sample = np.diff(values), values[:5000]
    if steps.all() and np.mean(steps == 1) > 0.5:
        return True
    apart = (sample[lag:] - sample[:-lag] for lag in range(1, min(_MOST_TURNS, len(sample) // 2)))
    return any((usual := np.median(one)) > 0 and np.mean(one == usual) > _USUALLY for one in apart)


def are_row_numbers(values: Floats) -> bool:
    """Whether these may number the rows of a table that has since been filtered or shuffled."""
    if not are_whole(values) or values.min(initial=0) < 0:
        return False
    if counts(values) or np.all(np.diff(values) > 0):
        return True
    return bool(len(np.unique(values)) == len(values) > np.ptp(values) / 20)


def are_codes(values: Floats) -> bool:
    """Whether whole numbers are few, or seldom change."""
    if not are_whole(values):
        return False
    changes = np.flatnonzero(np.diff(values))
    # The counts of a watch that mostly lay unworn change seldom too, but then with every row.
    is_steady = len(changes) <= len(values) / 10 and 2 * (np.diff(changes) == 1).sum() <= len(
        changes
    )
    return bool(is_steady or len(np.unique(values)) <= min(_FEW_VALUES, len(values) / 2))


def mostly_rises(values: Floats) -> bool:
    steps = np.diff(values)
    return bool(np.sum(steps > 0) > 3 * np.sum(steps < 0))


def ticks(values: Floats) -> bool:
    """Whether a column rises like a clock: with few restarts, and no pauses as a total has."""
    steps = np.diff(values)
    rising, falling = np.flatnonzero(steps > 0), int((steps < 0).sum())
    if falling > len(steps) // 50 or len(rising) <= max(20 * falling, len(steps) / 200):
        return False
    waits = np.diff(rising, prepend=-1, append=len(steps))
    return bool(waits[waits > 5 * np.median(waits)].sum() < len(steps) / 10)


def runs_with(values: Floats, times: Floats) -> bool:
    """Whether `values` tell the same time in some unit, but for an offset, jitter and drift."""
    both = np.isfinite(values) & np.isfinite(times)
    values, times = values[both], times[both]
    if len(times) < _FEW_VALUES or not np.ptp(values) or not (span := float(np.ptp(times))):
        return False
    ratio = min(
        _UNIT_RATIOS, key=lambda one: abs(np.log(one) + np.log(span) - np.log(np.ptp(values)))
    )
    slack = min(2 / len(np.unique(times)) + 1e-3, 0.02) * span
    return bool(np.ptp(values / ratio - times) <= slack)


def is_bare_clock(values: Floats) -> bool:
    """Whether a column only ever rises, in steps that are even or jitter."""
    steps = np.diff(values)
    if len(steps) < 4:
        return False
    if epoch_unit(values) and ticks(values):
        return True
    if steps.min() <= 0:
        return False
    deviations = steps / np.median(steps) - 1
    if np.mean(np.abs(deviations) < 1e-3) > 0.5:
        return True
    # Uneven steps of a clock are random jitter. Those of a growing position change smoothly.
    is_rough = np.abs(np.diff(deviations)).mean() > 0.5 * np.abs(deviations).mean()
    return bool(len(steps) >= 20 and is_rough)


def epoch_unit(times: Floats) -> float | None:
    """The seconds per unit of numbers that count from 1970 to a date from 1995 to 2065."""
    if not len(times) or times.min() < 8e8:
        return None
    step = float(np.median(np.abs(np.diff(times)))) if len(times) > 1 else 0.0
    for unit in (1.0, 1e-3, 1e-6, 1e-9):
        # An uptime in a finer unit can be as large, but its steps would then be hours long.
        if 8e8 < times.min() * unit < 3e9 and (step * unit < 900 or round(step * unit) % 60 == 0):
            return unit
    return None
