import json

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.core.errors import InputError, UsageError
from cedtool.synchrony.coverage import Shares
from cedtool.synchrony.surroundings import Lag


def energy(rng, frames):
    """Bursts of motion between rests."""
    slow, fast = (np.convolve(rng.normal(size=frames), np.hanning(n), "same") for n in (80, 12))
    return np.maximum(slow, 0) * np.abs(fast) * rng.lognormal(0, 0.1, frames)


def echoing(seed, lag, frames=2500):
    rng = np.random.default_rng(seed)
    first, second = energy(rng, frames), energy(rng, frames)
    second[600 + lag : 1200 + lag] = first[600:1200] * rng.lognormal(0, 0.1, 600)
    return pd.DataFrame({"pat": first, "th": 20 * second})


@pytest.fixture(scope="module")
def pair(samples):
    return {name: pd.read_csv(samples / f"{name}.csv") for name in ("leader", "follower")}


def test_the_sample_follower_follows(pair):
    matches = api.discover_sd(pair, max_lag="2s", top=4, surrogates=39)
    true = matches[matches["match"] <= 3]
    np.testing.assert_allclose(true["lag_s"], [0, 0.8] * 3, atol=0.13)
    assert set(true["leader"]) == {"leader"}
    assert true["p_value"].max() <= 0.05 < matches["p_value"].iloc[-1]
    (session,) = json.loads(json.dumps(matches.attrs["cedtool"]["sessions"], allow_nan=False))
    assert (session["null"], len(session["surrogate_scores"])) == ("shifts", 39)
    assert session["pairs"][0]["leader"] == "leader"
    untested = api.discover_sd(pair, max_lag="2s", top=4, jobs=1)
    untested.loc[untested["match"] == 4, "leader"] = None  # what may be chance has no leader
    pd.testing.assert_frame_equal(untested, matches[untested.columns])


@pytest.mark.parametrize("lag", [-30, 0, 17])
def test_one_channel_each_at_different_gains(lag):
    best = api.discover_sd(echoing(1, lag), each_column=True, fps=25, max_lag="2s", top=1).iloc[1]
    assert abs(best["lag_frames"] - lag) <= 1 and 550 < best["start_frame"] < 1200
    if lag:
        assert best["leader"] == ("input1:pat" if lag > 0 else "input1:th")


def test_a_moments_lag_aligns_its_own_segments():
    """Someone who follows by 4 s for a while does not lead the moments at other lags."""
    found = api.discover_sd(echoing(3, 100), each_column=True, fps=25, max_lag="5s", top=30)
    first, second = (found[row::2].reset_index() for row in (0, 1))
    assert (first["start_frame"] + second["lag_frames"] < second["end_frame"]).all()
    assert (first["end_frame"] + second["lag_frames"] > second["start_frame"]).all()
    assert set(first["leader"].dropna()) == {"input1:pat", "input1:th"}


@pytest.mark.parametrize(
    ("first", "second", "lead_z", "of_session", "lead"),
    [
        (0.53, 0.47, 3.0, Lag(9, 5, 12), 0),
        (0.8, 0.2, 1.5, None, 0),
        (0.8, 0.2, 1.5, Lag(2, -1, 5), 0),
        (0.8, 0.2, 1.5, Lag(-9, -12, -5), 0),
        (0.8, 0.2, 1.5, Lag(9, 5, 12), 1),
        (0.2, 0.8, -3.0, None, -1),
    ],
)
def test_a_pair_has_a_leader_only_if_the_lead_is_clear(first, second, lead_z, of_session, lead):
    assert Shares(0.3, first, second, 0, lead_z).clear_lead(of_session) == lead


def bursts(rng, frames, length, count):
    """Three channels of 0, with a different movement at each of `count` places."""
    values = np.zeros((frames, 3))
    for start in np.linspace(200, frames - 300, count).astype(int) + rng.integers(-60, 60, count):
        cycles = np.arange(length)[:, None] / rng.uniform(8, 20, 3) + rng.random(3)
        posture = rng.choice([-1, 1], 3) * rng.uniform(2, 6, 3)
        values[start : start + length] = posture + 4 * np.sin(2 * np.pi * cycles)
    return values


