"""Names for the array types in signatures, and runs of marked frames."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Ints = NDArray[np.int64]
Ints32 = NDArray[np.int32]
Bools = NDArray[np.bool_]


def runs_of(marked: Bools) -> Ints:
    """The start and end of each run of marked frames."""
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)
