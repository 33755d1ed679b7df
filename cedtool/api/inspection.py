"""`info`: what a file holds."""

import json
from pathlib import Path
from typing import Any, Unpack

from cedtool.api.input_files import regular_file
from cedtool.api.sources import FAMILIES, family_of
from cedtool.core.codebook import Codebook
from cedtool.core.read_options import PathName, ReadOptions, checked_options
from cedtool.core.recording import Words
from cedtool.features.gaps import count_missing_frames
from cedtool.formats.binary_tables import open_parquet
from cedtool.formats.codebook_file import read_codebook
from cedtool.formats.kinds import PARQUET_START, kind_of
from cedtool.formats.model_file import read_model
from cedtool.formats.provenance import stored_provenance
from cedtool.formats.stage_files import read_stage
from cedtool.formats.text import read_start


def info(path: PathName, **reading: Unpack[ReadOptions]) -> dict[str, Any]:
    """What the file at `path` holds, as JSON values.

    Always `kind`; where they apply `frames`, `fps`, `columns`, `individuals` and `segments`;
    and `provenance` for a Parquet file that cedtool wrote.
    """
    options = checked_options(reading)
    with regular_file(Path(path)) as file:
        kind = kind_of(file)
        facts: dict[str, Any] = {"kind": kind}
        if kind in FAMILIES:
            facts |= family_of(kind).describe(file, kind, options)
        elif kind in ("features", "words"):
            facts |= _describe_stage(file, options)
        elif kind == "model":
            facts |= _describe_model(file)
        elif kind == "codebook":
            facts |= _describe_codebook(read_codebook(file))
        if read_start(file, len(PARQUET_START)) == PARQUET_START:
            facts = _with_provenance(facts, file)
    # Numpy numbers become plain ones, and NaN, which JSON lacks, becomes null.
    text = json.dumps(facts, default=lambda value: getattr(value, "tolist", value.__str__)())
    return dict(json.loads(text, parse_constant=lambda _name: None))


def _describe_stage(path: Path, options: ReadOptions) -> dict[str, Any]:
    item, _ = read_stage(path)
    values = item.weights if isinstance(item, Words) else item.values
    facts = {
        "name": item.name,
        "frames": item.clock.frames,
        "fps": item.clock.fps or options.get("fps"),
        "start_s": item.clock.seconds(0),
        "missing_frames": count_missing_frames(values),
    }
    if isinstance(item, Words):
        return facts | {"words": values.shape[1], "codebook": item.codebook}
    return facts | {"columns": item.columns, "units": item.units}


def _describe_model(path: Path) -> dict[str, Any]:
    model = read_model(path)
    lengths = {
        label: {"min_frames": one.min_length, "max_frames": one.max_length}
        for label, one in model.detectors.items()
    }
    words = _describe_codebook(model.codebook) if model.codebook else {}
    own = {"fps": model.fps, "words": model.bins, "codebook": model.codebook_id}
    return words | own | {"labels": lengths, "training": model.training}


def _describe_codebook(codebook: Codebook) -> dict[str, Any]:
    return {
        "fps": codebook.fps,
        "words": codebook.bins,
        "codebook": codebook.id,
        "columns": codebook.columns,
    }


def _with_provenance(facts: dict[str, Any], path: Path) -> dict[str, Any]:
    with open_parquet(path) as file:
        schema, rows = file.schema_arrow, file.metadata.num_rows
    provenance = stored_provenance(schema, path)
    if provenance is None:
        return facts
    provenance.pop("stage", None)  # how the file is laid out, which `facts` already tell
    if len(facts) == 1:
        facts = facts | {"rows": rows, "columns": schema.names}
    return facts | {"provenance": provenance}
