"""The labelled public sets, from a folder that has a folder for each (benchmarks/SETS.md).

A set has `set.json`, with its family and its studies' files, rate and lengths, and `labels.csv`.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.studies.parts import BOUT, CYCLE, ONE_OFF, PATH, Labelled
from cedtool import api
from cedtool.core.lengths import common_rate, given_lengths
from cedtool.core.recording import Recording
from cedtool.kinds.options import DiscoverKinds
from cedtool.models.saved import as_features

_UNORDERED = ("hapt", "mocap")


def specifications(folder: Path) -> dict[str, dict[str, Any]]:
    paths = sorted(folder.glob("*/set.json"))
    return {path.parent.name: json.loads(path.read_text()) for path in paths}


def studies_of(folder: Path) -> Iterator[Labelled]:
    """The studies of one set, as the features that `discover kinds` would use."""
    spec = json.loads((folder / "set.json").read_text())
    labels = pd.read_csv(folder / spec.get("labels", "labels.csv"), dtype={"recording": str})
    labels["kind"] = pd.factorize(labels["label"])[0]
    form = CYCLE if spec["family"] == "cycles" else BOUT if folder.name in _UNORDERED else PATH
    for study in spec["studies"]:
        files = [(folder / name).resolve() for name in study["files"]]
        told = study["fps"] if spec.get("give_fps", True) else None
        if len(recordings := api.extract(files, fps=told)) > len(files):
            recordings = api.extract(files, fps=told, features="between")
        recordings = as_features(recordings)
        rate = common_rate(recordings)
        limits = DiscoverKinds(
            files, min_length=study["min_length"], max_length=study["max_length"]
        )
        events = [
            (number, start, end, kind, form)
            for number, one in enumerate(recordings)
            for start, end, kind in _coded(labels, one, study["fps"])
        ]
        tables, units = [one.values for one in recordings], recordings[0].units
        whole = Labelled(tables, np.array(events, float), *given_lengths(limits, rate), units, rate)
        yield _with_one_offs(whole) if spec["family"] == "shapes" else whole


def _with_one_offs(study: Labelled) -> Labelled:
    """Where events follow without pause, an uncoded gap of their length is one that occurs once."""
    events = study.events[study.events[:, 1].argsort()]
    gaps = np.column_stack(
        [np.append(0, events[:, 2]), np.append(events[:, 1], len(study.tables[0]))]
    )
    gaps = gaps[(np.diff(gaps)[:, 0] >= study.shortest) & (np.diff(gaps)[:, 0] <= study.longest)]
    others = [(0, start, end, ONE_OFF, PATH) for start, end in gaps]
    return replace(study, events=np.vstack([events, *others]))


def _coded(labels: pd.DataFrame, recording: Recording, fps: float) -> np.ndarray:
    """Rows of start, end and kind. Individuals share their file's labels."""
    own = labels[labels["recording"] == recording.name.split(":")[0]]
    is_timed = "start_s" in own and own["start_s"].notna().all()
    seconds = own[["start_s", "end_s"]] if is_timed else own[["start_frame", "end_frame"]] / fps
    frames = recording.clock.frames_at(seconds.to_numpy(float).ravel()).reshape(-1, 2)
    return np.column_stack([frames, own["kind"]])[frames[:, 1] > frames[:, 0]]
