"""One call of a command on recordings: its inputs, its outputs, and the record of its choices."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.arrays import Bools, Ints, runs_of
from cedtool.core.atomic import check_output, writing_together
from cedtool.core.columns import in_name_order, some_of
from cedtool.core.effort import About, Effort, Executor, Result, cluster, in_parallel
from cedtool.core.errors import UsageError
from cedtool.core.memory import parse_size, peak_bytes
from cedtool.core.options import Options, options_of
from cedtool.core.reading_memory import reading_within
from cedtool.core.recording import Recording
from cedtool.features.resampling import at_one_rate
from cedtool.io.inputs import Inputs, load_inputs, study_band
from cedtool.io.options import ExcludeOptions, ReadOptions
from cedtool.io.provenance import Provenance, provenance_of
from cedtool.io.result_tables import check_table_output, write_table_to
from cedtool.io.sound_band import StudyBand
from cedtool.io.sound_frequencies import add_frequencies

_log = logging.getLogger(__name__)

_NOT_TABLES = ("stats", "save_model")


class Run:
    """Checks the outputs before any long work, and again once the inputs are known.

    `files` are all that the run reads. `chosen` holds what it took for options that were absent.
    `fitted_columns` and `fitted_fps` are those of a codebook or model that it applies, and
    `matched` names the recordings whose levels were moved to that model's.
    """

    def __init__(self, options: Options, *, writes_tables: bool = True) -> None:
        self._options, self._writes_tables = options, writes_tables
        self.chosen: dict[str, Any] = {}
        self.files: list[Path] = []
        self.fitted_columns: Sequence[str] = ()
        self.fitted_fps: float | None = None
        self.matched: list[str] = []
        self.outputs: dict[str, Path] = {}
        for option in options_of(type(options)):
            value = getattr(options, option.name)
            if option.kind is Path and not option.decides and value is not None:
                self.outputs[option.name] = Path(value)
            elif isinstance(value, Path):
                self.files.append(value)
        limit = getattr(options, "max_memory", None)
        self.max_memory = None if limit is None else parse_size(limit, "--max-memory")
        self._excluded: dict[str, Bools] = {}
        self._unobserved: dict[str, list[Ints]] = defaultdict(list)
        self.check_outputs()

    def check_outputs(self) -> None:
        for name, path in self.outputs.items():
            is_table = self._writes_tables and name not in _NOT_TABLES
            (check_table_output if is_table else check_output)(path, self.files)
        if len({path.resolve() for path in self.outputs.values()}) < len(self.outputs):
            raise UsageError("Two outputs have the same name. Give each a file of its own.")

    def load(
        self,
        inputs: Inputs,
        reading: ReadOptions,
        *,
        groups_together: bool = False,
        own_rates: bool = False,
        band: StudyBand | None = None,
    ) -> list[Recording]:
        """Read the inputs as `load_inputs` does, and the intervals to exclude from them.

        They are brought to one rate, unless the caller takes their `own_rates`.
        """
        with reading_within(self.max_memory):
            band = band or study_band(inputs, self.fitted_columns)
            recordings = load_inputs(inputs, reading, groups_together=groups_together, band=band)
            recordings = recordings if own_rates else at_one_rate(recordings, self.fitted_fps)
        if groups_together and any(
            one.origin
            and one.origin.path in one.files
            and one.origin.options.get("features") == "between"
            for one in recordings
        ):
            self.chosen["features"] = "between"
        for index, one in enumerate(recordings):  # in place, so that one copy exists at a time
            recordings[index] = one if one.is_words else in_name_order(one)
        self.adopt(recordings)
        return recordings

    def adopt(self, recordings: Sequence[Recording]) -> None:
        """Take as inputs the recordings that the caller has read."""
        self.files += [path for one in recordings for path in one.files]
        self.input_bytes = sum(one.values.nbytes + 8 * one.clock.frames for one in recordings)
        if isinstance(options := self._options, ExcludeOptions) and options.exclude is not None:
            from cedtool.io.labels import label_files, load_labels

            clocks = {one.name: one.clock for one in recordings}
            self.files += label_files(options.exclude)
            table = load_labels(options.exclude, clocks, tiers=options.exclude_tier)
            for name, start, end in table[["recording", "start_frame", "end_frame"]].to_numpy():
                if name not in self._excluded:
                    self._excluded[name] = np.zeros(clocks[name].frames, bool)
                self._excluded[name][start:end] = True
        self.check_outputs()

    def excluded(self, name: str) -> Bools | None:
        return self._excluded.get(name)

    def note_missing(self, name: str, missing: Bools) -> None:
        """Keep for the provenance which frames of a recording no result could hold."""
        self._note_runs(name, runs_of(missing | self._excluded.get(name, False)))

    def _note_runs(self, name: str, runs: Ints) -> None:
        others = (one for one in self._unobserved[name] if not np.array_equal(runs, one))
        self._unobserved[name] = [*others, runs]  # pairs may differ in their columns

    def of_each(
        self,
        work: Callable[[int, Effort], Result],
        groups: Sequence[Sequence[Recording]],
        effort: Effort,
        given: tuple[Any, ...] | None,
        executor: Executor = in_parallel,
    ) -> Callable[[int], Result]:
        """Do the `work` of each group of recordings, and give its result by the group's number.

        A batch shares it out, and brings back what it noted. `given` is as in `About`, or None
        if a result depends on the other groups.
        """
        if not (workers := cluster()):
            return executor(work, range(len(groups)), effort).__getitem__
        names = [[one.name for one in group] for group in groups]

        def noting(at: int, share: Effort) -> tuple[Result, list[dict[str, Any]]]:
            return work(at, share), list(map(self._notes_on, names[at]))

        kept = workers.lazily(noting, len(groups), effort, About(given, names) if given else None)
        for at, own in enumerate(names):
            for name, notes in zip(own, kept(at)[1], strict=True):
                self._take_notes(name, notes)
        return lambda at: kept(at)[0]

    def _notes_on(self, name: str) -> dict[str, Any]:
        return {"missing": self._unobserved.get(name, [])[-1:], "matched": name in self.matched}

    def _take_notes(self, name: str, notes: dict[str, Any]) -> None:
        for runs in notes["missing"]:
            self._note_runs(name, runs)
        self.matched += [name] * (notes["matched"] and name not in self.matched)

    def provenance(self, kind: str, recordings: Sequence[Recording], **facts: Any) -> Provenance:
        if self._unobserved:
            facts["unobserved"] = {
                name: _union(np.vstack(self._unobserved[name])) for name in sorted(self._unobserved)
            }
        if self.matched:
            warning = (
                f"The levels of {some_of(sorted(self.matched), 4)} were matched to the model's, as "
                "for another sensor. If it is the same, they have changed: see `discover unusual`."
            )
            _log.warning("%s", warning)
            facts["warnings"] = [*facts.get("warnings", ()), warning]
        read = [path for path in self.files if not path.is_dir()]
        return provenance_of(
            kind, recordings, self._options, self.chosen, other_inputs=read, **facts
        )

    def write(self, contents: Mapping[str, Any], provenance: Provenance) -> None:
        """Write, all or none, the contents of those output options that were given.

        Each is a table, bytes, or a dict of JSON values. A match table gains its frequencies.
        """
        if provenance.get("kind") == "matches":
            add_frequencies(contents["output"], provenance)
        with writing_together(self.files) as outputs:
            for name, path in self.outputs.items():
                with outputs.open(path) as stream:
                    if isinstance(content := contents[name], bytes):
                        stream.write(content)
                    elif isinstance(content, dict):
                        stream.write(json.dumps(content).encode() + b"\n")
                    else:
                        own = provenance if name == "output" else provenance | {"kind": name}
                        write_table_to(stream, content, path, own)


def search_stats(seconds: float, bounds: int) -> dict[str, float]:
    """What `--stats` writes."""
    return {"search_seconds": seconds, "bounds_evaluated": bounds, "peak_bytes": peak_bytes()}


def _union(spans: Ints) -> list[list[int]]:
    marked = np.zeros(spans.max(initial=0), bool)
    for start, end in spans:
        marked[start:end] = True
    return list(runs_of(marked).tolist())
