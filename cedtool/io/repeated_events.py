"""Rows of a table that stand for one event, as when two people coded it."""

import numpy as np
import pandas as pd

from cedtool.core.arrays import Bools

OF_ONE_ACTOR = ("recording", "label", "subject", "individual")
_SAME_EVENT = 0.5  # the intersection over union above which two rows are one event


def are_new(table: pd.DataFrame, most_shared: float = _SAME_EVENT) -> Bools:
    """Whether each row is the first of its event."""
    spans, is_new = table[["start_frame", "end_frame"]].to_numpy(), np.ones(len(table), bool)
    actors = table.groupby(list(table.filter(OF_ONE_ACTOR)), dropna=False)
    for own in map(np.array, actors.indices.values()):
        starts, ends = spans[own].T
        if (np.sort(ends)[:-1] <= np.sort(starts)[1:]).all():
            continue
        for at, (start, end) in enumerate(spans[own]):
            shared = np.minimum(ends[:at], end) - np.maximum(starts[:at], start)
            whole = np.maximum(ends[:at], end) - np.minimum(starts[:at], start)
            is_new[own[at]] = not (shared > most_shared * whole)[is_new[own[:at]]].any()
    return is_new
