"""Common events in every pair of motion capture takes: precision, recall and average precision.

`ced.csv` scores the top matches of each pair, and `ced_settings.csv` only the first. The baselines
get the authors' words: LCCS with each frame's nearest centre, and windows of the minimum length.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path

import pandas as pd

from cedtool import api
from cedtool.core.arrays import Ints
from cedtool.core.recording import Recording
from reproduce import datasets
from reproduce.baselines.matching import longest_common_runs, sliding_windows
from reproduce.outputs import figure, save_table
from reproduce.pairs import (
    AUTHORS_CENTRES,
    WINDOW_STEPS,
    authors_words,
    boxes_of,
    published_words,
    table_of,
)

TOP, PAPER_PRECISION = 10, 0.81
PAPER = {
    "published, chi2": f"precision {PAPER_PRECISION}",
    "published, l1": "about 30% lower",
    "LCCS": "about 30% lower",
}

_MIN_LENGTHS = (100, 120, 140, 160, 200, 220)  # beside the median length of an action
_IOUS = (0.3, 0.4, 0.5, 0.6, 0.7)
_SEEDS = 3  # of the k-means behind the words
_SHOWN = ("precision_at_1", "precision", "recall", "ap", "consistency_at_1")

Pair = Sequence[Recording]


def run(data: Path | None, out: Path) -> None:
    dataset = datasets.mocap(data) if data else datasets.samples("take1", "take2", "take3")
    median = round((dataset.labels["end_frame"] - dataset.labels["start_frame"]).median())
    _compare_methods(dataset, median, out)
    _vary_settings(dataset, median, bool(data), out)


def _compare_methods(dataset: datasets.Dataset, min_length: int, out: Path) -> None:
    pairs = list(combinations(dataset.recordings.values(), 2))
    found, seconds = defaultdict(list), Counter[str]()
    for search in _methods(pairs[0], min_length).values():
        search()  # so that no time below includes compiling
    for pair in pairs:
        for method, search in _methods(pair, min_length).items():
            began = time.process_time()
            found[method].append(([one.name for one in pair], search()))
            seconds[method] += time.process_time() - began
    scores = {
        method: api.evaluate_overlap(table_of(own), dataset.labels, top=TOP)
        | {"consistency_at_1": _top_consistency(own, dataset.labels)}
        for method, own in found.items()
    }
    table = pd.DataFrame(
        {"method": method}
        | {key: own[key] for key in _SHOWN}
        | {"cpu_seconds": seconds[method], "paper": PAPER.get(method, "")}
        for method, own in scores.items()
    )
    title = f"{len(pairs)} pairs of {dataset.name}, top {TOP} of at least {min_length} frames"
    save_table(table, out / "ced.csv", f"Common events in {title}")
    with figure(out / "ced.png") as (panel,):
        for method, own in scores.items():
            panel.plot(own["curve"]["recall"], own["curve"]["precision"], ".-", label=method)
        panel.axhline(PAPER_PRECISION, color="grey", linestyle=":", label="the paper, chi2")
        panel.set(title=title, xlabel="recall", ylabel="precision at IoU 0.5", ylim=(0, 1.02))
        panel.legend(fontsize="small")


def _vary_settings(dataset: datasets.Dataset, median: int, is_full: bool, out: Path) -> None:
    """The precision of the first match by words, minimum length and overlap threshold."""
    lengths = sorted({median, *(_MIN_LENGTHS if is_full else _MIN_LENGTHS[:1])})
    makers = {
        "authors' code": authors_words,
        "paper's text": published_words,
        "cedtool": None,
    }
    if is_full:  # exp(-distance) depends on the unit, and that of the samples does not suit it
        makers["authors' code, unscaled"] = partial(authors_words, scaled=False)
    found = defaultdict(list)
    for pair in combinations(dataset.recordings.values(), 2):
        for seed in range(_SEEDS if is_full else 1):
            for name, make in makers.items():
                words = make(pair, seed) if make else pair
                own = {"objective": "distance", "measure": "chi2"} if make else {"seed": seed}
                for length in lengths:
                    boxes = _search(words, length, top=1, **own)
                    found[name, length, seed].append(([one.name for one in pair], boxes))
    rows = [
        (*key, iou, api.evaluate_overlap(table_of(own), dataset.labels, iou=iou)["precision_at_1"])
        for key, own in found.items()
        for iou in _IOUS
    ]
    each = pd.DataFrame(rows, columns=["words", "min_length", "seed", "iou", "precision_at_1"])
    each.to_csv(out / "ced_seeds.csv", index=False)
    means = each.pivot_table("precision_at_1", ["words", "min_length"], "iou", sort=False)
    title = "Precision of the first match, by minimum length and IoU; mean over seeds"
    save_table(means.add_prefix("iou_").reset_index(), out / "ced_settings.csv", title)
    with figure(out / "ced_settings.png", 2) as panels:
        means[0.5].unstack("words").plot(ax=panels[0], marker="o", title="IoU above 0.5")
        at_median = means.xs(median, level="min_length").T
        at_median.plot(ax=panels[1], marker="o", title=f"At least {median} frames")
        for panel, name in zip(panels, ("minimum length (frames)", "IoU threshold"), strict=True):
            panel.axhline(PAPER_PRECISION, color="grey", linestyle=":", label="the paper")
            panel.set(xlabel=name, ylabel="precision of the first match", ylim=(0, 1.02))
            panel.legend(fontsize="small")


def _top_consistency(found: Sequence[tuple[Sequence[str], Ints]], labels: pd.DataFrame) -> float:
    """High where first matches show one action, even if too little of it to count as right."""
    firsts = table_of((names, boxes[:1]) for names, boxes in found)
    return float(api.evaluate_consistency(firsts, labels)["consistency"])


def _search(pair: Pair, min_length: int, **options: object) -> Ints:
    limits = {"min_length": f"{min_length}f", "max_length": f"{4 * min_length}f"}
    return boxes_of(api.discover_ced(pair, jobs=1, **limits, **options))


def _methods(pair: Pair, min_length: int) -> dict[str, Callable[[], Ints]]:
    """Each starts from words."""
    usual, theirs = api.quantize(pair, min_length=f"{min_length}f").words, authors_words(pair)
    weights = [one.values for one in theirs]
    hard = [one[:, :AUTHORS_CENTRES].argmax(axis=1) for one in weights]
    nearest = partial(_search, theirs, min_length, top=TOP, objective="distance")

    def windows(step: int) -> Ints:
        return sliding_windows(*weights, min_length, step, TOP)[0]

    return {
        "cedtool": partial(_search, usual, min_length, top=TOP),
        **{f"published, {name}": partial(nearest, measure=name) for name in ("chi2", "l1")},
        "LCCS": partial(longest_common_runs, *hard, TOP),
        **{f"windows, step {step}": partial(windows, step) for step in WINDOW_STEPS},
    }
