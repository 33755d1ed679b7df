"""Count the seeds on which default settings recover planted motifs, by an outside scorer.

python -m benchmarks.motifs_recovery ../shared/tools/motif_bench.py [--first-seed N]
"""

import argparse
import logging
import runpy
import tempfile
from pathlib import Path

import pandas as pd

from cedtool import api

SEEDS = {"paper": 100, "long": 20, "noise50": 20, "noise200": 20, "heavy": 20, "many": 20}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scorer", help="the path of motif_bench.py")
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    logging.getLogger("cedtool").setLevel(logging.ERROR)
    scorer = runpy.run_path(arguments.scorer)
    with tempfile.TemporaryDirectory() as folder:
        truth, model = Path(folder, "truth"), Path(folder, "model")
        for name, seeds in SEEDS.items():
            scenario, rows = scorer["SCENARIOS"][name], []
            for seed in range(arguments.first_seed, arguments.first_seed + seeds):
                scorer["generate"](truth, scenario, seed)
                counts = truth / "docs.parquet"
                api.motifs_fit(counts, length=scenario.length, seed=seed, output=model, jobs=1)
                rows.append(scorer["score"](truth, model))
            scores = pd.DataFrame(rows)
            print(
                f"{name}: recovered {scores['recovered'].sum()} of {seeds}, exact number "
                f"{(scores['found_motifs'] == scores['true_motifs']).sum()}, worst similarity "
                f"{scores['worst_similarity'].min():.3f}, mean occurrence F1 "
                f"{scores['occurrence_f1'].mean():.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
