"""A track for each individual, from a detector's rows."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cedtool.core.arrays import Bools, Ints
from cedtool.core.errors import InputError
from cedtool.features.following import follow_by_position, places_of
from cedtool.io.keypoints.tracks import PointTrack, in_frame_order

_MOST_UNTRACKED = 100  # in one frame

_log = logging.getLogger(__name__)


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
    places, sizes = places_of(rows.points)
    usual = np.median(sizes) or float(np.ptp(places)) / 10 or 1.0  # lone points have no size
    followed = follow_by_position(rows.frames, places, np.maximum(sizes, usual / 2), ids)
    if ids is None:
        _log.info(f"{where}: its bodies have no ids, so they are followed by their position.")
        return followed, [str(number) for number in range(followed.max() + 1)]
    if changed := np.count_nonzero(followed != ids):
        _log.info(f"{where}: by their position, {changed} rows belong to another id.")
    return followed, names
