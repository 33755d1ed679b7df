"""How often `discover kinds` finds kinds in noise.

python -m benchmarks.kinds_chance [STUDIES]
"""

import logging
import sys
from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from cedtool import api

NOISES: dict[str, Callable[[np.ndarray, np.random.Generator], np.ndarray]] = {
    "white": lambda white, _: white,
    "smoothed": lambda white, rng: gaussian_filter1d(white, rng.uniform(1, 20), axis=0),
    "autoregressive": lambda white, rng: lfilter([1], [1, -rng.uniform(0.5, 0.98)], white, axis=0),
    "random walk": lambda white, _: white.cumsum(axis=0),
    "heavy tails": lambda white, rng: white / np.sqrt(rng.chisquare(3, white.shape) / 3),
    "skewed": lambda white, _: np.exp(lfilter([0.6], [1, -0.8], white, axis=0)),
}


def main(studies: int = 40) -> None:
    logging.disable(logging.WARNING)
    rng = np.random.default_rng(2027)
    for name, noise in NOISES.items():
        found = np.zeros(3, int)
        for _ in range(studies):
            shape = rng.choice([500, 1500, 4000]), rng.choice([1, 3, 12])
            values = noise(rng.normal(size=shape), rng)
            found += [
                len(api.discover_kinds(values, min_length="30f", max_length="90f")) > 0,
                len(api.discover_kinds(values)) > 0,
                api.discover_kinds(values, every_frame=True)["label"].nunique() > 1,
            ]
        print(
            "{:16}of {}: {} with lengths, {} without, {} with --every-frame".format(
                name, studies, *found
            ),
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
