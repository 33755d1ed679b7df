"""The one decorator for compiled code, with a cache that is private and never stale."""

import functools
import hashlib
import logging
import os
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered into vector instructions, but infinities and NaN keep their meaning.
_VECTOR_MATH = {"reassoc", "contract", "nsz", "arcp"}

_log = logging.getLogger(__name__)


def kernel(*, vector_math: bool = False, **options: Any) -> Callable[[Function], Function]:
    """Compile a function that releases the GIL. `options` go to `numba.njit`.

    A kernel may call kernels of its own folder only: the cache is named after that folder.
    """

    def decorate(function: Function) -> Function:
        folder = _cache_folder(Path(function.__code__.co_filename).parent)
        compile_lazily = numba.njit(
            nogil=True,
            error_model="numpy",
            fastmath=_VECTOR_MATH if vector_math else False,
            cache=folder is not None,
            no_cfunc_wrapper=True,
            **options,
        )
        # numba reads this setting while it decorates; other libraries keep their own.
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder or "")
        try:
            return cast("Function", compile_lazily(function))
        finally:
            numba.config.CACHE_DIR = theirs

    return decorate


@functools.cache
def _cache_folder(package: Path) -> Path | None:
    """A folder named after the package's sources, as numba misses changes to a callee's file."""
    digest = hashlib.sha256(Path(__file__).read_bytes())
    for source in sorted(package.glob("*.py")):
        digest.update(source.read_bytes())
    for root in _cache_roots():
        try:
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            if _is_private(root):
                folder = root / f"{package.name}-{digest.hexdigest()[:16]}"
                folder.mkdir(mode=0o700, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
                return folder
        except OSError:
            continue
    return None


def _cache_roots() -> list[Path]:
    """The user's choice, the user's cache folder, and for cron a temporary folder."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    user = os.getuid() if hasattr(os, "getuid") else "user"
    roots = [
        platformdirs.user_cache_path("cedtool"),
        Path(os.environ.get("TMPDIR") or "/tmp") / f"cedtool-cache-{user}",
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


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says once why the first run is slow. numba sends no event for a cached kernel."""

    said = False

    def on_start(self, compiling: Any) -> None:
        module = compiling.data["dispatcher"].py_func.__module__ or ""
        if not self.said and module.startswith("cedtool."):
            self.said = True
            _log.info("Compiling for this machine; later runs reuse the result.")

    def on_end(self, compiling: Any) -> None:
        """Nothing to say."""


event.register("numba:compile", _CompileNotice())
