"""`discover unusual` on the labelled real series of the Numenta Anomaly Benchmark.

python -m benchmarks.unusual_accuracy NAB_FOLDER

Each method sees the first 15% of a series. The peaks of its score in the rest are ranked; the first
in a labelled window is a hit, and one outside all windows a false alarm. The figure is the average
precision. Discords are distances to the training's nearest subsequence.
"""

import json
import logging
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter1d
from scipy.spatial import KDTree

from benchmarks.unusual_chance import fitted
from cedtool import api
from cedtool.detect.models import read_model
from cedtool.models.usual import ObservedSeries
from cedtool.motifs.apply import series_of
from cedtool.motifs.inputs.reading import read_documents
from cedtool.motifs.options import MotifsApply

TUNED_ON = ("realAWSCloudwatch", "realTraffic")


def average_precision(scores: np.ndarray, windows: np.ndarray) -> float:
    scores = np.nan_to_num(scores) - 1e-12 * np.linspace(0, 1, len(scores))
    peaks = np.flatnonzero(scores >= maximum_filter1d(scores, len(scores) // 100 * 2 + 1))
    hit, false, total = set(), 0, 0.0
    for peak in peaks[np.argsort(-scores[peaks], kind="stable")]:
        inside = np.flatnonzero((windows[:, 0] <= peak) & (peak <= windows[:, 1]))
        false += not len(inside)
        if len(inside) and inside[0] not in hit:
            hit.add(inside[0])
            total += len(hit) / (len(hit) + false)
    return total / len(windows)


def discords(training: np.ndarray, new: np.ndarray, length: int, normalised: bool) -> np.ndarray:
    known, asked = (sliding_window_view(one, length) for one in (training, new))
    if normalised:
        known, asked = (
            (one - one.mean(axis=1)[:, None]) / (one.std(axis=1)[:, None] + 1e-9)
            for one in (known, asked)
        )
    is_whole, distances = np.isfinite(asked).all(axis=1), np.zeros(len(new))
    nearest = KDTree(known[np.isfinite(known).all(axis=1)]).query(asked[is_whole])[0]
    distances[np.flatnonzero(is_whole) + length // 2] = nearest
    return distances


def measured(path: Path, spans: list[list[str]]) -> dict[str, float]:
    table = pd.read_csv(path, parse_dates=["timestamp"]).drop_duplicates("timestamp")
    (whole,) = api.extract(table, max_gap="1h")
    values, clock = whole.values[:, 0], whole.clock
    cut = int(np.quantile(np.flatnonzero(np.isfinite(values)), 0.15))
    windows = clock.frames_at([[pd.Timestamp(one).timestamp() for one in own] for own in spans])
    if not len(windows := windows[windows[:, 1] > cut] - cut):
        return {}
    training, new = (
        replace(whole, values=whole.values[a:b], clock=replace(clock, frames=b - a, start_s=start))
        for a, b, start in [(0, cut, clock.start_s), (cut, len(values), float(clock.seconds(cut)))]
    )
    scores, counts = {"median": np.abs(values[cut:] - np.nanmedian(values[:cut]))}, {}
    for length in (4, 12, 48):
        scores[f"discords {length}"] = discords(values[:cut], values[cut:], length, True)
        scores[f"raw discords {length}"] = discords(values[:cut], values[cut:], length, False)
    for kind in ("motifs", "states"):
        with tempfile.TemporaryDirectory() as folder:
            model = fitted(kind, training, folder)
            model = read_model(model) if kind == "states" else model
        if kind == "states":
            series = ObservedSeries(new.values, model.unexplained(new.values), new.clock)
        else:
            documents = read_documents(MotifsApply(new, model=model), model.vocabulary)
            (series,) = series_of(documents, model.motifs, 1)
        scores[kind] = np.fmax.reduce(model.usual.scores(series))
        found = api.discover_unusual(new, model=model)[["start_frame", "end_frame"]].to_numpy()
        meets = (found[:, :1] <= windows[:, 1]) & (found[:, 1:] > windows[:, 0])
        counts |= {
            f"n {kind} hit": meets.any(axis=0).sum(),
            f"n {kind} false": (~meets.any(1)).sum(),
        }
    counts |= {"n windows": len(windows), "n asked": 0.85 / 0.15, "n series": 1}
    return {name: average_precision(own, windows) for name, own in scores.items()} | counts


def main(folder: Path) -> None:
    logging.disable(logging.WARNING)
    labels = json.loads((folder / "labels/combined_windows.json").read_text())
    real = {name: own for name, own in labels.items() if name.startswith("real") and own}
    rows = {name: measured(folder / "data" / name, own) for name, own in real.items()}
    table = pd.DataFrame(rows).T.dropna()
    counts, precisions = table.filter(regex="^n "), table.filter(regex="^(?!n )")
    for parts in (table.index.str.split("/").str[0], table.index.str.startswith(TUNED_ON)):
        figures = precisions.groupby(parts).mean().join(counts.groupby(parts).sum())
        print(figures.rename({True: "tuned on", False: "held out"}).T.round(2).to_string(), "\n")
    print("Standard error of motifs less each:")
    print(precisions.rsub(precisions["motifs"], axis=0).sem().round(3).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
