"""Temporal motifs: the synthetic experiments of Emonet et al. (2011), prediction, and real data."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cedtool import api
from reproduce.motif_corpora import LAGS, plant
from reproduce.motifs_prediction import prediction_scores
from reproduce.outputs import figure, save_table

# Each experiment's values: the few of a quick run, and all.
_VALUES = {
    "planted motifs": ((8,), (1, 2, 3, 5, 8, 12)),
    "length": ((3, 10), (2, 3, 4, 5, 7, 10, 15)),
    "noise": ((1.0,), (0.0, 0.25, 0.5, 1.0, 2.0)),
    "speed spread": ((0.3,), (0.0, 0.15, 0.3)),
}
_SEEDS = 3
_MAJOR = 0.02  # of the observations
_SPIKES_PER_S = 30


def run(data: Path | None, out: Path) -> None:
    seeds = range(_SEEDS if data else 1)
    _recovery(seeds, bool(data), out)
    _prediction(seeds, data, out)
    if data:
        _real(data, out)


def _recovery(seeds: range, is_full: bool, out: Path) -> None:
    rows = [
        {"experiment": experiment, "value": value, **row}
        for experiment, values in _VALUES.items()
        for value in values[is_full]
        for seed in seeds
        for row in _fits(experiment, value, seed)
    ]
    means = pd.DataFrame(rows).groupby(["experiment", "value", "sampler"], sort=False).mean()
    title = f"Planted motifs of {LAGS} steps (12 with speeds); found ones hold over {_MAJOR:.0%}"
    save_table(means.reset_index(), out / "motifs_recovery.csv", title)
    with figure(out / "motifs_recovery.png", len(_VALUES)) as panels:
        for panel, experiment in zip(panels, _VALUES, strict=True):
            own = means.loc[experiment]
            own["found"].unstack().plot(ax=panel, marker="o", ylabel="motifs", xlabel=experiment)
            own["planted"].groupby("value").mean().plot(ax=panel, style="k:_", xlabel=experiment)
            panel.set_ylim(bottom=0)
            panel.legend()


def _fits(experiment: str, value: Any, seed: int) -> Iterator[dict[str, Any]]:
    fits: dict[str, dict[str, Any]] = {"default": {}, "published": {"sampler": "published"}}
    length = value if experiment == "length" else LAGS
    if experiment == "speed spread":
        planted = plant(seed, motifs=3, steps=200, size=40, lags=12, speeds=(1 - value, 1 + value))
        length, fits = 18, {"default": {}, "--max-speed 1.5": {"max_speed": 1.5}}
    elif experiment == "planted motifs":
        planted = plant(seed, motifs=value)
    else:
        planted = plant(seed, noise=value if experiment == "noise" else 0.0)
    for sampler, options in fits.items():
        model = api.motifs_fit(planted.table(), length=length, seed=seed, **options).model
        is_major = model.motifs.share > _MAJOR
        yield {
            "sampler": sampler,
            "planted": len(planted.tables),
            "found": is_major.sum(),
            "worst_similarity": planted.similarities(model).min(),
            "begin_at_lag_0": np.mean(model.motifs.extents[is_major, 0] == 0),
        }


def _prediction(seeds: range, data: Path | None, out: Path) -> None:
    states, rows = (10, 25, 50, 100) if data else (25,), []
    for seed in seeds:
        for noise in (0.0, 0.5):
            planted = plant(seed, documents=1, steps=2000, noise=noise)
            scores = prediction_scores(planted.counts[0], LAGS, seed, states, planted.model())
            rows.append({"corpus": f"planted, {noise:.0%} noise", **scores})
        if data:
            scores = prediction_scores(spike_counts(data), _SPIKES_PER_S, seed, states)
            rows.append({"corpus": "songbird", **scores})
    means = pd.DataFrame(rows).groupby("corpus", sort=False).mean()
    title = "Predicting the next step: Bhattacharyya coefficient"
    save_table(means.reset_index(), out / "motifs_prediction.csv", title)
    with figure(out / "motifs_prediction.png") as (panel,):
        means.plot.bar(ax=panel, rot=0, title=title, ylim=(0, 1))
        panel.legend(ncols=3, fontsize="small")


def _spikes(data: Path) -> Path:
    return data / "real" / "spikes" / "songbird_spikes.txt"


def spike_counts(data: Path) -> np.ndarray:
    neuron, time_s = np.loadtxt(_spikes(data), unpack=True)
    step = np.rint(time_s * _SPIKES_PER_S).astype(np.int64)
    return pd.crosstab(step, neuron).reindex(range(step.max() + 1), fill_value=0).to_numpy()


def _real(data: Path, out: Path) -> None:
    traffic = data / "real" / "video" / "traffic_input_video.mp4"
    for name, path, length in (("songbird", _spikes(data), "1s"), ("traffic", traffic, "5s")):
        fitted = api.motifs_fit(path, length=length, output=out / f"motifs_{name}")
        title = f"Motifs of {path.name}, drawn in motifs_{name}/pictures"
        save_table(fitted.summary, out / f"motifs_{name}.csv", title)
