"""Long recordings and a clock for the benchmarks."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from cedtool import api

SAMPLES = Path(__file__).resolve().parents[1] / "sample_data"
TAKES = [SAMPLES / f"take{number}.csv" for number in (1, 2, 3)]

Clock = Callable[[], float]


def sample_takes(channels: int | None = None) -> list[np.ndarray]:
    """The values of the sample takes, or of their liveliest `channels`."""
    takes = [one.values for one in api.extract(TAKES)]
    kept = np.sort(np.argsort(-np.vstack(takes).std(axis=0))[:channels])
    return [take[:, kept] for take in takes]


def paced(values: np.ndarray, frames: int) -> np.ndarray:
    places = np.linspace(0, len(values) - 1, frames)
    return np.column_stack([np.interp(places, np.arange(len(values)), one) for one in values.T])


def long_recording(takes: Sequence[np.ndarray], frames: int, seed: int) -> np.ndarray:
    """The `takes` in random order, each time at another pace, and with fresh noise."""
    rng, parts, length = np.random.default_rng(seed), [], 0
    while length < frames:
        take = takes[rng.integers(len(takes))]
        parts.append(paced(take, round(len(take) * rng.uniform(0.8, 1.25))))
        length += len(parts[-1])
    values = np.vstack(parts)[:frames]
    return values + rng.normal(size=values.shape) * 0.05 * values.std(axis=0)


def least_seconds(
    work: Callable[[], object], runs: int = 3, clock: Clock = time.perf_counter
) -> float:
    times = []
    for _ in range(runs):
        began = clock()
        work()
        times.append(clock() - began)
    return min(times)
