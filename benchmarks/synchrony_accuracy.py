"""How well `synchrony` tells true pairs from false ones, and how often unrelated people fool it.

    python -m benchmarks.synchrony_accuracy [FOLDER] [--runs N]

FOLDER has a subfolder for each set, of Parquet files with two columns at 25 Hz. Every third file
was left out when the method was designed. Each pair is judged alone, and a false pair joins the
first person of one session to the second of any other in its set.
"""

import argparse
import itertools
import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import synchrony_pairs as simulated
from cedtool import api

METHODS = {"multiscale": {}, "windowed": {"smooth": "0.5s", "increment": "30s", "surrogates": 39}}


def judged(pairs: Iterable[list[np.ndarray]], **options: object) -> pd.DataFrame:
    rows = [api.synchrony(pair, fps=25, max_lag="5s", **options) for pair in pairs]
    return pd.concat(rows, ignore_index=True)


def passed(pairs: pd.DataFrame) -> float:
    return float((pairs["p_value"] <= 0.05).mean())


def print_set(folder: Path) -> None:
    tables = {path.stem: pd.read_parquet(path) for path in sorted(folder.glob("*.parquet"))}
    sessions = [table.to_numpy(float).T for table in tables.values()]
    is_held_out = np.arange(len(sessions)) % 3 == 2
    parts = {"designed on": ~is_held_out, "held out": is_held_out, "all": is_held_out | True}
    for method, options in METHODS.items():
        true = judged(map(list, sessions), method=method, **options)
        swaps = itertools.permutations(sessions, 2)
        false = judged(([one[0], other[1]] for one, other in swaps), method=method, **options)
        wins = true[["effect_size"]].to_numpy() > false["effect_size"].to_numpy()
        whole = api.synchrony(
            tables, each_column=True, fps=25, max_lag="5s", method=method, **options
        )
        (study,) = whole.attrs["cedtool"]["studies"]
        print(
            f"{folder.name}, {method}: false alarms {passed(false):.3f} of {len(false)},", end=" "
        )
        print(f"the study's p {study['p_value']:.4f}")
        for name, own in parts.items():
            print(f"  {name:12}{own.sum():3} sessions  auc {wins[own].mean():.3f}", end="  ")
            print(f"found {passed(true[own]):.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--runs", type=int, default=400)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    for folder in sorted(arguments.folder.iterdir()) if arguments.folder else ():
        if folder.is_dir():
            print_set(folder)
    rng = np.random.default_rng(2)
    print(f"The share of {arguments.runs} simulated pairs at p <= 0.05")
    together = simulated.following(simulated.energy, 0.2, 0)
    coupled = {
        f"coupled at lag 0, with {name}": simulated.sharing(together, fault, np.add)
        for name, fault in simulated.CAMERA_FAULTS.items()
    }
    for name, pair in (simulated.UNRELATED | coupled).items():
        share = passed(judged(pair(rng) for _ in range(arguments.runs)))
        print(f"  {name:48}{share:.3f}", flush=True)


if __name__ == "__main__":
    main()
