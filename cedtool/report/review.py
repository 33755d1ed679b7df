"""What the page needs to keep a review, and to save it as a label table (see assets/review.js)."""

import hashlib
import json
from typing import Any

import numpy as np
import pandas as pd

from cedtool.core.clock import Clock
from cedtool.group.summary import Observation


def review_contents(matches: pd.DataFrame, seen: Observation) -> dict[str, Any]:
    """`accepted` are the rows that start so, as the result is itself a review."""
    facts = matches.reindex(columns=["recording", "review", "source_fps"])
    is_accepted = facts["review"].astype("str").str.strip().str.casefold() == "accepted"
    observed = seen.bins(None).set_index("recording")["observed_frames"].dropna().to_dict()
    source_rates = facts.groupby("recording")["source_fps"].first().dropna().to_dict()
    edges, rows_of = matches[["start_frame", "end_frame"]], matches.groupby("recording").indices
    return {
        "key": _fingerprint(matches),
        "accepted": np.flatnonzero(is_accepted).tolist(),
        "every_frame": bool(matches.attrs["cedtool"].get("parameters", {}).get("every_frame")),
        "recordings": [
            {
                "observed_frames": int(observed[name]) if name in observed else None,
                "source_fps": source_rates.get(name),
                "clock": _clock_points(clock, edges.to_numpy()[rows_of.get(name, [])]),
            }
            for name, clock in seen.clocks.items()
        ],
    }


def _fingerprint(matches: pd.DataFrame) -> str:
    """The same for every report of these rows of these files, wherever they are."""
    places = matches.reindex(
        columns=["match", "recording", "start_frame", "end_frame", "label", "review"]
    )
    inputs = [entry["sha256"] for entry in matches.attrs["cedtool"].get("inputs", [])]
    text = json.dumps([inputs, [places[name].tolist() for name in places]])
    return hashlib.sha256(text.encode()).hexdigest()


def _clock_points(clock: Clock, edges: Any) -> dict[str, list[float]] | None:
    """Frames with their seconds. Between them time runs evenly, and beyond them at the rate."""
    if clock.fps is None:
        return None
    frames = np.array([0]) if clock.times_s is None else np.unique(np.append(edges, 0))
    return {"frames": frames.tolist(), "seconds": clock.seconds(frames).tolist()}
