"""What a run says about its matches: p-values, stillness, and limits that allow none."""

import logging
import re

import numpy as np
import pandas as pd
import pytest

from benchmarks.event_chance import OF_THE_NULL
from cedtool import api

LIMITS = {"min_length": "60f", "max_length": "240f"}


def test_noise_seldom_passes():
    rng = np.random.default_rng(0)
    passed = [
        api.discover_ced([noise(rng, (1200, columns)) for _ in range(count)], fps=25)[
            "above_chance"
        ].any()
        for noise in OF_THE_NULL.values()
        for columns, count in ((1, 2), (3, 1), (3, 2), (10, 2))
    ]
    assert sum(passed) <= 2


def test_the_peaks_of_skewed_noise_seldom_pass():
    rng, drift = np.random.default_rng(0), OF_THE_NULL["AR(1), 0.9"]
    pairs = ([np.exp(0.44 * drift(rng, (1500, 4))) for _ in range(2)] for _ in range(40))
    assert sum(api.discover_ced(one, fps=25, top=1)["above_chance"].any() for one in pairs) <= 2


@pytest.mark.parametrize("name", ["white", "smoothed over 20 frames"])
@pytest.mark.parametrize("columns", [1, 3])
def test_a_real_match_takes_no_noise_along(name, columns):
    rng = np.random.default_rng(0)
    pair = [OF_THE_NULL[name](rng, (3000, columns)) for _ in range(2)]
    for values, start in zip(pair, (700, 1900), strict=True):
        values /= values.std()
        values[start : start + 120] += 8 + 6 * np.sin(
            np.arange(120)[:, None] / (2 + np.arange(columns))
        )
    matches = api.discover_ced(pair, **LIMITS)
    assert np.abs(matches["start_frame"][:2] - [700, 1900]).max() < 20
    assert matches["above_chance"].tolist() == [True] * 2 + [False] * 18
    assert matches["above_chance"].equals(matches["p_value"] <= 0.05)


def test_just_the_shared_actions_of_two_actors_pass(samples):
    matches = api.discover_ced([samples / "actor1.bvh", samples / "actor2.bvh"])
    assert matches["above_chance"].tolist() == [True] * 4 + [False] * 16
    assert api.evaluate_overlap(matches, samples / "labels.csv", top=2)["ap"] == 1


def test_long_rests_are_counted_and_neither_lead_nor_pass(samples, caplog):
    rng, study = np.random.default_rng(0), {}
    for name in ("take1", "take2"):
        take = pd.read_csv(samples / f"{name}.csv").to_numpy()[:, 1:]
        rest = take[10] + rng.normal(0, 3, (3 * len(take), take.shape[1]))
        study[name] = np.vstack([take, rest])
    with caplog.at_level(logging.INFO):
        matches = api.discover_ced(study, fps=25, top=30)
    frames = matches["recording"].map({name: len(one) // 4 for name, one in study.items()})
    is_rest = matches["start_frame"] >= frames
    assert is_rest.any() and not is_rest[:10].any() and not matches["above_chance"][is_rest].any()
    assert all(0.75 <= share <= 0.85 for share in matches.attrs["cedtool"]["still_share"].values())
    assert re.search(r"still: \d\d% of take", caplog.text)


@pytest.mark.parametrize("boundaries", [None, "any"])
@pytest.mark.parametrize(("option", "value"), [("threshold", 1e-6), ("min_score", 50)])
def test_a_limit_that_allows_no_match_is_named_with_one_that_would(
    samples, caplog, option, value, boundaries
):
    def count(limit):
        takes = [samples / "take1.csv", samples / "take2.csv"]
        return len(
            api.discover_ced(takes, boundaries=boundaries, step="10f", top=1, **{option: limit})
        )

    assert not count(value)
    nearest = float(re.search(rf"{option[-5:]} \S+ allows no match; (\S+) would", caplog.text)[1])
    assert count(nearest) and not count(nearest * (0.98 if option == "threshold" else 1.02))


def test_a_query_names_its_nearest_threshold_too(samples, caplog):
    asked = {"query": samples / "take1.csv", "start": "11s", "end": "19s", "step": "10f"}
    assert api.discover_vs(**asked, threshold=1e-6).empty
    nearest = float(re.search(r"allows no match; (\S+) would", caplog.text)[1])
    assert len(api.discover_vs(**asked, threshold=nearest))


def test_synchrony_names_its_nearest_threshold_too(samples, caplog):
    pair = [samples / "leader.csv", samples / "follower.csv"]
    assert api.discover_sd(pair, max_lag="1s", step="10f", threshold=1e-6).empty
    nearest = float(re.search(r"allows no match; (\S+) would", caplog.text)[1])
    assert len(api.discover_sd(pair, max_lag="1s", step="10f", threshold=nearest))
