"""One scale for each group of columns that share a unit."""

from collections.abc import Callable, Sequence

import numpy as np

from cedtool.core.arrays import Bools, Floats
from cedtool.signal.stillness import still_limit
from cedtool.signal.table import FeatureRows

# A column of unknown unit is scaled this far from the common scale towards its own.
_OWN_SHARE = 0.5


def fit_scaling(
    tables: Sequence[FeatureRows], units: Sequence[str], scaling: str
) -> tuple[Floats, Floats]:
    """Offsets and scales for the frames that are present. The unit "" is unknown.

    Scaling each column alone inflates those that barely move, such as still joints; no scaling
    lets the sensor with the largest numbers drown the rest.
    """
    count = sum(int(table.present.sum()) for table in tables)

    def over_frames(how: np.ufunc, term: Callable[[Floats], Floats]) -> Floats:
        result = np.zeros(len(units))
        for rows in (rows for table in tables for rows in table.present_rows()):
            result = how.reduce(np.vstack([result, term(rows)]))
        return result

    size = over_frames(np.maximum, np.abs).clip(np.finfo(float).tiny)  # squares must not overflow
    means = over_frames(np.add, lambda rows: rows / size) / count
    spreads = np.sqrt(over_frames(np.add, lambda rows: (rows / size - means) ** 2) / count)
    spreads = np.where(spreads > 1e-12, spreads * size, 0.0)
    scales = _shared_scales(spreads, units, scaling)
    return means * size, np.where(scales > 0, scales, size.clip(min=1))


def moving_windows(spreads: Floats, units: Sequence[str]) -> Bools:
    """Which of windows x columns, given as standard deviations, are not still; all if none is."""
    largest = spreads.max(axis=0).clip(np.finfo(float).tiny)
    usual = np.sqrt(((spreads / largest) ** 2).mean(axis=0)) * largest
    scaled = spreads / _shared_scales(usual, units, "group").clip(np.finfo(float).tiny)
    movements = np.vecdot(scaled, scaled)
    moving = movements > still_limit(movements)
    return np.asarray(moving if moving.any() else ~moving)


def _shared_scales(spreads: Floats, units: Sequence[str], scaling: str) -> Floats:
    if scaling == "column":
        return spreads
    groups = units if scaling == "group" else ["all"] * len(units)
    scales = np.empty(len(units))
    for group in set(groups):
        members = np.array([one == group for one in groups])
        own = spreads[members]
        scales[members] = _root_mean_square(own)
        if group == "":
            blended = own**_OWN_SHARE
            scales[members] = blended * _root_mean_square(own ** (1 - _OWN_SHARE))
    return scales


def _root_mean_square(values: Floats) -> float:
    return float(np.hypot.reduce(values) / np.sqrt(len(values)))
