"""Words of one codebook for more recordings than fit in memory as words."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cedtool.core.clock import Clock
from cedtool.core.columns import aligned
from cedtool.core.lazy_weights import Memoised
from cedtool.core.recording import Recording
from cedtool.words.wording import Wording

FRAMES_AS_WORDS = 200_000
VALUES_AT_ONCE = 8_000_000
_LENGTHS_PER_EXCERPT = 8


class WordSource:
    """Fits one codebook on the recordings that `read` gives, and then makes their words on demand.

    Past what fits in memory, the codebook is fitted on evenly spread excerpts.
    """

    def __init__(
        self,
        wording: Wording,
        read: Callable[[int], Recording],
        clocks: Sequence[Clock],
        min_length: int,
    ) -> None:
        self._wording, self._read = wording, read
        width, is_saved = read(0).values.shape[1], wording.columns and not read(0).is_words
        share = VALUES_AT_ONCE / width / sum(one.frames for one in clocks)
        sampled = range(1 if is_saved else len(clocks))
        sample = [_excerpts(read(index), share, min_length) for index in sampled]
        self._first, self._codebook = sample[0], wording.codebook_for(sample, min_length)
        fits = sum(one.frames for one in clocks) <= FRAMES_AS_WORDS
        self.words = Memoised(self._words, None if fits else 1)
        self.codebook_id = self._codebook.id if self._codebook else self.words(0).codebook

    def _words(self, index: int) -> Recording:
        one = self._read(index).in_memory()
        if one.is_words:
            return one
        if self._codebook is None:
            return self._wording.words_of([self._first, one], 1)[0][1]
        _, one = aligned([self._first, one])
        return self._wording.apply(one, self._codebook)


def _excerpts(one: Recording, share: float, min_length: int) -> Recording:
    if share >= 1:
        return one
    if one.is_words:  # they are only checked
        return replace(one, values=one.values[:1].copy())
    present = np.flatnonzero(~np.isnan(one.values).all(axis=1))
    wanted = min(max(round(share * len(present)), min_length), len(present))
    count = max(wanted // (_LENGTHS_PER_EXCERPT * min_length), 1)
    starts = (np.arange(count) + 0.5) * (len(present) - wanted) / count
    frames = present[np.arange(wanted) + starts.astype(int)[np.arange(wanted) * count // wanted]]
    return replace(one, values=one.values[frames], clock=Clock(wanted, one.clock.fps))
