"""The match table: one row per segment."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from cedtool.core.clock import Clock
from cedtool.core.recording import Recording, Words
from cedtool.search.problem import Match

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

Searched = tuple[Sequence[Match], Sequence[Recording | Words]]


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


def with_source_rates(table: pd.DataFrame, clocks: Mapping[str, Clock]) -> pd.DataFrame:
    """`table` with `source_fps` if a recording was resampled; it is 0 for uneven frames.

    Text formats keep no provenance, and labels in frames cannot be placed without that rate.
    """
    rates = {name: clock.source.fps or 0.0 for name, clock in clocks.items() if clock.source}
    return table.assign(source_fps=table["recording"].map(rates).astype(float)) if rates else table
