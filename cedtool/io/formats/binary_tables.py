"""Tables that are not text: Parquet and NPY files, arrays and data frames."""

import io
import json
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from cedtool.core.errors import CedtoolError, InputError
from cedtool.core.reading_memory import reserve, table_bytes
from cedtool.io.formats.columns import Columns
from cedtool.io.formats.delimited import MOST_COLUMNS
from cedtool.io.formats.text import read_bytes, read_start, without_compression

if TYPE_CHECKING:
    import pandas as pd

_MOST_CELLS = 2 * 10**9
_CELLS_AT_ONCE = 4 * 10**6


@contextmanager
def open_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    """A Parquet file. Damage that shows inside the block becomes an `InputError`."""
    is_packed = without_compression(path) != path
    with io.BytesIO(read_bytes(path)) if is_packed else path.open("rb") as stream:
        try:
            file = pq.ParquetFile(stream, page_checksum_verification=True, pre_buffer=False)
            rows, columns = file.metadata.num_rows, file.metadata.num_columns
            if rows * columns > _MOST_CELLS:
                raise InputError(f"{path}: it has over {_MOST_CELLS:,} cells. Split it up.")
            reserve(table_bytes(rows, columns), path)
            yield file
        except CedtoolError:
            raise
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(
                f"{path}: this is not a whole Parquet file; it is truncated or damaged. "
                "Write or copy it again."
            ) from error


def read_whole(file: pq.ParquetFile) -> pa.Table:
    """A few columns at a time, as Arrow keeps each one's pages until all are read."""
    schema, step = file.schema_arrow, max(_CELLS_AT_ONCE // max(file.metadata.num_rows, 1), 1)
    names = schema.names
    if len(names) <= step or len(set(names)) < len(names):
        return file.read()
    parts = (file.read(names[first : first + step]) for first in range(0, len(names), step))
    return pa.Table.from_arrays([one for part in parts for one in part.columns], schema=schema)


def read_parquet(path: Path) -> Columns:
    """The columns of another program's Parquet file, with pandas' index first."""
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
    return _columns(str(path), named, [table.column(i) for i in order])


def read_npy(path: Path) -> Columns:
    """The columns of an NPY file. Pickled objects are refused."""
    stream, layout = io.BytesIO(read_start(path, 1 << 16)), np.lib.format
    try:
        is_first = layout.read_magic(stream) == (1, 0)
        read_header = layout.read_array_header_1_0 if is_first else layout.read_array_header_2_0
        with warnings.catch_warnings(action="ignore"):  # about old or odd headers
            shape, is_fortran, dtype = read_header(stream)
        if dtype.hasobject:
            raise InputError(
                f"{path}: it holds pickled objects, which can run code and are never read. "
                "Save an array of numbers."
            )
        reserve(
            table_bytes(math.prod(shape[:1]), math.prod(shape[1:]) * len(dtype.names or [0])), path
        )
        flat = np.frombuffer(read_bytes(path), dtype, math.prod(shape), stream.tell())
        array = flat.reshape(shape, order="F" if is_fortran else "C")
    except InputError:
        raise
    except Exception as error:  # numpy's header parser lets those of the tokenizer through
        raise InputError(
            f"{path}: this is not a whole NPY file; it may be truncated. Write or copy it again."
        ) from error
    return from_array(array, str(path))


def from_array(array: NDArray[Any], where: str) -> Columns:
    """Frames run along the first axis; further axes are flattened into columns."""
    if array.ndim == 0 or not array.size:
        raise InputError(f"{where}: the array has no frames. Give frames x features.")
    if array.dtype.names and array.ndim == 1:
        fields = [_from_numpy(array[name], where) for name in array.dtype.names]
        return _columns(where, list(array.dtype.names), fields)
    if array.dtype.kind not in "iufb":
        raise InputError(f"{where}: the array holds {array.dtype}. Give real numbers.")
    flat = (np.ma.filled(array.astype(float), np.nan) if np.ma.isMA(array) else array).reshape(
        len(array), -1
    )
    if flat.shape[1] > min(MOST_COLUMNS, max(50 * len(flat), 500)):
        raise InputError(
            f"{where}: the array has {len(flat)} frames of {flat.shape[1]} features. "
            "Frames must run along the first axis: transpose it."
        )
    arrays = [_from_numpy(column, where) for column in np.ascontiguousarray(flat.T, np.float64)]
    return _columns(where, [""] * len(arrays), arrays)


def from_frame(frame: "pd.DataFrame", where: str) -> Columns:
    """The index comes first, unless it merely counts the rows."""
    import pandas as pd

    names = [
        "_".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns
    ]
    series: list[Any] = [frame.iloc[:, index] for index in range(len(names))]
    if not frame.index.equals(pd.RangeIndex(len(frame))):
        names = [str(name or "") for name in frame.index.names] + names
        series = [*map(frame.index.get_level_values, range(frame.index.nlevels)), *series]
    return _columns(where, names, [_from_pandas(one) for one in series])


def _from_pandas(series: "pd.Series[Any]") -> pa.ChunkedArray:
    try:
        return pa.chunked_array(pa.table([pa.array(series, from_pandas=True)], [""]).column(0))
    except (pa.ArrowException, OverflowError):  # numbers mixed with words
        return pa.chunked_array([[str(cell) for cell in series]])


def _from_numpy(column: NDArray[Any], where: str) -> pa.ChunkedArray:
    try:
        native = column.astype(column.dtype.newbyteorder("="), copy=False)
        return pa.chunked_array([pa.array(native, from_pandas=True)])
    except pa.ArrowException as error:
        raise InputError(f"{where}: a field is not a column of numbers. Flatten it.") from error


def _columns(where: str, names: list[str], arrays: list[pa.ChunkedArray]) -> Columns:
    if all(name == str(index) for index, name in enumerate(names)):  # pandas' default names
        names = [""] * len(names)
    plain = [
        array.cast(array.type.value_type) if pa.types.is_dictionary(array.type) else array
        for array in arrays
    ]
    return Columns(where, tuple(name.strip() for name in names), plain)
