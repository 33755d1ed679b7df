"""What each step says about where events begin and end, whatever its axes measure.

Every cue is a ratio of distances, so it does not change when the axes are turned or scaled.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats32, Ints
from cedtool.core.plain_values import floats
from cedtool.jit.kernels import kernel
from cedtool.segment.matches import match_measures
from cedtool.segment.steps import Steps
from cedtool.signal.phases import squared_norms

_LAGS = np.array([1, 2, 3, 4, 5, 6, 8, 10, *range(12, 25), 28, 32, 36, 42, 48])
_EVEN_LAGS = np.array([*range(4, 25, 2), 30, 36, 42])
_SHARP = np.searchsorted(_LAGS, [4, 8, 12, 16, 20, 24])
_SIGNALS = 9
_RHYTHMIC = [3, 4, 8]  # of the signals: activity, distance from rest and loudness
_WINDOWS = (2, 4, 8, 16)
_RANKS = np.array([0.02, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 0.95, 0.99])
_TINY = np.float32(1e-12)


@dataclass(frozen=True, eq=False)
class Level:
    """What is usual for a study at one time scale. The cues of any recording are relative to it.

    `variance` is that within two events' time, and `speed` the squared change in a step.
    `rest` is the commonest still posture, `jitter` each axis's activity in the quietest steps, and
    `loud` the direction in which all columns rise. `usual` and `quantiles` are of the `signals`.
    `sample` holds the `points` of some of the study, and `rests` how still each of those is.
    """

    hop: float
    variance: float
    speed: float
    rest: Floats32
    jitter: Floats32
    loud: Floats32
    usual: Floats32
    quantiles: Floats32
    sample: Floats32
    rests: Floats32

    @classmethod
    def fit(cls, hop: float, steps: Steps, sample: Steps, loud: Floats32) -> "Level":
        moves = _velocities(steps) ** 2
        variance = float(_sums(steps.spreads(12)).mean() + _TINY)
        activity = steps.around(moves + steps.variances, 1)
        jitter = _quantiles(activity, np.array([0.15]))[0]
        jitter += np.float32(0.1 * jitter.mean() + 1e-4 * activity.mean()) + _TINY
        stillness = _stillness(sample, jitter)
        rest = _commonest(sample.means, stillness, variance)
        none = np.empty(0, np.float32)
        speed = float(_sums(moves).mean() + _TINY)
        level = cls(hop, variance, speed, rest, jitter, loud, none, none, none, stillness)
        signals = level._signals(steps)
        usual, quantiles = abs(signals).mean(axis=0) + _TINY, _quantiles(signals, _RANKS)
        return replace(level, usual=usual, quantiles=quantiles, sample=level._points(sample))

    @classmethod
    def from_plain(cls, stored: Any, axes: int) -> "Level":
        def array(name: str, *shape: int | None, low: float = -1e18) -> Floats32:
            return floats(stored, name, *shape, low=low).astype(np.float32)

        sample = array("sample", None, min(axes, 8) + 2 * min(axes, 4))
        return cls(
            float(floats(stored, "hop", low=0.2, high=1e12)),
            float(floats(stored, "variance", low=1e-13)),
            float(floats(stored, "speed", low=1e-13)),
            array("rest", axes),
            array("jitter", axes, low=1e-13),
            array("loud", axes),
            array("usual", _SIGNALS, low=1e-13),
            array("quantiles", len(_RANKS), _SIGNALS),
            sample,
            array("rests", len(sample), low=0),
        )

    def cues(self, steps: Steps) -> Floats32:
        """Steps x cues."""
        signals, points = self._signals(steps), self._points(steps)
        ranks = [
            np.interp(x, knots, _RANKS)
            for x, knots in zip(signals.T, self.quantiles.T, strict=True)
        ]
        sizes = signals[:, :-1] / self.usual[:-1]
        loudness = signals[:, -1] / self.usual[-1]
        velocities = _velocities(steps)
        following = steps.shifted(velocities, 1)
        turns = _sums(velocities * following) / (
            squared_norms(velocities) + squared_norms(following) + _TINY
        )
        matches = match_measures(points, steps.edges, self.sample, self.rests)
        ranked = 4 * np.array(ranks, np.float32).T - 2
        band, sharp = _self_distances(steps, points, _LAGS)
        # Ranks show a faint rhythm beside loud clicks.
        faint, _ = _self_distances(steps, ranked[:, _RHYTHMIC].copy(), _EVEN_LAGS)
        ratios = [
            sizes,
            steps.around(sizes, 48).clip(0),
            matches,
            sharp[:, _SHARP],
            *self._changes(steps),
        ]
        parts = [
            np.log(np.column_stack(ratios) + np.float32(1e-3)) / 2,
            np.sqrt(sizes).clip(max=5),
            ranked,
            band,
            faint,
            np.arcsinh(np.column_stack([loudness, loudness - steps.around(loudness, 24)])),
            2 * turns,
            steps.jumps,
            steps.at_ends(),
            np.full(len(steps), np.log(min(self.hop, 4)), np.float32),
            np.full(len(steps), np.log(self.jitter.sum() / self.variance) / 4, np.float32),
            np.full(len(steps), np.log(self.usual[4] / self.variance) / 2, np.float32),
            np.full(len(steps), np.log(len(self.rest)) / 2, np.float32),
        ]
        return np.column_stack(parts)

    def _signals(self, steps: Steps) -> Floats32:
        """Squared sizes of movement, squared distances from rest, and last the loudness."""
        means, velocities = steps.means, _velocities(steps)
        moves, offsets = velocities**2, means - self.rest
        weights = _stillness(steps, self.jitter)[:, None] + np.float32(1e-4)
        local_rest = steps.around(weights * means, 24) / steps.around(weights, 24)
        return np.column_stack([
            _sums(moves),
            _sums(steps.variances),
            squared_norms(steps.shifted(velocities, 1) - velocities),
            (moves + steps.variances) @ (1 / self.jitter),
            squared_norms(offsets),
            offsets**2 @ (1 / self.jitter),
            squared_norms(means - local_rest),
            squared_norms(means - steps.around(means, 12)),
            offsets @ self.loud,
        ])  # fmt: skip

    def _points(self, steps: Steps) -> Floats32:
        """The posture, velocity and liveliness in each step, with a variance of about 1."""
        return np.hstack([
            steps.means[:, :8] / np.float32(np.sqrt(self.variance)),
            _velocities(steps)[:, :4] / np.float32(2 * np.sqrt(self.speed)),
            np.sqrt(steps.variances[:, :4] / np.float32(self.variance)),
        ])  # fmt: skip

    def _changes(self, steps: Steps) -> list[Floats32]:
        """How the windows before and after each step's start differ, in posture and in texture."""
        means, scale = steps.means - self.rest, np.float32(1 / self.variance)
        spreads = np.log(steps.spreads(1) + self.jitter + np.float32(0.002 * self.variance))
        axes, changes = means.shape[1], []
        rows = np.column_stack([means, spreads, _sums(means**2 + steps.variances)])
        for window in _WINDOWS:
            before, after = (steps.window_means(rows, at, at + window) for at in (-window, 0))
            moved = after - before
            shift = scale * squared_norms(moved[:, :axes])
            earlier, later = (
                scale * (side[:, -1] - squared_norms(side[:, :axes])).clip(0)
                for side in (before, after)
            )
            changes += [shift, earlier, later, squared_norms(moved[:, axes:-1]) / np.float32(axes)]
        return changes


