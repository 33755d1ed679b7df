"""Writing a table of results in the format that its extension names."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa

from cedtool.core.atomic import STANDARD_STREAM, check_output, writing
from cedtool.core.errors import UsageError
from cedtool.io.provenance import Provenance, write_parquet

EXTENSIONS = (".parquet", ".csv", ".tsv", ".jsonl")

# A spreadsheet runs a cell that begins like this, unless an apostrophe comes first.
_FORMULA_START = re.compile(r"^('*[=+\-@\t\r])")
_GUARDED_START = re.compile(r"^'('*[=+\-@\t\r])")


def check_table_output(output: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before the work starts, an output that `write_table` would refuse."""
    check_output(output, inputs)
    _extension(output)


def write_table(
    table: pd.DataFrame, output: Path, provenance: Provenance, inputs: Iterable[Path] = ()
) -> None:
    """Write one table atomically. Only Parquet keeps the provenance."""
    with writing(output, inputs) as stream:
        write_table_to(stream, table, output, provenance)


def write_table_to(
    stream: BinaryIO, table: pd.DataFrame, output: Path, provenance: Provenance
) -> None:
    """Write `table` to the open stream of `output`, with numbers at full precision."""
    extension = _extension(output)
    if extension == ".parquet":
        write_parquet(pa.Table.from_pandas(table, preserve_index=False), stream, output, provenance)
    elif extension == ".jsonl":
        for row in pa.Table.from_pandas(table, preserve_index=False).to_pylist():
            stream.write(json.dumps(row, ensure_ascii=False).encode() + b"\n")
    else:
        text = pd.DataFrame({guard_text(str(name)): _as_text(table[name]) for name in table})
        separator = "\t" if extension == ".tsv" else ","
        text.to_csv(stream, sep=separator, index=False, lineterminator="\n")


def guard_text(text: str) -> str:
    """`text` as a spreadsheet cell that stays text."""
    return _FORMULA_START.sub(r"'\1", text)


def unguard_text(cell: str) -> str:
    """The text that `guard_text` was given."""
    return _GUARDED_START.sub(r"\1", cell)


def _as_text(column: pd.Series) -> pd.Series:
    if pd.api.types.is_bool_dtype(column):
        return column.map({True: "true", False: "false"})
    if pd.api.types.is_numeric_dtype(column):
        return column
    return column.map({cell: guard_text(str(cell)) for cell in column.dropna().unique()})


def _extension(output: Path) -> str:
    extension = output.suffix.lower()
    if extension in EXTENSIONS:
        return extension
    if output == STANDARD_STREAM or (output.exists() and not output.is_file()):
        return ".csv"
    raise UsageError(
        f"{output}: the extension picks the format. End the name in {', '.join(EXTENSIONS)}."
    )
