"""Fitting motifs to a corpus: run the chains, follow the best, and summarise its samples."""

import functools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cedtool.core import effort as executors
from cedtool.core import progress
from cedtool.core.arrays import Bools, Floats
from cedtool.motifs.sampler.chain import Chain, Course, Stage
from cedtool.motifs.sampler.corpus import Corpus, lay_out
from cedtool.motifs.sampler.model import (
    Motifs,
    Occurrences,
    above_noise,
    from_lag_0,
    pooled,
    sizeable,
    spreads,
    typical_sizes,
)
from cedtool.motifs.sampler.moves import Search
from cedtool.motifs.sampler.portions import Portions
from cedtool.motifs.sampler.prior import Prior
from cedtool.motifs.sampler.shapes import blurred, likeness, normalised, stretched
from cedtool.motifs.sampler.state import RESERVED, State, Tally
from cedtool.motifs.sampler.threads import run_all

_SAVE_SECONDS = 20.0
_MAJOR = 0.02  # of the observations
_AGREEING = 0.7
_FEWEST_OBSERVATIONS = 10


@dataclass(frozen=True)
class Effort:
    """`rounds` of search in each of the `chains`, and `sweeps` of sampling in the best."""

    chains: int = 4
    rounds: int = 20
    sweeps: int = 12
    seed: int = 0


@dataclass(frozen=True)
class Fit:
    """`agreement` is the likeness of each chain's worst-matched major motif to the best chain's."""

    motifs: Motifs
    occurrences: Occurrences
    agreement: Floats

    @property
    def agreeing_chains(self) -> int:
        return int((self.agreement >= _AGREEING).sum())


def fit(
    corpus: Corpus,
    prior: Prior,
    effort: Effort,
    *,
    threads: int = 1,
    chains: list[Chain] | None = None,
    save: Callable[[Sequence[Chain]], None] = lambda _chains: None,
) -> Fit:
    """Find the motifs of a corpus. A prior with no background runs the published sampler.

    The list `chains` is kept up to date, and `save` is given it now and then, and when the fit is
    interrupted. Starting from saved chains gives the result of an uninterrupted fit.
    """
    data = lay_out(corpus, prior.reach, within_steps=len(prior.speeds) > 1)
    portions = Portions(corpus, data, prior, effort.seed) if prior.background else None
    stop = np.zeros(1, np.bool_)
    course = Course(data, prior, portions, effort.rounds, effort.sweeps, effort.seed, stop)
    unseated = Chain(State.unseated(len(course.observations(0).word)))
    chains = [] if chains is None else chains
    chains += [unseated] * (effort.chains - len(chains))
    saved = time.monotonic()

    def save_when_due() -> None:
        nonlocal saved
        if time.monotonic() - saved > _SAVE_SECONDS:
            save(chains.copy())
            saved = time.monotonic()

    def run(indices: Sequence[int], description: str, rounds: int | None) -> None:
        def finish(index: int) -> None:
            while chains[index].stage not in (Stage.EXPLORED, Stage.SAMPLED):
                chains[index] = course.advance(index, chains[index])
                advance(1)

        with progress.task(description, rounds) as advance:
            run_all(finish, indices, threads, stop, save_when_due)

    _compile(course)
    if cluster := executors.cluster():
        explore = functools.partial(_explored, course, unseated)
        chains[: effort.chains] = cluster(explore, range(effort.chains), executors.Effort())
    try:
        run(range(effort.chains), "Searching for motifs", effort.chains * effort.rounds)
        explored = chains[: effort.chains]
        best = max(range(effort.chains), key=lambda index: explored[index].score)
        tallies = [course.tally(chain) for chain in explored]
        agreement = np.array([_agreement(tallies[best], one, prior.speeds) for one in tallies])
        del tallies
        if len(chains) == effort.chains:
            stage = Stage.REFINING if portions else Stage.SAMPLING
            chains.append(Chain(explored[best].state, stage))
        run([effort.chains], "Refining the best chain", None)
    except (KeyboardInterrupt, SystemExit):
        save(chains)
        raise
    return Fit(*_summary(corpus, course, chains[-1]), agreement)


def _explored(course: Course, chain: Chain, index: int, _effort: executors.Effort) -> Chain:
    while chain.stage is not Stage.EXPLORED:
        chain = course.advance(index, chain)
    return chain


