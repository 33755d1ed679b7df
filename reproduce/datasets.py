"""The labelled recordings of the experiments."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cedtool.core.errors import InputError
from cedtool.core.recording import Recording
from cedtool.io.inputs import Inputs, load_recordings
from cedtool.io.labels import LabelSource, load_labels

SAMPLES = Path(__file__).resolve().parents[1] / "sample_data"


@dataclass(frozen=True)
class Dataset:
    """`labels` is a label table in frames. `groups` are held out together, such as one person."""

    name: str
    recordings: dict[str, Recording]
    labels: pd.DataFrame
    groups: list[list[str]]


def samples(*names: str) -> Dataset:
    files = [SAMPLES / f"{name}.csv" for name in names]
    return _dataset("samples", files, SAMPLES / "labels.csv", None)


def mocap(data: Path) -> Dataset:
    return _dataset("mocap", _files(data / "mocap86", "*.csv"), data / "mocap86-labels.csv", 25)


def gestures(data: Path) -> Dataset:
    files = _files(data / "gestures", "*.csv")
    return _dataset("gestures", files, data / "gestures-labels.csv", 32)


def hapt(data: Path) -> Dataset:
    """Read as published: acc_expNN_userNN.txt, the same for gyro, and labels counted from 1."""
    folder, tables = data / "real" / "hapt", {}
    for path in _files(folder, "acc_exp*_user*.txt"):
        name = path.stem.removeprefix("acc_")
        channels = {
            f"{sensor}_{axis}": column
            for sensor in ("acc", "gyro")
            for axis, column in zip(
                "xyz", np.loadtxt(folder / f"{sensor}_{name}.txt").T, strict=True
            )
        }
        tables[name] = pd.DataFrame(channels)
    activities = dict(map(str.split, (folder / "activity_labels.txt").read_text().splitlines()))
    rows = [
        (f"exp{session:02d}_user{user:02d}", activities[str(activity)].lower(), first - 1, last)
        for session, user, activity, first, last in np.loadtxt(folder / "labels.txt", int)
    ]
    labels = pd.DataFrame(rows, columns=["recording", "label", "start_frame", "end_frame"])
    return _dataset("hapt", tables, labels, 50, [name.split("_")[1] for name in tables])


def _files(folder: Path, pattern: str) -> list[Path]:
    if not (files := sorted(folder.glob(pattern))):
        raise InputError(f"{folder} has no {pattern}. Lay out --data as benchmarks/SETS.md says.")
    return files


def _dataset(
    name: str, inputs: Inputs, labels: LabelSource, fps: float | None, owners: Sequence[str] = ()
) -> Dataset:
    recordings = {one.name: one for one in load_recordings(inputs, {"fps": fps})}
    groups: dict[str, list[str]] = {}
    for recording, owner in zip(recordings, owners or recordings, strict=True):
        groups.setdefault(owner, []).append(recording)
    clocks = {one.name: one.clock for one in recordings.values()}
    return Dataset(name, recordings, load_labels(labels, clocks), list(groups.values()))
