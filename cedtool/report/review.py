"""What the page needs to keep a review, and to save it as a label table (see assets/review.js)."""

import hashlib
import json
from typing import Any

import pandas as pd

from cedtool.group.summary import Observation


def review_contents(listed: pd.DataFrame) -> dict[str, Any]:
    """`key` is the same for every report of these rows of these files, wherever they are.

    `result_id` goes into a saved review, and from there into a report of that review.
    """
    names = ["match", "recording", "start_frame", "end_frame", "label", "review"]
    columns = listed.reindex(columns=[*names, "result_id"])
    places = [columns[name].tolist() for name in names]
    inputs = [entry["sha256"] for entry in listed.attrs["cedtool"].get("inputs", [])]
    stated = "+".join(sorted(set(columns["result_id"].dropna().astype("str")) - {""}))
    verdicts = columns["review"][columns["review"].isin(["accepted", "rejected"])]
    return {
        "key": _digest([inputs, places]),
        # With a letter first, so that no spreadsheet takes it for a number.
        "result_id": stated or f"r{_digest(places[1:5])[:10]}",
        "verdicts": verdicts.to_dict(),
    }


def saved_facts(listed: pd.DataFrame, seen: Observation) -> dict[str, dict[str, Any]]:
    """What a saved review says about each recording."""
    observed = seen.pieces(None).set_index("recording")["observed_frames"].to_dict()
    facts = listed.reindex(columns=["recording", "source_fps"])
    rates = facts.groupby("recording")["source_fps"].first().to_dict()
    return {
        name: {"observed_frames": observed.get(name), "source_fps": rates.get(name)}
        for name in seen.clocks
    }


def _digest(values: list[Any]) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()
