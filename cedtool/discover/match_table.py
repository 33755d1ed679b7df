"""The match table: one row per segment."""

from collections.abc import Iterable, Sequence

import pandas as pd

from cedtool.core.clock import Clock
from cedtool.core.recording import Recording
from cedtool.engine.problem import Match
from cedtool.io.match_tables import seconds_of

_TYPES = {
    "match": "int64",
    "recording": "str",
    "start_frame": "int64",
    "end_frame": "int64",
    "start_s": "float64",
    "end_s": "float64",
    "distance": "float64",
    "score": "float64",
    "exact": "bool",
    "gap": "float64",
}

Searched = tuple[Sequence[Match], Sequence[Recording]]


def match_table(searches: Iterable[Searched]) -> pd.DataFrame:
    """The rows of some searches' matches, each given with the recordings that its tracks number."""
    rows, clocks, number = [], dict[str, Clock](), 0
    for matches, recordings in searches:
        clocks |= {one.name: one.clock for one in recordings}
        for match in matches:
            number += 1
            verdict = match.distance, match.score, match.exact, match.gap
            for track, start, end in match.segments:
                rows.append((number, recordings[track].name, start, end, 0.0, 0.0, *verdict))
    table = pd.DataFrame(rows, columns=list(_TYPES)).astype(_TYPES)
    table["start_s"], table["end_s"] = seconds_of(table, clocks).T
    return table
