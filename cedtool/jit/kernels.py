"""The one decorator for compiled code.

numba is imported only to compile (`compiler`). Later runs take the machine code from the
cache (`cache`) and run it directly (`machine_code`), which spares them a third of a second.
That rests on numba's private modules, so where it is untested, `plain` numba serves instead.
"""

import functools
import gc
import importlib
import inspect
import os
import platform
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import numpy as np

from cedtool.core.effort import compiling
from cedtool.jit import cache, machine_code

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

BY_REFERENCE: set[type] = set()
VECTOR_WIDTH = 16 if "+avx512f" in machine_code.TARGET.features else 8

_IS_DISABLED = os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0")
_TESTED_NUMBA = {f"0.{minor}" for minor in range(62, 69)}
_IS_PLAIN = (
    os.environ.get("CEDTOOL_PLAIN_NUMBA", "0") not in ("", "0")
    or (platform.system(), platform.machine()) != ("Linux", "x86_64")
    or machine_code.numba_version().rpartition(".")[0] not in _TESTED_NUMBA
)

# Sums may be reordered into vector instructions, but infinities and NaN keep their meaning.
_VECTOR_MATH = {"reassoc", "contract", "nsz", "arcp"}

_lock = threading.RLock()


def kernel(
    *,
    vector_math: bool = False,
    has_lanes: bool = False,
    never_inline: bool = False,
    **options: Any,
) -> Callable[[Function], Function]:
    """Compile a function that releases the GIL. `options` are those of `numba.njit`.

    It takes arrays, numbers and tuples of them. It may call kernels of its own folder only, as the
    cache is named after that folder, and never itself. `has_lanes` says that it and its callees are
    vectorised by hand, so that LLVM's slowest passes would gain nothing.

    Pass an integer code in place of a function. A kernel that allocates nothing compiles and runs
    faster with `_nrt=False`.
    """
    options |= {"nogil": True, "error_model": "numpy"}
    options["fastmath"] = _VECTOR_MATH if vector_math else False

    def decorate(function: Function) -> Function:
        if _IS_DISABLED:  # compiled code overflows and divides by zero silently
            return np.errstate(all="ignore")(function)
        if _IS_PLAIN:
            from cedtool.jit.plain import dispatcher_of

            return cast("Function", dispatcher_of(function, options))
        return cast("Function", Kernel(function, options, has_lanes, never_inline))

    return decorate


def intrinsic_in(module: str) -> Callable[[Function], Function]:
    """A decorator for plain functions, which kernels compile as their namesakes in `module`."""

    def decorate(plain: Function) -> Function:
        if _IS_DISABLED:
            return plain
        if _IS_PLAIN:
            return cast("Function", getattr(importlib.import_module(module), plain.__name__))
        return cast("Function", _Intrinsic(module, plain.__name__))

    return decorate


def by_reference(named_tuple: Class) -> Class:
    """Let kernels pass this named tuple as a pointer. They may then only read its fields by name.

    numba copies every field of every array at each call, which is slow to compile.
    """
    BY_REFERENCE.add(named_tuple)
    return named_tuple


class Kernel:
    """Compiles or loads its function for the types of the arguments, when Python first calls it."""

    def __init__(
        self,
        function: Callable[..., Any],
        options: dict[str, Any],
        has_lanes: bool,
        never_inline: bool,
    ) -> None:
        functools.update_wrapper(self, function)
        self.py_func, self.options = function, options
        self.has_lanes, self.never_inline = has_lanes, never_inline
        self._loaded: dict[Hashable, Callable[..., Any]] = {}

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if keywords or len(arguments) != self.py_func.__code__.co_argcount:
            bound = inspect.signature(self.py_func).bind(*arguments, **keywords)
            bound.apply_defaults()
            arguments = bound.args
        types = _types_of(arguments)
        return (self._loaded.get(types) or self._load(types, arguments))(*arguments)

    def __reduce__(self) -> str:
        return self.py_func.__qualname__

    def _load(self, types: Hashable, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        with compiling(), _lock:
            if types not in self._loaded:
                entry = cache.Entry(self.py_func, repr(types))
                if (code := entry.read()) is None:
                    cache.say_once()
                    code = _compile(self, arguments, entry.name)
                    entry.write(code)
                self._loaded[types] = machine_code.load(code, self.py_func)
        return self._loaded[types]

    @property
    def _numba_type_(self) -> Any:
        """numba asks for this when it meets the kernel inside another."""
        from cedtool.jit.compiler import type_of_kernel

        return type_of_kernel(self)


class _Intrinsic:
    def __init__(self, module: str, name: str) -> None:
        self._module, self._name = module, name

    @property
    def _numba_type_(self) -> Any:
        from cedtool.jit.compiler import type_of_intrinsic

        return type_of_intrinsic(self._module, self._name)


def _types_of(values: tuple[Any, ...]) -> Hashable:
    """All that decides the code for these arguments."""
    types: list[Hashable] = [getattr(values, "_fields", None)]
    for value in values:
        if isinstance(value, np.ndarray):
            flags = value.flags
            layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
            types.append((value.dtype, value.ndim, layout))
        elif isinstance(value, tuple):
            types.append(_types_of(value))
        elif isinstance(value, _SCALARS):
            types.append(_SAME_AS.get(type(value), type(value)))
        else:
            raise TypeError(f"A kernel cannot take a {type(value).__name__}.")
    return tuple(types)


_SCALARS = (int, float, np.generic, type(None))
_SAME_AS = {int: np.int64, float: np.float64, bool: np.bool_}


def _compile(kernel: Kernel, arguments: tuple[Any, ...], name: str) -> machine_code.MachineCode:
    """The compiler makes millions of objects, and searching them for cycles frees few."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        from cedtool.jit.compiler import compile_kernel

        return compile_kernel(kernel, arguments, name)
    finally:
        if _program_freezes_objects():
            gc.freeze()
        if was_collecting:
            gc.enable()


@functools.cache
def _program_freezes_objects() -> bool:
    """The command line does. Another program may need its cycles collected."""
    return gc.get_freeze_count() > 0
