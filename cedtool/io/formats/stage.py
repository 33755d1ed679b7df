"""Features and words files: Parquet, with `frame`, `time_s` and a float64 column per feature.

Words are followed by the float32 columns of their trace.
The provenance holds the rest of a recording, so reading gives back exactly what was written.
"""

import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from cedtool.core.arrays import Floats
from cedtool.core.atomic import STANDARD_STREAM, check_output
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError, UsageError
from cedtool.core.paths import file_names
from cedtool.core.recording import Origin, Recording
from cedtool.features.gaps import count_missing_frames
from cedtool.io.contents import Contents
from cedtool.io.parquet import open_parquet, read_whole
from cedtool.io.preview import Preview
from cedtool.io.provenance import (
    Provenance,
    clock_entry,
    stored_clock,
    stored_provenance,
    write_parquet,
)
from cedtool.io.read_options import ReadOptions
from cedtool.io.result_tables import EXTENSIONS, write_table_to
from cedtool.io.tables.columns import Columns

_LEADING = ("frame", "time_s")


class StageTable(Contents):
    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path, "cedtool", options)
        with open_parquet(path) as file:
            provenance = stored_provenance(file.schema_arrow, path) or {}
            table = read_whole(file)
            names = tuple(table.column_names)
        try:
            self._stored = stored = _restored(table, names, provenance, path)
        except (KeyError, TypeError, ValueError, OverflowError, pa.ArrowException) as error:
            raise InputError(
                f"{path}: its contents no longer agree with its cedtool metadata. Write it again, "
                "or save an edited table without that metadata."
            ) from error
        self.kind, self.name = provenance["kind"], stored.name
        before = stored.origin.options if stored.origin else {}
        self.applied = before | provenance.get("parameters", {})

    def facts(self) -> dict[str, Any]:
        stored = self._stored
        facts = {
            "name": stored.name,
            "frames": stored.clock.frames,
            "fps": stored.clock.fps or self.options.fps,
            "start_s": stored.clock.seconds(0),
            "missing_frames": count_missing_frames(stored.values),
        }
        if stored.is_words:
            return facts | {"words": stored.values.shape[1], "codebook": stored.codebook}
        return facts | {"columns": stored.columns, "units": stored.units}

    def recordings(self, groups_together: bool = False) -> list[Recording]:
        return [self._stored]


def recognises(file: Preview) -> bool:
    return file.stored_kind in ("features", "words")


def read(file: Preview, options: ReadOptions) -> StageTable:
    return StageTable(file.path, options)


def stage_paths(
    output: Path, names: Sequence[str], inputs: Iterable[Path] = (), *, one_file: bool = True
) -> list[Path]:
    """Where each named recording goes: `output` itself if it names a file, else into it.

    With `one_file` false, `output` is always a folder. Refuses a path that is an input.
    """
    is_stream = output == STANDARD_STREAM or (output.exists() and not output.is_file())
    names_a_file = not output.is_dir() and (is_stream or output.suffix.lower() in EXTENSIONS)
    if one_file and names_a_file:
        if len(names) > 1:
            raise UsageError(
                f"{output}: one file cannot hold {len(names)} recordings "
                f"({', '.join(names[:3])}{', ...' if len(names) > 3 else ''}). Give -o a folder."
            )
        paths = [output]
    elif output == STANDARD_STREAM or (output.exists() and not output.is_dir()):
        raise UsageError(f"{output} is not a folder. Give -o a folder to write into.")
    else:
        paths = [output / f"{stem}.parquet" for stem in file_names(names)]
    inputs = tuple(inputs)
    for path in paths:
        check_output(path, inputs)
    return paths


def write_features(
    stream: BinaryIO, output: Path, recording: Recording, provenance: Provenance
) -> None:
    """Write to the open stream of `output`. `provenance` is of kind "features"."""
    table = _table(recording.values, recording.columns, recording.clock)
    if output.suffix.lower() != ".parquet":
        write_table_to(stream, table.to_pandas(), output, provenance)
        return
    facts = {"stage": _stage(recording) | {"units": list(recording.units)}}
    write_parquet(table, stream, output, provenance | facts)


def write_words(stream: BinaryIO, output: Path, words: Recording, provenance: Provenance) -> None:
    """Write Parquet to the open stream of `output`. `provenance` is of kind "words"."""
    names = [f"word{index}" for index in range(words.values.shape[1])]
    table, axes = _table(words.values, names, words.clock), 0
    for axes, column in enumerate(() if words.trace is None else words.trace.T, 1):
        table = table.append_column(f"trace{axes - 1}", pa.array(np.ascontiguousarray(column)))
    facts = {"codebook": words.codebook, "stage": _stage(words) | {"trace_axes": axes}}
    write_parquet(table, stream, output, provenance | facts)


def _table(values: Floats, names: Sequence[str], clock: Clock) -> pa.Table:
    frames = np.arange(len(values))
    times = pa.array(clock.seconds(frames), from_pandas=True)
    own = [f"{name}_" if name in _LEADING else name for name in names]
    return pa.table([frames, times, *np.ascontiguousarray(values.T)], [*_LEADING, *own])


def _stage(recording: Recording) -> dict[str, Any]:
    clock, origin = recording.clock, recording.origin
    source = origin and {
        "path": str(origin.path.absolute()),
        "kind": origin.kind,
        # As text, so that an option's name is never taken for a key of ours.
        "options": json.dumps(origin.options, default=str),
    }
    return {
        "name": recording.name,
        "frames": clock.frames,
        "fps": clock.fps,
        "start_s": clock.start_s,
        "timestamps": clock.times_s is not None,
        **clock_entry(clock),
        "origin": source,
    }


def _restored(
    table: pa.Table, names: tuple[str, ...], provenance: Provenance, path: Path
) -> Recording:
    stage = provenance["stage"]
    columns = Columns(str(path), names, table.columns)
    traced = [at for at, name in enumerate(names) if name.startswith("trace")]
    traced = traced if provenance["kind"] == "words" else []
    values = columns.numbers(range(len(_LEADING), len(names) - len(traced)))
    fps = None if stage["fps"] is None else float(stage["fps"])
    times = columns.column(1) if stage["timestamps"] and fps else None
    clock = Clock(len(values), fps, float(stage["start_s"]), times, **stored_clock(stage))
    is_whole = len(values) == stage["frames"] and np.all(np.diff(columns.column(0)) == 1)
    if names[:2] != _LEADING or not values.size or not is_whole or not 0 < (fps or 1) < math.inf:
        raise ValueError("rows or columns were changed")
    name, source = str(stage["name"]), stage["origin"]
    origin = source and Origin(Path(source["path"]), source["kind"], json.loads(source["options"]))
    if provenance["kind"] == "words":
        if np.isinf(values).any() or (values < 0).any():
            raise ValueError("weights were changed")
        trace = columns.numbers(traced).astype(np.float32) if traced else None
        if len(traced) != stage.get("trace_axes", 0) or (
            trace is not None and not np.isfinite(trace).all()
        ):
            raise ValueError("the trace was changed")
        codebook = str(provenance["codebook"])
        return Recording(name, values, (), (), clock, (path,), origin, codebook, trace)
    if len(stage["units"]) != values.shape[1]:
        raise ValueError("columns were changed")
    return Recording(
        name, values, names[2:], tuple(map(str, stage["units"])), clock, (path,), origin
    )
