"""Videos as recordings: one pass of decoding feeds the features of every region or individual."""

import logging
import re
from array import array
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError, UsageError
from cedtool.core.recording import Recording
from cedtool.features.appearance import SIFT_LENGTH, GradientHistograms, LandmarkSift
from cedtool.features.gaps import default_gap
from cedtool.features.motion import MotionEnergy, MotionHistograms
from cedtool.features.pictures import Picture
from cedtool.features.regions import Region
from cedtool.io.contents import Contents, Features, Figure
from cedtool.io.keypoints.bodies import Individuals
from cedtool.io.media.video import Video, after_breaks, has_steady_rate, mean_rate, open_video
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions
from cedtool.io.registry import read_file

_SIGNATURE = re.compile(
    rb"....(?:ftyp|moov|mdat|wide)|RIFF....AVI |\x1aE\xdf\xa3|0&\xb2u|\0\0\x01[\xb3\xba]"
    rb"|FLV\x01|OggS|GIF8[79]a|YUV4MPEG2",
    re.DOTALL,
)
_FEATURES = ("motion", "fixed-motion", "appearance", "energy")
_OF_PEOPLE = {
    "body": ("", "pose", "positions", "between", "appearance"),
    "face": ("", "landmarks", "appearance"),
}
_MOST_SIFT_VALUES = 2**29  # 4 GB: 68 points for half an hour at 30 frames a second

_log = logging.getLogger(__name__)


class _Extractor(Protocol):
    @property
    def columns(self) -> tuple[str, ...]: ...
    @property
    def units(self) -> tuple[str, ...]: ...
    def add(self, time_s: float, picture: Picture) -> None: ...
    def values(self) -> Floats: ...


@dataclass(frozen=True)
class _View:
    """What becomes one recording. `options` pick it out of the video again."""

    features: list[_Extractor]
    region: Region | None = None
    name: str = ""
    options: dict[str, Any] = field(default_factory=dict)


def recognises(file: Preview) -> bool:
    return bool(_SIGNATURE.match(file.start))


def read(file: Preview, options: ReadOptions) -> Contents:
    what, others = tracked_kind(options.features)
    if not what or options.landmarks:
        return _VideoFile(file.path, options)
    from cedtool.io.keypoints.in_video import people_in

    if others not in _OF_PEOPLE[what] or options.region:
        raise UsageError(
            f"--features {what} takes no --region, and at most one of "
            f"{', '.join(_OF_PEOPLE[what][1:])} after a comma."
        )
    own = replace(options, features=None if others == "appearance" else others or None)
    people = people_in(open_video(file.path, options.fps), what, own)
    return _VideoFile(file.path, options, people) if others == "appearance" else people


def tracked_kind(features: str | None) -> tuple[str, str]:
    """What these `--features` track ("body", "face" or ""), and their other names."""
    names = [name.strip() for name in (features or "").lower().split(",")]
    what = next((name for name in names if name in _OF_PEOPLE), "")
    return what, ",".join(name for name in names if name != what)


class _VideoFile(Contents):
    kind = "video"
    takes = frozenset({"features", "region", "landmarks"})

    def __init__(self, path: Path, options: ReadOptions, people: Individuals | None = None) -> None:
        super().__init__(path, "video", options)
        self._people = people
        self._landmarks = None if options.landmarks is None else Path(options.landmarks)
        if self._landmarks:
            self.files += (self._landmarks,)
        if self._landmarks or people:
            self.takes |= Individuals.takes

    def figures(self) -> list[Figure]:
        return self._people.figures() if self._people else []

    def facts(self) -> dict[str, Any]:
        """Counts the frames that decode. `fps` is None when they are not evenly spaced."""
        video = open_video(self.files[0], self.options.fps)
        times_s = np.fromiter(video.times(), np.float64)
        clock = _clock(video, times_s)
        return {
            "frames": clock.frames,
            "fps": clock.fps if has_steady_rate(times_s) else None,
            "mean_fps": clock.fps,
            "start_s": clock.start_s,
            "duration_s": float(clock.seconds(clock.frames)) - clock.start_s,
            "stated_duration_s": video.duration_s,
            "width": video.width,
            "height": video.height,
        }

    def recordings(self, groups_together: bool = False) -> list[Recording]:
        """A row per frame, for the whole picture, each region, or each tracked individual."""
        path, options, table = self.files[0], self.options, self._landmarks
        video = open_video(path, options.fps, as_tracked=table is not None)
        tracked = _tracker_file(table, options) if table else self._people
        views, table_frames = (
            _described(video, tracked) if tracked else (_framed(video, options), 0)
        )
        times_s = _feed(video, views)
        if table_frames > len(times_s) + 1:
            raise InputError(
                f"{table} goes on for {table_frames} frames, but {path} has {len(times_s)}. "
                "Give the video that was tracked."
            )
        clock, breaks = _clock(video, times_s), after_breaks(times_s)
        if len(breaks):
            _log.warning(
                "%s has no frames from %.1fs to %.1fs (%d such breaks in all).",
                *(path, times_s[breaks[0] - 1], times_s[breaks[0]], len(breaks)),
            )
        recordings = []
        for view in views:
            parts = [features.values() for features in view.features]
            values = parts[0] if len(parts) == 1 else np.hstack(parts)
            for frame in breaks:  # too many to be bridged, so that no match spans the break
                values[frame : frame + default_gap(clock.fps) + 1] = np.nan
            columns = [name for features in view.features for name in features.columns]
            units = [unit for features in view.features for unit in features.units]
            recordings.append(
                self._recording(Features(values, columns, units), clock, view.name, **view.options)
            )
        return recordings


