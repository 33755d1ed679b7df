"""One scale for each group of columns that share a unit."""

from collections.abc import Sequence

import numpy as np

from cedtool.core.arrays import Floats

SCALINGS = ("group", "column", "none")

# A column of unknown unit is scaled this far from the common scale towards its own.
_OWN_SHARE = 0.5


def fit_scaling(values: Floats, units: Sequence[str], scaling: str) -> tuple[Floats, Floats]:
    """Offsets and scales for frames x columns without gaps. The unit "" is unknown.

    Scaling each column alone inflates those that barely move, such as still joints; no scaling
    lets the sensor with the largest numbers drown the rest.
    """
    size = np.maximum(np.abs(values).max(axis=0), np.finfo(float).tiny)  # squares must not overflow
    spreads = (values / size).std(axis=0)
    spreads = np.where(spreads > 1e-12, spreads * size, 0.0)
    groups = {"group": units, "column": range(len(units)), "none": [0] * len(units)}[scaling]
    scales = np.empty(len(units))
    for group in set(groups):
        members = np.array([one == group for one in groups])
        own = spreads[members]
        scales[members] = _root_mean_square(own)
        if group == "":
            blended = own**_OWN_SHARE
            scales[members] = blended * _root_mean_square(own ** (1 - _OWN_SHARE))
    return (values / size).mean(axis=0) * size, np.where(scales > 0, scales, size.clip(min=1))


def _root_mean_square(values: Floats) -> float:
    return float(np.hypot.reduce(values) / np.sqrt(len(values)))
