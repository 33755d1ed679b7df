"""The pieces that synthetic studies are made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

REST, ONE_OFF = -1, -2
PATH, BOUT, CYCLE = range(3)
TEMPLATE = 200  # frames, before warping
PHASE = np.linspace(0, 1, TEMPLATE)[:, None]
_WIDEST = 8

Part = tuple[np.ndarray, int]


@dataclass(frozen=True)
class Labelled:
    """`events` are rows of (recording, start, end, kind, form). A kind may be ONE_OFF."""

    tables: list[np.ndarray]
    events: np.ndarray
    shortest: int
    longest: int
    units: Sequence[str] | None = None
    rate: float = 25

    def mapped(self, change: Callable[[np.ndarray], np.ndarray]) -> "Labelled":
        return replace(self, tables=[change(table) for table in self.tables])

    def noisy(self, rng: Generator, level: float, width: float = 0) -> "Labelled":
        return self.mapped(lambda table: table + level * noise(rng, *table.shape, width))

    def smoothed(self, width: float) -> "Labelled":
        return self.mapped(lambda table: gaussian_filter1d(table, width, axis=0))


def laid_out(
    recordings: Sequence[Sequence[Part]], shortest: float, longest: float, form: int = PATH
) -> Labelled:
    events = [
        (number, end - len(values), end, kind, form)
        for number, parts in enumerate(recordings)
        for (values, kind), end in zip(parts, np.cumsum([len(v) for v, _ in parts]), strict=True)
        if kind != REST
    ]
    tables = [np.vstack([values for values, _ in parts]) for parts in recordings]
    return Labelled(tables, np.array(events, float).reshape(-1, 5), int(shortest), int(longest))


def noise(rng: Generator, frames: float, columns: int, width: float = 0) -> np.ndarray:
    if width > _WIDEST:  # much quicker, and as smooth
        coarse = noise(rng, frames * _WIDEST / width + 2, columns, _WIDEST)
        return _at(coarse, np.arange(int(frames)) * _WIDEST / width)
    margin = int(4 * width) + 1
    values = rng.normal(size=(int(frames) + 2 * margin, columns))
    values = gaussian_filter1d(values, width, axis=0) if width else values
    return values[margin:-margin] / values.std()


def rest(frames: float, columns: int) -> Part:
    return np.zeros((int(frames), columns)), REST


def warped(rng: Generator, template: np.ndarray, frames: float, amount: float) -> np.ndarray:
    at = np.cumsum(np.exp(amount * noise(rng, frames, 1, frames / 7)[:, 0]))
    return _at(template, (at - at[0]) / (at[-1] - at[0]) * (len(template) - 1))


def _at(rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    below = places.astype(int).clip(max=len(rows) - 2)
    return rows[below] + (places - below)[:, None] * (rows[below + 1] - rows[below])


def faded(values: np.ndarray, share: float) -> np.ndarray:
    """Rising from rest and returning to it, each in a `share` of the time."""
    middles = np.arange(len(values)) + 0.5
    inside = np.minimum(middles, middles[::-1]) / max(share * len(values), 1)
    return values * np.sin(inside.clip(max=1) * np.pi / 2)[:, None] ** 2


def between(rng: Generator, low: float, high: float) -> float:
    """Evenly on a logarithmic scale."""
    return float(low * (high / low) ** rng.random())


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


def heard(rng: Generator, study: Labelled) -> Labelled:
    """Energies over a noise floor of 1, as the logarithms that a spectrogram gives."""
    steadiness = rng.choice([2, 5, 15])
    logs = study.mapped(
        lambda x: np.log10((x + 1) * rng.gamma(steadiness, 1 / steadiness, x.shape))
    )
    floor = rng.choice([-np.inf, 0, 0.3])
    return replace(logs.mapped(lambda x: x.clip(floor)), units=["dB"] * study.tables[0].shape[1])
