"""Sound as how far it rises above the recording's own noise floor, in mel bands.

A range of frequencies settles the whole analysis, and the names of the columns hold that range.
So whatever stores columns, such as a codebook or a model, says how to read further sound.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cedtool.core.arrays import Floats, Floats32, runs_of
from cedtool.core.frequencies import FIXED_BANDS, describe_band, parse_band

UNIT = "dB"
LOWEST_HZ = 50  # below it are hum and the recorder's offset
LOWEST_RATE = 2000  # samples a second
ULTRASOUND_HZ = 15_000  # a range that begins here or higher is one of ultrasonic calls

_MOST_BANDS = 24  # from 16 to 64, birdsong, mouse calls and drums were told apart equally well
_MEL_KNEE_HZ = 700
_STEPS_S = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)
_STEP_AT_1_HZ = 0.6  # over the root of the top frequency: 2 ms for mice, 5 for birds, 10 for breath
_STEPS_PER_WINDOW = 3
_FLOOR_SHARE = 0.3  # of the frames; dense song leaves about this many quiet
_NOISE_SIGMAS = 3.0  # from the mean of noise to the knee, above which values grow as dB do
_LONGEST_SILENCE = 20  # frames that one run of digital silence counts for, so padding is no floor
_FLOOR_FRAMES = 50_000
_DEEPEST_FLOOR = 1e-8  # of the loudest band; lower is an encoder's or a filter's residue
_LOUDEST_RUSTLE = 30.0  # times the floor; a broad sound that is louder, such as a bat's, remains
_SILENCE = 1e-10  # -100 dB of full scale
_SAMPLES_AT_ONCE = 1 << 17
_FRAMES_AT_ONCE = 4096
_COLUMN = re.compile(r"band_(\d+)(?:_(\d+))?_hz")


@dataclass(frozen=True)
class Bands:
    """`count` triangles, evenly spaced in mel. Frame k is centred on (k + 0.5) * `step_s`."""

    low_hz: float
    high_hz: float
    count: int
    step_s: float
    window_s: float

    @staticmethod
    def over(low_hz: float, high_hz: float) -> "Bands":
        """Higher sounds change faster, and get a shorter step and window."""
        step_s = min(_STEPS_S, key=lambda one: abs(math.log(one * high_hz**0.5 / _STEP_AT_1_HZ)))
        window_s, knee = _STEPS_PER_WINDOW * step_s, _MEL_KNEE_HZ + low_hz
        resolved = 1.5 * window_s * knee * math.log((_MEL_KNEE_HZ + high_hz) / knee)
        return Bands(low_hz, high_hz, min(max(int(resolved), 1), _MOST_BANDS), step_s, window_s)

    @staticmethod
    def named(band: str, rate: float) -> "Bands":
        """Those that `--band` names, for a sound of `rate` samples a second."""
        if (limits := parse_band(band, "--band")) is not None:
            return Bands.over(*limits)
        hop = round(0.005 * rate)
        width = hop + 2 * round((0.02 * rate - hop) / 2)
        return _FixedBands(LOWEST_HZ, rate / 2, 32, hop / rate, width / rate)

    @property
    def fps(self) -> float:
        return 1 / self.step_s

    @property
    def edges_hz(self) -> Floats:
        """Band k rises from edge k, peaks at edge k + 1 and ends at edge k + 2."""
        low, high = np.log1p(np.array([self.low_hz, self.high_hz]) / _MEL_KNEE_HZ)
        return np.asarray(_MEL_KNEE_HZ * np.expm1(np.linspace(low, high, self.count + 2)))

    @property
    def columns(self) -> tuple[str, ...]:
        edges = self.edges_hz
        return tuple(f"band_{edges[k]:.0f}_{edges[k + 2]:.0f}_hz" for k in range(self.count))

    def frames_in(self, samples: int, rate: float) -> int:
        return int(samples / (rate * self.step_s) + 1e-6)

    def features(self, blocks: Iterable[Floats32], rate: float) -> Floats:
        """Frames x bands: 0 at the floor, and in dB above the loudest noise for a clear sound.

        A block is samples x channels, from -1 to 1. How the sound is cut up does not matter.
        """
        return self.rises(self.powers(blocks, rate))

    def powers(self, blocks: Iterable[Floats32], rate: float) -> Floats32:
        """Frames x bands, which add up to the mean square of the samples."""
        filters = self._filters(rate)
        heard = np.flatnonzero(filters.any(axis=1))
        own = slice(heard.min(initial=len(filters)), heard.max(initial=0) + 1)
        powers = bytearray()  # it grows in place, where joining parts would hold them twice
        for spectra in self.spectra(blocks, rate):
            powers += (spectra[:, own] @ filters[own]).data
        return np.frombuffer(powers, np.float32).reshape(-1, self.count)

    def rises(self, powers: Floats32) -> Floats:
        """The `features` of one recording's `powers`."""
        floor, knee = floor_of(powers), self._noise_peaks()
        values = np.empty(powers.shape)
        for first in range(0, len(powers), _FRAMES_AT_ONCE):
            own = powers[first : first + _FRAMES_AT_ONCE] / floor
            own /= rustle_in(own, self)
            own = (np.maximum(own, 1) ** 2 + knee**2) / (1 + knee**2)
            values[first : first + len(own)] = 5 * np.log10(own)
        return values

    def spectra(self, blocks: Iterable[Floats32], rate: float) -> Iterator[Floats32]:
        """Batches of frames x frequencies. Channels add their power, since samples may cancel."""
        from scipy.fft import rfft

        width, size = round(self.window_s * rate), self._size(rate)
        taper = np.hanning(width + 2)[1:-1]
        taper = (taper * np.sqrt(2 / (size * (taper**2).sum()))).astype(np.float32)
        for windows in self._windows(blocks, rate, width):
            windows *= taper
            power = np.abs(rfft(windows, size)) ** 2
            yield power[:, 0] if power.shape[1] == 1 else power.mean(axis=1)

    def frequencies_hz(self, rate: float) -> Floats:
        """Those of the `spectra`."""
        return np.asarray(np.fft.rfftfreq(self._size(rate), 1 / rate), float)

    def _size(self, rate: float) -> int:
        from scipy.fft import next_fast_len

        return int(next_fast_len(round(self.window_s * rate), real=True))

    def _filters(self, rate: float) -> Floats32:
        """Frequencies x bands. A band reaches at least to the next frequency on both sides."""
        hz, edges = self.frequencies_hz(rate)[:, None], self.edges_hz
        widths = np.diff(edges).clip(hz[1])
        sides = np.maximum((edges[1:-1] - hz) / widths[:-1], (hz - edges[1:-1]) / widths[1:])
        return np.asarray((1 - sides).clip(0), np.float32)

    def _noise_peaks(self) -> Floats32:
        """How many times its floor the power of steady noise seldom exceeds, in each band.

        That power is chi-squared, so its cube root is about normal (Wilson and Hilferty 1931).
        """
        independent = (np.diff(self.edges_hz)[1:] * self.window_s * 0.8).clip(1)
        spread = 1 / (3 * np.sqrt(independent))
        floor = 1 - spread**2 + NormalDist().inv_cdf(_FLOOR_SHARE) * spread
        return np.asarray(((1 - spread**2 + _NOISE_SIGMAS * spread) / floor) ** 3, np.float32)

    def _windows(self, blocks: Iterable[Floats32], rate: float, width: int) -> Iterator[Floats32]:
        """Batches of frames x channels x samples. Beyond the ends of the sound is silence."""
        done, start, samples = 0, -width, 0  # frames; the first sample that is held; all so far
        held: list[Floats32] = []

        def taken(frames: int) -> Iterator[Floats32]:
            nonlocal done, start, held
            sound, hop = np.vstack(held), rate * self.step_s
            firsts = np.rint((np.arange(done, frames + 1) + 0.5) * hop - width / 2).astype(int)
            windows, most = sliding_window_view(sound, width, axis=0), _SAMPLES_AT_ONCE // width + 1
            for first in range(0, frames - done, most):
                yield windows[firsts[:-1][first : first + most] - start]
            done, start, held = frames, firsts[-1], [sound[firsts[-1] - start :]]

        for block in blocks:
            held = held or [np.zeros((width, block.shape[1]), np.float32)]
            held.append(block)
            samples += len(block)
            if samples - start > _SAMPLES_AT_ONCE + 4 * width:
                yield from taken(self.frames_in(samples - width, rate))
        if held:
            held.append(np.zeros((width, held[0].shape[1]), np.float32))
            yield from taken(self.frames_in(samples, rate))


