"""Growing samples of a corpus. A search begins on a small one, where it is quick and mixes well."""

import numpy as np

from cedtool.core.lazy_weights import Memoised
from cedtool.motifs.corpus import Corpus
from cedtool.motifs.sampler.observations import Observations
from cedtool.motifs.sampler.prior import Prior
from cedtool.motifs.sampler.state import State

_FIRST_OBSERVATIONS = 32_000
_FIRST_BLOCKS = 20
_LENGTHS_PER_BLOCK = 40  # so that few occurrences are cut by a block's ends
_FIRST_PER_CELL = 2.5  # with heavier counts, a chain cannot leave its first mode
_GROWTH = 4


class Subsamples:
    """Nested samples of the observations: level 0 is the smallest, and `last` is everything.

    Small levels keep some blocks of time, and of heavy counts only a part.
    """

    def __init__(self, corpus: Corpus, data: Observations, prior: Prior, seed: int) -> None:
        self._data = data
        random = np.random.default_rng(seed)
        block_steps = _LENGTHS_PER_BLOCK * prior.reach
        blocks = np.maximum(corpus.lengths // block_steps, 1)
        self._owner = np.repeat(np.arange(len(blocks)), blocks)
        self._steps = (corpus.lengths / blocks)[self._owner]
        step = data.time - corpus.origins(prior.reach)[data.document]
        within = (step * (blocks / corpus.lengths)[data.document]).astype(np.int64)
        block = (np.cumsum(blocks) - blocks)[data.document] + within

        share = min(1.0, _FIRST_PER_CELL * len(corpus.count) / len(data.word))
        order = random.permutation(len(self._owner))
        held = np.bincount(block, np.diff(data.first), len(order))[order] * share
        first = max(int(np.searchsorted(np.cumsum(held), _FIRST_OBSERVATIONS)) + 1, _FIRST_BLOCKS)
        self._block_level = np.empty(len(order), np.uint8)
        self._block_level[order] = _level((np.arange(len(order)) + 1) / first)
        self._level = np.repeat(self._block_level[block], np.diff(data.first))
        if share < 1:
            thinning = _level(random.random(len(data.word), np.float32) / np.float32(share))
            self._level = np.maximum(self._level, thinning)
        self._level[self._level == self._level.min()] = 0
        self.last = int(self._level.max())
        self.observations = Memoised(self._observations, 2)

    def carried(self, level: int, state: State) -> State:
        """A state of `level` as one of the next level, whose new observations have no seat yet."""
        seat = State.unseated(len(self.observations(level + 1).word)).seat
        seat[self._level[self._level <= level + 1] <= level] = state.seat
        return state._replace(seat=seat)

    def _observations(self, level: int) -> Observations:
        if level >= self.last:
            return self._data
        steps = np.bincount(self._owner, self._steps * (self._block_level <= level))
        return self._data.subset(self._level <= level)._replace(lengths=np.maximum(steps, 1.0))


def _level(ratio: np.ndarray) -> np.ndarray:
    """How often the first sample must grow to be `ratio` times as large."""
    return np.asarray(np.ceil(np.log(np.maximum(ratio, 1)) / np.log(_GROWTH)), np.uint8)
