"""Inputs as regular files, which a reader may open twice, and the names of their recordings."""

import os
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from cedtool.core.atomic import STANDARD_STREAM
from cedtool.core.errors import CedtoolError, InputError, UsageError
from cedtool.core.paths import identity_of
from cedtool.core.recording import Recording
from cedtool.io.files import folder_error, stem_of


@contextmanager
def regular_file(path: Path, *, may_be_folder: bool = False) -> Iterator[Path]:
    """`path` itself, or a temporary copy of standard input (`-`) or of a pipe."""
    if path != STANDARD_STREAM:
        if not path.exists():
            raise InputError(f"{path}: there is no such file. Check its name and folder.")
        if not os.access(path, os.R_OK):
            raise InputError(f"{path}: permission to read it is denied. Check its owner and mode.")
        if path.is_dir() and not may_be_folder:
            raise folder_error(path)
        if path.is_dir() or (path.is_file() and not _is_descriptor(path)):
            yield path
            return
    elif sys.stdin is None or sys.stdin.isatty():
        raise UsageError("- reads standard input, but nothing is piped in. Name a file.")
    is_stdin = path in (STANDARD_STREAM, Path("/dev/stdin"))
    name = "stdin" if is_stdin else f"pipe{path.name}" if _is_descriptor(path) else path.name
    with TemporaryDirectory(prefix="cedtool-") as folder:
        copy = Path(folder, name)
        with copy.open("wb") as stream:
            if path == STANDARD_STREAM:
                shutil.copyfileobj(sys.stdin.buffer, stream)
            elif path.is_char_device() and not is_stdin:
                raise InputError(f"{path} is a device, not a recording. Name a file.")
            else:
                with path.open("rb") as pipe:
                    shutil.copyfileobj(pipe, stream)
        try:
            yield copy
        except CedtoolError as error:
            shown = "stdin" if is_stdin else str(path)
            raise type(error)(str(error).replace(str(copy), shown)) from error


def _is_descriptor(path: Path) -> bool:
    return path.parent.name == "fd" and path.name.isdigit()


def refuse_repeats(paths: Sequence[Path]) -> None:
    """Refuse one file given twice, under any two names."""
    seen: dict[object, Path] = {}
    for path in paths:
        is_file = path != STANDARD_STREAM and path.is_file()
        identity = identity_of(path) if is_file else path
        if identity in seen:
            twice = "is given twice" if seen[identity] == path else f"is also {seen[identity]}"
            raise UsageError(
                f"{path} {twice}. Give it once: a single input is searched for its own repeats."
            )
        seen[identity] = path


def distinct_names(recordings: Sequence[Recording]) -> list[str]:
    """The recordings' names, with equal ones told apart by folder, extension or number."""
    names = [recording.name for recording in recordings]
    for name in [name for name, uses in Counter(names).items() if uses > 1]:
        equal = {i: recording for i, recording in enumerate(recordings) if recording.name == name}
        others = {other for i, other in enumerate(names) if i not in equal}
        spellings = _spellings(name, list(equal.values()))
        chosen = next(one for one in spellings if len(set(one) - others) == len(equal))
        for index, new in zip(equal, chosen, strict=True):
            names[index] = new
    return names


def _spellings(name: str, recordings: list[Recording]) -> Iterator[list[str]]:
    # The raw files come first, so that every stage arrives at the same names.
    raw = [one.origin.path for one in recordings if one.origin]
    for paths in (raw, [one.files[0] for one in recordings if one.files]):
        if len(paths) == len(recordings):
            files = [Path(os.path.normpath(path.absolute())) for path in paths]
            for depth in range(1, max(len(file.parts) for file in files) - 1):
                yield ["/".join([*file.parts[1:-1][-depth:], name]) for file in files]
            yield [name + file.name.removeprefix(stem_of(file)) for file in files]
    for first in count(1):
        yield [f"{name}~{first + number}" for number in range(len(recordings))]
