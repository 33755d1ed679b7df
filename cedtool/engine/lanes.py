"""A vector register's worth of bins as one value inside kernels, with the usual arithmetic.

LLVM's own vectoriser spends longer on entering and leaving a loop over 64 bins than on the loop.
The functions here say what each operation does, and run with NUMBA_DISABLE_JIT=1. Compiled kernels
use their namesakes in `lanes_llvm.py`.
"""

import ctypes
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cedtool.jit.kernels import VECTOR_WIDTH, intrinsic_in

WIDTH = VECTOR_WIDTH

Index = int | tuple[int | np.uint64, ...]

_intrinsic = intrinsic_in("cedtool.engine.lanes_llvm")


def padded(bins: int) -> int:
    return -(-bins // WIDTH) * WIDTH


def aligned(shape: tuple[int, ...], dtype: type) -> Any:
    """An empty array that starts on a cache line: loads that straddle two cost double."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def _lanewise(operation: np.ufunc, *operands: "Lanes | float") -> "Lanes":
    values = [one.values if isinstance(one, Lanes) else float(one) for one in operands]
    return Lanes(operation(*values))


def _operator(operation: np.ufunc) -> tuple[Callable[..., "Lanes"], Callable[..., "Lanes"]]:
    return lambda a, b: _lanewise(operation, a, b), lambda b, a: _lanewise(operation, a, b)


class Lanes:
    """WIDTH values in float32 or float64. A number that meets them takes on their precision."""

    __array_ufunc__ = None  # so that numpy's numbers leave the arithmetic to this class

    def __init__(self, values: NDArray[Any]) -> None:
        self.values = values

    __add__, __radd__ = _operator(np.add)
    __sub__, __rsub__ = _operator(np.subtract)
    __mul__, __rmul__ = _operator(np.multiply)
    __truediv__, __rtruediv__ = _operator(np.divide)


@_intrinsic
def minimum(a: Lanes, b: Lanes | float) -> Lanes:
    return _lanewise(np.fmin, a, b)


@_intrinsic
def maximum(a: Lanes, b: Lanes | float) -> Lanes:
    return _lanewise(np.fmax, a, b)


@_intrinsic
def magnitude(lanes: Lanes) -> Lanes:
    return _lanewise(np.abs, lanes)


@_intrinsic
def sqrt(lanes: Lanes) -> Lanes:
    return _lanewise(np.sqrt, lanes)


@_intrinsic
def log(lanes: Lanes) -> Lanes:
    return _lanewise(np.log, lanes)


@_intrinsic
def to_float32(value: Lanes | float) -> Lanes:
    """A number or float64 lanes, as float32 lanes."""
    return Lanes(np.full(WIDTH, value.values if isinstance(value, Lanes) else value, np.float32))


@_intrinsic
def total(lanes: Lanes) -> float:
    """The sum of the lanes, taken in their own precision, as a float64."""
    return np.float64(lanes.values.sum())


@_intrinsic
def bits_below(lanes: Lanes, limit: np.float32) -> int:
    """Bit `i` says whether lane `i` is below the limit."""
    return int((lanes.values < limit) @ (1 << np.arange(WIDTH)))


def _at(array: NDArray[Any], index: Index) -> NDArray[Any]:
    *row, first = index if isinstance(index, tuple) else (index,)
    return np.asarray(array[tuple(row)][first : first + WIDTH])


@_intrinsic
def load(array: NDArray[Any], index: Index) -> Lanes:
    """The lanes that begin at `array[index]`."""
    return Lanes(_at(array, index).copy())


@_intrinsic
def store(array: NDArray[Any], index: Index, lanes: Lanes) -> None:
    _at(array, index)[:] = lanes.values


@_intrinsic
def load_first(address: int, count: int) -> Lanes:
    """Up to `count` float64 values from `address`, then zeros. Nothing beyond them is read."""
    values, count = np.zeros(WIDTH), min(max(count, 0), WIDTH)
    ctypes.memmove(values.ctypes.data, int(address), 8 * count)
    return Lanes(values)


@_intrinsic
def store_range(array: NDArray[np.uint32], index: Index, low: Lanes, high: Lanes) -> None:
    """Store two float32 lanes of 0 or more in one uint32 each, rounded outwards to 16 bits."""
    lower, upper = low.values.view(np.uint32), high.values.view(np.uint32)
    _at(array, index)[:] = lower & 0xFFFF0000 | (upper + 0xFFFF) >> 16


@_intrinsic
def load_range(array: NDArray[np.uint32], index: Index) -> tuple[Lanes, Lanes]:
    """The low and high lanes that `store_range` wrote."""
    both = _at(array, index)
    return Lanes((both & 0xFFFF0000).view(np.float32)), Lanes((both << 16).view(np.float32))


@_intrinsic
def bit_length(number: int) -> int:
    return int(number).bit_length()
