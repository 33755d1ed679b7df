"""One repetition after another."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from benchmarks.studies.parts import (
    CYCLE,
    PHASE,
    REST,
    Labelled,
    Part,
    between,
    faded,
    heard,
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
    template, pause = (
        template / template.std(axis=0).mean(),
        rng.choice([0, 0, 0, 0, 0.5, 0.8, 1.1, 1.5]),
    )
    parts, irregular = [], rng.choice([0.05, 0.2, 0.8])
    for tiring in np.linspace(1, rng.uniform(1, 1.4), rng.integers(5, 16)):
        frames = period * tiring * jitter(rng, 0.09)
        parts.append((warped(rng, template * jitter(rng, 0.1) / tiring**0.5, frames, 0.18), kind))
        parts.append(rest(period * pause * (1 + irregular * rng.uniform(-1, 1)), columns))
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
    study = laid_out([parts], 0.4 * quickest, 3.5 * periods.max(), CYCLE)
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
    study = laid_out([parts], period * rng.uniform(0.3, 0.8), 3.5 * period, CYCLE)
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
    study = laid_out([parts], 0.3 * period, 3 * period, CYCLE)
    return study.noisy(rng, rng.uniform(0.08, 0.25), period / 6).smoothed(period / 40)


def _cycle(rng: Generator, columns: int) -> np.ndarray:
    """A closed path that begins where it is slowest. Its halves may be alike, as steps are."""
    path = wave(rng, columns, rng.choice([1, 2, 3, 6, 10]))(PHASE)
    if rng.random() < 0.25:  # there and back along one line
        path = np.cos(2 * np.pi * PHASE) * rng.normal(size=columns) + rng.uniform(0, 0.3) * path
    if rng.random() < 0.3:
        path = rng.uniform(0.5, 1) * path + wave(rng, columns, rng.integers(1, 4))(2 * PHASE) * 0.6
    if rng.random() < 0.35:  # a stance, then a swing that may end in a knock
        swing = faded(warped(rng, path, rng.uniform(110, 170), 0.2), rng.uniform(0.1, 0.4))
        swing[-30:] += rng.choice([0, 1.5]) * faded(noise(rng, 30, columns, 1.5), 0.4)
        path = np.pad(swing, ((0, len(path) - len(swing)), (0, 0)))
    speeds = (np.diff(path, axis=0, append=path[1:2]) ** 2).sum(axis=1)
    return np.roll(path, -gaussian_filter1d(speeds, 20, mode="wrap").argmin(), axis=0)


def waves(rng: Generator) -> Labelled:
    """Breathing, walking or rowing, in runs whose pace, size and form wander."""
    columns, usual = rng.choice([1, 1, 2, 3, 6, 12]), between(rng, 12, 90)
    kinds = rng.choice([1, 1, 1, 2, 3, 5, 10]) if columns > 1 else 1
    apart, unlike = rng.choice([0, 0.5, 2, 6]), rng.choice([0.1, 0.7])
    templates = [
        _cycle(rng, columns) * jitter(rng, unlike) + apart * rng.normal(size=columns)
        for _ in range(kinds)
    ]
    periods = usual * np.exp(rng.uniform(-0.4, 0.4, kinds))
    pace, size, variety = (
        between(rng, 0.015, 0.25),
        between(rng, 0.02, 0.4),
        between(rng, 0.015, 0.6),
    )
    runs = []
    for kind in np.tile(np.arange(kinds), rng.choice([1, 1, 2])):
        count = int(between(rng, 4, 60 if kinds == 1 else 14))
        lengths = periods[kind] * np.exp(
            pace * noise(rng, count + 3, 1, rng.choice([0, 0, 2]))[3:, 0]
        )
        parts = [(warped(rng, templates[kind], max(frames, 6), pace), kind) for frames in lengths]
        if rng.random() < 0.5:
            before, after = (
                _other_movement(rng, columns, usual)[0] + templates[kind][0] for _ in "ab"
            )
            parts = [(before, REST), *parts, (after, REST)]
        elif rng.random() < 0.6:  # the recording begins and ends inside a cycle
            cut = rng.integers(1, len(parts[0][0]))
            parts = [(parts[0][0][cut:], REST), *parts, (parts[-1][0][:cut], REST)]
        runs.append(parts)
    recordings = runs if rng.random() < 0.5 else [[part for run in runs for part in run]]
    study = laid_out(recordings, 0.6 * periods.min(), 1.7 * periods.max(), CYCLE)
    swelling = rng.choice([1, columns])
    study = study.mapped(
        lambda x: x * np.exp(size / (1 + apart) * noise(rng, len(x), swelling, usual))
    )
    study = study.noisy(rng, variety, usual / between(rng, 3, 20))
    return study.noisy(rng, between(rng, 0.005, 1.5), 2 * usual).noisy(
        rng, between(rng, 0.001, 0.4)
    )


def breaths(rng: Generator) -> Labelled:
    """Band energies of a noise that swells once or twice in each cycle, with clicks between."""
    period, bands = between(rng, 25, 120), np.arange(16)
    share, pause, pace = rng.uniform(0.3, 0.6), rng.choice([0, 0.1, 0.3]), between(rng, 0.04, 0.2)
    spectra = np.exp(-(((bands - rng.uniform(0, 8, (2, 1))) / rng.uniform(3, 8, (2, 1))) ** 2))
    spectra *= between(rng, 0.7, 60) * np.array([[1], [between(rng, 0.02, 1)]])
    parts = []
    for _ in range(rng.integers(5, 18)):
        lengths = period * jitter(rng, pace) * np.array([share, 1 - share])
        halves = [
            faded(np.tile(one, (int(n), 1)), 0.5) ** 2
            for one, n in zip(spectra**0.5, lengths, strict=True)
        ]
        quiet = np.zeros((int(pause * period * jitter(rng, 0.3)), len(bands)))
        parts.append((np.vstack([*halves, quiet]) * jitter(rng, 0.4), 0))
    study = laid_out([parts], 0.6 * period, 1.8 * period, CYCLE)
    frames, beat = len(study.tables[0]), period / rng.uniform(2, 9)
    clicks = (rng.random(frames) < between(rng, 0.3, 4) / period) * np.exp(
        2 + 2 * rng.normal(size=frames)
    )
    beats = (np.arange(frames) % beat < 1) * rng.choice([0, between(rng, 3, 100)])
    others = np.outer(clicks, np.exp(-bands / 8)) + np.outer(beats, np.exp(-bands / 2))
    return heard(rng, study.mapped(lambda x: x + others))


FAMILIES = (exercises, exercises, circuit, filmed, pulses, dance, waves, waves, waves, breaths)
