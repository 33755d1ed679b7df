"""NumPy's files of one array (NPY) or of several (NPZ). Pickled objects are refused."""

import io
import math
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cedtool.core.errors import InputError
from cedtool.core.reading_memory import reserve, table_bytes
from cedtool.io.contents import Contents
from cedtool.io.files import check_expansion, read_bytes, without_compression
from cedtool.io.keypoints.names import MODEL_SIZES
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.arrays import from_array
from cedtool.io.tables.reading import contents_of
from cedtool.io.tables.variables import contents_of_arrays


def recognises(file: Preview) -> bool:
    return file.start.startswith(b"\x93NUMPY")


def read(file: Preview, options: ReadOptions) -> Contents:
    path = file.path
    is_packed = without_compression(path) != path
    source = io.BytesIO(read_bytes(path)) if is_packed else path
    try:
        with warnings.catch_warnings(action="ignore"):  # about old or odd headers
            array = np.load(source, mmap_mode=None if is_packed else "r", allow_pickle=False)
            arrays = None if isinstance(array, np.ndarray) else _unpacked(array, path)
    except InputError:
        raise
    except Exception as error:  # numpy's header parser lets those of the tokenizer through
        cause = "this is not a whole NumPy file; it may be truncated. Write or copy it again"
        if "object" in str(error).lower().partition("(object)")[0]:
            cause = "it holds pickled objects, which can run code. Save an array of numbers, or CSV"
        raise InputError(f"{path}: {cause}.") from error
    if arrays is not None:
        return contents_of_arrays(path, "npz", options, arrays)
    columns = math.prod(array.shape[1:]) * len(array.dtype.names or [0])
    reserve(table_bytes(math.prod(array.shape[:1]), columns), path)
    table = from_array(np.array(array), str(path))
    if array.ndim == 3 and array.shape[1] in MODEL_SIZES and array.shape[2] in (2, 3):
        points, axes = range(array.shape[1]), "xyz"[: array.shape[2]]  # as FreeMoCap saves a body
        table = replace(table, names=tuple(f"{at}_{axis}" for at in points for axis in axes))
    return contents_of(path, "npy", options, table)


def _unpacked(archive: Any, path: Path) -> dict[str, NDArray[Any]]:
    """The arrays that hold no objects."""
    arrays = {}
    with archive:
        size = sum(member.file_size for member in archive.zip.infolist())
        check_expansion(path, size)
        reserve(3 * size, path)
        for name in archive:
            with suppress(ValueError):
                arrays[name] = np.asarray(archive[name])
    return arrays
