"""One person's channels, cleared of what two people may share without any synchrony.

Ranks remove gain and outliers. Then go the session's trend and its phases, and any rhythm that
never varies, such as a video's key frames. Last the spectrum is flattened (prewhitening), so that
slow changes, of which a session holds few, do not drown the many fast ones.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.signal.axes import principal_axes
from cedtool.synchrony.freezes import sudden_stops

Spectrum = NDArray[np.complex64]

_COMPONENTS = 3
_STRAIGHT = 0.01  # two changes that differ by less than this share lie on one line
_BLOCKS_PER_TREND = 60  # steps are sought in the means of blocks: 2 s each, by default
_SHORTEST_PHASE = 5  # blocks
_TAPER = 0.05  # of the session at each end; without it a steady rhythm leaks into all frequencies
_SMOOTHED_BINS = 31  # enough to know the spectrum's level within a fifth
# A line is a peak of this many times the median power around it, with its slopes. Noise never
# gets that high, and passes the height of a slope in one bin of four.
_LINE, _LINE_SLOPE = 40.0, 2.0


@dataclass(frozen=True, eq=False)
class Signal:
    """`spectrum` is of the cleared signal, which is 0 where missing. `gains` flattened it."""

    name: str
    spectrum: Spectrum
    gains: Floats32
    phases: int


@dataclass(frozen=True, eq=False)
class PersonSignals:
    """The `channels` that vary, their principal `components`, and how fast they change."""

    channels: list[Signal]
    components: list[Signal]
    movement: list[Signal]  # one, or none if it never varies
    observed: Bools


@dataclass(frozen=True, eq=False)
class Recorded:
    """A person as recorded, or with their sudden stops as gaps, for pairs whose video froze.

    All stops go: to drop only the stillness that both share would itself correlate them.
    """

    values: Floats
    settings: tuple[tuple[str, ...], int, int]
    stops: Ints
    whole: PersonSignals

    @classmethod
    def of(cls, values: Floats, columns: tuple[str, ...], trend: int, padded: int) -> "Recorded":
        stops = sudden_stops(_speed(np.diff(values, axis=0, prepend=np.nan)))
        settings = columns, trend, padded
        return cls(values, settings, stops, _person_of(values, *settings))

    @cached_property
    def without_stops(self) -> PersonSignals:
        values = self.values.copy()
        for start, end in self.stops.tolist():
            values[start:end] = np.nan
        return _person_of(values, *self.settings)


def _person_of(values: Floats, columns: tuple[str, ...], trend: int, padded: int) -> PersonSignals:
    """Changes slower than `trend` frames are removed. Spectra are of `padded` frames."""

    def signals(named: dict[str, Floats]) -> list[Signal]:
        varied = {name: own for name, own in named.items() if _varies(own)}
        return [Signal(name, *_whitened(own, trend, padded)) for name, own in varied.items()]

    kept = [index for index, own in enumerate(values.T) if _varies(own)]
    values = values[:, kept]
    present = ~np.isnan(values)
    observed = np.asarray(present.any(axis=1))
    ranks = {columns[index]: _ranks(own) for index, own in zip(kept, values.T, strict=True)}
    channels = signals(ranks)
    if not channels:
        return PersonSignals([], [], [], observed)
    components = channels
    if len(channels) > 1:
        centred = np.nan_to_num(np.array(list(ranks.values())) - 0.5)
        axes = principal_axes(centred.T, _COMPONENTS)[1].T
        scores = np.where(observed, axes @ centred, np.nan)
        components = signals({f"component {at + 1}": _ranks(own) for at, own in enumerate(scores)})
    movement = signals({"movement": _ranks(_speed(_measured_changes(values)))})
    return PersonSignals(channels, components, movement, observed)


def _varies(values: Floats) -> bool:
    return bool(np.fmax.reduce(values) > np.fmin.reduce(values))


def _speed(changes: Floats) -> Floats:
    """The mean of the channels' changes from frame to frame, each in units of its usual one."""
    present = ~np.isnan(changes)
    changes = np.where(present, np.abs(changes), 0)
    with np.errstate(invalid="ignore"):
        usual = changes.sum(axis=0) / present.sum(axis=0)
        present &= usual > 0
        speed = (changes / np.where(usual > 0, usual, np.inf)).sum(axis=1) / present.sum(axis=1)
    return np.asarray(speed.round(9))  # rounding errors must not get ranks of their own


def _measured_changes(values: Floats) -> Floats:
    """A gap that was bridged when reading is a straight line, and would pass for a shared calm."""
    changes = np.diff(values, axis=0, prepend=np.nan)
    is_straight = np.abs(np.diff(changes, axis=0)) < _STRAIGHT * np.abs(changes[1:])
    changes[1:][is_straight] = changes[:-1][is_straight] = np.nan
    return changes


