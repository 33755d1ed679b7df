"""Documents of word counts, as arrays."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cedtool.core.arrays import Floats, Ints

Indices = NDArray[np.uint32]  # unsigned, so that compiled code need not wrap negative ones


class CellCounts(NamedTuple):
    """Counts in order of time, on one axis. `missing` lists the steps that were not recorded."""

    time: Ints
    word: Ints
    amount: Floats
    missing: Ints

    def between(self, first: int, stop: int) -> "CellCounts":
        """Those of the steps from `first` to `stop`, with time counted from `first`."""
        own, gaps = (slice(*np.searchsorted(x, [first, stop])) for x in (self.time, self.missing))
        missing = self.missing[gaps] - first
        return CellCounts(self.time[own] - first, self.word[own], self.amount[own], missing)

    def dense(self, first: int, stop: int, words: int) -> Floats:
        """The same as steps x words, with NaN in a missing step."""
        own, counts = self.between(first, stop), np.zeros((stop - first, words))
        counts[own.time, own.word], counts[own.missing] = own.amount, np.nan
        return counts


@dataclass(frozen=True, eq=False)
class Corpus:
    """The non-empty cells of all documents, ordered by document, step and word.

    Document d has `lengths[d]` steps. `missing` holds the (document, step) rows that were not
    recorded, as opposed to empty.
    """

    lengths: Ints
    vocabulary_size: int
    document: Ints
    step: Ints
    word: Ints
    count: Ints | Floats  # whole numbers, for a fit
    missing: Ints = field(default_factory=lambda: np.empty((0, 2), np.int64))

    def origins(self, gap: int = 0) -> Ints:
        """Where each document begins when they lie end to end, `gap` steps apart."""
        return np.cumsum(self.lengths + gap) - self.lengths

    def cells(self, scale: float, gap: int = 0) -> CellCounts:
        """With the documents at their `origins`, the gaps missing, and the counts times `scale`."""
        origins, amount = self.origins(gap), np.multiply(self.count, scale, dtype=np.float64)
        gaps = np.append(0, origins + self.lengths)[:, None] + np.arange(gap)
        missing = np.sort(np.append(origins[self.missing[:, 0]] + self.missing[:, 1], gaps))
        return CellCounts(
            origins[self.document] + self.step, self.word.astype(np.int64), amount, missing
        )
