"""The ways in which two events can differ. Which of them matter depends on the study."""

from functools import reduce

import numpy as np

from cedtool.core.arrays import Floats32
from cedtool.kinds.descriptions import Descriptions
from cedtool.signal.phases import squared_distances, squared_norms

_WARP, _SHIFT = 3, 7  # the furthest warp in coarse phases, and shift in phases


def views(events: Descriptions) -> tuple[list[Floats32], list[Floats32]]:
    """Features to be compared as they are, and paths that are compared after warping."""
    count = len(events)
    deviations, means = events.deviations, events.paths.mean(axis=1)
    sizes = np.sqrt(squared_norms(deviations))
    usual = sizes.mean() + np.float32(1e-9)
    sizes = sizes + 0.05 * usual
    floor = 0.1 * deviations.mean() + np.float32(1e-9)
    moves = events.paths - means[:, None]
    shapes = moves / sizes[:, None, None]
    roots = np.sqrt(deviations + floor)
    covariances = events.covariances / roots[:, None] / roots[:, :, None] / sizes[:, None, None]
    weights = _evening(events)
    coarse = events.coarse_paths
    liveliness = np.sqrt(_coarse(events.spreads**2 + events.paths**2) - coarse**2 + floor**2)
    per_phase = np.float32(moves.shape[1] ** -0.5)
    plain = [
        per_phase * events.paths / usual,
        per_phase * shapes,
        per_phase * events.paths @ weights,
        means / usual,
        means @ weights,
        np.log(deviations + floor) / np.float32(np.sqrt(means.shape[1])),
        np.log(events.changes + 0.1 * events.changes.mean(axis=(0, 2), keepdims=True) + 1e-9)
        / np.float32(2 * np.sqrt(means.shape[1])),
        events.changes / sizes[:, None, None],
        covariances,
        events.skews / sizes[:, None, None],
        np.log(events.lengths, dtype=np.float32),
        np.log(sizes),
    ]
    steps = np.diff(coarse, axis=1, prepend=coarse[:, :1])
    ends = (coarse[:, :1] + coarse[:, -1:]) / 2
    away = coarse - ends
    warped = [
        coarse / usual,
        _coarse(shapes),
        coarse @ weights,
        _unit(away @ weights),
        _unit(steps),
        liveliness / usual,
    ]
    return [one.reshape(count, -1) for one in plain], warped


def all_squares(events: Descriptions) -> Floats32:
    """Views x events x events."""
    plain, warped = views(events)
    centred = [one - one.mean(axis=0) for one in plain]
    squares = [*(squared_distances(one, one) for one in centred), *map(warped_squares, warped)]
    paths = plain[0].reshape(events.paths.shape)
    squares += [
        _shifted_squares(paths),
        _shifted_squares(_unit(np.diff(paths, axis=1)) / np.float32(5)),
    ]
    return np.array(squares, np.float32)


def warped_squares(paths: Floats32) -> Floats32:
    """Between all paths: the least sum of squares along a warping, per phase."""
    count, phases, _ = paths.shape
    # With their norms as further columns, one product gives the squared distances.
    ones, norms = np.ones((count, phases, 1), np.float32), squared_norms(paths)[..., None]
    ours = np.concatenate([-2 * paths, norms, ones], axis=2).transpose(1, 0, 2).copy()
    theirs = np.concatenate([paths, ones, norms], axis=2).transpose(1, 2, 0).copy()
    above = {-1: np.zeros((count, count), np.float32)}
    for i in range(phases):
        first = max(i - _WARP, 0)
        row = dict(enumerate(ours[i] @ theirs[first : i + _WARP + 1], first))
        for j, cell in row.items():
            ways = (above.get(j - 1), above.get(j), row.get(j - 1))
            cell += reduce(np.minimum, [one for one in ways if one is not None])
        above = row
    return np.asarray(above[phases - 1].clip(0) / phases)


def _shifted_squares(paths: Floats32) -> Floats32:
    """Between all paths, over the phases that they share at the best shift."""
    count, phases, _ = paths.shape
    best = np.full((count, count), np.inf, np.float32)
    for shift in range(_SHIFT + 1):
        early, late = (
            one.reshape(count, -1) for one in (paths[:, : phases - shift], paths[:, shift:])
        )
        np.minimum(best, squared_distances(early, late) * (phases / (phases - shift)), out=best)
    return np.minimum(best, best.T)


def _evening(events: Descriptions) -> Floats32:
    """Axes x axes: damps the directions in which each event differs from its nearest neighbour."""
    paths = events.coarse_paths
    flat = paths.reshape(len(paths), -1)
    squares = squared_distances(flat, flat)
    np.fill_diagonal(squares, np.inf)
    apart = (paths - paths[squares.argmin(axis=1)]).reshape(-1, paths.shape[2])
    variances, axes = np.linalg.eigh(apart.T @ apart)
    weights = axes * (variances.clip(0) + 0.05 * variances.mean() + 1e-9) ** -0.5
    spread = np.sqrt(squared_norms((paths - paths.mean(axis=(0, 1))) @ weights).mean())
    return np.asarray(weights / (spread + 1e-9), np.float32)


def _coarse(paths: Floats32) -> Floats32:
    return np.asarray((paths[:, ::2] + paths[:, 1::2]) / 2)


def _unit(paths: Floats32) -> Floats32:
    sizes = np.sqrt(squared_norms(paths).mean(axis=1))
    return np.asarray(paths / (sizes + 0.05 * sizes.mean() + 1e-9)[:, None, None])
