"""Decoding a video or sound file, and what a player knows of it."""

import logging
import os
import re
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, NamedTuple

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.clock import Clock
from cedtool.io.files import stem_of
from cedtool.io.keypoints.timing import Stamps, clock_of
from cedtool.io.recording_names import video_name
from cedtool.io.registry import extensions_of

# Containers that hold their own pictures or sound. Playlists and numbered images, which would make
# FFmpeg open other files or addresses, are left out.
_CONTAINERS = (
    "mov,avi,matroska,mpegts,mpeg,asf,flv,ogg,gif,mxf,dv,yuv4mpegpipe,h264,hevc,mpegvideo,"
    "wav,w64,aiff,caf,au,nistsphere,mp3,aac,flac,wv,amr"
)
# By default FFmpeg cuts WAV into small packets, and searches 32 of them for compressed sound.
_FOR_SOUND = {"max_size": str(1 << 16), "max_probe_packets": "1"}
_GUESSED_LENGTH = ("mp3", "aac", "amr", "mpeg", "mpegts")
_NO_DISPLAY_TIMES = ("avi", "mpeg")  # FFmpeg guesses them, and the times of decoding are surer
_END_MARGIN_S = 0.2  # for codecs' delays, and a last frame of unknown length
_MOST_BAD_PACKETS = 1000  # in a row
_MOST_HEADER_BYTES = 24  # around a Matroska packet
_LATEST_START_S = 1e8  # a later start is the date of a live stream

_log = logging.getLogger(__name__)


class MediaFacts(NamedTuple):
    """`start_s` is a player's time at the first picture. What is absent or unknown is 0."""

    length_s: float = 0.0
    has_sound: bool = False
    fps: float = 0.0
    start_s: float = 0.0
    sample_rate: int = 0
    first_stamp_s: float | None = None
    size: tuple[int, int] = (0, 0)
    """A player widens the picture by `stretch`, turns it to the left, and reverses axis `flip`."""
    stretch: float = 1.0
    turns: int = 0
    flip: int | None = None

    def lead_s(self, clock: Clock) -> float:
        """What a player shows in excess of `clock`.

        A tracker's table, which has the video's rate, counts from the first picture.
        """
        own = clock.source or clock
        is_per_picture = own.fps and abs(own.fps - self.fps) < 0.01 * self.fps
        return self.start_s if is_per_picture and own.seconds(0) == 0 else 0.0


@dataclass
class Decoding:
    """Reads the first video or sound of a file. `lost` has the seconds of each bad packet."""

    path: Path
    kind: Literal["video", "audio"]
    lost: list[float] = field(default_factory=list)
    is_cut: bool = False

    def open(self) -> Any:
        """FFmpeg's container. Its name is never taken for an address."""
        import av

        options = {"protocol_whitelist": "file", "format_whitelist": _CONTAINERS}
        options |= _FOR_SOUND if self.kind == "audio" else {}
        return av.open(f"file:{self.path.absolute()}", options=options)

    def stream(self, file: Any) -> Any:
        """None if there is none. The cover of an album is no video."""
        own = (one for one in file.streams if one.type == self.kind and one.codec_context)
        return next(
            (one for one in own if not one.disposition & one.disposition.attached_pic), None
        )

    def frames(self, file: Any) -> Iterator[Any]:
        """Those that decode, as far as the container can be followed."""
        import av

        stream, end_s, end_byte, bad = self.stream(file), 0.0, 0, 0
        if not stream.codec_context.is_open and self.kind == "video":
            stream.codec_context.thread_type = "AUTO"
        try:
            for packet in file.demux():
                length_s = float((packet.duration or 0) * (packet.time_base or 0))
                if packet.size:  # an empty one asks for the frames that the decoder holds back
                    stamp = packet.dts if packet.pts is None else packet.pts
                    end_s = max(end_s, float((stamp or 0) * packet.time_base) + length_s)
                    end_byte = max(end_byte, (packet.pos or 0) + packet.size)
                    self.is_cut = packet.is_corrupt
                if packet.stream is not stream or not (packet.size or packet.dts is None):
                    continue
                try:
                    frames, bad = packet.decode(), 0
                except av.FFmpegError:
                    self.lost.append(length_s)
                    if (bad := bad + 1) > _MOST_BAD_PACKETS:
                        return
                    continue
                for frame in frames:
                    self.is_cut |= frame.is_corrupt
                    if frame.pts is None or file.format.name in _NO_DISPLAY_TIMES:
                        frame.pts = frame.dts
                    yield frame
        except (av.FFmpegError, IndexError):  # the latter if a damaged file seems to add a stream
            self.is_cut = True
        self.is_cut = self._is_cut_short(file, end_s, end_byte)

    def _is_cut_short(self, file: Any, end_s: float, end_byte: int) -> bool:
        """Whether the container shows that more should follow the packets of all its streams."""
        name, stream, size = file.format.name, self.stream(file), self.path.stat().st_size
        if name == "wav":  # one that was streamed claims no size, or 2 GB and more
            with self.path.open("rb") as data:
                return (
                    self.is_cut and size < int.from_bytes(data.read(8)[4:], "little") < 0x7FFF0000
                )
        if name in ("gif", "ogg"):  # they mark their end
            with self.path.open("rb") as data:
                data.seek(max(size - (1 << 16), 0))
                tail = data.read()
            if name == "gif":
                return not tail.rstrip(b"\0\r\n").endswith(b"\0;")
            page = tail[tail.rfind(b"OggS\0") :].ljust(27, b"\0")
            return not page[5] & 4 or 27 + page[26] + sum(page[27 : 27 + page[26]]) > len(page)
        if "matroska" in name and not file.duration:  # a live recording ends with a packet
            return size > end_byte + _MOST_HEADER_BYTES
        stated_s = 0.0 if name in _GUESSED_LENGTH else (file.duration or 0) / 1e6
        if name == "avi":  # FFmpeg shortens its duration to fit the file
            stated_s = stream.frames * stream.time_base
        return self.is_cut or bool(end_s + _END_MARGIN_S < stated_s)

    def warn_if_incomplete(self, extent: str) -> None:
        if self.is_cut or self.lost:
            _log.warning(
                f"{self.path} is truncated or damaged: {extent}. Only what decodes is used; copy "
                "the file again to use all of it."
            )


