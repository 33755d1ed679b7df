"""Time `discover sd`: growth with length, a test with 199 surrogates, and a triad.

    python -m benchmarks.synchrony_speed MEA_FOLDER MOCAP_FOLDER

MEA_FOLDER holds the sample sessions of rMEA, and MOCAP_FOLDER tables of motion capture at 25 Hz.
"""

import argparse
import logging
import time
from pathlib import Path

import numpy as np

from cedtool import api
from cedtool.io.inputs import load_recordings

FPS = 25


def report(name: str, people: list[np.ndarray], minutes: int, **options: object) -> None:
    frames = minutes * 60 * FPS
    if min(map(len, people)) < frames:
        raise SystemExit(f"{name}: the recordings are shorter than {minutes} minutes.")
    wall, processor = time.perf_counter(), time.process_time()
    matches = api.discover_sd([one[:frames] for one in people], fps=FPS, max_lag="5s", **options)
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    bounds = matches.attrs["stats"]["bounds_evaluated"]
    unproven = "" if matches.attrs["cedtool"]["finished"] else "  stopped, not proven"
    print(f"{name:42}{minutes:8}{wall:8.2f}{processor:8.2f}{bounds:14,}{unproven}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mea", type=Path)
    parser.add_argument("mocap", type=Path)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    energy = np.vstack([np.loadtxt(f, skiprows=1) for f in sorted(arguments.mea.rglob("*.txt"))])
    pair = [energy[:, :1], energy[:, 1:]]
    files = sorted(arguments.mocap.glob("*.csv"))
    takes = [one.values for one in load_recordings(files, {"fps": FPS})]
    bodies = [np.vstack(takes[first:] + takes[:first]) for first in (0, 4, 9)]
    api.discover_sd([one[:500] for one in pair], fps=FPS, max_lag="1s")  # compiles

    print(f"{'':42}{'minutes':>8}{'wall s':>8}{'cpu s':>8}{'bounds':>14}")
    for minutes in (10, 30, 100):
        report("motion energy, pair", pair, minutes)
    for minutes in (1, 3, 10):
        report("motion capture, pair", bodies[:2], minutes)
    triad = [*pair, energy[len(energy) // 2 :, :1]]
    report("motion energy, triad, top 1", triad, 2, top=1, time_limit="20s")
    report("motion energy, triad", triad, 2, time_limit="20s")
    report("motion capture, triad", bodies, 2)
    report("motion energy, pair, 199 surrogates", pair, 10, surrogates=199)
    report("motion capture, pair, 199 surrogates", bodies[:2], 10, surrogates=199, time_limit="2m")


if __name__ == "__main__":
    main()