@pytest.mark.parametrize("lags", [(10, 10), (-22, -22), (12, -15)])
def test_the_lag_is_that_of_the_movement_and_not_of_the_starts(lags):
    rng = np.random.default_rng(0)
    first = bursts(rng, 3000, 10, 12)
    second = np.vstack(
        [np.roll(half, lag, axis=0) for half, lag in zip(np.split(first, 2), lags, strict=True)]
    )
    pair = [own + rng.normal(size=own.shape) for own in (first, second)]
    matches = api.discover_sd(pair, fps=25, max_lag="1s", top=8)
    expected = np.where(matches["start_frame"][::2] < 1500, *lags)
    np.testing.assert_allclose(matches["lag_frames"][1::2], expected, atol=1)
    assert np.abs(np.diff(matches["start_frame"])[::2] - expected).max() > 5


@pytest.mark.parametrize("gain", [np.linspace(1, 5, 2400), np.repeat([1, 3, 1, 1], 600)])
def test_a_shared_trend_is_no_synchrony_and_hides_none(gain):
    rng, options = np.random.default_rng(0), {"min_length": "50f", "max_length": "100f", "top": 1}

    def best(shared):
        pair = [gain[:, None] * (shared + rng.normal(size=(2400, 3))) for _ in "ab"]
        return api.discover_sd(pair, max_lag="25f", surrogates=19, **options).iloc[0]

    for apart in (best(0), best(0), best(0)):
        assert apart["p_value"] > 0.2 and apart["tested_score"] < apart["score"] / 2
    assert best(bursts(rng, 2400, 75, 6))["p_value"] == 0.05


def test_no_one_leads_at_lag_0(pair):
    matches = api.discover_sd(pair, max_lag="0f", top=2)
    assert matches["leader"].isna().all() and not matches["lag_s"].any()


def test_the_chain_gives_the_same_rows(tmp_path):
    echoing(2, 9).to_csv(tmp_path / "s.csv", index=False)
    reading, search = {"each_column": True, "fps": 25}, {"max_lag": "1s", "top": 2}
    direct = api.discover_sd(tmp_path / "s.csv", **reading, **search)
    api.quantize(tmp_path / "s.csv", output=tmp_path / "q", **reading)
    chained = api.discover_sd(sorted((tmp_path / "q").glob("*.parquet")), **search)
    saved = api.discover_sd(tmp_path / "s.csv", codebook=tmp_path / "q", **reading, **search)
    pd.testing.assert_frame_equal(direct, chained)
    pd.testing.assert_frame_equal(direct, saved)


def test_rates_and_starts_meet_on_one_clock(pair):
    times = np.arange(10, 72, 1 / 60)
    old = pair["follower"]
    fast = pd.DataFrame({name: np.interp(times, old["time_s"], old[name]) for name in old})
    inputs = {"leader": pair["leader"], "follower": fast}
    matches = api.discover_sd(inputs, max_lag="2s", top=2)
    own = matches[matches["recording"] == "follower"]
    np.testing.assert_allclose(own["lag_s"], 0.8, atol=0.13)
    np.testing.assert_allclose(own["start_s"], times[own["start_frame"]], atol=1e-6)
    start, end = own[["start_frame", "end_frame"]].iloc[0]
    exclude = pd.DataFrame(
        {"recording": ["follower"], "label": "x", "start_frame": start, "end_frame": end}
    )
    rest = api.discover_sd(inputs, max_lag="2s", top=3, exclude=exclude).iloc[1::2]
    assert ((rest["end_frame"] <= start) | (rest["start_frame"] >= end)).all()


def test_recordings_that_share_no_time(pair):
    late = pair | {"follower": pair["follower"].eval("time_s = time_s + 1000")}
    with pytest.raises(InputError, match=r"leader \(from 0s.*share no time.*`same_start`"):
        api.discover_sd(late, max_lag="2s")
    best = api.discover_sd(late, max_lag="2s", same_start=True, top=1).iloc[1]
    assert best["lag_s"] == pytest.approx(0.8, abs=0.13) and best["start_s"] > 1000


