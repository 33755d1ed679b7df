"""Motion capture as recordings: BVH, ASF/AMC, C3D and TRC."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.core.recording import Recording
from cedtool.features.point_pose import fixtures, is_rigid, steady_links
from cedtool.features.skeleton_pose import find_trunk, skeleton_pose, up_direction
from cedtool.io.formats import acclaim
from cedtool.io.formats.bvh import read_bvh
from cedtool.io.formats.c3d import read_c3d
from cedtool.io.formats.point_track import Capture, PointTrack
from cedtool.io.options import ReadOptions
from cedtool.io.sources import bodies

_FEATURES = ("pose", "positions", bodies.BETWEEN)
_USUAL_FPS = 120.0  # scales speeds where the rate is unknown

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Figure:
    """One individual to draw: `points` is frames x joints x 3, NaN where missing.

    Row i is frame i of the recording. `bones` are (parent, child); markers, which have none, are
    linked to neighbours at a steady distance. `up_axis` is 0, 1 or 2, and `up_sign` 1 or -1.
    """

    individual: str
    points: Floats
    names: tuple[str, ...]
    bones: tuple[tuple[int, int], ...]
    up_axis: int
    up_sign: int


def load(path: Path, kind: str, options: ReadOptions, together: bool = False) -> list[Recording]:
    """A recording per subject."""
    choice = bodies.feature_choice(path, options, _FEATURES)
    capture, files = _read(path, kind, options)
    span = bodies.frame_span(path, [track.frames for track in capture.tracks])
    clock = Clock(len(span), capture.fps or options.fps, capture.start_s)
    several = len(capture.tracks) > 1
    chosen = _chosen(path, capture, options)
    if bodies.is_wanted_together(chosen, options, together):
        chosen = [bodies.with_chosen_parts(path, track, options) for track in chosen]
        rate = clock.fps or _USUAL_FPS
        return [bodies.group_recording(files, kind, chosen, span, clock, rate, options)]
    recordings = []
    for track in chosen:
        points = bodies.on_span(path, track.frames, track.points, span)
        where = bodies.where_is(path, track.individual, several)
        features = _features(path, where, points, track, choice, clock.fps or _USUAL_FPS, options)
        individual = track.individual if several else None
        recordings.append(bodies.recording(files, kind, individual, features, clock))
    return recordings


def describe(path: Path, kind: str, options: ReadOptions) -> dict[str, Any]:
    """The counts and rate, the joints or markers, and the share missing for each individual."""
    if kind == "asf":
        return {"parts": [bone.name for bone in acclaim.read_asf(path).bones]}
    if kind == "amc" and not options.skeleton:
        try:
            acclaim.skeleton_beside(path)
        except InputError as error:
            _log.warning(str(error))
            motion = acclaim.read_amc(path)
            fps = motion.fps or options.fps
            return {"frames": len(motion.frames), "fps": fps, "parts": list(motion.bones)}
    capture, files = _read(path, kind, options)
    frames = len(capture.tracks[0].frames)
    facts = {"frames": frames, "fps": capture.fps or options.fps}
    optional = {
        "frames_in_header": capture.stated_frames if capture.stated_frames != frames else None,
        "length_unit": capture.length_unit or None,
        "skeleton": str(files[1]) if kind == "amc" else None,
    }
    span = int(capture.tracks[0].frames[-1]) + 1
    return (
        facts
        | {key: value for key, value in optional.items() if value is not None}
        | bodies.track_facts(path, capture.tracks, span)
    )


def load_figures(path: Path, kind: str, options: ReadOptions) -> list[Figure]:
    """The joints or markers of each subject, in the file's own units, whatever `parts` says."""
    capture, _ = _read(path, kind, options)
    span = bodies.frame_span(path, [track.frames for track in capture.tracks])
    figures = []
    for track in _chosen(path, capture, options):
        points = bodies.on_span(path, track.frames, track.points, span)
        if trunk := find_trunk(points, track.names, track.edges):
            up = up_direction(trunk.spine(points))
        else:
            points = np.where(fixtures(points)[:, None], np.nan, points)
            up = np.eye(3)[_tallest_axis(points) if capture.up_axis is None else capture.up_axis]
        bones = track.edges or steady_links(points)
        up_axis = int(np.abs(up).argmax())
        figures.append(Figure(track.individual, points, track.names, bones, up_axis, int(up.sum())))
    return figures


def _read(path: Path, kind: str, options: ReadOptions) -> tuple[Capture, tuple[Path, ...]]:
    if kind == "asf":
        raise InputError(f"{path}: an ASF file is only a skeleton. Give its AMC motion instead.")
    if kind == "amc":
        skeleton = Path(options.skeleton or acclaim.skeleton_beside(path))
        if not skeleton.is_file():
            raise InputError(f"{skeleton}: there is no such file. Check --skeleton.")
        capture = acclaim.animate(acclaim.read_asf(skeleton), acclaim.read_amc(path))
        return capture, (path, skeleton)
    if kind == "trc":
        from cedtool.io.formats.trc import read_trc  # loads Arrow, which the others do without

        return read_trc(path, options.decimal), (path,)
    return (read_bvh(path) if kind == "bvh" else read_c3d(path)), (path,)


def _chosen(path: Path, capture: Capture, options: ReadOptions) -> list[PointTrack]:
    tracks = {track.individual: track for track in capture.tracks}
    aside = {}
    if len(tracks) > 1:
        aside = {name: "a rigid prop" for name, track in tracks.items() if is_rigid(track.points)}
        aside |= {"unassigned": "markers of no subject"} if "unassigned" in tracks else {}
    seen = {name: bodies.frames_seen(track) for name, track in tracks.items()}
    return [tracks[name] for name in bodies.chosen_individuals(path, seen, options, aside)]


def _features(
    path: Path,
    where: str,
    points: Floats,
    track: PointTrack,
    choice: str,
    fps: float,
    options: ReadOptions,
) -> bodies.Features:
    names, parts = track.names, bodies.chosen_parts(path, track.names, options)
    trunk = find_trunk(points, names, track.edges) if choice == "pose" else None
    if trunk:
        if parts is not None and trunk.bones.keys().isdisjoint(parts):
            chosen = bodies.listing([names[part] for part in parts])
            raise InputError(f"{where}: no bone ends at {chosen}. Add other joints to --parts.")
        values, columns = skeleton_pose(points, names, trunk, parts, fps)
        return values, columns, ["leg length"] * len(columns)
    if parts is not None:
        points, names = points[:, parts], tuple(names[part] for part in parts)
    if choice == "positions":
        return bodies.position_features(points, names)
    return bodies.pose_features(where, points, names, fps, options)


def _tallest_axis(points: Floats) -> int:
    """Y or Z, whichever the points of a frame spread further along."""
    spread = np.fmax.reduce(points, axis=1) - np.fmin.reduce(points, axis=1)
    _, along_y, along_z = np.nansum(spread, axis=0)
    return 1 if along_y >= along_z else 2
