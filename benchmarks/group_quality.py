"""How pure and complete the groups of a result are, against true labels.

    cedtool discover ced DATA/mocap86/*.csv --all-pairs --fps 25 \\
        --min-length 120f --max-length 480f -o mocap.parquet
    python -m benchmarks.group_quality mocap.parquet DATA/mocap86-labels.csv
"""

import argparse
import time
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cedtool.api import group
from cedtool.core.segments import Cover, Segment, by_label, frames_by_label, ratio
from cedtool.group.options import TIGHTNESS
from cedtool.io.results import labels_for, load_matches, segments_in


def purity_and_completeness(found: Sequence[Segment], truth: Sequence[Segment]) -> dict[str, float]:
    """Shares of the frames that are both grouped and labelled, and how many of those there are.

    `purity` is the share that has its group's main label, and `completeness` the share that is in
    its label's main group. `coverage` is the share of labelled frames that are in any group.
    """
    table = np.array(
        [
            [frames.sum() for frames in frames_by_label(Cover(own).runs, truth).values()]
            for own in by_label(found).values()
        ],
        ndmin=2,
    )
    total = table.sum()
    return {
        "purity": ratio(table.max(axis=1, initial=0).sum(), total),
        "completeness": ratio(table.max(axis=0, initial=0).sum(), total),
        "coverage": ratio(Cover(truth).within(Cover(found).runs).sum(), Cover(truth).frames),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("result", help="a match table")
    parser.add_argument("labels", help="its true labels")
    parser.add_argument("--tightness", type=float, nargs="+", default=[0, 0.1, TIGHTNESS, 0.5])
    arguments = parser.parse_args()
    matches = load_matches(arguments.result)
    truth = segments_in(labels_for(matches, arguments.labels))
    rows = []
    for tightness in arguments.tightness:
        began = time.process_time()
        groups = group(matches, tightness=tightness)
        seconds = time.process_time() - began
        counts = {"groups": groups["label"].nunique(), "occurrences": len(groups)}
        quality = purity_and_completeness(segments_in(groups), truth)
        rows.append({"tightness": tightness} | counts | quality | {"cpu_s": seconds})
    print(f"{len(truth)} true events of {len({event.label for event in truth})} kinds")
    print(pd.DataFrame(rows).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
