"""How `discover sd` grows with --top, and from pairs to a triad, in processor time on one thread.

    python -m benchmarks.sd_growth MEA_FOLDER

MEA_FOLDER holds the sample sessions of rMEA. The engine was tuned on the first pair and triad.
"""

import argparse
import itertools
import logging
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.common import least_seconds
from cedtool import api

FPS = 25
PAIR_FRAMES, TRIAD_FRAMES = 15_000, 3000


def seconds(people: Sequence[np.ndarray], top: int = 10, runs: int = 1) -> float:
    return least_seconds(
        lambda: api.discover_sd(list(people), fps=FPS, max_lag="5s", top=top, jobs=1),
        runs,
        time.process_time,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mea", type=Path)
    files = sorted(parser.parse_args().mea.rglob("*.txt"))
    logging.disable(logging.WARNING)
    energy = np.vstack([np.loadtxt(file, skiprows=1) for file in files])
    firsts = [0, len(energy) // 5, len(energy) // 3]
    for first in firsts:
        pair = list(energy[first : first + PAIR_FRAMES].T)
        usual = seconds(pair, runs=3)
        ratios = [f"top {top}: {seconds(pair, top) / usual:.1f} times" for top in (100, 1000)]
        print(f"A pair of 10 minutes. Top 10: {usual:.2f} s;", "; ".join(ratios), flush=True)
    for first in firsts:
        stranger = energy[first + len(energy) // 2 :][:TRIAD_FRAMES, 0]
        triad = [*energy[first : first + TRIAD_FRAMES].T, stranger]
        pairs = sum(seconds(pair, runs=3) for pair in itertools.combinations(triad, 2))
        own = seconds(triad)
        print(f"A triad of 2 minutes: {own:.2f} s, {own / pairs:.1f} times its pairs", flush=True)


if __name__ == "__main__":
    main()
