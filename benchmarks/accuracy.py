"""How often the default `discover ced` is right.

    python -m benchmarks.accuracy                # the sample takes
    python -m benchmarks.accuracy --data FOLDER  # and the mocap, gesture and activity sets

"Recalibrated" copies give each recording a random gain and offset in every column, and drop the
columns' names. FOLDER is laid out as for `make reproduce`.
"""

import argparse
import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cedtool import api

SAMPLES = Path(__file__).resolve().parents[1] / "sample_data"


class Labelled(NamedTuple):
    tables: dict[str, pd.DataFrame]
    labels: pd.DataFrame
    fps: float
    lengths: dict[str, Any]


def from_tables(files: list[Path], labels: Path, fps: float, least: int, most: int) -> Labelled:
    tables = {path.stem: pd.read_csv(path) for path in sorted(files)}
    tables = {name: one.drop(columns="time_s", errors="ignore") for name, one in tables.items()}
    return Labelled(tables, pd.read_csv(labels), fps, limits(least, most))


def activities(folder: Path) -> Labelled:
    columns = [f"{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz"]
    tables = {}
    for path in sorted(folder.glob("acc_*.txt")):
        both = np.hstack([np.loadtxt(path), np.loadtxt(folder / path.name.replace("acc", "gyro"))])
        tables[path.stem.split("_")[1]] = pd.DataFrame(both, columns=columns)
    names = ["recording", "user", "label", "start_frame", "end_frame"]
    labels = pd.read_csv(folder / "labels.txt", sep=" ", names=names).drop(columns="user")
    labels["recording"] = [f"exp{number:02d}" for number in labels["recording"]]
    labels["start_frame"] -= 1
    return Labelled(tables, labels.astype({"label": str}), 50, limits(150, 1200))


def limits(least: int, most: int) -> dict[str, Any]:
    return {"min_length": f"{least}f", "max_length": f"{most}f"}


def recalibrated(table: pd.DataFrame, rng: np.random.Generator) -> Any:
    values, width = table.to_numpy(float), table.shape[1]
    gains = np.exp(rng.normal(0, 1) + rng.normal(0, 0.3, width))
    return (values + rng.normal(0, 1, width) * values.std(axis=0)) * gains


def report(name: str, data: Labelled, seed: int) -> None:
    rng = np.random.default_rng(seed)
    others = {own: recalibrated(table, rng) for own, table in data.tables.items()}
    for case, tables, options in (
        ("given lengths", data.tables, data.lengths),
        ("default lengths", data.tables, {}),
        ("recalibrated", others, data.lengths),
        ("recalibrated, --as-recorded", others, data.lengths | {"as_recorded": True}),
    ):
        matches = api.discover_ced(tables, all_pairs=True, fps=data.fps, seed=seed, **options)
        scores = api.evaluate_overlap(matches, data.labels, top=10)
        pairs = matches.groupby("match").agg({"recording": tuple, "above_chance": "first"})
        above = pairs.groupby("recording")["above_chance"].any().mean()
        print(
            f"{name:10}{case:30}top-1 {scores['precision_at_1']:.3f}  AP@10 {scores['ap']:.3f}  "
            f"pairs above chance {above:.2f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    takes = list(SAMPLES.glob("take*.csv"))
    report("samples", from_tables(takes, SAMPLES / "labels.csv", 25, 100, 250), args.seed)
    if args.data:
        for name, *rest in (("mocap86", 25, 120, 480), ("gestures", 32, 60, 240)):
            files = list((args.data / name).glob("*.csv"))
            report(name, from_tables(files, args.data / f"{name}-labels.csv", *rest), args.seed)
        report("hapt", activities(args.data / "real" / "hapt"), args.seed)


if __name__ == "__main__":
    main()
