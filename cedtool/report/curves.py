"""An evaluation's charts, and the scores that a page shows beside them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

_SETTINGS = ("result", "truth", "iou", "top", "threshold", "co_occurring", "by_middle", "scored_as")
_CHARTS = {
    "overlap": [
        ("Precision against recall", "precision", "recall", ["precision"]),
        ("Down the list", "share", "rank", ["precision", "recall"]),
    ],
    "events": [
        (
            "F1-event by threshold",
            "score",
            "threshold",
            ["f1_event", "event_precision", "event_recall"],
        )
    ],
    "consistency": [("Consistency down the list", "share", "rank", ["consistency", "chance"])],
    "kinds": [],
}


class Chart(NamedTuple):
    """Each column of `lines` is drawn against their index."""

    title: str
    y: str
    lines: pd.DataFrame


def charts_of(evaluation: Mapping[str, Any]) -> list[Chart]:
    curves = pd.DataFrame(evaluation["curve"]).assign(chance=evaluation.get("chance"))
    return [
        Chart(title, y, curves.astype(float).set_index(x)[columns])
        for title, y, x, columns in _CHARTS[evaluation["metric"]]
    ]


def evaluation_contents(evaluation: Mapping[str, Any]) -> dict[str, Any]:
    """What assets/evaluation.js shows."""
    details = evaluation.get("per_label") or evaluation.get("per_search") or []
    return {
        "metric": evaluation["metric"],
        "scores": {key: own for key, own in evaluation.items() if isinstance(own, int | float)},
        "settings": {key: evaluation[key] for key in _SETTINGS if key in evaluation},
        "details": [{key: own for key, own in row.items() if key != "curve"} for row in details],
    }
