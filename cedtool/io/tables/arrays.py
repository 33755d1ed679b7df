"""Arrays, data frames and Arrow columns as `Columns`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cedtool.core.errors import InputError, UsageError
from cedtool.io.tables.columns import Columns
from cedtool.io.tables.delimited import MOST_COLUMNS

if TYPE_CHECKING:
    import pandas as pd


def from_memory(table: Any, where: str) -> Columns:
    if isinstance(table, np.ndarray):
        return from_array(table, where)
    if not hasattr(table, "iloc"):
        raise UsageError(
            f"{where}: a {type(table).__name__} cannot be read. "
            "Give a path, a numpy array or a pandas data frame."
        )
    return from_frame(table.to_frame() if table.ndim == 1 else table, where)


def from_array(array: NDArray[Any], where: str) -> Columns:
    """Frames run along the first axis; further axes are flattened into columns."""
    if array.ndim == 0 or not array.size:
        raise InputError(f"{where}: the array has no frames. Give frames x features.")
    if array.dtype.names and array.ndim == 1:
        fields = [_from_numpy(array[name], where) for name in array.dtype.names]
        return from_arrow(where, list(array.dtype.names), fields)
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
    return from_arrow(where, [""] * len(arrays), arrays)


def from_columns(where: str, names: list[str], columns: Iterable[Any]) -> Columns:
    """Each column is an array of numbers, or cells of text."""
    return from_arrow(where, names, [_from_pandas(one) for one in columns])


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
    return from_columns(where, names, series)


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


def from_arrow(where: str, names: list[str], arrays: list[pa.ChunkedArray]) -> Columns:
    if all(name == str(index) for index, name in enumerate(names)):  # pandas' default names
        names = [""] * len(names)
    plain = [
        array.cast(array.type.value_type) if pa.types.is_dictionary(array.type) else array
        for array in arrays
    ]
    return Columns(where, tuple(name.strip() for name in names), plain)
