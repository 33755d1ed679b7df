"""OpenFace tables as recordings: action units, landmarks, head rotation and gaze."""

import logging
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError, UsageError
from cedtool.core.recording import Recording
from cedtool.features.face_shape import face_shape
from cedtool.io.formats.openface import LANDMARKS, OUTLINES, Face, Faces, OpenFaceTable
from cedtool.io.formats.point_track import PointTrack, blank_placeholders
from cedtool.io.formats.text import stem_of
from cedtool.io.options import ReadOptions
from cedtool.io.sources import bodies

# Features: the switch that makes OpenFace write them, and their unit. In the order of preference.
_FEATURES = {
    "aus": ("-aus", "action unit"),
    "landmarks": ("-3Dfp", "eye distance"),
    "head": ("-pose", "head angle"),
    "gaze": ("-gaze", "gaze angle"),
}

_log = logging.getLogger(__name__)


def load(path: Path, min_confidence: float, options: ReadOptions) -> list[Recording]:
    """A recording per face."""
    table = OpenFaceTable(path, options.decimal)
    groups = _chosen_groups(table, options)
    found = table.read(list(chain(*groups.values())), min_confidence, options.fps)
    span = bodies.frame_span(path, [found.frames])
    clock = _clock(found, span, options.fps)
    named = {face.individual: face for face in found.faces}
    seen = {name: _frames_seen(face) for name, face in named.items()}
    several = len(named) > 1
    recordings = []
    for name in bodies.chosen_individuals(path, seen, options, {}):
        face = named[name]
        if seen[name] < len(span):
            where = bodies.where_is(path, name, several)
            _log.info(
                f"{where}: the face is missing in {1 - seen[name] / len(span):.1%} of frames."
            )
        values, columns, units = _features(table, groups, face.values, options)
        features = (bodies.on_span(path, face.frames, values, span), columns, units)
        recordings.append(
            bodies.recording((path,), "openface", name if several else None, features, clock)
        )
    return recordings


def describe(path: Path, min_confidence: float, options: ReadOptions) -> dict[str, Any]:
    """The counts and rate, the features on offer, and the share of frames without each face."""
    table = OpenFaceTable(path, options.decimal)
    groups = _chosen_groups(table, options)
    found = table.read(list(chain(*groups.values())), min_confidence, options.fps)
    span = int(found.frames[-1] - found.frames[0]) + 1
    missing = {
        face.individual or stem_of(path): round(1 - _frames_seen(face) / span, 4)
        for face in found.faces
    }
    return {
        "frames": len(found.frames),
        "fps": found.fps or options.fps,
        "columns": list(_features(table, groups, found.faces[0].values[:1], options)[1]),
        "features": list(_groups(table)),
        "individuals": list(missing),
        "missing": missing,
    }


def image_points(path: Path, min_confidence: float, options: ReadOptions) -> list[PointTrack]:
    """Each face's 68 landmarks in pixels."""
    table = OpenFaceTable(path, options.decimal)
    if not (columns := table.landmarks(2)):
        raise InputError(f"{path}: it has no landmarks x_0 to y_67. Run OpenFace with -2Dfp.")
    return [
        PointTrack(face.individual, face.frames, _landmarks(face.values), LANDMARKS, OUTLINES)
        for face in table.read(columns, min_confidence, options.fps).faces
    ]


def _groups(table: OpenFaceTable) -> dict[str, list[int]]:
    """The columns of each kind of feature that the table has."""
    groups = {
        "aus": table.columns(r"au\d\d_r") or table.columns(r"au\d\d_c"),
        "landmarks": table.landmarks(3) or table.landmarks(2),
        "head": table.columns("pose_r[xyz]"),
        "gaze": table.columns("gaze_angle_[xy]") or table.columns("gaze_[01]_[xy]"),
    }
    return {group: columns for group, columns in groups.items() if columns}


def _chosen_groups(table: OpenFaceTable, options: ReadOptions) -> dict[str, list[int]]:
    groups = _groups(table)
    default = "landmarks" if options.parts else next(iter(groups), "aus")
    asked = [word.strip() for word in (options.features or default).lower().split(",")]
    for group in asked:
        if group not in _FEATURES:
            raise UsageError(
                f"--features {group} does not apply to {table.path}. "
                f"Use {', '.join(_FEATURES)}, or several with commas between."
            )
        if group not in groups:
            other = f", or use --features {' or '.join(groups)}" if groups else ""
            raise InputError(
                f"{table.path}: it has no {group} columns. "
                f"Run OpenFace with {_FEATURES[group][0]}{other}."
            )
    if options.parts and "landmarks" not in asked:
        raise UsageError("--parts chooses among a face's landmarks. For others, use --columns.")
    return {group: columns for group, columns in groups.items() if group in asked}


def _features(
    table: OpenFaceTable, groups: dict[str, list[int]], values: Floats, options: ReadOptions
) -> bodies.Features:
    blocks: list[Floats] = []
    columns: list[str] = []
    units: list[str] = []
    for group, read in groups.items():
        block, values = values[:, : len(read)], values[:, len(read) :]
        names = list(map(table.usual_name, read))
        if group == "landmarks":
            parts = bodies.chosen_parts(table.path, LANDMARKS, options) or range(len(LANDMARKS))
            shape = face_shape(_landmarks(block))[:, parts]
            block = shape.reshape(len(shape), -1)
            names = [f"{LANDMARKS[at]}_{axis}" for at in parts for axis in "xyz"[: shape.shape[2]]]
        blocks.append(block)
        columns += names
        units += [_FEATURES[group][1]] * len(names)
    return np.hstack(blocks), columns, units


def _landmarks(values: Floats) -> Floats:
    return blank_placeholders(values.reshape(len(values), len(LANDMARKS), -1))


def _frames_seen(face: Face) -> int:
    return int((~np.isnan(face.values)).any(axis=1).sum())


def _clock(found: Faces, span: range, given_fps: float | None) -> Clock:
    """Evenly spaced frames, unless the timestamps stray by half a frame, as a webcam's do."""
    if found.fps is None or found.times_s is None:
        return Clock(len(span), given_fps, span.start / given_fps if given_fps else 0.0)
    starts = found.times_s - (found.frames - span.start) / found.fps
    if np.ptp(starts) < 0.5 / found.fps:
        start_s = float(np.median(starts))
        return Clock(len(span), found.fps, round(start_s, 3) if abs(start_s) > 1e-3 else 0.0)
    frames = np.arange(len(span))
    times_s = np.interp(frames, found.frames - span.start, starts) + frames / found.fps
    return Clock(len(span), found.fps, float(times_s[0]), times_s)
