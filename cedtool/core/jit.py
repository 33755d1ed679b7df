"""The one decorator for compiled code."""

import importlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.codegen import get_host_cpu_features
from numba.extending import typeof_impl

from cedtool.core.kernel_cache import KernelFiles, cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered into vector instructions, but infinities and NaN keep their meaning.
_VECTOR_MATH = {"reassoc", "contract", "nsz", "arcp"}

# The processor that numba compiles for, which NUMBA_CPU_NAME may set apart from this one.
_FEATURES = numba.config.CPU_FEATURES
VECTOR_WIDTH = (
    16 if "+avx512f" in (get_host_cpu_features() if _FEATURES is None else _FEATURES) else 8
)

_log = logging.getLogger(__name__)


def kernel(*, vector_math: bool = False, **options: Any) -> Callable[[Function], Function]:
    """Compile a function that releases the GIL. `options` go to `numba.njit`.

    A kernel may call kernels of its own folder only: the cache is named after that folder.
    """

    def decorate(function: Function) -> Function:
        if numba.config.DISABLE_JIT:  # compiled code overflows and divides by zero silently
            return np.errstate(all="ignore")(function)
        folder = cache_folder(Path(function.__code__.co_filename).parent, VECTOR_WIDTH)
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
            compiled = compile_lazily(function)
        finally:
            numba.config.CACHE_DIR = theirs
        if folder:
            name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
            compiled._cache._cache_file = KernelFiles(folder, name)
        return cast("Function", compiled)

    return decorate


def intrinsic_in(module: str) -> "_Intrinsics":
    """A decorator for plain functions that kernels compile as their namesakes in `module`."""
    return _Intrinsics(module)


class _Intrinsics:
    def __init__(self, module: str) -> None:
        self._module = module

    def __call__(self, plain: Function, name: str | None = None) -> Function:
        if numba.config.DISABLE_JIT:
            return plain
        return cast("Function", _Intrinsic(self._module, name or plain.__name__))


class _Intrinsic(NamedTuple):
    module: str
    name: str


@typeof_impl.register(_Intrinsic)  # type: ignore[untyped-decorator]
def _type_of(named: _Intrinsic, _context: Any) -> Any:
    compiled = getattr(importlib.import_module(named.module), named.name)
    context = numba.core.registry.cpu_target.typing_context
    context.refresh()
    numba.core.registry.cpu_target.target_context.refresh()
    return context.resolve_value_type(compiled)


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