def _ranks(values: Floats) -> Floats:
    """From 0 to 1, equal for equal values."""
    present = ~np.isnan(values)
    _, places, counts = np.unique(values[present], return_inverse=True, return_counts=True)
    ranks = np.full(len(values), np.nan)
    ranks[present] = ((counts.cumsum() - counts / 2) / max(len(places), 1))[places]
    return ranks


def _whitened(values: Floats, trend: int, padded: int) -> tuple[Spectrum, Floats32, int]:
    frames, missing = len(values), np.isnan(values)
    if missing.any():  # bridged while filtering, as the edges of a gap would be sharp changes
        present = np.flatnonzero(~missing)
        values = np.interp(np.arange(frames), present, values[present])
    values, phases = _without_steps(values, max(trend // _BLOCKS_PER_TREND, 1))
    values -= _smoothed(values, min(trend, frames))
    # Quiet minutes count as much as lively ones, but stillness is not blown up to movement.
    values /= np.sqrt(
        _smoothed(values**2, max(min(trend, frames) // 4, 1)) + 0.01 * values.var() + 1e-12
    )
    ramp = np.sin(np.linspace(0, np.pi / 2, int(_TAPER * frames) + 1)) ** 2
    values[: len(ramp)] *= ramp
    values[-len(ramp) :] *= ramp[::-1]

    spectrum = fft.rfft(values, padded)
    power = spectrum.real**2 + spectrum.imag**2
    usual = ndimage.median_filter(power, 2 * _SMOOTHED_BINS + 1)
    peaks, count = ndimage.label(ndimage.maximum_filter1d(power > _LINE_SLOPE * usual, 3))
    is_line = np.bincount(peaks, power > _LINE * usual, count + 1) > 0
    kept = ~is_line[peaks]
    level = _smoothed(np.where(kept, power, usual), _SMOOTHED_BINS)
    gains = (kept / np.sqrt(level.clip(1e-12 * power.max() + 1e-12))).astype(np.float32)

    cleared = fft.irfft((spectrum * gains).astype(np.complex64), padded)[:frames]
    cleared[missing] = 0
    return fft.rfft(cleared, padded), gains, phases


def _smoothed(values: Floats, width: int) -> Floats:
    """Under a triangle that reaches `width` to each side."""
    return np.asarray(ndimage.uniform_filter1d(ndimage.uniform_filter1d(values, width), width))


def _without_steps(values: Floats, block: int) -> tuple[Floats, int]:
    """`values` less the mean of each phase, such as a rest or a task, and how many there are."""
    means = values[: len(values) // block * block].reshape(-1, block).mean(axis=1)
    edges = _phase_edges(means) if len(means) >= 2 * _SHORTEST_PHASE else []
    cuts = [0, len(values)]
    for start, edge, end in zip(edges, edges[1:], edges[2:], strict=False):
        near = values[(edge - 2) * block : (edge + 2) * block]
        misfit = (near - means[start:edge].mean()) ** 2 - (near - means[edge:end].mean()) ** 2
        cuts.insert(-1, (edge - 2) * block + 1 + int(misfit.cumsum().argmin()))
    phases = [values[start:end] - values[start:end].mean() for start, end in pairwise(cuts)]
    return np.concatenate(phases), len(phases)


def _phase_edges(means: Floats) -> list[int]:
    """Change points, by merging neighbouring blocks until every step passes Schwarz's criterion.

    The noise is that left within the phases. It counts for more the slower it is, or a person's
    own spells of rest and movement would pass for phases.
    """
    sums, edges = np.append(0, means.cumsum()), np.arange(len(means) + 1)
    noise = (np.median(np.abs(np.diff(means))) / 0.954) ** 2 + 1e-12  # a normal one's variance
    while len(edges) > 2:
        lengths = edges[1:] - edges[:-1]  # `np.diff` takes several times as long on so few
        levels = (sums[edges[1:]] - sums[edges[:-1]]) / lengths
        gains = (levels[1:] - levels[:-1]) ** 2 / (1 / lengths[1:] + 1 / lengths[:-1])
        is_weak = gains < 2 * np.log(len(means)) * noise
        if not is_weak.any():
            is_weak = np.minimum(lengths[1:], lengths[:-1]) < _SHORTEST_PHASE
        if is_weak.any():
            rivals = np.concatenate([[np.inf], np.where(is_weak, gains, np.inf), [np.inf]])
            is_weakest = is_weak & (gains <= rivals[:-2]) & (gains < rivals[2:])
            edges = edges[np.concatenate([[True], ~is_weakest, [True]])]
            continue
        rest = means - levels.repeat(lengths)
        memory = np.clip(rest[1:] @ rest[:-1] / (rest @ rest + 1e-12), 0, 0.99)
        # Squared, as movement has a longer memory than its first autocorrelation tells.
        slow_noise = rest.var() * ((1 + memory) / (1 - memory)) ** 2
        if slow_noise <= noise:
            break
        noise = slow_noise
    return list(edges.tolist())
