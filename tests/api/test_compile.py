"""`compile` leaves nothing for a later run to compile."""

import ast
import importlib
import inspect
import subprocess
import sys

from cedtool import api
from cedtool.jit.kernels import Kernel
from tests.conftest import ROOT


def every_kernel():
    for path in (ROOT / "cedtool").rglob("*.py"):
        if any(name in path.read_text() for name in ("jit.kernels", "engine.compiling", "@_")):
            module = importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
            yield from (one for one in vars(module).values() if isinstance(one, Kernel))


def with_callees(kernel):
    yield kernel
    for node in ast.walk(ast.parse(inspect.getsource(kernel.py_func))):
        if isinstance(node, ast.Name | ast.Attribute):
            callee = value_of(node, kernel.py_func.__globals__)
            if isinstance(callee, Kernel):
                yield from with_callees(callee)


def value_of(node, names):
    if isinstance(node, ast.Attribute):
        return getattr(value_of(node.value, names), node.attr, None)
    return names.get(getattr(node, "id", None))


def print_missed_kernels():
    api.compile()
    kernels = set(every_kernel())
    assert len(kernels) > 100
    reached = {callee for one in kernels if one._loaded for callee in with_callees(one)}
    print(*(f"{one.__module__}.{one.__name__}" for one in kernels - reached))


def test_every_kernel_is_compiled():
    """If this fails, let a job in cedtool/api/compiling.py call the kernels that it names."""
    code = f"from {__name__} import *; print_missed_kernels()"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split() == []


def test_the_named_folder_serves_alone(cedtool, samples, tmp_path):
    chosen = {"NUMBA_CACHE_DIR": str(tmp_path / "image")}
    assert cedtool("compile", env=chosen).stdout.strip() == str(tmp_path / "image" / "cedtool")
    alone = chosen | dict.fromkeys(["XDG_CACHE_HOME", "HOME", "TMPDIR"], str(tmp_path))
    takes = samples / "take1.csv", samples / "take2.csv"
    for arguments in (
        ("discover", "kinds", *takes),
        ("discover", "ced", *takes, "--boundaries", "any", "--measure", "kl"),
        ("motifs", "fit", samples / "spikes/day1.csv", "--length", "1s", "--rounds", "2"),
    ):
        assert "Compiling" not in cedtool(*arguments, env=alone).stderr


def test_a_named_folder_that_cannot_be_written_is_an_error(cedtool, tmp_path):
    (tmp_path / "file").touch()
    failed = cedtool("compile", env={"NUMBA_CACHE_DIR": str(tmp_path / "file")}, code=1)
    assert "file/cedtool: compiled code cannot be kept here" in failed.stderr
