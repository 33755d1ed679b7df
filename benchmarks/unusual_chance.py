"""How many false alarms `discover unusual` gives, for each one that was asked for.

python -m benchmarks.unusual_chance [STUDIES]

Studies take turns in whether the training and the new time are one file or a file a day.
"""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from cedtool import api

DAY, TRAINING_DAYS, NEW_DAYS, EVERY_DAYS = 288, 30, 300, (3, 30, 100)


def machine(rng: np.random.Generator, hours: np.ndarray) -> np.ndarray:
    drift = lfilter([0.44], [1, -0.9], rng.normal(size=len(hours)))
    return 90 + 5 * np.sin(hours * np.pi / 12) + drift


def watch(rng: np.random.Generator, hours: np.ndarray) -> np.ndarray:
    is_awake = (hours - 7 - rng.normal(0, 0.7, len(hours) // DAY).repeat(DAY)) % 24 < 16
    return np.where(is_awake, rng.gamma(4, 100, len(hours)), rng.gamma(0.3, 30, len(hours)))


def pump(rng: np.random.Generator, hours: np.ndarray) -> np.ndarray:
    hours = hours + rng.normal(0, 0.3, len(hours) // DAY).repeat(DAY)
    power = np.where((hours > 6) & (hours < 18), rng.normal(40, 2, len(hours)), 0)
    heat = lfilter([0.1], [1, -0.9], power + rng.normal(0, 2, len(hours)))
    return np.column_stack([50 + heat, power])


def appliances(rng: np.random.Generator, hours: np.ndarray) -> np.ndarray:
    starts = rng.random((3, len(hours))) < 0.004
    runs = [np.convolve(own, np.hanning(12 + 6 * at), "same") for at, own in enumerate(starts)]
    mixed = np.transpose(runs) @ (np.eye(3, 4) + 0.3)
    return mixed + 0.03 * rng.standard_t(4, mixed.shape)


def files(table: pd.DataFrame, is_daily: bool) -> list[pd.DataFrame]:
    return [table[at : at + DAY] for at in range(0, len(table), DAY)] if is_daily else [table]


def fitted(kind: str, training: object, folder: str) -> object:
    if kind == "motifs":
        return api.motifs_fit(training, length="12h", chains=1).model
    model = Path(folder, "model.json")
    api.discover_kinds(training, every_frame=kind == "states", save_model=model)
    return model


def main(studies: int = 8) -> None:
    logging.disable(logging.WARNING)
    times = pd.date_range("2024-01-01", periods=DAY * (TRAINING_DAYS + NEW_DAYS), freq="5min")
    hours = np.asarray(times.hour + times.minute / 60)
    cases = [(kind, source) for kind in ("motifs", "states") for source in (machine, watch, pump)]
    for kind, source in cases + [(kind, appliances) for kind in ("motifs", "states", "kinds")]:
        ratios = []
        for seed in range(studies):
            table = pd.DataFrame(source(np.random.default_rng(seed), hours), times)
            table = table.add_prefix("sensor").rename_axis("time")
            with tempfile.TemporaryDirectory() as folder:
                model = fitted(kind, files(table[: DAY * TRAINING_DAYS], seed % 4 > 1), folder)
                new = files(table[DAY * TRAINING_DAYS :], seed % 2 > 0)
                found = api.discover_unusual(new, model=model, false_alarm_every="3d")
            once_in_days = found["once_in_s"] / 86400
            ratios.append([(once_in_days >= days).sum() * days / NEW_DAYS for days in EVERY_DAYS])
        spreads = zip(EVERY_DAYS, np.transpose(ratios), strict=True)
        texts = (f"{d}d: {one.mean():.2f} ({one.min():.1f}-{one.max():.1f})" for d, one in spreads)
        print(f"{kind:7}{source.__name__:11}", *texts, sep="  ", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
