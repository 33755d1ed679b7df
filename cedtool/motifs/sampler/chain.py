"""What a chain does in each round. A round is a pure function of the last one's result.

Several chains explore the smallest subsample of the data. The best of them is refined on growing
ones until its motifs stop changing, and is then sampled with no search moves.
"""

from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.effort import Effort
from cedtool.motifs.corpus import Corpus
from cedtool.motifs.sampler.mixture import (
    deconvolved,
    log_evidence,
    without_chance,
    without_noise_cells,
)
from cedtool.motifs.sampler.moves import Moves
from cedtool.motifs.sampler.observations import Observations, lay_out
from cedtool.motifs.sampler.prior import Prior
from cedtool.motifs.sampler.state import BACKGROUND, State, Tally, tally
from cedtool.motifs.sampler.subsamples import Subsamples
from cedtool.motifs.sampler.sweep import sweep
from cedtool.motifs.sampler.workspace import SamplerScratch, open_workspace, read_tally, tables_of

_SWEEPS_PER_ROUND = 4
_DECONVOLVE_EVERY = 5  # rounds
_HEAT = 2.0  # alpha begins this many times too high, which lets occurrences open
_CLOSING_ROUNDS = 3  # the last of the exploring, which start no motif
_STEADY_ROUNDS = 2  # without a new motif, which end the refining
_SIZEABLE = 0.002  # of the observations: smaller motifs do not count as new


class Stage(IntEnum):
    EXPLORING = 0
    EXPLORED = 1
    REFINING = 2
    CLOSING = 3
    SAMPLING = 4
    SAMPLED = 5


@dataclass(frozen=True)
class Chain:
    """All that a chain needs to go on. `rounds` counts within the stage."""

    state: State
    stage: Stage = Stage.EXPLORING
    rounds: int = 0
    level: int = 0  # the subsample that `state` seats
    score: float = 0.0
    most_motifs: int = 0  # sizeable ones, while refining
    steady: int = 0  # rounds since that number rose
    sums: Floats = field(default_factory=lambda: np.zeros((0, 0, 0)))  # of the sampled tables
    samples: Floats = field(default_factory=lambda: np.zeros(0))  # in each motif's sum


