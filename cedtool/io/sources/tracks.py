"""Tracked animals and faces as recordings: DeepLabCut, SLEAP and OpenFace."""

from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.clock import Clock
from cedtool.core.errors import UsageError
from cedtool.core.recording import Recording
from cedtool.io.formats.deeplabcut import UNIQUE_PARTS, read_deeplabcut
from cedtool.io.formats.point_track import PointTrack
from cedtool.io.formats.sleap import read_sleap
from cedtool.io.formats.text import read_start
from cedtool.io.options import ReadOptions
from cedtool.io.sources import bodies, faces

_FEATURES = ("pose", "positions", bodies.BETWEEN)
_USUAL_FPS = 30.0  # scales speeds where the rate is unknown
# DeepLabCut writes a guess for every point, and 0.6 is its own cut-off. The others say what failed.
_MIN_CONFIDENCE = {"dlc": 0.6, "sleap": 0.0, "openface": 0.0}


def load(path: Path, kind: str, options: ReadOptions, together: bool = False) -> list[Recording]:
    """A recording per animal or face, all on the frames of the video."""
    if kind == "openface":
        return faces.load(path, _min_confidence(kind, options), options)
    choice = bodies.feature_choice(path, options, _FEATURES)
    tracks = _read(path, kind, options)
    span = bodies.frame_span(path, [track.frames for track in tracks])
    fps = options.fps
    clock = Clock(len(span), fps, span.start / fps if fps else 0.0)
    several = len(tracks) > 1
    chosen = _chosen(path, kind, tracks, options)
    if bodies.is_wanted_together(chosen, options, together):
        rate = fps or _USUAL_FPS
        return [bodies.group_recording((path,), kind, chosen, span, clock, rate, options)]
    recordings = []
    for track in chosen:
        points = bodies.on_span(path, track.frames, track.points, span)
        if choice == "positions":
            features = bodies.position_features(points, track.names)
        else:
            where = bodies.where_is(path, track.individual, several)
            features = bodies.pose_features(where, points, track.names, fps or _USUAL_FPS, options)
        individual = track.individual if several else None
        recordings.append(bodies.recording((path,), kind, individual, features, clock))
    return recordings


def describe(path: Path, kind: str, options: ReadOptions) -> dict[str, Any]:
    """The counts and rate, the body parts, and the share missing for each individual."""
    if kind == "openface":
        return faces.describe(path, _min_confidence(kind, options), options)
    tracks = _read(path, kind, options)
    frames = np.unique(np.concatenate([track.frames for track in tracks]))
    facts = {"frames": len(frames), "fps": options.fps}
    return facts | bodies.track_facts(path, tracks, int(frames[-1] - frames[0]) + 1)


def load_points(path: Path, kind: str, options: ReadOptions) -> list[PointTrack]:
    """Each individual's points in the image (frames x points x 2), by video frame from 0.

    A triangulated DeepLabCut table has three coordinates instead.
    """
    return _chosen(path, kind, _read(path, kind, options), options)


def _min_confidence(kind: str, options: ReadOptions) -> float:
    least = options.min_confidence
    if least is not None and not 0 <= least <= 1:
        raise UsageError(f"--min-confidence must be from 0 to 1, not {least}.")
    return _MIN_CONFIDENCE[kind] if least is None else least


def _read(path: Path, kind: str, options: ReadOptions) -> list[PointTrack]:
    least = _min_confidence(kind, options)
    if kind == "openface":
        return faces.image_points(path, least, options)
    is_hdf5 = path.suffix.lower() in (".h5", ".hdf5") or read_start(path, 4) == b"\x89HDF"
    read = read_deeplabcut if kind == "dlc" else read_sleap
    return read(path, is_hdf5, least, options.decimal)


def _chosen(
    path: Path, kind: str, tracks: list[PointTrack], options: ReadOptions
) -> list[PointTrack]:
    named = {track.individual: track for track in tracks}
    seen = {name: bodies.frames_seen(track) for name, track in named.items()}
    has_unique = kind == "dlc" and UNIQUE_PARTS in named
    aside = {UNIQUE_PARTS: "points of no animal"} if has_unique else {}
    return [
        bodies.with_chosen_parts(path, named[name], options)
        for name in bodies.chosen_individuals(path, seen, options, aside)
    ]
