"""Whether a segment stands out from its recording, in its levels or in the sizes of its changes."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.segment.trace import Trace, steps
from cedtool.signal.skew import unskewed

_SAMPLED_FRAMES = 4096  # for the correlations between textures
_CORRELATED_FRAMES, _PIECES = 250_000, 32  # for their memory
_NOTABLE = 0.05  # no pair with a larger chance can pass


class _Null(NamedTuple):
    """Of each texture, and last the eigenvalues of their correlations."""

    means: Floats
    spreads: Floats
    skews: Floats
    memories: Floats  # the frames that give one fresh value
    variances: Floats


class Prominence:
    """In one recording: of each axis's level, and of the size of its changes over two lags."""

    def __init__(self, trace: Trace) -> None:
        self.trace, self.long_lag = trace, max(trace.min_length // 8, 2)
        self._chances: dict[tuple[int, int], float] = {}

    @property
    def memory(self) -> float:
        """The frames that give one fresh change over the long lag."""
        return float(self._null.memories[-self.trace.values.shape[1] :].mean())

    def chance(self, start: int, end: int) -> float:
        """That a segment's textures lie this far from the recording's. 1 if it is calm in all."""
        if (start, end) not in self._chances:
            chance, is_lively = self._chance(start, end)
            if is_lively and chance < _NOTABLE and self.unskewed:
                # A peak of skewed noise is high and lively at once, and neither without its skew.
                chance = max(chance, self.unskewed._chance(start, end)[0])
            self._chances[start, end] = chance if is_lively else 1.0
        return self._chances[start, end]

    @cached_property
    def unskewed(self) -> "Prominence | None":
        values = unskewed(self.trace.values, ~self.trace.blocked)
        return None if values is None else Prominence(replace(self.trace, values=values))

    def _chance(self, start: int, end: int) -> tuple[float, bool]:
        """Also whether the segment changes more than usual in any way."""
        null, values = self._null, self.trace.values[start:end]
        own = [values, *(np.abs(_rooted(steps(values, lag))) for lag in (1, self.long_lag))]
        means = np.concatenate([one.sum(axis=0, dtype=float) / max(len(one), 1) for one in own])
        is_lively = bool((means > null.means)[values.shape[1] :].any())
        roots = np.sqrt(np.maximum((len(values) - self.long_lag) / null.memories, 1))
        scores = np.abs(means - null.means) / null.spreads * roots
        # Wilson and Hilferty's cube root, as the mean of a few skewed values has a long tail.
        skews = np.abs(null.skews) / roots + 1e-6
        scores = 6 / skews * (np.cbrt(1 + skews * scores / 2) - 1)
        # Chernoff's bound on a sum of correlated squares.
        slopes = np.linspace(0, 0.98, 50) / null.variances.max()
        logs = slopes * (scores @ scores) + np.log1p(-slopes[:, None] * null.variances).sum(axis=1)
        return math.exp(-logs.max() / 2), is_lively

    @cached_property
    def _null(self) -> _Null:
        moments, samples, frames = [], [], np.arange(len(self.trace))
        usable = np.flatnonzero(self.trace.allows(frames, frames + self.long_lag + 1))
        for lag in (0, 1, self.long_lag):
            for axis in self.trace.values.T:
                signed = (_rooted(steps(axis, lag)) if lag else axis.astype(float))[usable]
                own = np.abs(signed) if lag else signed
                some = signed[:: len(own) // _SAMPLED_FRAMES + 1]
                if len(own) < 2 or not np.ptp(own):
                    moments.append((0.0, np.inf, 0.0, 1.0))
                    samples.append(0 * some)
                    continue
                centred, spread = own - own.mean(), own.std()
                skew = np.dot(centred * centred, centred) / len(own) / spread**3
                moments.append((own.mean(), spread, skew, _memory(signed, lag)))
                samples.append((some - some.mean()) / (some.std() * math.sqrt(len(some)) + 1e-30))
        levels, sizes = np.split(np.array(samples), [self.trace.values.shape[1]])
        correlations = levels @ levels.T, (sizes @ sizes.T) ** 2
        variances = np.concatenate([np.linalg.eigvalsh(one) for one in correlations])
        means, spreads, skews, memories = np.array(moments).T
        return _Null(means, spreads, skews, memories, variances.clip(1e-3))


def _rooted(changes: Floats) -> Floats:
    """The signed root, which keeps single jolts from deciding."""
    return np.asarray(np.copysign(np.sqrt(np.abs(changes)), changes))


def _memory(signed: Floats, lag: int) -> float:
    """The sum of the autocorrelations of a level, or of their squares for the sizes of changes.

    It ends where they first come back to 0 from below, as the null has no rhythm.
    """
    if (stride := len(signed) // _CORRELATED_FRAMES + 1) > 1:
        if not lag:  # a level may last for hours
            return stride * _memory(signed[::stride], lag)
        pieces = np.array_split(signed, _PIECES)
        signed = np.concatenate([one[: len(one) // stride] for one in pieces])
    if not (spread := signed.std()):
        return 1.0
    size = 1 << len(signed).bit_length()
    spectrum = np.fft.rfft(((signed - signed.mean()) / spread).astype(np.float32), size)
    covariances = np.fft.irfft(spectrum.real**2 + spectrum.imag**2)[: size // 2].astype(float)
    correlations = covariances / covariances[0]
    falls = int((correlations <= 0).argmax()) or len(correlations)
    if not lag:
        return max(2 * float(correlations[:falls].sum()) - 1, 1)
    falls = max(falls, lag)
    returns = falls + int((np.append(correlations[falls:], 1) > 0).argmax())
    return max(2 * float(correlations[:returns] @ correlations[:returns]) - 1, 1)
