"""Following several individuals by where they are, whatever a tracker calls them."""

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.features.gaps import interpolated
from cedtool.jit.kernels import kernel


def relinked(points: Floats) -> Floats:
    """Frames x individuals x parts x axes, with each frame's individuals put in a steady order.

    Each continues the track that was last seen nearest to it. The given order is not used, so a
    swap of identities changes nothing.
    """
    order = np.tile(np.arange(points.shape[1]), (len(points), 1))
    last, costs = np.full(points.shape[1:], np.nan), np.empty((points.shape[1],) * 2)
    _link(np.ascontiguousarray(points), last, costs, order)
    return np.take_along_axis(points, order[..., None, None], axis=1)


def completed(body: Floats) -> Floats:
    """Frames x parts x axes, where a hidden part moves along with those that are in view."""
    steps = np.diff(body, axis=0, prepend=body[:1])
    counts = np.maximum((~np.isnan(steps)).sum(axis=1, keepdims=True), 1)
    carried = np.cumsum(np.nansum(steps, axis=1, keepdims=True) / counts, axis=0)
    return np.asarray(carried + interpolated(body - carried))


@kernel()
def _link(points: Floats, last: Floats, costs: Floats, order: Ints) -> None:
    frames, count, parts, axes = points.shape
    for frame in range(frames):
        for track in range(count):
            for one in range(count):
                total, shared = 0.0, 0
                for part in range(parts):
                    square = 0.0
                    for axis in range(axes):
                        square += (points[frame, one, part, axis] - last[track, part, axis]) ** 2
                    if square >= 0:  # not NaN
                        total, shared = total + np.sqrt(square), shared + 1
                costs[track, one] = total / shared if shared else np.inf
        # A track and an individual that are nearest to each other are joined, and the rest go on.
        for one in range(count):
            order[frame, one] = -1
        left = count
        while left:
            for track in range(count):
                if order[frame, track] >= 0:
                    continue
                nearest = -1
                for one in range(count):
                    if costs[track, one] >= 0 and (
                        nearest < 0 or costs[track, one] < costs[track, nearest]
                    ):
                        nearest = one
                is_mutual = True
                for rival in range(count):
                    cost, own = costs[rival, nearest], costs[track, nearest]
                    if order[frame, rival] < 0 and (cost < own or (cost == own and rival < track)):
                        is_mutual = False
                if not is_mutual:
                    continue
                order[frame, track], left = nearest, left - 1
                for rival in range(count):
                    costs[rival, nearest] = -1.0
                for part in range(parts):
                    for axis in range(axes):
                        if not np.isnan(points[frame, nearest, part, axis]):
                            last[track, part, axis] = points[frame, nearest, part, axis]
