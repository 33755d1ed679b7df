"""Ordered events with no pause between them."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from benchmarks.studies.parts import (
    ONE_OFF,
    PHASE,
    REST,
    TEMPLATE,
    Labelled,
    between,
    faded,
    jitter,
    laid_out,
    noise,
    warped,
)


def _order(rng: Generator, most_kinds: int) -> np.ndarray:
    """Repeating kinds, among events that occur once."""
    kinds = rng.integers(1, most_kinds + 1)
    repeated = np.append(
        np.arange(kinds).repeat(2), rng.integers(kinds, size=int(between(rng, 1, 14)))
    )
    return rng.permutation(
        np.append(repeated, [ONE_OFF] * int(rng.uniform(0.2, 1.3) * len(repeated) + 1))
    )


def _chain(
    rng: Generator, order: np.ndarray, shape: Callable[[], np.ndarray], frames: int, variety: float
) -> Labelled:
    templates, parts = [shape() for _ in range(order.max() + 1)], []
    warp, pace = between(rng, 0.01, 0.25), rng.choice([0, 0, 0, 0.08, 0.15])
    is_standardised, grain = rng.random() < 0.5, between(rng, 4, 30)
    for kind in order:
        template = templates[kind] if kind >= 0 else shape()
        template = template * jitter(rng, 0.08) + variety * noise(rng, *template.shape, grain)
        if is_standardised:
            template = (template - template.mean(axis=0)) / template.std(axis=0)
        parts.append((warped(rng, template, frames * jitter(rng, pace), warp), kind))
    study = laid_out([parts], (0.8 - pace) * frames, (1.25 + 2 * pace) * frames)
    return study.noisy(rng, between(rng, 0.003, 0.15))


def unrelated(rng: Generator) -> Labelled:
    columns, width = rng.choice([1, 2, 3, 6]), rng.uniform(8, 18)
    frames, variety = rng.choice([30, 60, 100, 200]), rng.uniform(0.15, 0.4)
    return _chain(
        rng, _order(rng, 4), lambda: noise(rng, TEMPLATE, columns, width), frames, variety
    )


def relatives(rng: Generator) -> Labelled:
    """Kinds that differ little, within one family of shapes."""
    columns, width, apart = rng.choice([1, 1, 3]), rng.uniform(4, 25), between(rng, 0.2, 1)
    base = noise(rng, TEMPLATE, columns, width)
    envelope = apart * np.sin(np.pi * PHASE).clip(0) ** rng.choice([0, 0.5, 1])

    def shape() -> np.ndarray:
        return base + envelope * noise(rng, TEMPLATE, columns, 0.7 * width)

    frames = rng.choice([50, 100, 150, 300])
    return _chain(rng, _order(rng, 3), shape, frames, apart * rng.uniform(0.1, 0.35))


def peaks(rng: Generator) -> Labelled:
    """Spectra, outlines or beats: a few peaks, whose places and heights tell the kinds apart."""
    count, apart = rng.integers(1, 7), between(rng, 0.01, 0.12)
    places, widths = rng.uniform(-0.05, 1.05, count), np.exp(rng.uniform(-4.2, -2, count))
    heights, base = rng.normal(size=count), rng.choice([0.03, 0.3]) * noise(rng, TEMPLATE, 1, 30)
    places[0], heights[0] = rng.uniform(0.05, 0.95), rng.choice([-1.5, 1.5])

    def shape() -> np.ndarray:
        moved, wider, higher = apart * rng.normal(size=(3, count))
        bumps = np.exp(-(((PHASE - places - moved) / widths / np.exp(3 * wider)) ** 2))
        return base + bumps @ (heights + 5 * higher)[:, None]

    return _chain(
        rng, _order(rng, 3), shape, rng.choice([60, 140, 250]), apart * between(rng, 0.1, 1)
    )


def flowing(rng: Generator) -> Labelled:
    """With no jump where two events meet."""
    study = (relatives if rng.random() < 0.4 else unrelated)(rng)
    return study.smoothed(study.shortest / 30)


def signals(rng: Generator) -> Labelled:
    """Arm signals from and to one pose, some of them alike."""
    poses = rng.normal(size=(3, 5))

    def shape() -> np.ndarray:
        moving = faded(rng.choice(poses) + 0.7 * noise(rng, 150, 5, 12), 0.25)
        return np.pad(moving, ((25, 25), (0, 0)))

    return _chain(rng, _order(rng, 3), shape, rng.choice([50, 100]), rng.uniform(0.05, 0.2))


def many(rng: Generator) -> Labelled:
    """A long study in which most events recur."""
    kinds, columns, count = (
        rng.choice([3, 8, 15]),
        rng.choice([2, 4, 12]),
        int(between(rng, 30, 250)),
    )
    order = np.where(
        rng.random(count) < rng.choice([0, 0.1, 0.5]), ONE_OFF, rng.integers(kinds, size=count)
    )
    return _chain(rng, order, lambda: noise(rng, TEMPLATE, columns, 12), 30, rng.uniform(0, 0.3))


def hidden(rng: Generator) -> Labelled:
    """A few events inside ceaseless movement of the same size."""
    columns, frames, width = rng.choice([3, 6, 12]), rng.choice([50, 100]), rng.uniform(6, 12)
    templates = [noise(rng, TEMPLATE, columns, width) for _ in range(rng.integers(1, 4))]
    width *= frames / TEMPLATE
    parts = [(noise(rng, 2 * frames, columns, width), REST)]
    for kind in rng.permutation(np.arange(len(templates)).repeat(rng.integers(2, 7))):
        event = warped(rng, templates[kind], frames * jitter(rng, 0.05), 0.08)
        parts += [(event, kind), (noise(rng, frames * rng.uniform(0.7, 6), columns, width), REST)]
    study = laid_out([parts], 0.7 * frames, 1.5 * frames).smoothed(0.7 * width)
    return study.noisy(rng, rng.uniform(0.03, 0.2), width).noisy(rng, 0.04)


FAMILIES = (unrelated, relatives, relatives, peaks, flowing, signals, many, hidden)
