"""Opening Parquet files, for every reader of them."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from cedtool.core.errors import InputError
from cedtool.core.reading_memory import reserve, table_bytes
from cedtool.io.files import read_bytes, refusing, without_compression

_MOST_CELLS = 2 * 10**9
_CELLS_AT_ONCE = 4 * 10**6
_DAMAGED = "this is not a whole Parquet file; it is truncated or damaged. Write or copy it again."


@contextmanager
def open_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    """A Parquet file. Damage that shows inside the block becomes an `InputError`."""
    is_packed = without_compression(path) != path
    with (
        io.BytesIO(read_bytes(path)) if is_packed else path.open("rb") as stream,
        refusing(path, _DAMAGED, pa.ArrowException, OSError, UnicodeDecodeError),
    ):
        file = pq.ParquetFile(stream, page_checksum_verification=True, pre_buffer=False)
        rows, columns = file.metadata.num_rows, file.metadata.num_columns
        if rows * columns > _MOST_CELLS:
            raise InputError(f"{path}: it has over {_MOST_CELLS:,} cells. Split it up.")
        reserve(table_bytes(rows, columns), path)
        yield file


def read_whole(file: pq.ParquetFile) -> pa.Table:
    """A few columns at a time, as Arrow keeps each one's pages until all are read."""
    schema, step = file.schema_arrow, max(_CELLS_AT_ONCE // max(file.metadata.num_rows, 1), 1)
    names = schema.names
    if len(names) <= step or len(set(names)) < len(names):
        return file.read()
    parts = (file.read(names[first : first + step]) for first in range(0, len(names), step))
    return pa.Table.from_arrays([one for part in parts for one in part.columns], schema=schema)
