"""The pieces that synthetic studies are made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

REST, ONE_OFF = -1, -2
TEMPLATE = 200  # frames, before warping
PHASE = np.linspace(0, 1, TEMPLATE)[:, None]

Part = tuple[np.ndarray, int]


@dataclass(frozen=True)
class Labelled:
    """`events` are rows of (recording, start, end, kind). Cycles are scored by their middles."""

    tables: list[np.ndarray]
    events: np.ndarray
    shortest: int
    longest: int
    are_cycles: bool = False
    units: Sequence[str] | None = None

    def mapped(self, change: Callable[[np.ndarray], np.ndarray]) -> "Labelled":
        return replace(self, tables=[change(table) for table in self.tables])

    def noisy(self, rng: Generator, level: float, width: float = 0) -> "Labelled":
        return self.mapped(lambda table: table + level * noise(rng, *table.shape, width))

    def smoothed(self, width: float) -> "Labelled":
        return self.mapped(lambda table: gaussian_filter1d(table, width, axis=0))


def laid_out(
    recordings: Sequence[Sequence[Part]], shortest: float, longest: float, are_cycles: bool = False
) -> Labelled:
    events = [
        (number, end - len(values), end, kind)
        for number, parts in enumerate(recordings)
        for (values, kind), end in zip(parts, np.cumsum([len(v) for v, _ in parts]), strict=True)
        if kind >= 0
    ]
    tables = [np.vstack([values for values, _ in parts]) for parts in recordings]
    return Labelled(tables, np.array(events), int(shortest), int(longest), are_cycles)


def noise(rng: Generator, frames: float, columns: int, width: float = 0) -> np.ndarray:
    margin = int(4 * width) + 1
    values = rng.normal(size=(int(frames) + 2 * margin, columns))
    values = gaussian_filter1d(values, width, axis=0) if width else values
    return values[margin:-margin] / values.std()


def rest(frames: float, columns: int) -> Part:
    return np.zeros((int(frames), columns)), REST


def warped(rng: Generator, template: np.ndarray, frames: float, amount: float) -> np.ndarray:
    at = np.cumsum(np.exp(amount * noise(rng, frames, 1, frames / 7)[:, 0]))
    at = (at - at[0]) / (at[-1] - at[0]) * (len(template) - 1)
    return np.column_stack([np.interp(at, np.arange(len(template)), one) for one in template.T])


def faded(values: np.ndarray, share: float) -> np.ndarray:
    """Rising from rest and returning to it, each in a `share` of the time."""
    middles = np.arange(len(values)) + 0.5
    inside = np.minimum(middles, middles[::-1]) / max(share * len(values), 1)
    return values * np.sin(inside.clip(max=1) * np.pi / 2)[:, None] ** 2


def jitter(rng: Generator, amount: float) -> float:
    return float(np.exp(amount * rng.normal()))


def wave(rng: Generator, columns: int, harmonics: int = 3) -> Callable[[np.ndarray], np.ndarray]:
    """A closed path, as a function of the number of turns."""
    orders = np.arange(1, harmonics + 1)
    sizes = rng.uniform(0.1, 1, harmonics) / orders
    sizes[0] = 1
    weights = rng.normal(size=(harmonics, columns)) + 1j * rng.normal(size=(harmonics, columns))
    return lambda turns: 0.6 * ((np.exp(2j * np.pi * turns * orders) * sizes) @ weights).real


def rhythm(rng: Generator, columns: int, period: float) -> Callable[[float], np.ndarray]:
    """Makes bouts of one posture and pace."""
    path, posture = wave(rng, columns), rng.normal(size=columns) * rng.uniform(0.2, 1.5)
    wobble = rng.choice([0, 0.1, 0.1])

    def bout(frames: float) -> np.ndarray:
        pace = np.exp(wobble * (0.8 * noise(rng, frames, 1, 2 * period) + 0.6 * rng.normal()))
        size = np.exp(wobble * (noise(rng, frames, 1, period) + rng.normal()))
        return posture + size * path(rng.random() + np.cumsum(pace, axis=0) / period)

    return bout
