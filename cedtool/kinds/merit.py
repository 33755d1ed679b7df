"""How well a proposal suits its series, on one scale for all readings and lengths.

Description length cannot choose here: strides compress better than walks, and phrases better than
syllables. So each reading is judged by the signs of the structure that it looks for. The weights
are log odds, from a logistic choice model fitted to labelled and synthetic studies.
`benchmarks/kinds_weights.py` refits them.
"""

from functools import cached_property

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32
from cedtool.kinds.grouping import nearest_distances
from cedtool.kinds.proposal import Proposal
from cedtool.signal.phases import phase_means, running_sums, squared_norms

WEIGHTS: dict[str, dict[str, float]] = {
    "bursts": {
        "one": -31.6,
        "rest_at_cuts": 4.8,
        "activity_in_kinds": 7.7,
        "at_shortest": -15.0,
        "contrast": 0.7,
        "length_spread": -2.9,
        "two_levels": 27.4,
        "repeats": 1.7,
        "adjoining": -1.9,
        "alternating": -5.8,
    },
    "regimes": {
        "one": -2.0,
        "contrast": 3.7,
        "at_shortest": -7.5,
        "kinds": 1.2,
        "resolved": -3.6,
        "flank": 1.6,
    },
    "passages": {
        "one": -16.1,
        "jumps_at_cuts": 8.0,
        "nearness": -2.9,
        "in_runs": -4.9,
        "unlikeness": -1.0,
        "coverage": 12.9,
        "resolved": 7.1,
        "length_spread": -20.7,
        "members": 1.4,
        "prominence": 2.8,
        "own_texture": -11.9,
        "travel": -0.9,
    },
    "motifs": {"one": -4.3, "adjoining": -5.1, "prominence": 3.2, "members": 1.9},
    "cycles": {
        "one": -19.7,
        "explained": 13.5,
        "in_runs": 9.0,
        "members": 2.7,
        "own_texture": -8.6,
        "at_shortest": -2.8,
        "likeness": 6.3,
        "inner_repeat": -0.8,
        "travel": -0.8,
    },
}

_PHASES = 12
_MOST_KINDS, _MOST_REPEATS = 4, 25  # more say no more


def merit(proposal: Proposal) -> float:
    """Minus infinity if nothing recurs."""
    if not proposal.recurs.any():
        return -np.inf
    signs = Signs(proposal)
    weights = WEIGHTS[proposal.reading.name]
    return float(sum(weight * getattr(signs, sign)() for sign, weight in weights.items()))


