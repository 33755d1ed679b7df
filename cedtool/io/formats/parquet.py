"""Other programs' Parquet files."""

import json
from contextlib import suppress
from pathlib import Path

from cedtool.io.contents import Contents
from cedtool.io.parquet import open_parquet, read_whole
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.arrays import from_arrow
from cedtool.io.tables.columns import Columns
from cedtool.io.tables.reading import contents_of


def recognises(file: Preview) -> bool:
    return file.is_parquet


def read(file: Preview, options: ReadOptions) -> Contents:
    return contents_of(file.path, "parquet", options, read_parquet(file.path))


def read_parquet(path: Path) -> Columns:
    """The columns, with pandas' index first."""
    with open_parquet(path) as file:
        table = read_whole(file)
        table.validate(full=True)
        names = list(table.column_names)
    index: list[str] = []
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        listed = json.loads((table.schema.metadata or {})[b"pandas"])["index_columns"]
        index = [name for name in listed if name in names]
    order = sorted(range(len(names)), key=lambda i: names[i] not in index)
    named = ["" if names[i].startswith("__index_level_") else names[i] for i in order]
    return from_arrow(str(path), named, [table.column(i) for i in order])
