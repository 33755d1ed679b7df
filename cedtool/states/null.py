"""Whether states say more about a recording than noise of any colour would.

The null model is one linear process for all time, in which each value follows from the earlier
ones. White noise, smoothed noise and random walks are of this sort, and all of them can be cut
into stretches that look different.
"""

from collections.abc import Sequence

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.features.travel import interpolated
from cedtool.signal.texture_blocks import Blocks
from cedtool.signal.texture_channels import Channels, measured_frames

_PAST = np.array([0, 1, 2, 3, 4, 6, 8, 16, 32, 64])  # edges of the means that predict a value
_SMOOTH = 2.5  # squared change over two steps against one: 2 in a random walk, 4 on a straight line
_MOST_FRAMES, _MOST_SAMPLES = 65_536, 4096
_PART = 16  # blocks that are sampled together
_MARGIN = 5.5  # standard deviations of the gain under the null
_NOISE_SEPARATION = 0.28  # white or smoothed noise exceeds this about once in a hundred times
_AVERAGED_OUT = 0.1  # the share of a level's variance that is left in the means of windows


def differ_in_texture(levels: Floats32, separation: float) -> bool:
    """Whether textures are further apart than those of noise, from their `separation`.

    This finds cycles of different shapes, which a linear model may miss. It holds only if the
    `levels` (windows x channels) average out within a window, so that windows of noise are
    independent.
    """
    return bool(separation > _NOISE_SEPARATION and levels.var(axis=0).mean() < _AVERAGED_OUT)


def predict_better(
    channels: Channels, recordings: Sequence[Floats], blocks: Blocks, kinds: Ints
) -> bool:
    """Whether the blocks' `kinds` shorten the description of the values by more than it takes to
    write down where they change."""
    signal, labels, changes = _frames(channels, recordings, blocks, kinds)
    if len(signal) < _PAST[-1]:
        return False
    tests = np.zeros((0, 2))  # each component's gain above chance, and its variance by chance
    for component in _components(signal):
        stride = _stride(component)
        gain, parameters, thinning = _gain(component[::stride], labels[::stride])
        own = thinning * (gain - parameters / 2), thinning**2 * parameters / 2
        tests = np.vstack([tests, own])
    # The evidence may lie in one component, or be spread over all.
    excess, variance = np.vstack([tests, tests.sum(axis=0)]).T
    place = np.log(len(kinds) / (np.count_nonzero(np.diff(kinds)) + 1)) + 1
    cost = changes * (place + np.log(kinds.max()))
    return bool((excess - _MARGIN * np.sqrt(variance) > cost).any())


def _frames(
    channels: Channels, recordings: Sequence[Floats], blocks: Blocks, kinds: Ints
) -> tuple[Floats, Ints, int]:
    """A sample of frames x channels, their kinds, and the changes of kind among them.

    Each recording is standardised, so that telling recordings apart gains nothing. The kind is -1
    beside a change, whose exact frame is not known, and where the sample jumps.
    """
    is_change = np.append(np.diff(kinds) != 0, False)
    is_change[blocks.firsts[1:] - 1] = False
    share = _MOST_FRAMES / np.diff(blocks.spans[:, 1:]).sum()
    kept = np.arange(len(kinds)) // _PART * share % 1 < share
    begins = kept & ~np.roll(kept, 1)
    begins[blocks.firsts[:-1]] = True
    marked = np.where(is_change | np.roll(is_change, 1) | begins, -1, kinds)
    signals: dict[int, list[Floats32]] = {}
    labels = []
    for part in np.split(np.flatnonzero(kept), np.flatnonzero(begins[kept])[1:]):
        (at, start, _), ends = blocks.spans[part[0]], blocks.spans[part, 2]
        signal = channels.read(recordings[at], start, ends[-1]).T
        measured = np.flatnonzero(measured_frames(signal))
        signals.setdefault(at, []).append(signal[measured])
        labels.append(marked[part[np.searchsorted(ends, start + measured, "right")]])
    joined = np.vstack(
        [_standardised(np.vstack(own, dtype=np.float64)) for own in signals.values()]
    )
    return joined, np.concatenate(labels), int(is_change[kept].sum())


def _standardised(signal: Floats) -> Floats:
    if not len(signal):
        return signal
    signal = np.nan_to_num(interpolated(signal))
    return np.asarray((signal - signal.mean(axis=0)) / (signal.std(axis=0) + 1e-6))


def _components(signal: Floats) -> Floats:
    """Series whose changes are uncorrelated, so that copies of a channel count once."""
    steps = np.diff(signal, axis=0)
    variances, axes = np.linalg.eigh(steps.T @ steps)
    kept = np.flatnonzero(variances > 1e-8 * variances[-1])
    return np.asarray(axes[:, kept].T @ (signal - signal.mean(axis=0)).T)


def _stride(series: Floats) -> int:
    """The step at which a series is no longer smooth; frames in between tell nothing new."""
    stride = 1
    while 8 * stride < len(series):
        near, far = (((series[by:] - series[:-by]) ** 2).mean() for by in (stride, 2 * stride))
        if far <= _SMOOTH * near:
            break
        stride += (stride + 1) // 2
    return stride


def _gain(series: Floats, labels: Ints) -> tuple[float, int, int]:
    """The log likelihood that the kinds add, the parameters that it takes, and one in how many
    values it was measured on.

    Each kind has its own level, its own dependence on the last two values, and its own spread.
    """
    past = _PAST[len(series) >= 4 * _PAST]
    rows = past[-1] + np.flatnonzero(labels[past[-1] :] >= 0)
    thinning = 1 + len(rows) // _MOST_SAMPLES
    rows = rows[::thinning]
    present, kinds = np.unique(labels[rows], return_inverse=True)
    if len(present) < 2 or len(rows) < 4 * (len(past) + 3 * len(present)):
        return 0.0, 0, 1
    means = -np.diff(np.append(0, series.cumsum())[rows[:, None] - past]) / np.diff(past)
    shared = np.column_stack([np.ones(len(rows)), means])
    members = kinds[:, None] == np.arange(1, len(present))
    own = (members[:, :, None] * shared[:, None, :3]).reshape(len(rows), -1)
    plain, errors = (_errors(x, series[rows]) for x in (shared, np.hstack([shared, own])))
    gain = len(rows) / 2 * np.log((plain @ plain + 1e-12) / (errors @ errors + 1e-12))
    # Without their peaks and in their own scale, spreads can be tested on noise with any tails.
    sizes = np.minimum(np.abs(plain), np.quantile(np.abs(plain), 0.99))
    sizes = (sizes - sizes.mean()) / (sizes.std() + 0.1 * plain.std() + 1e-12)
    gain += (np.bincount(kinds, sizes) ** 2 / np.bincount(kinds)).sum() / 2
    return float(gain), 4 * (len(present) - 1), thinning


def _errors(predictors: Floats, values: Floats) -> Floats:
    products = predictors.T @ predictors
    products += 1e-10 * np.trace(products) * np.eye(len(products))
    return np.asarray(values - predictors @ np.linalg.solve(products, predictors.T @ values))
