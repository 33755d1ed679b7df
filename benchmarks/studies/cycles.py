"""One repetition after another."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from benchmarks.studies.parts import (
    PHASE,
    REST,
    Labelled,
    Part,
    faded,
    jitter,
    laid_out,
    noise,
    rest,
    warped,
    wave,
)


def _set_of(rng: Generator, columns: int, period: float, kind: int) -> list[Part]:
    """Down and up again, growing slower and smaller, with or without pauses."""
    depth = np.sin(np.pi * PHASE) ** 2
    bends = [depth, rng.uniform(0, 0.7) * np.sin(2 * np.pi * PHASE), rng.uniform(0, 0.6) * depth**3]
    template = sum(bend * rng.normal(size=columns) for bend in bends[: 3 if columns > 1 else 1])
    template, pause = template / template.std(axis=0).mean(), rng.choice([0, 0, 0.2, 0.6, 1.2])
    parts = []
    for tiring in np.linspace(1, rng.uniform(1, 1.4), rng.integers(5, 16)):
        frames = period * tiring * jitter(rng, 0.09)
        parts.append((warped(rng, template * jitter(rng, 0.1) / tiring**0.5, frames, 0.18), kind))
        parts.append(rest(period * pause * rng.uniform(0.2, 1.8), columns))
    return parts


def _other_movement(rng: Generator, columns: int, period: float) -> Part:
    moving = noise(rng, period * rng.uniform(0.3, 3), columns, period / 4)
    return faded(moving, 0.25) * rng.choice([0, 1]), REST


def exercises(rng: Generator, kinds: int = 1) -> Labelled:
    columns = rng.choice([1, 2, 6, 20] if kinds == 1 else [4, 10, 20])
    quickest = rng.choice([25, 40, 70])
    periods = quickest * np.exp(rng.permutation(np.linspace(0, rng.uniform(0.1, 1.2), kinds)))
    parts = [_other_movement(rng, columns, quickest)]
    for kind, period in enumerate(periods):
        parts += [*_set_of(rng, columns, period, kind), _other_movement(rng, columns, period)]
    study = laid_out([parts], 0.4 * quickest, 3.5 * periods.max(), are_cycles=True)
    return study.noisy(rng, rng.uniform(0, 0.3), quickest).noisy(rng, rng.uniform(0.01, 0.3) ** 1.5)


def circuit(rng: Generator) -> Labelled:
    return exercises(rng, rng.integers(2, 5))


def filmed(rng: Generator) -> Labelled:
    """As video features are: how much moves each way, with a moment's rest at each turn."""
    study = exercises(rng, rng.choice([1, 1, 2]))

    def speeds(table: np.ndarray) -> np.ndarray:
        steps = np.gradient(table, axis=0)
        steps /= steps.std()
        return np.sqrt((np.hstack([steps, -steps]) - 0.15).clip(0))

    study = study.smoothed(study.shortest / 10).mapped(speeds).noisy(rng, 0.04)
    return replace(study, units=["speed"] * study.tables[0].shape[1])


def pulses(rng: Generator) -> Labelled:
    """Heartbeats, some of them of another form."""
    period, columns, odd = rng.choice([60, 150, 300]), rng.choice([1, 1, 2]), rng.choice([0, 0.15])

    def beat(width: float) -> np.ndarray:
        heights = [0.15, rng.choice([-1, 1]), 0.4 * rng.normal(), 0.3 * rng.normal()]
        places, widths = [0.2, 0.45, 0.5, 0.8], [0.04, 0.02 * width, 0.02 * width, 0.07]
        peaks = np.exp(-(((PHASE - places) / widths) ** 2)) * heights
        return peaks @ rng.uniform(0.5, 1.5, (4, columns))

    templates, spread, parts = [beat(1), beat(3)], rng.choice([0.03, 0.15]), []
    for kind in (rng.random(rng.integers(30, 70)) < odd).astype(int):
        margin = int(period * max(0.3 + spread * rng.normal(), 0) / 2)
        event = warped(rng, templates[kind] * jitter(rng, 0.1), 0.7 * period, 0.03)
        parts.append((np.pad(event, ((margin, margin), (0, 0))), kind))
    study = laid_out([parts], period * rng.uniform(0.3, 0.8), 3.5 * period, are_cycles=True)
    return study.noisy(rng, rng.uniform(0.005, 0.04)).noisy(rng, rng.uniform(0, 0.25), period)


def dance(rng: Generator) -> Labelled:
    """A few smooth figures at a high frame rate."""
    columns, period = rng.choice([4, 10, 24]), rng.choice([70, 110, 160, 260])
    template = wave(rng, columns, rng.integers(2, 5))(PHASE)
    figures = [
        (warped(rng, template, period * jitter(rng, 0.05), 0.1), 0)
        for _ in range(rng.integers(2, 8))
    ]
    before, after = (_other_movement(rng, columns, period / 2)[0] + template[0] for _ in range(2))
    parts = [(before, REST), *figures, (after, REST)]
    study = laid_out([parts], 0.3 * period, 3 * period, are_cycles=True)
    return study.noisy(rng, rng.uniform(0.08, 0.25), period / 6).smoothed(period / 40)


FAMILIES = (exercises, circuit, filmed, pulses, dance)