def _self_distances(steps: Steps, points: Floats32, lags: Ints) -> tuple[Floats32, Floats32]:
    """Between the points a lag apart around each step: smoothed, which shows rhythm, and sharp."""
    pairs = np.zeros((len(steps), 2 * len(lags)), np.float32)
    _lagged(points, steps.run, lags, pairs)
    totals, counts = np.split(steps.around(pairs, 8), 2, axis=1)
    usual = (_sums(totals) / _sums(counts)).clip(0)[:, None] + np.float32(1e-4)
    doubt = np.float32(0.01)  # a lag that the run has no room for is as usual
    band = (totals.clip(0) / usual + doubt) / (counts + doubt)
    sharp = pairs[:, : len(lags)] / usual + 1 - pairs[:, len(lags) :]
    return 3 * np.sqrt(band.clip(max=4)) - 3, sharp


@kernel(_nrt=False, vector_math=True)
def _lagged(points: Floats32, run: Ints, lags: Ints, pairs: Floats32) -> None:
    for t in range(len(points)):
        for j in range(len(lags)):
            before, after = t - (lags[j] + 1) // 2, t + lags[j] // 2
            if before >= run[t, 0] and after < run[t, 1]:
                square = np.float32(0)
                for k in range(points.shape[1]):
                    square += (points[after, k] - points[before, k]) ** 2
                pairs[t, j], pairs[t, len(lags) + j] = square, 1


def _velocities(steps: Steps) -> Floats32:
    return steps.means - steps.shifted(steps.means, -1)


def _stillness(steps: Steps, jitter: Floats32) -> Floats32:
    """From 1 without movement, through a half at twice the jitter, towards 0."""
    activity = steps.around(_sums(_velocities(steps) ** 2 + steps.variances), 1)
    return np.asarray(1 / (1 + (activity / (2 * jitter.sum())) ** 2))


def _commonest(means: Floats32, weights: Floats32, variance: float) -> Floats32:
    """The mode of weighted points: the densest of them, then a few rounds of mean shift."""

    def nearness(places: Floats32) -> Floats32:
        squares = squared_norms(places)[:, None] - 2 * places @ means.T + squared_norms(means)
        return np.asarray(weights / (1 + abs(squares) * np.float32(10 / variance)) ** 2)

    tried = means[:: len(means) // 128 + 1]
    place = tried[_sums(nearness(tried)).argmax()]
    for _ in range(3):
        near = nearness(place[None])[0] + _TINY
        place = near @ means / near.sum()
    return np.asarray(place)


def _quantiles(rows: Floats32, ranks: np.ndarray) -> Floats32:
    return np.sort(rows.T)[:, (ranks * len(rows)).astype(int)].T.copy()


def _sums(rows: Floats32) -> Floats32:
    return rows @ np.ones(rows.shape[1], np.float32)
