"""The places of a skeleton's joints, from each one's steps and turns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cedtool.core.arrays import Floats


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
