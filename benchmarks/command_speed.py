"""Time every command and its API function, on a minute and on an hour of recording.

    python -m benchmarks.command_speed

The baseline is a process that imports numba and pandas and reads the same two tables. "first"
starts from an empty cache of compiled code. "API" is a second call in a running process.
"""

import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import SAMPLES, TAKES, least_seconds, long_recording, sample_takes
from cedtool import api

FPS, PAIR, SIZES = 25, ["a.csv", "b.csv"], {"minute": 1500, "hour": 90_000}
BASELINE = "import numba, pandas; [pandas.read_csv(f'{n}.csv', engine='pyarrow') for n in 'ab']"

# Each job may read what the ones before it wrote.
JOBS: dict[str, Callable[[], object]] = {
    "info a.csv": lambda: api.info("a.csv"),
    "extract a.csv b.csv -o features": lambda: api.extract(PAIR, output="features"),
    "quantize a.csv b.csv -o words": lambda: api.quantize(PAIR, output="words"),
    "discover ced a.csv b.csv -o m.parquet": lambda: api.discover_ced(PAIR),
    "discover sd a.csv b.csv --max-lag 2s": lambda: api.discover_sd(PAIR, max_lag="2s"),
    "discover vs a.csv b.csv --from 4s --to 10s": lambda: api.discover_vs(
        "a.csv", "b.csv", start="4s", end="10s"
    ),
    "train c.csv --labels labels.csv --label wave -o model.json": lambda: api.train(
        "c.csv", labels="labels.csv", label="wave"
    ),
    "discover ed a.csv --model model.json -o d.parquet": lambda: api.discover_ed(
        "a.csv", model="model.json"
    ),
    "motifs fit spikes.csv --length 1s -o motifs": lambda: api.motifs_fit(
        "spikes.csv", length="1s"
    ),
    "motifs apply spikes.csv --model motifs -o applied": lambda: api.motifs_apply(
        "spikes.csv", model="motifs"
    ),
    "motifs predict spikes.csv --model motifs": lambda: api.motifs_predict(
        "spikes.csv", model="motifs"
    ),
    "evaluate overlap m.parquet --truth labels.csv": lambda: api.evaluate_overlap(
        "m.parquet", "labels.csv"
    ),
    "evaluate events d.parquet --truth labels.csv": lambda: api.evaluate_events(
        "d.parquet", "labels.csv"
    ),
    "evaluate consistency m.parquet --truth labels.csv": lambda: api.evaluate_consistency(
        "m.parquet", "labels.csv"
    ),
    "group m.parquet": lambda: api.group("m.parquet"),
    "report m.parquet -o r.html": lambda: api.report("m.parquet"),
    "export m.parquet -o m.eaf": lambda: api.export("m.parquet", output="m.eaf"),
}


def write_inputs(frames: int) -> None:
    """Tables a and b drift in pace. Table c and the spikes repeat a sample, which gives labels."""
    takes, rng = sample_takes(), np.random.default_rng(0)
    repeated = np.resize(takes[0], (frames, takes[0].shape[1]))
    tables = [long_recording(takes, frames, seed) for seed in (11, 12)]
    tables.append(repeated + rng.normal(size=repeated.shape) * 0.05 * repeated.std(axis=0))
    for name, values in zip("abc", tables, strict=True):
        table = pd.DataFrame(values, columns=pd.read_csv(TAKES[0], nrows=0).columns[1:]).round(1)
        table.set_index(pd.Index(np.arange(frames) / FPS, name="time_s")).to_csv(f"{name}.csv")
    once = pd.read_csv(SAMPLES / "labels.csv").query("recording == 'take1'")
    labels = pd.concat(
        once.assign(
            recording=name, start_frame=once.start_frame + at, end_frame=once.end_frame + at
        )
        for name in "abc"  # those of a and b are wrong, which costs `evaluate` the same time
        for at in range(0, frames, len(takes[0]))
    )
    labels[labels.end_frame <= frames].to_csv("labels.csv", index=False)
    spikes = pd.read_csv(SAMPLES / "spikes/day1.csv")
    minutes = [spikes.assign(time_s=spikes.time_s + at) for at in range(0, frames // FPS, 60)]
    pd.concat(minutes).to_csv("spikes.csv", index=False)


def process_seconds(arguments: list[str], cache: str | None = None) -> float:
    env = os.environ | ({"NUMBA_CACHE_DIR": cache} if cache else {})
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], env=env, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def measure(size: str, frames: int) -> pd.DataFrame:
    write_inputs(frames)
    rows = {"baseline": {size: min(process_seconds(["-c", BASELINE]) for _ in range(3))}}
    for command, function in JOBS.items():
        arguments, row = ["-m", "cedtool", *command.split(), "--quiet"], {}
        if frames == min(SIZES.values()):
            with tempfile.TemporaryDirectory() as cache:
                row["first"] = process_seconds(arguments, cache)
        seconds = least_seconds(function, 2)
        row[size] = process_seconds(arguments)
        name = " ".join(word for word in command.split()[:2] if word.isalpha())
        rows[name] = row | {f"{size} API": seconds}
    return pd.DataFrame(rows).T


def main() -> None:
    logging.disable(logging.WARNING)
    tables = []
    for size, frames in SIZES.items():
        with tempfile.TemporaryDirectory() as folder, chdir(Path(folder)):
            tables.append(measure(size, frames))
    print(pd.concat(tables, axis=1).to_string(float_format="{:.2f}".format, na_rep=""))


if __name__ == "__main__":
    main()
