"""Fits everything that `discover kinds` has learnt, from zero.

    python -m benchmarks.fit_kinds SETS WORK [--without 0 1 2]

SETS is the folder of public sets (docs/performance.md). The weights go to WORK/all, from where they
are copied into the package, and those of a fit without one part of the sets to WORK/without_N.
Each stage is kept in WORK, so a run that was stopped goes on. One core takes about an hour.
"""

import argparse
import logging
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

from benchmarks.fit_kinds.stages import Stages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--without", type=int, nargs="*", default=[])
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    with threadpool_limits(1):
        for part in [None, *given.without]:
            print(Stages(given.sets, given.work).weights(part))


if __name__ == "__main__":
    main()
