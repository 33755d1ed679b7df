"""The recordings of a `ced` run, each prepared once however many searches it is in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cedtool.core.effort import Effort, in_parallel, in_turn
from cedtool.core.lazy_weights import Memoised
from cedtool.core.lengths import Lengths
from cedtool.core.recording import Recording
from cedtool.discover.chance.textures import Prominence
from cedtool.discover.run import SearchRun, with_room
from cedtool.discover.whole_events import Events, bouts, stillness_limit
from cedtool.engine.segments import Track
from cedtool.segment.bouts import cut, unsteadiness
from cedtool.segment.cycles import ruling_cycle
from cedtool.segment.trace import Trace
from cedtool.words.traces import trace_of_words

FRAMES_AT_ONCE = 200_000  # the words of about this many are kept between searches


@dataclass(frozen=True, eq=False)
class Member:
    """`bouts` are the events that its own words cut it into, where a search may need them."""

    trace: Trace
    bouts: Events | None
    unsteadiness: float

    @cached_property
    def textures(self) -> Prominence:
        return Prominence(self.trace)

    @cached_property
    def cycle(self) -> int | None:
        """The period, if the recording mostly repeats one movement."""
        excerpt = self.trace.excerpt()
        return ruling_cycle(excerpt, stillness_limit([excerpt])) if excerpt.frames else None

    def with_min_length(self, frames: int) -> "Member":
        return Member(replace(self.trace, min_length=frames), None, self.unsteadiness)


def held_at_once(recordings: Sequence[Recording]) -> int:
    return max(FRAMES_AT_ONCE // max(one.clock.frames for one in recordings), 2)


class WordedStudy:
    """Recordings as words of one codebook. Only a few keep their words: `track` makes them anew."""

    def __init__(self, run: SearchRun, recordings: Sequence[Recording], lengths: Lengths) -> None:
        self._run, self._lengths, self._recordings = run, lengths, recordings
        make, self.codebook = run.wording.maker(recordings, lengths.least)
        needed = 2 if len(recordings) == 1 else 1

        def prepared(index: int) -> tuple[Recording, Track]:
            words = make(index)
            return words, with_room(run.track(words, lengths), words, lengths, needed)

        self._prepared = Memoised(prepared, held_at_once(recordings))

    def track(self, index: int) -> Track:
        return self._prepared(index)[1]

    def make_room(self) -> None:
        """With little memory, forget all words, so that the test against chance fits."""
        if self._run.wording.frames_at_once:
            self._prepared.clear()

    def members(self, are_cut: bool, are_traced: bool, effort: Effort) -> Callable[[int], Member]:
        """Each by its number. Raises if a recording has no room for a segment."""

        def member(index: int, share: Effort) -> Member:
            words, track = self._prepared(index)
            values = words.trace if are_traced else np.empty((len(track.weights), 0), np.float32)
            trace = Trace(
                trace_of_words(track.weights) if values is None else values,
                track.blocked_frames(),
                track.min_length,
                track.max_length or len(track.weights),
                track.step,
            )
            if not are_cut:
                return Member(trace, None, 1.0)
            spans = cut(track, share)
            return Member(trace, bouts(track, spans), unsteadiness(track, spans))

        # With little memory, it holds the sums of one track at a time.
        executor = in_turn if self._run.wording.frames_at_once else in_parallel
        given = "members", self._lengths, are_cut, are_traced, len(self._recordings) == 1
        return self._run.of_each(
            member, [[one] for one in self._recordings], effort, given, executor
        )
