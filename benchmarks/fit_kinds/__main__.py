"""Fits everything that `discover kinds` has learnt, from zero, on synthetic studies.

    python -m benchmarks.fit_kinds WORK

The weights go to WORK/weights, from where they are copied into the package. Each stage is kept in
WORK, so a run that was stopped goes on. One core takes about 40 minutes.
"""

import logging
import sys
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

from benchmarks.fit_kinds.stages import Stages

if __name__ == "__main__":
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    with threadpool_limits(1):
        print(Stages(Path(sys.argv[1])).weights())
