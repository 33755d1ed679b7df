"""The peak memory and time of long searches under --max-memory, beside the same with no limit.

    python -m benchmarks.memory_limits [--hours 10] [--limit 1GB] [--columns 6] [--form npy]

Two recordings at 30 frames a second; further columns are mixtures of the six channels.
Each search is a process of its own.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from benchmarks.common import long_recording, sample_takes

LENGTHS = ["--min-length", "150f", "--max-length", "1200f"]
SEARCHES = {
    "ced": ["ced"],
    "any": ["ced", "--boundaries", "any"],
    "sd": ["sd", "--max-lag", "2s"],
    "vs": ["vs", "--from", "100f", "--to", "400f"],
}


def save(values: np.ndarray, columns: int, path: Path) -> None:
    rng = np.random.default_rng(0)
    if columns != values.shape[1]:
        values = values @ rng.normal(size=(values.shape[1], columns))
        values = (values + rng.normal(size=values.shape)).round(2)
    if path.suffix == ".npy":
        np.save(path, values)
    else:
        table = pa.table(list(values.T), [f"ch{number}" for number in range(columns)])
        (csv.write_csv if path.suffix == ".csv" else pq.write_table)(table, path)


def run(arguments: list[str], folder: Path) -> tuple[pd.DataFrame, str]:
    command = [sys.executable, "-m", "cedtool", "discover", *arguments]
    command += ["--fps", "30", *LENGTHS, "-o", "found.parquet", "--stats", "stats.json"]
    began, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    done = subprocess.run(command, cwd=folder, stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    wall = time.perf_counter() - began
    cpu = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    peak = json.loads((folder / "stats.json").read_text())["peak_bytes"]
    said = next((line for line in done.stderr.splitlines() if "roughly" in line), "")
    figures = f"{peak / 1e6:5.0f} MB {wall:6.1f} s ({cpu:.1f} s CPU)  {said}"
    return pd.read_parquet(folder / "found.parquet"), figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=10)
    parser.add_argument("--limit", default="1GB")
    parser.add_argument("--columns", type=int, default=6)
    parser.add_argument("--form", choices=["npy", "csv", "parquet"], default="npy")
    parser.add_argument("--only", nargs="+", choices=SEARCHES, default=list(SEARCHES))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, takes = Path(name), sample_takes(6)
        files = [f"{stem}.{options.form}" for stem in "ab"]
        for seed, file in enumerate(files):
            values = long_recording(takes, round(options.hours * 108_000), seed)
            save(values, options.columns, folder / file)
        for search in options.only:
            tables = []
            for limit in ("1TB", options.limit):
                table, figures = run([*SEARCHES[search], *files, "--max-memory", limit], folder)
                print(f"{search:4}{limit:>7}: {figures}", flush=True)
                tables.append(table)
            pd.testing.assert_frame_equal(*tables, rtol=0, atol=1e-9)
    print("The rows are the same.")


if __name__ == "__main__":
    main()
