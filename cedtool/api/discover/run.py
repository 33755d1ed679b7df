"""What every search does before and after the engine: options in, the match table out."""

import json
import logging
import math
import sys
import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import psutil

from cedtool.api.columns import in_name_order
from cedtool.api.discover.memory_plan import Kind, Load, plan_for
from cedtool.api.discover.options import LimitOptions, MeasureOptions, criteria_of
from cedtool.api.inputs import Inputs, load_inputs
from cedtool.api.lengths import SEGMENT_RANGE, at_least_one_frame, common_rate, min_length_of
from cedtool.api.match_table import with_source_rates
from cedtool.api.word_options import Wording
from cedtool.core import progress
from cedtool.core.arrays import Bools, Floats, runs_of
from cedtool.core.durations import Duration, describe_frames
from cedtool.core.errors import InputError, UsageError
from cedtool.core.lazy_weights import limited, missing_frames
from cedtool.core.memory import parse_size
from cedtool.core.options import given, refuse_unknown
from cedtool.core.read_options import PathName, checked_options
from cedtool.core.reading_memory import reading_within
from cedtool.core.recording import Recording, Words
from cedtool.core.threads import thread_count
from cedtool.formats.atomic import check_output, writing_together
from cedtool.formats.provenance import provenance_of
from cedtool.formats.result_tables import check_table_output, write_table_to
from cedtool.search.effort import Effort
from cedtool.search.engine.segments import Track, longest_stretch
from cedtool.search.problem import Outcome, compile_search

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lengths:
    """In frames."""

    least: int
    most: int | None
    step: int
    fps: float | None

    def __str__(self) -> str:
        least = describe_frames(self.least, self.fps)
        if self.most is None:
            return f"{least} or longer"
        return f"{least} to {describe_frames(self.most, self.fps)}"


