"""Precision, recall and average precision of ranked matches.

A match is a box with a side in each of its recordings. A true box has one label on all sides.
A match is right when its IoU with a true box that no earlier match has claimed exceeds a limit.
"""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from cedtool.core.errors import InputError
from cedtool.core.segments import Match, Segment, ratio

_MOST_BOXES = 200_000  # tried for one match; reached only with many recordings and an IoU near 0


class Verdict(NamedTuple):
    """Whether a match is right, and the IoU and label of the unclaimed true box it came nearest.

    Boxes too small in overlap to matter at the chosen limit are not looked at, so they give 0.
    """

    is_right: bool
    iou: float
    label: str


@dataclass(frozen=True)
class Ranking:
    """The verdicts on the matches of one search, best first, and how many true boxes it had."""

    verdicts: list[Verdict]
    true: int

    @property
    def hits(self) -> list[bool]:
        return [verdict.is_right for verdict in self.verdicts]

    def average_precision(self, top: float) -> float:
        """The precision at each right match, summed and divided by `min(true, top)`."""
        ranks = [rank for rank, hit in enumerate(self.hits, 1) if hit]
        return ratio(sum(n / rank for n, rank in enumerate(ranks, 1)), min(self.true, top))


class IntervalIndex:
    """Sorted segments by recording, and by length: one long segment would widen all lookups."""

    def __init__(self, segments: Iterable[Segment]) -> None:
        self._own: dict[str, dict[int, list[Segment]]] = defaultdict(lambda: defaultdict(list))
        for one in sorted(segments):
            self._own[one.recording][1 << one.length.bit_length()].append(one)

    def overlapping(self, name: str, start: int, end: int) -> list[Segment]:
        return sorted(
            one
            for reach, own in self._own[name].items()
            for one in own[bisect_left(own, (name, start - reach)) : bisect_left(own, (name, end))]
            if one.end > start
        )


class TrueBoxes:
    """Counts and finds true boxes without listing them: N recordings have exponentially many."""

    def __init__(self, truth: Iterable[Segment]) -> None:
        self._index = IntervalIndex(segments := set(truth))
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        for one in segments:
            self._counts[one.recording][one.label] += 1

    def count(self, recordings: Sequence[str]) -> int:
        """A recording that is named twice takes two different segments."""
        sides = Counter(recordings).items()
        return sum(
            math.prod(math.comb(self._counts[name][label], uses) for name, uses in sides)
            for label in self._counts[recordings[0]]
        )

    def judge(self, matches: Iterable[Match], limit: float) -> list[Verdict]:
        """The verdict on each match in turn. A match lists its segments in sorted order."""
        claimed: set[Match] = set()
        verdicts = []
        for match in matches:
            boxes = (box for box in self._near(match, limit) if box not in claimed)
            best = max(boxes, key=lambda box: box_iou(match, box), default=None)
            iou = box_iou(match, best) if best else 0.0
            if best and iou > limit:
                claimed.add(best)
            verdicts.append(Verdict(iou > limit, iou, best[0].label if best else ""))
        return verdicts

    def _near(self, match: Match, limit: float) -> Iterable[Match]:
        """The boxes that may pass: a box's IoU is at most that of any one side."""
        floor = limit if len(match) > 2 else 0.0  # few enough to report near misses too
        sides: list[dict[str, list[Segment]]] = []
        for name, start, end, _ in match:
            sides.append(defaultdict(list))
            for one in self._index.overlapping(name, start, end):
                shared = min(one.end, end) - max(one.start, start)
                if shared >= floor * (max(one.end, end) - min(one.start, start)):
                    sides[-1][one.label].append(one)
        for label in list(sides[0]):
            choices = [side[label] for side in sides]
            if math.prod(map(len, choices)) > _MOST_BOXES:
                raise InputError(
                    f"one match touches over {_MOST_BOXES:,} true ones. Raise --iou, "
                    "or check that the labels are whole events."
                )
            for box in product(*choices):
                if all(box[i] < box[i + 1] for i in range(len(box) - 1)):
                    yield box


def box_iou(first: Match, second: Match) -> float:
    """Shared volume over joint volume, in whole numbers so that many sides cannot overflow."""
    pairs = zip(first, second, strict=True)
    shared = math.prod(max(min(a.end, b.end) - max(a.start, b.start), 0) for a, b in pairs)
    volumes = sum(math.prod(side.length for side in box) for box in (first, second))
    return shared / (volumes - shared)


def summarise(rankings: Sequence[Ranking], top: int) -> dict[str, Any]:
    """The scores of several searches, and their precision-recall curve by rank.

    `ap` and `precision_at_1` are means over the searches that have a true match. `precision` and
    `recall` pool the matches of all.
    """
    scored = [ranking for ranking in rankings if ranking.true]
    true = sum(ranking.true for ranking in rankings)
    depth = max((len(ranking.verdicts) for ranking in rankings), default=0)
    found, right = np.zeros(depth, dtype=np.int64), np.zeros(depth, dtype=np.int64)
    for ranking in rankings:
        found[: len(ranking.hits)] += 1
        right[: len(ranking.hits)] += np.array(ranking.hits, dtype=bool)
    all_found, all_right = int(found.sum()), int(right.sum())
    return {
        "ap": ratio(sum(one.average_precision(top) for one in scored), len(scored)),
        "precision_at_1": ratio(sum(any(one.hits[:1]) for one in scored), len(scored)),
        "precision": ratio(all_right, all_found),
        "recall": ratio(all_right, true),
        "ap_all": ratio(sum(one.average_precision(math.inf) for one in scored), len(scored)),
        "found": all_found,
        "right": all_right,
        "true": true,
        "searches": len(scored),
        "searches_without_truth": len(rankings) - len(scored),
        "curve": {
            "rank": list(range(1, depth + 1)),
            "precision": (right.cumsum() / found.cumsum()).tolist(),
            "recall": [ratio(count, true) for count in right.cumsum().tolist()],
        },
    }