class Signs:
    """Measures of a proposal that depend neither on its time scale nor on the series' units."""

    def __init__(self, proposal: Proposal) -> None:
        self._proposal, self._steps, self._scale = proposal, proposal.steps, proposal.scale
        firsts = np.flatnonzero(proposal.firsts)
        lasts = np.append(firsts[1:], len(proposal.segments)) - 1
        self._starts, self._ends = proposal.segments[firsts, 0], proposal.segments[lasts, 1]
        self._groups, self._recurs = proposal.groups[firsts], proposal.recurs[firsts]
        self._lengths = self._ends - self._starts
        self._gaps = (self._starts[1:] - self._ends[:-1]) / np.median(self._lengths)
        self._kinds = len(np.unique(self._groups[self._recurs]))

    def one(self) -> float:
        return 1.0

    def kinds(self) -> float:
        return min(self._kinds, _MOST_KINDS)

    def repeats(self) -> float:
        """The root of the number of occurrences after each kind's first."""
        return float(np.sqrt(min(self._recurs.sum() - self._kinds, _MOST_REPEATS)))

    def members(self) -> float:
        """The log of the occurrences per kind."""
        return float(np.log(self._recurs.sum() / self._kinds))

    def at_shortest(self) -> float:
        """The share of events that only the lower limit keeps from being shorter."""
        return float(np.mean(self._lengths <= 1.1 * self._steps.lengths[0]))

    def length_spread(self) -> float:
        return float(np.log(self._lengths).std())

    def adjoining(self) -> float:
        """The share of events that follow another at once, as the pieces of a longer one do."""
        return float(np.mean(self._gaps < 0.25))

    def in_runs(self) -> float:
        """The share of events that soon follow one of their own kind."""
        follows = (self._groups[1:] == self._groups[:-1]) & (self._gaps < 1)
        return float(follows.sum() / len(self._groups))

    def alternating(self) -> float:
        """The share of events that take turns with another kind, as the halves of a cycle do."""
        groups, close = self._groups, self._gaps < 0.5
        turns = (groups[2:] == groups[:-2]) & (groups[2:] != groups[1:-1]) & close[1:] & close[:-1]
        return float(turns.sum() / len(groups))

    def coverage(self) -> float:
        """The share of the moving time that lies in events."""
        return float(self._inside(np.ones_like(self._recurs)).sum() / self._busy_steps)

    def activity_in_kinds(self) -> float:
        activity = self._scale.activity.clip(0) + 1e-9
        return float(activity[self._inside(self._recurs)].sum() / activity.sum())

    def two_levels(self) -> float:
        """The share of the variance of activity that lies between rest and the other times."""
        activity = self._scale.activity - self._scale.activity.mean()
        away = self._scale.activity > 0
        between = activity[away].sum() ** 2 / max(away.sum() * (~away).mean(), 1)
        return float(between / (activity @ activity + 1e-9))

    def rest_at_cuts(self) -> float:
        """How much more active events are than their ends."""
        activity = self._scale.activity
        inside = self._phases(activity[:, None], 1).mean()
        return float(inside - self._at_cuts(self._steps.between(activity)))

    def jumps_at_cuts(self) -> float:
        jumps = self._steps.jumps[0]
        return float(self._at_cuts(jumps) - jumps.mean())

    def contrast(self) -> float:
        """The log of how much more neighbours differ in texture than the halves of one event."""
        between = squared_norms(np.diff(self._halves.mean(axis=1), axis=0)).mean()
        within = squared_norms(self._halves[:, 0] - self._halves[:, 1]).mean()
        return float(np.log((between + 0.04) / (within + 0.04)))

    def own_texture(self) -> float:
        """How far events differ in texture from the whole, as cycles inside bouts do."""
        return float(squared_norms(self._halves.mean(axis=1)).mean())

    def resolved(self) -> float:
        """The share of the variance within events that a few phases can follow."""
        phases = self._phases(self._steps.means, _PHASES)
        squares = self._phases(self._steps.mean_squares, 1)[:, 0]
        return float(phases.var(axis=1).sum() / ((squares - phases.mean(axis=1) ** 2).sum() + 1e-6))

    def travel(self) -> float:
        """The log of how far events end from where they begin, over their size."""
        phases = self._phases(self._steps.means, _PHASES)
        apart = squared_norms(phases[:, 0] - phases[:, -1]).sum()
        return float(np.log(apart / (phases.var(axis=1).sum() + 1e-9) + 0.05))

    def inner_repeat(self) -> float:
        """How like itself an event is after a third or a half of its length."""
        phases = self._phases(self._steps.means, _PHASES)
        phases -= phases.mean(axis=1, keepdims=True)
        shifted = ((phases[:, lag:], phases[:, :-lag]) for lag in range(4, 8))
        return float(max(2 * (a * b).sum() / ((a**2 + b**2).sum() + 1e-9) for a, b in shifted))

    def prominence(self) -> float:
        """How far the recurrence of kinds stands above that of all segments, in its own spread."""
        table, columns = self._scale.recurrence, np.searchsorted(self._steps.lengths, self._lengths)
        low, middle = np.quantile(table[self._steps.allowed], [0.1, 0.5])
        own = table[self._starts, columns][self._recurs].mean()
        return float(np.arcsinh((own - middle) / (middle - low + 0.02)))

    def nearness(self) -> float:
        """The distance of the closer events to their nearest neighbours."""
        return self._relative(np.quantile(nearest_distances(self._proposal.distances), 0.25))

    def flank(self) -> float:
        """The log distance between what follows an event and what follows its nearest match.

        It is below 0, that of any two events, where they are pieces of something longer.
        """
        distances = self._proposal.distances + 1e-3
        usual = np.median(distances[np.triu_indices(len(distances), 1)])
        np.fill_diagonal(distances, np.inf)
        nearest = distances[:-1].argmin(axis=1)
        own = np.flatnonzero(nearest < len(nearest))
        if not len(own):
            return 0.0
        following = np.median(distances[own + 1, nearest[own] + 1])
        return float(np.log(following / usual).clip(-1.5, 0.5))

    def unlikeness(self) -> float:
        """The median distance between events."""
        distances = self._proposal.distances
        return self._relative(np.median(distances[np.triu_indices(len(distances), 1)]))

    def likeness(self) -> float:
        """Of cycles to their templates."""
        return float(self._proposal.likeness.mean())

    def explained(self) -> float:
        """The share of the moving time that lies in cycles, each weighted by its likeness."""
        return float((2 * self._proposal.likeness - 1) @ self._lengths / self._busy_steps)

    @cached_property
    def _halves(self) -> Floats32:
        return self._phases(self._scale.points, 2)

    @cached_property
    def _busy_steps(self) -> int:
        return int((~self._steps.still | self._inside(np.ones_like(self._recurs))).sum())

    def _phases(self, values: Floats | Floats32, phases: int) -> Floats32:
        return phase_means(running_sums(values), self._starts, self._ends, phases)

    def _inside(self, events: Bools) -> Bools:
        changes = np.zeros(self._steps.count + 1)
        changes[self._starts[events]] += 1
        changes[self._ends[events]] -= 1
        return np.asarray(changes.cumsum()[:-1] > 0)

    def _at_cuts(self, values: Floats) -> float:
        return float(values[np.append(self._starts, self._ends).clip(max=len(values) - 1)].mean())

    def _relative(self, distance: float | np.floating) -> float:
        """The log of a distance over the size of the events."""
        size = np.sqrt(np.mean(self._proposal.descriptions.sizes() ** 2))
        return float(np.log(max(distance / size, 0.08)))