def frames_from(decoding: Decoding, zero_s: float, start_s: float) -> Generator[Any]:
    """The frames from one on that is at most `start_s` after the timestamp `zero_s`.

    A seek may fail or land late. It is then aimed earlier, and at last left out.
    """
    import av

    lead_s = 0.0
    while lead_s < start_s:
        with decoding.open() as file, suppress(av.FFmpegError):
            stream = decoding.stream(file)
            file.seek(int((zero_s + start_s - lead_s) / stream.time_base), stream=stream)
            for first in islice(frames := decoding.frames(file), 1):
                if first.time is not None and first.time <= zero_s + start_s:
                    yield from chain([first], frames)
                    return
        lead_s = max(4 * lead_s, 1.0)
    with decoding.open() as file:
        yield from decoding.frames(file)


def media_facts(path: Path) -> MediaFacts:
    """The facts of a file, as far as it can be read."""
    import av

    facts, decoding = MediaFacts(), Decoding(path, "video")
    with suppress(av.FFmpegError, OSError), decoding.open() as file:
        sound = Decoding(path, "audio").stream(file)
        facts = MediaFacts((file.duration or 0) / av.time_base, sound is not None)
        facts = facts._replace(sample_rate=sound.codec_context.rate or 0) if sound else facts
        if stream := decoding.stream(file):
            is_raw = stream.start_time is None and stream.guessed_rate  # its average is made up
            rate = stream.guessed_rate if is_raw else stream.average_rate or stream.guessed_rate
            stretch = float(stream.sample_aspect_ratio or 1)
            facts = facts._replace(fps=float(rate or 0), stretch=stretch)
            for frame in islice(decoding.frames(file), 1):
                facts = facts._replace(**_of_first_picture(file, frame, facts.fps))
    return facts


def _of_first_picture(file: Any, frame: Any, fps: float) -> dict[str, Any]:
    # MP4 has a timeline of its own. In other containers, players begin with the earliest stream.
    zero_s = 0 if "mp4" in file.format.name else (file.start_time or 0) / 1e6
    start_s = round((frame.time or 0) - zero_s, 6)
    # In AVI, a decoder's delay of up to two frames looks like a late start.
    is_delay = file.format.name == "avi" and start_s * fps < 2.5
    flip = None
    if matrix := frame.side_data.get("DISPLAYMATRIX"):
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        flip = int(abs(b) > abs(a)) if a * d < b * c else None
    return {
        "start_s": start_s if 0 < start_s < _LATEST_START_S and not is_delay else 0.0,
        "first_stamp_s": frame.time,
        "size": (frame.width, frame.height),
        "turns": round(frame.rotation / 90) % 4,
        "flip": flip,
    }


def media_beside(path: Path, *kinds: str) -> Path | None:
    """The video or sound that has a file's name, or the name that a tracker made it from."""
    stems = dict.fromkeys([stem_of(path), video_name(stem_of(path))])
    ends = [case(end) for kind in kinds for end in extensions_of(kind) for case in (str, str.upper)]
    return next(filter(os.path.isfile, (path.parent / (a + b) for a in stems for b in ends)), None)


def linked_file(linking: Path, link: str) -> Path | None:
    """The file at a stated path or URL, or else of that name beside the file that states it."""
    local = re.sub(r"^file:/*(?=/|\w:)", "", link.replace("\\", "/"))
    is_remote = local.startswith("//")  # a link to another computer is not followed
    ways = [local] * (not is_remote) + [PureWindowsPath(local).name]
    return next(filter(os.path.isfile, (linking.parent / way for way in ways)), None)


@lru_cache(maxsize=64)  # a clock is equal only to itself, so this lasts for one run
def on_pictures(clock: Clock, video: Path) -> Clock:
    """Even frames get the uneven times of a video's pictures, if there is one for each."""
    if clock.times_s is not None or clock.source or clock.start_s or not clock.fps:
        return clock
    times_s = picture_times(video)
    if not 1 < clock.frames <= len(times_s) <= clock.frames + 2:
        return clock
    stamps = Stamps(np.arange(len(times_s)), times_s)
    timed = clock_of(range(clock.frames), stamps.rate(), stamps)
    return clock if timed.times_s is None else timed


def picture_times(path: Path) -> Floats:
    """The seconds from the first picture of a video to each, without decoding; none if unknown."""
    import av

    decoding = Decoding(path, "video")
    with suppress(av.FFmpegError, OSError, IndexError, TypeError), decoding.open() as file:
        if stream := decoding.stream(file):
            by_decoding = file.format.name in _NO_DISPLAY_TIMES
            shown = (one for one in file.demux(stream) if one.size and not one.is_discard)
            stamps = np.sort([int(one.dts if by_decoding else one.pts) for one in shown])
            if np.diff(stamps).all():
                return np.asarray((stamps - stamps[0]) * float(stream.time_base))
    return np.empty(0)
