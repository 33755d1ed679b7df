"""Trying every reading at every time scale, each on a sample, and keeping the best."""

from collections.abc import Iterator

import numpy as np

from cedtool.kinds.cutter import Cutter
from cedtool.kinds.merit import merit
from cedtool.kinds.proposal import Proposal, Scale
from cedtool.kinds.readings import CYCLES, READINGS, Reading
from cedtool.kinds.sampling import sample
from cedtool.kinds.series import Series
from cedtool.kinds.steps import Lengths, Steps

_TRIED_BLOCKS = 8
_USUAL_FEWEST = 5  # frames in an event, unless the user asks for fewer
_HOPELESS = -6.0  # the best cycles are also tried with wider limits, if their merit is above this


def proposals(
    series: Series, shortest: int | None, longest: int | None, seed: int
) -> Iterator[tuple[float, Proposal]]:
    """Each with its merit."""
    room = min(len(series) // 2, int(np.diff(series.edges).max(initial=0)))
    most = min(longest or room, room)
    usual = max(_USUAL_FEWEST, series.straight_frames())
    least = shortest or min(usual, longest or usual)
    readings: dict[tuple[Lengths, int], list[Reading]] = {}
    for reading in READINGS.values():
        for limits in reading.ladder.rungs(least, most, bool(shortest and longest)):
            readings.setdefault((limits, reading.ladder.block), []).append(reading)

    def tried(limits: Lengths, block: int, own: list[Reading]) -> list[tuple[float, Proposal]]:
        steps = Steps(sample(series, limits, _TRIED_BLOCKS, block * limits.shortest), limits)
        if not steps.hold_two:
            return []
        scale = Scale(steps, seed)
        return [(merit(one), one) for one in (Proposal(reading, scale) for reading in own)]

    cycles, highest = None, _HOPELESS
    for (limits, block), own in readings.items():
        for worth, proposal in tried(limits, block, own):
            yield worth, proposal
            if proposal.reading is CYCLES and worth > highest:
                cycles, highest = proposal, worth
    if cycles is not None:
        # One session may hold quick and slow exercises.
        low, high = cycles.steps.limits.shortest, cycles.steps.limits.longest
        for limits in (Lengths(max(low // 2, least), high), Lengths(low, min(2 * high, most))):
            if limits != cycles.steps.limits:
                yield from tried(limits, 2 * CYCLES.ladder.block, [CYCLES])


def best_proposal(
    series: Series, shortest: int | None, longest: int | None, seed: int
) -> Proposal | None:
    """None if nothing recurs in any of them."""
    tried = proposals(series, shortest, longest, seed)
    worth, best = max(tried, key=lambda pair: pair[0], default=(-np.inf, None))
    return best if worth > -np.inf else None


def refitted(
    proposal: Proposal, series: Series, kinds: int | None, seed: int
) -> tuple[Cutter, Proposal]:
    """The same reading and lengths on a larger sample, cut anew with the help of its kinds."""
    reading, limits, larger = proposal.reading, proposal.steps.limits, proposal
    if proposal.steps.series is not series:
        part = sample(
            series, limits, reading.ladder.fitted_blocks, reading.ladder.block * limits.shortest
        )
        larger = Proposal(reading, Scale(Steps(part, limits), seed), kinds)
    if kinds is not None and (larger is proposal or not larger.recurs.any()):
        larger = Proposal(reading, proposal.scale, kinds)
    proposal = larger if larger.recurs.any() else proposal
    cutter, scale = Cutter.of(proposal), proposal.scale
    if reading is CYCLES:
        return cutter, proposal
    anew = Proposal(reading, scale, kinds, cutter.segments(scale.steps, scale.points))
    return cutter, anew if anew.recurs.any() else proposal
