"""Time `discover vs` on an hour of target against stumpy's MASS over 20 query lengths.

    pip install stumpy && python -m benchmarks.query_speed [FOLDER]

The target is made of the tables in FOLDER (by default the sample takes), repeated at changing
paces and with noise. Both tools get the same channels in memory and give ten matches.
"""

import argparse
import logging
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import stumpy

from benchmarks.common import long_recording, paced
from cedtool import api
from cedtool.io.inputs import load_recordings

FPS, QUERY, LENGTHS, TOP = 25, 150, 20, 10


def with_mass(query: np.ndarray, target: np.ndarray) -> list[int]:
    channels = np.ascontiguousarray(target.T)
    best = np.full(len(target), np.inf)
    for length in np.linspace(QUERY / 1.5, QUERY * 1.5, LENGTHS).round().astype(int):
        stretched = np.ascontiguousarray(paced(query, length).T)
        profile = sum(stumpy.mass(q, t) ** 2 for q, t in zip(stretched, channels, strict=True))
        np.minimum(best[: len(profile)], profile / length, out=best[: len(profile)])
    starts = []
    for _ in range(TOP):
        starts.append(int(best.argmin()))
        best[max(starts[-1] - QUERY, 0) : starts[-1] + QUERY] = np.inf
    return starts


def timed(work: Callable[..., object], query: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Wall and processor seconds, after a short run that compiles."""
    work(query, target[:2000])
    began = np.array([time.perf_counter(), time.process_time()])
    work(query, target)
    return np.array([time.perf_counter(), time.process_time()]) - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    folder, samples = parser.parse_args().folder, Path(__file__).parents[1] / "sample_data"
    logging.disable(logging.WARNING)
    files = sorted(folder.glob("*.csv") if folder else samples.glob("take*.csv"))
    takes = [one.values for one in load_recordings(files, {"fps": FPS})]
    query, target = takes[0][300 : 300 + QUERY], long_recording(takes, 3600 * FPS, 0)
    print("channels   cedtool (wall, cpu)   MASS (wall, cpu)   ratio (wall, cpu)")
    liveliest = np.argsort(-query.std(axis=0))
    for count in sorted({1, min(6, len(liveliest)), len(liveliest)}):
        pair = query[:, liveliest[:count]], target[:, liveliest[:count]]
        ours = timed(lambda q, t: api.discover_vs(q, t, fps=FPS, top=TOP), *pair)
        theirs = timed(with_mass, *pair)
        cells = (f"{one[0]:9.2f} {one[1]:6.2f}" for one in (ours, theirs, theirs / ours))
        print(f"{count:8d}", *cells, sep="   ", flush=True)


if __name__ == "__main__":
    main()
