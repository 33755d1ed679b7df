"""Time `discover kinds` beside `discover ced`, on an hour and on ten hours of 30 columns.

    python -m benchmarks.kinds_speed

The times are of whole commands on one Parquet file, compiled beforehand.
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
HOUR = 3600 * FPS
LENGTHS = ["--min-length", "4s", "--max-length", "10s"]
RUNS = {
    "ced": ["ced"],
    "kinds": ["kinds"],
    "kinds, with lengths": ["kinds", *LENGTHS],
    "kinds --every-frame": ["kinds", "--every-frame"],
}


def measured(arguments: list[str], path: Path) -> tuple[float, float, int]:
    """Seconds on the clock and of the processors, and the peak memory in MiB."""
    command = [sys.executable, "-m", "cedtool", "discover", *arguments, path, "--fps", str(FPS)]
    began = time.perf_counter()
    child = subprocess.Popen([*command, "--quiet", "-o", path.with_name("found.parquet")])
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"Failed: {arguments}")
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10


def write(path: Path, frames: int) -> None:
    pd.DataFrame(long_recording(sample_takes(), frames, 1)).add_prefix("c").to_parquet(path)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "recording.parquet"
        for hours in (1 / 60, 1, 10):  # the minute compiles
            # A child starts with its parent's peak, so the parent never holds the table.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write, path, round(hours * HOUR)).result()
            for name, arguments in RUNS.items():
                clock, processor, peak = measured(arguments, path)
                if hours >= 1:
                    print(
                        f"{hours:2} h  {name:22}{clock:6.1f} s {processor:6.1f} s CPU {peak:6} MiB",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
