"""Time the motion capture and OpenFace readers beside their peers.

    pip install bvhio c3d
    python -m benchmarks.tracking_speed DATA

DATA holds bvh/, c3d/ and openface/. The largest file of each is used, and the OpenFace table is
repeated to an hour at 30 fps. Times are the least CPU seconds of several turns.
"""

import argparse
import logging
import tempfile
import time
import warnings
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import bvhio
import c3d
from pyarrow import csv as arrow_csv

from cedtool.io.formats.bvh import read_bvh
from cedtool.io.formats.c3d import read_c3d
from cedtool.io.options import ReadOptions
from cedtool.io.registry import read_file

HOUR_FRAMES = 108_000


def compare(title: str, turns: int, jobs: dict[str, Callable[[], object]]) -> None:
    """The first job is the peer's."""
    least = dict.fromkeys(jobs, float("inf"))
    for _ in range(turns):
        for name, job in jobs.items():
            start = time.process_time()
            job()
            least[name] = min(least[name], time.process_time() - start)
    print(title)
    peer = next(iter(least.values()))
    for name, seconds in least.items():
        print(f"  {name:32} {seconds:8.4f} s  {peer / seconds:6.1f} times the peer's speed")


def largest(folder: Path) -> Path:
    return max(folder.iterdir(), key=lambda path: path.stat().st_size)


def peer_c3d(path: Path) -> object:
    with path.open("rb") as file:
        return list(c3d.Reader(file).read_frames())


def write_hour(source: Path, path: Path) -> None:
    """`source` has the columns frame and timestamp first, as one face's table does."""
    header, *rows = source.read_text().splitlines()
    values = cycle(row.split(",", 2)[2] for row in rows)
    with path.open("w") as file:
        file.write(header + "\n")
        file.writelines(f"{at + 1}, {at / 30:.3f},{next(values)}\n" for at in range(HOUR_FRAMES))


def compare_openface(source: Path, features: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        hour = Path(folder) / "hour.csv"
        write_hour(source, hour)
        jobs = {
            "pyarrow.csv.read_csv": lambda: arrow_csv.read_csv(hour),
            f"cedtool, {features}": lambda: read_file(
                hour, ReadOptions(features=features)
            ).recordings(),
        }
        compare(f"{source.name} as an hour, {hour.stat().st_size >> 20} MiB", 2, jobs)


def main(data: Path) -> None:
    warnings.simplefilter("ignore")
    logging.disable()
    bvh, markers = largest(data / "bvh"), largest(data / "c3d")
    jobs = {
        "bvhio.readAsBvh": lambda: bvhio.readAsBvh(str(bvh)),
        "cedtool, joint positions": lambda: read_bvh(bvh),
        "cedtool, features": lambda: read_file(bvh, ReadOptions()).recordings(),
    }
    compare(bvh.name, 5, jobs)
    jobs = {
        "c3d.Reader.read_frames": lambda: peer_c3d(markers),
        "cedtool, marker positions": lambda: read_c3d(markers),
        "cedtool, features": lambda: read_file(markers, ReadOptions()).recordings(),
    }
    compare(markers.name, 5, jobs)
    compare_openface(largest(data / "openface"), "aus")
    for table in sorted((data / "openface").iterdir()):
        if "landmarks" in read_file(table, ReadOptions()).facts()["features"]:
            compare_openface(table, "landmarks")
            break


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    main(parser.parse_args().data)
