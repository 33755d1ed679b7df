"""Whether events are more alike than those that the same reading finds in noise.

An event's closeness is how far its partner lies below its distances to random stretches of noise,
in standard deviations of their logs. The mean and the largest closeness of a study are compared
with those of a few noise recordings, by Student's t. So is the regularity of cycles: in a short,
noisy set of repetitions no two are close, but all follow one template. For other readings it is
the merit, which also sees rests and jumps between the events.
"""

from functools import cached_property

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.kinds.likeness import Descriptions
from cedtool.kinds.merit import merit
from cedtool.kinds.noise import Noise
from cedtool.kinds.proposal import Proposal, Scale
from cedtool.kinds.readings import CYCLES
from cedtool.kinds.steps import Steps

LEVEL = 0.05

_DRAWS = (3, 5, 9, 15)  # odd, for the closed form of Student's t; more only while it is in doubt
_TRIES = 10  # three statistics, and the choice among readings
_CLEAR = 0.01
_STRETCHES = 64
_LEAST_SPREAD = 0.02
_MERIT_SPREAD = 1.5
_MISFIT = 0.08  # of a mean closeness: the null's spectrum is a fit, and many events would show it


class Yardstick:
    """Random stretches of noise, as long as the `segments` and described as a proposal's are."""

    def __init__(
        self, proposal: Proposal, segments: Ints, noise: Steps, rng: np.random.Generator
    ) -> None:
        self._emphasis, texture = proposal.reading.emphasis, proposal.scale.texture
        own_starts, ends = segments[rng.integers(len(segments), size=_STRETCHES)].T
        lengths, starts = ends - own_starts, rng.integers(noise.count, size=_STRETCHES)
        starts = np.minimum(starts, noise.stretch_end[starts] - lengths)
        fits = (starts >= 0) & (starts + lengths <= noise.stretch_end[starts])
        first = noise.frames[np.where(fits, starts, own_starts)]
        spans = np.column_stack([first, first + lengths * noise.hop])
        points = texture.points(noise)
        self._stretches = Descriptions.of(noise, spans, texture, points, self._emphasis)

    def norms(self, events: Descriptions) -> tuple[Floats, Floats]:
        """The mean and the spread of each event's log distances to the stretches."""
        logs = np.log(events.distances(self._stretches, self._emphasis) + 1e-3)
        return logs.mean(axis=1), logs.std(axis=1) + _LEAST_SPREAD


def closeness(distances: Floats, means: Floats, spreads: Floats) -> Floats:
    return np.asarray((means - np.log(distances + 1e-3)) / spreads)


def _merit(proposal: Proposal) -> float:
    return max(merit(proposal), 0.0)


def regularity(cycles: Proposal) -> float:
    return float(_in_runs(cycles).max(initial=0))


def _in_runs(cycles: Proposal) -> Floats:
    """Each template's share of the time in cycles that follow their like, weighted by their fit."""
    (starts, ends), groups = cycles.segments.T, cycles.groups
    follows = (groups[1:] == groups[:-1]) & (starts[1:] - ends[:-1] < (ends - starts)[1:])
    fits = np.log((0.5 + _LEAST_SPREAD) / (1 + _LEAST_SPREAD - cycles.likeness)) * (ends - starts)
    return np.bincount(groups[1:], fits[1:] * follows, 1) / cycles.steps.count


