"""Video files as a stream of pictures, each with its true timestamp."""

import errno
import logging
import math
import os
import threading
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from cedtool.core import progress
from cedtool.core.arrays import Floats, Ints
from cedtool.core.errors import InputError
from cedtool.io.media.facts import CONTAINERS, MediaFacts, media_facts
from cedtool.io.media.truncation import is_cut_short

_OPTIONS = "OPENCV_FFMPEG_CAPTURE_OPTIONS"
# Pixel formats whose first plane is the 8-bit gray picture, so that no colours need converting.
_GRAY_FIRST = {int.from_bytes(tag, "little") for tag in (b"I420", b"Y42B", b"444P", b"Y800")}
_MOST_BAD_FRAMES = 300  # in a row; OpenCV reports a bad frame and the end of the file alike
_MOST_FRAMES = 10**9  # a larger count in a header is a placeholder
_MOST_PIXELS = 2**27  # 16K by 8K
_MOST_STRETCH = 10  # a pixel shape beyond this is a damaged header
_END_MARGIN_S = 0.5  # sound often runs this much longer than the picture
_BREAK_S, _BREAK_FRAMES = 1.0, 10  # a longer wait between frames, by both, is a break in filming
_SAME_TIME_S = 1e-6

_log = logging.getLogger(__name__)
_environment = threading.Lock()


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
    has_timestamps: bool
    facts: MediaFacts
    _first_s: float
    _gray_first: bool

    def frames(
        self,
        start_s: float | None = None,
        end_s: float | None = None,
        *,
        gray: bool = False,
        rate: float | None = None,
    ) -> Generator[Frame]:
        """The frames that begin in [start_s, end_s); with `rate`, at most that many a second.

        Reading a whole video shows progress, and warns if some of it is missing.
        """
        as_stored = gray and self._gray_first
        last_tick = -1
        with closing(self._walk(start_s, end_s, as_stored)) as walk:
            for time_s, capture in walk:
                if rate is not None:
                    tick = math.floor((time_s - self.facts.start_s + _SAME_TIME_S) * rate)
                    if tick == last_tick:
                        continue
                    last_tick = tick
                retrieved, image = capture.retrieve()
                if not retrieved:
                    raise _unreadable(self.path, f"its frame at {time_s:.2f}s cannot be decoded")
                if gray and image.ndim == 3:
                    image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
                if image.shape[:2] != (self.height, self.width):
                    image = cv2.resize(image, (self.width, self.height))
                if self.facts.flip is not None:
                    image = cv2.flip(image, self.facts.flip)
                yield Frame(time_s, image)

    def times(self) -> Iterator[float]:
        """The timestamp of every frame that decodes."""
        return (time_s for time_s, _ in self._walk(None, None, as_stored=False))

    def _walk(
        self, start_s: float | None, end_s: float | None, as_stored: bool
    ) -> Generator[tuple[float, cv2.VideoCapture]]:
        """Each frame's time, with the capture that holds the frame."""
        delay_s = self.facts.start_s  # the times below count from the first frame
        first = max((start_s or 0.0) - delay_s, 0.0) - _SAME_TIME_S
        stop = math.inf if end_s is None else end_s - delay_s - _SAME_TIME_S
        is_whole = start_s is None and end_s is None
        reading = progress.task(f"Reading {self.path.name}", self.duration_s) if is_whole else None
        with self._capture_before(first, as_stored) as capture, reading or nullcontext() as advance:
            reached_s, bad_frames = 0.0, 0
            for time_s, skipped in self._timestamps(capture):
                if advance:
                    advance(time_s - reached_s)
                reached_s, bad_frames = time_s, bad_frames + skipped
                if time_s >= stop:
                    return
                if time_s >= first:
                    yield delay_s + time_s, capture
            if first <= 0:
                self._warn_if_incomplete(reached_s, bad_frames)

    @contextmanager
    def _capture_before(self, time_s: float, as_stored: bool) -> Iterator[cv2.VideoCapture]:
        """A capture that holds a frame at or before `time_s`.

        OpenCV seeks by the average rate, so on a variable rate it can land late: then aim earlier.
        """
        settings = [cv2.CAP_PROP_CONVERT_RGB, 0] if as_stored else []
        lead_s = 2 / self.fps
        while self.has_timestamps and time_s > lead_s:
            with _capture(self.path, settings) as capture:
                capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * (time_s - lead_s))
                if capture.grab() and 0 < _stamp(capture) - self._first_s <= time_s:
                    yield capture
                    return
            lead_s = max(4 * lead_s, 1.0)
        with _capture(self.path, settings) as capture:
            _grab(capture)
            yield capture

    def _timestamps(self, capture: cv2.VideoCapture) -> Iterator[tuple[float, int]]:
        """From the frame now held: each frame's time, and the bad frames just before it."""
        origin_s = self._first_s
        time_s = _stamp(capture) - origin_s
        step_s = 1 / self.fps
        yield time_s, 0
        while (skipped := _grab(capture)) is not None:
            stamp = _stamp(capture)
            if stamp == 0:  # none stored, as for the last frames of many AVI files
                time_s += step_s
            elif stamp - origin_s < time_s - 1:  # joined files, where the clock starts again
                time_s += 1 / self.fps
                origin_s = stamp - time_s
            else:
                wait_s = stamp - origin_s - time_s
                if 0.5 / self.fps < wait_s < _BREAK_S:
                    step_s = wait_s
                time_s = max(stamp - origin_s, time_s + 0.01 / self.fps)
            yield time_s, skipped

    def _warn_if_incomplete(self, last_s: float, bad: int) -> None:
        end_s = self.facts.start_s + last_s + 1 / self.fps
        stated = self.duration_s or 0.0
        extent = f"the picture ends at {end_s:.1f}s" + (
            f" of a stated {stated:.1f}s" if stated > end_s + 0.1 else ""
        )
        cure = "Only what decodes is used; copy the file again to use all of it."
        if is_cut_short(self.path):
            _log.warning("%s is truncated: %s. %s", self.path, extent, cure)
        elif bad:
            _log.warning("%s is damaged: %d frames do not decode. %s", self.path, bad, cure)
        elif stated > end_s + _END_MARGIN_S and not self._holds_packets(round(stated * self.fps)):
            _log.warning(
                "%s: %s. Unless its sound runs on, it is truncated or damaged. %s",
                *(self.path, extent, cure),
            )

    def _holds_packets(self, count: int) -> bool:
        """Trimming without re-encoding leaves hidden frames, which the header still counts."""
        packets, last_is_written = 0, False
        with _capture(self.path, [cv2.CAP_PROP_FORMAT, -1]) as undecoded:
            while (packet := undecoded.read()[1]) is not None:
                packets, last_is_written = packets + 1, bool(packet.any())
        return packets >= count and last_is_written  # an unfinished download ends in zeros


