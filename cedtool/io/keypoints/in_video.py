"""The bodies or faces in a video, as if a tracker had written them to a file."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import platformdirs

from cedtool.core import progress
from cedtool.core.arrays import Floats, Ints
from cedtool.core.atomic import writing
from cedtool.core.clock import Clock
from cedtool.core.effort import Effort, in_parallel, thread_count
from cedtool.core.errors import CedtoolError, InputError, UsageError
from cedtool.core.recording import Recording
from cedtool.features import people
from cedtool.features.gaps import default_gap
from cedtool.features.pictures import Picture
from cedtool.io.contents import Features
from cedtool.io.files import digest_of
from cedtool.io.keypoints.bodies import Bodies, Individuals
from cedtool.io.keypoints.faces import LANDMARKS, Faces, FaceTable
from cedtool.io.keypoints.timing import Stamps
from cedtool.io.keypoints.tracks import Capture, PointTrack
from cedtool.io.media.people_models import models_folder
from cedtool.io.media.video import Video, after_breaks, mean_rate
from cedtool.io.read_options import ReadOptions

TRACKERS: dict[str, type[people.PersonTracker]] = {
    "body": people.BodyTracker,
    "face": people.FaceTracker,
}

_SAME_TIME_S = 1e-5
_STRETCH_FRAMES = 400  # each is tracked from scratch, so that the number of cores changes nothing
_SIDES = ("left", "right")
_PARTS = (
    "nose",
    *(f"{side}_eye{end}" for side in _SIDES for end in ("_inner", "", "_outer")),
    *("left_ear", "right_ear", "mouth_left", "mouth_right"),
    *(
        f"{side}_{part}"
        for part in [
            "shoulder",
            "elbow",
            "wrist",
            "pinky",
            "index",
            "thumb",
            "hip",
            "knee",
            "ankle",
            "heel",
            "foot_index",
        ]
        for side in _SIDES
    ),
)
# The many points of the face, hands and feet would outweigh the limbs.
_MAIN_PARTS = (0, *range(11, 17), *range(23, 29))
_LEFT_BONES = (
    (11, 13),
    (13, 15),
    (15, 19),
    (11, 23),
    (23, 25),
    (25, 27),
    (27, 29),
    (29, 31),
    (27, 31),
)
_BONES = (
    (0, 11),
    (0, 12),
    (11, 12),
    (23, 24),
    *_LEFT_BONES,
    *((a + 1, b + 1) for a, b in _LEFT_BONES),
)


class _Bodies(Bodies):
    def recordings(self, groups_together: bool = False) -> list[Recording]:
        """A passer-by makes no group."""
        counts = [len(one.frames) for one in self.capture.tracks]
        is_group = sum(2 * count >= max(counts) for count in counts) > 1
        return super().recordings(groups_together and is_group)

    def _with_chosen_parts(self, track: PointTrack) -> PointTrack:
        return super()._with_chosen_parts(track) if self.options.parts else track.only(_MAIN_PARTS)

    def _tracked_recording(
        self, features: Features, clock: Clock, individual: str = "", /, **choosing: Any
    ) -> Recording:
        choosing = {key: f"body,{value}" for key, value in choosing.items()}
        return super()._tracked_recording(features, clock, individual, **choosing)


class _Faces(FaceTable):
    def __init__(self, where: Path, options: ReadOptions, capture: Capture) -> None:
        super().__init__(where, "video", options)
        self.names = [f"{name}_{axis}" for name in LANDMARKS for axis in "xyz"]
        self.groups = {"landmarks": list(range(len(self.names)))}
        self.image_landmarks = [at for at, name in enumerate(self.names) if name[-1] != "z"]
        self._capture = capture

    def faces(self, columns: Sequence[int]) -> Faces:
        each = {
            one.individual: (one.frames, one.points.reshape(len(one.frames), -1)[:, columns])
            for one in self._capture.tracks
        }
        assert self._capture.listed is not None
        return Faces(each, self._capture.listed, replace(self._capture, tracks=[]))


def people_in(video: Video, what: str, options: ReadOptions) -> Individuals:
    """`what` is one of `TRACKERS`. The `options` are those of a tracker's file."""
    times_s, frames, ids, points = _kept_or_tracked(video, what, getattr(options, "jobs", None))
    if not len(frames):
        raise InputError(
            f"{video.path}: no {what} is found in it. A person must show their head at times, and "
            "fill a tenth of the picture's height. For others, use --features motion."
        )
    fps, listed = mean_rate(times_s, video.fps), np.arange(len(times_s))
    # Too many frames after a break in filming to be bridged, so that no match spans it.
    is_cut = np.isin(frames, after_breaks(times_s)[:, None] + np.arange(default_gap(fps) + 1))
    is_used = (points[..., 3] >= (options.min_confidence or 0)) & ~is_cut[:, None]
    # Those who are there most of the time come first, from the left.
    each = [ids == one for one in np.unique(ids)]
    each.sort(key=lambda own: (2 * own.sum() < len(times_s), np.nanmedian(points[own, :, 0])))
    points = np.where(is_used[..., None], points[..., :3].astype(float), np.nan)
    names, bones = (_PARTS, _BONES) if what == "body" else (LANDMARKS, ())
    tracks = [
        PointTrack(str(number) * (len(each) > 1), frames[own], points[own], names, bones)
        for number, own in enumerate(each)
    ]
    capture = Capture(tracks, fps, stamps=Stamps(listed, times_s), listed=listed)
    if what == "face":
        return _Faces(video.path, options, capture)
    return _Bodies(video.path, "video", options, capture)


