"""The frame F1 of `train` and `discover ed`, against the number of reviewed examples of a label.

    python -m benchmarks.detection_accuracy LABELS RECORDING... [--fps F] [--exclude FILE]

The first half of the recordings gives the examples, and the second half is scored. Each figure is
the mean over labels and over three draws of the examples.
"""

import argparse
import logging
from pathlib import Path

import numpy as np
import pandas as pd

from cedtool import api

COUNTS, DRAWS = (1, 2, 5, 10), 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("recordings", type=Path, nargs="+")
    parser.add_argument("--fps", type=float)
    parser.add_argument("--exclude", type=Path)
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    reading = {"fps": given.fps, "exclude": given.exclude}
    half = (len(given.recordings) + 1) // 2
    taught, unseen = given.recordings[:half], given.recordings[half:]
    truth = pd.read_csv(given.labels)
    coded = truth[truth["recording"].isin(path.name.split(".")[0] for path in taught)]
    scored = sorted(set(coded["label"]) & set(truth["label"].drop(coded.index)))

    def f1(examples: pd.DataFrame, **options: str) -> float:
        model = api.train(taught, labels=examples, **reading, **options)
        found = api.discover_ed(unseen, model=model, **reading)
        return api.evaluate_events(found, truth, label=scored)["f1"]

    for count in COUNTS:
        draws = (coded.sample(frac=1, random_state=seed) for seed in range(DRAWS))
        reviews = (one.groupby("label").head(count).assign(review="accepted") for one in draws)
        print(f"{count:3} reviewed  {np.mean([f1(one) for one in reviews]):.2f}", flush=True)
    print(f"fully coded   {f1(coded):.2f}", flush=True)
    print(f"--method svm  {f1(coded, method='svm'):.2f}")


if __name__ == "__main__":
    main()
