"""How pure and complete the groups of a result are, against true labels.

    cedtool discover ced DATA/mocap86/*.csv --all-pairs --fps 25 \\
        --min-length 120f --max-length 480f -o mocap.parquet
    python -m benchmarks.group_quality mocap.parquet DATA/mocap86-labels.csv
"""

import argparse
import time

import pandas as pd

from cedtool.api import group
from cedtool.group.linkage import TIGHTNESS, purity_and_completeness
from cedtool.io.results import labels_for, load_matches, segments_in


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
