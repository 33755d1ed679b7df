"""Time each reader beside the library that it is built on.

Usage: python -m benchmarks.format_speed
"""

import json
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import edfio
import numpy as np
import pandas as pd
import soundfile
from pyarrow import csv
from python_calamine import load_workbook
from scipy.io import loadmat, savemat

from benchmarks.table_speed import cpu_seconds
from cedtool import api
from cedtool.io.options import ReadOptions
from cedtool.io.registry import read_file

FRAMES, PARTS, FIELDS = 54_000, 33, ["x", "y", "z", "visibility"]

Read = Callable[[Path], object]


def write_files(folder: Path) -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(30_000, 15)).round(4)).add_prefix("c")
    table.to_excel(folder / "sheet.xlsx", index=False)
    signals = [edfio.EdfSignal(rng.normal(size=256 * 3600), 256, label=f"c{n}") for n in range(16)]
    edfio.Edf(signals).write(folder / "hour.edf")
    for name, is_packed in (("packed.mat", True), ("plain.mat", False)):
        savemat(folder / name, {"x": rng.normal(size=(300_000, 30))}, do_compression=is_packed)
    soundfile.write(folder / "noise.flac", rng.normal(0, 0.1, 44_100 * 300), 44_100)

    points, parts = rng.random((FRAMES, PARTS, 4)).round(5), [f"p{n}" for n in range(PARTS)]
    names = [f"{part}_{field}" for part in parts for field in FIELDS]
    wide = pd.DataFrame(points.reshape(FRAMES, -1), columns=names)
    wide.to_csv(folder / "wide.csv", index_label="frame")
    rows = pd.MultiIndex.from_product([range(FRAMES), parts], names=["frame", "landmark"])
    pd.DataFrame(points.reshape(-1, 4), rows, FIELDS).to_csv(folder / "long.csv")
    (folder / "openpose").mkdir()
    for frame in range(5000):
        bodies = (rng.random((2, 75)) / 10 + [[0.5], [3.5]]).round(3).tolist()
        text = json.dumps({"people": [{"pose_keypoints_2d": body} for body in bodies]})
        (folder / "openpose" / f"v_{frame:012}_keypoints.json").write_text(text)


def rows_in(path: Path) -> object:
    return load_workbook(path).get_sheet_by_index(0, load_merged_cells=False).to_python()


def points_in(path: Path) -> object:
    return read_file(path, ReadOptions())


def main() -> None:
    jobs: list[tuple[str, Read, Read]] = [
        ("sheet.xlsx", rows_in, api.extract),
        ("sheet.xlsx", lambda at: pd.read_excel(at, engine="calamine"), api.extract),
        (
            "hour.edf",
            lambda at: np.column_stack([one.data for one in edfio.read_edf(at).signals]),
            api.extract,
        ),
        ("packed.mat", loadmat, api.extract),
        ("plain.mat", loadmat, api.extract),
        ("noise.flac", soundfile.read, api.info),
        ("wide.csv", csv.read_csv, points_in),
        ("long.csv", csv.read_csv, points_in),
        ("long.csv", pd.read_csv, points_in),
        ("openpose", lambda at: [json.loads(one.read_bytes()) for one in at.iterdir()], points_in),
    ]
    with TemporaryDirectory() as folder:
        write_files(Path(folder))
        for name, library, ours in jobs:
            theirs, own = (cpu_seconds(read, Path(folder, name)) for read in (library, ours))
            beside = library.__module__.partition(".")[0].replace("__main__", "its library")
            print(f"{name:12} {own:5.2f} CPU s  {own / theirs:5.2f} x {beside}")


if __name__ == "__main__":
    main()
