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
    return b"".join(_pieces(path, max(path.stat().st_size, 1 << 20)))


def read_blocks(path: Path, size: int, start: int = 0) -> Iterator[bytes]:
    """The unpacked bytes from `start` on, as whole lines of about `size` bytes together."""
    waiting: list[bytes] = []
    for piece in _pieces(path, size, start):
        if end := piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1:
            yield b"".join([*waiting, memoryview(piece)[:end]])
            waiting = []
        waiting.append(piece[end:])
    if any(waiting):
        yield b"".join(waiting)


def read_text(path: Path) -> str:
    """All text, with line ends as they were written."""
    return "".join(read_lines(path))


def read_lines(path: Path) -> Iterator[str]:
    """Each line with its line end."""
    try:
        for block in read_blocks(path, 1 << 18):
            yield from io.TextIOWrapper(io.BytesIO(block), encoding="utf-8-sig", newline="")
    except UnicodeDecodeError:
        raise InputError(
            f"{path}: this is not UTF-8 text. Save it as UTF-8 (in Excel: CSV UTF-8)."
        ) from None


def _pieces(path: Path, size: int, start: int = 0) -> Iterator[bytes]:
    room = max(_ALWAYS_UNPACKED_BYTES, _MOST_EXPANSION * path.stat().st_size)
    with _unpacking(path) as stream:
        stream.read(start)
        while piece := stream.read(size):
            room -= len(piece)
            if room < 0:
                raise InputError(
                    f"{path}: it unpacks to over {_MOST_EXPANSION} times its size. "
                    "If that is right, unpack it first."
                )
            yield piece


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
