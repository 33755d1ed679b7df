"""`info`: what a file holds."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from cedtool.api.remaking import remake_command
from cedtool.core.errors import InputError
from cedtool.io.input_files import regular_file
from cedtool.io.inputs import check_fps
from cedtool.io.options import Info
from cedtool.io.parquet import open_parquet
from cedtool.io.preview import Preview
from cedtool.io.provenance import as_loaded, stored_provenance
from cedtool.io.registry import read_file
from cedtool.words.codebook import Codebook
from cedtool.words.codebook_file import read_codebook

_JSON_KINDS = ("codebook", "evaluation", "motif-model")


def facts_of(options: Info) -> dict[str, Any]:
    path = Path(options.path)
    if (path / "model.json").is_file():  # the folder of `motifs fit`
        path /= "model.json"
    with regular_file(path, may_be_folder=True) as file:
        preview = Preview(file, options.table)
        contents = read_file(preview, options)
        kind = contents.kind
        facts: dict[str, Any] = {"kind": kind, "format": contents.format, **contents.facts()}
        if not contents.converts_fps and contents.applied is None:
            check_fps({str(path): facts.get("fps")}, options.fps)
        if kind == "model":
            facts |= _describe_model(file)
        elif kind == "codebook":
            facts |= _describe_codebook(read_codebook(file))
        if preview.is_parquet:
            facts = _with_provenance(facts, file)
        elif kind in _JSON_KINDS:
            facts |= _json_provenance(file)
        with suppress(AttributeError, KeyError, TypeError):  # a record that somebody has edited
            if remake := remake_command(facts.get("provenance") or facts.get("training", {}), file):
                facts["remake"] = remake
    # Numpy numbers become plain ones, and NaN, which JSON lacks, becomes null.
    text = json.dumps(facts, default=lambda value: getattr(value, "tolist", value.__str__)())
    return dict(json.loads(text, parse_constant=lambda _name: None))


def _describe_model(path: Path) -> dict[str, Any]:
    from cedtool.detect.models import read_model
    from cedtool.models.saved import FeatureModel

    model = read_model(path)
    if isinstance(model, FeatureModel):
        return {key: value for key, value in vars(model).items() if key != "decoder"}
    lengths = {
        label: {"min_frames": one.min_length, "max_frames": one.max_length}
        for label, one in model.detectors.items()
    }
    words = _describe_codebook(model.codebook) if model.codebook else {}
    own = {"method": "svm", "fps": model.fps, "words": model.bins, "codebook": model.codebook_id}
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
    if provenance.get("task") == "synchrony":
        provenance.pop("pairs", None)  # the pictures that `report` draws
    if facts.keys() == {"kind", "format"}:
        facts = facts | {"rows": rows, "columns": schema.names}
    return facts | {"provenance": provenance}


def _json_provenance(path: Path) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes()).get("provenance")
        return {"provenance": as_loaded(stored, path)} if stored else {}
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: this file is cut short or damaged. Write it again.") from error
