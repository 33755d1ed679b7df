"""Corpora with planted motifs, as in the synthetic experiments of Emonet et al. (2011)."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from cedtool.core.arrays import Floats, Ints
from cedtool.motifs.corpus import Corpus
from cedtool.motifs.model import MotifModel, Motifs, Vocabulary
from cedtool.motifs.shapes import best_similarity, stretched

WORDS, LAGS = 25, 5
_OVERLAP = 2.0  # occurrences under way at a typical step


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

    def model(self) -> MotifModel:
        """The model that generated the counts."""
        each = np.ones(len(self.tables))
        rate = _OVERLAP / self.tables.shape[2] / len(each)
        share = self.size * self.starts.sum(axis=(0, 1)) / self.counts.sum()
        noise, spread = np.full(WORDS, self.noise), np.zeros(len(each), np.int64)
        motifs = Motifs(
            self.tables, share, self.size * each, rate * each, spread, noise, np.ones(1)
        )
        return MotifModel(motifs, Vocabulary("table", np.arange(WORDS), None))

    def similarities(self, model: MotifModel) -> Floats:
        """For each planted motif, its likeness to the found one that it is paired with, or 0."""
        tables, speeds = model.motifs.tables, model.motifs.speeds
        found = np.zeros((len(tables), WORDS, tables.shape[2]))
        found[:, model.vocabulary.words] = tables
        alike = best_similarity(self.tables, found, speeds)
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
    lags: int = LAGS,
    speeds: tuple[float, float] = (1.0, 1.0),
) -> Planted:
    """Occurrences of `size` observations, and `noise` uniform ones for each of theirs.

    Each occurrence has its own speed in the range `speeds`.
    """
    random = np.random.default_rng(seed)
    rank = random.random((motifs, WORDS, lags)).argsort(axis=1)
    is_used = rank < random.integers(1, 4, (motifs, 1, lags))
    tables = is_used * random.uniform(1, 3, is_used.shape)
    tables /= tables.sum(axis=(1, 2), keepdims=True)
    rate = _OVERLAP / lags
    starts = random.poisson(rate / motifs, (documents, steps, motifs))
    starts[:, steps - math.ceil(lags / speeds[0]) + 1 :] = 0
    per_cell = noise * rate * size / WORDS
    counts = random.poisson(per_cell, (documents, steps, WORDS))
    for document, step, k in np.argwhere(starts):
        shape = stretched(tables[k : k + 1], 1 / random.uniform(*speeds))[0].T
        drawn = random.multinomial(size * starts[document, step, k], shape.ravel())
        counts[document, step : step + len(shape)] += drawn.reshape(shape.shape)
    return Planted(tables, counts, starts, size, per_cell)