class _FixedBands(Bands):
    """The features of codebooks and models from release 0.2: dB of full scale, with no floor."""

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(f"band_{hz:.0f}_hz" for hz in self.edges_hz[1:-1])

    def rises(self, powers: Floats32) -> Floats:
        return np.asarray(10 * np.log10(powers + _SILENCE), float)

    def _size(self, rate: float) -> int:
        return 1 << (round(self.window_s * rate) - 1).bit_length()

    def _filters(self, rate: float) -> Floats32:
        hz, triangles = self.frequencies_hz(rate), sliding_window_view(self.edges_hz, 3)
        return np.array([np.interp(hz, edges, [0, 1, 0]) for edges in triangles], np.float32).T


def floor_of(powers: Floats32) -> Floats32:
    """The power that each column has in the quiet frames of a recording."""
    counted = powers.max(axis=1) > 0
    for first, end in runs_of(~counted):
        counted[first : min(first + _LONGEST_SILENCE, end)] = True
    frames = np.flatnonzero(counted)
    some = np.sort(powers[frames[:: len(frames) // _FLOOR_FRAMES + 1]].T)
    floor = some[:, int(_FLOOR_SHARE * some.shape[1])] if len(frames) else some.sum(axis=1)
    return np.asarray(floor.clip(max(_DEEPEST_FLOOR * powers.max(initial=0), 1e-30)))


def rustle_in(rises: Floats32, bands: Bands) -> Floats32 | float:
    """By how much bedding and claws lift each frame of ultrasound, at all frequencies at once."""
    if bands.low_hz < ULTRASOUND_HZ:
        return 1.0
    return np.sort(rises)[:, rises.shape[1] // 2, None].clip(1, _LOUDEST_RUSTLE)


def band_of(columns: Sequence[str]) -> str | None:
    """The `--band` that gives these columns. None if they are not all of a sound's."""
    found = [match for name in columns if (match := _COLUMN.fullmatch(name))]
    if not found or len(found) < len(columns):
        return None
    if not all(one[2] for one in found):
        return FIXED_BANDS
    ends = min(int(one[1]) for one in found), max(int(one[2]) for one in found)
    is_whole = ends[0] < ends[1] and set(columns) <= set(Bands.over(*ends).columns)
    return describe_band(*ends) if is_whole else None
