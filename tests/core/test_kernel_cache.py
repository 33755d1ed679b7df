import os
import subprocess
import sys

KERNELS = """
from cedtool.core.jit import VECTOR_WIDTH, kernel

@kernel()
def width():
    return VECTOR_WIDTH
"""
RUN = "import kernels as k; print(k.width(), k.VECTOR_WIDTH, len(k.width.stats.cache_hits))"


def run(folder, **settings):
    """The width in the compiled code, the width in Python, and whether the cache served."""
    (folder / "kernels.py").write_text(KERNELS)
    settings |= {"NUMBA_CACHE_DIR": str(folder / "cache"), "NUMBA_DISABLE_JIT": "0"}
    command = [sys.executable, "-c", RUN]
    printed = subprocess.check_output(command, cwd=folder, env=os.environ | settings)
    return tuple(map(int, printed.split()))


def test_a_damaged_cache_is_rebuilt(tmp_path):
    width = run(tmp_path)[0]
    (file,) = (path for path in (tmp_path / "cache").rglob("*") if path.is_file())
    whole = file.read_bytes()
    flipped = bytearray(whole)
    flipped[len(whole) // 3] ^= 4
    for damaged in (whole[: len(whole) // 2], flipped):
        file.write_bytes(damaged)
        assert run(tmp_path) == (width, width, 0)
    assert run(tmp_path) == (width, width, 1)


def test_each_processor_has_its_own_code_and_width(tmp_path):
    assert run(tmp_path, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="+avx512f") == (16, 16, 0)
    assert run(tmp_path, NUMBA_CPU_NAME="generic") == (8, 8, 0)
