"""`info`: what a file holds."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from cedtool.api.remaking import remake_command
from cedtool.core.errors import InputError
from cedtool.detect.svm.model_file import read_model
from cedtool.features.gaps import count_missing_frames
from cedtool.io.formats.binary_tables import open_parquet
from cedtool.io.formats.kinds import PARQUET_START, kind_of
from cedtool.io.formats.text import read_start
from cedtool.io.input_files import regular_file
from cedtool.io.options import Info, ReadOptions
from cedtool.io.provenance import as_loaded, stored_provenance
from cedtool.io.sources import FAMILIES, family_of
from cedtool.io.stage_files import read_stage
from cedtool.words.codebook import Codebook
from cedtool.words.codebook_file import read_codebook

_JSON_KINDS = ("codebook", "evaluation", "motif-model")


def facts_of(options: Info) -> dict[str, Any]:
    path = options.path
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
        elif kind in _JSON_KINDS:
            facts |= _json_provenance(file)
        with suppress(AttributeError, KeyError, TypeError):  # a record that somebody has edited
            if remake := remake_command(facts.get("provenance") or facts.get("training", {}), file):
                facts["remake"] = remake
    # Numpy numbers become plain ones, and NaN, which JSON lacks, becomes null.
    text = json.dumps(facts, default=lambda value: getattr(value, "tolist", value.__str__)())
    return dict(json.loads(text, parse_constant=lambda _name: None))


def _describe_stage(path: Path, options: ReadOptions) -> dict[str, Any]:
    item, _ = read_stage(path)
    values = item.values
    facts = {
        "name": item.name,
        "frames": item.clock.frames,
        "fps": item.clock.fps or options.fps,
        "start_s": item.clock.seconds(0),
        "missing_frames": count_missing_frames(values),
    }
    if item.is_words:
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


def _json_provenance(path: Path) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes()).get("provenance")
        return {"provenance": as_loaded(stored, path)} if stored else {}
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: this file is cut short or damaged. Write it again.") from error
