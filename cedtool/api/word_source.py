"""Words of one codebook for more recordings than fit in memory as words."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from cedtool.api.inputs import aligned
from cedtool.api.word_options import Wording, apply_codebook
from cedtool.core.clock import Clock
from cedtool.core.recording import Recording, Words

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
        read: Callable[[int], Recording | Words],
        clocks: Sequence[Clock],
        min_length: int,
    ) -> None:
        self._wording, self._read = wording, read
        width = _width(read(0))
        share = VALUES_AT_ONCE / width / sum(one.frames for one in clocks)
        sample = [_excerpts(read(index), share, min_length) for index in range(len(clocks))]
        self._first, self._codebook = sample[0], wording.codebook_for(sample, min_length)
        self._name = str(wording.files[0]) if wording.files else "the codebook"
        fits = sum(one.frames for one in clocks) <= FRAMES_AS_WORDS
        self.words = functools.lru_cache(None if fits else 1)(self._words)
        self.codebook_id = self.words(0).codebook

    def _words(self, index: int) -> Words:
        one = self._read(index)
        if isinstance(one, Words):
            return one
        if self._codebook is None:
            return self._wording.words_of([self._first, one], 1)[0][1]
        _, one = aligned([cast("Recording", self._first), one])
        return apply_codebook(one, self._codebook, self._name, self._wording.frames_at_once)


def _width(one: Recording | Words) -> int:
    return int((one.weights if isinstance(one, Words) else one.values).shape[1])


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
