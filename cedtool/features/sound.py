"""Sound as the logarithm of its energy in mel bands, 200 times a second."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cedtool.core.arrays import Floats
from cedtool.core.errors import InputError

BANDS = 32
UNIT = "dB"

_HOP_S = 0.005  # six frames for a syllable of 30 ms
_WINDOW_S = 0.02  # two periods of a low voice, so that single pulses do not show
_LOWEST_HZ = 50.0  # below it are hum and the recorder's offset
_LOWEST_RATE = 2000  # with fewer samples a second, a window has too few to fill the bands
_SILENCE = 1e-10  # -100 dB of full scale, so that digital silence has a logarithm
_FRAMES_AT_ONCE = 1024


@dataclass(frozen=True)
class Bands:
    """The analysis of sound that has `sample_rate` samples a second.

    Frame k stands for samples [k * hop, (k + 1) * hop), and its window is centred on them.
    """

    sample_rate: float

    def __post_init__(self) -> None:
        if not _LOWEST_RATE <= self.sample_rate < np.inf:
            raise InputError(
                f"{self.sample_rate:g} samples a second are too few for sound, which needs "
                f"{_LOWEST_RATE}. Give such a signal as a table."
            )

    @property
    def hop(self) -> int:
        return round(_HOP_S * self.sample_rate)

    @property
    def fps(self) -> float:
        return self.sample_rate / self.hop

    @property
    def edges_hz(self) -> Floats:
        """Band k rises from edge k, peaks at edge k + 1 and ends at edge k + 2."""
        low, high = np.log1p(np.array([_LOWEST_HZ, self.sample_rate / 2]) / 700)
        return np.asarray(700 * np.expm1(np.linspace(low, high, BANDS + 2)))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(f"band_{hz:.0f}_hz" for hz in self.edges_hz[1:-1])

    def energies(self, blocks: Iterable[Floats]) -> Floats:
        """Frames x bands, in dB of full scale. How the sound is cut into blocks does not matter.

        A block is samples, or samples x channels, from -1 to 1. The channels' energies are
        averaged, since their samples may cancel. Samples after the last whole frame make no frame.
        """
        margin = round((_WINDOW_S * self.sample_rate - self.hop) / 2)
        taper = np.hanning(self.hop + 2 * margin + 2)[1:-1]
        size = 1 << (len(taper) - 1).bit_length()
        hz = np.fft.rfftfreq(size, 1 / self.sample_rate)
        triangles = sliding_window_view(self.edges_hz, 3)
        filters = np.column_stack([np.interp(hz, edges, [0, 1, 0]) for edges in triangles])
        filters *= 2 / (size * (taper**2).sum())  # the bands then add up to the mean square
        parts = [np.empty((0, BANDS))]
        for windows in _windows(blocks, self.hop, margin):
            spectra = np.fft.rfft(windows * taper, size)
            power = (spectra.real**2 + spectra.imag**2).mean(axis=1)
            parts.append(10 * np.log10(power @ filters + _SILENCE))
        return np.vstack(parts)


def _windows(blocks: Iterable[Floats], hop: int, margin: int) -> Iterator[Floats]:
    """Batches of frames x channels x samples: each frame with `margin` samples on both sides."""
    width, held = hop + 2 * margin, None
    for block in _padded(blocks, margin):
        held = block if held is None else np.vstack([held, block])
        if len(held) >= width:
            windows = sliding_window_view(held, width, axis=0)[::hop]
            for first in range(0, len(windows), _FRAMES_AT_ONCE):
                yield windows[first : first + _FRAMES_AT_ONCE]
            held = held[len(windows) * hop :]


def _padded(blocks: Iterable[Floats], margin: int) -> Iterator[Floats]:
    """The blocks as samples x channels, between two silences."""
    silence = None
    for block in blocks:
        samples = np.asarray(block, float)
        samples = samples[:, None] if samples.ndim == 1 else samples
        if silence is None:
            silence = np.zeros((margin, samples.shape[1]))
            yield silence
        yield samples
    if silence is not None:
        yield silence
