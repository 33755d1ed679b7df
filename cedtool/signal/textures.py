"""What a recording is like around each frame: levels, band energies and random filters.

The mean of this description over a stretch of time is the stretch's texture. All scaling is fixed
when it is fitted, so a frame's description depends on its neighbourhood alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.core.plain_values import floats, ints
from cedtool.jit.kernels import kernel
from cedtool.signal.texture_channels import Channels, Rows, measured_frames

MOST_SCALES = 8

_FILTERS, _TAPS = 64, 9  # at each scale, where the taps are 2**scale frames apart
_SHARPNESS = 8.0  # a filter saturates an eighth of a standard deviation from its threshold
_QUIET = 0.01  # of the mean energy: added before the logarithm
_SAMPLED_PIECES, _PIECE = 64, 64
_SPAN = 12  # gaps between taps that a stretch must hold
_CHUNK = 2048


@dataclass(frozen=True, eq=False)
class Textures:
    """Each scale halves the frequency of the last, and has its own energies and filters."""

    channels: Channels
    energies: Floats  # scales x channels: the usual energy in each band
    inputs: Ints  # scales x filters x 2: the channels that a filter reads
    taps: Floats  # scales x filters x 2 x taps
    thresholds: Floats  # scales x filters
    usual: Floats  # the mean of each feature, which is subtracted

    @property
    def scales(self) -> int:
        return len(self.energies)

    def size(self, scales: int) -> int:
        """The number of features in the first `scales` scales; they come first."""
        count = self.channels.count
        return count + scales * (count + 1 + len(self.thresholds.T))

    def up_to(self, scales: int) -> Self:
        return replace(
            self,
            energies=self.energies[:scales],
            inputs=self.inputs[:scales],
            taps=self.taps[:scales],
            thresholds=self.thresholds[:scales],
            usual=self.usual[: self.size(scales)],
        )

    def chunks(self, start: int, end: int) -> list[tuple[int, int]]:
        """Frames `start` to `end` in the pieces that are quickest to describe."""
        step = max(_CHUNK, 4 * _margin(self.scales))
        return [(first, min(first + step, end)) for first in range(start, end, step)]

    def described(self, values: Rows, start: int, end: int) -> Floats32:
        """Features x frames. A feature is 0, its usual value, in missing frames and where it needs
        a missing value."""
        features = self._features(values, start, end)
        _centre(features, self.usual.astype(np.float32), measured_frames(values[start:end]))
        return features

    def _features(self, values: Rows, start: int, end: int) -> Floats32:
        count, margin = self.channels.count, _margin(self.scales)
        signal = self.channels.read(values, start - margin, end + margin)
        features = np.empty((self.size(self.scales), end - start), np.float32)
        features[:count] = signal[:, margin:-margin]
        for scale, (smooth, energy) in enumerate(_bands(signal, self.scales)):
            own = features[self.size(scale) : self.size(scale + 1)]
            energy = energy[:, margin:-margin]
            energy /= self.energies[scale, :, None].astype(np.float32)
            own[:count] = np.log(energy + _QUIET) / 2
            own[count] = np.log(_mean(energy) + _QUIET / 10) / 2
            filters = self.inputs[scale], self.taps[scale], self.thresholds[scale]
            _respond(smooth, *filters, 2**scale, 1.0, own[count + 1 :])
        return features

    @classmethod
    def from_plain(cls, stored: Any) -> Self:
        channels = Channels.from_plain(stored["channels"])
        energies = floats(stored, "energies", None, channels.count, low=1e-30)
        scales = len(energies)
        if scales > MOST_SCALES:
            raise ValueError("there are too many scales")
        thresholds = floats(stored, "thresholds", scales, None)
        inputs = ints(stored, "inputs", *thresholds.shape, 2, high=channels.count - 1)
        taps = floats(stored, "taps", *inputs.shape, _TAPS)
        textures = cls(channels, energies, inputs, taps, thresholds, np.zeros(0))
        return replace(textures, usual=floats(stored, "usual", textures.size(scales)))


def scales_within(length: float) -> int:
    """The number of scales whose filters fit well into a stretch of this many frames."""
    return int(np.clip(np.log2(length / _SPAN) + 1, 1, MOST_SCALES))


def fit_textures(
    recordings: Sequence[Floats], scales: int, rng: np.random.Generator | None = None
) -> Textures:
    """Draw the filters, and scale them to recordings of frames x columns, with NaN for gaps.

    Without a generator, the filters are the same whatever the recordings and the scales.
    """
    channels = Channels.fitted(recordings)
    pieces = _pieces(
        [channels.measured(one) for one in recordings], rng or np.random.default_rng(0)
    )
    drawn, rng = (scales, rng) if rng else (MOST_SCALES, np.random.default_rng(0))
    inputs = rng.integers(channels.count, size=(drawn, _FILTERS, 2))[:scales]
    taps = rng.normal(size=(drawn, _FILTERS, 2, _TAPS))[:scales]
    shares = [(rng.permutation(_FILTERS) + 0.5) / _FILTERS for _ in range(scales)]
    # The pieces lie end to end with their margins, so that one pass describes them all.
    margin = _margin(scales)
    signal = np.hstack(
        [channels.read(recordings[at], a - margin, b + margin) for at, a, b in pieces]
    )
    inside = np.concatenate([np.pad(np.ones(b - a, bool), margin) for _, a, b in pieces])

    taps -= taps.mean(axis=-1, keepdims=True)  # the level has features of its own
    taps[:, ::2, 1], inputs[:, ::2, 1] = 0, inputs[:, ::2, 0]  # half of them read one channel
    energies, thresholds = np.empty((scales, channels.count)), np.empty((scales, _FILTERS))
    for scale, (smooth, energy) in enumerate(_bands(signal, scales)):
        energies[scale] = _usual_square(energy[:, inside])
        responses = np.zeros((_FILTERS, len(inside) - 2 * margin), np.float32)
        _respond(
            smooth, inputs[scale], taps[scale], np.zeros(_FILTERS), 2**scale, np.inf, responses
        )
        responses = responses[:, inside[margin:-margin]]
        gains = _SHARPNESS / np.sqrt(_usual_square(responses**2))
        taps[scale] *= gains[:, None, None]
        thresholds[scale] = gains * _quantiles(responses, shares[scale])
    textures = Textures(channels, energies, inputs, taps, thresholds, np.zeros(0))
    features = np.hstack([textures._features(recordings[at], a, b) for at, a, b in pieces])
    return replace(textures, usual=np.nan_to_num(_mean(features.T)).astype(np.float64))


def _pieces(measured: Sequence[Bools], rng: np.random.Generator) -> list[tuple[int, int, int]]:
    """Short stretches spread over the measured time: recording, start and end."""
    pieces = [
        (at, int(piece) * _PIECE, (int(piece) + 1) * _PIECE)
        for at, own in enumerate(measured)
        for piece in np.unique(np.flatnonzero(own) // _PIECE)
    ]
    shares = np.array_split(np.arange(len(pieces)), min(len(pieces), _SAMPLED_PIECES))
    return [pieces[rng.choice(share)] for share in shares]


def _margin(scales: int) -> int:
    """How many frames to either side a description reads."""
    return int((_TAPS // 2 + 1) * 2 ** (scales - 1))


def _bands(signal: Floats32, scales: int) -> Iterator[tuple[Floats32, Floats32]]:
    """At each scale the smoothed signal, and the energy that smoothing it once more takes out."""
    for scale in range(scales):
        gap, smoother = 2**scale, np.full_like(signal, np.nan)
        before, here, after = signal[:, : -2 * gap], signal[:, gap:-gap], signal[:, 2 * gap :]
        between = (before + after) / 2
        detail = np.full_like(signal, np.nan)
        detail[:, gap:-gap] = (here - between) / 2
        # A gap closes once the scale spans it.
        smoother[:, gap:-gap] = np.where(
            np.isnan(here), between, here - np.where(np.isnan(between), 0, detail[:, gap:-gap])
        )
        yield signal, detail**2
        signal = smoother


def _mean(rows: Floats32) -> Floats32:
    """Over the rows that have a value."""
    known = ~np.isnan(rows)
    with np.errstate(invalid="ignore"):
        return np.asarray(
            np.where(known, rows, 0).sum(axis=0) / known.sum(axis=0, dtype=np.float32)
        )


def _quantiles(rows: Floats32, shares: Floats | float) -> Floats32:
    """Of each row's known values; 0 if it has none."""
    ranks = (shares * (~np.isnan(rows)).sum(axis=1)).astype(int)
    return np.asarray(np.nan_to_num(np.sort(rows, axis=1)[np.arange(len(rows)), ranks]))


