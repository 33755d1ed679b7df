"""The five ways to read a study, and the ranges of lengths at which each is tried."""

from dataclasses import dataclass

import numpy as np

from cedtool.kinds.likeness import Emphasis
from cedtool.kinds.steps import Lengths

_USUAL_FEWEST = 5  # frames in an event, unless the user asks for fewer


@dataclass(frozen=True)
class Reading:
    """One range of lengths spans a factor of `span`, and the next begins `stride` times higher.

    A range that the user gives is tried whole if it spans at most `whole_span`.
    """

    name: str
    emphasis: Emphasis
    span: float
    stride: float
    whole_span: float
    block: int  # of a sample, in shortest events
    fitted_blocks: int  # in the sample on which the chosen reading is fitted

    def ladder(self, shortest: int | None, longest: int | None, room: int) -> list[Lengths]:
        """The ranges within the user's limits, for events of at most `room` frames."""
        low = shortest or min(_USUAL_FEWEST, longest or _USUAL_FEWEST)
        high = min(longest or room, room)
        if high < low:
            return []
        if shortest and longest and high <= self.whole_span * low:
            return [Lengths(low, high)]
        top = max(high / min(self.span, 4), low)
        count = int(np.ceil(np.log(top / low) / np.log(self.stride) - 1e-9)) + 1
        starts = np.unique(np.rint(np.geomspace(low, top, count)))
        return [Lengths(int(one), min(round(one * self.span), high)) for one in starts]


BURSTS = Reading("bursts", Emphasis(1, 1, 1, relative=0.5), 8, 2, 12, 24, 96)
REGIMES = Reading("regimes", Emphasis(0, 0, 1), 8, 2, 12, 24, 96)
PASSAGES = Reading("passages", Emphasis(1, 0, 0.55), 2.25, 2**0.5, 2.3, 12, 48)
MOTIFS = Reading("motifs", PASSAGES.emphasis, 2.25, 2**0.5, 2.3, 12, 48)
CYCLES = Reading("cycles", PASSAGES.emphasis, 2.25, 2**0.5, 2.3, 12, 48)
READINGS = {reading.name: reading for reading in (BURSTS, REGIMES, PASSAGES, MOTIFS, CYCLES)}
