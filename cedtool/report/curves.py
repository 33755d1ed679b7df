"""An evaluation's charts, and the scores that a page shows beside them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

_SETTINGS = ("result", "truth", "iou", "top", "threshold", "co_occurring", "by_middle", "scored_as")


class Chart(NamedTuple):
    """Each line is (name, xs, ys). The axes run from 0 to 1, unless x `is_rank`."""

    title: str
    x: str
    y: str
    is_rank: bool
    lines: list[tuple[str, list[float], list[float]]]


def charts_of(evaluation: Mapping[str, Any]) -> list[Chart]:
    curve = {key: list(map(float, values)) for key, values in evaluation["curve"].items()}

    def lines(x: str, **names: str) -> list[tuple[str, list[float], list[float]]]:
        return [(name, curve[x], curve[key]) for key, name in names.items()]

    if evaluation["metric"] == "overlap":
        by_rank = lines("rank", precision="precision", recall="recall")
        by_recall = lines("recall", precision="precision")
        return [
            Chart("Precision against recall", "recall", "precision", False, by_recall),
            Chart("Down the list", "matches per search", "share", True, by_rank),
        ]
    if evaluation["metric"] == "events":
        names = {"f1_event": "F1-event", "event_precision": "precision", "event_recall": "recall"}
        covered = "share of an event that must be covered"
        return [
            Chart("F1-event by threshold", covered, "score", False, lines("threshold", **names))
        ]
    if evaluation["metric"] == "kinds":
        return []
    chance = ("chance", curve["rank"], [float(evaluation["chance"])] * len(curve["rank"]))
    both = [*lines("rank", consistency="consistency"), chance]
    return [Chart("Consistency down the list", "matches per search", "share", True, both)]


def evaluation_contents(evaluation: Mapping[str, Any]) -> dict[str, Any]:
    """What assets/evaluation.js shows."""
    details = evaluation.get("per_label") or evaluation.get("per_search") or []
    return {
        "metric": evaluation["metric"],
        "scores": {key: own for key, own in evaluation.items() if isinstance(own, int | float)},
        "settings": {key: evaluation[key] for key in _SETTINGS if key in evaluation},
        "details": [{key: own for key, own in row.items() if key != "curve"} for row in details],
    }
