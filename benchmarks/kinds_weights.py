"""Refit the weights of `cedtool/kinds/merit.py`, and print them.

    python -m benchmarks.kinds_weights DATA

Every proposal for every study gets its signs and its event F1, with and without given lengths.
The weights make a softmax over a study's proposals pick good ones. The studies are the tuning sets
in DATA/kinds, and synthetic ones. The weights are held near the present ones, which were also
fitted to rendered videos: without those they ask too much likeness of a cycle. Run it after
changing a reading or a sign. It takes minutes.
"""

import json
import logging
import pprint
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment, minimize

from benchmarks.studies import bouts, cycles, shapes
from benchmarks.studies.parts import Labelled
from cedtool import api
from cedtool.core.durations import Duration
from cedtool.kinds.choice import scale_of, trials
from cedtool.kinds.merit import WEIGHTS, Signs
from cedtool.kinds.proposal import Proposal, Scale
from cedtool.kinds.steps import Steps
from cedtool.kinds.study import Study

# The other sets are held out. The numbers are each group's say in the fit.
TUNING_SETS = {
    ("finch", "gestures", "mocap"): 2,
    ("mixed_hearts",): 1,
    ("articulation", "ecg5000", "fungi", "handwriting", "pendigits", "vowels"): 2,
}
SYNTHETIC = {bouts.FAMILIES: 1.5, cycles.FAMILIES: 3, shapes.FAMILIES: 1}
STUDIES = 16  # of each synthetic family
SIGNS = [(reading, sign) for reading, signs in WEIGHTS.items() for sign in signs]
PRESENT = np.array([WEIGHTS[reading][sign] for reading, sign in SIGNS])
NEARLY_BEST, RIDGE = 0.12, 3e-3


def real_studies(folder: Path) -> Iterator[Labelled]:
    spec = json.loads((folder / "set.json").read_text())
    labels = pd.read_csv(folder / spec.get("labels", "labels.csv"), dtype={"recording": str})
    for study in spec["studies"]:
        rate = study["fps"] if spec.get("give_fps", True) else None
        recordings = api.extract([folder / name for name in study["files"]], fps=rate)
        names, fps = [one.name for one in recordings], recordings[0].clock.fps
        own = labels[labels["recording"].isin(names)]
        spans = own.filter(["start_frame", "end_frame"]) * fps / study["fps"]
        spans = own[["start_s", "end_s"]] * fps if "start_s" in own else spans
        events = np.column_stack(
            [own["recording"].map(names.index), spans, own["label"].factorize()[0]]
        )
        limits = (
            Duration.parse(study[name], name).frames(fps) for name in ("min_length", "max_length")
        )
        tables = [np.array(one.values) for one in recordings]
        yield Labelled(tables, events, *limits, spec["family"] == "cycles", recordings[0].units)


def event_f1(proposal: Proposal, study: Study, labelled: Labelled) -> float:
    """Of a proposal on the whole series, in which the recordings lie end to end."""
    firsts = np.flatnonzero(proposal.firsts)
    lasts, recurs = np.append(firsts[1:], len(proposal.firsts)) - 1, proposal.recurs[firsts]
    starts, ends = proposal.spans[firsts[recurs], :1], proposal.spans[lasts[recurs], 1:]
    recordings, kinds = labelled.events[:, [0, 3]].astype(int).T
    repeats = np.bincount(kinds)[kinds] > 1
    offsets = np.cumsum([0, *(len(labelled.tables[at]) for at in study.order)])
    low, high = (labelled.events[:, 1:3].T + offsets[np.argsort(study.order)][recordings])[
        :, repeats
    ]
    if labelled.are_cycles:
        hits = (starts <= (low + high) / 2) & ((low + high) / 2 < ends)
        hits &= (hits.sum(axis=1, keepdims=True) == 1) & (2 * (ends - starts) > high - low)
    else:
        shared = np.minimum(ends, high) - np.maximum(starts, low)
        hits = 2 * shared > np.maximum(ends, high) - np.minimum(starts, low)
    ours, theirs = np.nonzero(hits)
    counts = np.zeros((len(proposal.groups) + 12, kinds.max() + 1))
    np.add.at(counts, (proposal.groups[firsts[recurs]][ours], kinds[repeats][theirs]), 1)
    return 2 * counts[linear_sum_assignment(counts, maximize=True)].sum() / sum(hits.shape)


