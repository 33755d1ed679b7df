"""Words of one codebook for more recordings than fit in memory as words."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from cedtool.api.inputs import aligned
from cedtool.api.word_options import Wording, apply_codebook
from cedtool.core.clock import Clock
from cedtool.core.recording import Recording, Words

_FRAMES_AT_ONCE = 400_000
_VALUES_AT_ONCE = 24_000_000
_LENGTHS_PER_EXCERPT = 8


class WordSource:
    """Fits one codebook on the recordings that `read` gives, and then makes their words on demand.

    Past what fits in memory, the codebook is fitted on evenly spread excerpts.
    """

    def __init__(
        self,
        wording: Wording,
        read: Callable[[int], Recording | Words],
        clocks: Sequence[Clock],
        min_length: int,
    ) -> None:
        self._wording, self._read = wording, read
        first = read(0)
        width = (first.weights if isinstance(first, Words) else first.values).shape[1]
        share = min(_FRAMES_AT_ONCE, _VALUES_AT_ONCE / width) / sum(one.frames for one in clocks)
        sample = [_excerpts(read(index), share, min_length) for index in range(len(clocks))]
        words, self._codebook = wording.words_of(sample, min_length)
        self._first, self._kept = sample[0], words if share >= 1 else []
        self.codebook_id = words[0].codebook

    def words(self, index: int) -> Words:
        if self._kept:
            return self._kept[index]
        one = self._read(index)
        if isinstance(one, Words):
            return one
        if self._codebook is None:
            return self._wording.words_of([self._first, one], 1)[0][1]
        _, one = aligned([cast("Recording", self._first), one])
        return apply_codebook(one, self._codebook, "the codebook")


def _excerpts(one: Recording | Words, share: float, min_length: int) -> Recording | Words:
    if share >= 1:
        return one
    if isinstance(one, Words):  # they are only checked
        return replace(one, weights=one.weights[:1].copy())
    present = np.flatnonzero(~np.isnan(one.values).all(axis=1))
    wanted = min(max(round(share * len(present)), min_length), len(present))
    count = max(wanted // (_LENGTHS_PER_EXCERPT * min_length), 1)
    starts = (np.arange(count) + 0.5) * (len(present) - wanted) / count
    frames = present[np.arange(wanted) + starts.astype(int)[np.arange(wanted) * count // wanted]]
    return replace(one, values=one.values[frames], clock=Clock(wanted, one.clock.fps))
