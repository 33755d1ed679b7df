"""Which combinations of segments may form a match."""

from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Ints, Ints32
from cedtool.core.jit import by_reference
from cedtool.engine.cells import FIRST_END, FIRST_START, LAST_START
from cedtool.engine.compiling import inlined

NO_LAG_LIMIT = -1


@by_reference
class Constraints(NamedTuple):
    """`taken` holds the rows of the earlier matches: matches x segments x (start, end)."""

    taken: Ints
    shifts: Ints  # frames added to each segment's start before lags are measured
    max_lag: int = NO_LAG_LIMIT
    period: int = 0  # lags are measured around a circle of this many frames, if not 0
    in_order: bool = False  # each segment ends before the next begins
    one_to_one: bool = False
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
    for match in range(len(constraints.taken)):
        if clashes(constraints.taken[match], constraints.one_to_one, spans, slots):
            return False
    return True


@inlined
def clashes(match: Ints, one_to_one: bool, spans: Ints32, slots: Ints) -> bool:
    """Whether an earlier match rules out every combination from these cells."""
    for i in range(len(slots)):
        last_start, first_end = spans[slots[i], LAST_START], spans[slots[i], FIRST_END]
        if one_to_one:
            for j in range(len(match)):
                if last_start < match[j, 1] and first_end > match[j, 0]:
                    return True
        elif last_start >= match[i, 1] or first_end <= match[i, 0]:
            return False
    return not one_to_one
