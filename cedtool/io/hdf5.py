"""Reading HDF5 files that others wrote: nothing outside the file, and no more than it can hold."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cedtool.core.errors import InputError
from cedtool.io.keypoints.tracks import MOST_SAMPLES

_ALWAYS_READ_BYTES = 16 << 20
_MOST_EXPANSION = 2000  # gzip shrinks constant data about 1000 times
_HELD = re.compile("unable to lock file|already open for write")  # HDF5 has no codes for these


@contextmanager
def open_hdf5(path: Path, layout: str) -> Iterator[Any]:
    """The file, even if another program holds it. Whatever goes wrong is blamed on one of them."""
    import h5py

    is_held = False
    try:
        try:
            file = h5py.File(path, "r")
        except OSError as error:
            is_held = bool(_HELD.search(str(error)))
            file = h5py.File(path, "r", locking=False)
        with file:
            yield file
    except InputError:
        raise
    except (OSError, RuntimeError, LookupError, ValueError, TypeError, AttributeError) as error:
        if is_held:
            raise InputError(
                f"{path}: another program has locked this HDF5 file, or is still writing it. "
                "Close it there, or wait until that program is done."
            ) from error
        if isinstance(error, PermissionError | FileNotFoundError):
            raise InputError(
                f"{path}: it cannot be opened ({os.strerror(error.errno or 0)}). "
                "Check its permissions, and close it in other programs."
            ) from error
        raise InputError(
            f"{path}: this HDF5 file is damaged, or is not {layout} ({error}). "
            "Export it again, or as CSV."
        ) from error


def member(group: Any, name: str) -> Any:
    """A group or dataset. Links that could lead to other files are not followed."""
    import h5py

    link = group.get(name, getlink=True)
    if isinstance(link, h5py.SoftLink):  # step by step, as any step could be such a link
        return reduce(member, link.path.strip("/").split("/"), group.file)
    if not isinstance(link, h5py.HardLink):
        raise LookupError(f"{name!r} is not stored in it")
    return group[name]


def array(group: Any, name: str) -> NDArray[Any]:
    """All values of a dataset."""
    dataset = member(group, name)
    if dataset.is_virtual or dataset.external:
        raise LookupError(f"{name!r} is stored in another file")
    room = max(_ALWAYS_READ_BYTES, _MOST_EXPANSION * dataset.id.get_storage_size())
    if dataset.nbytes > room:
        raise ValueError(f"{name!r} claims more values than are stored")
    if dataset.nbytes > 3 * 8 * MOST_SAMPLES:
        raise InputError(
            f"{dataset.file.filename}: it holds more than the {MOST_SAMPLES} samples that can be "
            "read. Export a shorter stretch, or fewer tracks."
        )
    if "field_names" in dataset.attrs and dataset.ndim == 2:  # as JavaScript writes records
        return np.rec.fromarrays(dataset[()].T, names=json.loads(dataset.attrs["field_names"]))
    return np.asarray(dataset[()])


def text(value: Any) -> str:
    """A stored name as text."""
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)
