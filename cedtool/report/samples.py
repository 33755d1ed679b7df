"""Numbers over time, made small enough to travel in a page. assets/samples.js reads them."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats, Ints

_MISSING = -32768
_LEVELS = 65000
_KNOTS = 500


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


def knots_of(function: Callable[[Ints], Floats], edges: Ints) -> dict[str, list[float]]:
    """A rising function of frames as points, between and beyond which it runs straight.

    It is exact at the `edges`, and takes two points if it is a line.
    """
    frames = np.union1d(edges, np.linspace(0, max(edges.max(), 1), _KNOTS).astype(np.int64))
    values = function(frames)
    is_line = np.allclose(np.interp(frames, frames[[0, -1]], values[[0, -1]]), values, 0, 1e-6)
    kept = [0, -1] if is_line else slice(None)
    return {"frames": frames[kept].tolist(), "values": values[kept].tolist()}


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
