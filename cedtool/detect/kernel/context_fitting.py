"""Choosing the axes of a `Context` so that they suit the labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.detect.kernel.context import BLOCKS_PER_EVENT, Context
from cedtool.detect.kernel.examples import balanced, on_one_axis
from cedtool.signal.axes import principal_axes
from cedtool.signal.texture_blocks import blocks_of
from cedtool.signal.texture_channels import measured_frames
from cedtool.signal.textures import fit_textures, scales_within

_AXES, _TURNED_AXES = 64, 96
_PIECES, _PIECE_BLOCKS = 200, 36  # at most so many around examples, and as many anywhere
_SAMPLE = 3000
_LEVELS = 2.0  # the weight of a channel's one level, against each of its many other features
_VARIANCE = 1.7  # of all points, in squared widths of the kernel
_WHITENING = 0.1  # an axis is divided by this power of its variance, so that the lesser ones count


def fit_context(
    recordings: Sequence[Floats],
    examples: Sequence[Ints],
    rejections: Sequence[Ints],
    rng: np.random.Generator,
) -> Context:
    """All but the `turn`, which `with_turn` adds. The lists hold each label's `intervals_of`."""
    medians = np.array([np.median(own[:, 2] - own[:, 1]) for own in examples])
    length = max(medians.min(), np.median(medians) / 3)
    hop = float(max(min(length / BLOCKS_PER_EVENT, medians.min() / 2), 1))
    judged = [*examples, *(own for own in rejections if len(own))]
    stretches = _stretches(recordings, judged, round(_PIECE_BLOCKS * hop), rng)
    excerpts = [recordings[at][start:end] for at, start, end in stretches.tolist()]
    textures = fit_textures(excerpts, scales_within(2 * length), rng)

    blocks = blocks_of(textures, recordings, stretches, hop)
    shown = _shown(blocks.spans, judged)
    rows = rng.choice(len(shown), _SAMPLE, p=balanced(shown, np.ones(len(shown))))
    smooth = blocks.smoothed(blocks.features, 3)[rows]
    spreads = smooth.std(axis=0)
    weights = 1 + _relevance(smooth, shown[rows, : len(examples)])
    if len(judged) > len(examples):  # what tells the rejections from the examples counts again
        inside = shown[rows].any(axis=1)
        weights += _relevance(smooth[inside], shown[rows[inside]])
    weights /= spreads + 0.2 * np.median(spreads) + 1e-3
    weights[: textures.channels.count] *= _LEVELS
    near = blocks.smoothed(blocks.features, 1)[rows] * weights
    variances, axes = principal_axes(near - near.mean(axis=0), _AXES)
    axes /= (variances.clip(0) + 1e-3 * variances.max() + 1e-9) ** _WHITENING
    return Context(textures, hop, rounded(axes * weights[:, None]), np.zeros((0, 0)))


def with_turn(context: Context, windows: Floats32) -> Context:
    """`windows` is a sample of what `windows_at` gives."""
    variances, turn = principal_axes(windows - windows.mean(axis=0), _TURNED_AXES)
    return replace(context, turn=rounded(turn * np.sqrt(_VARIANCE / max(variances.sum(), 1e-6))))


def rounded(array: Floats | Floats32) -> Floats:
    """To six digits of the largest entry, which keeps a stored model small."""
    digits = 5 - int(np.floor(np.log10(np.abs(array).max() + 1e-9)))
    return np.asarray(array, np.float64).round(digits)


def _stretches(
    recordings: Sequence[Floats], examples: Sequence[Ints], size: int, rng: np.random.Generator
) -> Ints:
    """Rows of (recording, start, end): a sample in which even the rarest label has its share."""
    measured = np.array(
        [
            (at, piece)
            for at, one in enumerate(recordings)
            for piece in np.unique(np.flatnonzero(measured_frames(one)) // size)
        ]
    )
    pieces = [rng.permutation(measured)[:_PIECES]]
    for own in examples:
        within = {
            (at, piece)
            for at, a, b in own.tolist()
            for piece in range(a // size, (b - 1) // size + 1)
        }
        pieces.append(rng.permutation(sorted(within))[: max(_PIECES // len(examples), 4)])
    stretches: list[list[int]] = []
    for at, piece in np.unique(np.vstack(pieces), axis=0).tolist():
        if not stretches or stretches[-1][::2] != [at, piece * size]:
            stretches.append([at, piece * size, 0])
        stretches[-1][2] = min((piece + 1) * size, len(recordings[at]))
    return np.array(stretches)


def _shown(spans: Ints, examples: Sequence[Ints]) -> Bools:
    """Blocks x labels, for blocks that need not reach every example."""
    middles = (on_one_axis(spans).sum(axis=1) - 1) // 2
    edges = [np.sort(on_one_axis(own), axis=0).T for own in examples]
    begun = [
        np.searchsorted(starts, middles, "right") - np.searchsorted(ends, middles, "right")
        for starts, ends in edges
    ]
    return np.column_stack(begun) > 0


def _relevance(features: Floats32, shown: Bools) -> Floats:
    """For each feature, how well the labels explain it, compared with the others."""
    centred, labels = features - features.mean(axis=0), shown - shown.mean(axis=0)
    fitted = labels @ (np.linalg.pinv(labels) @ centred)
    explained = fitted.var(axis=0) / (centred.var(axis=0) + 1e-9)
    ratio = explained / (1.05 - explained)
    return np.asarray(ratio / (ratio.mean() + 1e-9))
