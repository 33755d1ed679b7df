"""A point for each block of frames, from the textures of windows before, around and after it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.core.plain_values import floats
from cedtool.signal.texture_blocks import TextureBlocks, blocks_of
from cedtool.signal.textures import Textures

BLOCKS_PER_EVENT = 12
WINDOWS = ((0, 0), (-2, 2), (-7, 7), (-36, 36), (-4, -1), (1, 4))
"""First and last blocks. The one-sided windows tell order, and where an event ends."""


@dataclass(frozen=True, eq=False)
class Context:
    """Textures go onto their `axes`; the means of those over the `WINDOWS` go onto `turn`."""

    textures: Textures
    hop: float  # frames in a block
    axes: Floats
    turn: Floats

    def blocks(self, recordings: Sequence[Floats]) -> TextureBlocks:
        """Of whole recordings, on the `axes`."""
        whole = np.array([(at, 0, len(one)) for at, one in enumerate(recordings) if len(one)])
        return blocks_of(self.textures, recordings, whole, self.hop, self.axes)

    def points(self, blocks: TextureBlocks) -> Floats32:
        turns = np.split(self.turn.astype(np.float32), len(WINDOWS))
        points = np.zeros((len(blocks.spans), self.turn.shape[1]), np.float32)
        for window, turn in zip(WINDOWS, turns, strict=True):
            points += blocks.window(blocks.features, *window) @ turn
        return points

    @classmethod
    def from_plain(cls, stored: Any) -> Self:
        textures = Textures.from_plain(stored["textures"])
        axes = floats(stored, "axes", len(textures.usual), None)
        turn = floats(stored, "turn", len(WINDOWS) * axes.shape[1], None)
        return cls(textures, float(floats(stored, "hop", low=1)), axes, turn)


def windows_at(blocks: TextureBlocks, rows: Ints) -> Floats32:
    """The means over all `WINDOWS` side by side, for some blocks."""
    reach = max(last for _, last in WINDOWS)
    if 0 < len(rows) * 2 * reach < len(blocks.spans):  # few rows need only their neighbourhoods
        stretch = blocks.firsts.searchsorted(rows, "right")
        starts = np.maximum(rows - reach, blocks.firsts[stretch - 1])
        ends = np.minimum(rows + reach + 1, blocks.firsts[stretch])
        near = np.concatenate([*map(np.arange, starts, ends)])
        firsts = np.append(0, (ends - starts).cumsum())
        blocks = TextureBlocks(blocks.features[near], blocks.spans[near], firsts)
        rows = firsts[:-1] + rows - starts
    return np.hstack([blocks.window(blocks.features, *window)[rows] for window in WINDOWS])
