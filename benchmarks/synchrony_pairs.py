"""Simulated pairs at 25 Hz: unrelated people in ways that fool simple tests, and coupled ones."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

FRAMES = 15_000
TIME = np.arange(FRAMES)

One = Callable[[Generator], np.ndarray]
Both = Callable[[Generator], list[np.ndarray]]


def smooth(rng: Generator, width: float = 6, frames: int = FRAMES) -> np.ndarray:
    values = gaussian_filter1d(rng.normal(size=frames), width, mode="wrap")
    return values / values.std()


def fidget(rng: Generator) -> np.ndarray:
    """Movement that never stops."""
    return np.abs(smooth(rng))


def energy(rng: Generator, frames: int = FRAMES) -> np.ndarray:
    """Bursts of movement between rests."""
    spells = np.maximum(smooth(rng, 30, frames), 0)
    return spells * np.abs(smooth(rng, 3, frames)) * rng.lognormal(0, 0.2, frames)


def body(rng: Generator, columns: int = 8, frames: int = FRAMES) -> np.ndarray:
    """Channels that share three sources."""
    sources = np.column_stack([smooth(rng, width, frames) for width in (3, 8, 20)])
    return sources @ rng.normal(size=(3, columns)) + 0.1 * rng.normal(size=(frames, columns))


def phases(rng: Generator, count: int) -> np.ndarray:
    """Levels from 1 to 4, which change at random times."""
    changes = np.sort(rng.integers(0, FRAMES, count - 1))
    return rng.permutation(np.geomspace(1, 4, count))[changes.searchsorted(TIME)]


def flashes(rng: Generator, frames: int) -> np.ndarray:
    onsets = (rng.random(FRAMES) < 0.02) * rng.exponential(2, FRAMES)
    return np.convolve(onsets, np.ones(frames), "same")


def key_frames(rng: Generator) -> np.ndarray:
    return 2.0 * (TIME % rng.choice([12, 25, 50, 250]) == 0)


def apart(one: One) -> Both:
    return lambda rng: [one(rng), one(rng)]


def sharing(both: Both, course: One, combine: np.ufunc) -> Both:
    def pair(rng: Generator) -> list[np.ndarray]:
        shared = course(rng)
        return [combine(own.T / own.std(), shared).T for own in both(rng)]

    return pair


def following(one: One, gain: float, lag: int) -> Both:
    """The second repeats the first `lag` frames later, beside movement of their own."""

    def pair(rng: Generator) -> list[np.ndarray]:
        first = one(rng)
        return [first, one(rng) + gain * np.roll(first, lag, axis=0)]

    return pair


def freezing(both: Both, is_energy: bool = False, jitter: float = 0) -> Both:
    """Twenty times the picture stands for a second. Motion energy is then 0, and jumps after it."""

    def pair(rng: Generator) -> list[np.ndarray]:
        people = both(rng)
        for start in rng.integers(FRAMES - 26, size=20):
            for own in people:
                held = own[start : start + 25]
                own[start + 25] += is_energy * held.sum(axis=0) / 3
                held[:] = (not is_energy) * held[0] + jitter * rng.normal(size=held.shape)
        return people

    return pair


def drift(rng: Generator) -> np.ndarray:
    return lfilter([0.44], [1, -0.9], rng.normal(size=FRAMES))


def switches(rng: Generator, count: int) -> np.ndarray:
    """Levels of 0 and 1.5 in turn, which change at random times."""
    return 1.5 * (np.sort(rng.integers(0, FRAMES, count - 1)).searchsorted(TIME) % 2)


def _noise(rng: Generator) -> np.ndarray:
    return rng.normal(size=FRAMES)


def _gaps(rng: Generator, width: float) -> np.ndarray:
    return np.where(smooth(rng, width) > 0.8, np.nan, 1)


def _steady_rhythm(rng: Generator) -> list[np.ndarray]:
    angles = TIME / rng.uniform(3, 30)
    return [np.sin(angles + 7 * rng.random()) + 0.3 * rng.normal(size=FRAMES) for _ in "ab"]


def _wandering_rhythm(rng: Generator) -> np.ndarray:
    angles = TIME / 4 + 0.03 * rng.normal(size=FRAMES).cumsum()
    return np.sin(angles) + 0.1 * rng.normal(size=FRAMES)


def _rare_bursts(rng: Generator) -> np.ndarray:
    return gaussian_filter1d((rng.random(FRAMES) < 0.002) * 1.0, 8)


FIDGETS, ENERGIES = apart(fidget), apart(energy)
CAMERA_FAULTS: dict[str, One] = {
    "flicker in every frame": lambda rng: rng.exponential(0.5, FRAMES),
    "flashes of 1 frame": lambda rng: flashes(rng, 1),
    "flashes of 4 frames": lambda rng: flashes(rng, 4),
    "noise that fades": lambda rng: lfilter([0.5], [1, -0.5], rng.exponential(size=FRAMES)),
    "key frames": key_frames,
}
UNRELATED: dict[str, Both] = {
    "white noise": apart(_noise),
    "random walks": apart(lambda rng: rng.normal(size=FRAMES).cumsum()),
    "bursts and rests": ENERGIES,
    "rare bursts": apart(_rare_bursts),
    "40 seconds": apart(lambda rng: energy(rng, 1000)),
    "one steady rhythm": _steady_rhythm,
    "wandering rhythms": apart(_wandering_rhythm),
    "shared gaps": sharing(ENERGIES, lambda rng: _gaps(rng, 20), np.multiply),
    "shared brief gaps": sharing(ENERGIES, lambda rng: _gaps(rng, 2), np.multiply),
    "brief gaps in noise": sharing(apart(_noise), lambda rng: _gaps(rng, 1), np.multiply),
    "growing livelier": sharing(FIDGETS, lambda _: np.geomspace(1, 7, FRAMES), np.multiply),
    "a shared arch": sharing(apart(smooth), lambda _: 4 * np.sin(TIME / 1600), np.add),
    "4 shared phases": sharing(FIDGETS, lambda rng: phases(rng, 4), np.multiply),
    "8 shared phases": sharing(FIDGETS, lambda rng: phases(rng, 8), np.multiply),
    "5 shared levels": sharing(apart(smooth), lambda rng: phases(rng, 5), np.add),
    "20 shared phases": sharing(FIDGETS, lambda rng: 1 + switches(rng, 20), np.multiply),
    "20 shared levels": sharing(apart(drift), lambda rng: switches(rng, 20), np.add),
    "frozen positions": freezing(apart(drift)),
    "frozen, with jitter": freezing(apart(drift), jitter=0.01),
    "frozen motion energy": freezing(FIDGETS, is_energy=True),
    "blocks of 30 s": sharing(FIDGETS, lambda _: 1 + 3 * (TIME // 750 % 2), np.multiply),
    "8 channels": apart(body),
    "8 channels, livelier": sharing(apart(body), lambda _: np.geomspace(1, 7, FRAMES), np.multiply),
    **{name: sharing(ENERGIES, fault, np.add) for name, fault in CAMERA_FAULTS.items()},
    "flickering gain": sharing(FIDGETS, lambda rng: rng.lognormal(0, 0.3, FRAMES), np.multiply),
    "dropped frames": sharing(FIDGETS, lambda rng: rng.random(FRAMES) > 0.05, np.multiply),
}
