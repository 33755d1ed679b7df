"""`cedtool batch` with two workers against one, and the parts from which a study's cost follows.

    python -m benchmarks.batch_speed [--recordings 50] [--parts]

All pairs of one-minute recordings, which is the hardest case: a pair takes under a tenth of
a second. Times are of the whole command, with the start of the cluster.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.common import least_seconds, long_recording, sample_takes
from cedtool import api

MANIFEST = """
[recordings.takes]
files = "*.npy"
fps = 25
[jobs.pairs]
command = "discover ced"
all_pairs = true
"""
HOUR, HOURS, SURROGATES = 108_000, 1000, 199


def seconds_of(folder: Path, output: str, jobs: int) -> tuple[float, float]:
    """On the clock, and of all processes together."""
    command = [sys.executable, "-m", "cedtool", "batch", "study.toml", "-q", "-o", output]
    began = os.times()
    subprocess.run([*command, "--jobs", str(jobs)], cwd=folder, check=True)
    ended = os.times()
    processor = ended.children_user + ended.children_system
    return ended.elapsed - began.elapsed, processor - began.children_user - began.children_system


def compare_workers(folder: Path, recordings: int) -> None:
    takes = sample_takes()
    api.discover_ced(takes[:2], fps=25)  # compiles
    (folder / "study.toml").write_text(MANIFEST)
    for number in range(recordings):
        np.save(folder / f"take{number:03}", long_recording(takes, 1500, number))
    (one, one_cpu), (two, two_cpu) = seconds_of(folder, "one", 1), seconds_of(folder, "two", 2)
    results = [(folder / name / "pairs.parquet").read_bytes() for name in ("one", "two")]
    assert results[0] == results[1]
    print(f"{recordings * (recordings - 1) // 2} pairs, with equal results")
    print(f"one process, without Dask {one:6.1f} s ({one_cpu:.1f} s CPU)")
    print(f"two workers               {two:6.1f} s ({two_cpu:.1f} s CPU)")
    print(f"two are {one / two:.2f} times as fast")
    print(f"a rerun                   {seconds_of(folder, 'two', 2)[0]:6.1f} s")
    np.save(folder / "take_new", long_recording(takes, 1500, recordings))
    print(f"one more recording        {seconds_of(folder, 'two', 2)[0]:6.1f} s")


def time_parts(folder: Path) -> None:
    """On one core, for recordings of an hour: six channels at 30 frames a second."""
    pair = [long_recording(sample_takes(6), HOUR, seed) for seed in range(2)]
    pd.DataFrame(pair[0]).add_prefix("x").to_csv(file := folder / "hour.csv", index=False)
    usual = {"fps": 30, "jobs": 1}
    with threadpool_limits(1):
        reading = least_seconds(lambda: api.extract(file, fps=30), 2)
        ced = least_seconds(lambda: api.discover_ced(pair, **usual), 2)
        few, more = (
            least_seconds(lambda n=n: api.discover_sd(pair, max_lag="2s", surrogates=n, **usual), 1)
            for n in (10, 20)
        )
    surrogate = (more - few) / 10
    session = more + (SURROGATES - 20) * surrogate
    print(f"{HOURS:,} recordings of an hour, in processor time")
    for name, part, count in (
        ("reading CSV", reading, HOURS),
        ("all pairs", ced, HOURS * (HOURS - 1) // 2),
        (f"dyads with {SURROGATES} surrogates of {surrogate:.2f} s", session, HOURS // 2),
    ):
        print(f"{name:38}{count:8,} x {part:7.2f} s = {part * count / 3600:7.2f} h")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recordings", type=int, default=50)
    parser.add_argument("--parts", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.parts:
            time_parts(Path(folder))
        else:
            compare_workers(Path(folder), options.recordings)


if __name__ == "__main__":
    main()
