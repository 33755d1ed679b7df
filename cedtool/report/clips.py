"""Stretches of video as MP4 or WebM files. Each clip takes one seek."""

import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np

from cedtool.core import progress
from cedtool.core.effort import Effort, in_parallel, thread_count
from cedtool.core.errors import InputError, OutputError
from cedtool.features.pictures import Picture
from cedtool.report.views import Film


class ClipQuality(NamedTuple):
    most_pixels: float
    most_fps: float
    crf: Mapping[str, int]
    """For each container, on the scale of its codec. Lower is finer."""


FOR_PAGE = ClipQuality(400 * 225, 15.5, {"mp4": 26, "webm": 36})
UNDER_SKELETONS = ClipQuality(640 * 480, 30.5, {"mp4": 28, "webm": 38})  # the page zooms in on them
FULL = ClipQuality(math.inf, math.inf, {"mp4": 18, "webm": 10})

# Every browser plays H.264, but an FFmpeg that was built under the LGPL alone cannot write it.
PAGE_CONTAINER = "mp4" if "libx264" in av.codecs_available else "webm"
_CODECS = {
    "mp4": ("libx264", {"preset": "veryfast", "bf": "0"}),  # B-frames would shift its time 0
    "webm": ("libvpx", {"cpu-used": "4", "b": "40M"}),  # VP8 needs a rate, as a ceiling
}
_BT601 = 6  # FFmpeg's number for the colours that it converts to; players guess others for HD
_KEY_FRAME_S = 2
_REEL_SIZE = (1280, 720)
_REEL_FPS = 30.0
_CAPTION_HEIGHT = 32
_PAUSE_S = 0.6


class Cut(NamedTuple):
    film: Film
    start_s: float
    end_s: float


class SideBySide(NamedTuple):
    """Cuts that play side by side, each above its caption."""

    cuts: Sequence[Cut]
    captions: Sequence[str]


def write_clips(cuts: Mapping[Path, Cut], quality: ClipQuality, container: str) -> None:
    """Write each cut to its path. A clip's time 0 is its cut's `start_s`."""

    def write(path: Path, _effort: Effort) -> None:
        film, start_s, end_s = cuts[path]
        scale = min(math.sqrt(quality.most_pixels / math.prod(film.size)), 1.0)
        fps = film.video.fps / max(math.ceil(film.video.fps / quality.most_fps), 1)
        _write(path, _pictures(cuts[path], fps, _scaled(film, scale)), fps, quality, container)
        advance(end_s - start_s)

    total_s = sum(cut.end_s - cut.start_s for cut in cuts.values())
    with progress.task("Cutting clips", total_s) as advance:
        in_parallel(write, list(cuts), Effort(thread_count(None)))


def stills(cut: Cut, count: int, height: int) -> list[Picture]:
    """So many pictures of this height, from the middles of equal parts of the cut."""
    part_s, size = (cut.end_s - cut.start_s) / count, _fitted(cut.film, math.inf, height)
    inner = cut._replace(start_s=cut.start_s + part_s / 2)
    with closing(_pictures(inner, 1 / part_s, size)) as pictures:
        return list(islice(pictures, count))


def write_reel(path: Path, scenes: Sequence[SideBySide], container: str) -> None:
    """One scene after another, on a grid with room for the largest."""
    example = max(scenes, key=lambda scene: len(scene.cuts))
    count = len(example.cuts)
    columns = count if count <= 3 else math.ceil(math.sqrt(count))
    rows = math.ceil(count / columns)
    cell = _fitted(example.cuts[0].film, _REEL_SIZE[0] / columns, _REEL_SIZE[1] / rows)
    fps = min(max(cut.film.video.fps for cut in example.cuts), _REEL_FPS)

    def pictures(advance: progress.Advance) -> Iterator[Picture]:
        for scene in scenes:
            yield from _tiled(scene, fps, cell, columns, rows)
            advance(1)

    with progress.task("Cutting clips", len(scenes)) as advance:
        _write(path, pictures(advance), fps, FULL, container)


