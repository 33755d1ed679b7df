"""The HDF5 trajectories of idtracker.ai: frames x animals x 2. Its tables are in `tables.tools`."""

import numpy as np

from cedtool.io.hdf5 import array, open_hdf5, text
from cedtool.io.keypoints.bodies import Bodies
from cedtool.io.keypoints.tracks import (
    Capture,
    PointTrack,
    blank_placeholders,
    check_size,
    distinct,
)
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions


def recognises(file: Preview) -> bool:
    return "trajectories" in file.members


def read(file: Preview, options: ReadOptions) -> Bodies:
    with open_hdf5(file.path, "idtracker.ai's trajectories") as stored:
        points = array(stored, "trajectories").astype(float)
        frames, animals, _ = points.shape
        fps = float(stored.attrs.get("frames_per_second", 0))
        names = list(map(text, np.ravel(stored.attrs.get("identities_labels", []))))
    check_size(file.path, frames, animals)
    if len(names) != animals:
        names = [str(number + 1) for number in range(animals)]
    blank_placeholders(points)
    tracks = [
        PointTrack(name, np.arange(frames), points[:, [at]], ("point",))
        for at, name in enumerate(distinct(names))
    ]
    capture = Capture(tracks, fps if 0 < fps < np.inf else None)
    return Bodies(file.path, "idtrackerai", options, capture)
