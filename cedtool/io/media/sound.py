"""Sound files as blocks of samples, so that one of any length takes little memory."""

import io
import wave
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from cedtool.core import progress
from cedtool.core.arrays import Floats32
from cedtool.core.errors import InputError
from cedtool.io.media.facts import Decoding, frames_from

_BLOCK = 1 << 15  # samples
_LEAD_S = 0.5  # decoded before a stretch, as compressed sound needs what came before
_LONGEST_OGG_PAGE = 255 * 4096  # samples
_MOST_LOST = 1 << 24  # samples; more is a damaged header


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
        samples, decoding = 0, Decoding(self.path, "audio")
        reading = progress.task(f"Reading {self.path.name}", self.stated_samples or None)
        with decoding.open() as file, reading as advance:
            for block in self._blocks(_in_step(decoding.frames(file), decoding.lost)):
                samples += len(block)
                advance(len(block))
                yield block
        decoding.warn_if_incomplete(f"the sound ends at {samples / self.sample_rate:.1f}s")

    def stretch(self, start_s: float, end_s: float) -> Floats32:
        """The samples that `blocks` gives for these times. What lies beyond the end is silent."""
        rate = self.sample_rate
        samples = np.zeros((max(round((end_s - start_s) * rate), 1), self.channels), np.float32)
        lead_s = start_s - _LEAD_S
        if self.format == "ogg":  # after a seek into the last page, times are wrong
            lead_s = min(lead_s, (self.stated_samples - _LONGEST_OGG_PAGE) / rate)
        if "adpcm" in self._codec:  # its seeks are guesses
            lead_s = 0
        decoding = Decoding(self.path, "audio")
        with closing(frames_from(decoding, self._zero_s, lead_s)) as frames:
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
    decoding = Decoding(path, "audio")
    try:
        with decoding.open() as file:
            stream, first = decoding.stream(file), next(decoding.frames(file), None)
            codec, length_s = stream.name, float((stream.duration or 0) * stream.time_base)
            name = "m4a" if "mp4" in file.format.name else file.format.name.partition(",")[0]
    except (av.FFmpegError, AttributeError) as error:
        raise InputError(
            f"{path}: this sound is truncated, damaged or of a format that is not supported. "
            "Copy it again, or convert it to WAV or FLAC."
        ) from error
    if first is None:
        raise InputError(f"{path}: it holds no sound. Record or copy it again.")
    rate, channels = first.sample_rate, first.layout.nb_channels
    return Sound(path, name, rate, channels, round(length_s * rate), codec, first.time or 0.0)


def _in_step(frames: Iterator[Any], lost: list[float]) -> Iterator[Any]:
    """With silence for the packets that are `lost` meanwhile, so that later times stay right."""
    filled = 0
    for frame in frames:
        if 1 <= (count := sum(lost[filled:]) * frame.sample_rate) < _MOST_LOST:
            silence = av.AudioFrame(frame.format, frame.layout, round(count))
            silence.sample_rate, silence.time_base = frame.sample_rate, frame.time_base
            for plane in silence.planes:
                plane.update(bytes(plane.buffer_size))
            yield silence
        filled = len(lost)
        yield frame
