"""Time `discover kinds` as whole commands, compiled beforehand, on one core and on two.

    python -m benchmarks.kinds_speed [OTHER]

OTHER is a checkout of another version, which is timed beside this one.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd

from benchmarks.common import long_recording, sample_takes

FPS = 25
HERE = Path(__file__).resolve().parents[1]
# Hours in all, files, columns and options.
STUDIES = [
    (1, 1, 30, ""),
    (10, 1, 30, ""),
    (10, 1, 30, "--every-frame"),
    (10, 1, 6, ""),
    (10, 1000, 6, ""),
    (100, 100, 6, "--max-memory 1GB"),
]


def measured(checkout: Path, folder: Path, options: str, cores: int) -> str:
    command = [sys.executable, "-m", "cedtool", "discover", "kinds", *sorted(folder.glob("r*"))]
    command += [*f"{options} --fps {FPS} --jobs {cores} --quiet -o".split(), folder / "k.parquet"]
    began = time.perf_counter()
    child = subprocess.Popen(
        command,
        cwd=checkout,  # where `python -m` looks first
        preexec_fn=lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores]),
    )
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - began
    return "failed" if status else f"{seconds:.1f} s, {usage.ru_maxrss * 1024e-6:.0f} MB"


def write(folder: Path, hours: float, files: int, columns: int) -> None:
    takes = sample_takes(columns)
    for number in range(files):
        values = long_recording(takes, round(hours * 3600 * FPS / files), number)
        pd.DataFrame(values).add_prefix("c").to_parquet(folder / f"r{number}.parquet")


def main() -> None:
    runs = [(HERE, 1), (HERE, 2), *((Path(one), cores) for one in sys.argv[1:] for cores in (1, 2))]
    print(f"{'':44}", *(f"{f'{checkout.name}, {cores} cores':>18}" for checkout, cores in runs))
    compiling = [(1 / 20, 1, 6, ""), (1 / 20, 1, 6, "--every-frame")]
    for hours, files, columns, options in compiling + STUDIES:
        with tempfile.TemporaryDirectory() as folder:
            # A child starts with its parent's peak, so the parent never holds a table.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write, Path(folder), hours, files, columns).result()
            times = [measured(checkout, Path(folder), options, cores) for checkout, cores in runs]
        if hours >= 1:
            study = f"{hours} h, {files} files, {columns} columns {options}"
            print(f"{study:44}", *(f"{one:>18}" for one in times), flush=True)


if __name__ == "__main__":
    main()
