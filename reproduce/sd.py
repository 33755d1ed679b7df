"""Synchrony in the paper's seven pairs of motion capture takes: recurrence consistency.

The row `chance` is the consistency of the two whole takes.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cedtool import api
from cedtool.core.arrays import Floats, Ints
from cedtool.core.clock import Clock
from cedtool.core.recording import Recording
from reproduce import datasets
from reproduce.baselines.matching import sliding_windows
from reproduce.outputs import figure, save_table
from reproduce.pairs import WINDOW_STEPS, boxes_of, published_words, table_of

MIN_LENGTH, MAX_LAG, KEPT_FRAMES = 120, 50, 200  # frames, as in the paper
# The consistency that the paper gives for each pair of takes, and its means.
PAPER_PAIRS = {
    (1, 11): 0.89,
    (2, 4): 0.85,
    (3, 13): 0.46,
    (5, 7): 0.90,
    (6, 8): 1.00,
    (9, 10): 0.64,
    (12, 14): 0.76,
}
PAPER_MEANS = {
    "published, chi2": (0.79, 3.9),  # and the distance times 1000
    "windows, step 5": (0.79, 4.6),
    "windows, step 10": (0.63, 5.9),
    "chance": (0.12, np.nan),
}

_LIMITS = {"min_length": f"{MIN_LENGTH}f", "max_lag": f"{MAX_LAG}f", "top": 1}


def run(data: Path | None, out: Path) -> None:
    if data:
        dataset = datasets.mocap(data)
        pairs = {(f"86_{a:02d}", f"86_{b:02d}"): paper for (a, b), paper in PAPER_PAIRS.items()}
    else:
        dataset, pairs = datasets.samples("leader", "follower"), {("leader", "follower"): np.nan}
    rows = []
    for names in pairs:
        pair, labels = zip(
            *(trimmed(dataset.recordings[name], dataset.labels) for name in names), strict=True
        )
        for method, (boxes, distance) in _top_matches(pair).items():
            scores = api.evaluate_consistency(table_of([(names, boxes)]), pd.concat(labels))
            rows.append((" ".join(names), method, scores["consistency"], 1000 * distance))
    each = pd.DataFrame(rows, columns=["pair", "method", "consistency", "chi2_x1000"])
    by_pair = each.pivot_table("consistency", "pair", "method", sort=False)
    by_pair.insert(0, "paper", list(pairs.values()))
    means = each.drop(columns="pair").groupby("method", sort=False).mean()
    paper = pd.DataFrame(PAPER_MEANS, ["paper_consistency", "paper_chi2_x1000"]).T
    title = f"Synchrony in {dataset.name}: consistency of the top match"
    save_table(by_pair.reset_index(), out / "sd_pairs.csv", title)
    save_table(means.join(paper).reset_index(), out / "sd.csv", "Means; the paper's are for mocap")
    with figure(out / "sd.png", 2) as (left, right):
        by_pair.iloc[:, :3].plot.bar(ax=left, rot=45, title=title, ylim=(0, 1.3))
        left.legend(ncols=3, fontsize="small")
        both = means.join(paper)[["paper_consistency", "consistency"]]
        both.set_axis(["paper", "here"], axis=1).plot.bar(ax=right, rot=45, title="Mean")


def trimmed(recording: Recording, labels: pd.DataFrame) -> tuple[Recording, pd.DataFrame]:
    """The recording with each action cut after its first frames, and the labels that then hold."""
    own = labels[labels["recording"] == recording.name]
    kept = np.ones(recording.clock.frames, bool)
    for start, end in zip(own["start_frame"], own["end_frame"], strict=True):
        kept[start + KEPT_FRAMES : end] = False
    before = np.concatenate([[0], kept.cumsum()])
    clock = Clock(int(kept.sum()), recording.clock.fps)
    return (
        replace(recording, values=recording.values[kept], clock=clock, files=(), origin=None),
        own.assign(start_frame=before[own["start_frame"]], end_frame=before[own["end_frame"]]),
    )


def _top_matches(pair: Sequence[Recording]) -> dict[str, tuple[Ints, float]]:
    """Each method's match, and its chi-squared distance on the paper's words where it has one."""
    words = published_words(pair)
    nearest = api.discover_sd(words, objective="distance", measure="chi2", **_LIMITS)
    found = {
        "cedtool": (boxes_of(api.discover_sd(pair, **_LIMITS)), np.nan),
        "published, chi2": (boxes_of(nearest), nearest["distance"].iloc[0]),
    }
    weights: list[Floats] = [one.values for one in words]
    for step in WINDOW_STEPS:
        boxes, distances = sliding_windows(*weights, MIN_LENGTH, step, 1, MAX_LAG)
        found[f"windows, step {step}"] = boxes, distances[0]
    whole = np.array([[0, pair[0].clock.frames, 0, pair[1].clock.frames]])
    return found | {"chance": (whole, np.nan)}
