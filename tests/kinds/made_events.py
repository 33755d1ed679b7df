"""Recordings with known events, and the score of what is found in them."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import linear_sum_assignment


def noise(rng, frames, columns, width=0):
    margin = 4 * round(width) + 1
    values = rng.normal(size=(frames + 2 * margin, columns))
    values = gaussian_filter1d(values, width, axis=0) if width else values
    return values[margin:-margin] / values.std()


def warped(rng, template, frames):
    at = np.cumsum(np.exp(0.15 * noise(rng, frames, 1, frames / 7)[:, 0]))
    at = (at - at[0]) / (at[-1] - at[0]) * (len(template) - 1)
    return np.column_stack([np.interp(at, np.arange(len(template)), one) for one in template.T])


def gesture(rng, columns=4):
    """A movement from rest and back to it."""
    rise = np.sin(np.linspace(0, np.pi, 200))[:, None] ** 0.5
    return rise * (noise(rng, 200, columns, 14) + rng.normal(size=columns))


def rhythm(rng, columns=4):
    """Makes bouts of one posture and pace, each from another phase."""
    posture, size, phases = rng.normal(size=(3, columns))
    period = rng.uniform(12, 25)

    def bout(frames):
        turns = np.arange(frames)[:, None] / period + rng.random()
        return posture + size * np.sin(2 * np.pi * turns + 2 * phases)

    return bout


def laid_out(rng, parts, level=0.05):
    """A table from (values, kind) parts, and rows of start, end and kind for kinds from 0."""
    ends = np.cumsum([len(values) for values, _ in parts])
    truth = [(end - len(one), end, kind) for (one, kind), end in zip(parts, ends, strict=True)]
    table = np.vstack([values for values, _ in parts])
    return table + level * rng.normal(size=table.shape), [row for row in truth if row[2] >= 0]


def between_rests(rng, templates, each=5, rest=60):
    parts = [(np.zeros((rest, templates[0].shape[1])), -1)]
    for kind in rng.permutation(list(range(len(templates))) * each):
        event = warped(rng, templates[kind], rng.integers(70, 100)) * rng.uniform(0.9, 1.1)
        parts += [
            (event, kind),
            (np.zeros((round(rest * rng.uniform(0.6, 1.4)), event.shape[1])), -1),
        ]
    return laid_out(rng, parts)


def bursts(rng, rest=60):
    return between_rests(rng, [gesture(rng) for _ in range(3)], rest=rest)


def regimes(rng):
    bouts = [rhythm(rng) for _ in range(4)]
    order = np.cumsum(rng.integers(1, 4, 20)) % 4
    return laid_out(rng, [(bouts[kind](rng.integers(120, 300)), kind) for kind in order])


def passages(rng):
    """Three kinds and as many single events, with no pause."""
    templates = [noise(rng, 200, 4, 14) for _ in range(3)]
    kinds = rng.permutation([0, 1, 2, -1, -1] * 5)
    shapes = (templates[kind] if kind >= 0 else noise(rng, 200, 4, 14) for kind in kinds)
    events = [warped(rng, shape, rng.integers(72, 88)) for shape in shapes]
    return laid_out(rng, list(zip(events, kinds, strict=True)))


def motifs(rng):
    """Two kinds inside ceaseless movement of the same size and smoothness."""
    templates, parts = [noise(rng, 200, 6, 10) for _ in range(2)], []
    for kind in rng.permutation([0, 1] * 5):
        parts += [
            (noise(rng, rng.integers(80, 300), 6, 4), -1),
            (warped(rng, templates[kind], 80), kind),
        ]
    table, truth = laid_out(rng, parts)
    return gaussian_filter1d(table, 2.5, axis=0), truth


def cycles(rng, count=12):
    """Repetitions that grow slower and smaller, between two rests."""
    depth = np.sin(np.linspace(0, np.pi, 200))[:, None] ** 2
    template = depth * rng.normal(size=4) + 3 * np.gradient(depth, axis=0) * noise(rng, 4, 4)[0] * 8
    parts = [
        (warped(rng, template, round(50 * tiring * rng.uniform(0.9, 1.1))) / tiring, 0)
        for tiring in np.linspace(1, 1.3, count)
    ]
    return laid_out(rng, [(np.zeros((70, 4)), -1), *parts, (np.zeros((40, 4)), -1)])


def f1(rows, truth):
    """Kinds are paired one to one, and a hit has an IoU above a half. For one recording."""
    if not len(rows):
        return 0.0
    (starts, ends, kinds), found = np.array(truth).T, rows[:, -3:]
    shared = np.minimum(found[:, 1:2], ends) - np.maximum(found[:, :1], starts)
    joint = np.maximum(found[:, 1:2], ends) - np.minimum(found[:, :1], starts)
    ours, theirs = np.nonzero(shared > joint / 2)
    hits = np.zeros((found[:, 2].max() + 1, kinds.max() + 1))
    np.add.at(hits, (found[ours, 2], kinds[theirs]), 1)
    return 2 * hits[linear_sum_assignment(hits, maximize=True)].sum() / (len(found) + len(truth))
