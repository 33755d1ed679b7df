"""Common events in every pair of motion capture takes: precision, recall and average precision."""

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
from cedtool.engine.problem import compile_search
from reproduce import datasets
from reproduce.baselines.matching import longest_common_runs, sliding_windows
from reproduce.outputs import figure, save_table
from reproduce.pairs import CENTRES, MIN_LENGTH, WINDOW_STEPS, boxes_of, published_words, table_of

TOP = 10
PAPER = {
    "published, chi2": "precision 0.81",
    "published, l1": "about 30% lower",
    "LCCS": "about 30% lower",
}

_LIMITS = {"min_length": f"{MIN_LENGTH}f", "max_length": f"{4 * MIN_LENGTH}f", "top": TOP}
_SHOWN = ("precision_at_1", "precision", "recall", "ap", "consistency_at_1")


def run(data: Path | None, out: Path) -> None:
    dataset = datasets.mocap(data) if data else datasets.samples("take1", "take2", "take3")
    found, seconds = defaultdict(list), Counter[str]()
    compile_search()
    for pair in combinations(dataset.recordings.values(), 2):
        for method, search in _methods(pair).items():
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
    title = f"Common events in {len(found['cedtool'])} pairs of {dataset.name}, top {TOP} of each"
    save_table(table, out / "ced.csv", title)
    with figure(out / "ced.png") as (panel,):
        for method, own in scores.items():
            panel.plot(own["curve"]["recall"], own["curve"]["precision"], ".-", label=method)
        panel.axhline(0.81, color="grey", linestyle=":", label="the paper's precision, chi2")
        panel.set(title=title, xlabel="recall", ylabel="precision at IoU 0.5", ylim=(0, 1.02))
        panel.legend(fontsize="small")


def _top_consistency(found: Sequence[tuple[Sequence[str], Ints]], labels: pd.DataFrame) -> float:
    """High where first matches show one action, even if too little of it to count as right."""
    firsts = table_of((names, boxes[:1]) for names, boxes in found)
    return float(api.evaluate_consistency(firsts, labels)["consistency"])


def _methods(pair: Sequence[Recording]) -> dict[str, Callable[[], Ints]]:
    """Each starts from words."""
    usual = api.quantize(pair, min_length=_LIMITS["min_length"]).words
    published = published_words(pair)
    weights = [one.values for one in published]

    def nearest(measure: str) -> Ints:
        return boxes_of(
            api.discover_ced(published, objective="distance", measure=measure, jobs=1, **_LIMITS)
        )

    def windows(step: int) -> Ints:
        return sliding_windows(*weights, MIN_LENGTH, step, TOP)[0]

    hard = [one[:, :CENTRES].argmax(axis=1) for one in weights]
    return {
        "cedtool": lambda: boxes_of(api.discover_ced(usual, jobs=1, **_LIMITS)),
        **{f"published, {measure}": partial(nearest, measure) for measure in ("chi2", "l1")},
        "LCCS": partial(longest_common_runs, *hard, TOP),
        **{f"windows, step {step}": partial(windows, step) for step in WINDOW_STEPS},
    }
