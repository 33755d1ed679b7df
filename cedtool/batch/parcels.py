"""A function with its data, in a file that any number of workers map into memory."""

import hashlib
import mmap
import pickle
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from cedtool.core.errors import CedtoolError

FOLDER = "parcels"

_LARGE = 1 << 16  # bytes of an array that is mapped, and so read only where it is used
_ALIGNMENT = 64


class Parcel(NamedTuple):
    """The `spans` hold the pickle, whose `digest` shows it to be ours, and its arrays."""

    path: Path
    digest: bytes
    spans: tuple[tuple[int, int], ...]

    def opened(self) -> Any:
        with self.path.open("rb") as stream:
            whole = memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY))
        first, *arrays = (whole[start:end] for start, end in self.spans)
        if hashlib.sha256(code := bytes(first)).digest() != self.digest:
            raise CedtoolError(f"{self.path} changed during the run. Run again.")
        return pickle.loads(code, buffers=arrays)


@contextmanager
def parcel_of(value: Any, work_folder: Path) -> Iterator[Parcel]:
    import cloudpickle

    arrays: list[memoryview] = []

    def stays_in_pickle(buffer: pickle.PickleBuffer) -> bool:
        if is_large := buffer.raw().nbytes >= _LARGE:
            arrays.append(buffer.raw())
        return not is_large

    code, spans = cloudpickle.dumps(value, 5, stays_in_pickle), []
    path = work_folder / FOLDER / secrets.token_hex(16)
    path.parent.mkdir(exist_ok=True)
    try:
        with path.open("xb") as stream:
            for part in (code, *arrays):
                stream.write(bytes(-stream.tell() % _ALIGNMENT))
                spans.append((stream.tell(), stream.tell() + len(part)))
                stream.write(part)
        yield Parcel(path, hashlib.sha256(code).digest(), tuple(spans))
    finally:
        with suppress(OSError):  # on Windows it may still be mapped, and the next run removes it
            path.unlink()
