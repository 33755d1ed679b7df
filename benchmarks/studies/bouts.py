"""Actions between rests, and activities that follow each other."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from benchmarks.studies.parts import (
    REST,
    TEMPLATE,
    Labelled,
    faded,
    jitter,
    laid_out,
    noise,
    rest,
    rhythm,
    warped,
)


def _other_people(rng: Generator, study: Labelled) -> Labelled:
    spread = rng.choice([0, 0.15])

    def recalibrated(table: np.ndarray) -> np.ndarray:
        gains, offsets = spread * rng.normal(size=(2, table.shape[1]))
        return table * np.exp(gains) + offsets

    return study.mapped(recalibrated)


def _changing(rng: Generator, kinds: int, count: int) -> np.ndarray:
    return np.cumsum(rng.integers(1, kinds, count)) % kinds


def gestures(rng: Generator) -> Labelled:
    columns, kinds, usual = rng.choice([3, 6, 15]), rng.integers(3, 9), rng.choice([40, 80, 150])
    lengths, pause = usual * np.exp(rng.uniform(-0.5, 0.5, kinds)), rng.choice([0.3, 0.6, 2])
    templates = [
        (noise(rng, TEMPLATE, columns, rng.uniform(6, 25)) + 0.7 * rng.normal(size=columns))
        * jitter(rng, 0.4)
        for _ in range(kinds)
    ]
    is_in_order, recordings = rng.random() < 0.4, []
    for _ in range(rng.integers(2, 5)):
        parts = [rest(usual * pause, columns)]
        for kind in (np.arange(2 * kinds) if is_in_order else rng.permutation(2 * kinds)) % kinds:
            template = templates[kind] * (1 + 0.25 * noise(rng, TEMPLATE, columns, 25))
            event = warped(rng, template, lengths[kind] * jitter(rng, 0.15), 0.25)
            after = rest(usual * pause * rng.uniform(0.5, 1.5), columns)
            parts += [(faded(event, 1 / 6), kind), after]
        recordings.append(parts)
    study = laid_out(recordings, 0.6 * lengths.min(), 1.6 * lengths.max())
    return _other_people(rng, study.noisy(rng, 0.05).noisy(rng, 0.08, usual / 6))


def bursts(rng: Generator) -> Labelled:
    """Rhythmic actions of very different lengths, between rests."""
    columns, kinds, pause = rng.choice([1, 3, 8]), rng.integers(2, 6), rng.choice([40, 80, 400])
    bouts = [rhythm(rng, columns, rng.uniform(8, 35)) for _ in range(kinds)]
    parts, spread = [rest(pause, columns)], rng.choice([0.15, 0.45])
    for kind in rng.integers(kinds, size=rng.integers(2 * kinds + 1, 6 * kinds)):
        event = bouts[kind](np.clip(140 * jitter(rng, spread), 50, 480))
        parts += [(faded(event, 0.06), kind), rest(pause * jitter(rng, 0.5), columns)]
    return laid_out([parts], 40, 480).noisy(rng, rng.uniform(0.03, 0.3))


def activities(rng: Generator) -> Labelled:
    """Rhythms and held postures, with a transition between them or none."""
    columns, kinds, usual = rng.choice([3, 6, 20]), rng.integers(3, 8), rng.choice([100, 200])
    has_postures, has_transitions = rng.random(2) < 0.5
    bouts = [rhythm(rng, columns, usual / rng.uniform(2, 8)) for _ in range(kinds)]
    postures, recordings = 1.2 * rng.normal(size=(kinds, columns)), []
    for _ in range(rng.integers(2, 5)):
        parts = []
        for kind in _changing(rng, kinds, rng.integers(6, 12)):
            frames = usual * rng.uniform(1.2, 7 if has_postures else 3.5)
            held = postures[kind] + 0.15 * rng.normal(size=columns)
            held = held + 0.03 * noise(rng, frames, columns, 10)
            parts.append((held if has_postures and kind % 2 else bouts[kind](frames), kind))
            if has_transitions:
                parts.append((0.3 * noise(rng, usual * rng.uniform(0.2, 0.8), columns, 8), REST))
        recordings.append(parts)
    study = laid_out(recordings, usual, usual * (10 if has_postures else 5)).smoothed(1)
    return _other_people(rng, study.noisy(rng, rng.uniform(0.03, 0.25)))


def abrupt(rng: Generator) -> Labelled:
    """Rhythms that change from one frame to the next."""
    columns, kinds = rng.choice([2, 4, 9]), rng.integers(2, 9)
    bouts = [rhythm(rng, columns, rng.uniform(10, 28)) for _ in range(kinds)]
    order = _changing(rng, kinds, kinds * rng.integers(3, 7))
    parts = [(bouts[kind](rng.uniform(115, 320)), kind) for kind in order]
    return laid_out([parts], 100, 600).noisy(rng, rng.uniform(0.03, 0.15))


def calls(rng: Generator) -> Labelled:
    """The band energies of syllables, which mostly come in one order."""
    kinds, bands = rng.integers(3, 9), np.arange(32)

    def syllable() -> np.ndarray:
        pitch, width = rng.uniform(5, 14) + 2.5 * noise(rng, 60, 1, 15), rng.choice([1, 1.5, 5])
        partials = (pitch + order * rng.uniform(6, 9) for order in range(3))
        energies = (np.exp(-(((bands - one) / width) ** 2)) for one in partials)
        return faded(sum(one * 10 ** rng.uniform(1.5, 3.5) for one in energies), 1 / 6)

    templates, lengths = [syllable() for _ in range(kinds)], rng.uniform(10, 40, kinds)
    following = 0.85 * rng.dirichlet(np.full(kinds, 0.25), kinds) + 0.15 / kinds
    parts, kind = [], 0
    for number in range(140):
        kind = rng.choice(kinds, p=following[kind])
        event = warped(rng, templates[kind], lengths[kind] * jitter(rng, 0.1), 0.1)
        pause = rng.integers(3, 15) if number % 20 else rng.integers(100, 300)
        parts += [rest(pause, len(bands)), (event * jitter(rng, 0.5), kind)]
    study = laid_out([[*parts, rest(50, len(bands))]], 6, 60)
    in_decibels = study.mapped(lambda one: np.log10((one + 1) * rng.gamma(3, 1 / 3, one.shape)))
    return replace(in_decibels, units=["dB"] * len(bands))


FAMILIES = (gestures, bursts, activities, abrupt, calls)
