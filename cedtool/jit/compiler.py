"""From a kernel to an object file, with numba's front end and one pass of LLVM.

Left to itself, numba optimises each callee and makes machine code of it, and then does both again
within each caller. Here callees stay plain LLVM modules, and only the whole is optimised.
"""

import functools
import importlib
import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
from numba import types
from numba.core import codegen, compiler, utils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typed_passes import IRLegalization, NopythonRewrites
from numba.core.typing.templates import AbstractTemplate, fold_arguments
from numba.core.untyped_passes import InlineClosureLikes

from cedtool.jit.kernels import Kernel
from cedtool.jit.machine_code import MachineCode, target_machine
from cedtool.jit.references import referenced

_TYPING, _LOWERING = cpu_target.typing_context, cpu_target.target_context
_LIGHT, _FULL = 1, 3  # LLVM's levels of optimisation

_signatures: dict[Any, Any] = {}


def compile_kernel(kernel: Kernel, arguments: tuple[Any, ...], name: str) -> MachineCode:
    """`name` must be unique to the kernel and the types of its `arguments`."""
    with global_compiler_lock, _remembering_lookups():
        _LOWERING.refresh()
        kinds = tuple(referenced(_writable(numba.typeof(argument))) for argument in arguments)
        result = _lowered(kernel, kinds, is_entry=True)
        module = llvm.parse_assembly("")
        for library in dict.fromkeys(_with_callees(result.library)):
            is_ours = isinstance(library, _Unoptimised)
            if is_ours and library.folder != result.library.folder:
                raise TypeError(
                    f"The kernel {kernel.py_func.__name__} calls {library.name}, which is in "
                    "another folder, so the cache would miss its changes. Move one of them."
                )
            part = library._final_module if is_ours else library._get_module_for_linking()
            module.link_in(part, preserve=True)
        exported = {
            result.fndesc.llvm_cpython_wrapper_name: name,
            result.fndesc.env_name: f"{name}.environment",
        }
        for symbol in _symbols(module):
            assert not symbol.name.startswith("numba.dynamic.globals"), "addresses cannot be cached"
            if symbol.name in exported:
                symbol.name = exported[symbol.name]
            elif not symbol.is_declaration and symbol.name != result.fndesc.llvm_func_name:
                symbol.linkage = "internal"
        machine = target_machine()
        # Reference counts can be pruned only after inlining, and must be before vectorising.
        first = [_LIGHT] if result.target_context.enable_nrt else []
        _optimise(module, machine, [*first, _LIGHT if kernel.has_lanes else _FULL])
        imports = [
            symbol.name
            for symbol in _symbols(module)
            if symbol.is_declaration and not symbol.name.startswith("llvm.")
        ]
        constants = list(result.environment.consts)
        entry, environment = exported.values()
        return MachineCode(machine.emit_object(module), entry, environment, constants, imports)


@functools.cache
def type_of_kernel(kernel: Kernel) -> Any:
    """The type of a kernel as a callee, which lowers it for each set of argument types."""
    parameters = utils.pysignature(kernel.py_func)

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = kernel

        def generic(self, positional: Any, keywords: Any) -> Any:
            def given(_index: int, _parameter: Any, kind: Any) -> Any:
                return kind

            def omitted(_index: int, _parameter: Any, default: Any) -> Any:
                return types.Omitted(default)

            kinds = fold_arguments(parameters, positional, keywords, given, omitted, None)
            return _lowered(kernel, kinds, is_entry=False).signature.replace(pysig=parameters)

    return types.Function(Template)


@functools.cache
def type_of_intrinsic(module: str, name: str) -> Any:
    intrinsic = getattr(importlib.import_module(module), name)
    _LOWERING.refresh()
    return _TYPING.resolve_value_type(intrinsic)


