"""What an event is like: its path through the axes, and its texture, which has no order."""

from dataclasses import dataclass

import numpy as np

from cedtool.core.arrays import Floats32, Ints
from cedtool.jit.kernels import kernel
from cedtool.segment.series import Series
from cedtool.segment.steps import phase_summaries

PHASES = 32

_LAGS = np.array([1 / 128, 1 / 32, 1 / 12, 1 / 4])  # of the usual length
_SAMPLED = 192  # frames of an event, for its texture


@dataclass(frozen=True, eq=False)
class Descriptions:
    """Of each event and axis.

    `paths` and `spreads` are the mean and the standard deviation in each of its PHASES. `changes`
    is the root mean square of the change over each of four lags, and `skews` the third moment of
    the values and of their changes. `covariances` is between the axes.
    """

    lengths: Ints
    paths: Floats32
    spreads: Floats32
    changes: Floats32
    skews: Floats32
    covariances: Floats32

    @classmethod
    def of(cls, series: Series, spans: Ints, usual_length: float) -> "Descriptions":
        count, axes, lengths = len(spans), series.axes, spans[:, 1] - spans[:, 0]
        paths, variances = phase_summaries(series, spans, PHASES)
        lags = np.rint(_LAGS * usual_length).clip(1).astype(np.int64)
        moments = np.zeros((count, len(lags) + 2 + axes, axes), np.float32)
        means = paths.mean(axis=1)
        for own, frames, first in series.holding(spans[:, 0]):
            _add_moments(frames.values, spans[own] - first, means[own], lags, moments[own])
        squares, skews, covariances = np.split(moments, [len(lags), len(lags) + 2], axis=1)
        spreads = np.sqrt(variances)
        return cls(lengths, paths, spreads, np.sqrt(squares), np.cbrt(skews), covariances)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: Ints) -> "Descriptions":
        return Descriptions(*(part[rows] for part in vars(self).values()))

    @property
    def coarse_paths(self) -> Floats32:
        """With half as many phases."""
        return np.asarray((self.paths[:, ::2] + self.paths[:, 1::2]) / 2)

    @property
    def deviations(self) -> Floats32:
        """Events x axes."""
        return np.asarray(np.sqrt(np.einsum("eaa->ea", self.covariances)))


@kernel(_nrt=False, vector_math=True)
def _add_moments(
    values: Floats32, spans: Ints, means: Floats32, lags: Ints, moments: Floats32
) -> None:
    """The frames are at golden-ratio intervals, so that no rhythm is in step with them."""
    axes, skew = values.shape[1], len(lags)
    for event in range(len(spans)):
        start, length = spans[event, 0], spans[event, 1] - spans[event, 0]
        count, own, mean = min(length, _SAMPLED), moments[event], means[event]
        share = np.float32(1 / count)
        for number in range(count):
            at = number if count == length else int(number * 0.6180339887 % 1 * length)
            here = values[start + at]
            for j in range(len(lags)):
                lag = min(lags[j], length // 2)
                ahead = 1 if at + lag < length else -1
                there = values[start + at + ahead * lag]
                for k in range(axes):
                    change = there[k] - here[k]
                    own[j, k] += share * change * change
                    if j == 1:
                        own[skew + 1, k] += share * np.float32(ahead) * change * change * change
            for k in range(axes):
                offset = share * (here[k] - mean[k])
                own[skew, k] += offset * (here[k] - mean[k]) ** 2
                for other in range(axes):
                    own[skew + 2 + k, other] += offset * (here[other] - mean[other])
