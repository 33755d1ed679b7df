"""Choosing the axes of a `Context`, and weighing its windows by what tells the labels apart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.detect.kernel.context import BLOCKS_PER_EVENT, WINDOWS, Context
from cedtool.detect.kernel.examples import balanced, on_one_axis
from cedtool.signal.axes import principal_axes
from cedtool.signal.texture_blocks import blocks_of
from cedtool.signal.texture_channels import measured_frames
from cedtool.signal.textures import fit_textures, scales_within

ROWS_PER_EXAMPLE = 4
"""So many blocks of one example count as one observation."""

# Of levels, band energies and filters: their numbers of axes, and their shares of the variance.
_AXES, _SHARES = (24, 24, 16), (0.4, 0.4, 0.2)
_WHITENING = 0.15  # an axis is divided by this power of its variance, so that the lesser ones count
_TURNED_AXES = 96
_PIECES, _PIECE_BLOCKS = 200, 36  # at most so many around examples, and as many anywhere
_SAMPLE = 3000
_VARIANCE = 0.6  # of all points, in squared widths of the kernel
_PRIOR_EXAMPLES = 3  # that vary within their label as much as the whole study does
_LEAST_WEIGHT = 0.2  # of a feature that tells no labels apart, against the mean


def fit_context(
    recordings: Sequence[Floats], length: float, judged: Sequence[Ints], rng: np.random.Generator
) -> Context:
    """For events of `length` frames. All but the `turn`, which `with_turn` adds.

    Each set of `judged` intervals gets its share of the sample, however rare it is, and
    the features that tell those sets apart count more.
    """
    hop = float(max(length / BLOCKS_PER_EVENT, 1))
    stretches = _stretches(recordings, judged, round(_PIECE_BLOCKS * hop), rng)
    excerpts = [recordings[at][start:end] for at, start, end in stretches.tolist()]
    textures = fit_textures(excerpts, scales_within(2 * length), rng)

    blocks = blocks_of(textures, recordings, stretches, hop)
    shown = _shown(blocks.spans, judged)
    rows = rng.choice(len(shown), _SAMPLE, p=balanced(shown, np.ones(len(shown))))
    sample = blocks.smoothed(blocks.features, 2)[rows]
    spreads, channels = sample.std(axis=0), textures.channels.count
    scales = 1 / (spreads + 0.2 * np.median(spreads) + 1e-3)
    if judged:
        classes = np.column_stack([shown[rows], ~shown[rows].any(axis=1)])
        scales = scales * (1 + _relevance(sample, classes, spreads**2, scales**2))
    per_scale = [1] * (channels + 1) + [2] * textures.thresholds.shape[1]
    families, parts = np.array([0] * channels + per_scale * textures.scales), []
    for family, (count, share) in enumerate(zip(_AXES, _SHARES, strict=True)):
        own = families == family
        variances, axes = principal_axes(
            (sample - sample.mean(axis=0))[:, own] * scales[own], count
        )
        gains = (variances + 1e-3 * variances.sum() + 1e-9) ** -_WHITENING
        gains *= np.sqrt(share / max(variances @ gains**2, 1e-3))
        parts.append(np.zeros((len(own), len(gains))))
        parts[-1][own] = axes * gains * scales[own, None]
    return Context(textures, hop, rounded(np.hstack(parts)), np.zeros((0, 0)))


def window_scales(
    variances: Floats,
    *contrasts: tuple[Floats32, Bools],
    windows: Sequence[float] = (1,) * len(WINDOWS),
) -> Floats32:
    """A factor for each column of `windows_at`, whose `variances` over the study are given.

    A contrast is rows x columns with rows x classes. What tells its classes apart counts more.
    `windows` weighs each of the `WINDOWS` beforehand.
    """
    prior = np.repeat(windows, len(variances) // len(WINDOWS))
    ratios = [_relevance(rows, classes, variances, prior) for rows, classes in contrasts]
    weights = prior * (_LEAST_WEIGHT + sum(ratios))
    return np.asarray(np.sqrt(weights * _VARIANCE / max(weights @ variances, 1e-6)), np.float32)


def with_turn(context: Context, windows: Floats32, scales: Floats32) -> Context:
    """`windows` is a sample of what `windows_at` gives."""
    turn = principal_axes((windows - windows.mean(axis=0)) * scales, _TURNED_AXES)[1]
    return replace(context, turn=rounded(turn * scales[:, None]))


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
    shown = np.empty((len(spans), len(examples)), bool)
    for column, own in zip(shown.T, examples, strict=True):
        starts, ends = np.sort(on_one_axis(own), axis=0).T
        column[:] = starts.searchsorted(middles, "right") > ends.searchsorted(middles, "right")
    return shown


def _relevance(windows: Floats32, classes: Bools, variances: Floats, prior: Floats) -> Floats:
    """Each column's variance between the classes over that within them, relative to the mean."""
    members = [windows[own] for own in classes.T if own.any()]
    if len(members) < 2:
        return np.zeros(len(variances))
    counts = np.array([len(own) for own in members]) / ROWS_PER_EXAMPLE
    means, shares = np.array([own.mean(axis=0) for own in members]), np.sqrt(counts)
    between = shares @ (means - np.average(means, 0, shares)) ** 2
    within = counts @ np.array([own.var(axis=0) for own in members]) + _PRIOR_EXAMPLES * variances
    ratios = between / (within + 1e-12)
    return np.asarray(ratios / (np.average(ratios, weights=prior * variances + 1e-12) + 1e-30))