class Sampler:
    """What all chains of a fit share. A prior with no background gives the published sampler."""

    def __init__(self, corpus: Corpus, prior: Prior, rounds: int, sweeps: int, seed: int) -> None:
        self.corpus, self.prior = corpus, prior
        self.rounds, self.sweeps, self.seed = rounds, sweeps, seed
        self.data = lay_out(corpus, prior.reach, within_steps=len(prior.speeds) > 1)
        self.subsamples = Subsamples(corpus, self.data, prior, seed) if prior.background else None

    def observations(self, level: int) -> Observations:
        return self.subsamples.observations(level) if self.subsamples else self.data

    def tally(self, chain: Chain) -> Tally:
        return tally(self.observations(chain.level), self.prior, chain.state)

    def advance(self, index: int, chain: Chain, effort: Effort) -> Chain:
        """Run the next round of chain number `index`."""
        random = np.random.default_rng([self.seed, index, chain.stage, chain.rounds])
        if chain.stage == Stage.EXPLORING:
            return self._explore(chain, random, effort)
        if chain.stage == Stage.REFINING:
            return self._refine(chain, random, effort)
        if chain.stage == Stage.SAMPLING:
            return self._sample(chain, random, effort)
        moves = Moves(self.data, self.prior, random)
        counted = moves.align(moves.prune(moves.merge(_swept(moves, chain.state, effort))))
        return Chain(counted.state, Stage.SAMPLING, level=chain.level)

    def _explore(self, chain: Chain, random: np.random.Generator, effort: Effort) -> Chain:
        data, prior, state = self.observations(0), self.prior, chain.state
        left = self.rounds - 1 - chain.rounds
        if self.subsamples:
            heat = _HEAT ** max(0.0, 1 - 2 * chain.rounds / self.rounds)
            prior = prior._replace(alpha=prior.alpha * heat)
            if chain.rounds == 0:
                state = _first_seats(data, prior, random)
            elif chain.rounds % _DECONVOLVE_EVERY == 0 and left > _CLOSING_ROUNDS:
                state = self._deconvolved(chain, data, random, effort)
        moves = Moves(data, prior, random)
        counted = _swept(moves, state, effort)
        if left == 0:
            state = counted.state
            if self.subsamples:
                counted = without_noise_cells(data, prior, without_chance(data, prior, counted))
            return Chain(state, Stage.EXPLORED, score=log_evidence(data, prior, counted))
        if self.subsamples and left <= _CLOSING_ROUNDS:
            counted = moves.recentre(moves.dissolve(moves.prune(moves.merge(counted))))
        elif self.subsamples:
            counted = moves.recentre(moves.split(moves.merge(counted)))
            if chain.rounds % 2 == 0:
                counted = moves.seed(counted)
            elif 2 * chain.rounds > self.rounds:
                counted = moves.dissolve(counted)
        return replace(chain, state=counted.state, rounds=chain.rounds + 1)

    def _refine(self, chain: Chain, random: np.random.Generator, effort: Effort) -> Chain:
        assert self.subsamples
        level, state = min(chain.level + 1, self.subsamples.last), chain.state
        data = self.observations(level)
        if data.lengths.sum() > self.observations(chain.level).lengths.sum() + 0.5:
            state = self._deconvolved(chain, data, random, effort)
        elif level > chain.level:  # the same steps, with heavier counts
            state = self.subsamples.carried(chain.level, state)
        moves = Moves(data, self.prior, random)
        counted = moves.dissolve(moves.merge(_swept(moves, state, effort)))
        motifs = int((counted.tables.sum(axis=(1, 2)) > _SIZEABLE * len(data.word)).sum())
        steady = 0 if motifs > chain.most_motifs else chain.steady + 1
        is_whole = chain.level == self.subsamples.last
        if is_whole and (steady >= _STEADY_ROUNDS or chain.rounds >= level + self.rounds):
            return Chain(moves.prune(counted).state, Stage.CLOSING, level=level)
        state = moves.seed(moves.recentre(moves.split(counted))).state
        most = max(motifs, chain.most_motifs)
        return Chain(state, chain.stage, chain.rounds + 1, level, most_motifs=most, steady=steady)

    def _sample(self, chain: Chain, random: np.random.Generator, effort: Effort) -> Chain:
        """Sweep, adding up each motif's counts for as long as it lives."""
        prior, done = self.prior, chain.rounds * _SWEEPS_PER_ROUND
        work = _workspace(self.data, prior, chain.state, random)
        uses, table = work.motifs.uses, tables_of(prior, work.motifs.table)
        sums, samples = np.zeros(table.shape), np.zeros_like(uses)
        if done:
            sums[: len(chain.sums)], samples[: len(chain.sums)] = chain.sums, chain.samples
        for _ in range(min(_SWEEPS_PER_ROUND, self.sweeps - done)):
            sweep(self.data, prior, work, effort)
            for k in np.flatnonzero(work.motifs.shift):
                sums[k] = np.roll(sums[k], -work.motifs.shift[k], axis=1)
            alive = uses > 0
            sums[alive] += table[alive] - prior.eta
            sums[~alive & (samples > 0)] = 0
            samples = (samples + 1) * alive
        stage = Stage.SAMPLED if done + _SWEEPS_PER_ROUND >= self.sweeps else Stage.SAMPLING
        state, sums, samples = read_tally(prior, work).state, sums[alive], samples[alive]
        return Chain(state, stage, chain.rounds + 1, chain.level, sums=sums, samples=samples)

    def _deconvolved(
        self, chain: Chain, data: Observations, random: np.random.Generator, effort: Effort
    ) -> State:
        steps, seed = self.observations(chain.level).lengths.sum(), int(random.integers(2**63))
        return deconvolved(self.tally(chain), steps, data, self.prior, seed, effort)


def _workspace(
    data: Observations, prior: Prior, state: State, random: np.random.Generator
) -> SamplerScratch:
    return open_workspace(data, prior, tally(data, prior, state), int(random.integers(2**63)))


def _swept(moves: Moves, state: State, effort: Effort) -> Tally:
    work = _workspace(moves.data, moves.prior, state, moves.random)
    for _ in range(_SWEEPS_PER_ROUND):
        sweep(moves.data, moves.prior, work, effort)
    return read_tally(moves.prior, work)


def _first_seats(data: Observations, prior: Prior, random: np.random.Generator) -> State:
    """Give the background each cell's ordinary count, so that motifs grow from the rest.

    Otherwise heavy noise forms one flat motif, which then swallows the true ones.
    """
    state = State.unseated(len(data.word))
    rate = np.bincount(data.word) / data.lengths.sum()
    cells = data.time.astype(np.int64)[data.moment] * prior.vocabulary_size + data.word
    _, cell, count = np.unique(cells, return_inverse=True, return_counts=True)
    state.seat[random.random(len(cell)) * count[cell] < rate[data.word]] = BACKGROUND
    return state
