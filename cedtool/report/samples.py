"""Numbers over time, made small enough to travel in a page. assets/samples.js reads them."""

import zlib
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats

_MISSING = -32768
_LEVELS = 65000


def packed(values: Floats, steps: Floats) -> tuple[bytes, dict[str, Any]]:
    """`values` (samples x channels) rounded to each channel's step, and what undoes that.

    Each channel's 16-bit differences are stored, all low bytes before all high ones, and deflated.
    """
    low = np.nan_to_num(np.fmin.reduce(values))
    steps = np.maximum(steps, (np.nan_to_num(np.fmax.reduce(values)) - low) / _LEVELS)
    steps = np.array([float(f"{step:.4g}") or 1.0 for step in steps])
    middle = np.rint(low / steps) + _LEVELS // 2
    levels = np.nan_to_num(np.rint(values / steps) - middle, nan=_MISSING).astype(np.int16).T
    changes = np.diff(levels, axis=1, prepend=np.int16(0))
    folded = ((changes << 1) ^ (changes >> 15)).astype("<u2", order="C")  # 0, -1, 1, -2, 2...
    planes = folded.view(np.uint8).reshape(-1, 2).T
    header = {"count": len(values), "steps": steps.tolist(), "middles": middle.tolist()}
    return zlib.compress(planes.tobytes(), 5), header


def envelope(values: Floats, stride: int) -> Floats:
    """About one sample in `stride`: the extremes of each block in their order, so spikes stay."""
    if stride == 1:
        return values
    padding = ((0, -len(values) % (2 * stride)), (0, 0))
    blocks = np.pad(values, padding, mode="edge").reshape(-1, 2 * stride, values.shape[1])
    is_missing = np.isnan(blocks)
    lowest = np.where(is_missing, np.inf, blocks).argmin(axis=1)
    highest = np.where(is_missing, -np.inf, blocks).argmax(axis=1)
    places = np.sort(np.stack([lowest, highest], axis=1), axis=1)
    return np.take_along_axis(blocks, places, axis=1).reshape(-1, values.shape[1])
