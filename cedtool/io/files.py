"""The bytes and the text of a file, compressed or not."""

import hashlib
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from cedtool.core.errors import CedtoolError, InputError

_COMPRESSED = {".gz", ".gzip", ".bz2", ".xz", ".zst", ".zip"}
_ALWAYS_UNPACKED_BYTES = 256 << 20
_MOST_EXPANSION = 200  # real tables shrink by 3 to 30 times
_DAMAGED = "the compressed data is truncated or damaged ({error}). Copy or download the file again."


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Text in memory that is read like a file: a sheet, or one section of a file."""

    name: str
    data: bytes

    def __str__(self) -> str:
        return self.name


Source = Path | Excerpt


def size_of(path: Source) -> int:
    return len(path.data) if isinstance(path, Excerpt) else path.stat().st_size


def digest_of(path: Path) -> str:
    """The SHA-256 of a file, or of the names and contents of the files in a folder."""
    if path.is_dir():
        files = sorted(one for one in path.iterdir() if one.is_file() and one.name[0] != ".")
        listed = "".join(f"{one.name}/{digest_of(one)}" for one in files)
        return hashlib.sha256(listed.encode(errors="replace")).hexdigest()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def refusing(where: object, fault: str, *errors: type[Exception]) -> Iterator[None]:
    """Blame a file for these errors of its parser. `fault` may quote the `{error}`."""
    try:
        yield
    except (CedtoolError, MemoryError):
        raise
    except errors as error:
        raise InputError(f"{where}: {fault.format(error=error)}") from error


def folder_error(path: Path) -> InputError:
    return InputError(f"{path} is a folder. Name the files in it, like {path}/*.csv.")


def check_expansion(path: Source, unpacked: int) -> None:
    if unpacked > max(_ALWAYS_UNPACKED_BYTES, _MOST_EXPANSION * size_of(path)):
        raise InputError(
            f"{path}: it unpacks to over {_MOST_EXPANSION} times its size. "
            "If that is right, unpack it first."
        )


def without_compression(path: Path) -> Path:
    """`a.csv` for `a.csv.gz`."""
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path


def stem_of(path: Path) -> str:
    """The name of the recording in a file: `a` for `a.csv` and for `a.csv.gz`."""
    return path.resolve().name if path.is_dir() else without_compression(path).stem


def read_start(path: Source, size: int) -> bytes:
    """The first `size` bytes, unpacked."""
    with _unpacking(path) as stream:
        return bytes(stream.read(size))


def read_bytes(path: Source) -> bytes:
    """All bytes, unpacked."""
    pieces, unpacked = [], 0
    with _unpacking(path) as stream:
        while piece := stream.read(max(size_of(path), 1 << 20)):
            check_expansion(path, unpacked := unpacked + len(piece))
            pieces.append(piece)
    return b"".join(pieces)


def read_blocks(path: Source, size: int, start: int = 0) -> Iterator[bytearray]:
    """The unpacked bytes from `start` on, as whole lines of about `size` bytes together."""
    rest, unpacked = bytearray(), 0
    size = min(size, max(size_of(path), 1 << 18))
    with _unpacking(path) as stream:
        stream.read(start)
        while True:  # each block is read in place, as a copy costs a tenth of parsing it
            block = bytearray(len(rest) + max(size, len(rest)))
            block[: len(rest)] = rest
            if not (count := stream.readinto(memoryview(block)[len(rest) :])):
                break
            check_expansion(path, unpacked := unpacked + count)
            del block[len(rest) + count :]
            end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
            rest = block[end:]
            del block[end:]
            if block:
                yield block
    if rest:
        yield rest


def read_text(path: Source) -> str:
    """All text, with line ends as they were written."""
    return "".join(read_lines(path))


def read_lines(path: Source) -> Iterator[str]:
    """Each line with its line end."""
    fault = "this is not UTF-8 text. Save it as UTF-8 (in Excel: CSV UTF-8)."
    with refusing(path, fault, UnicodeDecodeError):
        for block in read_blocks(path, 1 << 18):
            yield from io.TextIOWrapper(io.BytesIO(block), encoding="utf-8-sig", newline="")


@contextmanager
def _unpacking(path: Source) -> Iterator[Any]:
    if isinstance(path, Excerpt):
        yield io.BytesIO(path.data)
        return
    is_zip = path.suffix.lower() == ".zip"
    with (
        path.open("rb") as packed,
        refusing(path, _DAMAGED, Exception),  # each codec has types of its own
        _only_member(packed, path) if is_zip else xopen(packed, "rb", threads=0) as stream,
    ):
        yield stream


def _only_member(packed: IO[bytes], path: Path) -> IO[bytes]:
    archive = zipfile.ZipFile(packed)
    names = [name for name in archive.namelist() if name[-1] != "/" and "__MACOSX/" not in name]
    if len(names) != 1:
        raise InputError(f"{path}: the archive holds {len(names)} files, not one. Unpack it first.")
    return archive.open(names[0])
