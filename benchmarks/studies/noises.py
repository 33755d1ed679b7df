"""Studies in which nothing recurs."""

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from benchmarks.studies.parts import REST, Labelled, between, laid_out, noise


def nothing(rng: Generator) -> Labelled:
    """White, smooth or wandering noise, with normal, heavy-tailed or skewed values."""
    frames, columns = int(between(rng, 400, 8000)), rng.choice([1, 1, 2, 3, 6, 12])
    values = rng.standard_t(rng.choice([3, 100, 100]), (frames, columns))
    way = rng.integers(4)
    if way == 1:
        values = noise(rng, frames, columns, between(rng, 1, 15))
    elif way > 1:
        values = lfilter([1], [1, between(rng, 0.001, 0.5) - 1], values, axis=0)
    values = values / values.std() + between(rng, 0.001, 0.3) * rng.normal(size=values.shape)
    if rng.random() < 0.5:
        values = (
            np.exp(rng.uniform(0.5, 1.25) * values.clip(-6, 6))
            if rng.random() < 0.8
            else abs(values)
        )
    return laid_out([[(values, REST)]], 10, 100)
