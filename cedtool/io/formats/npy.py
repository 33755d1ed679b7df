"""NumPy's array files. Pickled objects are refused."""

import io
import math
import warnings
from pathlib import Path

import numpy as np

from cedtool.core.errors import InputError
from cedtool.core.reading_memory import reserve, table_bytes
from cedtool.io.contents import Contents
from cedtool.io.files import read_bytes, without_compression
from cedtool.io.options import ReadOptions
from cedtool.io.preview import Preview
from cedtool.io.tables.arrays import from_array
from cedtool.io.tables.recordings import Table


def recognises(file: Preview) -> bool:
    return file.start.startswith(b"\x93NUMPY")


def read(path: Path, options: ReadOptions) -> Contents:
    is_packed = without_compression(path) != path
    source = io.BytesIO(read_bytes(path)) if is_packed else path
    try:
        with warnings.catch_warnings(action="ignore"):  # about old or odd headers
            array = np.load(source, mmap_mode=None if is_packed else "r", allow_pickle=False)
    except Exception as error:  # numpy's header parser lets those of the tokenizer through
        cause = "this is not a whole NPY file; it may be truncated. Write or copy it again"
        if "object" in str(error).lower().partition("(object)")[0]:
            cause = "it holds pickled objects, which can run code. Save an array of numbers"
        raise InputError(f"{path}: {cause}.") from error
    columns = math.prod(array.shape[1:]) * len(array.dtype.names or [0])
    reserve(table_bytes(math.prod(array.shape[:1]), columns), path)
    return Table(path, "npy", options, from_array(np.array(array), str(path)))
