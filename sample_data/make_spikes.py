"""Write the sample spike lists and their true labels: python sample_data/make_spikes.py [DIR]"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

SEED = 7
NEURONS, SECONDS = 30, 60
SEQUENCES = {"A": 0.5, "B": 0.6, "C": 0.7}  # and their durations in seconds
NEURONS_PER_SEQUENCE, SPIKES_PER_NEURON = 12, 2.5
RESTING_HZ, JITTER_S = 0.3, 0.012
BURST_S = 41.0  # on the second day, all neurons fire at once


def one_day(
    orders: dict[str, np.ndarray], rng: np.random.Generator, has_burst: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    resting = rng.poisson(RESTING_HZ * NEURONS * SECONDS)
    times, neurons = [rng.uniform(0, SECONDS, resting)], [rng.integers(NEURONS, size=resting)]
    labels = []
    for name, duration in SEQUENCES.items():
        start = rng.uniform(0.2, 2)
        while start + duration < SECONDS:
            fired = rng.poisson(SPIKES_PER_NEURON, NEURONS_PER_SEQUENCE)
            place = np.repeat(np.arange(NEURONS_PER_SEQUENCE), fired)
            lags = duration * (place + 0.5) / NEURONS_PER_SEQUENCE
            times.append(start + rng.normal(lags, JITTER_S))
            neurons.append(orders[name][place])
            labels.append((start, start + duration, name))
            start += duration + rng.exponential(2.5)
    if has_burst:
        times.append(rng.normal(BURST_S, JITTER_S, 2 * NEURONS))
        neurons.append(np.tile(np.arange(NEURONS), 2))
    spikes = pd.DataFrame({"time_s": np.concatenate(times), "neuron": np.concatenate(neurons) + 1})
    return spikes.sort_values("time_s"), pd.DataFrame(labels, columns=["start_s", "end_s", "label"])


def main(folder: Path) -> None:
    rng = np.random.default_rng(SEED)
    folder.mkdir(parents=True, exist_ok=True)
    orders = {name: rng.permutation(NEURONS)[:NEURONS_PER_SEQUENCE] for name in SEQUENCES}
    labels = {}
    for name in ("day1", "day2"):
        spikes, labels[name] = one_day(orders, rng, has_burst=name == "day2")
        spikes.to_csv(folder / f"{name}.csv", index=False, float_format="%.4f")
    table = pd.concat(labels, names=["recording"]).reset_index("recording")
    table.to_csv(folder / "labels.csv", index=False, float_format="%.3f")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "spikes")
