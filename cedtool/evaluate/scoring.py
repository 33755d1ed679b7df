"""`evaluate`: a result against true labels, as a dict of JSON values."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations, count
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.errors import InputError
from cedtool.core.segments import Match, Segment, by_label, ratio
from cedtool.evaluate.comparison import AgainstTruth
from cedtool.evaluate.consistency import consistency, labels_co_occur
from cedtool.evaluate.events import mean_over_labels, score_events
from cedtool.evaluate.files import Evaluation, check_evaluation_output, write_evaluation
from cedtool.evaluate.options import (
    EvaluateConsistency,
    EvaluateEvents,
    EvaluateKinds,
    EvaluateOptions,
    EvaluateOverlap,
)
from cedtool.evaluate.overlap import Ranking, TrueBoxes, summarise
from cedtool.io.labels import label_files
from cedtool.io.provenance import FORMAT_VERSION, provenance_of
from cedtool.io.results import result_files

_USUAL_TOP = 10

log = logging.getLogger(__name__)


def score_overlap(options: EvaluateOverlap) -> Evaluation:
    iou, top = options.iou, options.top
    both = _compared(options, options.all_recordings)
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
    return _finish(options, {"iou": iou, "top": top}, scores | details, both)


def score_detections(options: EvaluateEvents) -> Evaluation:
    threshold, both = options.threshold, _compared(options, options.all_recordings)
    per_label = {
        name: score_events(
            sorted({one for match in found.values() for one in match}), true, threshold
        )
        for name, (found, true) in both.classes().items()
    }
    details = {"per_label": [{"label": name} | scores for name, scores in per_label.items()]}
    scores = mean_over_labels(per_label) | details
    return _finish(options, {"threshold": threshold}, scores, both)


def score_consistency(options: EvaluateConsistency) -> Evaluation:
    co_occurring, both = options.co_occurring, _compared(options, all_recordings=False)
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
    seen: dict[tuple[str, ...], count[int]] = defaultdict(count)
    searches = (() if both.is_single else _recordings(match) for match in matches.values())
    ranks = np.array([next(seen[search]) for search in searches], int)
    sums, counts = np.bincount(ranks, values), np.bincount(ranks)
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
    return _finish(options, {"co_occurring": co_occurring}, scores, both)


def score_kinds(options: EvaluateKinds) -> Evaluation:
    from cedtool.evaluate.kinds import frame_ami, paired_event_f1

    both = _compared(options, all_recordings=False)
    found = [segment for match in both.matches.values() for segment in match]
    if not both.is_single or not all(one.label for one in found):
        raise InputError(
            f"{both.where}: it has no kinds. Give what discover kinds or group wrote, or use "
            "evaluate overlap."
        )
    scores = paired_event_f1(found, both.truth, options.by_middle)
    scores = {"event_f1": scores["event_f1"], "ami": frame_ami(found, both.truth)} | scores
    return _finish(options, {"by_middle": options.by_middle}, scores | {"curve": {}}, both)


# What a search is called, its matches by number, its true boxes, and how many those are.
_Search = tuple[dict[str, Any], dict[int, Match], TrueBoxes, int]


def _single_searches(both: AgainstTruth) -> list[_Search]:
    """One ranked list per label, across all recordings."""
    return [
        ({"label": name}, found, TrueBoxes(true), len(set(true)))
        for name, (found, true) in both.classes().items()
    ]


def _joint_searches(both: AgainstTruth) -> list[_Search]:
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


def _compared(options: EvaluateOptions, all_recordings: bool) -> AgainstTruth:
    if options.output is not None:
        inputs = [*result_files(options.result), *label_files(options.truth)]
        check_evaluation_output(Path(options.output), inputs)
    return AgainstTruth(options, all_recordings)


def _finish(
    options: EvaluateOptions, settings: dict[str, Any], scores: dict[str, Any], both: AgainstTruth
) -> Evaluation:
    metric = options.COMMAND.split()[1]
    evaluation = {"kind": "evaluation", "format_version": FORMAT_VERSION, "metric": metric}
    evaluation |= settings | scores | both.description
    if options.output is not None:
        provenance = provenance_of("evaluation", [], options, settings, other_inputs=both.files)
        write_evaluation(evaluation, Path(options.output), provenance)
    return evaluation
