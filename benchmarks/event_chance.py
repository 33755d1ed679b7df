"""How often `discover ced` calls a match of pure noise above chance.

    python -m benchmarks.event_chance [--rounds 4] [--seed 0] [--boundaries any]

Each round searches every kind of noise at three lengths and four widths, alone and as a pair. A
search counts as false if any of its ten matches has a p-value of at most 0.05.
"""

import argparse
import itertools
import logging
from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from cedtool import api

FRAMES, COLUMNS = (600, 2000, 6000), (1, 3, 8, 24)

Noise = Callable[[np.random.Generator, tuple[int, int]], np.ndarray]


def filtered(*poles: float) -> Noise:
    return lambda rng, shape: lfilter([1], [1, *poles], rng.normal(size=shape), axis=0)


def smoothed(width: float) -> Noise:
    return lambda rng, shape: gaussian_filter1d(rng.normal(size=shape), width, axis=0, mode="wrap")


def pink(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    spectrum = np.fft.rfft(rng.normal(size=shape), axis=0)
    return np.fft.irfft(spectrum / np.sqrt(np.arange(len(spectrum)) + 1)[:, None], axis=0)


def mixed(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    """Two smooth sources in every column, and a little white noise."""
    mixing = np.random.default_rng(0).normal(size=(2, shape[1]))
    return smoothed(8)(rng, (shape[0], 2)) @ mixing + rng.normal(0, 0.02, shape)


OF_THE_NULL: dict[str, Noise] = {
    "white": filtered(),
    "AR(1), 0.9": filtered(-0.9),
    "random walk": filtered(-1),
    "pink": pink,
    "smoothed over 2 frames": smoothed(2),
    "smoothed over 20 frames": smoothed(20),
    "two sources, mixed": mixed,
}
OUTSIDE_IT: dict[str, Noise] = {
    "heavy tails (t, 2)": lambda rng, shape: rng.standard_t(2, shape),
    "sparse counts": lambda rng, shape: rng.poisson(0.05, shape).astype(float),
    "drift with spikes": lambda rng, shape: smoothed(20)(rng, shape) + (rng.random(shape) < 0.005),
    "smooth and skewed": lambda rng, shape: np.exp(3 * smoothed(5)(rng, shape)),
    "a loose rhythm, AR(2)": filtered(-1.8, 0.9),
    "growing threefold": lambda rng, shape: (
        smoothed(2)(rng, shape) * np.linspace(1, 3, shape[0])[:, None]
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--boundaries")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    rng = np.random.default_rng(args.seed)
    for title, kinds in (("Noise of the null", OF_THE_NULL), ("Noise outside it", OUTSIDE_IT)):
        every = []
        for name, noise in kinds.items():
            false = [
                api.discover_ced(
                    [noise(rng, (frames, columns)) for _ in range(count)],
                    fps=25,
                    boundaries=args.boundaries,
                    jobs=1,
                )["above_chance"].any()
                for frames, columns, count, _ in itertools.product(
                    FRAMES, COLUMNS, (1, 2), range(args.rounds)
                )
            ]
            print(f"  {name:26}{sum(false):4} of {len(false)}", flush=True)
            every += false
        print(f"{title}: {np.mean(every):.1%} of {len(every)} searches", flush=True)


if __name__ == "__main__":
    main()
