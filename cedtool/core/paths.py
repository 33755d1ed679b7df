"""File names and paths that work on Linux, macOS and Windows."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

_LONGEST_STEM = 200  # bytes; most file systems allow 255, and callers add an extension
_FORBIDDEN = re.compile(r'[\\/:*?"<>|\x00-\x1f]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com[0-9¹²³]|lpt[0-9¹²³]) *(\.|$)", re.IGNORECASE)


def file_name(name: str) -> str:
    """`name` as the stem of a visible file that any system accepts in the same folder."""
    stem = (
        _FORBIDDEN.sub("_", name).encode(errors="replace")[:_LONGEST_STEM].decode(errors="ignore")
    )
    stem = stem.lstrip(".").rstrip(". ")
    return f"_{stem}" if not stem or _WINDOWS_DEVICE.match(stem) else stem


def file_names(names: Sequence[str]) -> list[str]:
    """The `file_name` of each, numbered where two would be equal with letter case ignored."""
    stems: dict[str, str] = {}
    for name in names:
        stem, copy = file_name(name), 1
        while stem.casefold() in stems:
            copy += 1
            stem = f"{file_name(name)}~{copy}"
        stems[stem.casefold()] = stem
    return list(stems.values())


def relative_to(path: str | Path, folder: str | Path) -> str:
    """The way from `folder` to `path`, with forward slashes; the whole path on another drive."""
    try:
        way = os.path.relpath(path, folder)
    except ValueError:
        way = os.path.abspath(path)  # noqa: PTH100  (resolve would follow links)
    return way.replace(os.path.sep, "/")


def identity_of(path: Path) -> object:
    """Equal for two names of one file. Some Windows and network drives number every file 0."""
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(path.resolve())


def same_file(one: Path, other: Path) -> bool:
    return one.is_file() and other.is_file() and identity_of(one) == identity_of(other)
