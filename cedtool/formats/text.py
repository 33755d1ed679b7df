"""The bytes and the text of a file, compressed or not."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from xopen import xopen

from cedtool.core.errors import InputError

_COMPRESSED = {".gz", ".gzip", ".bz2", ".xz", ".zst", ".zip"}
_ALWAYS_UNPACKED_BYTES = 256 << 20
_MOST_EXPANSION = 200  # real tables shrink by 3 to 30 times


def without_compression(path: Path) -> Path:
    """`a.csv` for `a.csv.gz`."""
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path


def stem_of(path: Path) -> str:
    """The name of the recording in a file: `a` for `a.csv` and for `a.csv.gz`."""
    return without_compression(path).stem


def read_start(path: Path, size: int) -> bytes:
    """The first `size` bytes, unpacked."""
    with _unpacking(path) as stream:
        return stream.read(size)


def read_bytes(path: Path) -> bytes:
    """All bytes, unpacked."""
    stored = path.stat().st_size
    room = max(_ALWAYS_UNPACKED_BYTES, _MOST_EXPANSION * stored)
    pieces = []
    with _unpacking(path) as stream:
        while piece := stream.read(max(stored, 1 << 20)):
            pieces.append(piece)
            room -= len(piece)
            if room < 0:
                raise InputError(
                    f"{path}: it unpacks to over {_MOST_EXPANSION} times its size. "
                    "If that is right, unpack it first."
                )
    return b"".join(pieces)


def read_text(path: Path) -> str:
    """All text, with line ends as they were written."""
    return "".join(lines_of(read_bytes(path), path))


def lines_of(data: bytes, path: Path) -> Iterator[str]:
    """The lines in the bytes of the file at `path`, each with its line end."""
    try:
        yield from io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")
    except UnicodeDecodeError:
        raise InputError(
            f"{path}: this is not UTF-8 text. Save it as UTF-8 (in Excel: CSV UTF-8)."
        ) from None


@contextmanager
def _unpacking(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as packed, ExitStack() as opened:
        try:
            if path.suffix.lower() == ".zip":
                yield opened.enter_context(_only_member(packed, path))
            else:
                yield opened.enter_context(xopen(packed, "rb", threads=0))
        except (InputError, MemoryError):
            raise
        except Exception as error:  # each codec has exception types of its own
            raise InputError(
                f"{path}: the compressed data is truncated or damaged ({error}). "
                "Copy or download the file again."
            ) from error


def _only_member(packed: IO[bytes], path: Path) -> IO[bytes]:
    archive = zipfile.ZipFile(packed)
    names = [name for name in archive.namelist() if name[-1] != "/" and "__MACOSX/" not in name]
    if len(names) != 1:
        raise InputError(f"{path}: the archive holds {len(names)} files, not one. Unpack it first.")
    return archive.open(names[0])
