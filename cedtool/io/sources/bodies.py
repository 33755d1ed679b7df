"""What motion capture, poses and faces share: choosing individuals and parts, and their gaps."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.clock import Clock
from cedtool.core.durations import Duration
from cedtool.core.errors import InputError, UsageError
from cedtool.core.recording import Origin, Recording
from cedtool.features.point_pose import point_pose
from cedtool.io.formats.point_track import PointTrack, check_size
from cedtool.io.formats.text import stem_of
from cedtool.io.options import ReadOptions

# Values (frames x columns), the columns' names, and their units.
Features = tuple[Floats, Sequence[str], Sequence[str]]

BETWEEN = "between"

_GLIMPSE = 0.05  # of the frames in which the most seen individual is
_ALWAYS_SPANNED_FRAMES = 500_000
_MOST_FRAMES_PER_ROW = 50

_log = logging.getLogger(__name__)


def listing(names: Sequence[str], most: int = 12) -> str:
    """Names for a message."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def feature_choice(path: Path, options: ReadOptions, choices: Sequence[str]) -> str:
    """The `features` option; by default the first of `choices`."""
    choice = (options.features or choices[0]).strip().lower()
    if choice not in choices:
        raise UsageError(
            f"--features {choice} does not apply to {path}. Use {' or '.join(choices)}."
        )
    return choice


def chosen_individuals(
    path: Path, frames_seen: Mapping[str, int], options: ReadOptions, aside: Mapping[str, str]
) -> list[str]:
    """The individuals asked for. By default all, but for glimpses and those set `aside` (why)."""
    names = list(frames_seen)
    if asked := options.individual:
        spelled = {(name or stem_of(path)).lower(): name for name in names}
        spelled |= {name: name for name in names}
        chosen, absent = [], []
        for wanted in map(str, [asked] if isinstance(asked, str) else asked):
            chosen.append(spelled.get(wanted, spelled.get(wanted.lower())))
            if chosen[-1] is None:
                absent.append(wanted)
        if absent:
            has = f"It has {listing(names)}" if any(names) else "It names none: drop the option"
            message = f"{path}: there is no --individual {listing(absent)}. {has}."
            if len(absent) == len(chosen):
                raise InputError(message)
            _log.warning(message)  # it may be in another input
        return [name for name in dict.fromkeys(chosen) if name is not None]
    if not any(frames_seen[name] for name in names if name not in aside):
        aside = {}
    most = max(frames_seen[name] for name in names if name not in aside)
    reasons = {name: "hardly ever seen" for name in names if frames_seen[name] < _GLIMPSE * most}
    reasons |= aside
    for reason in dict.fromkeys(reasons.values()):
        left_out = [name for name in reasons if reasons[name] == reason]
        _log.info(f"{path}: leaving out {listing(left_out)} ({reason}); see --individual.")
    return [name for name in names if name not in reasons]


def chosen_parts(path: Path, names: Sequence[str], options: ReadOptions) -> list[int] | None:
    """The parts that match the `parts` globs, in any letter case, and no `!glob`; None for all."""
    globs = options.parts
    if not globs:
        return None
    kept: set[int] = set()
    dropped: set[int] = set()
    for given in [globs] if isinstance(globs, str) else globs:
        glob = given.lower().removeprefix("!")
        matches = {
            at
            for at, name in enumerate(map(str.lower, names))
            if name == glob or fnmatchcase(name, glob)
        }
        if given.startswith("!"):
            dropped |= matches
        elif matches:
            kept |= matches
        else:
            raise InputError(f"{path}: --parts {given} matches none of {listing(names, 40)}.")
    if chosen := sorted((kept or set(range(len(names)))) - dropped):
        return chosen
    raise InputError(f"{path}: --parts leaves none of {listing(names, 40)}.")


def with_chosen_parts(path: Path, track: PointTrack, options: ReadOptions) -> PointTrack:
    parts = chosen_parts(path, track.names, options)
    return track if parts is None else track.only(parts)


def frames_seen(track: PointTrack) -> int:
    """How many frames hold any point."""
    return int((~np.isnan(track.points[..., 0])).any(axis=1).sum())


def frame_span(path: Path, frames: Sequence[Ints]) -> range:
    """The frames that all individuals of a file share: from 0, unless they start far later."""
    first, last = min(int(own[0]) for own in frames), max(int(own[-1]) for own in frames)
    room = max(_ALWAYS_SPANNED_FRAMES, _MOST_FRAMES_PER_ROW * max(map(len, frames)))
    if last - first >= room:
        raise InputError(
            f"{path}: its {max(map(len, frames))} rows span the frames {first} to {last}. "
            "Correct the stray frame number, or split the file at the gap."
        )
    return range(0 if first >= 0 and last < room else first, last + 1)


