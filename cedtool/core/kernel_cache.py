"""Where compiled kernels are kept: in a private folder, each in a file with its own checksum.

numba's own files have none, so one flipped bit would run as machine code.
"""

import functools
import hashlib
import os
import pickle
import secrets
import stat
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.serialize import dumps

_DIGEST_BYTES = hashlib.sha256().digest_size


class KernelFiles:
    """Takes the place of numba's `IndexDataCacheFile`. A damaged file counts as absent."""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._name = folder, name

    def load(self, key: Any) -> Any:
        """`key` holds the argument types and the target processor."""
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        digest, contents = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if digest != hashlib.sha256(contents).digest():
            return None
        stored_key, compiled = pickle.loads(contents)
        return compiled if stored_key == key else None

    def save(self, key: Any, compiled: Any) -> None:
        contents = dumps((key, compiled))
        draft = self._folder / f".{secrets.token_hex(8)}.part"
        with suppress(OSError):  # a full disk only costs the next run its compiling
            try:
                draft.write_bytes(hashlib.sha256(contents).digest() + contents)
                draft.replace(self._path(key))
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        signature, *target = key
        spelled = f"{[str(argument) for argument in signature]} {target}"
        return self._folder / f"{self._name}-{hashlib.sha256(spelled.encode()).hexdigest()[:16]}"


@functools.cache
def cache_folder(package: Path, vector_width: int) -> Path | None:
    """A folder named after all that decides the code of a package's kernels; None if none is safe.

    That includes every source of the package, as numba misses changes to a callee's file.
    """
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    settings = vector_width, numba.config.BOUNDSCHECK, numba.config.DEBUGINFO_DEFAULT
    digest = hashlib.sha256(repr((versions, settings)).encode())
    for source in (Path(__file__).with_name("jit.py"), *sorted(package.glob("*.py"))):
        digest.update(source.read_bytes())
    for root in _roots():
        with suppress(OSError):
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            if _is_private(root):
                folder = root / f"{package.name}-{digest.hexdigest()[:16]}"
                folder.mkdir(mode=0o700, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
                return folder
    return None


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


def _is_private(folder: Path) -> bool:
    """The cache holds code, so nobody else may be able to write it."""
    if not hasattr(os, "getuid"):
        return True
    status = folder.lstat()
    others_write = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return status.st_uid == os.getuid() and stat.S_ISDIR(status.st_mode) and not others_write