def test_a_study_in_any_layout(tmp_path):
    tables = {f"s{seed}": echoing(seed, 10, 1300 + 100 * seed) for seed in range(3)}
    for name, table in tables.items():
        (tmp_path / name).mkdir()
        for role in table:
            table[[role]].set_axis(["value"], axis=1).to_csv(
                tmp_path / name / f"{name}_{role}.csv", index=False
            )
    tables["s1"] = tables["s1"][["th", "pat"]]
    files = sorted(tmp_path.glob("*/*.csv"))
    options = {"fps": 25, "max_lag": "1s", "top": 1, "surrogates": 9, "null": "partners"}
    results = [
        api.discover_sd(tables, each_column=True, summary=tmp_path / "pairs.csv", **options),
        api.discover_sd(files, sessions="folder", jobs=1, **options),
        api.discover_sd(files, sessions=2, jobs=3, **options),
    ]
    for result in results:
        assert result["recording"].str[3:].tolist() == ["pat", "th"] * 3
        np.testing.assert_allclose(result["lag_frames"], [0, 10] * 3, atol=3)
        np.testing.assert_allclose(result["score"], results[0]["score"])
        assert set(result["p_value"]) == {1 / 5}
    summary = pd.read_csv(tmp_path / "pairs.csv")
    assert (summary["first_leads_share"] > 0.75).all()
    assert summary["leader"].isna().all()  # three sessions cannot rule out chance
    assert results[0].attrs["cedtool"]["sessions"][0]["lowest_p_value"] == 1 / 5
    assert (summary["synchrony_share"] > summary["chance_share"]).all()
    with pytest.raises(InputError, match="has 1 of 2 recordings"):
        api.discover_sd(files[:-1], sessions=2, **options)


def test_a_third_who_takes_no_part(pair):
    inputs = {"other": pair["leader"].shift(300).bfill().assign(time_s=pair["leader"]["time_s"])}
    inputs |= pair
    some = api.discover_sd(inputs, max_lag="1s", min_recordings=2)
    assert not some["exact"].any() and some.attrs["cedtool"]["finished"]
    assert some["recordings"].is_monotonic_decreasing
    assert some.groupby("match")["lag_frames"].agg(np.ptp).max() <= 25
    each = api.discover_sd(inputs, max_lag="1s", all_pairs=True, top=1)
    alone = api.discover_sd(pair, max_lag="1s", top=1)
    assert each["score"].tolist()[4:] == alone["score"].tolist()


def test_time_running_out_drops_surrogates(pair):
    matches = api.discover_sd(pair, max_lag="2s", surrogates=999, time_limit="1ms")
    provenance = matches.attrs["cedtool"]
    assert not provenance["finished"] and len(provenance["sessions"][0]["surrogate_scores"]) < 999


def test_no_match_at_all(pair):
    matches = api.discover_sd(pair, max_lag="1s", threshold=0, surrogates=3)
    assert matches.empty and "p_value" in matches
    assert matches.attrs["cedtool"]["sessions"][0]["pairs"][0]["synchrony_share"] == 0


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"max_lag": "5"}, UsageError, "no unit"),
        ({"surrogates": -1}, UsageError, "out of range"),
        ({"null": "shifts"}, UsageError, "without `surrogates`"),
        ({"surrogates": 9, "null": "partners"}, InputError, "at least 2 sessions"),
        ({"sessions": "day"}, UsageError, "`sessions`"),
        ({"min_recordings": 3}, UsageError, "more than the 2"),
        ({"min_recordings": 2, "surrogates": 9}, UsageError, "only the exact search"),
        ({"describe": "shape"}, InputError, "one channel"),
        ({"min_length": "5m"}, InputError, "`min_length`"),
    ],
)
def test_mistakes(pair, options, error, message):
    with pytest.raises(error, match=message):
        api.discover_sd(pair, **{"max_lag": "1s"} | options)


def test_one_recording_is_no_synchrony(pair):
    with pytest.raises(InputError, match="`each_column`"):
        api.discover_sd(pair["leader"], max_lag="1s")
