"""Scores for kinds that were found without labels, whose names say nothing."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from cedtool.core.arrays import Ints
from cedtool.core.segments import Segment, ratio, rows_by_recording
from cedtool.evaluate.overlap import IntervalIndex


def paired_event_f1(
    found: Sequence[Segment], truth: Sequence[Segment], by_middle: bool
) -> dict[str, Any]:
    """PROM (Van Wesenbeeck et al. 2024), with surplus kinds counted against it.

    Found and true kinds are paired one to one. An occurrence hits a true one with an IoU above 0.5
    or, `by_middle`, if it holds the middle of that one alone and is over half as long. True kinds
    that occur once do not count, as nothing could show them to be kinds.
    """
    from scipy.optimize import linear_sum_assignment

    sizes = Counter(one.label for one in truth)
    truth = [one for one in truth if sizes[one.label] > 1]
    indexes = {
        name: IntervalIndex(sorted(truth[row] for row in rows))
        for name, rows in rows_by_recording(truth).items()
    }
    hits = {
        (one.label, true)
        for one in found
        if one.recording in indexes
        for true in _hit(one, indexes[one.recording].overlapping(one.start, one.end), by_middle)
    }
    ours, theirs = (sorted({one.label for one in side}) for side in (found, truth))
    pairs = Counter((label, true.label) for label, true in hits)
    counts = np.array([[pairs[a, b] for b in theirs] for a in ours]).reshape(len(ours), len(theirs))
    rows, columns = linear_sum_assignment(counts, maximize=True)
    right = int(counts[rows, columns].sum())
    return {
        "event_f1": ratio(2 * right, len(found) + len(truth)),
        "precision": ratio(right, len(found)),
        "recall": ratio(right, len(truth)),
        "found": len(found),
        "true": len(truth),
        "scored_as": {
            ours[a]: theirs[b] for a, b in zip(rows, columns, strict=True) if counts[a, b]
        },
    }


def _hit(one: Segment, near: list[Segment], by_middle: bool) -> list[Segment]:
    if by_middle:
        held = [true for true in near if 2 * one.start <= true.start + true.end < 2 * one.end]
        return held if len(held) == 1 and 2 * one.length > held[0].length else []
    return [
        true
        for true in near
        if 2 * (min(one.end, true.end) - max(one.start, true.start))
        > max(one.end, true.end) - min(one.start, true.start)
    ]


def frame_ami(found: Sequence[Segment], truth: Sequence[Segment]) -> float:
    """Adjusted mutual information over the labelled frames. Having no kind is one more kind."""
    from sklearn.metrics import adjusted_mutual_info_score

    ends: dict[str, int] = {}
    for one in truth:
        ends[one.recording] = max(ends.get(one.recording, 0), one.end)
    if not ends:
        return 0.0
    ours, theirs = (_painted(side, ends) for side in (found, truth))
    return max(float(adjusted_mutual_info_score(theirs[theirs >= 0], ours[theirs >= 0])), 0.0)


def _painted(segments: Sequence[Segment], ends: dict[str, int]) -> Ints:
    frames, codes = {name: np.full(end, -1) for name, end in ends.items()}, dict[str, int]()
    for name, start, end, label in segments:
        if name in frames:
            frames[name][start:end] = codes.setdefault(label, len(codes))
    return np.concatenate(list(frames.values()))
