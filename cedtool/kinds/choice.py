"""Trying every reading at every time scale, each on a sample, and keeping the best."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cedtool.kinds.cutter import Cutter
from cedtool.kinds.merit import merit
from cedtool.kinds.proposal import Proposal, Scale
from cedtool.kinds.readings import CYCLES, READINGS, Reading
from cedtool.kinds.sampling import sample
from cedtool.kinds.series import Series
from cedtool.kinds.steps import Lengths, Steps

_TRIED_BLOCKS, _OTHER_TURN = 8, 0.001
_USUAL_FEWEST = 5  # frames in an event, unless the user asks for fewer
_FEW_RUNGS, _CLOSE = 6, 6.0
_HOPELESS = -6.0  # the best cycles are also tried with wider limits, if their merit is above this


class Trial(NamedTuple):
    merit: float
    reading: Reading
    limits: Lengths
    block: int  # of the sample, in shortest events


def trials(series: Series, shortest: int | None, longest: int | None, seed: int) -> list[Trial]:
    """Every other range of a long ladder is tried only if one beside it comes close to the best."""
    room = min(len(series) // 2, int(np.diff(series.edges).max(initial=0)))
    most = min(longest or room, room)
    usual = max(_USUAL_FEWEST, series.straight_frames())
    least = shortest or min(usual, longest or usual)

    def tried(limits: Lengths, block: int, readings: Sequence[Reading]) -> list[Trial]:
        if (scale := scale_of(series, limits, block, seed)) is None:
            return []
        return [Trial(merit(Proposal(one, scale)), one, limits, block) for one in readings]

    found: list[Trial] = []
    for ladder in dict.fromkeys(reading.ladder for reading in READINGS.values()):
        own = [reading for reading in READINGS.values() if reading.ladder == ladder]
        rungs = ladder.rungs(least, most, bool(shortest and longest))
        skips = ladder is CYCLES.ladder and len(rungs) > _FEW_RUNGS
        for limits in rungs[:: 1 + skips]:
            found += tried(limits, ladder.block, own)
        best = max((one.merit for one in found), default=-np.inf)
        close = {one.limits for one in found if one.merit > best - _CLOSE}
        for k in range(1, len(rungs) * skips, 2):
            if close & set(rungs[k - 1 : k + 2]):
                found += tried(rungs[k], ladder.block, own)

    cycles = _best([one for one in found if one.reading is CYCLES and one.merit > _HOPELESS])
    if cycles is not None:  # one session may hold quick and slow exercises
        low, high = cycles.limits.shortest, cycles.limits.longest
        for limits in (Lengths(max(low // 2, least), high), Lengths(low, min(2 * high, most))):
            if limits != cycles.limits:
                found += tried(limits, 2 * cycles.block, [CYCLES])
    return found


def best_proposal(
    series: Series, shortest: int | None, longest: int | None, seed: int
) -> tuple[Proposal, Proposal] | None:
    """The best, and its reading on another sample if there is one. None if nothing recurs.

    It is made again, as keeping all would fill memory.
    """
    best = _best([one for one in trials(series, shortest, longest, seed) if one.merit > -np.inf])
    if best is None or (scale := scale_of(series, best.limits, best.block, seed)) is None:
        return None
    proposal = Proposal(best.reading, scale)
    other = scale_of(series, best.limits, best.block, seed, _OTHER_TURN)
    if other is None or np.array_equal(other.steps.series.values, scale.steps.series.values):
        return proposal, proposal
    return proposal, Proposal(best.reading, other)


def _best(found: Sequence[Trial]) -> Trial | None:
    return max(found, key=lambda one: one.merit, default=None)


def scale_of(
    series: Series, limits: Lengths, block: int, seed: int, turn: float = 0.5
) -> Scale | None:
    steps = Steps(sample(series, limits, _TRIED_BLOCKS, block * limits.shortest, turn), limits)
    return Scale(steps, seed) if steps.hold_two else None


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