def _kept_or_tracked(video: Video, what: str, jobs: int | None) -> Sequence[Any]:
    """Tracking is slow, and a report needs it again. So it is kept, by the video and the code."""
    code = digest_of(Path(people.__file__))[:8]
    name = f"{digest_of(video.path)[:32]}-{what}-{video.fps:g}-{code}.npz"
    path = platformdirs.user_cache_path("cedtool") / "tracks" / name
    with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(path) as kept:
        return list(kept.values())
    found = tracked(video, what, jobs)
    with suppress(OSError, CedtoolError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with writing(path) as stream:
            np.savez(stream, *found)
    return found


def tracked(video: Video, what: str, jobs: int | None) -> tuple[Floats, Ints, Ints, Any]:
    """The time of each frame. Then the `steady_tracks` of the whole video."""
    if not find_spec("ai_edge_litert"):
        raise UsageError(f"--features {what} needs an extra: pip install 'cedtool[people]'.")
    folder, times_s = models_folder(TRACKERS[what].FILES), np.fromiter(video.times(), float)

    def track(own: Ints, effort: Effort) -> list[dict[int, people.Person]]:
        tracker, rows = TRACKERS[what](folder), []
        for picture in _pictures(video, times_s[own]):
            rows.append(tracker.follow(picture))
            effort.is_late()
            advance(1)
        return rows

    stretches = np.array_split(np.arange(len(times_s)), max(len(times_s) // _STRETCH_FRAMES, 1))
    with progress.task(f"Tracking {video.path.name}", len(times_s)) as advance:
        rows = list(chain(*in_parallel(track, stretches, Effort(thread_count(jobs)))))
    return times_s, *people.steady_tracks(rows)


def _pictures(video: Video, times_s: Floats) -> Iterator[Picture]:
    """Those at these times. Where a seek lands elsewhere, as in joined files, from the start."""
    done = 0
    for start_s in (times_s[0], 0.0):
        with closing(video.frames(start_s)) as frames:
            for time_s, picture in frames:
                if abs(time_s - times_s[done]) < _SAME_TIME_S:
                    yield picture
                    if (done := done + 1) == len(times_s):
                        return
                elif start_s:
                    break
    raise InputError(f"{video.path}: it changed while it was read. Run again.")