def _usual_square(squares: Floats32) -> Floats:
    """The mean of each row without its rare peaks, unless they are all that it has."""
    capped = _mean(np.minimum(squares, _quantiles(squares, 0.98)[:, None]).T)
    usual = np.where(capped > 1e-12, capped, _mean(squares.T))
    return np.where(usual > 1e-12, usual, 1.0).astype(np.float64)


@kernel(vector_math=True)
def _respond(
    signal: Floats32,
    inputs: Ints,
    taps: Floats,
    thresholds: Floats,
    gap: int,
    limit: float,
    out: Floats32,
) -> None:
    """Each filter's response above its threshold, within `limit`, for the middle of the signal."""
    frames, high = out.shape[1], np.float32(limit)
    first = (signal.shape[1] - frames) // 2 - _TAPS // 2 * gap
    for row in range(taps.shape[0]):
        total = out[row]
        for frame in range(frames):
            total[frame] = -thresholds[row]
        for side in range(taps.shape[1]):
            for tap in range(0, _TAPS, 3):  # three at a time, which spares loads and stores
                u, v, w = taps[row, side, tap], taps[row, side, tap + 1], taps[row, side, tap + 2]
                if side == 0 or u != 0:
                    a = signal[inputs[row, side], first + tap * gap :]
                    b, c = a[gap:], a[2 * gap :]
                    for frame in range(frames):
                        total[frame] += (
                            np.float32(u) * a[frame]
                            + np.float32(v) * b[frame]
                            + np.float32(w) * c[frame]
                        )
        for frame in range(frames):
            value = total[frame]
            total[frame] = high if value > high else -high if value < -high else value


@kernel()
def _centre(features: Floats32, usual: Floats32, measured: Bools) -> None:
    for row in range(features.shape[0]):
        own, middle = features[row], usual[row]
        for frame in range(len(own)):
            value = own[frame] - middle
            own[frame] = value if measured[frame] and not np.isnan(value) else np.float32(0)
