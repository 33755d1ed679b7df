"""Corpora with planted motifs, as in the synthetic experiments of Emonet et al. (2011)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from cedtool.core.arrays import Floats, Ints
from cedtool.motifs.corpus import Corpus
from cedtool.motifs.shapes import likeness

WORDS, LAGS = 25, 5
RATE = 0.4  # occurrences per step


@dataclass(frozen=True)
class Planted:
    """`counts` is documents x steps x words; `starts` is documents x steps x motifs."""

    tables: Floats
    counts: Ints
    starts: Ints
    size: int
    noise: float  # per cell

    def corpus(self, steps: slice = slice(None)) -> Corpus:
        counts = self.counts[:, steps]
        cells = np.nonzero(counts)
        lengths = np.full(len(counts), counts.shape[1])
        return Corpus(lengths, WORDS, *(axis.copy() for axis in cells), counts[cells])

    def table(self, steps: slice = slice(None)) -> pd.DataFrame:
        corpus = self.corpus(steps)
        names = ("document", "step", "word", "count")
        return pd.DataFrame({name: getattr(corpus, name) for name in names})

    def similarities(self, found: Floats) -> Floats:
        """For each planted motif, its likeness to the found one that it is paired with, or 0."""
        alike = likeness(self.tables, found).max(axis=2)
        planted, paired = linear_sum_assignment(alike, maximize=True)
        return np.bincount(planted, alike[planted, paired], len(self.tables))


def plant(
    seed: int,
    *,
    motifs: int = 5,
    documents: int = 10,
    steps: int = 100,
    size: int = 20,
    noise: float = 0.0,
) -> Planted:
    """Occurrences of `size` observations, and `noise` uniform ones for each of theirs."""
    random = np.random.default_rng(seed)
    rank = random.random((motifs, WORDS, LAGS)).argsort(axis=1)
    is_used = rank < random.integers(1, 4, (motifs, 1, LAGS))
    tables = is_used * random.uniform(1, 3, is_used.shape)
    tables /= tables.sum(axis=(1, 2), keepdims=True)
    starts = random.poisson(RATE / motifs, (documents, steps, motifs))
    starts[:, steps - LAGS + 1 :] = 0
    per_cell = noise * RATE * size / WORDS
    counts = random.poisson(per_cell, (documents, steps, WORDS))
    for document, step, k in np.argwhere(starts):
        drawn = random.multinomial(size * starts[document, step, k], tables[k].T.ravel())
        counts[document, step : step + LAGS] += drawn.reshape(LAGS, WORDS)
    return Planted(tables, counts, starts, size, per_cell)