def choices(labelled: Labelled) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """With and without lengths: proposals x signs, and each proposal's F1."""
    study = Study.of(labelled.tables, labelled.units)
    low, high = np.quantile(labelled.events[:, 2] - labelled.events[:, 1], [0.1, 0.9])
    for limits in ((labelled.shortest, labelled.longest), (None, None)):
        rows, scores = [], []
        for merit, reading, lengths, block in trials(study.series, *limits, 0):
            if merit == -np.inf:
                continue
            proposal = Proposal(reading, scale_of(study.series, lengths, block, 0))
            signs = Signs(proposal)
            rows.append([getattr(signs, one)() if own == reading.name else 0 for own, one in SIGNS])
            could_fit = lengths.longest > low / 2 and lengths.shortest < 2 * high
            if could_fit and proposal.steps.series is not study.series:
                proposal = Proposal(reading, Scale(Steps(study.series, lengths), 0))
            scores.append(event_f1(proposal, study, labelled) if could_fit else 0)
        if rows:
            yield np.array(rows), np.array(scores)


def fitted(tables: list[tuple[np.ndarray, np.ndarray]], says: np.ndarray) -> np.ndarray:
    signs, scores = (np.concatenate(part) for part in zip(*tables, strict=True))
    sizes = [len(one) for _, one in tables]
    choice, firsts = np.arange(len(tables)).repeat(sizes), np.cumsum([0, *sizes[:-1]])
    best = np.maximum.reduceat(scores, firsts)
    goodness, says = np.exp((scores - best[choice]) / NEARLY_BEST), says * best / says.sum()

    standardise = np.eye(len(SIGNS))  # within each reading, so that the ridge treats signs alike
    for column, (reading, sign) in enumerate(SIGNS):
        one = SIGNS.index((reading, "one"))
        if sign != "one":
            own = signs[signs[:, one] > 0, column]
            standardise[[column, one], column] = np.array([1, -own.mean()]) / own.std()
    signs, present = signs @ standardise, np.linalg.solve(standardise, PRESENT)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        merits = signs @ weights
        shares = np.exp(merits - np.maximum.reduceat(merits, firsts)[choice])
        shares /= np.add.reduceat(shares, firsts)[choice]
        expected = np.add.reduceat(shares * goodness, firsts)
        slopes = (says / (expected + 0.02))[choice] * shares * (expected[choice] - goodness)
        moved = weights - present
        value = RIDGE * moved @ moved - says @ np.log(expected + 0.02)
        return value, signs.T @ slopes + 2 * RIDGE * moved

    return standardise @ minimize(loss, present, jac=True, method="L-BFGS-B").x


def main(data: Path) -> None:
    logging.disable(logging.WARNING)
    sets = [
        (name, list(real_studies(data / "kinds" / name)), say / len(names))
        for names, say in TUNING_SETS.items()
        for name in names
    ]
    sets += [
        (
            one.__name__,
            [one(np.random.default_rng(seed)) for seed in range(STUDIES)],
            say / len(own),
        )
        for own, say in SYNTHETIC.items()
        for one in own
    ]
    tables, says = [], []
    for name, studies, say in sets:
        own = [table for study in studies for table in choices(study)]
        tables, says = tables + own, says + [say / len(own)] * len(own)
        print(
            f"{name:14}F1 of the best proposal {np.mean([f1.max() for _, f1 in own]):.2f}",
            flush=True,
        )
    refitted = fitted(tables, np.array(says))
    for name, own in (("present", PRESENT), ("refitted", refitted)):
        chosen = [f1[np.argmax(signs @ own)] for signs, f1 in tables]
        print(f"F1 of the chosen proposals, {name}: {np.average(chosen, weights=says):.3f}")
    weights: dict[str, dict[str, float]] = {reading: {} for reading in WEIGHTS}
    for (reading, sign), weight in zip(SIGNS, refitted, strict=True):
        weights[reading][sign] = round(float(weight), 1)
    pprint.pp(weights)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
