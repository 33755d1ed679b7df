"""Tracked bodies as recordings: the choice of individuals and parts, and their features."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.clock import Clock
from cedtool.core.columns import some_of
from cedtool.core.durations import Duration
from cedtool.core.errors import InputError, UsageError
from cedtool.core.recording import Recording
from cedtool.features.point_pose import fixtures, is_rigid, point_pose, pose_columns
from cedtool.features.skeleton_pose import find_trunk, skeleton_pose, up_direction
from cedtool.io.contents import Contents, Features, Figure
from cedtool.io.keypoints.names import UNIQUE_PARTS
from cedtool.io.keypoints.timing import Stamps, clock_of
from cedtool.io.keypoints.tracks import (
    UNLABELLED,
    Capture,
    PointTrack,
    distinct,
    frame_span,
    on_span,
)
from cedtool.io.media.facts import linked_file, media_beside, picture_times
from cedtool.io.read_options import ReadOptions

_FEATURES = ("pose", "positions", "between")
_NOBODY = "unassigned"
_NOT_BODIES = {_NOBODY: "markers of no subject", UNIQUE_PARTS: "points of no animal"}
# Beside a body, the many points of a face or of hands would outweigh it. Others are derived.
_DETAIL = re.compile(
    r"(?i)(.*_)?(face|(left|right)_hand|hand_(left|right)|rigid_3d|center_of_mass|com)_.+"
)
_FEWEST_DETAILS = 21  # the points of one hand
_RARELY_SEEN = 0.05  # of the frames in which the most seen individual is
_USUAL_VIDEO_FPS, _USUAL_MOCAP_FPS = 30.0, 120.0  # scale speeds where the rate is unknown

_log = logging.getLogger(__name__)


class Individuals(Contents):
    """What the files of bodies and of faces share."""

    kind = "pose"
    takes = frozenset({"decimal", "individual", "parts", "features", "min_confidence"})

    def points(self) -> list[PointTrack]:
        """The chosen parts of the chosen individuals."""
        raise NotImplementedError

    def _chosen(self, frames_seen: Mapping[str, int], not_bodies: Mapping[str, str]) -> list[str]:
        """Those asked for. By default all, but for the rarely seen and `not_bodies` (and why)."""
        names = list(frames_seen)
        if asked := self.options.individual:
            spelled = {(name or self.name).lower(): name for name in names}
            spelled |= {name: name for name in names}
            found = {one: spelled.get(one, spelled.get(one.lower())) for one in asked}
            if absent := [one for one, name in found.items() if name is None]:
                has = f"It has {some_of(names)}" if any(names) else "It names none: drop the option"
                message = f"{self.where}: there is no --individual {some_of(absent)}. {has}."
                if len(absent) == len(found):
                    raise InputError(message)
                _log.warning(message)  # it may be in another input
            return [name for name in dict.fromkeys(found.values()) if name is not None]
        if not any(frames_seen[name] for name in names if name not in not_bodies):
            not_bodies = {}
        least = _RARELY_SEEN * max(frames_seen[name] for name in names if name not in not_bodies)
        reasons = {name: "hardly ever seen" for name in names if frames_seen[name] < least}
        reasons |= not_bodies
        for reason in dict.fromkeys(reasons.values()):
            left_out = some_of([name for name in reasons if reasons[name] == reason])
            _log.info(f"{self.where}: leaving out {left_out} ({reason}); see --individual.")
        return [name for name in names if name not in reasons]

    def _chosen_parts(self, names: Sequence[str]) -> list[int]:
        """The parts that match a glob of --parts, in any letter case, and no `!glob`."""
        kept, dropped, known = set[int](), set[int](), some_of(names, 40)
        for given in self.options.parts or ():
            glob, lowered = given.lower().removeprefix("!"), enumerate(map(str.lower, names))
            matches = {at for at, name in lowered if name == glob or fnmatchcase(name, glob)}
            if not matches and not given.startswith("!"):
                raise InputError(f"{self.where}: --parts {given} matches none of {known}.")
            (dropped if given.startswith("!") else kept).update(matches)
        if chosen := sorted((kept or set(range(len(names)))) - dropped):
            return chosen
        raise InputError(f"{self.where}: --parts leaves none of {known}.")

    def _tracked_recording(
        self, features: Features, clock: Clock, individual: str = "", /, **choosing: Any
    ) -> Recording:
        if np.isnan(features.values).all():
            raise InputError(
                f"{self._named(individual)}: no frame has usable tracking. "
                "Check the file with cedtool info, then --min-confidence and --parts."
            )
        choosing |= {"individual": [individual]} if individual else {}
        return self._recording(features, clock, individual, **choosing)

    def _clock_of(self, span: range, timing: Capture) -> Clock:
        """A video at hand gives its times if they are uneven, and its rate if none is known."""
        self.converts_fps = timing.stride > 1 and not timing.fps
        fps = timing.fps or (self.options.fps and self.options.fps / timing.stride)
        clock = clock_of(span, fps, timing.stamps, timing.start_s)
        is_filmed = self.files and timing.counts_from_video and not timing.is_mocap
        if not is_filmed or clock.times_s is not None:
            return clock
        video = linked_file(self.files[0], timing.video) or media_beside(self.files[0], "video")
        if not video or len(times_s := picture_times(video)[:: timing.stride]) + 1 < span.stop:
            return clock
        stamps = Stamps(np.arange(len(times_s)), times_s)
        filmed = clock_of(span, stamps.rate(), stamps)
        if filmed.fps is None or (fps and filmed.times_s is None):
            return clock
        self.converts_fps = True
        _log.info(f"{self.where}: its frames get their times from its video.")
        return filmed

    def _named(self, individual: str) -> str:
        return f"{self.where} ({individual})" if individual else str(self.where)


class Bodies(Individuals):
    """The people or animals of a pose tracker's or a motion capture file."""

    figures_show_features = True

    def __init__(
        self, where: Path | str, format: str, options: ReadOptions, capture: Capture
    ) -> None:
        super().__init__(where, format, options)
        if len(capture.tracks) > 1:
            names = distinct(one.individual or _NOBODY for one in capture.tracks)
            named = [
                replace(one, individual=name)
                for one, name in zip(capture.tracks, names, strict=True)
            ]
            capture = replace(capture, tracks=named)
        self.capture = capture
        if capture.is_mocap:
            self.takes -= {"min_confidence"}

    def facts(self) -> dict[str, Any]:
        tracks = self.capture.tracks
        span = self._span.stop - min(int(frames[0]) for frames in self._frames)
        shares = {
            track.individual or self.name: 1 - track.seen.sum(axis=0) / span for track in tracks
        }
        main = self._with_chosen_parts(max(tracks, key=lambda track: track.seen.sum()))
        skeleton = self._skeleton_pose(main) if main.edges and not self.options.parts else None
        return {
            "frames": span,
            "fps": self._clock.fps,
            "columns": skeleton.columns if skeleton else pose_columns(main.names),
            **{key: fact for key, fact in self.capture.facts.items() if fact},
            "individuals": list(shares),
            "fixed_parts": list(compress(main.names, fixtures(main.points))),
            "parts": list(dict.fromkeys(name for track in tracks for name in track.names)),
            "missing": {name: round(float(own.mean()), 4) for name, own in shares.items()},
            "missing_parts": {
                name: dict(zip(track.names, own.round(4).tolist(), strict=True))
                for track, (name, own) in zip(tracks, shares.items(), strict=True)
            },
        }

    def recordings(self, groups_together: bool = False) -> list[Recording]:
        choice = (self.options.features or "").strip().lower()
        if choice and choice not in _FEATURES:
            raise UsageError(
                f"--features {choice} does not apply to {self.where}. Use {' or '.join(_FEATURES)}."
            )
        tracks = self._chosen_tracks()
        arenas = {
            tuple(re.findall(r"(?i)arena\W*(\w+?)(?:\b|_)", one.individual)) for one in tracks
        }
        is_group = (
            groups_together and len(tracks) > 1 == len(arenas) and not self.options.individual
        )
        if choice == "between" or (is_group and not choice):
            return [self._tracked_recording(self._between(tracks), self._clock, features="between")]
        recordings = []
        for track in tracks:
            individual = track.individual if len(self.capture.tracks) > 1 else ""
            own = self._positions(track) if choice == "positions" else self._pose(track, individual)
            recordings.append(self._tracked_recording(own, self._clock, individual))
        return recordings

    def points(self) -> list[PointTrack]:
        return list(map(self._with_chosen_parts, self._chosen_tracks()))

    def figures(self) -> list[Figure]:
        """Motion capture shows the whole body, whatever --parts says."""
        figures = []
        for track in self._chosen_tracks() if self.capture.is_mocap else self.points():
            points, up = self._placed(track), None
            if self.capture.is_mocap and (trunk := find_trunk(points, track.names, track.edges)):
                direction = up_direction(trunk.spine(points))
                up = int(np.abs(direction).argmax()), int(direction.sum())
            elif self.capture.is_mocap:
                points = np.where(fixtures(points)[:, None], np.nan, points)
                stated = self.capture.up_axis
                up = _tallest_axis(points) if stated is None else stated, 1
            figures.append(
                Figure(points, track.names, track.edges, self._clock, up, track.individual)
            )
        return figures

    @cached_property
    def _span(self) -> range:
        return frame_span(self.where, self._frames, self.capture.counts_from_video)

    @property
    def _frames(self) -> list[Ints]:
        listed = self.capture.listed
        return [track.frames for track in self.capture.tracks] if listed is None else [listed]

    @cached_property
    def _clock(self) -> Clock:
        return self._clock_of(self._span, self.capture)

    @property
    def _fps_for_speeds(self) -> float:
        return self._clock.fps or (_USUAL_MOCAP_FPS if self.capture.is_mocap else _USUAL_VIDEO_FPS)

    def _placed(self, track: PointTrack) -> Floats:
        return on_span(self.where, track.frames, track.points, self._span)

    def _chosen_tracks(self) -> list[PointTrack]:
        tracks = {track.individual: track for track in self.capture.tracks}
        not_bodies = {name: _NOT_BODIES.get(name, "") for name in tracks}
        if self.capture.is_mocap and len(tracks) > 1:
            rigid = (name for name in tracks if is_rigid(tracks[name].points))
            not_bodies |= {name: not_bodies[name] or "a rigid prop" for name in rigid}
        seen = {name: int(track.seen.any(axis=1).sum()) for name, track in tracks.items()}
        chosen = self._chosen(seen, {name: why for name, why in not_bodies.items() if why})
        return [tracks[name] for name in chosen]

    def _with_chosen_parts(self, track: PointTrack) -> PointTrack:
        if self.options.parts:
            return track.only(self._chosen_parts(track.names))
        kept = [at for at, name in enumerate(track.names) if not UNLABELLED.fullmatch(name)]
        main = [at for at in kept if not _DETAIL.fullmatch(track.names[at])]
        if self.capture.has_details and main and len(kept) - len(main) >= _FEWEST_DETAILS:
            kept = main
        return track.only(kept) if kept else track

    def _positions(self, track: PointTrack) -> Features:
        track = self._with_chosen_parts(track)
        parts = sorted(range(len(track.names)), key=lambda at: track.names[at].lower())
        points = self._placed(track.only(parts))
        columns = [f"{track.names[at]}_{axis}" for at in parts for axis in "xyz"[: points.shape[2]]]
        return Features(points.reshape(len(points), -1), columns, ["position"] * len(columns))

    def _skeleton_pose(self, track: PointTrack) -> Features | None:
        """The bones in the axes of the trunk; None for points with no such skeleton."""
        if not (self.capture.is_mocap and track.edges):
            return None
        points = self._placed(track)
        if (trunk := find_trunk(points, track.names, track.edges)) is None:
            return None
        parts = self._chosen_parts(track.names) if self.options.parts else None
        if parts and trunk.bones.keys().isdisjoint(parts):
            ends = some_of([track.names[part] for part in parts])
            raise InputError(f"{self.where}: no bone ends at {ends}. Add other joints to --parts.")
        values, columns = skeleton_pose(points, track.names, trunk, parts, self._fps_for_speeds)
        return Features(values, columns, ["leg length"] * len(columns))

    def _pose(self, track: PointTrack, individual: str) -> Features:
        """A skeleton's bones, or else the distances between points."""
        if skeleton := self._skeleton_pose(track):
            return skeleton
        where, fps, names = self._named(individual), self._fps_for_speeds, track.names
        track = self._with_chosen_parts(track)
        if len(track.names) < len(names) and not self.options.parts:
            others = some_of([name for name in names if name not in track.names], 3)
            _log.info(f"{where}: {others} are used only if --parts names them.")
        points = self._placed(track)
        pose = point_pose(points, track.names, fps, estimate=self.options.max_gap is None)
        if 0 < len(pose.rare) < len(track.names):
            _log.info(f"{where}: mostly missing, so not used: {some_of(pose.rare, 12)}.")
        if pose.fixed:
            _log.info(f"{where}: fixed in the room, so not used: {some_of(pose.fixed, 12)}.")
        if share := np.isnan(points[..., 0]).mean():
            note = f"{where}: {100 * share:.3g}% of the points are missing"
            estimated = (
                f"; {100 * pose.estimated:.2g}% of the distances are estimated from the others"
            )
            _log.info(f"{note}{estimated if pose.estimated else ''}.")
        return Features(pose.values, pose.columns, ["body size"] * len(pose.columns))

    def _between(self, tracks: list[PointTrack]) -> Features:
        """How the individuals stand to each other, from their shared parts or centres."""
        from cedtool.features.between import centre_of, group_features

        if len(tracks) < 2:
            raise InputError(
                f"{self.where}: --features between needs two or more individuals, and it has one. "
                "Use --features pose, or leave this file out."
            )
        tracks = list(map(self._with_chosen_parts, tracks))
        names = [name for name in tracks[0].names if all(name in one.names for one in tracks)]
        # One table of all parts leaves empty those of the other kind of animal.
        if set.intersection(*(set(compress(one.names, one.seen.sum(axis=0))) for one in tracks)):
            points = [self._placed(one.only(list(map(one.names.index, names)))) for one in tracks]
        else:
            _log.info(f"{self.where}: its individuals share no body part, so their centres count.")
            names, points = ["centre"], [centre_of(self._placed(one)) for one in tracks]
        gap = self.options.max_gap
        longest = Duration.parse(gap, "--max-gap").frames(self._clock.fps) if gap else None
        group = group_features(points, names, self._fps_for_speeds, longest)
        body = "body," if self.format == "video" else ""
        _log.info(
            f"{self.where}: one recording of {some_of([one.individual for one in tracks])} "
            f"together (--features {body}between; --features {body}pose gives one each)."
        )
        if 0 < len(group.rare) < len(names):
            _log.info(f"{self.where}: mostly missing, so not used: {some_of(group.rare, 12)}.")
        return Features(group.values, group.columns, group.units)


def _tallest_axis(points: Floats) -> int:
    """Y or Z, whichever the points of a frame spread further along."""
    spread = np.fmax.reduce(points, axis=1) - np.fmin.reduce(points, axis=1)
    _, along_y, along_z = np.nansum(spread, axis=0)
    return 1 if along_y >= along_z else 2
