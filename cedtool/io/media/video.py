"""Video files as a stream of pictures, each with its true timestamp."""

import logging
import math
from collections.abc import Generator, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISREG
from typing import Any, NamedTuple

import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from cedtool.core import progress
from cedtool.core.arrays import Floats, Ints
from cedtool.core.errors import InputError
from cedtool.io.media.facts import Decoding, MediaFacts, frames_from, media_facts

# Pixel formats whose first plane is the 8-bit gray picture, so that no colours need converting.
_GRAY_FIRST = {"gray", *(f"yuv{j}{size}p" for j in ("", "j") for size in (420, 422, 444))}
_MOST_PIXELS = 2**27  # 16K by 8K
_MOST_STRETCH = 10  # a pixel shape beyond this is a damaged header
_BREAK_S, _BREAK_FRAMES = 1.0, 10  # a longer wait between frames, by both, is a break in filming
_SAME_TIME_S = 1e-6

_log = logging.getLogger(__name__)


class Frame(NamedTuple):
    """`image` is uint8: height x width when gray, otherwise height x width x (blue, green, red)."""

    time_s: float
    image: Any


@dataclass(frozen=True)
class Video:
    """A video as a player shows it: turned, mirrored, with square pixels, and on its clock.

    Times always rise. `fps` and `duration_s` are what the header states, and can be wrong.
    """

    path: Path
    width: int
    height: int
    fps: float
    duration_s: float | None
    facts: MediaFacts

    def frames(
        self, start_s: float | None = None, end_s: float | None = None, *, gray: bool = False
    ) -> Generator[Frame]:
        """The frames that begin in [start_s, end_s).

        Reading a whole video shows progress, and warns if some of it is missing.
        """
        colours, facts = VideoReformatter(), self.facts
        with closing(self._walk(start_s, end_s)) as walk:
            for time_s, frame in walk:
                if gray and frame.format.name in _GRAY_FIRST:
                    plane = frame.planes[0]
                    image: Any = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)
                    image = image[: frame.height, : frame.width]
                else:
                    image = colours.reformat(frame, format="bgr24").to_ndarray()
                    image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if gray else image
                image = np.ascontiguousarray(np.rot90(image, facts.turns) if facts.turns else image)
                if image.shape[:2] != (self.height, self.width):
                    image = cv2.resize(image, (self.width, self.height))
                yield Frame(time_s, image if facts.flip is None else cv2.flip(image, facts.flip))

    def times(self) -> Iterator[float]:
        """The timestamp of every frame that decodes."""
        return (time_s for time_s, _ in self._walk(None, None))

    def _walk(self, start_s: float | None, end_s: float | None) -> Generator[tuple[float, Any]]:
        delay_s, origin_s = self.facts.start_s, self.facts.first_stamp_s
        first = max((start_s or 0.0) - delay_s, 0.0) - _SAME_TIME_S  # from the first frame
        stop = math.inf if end_s is None else end_s - delay_s - _SAME_TIME_S
        is_whole = start_s is None and end_s is None
        reading = progress.task(f"Reading {self.path.name}", self.duration_s) if is_whole else None
        decoding = Decoding(self.path, "video")
        frames = frames_from(decoding, origin_s or 0.0, 0.0 if origin_s is None else first)
        with closing(frames), reading or nullcontext() as advance:
            reached_s = 0.0
            for time_s, frame in self._timed(frames):
                if advance:
                    advance(time_s - reached_s)
                if (reached_s := time_s) >= stop:
                    return
                if time_s >= first:
                    yield delay_s + time_s, frame
        if first <= 0:
            decoding.warn_if_incomplete(f"the picture ends at {delay_s + reached_s:.1f}s")

    def _timed(self, frames: Iterator[Any]) -> Iterator[tuple[float, Any]]:
        """Each frame with its time since the first."""
        origin_s, step_s = self.facts.first_stamp_s, 1 / self.fps
        time_s = -step_s
        for frame in frames:
            if origin_s is None or (stamp := frame.time) is None:  # as at the end of an AVI
                time_s += step_s
            elif stamp - origin_s < time_s - 1:  # joined files, where the clock starts again
                time_s += 1 / self.fps
                origin_s = stamp - time_s
            else:
                if time_s >= 0 and 0.5 / self.fps < stamp - origin_s - time_s < _BREAK_S:
                    step_s = stamp - origin_s - time_s
                time_s = max(stamp - origin_s, time_s + 0.01 / self.fps)
            yield time_s, frame


def open_video(path: Path, fps: float | None = None, *, as_tracked: bool = False) -> Video:
    """Check that `path` is a video and read its header. `fps` serves a file with no timestamps.

    Trackers read with OpenCV, which neither mirrors nor stretches: `as_tracked` gives that picture.
    """
    if not S_ISREG(path.stat().st_mode):
        raise InputError(f"{path}: a video must be a regular file. Save it to one first.")
    facts = media_facts(path)
    (width, height), stretch = facts.size, facts.stretch
    stated_fps = (fps if facts.first_stamp_s is None else None) or facts.fps
    if not width or not stated_fps:
        raise InputError(
            f"{path} is truncated, damaged, a playlist, or of a format that is not supported: no "
            "frame can be read. Copy it again in full, or convert it to H.264 in MP4."
        )
    if width * height > _MOST_PIXELS:
        raise InputError(f"{path}: its frames are larger than 16K by 8K. Scale it down.")
    if facts.first_stamp_s is None and fps is None:
        _log.warning(
            f"{path} has no timestamps, so its frames are taken to be 1/{stated_fps:g}s apart. "
            "Give --fps if that is wrong."
        )
    if as_tracked:
        facts = facts._replace(flip=None)
    elif 1 / _MOST_STRETCH <= stretch <= _MOST_STRETCH:
        width, height = round(width * max(stretch, 1)), round(height / min(stretch, 1))
    width, height = (height, width) if facts.turns % 2 else (width, height)
    return Video(path, width, height, stated_fps, facts.length_s or None, facts)


def after_breaks(times_s: Floats) -> Ints:
    """The frames that follow a break in filming."""
    waits = np.diff(times_s)
    longest = max(_BREAK_S, _BREAK_FRAMES * float(np.median(waits))) if len(waits) else 0
    return np.flatnonzero(waits > longest) + 1


def mean_rate(times_s: Floats, stated_fps: float) -> float:
    """Frames per second between breaks: the stated rate, if the timestamps bear it out."""
    waits = np.delete(np.diff(times_s), after_breaks(times_s) - 1)
    intervals, span_s = len(waits), float(waits.sum())
    # Containers round timestamps to a millisecond.
    return stated_fps if abs(intervals / stated_fps - span_s) <= 1e-3 else intervals / span_s


def has_steady_rate(times_s: Floats) -> bool:
    """Whether nearly all frames are equally far apart."""
    if len(times_s) < 3:
        return True
    short, long = np.quantile(np.diff(times_s), [0.05, 0.95])
    return bool(long <= 1.2 * short + 1e-3)