class SearchRun:
    """One call of a `discover` function. It checks the options before any long work."""

    def __init__(
        self,
        task: str,
        options: Mapping[str, Any],
        known: Collection[str],
        output: PathName | None,
        **other_tables: PathName | None,
    ) -> None:
        refuse_unknown(options, known)
        self.task, self.options = task, given(options, known)
        self.criteria = criteria_of(self.options)
        self.wording = Wording(self.options, prefers_shapes=task == "sd")
        self.threads = thread_count(self.options.get("jobs"))
        self.min_length, self._step = self._duration("min_length"), self._duration("step")
        self._is_unbounded = str(self.options.get("max_length", "")).strip().lower() == "none"
        self.max_length = None if self._is_unbounded else self._duration("max_length")
        self._time_limit = self._duration("time_limit")
        if self._time_limit and self._time_limit.in_frames:
            raise UsageError("--time-limit is time on the clock. Write it like 30s or 5m.")
        memory = self.options.get("max_memory")
        self.max_memory = None if memory is None else parse_size(memory, "--max-memory")
        named = {"matches": output, "stats": self.options.get("stats"), **other_tables}
        self._outputs = {name: Path(path) for name, path in named.items() if path is not None}
        self.files = list(self.wording.files)
        self._check_outputs()
        self._excluded: dict[str, Bools] = {}
        self.unobserved: dict[str, list[list[int]]] = {}  # the missing or excluded frames
        self._noting = threading.Lock()
        self._seconds, self._bounds, self.finished = 0.0, 0, True

    def _duration(self, key: str) -> Duration | None:
        text = self.options.get(key)
        return None if text is None else Duration.parse(text, f"--{key.replace('_', '-')}")

    def _check_outputs(self) -> None:
        for name, path in self._outputs.items():
            (check_output if name == "stats" else check_table_output)(path, self.files)
        if len({path.resolve() for path in self._outputs.values()}) < len(self._outputs):
            raise UsageError("Two outputs have the same name. Give each a file of its own.")

    def load(self, inputs: Inputs) -> list[Recording] | list[Words]:
        """Read the inputs, and the intervals to exclude from them."""
        with reading_within(self.max_memory):
            recordings = load_inputs(inputs, self.wording.reading(self.options))
        for index, one in enumerate(recordings):
            if isinstance(one, Recording):
                cast("list[Recording]", recordings)[index] = in_name_order(one)
        self.adopt(recordings)
        return recordings

    def adopt(self, recordings: Sequence[Recording | Words]) -> None:
        """Take as inputs the recordings that were read elsewhere."""
        self.files += [path for one in recordings for path in one.files]
        self._input_bytes = sum(_table_of(one).nbytes + 8 * one.clock.frames for one in recordings)
        if "exclude" in self.options:
            self._read_exclusions(recordings)
        elif self.options.get("exclude_tier"):
            raise UsageError("--exclude-tier chooses from the file of --exclude. Give that too.")
        self._check_outputs()

    def _read_exclusions(self, recordings: Sequence[Recording | Words]) -> None:
        from cedtool.api.labels import label_files, load_labels

        clocks = {one.name: one.clock for one in recordings}
        self.files += label_files(self.options["exclude"])
        table = load_labels(self.options["exclude"], clocks, tiers=self.options.get("exclude_tier"))
        for name, start, end in table[["recording", "start_frame", "end_frame"]].to_numpy():
            self._excluded.setdefault(name, np.zeros(clocks[name].frames, bool))[start:end] = True

    def excluded(self, name: str) -> Bools | None:
        return self._excluded.get(name)

    def note_unobserved(self, name: str, missing: Bools) -> None:
        """Keep for the provenance which frames of a recording no match could hold."""
        excluded = self._excluded.get(name, False)
        with self._noting:  # pairs may differ in their columns, and so in their missing frames
            unobserved = missing | excluded
            for start, end in self.unobserved.get(name, ()):
                unobserved[start:end] = True
            self.unobserved[name] = runs_of(unobserved).tolist()

    def lengths(
        self,
        recordings: Sequence[Recording | Words],
        usual: tuple[int, int] | None = None,
        reach: int = SEGMENT_RANGE,
    ) -> Lengths:
        """The limits for these recordings; the default most is `reach` times the least.

        `usual` replaces the default least and most.
        """
        fps = common_rate(recordings)
        most = at_least_one_frame(self.max_length, fps) if self.max_length else None
        least = min_length_of(recordings, self.min_length)
        if not self.min_length:
            least = usual[0] if usual else least
            least = least if most is None or least <= most else max(most // 2, 1)
        if most is not None and least > most:
            raise UsageError(
                f"--min-length ({describe_frames(least, fps)}) is above --max-length "
                f"({describe_frames(most, fps)}), which allows no match. Change one of them."
            )
        step = at_least_one_frame(self._step, fps) if self._step else 1
        if most is None and not self._is_unbounded:
            most = max(usual[1] if usual and usual[1] >= least else reach * least, step)
        if most is not None and most // step * step < least:
            raise UsageError(
                f"--step: no multiple of {step}f is a length from {least}f to {most}f, which "
                "allows no match. Give a smaller step, or wider limits."
            )
        return Lengths(least, most, step, fps)

    def plan(
        self,
        kind: Kind,
        largest: Sequence[Recording | Words],
        lengths: Lengths,
        searches: int = 1,
        **facts: int,
    ) -> None:
        """Fit some searches like the `largest` into memory, and say what a long run will take.

        `facts` are further fields of `Load`.
        """
        width = max(_table_of(one).shape[1] for one in largest)
        is_given = isinstance(largest[0], Words) or "as_words" in self.options
        frames = [one.clock.frames for one in largest]
        columns, bins = (0, width) if is_given else (width, self.wording.bins)
        limits = lengths.least, lengths.most, lengths.step
        load = Load(kind, frames, columns, bins, *limits, self._input_bytes, searches)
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
            self.options["min_length"] = f"{distinct[0].least}f"
            self.options["max_length"] = f"{distinct[0].most}f" if distinct[0].most else "none"

    def track(self, words: Words, lengths: Lengths, needed: int = 1) -> Track:
        """The words as the engine takes them, if they have room for `needed` segments."""
        return self.roomy(self.any_track(words, lengths), words, lengths, needed)

    def roomy(self, track: Track, words: Words, lengths: Lengths, needed: int = 1) -> Track:
        least = describe_frames(lengths.least, lengths.fps)
        if words.clock.frames < needed * lengths.least:
            wanted = "two segments of the minimum length" if needed > 1 else "the minimum length"
            raise InputError(
                f"{words.where}: its {describe_frames(words.clock.frames, lengths.fps)} are too "
                f"short for {wanted}, {least}. Lower --min-length, or give a longer recording."
            )
        if (longest := longest_stretch(track)) < lengths.least:
            causes = "gaps, --exclude and --step"
            raise InputError(
                f"{words.where}: its longest stretch, after {causes}, has {longest} frames, and "
                f"the minimum length is {least}. Lower --min-length, or raise --max-gap."
            )
        return track

    def any_track(self, words: Words, lengths: Lengths) -> Track:
        excluded = self.excluded(words.name)
        weights = limited(words.weights, self.wording.frames_at_once)
        if self.task != "sd":  # whose words are on another clock
            self.note_unobserved(words.name, missing_frames(weights))
        return Track(weights, lengths.least, lengths.most, lengths.step, excluded)

    @contextmanager
    def timed(self) -> Iterator[float]:
        """Count the block as search time. Yields the deadline."""
        self._compile()
        began = time.monotonic()
        limit = self._time_limit.seconds(None) if self._time_limit else math.inf
        yield began + limit - self._seconds
        self._seconds += time.monotonic() - began

    @contextmanager
    def searching(self, total: int | None) -> Iterator[Effort]:
        """The effort for a search of `total` matches, timed and with a progress bar."""
        self._compile()
        with progress.task("Searching", total) as advance, self.timed() as deadline:
            yield Effort(self.threads, deadline, advance)

    def _compile(self) -> None:
        if self.task != "ed":  # which has a small search of its own
            compile_search()

    def count(self, outcome: Outcome) -> Outcome:
        self._bounds += outcome.bounds_evaluated
        self.finished &= outcome.finished
        return outcome

    def finish(
        self,
        table: pd.DataFrame,
        recordings: Sequence[Recording | Words],
        own_options: Mapping[str, Any],
        tables: Mapping[str, pd.DataFrame] | None = None,
        **facts: Any,
    ) -> pd.DataFrame:
        """Attach the provenance to the match table, and write every output that was asked for."""
        if not self._time_limit:
            table = table.drop(columns="gap")
        table = with_source_rates(table, {one.name: one.clock for one in recordings})
        if not self.finished:
            _log.warning("Time ran out before the search was proven: see `exact` and `gap`.")
        elif table.empty:
            _log.info("No match meets the limits.")
        provenance = provenance_of(
            "matches",
            recordings,
            self._parameters() | dict(own_options),
            other_inputs=self.files,
            task=self.task,
            seed=self.wording.seed,
            finished=self.finished,
            unobserved=dict(sorted(self.unobserved.items())),
            **facts,
        )
        stats = {
            "search_seconds": self._seconds,
            "bounds_evaluated": self._bounds,
            "peak_bytes": _peak_bytes(),
        }
        tables = {"matches": table, **(tables or {})}
        with writing_together(self.files) as outputs:
            for name, path in self._outputs.items():
                with outputs.open(path) as stream:
                    if name == "stats":
                        stream.write(json.dumps(stats).encode() + b"\n")
                    else:
                        write_table_to(stream, tables[name], path, provenance | {"kind": name})
        table.attrs = {"cedtool": provenance, "stats": stats}
        return table

    def _parameters(self) -> dict[str, Any]:
        keys = {*LimitOptions.__optional_keys__, *MeasureOptions.__optional_keys__}
        own = given(self.options, keys - {"jobs", "max_memory", "stats", "exclude"})
        if isinstance(exclude := self.options.get("exclude"), str | PathLike):
            own["exclude"] = Path(exclude).name
        if self.task != "ed":
            own["measure"] = self.criteria.measure
            own["objective"] = "event" if self.criteria.rewards_events else "distance"
        reading = checked_options(self.wording.reading(self.options))
        return {**reading, **self.wording.parameters, **own, "top": self.criteria.top or "all"}


def _table_of(one: Recording | Words) -> Floats:
    return one.weights if isinstance(one, Words) else one.values


def _peak_bytes() -> int:
    """The most memory that the process has held."""
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    if sys.platform == "linux":  # there `getrusage` starts from the peak of the parent process
        return 1024 * int(Path("/proc/self/status").read_bytes().split(b"VmHWM:")[1].split()[0])
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024
