"""Which combinations of segments may form a match."""

from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Ints, Ints32
from cedtool.engine.cells import FIRST_END, FIRST_START, LAST_START
from cedtool.engine.compiling import inlined
from cedtool.jit.kernels import by_reference

NO_LAG_LIMIT = -1


@by_reference
class Constraints(NamedTuple):
    shifts: Ints  # frames added to each segment's start before lags are measured
    max_lag: int = NO_LAG_LIMIT
    period: int = 0  # lags are measured around a circle of this many frames, if not 0
    in_order: bool = False  # each segment ends before the next begins
    max_distance: float = np.inf


@inlined
def allows(constraints: Constraints, frame: Ints, spans: Ints32, slots: Ints) -> bool:
    """False if no combination from these cells is allowed; exact for single segments."""
    for i in range(len(slots)):
        for j in range(i):
            earlier, later = spans[slots[j]], spans[slots[i]]
            if constraints.in_order and earlier[FIRST_END] > later[LAST_START]:
                return False
            if constraints.max_lag != NO_LAG_LIMIT:
                shift = constraints.shifts[i] - constraints.shifts[j]
                least = frame[later[FIRST_START]] - frame[earlier[LAST_START]] + shift
                most = frame[later[LAST_START]] - frame[earlier[FIRST_START]] + shift
                least, most = least - constraints.max_lag, most + constraints.max_lag
                turns = most // constraints.period if constraints.period else 0
                if not least <= turns * constraints.period <= most:
                    return False
    return True
