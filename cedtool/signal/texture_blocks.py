"""Textures of short blocks of frames, and moving means over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.core.effort import Effort, in_parallel
from cedtool.jit.kernels import kernel
from cedtool.signal.phases import window_means
from cedtool.signal.texture_channels import Rows, measured_frames
from cedtool.signal.textures import Textures

_PART = 4096  # frames that one thread describes


@dataclass(frozen=True, eq=False)
class TextureBlocks:
    """The blocks of several stretches, end to end."""

    features: Floats32  # blocks x features
    spans: Ints  # blocks x (recording, start, end)
    firsts: Ints  # the first block of each stretch, and the number of blocks

    def smoothed(self, rows: Floats32, reach: int) -> Floats32:
        """The mean of the rows within `reach` blocks, in the same stretch."""
        return self.window(rows, -reach, reach)

    def window(self, rows: Floats32, first: int, last: int) -> Floats32:
        """The mean of the rows `first` to `last` blocks on, as far as the stretch goes."""
        return window_means(rows, self.firsts, first, last + 1)

    def halved(self) -> Self:
        """Blocks of twice the length."""
        starts = [
            np.arange(first, max(end - 1, first + 1), 2)
            for first, end in zip(self.firsts, self.firsts[1:], strict=False)
        ]
        edges = np.append(np.concatenate(starts), len(self.spans))
        spans = np.column_stack([self.spans[edges[:-1], :2], self.spans[edges[1:] - 1, 2]])
        features = (self.features[edges[:-1]] + self.features[edges[1:] - 1]) / 2
        return type(self)(features, spans, np.cumsum([0, *map(len, starts)]))


def blocks_of(
    textures: Textures,
    recordings: Sequence[Rows],
    stretches: Ints,
    hop: float,
    axes: Floats | None = None,
    effort: Effort | None = None,
) -> TextureBlocks:
    """Cut stretches (recording, start, end) into blocks of about `hop` frames, at least one.

    Blocks without a measured frame are left out. `axes` (features x axes) turn the features.
    """
    parts = []
    for number, (at, start, end) in enumerate(stretches.tolist()):
        count = max(int((end - start) / hop), 1)
        edges = start + np.arange(count + 1) * (end - start) // count
        size = max(int(_PART / hop), 1)
        parts += [(number, at, edges[first : first + size + 1]) for first in range(0, count, size)]

    def describe(part: tuple[int, int, Ints], _effort: Effort) -> tuple[Floats32, Ints]:
        number, at, edges = part
        count = len(edges) - 1
        sums = np.zeros((count, len(textures.usual if axes is None else axes.T)), np.float32)
        for start, end in textures.chunks(edges[0], edges[-1]):
            chunk = textures.described(recordings[at], start, end)
            first, last = np.searchsorted(edges, [start, end - 1], "right")
            if axes is not None:
                chunk = axes.T.astype(np.float32) @ chunk
            within = np.concatenate([[0], edges[first:last] - start, [end - start]])
            _add_sums(chunk, within, sums[first - 1 :])
        measured = measured_frames(recordings[at][edges[0] : edges[-1]])
        frames = np.add.reduceat(measured, edges[:-1] - edges[0], dtype=np.float32)
        spans = np.column_stack([np.full((count, 2), [number, at]), edges[:-1], edges[1:]])
        sums /= frames[:, None].clip(1)
        return sums[frames > 0], spans[frames > 0]

    features, spans = map(
        np.vstack, zip(*in_parallel(describe, parts, effort or Effort()), strict=True)
    )
    firsts = np.flatnonzero(np.diff(spans[:, 0], prepend=-1, append=-2))
    return TextureBlocks(features, spans[:, 1:], firsts)


@kernel(vector_math=True)
def _add_sums(chunk: Floats32, edges: Ints, sums: Floats32) -> None:
    for feature in range(len(chunk)):
        for block in range(len(edges) - 1):
            total = np.float32(0)
            for frame in range(edges[block], edges[block + 1]):
                total += chunk[feature, np.uint64(frame)]
            sums[block, feature] += total
