"""Where compiled kernels are kept: in folders that no stranger can write, each with a checksum."""

import functools
import hashlib
import logging
import os
import pickle
import stat
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np
import platformdirs

from cedtool.core.errors import OutputError
from cedtool.jit.machine_code import TARGET, MachineCode, numba_version

_DIGEST_BYTES = hashlib.sha256().digest_size
_HERE = Path(__file__).parent
_SETTINGS = "NUMBA_BOUNDSCHECK", "NUMBA_DEBUGINFO"

_used: dict["Entry", MachineCode] = {}


class Entry:
    """The code of one function for one set of argument `types`. A damaged file counts as absent."""

    def __init__(self, function: Callable[..., Any], types: str) -> None:
        source = Path(function.__code__.co_filename)
        self._folder = _folder_name(source.parent)
        digest = hashlib.sha256(f"{self._folder} {function.__qualname__} {types}".encode())
        self.name = f"{source.stem}.{function.__name__}-{digest.hexdigest()[:16]}"

    def read(self) -> MachineCode | None:
        for root in _roots():
            with suppress(OSError):
                if _is_trusted(root):
                    stored = (root / self._folder / self.name).read_bytes()
                    digest, contents = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
                    if digest == hashlib.sha256(contents).digest():
                        return _used.setdefault(self, MachineCode(*pickle.loads(contents)))
        return None

    def write(self, code: MachineCode) -> None:
        _used[self] = code
        if root := _writable_root():
            with suppress(OSError):  # a full disk only costs the next run its compiling
                self.write_to(root, code)

    def write_to(self, root: Path, code: MachineCode) -> None:
        contents, folder = pickle.dumps(tuple(code)), root / self._folder
        draft = folder / f".{os.urandom(8).hex()}.part"
        folder.mkdir(mode=0o755, exist_ok=True)
        try:
            with open(draft, "xb", opener=functools.partial(os.open, mode=0o644)) as file:
                file.write(hashlib.sha256(contents).digest() + contents)
            draft.replace(folder / self.name)
        finally:
            draft.unlink(missing_ok=True)


def folder_for_numba(function: Callable[..., Any]) -> Path | None:
    """Where plain numba may keep the function's code."""
    root = _writable_root()
    return root and root / _folder_name(Path(function.__code__.co_filename).parent)


@functools.cache
def say_once() -> None:
    logging.getLogger(__name__).info("Compiling for this machine; later runs reuse the result.")


def chosen_root() -> Path:
    """The folder that new code goes to. If the user has named one, no other will do."""
    root, first = _writable_root(), _roots()[0]
    if root is None or (os.environ.get("NUMBA_CACHE_DIR") and root != first):
        raise OutputError(
            f"{first}: compiled code cannot be kept here. Set NUMBA_CACHE_DIR to a folder that "
            "you, and nobody else, can write."
        )
    return root


def gather_in(root: Path) -> None:
    """Write all the code that this process has used, even if it came from another folder."""
    for entry, code in list(_used.items()):
        entry.write_to(root, code)


def _writable_root() -> Path | None:
    """The folder that new code goes to; None if none is safe."""
    for root in _roots():
        with suppress(OSError):
            root.mkdir(mode=0o755, parents=True, exist_ok=True)
            if _is_trusted(root):
                tempfile.TemporaryFile(dir=root).close()
                return root
    return None


@functools.cache
def _folder_name(package: Path) -> str:
    """Named after all that decides the code of a package's kernels, its callees' files included."""
    settings = sys.version, numba_version(), llvmlite.__version__, np.__version__, TARGET
    digest = hashlib.sha256(repr((settings, [os.environ.get(one) for one in _SETTINGS])).encode())
    for source in (*sorted(_HERE.glob("*.py")), *sorted(package.glob("*.py"))):
        digest.update(source.read_bytes())
    return f"{package.name}-{digest.hexdigest()[:16]}"


def _roots() -> list[Path]:
    """The user's choice, the user's cache folder, and for cron a temporary folder."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    user = os.getuid() if hasattr(os, "getuid") else "user"
    roots = [
        platformdirs.user_cache_path("cedtool"),
        Path(tempfile.gettempdir()) / f"cedtool-cache-{user}",
    ]
    usable = [root for root in roots if root.is_absolute()]
    return [Path(chosen).absolute() / "cedtool", *usable] if chosen else usable


def _is_trusted(folder: Path) -> bool:
    """The cache holds code. Only the user, root or whoever installed cedtool may write it."""
    if not hasattr(os, "getuid"):
        return True
    status, owners = folder.lstat(), (os.getuid(), 0, _HERE.stat().st_uid)
    others_write = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return status.st_uid in owners and stat.S_ISDIR(status.st_mode) and not others_write
