"""What BVH and Acclaim share: lines of channel values, and the joints that they place."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.errors import InputError

_LARGEST = 1e12


@dataclass(frozen=True, eq=False)
class Placement:
    """A joint's origin and its own three axes in the world, each 3 x frames (or 3 x 1)."""

    origin: Floats
    axes: tuple[Floats, ...]

    @classmethod
    def world(cls) -> "Placement":
        return cls(np.zeros((3, 1)), tuple(np.eye(3)[:, :, None]))

    def moved(self, steps: Sequence[float | Floats]) -> "Placement":
        """After a step along each of its own axes."""
        origin = self.origin
        for axis, step in zip(self.axes, steps, strict=True):
            if np.any(step):
                origin = origin + axis * step
        return Placement(origin, self.axes)

    def turned(self, axis: int, radians: float | Floats) -> "Placement":
        """After a right-handed turn about one of its own axes."""
        if not np.any(radians):
            return self
        cos, sin = np.cos(radians), np.sin(radians)
        one, other = (axis + 1) % 3, (axis + 2) % 3
        axes = list(self.axes)
        axes[one] = self.axes[one] * cos + self.axes[other] * sin
        axes[other] = self.axes[other] * cos - self.axes[one] * sin
        return Placement(self.origin, tuple(axes))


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


def forward_kinematics(
    parents: Sequence[int | None], place: Callable[[int, Placement], Placement], frames: int
) -> Floats:
    """Frames x joints x 3. Joints come depth first, and `place` gets the parent's placement."""
    points = np.empty((len(parents), 3, frames))
    chain: list[tuple[int | None, Placement]] = [(None, Placement.world())]
    for index, parent in enumerate(parents):
        while chain[-1][0] != parent:
            chain.pop()
        chain.append((index, place(index, chain[-1][1])))
        points[index] = chain[-1][1].origin
    return points.transpose(2, 0, 1)