@contextmanager
def _remembering_lookups() -> Iterator[None]:
    """Spare numba two searches that it repeats for every operator and every use of an array.

    That saves a fifth of a first run. It gets its own methods back for other libraries' code.
    """
    resolve, find = types.Function.get_call_type, type(_LOWERING).get_function
    missing: set[Any] = set()

    def signature_of(function: Any, context: Any, kinds: Any, keywords: Any) -> Any:
        if keywords:
            return resolve(function, context, kinds, keywords)
        key = id(function), tuple(kinds)
        if key not in _signatures:  # holding the function keeps its id from being reused
            _signatures[key] = resolve(function, context, kinds, keywords), function
        return _signatures[key][0]

    def implementation_of(context: Any, function: Any, signature: Any, **options: Any) -> Any:
        if (function, signature) in missing:
            raise NotImplementedError(f"No definition for lowering {function}")
        try:
            return find(context, function, signature, **options)
        except NotImplementedError:
            missing.add((function, signature))
            raise

    types.Function.get_call_type, type(_LOWERING).get_function = signature_of, implementation_of
    try:
        yield
    finally:
        del types.Function.get_call_type, type(_LOWERING).get_function


class _Pipeline(compiler.Compiler):  # type: ignore[misc]
    """A kernel that cannot allocate frees nothing, and has no array expressions."""

    def define_pipelines(self) -> Any:
        (manager,) = super().define_pipelines()
        has_inner = any(map(inspect.iscode, self.state.func_id.code.co_consts))
        if not self.state.flags.nrt and not has_inner:
            idle = InlineClosureLikes, NopythonRewrites, IRLegalization
            manager.passes = [one for one in manager.passes if one[0] not in idle]
        return [manager]


class _Unoptimised(codegen.CPUCodeLibrary):  # type: ignore[misc]
    """One function's LLVM module, and the libraries of its callees."""

    folder: Path

    def _optimize_functions(self, module: Any) -> None:
        """`_optimise` does this for all of them."""

    def finalize(self) -> None:
        self._finalized = True


@functools.cache
def _lowered(kernel: Kernel, kinds: tuple[Any, ...], is_entry: bool) -> Any:
    options = {"nopython": True, **kernel.options}
    options |= {"no_cfunc_wrapper": True, "no_cpython_wrapper": not is_entry}
    flags = compiler.Flags()
    cpu_target.options.parse_as_flags(flags, options)
    flags.no_compile = True
    is_inlined = flags.forceinline or flags.inline.is_always_inline  # callers pass this on
    flags.forceinline = is_inlined and not (is_entry or kernel.never_inline)
    library = _Unoptimised(_LOWERING.codegen(), kernel.py_func.__qualname__)
    library.folder = Path(kernel.py_func.__code__.co_filename).parent
    result = compiler.compile_extra(
        _TYPING, _LOWERING, kernel.py_func, kinds, None, flags, {}, library, _Pipeline
    )
    if kernel.never_inline:
        library.get_function(result.fndesc.llvm_func_name).add_function_attribute("noinline")
    if not is_entry:
        _LOWERING.insert_user_function(kernel, result.fndesc, [library])
    return result


def _writable(kind: Any) -> Any:
    """Arrays from Arrow or pandas are read-only. One compiled version serves both kinds."""
    if isinstance(kind, types.BaseTuple):
        named = getattr(kind, "instance_class", None)
        return types.BaseTuple.from_types(list(map(_writable, kind)), named)
    return kind.copy(readonly=False) if isinstance(kind, types.Array) else kind


def _with_callees(library: Any) -> Iterator[Any]:
    yield library
    if isinstance(library, _Unoptimised):
        for callee in dict.fromkeys(library._linking_libraries):
            yield from _with_callees(callee)


def _symbols(module: Any) -> list[Any]:
    return [*module.functions, *module.global_variables]


def _optimise(module: Any, machine: Any, levels: Sequence[int]) -> None:
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for level in levels:
        tuning = llvm.create_pipeline_tuning_options(speed_level=level)
        tuning.loop_vectorization = tuning.loop_unrolling = level == _FULL
        tuning.slp_vectorization = False
        builder = llvm.create_pass_builder(machine, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(module, builder)
