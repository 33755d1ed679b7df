"""Time the loading of an hour-long table beside Arrow's own CSV reader.

Usage: python -m benchmarks.table_speed [COLUMNS]
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from pyarrow import csv

from cedtool.api import extract

FPS = 30
FRAMES = 3600 * FPS
REPEATS = 3


def write_tables(folder: Path, width: int) -> dict[str, Path]:
    """One table, clean and as a spreadsheet might save it."""
    values = np.random.default_rng(0).normal(scale=100, size=(width, FRAMES)).round(2)
    names = ["time", *(f"point{index // 3}_{'xyz'[index % 3]}" for index in range(width))]
    clean = folder / "clean.csv"
    csv.write_csv(pa.table([(np.arange(FRAMES) / FPS).round(3), *values], names), clean)
    text = clean.read_bytes()
    middle = text.index(b"\n", len(text) // 2)
    forms = {
        "semicolons, decimal commas": b"Title\n\n" + text.translate(bytes.maketrans(b",.", b";,")),
        "an empty row": text[:middle] + b"\n" + b"," * width + text[middle:],
        "a comment line": text[:middle] + b"\n# paused" + text[middle:],
        "padded with blanks": text.replace(b",", b"  "),
    }
    paths = {"clean": clean}
    for number, (form, content) in enumerate(forms.items()):
        paths[form] = folder / f"{number}.csv"
        paths[form].write_bytes(content)
    return paths


def cpu_seconds(read: Callable[[Path], object], path: Path) -> float:
    timings = []
    for _ in range(REPEATS):
        start = time.process_time()
        read(path)
        timings.append(time.process_time() - start)
    return min(timings)


def main() -> None:
    width = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    with TemporaryDirectory() as folder:
        paths = write_tables(Path(folder), width)
        arrow = cpu_seconds(csv.read_csv, paths["clean"])
        size = paths["clean"].stat().st_size / 1e6
        print(
            f"{FRAMES} x {width}, {size:.0f} MB. Arrow reads the clean file in {arrow:.2f} CPU s."
        )
        for form, path in paths.items():
            ours = cpu_seconds(extract, path)
            print(f"{form:28} {ours:6.2f} s  {ours / arrow:5.2f} x Arrow")


if __name__ == "__main__":
    main()
