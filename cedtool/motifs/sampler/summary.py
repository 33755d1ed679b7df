"""From chains to results: the motifs and occurrences of one, and how far two agree."""

import numpy as np

from cedtool.core.arrays import Bools, Floats
from cedtool.motifs.model import Motifs
from cedtool.motifs.occurrences import (
    Occurrences,
    one_per_event,
    spreads,
    typical_sizes,
    without_small,
)
from cedtool.motifs.sampler.chain import Chain, Sampler
from cedtool.motifs.sampler.moves import Moves
from cedtool.motifs.sampler.state import RESERVED, Tally
from cedtool.motifs.shapes import above_noise, best_similarity, blurred, from_lag_0, normalised
from cedtool.motifs.significance import are_real

_MAJOR = 0.02  # of the observations
_FEWEST_OBSERVATIONS = 10  # in a motif


def summarise(sampler: Sampler, chain: Chain) -> tuple[Motifs, Occurrences]:
    """The mean tables of the motifs that last and recur, and the last sample's occurrences."""
    corpus, prior = sampler.corpus, sampler.prior
    moves = Moves(sampler.data, prior, np.random.default_rng(0))
    counted = moves.recount(chain.state)
    tables, lasting = chain.sums / chain.samples[:, None, None], chain.samples == sampler.sweeps
    if sampler.subsamples:  # heavy counts that misfit a little can make copies even while sampling
        merged = moves.merge_copies(counted)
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
    found = one_per_event(found, tables, prior.speeds, spread)
    typical = typical_sizes(found.motif, found.size, len(tables))
    found, stray = without_small(found, typical), np.zeros(len(tables))
    cells = corpus.cells(1, prior.reach)
    means = counted.background_means(sampler.data.lengths, corpus.document, corpus.word)
    for _ in range(2 * prior.background):  # the second test knows the typical sizes without chance
        placed = found.placed_at(origins)
        is_real = are_real(placed, tables, prior.speeds, typical, cells, means, steps)
        stray += np.bincount(found.motif, found.size * ~is_real, len(tables))
        found = found.take(is_real)
        typical = typical_sizes(found.motif, found.size, len(tables))
    held -= stray

    uses = np.bincount(found.motif, minlength=len(tables))
    lasting = is_clear & (lasting | _is_major(counted))
    kept = np.flatnonzero(lasting & (uses >= 2) & (held >= _FEWEST_OBSERVATIONS))
    kept = kept[np.argsort(-held[kept], kind="stable")]
    number = np.full(len(tables), -1)
    number[kept] = np.arange(len(kept))
    found = found._replace(motif=number[found.motif]).take(number[found.motif] >= 0)
    left_over = counted.tables[number < 0].sum(axis=(0, 2)) + stray[kept] @ tables[kept].sum(axis=2)
    motifs = Motifs(
        tables=tables[kept],
        share=held[kept] / corpus.count.sum(),
        size=typical[kept],
        rate=uses[kept] / steps,
        spread=spread[kept],
        background=(counted.background_words + left_over) / steps,
        speeds=prior.speeds,
    )
    return motifs, found.in_order()


def agreement_of(one: Tally, other: Tally, speeds: Floats) -> float:
    """How well the worst-matched major motif of either chain is matched in the other.

    Motifs match by shape, or, as sparse counts blur shapes, by holding the same observations.
    """
    first, second = blurred(one.tables), blurred(other.tables)
    alike = best_similarity(first, second, speeds)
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


def _is_major(counted: Tally) -> Bools:
    return np.asarray(counted.tables.sum(axis=(1, 2)) >= _MAJOR * len(counted.state.seat))
