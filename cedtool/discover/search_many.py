"""Searching groups of recordings, each as if it were alone."""

from collections.abc import Callable, Sequence

from cedtool.core import progress
from cedtool.core.effort import Effort, in_parallel
from cedtool.core.lengths import Lengths
from cedtool.core.recording import Recording
from cedtool.discover.run import SearchRun, with_room
from cedtool.engine.problem import Outcome
from cedtool.engine.segments import Track

Group = Sequence[Recording]

FRAMES_AT_ONCE = 200_000  # the words of about this many are in memory together


def search_many(
    run: SearchRun,
    top: int | None,
    groups: Sequence[Group],
    lengths: Sequence[Lengths],
    search: Callable[[Sequence[Track], Effort], Outcome],
) -> tuple[list[Outcome], str | None]:
    """The outcome for each group, and the id of the codebook if all used the same."""
    codebooks: set[str] = set()

    def tracks_of(index: int, _effort: Effort) -> list[Track]:
        words, _ = run.wording.words_of(groups[index], lengths[index].least)
        needed = 2 if len(words) == 1 else 1
        codebooks.add(words[0].codebook)
        return [
            with_room(run.track(one, lengths[index]), one, lengths[index], needed) for one in words
        ]

    frames = max(sum(one.clock.frames for one in group) for group in groups)
    at_once = max(FRAMES_AT_ONCE // frames, run.threads)
    chunks = [range(len(groups))[first:][:at_once] for first in range(0, len(groups), at_once)]
    tracks = [tracks_of(0, Effort())]  # unusable inputs fail before anything else is said
    run.state(lengths)
    outcomes: list[Outcome] = []
    with progress.task("Searching", top and top * len(groups)) as advance:
        for chunk in chunks:
            tracks += in_parallel(tracks_of, chunk[len(tracks) :], Effort(run.threads))
            with run.timed() as deadline:
                outcomes += in_parallel(search, tracks, Effort(run.threads, deadline, advance))
            tracks = []
    return [run.count(one) for one in outcomes], codebooks.pop() if len(codebooks) == 1 else None
