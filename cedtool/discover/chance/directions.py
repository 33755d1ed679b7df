"""Whether two segments move in the same directions, where those are not the usual ones."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.discover.chance.order import correlation_chance
from cedtool.discover.chance.textures import Prominence
from cedtool.engine.problem import TrackSegment
from cedtool.segment.trace import steps

_SAMPLED_CHANGES = 1024  # of each recording
_FREE_SHARE = (
    0.7  # of a covariance's entries, as their variances under the null are not quite equal
)


class Directions:
    def __init__(self, textures: Sequence[Prominence]) -> None:
        self._textures = textures

    def chance(self, one: TrackSegment, other: TrackSegment) -> float:
        """That the covariances of their directions depart from the usual one in so like a way."""
        (first, some), (second, others) = self._departure(one), self._departure(other)
        rank = min(some, others, len(first))  # few fresh samples span few directions
        entries = rank * len(first) - rank * (rank - 1) / 2
        size = np.linalg.norm(first) * np.linalg.norm(second) + 1e-30
        return float(correlation_chance(np.vdot(first, second) / size, _FREE_SHARE * entries))

    def _departure(self, segment: TrackSegment) -> tuple[Floats, float]:
        """With the number of fresh samples behind it."""
        own, (whitening, usual) = self._textures[segment.track], self._usual
        changes = steps(own.trace.values[segment.start : segment.end], own.long_lag)
        return _covariance(changes @ whitening) - usual, len(changes) / own.memory

    @cached_property
    def _usual(self) -> tuple[Floats, Floats]:
        """What makes all directions equally common (after Tyler), and their covariance then."""
        samples = []
        for own in self._textures:
            starts = own.trace.starts(own.long_lag + 1, len(own.trace) / _SAMPLED_CHANGES)
            samples.append(own.trace.values[starts + own.long_lag] - own.trace.values[starts])
        changes = np.vstack(samples, dtype=float)
        whitening = np.eye(changes.shape[1])
        for _ in range(3):
            variances, axes = np.linalg.eigh(_covariance(changes @ whitening))
            kept = variances > 1e-6 * variances.max(initial=0)
            whitening = whitening @ axes[:, kept] / np.sqrt(variances[kept])
        return whitening, _covariance(changes @ whitening)


def _covariance(changes: Floats) -> Floats:
    """Of their directions alone, so that neither jolts nor a drifting gain count."""
    units = changes / np.sqrt(np.einsum("ij,ij->i", changes, changes) + 1e-60)[:, None]
    return np.asarray(units.T @ units / max(np.vdot(units, units), 1))