class Chance:
    """The test of one proposal. Its noise is drawn only as far as it is needed.

    The proposal was chosen for looking good, so the means are those of its `replication`.
    """

    def __init__(self, proposal: Proposal, replication: Proposal, seed: int) -> None:
        self.tested, self._replication, self._seed = proposal, replication, seed
        self._rng, self._noise = np.random.default_rng(seed), Noise(proposal.steps.series)
        self._rulers = self._drawn_steps()
        self._null: list[Floats] = []
        self._regularities: list[float] = []
        self._merits: list[float] = []

    @cached_property
    def p_values(self) -> tuple[float, float]:
        """Of the mean closeness and of the largest, corrected for the number of tries."""
        own, again = self.closeness_in(self.tested), self._replication
        replicated = own if again is self.tested else self.closeness_in(again)
        for draws in _DRAWS:
            null = self._drawn(draws)
            largest = [one.max() for one in null]
            # With a ceiling, a few real events do not carry the mean for all the others.
            means = [one.clip(max=np.mean(largest)).mean() for one in (replicated, *null)]
            usual, best = (
                _TRIES * _tail(means[0], means[1:], _MISFIT),
                _TRIES * _tail(own.max(), largest),
            )
            if self.tested.reading is CYCLES:
                usual = np.minimum(usual, 2 * _tail(regularity(again), self._regularities))
            else:
                worth = _tail(_merit(again), self._merits, _MERIT_SPREAD)
                usual = np.minimum(usual, _TRIES * worth)
            if usual < _CLEAR or min(usual, best) > _TRIES / 3:
                break
        return min(float(usual), 1), min(float(best), 1)

    def real_groups(self, fitted: Proposal) -> Bools:
        """Which groups of a proposal with the same reading and lengths are more than chance.

        If the events pass as a whole, a group must be nearer to their closeness than to that of
        noise, or as close as the best pair in noise. If not, its closest pair must pass alone.
        """
        own, (usual, best) = self.closeness_in(fitted), self.p_values
        sizes = np.bincount(fitted.groups)
        is_real = np.zeros(len(sizes), bool)
        if usual <= LEVEL:
            half_way = (np.concatenate(self._null).mean() + np.median(own[fitted.recurs])) / 2
            needed = min(half_way, np.mean([one.max() for one in self._null]))
            is_real |= np.bincount(fitted.groups, own) / sizes.clip(1) > needed
            if fitted.reading is CYCLES:
                is_real[_in_runs(fitted).argmax()] = True
        elif best <= LEVEL:
            is_real[fitted.groups[self.pair_p_values(own) <= LEVEL]] = True
        return is_real

    def pair_p_values(self, values: Floats) -> Floats:
        """For each closeness, how often the best pair in noise has as much."""
        return _tail(values, [one.max() for one in self._drawn(_DRAWS[-1])])

    def yardstick(self, proposal: Proposal) -> Yardstick:
        """A larger sample than the tested one borrows its lengths, and so its noise."""
        is_alike = np.array_equal(proposal.steps.series.edges, self._rulers.series.edges)
        segments = (proposal if is_alike else self.tested).segments
        return Yardstick(proposal, segments, self._rulers, np.random.default_rng(self._seed))

    def closeness_in(self, proposal: Proposal) -> Floats:
        """Of each event to the nearest that is no part of the same occurrence."""
        occurrence: Ints = np.cumsum(proposal.firsts)
        if len(occurrence) < 2 or occurrence[-1] < 2:
            return np.zeros(max(len(occurrence), 1))
        nearest = np.where(occurrence[:, None] == occurrence, np.inf, proposal.distances).min(
            axis=1
        )
        return closeness(nearest, *self.yardstick(proposal).norms(proposal.descriptions))

    def _drawn_steps(self) -> Steps:
        return Steps(self._noise.draw(self._rng), self.tested.steps.limits)

    def _drawn(self, draws: int) -> list[Floats]:
        """The closeness of the events in so many recordings of noise."""
        while len(self._null) < draws:
            scale = Scale(self._drawn_steps(), self._seed)
            proposal = Proposal(self.tested.reading, scale)
            self._null.append(self.closeness_in(proposal))
            if proposal.reading is CYCLES:
                self._regularities.append(regularity(proposal))
            else:
                self._merits.append(_merit(proposal))
        return self._null[:draws]


def _tail(values: Floats | float, null: list[float], floor: float = _LEAST_SPREAD) -> Floats:
    """The chance that one more value like those of `null` is as large."""
    spread = (np.std(null, ddof=1) + floor) * np.sqrt(1 + 1 / len(null))
    return student_tail(np.asarray((values - np.mean(null)) / spread), len(null) - 1)


def student_tail(t: Floats, freedom: int) -> Floats:
    """P(T > t) for an even number of degrees of freedom (Abramowitz and Stegun 26.7.4)."""
    cosine_squared = freedom / (freedom + t**2)
    term, total = np.ones_like(t), np.zeros_like(t)
    for k in range(freedom // 2):
        total = total + term
        term = term * cosine_squared * (2 * k + 1) / (2 * k + 2)
    return np.asarray((0.5 - 0.5 * total * t / np.sqrt(freedom + t**2)).clip(1e-15, 1))
