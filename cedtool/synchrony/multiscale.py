"""The default measure: lagged correlation of two people's cleared signals, at several time scales.

Each correlation is divided by its standard error, which is largest where both people are lively
at once. The score is a soft maximum of these z values over signals, time scales and lags: the
mean likelihood ratio of a weak coupling against none. Surrogates keep the amplitudes of the cross
spectrum and draw its phases, and get the same score.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.synchrony import freezes
from cedtool.synchrony.coupling import (
    SIGNIFICANT,
    Coupling,
    Profile,
    Windows,
    effect_size_of,
    p_value_of,
    shared_columns,
)
from cedtool.synchrony.shared_causes import CrossSpectrum, cross_spectrum
from cedtool.synchrony.signals import PersonSignals, Recorded, Signal, Spectrum

_FEWEST_SCALES = 6  # each twice the last
_FINEST_S = 0.16  # the finest scale is at most this, about the time of a nod
_BAND_RATIO = 3  # a scale leaves out what is this much slower; the slowest leaves out nothing
_SCALES_PER_SESSION = 30  # a scale that fits fewer times cannot be judged
_SHRINKAGE = 0.5  # of z squared, for a coupling that is expected to be as large as its error
_CLEAR_DROP = 3.84  # of z squared from the best lag to lag 0: chi-squared at 95%


class Link(NamedTuple):
    """Pairs of signals whose correlations are pooled, and their share of the prior weight."""

    name: str
    pairs: list[tuple[Signal, Signal]]
    weight: float
    is_of_changes: bool = False  # then a flicker lasts one frame longer


class Scale(NamedTuple):
    """A band of changes that take about `width` frames. It needs a value every `step` frames."""

    width: int
    step: int
    places: Ints  # the lags within reach, in steps
    prior: Floats32
    gains: Floats32  # the square root of its spectrum, for each of the two signals


class LinkScan(NamedTuple):
    """One link at one scale. `evidence` and `peak` have the real pair, and then each surrogate."""

    evidence: Floats  # the logarithm of the mean likelihood ratio over lags
    peak: Floats  # the largest absolute correlation
    errors: Floats  # the standard error of the correlation at each lag
    usual_error: float
    norm: float  # turns a sum of products into a correlation


def scale_widths(max_lag: int, fps: float) -> list[int]:
    """From a small part of `max_lag` up to about all of it, in frames."""
    finest = max(round(min(max_lag / 2 ** (_FEWEST_SCALES - 1), _FINEST_S * fps)), 1)
    count = max(round(np.log2(max(max_lag, 1) / finest)) + 1, _FEWEST_SCALES)
    return [finest << doublings for doublings in range(count)]


@dataclass(frozen=True)
class Multiscale:
    """All lengths are in frames. Shared noise that lasts up to `flicker` does not count."""

    max_lag: int
    windows: Windows
    widths: list[int]
    trend: int
    flicker: int
    surrogates: int
    seed: int

    def prepared(self, values: Floats, columns: tuple[str, ...]) -> Recorded:
        return Recorded.of(values, columns, self.trend, self._padded(len(values)))

    def coupling(self, first: Recorded, second: Recorded, is_tested: bool) -> Coupling:
        if self.flicker and freezes.are_shared(first.stops, second.stops, len(first.values)):
            return self._coupling(first.without_stops, second.without_stops, is_tested)
        return self._coupling(first.whole, second.whole, is_tested)

    @property
    def _stride(self) -> int:
        """The shift from one surrogate to the next, so that their ranges of lags are apart."""
        return -(-(2 * self.max_lag + 1) // self.widths[-1]) * self.widths[-1]

    def _padded(self, frames: int) -> int:
        strides = -(-(frames + self.max_lag) // (2 * self._stride))
        return 2 * self._stride * int(fft.next_fast_len(strides, real=True))

    def _scales(self, frames: int) -> list[Scale]:
        padded, scales = self._padded(frames), []
        fitting = [width for width in self.widths if width * _SCALES_PER_SESSION <= frames]
        for width in (widths := fitting or self.widths[:1]):
            step = min(width, self.widths[-2])
            places = np.arange(-(self.max_lag // step), self.max_lag // step + 1)
            prior = 1 / (np.abs(places) * step + width)  # each doubling of the lag is as likely
            if 2 * width < self.flicker and width < widths[-1]:
                # Here the removal of flicker leaves the real pair nothing to set against chance.
                prior[np.abs(places) * step < self.flicker] = 0
                if not prior.any():
                    continue
            angles = 2 * np.pi * np.arange(padded // step // 2 + 1) / padded
            passed = np.exp(-((angles * width) ** 2) / 2)
            if width < widths[-1]:  # taking turns slowly must not cancel quick movements together
                passed -= np.exp(-((angles * width * _BAND_RATIO) ** 2) / 2)
            gains = np.sqrt(passed).astype(np.float32)
            scales.append(Scale(width, step, places, (prior / prior.sum()).astype("f"), gains))
        return scales

    def _coupling(self, first: PersonSignals, second: PersonSignals, is_tested: bool) -> Coupling:
        surrogates = self.surrogates if is_tested else 0
        links, scales = list(_links(first, second)), self._scales(len(first.observed))
        together = int((first.observed & second.observed).sum())
        if not links or together < _SCALES_PER_SESSION:
            return Coupling()
        overlap = together / np.sqrt(first.observed.sum() * second.observed.sum())
        phases = self._phases(len(first.observed), len(scales[0].gains), surrogates)
        crossed = ((link, self._crossed(link, len(first.observed), phases)) for link in links)
        scans = [
            [self._scan(*pair, one, overlap, phases, surrogates) for one in scales]
            for pair in crossed
        ]

        weights = np.array([link.weight for link in links])
        evidence = np.array([[scan.evidence for scan in own] for own in scans])
        evidence += np.log(weights / weights.sum() / len(scales))[:, None, None]
        by_link = np.logaddexp.reduce(evidence, axis=1)
        scores = np.sqrt(2 * np.logaddexp.reduce(by_link).clip(0) / _SHRINKAGE)
        # Each scale counts by the precision of its correlations.
        precisions = np.array([scale.width**-0.5 for scale in scales])
        peaks = precisions @ np.array([[scan.peak for scan in own] for own in scans])
        strengths = peaks[by_link.argmax(axis=0), np.arange(len(scores))] / precisions.sum()
        synchrony, score = min(float(strengths[0]), 1.0), float(scores[0])
        if not is_tested:
            return Coupling(synchrony, score)

        best = int(by_link[:, 0].argmax())
        at = int(evidence[best, :, 0].argmax())
        link, scale, scan = links[best], scales[at], scans[best][at]
        lags = np.arange(-self.max_lag, self.max_lag + 1)
        cross = self._crossed(link, len(first.observed), phases[:0])
        raw, curve = (_at_lags(one, scale, lags) / scan.norm for one in (cross.raw, cross.cleared))
        errors = np.interp(lags, scale.places * scale.step, scan.errors)
        top = _peak_near(curve, errors, lags, scale)
        unexplained = max(1 - curve[top] ** 2, 1e-6)
        drop = (curve[top] ** 2 - curve[self.max_lag] ** 2) / scan.usual_error**2 / unexplained
        reach = np.quantile(scan.peak[1:], 1 - SIGNIFICANT) if surrogates else np.nan
        band = np.outer([-1, 1], reach * errors / scan.usual_error)
        shown = lags % self.widths[0] == 0
        starts, in_windows = self._in_windows(link, scale, first, second)
        in_windows -= (raw - curve)[shown]
        return Coupling(
            synchrony,
            score,
            chance=float(strengths[1:].mean()) if surrogates else np.nan,
            effect_size=effect_size_of(score, scores[1:]),
            p_value=p_value_of(scores[1:] >= score),
            lag=int(lags[top]),
            lag_is_clear=bool(drop > _CLEAR_DROP),
            correlation=float(curve[top].clip(-1, 1)),
            time_scale=scale.width,
            signals=link.name,
            profile=Profile(
                lags[shown], starts, in_windows.clip(-1, 1), curve[shown], band[:, shown]
            ),
        )

    def _phases(self, frames: int, bins: int, surrogates: int) -> Spectrum:
        """Each row of random phases gives a surrogate for each stride around the circle."""
        rows = -(-surrogates // (self._padded(frames) // self._stride))
        angles = np.random.default_rng(self.seed).random((rows, bins), np.float32) * (2 * np.pi)
        phases = np.empty(angles.shape, np.complex64)
        phases.real, phases.imag = np.cos(angles), np.sin(angles)
        return phases

    def _crossed(self, link: Link, frames: int, phases: Spectrum) -> CrossSpectrum:
        flicker = self.flicker and self.flicker + link.is_of_changes
        return cross_spectrum(link.pairs, frames, flicker, self.trend, phases, self._stride)

    def _scan(
        self,
        link: Link,
        cross: CrossSpectrum,
        scale: Scale,
        overlap: float,
        phases: Spectrum,
        surrogates: int,
    ) -> LinkScan:
        bins, places = len(scale.gains), scale.places
        size, smoothing = 2 * (bins - 1), scale.gains**2
        powers = fft.rfft(_smoothed(link, scale) ** 2)
        norm = overlap * np.sqrt(powers[..., 0].real.sum(axis=0, dtype=float).prod()) + 1e-30
        # How much of their liveliness the two have at the same time, relative to any other lag.
        together = fft.irfft((powers[:, 0].conj() * powers[:, 1]).sum(axis=0)).astype(float)
        together = (together[places] / (together.mean() + 1e-30)).clip(1e-3)

        spectrum = cross.raw[:bins] * smoothing / np.float32(norm)
        usual_error = np.sqrt(2 * np.vdot(spectrum, spectrum).real) / size + 1e-30
        real = fft.irfft(cross.cleared[:bins] * smoothing)[places] / norm
        errors = usual_error * np.sqrt(together)
        z = np.empty((len(places), 1 + surrogates), np.float32)
        z[:, 0] = real / errors
        if surrogates:
            turned = fft.irfft(phases[:, :bins] * (spectrum / np.float32(usual_error)))
            turned = np.roll(turned, places[-1], axis=1)  # lag 0 is at one place in all scales
            z[:, 1:] = turned.reshape(-1, self._stride // scale.step)[:surrogates, : len(places)].T
            shapes = fft.irfft(cross.shapes[:, :bins] * smoothing)[:, places]
            z[:, 1:] -= shapes.T / np.float32(norm * usual_error) @ cross.amounts[:surrogates].T
        exponents = np.square(z, out=z)
        exponents[scale.prior == 0] = 0
        largest = exponents.max(axis=0)
        peak = np.sqrt(largest, dtype=float) * usual_error
        peak[0] = np.abs(real[scale.prior > 0]).max()
        ratios = np.exp((exponents - largest) * np.float32(_SHRINKAGE / 2))
        evidence = np.log(scale.prior @ ratios, dtype=float) + largest * (_SHRINKAGE / 2)
        return LinkScan(evidence, peak, errors, float(usual_error), float(norm))

    def _in_windows(
        self, link: Link, scale: Scale, first: PersonSignals, second: PersonSignals
    ) -> tuple[Ints, Floats]:
        """The start of each window, and the correlation in it at every lag of the finest scale."""
        step, frames = self.widths[0], len(first.observed)
        reach, windows = self.max_lag // step, self.windows
        starts = np.arange(0, frames - windows.length + 1, windows.increment)
        edges = np.column_stack([starts // step, -(-(starts + windows.length) // step)])
        one, other = _smoothed(link, scale, scale.step // step).transpose(1, 0, 2)
        other = np.pad(other, ((0, 0), (reach, reach)))
        lagged = np.lib.stride_tricks.sliding_window_view(other, 2 * reach + 1, axis=1)
        products = np.array([np.einsum("ct,ctl->l", one[:, a:b], lagged[:, a:b]) for a, b in edges])
        # Scaled by the whole session's variance, so that a window of stillness stays near 0.
        shares = np.diff(edges) * step / frames
        strengths = products / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-30) / shares
        seen = np.append(0, (first.observed & second.observed).cumsum())
        strengths[2 * (seen[starts + windows.length] - seen[starts]) < windows.length] = np.nan
        return starts, strengths


def _links(first: PersonSignals, second: PersonSignals) -> Iterator[Link]:
    """The ways in which two people may move together. Each kind of link has the same weight."""

    def each(pairs: list[tuple[Signal, Signal]], is_of_changes: bool = False) -> Iterator[Link]:
        for one, other in pairs:
            name = one.name if one.name == other.name else f"{one.name} with {other.name}"
            yield Link(name, [(one, other)], 1 / len(pairs), is_of_changes)

    names = (tuple(one.name for one in person.channels) for person in (first, second))
    same = [(first.channels[one], second.channels[other]) for one, other in shared_columns(*names)]
    movements = [(one, other) for one in first.movement for other in second.movement]
    if len(first.channels) == len(second.channels) == 1:
        yield Link("values", same, 1.0)
    else:
        yield from each(same)
        yield from [Link("all shared columns", same, 1.0)] * (len(same) > 1)
        yield from each([(one, other) for one in first.components for other in second.components])
        # A lone channel may be an amount of movement itself, such as motion energy.
        if len(first.channels) == 1:
            movements += [(first.channels[0], other) for other in second.movement]
        if len(second.channels) == 1:
            movements += [(one, second.channels[0]) for one in first.movement]
    yield from each(movements, is_of_changes=True)


def _smoothed(link: Link, scale: Scale, values_per_step: int = 1) -> Floats32:
    """Pairs x people x time."""
    bins = len(scale.gains)
    spectra = np.array([[one.spectrum[:bins] for one in pair] for pair in link.pairs])
    return np.asarray(fft.irfft(spectra * scale.gains, 2 * (bins - 1) * values_per_step))


def _at_lags(spectrum: Spectrum, scale: Scale, lags: Ints) -> Floats:
    """The sums of products that `_scan` has at every step, at these lags in frames."""
    smoothed = spectrum[: len(scale.gains)] * scale.gains**2
    return np.asarray(fft.irfft(smoothed, 2 * (len(spectrum) - 1))[lags] * scale.step, float)


def _peak_near(curve: Floats, errors: Floats, lags: Ints, scale: Scale) -> int:
    """The place of the peak of `curve` that holds the most evidence, which favours small lags."""
    evidence = _SHRINKAGE / 2 * (curve / errors) ** 2 - np.log(np.abs(lags) + scale.width)
    heights = np.pad(np.abs(curve), 1)
    is_peak = (heights[1:-1] >= heights[:-2]) & (heights[1:-1] >= heights[2:])
    return int(np.where(is_peak, evidence, -np.inf).argmax())
