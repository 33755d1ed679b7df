"""Sound files as blocks of samples, so that one of any length takes little memory."""

import io
import logging
import wave
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from cedtool.core import progress
from cedtool.core.arrays import Floats32
from cedtool.core.errors import InputError
from cedtool.io.media.facts import frames_from, open_media, packets
from cedtool.io.media.truncation import is_cut_short

_BLOCK = 1 << 15  # samples
_LEAD_S = 0.5  # decoded before a stretch, as compressed sound needs what came before
# By default FFmpeg cuts WAV into small packets, and searches 32 of them for compressed sound.
_QUICK = {"max_size": str(1 << 16), "max_probe_packets": "1"}
_LONGEST_OGG_PAGE = 255 * 4096  # samples
_MOST_LOST_S = 600  # more is a damaged header
_EXACT_LENGTH = ("flac", "aiff", "w64", "wv")  # the others' lengths are rounded, or estimates

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sound:
    """`stated_samples` may be an estimate, or 0. Only decoding tells the length."""

    path: Path
    format: str
    sample_rate: int
    channels: int
    stated_samples: int
    _codec: str
    _zero_s: float  # the timestamp of the first sample

    def blocks(self) -> Iterator[NDArray[Any]]:
        """Samples x channels as float32, from -1 to 1. Warns if some sound is missing."""
        samples, lost = 0, list[int]()
        with (
            open_media(self.path, **_QUICK) as file,
            progress.task(f"Reading {self.path.name}", self.stated_samples or None) as advance,
        ):
            for block in self._blocks(_frames(file, lost)):
                samples += len(block)
                advance(len(block))
                yield block
        if not samples:
            raise InputError(f"{self.path}: it holds no sound. Record or copy it again.")
        is_short = self.format in _EXACT_LENGTH and samples < self.stated_samples
        if lost or is_short or is_cut_short(self.path):
            _log.warning(
                f"{self.path} is truncated or damaged: the sound ends at "
                f"{samples / self.sample_rate:.1f}s. Copy the file again to use all of it."
            )

    def stretch(self, start_s: float, end_s: float) -> Floats32:
        """The samples that `blocks` gives for these times. What lies beyond the end is silent."""
        rate = self.sample_rate
        samples = np.zeros((max(round((end_s - start_s) * rate), 1), self.channels), np.float32)
        lead_s = start_s - _LEAD_S
        if self.format == "ogg":  # after a seek into the last page, times are wrong
            lead_s = min(lead_s, (self.stated_samples - _LONGEST_OGG_PAGE) / rate)
        if "adpcm" in self._codec:  # its seeks are guesses
            lead_s = 0
        decode = partial(_frames, lost=[])
        with closing(frames_from(self.path, self._zero_s, lead_s, decode, **_QUICK)) as frames:
            for first in islice(frames, 1):
                at = round(((first.time or 0.0) - self._zero_s) * rate) - round(start_s * rate)
                for block in self._blocks(chain([first], frames)):
                    inside = block[max(-at, 0) : max(len(samples) - at, 0)]
                    samples[max(at, 0) :][: len(inside)] = inside
                    if (at := at + len(block)) >= len(samples):
                        break
        return samples

    def wav_of(self, start_s: float, end_s: float) -> bytes:
        """A stretch as a file of 16 bits, at the sound's own rate."""
        file, samples = io.BytesIO(), self.stretch(start_s, end_s) * 2**15
        with wave.open(file, "wb") as clip:
            clip.setparams((self.channels, 2, self.sample_rate, 0, "NONE", ""))
            clip.writeframes(samples.round().clip(-(2**15), 2**15 - 1).astype(np.int16).tobytes())
        return file.getvalue()

    def _blocks(self, frames: Iterator[Any]) -> Iterator[Floats32]:
        """Joined files may change their rate or channels on the way, and are converted."""
        layout = None
        for _, alike in groupby(frames, lambda one: (one.sample_rate, one.layout.nb_channels)):
            first = next(alike)
            layout = layout or first.layout
            converter = av.AudioResampler("flt", layout, self.sample_rate, _BLOCK)
            for frame in chain([first], alike, [None]):
                for block in converter.resample(frame):
                    values: Any = block.to_ndarray().reshape(block.samples, -1)
                    is_finite = np.isfinite(values)
                    yield values if is_finite.all() else np.where(is_finite, values, 0)


def open_sound(path: Path) -> Sound:
    """Check that `path` holds sound, and read the header of its first track."""
    try:
        with open_media(path, **_QUICK) as file:
            stream, first = file.streams.audio[0], next(_frames(file, []), None)
            codec, length_s = stream.name, float((stream.duration or 0) * stream.time_base)
            name = "m4a" if "mp4" in file.format.name else file.format.name.partition(",")[0]
    except (av.FFmpegError, IndexError) as error:
        raise InputError(
            f"{path}: this sound is truncated, damaged or of a format that is not supported. "
            "Copy it again, or convert it to WAV or FLAC."
        ) from error
    if first is None:
        raise InputError(f"{path}: it holds no sound. Record or copy it again.")
    rate, channels = first.sample_rate, first.layout.nb_channels
    return Sound(path, name, rate, channels, round(length_s * rate), codec, first.time or 0.0)


def _frames(file: Any, lost: list[int]) -> Iterator[Any]:
    """A packet that does not decode is added to `lost`. Silence takes its place in time."""
    stream, filled = file.streams.audio[0], 0
    for packet in packets(file, stream):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            lost.append(packet.duration or 0)
            continue
        for frame in frames:
            if filled < len(lost):
                count = round(sum(lost[filled:]) * stream.time_base * frame.sample_rate)
                filled = len(lost)
                if 0 < count < _MOST_LOST_S * frame.sample_rate:
                    yield _silence_like(frame, count)
            yield frame


def _silence_like(frame: Any, samples: int) -> Any:
    silence = av.AudioFrame(frame.format, frame.layout, samples)
    silence.sample_rate, silence.time_base = frame.sample_rate, frame.time_base
    for plane in silence.planes:
        plane.update(bytes(plane.buffer_size))
    return silence
