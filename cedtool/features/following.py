"""Who is who among the faces or bodies that a detector found, judged by where they are."""

from itertools import groupby

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints

# Distances are in sizes of the face or body.
_LONGEST_STEP = 0.5  # from one frame to the next; two people are rarely this close
_FARTHEST_RETURN = 2.0  # someone who appears further from all who were lost is new


def follow_by_position(
    frames: Ints, places: Floats, sizes: Floats, ids: Ints | None = None
) -> Ints:
    """The individual of each detection, given its frame, place (rows x axes) and size.

    Places and sizes are finite, in one unit. `ids` are a tracker's guesses, distinct within a
    frame; by default, each frame's detections are numbered from the left. An id is trusted while
    it moves smoothly. After a jump or a gap, a detection goes to the nearest individual who is not
    in view. The result uses the same ids, and each individual keeps the first one that it can.
    """
    if ids is None:
        order = np.lexsort((places[:, 0], frames))
        ids = np.empty(len(frames), np.int64)
        ids[order] = np.arange(len(frames)) - np.searchsorted(frames[order], frames[order])
    names = np.unique(ids)
    if len(names) < 2:
        return ids
    from scipy.optimize import linear_sum_assignment

    order = np.lexsort((frames, ids))
    is_smooth = (
        (np.diff(ids[order]) == 0)
        & (np.diff(frames[order]) == 1)
        & (
            np.linalg.norm(np.diff(places[order], axis=0), axis=1)
            < _LONGEST_STEP * sizes[order[1:]]
        )
    )
    stretches = sorted(np.split(order, np.flatnonzero(~is_smooth) + 1), key=lambda r: frames[r[0]])

    followed = ids.copy()
    last_frame, seen = np.full(len(names), frames.min() - 1), np.zeros(len(names))
    last_place, place_sum = np.zeros((2, len(names), places.shape[1]))
    for frame, group in groupby(stretches, key=lambda rows: frames[rows[0]]):
        starting = list(group)
        first, free = [rows[0] for rows in starting], np.flatnonzero(last_frame < frame)
        known = np.stack([last_place[free], place_sum[free] / np.maximum(seen[free], 1)[:, None]])
        from_last, from_usual = (
            np.linalg.norm(places[first, None] - known[:, None], axis=3) / sizes[first, None]
        )
        # The usual place counts too, so that one false detection does not move a person.
        distance = np.minimum(from_last, from_usual + _FARTHEST_RETURN / 2)
        distance[:, seen[free] == 0] = _FARTHEST_RETURN
        # Capped, so that a far detection cannot displace a near one.
        # The small terms break ties.
        cost = np.minimum(distance, _FARTHEST_RETURN) ** 2 + 1e-4 * distance**2
        cost += 1e-8 * (ids[first, None] != names[free])
        for rows, who in zip(starting, free[linear_sum_assignment(cost)[1]], strict=True):
            followed[rows] = names[who]
            last_frame[who], last_place[who] = frames[rows[-1]], places[rows[-1]]
            place_sum[who] += places[rows].sum(axis=0)
            seen[who] += len(rows)
    return followed


def places_of(points: Floats) -> tuple[Floats, Floats]:
    """The centre and the size of each body, from bodies x points x axes."""
    places = np.nanmean(points, axis=1)
    return places, 2 * np.sqrt(np.nanmean(((points - places[:, None]) ** 2).sum(axis=2), axis=1))


def without_doubles(frames: Ints, points: Floats, is_predicted: Bools, is_drawn: Bools) -> Bools:
    """All bodies but the predictions on which a person has drawn one. The frames are in order."""
    is_kept, is_seen = np.ones(len(frames), bool), np.asarray(~np.isnan(points[..., 0]).all(axis=1))
    for row in np.flatnonzero(is_drawn & is_seen):
        rivals = np.arange(*np.searchsorted(frames, frames[row] + np.array([0, 1])))
        rivals = rivals[is_predicted[rivals] & is_seen[rivals]]
        places, sizes = places_of(points[[row, *rivals]])
        apart = np.linalg.norm(places[1:] - places[0], axis=1)
        if len(rivals) and apart.min() < _LONGEST_STEP * sizes[0]:
            is_kept[rivals[apart.argmin()]] = False
    return is_kept
