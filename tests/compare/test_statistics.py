"""Every statistic against scipy's own, applied to each arrangement in turn."""

import itertools

import numpy as np
import pytest
from scipy import optimize, stats

from cedtool.compare import permutation


def drawn(sizes):
    rng = np.random.default_rng(1)
    return [rng.normal(1.5 * at, 1 + at, size) for at, size in enumerate(sizes)]


def found_in(groups, paired):
    found = permutation.tested([one[None] for one in groups], paired, 0)
    return permutation.Tested(*(own[0] for own in found))


def shift_at(distribution, value, tail, least=-30):
    if distribution(least).cdf(value) < tail:
        return 0
    return optimize.brentq(lambda shift: distribution(shift).cdf(value) - tail, least, 300)


@pytest.mark.parametrize("sizes", [(5, 5), (3, 6), (2, 3, 3)])
def test_p_between_groups_is_that_of_alexander_and_govern(sizes):
    expected = stats.permutation_test(
        drawn(sizes),
        lambda *groups, axis: stats.alexandergovern(*groups, axis=axis).statistic.round(9),
        n_resamples=np.inf,
        alternative="greater",
    )
    assert found_in(drawn(sizes), False).p_value == pytest.approx(expected.pvalue)


def test_p_of_two_conditions_is_that_of_the_paired_t():
    first, second = drawn((8, 8))
    expected = stats.ttest_rel(first, second)
    flips = np.array(list(itertools.product((1, -1), repeat=8)))
    others = stats.ttest_1samp(flips * (second - first), 0, axis=1).pvalue
    assert found_in([first, second], True).p_value == np.mean(others <= expected.pvalue + 1e-12)


def repeated_anova(table):
    """F and Greenhouse and Geisser's epsilon of subjects x conditions, as in the textbooks."""
    subjects, count = table.shape
    own = table - table.mean(axis=1, keepdims=True)
    f = stats.f_oneway(*own.T).statistic * (count - 1) / count
    roots = np.linalg.eigvalsh(np.cov(own.T))
    return (
        f,
        (count - 1, (count - 1) * (subjects - 1)),
        roots.sum() ** 2 / (roots @ roots) / (count - 1),
    )


@pytest.mark.parametrize("rise", [0, 9])
def test_p_of_three_conditions_is_the_larger_of_the_permuted_and_the_corrected_f(rise):
    table = np.transpose(drawn((4, 4, 4))) + rise * np.arange(3)
    orders = itertools.product(*map(itertools.permutations, table[1:]))
    others = np.array([repeated_anova(np.array([table[0], *rest]))[0] for rest in orders])
    f, freedoms, epsilon = repeated_anova(table)
    permuted, corrected = (
        np.mean(others >= f - 1e-9),
        stats.f.sf(f, *np.multiply(freedoms, epsilon)),
    )
    assert (permuted > corrected) == bool(rise)
    assert found_in(list(table.T), True).p_value == pytest.approx(max(permuted, corrected))


@pytest.mark.parametrize(("sizes", "paired"), [((4, 7), False), ((6, 6), True)])
def test_g_and_its_interval_have_the_same_correction(sizes, paired):
    first, second = drawn(sizes)
    test = (stats.ttest_rel if paired else stats.ttest_ind)(second, first)
    unit = (1 - 3 / (4 * test.df - 1)) * np.sqrt(1 / sizes[0] + (not paired) / sizes[1])
    ends = [
        shift_at(lambda shift: stats.nct(test.df, shift), test.statistic, tail, least=-3)
        for tail in (0.975, 0.025)
    ]
    expected = unit * np.array([test.statistic, *ends])
    assert found_in([first, second], paired)[:3] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("paired", [False, True])
def test_partial_eta_squared_and_its_interval(paired):
    groups = drawn((5, 5, 5))
    f, (upper, lower) = stats.f_oneway(*groups).statistic, (2, 12)
    if paired:
        f, (upper, lower), _ = repeated_anova(np.transpose(groups))
    ends = [
        shift_at(lambda shift: stats.ncf(upper, lower, shift), f, tail, least=1e-9)
        for tail in (0.975, 0.025)
    ]
    expected = [f * upper / (f * upper + lower), *(end / (end + upper + lower + 1) for end in ends)]
    assert found_in(groups, paired)[:3] == pytest.approx(expected, abs=1e-5)


def test_q_leaves_out_the_tests_that_were_not_made():
    q_values = permutation.false_discovery_rates(np.array([0.01, np.nan, 0.04, 0.5]))
    assert q_values == pytest.approx([0.03, np.nan, 0.06, 0.5], nan_ok=True)


@pytest.mark.parametrize(
    ("sizes", "paired"), [((5, 12, 12), False), ((5, 12), False), ((8, 8, 8, 8), True)]
)
def test_a_group_that_varies_more_is_no_difference(sizes, paired, monkeypatch):
    monkeypatch.setattr(permutation, "RESAMPLES", 199)
    rng = np.random.default_rng(0)
    groups = [rng.normal(size=(1500, size)) for size in sizes]
    groups[0] *= 3
    assert np.mean(permutation.tested(groups, paired, 0).p_value <= 0.05) < 0.075
