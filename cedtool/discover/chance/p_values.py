"""A match's p-value: the chance of one such pair of segments, times the pairs to choose from."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial

from cedtool.core.arrays import Ints
from cedtool.discover.chance.directions import Directions
from cedtool.discover.chance.order import Order
from cedtool.discover.chance.textures import Prominence
from cedtool.engine.objective import TOLERANCE
from cedtool.engine.problem import Match, TrackSegment

LEVEL = 0.05
LEAST_P_VALUE = 1e-6  # the approximations say nothing about smaller ones

_FREE_ENDS = 30  # times as many tries, as copies may lie anywhere and events only where cut


class Judge:
    """Of the matches among some recordings. Each is judged alone."""

    def __init__(self, textures: Sequence[Prominence]) -> None:
        self._textures, self._traces = textures, [one.trace for one in textures]
        self._directions, self._order = Directions(textures), Order(self._traces)

    def p_value(self, match: Match, boundaries: str, events: Sequence[Ints]) -> float:
        """That of the weakest link from one segment to the next.

        It is 1 unless the score is above 0, which leaves out rests and unlike segments.
        """
        if match.score <= TOLERANCE:
            return 1.0
        in_order = partial(self._with_and_without_skew, Order.chance)
        tests: list[Callable[[TrackSegment, TrackSegment], float]] = [in_order]
        if boundaries == "passages":
            as_cycles = partial(Order.chance_as_cycles, passages=events)
            tests.append(partial(self._with_and_without_skew, as_cycles))
        elif boundaries == "copies":
            tests = [lambda *pair: _FREE_ENDS * in_order(*pair)]
        else:
            tests = [self._both_stand_out, self._directions.chance, *tests]
        weakest = LEAST_P_VALUE
        for pair in itertools.pairwise(match.segments):
            tries, least = len(tests) * self._tries(pair), 1.0
            for test in tests:
                if least > weakest:
                    least = min(least, tries * test(*pair))
            weakest = max(weakest, least)
        return weakest

    def _with_and_without_skew(self, test: Callable[..., float], *pair: TrackSegment) -> float:
        """A geometric mean of the two chances, since all peaks of skewed noise look alike."""
        chance = test(self._order, *pair)
        if chance > LEVEL or not any(self._textures[one.track].unskewed for one in pair):
            return chance
        return max(chance, math.sqrt(chance * test(self._unskewed_order, *pair)))

    @cached_property
    def _unskewed_order(self) -> Order:
        return Order([(one.unskewed or one).trace for one in self._textures])

    def _tries(self, pair: Sequence[TrackSegment]) -> float:
        """The pairs of disjoint segments of these lengths, once for each octave of lengths."""
        trace = self._traces[pair[0].track]
        octaves = 1 + math.log2(min(trace.max_length, len(trace)) / trace.min_length)
        return octaves * math.prod(
            self._traces[at].frames / (end - start) for at, start, end in pair
        )

    def _both_stand_out(self, *pair: TrackSegment) -> float:
        return max(self._textures[track].chance(start, end) for track, start, end in pair) ** 2
