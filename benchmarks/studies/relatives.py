"""Events already cut, whose kinds are near relatives. Each is a point that is given a form."""

import numpy as np
from numpy.random import Generator

from benchmarks.studies.changes import with_opposites
from benchmarks.studies.parts import (
    BOUT,
    CYCLE,
    ONE_OFF,
    PATH,
    Labelled,
    between,
    jitter,
    laid_out,
    noise,
)


def _kinds(rng: Generator, form: int) -> np.ndarray:
    kinds = 1 if rng.random() < (0.5 if form == CYCLE else 0.15) else int(between(rng, 2, 20))
    counts = between(rng, 2.2, max(min(150 / kinds, 50), 3)) * np.exp(
        rng.choice([0.1, 0.7]) * rng.normal(size=kinds)
    )
    order = np.repeat(np.arange(kinds), counts.clip(2, 200 / kinds).astype(int))
    singles = rng.choice([0, 0, 0.05] if form == CYCLE else [0, 0.05, 0.2, 0.5, 1, 1])
    order = np.append(order, np.full(min(int(singles * len(order) + rng.random()), 30), ONE_OFF))
    return order if form == CYCLE else rng.permutation(order)


def _points(rng: Generator, order: np.ndarray, size: int) -> np.ndarray:
    """Kinds lie in families. Their members vary most in a few directions, some far more."""

    def drawn(count: int, slope: float) -> np.ndarray:
        spreads = np.arange(1, size + 1) ** -slope * np.exp(0.3 * rng.normal(size=size))
        turned = (
            np.linalg.qr(rng.normal(size=(size, size)))[0] if rng.random() < 0.4 else np.eye(size)
        )
        return rng.normal(size=(count, size)) * spreads / np.linalg.norm(spreads) @ turned

    count, slope = len(order), rng.uniform(0.2, 1.1)
    kinds = np.where(order < 0, order.max() + np.cumsum(order < 0), order)
    centres = drawn(kinds.max() + 1, slope) * np.exp(
        rng.choice([0, 0.3]) * rng.normal(size=(kinds.max() + 1, 1))
    )
    families = rng.choice([0, 0, 1, 2.5]) * drawn(rng.integers(2, 8), slope)
    centres += families[rng.integers(len(families), size=len(centres))]
    own = drawn(count, slope * rng.uniform(0.5, 1.6))
    own += rng.choice([0, 0.7]) * rng.normal(size=(count, 1)) * drawn(len(centres), slope)[kinds]
    people = rng.integers(2, 7)
    person = np.arange(count) * people // count
    own += (
        rng.choice([0, 0, 0.8, 1.5]) * drawn(people * len(centres), slope)[kinds * people + person]
    )
    own += rng.choice([0, 0, 1.5]) * noise(rng, count, size, count / 6) / np.sqrt(size)
    spreads = np.exp(
        0.3 * rng.normal(size=len(centres))[kinds] + rng.uniform(0, 0.4) * rng.normal(size=count)
    )
    return centres[kinds] + between(rng, 0.13, 0.8) * spreads[:, None] * own


def relatives(rng: Generator) -> Labelled:
    form = rng.choice([PATH, BOUT, CYCLE], p=[0.7, 0.15, 0.15])
    order, columns = _kinds(rng, form), rng.choice([1, 1, 2, 3, 6, 12])
    waves = int(between(rng, 3, 16 if columns < 6 else 6))
    points = _points(rng, order, min(waves * columns + 6, 24))
    slope, apart = rng.uniform(0, 1.2), between(rng, 0.1, 4)
    sizes = (np.arange(1, waves + 1) ** -slope)[:, None] * np.arange(
        1, columns + 1
    ) ** -rng.uniform(0, 1)
    sizes[0] *= rng.choice([0, 0.3, 1, 3])
    mixing = rng.normal(size=(points.shape[1], waves * columns + 5))
    latent = points @ mixing
    weights = (
        rng.normal(size=sizes.shape) + apart * latent[:, 5:].reshape(-1, waves, columns)
    ) * sizes
    usual = between(rng, 64, 200) if form == BOUT else between(rng, 8, 80)
    lengths = usual * np.exp(
        rng.choice([0, 0.1, 0.3]) * latent[:, 0].clip(-3, 3)
        + rng.choice([0, 0.1, 0.3] if form == BOUT else [0, 0.05, 0.15])
        * rng.normal(size=len(order))
    )
    bend, wobble, slip = (
        rng.choice([0, 0.02, 0.06]),
        between(rng, 0.003, 0.06),
        rng.choice([0, 0, 0.02, 0.06]),
    )
    sharp, gain, grain = (
        rng.choice([0, 0, 0, 0.7]),
        between(rng, 0.02, 0.3),
        between(rng, 0.005, 0.4),
    )
    period, is_standard, parts = usual / between(rng, 3, 15), rng.random() < 0.15, []
    for kind, own, latents, frames in zip(order, weights, latent, lengths, strict=True):
        time = np.linspace(0, 1, max(int(frames), 6))[:, None]
        bends = (bend * latents[1:4] + wobble * rng.normal(size=3)) / [1, 2, 3]
        time = time + np.sin(np.pi * time * [1, 2, 3]) @ bends[:, None] + slip * rng.normal()
        turns = time * (2 if form == CYCLE else 1)
        if form == BOUT:
            turns = 2 * rng.random() + time * frames / period * np.exp(0.2 * latents[4])
        values = np.cos(np.pi * turns * np.arange(waves) + mixing[0, :waves]) @ own
        values = (
            np.exp(sharp * values / np.linalg.norm(sizes, axis=0) / np.hypot(1, apart))
            if sharp
            else values
        )
        values = (
            (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-9) if is_standard else values
        )
        parts.append((values * jitter(rng, gain * min(apart, 1)), kind))
    study = laid_out([parts], 5, 4 * usual, form)
    study = with_opposites(rng, study) if rng.random() < 0.15 else study
    return study.noisy(rng, grain * min(apart, 1) * study.tables[0].std())
