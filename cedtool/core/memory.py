"""Amounts of memory as users type them (`2GB`, `512MiB`), and how much the machine allows."""

import functools
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from cedtool.core.errors import UsageError

_SPELLING = re.compile(r"(\d{1,12}(?:\.\d*)?|\.\d+)\s*([mgt])(i?)b?")
_CGROUPS = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # versions 2 and 1

_usual: ContextVar[int | None] = ContextVar("usual", default=None)


def parse_size(text: str, option: str) -> int:
    """In bytes. A GB is 10^9 of them, and a GiB 2^30."""
    if not (spelled := _SPELLING.fullmatch(str(text).strip().lower())):
        raise UsageError(f"{option}: {text!r} is not a size. Write it like 2GB or 800MB.")
    number, unit, is_binary = spelled.groups()
    base: int = 1024 if is_binary else 1000
    return int(float(number) * base ** (2 + "mgt".index(unit)))


def describe_size(size: float) -> str:
    """Rounded up, in a spelling that `parse_size` reads."""
    return f"{-(-size // 1e7) * 10:.0f}MB" if size < 995e6 else f"{-(-size // 1e8) / 10:g}GB"


def usual_bytes() -> int:
    """The default of `--max-memory`."""
    return _usual.get() or allowed_bytes() // 2


@contextmanager
def usually(size: int) -> Iterator[None]:
    """Another default, for one of several workers on a machine."""
    token = _usual.set(size)
    try:
        yield
    finally:
        _usual.reset(token)


@functools.cache
def allowed_bytes(root: Path = Path("/")) -> int:
    """The machine's memory, or less where a container or a SLURM job limits this process."""
    import psutil

    limits: list[int] = [psutil.virtual_memory().total]
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controller, own = line.split(":", 2)
            for group in (Path(own), *Path(own).parents) if controller in _CGROUPS else ():
                folder = root / "sys/fs/cgroup" / controller / group.relative_to("/")
                with suppress(OSError, ValueError):  # no file, or the word "max"
                    limits.append(int((folder / _CGROUPS[controller]).read_text()))
    return min(limits)


def peak_bytes() -> int:
    """The most memory that the process has held. psutil tells it on Windows only."""
    if sys.platform == "win32":
        import psutil

        return int(psutil.Process().memory_info().peak_wset)
    if sys.platform == "linux":  # there `getrusage` starts from the peak of the parent process
        return 1024 * int(Path("/proc/self/status").read_bytes().split(b"VmHWM:")[1].split()[0])
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024
