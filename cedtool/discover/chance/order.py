"""Whether two segments unfold alike: the correlation of their phases, made white under the null."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.engine.problem import TrackSegment
from cedtool.segment.trace import Trace, changes, steps

_PHASES = 16
_WINDOWS = 256  # of each recording, from which the covariance of phases is taken
_SHARES = np.array([0.1, 0.01, 0.001])  # of the largest variance; each keeps some components
_SHIFTS = np.linspace(-0.06, 0.06, 9)  # of the length
_FITTED = 3  # degrees of freedom that go into fitting two segments' ends to each other
_FITTED_IN_A_ROW = 1  # as neighbours share their ends
_NEIGHBOURS = 4  # on each side
_USUAL_SURPRISE = 2.5  # that of noise, after the best shift and share
_ENOUGH = 50
_SPIKE, _NO_SPIKE = 2, 6  # a segment that changes in only two frames is a jolt


def correlation_chance(correlations: Floats, dimensions: Floats | float) -> Floats:
    """A bound on the chance that two random directions are this close."""
    unexplained = (1 - np.maximum(correlations, 0) ** 2).clip(1e-12)
    return np.asarray(unexplained ** (np.maximum(dimensions - 1, 0) / 2))


class Order:
    def __init__(self, traces: Sequence[Trace]) -> None:
        self._given = traces
        self._whitenings: dict[tuple[tuple[int, int], ...], tuple[Floats, Floats]] = {}
        self._known: dict[tuple[TrackSegment, TrackSegment], tuple[Floats, Floats]] = {}

    def chance(self, one: TrackSegment, other: TrackSegment) -> float:
        return len(_SHARES) * math.exp(-self._surprise(one, other, _FITTED))

    def chance_as_cycles(self, *pair: TrackSegment, passages: Sequence[Ints]) -> float:
        """The pairs of `passages` before and after count too, none for more than this one.

        One cycle of a plain wave is much like a stretch of smooth noise. Several in a row are not.
        """
        places = [passages[track][:, 0].searchsorted(start) for track, start, _ in pair]
        own, total = self._surprise(pair[0], pair[1], _FITTED_IN_A_ROW), 0.0
        for offset in range(-_NEIGHBOURS, _NEIGHBOURS + 1):
            others = [
                TrackSegment(track, *passages[track][place + offset].tolist())
                for (track, _, _), place in zip(pair, places, strict=True)
                if 0 <= place + offset < len(passages[track])
            ]
            if len(others) == 2 and own > _USUAL_SURPRISE and total < _ENOUGH:
                surprise = self._surprise(others[0], others[1], _FITTED_IN_A_ROW)
                total += max(min(surprise, own) - _USUAL_SURPRISE, 0)
        return math.exp(-total)

    def _surprise(self, one: TrackSegment, other: TrackSegment, fitted: float) -> float:
        """Minus the log of the least chance over the shares."""
        correlations, dimensions = self._correlations(one, other)
        return -math.log(correlation_chance(correlations, dimensions - fitted).min() + 1e-300)

    @cached_property
    def _traces(self) -> list[Trace]:
        return [one if one.min_length < _PHASES else _despiked(one) for one in self._given]

    def _correlations(self, one: TrackSegment, other: TrackSegment) -> tuple[Floats, Floats]:
        """For each share: the correlation at the best shift, and its degrees of freedom."""
        if (one, other) in self._known:
            return self._known[one, other]
        variances, turns = self._whitening(one, other)
        first, second = self._traces[one.track], self._traces[other.track]
        shifts = (_SHIFTS * (other.end - other.start)).clip(-other.start, len(second) - other.end)
        fixed = _patterns(first, np.array([one.start]), np.array([one.end]))
        moved = _patterns(second, other.start + shifts, other.end + shifts)
        turned = np.hstack(list(np.concatenate([fixed, moved], axis=1) @ turns))
        kept = variances > _SHARES[:, None] * variances.max()
        weights = kept / (np.abs(variances) + 1e-30)
        products, squares = (turned[1:] * turned[0]) @ weights.T, turned**2 @ weights.T
        correlations = (products / np.sqrt(squares[0] * squares[1:] + 1e-30)).max(axis=0)
        # Segments that are smoother than most use few components. Noise uses a third of them.
        energies = weights * (turned[0] ** 2 + turned[1 + len(shifts) // 2] ** 2)
        used = 3 * energies.sum(axis=1) ** 2 / ((energies**2).sum(axis=1) + 1e-30)
        richness = min(_richness(first, one), _richness(second, other))
        dimensions = richness * np.minimum(kept.sum(axis=1), used)
        return self._known.setdefault((one, other), (correlations, dimensions))

    def _whitening(self, *pair: TrackSegment) -> tuple[Floats, Floats]:
        """The variances of all axes' components, and each axis's turn onto its own."""
        octaves = [(at, round(4 * math.log2(end - start)) / 4) for at, start, end in pair]
        lengths = tuple(sorted((at, round(2**own)) for at, own in octaves))
        if lengths not in self._whitenings:
            variances, turns = np.linalg.eigh(
                sum(_covariances(self._traces[at], own) for at, own in lengths)
            )
            self._whitenings[lengths] = variances.ravel(), turns
        return self._whitenings[lengths]


def _covariances(trace: Trace, length: int) -> Floats:
    """Axes x phases x phases."""
    starts = trace.starts(length, max(len(trace) / _WINDOWS, length / _PHASES / 2))
    patterns = _patterns(trace, starts, starts + length)
    return np.asarray(patterns.transpose(0, 2, 1) @ patterns / max(len(starts), 1))


def _patterns(trace: Trace, starts: Floats | Ints, ends: Floats | Ints) -> Floats:
    """Axes x segments x phases, of one size, so that a few large segments do not set the null."""
    moves = changes(trace.phases(starts, ends, min(_PHASES, 2 * trace.min_length)))[0].astype(float)
    moves /= np.sqrt(np.einsum("spk,spk->s", moves, moves) + 1e-60)[:, None, None]
    return np.ascontiguousarray(moves.transpose(2, 0, 1))


def _despiked(trace: Trace) -> Trace:
    """The median of each frame and its two neighbours, as lone glitches are all alike."""
    values = trace.values
    medians, before, after = values.copy(), values[:-2], values[2:]
    medians[1:-1] = values[1:-1].clip(np.minimum(before, after), np.maximum(before, after))
    return replace(trace, values=medians)


def _richness(trace: Trace, segment: TrackSegment) -> float:
    """0 if a single jolt makes all its steps, and 1 if many frames do."""
    squares = (steps(trace.values[segment.start : segment.end], 1) ** 2).sum(axis=1)
    moving = float(squares.sum() ** 2 / (squares @ squares + 1e-300))
    return min(max((moving - _SPIKE) / (_NO_SPIKE - _SPIKE), 0), 1)
