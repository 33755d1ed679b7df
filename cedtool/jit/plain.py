"""Kernels by numba's public interface alone. A first run takes several times as long."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numba
from numba.core import event

from cedtool.core.effort import compiling
from cedtool.jit import cache


def dispatcher_of(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """numba's own cache misses a change in a callee's file, so it gets a folder of ours."""
    folder, usual = cache.folder_for_numba(function), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        return numba.njit(cache=folder is not None, **options)(function)
    finally:
        numba.config.CACHE_DIR = usual


class _Timer(event.Listener):  # type: ignore[misc]
    """Keeps compiling out of time limits. numba compiles under one lock, callees within callers."""

    def __init__(self) -> None:
        self._open: list[ExitStack] = []

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("cedtool."):
            cache.say_once()
        self._open.append(ExitStack())
        self._open[-1].enter_context(compiling())

    def on_end(self, _ended: Any) -> None:
        self._open.pop().close()


event.register("numba:compile", _Timer())
