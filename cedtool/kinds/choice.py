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


def proposals(
    series: Series, shortest: int | None, longest: int | None, seed: int
) -> Iterator[Proposal]:
    room = min(len(series) // 2, int(np.diff(series.edges).max(initial=0)))
    readings: dict[tuple[Lengths, int], list[Reading]] = {}
    for reading in READINGS.values():
        for limits in reading.ladder(shortest, longest, room):
            readings.setdefault((limits, reading.block), []).append(reading)
    for (limits, block), own in readings.items():
        steps = Steps(sample(series, limits, _TRIED_BLOCKS, block * limits.shortest), limits)
        if steps.hold_two:
            scale = Scale(steps, seed)
            yield from (Proposal(reading, scale) for reading in own)


def best_proposal(
    series: Series, shortest: int | None, longest: int | None, seed: int
) -> Proposal | None:
    """None if nothing recurs in any of them."""
    best, most = None, -np.inf
    for proposal in proposals(series, shortest, longest, seed):
        if (own := merit(proposal)) > most:
            best, most = proposal, own
    return best


def refitted(
    proposal: Proposal, series: Series, kinds: int | None, seed: int
) -> tuple[Cutter, Proposal]:
    """The same reading and lengths on a larger sample, cut anew with the help of its kinds."""
    reading, limits, larger = proposal.reading, proposal.steps.limits, proposal
    if proposal.steps.series is not series:
        part = sample(series, limits, reading.fitted_blocks, reading.block * limits.shortest)
        larger = Proposal(reading, Scale(Steps(part, limits), seed), kinds)
    if kinds is not None and (larger is proposal or not larger.recurs.any()):
        larger = Proposal(reading, proposal.scale, kinds)
    proposal = larger if larger.recurs.any() else proposal
    cutter, scale = Cutter.of(proposal), proposal.scale
    if reading is CYCLES:
        return cutter, proposal
    anew = Proposal(reading, scale, kinds, cutter.segments(scale.steps, scale.points))
    return cutter, anew if anew.recurs.any() else proposal
