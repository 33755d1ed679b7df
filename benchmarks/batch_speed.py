"""`cedtool batch` with two workers against one, for each command that it runs.

    python -m benchmarks.batch_speed [JOB ...] [--scale 1]

Each study is of CSV files with 30 columns at 25 frames a second, and takes one worker about 30 s.
`--scale 2` makes that a minute. Times are of the whole command, from an empty output folder.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pyarrow import csv

from benchmarks.common import SAMPLES, TAKES, long_recording, sample_takes
from cedtool import api

FPS, CEDTOOL = 25, [sys.executable, "-m", "cedtool"]


class Study(NamedTuple):
    """The work grows with this `power` of the number of recordings."""

    job: str
    recordings: int
    minutes: int = 10
    power: int = 1


SESSIONS = 'sessions = 2\nmax_lag = "2s"'
STUDIES = {
    "pairs": Study('command = "discover ced"\nall_pairs = true', 108, 1, 2),
    "ced": Study('command = "discover ced"', 80),
    "sd": Study(f'command = "discover sd"\n{SESSIONS}\nsurrogates = 19\nnull = "shifts"', 44),
    "vs": Study(f'command = "discover vs"\nquery = "{TAKES[0].as_posix()}"\nto = "6s"', 164),
    "ed": Study('command = "discover ed"\nmodel = "kinds.json"', 280),
    "svm": Study('command = "discover ed"\nmodel = "svm.json"', 280),
    "kinds": Study('command = "discover kinds"', 280),
    "states": Study('command = "discover kinds"\nevery_frame = true', 150),
    "synchrony": Study(f'command = "synchrony"\n{SESSIONS}', 28, power=2),
    "motifs": Study('command = "motifs fit"\nlength = "6s"', 6),
}
USUAL = ["pairs", "sd", "vs", "ed", "kinds", "synchrony", "motifs"]  # one for each command


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    peak_bytes: int  # of the largest process


def write_study(folder: Path, study: Study, count: int, minutes: int) -> None:
    takes, columns = sample_takes(), api.extract(TAKES[0])[0].columns
    files = [f"{minutes}m-{number:04}.csv" for number in range(count)]
    for number, name in enumerate(files):
        if not (folder / name).exists():
            values = long_recording(takes, 60 * FPS * minutes, number).round(2)
            csv.write_csv(pa.table(list(values.T), columns), folder / name)
    manifest = f"[recordings.all]\nfiles = {files}\nfps = {FPS}\n[jobs.job]\n{study.job}\n"
    (folder / "study.toml").write_text(manifest)


def cost_of(folder: Path, jobs: int) -> Cost:
    command = [*CEDTOOL, "batch", "study.toml", "-q", "-o", f"out{jobs}"]
    began = time.perf_counter()
    process = subprocess.Popen([*command, "--jobs", str(jobs)], cwd=folder, stderr=subprocess.PIPE)
    said = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    assert not status, said
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss << 10)


def results_of(output: Path) -> list[bytes]:
    files = sorted([*output.glob("job*.parquet"), *output.glob("job/*.parquet")])
    results = [file.read_bytes() for file in files]
    shutil.rmtree(output)
    return results


def compare(folder: Path, name: str, scale: float) -> None:
    study = STUDIES[name]
    write_study(folder, study, 2, 1)
    cost_of(folder, 1)  # compiles
    shutil.rmtree(folder / "out1")
    count = 2 * round(study.recordings * scale ** (1 / study.power) / 2)
    write_study(folder, study, count, study.minutes)
    one, first = cost_of(folder, 1), results_of(folder / "out1")
    two, second = cost_of(folder, 2), results_of(folder / "out2")
    assert first and first == second
    megabytes = count * study.minutes * 60 * FPS * 30 * 8e-6
    print(
        f"{name:10}{count:5} x {study.minutes:2} min{megabytes:7.0f}"
        f"{one.seconds:8.1f}{two.seconds:8.1f}{one.seconds / two.seconds:7.2f}"
        f"{one.processor_seconds:8.1f}{two.processor_seconds:8.1f}{two.peak_bytes / 1e6:11.0f}",
        flush=True,
    )


def save_models(folder: Path) -> None:
    """In other processes, as the peak memory of a child starts from that of this one."""
    labels = ["--labels", SAMPLES / "labels.csv", "--method", "svm"]
    for command in (
        ["discover", "kinds", "-o", "kinds.parquet", "--save-model", "kinds.json"],
        ["train", *labels, "-o", "svm.json"],
    ):
        subprocess.run([*CEDTOOL, *command, *TAKES, "-q"], cwd=folder, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=USUAL, help=", ".join(STUDIES))
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    print("                 study, and MB    seconds with   ratio   CPU seconds     MB of the")
    print("                   as numbers     one     two             one     two  largest of two")
    with tempfile.TemporaryDirectory() as folder:
        save_models(Path(folder))
        for name in options.jobs:
            compare(Path(folder), name, options.scale)


if __name__ == "__main__":
    main()
