"""Windowed cross-correlation, as `MEAsmooth` and `MEAccf` of the R package rMEA 1.2 define it.

Kleinbub and Ramseyer (2021), Psychotherapy Research 31(6). Surrogates are circular shifts.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.jit.kernels import kernel
from cedtool.synchrony.coupling import (
    SIGNIFICANT,
    Coupling,
    Profile,
    Windows,
    effect_size_of,
    p_value_of,
    shared_columns,
)

_LARGEST_Z = 10.0


class SmoothedChannels(NamedTuple):
    values: Floats  # columns x frames
    names: tuple[str, ...]


@dataclass(frozen=True)
class Windowed:
    """All lengths are in frames. `smooth` may be a fraction, and is 0 for no smoothing."""

    max_lag: int
    windows: Windows
    smooth: float
    signed: bool
    surrogates: int

    def prepared(self, values: Floats, columns: tuple[str, ...]) -> SmoothedChannels:
        rows = [_moving_average(own, self.smooth) if self.smooth else own for own in values.T]
        return SmoothedChannels(np.array(rows), columns)

    def coupling(
        self, first: SmoothedChannels, second: SmoothedChannels, is_tested: bool
    ) -> Coupling:
        table, frames = self._table(first, second, 0), first.values.shape[1]
        synchrony, curve = float(_mean(table)), _mean(table, axis=0)
        if np.isnan(synchrony) or not is_tested:
            return Coupling(synchrony, synchrony)
        count = min(self.surrogates, frames - 1)
        scores, curves = np.empty(count), np.empty((count, len(curve)))
        for index in range(count):
            shifted = self._table(first, second, round((index + 1) * frames / (count + 1)))
            scores[index], curves[index] = _mean(shifted), _mean(shifted, axis=0)
        scores, curves = scores[~np.isnan(scores)], curves[~np.isnan(scores)]
        band = np.full((2, len(curve)), np.nan)
        if len(scores):
            band[0] = np.quantile(np.nanmin(curves, axis=1), SIGNIFICANT / 2)
            band[1] = np.quantile(np.nanmax(curves, axis=1), 1 - SIGNIFICANT / 2)
        lags, top = np.arange(-self.max_lag, self.max_lag + 1), int(np.nanargmax(curve))
        # The peak must stand above lag 0 by more than two lags differ by chance.
        lead, leads = (own[..., top] - own[..., self.max_lag] for own in (curve, curves))
        return Coupling(
            synchrony,
            synchrony,
            chance=float(_mean(scores)),
            effect_size=effect_size_of(synchrony, scores),
            p_value=p_value_of(scores >= synchrony),
            lag=int(lags[top]),
            lag_is_clear=len(scores) > 1 and bool(lead > 2 * np.std(leads)),
            profile=Profile(lags, self._starts(frames), table, curve, band),
        )

    def _starts(self, frames: int) -> Ints:
        return np.arange(0, frames - self.windows.length - self.max_lag + 1, self.windows.increment)

    def _table(self, first: SmoothedChannels, second: SmoothedChannels, shift: int) -> Floats:
        """Windows x lags: Fisher's z, averaged over the columns that both have."""
        starts = self._starts(first.values.shape[1])
        columns = shared_columns(first.names, second.names)
        tables = np.empty((len(columns), len(starts), 2 * self.max_lag + 1))
        for table, (one, other) in zip(tables, columns, strict=True):
            shifted = np.roll(second.values[other], shift)
            _correlate(first.values[one], shifted, starts, self.windows.length, table)
        with np.errstate(divide="ignore"):
            tables = np.arctanh(tables.clip(-1, 1)).clip(-_LARGEST_Z, _LARGEST_Z)
        return _mean(tables if self.signed else np.abs(tables), axis=0)


def _mean(values: Floats, axis: int | None = None) -> Floats:
    """Of what is not missing; `np.nanmean` would warn where nothing is."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis) / np.sum(~np.isnan(values), axis))


def _moving_average(values: Floats, width: float) -> Floats:
    """rMEA's: `width` is not rounded, and a window that meets a gap or the end gives 0."""
    half, count, frames = (width - 1) / 2, math.floor(width + 1e-10), len(values)
    before = math.ceil(half)
    padded = np.concatenate([np.zeros(before), values, np.full(count, np.nan)])
    sums = np.convolve(padded, np.ones(count), "valid")[:frames]
    for frame in range(min(before, frames)):
        sums[frame] = values[: math.floor(frame + half + 1e-10) + 1].sum()
    return np.where(np.isnan(values), np.nan, np.nan_to_num(sums) / width)


@kernel()
def _correlate(first: Floats, second: Floats, starts: Ints, length: int, table: Floats) -> None:
    """At each lag the leader's window stays in place, and the follower's starts that much later."""
    reach = table.shape[1] // 2
    for row, start in enumerate(starts):
        one, other = first[start : start + length + reach], second[start : start + length + reach]
        if 2 * max(np.isnan(one).sum(), np.isnan(other).sum()) > len(one):
            table[row] = np.nan
            continue
        for lag in range(reach + 1):
            table[row, reach + lag] = _pearson(one[:length], other[lag : lag + length])
            table[row, reach - lag] = _pearson(one[lag : lag + length], other[:length])


@kernel(vector_math=True)
def _pearson(x: Floats, y: Floats) -> float:
    """Over the frames that both have. As in rMEA, windows must differ in two frames or more."""
    first = 0
    while first < len(x) - 1 and np.isnan(x[first] + y[first]):
        first += 1
    # Measured from one of its own values, a constant window has a variance of exactly 0.
    origin_x, origin_y = x[first], y[first]
    count = different = sum_x = sum_y = sum_xx = sum_yy = sum_xy = 0.0
    for at in range(len(x)):
        is_seen = (x[at] == x[at]) & (y[at] == y[at])
        a = x[at] - origin_x if is_seen else 0.0
        b = y[at] - origin_y if is_seen else 0.0
        count += 1.0 if is_seen else 0.0
        different += 1.0 if is_seen & (x[at] != y[at]) else 0.0
        sum_x, sum_y = sum_x + a, sum_y + b
        sum_xx, sum_yy, sum_xy = sum_xx + a * a, sum_yy + b * b, sum_xy + a * b
    spread = (count * sum_xx - sum_x**2) * (count * sum_yy - sum_y**2)
    if different < 2 or spread <= 0:
        return np.nan
    return float((count * sum_xy - sum_x * sum_y) / np.sqrt(spread))
