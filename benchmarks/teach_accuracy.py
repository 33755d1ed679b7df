"""How well a study is coded after 30 and after 100 answers to `suggest`.

    python -m benchmarks.teach_accuracy SETS [NAME...]

A simulated coder names the label that fills over half of a clip, or says `other`. The score is the
mean frame F1 of the labels that occur five times, over the coded time that no clip showed. Sets of
bouts and states take part if they are at least 250 usual events long.
"""

import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.studies.public import specifications
from cedtool import api

SPAN = ["recording", "start_s", "end_s"]


class Coder:
    """Knows the truth at evenly spaced moments of each recording."""

    def __init__(self, truth: pd.DataFrame) -> None:
        step = (truth["end_s"] - truth["start_s"]).median() / 20
        ends = truth.groupby("recording")["end_s"].max()
        self.moments = {name: np.arange(step / 2, end, step) for name, end in ends.items()}
        self.is_long = sum(map(len, self.moments.values())) >= 250 * 20
        counts = truth["label"].value_counts()
        self.labels = set(counts.index[counts >= 5]) - {"other"}
        self.truth = self.at_moments(truth)

    def at_moments(self, rows: pd.DataFrame) -> dict[str, np.ndarray]:
        labels = {name: np.full(len(own), "", object) for name, own in self.moments.items()}
        for name, start, end, label in rows[[*SPAN, "label"]].itertuples(index=False):
            if name in labels:
                labels[name][slice(*self.moments[name].searchsorted([start, end]))] = label
        return labels

    def answer(self, name: str, start: float, end: float) -> str:
        first, last = self.moments.get(name, np.empty(0)).searchsorted([start, end])
        shown = self.truth.get(name, np.empty(0))[first:last].tolist()
        return next((one for one in self.labels if shown.count(one) > len(shown) / 2), "other")

    def score(self, found: pd.DataFrame, answers: pd.DataFrame, is_all_coded: bool) -> float:
        sides = self.truth, self.at_moments(found), self.at_moments(answers)
        true, said, shown = (np.concatenate(list(one.values())) for one in sides)
        kept = (shown == "") & ((true != "") | is_all_coded)
        pairs = ((true[kept] == one, said[kept] == one) for one in self.labels)
        return np.mean([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in pairs if a.any()])


def scores_of(folder: Path, spec: dict) -> list[float]:
    first = spec["studies"][0]
    truth = pd.read_csv(folder / spec.get("labels", "labels.csv"), dtype={"recording": str})
    if "start_s" not in truth:
        truth[SPAN[1:]] = truth[["start_frame", "end_frame"]] / first["fps"]
    if not (coder := Coder(truth.astype({"label": str}))).is_long:
        return []
    files = [folder / name for study in spec["studies"] for name in study["files"]]
    fps = first["fps"] if spec.get("give_fps", True) else None
    lengths = {name: first[name] for name in ("min_length", "max_length")}
    answers, scores = None, []
    for asked in range(10, 101, 10):
        clips = api.suggest(files, labels=answers, top=10, fps=fps, **lengths)[SPAN]
        labels = [coder.answer(*clip) for clip in clips.itertuples(index=False)]
        answers = pd.concat([answers, clips.assign(label=labels, review="accepted")])
        if asked in (30, 100):
            model = api.train(files, labels=answers, fps=fps)
            found = api.discover_ed(files, model=model, fps=fps)
            scores.append(coder.score(found, answers, spec["family"] == "bouts"))
    return scores


def main() -> None:
    logging.disable(logging.WARNING)
    sets, only, every = Path(sys.argv[1]), sys.argv[2:], []
    for name, spec in specifications(sets).items():
        is_wanted = spec["family"] in ("bouts", "states") and (not only or name in only)
        if is_wanted and (scores := scores_of(sets / name, spec)):
            every.append(scores)
            print(f"{name:16}", np.round(scores, 2), flush=True)
    print(f"mean of {len(every)}", np.mean(every, axis=0).round(3))


if __name__ == "__main__":
    main()
