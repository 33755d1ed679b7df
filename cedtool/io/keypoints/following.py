"""Who is who among the faces or bodies that a detector found, judged by where they are."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.core.errors import InputError
from cedtool.io.keypoints.tracks import PointTrack, in_frame_order

# Distances are in sizes of the face or body.
_LONGEST_STEP = 0.5  # from one frame to the next; two people are rarely this close
_FARTHEST_RETURN = 2.0  # someone who appears further from all who were lost is new
_MOST_UNTRACKED = 100  # in one frame

_log = logging.getLogger(__name__)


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


def tracks_of(
    where: Path | str, rows: PointTrack, ids: Ints, names: Sequence[str], are_guesses: bool = False
) -> list[PointTrack]:
    """A track for each individual, from `rows` whose frames may repeat. `ids` index `names`.

    Bodies that share a frame and an id are followed by position, and so are ids that `are_guesses`,
    such as a detector's numbering in each frame.
    """
    if len(names) > 1 and "" in names and not are_guesses:
        is_tracked = ids != names.index("")
        if untracked := np.count_nonzero(~is_tracked):
            _log.info(f"{where}: {untracked} rows belong to no track and are left out.")
            rows, ids = _taking(rows, is_tracked), ids[is_tracked]
    is_shared = len(names) == 1 and np.diff(rows.frames).min(initial=1) == 0
    if is_shared or (are_guesses and len(names) > 1):
        is_seen = np.asarray(rows.seen.any(axis=1))
        if is_seen.any():
            rows, ids = _taking(rows, is_seen), ids[is_seen]
            ids, names = _followed(where, rows, None if is_shared else ids, names)
    order = np.argsort(ids, kind="stable")
    each = np.split(order, np.flatnonzero(np.diff(ids[order])) + 1)
    tracks = []
    for own in each:
        one = _taking(rows, own) if len(each) > 1 else rows
        frames, points = in_frame_order(where, one.frames, one.points)
        tracks.append(replace(one, individual=names[ids[own[0]]], frames=frames, points=points))
    return tracks


def _taking(rows: PointTrack, chosen: Ints | Bools) -> PointTrack:
    return replace(rows, frames=rows.frames[chosen], points=rows.points[chosen])


def _followed(
    where: Path | str, rows: PointTrack, ids: Ints | None, names: Sequence[str]
) -> tuple[Ints, Sequence[str]]:
    if ids is not None:
        for name in np.unique(ids):
            in_frame_order(where, rows.frames[ids == name], ids[ids == name])
    elif (most := np.unique(rows.frames, return_counts=True)[1].max()) > _MOST_UNTRACKED:
        raise InputError(
            f"{where}: a frame has {most} rows. Name the column that tells them apart with "
            "--role NAME=individual."
        )
    places = np.nanmean(rows.points, axis=1)
    sizes = 2 * np.sqrt(np.nanmean(((rows.points - places[:, None]) ** 2).sum(axis=2), axis=1))
    usual = np.median(sizes) or float(np.ptp(places)) / 10 or 1.0  # lone points have no size
    followed = follow_by_position(rows.frames, places, np.maximum(sizes, usual / 2), ids)
    if ids is None:
        _log.info(f"{where}: its bodies have no ids, so they are followed by their position.")
        return followed, [str(number) for number in range(followed.max() + 1)]
    if changed := np.count_nonzero(followed != ids):
        _log.info(f"{where}: by their position, {changed} rows belong to another id.")
    return followed, names
