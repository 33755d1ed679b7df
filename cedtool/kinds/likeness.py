"""The distance between two events, by the order of their phases and by their texture."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.kinds.step_texture import Texture
from cedtool.kinds.steps import Lengths, Steps
from cedtool.signal.phases import phase_means, running_sums, squared_distances, squared_norms

PHASES = 16

_WARP = 0.19  # of an event's length: how far a phase may be from its partner


@dataclass(frozen=True)
class Emphasis:
    """The weights of the levels and the spreads in each phase, and of the overall texture.

    Distances are divided by the events' sizes to the power `relative`.
    """

    levels: float
    spreads: float
    texture: float
    relative: float = 0.0


@dataclass(frozen=True, eq=False)
class Descriptions:
    """Events x phases x features in order, and events x features without order."""

    paths: Floats32
    textures: Floats32

    @classmethod
    def of(
        cls, steps: Steps, spans: Ints, texture: Texture, points: Floats32, emphasis: Emphasis
    ) -> "Descriptions":
        """Of spans of frames. `points` are the texture's, for these steps."""
        first, last = spans.T
        own = np.searchsorted(steps.frames, (first + last) // 2, "right") - 1
        low, high = (
            (own + (frames - steps.frames[own]) / steps.hop).clip(
                steps.stretch_start[own], steps.stretch_end[own]
            )
            for frames in (first, last)
        )
        phases = phase_count(steps.limits)
        parts = [np.empty((len(spans), phases, 0), np.float32)]
        if emphasis.levels:
            levels = phase_means(steps.series.sums, first, last, phases)
            parts.append(levels * (emphasis.levels * texture.weights).astype(np.float32))
        if emphasis.spreads:
            sums = running_sums(emphasis.spreads * texture.log_spreads(steps))
            parts.append(phase_means(sums, low, high, phases))
        textures = phase_means(running_sums(points), low, high, 1)[:, 0]
        return cls(np.concatenate(parts, axis=2), emphasis.texture * textures)

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, rows: Ints | slice) -> "Descriptions":
        return Descriptions(self.paths[rows], self.textures[rows])

    def rounded(self) -> "Descriptions":
        """To three decimals, which halves a model file."""
        return Descriptions(self.paths.round(3), self.textures.round(3))

    def sizes(self) -> Floats:
        """How much each event moves: the root of the variance over its phases."""
        moves = self.paths - self.paths.mean(axis=1, keepdims=True)
        return np.asarray(np.sqrt(squared_norms(moves).mean(axis=1)) + 1e-3, float)

    def distances(self, others: "Descriptions", emphasis: Emphasis) -> Floats:
        squares = squared_distances(self.textures, others.textures)
        if self.paths.shape[2]:
            squares += warped_squares(self.paths, others.paths)
        return np.asarray(np.sqrt(squares, dtype=float) / self._divisors(others, emphasis))

    def likeness(self, others: "Descriptions", distances: Floats, emphasis: Emphasis) -> Floats:
        """The `distances` as 1 for equal events, down to 0 for unrelated ones."""
        unrelated = self._squares()[:, None] + others._squares() + 1e-9
        squares = (distances * self._divisors(others, emphasis)) ** 2
        return np.asarray((1 - squares / unrelated).clip(0))

    def _squares(self) -> Floats32:
        return np.asarray(squared_norms(self.paths).mean(axis=1) + squared_norms(self.textures))

    def _divisors(self, others: "Descriptions", emphasis: Emphasis) -> Floats:
        power = emphasis.relative / 2
        return np.outer(self.sizes() ** power, others.sizes() ** power)


def phase_count(limits: Lengths) -> int:
    """Fewer for events of a few frames, so that a phase is about a frame."""
    return int(np.clip(1.3 * limits.shortest, PHASES // 2, PHASES))


def warped_squares(some: Floats32, others: Floats32) -> Floats32:
    """Between all paths of two sets: the least sum of squares along a warping, per phase."""
    phases = some.shape[1]
    band = round(_WARP * phases)
    # With their norms as further columns, one product gives the squared distances.
    ones, norms = np.ones((*some.shape[:2], 1), np.float32), squared_norms(some)[..., None]
    ours = np.concatenate([-2 * some, norms, ones], axis=2).transpose(1, 0, 2).copy()
    ones, norms = np.ones((*others.shape[:2], 1), np.float32), squared_norms(others)[..., None]
    theirs = np.concatenate([others, ones, norms], axis=2).transpose(1, 2, 0).copy()
    above = {-1: np.zeros((len(some), len(others)), np.float32)}
    for i in range(phases):
        first = max(i - band, 0)
        row = dict(enumerate(ours[i] @ theirs[first : i + band + 1], first))
        for j, cell in row.items():
            ways = (above.get(j - 1), above.get(j), row.get(j - 1))
            cell += reduce(np.minimum, [one for one in ways if one is not None])
        above = row
    return np.asarray(above[phases - 1].clip(0) / phases)
