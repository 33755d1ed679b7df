"""A corpus as the sampler sees it: single observations, on one axis of time."""

from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.motifs.corpus import Corpus, Indices

_MOMENTS_PER_STEP = 8  # with speeds, a step straddles lags, so its counts are spread within it


class Observations(NamedTuple):
    """One entry of `word` per observation, grouped into moments of rising `time`.

    Moment m holds observations `first[m]` to `first[m + 1]`, equal words side by side.
    """

    word: Indices
    first: Indices
    time: Floats
    document: Indices
    lengths: Floats

    @property
    def moment(self) -> Ints:
        """The moment of each observation."""
        return np.repeat(np.arange(len(self.time)), np.diff(self.first))

    def subset(self, kept: Bools) -> "Observations":
        """Some of the observations, without the moments that this leaves empty."""
        sizes = np.add.reduceat(kept, self.first[:-1], dtype=np.uint32)
        filled = sizes > 0
        first = np.concatenate([[0], np.cumsum(sizes[filled])]).astype(np.uint32)
        return Observations(
            self.word[kept], first, self.time[filled], self.document[filled], self.lengths
        )


def lay_out(corpus: Corpus, gap: int, *, within_steps: bool = False) -> Observations:
    """Put all documents on one axis, so far apart that no occurrence reaches two of them."""
    document, word, count = corpus.document, corpus.word, corpus.count.astype(np.int64)
    time = corpus.origins(gap)[document] + corpus.step + 0.5
    if within_steps:
        parts = np.arange(_MOMENTS_PER_STEP)
        turn = np.random.default_rng(0).integers(_MOMENTS_PER_STEP, size=len(count))
        dealt = (count[:, None] + (parts + turn[:, None]) % _MOMENTS_PER_STEP) // _MOMENTS_PER_STEP
        cell, part = np.nonzero(dealt)
        time = time[cell] - 0.5 + (part + 0.5) / _MOMENTS_PER_STEP
        order = np.argsort(time, kind="stable")
        cell, part, time = cell[order], part[order], time[order]
        document, word, count = document[cell], word[cell], dealt[cell, part]
    opens = np.flatnonzero(np.diff(time, prepend=-np.inf))
    before = np.concatenate([[0], np.cumsum(count)])
    return Observations(
        word=np.repeat(word.astype(np.uint32), count),
        first=before[np.append(opens, len(count))].astype(np.uint32),
        time=time[opens],
        document=document[opens].astype(np.uint32),
        lengths=corpus.lengths.astype(np.float64),
    )
