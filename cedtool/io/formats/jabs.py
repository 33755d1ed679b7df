"""The mouse poses of JABS: frames x mice x 12 points x (y, x). Version 2 has no axis of mice."""

import numpy as np

from cedtool.io.hdf5 import array, member, open_hdf5
from cedtool.io.keypoints.bodies import Bodies
from cedtool.io.keypoints.following import tracks_of
from cedtool.io.keypoints.tracks import Capture, PointTrack, blank_placeholders, check_size
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions

_PARTS = (
    *("nose", "left_ear", "right_ear", "base_neck", "left_front_paw", "right_front_paw"),
    *("center_spine", "left_rear_paw", "right_rear_paw", "base_tail", "mid_tail", "tip_tail"),
)
_EDGES = ((3, 0), (0, 1), (0, 2), (3, 6), (6, 4), (6, 5), (6, 9), (9, 7), (9, 8), (9, 10), (10, 11))


def recognises(file: Preview) -> bool:
    return "poseest" in file.members


def read(file: Preview, options: ReadOptions) -> Bodies:
    """From version 4 on, mice have ids from 1. Before, they are followed by their position."""
    with open_hdf5(file.path, "a pose file of JABS") as stored:
        group = member(stored, "poseest")
        scores = array(group, "confidence")
        scores = scores.reshape(len(scores), -1, len(_PARTS))
        points = array(group, "points").reshape(*scores.shape, 2)[..., ::-1].astype(float)
        points[~(scores > (options.min_confidence or 0))] = np.nan
        frames, mice = np.nonzero((scores > 0).any(axis=2))
        has_ids = "instance_embed_id" in group
        ids = array(group, "instance_embed_id")[frames, mice] if has_ids else 0 * frames
    check_size(file.path, len(frames), len(_PARTS))
    rows = PointTrack("", frames, blank_placeholders(points[frames, mice]), _PARTS, _EDGES)
    present, ids = np.unique(ids, return_inverse=True)
    tracks = tracks_of(file.path, rows, ids, [str(one or "") for one in present])
    return Bodies(file.path, "jabs", options, Capture(tracks, listed=np.arange(len(scores))))
