"""What BVH and Acclaim share: lines of channel values."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.errors import InputError

_LARGEST = 1e12


def fixed_numbers(words: Sequence[str], count: int, where: str) -> list[float]:
    """The `count` finite numbers of a line in a skeleton."""
    with suppress(ValueError):
        numbers = [float(word) for word in words]
        if len(numbers) == count and all(abs(number) < _LARGEST for number in numbers):
            return numbers
    raise InputError(
        f"{where}: expected {count} number{'s' * (count > 1)}, found {' '.join(words)[:60]!r}. "
        "Correct that line."
    )


def channel_values(path: Path, lines: list[str], numbers: Sequence[int], width: int) -> Floats:
    """Channels x lines, from lines of `width` values. `numbers` are the lines' own."""
    with suppress(ValueError):
        if all(lines):
            values = np.loadtxt(lines, comments=None, ndmin=2)
            if values.shape == (len(lines), width):
                values[np.abs(values) > _LARGEST] = math.nan
                return np.ascontiguousarray(values.T)
    for number, line in zip(numbers, lines, strict=True):
        where, words = f"{path}, line {number}", line.split()
        if len(words) != width:
            raise InputError(
                f"{where}: {len(words)} values where the skeleton has {width}. "
                "Correct that line, or check that the motion belongs to this skeleton."
            )
        for word in words:
            try:
                float(word)
            except ValueError:
                raise InputError(f"{where}: {word[:40]!r} is not a number. Correct it.") from None
    raise InputError(f"{path}: some values are not plain numbers. Export the file again.")
