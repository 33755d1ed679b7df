"""The pose of markers or body parts, as distances between them and their speed.

Distances need no anatomy and no up axis, and a hidden point spoils only its own columns. Which
pairs are measured depends on the names alone, so files of one marker set get the same columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from cedtool.core.arrays import Bools, Floats
from cedtool.features.body_axes import lengths
from cedtool.features.hidden_values import estimate_hidden
from cedtool.features.travel import travel

_PARTNERS = 4  # each point starts this many pairs, and ends as many
_SIZE_FRAMES = 128


@dataclass(frozen=True, eq=False)
class PointPose:
    """Frames x columns, in body sizes. The columns of `rare` and `fixed` points are all NaN.

    `estimated` is the share of the values that stand in for a hidden point.
    """

    values: Floats
    columns: list[str]
    rare: list[str]
    fixed: list[str]
    estimated: float


def point_pose(points: Floats, names: Sequence[str], fps: float, estimate: bool) -> PointPose:
    """A frame is missing when half of its points are. With `estimate`, all others are complete."""
    seen = ~np.isnan(points[..., 0])
    fixed = fixtures(points)
    seen[:, fixed] = False
    usable = _usable(seen)
    in_view = 2 * seen[:, usable].sum(axis=1) > usable.sum()
    pairs = _pairs(names)
    measured = [at for at, pair in enumerate(pairs) if usable[list(pair)].all()]
    size = _size(points[_spread(in_view, _SIZE_FRAMES)][:, usable])

    by_point = np.ascontiguousarray(points.transpose(1, 0, 2))
    distances = np.empty((len(measured), len(points)))
    for row, at in enumerate(measured):
        distances[row] = lengths(by_point[pairs[at][0]] - by_point[pairs[at][1]]) / size
    distances[:, ~in_view] = np.nan
    estimated = estimate_hidden(distances, in_view) if estimate else 0.0

    values = np.full((len(points), len(pairs) + 2), np.nan)
    values[:, measured] = distances.T
    if usable.any():
        values[in_view, -2:] = _speeds(points[:, usable] / size, fps)[in_view]
    rare, fixed_names = (list(compress(names, marked)) for marked in (~usable & ~fixed, fixed))
    return PointPose(values, pose_columns(names), rare, fixed_names, estimated)


def pose_columns(names: Sequence[str]) -> list[str]:
    distances = [f"{names[one]}-{names[other]}" for one, other in _pairs(names)]
    return [*distances, "speed", "relative_speed" if len(names) > 1 else "acceleration"]


def fixtures(points: Floats) -> Bools:
    """Fixed points, such as an arena's corners. Distances to them would encode the body's place.

    They stay put while the body travels, and none keeps its distance to a point that moves. A
    second look, at the middle frames only, finds them where a tracker often mistakes a corner.
    """
    sample, fixed = _some_frames(points), np.zeros(points.shape[1], dtype=bool)
    for rare in (0.05, 0.25) if len(sample) > 1 else ():
        roamed = lengths(_range(sample, rare))
        furthest = np.fmax.reduce(roamed)
        slow, moving = roamed < 0.25 * furthest, roamed >= 0.25 * furthest
        if (
            not slow.any()
            or moving.sum() < 3
            or np.median(roamed[moving]) < 2 * _size(sample[:, moving])
        ):
            continue
        apart = (lengths(sample[:, moving] - sample[:, [at]]) for at in np.flatnonzero(slow))
        if not any(np.any(_range(one, rare) < 0.1 * furthest) for one in apart):
            fixed |= roamed < 0.1 * furthest
    return fixed


def is_rigid(points: Floats) -> bool:
    """Whether three or more points keep their distances to within 2% of their size: a prop."""
    sample = _some_frames(points)[:, :: 1 + points.shape[1] // 16]
    distances = _all_distances(sample)
    if distances.shape[1] < 3 or len(sample) < 2:
        return False
    return bool(np.quantile(_range(distances), 0.9) < 0.02 * _size(sample))


def steady_links(points: Floats, first: Sequence[int] = ()) -> tuple[tuple[int, int], ...]:
    """A tree of short links whose lengths change little: bones to draw for a set of markers.

    The points in `first`, such as a spine, are linked to each other before the rest.
    """
    sample = _some_frames(points)
    outside = np.flatnonzero(10 * np.isfinite(sample[..., 0]).sum(axis=0) > len(sample))
    cheapest, via = np.full(points.shape[1], np.inf), np.zeros(points.shape[1], dtype=int)
    links = []
    while len(outside):
        due = own if len(own := np.intersect1d(outside, first)) else outside
        nearest = int(due[cheapest[due].argmin()])
        if np.isfinite(cheapest[nearest]):
            links.append((int(via[nearest]), nearest))
        outside = outside[outside != nearest]
        apart = lengths(sample - sample[:, [nearest]])
        longest, shortest = _quantile(apart, 0.9), _quantile(apart, 0.1)
        cost = longest + 3 * (longest - shortest)
        via[cost < cheapest] = nearest
        cheapest = np.fmin(cheapest, cost)
    return tuple(links)


def _usable(seen: Bools) -> Bools:
    """The points that are seen in at least half of the frames in which the body is."""
    counts = seen.sum(axis=1)
    if not counts.any():
        return np.zeros(seen.shape[1], dtype=bool)
    present = 2 * counts >= np.quantile(counts[counts > 0], 0.95)
    return np.asarray(seen[present].mean(axis=0) >= 0.5)


def _pairs(names: Sequence[str]) -> list[tuple[int, int]]:
    """All pairs of up to nine points; of more, near and far neighbours in the order of names."""
    order = sorted(range(len(names)), key=lambda at: names[at].lower())
    steps = np.rint(np.linspace(1, len(names) // 2, _PARTNERS)).astype(int).tolist()
    ends = {(at, (at + step) % len(names)) for at in range(len(names)) for step in steps}
    return [(order[a], order[b]) for a, b in sorted({(min(e), max(e)) for e in ends}) if a != b]


def _spread(among: Bools, most: int) -> list[int]:
    """Up to `most` of the marked frames, evenly spread."""
    frames = np.flatnonzero(among)
    return list(frames[:: 1 + len(frames) // most])


def _some_frames(points: Floats) -> Floats:
    return points[_spread(np.asarray(~np.isnan(points[..., 0]).all(axis=1)), _SIZE_FRAMES)]


def _all_distances(sample: Floats) -> Floats:
    """Frames x pairs, for the pairs (of up to 100 points) that are ever seen together."""
    axes = np.ascontiguousarray(sample[:, :: 1 + sample.shape[1] // 100].T)
    one, other = np.triu_indices(axes.shape[1], 1)
    distances = np.sqrt(sum((axis[one] - axis[other]) ** 2 for axis in axes))
    return np.asarray(distances[~np.isnan(distances).all(axis=1)].T)


def _size(sample: Floats) -> float:
    """The mean distance between points when they are far apart, which posture changes little."""
    distances = _all_distances(sample)
    return (float(_quantile(distances, 0.9).mean()) if distances.size else 0.0) or 1.0


def _range(series: Floats, rare: float = 0.05) -> Floats:
    """How much each series varies over the frames, its rare extremes apart."""
    return _quantile(series, 1 - rare) - _quantile(series, rare)


def _quantile(series: Floats, share: float) -> Floats:
    """Over the frames that have a value. numpy's nanquantile takes a Python call per series."""
    rank = (share * (~np.isnan(series)).sum(axis=0)).astype(int)
    return np.asarray(np.take_along_axis(np.sort(series, axis=0), rank[None], axis=0)[0])


def _speeds(points: Floats, fps: float) -> Floats:
    """Of the centre, and of the points about it. Logarithms damp a tracker's jumps."""
    way = travel(points, fps)
    seen = ~np.isnan(way[..., 0])
    count = np.maximum(seen.sum(axis=1), 1)
    centre = np.nansum(way, axis=1) / count[:, None]
    if points.shape[1] == 1:
        second = lengths(travel(way[:, 0], fps))
    else:
        second = np.nansum(lengths(way - centre[:, None]), axis=1) / count
    return np.asarray(np.log1p(np.column_stack([lengths(centre), second])))
