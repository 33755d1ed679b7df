import os
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np
import pytest

from cedtool.core.effort import Effort, compiling
from cedtool.jit.kernels import by_reference, kernel
from cedtool.segment.disjoint import _choose

KERNELS = """
from cedtool.jit.kernels import VECTOR_WIDTH, kernel

@kernel()
def width():
    return VECTOR_WIDTH
"""
RUN = "import sys, kernels as k; print(k.width(), k.VECTOR_WIDTH, int('numba' not in sys.modules))"


def run(folder, code=RUN, **settings):
    """The width in the compiled code, the width in Python, and whether the cache served."""
    (folder / "kernels.py").write_text(KERNELS)
    places = dict.fromkeys(["XDG_CACHE_HOME", "HOME", "TMPDIR"], str(folder))
    settings |= places | {"NUMBA_CACHE_DIR": str(folder / "cache"), "NUMBA_DISABLE_JIT": "0"}
    command = [sys.executable, "-c", code]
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


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_cache_is_read_if_read_only_but_not_if_others_can_write_it(tmp_path):
    run(tmp_path)
    root = tmp_path / "cache" / "cedtool"
    root.chmod(0o555)
    assert run(tmp_path)[2] == 1
    root.chmod(0o777)
    assert run(tmp_path)[2] == 0


def test_numba_still_works_after_cached_code_ran_without_it(tmp_path):
    run(tmp_path)
    later = "import numba, numpy as np; print(numba.njit(lambda n: np.arange(n))(4).sum())"
    assert run(tmp_path, f"{RUN}; {later}")[2:] == (1, 6)


@by_reference
class Inner(NamedTuple):
    values: np.ndarray
    factor: float


@by_reference
class Outer(NamedTuple):
    is_on: bool
    inner: Inner


@kernel(_nrt=False, never_inline=True)
def scaled(inner, index, shift=1):
    return inner.factor * inner.values[index] + shift


@kernel(_nrt=False)
def first_scaled(outer, index=0):
    if index >= len(outer.inner.values):
        raise IndexError("too far")
    return scaled(outer.inner, index) if outer.is_on else scaled(outer.inner, shift=2, index=index)


@kernel()
def doubled(values):
    return 2 * values, len(values)


def test_kernels_are_called_like_functions():
    values = np.arange(3.0, 9.0)
    assert first_scaled(Outer(True, Inner(values, 2.0))) == 7
    assert first_scaled(Outer(False, Inner(values[::2], 2.0)), index=1) == 12
    assert first_scaled(Outer(True, Inner(values.astype(np.int32), 0.5)), 1) == 3
    with pytest.raises(IndexError, match="too far"):
        first_scaled(Outer(True, Inner(values, 2.0)), 6)
    values.flags.writeable = False
    twice, count = doubled(values)
    assert (twice.tolist(), count) == ((2 * values).tolist(), 6)
    with pytest.raises(TypeError, match="list"):
        doubled([1.0])


def test_compiling_does_not_use_up_a_time_limit(monkeypatch):
    now = [time.monotonic()]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    effort = Effort(deadline=now[0] + 1)
    with compiling(), compiling():
        now[0] += 5
        assert not effort.is_late()
    now[0] += 0.9
    assert not effort.is_late()
    now[0] += 0.2
    assert effort.is_late()


def test_a_kernel_may_not_call_one_of_another_folder():
    @kernel(_nrt=False)
    def caller(before, worth, totals, is_chosen):
        _choose(before, worth, totals, is_chosen)

    with pytest.raises(TypeError, match="caller calls _choose, which is in another folder"):
        caller(np.zeros(1, int), np.ones(1), np.zeros(2), np.zeros(1, bool))


def test_plain_numba_serves_an_untested_release_and_sees_a_changed_callee(tmp_path):
    later = "from cedtool.jit import machine_code as m; m.numba_version = lambda: '0.99.0'"
    code = f"{later}; import outer as o; print(o.outer(), sum(o.outer.stats.cache_hits.values()))"
    head = "from cedtool.jit.kernels import kernel\n"
    (tmp_path / "outer.py").write_text(
        f"{head}from inner import inner\n@kernel()\ndef outer(): return inner()"
    )
    for value, hits in ((1, 0), (1, 1), (22, 0)):
        (tmp_path / "inner.py").write_text(f"{head}@kernel()\ndef inner(): return {value}")
        assert run(tmp_path, code) == (value, hits)
