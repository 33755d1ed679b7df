"""Running a compiled kernel without importing numba.

The code calls a few C helpers of numba's. Their extension modules load in a millisecond, where the
package around them and its compiler would take hundreds.
"""

import builtins
import ctypes
import functools
import importlib.machinery
import importlib.util
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import llvmlite.binding as llvm


class MachineCode(NamedTuple):
    object_file: bytes
    entry: str  # the symbol of a function that Python can call
    environment: str  # the symbol of a pointer to the entry's Python objects
    constants: list[Any]  # those objects
    imports: list[str]  # the symbols that it needs from the process


class Target(NamedTuple):
    processor: str
    features: str


def _target() -> Target:
    """This processor, unless numba's variables name another."""
    name, features = map(os.environ.get, ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES"))
    if features is None:
        features = "" if name else llvm.get_host_cpu_features().flatten()
    return Target(name or llvm.get_host_cpu_name(), features)


TARGET = _target()


def target_machine() -> Any:
    """With the settings that numba gives its own."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    relocation = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")
    return target.create_target_machine(*TARGET, 3, relocation, "jitdefault", jit=True)


@functools.cache
def numba_folder() -> Path:
    found = importlib.util.find_spec("numba")
    assert found and found.origin
    return Path(found.origin).parent


@functools.cache
def numba_version() -> str:
    """Without importing numba, or `importlib.metadata`, which is slow too."""
    written = "".join(path.read_text() for path in numba_folder().glob("_version.py"))
    return "".join(re.findall(r'"version": "(.*)"', written))


def load(code: MachineCode, original: Callable[..., Any]) -> Callable[..., Any]:
    """`original` is the Python function that the code was compiled from."""
    engine, functions = _engine(), _extension("_dynfunc")
    if not all(map(llvm.address_of_symbol, code.imports)):  # a rarer helper, such as BLAS
        from numba.core.registry import cpu_target

        cpu_target.target_context.refresh()
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()
    environment = functions.Environment(original.__globals__)
    environment.consts[:] = code.constants
    pointer = ctypes.c_void_p.from_address(engine.get_global_value_address(code.environment))
    pointer.value = id(environment)
    address, module = engine.get_function_address(code.entry), sys.modules[original.__module__]
    loaded: Callable[..., Any] = functions.make_function(
        module, original.__name__, "", address, environment, (engine,)
    )
    return loaded


@functools.cache
def _engine() -> Any:
    """LLVM's linker, which knows numba's helpers by the names that numba gives them."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    memory = _extension("core.runtime._nrt_python")
    memory.memsys_use_cpython_allocator()
    for name, address in memory.c_helpers.items():
        llvm.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)
    for helpers in map(_extension, ("_helperlib", "_dynfunc")):
        for name, address in helpers.c_helpers.items():
            llvm.add_symbol(f"numba_{name}", address)
    llvm.add_symbol("_Py_NoneStruct", id(None))
    for name, value in vars(builtins).items():
        if isinstance(value, type) and issubclass(value, BaseException):
            llvm.add_symbol(f"PyExc_{name}", id(value))
    return engine


@functools.cache
def _extension(name: str) -> ModuleType:
    """One of numba's modules in C, without the packages around it."""
    full_name, folder = f"numba.{name}", numba_folder().joinpath(*name.split(".")[:-1])
    if "numba" in sys.modules:
        return importlib.import_module(full_name)
    spec = importlib.machinery.PathFinder.find_spec(full_name, [str(folder)])
    assert spec
    module = importlib.util.module_from_spec(spec)
    sys.modules.pop(full_name, None)  # a later `import numba` must bind it to its package
    return module
