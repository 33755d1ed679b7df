"""The match table: one row per segment."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from cedtool.core.recording import Recording
from cedtool.engine.problem import Match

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
    rows, number = [], 0
    for matches, recordings in searches:
        for match in matches:
            number += 1
            verdict = match.distance, match.score, match.exact, match.gap
            for track, start, end in match.segments:
                recording = recordings[track]
                seconds = recording.clock.seconds(np.array([start, end]))
                rows.append((number, recording.name, start, end, *seconds, *verdict))
    return pd.DataFrame(rows, columns=list(_TYPES)).astype(_TYPES)
