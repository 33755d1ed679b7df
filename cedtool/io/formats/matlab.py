"""MATLAB's files: the arrays of numbers in them, also inside structures. Version 7.3 is HDF5.

EEGLAB's sets are such files.
"""

import io
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cedtool.core.errors import InputError
from cedtool.io.contents import Contents
from cedtool.io.files import read_bytes, without_compression
from cedtool.io.hdf5 import array, member, open_hdf5, text
from cedtool.io.input_files import regular_file
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.arrays import from_array
from cedtool.io.tables.reading import contents_of
from cedtool.io.tables.tools import Tool
from cedtool.io.tables.variables import contents_of_arrays

_MOST_DEPTH = 8  # of structures within structures
_NUMERIC = ("double", "single", "int", "uint", "logical")
_NOT_DENSE = {"MATLAB_sparse", "MATLAB_empty"}

Arrays = Iterator[tuple[str, NDArray[Any]]]


def recognises(file: Preview) -> bool:
    return file.start.startswith(b"MATLAB ")


def read(file: Preview, options: ReadOptions) -> Contents:
    arrays = arrays_in(file)
    own = {name.removeprefix("EEG."): one for name, one in arrays.items()}
    if "data" in own and all(own.get(name, np.empty(0)).size == 1 for name in ("srate", "nbchan")):
        return _eeglab(file.path, own, options)
    return contents_of_arrays(file.path, "matlab", options, arrays)


def arrays_in(file: Preview) -> dict[str, NDArray[Any]]:
    if file.start.startswith(b"MATLAB 7.3"):
        with open_hdf5(file.path, "a MATLAB file") as stored:
            arrays = dict(_in_group(stored, ()))
    else:
        from scipy.io import loadmat

        is_packed = without_compression(file.path) != file.path
        data = io.BytesIO(read_bytes(file.path)) if is_packed else file.path
        try:
            with warnings.catch_warnings(action="ignore"):
                arrays = dict(
                    _in_structure(loadmat(data, appendmat=False, simplify_cells=True), ())
                )
        except Exception as error:  # its parser and zlib have many types of their own
            raise InputError(
                f"{file.path}: this is not a whole MATLAB file ({error}). Save or copy it again."
            ) from error
    return arrays


def _eeglab(path: Path, arrays: dict[str, NDArray[Any]], options: ReadOptions) -> Contents:
    """`data` is channels x samples, or stands for a file of 32-bit floats beside the set."""
    data, channels = arrays["data"], max(int(arrays["nbchan"].item()), 1)
    if np.any(arrays.get("trials", 1) > 1):
        raise InputError(f"{path}: it is cut into epochs. Give the continuous set.")
    if is_apart := data.dtype.kind == "U":
        with regular_file(path.with_suffix(".fdt")) as samples:
            data = np.fromfile(samples, "<f4")
        data = data[: len(data) // channels * channels].reshape(-1, channels).T
    table = replace(from_array(data.T, str(path)), fps=float(arrays["srate"].item()) or None)
    if len(names := arrays.get("chanlocs", np.empty(0)).ravel()) == channels:
        table = replace(table, names=tuple(map(str, names)))
    contents = contents_of(path, "eeglab", options, table, Tool(roles={".*": "feature"}))
    contents.files += (path.with_suffix(".fdt"),) * is_apart
    return contents


def _in_structure(fields: dict[str, Any], above: tuple[str, ...]) -> Arrays:
    for name, value in fields.items():
        if isinstance(value, dict) and len(above) < _MOST_DEPTH:
            yield from _in_structure(value, (*above, name))
        elif name == "chanlocs" and isinstance(value, list):
            yield ".".join((*above, name)), np.array([str(one.get("labels")) for one in value])
        elif isinstance(value, np.ndarray | float | int | str) and not name.startswith("__"):
            yield ".".join((*above, name)), np.asarray(value)


def _in_group(group: Any, above: tuple[str, ...]) -> Arrays:
    for name in (name for name in group if not name.startswith("#")):
        kind = text(member(group, name).attrs.get("MATLAB_class", ""))
        if kind == "struct" and len(above) < _MOST_DEPTH:
            yield from _in_group(member(group, name), (*above, name))
        elif kind.startswith(_NUMERIC) and _NOT_DENSE.isdisjoint(member(group, name).attrs):
            yield ".".join((*above, name)), array(group, name).T
        elif kind == "char" and _NOT_DENSE.isdisjoint(member(group, name).attrs):
            yield ".".join((*above, name)), np.array("".join(map(chr, array(group, name).flat)))