def _feed(video: Video, views: list[_View]) -> Floats:
    """Pass every frame to every view, and give the frames' times."""
    times_s = array("d")
    with closing(video.frames(gray=True)) as frames:
        for time_s, picture in frames:
            times_s.append(time_s)
            for view in views:
                for features in view.features:
                    features.add(time_s, view.region.crop(picture) if view.region else picture)
    return np.array(times_s)


def _framed(video: Video, options: ReadOptions) -> list[_View]:
    """The whole picture, or each named region."""
    chosen = [name.strip() for name in (options.features or "motion").lower().split(",")]
    if unknown := [name for name in chosen if name not in _FEATURES]:
        raise UsageError(
            f"--features: a video has no features called {unknown[0]!r}. "
            f"Choose from {', '.join(_FEATURES)}, or several with commas; or body or face."
        )

    def features(width: int, height: int, camera_may_move: bool) -> list[_Extractor]:
        def make(name: str) -> _Extractor:
            if name.endswith("motion"):
                follow = name == "motion"
                return MotionHistograms(
                    width, height, follow=follow, camera_may_move=camera_may_move
                )
            return (MotionEnergy if name == "energy" else GradientHistograms)(width, height)

        return [make(name) for name in dict.fromkeys(chosen)]

    # A person can fill a region, and would then be taken for a moving camera.
    return [
        _View(
            features(region.width, region.height, camera_may_move=False),
            region,
            region.name,
            {"region": [str(region)]},
        )
        for region in _regions(video, options)
    ] or [_View(features(video.width, video.height, camera_may_move=True))]


def _regions(video: Video, options: ReadOptions) -> list[Region]:
    regions: dict[str, Region] = {}
    for region in map(Region.parse, options.region or ()):
        if regions.setdefault(region.name, region) is not region:
            raise UsageError(f"--region: two regions are named {region.name}. Rename one.")
        if not region.fits(video.width, video.height):
            raise InputError(
                f"{video.path}: the region {region} reaches outside its "
                f"{video.width} x {video.height} picture. Give X,Y,W,H: "
                "the top left corner, then the width and height."
            )
    return list(regions.values())


def _tracker_file(table: Path, options: ReadOptions) -> Contents:
    if (options.features or "appearance").lower() != "appearance" or options.region:
        raise UsageError(
            "--landmarks describes the appearance at tracked points. "
            "Leave out --features and --region, or --landmarks."
        )
    return read_file(table, options)


def _described(video: Video, tracked: Contents) -> tuple[list[_View], int]:
    """SIFT for each tracked individual, and the number of frames that the tracks cover."""
    table, tracks = tracked.where, tracked.points() if isinstance(tracked, Individuals) else []
    if tracked.format == "video":  # its depths are no part of the picture
        tracks = [replace(one, points=one.points[..., :2]) for one in tracks]
    if not tracks or tracks[0].points.shape[2] != 2:
        raise InputError(
            f"{table} holds no points in a picture. Give --landmarks the file of a face or pose "
            "tracker, such as OpenFace, DeepLabCut or SLEAP."
        )
    frames = max(int(track.frames.max(initial=-1)) + 1 for track in tracks)
    points = sum(len(track.names) for track in tracks)
    if frames * points * SIFT_LENGTH > _MOST_SIFT_VALUES:
        raise InputError(
            f"{table}: SIFT at {points} points in {frames} frames would take over 4 GB. "
            "Choose fewer with --parts or --individual."
        )
    views = []
    for track in tracks:
        seen = track.points[np.isfinite(track.points).all(axis=2)]
        inside = ((seen >= 0) & (seen < (video.width, video.height))).all(axis=1)
        if inside.sum() < len(seen) / 2:
            raise InputError(
                f"{table}: most of its points lie outside the {video.width} x {video.height} "
                f"picture of {video.path}. Give the video that was tracked, at its original size."
            )
        views.append(
            _View(
                [LandmarkSift(track.frames, track.points, track.names)],
                name=track.individual,
                options={"individual": [track.individual]} if track.individual else {},
            )
        )
    return views, frames


def _clock(video: Video, times_s: Floats) -> Clock:
    fps = mean_rate(times_s, video.fps)
    is_even = np.allclose(times_s - times_s[0], np.arange(len(times_s)) / fps, rtol=0, atol=1e-6)
    return Clock(len(times_s), fps, float(times_s[0]), None if is_even else times_s)
