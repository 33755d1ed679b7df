"""Permutation tests of group means, with effect sizes and their intervals.

Each function takes one array of measures x units for each group. Paired groups hold the same
subjects in the same order.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from cedtool.core.arrays import Floats

RESAMPLES = 19_999  # the test is exact where there are fewer arrangements
_TAILS = (0.975, 0.025)
_VALUES_AT_ONCE = 2_000_000
_TINY = 1e-12  # of a variance, in units of the measure's own


class Tested(NamedTuple):
    """Hedges' g of the second group over the first, or with more groups partial eta squared."""

    effect_size: Floats
    effect_low: Floats
    effect_high: Floats
    p_value: Floats


def tested(groups: Sequence[Floats], paired: bool, seed: int) -> Tested:
    """Every group has at least two units, and no value is missing."""
    pooled = np.hstack(groups)
    middle, spread = pooled.mean(axis=1, keepdims=True), pooled.std(axis=1, keepdims=True)
    is_constant = spread <= 1e-12 * np.abs(middle)
    groups = [(one - middle) / np.where(is_constant, np.inf, spread) for one in groups]
    statistic = _within_subjects if paired else _between_groups
    p_value = stats.permutation_test(
        groups,
        # In single precision, so that arrangements which tie in theory tie here too.
        lambda *samples, axis: statistic(samples).astype(np.float32),
        permutation_type="samples" if paired else "independent",
        vectorized=True,
        n_resamples=RESAMPLES,
        batch=max(_VALUES_AT_ONCE // pooled.size, 1),
        alternative="greater",
        axis=-1,
        random_state=np.random.default_rng(seed),
    ).pvalue
    if paired and len(groups) > 2:  # the permutations take all conditions to vary alike
        p_value = np.maximum(p_value, _greenhouse_geisser(groups))
    effects = (_hedges_g if len(groups) == 2 else _eta_squared)(groups, paired)
    return Tested(*effects, np.asarray(p_value, np.float64))


def false_discovery_rates(p_values: Floats) -> Floats:
    """Benjamini and Hochberg's q-values. A test that could not be made does not count."""
    q_values, made = np.full(len(p_values), np.nan), ~np.isnan(p_values)
    q_values[made] = stats.false_discovery_control(p_values[made]) if made.any() else []
    return q_values


def _between_groups(groups: Sequence[Floats]) -> Floats:
    """Alexander and Govern's A (1994), or for two groups of one size the square of Welch's t.

    Each mean is judged by its own spread and degrees of freedom. So the statistic is distributed
    alike however the spreads differ, which a permutation test needs to keep its level.
    """
    means = np.array([one.mean(axis=-1) for one in groups])
    weights = np.array([one.shape[-1] / (one.var(axis=-1, ddof=1) + _TINY) for one in groups])
    t_squared = weights * (means - (weights * means).sum(axis=0) / weights.sum(axis=0)) ** 2
    freedoms = [one.shape[-1] - 1 for one in groups]
    if freedoms == [freedoms[0]] * 2:
        return np.asarray(t_squared.sum(axis=0))
    return np.asarray(sum(map(_z_squared, t_squared, freedoms)))


def _z_squared(t_squared: Floats, freedom: int) -> Floats:
    """Hill's (1970) normal score of Student's t."""
    c, b = (freedom - 0.5) * np.log1p(t_squared / freedom), 48 * (freedom - 0.5) ** 2
    last = (((4 * c + 33) * c + 240) * c + 855) / (b * (10 * b + 8 * c * c + 1000))
    return np.asarray(c * (1 + (c + 3) / b - last) ** 2)


def _within_subjects(groups: Sequence[Floats]) -> Floats:
    """The spread of the conditions' means; all else in F is the same in every arrangement."""
    return np.asarray(np.var([one.mean(axis=-1) for one in groups], axis=0))


def _greenhouse_geisser(groups: Sequence[Floats]) -> Floats:
    """The p-value of F within subjects, corrected for conditions that vary more than others."""
    rest = np.stack(groups, axis=1)
    rest -= rest.mean(axis=1, keepdims=True)
    means, freedom = rest.mean(axis=2), rest.shape[2] - 1
    rest -= means[..., None]
    products = rest @ rest.swapaxes(1, 2)
    within = np.trace(products, axis1=1, axis2=2) + _TINY
    f = (means**2).sum(axis=1) * rest.shape[2] * freedom / within
    upper = (within**2 / ((products**2).sum(axis=(1, 2)) + _TINY**2)).clip(1, len(groups) - 1)
    return np.asarray(special.fdtrc(upper, upper * freedom, f))


def _hedges_g(groups: Sequence[Floats], paired: bool) -> tuple[Floats, Floats, Floats]:
    """Paired, its unit is the spread of the differences. The interval is from noncentral t."""
    first, second = groups
    n, m = first.shape[1], second.shape[1]
    if paired:
        freedom, size, variance = n - 1, float(n), (second - first).var(axis=1, ddof=1)
    else:
        freedom, size = n + m - 2, n * m / (n + m)
        variance = (n * first.var(axis=1) + m * second.var(axis=1)) / freedom
    difference = second.mean(axis=1) - first.mean(axis=1)
    with np.errstate(all="ignore"):
        d = np.where(variance > _TINY, difference / np.sqrt(variance), np.nan)
    d[np.abs(difference) < _TINY] = 0
    low, high = (special.nctdtrinc(freedom, tail, d * size**0.5) / size**0.5 for tail in _TAILS)
    unbiased = 1 - 3 / (4 * max(freedom, 2) - 1)
    return unbiased * d, unbiased * low, unbiased * high


def _eta_squared(groups: Sequence[Floats], paired: bool) -> tuple[Floats, Floats, Floats]:
    """The partial one: paired, without the subjects' means. The interval is from noncentral F."""
    if paired:
        groups = list(groups - np.mean(groups, axis=0))
    pooled = np.hstack(groups)
    within = sum(one.shape[1] * one.var(axis=1) for one in groups) + _TINY
    between = (pooled.shape[1] * pooled.var(axis=1) - within).clip(0)
    upper = len(groups) - 1
    lower = upper * (groups[0].shape[1] - 1) if paired else pooled.shape[1] - len(groups)
    f = between / upper / (within / lower)
    ends = []
    for tail in _TAILS:
        shift = np.where(
            special.fdtr(upper, lower, f) > tail, special.ncfdtrinc(upper, lower, tail, f), 0
        )
        ends.append(shift / (shift + upper + lower + 1))
    return between / (between + within), ends[0], ends[1]
