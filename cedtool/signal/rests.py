"""Long rests, as when a sensor is laid aside. They must not change what is fitted on the rest."""

from collections.abc import Sequence

import numpy as np

from cedtool.core.arrays import Ints, runs_of
from cedtool.signal.column_scales import moving_windows
from cedtool.signal.table import FeatureRows

LONG_REST = 0.2  # of a recording

_STILL_FRAMES, _STILL_WINDOWS = 16, 32_768  # the length of the windows judged, and their number


def long_rests(tables: Sequence[FeatureRows], units: Sequence[str]) -> list[Ints]:
    """Each table's long rests as rows of (start, end); none if little else is left."""
    hop = max(sum(map(len, tables)) // _STILL_WINDOWS, _STILL_FRAMES // 4)
    spreads = []
    for table in tables:
        frames = np.arange(0, len(table) - _STILL_FRAMES + 1, hop)[:, None] + np.arange(
            _STILL_FRAMES
        )
        for some in np.array_split(frames, frames.size * len(units) // 2**20 + 1):
            spreads.append(table.spreads(some))
    none = [np.empty((0, 2), np.int64)] * len(tables)
    joined = np.vstack(spreads)
    known = np.isfinite(joined).any(axis=1)
    if not known.any():
        return none
    still = np.zeros(len(joined), bool)
    still[known] = ~moving_windows(np.nan_to_num(joined[known]), units)
    counts = [max((len(table) - _STILL_FRAMES) // hop + 1, 0) for table in tables]
    rests = []
    for table, own in zip(tables, np.split(still, np.cumsum(counts)[:-1]), strict=True):
        runs = (runs_of(own) * hop + np.array([-hop, _STILL_FRAMES])).clip(0, len(table))
        rests.append(
            runs[runs[:, 1] - runs[:, 0] >= max(LONG_REST * len(table), 4 * _STILL_FRAMES)]
        )
    left = sum(int(table.present.sum()) for table in tables) - np.diff(np.vstack(rests)).sum()
    return rests if left >= 16 * _STILL_FRAMES else none
