"""Keeping `--max-memory` while inputs are read: a reader asks before it takes much memory."""

import math
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from cedtool.core.arrays import Floats
from cedtool.core.errors import InputError
from cedtool.core.memory import allowed_bytes, describe_size

PROGRAM_BYTES = 300e6  # Python with its libraries, and either the kernels or a reader's buffers
_SMALL_BYTES = 80e6  # always read, so that the search's plan can name all that it needs
_ROW_BYTES = 100  # for working out each row's time and frame

# The limit, and the size of each array that has been read and is still in use.
_state: ContextVar[tuple[int | None, dict[int, int]] | None] = ContextVar("reading", default=None)


@contextmanager
def reading_within(limit: int | None) -> Iterator[None]:
    """Hold the readers in this block to `limit`, or with None to the machine's memory."""
    token = _state.set((limit, {}))
    try:
        yield
    finally:
        _state.reset(token)


def hold(array: Floats) -> None:
    """Count `array` against the limit for as long as it exists."""
    if (state := _state.get()) and id(array) not in state[1]:
        state[1][id(array)] = array.nbytes
        weakref.finalize(array, state[1].pop, id(array))


def room() -> float:
    """The bytes that a reader may still take."""
    if not (state := _state.get()):
        return math.inf
    limit, held = state
    return max((limit or allowed_bytes()) - PROGRAM_BYTES, _SMALL_BYTES) - sum(held.values())


def table_bytes(rows: int, columns: int) -> int:
    """What reading a table of numbers takes: once by columns, once by frames, and masks."""
    return rows * (18 * columns + _ROW_BYTES)


def reserve(size: float, where: object) -> None:
    """Refuse the input at `where` unless `size` more bytes fit."""
    if (state := _state.get()) and size > room():
        limit, held = state
        needed = describe_size(PROGRAM_BYTES + sum(held.values()) + size)
        has = f"--max-memory is {describe_size(limit)}" if limit else "this machine allows less"
        beside = " beside the other inputs" if held else ""
        raise InputError(
            f"{where}: reading it{beside} needs about {needed} of memory, the search may need "
            f"more, and {has}. {'Raise that limit, or give' if limit else 'Give'} fewer or smaller "
            "files, such as those that `extract` makes with --columns or --resample."
        )
