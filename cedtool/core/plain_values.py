"""Models as JSON values and back. Whatever is read is checked, and a fault is a ValueError."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats, Ints

_MOST_FRAMES = 10**12


def as_plain(value: Any) -> Any:
    """Dataclasses, tuples and arrays as dicts, lists and numbers."""
    if is_dataclass(value):
        return {field.name: as_plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {name: as_plain(one) for name, one in value.items()}
    if isinstance(value, tuple | list):
        return [as_plain(one) for one in value]
    if isinstance(value, np.ndarray) and value.dtype == np.float32:
        value = value.astype(str).astype(float)  # the fewest digits that give it back
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


@contextmanager
def reading() -> Iterator[None]:
    """Makes a ValueError of an absent entry, or of one of the wrong type."""
    try:
        yield
    except (LookupError, TypeError, OverflowError) as error:
        raise ValueError(f"an entry is absent or of the wrong type: {error}") from error


def floats(
    stored: Any, name: str, *shape: int | None, low: float = -1e18, high: float = 1e18
) -> Floats:
    """The entry `name`, which must have this shape (None: any size) and lie within the limits."""
    array = np.array(stored[name], np.float64)
    if array.size == 0 and 0 in shape:
        array = array.reshape([size or 0 for size in shape])
    if array.ndim != len(shape) or any(
        size not in (None, found) for size, found in zip(shape, array.shape, strict=True)
    ):
        raise ValueError(f"{name} has the wrong size")
    if not ((array >= low) & (array <= high)).all():
        raise ValueError(f"{name} is out of range")
    return array


def ints(
    stored: Any, name: str, *shape: int | None, low: int = 0, high: int = _MOST_FRAMES
) -> Ints:
    array = floats(stored, name, *shape, low=low, high=high)
    if (array % 1).any():
        raise ValueError(f"{name} is not a whole number")
    return array.astype(np.int64)
