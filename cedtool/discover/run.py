"""What every search does before and after the engine: options in, the match table out."""

import logging
import math
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd

from cedtool.core import progress
from cedtool.core.durations import clock_time, describe_frames
from cedtool.core.effort import Effort, seconds_compiling, thread_count
from cedtool.core.errors import InputError
from cedtool.core.lazy_weights import limited
from cedtool.core.lengths import SEGMENT_RANGE, Lengths, lengths_of
from cedtool.core.recording import Recording
from cedtool.discover.memory_plan import Kind, Load, plan_for
from cedtool.discover.options import USUAL_TOP, MatchOptions, SearchOptions, parse_top
from cedtool.engine.problem import Criteria, Outcome
from cedtool.engine.segments import Track, longest_stretch
from cedtool.io.match_tables import with_source_rates
from cedtool.io.run import Run, search_stats
from cedtool.words.options import WordOptions
from cedtool.words.wording import Wording

_log = logging.getLogger(__name__)


def criteria_of(options: MatchOptions) -> Criteria:
    return Criteria(
        measure=options.measure,
        rewards_events=options.rewards_events,
        counts=options.counts,
        top=parse_top(options.top or USUAL_TOP),
        threshold=options.threshold,
        min_score=options.min_score,
        one_to_one=options.one_to_one,
    )


class SearchRun(Run):
    """One call of a `discover` command on words."""

    def __init__(
        self, options: SearchOptions, words: WordOptions, prefers_shapes: bool = False
    ) -> None:
        super().__init__(options)
        self.options, self.threads = options, thread_count(options.jobs)
        self.wording = Wording(words, prefers_shapes or options.each_column)
        self.fitted_columns, self.fitted_fps = self.wording.columns, self.wording.fps
        self.reading = options.for_words(words.as_words)
        self._seconds, self._bounds, self.finished = 0.0, 0, True
        if isinstance(options, MatchOptions):
            self.chosen["objective"] = "event" if options.rewards_events else "distance"
            self.chosen["top"] = parse_top(options.top or USUAL_TOP) or "all"

    def lengths(
        self,
        recordings: Sequence[Recording],
        usual: tuple[int, int] | None = None,
        reach: int = SEGMENT_RANGE,
    ) -> Lengths:
        return lengths_of(recordings, self.options, usual, reach, self.options.step)

    def plan(
        self,
        kind: Kind,
        largest: Sequence[Recording],
        lengths: Lengths,
        searches: int = 1,
        **facts: int,
    ) -> None:
        """Fit some searches like the `largest` into memory. `facts` are more fields of `Load`."""
        width = max(one.values.shape[1] for one in largest)
        is_given = largest[0].is_words or self.wording.options.as_words
        frames = [one.clock.frames for one in largest]
        columns, bins = (0, width) if is_given else (width, self.wording.bins)
        limits = lengths.least, lengths.most, lengths.step
        load = Load(kind, frames, columns, bins, *limits, self.input_bytes, searches)
        load = replace(load, words=self.wording.words, has_axes=self.wording.has_axes)
        plan = plan_for(replace(load, **facts), self.max_memory, self.threads)  # type: ignore[arg-type]
        self.threads, self.wording.frames_at_once = plan.threads, plan.frames_at_once
        plan.state()

    def state(self, lengths: Collection[Lengths]) -> None:
        """Say which limits hold, and keep them for the provenance."""
        distinct = sorted(set(lengths), key=lambda one: one.least)
        others = f", and for other inputs up to {distinct[-1]}" if len(distinct) > 1 else ""
        _log.info("Searching segments of %s%s.", distinct[0], others)
        if not others:
            self.chosen |= distinct[0].as_options()

    def track(self, words: Recording, lengths: Lengths) -> Track:
        """The words as the engine takes them."""
        weights = limited(words.values, self.wording.frames_at_once)
        track = Track(weights, lengths.least, lengths.most, lengths.step, self.excluded(words.name))
        self.note_missing(words.name, track.missing)
        return track

    def _notes_on(self, name: str) -> dict[str, Any]:
        known = self.wording.calibration
        return super()._notes_on(name) | {"gains": {name: known[name]} if name in known else {}}

    def _take_notes(self, name: str, notes: dict[str, Any]) -> None:
        super()._take_notes(name, notes)
        self.wording.calibration |= notes["gains"]

    @contextmanager
    def timed(self) -> Iterator[float]:
        """Count the block as search time, less any compiling. Yields the deadline."""
        began, compiled, limit = time.monotonic(), seconds_compiling(), self.options.time_limit
        yield began + (math.inf if limit is None else clock_time(limit, "")) - self._seconds
        self._seconds += time.monotonic() - began - (seconds_compiling() - compiled)

    @contextmanager
    def searching(self, total: int | None) -> Iterator[Effort]:
        """The effort for a search of `total` matches, timed and with a progress bar."""
        with progress.task("Searching", total) as advance, self.timed() as deadline:
            yield Effort(self.threads, deadline, advance)

    def count(self, outcome: Outcome) -> Outcome:
        self._bounds += outcome.bounds_evaluated
        self.finished &= outcome.finished
        return outcome

    def finish(
        self,
        table: pd.DataFrame,
        recordings: Sequence[Recording],
        tables: Mapping[str, pd.DataFrame] | None = None,
        **facts: Any,
    ) -> pd.DataFrame:
        """Attach the provenance to the match table, and write every output that was asked for."""
        if self.options.time_limit is None:
            table = table.drop(columns="gap")
        table = with_source_rates(table, {one.name: one.clock for one in recordings})
        if not self.finished:
            _log.warning("Time ran out before the search was proven: see `exact` and `gap`.")
        elif table.empty:
            _log.info("No match meets the limits.")
        self.chosen |= self.wording.chosen
        provenance = self.provenance(
            "matches",
            recordings,
            task=self.options.COMMAND.split()[1],
            seed=self.wording.options.seed,
            finished=self.finished,
            calibration=self.wording.calibration_report(),
            **facts,
        )
        stats = search_stats(self._seconds, self._bounds)
        self.write({"output": table, "stats": stats, **(tables or {})}, provenance)
        table.attrs = {"cedtool": provenance, "stats": stats}
        return table


def with_room(track: Track, words: Recording, lengths: Lengths, needed: int = 1) -> Track:
    """`track`, if it has room for `needed` segments."""
    least = describe_frames(lengths.least, lengths.fps)
    if words.clock.frames < needed * lengths.least:
        wanted = "two segments of the minimum length" if needed > 1 else "the minimum length"
        raise InputError(
            f"{words.where}: its {describe_frames(words.clock.frames, lengths.fps)} are too "
            f"short for {wanted}, {least}. Lower --min-length, or give a longer recording."
        )
    if (longest := longest_stretch(track)) < lengths.least:
        raise InputError(
            f"{words.where}: its longest stretch, after gaps, --exclude and --step, has {longest} "
            f"frames, and the minimum length is {least}. Lower --min-length, or raise --max-gap."
        )
    return track
