"""Trained detection against Kadane, an HMM and dynamic programming, on the same words.

Each group of recordings (a person, or a clip) is searched with what was learnt from the others.
Kadane and the HMM decode the scores of a linear SVM on frames. DP, which scores each segment from
its histogram, has the segment SVMs of `ed`. Its fastest form is not in the paper.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from cedtool import api
from cedtool.core.arrays import Floats, Ints
from cedtool.core.effort import Effort
from cedtool.detect.svm.held_back import Piece
from cedtool.detect.svm.linear import detect, frame_scores
from cedtool.detect.svm.model import Detector, Model
from cedtool.detect.svm.training import Limits, generator_for
from reproduce import datasets
from reproduce.baselines import decoding, detectors
from reproduce.outputs import figure, save_table

OURS, DP, FAST_DP = "ed", "DP", "DP, fastest form"
# Seconds, F1-event and F1 on facial action units, whose recordings are not public.
PAPER = {
    "Kadane": (0.003, 0.297, 0.420),
    "HMM": (0.090, 0.405, 0.698),
    DP: (3.987, 0.586, 0.756),
    FAST_DP: (np.nan, np.nan, np.nan),
    OURS: (0.668, 0.572, 0.753),
}
_SHOWN = ("f1_event", "f1_event_auc", "f1", "found", "true", "cpu_seconds")

Method = Callable[[Floats], list[Ints]]
"""From a recording's words to the events of each label."""


def run(data: Path | None, out: Path) -> None:
    if data:
        chosen = [datasets.hapt(data), datasets.gestures(data)]
    else:
        chosen = [datasets.samples("take1", "take2", "take3")]
    with threadpool_limits(1):
        results = {one.name: compare(one) for one in chosen}
    table = pd.DataFrame(
        {"data": name, "method": method}
        | {key: scores[key] for key in _SHOWN}
        | dict(zip(("paper_seconds", "paper_f1_event", "paper_f1"), PAPER[method], strict=True))
        for name, methods in results.items()
        for method, scores in methods.items()
    )
    save_table(table, out / "ed.csv", "Event detection; the paper's figures are for faces")
    per_label = [
        {"data": name, "method": method} | {key: one[key] for key in ("label", "f1_event", "f1")}
        for name, methods in results.items()
        for method, scores in methods.items()
        for one in scores["per_label"]
    ]
    pd.DataFrame(per_label).to_csv(out / "ed_labels.csv", index=False)
    _plot(results, out / "ed.png")


def compare(dataset: datasets.Dataset) -> dict[str, dict[str, Any]]:
    """Each method's scores over all held-out groups, and the CPU seconds from words to events."""
    rows: dict[str, list[tuple[str, str, int, int]]] = defaultdict(list)
    seconds, truth = Counter[str](), dataset.labels
    held_in = truth.assign(
        group=truth["recording"].map({n: i for i, own in enumerate(dataset.groups) for n in own})
    ).groupby("label")["group"]
    names = [str(name) for name, groups in held_in if groups.nunique() > 1]
    for group in dataset.groups:
        seen = [one for name, one in dataset.recordings.items() if name not in group]
        model = api.train(seen, labels=truth, label=names, jobs=1, method="svm")
        quantized = api.quantize(list(dataset.recordings.values()), codebook=model.codebook)
        words = {one.name: one.values for one in quantized.words}
        for method, find in _methods(
            model, {one.name: words[one.name] for one in seen}, truth
        ).items():
            find(words[group[0]][:2000])  # compiles
            for name in group:
                began = time.process_time()
                events = find(words[name])
                seconds[method] += time.process_time() - began
                for label, own in zip(names, events, strict=True):
                    rows[method] += [(name, label, start, end) for start, end in own.tolist()]
    return {
        method: api.evaluate_events(
            pd.DataFrame(rows[method], columns=truth.columns),
            truth,
            label=names,
            all_recordings=True,
        )
        | {"cpu_seconds": seconds[method]}
        for method in PAPER
    }


def _methods(model: Model, words: dict[str, Floats], truth: pd.DataFrame) -> dict[str, Method]:
    kadane, hmm, programmed = [], [], []
    for label, detector in model.detectors.items():
        own = truth[truth["label"] == label]
        pieces = [
            Piece(
                weights, own.loc[own["recording"] == name, ["start_frame", "end_frame"]].to_numpy()
            )
            for name, weights in words.items()
        ]
        svms = [
            detectors.train_frame_scores(pieces, cost, generator_for(label, 0))
            for cost in detectors.FRAME_COSTS
        ]
        for decoders, tune in ((kadane, detectors.tune_kadane), (hmm, detectors.tune_hmm)):
            decoders.append(max(map(tune, svms), key=lambda tuned: tuned.quality).decode)
        limits = Limits(detector.min_length, detector.max_length)
        programmed.append(
            detectors.tune_dynamic_programming(pieces, limits, generator_for(label, 0))
        )

    def by_histograms(weights: Floats) -> list[Ints]:
        sums = decoding.prefix_sums(weights)
        return [decoding.segment_by_histograms(sums, one) for one in programmed]

    def by_frame_scores(weights: Floats) -> list[Ints]:
        scores = np.array([one.weights for one in programmed]) @ weights.T
        return list(map(decoding.segment_by_frame_scores, scores, programmed))

    return {
        "Kadane": lambda weights: [decode(weights) for decode in kadane],
        "HMM": lambda weights: [decode(weights) for decode in hmm],
        DP: by_histograms,
        FAST_DP: by_frame_scores,
        OURS: lambda weights: _search(weights, list(model.detectors.values())),
    }


def _search(words: Floats, trained: Sequence[Detector]) -> list[Ints]:
    """What `discover ed` does between the words and its table."""
    events, scored = [], frame_scores(words, [one.weights for one in trained])
    for one, scores in zip(trained, scored, strict=True):
        matches = detect([scores], one, Effort()).matches
        events.append(np.array([match.segments[0][1:] for match in matches]))
    return events


def _plot(results: dict[str, dict[str, dict[str, Any]]], path: Path) -> None:
    shown = [method for method in PAPER if method != FAST_DP]
    with figure(path, len(results) + 1) as (*panels, bars):
        for panel, (name, methods) in zip(panels, results.items(), strict=True):
            for method in shown:
                curve = methods[method]["curve"]
                panel.plot(curve["threshold"][1:], curve["f1_event"][1:], label=method)
            panel.set(title=name, xlabel="share of an event covered", ylabel="F1-event")
            panel.set_ylim(0, 1.02)
            panel.legend()
        heights = {"paper (faces)": [PAPER[method][1] for method in shown]} | {
            name: [methods[method]["f1_event"] for method in shown]
            for name, methods in results.items()
        }
        pd.DataFrame(heights, shown).T.plot.bar(ax=bars, rot=0, ylabel="F1-event", ylim=(0, 1.02))
