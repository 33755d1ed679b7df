"""The course of a chain, in rounds. Each round is a pure function of the last one's result.

Several chains explore the smallest portion of the data. The best of them is refined on growing
portions until its motifs stop changing, and is then sampled with no search moves.
"""

from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np

from cedtool.core.arrays import Bools, Floats
from cedtool.motifs.sampler.corpus import Observations
from cedtool.motifs.sampler.evidence import log_evidence
from cedtool.motifs.sampler.moves import Search
from cedtool.motifs.sampler.placing import placed
from cedtool.motifs.sampler.portions import Portions
from cedtool.motifs.sampler.prior import Prior
from cedtool.motifs.sampler.state import BACKGROUND, State, Tally, tally
from cedtool.motifs.sampler.sweep import sweep
from cedtool.motifs.sampler.workspace import Workspace, open_workspace, read_tally, tables_of

SWEEPS_PER_ROUND = 4
_PLACE_EVERY = 5  # rounds
_HEAT = 2.0  # alpha begins this many times too high, which lets occurrences open
_CLOSING_ROUNDS = 3  # that only tidy up, and start no motif
_STEADY_ROUNDS = 2
_SIZEABLE = 0.002  # of the observations: smaller motifs come and go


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
    level: int = 0  # the portion that `state` seats
    score: float = 0.0
    most_motifs: int = 0  # sizeable ones, while refining
    steady: int = 0  # rounds since that number rose
    sums: Floats = field(default_factory=lambda: np.zeros((0, 0, 0)))  # of the sampled tables
    samples: Floats = field(default_factory=lambda: np.zeros(0))  # in each motif's sum


@dataclass(frozen=True)
class Course:
    """What all chains of a fit share. With no `portions`, they run the published sampler."""

    data: Observations
    prior: Prior
    portions: Portions | None
    rounds: int
    sweeps: int
    seed: int
    stop: Bools

    def observations(self, level: int) -> Observations:
        return self.portions.observations(level) if self.portions else self.data

    def tally(self, chain: Chain) -> Tally:
        return tally(self.observations(chain.level), self.prior, chain.state)

    def advance(self, index: int, chain: Chain) -> Chain:
        """Run the next round of chain number `index`."""
        random = np.random.default_rng([self.seed, index, chain.stage, chain.rounds])
        if chain.stage == Stage.EXPLORING:
            return self._explore(chain, random)
        if chain.stage == Stage.REFINING:
            return self._refine(chain, random)
        if chain.stage == Stage.CLOSING:
            return self._close(chain, random)
        return self._sample(chain, random)

    def _explore(self, chain: Chain, random: np.random.Generator) -> Chain:
        data, prior, state = self.observations(0), self.prior, chain.state
        left = self.rounds - 1 - chain.rounds
        if self.portions:
            heat = _HEAT ** max(0.0, 1 - 2 * chain.rounds / self.rounds)
            prior = prior._replace(alpha=prior.alpha * heat)
            if chain.rounds == 0:
                state = _first_seats(data, prior, random)
            elif chain.rounds % _PLACE_EVERY == 0 and left > _CLOSING_ROUNDS:
                state = self._placed(chain, data, random)
        counted = self._swept(data, prior, state, random)
        if self.portions and left > 0:
            search = Search(data, prior, random)
            counted = search.merge(counted)
            if left <= _CLOSING_ROUNDS:
                counted = search.recentre(search.dissolve(search.prune(counted)))
            elif chain.rounds % 2:
                counted = search.recentre(search.split(counted))
                if 2 * chain.rounds > self.rounds:
                    counted = search.dissolve(counted)
            else:
                counted = search.seed(search.recentre(search.split(counted)))
        if left > 0:
            return replace(chain, state=counted.state, rounds=chain.rounds + 1)
        return Chain(counted.state, Stage.EXPLORED, score=log_evidence(data, prior, counted))

    def _refine(self, chain: Chain, random: np.random.Generator) -> Chain:
        assert self.portions
        level, state = min(chain.level + 1, self.portions.last), chain.state
        data = self.observations(level)
        if level > chain.level:
            adds_time = data.lengths.sum() > self.observations(chain.level).lengths.sum() + 0.5
            if adds_time:
                state = self._placed(chain, data, random)
            else:
                state = self.portions.carried(chain.level, state)
        search = Search(data, self.prior, random)
        counted = search.dissolve(search.merge(self._swept(data, self.prior, state, random)))
        motifs = int((counted.tables.sum(axis=(1, 2)) > _SIZEABLE * len(data.word)).sum())
        steady = 0 if motifs > chain.most_motifs else chain.steady + 1
        is_whole = chain.level == self.portions.last
        if is_whole and (steady >= _STEADY_ROUNDS or chain.rounds >= level + self.rounds):
            return Chain(search.prune(counted).state, Stage.CLOSING, level=level)
        counted = search.seed(search.recentre(search.split(counted)))
        return replace(
            chain,
            state=counted.state,
            rounds=chain.rounds + 1,
            level=level,
            most_motifs=max(motifs, chain.most_motifs),
            steady=steady,
        )

    def _close(self, chain: Chain, random: np.random.Generator) -> Chain:
        search = Search(self.data, self.prior, random)
        counted = search.merge(self._swept(self.data, self.prior, chain.state, random))
        counted = search.align(search.prune(counted))
        return Chain(counted.state, Stage.SAMPLING, level=chain.level)

    def _sample(self, chain: Chain, random: np.random.Generator) -> Chain:
        """Sweep, adding up each motif's counts for as long as it lives."""
        prior, done = self.prior, chain.rounds * SWEEPS_PER_ROUND
        work = self._workspace(self.data, prior, chain.state, random)
        uses = work.motifs.uses
        table = tables_of(prior, work.motifs.table)
        sums, samples = np.zeros(table.shape), np.zeros_like(uses)
        if done:
            sums[: len(chain.sums)], samples[: len(chain.sums)] = chain.sums, chain.samples
        for _ in range(min(SWEEPS_PER_ROUND, self.sweeps - done)):
            sweep(self.data, prior, work)
            for k in np.flatnonzero(work.motifs.shift):
                sums[k] = np.roll(sums[k], -work.motifs.shift[k], axis=1)
            alive = uses > 0
            sums[alive] += table[alive] - prior.eta
            sums[~alive & (samples > 0)] = 0
            samples = (samples + 1) * alive
        return replace(
            chain,
            state=read_tally(prior, work).state,
            stage=Stage.SAMPLED if done + SWEEPS_PER_ROUND >= self.sweeps else Stage.SAMPLING,
            rounds=chain.rounds + 1,
            sums=sums[uses > 0],
            samples=samples[uses > 0],
        )

    def _placed(self, chain: Chain, data: Observations, random: np.random.Generator) -> State:
        steps, seed = self.observations(chain.level).lengths.sum(), int(random.integers(2**63))
        return placed(self.tally(chain), steps, data, self.prior, seed, self.stop)

    def _workspace(
        self, data: Observations, prior: Prior, state: State, random: np.random.Generator
    ) -> Workspace:
        seed = int(random.integers(2**63))
        return open_workspace(data, prior, tally(data, prior, state), seed, self.stop)

    def _swept(
        self, data: Observations, prior: Prior, state: State, random: np.random.Generator
    ) -> Tally:
        work = self._workspace(data, prior, state, random)
        sweep(data, prior, work, SWEEPS_PER_ROUND)
        return read_tally(prior, work)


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
