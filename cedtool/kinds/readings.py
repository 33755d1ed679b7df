"""The five ways to read a study, and the ranges of lengths at which each is tried."""

from dataclasses import dataclass

import numpy as np

from cedtool.kinds.likeness import Emphasis
from cedtool.kinds.steps import Lengths


@dataclass(frozen=True)
class Ladder:
    """One range of lengths spans a factor of `span`, and the next begins `stride` times higher.

    A range that the user gives is tried whole if it spans at most `whole_span`.
    """

    span: float
    stride: float
    whole_span: float
    block: int  # of a sample, in shortest events
    fitted_blocks: int  # in the sample on which the chosen reading is fitted

    def rungs(self, low: int, high: int, are_given: bool) -> list[Lengths]:
        """The ranges from `low` to `high` frames."""
        if high < low:
            return []
        if are_given and high <= self.whole_span * low:
            return [Lengths(low, high)]
        top = max(high / min(self.span, 4), low)
        count = int(np.ceil(np.log(top / low) / np.log(self.stride) - 1e-9)) + 1
        starts = np.unique(np.rint(np.geomspace(low, top, count)))
        return [Lengths(int(one), min(round(one * self.span), high)) for one in starts]


@dataclass(frozen=True)
class Reach:
    """Members of a kind may be `factor * near**by_neighbours * size**(1 - by_neighbours)` apart.

    `near` is the distance between neighbours, and `size` that of an event. The reach grows with the
    members to the power `growth`, since their distances then spread wider.
    """

    factor: float
    by_neighbours: float
    growth: float


@dataclass(frozen=True)
class Reading:
    name: str
    ladder: Ladder
    emphasis: Emphasis
    reach: Reach


_WIDE = Ladder(span=8, stride=2, whole_span=12, block=24, fitted_blocks=96)
_NARROW = Ladder(span=2.25, stride=2**0.5, whole_span=2.3, block=12, fitted_blocks=48)
_IN_ORDER = Emphasis(levels=1, spreads=0, texture=0.3)

# Passages may be near relatives, which only their neighbours can judge. Textures have a scale.
BURSTS = Reading("bursts", _WIDE, Emphasis(1, 1, 1, relative=0.5), Reach(1.22, 0.5, 0.05))
REGIMES = Reading("regimes", _WIDE, Emphasis(0, 0, 1), Reach(0.83, 0.25, 0.05))
PASSAGES = Reading("passages", _NARROW, _IN_ORDER, Reach(1.1, 0.9, 0.1))
MOTIFS = Reading("motifs", _NARROW, _IN_ORDER, Reach(1.02, 0.6, 0.1))
CYCLES = Reading("cycles", _NARROW, _IN_ORDER, MOTIFS.reach)  # grouped by their templates instead
READINGS = {reading.name: reading for reading in (BURSTS, REGIMES, PASSAGES, MOTIFS, CYCLES)}
