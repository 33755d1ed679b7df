"""Time every command and its API function, on a minute and on an hour of recording.

    python -m benchmarks.command_speed [--cpu] [--sizes minute]

The baseline is a process that imports numba and pandas and reads the same two tables. It is timed
beside each command, and "x" is the ratio. "first" starts from an empty cache of compiled code.
"API" is a second call in a running process.
"""

import argparse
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

from benchmarks.common import SAMPLES, TAKES, Clock, least_seconds, long_recording, sample_takes
from cedtool import api

FPS, PAIR, SIZES = 25, ["a.csv", "b.csv"], {"minute": 1500, "hour": 90_000}
BASELINE = "import numba, pandas; [pandas.read_csv(f'{n}.csv', engine='pyarrow') for n in 'ab']"

# Each job may read what the ones before it wrote.
JOBS: dict[str, Callable[[], object]] = {
    "info a.csv": lambda: api.info("a.csv"),
    "extract a.csv b.csv -o features": lambda: api.extract(PAIR, output="features"),
    "quantize a.csv b.csv -o words": lambda: api.quantize(PAIR, output="words"),
    "discover ced a.csv b.csv -o m.parquet": lambda: api.discover_ced(PAIR),
    "discover ced a.csv b.csv --boundaries any": lambda: api.discover_ced(PAIR, boundaries="any"),
    "discover kinds a.csv b.csv -o k.parquet": lambda: api.discover_kinds(PAIR),
    "discover kinds a.csv b.csv --every-frame": lambda: api.discover_kinds(PAIR, every_frame=True),
    "suggest a.csv b.csv": lambda: api.suggest(PAIR),
    "synchrony a.csv b.csv --max-lag 2s": lambda: api.synchrony(PAIR, max_lag="2s"),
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
    "train c.csv --method svm --labels labels.csv --label wave -o svm.json": lambda: api.train(
        "c.csv", labels="labels.csv", label="wave", method="svm"
    ),
    "discover ed a.csv --model svm.json": lambda: api.discover_ed("a.csv", model="svm.json"),
    "motifs fit spikes.csv --length 1s -o motifs": lambda: api.motifs_fit(
        "spikes.csv", length="1s"
    ),
    "motifs apply spikes.csv --model motifs -o applied": lambda: api.motifs_apply(
        "spikes.csv", model="motifs"
    ),
    "motifs predict spikes.csv --model motifs": lambda: api.motifs_predict(
        "spikes.csv", model="motifs"
    ),
    "discover unusual spikes.csv --model motifs": lambda: api.discover_unusual(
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
    "evaluate kinds k.parquet --truth labels.csv": lambda: api.evaluate_kinds(
        "k.parquet", "labels.csv"
    ),
    "compare animals.csv --design design.csv --by group --fps 25": lambda: api.compare(
        "animals.csv", design="design.csv", by="group", fps=FPS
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
    labels = labels[labels.end_frame <= frames]
    labels.to_csv("labels.csv", index=False)
    design = pd.DataFrame({"recording": list("defghijk"), "group": ["control", "treated"] * 4})
    design.assign(duration_s=frames / FPS).to_csv("design.csv", index=False)
    own = labels.query("recording == 'a'")
    animals = [own.sample(frac=0.8, random_state=rng).assign(recording=one) for one in "defghijk"]
    pd.concat(animals).to_csv("animals.csv", index=False)
    spikes = pd.read_csv(SAMPLES / "spikes/day1.csv")
    minutes = [spikes.assign(time_s=spikes.time_s + at) for at in range(0, frames // FPS, 60)]
    pd.concat(minutes).to_csv("spikes.csv", index=False)


def processor_seconds() -> float:
    """Of this process and those that it has waited for."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def process_seconds(arguments: list[str], clock: Clock, runs: int, cache: str = "") -> float:
    places = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME", "TMPDIR"), cache)
    command, env = [sys.executable, *arguments], os.environ | (places if cache else {})
    return least_seconds(
        lambda: subprocess.run(command, env=env, stdout=subprocess.DEVNULL, check=True), runs, clock
    )


def measure(size: str, clock: Clock) -> pd.DataFrame:
    write_inputs(SIZES[size])
    rows, baselines, runs = {}, [], 3 if size == "minute" else 1
    for command, function in JOBS.items():
        arguments, row = ["-m", "cedtool", *command.split(), "--quiet"], {}
        if size == "minute":
            with tempfile.TemporaryDirectory() as cache:
                row["first"] = process_seconds(arguments, clock, 1, cache)
        seconds = least_seconds(function, 2, clock)
        baselines.append(process_seconds(["-c", BASELINE], clock, runs))
        row[size] = process_seconds(arguments, clock, runs)
        row |= {f"{name} x": value / baselines[-1] for name, value in row.items()}
        words = [word for word in command.split()[:2] if word.isalpha()]
        name = " ".join(
            words + [word for word in ("any", "svm", "--every-frame") if f" {word}" in command]
        )
        rows[name] = dict(sorted(row.items())) | {f"{size} API": seconds}
    return pd.DataFrame(rows | {"baseline": {size: float(np.median(baselines))}}).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder, chdir(Path(folder)):
            table = measure(size, processor_seconds if options.cpu else time.perf_counter)
        print(table.to_string(float_format="{:.2f}".format, na_rep=""), flush=True)


if __name__ == "__main__":
    main()