def _compile(course: Course) -> None:
    """Run one tiny round here, as an interrupt cannot reach another thread's compiler."""
    zero = np.zeros(1, np.int64)
    data = lay_out(Corpus(zero + 1, course.prior.vocabulary_size, zero, zero, zero, zero + 1), 1)
    tiny = replace(course, data=data, portions=None, rounds=1)
    tiny.advance(0, Chain(State.unseated(1)))


def _is_major(counted: Tally) -> Bools:
    return np.asarray(counted.tables.sum(axis=(1, 2)) >= _MAJOR * len(counted.state.seat))


def _agreement(one: Tally, other: Tally, speeds: Floats) -> float:
    """How well the worst-matched major motif of either chain is matched in the other.

    Motifs match by shape, or, as sparse counts blur shapes, by holding the same observations.
    """
    first, second = blurred(one.tables), blurred(other.tables)
    alike = np.max([likeness(first, stretched(second, x)).max(axis=2) for x in speeds], axis=0)
    rows, columns = (
        np.append(np.zeros(RESERVED, np.int64), chain.state.motif + 1)[chain.state.seat]
        for chain in (one, other)
    )
    shape = len(first) + 1, len(second) + 1
    shared = np.bincount(rows * shape[1] + columns, minlength=np.prod(shape)).reshape(shape)
    held, other_held = shared.sum(axis=1)[1:], shared.sum(axis=0)[1:]
    alike = np.maximum(alike, shared[1:, 1:] / np.sqrt(np.outer(held, other_held)))
    matches = (
        alike[_is_major(one)].max(axis=1, initial=0),
        alike[:, _is_major(other)].max(axis=0, initial=0),
    )
    return float(np.concatenate(matches).min(initial=1))


def _summary(corpus: Corpus, course: Course, chain: Chain) -> tuple[Motifs, Occurrences]:
    """The mean tables of the motifs that last and recur, and the last sample's occurrences."""
    prior, search = course.prior, Search(course.data, course.prior, np.random.default_rng(0))
    counted = search.fused(chain.state)
    tables, lasting = chain.sums / chain.samples[:, None, None], chain.samples == course.sweeps
    if course.portions:  # heavy counts that misfit a little can make copies even while sampling
        merged = search.merge_copies(counted)
        if _is_major(merged).sum() < _is_major(counted).sum():
            counted, tables, lasting = merged, merged.tables, _is_major(merged)
    state, steps = counted.state, corpus.lengths.sum() - len(corpus.missing)
    held = tables.sum(axis=(1, 2))
    clear = above_noise(tables, counted.background_words / steps, counted.uses)
    is_clear = clear.sum(axis=(1, 2)) > 0
    tables, late = from_lag_0(normalised(np.where(is_clear[:, None, None], clear, tables)))

    begin = np.rint((state.start + late[state.motif]) / prior.speeds[state.speed]).astype(np.int64)
    origins = corpus.origins(prior.reach)
    document = np.searchsorted(origins + corpus.lengths, begin + 0.5, "right")
    document = np.minimum(document, len(origins) - 1)
    size = counted.size.astype(np.float64)
    found = Occurrences(document, state.motif, begin - origins[document], state.speed, size)
    spread = spreads(found, len(tables), prior.length)
    found = pooled(found, tables, prior.speeds, spread)
    typical = typical_sizes(found.motif, found.size, len(tables))
    found = sizeable(found, typical)

    uses = np.bincount(found.motif, minlength=len(tables))
    lasting = is_clear & (lasting | _is_major(counted))
    kept = np.flatnonzero(lasting & (uses >= 2) & (held >= _FEWEST_OBSERVATIONS))
    kept = kept[np.argsort(-held[kept], kind="stable")]
    number = np.full(len(tables), -1)
    number[kept] = np.arange(len(kept))
    found = found._replace(motif=number[found.motif]).take(number[found.motif] >= 0)
    motifs = Motifs(
        tables=tables[kept],
        share=held[kept] / corpus.count.sum(),
        size=typical[kept],
        rate=uses[kept] / steps,
        spread=spread[kept],
        background=(counted.background_words + counted.tables[number < 0].sum(axis=(0, 2))) / steps,
        speeds=prior.speeds,
    )
    return motifs, found.take(np.lexsort((found.motif, found.start, found.document)))
