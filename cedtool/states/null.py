"""Whether states say more about a recording than noise of any colour would.

The null model is one linear process for all time, in which each value follows from the earlier
ones. White noise, smoothed noise and random walks are of this sort, and all of them can be cut
into stretches that look different.
"""

from collections.abc import Sequence

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.features.gaps import interpolated
from cedtool.signal.axes import principal_axes
from cedtool.signal.skew import normal_scores
from cedtool.signal.table import FeatureRows
from cedtool.signal.texture_blocks import TextureBlocks
from cedtool.signal.texture_channels import Channels, measured_frames
from cedtool.states.axes import windows_of
from cedtool.states.choice import StateDivision
from cedtool.states.clusters import separation
from cedtool.states.tuning import WINDOW, StateTuning

_PAST = np.array([0, 1, 2, 3, 4, 6, 8, 16, 32, 64])  # edges of the means that predict a value
_SMOOTH = 2.5  # squared change over two steps against one: 2 in a random walk, 4 on a straight line
_MOST_FRAMES, _MOST_SAMPLES = 65_536, 4096
_PART = 16  # blocks that are sampled together


def is_more_than_noise(
    division: StateDivision,
    channels: Channels,
    stretches: Sequence[FeatureRows],
    tuning: StateTuning,
) -> bool:
    return _differ_in_texture(division, tuning) or _predict_better(
        division, channels, stretches, tuning
    )


def _differ_in_texture(division: StateDivision, tuning: StateTuning) -> bool:
    """Whether the states' textures, without their levels, are further apart than those of noise.

    This finds cycles of different shapes, which a linear model may miss. It holds only if the
    levels average out within a window, so that windows of noise are independent.
    """
    view = division.view
    if view.level_variance >= tuning.averaged_out:
        return False
    points = view.points - view.of_levels
    windows = windows_of(view.blocks, points.astype(np.float32)).astype(np.float64)
    silhouette, variety = separation(points, windows, division.clusters.kinds, view.recordings)
    by_chance = tuning.noise_separation + tuning.noise_growth * np.log(len(points) / WINDOW)
    return bool(silhouette * np.sqrt(max(variety, 0)) > by_chance)


def _predict_better(
    division: StateDivision,
    channels: Channels,
    stretches: Sequence[FeatureRows],
    tuning: StateTuning,
) -> bool:
    """Whether the states shorten the description of the values by more than it takes to
    write down where they change."""
    kinds = division.clusters.kinds
    signals, labels, changes = _frames(channels, stretches, division.view.blocks, kinds)
    if len(labels) < _PAST[-1]:
        return False
    place = np.log(len(kinds) / (np.count_nonzero(np.diff(kinds)) + 1)) + 1
    cost = changes * (place + np.log(kinds.max()))
    # Skewed noise is linear once it is made normal, but a random walk only as it is. Either way
    # each recording is scaled alone, so that telling recordings apart gains nothing.
    tests = [(_normal_scores, tuning.noise_margin)]
    if division.view.level_variance > tuning.lasting_level:
        tests.append((_standardised, tuning.walk_margin))
    return all(
        _evidence(np.vstack([scaled(one) for one in signals]), labels, margin) > cost
        for scaled, margin in tests
    )


def _evidence(signal: Floats, labels: Ints, margin: float) -> float:
    """The gain in log likelihood that lies more than `margin` standard deviations above chance."""
    tests = np.zeros((0, 2))  # each component's gain above chance, and its variance by chance
    for component in _components(signal):
        stride = _stride(component)
        gain, parameters, thinning = _gain(component[::stride], labels[::stride])
        own = thinning * (gain - parameters / 2), thinning**2 * parameters / 2
        tests = np.vstack([tests, own])
    # The evidence may lie in one component, or be spread over all.
    excess, variance = np.vstack([tests, tests.sum(axis=0)]).T
    return float((excess - margin * np.sqrt(variance)).max())


def _frames(
    channels: Channels, recordings: Sequence[FeatureRows], blocks: TextureBlocks, kinds: Ints
) -> tuple[list[Floats], Ints, int]:
    """A sample of each recording's frames x channels, their kinds, and the changes among them.

    The kind is -1 beside a change, whose exact frame is not known, and where the sample jumps.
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
    joined = [np.vstack(own, dtype=np.float64) for own in signals.values()]
    filled = [np.nan_to_num(interpolated(one)) for one in joined if len(one)]
    return filled, np.concatenate(labels), int(is_change[kept].sum())


def _standardised(signal: Floats) -> Floats:
    return np.asarray((signal - signal.mean(axis=0)) / (signal.std(axis=0) + 1e-6))


def _normal_scores(signal: Floats) -> Floats:
    return normal_scores(signal, signal)


def _components(signal: Floats) -> Floats:
    """Series whose changes are uncorrelated, so that copies of a channel count once."""
    steps = np.diff(signal, axis=0)
    return np.asarray(principal_axes(steps, steps.shape[1])[1].T @ (signal - signal.mean(axis=0)).T)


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
