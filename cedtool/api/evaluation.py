"""`evaluate`: a result against true labels.

Each function takes a match table and labels (see `load_matches` and `load_labels`), and returns a
dict of JSON values: the scores, a `curve` of equally long lists, and the details behind them.
`label` keeps some true labels, `tier` some ELAN tiers, and `fps` serves a result with no seconds.
`output` is a .json or .parquet file for all of it, or a text table for the scores.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.api.comparison import Comparison
from cedtool.api.labels import LabelSource, label_files
from cedtool.api.results import ResultSource, result_files
from cedtool.core.errors import InputError, UsageError
from cedtool.core.read_options import PathName
from cedtool.evaluate.consistency import consistency, labels_co_occur
from cedtool.evaluate.events import mean_over_labels, score_events
from cedtool.evaluate.overlap import Ranking, TrueBoxes, summarise
from cedtool.evaluate.segments import Match, Segment, by_label, ratio
from cedtool.formats.evaluation_files import (
    Evaluation,
    check_evaluation_output,
    write_evaluation,
)
from cedtool.formats.provenance import FORMAT_VERSION, provenance_of

_USUAL_TOP = 10

log = logging.getLogger(__name__)


def evaluate_overlap(
    result: ResultSource,
    truth: LabelSource,
    *,
    iou: float = 0.5,
    top: int | None = None,
    label: Sequence[str] | None = None,
    tier: Sequence[str] | None = None,
    fps: float | None = None,
    all_recordings: bool = False,
    output: PathName | None = None,
) -> Evaluation:
    """`ap`, `precision_at_1`, `precision` and `recall` of the first `top` matches of each search.

    A match is right when its IoU with an unclaimed true one exceeds `iou`. `top` defaults to 10,
    or to the longest list in the result if that is longer.
    """
    if not 0 <= iou < 1:
        raise UsageError(f"--iou: {iou} is out of range. Give a number from 0 to below 1.")
    if top is not None and top < 1:
        raise UsageError(f"--top: {top} leaves nothing to score. Give 1 or more.")
    _check(output, result, truth)
    both = Comparison(result, truth, label, tier, fps, all_recordings)
    searches = _single_searches(both) if both.is_single else _joint_searches(both)
    top = top or max([_USUAL_TOP, *(len(matches) for _, matches, _, _ in searches)])
    rankings, per_search, per_match = [], [], []
    for name, matches, boxes, true in searches:
        numbers = list(matches)[:top]
        ranking = Ranking(boxes.judge((matches[number] for number in numbers), iou), true)
        rankings.append(ranking)
        counts = {"found": len(numbers), "right": sum(ranking.hits), "true": true}
        per_search.append(name | counts | {"ap": ranking.average_precision(top) if true else None})
        per_match += [
            {"match": number, "right": is_right, "iou": overlap, "label": nearest}
            for number, (is_right, overlap, nearest) in zip(numbers, ranking.verdicts, strict=True)
        ]
    scores = summarise(rankings, top)
    if not scores["true"]:
        log.warning("The labels hold no true match for these recordings, so every score is 0.")
    details = {"per_search": per_search, "per_match": per_match}
    return _finish("overlap", {"iou": iou, "top": top}, scores | details, both, output)


def evaluate_events(
    result: ResultSource,
    truth: LabelSource,
    *,
    threshold: float = 0.5,
    label: Sequence[str] | None = None,
    tier: Sequence[str] | None = None,
    fps: float | None = None,
    all_recordings: bool = False,
    output: PathName | None = None,
) -> Evaluation:
    """`f1` over frames, `f1_event` at `threshold`, and `f1_event_auc`, the mean of its curve.

    Each row of the result is an event. Several labels are scored apart and then averaged.
    """
    if not 0 <= threshold <= 1:
        raise UsageError(f"--threshold: {threshold} is no share. Give a number from 0 to 1.")
    _check(output, result, truth)
    both = Comparison(result, truth, label, tier, fps, all_recordings)
    per_label = {
        name: score_events(
            sorted({one for match in found.values() for one in match}), true, threshold
        )
        for name, (found, true) in both.classes().items()
    }
    details = {"per_label": [{"label": name} | scores for name, scores in per_label.items()]}
    scores = mean_over_labels(per_label) | details
    return _finish("events", {"threshold": threshold}, scores, both, output)


def evaluate_consistency(
    result: ResultSource,
    truth: LabelSource,
    *,
    co_occurring: bool | None = None,
    label: Sequence[str] | None = None,
    tier: Sequence[str] | None = None,
    fps: float | None = None,
    output: PathName | None = None,
) -> Evaluation:
    """`consistency`: the mean share of a match's pairs of frames that have the same true label.

    `chance` is that of whole recordings. `co_occurring` says whether a frame can have several
    labels; by default the labels tell. The occurrences of a group or motif count as one match.
    """
    _check(output, result, truth)
    both = Comparison(result, truth, label, tier, fps, all_recordings=False)
    matches = both.matches
    if both.is_single and matches:
        kinds = by_label(match[0] for match in matches.values())
        first = {match[0].label: number for number, match in reversed(matches.items())}
        matches = {first[name]: tuple(own) for name, own in kinds.items()}
    matches = {number: match for number, match in matches.items() if len(match) > 1}
    if both.matches and not matches:
        raise InputError(
            f"{both.where}: consistency compares segments, and no match or label has two. "
            "Use evaluate overlap or evaluate events."
        )
    if co_occurring is None:
        co_occurring = labels_co_occur(both.truth)
        if co_occurring:
            log.info("Labels overlap, so each is scored as a class of its own (see --exclusive).")
    values = consistency(list(matches.values()), both.truth, co_occurring)
    whole = [tuple(map(both.whole, _recordings(match))) for match in matches.values()]
    ranks, seen = [], Counter[tuple[str, ...]]()
    for match in matches.values():
        search = () if both.is_single else _recordings(match)
        ranks.append(seen[search])
        seen[search] += 1
    sums, counts = np.bincount(np.array(ranks, int), values), np.bincount(np.array(ranks, int))
    curve = (sums.cumsum() / counts.cumsum()).tolist()
    scores = {
        "consistency": ratio(values.sum(), len(values)),
        "consistency_at_1": curve[0] if curve else 0.0,
        "chance": ratio(consistency(whole, both.truth, co_occurring).sum(), len(whole)),
        "found": len(values),
        "curve": {"rank": list(range(1, len(curve) + 1)), "consistency": curve},
        "per_match": [
            {"match": number, "consistency": value}
            for number, value in zip(matches, values.tolist(), strict=True)
        ],
    }
    return _finish("consistency", {"co_occurring": co_occurring}, scores, both, output)


# What a search is called, its matches by number, its true boxes, and how many those are.
_Search = tuple[dict[str, Any], dict[int, Match], TrueBoxes, int]


def _single_searches(both: Comparison) -> list[_Search]:
    """One ranked list per label, across all recordings."""
    return [
        ({"label": name}, found, TrueBoxes(true), len(set(true)))
        for name, (found, true) in both.classes().items()
    ]


def _joint_searches(both: Comparison) -> list[_Search]:
    """One ranked list per set of recordings. A pair that gave no match counts too."""
    lists: dict[tuple[str, ...], dict[int, Match]] = defaultdict(dict)
    for number, match in both.matches.items():
        lists[_recordings(match)][number] = match
    names = sorted(both.recordings)
    are_pairs = all(len(key) == len(set(key)) == 2 for key in lists)
    if are_pairs and both.parameters.get("all_pairs", bool(lists)):
        lists = {pair: lists[pair] for pair in combinations(names, 2)}
    elif not lists:
        lists[tuple(names * 2 if len(names) == 1 else names)] = {}
    boxes = TrueBoxes(both.truth)
    return [({"recordings": list(key)}, own, boxes, boxes.count(key)) for key, own in lists.items()]


def _recordings(match: Sequence[Segment]) -> tuple[str, ...]:
    return tuple(segment.recording for segment in match)


def _check(output: PathName | None, result: ResultSource, truth: LabelSource) -> None:
    if output is not None:
        check_evaluation_output(Path(output), [*result_files(result), *label_files(truth)])


def _finish(
    metric: str,
    settings: dict[str, Any],
    scores: dict[str, Any],
    both: Comparison,
    output: PathName | None,
) -> Evaluation:
    evaluation = {"kind": "evaluation", "format_version": FORMAT_VERSION, "metric": metric}
    evaluation |= settings | scores | both.description
    if output is not None:
        provenance = provenance_of("evaluation", [], settings, other_inputs=both.files)
        write_evaluation(evaluation, Path(output), provenance)
    return evaluation
