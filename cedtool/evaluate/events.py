"""F1 over frames, and F1-event over whole events, as used by Chu et al. (IJCV 2017)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.segments import Cover, Segment, ratio

THRESHOLDS = np.arange(100) / 100
"""The shares at which the F1-event curve is taken; `f1_event_auc` is its mean."""


def score_events(
    found: Sequence[Segment], truth: Sequence[Segment], threshold: float
) -> dict[str, Any]:
    """The scores for one label.

    A true event is recalled when found ones cover at least `threshold` of it, and a found event
    is right when true ones cover that share of it.
    """
    found_cover, true_cover = Cover(found), Cover(truth)
    shared = int(true_cover.within(found_cover.runs).sum())
    thresholds = np.append(THRESHOLDS, threshold)
    precision = _share_covered(found, true_cover, thresholds)
    recall = _share_covered(truth, found_cover, thresholds)
    f1_event = [ratio(2 * p * r, p + r) for p, r in zip(precision, recall, strict=True)]
    return {
        "f1": ratio(2 * shared, found_cover.frames + true_cover.frames),
        "f1_event": f1_event[-1],
        "f1_event_auc": float(np.mean(f1_event[:-1])),
        "precision": ratio(shared, found_cover.frames),
        "recall": ratio(shared, true_cover.frames),
        "event_precision": float(precision[-1]),
        "event_recall": float(recall[-1]),
        "found": len(found),
        "true": len(truth),
        "curve": {
            "threshold": THRESHOLDS.tolist(),
            "f1_event": f1_event[:-1],
            "event_precision": precision[:-1].tolist(),
            "event_recall": recall[:-1].tolist(),
        },
    }


def mean_over_labels(scores: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    """Every label weighs the same; counts add up."""
    each = list(scores.values())
    curves = [one["curve"] for one in each]
    merged: dict[str, Any] = {
        key: float(np.mean([one[key] for one in each])) for key in each[0] if key != "curve"
    }
    merged |= {key: sum(one[key] for one in each) for key in ("found", "true")}
    curve = {key: np.mean([one[key] for one in curves], axis=0).tolist() for key in curves[0]}
    return merged | {"curve": curve | {"threshold": THRESHOLDS.tolist()}}


def _share_covered(events: Sequence[Segment], cover: Cover, thresholds: Floats) -> Floats:
    """For each threshold, the share of `events` that are covered at least that far."""
    if not events:
        return np.zeros(len(thresholds))
    shares = np.sort(cover.within(events) / [event.length for event in events])
    return np.asarray(1 - np.searchsorted(shares, thresholds) / len(events))