def open_video(path: Path, fps: float | None = None, *, as_tracked: bool = False) -> Video:
    """Check that `path` is a video and read its header. `fps` serves a file with no timestamps.

    Trackers read with OpenCV, which neither mirrors nor stretches: `as_tracked` gives that picture.
    """
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    if not path.is_file():
        raise InputError(f"{path}: a video must be a regular file. Save it to one first.")
    cut_short = is_cut_short(path)
    with _capture(path, []) as capture:
        if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > (
            _MOST_PIXELS
        ):
            raise InputError(f"{path}: its frames are larger than 16K by 8K. Scale it down.")
        image = None if _grab(capture) is None else capture.retrieve()[1]
        if image is None and cut_short:
            raise InputError(
                f"{path} is truncated, and no frame can be read. Copy the file again in full."
            )
        if image is None:
            raise _unreadable(path, "no video frame can be read from it")
        first_s = _stamp(capture)
        has_timestamps = _grab(capture) is None or first_s != 0 or _stamp(capture) != 0
        stated_fps, count = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
        gray_first = capture.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT) in _GRAY_FIRST
        stretch = capture.get(cv2.CAP_PROP_SAR_NUM) / (capture.get(cv2.CAP_PROP_SAR_DEN) or 1)
        is_on_its_side = capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90
    facts = media_facts(path)
    if not has_timestamps:
        stated_fps = fps or facts.fps or stated_fps
    if not 0 < stated_fps < math.inf:
        raise _unreadable(path, "it states no frame rate")
    if not has_timestamps and fps is None:
        _log.warning(
            "%s has no timestamps, so its frames are taken to be 1/%gs apart. "
            "Give --fps if that is wrong.",
            *(path, stated_fps),
        )
    height, width = image.shape[:2]
    if as_tracked:
        facts = facts._replace(flip=None)
    elif 1 / _MOST_STRETCH <= stretch <= _MOST_STRETCH:
        stretch = 1 / stretch if is_on_its_side else stretch
        width, height = round(width * max(stretch, 1)), round(height / min(stretch, 1))
    duration_s = count / stated_fps if 0 < count < _MOST_FRAMES else None
    return Video(
        path, width, height, stated_fps, duration_s, has_timestamps, facts, first_s, gray_first
    )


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


def silence_ffmpeg() -> None:
    """Keep FFmpeg's and OpenCV's messages, which name no file, off standard error.

    OpenCV fixes FFmpeg's level when a process first reads or writes a video: call this before.
    """
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    if "OPENCV_LOG_LEVEL" not in os.environ:
        getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # silent; it moved in OpenCV 4.13


@contextmanager
def _capture(path: Path, settings: list[int]) -> Iterator[cv2.VideoCapture]:
    silence_ffmpeg()
    with _environment:  # OpenCV takes FFmpeg's options from there only
        theirs = os.environ.get(_OPTIONS)
        os.environ[_OPTIONS] = f"protocol_whitelist;file|format_whitelist;{CONTAINERS}"
        try:
            # An absolute name is never taken for an address; as bytes, it need not be UTF-8.
            name: Any = os.fsencode(path.absolute())
            capture = cv2.VideoCapture(name, cv2.CAP_FFMPEG, settings)
        finally:
            del os.environ[_OPTIONS]
            if theirs is not None:
                os.environ[_OPTIONS] = theirs
    try:
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        yield capture
    finally:
        capture.release()


def _grab(capture: cv2.VideoCapture) -> int | None:
    """Move to the next frame that decodes. Gives the bad frames passed, or None at the end."""
    return next((bad for bad in range(_MOST_BAD_FRAMES) if capture.grab()), None)


def _stamp(capture: cv2.VideoCapture) -> float:
    return capture.get(cv2.CAP_PROP_POS_MSEC) / 1000


def _unreadable(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path}: {cause}. It is damaged, a playlist, or of a format that is not supported. "
        "Copy it again, or convert it to H.264 in MP4."
    )
