"""Stretches of sound: as MP3 to hear, and as a spectrogram to see."""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cedtool.features.pictures import Picture
from cedtool.io.media.sound import open_sound

BANDS = 128  # the rows of a spectrogram
CLICK_S = 0.1  # from the start of an MP3 to its click, and from there to its sound

_RANGE_DB, _SILENCE_DB = (30, 80), -200
_HEARD_RATE, _BITS_PER_SECOND = 44_100, 80_000
_WINDOW_S = (0.002, 0.032)
_COLUMNS_AT_ONCE = 2048
_STRIP_COLUMNS, _MOST_STRIPS = 4096, 120  # a picture of 63 million pixels


class Stretch(NamedTuple):
    """One channel: the mean of the file's."""

    samples: Any
    rate: int


def read_stretch(path: Path, start_s: float, end_s: float) -> Stretch:
    """Decoded as for a search, so that the times agree. What lies beyond the end is silent."""
    sound = open_sound(path)
    return Stretch(sound.stretch(start_s, end_s).mean(axis=1), sound.sample_rate)


def mp3_of(stretch: Stretch, gain: float) -> bytes:
    """It opens with a click, as browsers disagree by some milliseconds on where an MP3 begins."""
    silence = np.zeros(round(CLICK_S * stretch.rate), np.float32)
    click, pulse = silence.copy(), np.hanning(max(round(stretch.rate / 4000), 3))
    click[: len(pulse)] = pulse / 2
    samples = np.concatenate([silence, click, gain * stretch.samples, silence])
    frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
    frame.sample_rate, file = stretch.rate, io.BytesIO()
    with av.open(file, "w", "mp3") as sound:
        stream: Any = sound.add_stream("mp3", _HEARD_RATE, layout="mono")
        stream.codec_context.bit_rate = _BITS_PER_SECOND
        sound.mux(stream.encode(frame))
        sound.mux(stream.encode())
    return file.getvalue()


def levels_of(stretch: Stretch, columns: int, event_s: float) -> Any:
    """Decibels in bands x columns, the highest band first. The window suits events of `event_s`."""
    samples, rate = stretch
    size = 2 * max(round(float(np.clip(event_s / 16, *_WINDOW_S)) * rate / 2), 8)
    # Where columns are further apart than a window is long, several windows make one column.
    per_column = math.ceil(len(samples) / columns / size)
    count, pooled = columns * per_column, math.ceil(size / 2 / BANDS)
    middles = ((np.arange(count) + 0.5) * len(samples) / count).astype(np.int64)
    windows = sliding_window_view(np.pad(samples - samples.mean(), size // 2), size)
    taper, parts = np.hanning(size).astype(np.float32), []
    for first in range(0, count, step := per_column * max(_COLUMNS_AT_ONCE // per_column, 1)):
        spectra = np.fft.rfft(windows[middles[first : first + step]] * taper, 2 * BANDS * pooled)
        power = np.abs(spectra[:, :-1]) ** 2
        parts.append(power.reshape(-1, per_column, BANDS, pooled).mean(axis=(1, 3)))
    return 10 * np.log10(np.vstack(parts).T[::-1] + 10 ** (_SILENCE_DB / 10))


def shaded(levels: Sequence[Any]) -> list[Picture]:
    """On one scale: black for the background, which is the lower quartile, to yellow at most."""
    if not levels:
        return []
    loudest = max(own.max() for own in levels)
    background = np.quantile(np.hstack([own[:, ::4] for own in levels]), 0.25)
    floor = max(loudest - np.clip(loudest - background, *_RANGE_DB), _SILENCE_DB)
    span = max(loudest - floor, _RANGE_DB[0])
    shades = ((255 * (own - floor) / span).clip(0, 255).astype(np.uint8) for own in levels)
    return [np.asarray(cv2.applyColorMap(own, cv2.COLORMAP_INFERNO)) for own in shades]


def columns_for(length_s: float, event_s: float) -> int:
    """About 200 for an event, but none closer than a millisecond."""
    return int(np.clip(length_s / max(event_s / 200, 0.001), 2, _STRIP_COLUMNS * _MOST_STRIPS))


def jpeg_of(spectrogram: Picture) -> bytes:
    """A long one is cut into strips, one below another, as browsers limit a picture's width."""
    width = min(spectrogram.shape[1], _STRIP_COLUMNS)
    whole = np.pad(spectrogram, [(0, 0), (0, -spectrogram.shape[1] % width), (0, 0)])
    strips = np.vstack(np.hsplit(whole, whole.shape[1] // width))
    return cv2.imencode(".jpg", strips, [cv2.IMWRITE_JPEG_QUALITY, 60])[1].tobytes()
