"""Opening a video or sound file, and what a player knows of it."""

from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cedtool.core.clock import Clock

# Containers that hold their own pictures. Playlists and numbered images, which would make FFmpeg
# open other files or addresses, are left out.
CONTAINERS = "mov,avi,matroska,mpegts,mpeg,asf,flv,ogg,gif,mxf,dv,yuv4mpegpipe,h264,hevc,mpegvideo"
_OPTIONS = {
    "protocol_whitelist": "file",
    "format_whitelist": f"{CONTAINERS},wav,w64,aiff,caf,au,nistsphere,mp3,aac,flac,wv,amr",
}
_MOST_PACKETS = 1000  # before the first picture
_LATEST_START_S = 1e8  # a later start is the date of a live stream


class MediaFacts(NamedTuple):
    """`start_s` is a player's time at the first picture. What is absent or unknown is 0."""

    length_s: float = 0.0
    has_sound: bool = False
    fps: float = 0.0
    start_s: float = 0.0
    flip: int | None = None
    """For a mirrored video, the array axis to reverse once its picture is turned."""
    sample_rate: int = 0

    def lead_s(self, clock: Clock) -> float:
        """What a player shows in excess of `clock`.

        A tracker's table, which has the video's rate, counts from the first picture.
        """
        own = clock.source or clock
        is_per_picture = own.fps and abs(own.fps - self.fps) < 0.01 * self.fps
        return self.start_s if is_per_picture and own.seconds(0) == 0 else 0.0


def open_media(path: Path, **options: str) -> Any:
    """FFmpeg's container. Its name is never taken for an address."""
    import av

    return av.open(f"file:{path.absolute()}", options=_OPTIONS | options, metadata_errors="ignore")


def packets(file: Any, stream: Any) -> Iterator[Any]:
    """The packets of a stream, as far as the container can be followed."""
    import av

    with suppress(av.FFmpegError, IndexError):  # the latter if a damaged file seems to add a stream
        yield from file.demux(stream)


def frames_from(
    path: Path,
    zero_s: float,
    start_s: float,
    decode: Callable[[Any], Iterator[Any]],
    **options: str,
) -> Generator[Any]:
    """What `decode` gets from the file, from a frame at most `start_s` after `zero_s` on.

    A seek may fail or land late. It is then aimed earlier, and at last left out.
    """
    import av

    lead_s = 0.0
    while lead_s < start_s:
        with open_media(path, **options) as file, suppress(av.FFmpegError):
            file.seek(int((zero_s + start_s - lead_s) * av.time_base))
            first = next(frames := decode(file), None)
            if first is not None and first.time is not None and first.time <= zero_s + start_s:
                yield from chain([first], frames)
                return
        lead_s = max(4 * lead_s, 1.0)
    with open_media(path, **options) as file:
        yield from decode(file)


def pictures_in(file: Any) -> list[Any]:
    """The video streams, without the cover of an album."""
    import av

    cover = av.stream.Disposition.attached_pic
    return [one for one in file.streams.video if not one.disposition & cover]


def media_facts(path: Path) -> MediaFacts:
    """The facts of a file, as far as it can be read."""
    import av

    facts = MediaFacts()
    with suppress(av.FFmpegError, OSError), open_media(path) as file:
        facts = MediaFacts((file.duration or 0) / av.time_base, bool(file.streams.audio))
        for sound in file.streams.audio[:1]:
            facts = facts._replace(sample_rate=sound.rate or 0)
        for stream in pictures_in(file)[:1]:
            is_raw = stream.start_time is None and stream.guessed_rate  # its average is made up
            rate = stream.guessed_rate if is_raw else stream.average_rate or stream.guessed_rate
            facts = facts._replace(fps=float(rate or 0))
            facts = facts._replace(**_first_picture(file, stream))
    return facts


def _first_picture(file: Any, stream: Any) -> dict[str, Any]:
    import av

    # MP4 has a timeline of its own. In other containers, players begin with the earliest stream.
    zero_s = 0 if "mp4" in file.format.name else (file.start_time or 0) / av.time_base
    for packet in islice(file.demux(stream), _MOST_PACKETS):
        with suppress(av.FFmpegError):
            for frame in packet.decode():
                start_s = round(float((frame.time or 0) - zero_s), 6)
                # AVI stores no display times, and FFmpeg's guess can be two frames late.
                is_guess = file.format.name == "avi" and start_s * (stream.guessed_rate or 0) < 2.5
                if is_guess or not 0 < start_s < _LATEST_START_S:
                    start_s = 0.0
                flip = None
                if matrix := frame.side_data.get("DISPLAYMATRIX"):
                    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
                    flip = int(abs(b) > abs(a)) if a * d < b * c else None
                return {"start_s": start_s, "flip": flip}
    return {}
