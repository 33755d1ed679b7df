"""Names for the array types in signatures, runs of marked frames, and parts of recordings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Ints = NDArray[np.int64]
Ints32 = NDArray[np.int32]
Bools = NDArray[np.bool_]


def part_of(values: Any, frames: slice) -> Floats:
    """A view of these frames. Values that a batch keeps on disk stay there."""
    part: Floats = values[frames] if isinstance(values, np.ndarray) else values.part(frames)
    return part


def without_frames(values: Any, excluded: Bools) -> Floats:
    """With NaN in those frames. Values that a batch keeps on disk stay there."""
    if isinstance(values, np.ndarray):
        return np.where(excluded[:, None], np.nan, values)
    rest: Floats = values.without(excluded)
    return rest


def runs_of(marked: Bools) -> Ints:
    """The start and end of each run of marked frames."""
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)