def _tiled(
    scene: SideBySide, fps: float, cell: tuple[int, int], columns: int, rows: int
) -> Iterator[Picture]:
    width, height = cell
    sheet = np.zeros((rows * (height + _CAPTION_HEIGHT), columns * width, 3), np.uint8)
    playing = []
    for index, (cut, caption) in enumerate(zip(*scene, strict=True)):
        left, top = index % columns * width, index // columns * (height + _CAPTION_HEIGHT)
        strip = sheet[top + height : top + height + _CAPTION_HEIGHT, left : left + width]
        font, white = cv2.FONT_HERSHEY_SIMPLEX, (255, 255, 255)
        strip[:] = cv2.putText(strip.copy(), caption, (8, 21), font, 0.55, white, 1, cv2.LINE_AA)
        size = _fitted(cut.film, width, height)
        left, top = left + (width - size[0]) // 2, top + (height - size[1]) // 2
        place = sheet[top : top + size[1], left : left + size[0]]
        playing.append((place, _pictures(cut, fps, size)))
    longest_s = max(cut.end_s - cut.start_s for cut in scene.cuts)
    for _ in range(math.ceil((longest_s + _PAUSE_S) * fps)):
        for place, pictures in playing:
            place[:] = next(pictures, place)
        yield sheet


def _pictures(cut: Cut, fps: float, size: tuple[int, int]) -> Generator[Picture, None, None]:
    """The frame on show at each tick of `fps`, so that uneven videos keep their timing."""
    film, start_s, end_s = cut
    ticks, tick = max(math.ceil((end_s - start_s) * fps - 0.05), 1), 0
    early_s = 0.25 / film.video.fps  # containers round their timestamps
    shown = None

    def resized(image: Picture) -> Any:
        image = film.region.crop(image) if film.region else image
        return cv2.resize(image, size, interpolation=cv2.INTER_AREA)

    with closing(film.video.frames(start_s - early_s, end_s - early_s)) as frames:
        for time_s, image in frames:
            due = min(math.ceil((time_s - start_s - early_s) * fps), ticks)
            if shown is not None and due > tick:
                yield from [resized(shown)] * (due - tick)
                tick = due
            shown = image
    if shown is None:
        raise InputError(
            f"{film.video.path} has no frame from {start_s:.2f}s to {end_s:.2f}s. "
            "Give the video that was searched, in full."
        )
    yield from [resized(shown)] * (ticks - tick)


def _write(
    path: Path, pictures: Iterator[Picture], fps: float, quality: ClipQuality, container: str
) -> None:
    codec, options = _CODECS[container]
    if codec not in av.codecs_available:
        raise OutputError(
            f"This PyAV has no {codec} encoder, which .{container} needs. Install PyAV with pip."
        )
    first, rate = next(pictures), Fraction(fps).limit_denominator(10_000)
    try:
        with av.open(f"file:{path.absolute()}", "w", container) as video:
            stream: Any = video.add_stream(
                codec, rate, options | {"crf": str(quality.crf[container])}
            )
            encoder = stream.codec_context
            encoder.height, encoder.width = first.shape[:2]
            encoder.pix_fmt, encoder.colorspace = "yuv420p", _BT601
            encoder.gop_size = math.ceil(_KEY_FRAME_S * fps)
            for picture in chain([first], pictures):
                video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
            video.mux(stream.encode())
    except av.FFmpegError as error:
        raise OutputError(
            f"{path.parent}: a video cannot be written there ({error.strerror}). "
            "Check the folder's permissions and free space."
        ) from error


def _fitted(film: Film, width: float, height: float) -> tuple[int, int]:
    return _scaled(film, min(width / film.size[0], height / film.size[1]))


def _scaled(film: Film, scale: float) -> tuple[int, int]:
    """Encoders need even sides."""
    width, height = (max(2 * int(scale * side / 2 + 1e-6), 2) for side in film.size)
    return width, height
