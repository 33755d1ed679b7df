"""Describing a frame by what happens around it: each channel's local level and liveliness."""

from collections.abc import Iterator

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.jit.kernels import kernel
from cedtool.signal.table import FeatureRows

_LEAST_VARIANCE = 1e-10  # of scaled features; less is the rounding of the running sums
_FLOOR_SHARE = 0.13  # of the mean spread


def spread_floor(spreads: Floats) -> float:
    """What is added to spreads before their logarithm, so that all stillness looks alike."""
    return max(_FLOOR_SHARE * float(spreads.mean()), 1e-6)


def described(table: FeatureRows, width: int) -> Iterator[tuple[slice, Floats]]:
    """For each piece of frames, their levels and spreads: 2 x frames x columns.

    A level is the mean over `width` frames, and a spread the standard deviation over twice as many.
    Only frames that are present count. With `width` 0, there are only the values as they are.
    """
    width, columns = min(width, 2 * len(table)), len(table.columns)
    sums, counts = np.zeros((3, columns)), np.zeros(2)
    for frames in table.pieces(width):
        if not width:
            yield frames, table[frames][None]
            continue
        around = slice(max(frames.start - width - 1, 0), frames.stop + width)
        parts = np.empty((2, frames.stop - frames.start, columns))
        first = frames.start - around.start
        _slide(table[around], table.present[around], first, width, parts, sums, counts)
        yield frames, parts


def described_at(table: FeatureRows, width: int, wanted: Ints, out: Floats) -> Floats:
    """Fills `out` with what `described` gives for the `wanted` frames, which are in order."""
    for frames, parts in described(table, width):
        own = slice(*wanted.searchsorted([frames.start, frames.stop]))
        out[:, own] = parts[:, wanted[own] - frames.start]
    return out


@kernel(_nrt=False)
def _slide(
    values: Floats,
    present: Bools,
    first: int,
    width: int,
    parts: Floats,
    sums: Floats,
    counts: Floats,
) -> None:
    """Fills `parts` from frame `first` on. `sums` and `counts` carry over from the piece before."""
    frames, channels = values.shape
    for frame in range(first if first else -width, first + parts.shape[1]):
        for sign in (1.0, -1.0):
            edge = frame + (width - 1) // 2 - (width if sign < 0 else 0)
            if 0 <= edge < frames and present[edge]:
                counts[0] += sign
                for k in range(channels):
                    sums[0, k] += sign * values[edge, k]
            edge = frame + width - 1 - (2 * width if sign < 0 else 0)
            if 0 <= edge < frames and present[edge]:
                counts[1] += sign
                for k in range(channels):
                    sums[1, k] += sign * values[edge, k]
                    sums[2, k] += sign * values[edge, k] * values[edge, k]
        if frame >= 0:
            row, per_near, per_far = frame - first, 1 / max(counts[0], 1.0), 1 / max(counts[1], 1.0)
            for k in range(channels):
                parts[0, row, k] = sums[0, k] * per_near
                variance = sums[2, k] * per_far - (sums[1, k] * per_far) ** 2
                parts[1, row, k] = np.sqrt(variance) if variance > _LEAST_VARIANCE else 0.0