def on_span(path: Path, frames: Ints, rows: Floats, span: range) -> Floats:
    """Each row at its frame, and NaN in the frames that have none."""
    if len(frames) == len(span):
        return rows
    check_size(path, len(span), max(1, rows.shape[1]))
    placed = np.full((len(span), *rows.shape[1:]), np.nan)
    placed[frames - span.start] = rows
    return placed


def track_facts(path: Path, tracks: Sequence[PointTrack], frames: int) -> dict[str, Any]:
    """For `info`: the individuals, their parts, and the share of their points that is missing."""
    missing = {}
    for track in tracks:
        seen = int(np.count_nonzero(~np.isnan(track.points[..., 0])))
        missing[track.individual or stem_of(path)] = round(1 - seen / frames / len(track.names), 4)
    parts = dict.fromkeys(name for track in tracks for name in track.names)
    return {"individuals": list(missing), "parts": list(parts), "missing": missing}


def where_is(path: Path, individual: str, is_one_of_several: bool) -> str:
    return f"{path} ({individual})" if is_one_of_several else str(path)


def position_features(points: Floats, names: Sequence[str]) -> Features:
    """The coordinates as they were recorded."""
    order = sorted(range(len(names)), key=lambda at: names[at].lower())
    columns = [f"{names[at]}_{axis}" for at in order for axis in "xyz"[: points.shape[2]]]
    return points[:, order].reshape(len(points), -1), columns, ["position"] * len(columns)


def pose_features(
    where: str, points: Floats, names: Sequence[str], fps: float, options: ReadOptions
) -> Features:
    """Distances between points, and speed. Says what is missing and what was done about it."""
    pose = point_pose(points, names, fps, estimate=options.max_gap is None)
    if pose.rare and len(pose.rare) < len(names):
        _log.info(f"{where}: mostly missing, so not used: {listing(pose.rare)}.")
    if pose.fixed:
        _log.info(f"{where}: fixed in the room, so not used: {listing(pose.fixed)}.")
    if share := np.isnan(points[..., 0]).mean():
        note = f"{where}: {100 * share:.3g}% of the points are missing"
        if pose.estimated:
            note += f"; {100 * pose.estimated:.2g}% of the distances are estimated from the others"
        _log.info(f"{note}.")
    return pose.values, pose.columns, ["body size"] * len(pose.columns)


def is_wanted_together(tracks: Sequence[PointTrack], options: ReadOptions, default: bool) -> bool:
    if options.features:
        return options.features.strip().lower() == BETWEEN
    return default and not options.individual and len(tracks) > 1


def group_recording(
    files: tuple[Path, ...],
    kind: str,
    tracks: Sequence[PointTrack],
    span: range,
    clock: Clock,
    fps: float,
    options: ReadOptions,
) -> Recording:
    """One recording of how the individuals stand to each other, from the parts that all have."""
    from cedtool.features.between import group_features

    path = files[0]
    if len(tracks) < 2:
        raise InputError(
            f"{path}: --features between needs two or more individuals, and it has one. "
            "Use --features pose, or leave this file out."
        )
    names = [name for name in tracks[0].names if all(name in track.names for track in tracks)]
    if not names:
        raise InputError(
            f"{path}: its individuals share no body part, so --features between cannot compare "
            "them. Choose alike ones with --individual, or use --features pose."
        )
    shared = (track.only(list(map(track.names.index, names))) for track in tracks)
    points = [on_span(path, track.frames, track.points, span) for track in shared]
    gap = options.max_gap and Duration.parse(options.max_gap, "--max-gap").frames(clock.fps)
    group = group_features(points, names, fps, None if gap is None else int(gap))
    _log.info(
        f"{path}: one recording of {listing([track.individual for track in tracks])} together "
        "(--features between; --features pose gives one each)."
    )
    if group.rare and len(group.rare) < len(names):
        _log.info(f"{path}: mostly missing, so not used: {listing(group.rare)}.")
    one = recording(files, kind, None, (group.values, group.columns, group.units), clock)
    return replace(one, origin=Origin(path, kind, {"features": BETWEEN}))


def recording(
    files: tuple[Path, ...], kind: str, individual: str | None, features: Features, clock: Clock
) -> Recording:
    """The recording of an individual; None for the only one in its file."""
    path, (values, columns, units) = files[0], features
    if np.isnan(values).all():
        raise InputError(
            f"{where_is(path, individual or '', individual is not None)}: no frame has usable "
            "tracking. Check the file with cedtool info, then --min-confidence and --parts."
        )
    name = stem_of(path) if individual is None else f"{stem_of(path)}:{individual}"
    origin = Origin(path, kind, {} if individual is None else {"individual": [individual]})
    return Recording(name, values, tuple(columns), tuple(units), clock, files, origin)
