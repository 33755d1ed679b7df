"""An evaluation as a file: all of it in JSON or Parquet, and its scores as one row of a table."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from cedtool.core.atomic import check_output, writing
from cedtool.core.errors import InputError, UsageError
from cedtool.io.annotations import read_document
from cedtool.io.parquet import open_parquet
from cedtool.io.provenance import FORMAT_VERSION, Provenance, as_stored, stored_provenance
from cedtool.io.result_tables import EXTENSIONS, check_table_output, write_table

Evaluation = dict[str, Any]


def check_evaluation_output(output: Path, inputs: Iterable[Path]) -> None:
    check_output(output, inputs)
    if output.suffix.lower() != ".json":
        try:
            check_table_output(output)
        except UsageError:
            raise UsageError(
                f"{output}: the extension picks the format. "
                f"End the name in .json, {', '.join(EXTENSIONS)}."
            ) from None


def scores_of(evaluation: Evaluation) -> dict[str, Any]:
    """The single values, without curves and lists."""
    return {
        key: value
        for key, value in evaluation.items()
        if not isinstance(value, list | dict) and key not in ("kind", "format_version")
    }


def write_evaluation(evaluation: Evaluation, output: Path, provenance: Provenance) -> None:
    if output.suffix.lower() == ".json":
        stored = evaluation | {"provenance": as_stored(provenance, output)}
        with writing(output) as stream:
            stream.write(json.dumps(stored, ensure_ascii=False).encode() + b"\n")
    else:
        # N recordings can have more true matches than 64 bits can count.
        row = {
            key: float(value) if isinstance(value, int) and value >> 63 else value
            for key, value in scores_of(evaluation).items()
        }
        write_table(pd.DataFrame([row]), output, provenance | {"evaluation": evaluation})


def read_evaluation(path: Path) -> Evaluation:
    """What `write_evaluation` put in a .json or .parquet file."""
    evaluation: Any
    if path.suffix.lower() == ".parquet":
        with open_parquet(path) as file:
            evaluation = (stored_provenance(file.schema_arrow, path) or {}).get("evaluation")
    else:
        try:
            evaluation = json.loads(read_document(path))
        except (ValueError, RecursionError):
            evaluation = None
    if not isinstance(evaluation, dict) or evaluation.get("kind") != "evaluation":
        raise InputError(
            f"{path}: this is not a whole evaluation. Write one with evaluate -o scores.json."
        )
    if evaluation.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{path}: a newer cedtool wrote this file. Upgrade cedtool to read it.")
    return {key: value for key, value in evaluation.items() if key != "provenance"}
