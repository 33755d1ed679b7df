"""Scores for kinds that were found without labels, whose names say nothing."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import entr, gammaln

from cedtool.core.arrays import Ints
from cedtool.core.segments import Segment, ratio
from cedtool.evaluate.overlap import IntervalIndex, box_iou


def paired_event_f1(
    found: Sequence[Segment], truth: Sequence[Segment], by_middle: bool
) -> dict[str, Any]:
    """PROM (Van Wesenbeeck et al. 2024), with surplus kinds counted against it.

    Found and true kinds are paired one to one. An occurrence hits a true one with an IoU above 0.5
    or, `by_middle`, if it holds the middle of that one alone and is over half as long. True kinds
    that occur once do not count, as nothing could show them to be kinds.
    """
    sizes = Counter(one.label for one in truth)
    truth = [one for one in truth if sizes[one.label] > 1]
    index = IntervalIndex(truth)
    hits = {(one.label, true) for one in found for true in _hit(one, index, by_middle)}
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


def _hit(one: Segment, index: IntervalIndex, by_middle: bool) -> list[Segment]:
    near = index.overlapping(*one[:3])
    if by_middle:
        held = [true for true in near if 2 * one.start <= true.start + true.end < 2 * one.end]
        return held if len(held) == 1 and 2 * one.length > held[0].length else []
    return [true for true in near if box_iou((one,), (true,)) > 0.5]


def frame_ami(found: Sequence[Segment], truth: Sequence[Segment]) -> float:
    """Adjusted mutual information over the labelled frames. Having no kind is one more kind."""
    ends: dict[str, int] = {}
    for one in truth:
        ends[one.recording] = max(ends.get(one.recording, 0), one.end)
    if not ends:
        return 0.0
    ours, theirs = (_painted(side, ends) for side in (found, truth))
    ours, theirs = ours[theirs >= 0], theirs[theirs >= 0]
    sides = ours, theirs, ours * (theirs.max() + 1) + theirs
    sizes = [np.sort(np.unique_counts(side).counts) for side in sides]
    first, second, joint = (entr(own / len(ours)).sum() for own in sizes)
    chance = _information_by_chance(*sizes[:2])
    room = (first + second) / 2 - chance
    return max(float((first + second - joint - chance) / room), 0.0) if room > 1e-12 else 1.0


def _information_by_chance(ours: Ints, theirs: Ints) -> float:
    """Between random labellings with classes of these sizes (Vinh, Epps and Bailey 2010)."""
    n, information = int(ours.sum()), 0.0
    logs = gammaln(np.arange(n + 1) + 1)  # of the factorials
    for a, b in product(ours.tolist(), theirs.tolist()):
        shared = np.arange(max(a + b - n, 1), min(a, b) + 1)
        cells = logs[shared] + logs[a - shared] + logs[b - shared] + logs[n - a - b + shared]
        chances = np.exp(logs[[a, b, n - a, n - b]].sum() - logs[n] - cells)
        information += chances @ (shared * np.log(shared * (n / a / b))) / n
    return information


def _painted(segments: Sequence[Segment], ends: dict[str, int]) -> Ints:
    frames, codes = {name: np.full(end, -1) for name, end in ends.items()}, dict[str, int]()
    for name, start, end, label in segments:
        if name in frames:
            frames[name][start:end] = codes.setdefault(label, len(codes))
    return np.concatenate(list(frames.values()))
