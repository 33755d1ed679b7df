"""`synchrony` with its default method."""

import io
import json
from itertools import islice

import numpy as np
import pandas as pd
import pytest

from benchmarks import synchrony_pairs as simulated
from benchmarks.synchrony_pairs import body, energy, fidget, following, sharing, smooth
from cedtool import api
from cedtool.core.errors import InputError, UsageError
from cedtool.synchrony import partners
from cedtool.synchrony.pair_tables import picture, study_verdict


def row_of(pair, **options):
    people = dict(zip("ab", pair, strict=True))
    table = api.synchrony(people, **{"fps": 25, "max_lag": "5s"} | options)
    table.attrs.clear()  # pandas would copy the whole provenance
    return table.iloc[0]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("lag", [-120, -10, 0, 3, 40])
@pytest.mark.parametrize("one", [fidget, energy])
def test_the_lag_and_the_leader(rng, one, lag):
    found = row_of(following(one, 0.3, lag)(rng))
    assert found["p_value"] == 0.001 and found["effect_size"] > 5
    assert found["lag_s"] == pytest.approx(lag / 25, abs=0.05)
    assert found["leader"] == "ba"[lag > 0] if lag else pd.isna(found["leader"])
    assert found["correlation"] > 0.1 and found["synchrony"] > 2 * found["chance"]


def test_synchrony_grows_with_the_coupling_and_ignores_gain(rng):
    first, own = fidget(rng), fidget(rng)
    values = [
        row_of([first, own + gain * np.roll(first, 9)])["synchrony"] for gain in (0, 0.3, 1, 30)
    ]
    assert values == sorted(values) and values[0] < 0.12 and 0.85 < values[-1] <= 1
    other_units = row_of([1e6 * first + 5, 1e-6 * (own + np.roll(first, 9))])
    assert other_units["synchrony"] == pytest.approx(values[2], abs=1e-3)


@pytest.mark.parametrize("kind", [name for name in simulated.UNRELATED if "channels" not in name])
def test_unrelated_people_rarely_pass(rng, kind):
    """At a true rate of 5%, one seed in 250 gives more than 4 of 20."""
    pairs = (simulated.UNRELATED[kind](rng) for _ in range(20))
    at_chance = (pair for pair in pairs if not row_of(pair, surrogates=199)["p_value"] <= 0.05)
    assert len(list(islice(at_chance, 16))) == 16  # then the others cannot change the verdict


@pytest.mark.parametrize("make", [lambda rng: fidget(rng)[:3000], lambda rng: body(rng, 3, 3000)])
def test_p_values_by_chance_are_spread_evenly(rng, make):
    p_values = np.array(
        [row_of([make(rng), make(rng)], max_lag="1s", surrogates=199)["p_value"] for _ in range(60)]
    )
    assert 0.42 < p_values.mean() < 0.65 and np.mean(p_values <= 0.05) <= 0.12


@pytest.mark.parametrize("fault", simulated.CAMERA_FAULTS.values())
@pytest.mark.parametrize("lag", [0, 12])
def test_a_camera_fault_hides_no_synchrony(rng, fault, lag):
    found = row_of(sharing(following(energy, 0.4, lag), fault, np.add)(rng))
    assert found["p_value"] <= 0.005 and abs(found["lag_frames"] - lag) <= 3


def test_freezes_and_phases_hide_no_synchrony(rng):
    coupled = following(simulated.drift, 0.3, 12)
    protocol = sharing(coupled, lambda rng: simulated.switches(rng, 20), np.add)
    for found in map(row_of, (simulated.freezing(coupled)(rng), protocol(rng))):
        assert (found["p_value"], found["lag_frames"], found["leader"]) == (0.001, 12, "a")


def test_pauses_that_follow_each_other_are_no_freeze(rng):
    speaks = smooth(rng, 15) > -1
    found = row_of([np.roll(speaks, lag) * rng.lognormal(size=len(speaks)) for lag in (0, 20)])
    assert (found["p_value"], found["lag_frames"]) == (0.001, 20)
    states = (smooth(rng, 30) > 0).astype(float)
    assert row_of([states, states])["p_value"] == 0.001


def test_flicker_counts_if_it_is_not_removed(rng):
    pair = simulated.UNRELATED["flicker in every frame"](rng)
    assert row_of(pair)["p_value"] > 0.05
    fooled = row_of(pair, flicker="0f")
    assert (fooled["p_value"], fooled["lag_s"]) == (0.001, 0)


@pytest.mark.parametrize(
    "course", [np.geomspace(1, 7, 15_000), 1 + 3 * (np.arange(15_000) // 2000 % 2)]
)
def test_a_shared_course_hides_no_synchrony(rng, course):
    found = row_of([course * own for own in following(fidget, 0.25, 20)(rng)])
    assert found["p_value"] == 0.001 and abs(found["lag_frames"] - 20) <= 1


def test_many_channels(rng):
    first, second = (rng.normal(size=(4000, 12)).cumsum(axis=0) for _ in "ab")
    second[:, 7] -= np.roll(first[:, 7], 15)
    names = [f"joint_{number}" for number in range(12)]
    tables = pd.DataFrame(first, columns=names), pd.DataFrame(second, columns=names)
    found = row_of([tables[0], tables[1][names[::-1]]])
    assert (found["signals"], found["lag_frames"], found["p_value"]) == ("joint_7", 15, 0.001)
    assert found["correlation"] < -0.3


def test_people_measured_in_different_ways(rng):
    shared = smooth(rng, 5, 5000)
    first = pd.DataFrame(body(rng, 6, 5000) + 2 * shared[:, None]).add_prefix("arm")
    second = pd.DataFrame(body(rng, 4, 5000) - 2 * np.roll(shared, -8)[:, None]).add_prefix("face")
    found = row_of([first, second])
    assert (found["leader"], found["lag_frames"], found["p_value"]) == ("b", -8, 0.001)


def test_bursts_at_the_same_time_with_other_waveforms(rng):
    lively = np.exp(smooth(rng, 10, 6000))
    found = row_of([np.roll(lively, lag) * rng.normal(size=6000) for lag in (0, 25)])
    assert found["signals"] == "movement" and abs(found["lag_frames"] - 25) <= 3


def test_gaps_and_exclusions_are_not_seen(rng, tmp_path):
    first, second = fidget(rng), fidget(rng)
    second[3000:6000] = np.roll(first, 10)[3000:6000]
    assert row_of([first, second], profile=tmp_path / "all.csv")["p_value"] == 0.001
    profile = pd.read_csv(tmp_path / "all.csv")
    top = profile.loc[profile["strength"].idxmax()]
    assert 120 < top["time_s"] < 240 and abs(top["lag_s"] - 0.4) < 0.1
    skip = pd.DataFrame({"recording": ["b"], "label": "x", "start_frame": 3000, "end_frame": 6000})
    excluded = row_of([first, second], exclude=skip, profile=tmp_path / "rest.csv")
    second[3000:6000] = np.nan
    assert excluded.equals(row_of([first, second])) and excluded["p_value"] > 0.05
    rest = pd.read_csv(tmp_path / "rest.csv").set_index("time_s")["strength"].isna()
    assert rest.loc[130:230].all() and not rest.loc[260:].any()


def test_the_stored_picture_is_the_profile(rng, tmp_path):
    pair = dict(zip("ab", following(fidget, 0.5, 10)(rng), strict=True))
    found = api.synchrony(pair, fps=25, max_lag="2s", profile=tmp_path / "p.parquet")
    (entry,) = json.loads(json.dumps(found.attrs["cedtool"], allow_nan=False))["pairs"]
    table = pd.read_parquet(tmp_path / "p.parquet").pivot(
        index="time_s", columns="lag_s", values="strength"
    )
    np.testing.assert_allclose(picture(entry), table, atol=0.005)
    np.testing.assert_allclose(np.convolve(entry["edges"], [0.5, 0.5], "valid"), table.index)
    np.testing.assert_allclose(table.mean(), entry["overall"], atol=0.03)


def test_rates_and_starts_meet_on_one_clock(rng):
    first, second = following(fidget, 0.5, 20)(rng)
    slow, fast = np.arange(15_000) / 25, np.arange(100, 590, 1 / 60)
    tables = [
        pd.DataFrame({"time_s": slow, "value": first}),
        pd.DataFrame({"time_s": fast, "value": np.interp(fast, slow, second)}),
    ]
    found = row_of(tables, fps=None)
    assert found["lag_s"] == pytest.approx(0.8, abs=0.05) and found["shared_s"] == 490


def test_with_no_rate_and_at_lag_0(rng):
    pair = following(fidget, 0.5, 6)(rng)
    found = row_of(pair, fps=None, max_lag="20f")
    assert found["lag_frames"] == 6 and np.isnan(found["lag_s"])
    assert row_of(following(fidget, 0.5, 0)(rng), max_lag="0f")["p_value"] == 0.001


@pytest.mark.parametrize("fps", [1, 120, 1000])
def test_a_follower_at_any_rate(rng, fps):
    found = row_of(following(fidget, 0.4, 8)(rng), fps=fps, max_lag="30f")
    assert (found["lag_frames"], found["p_value"]) == (8, 0.001)


def test_a_group_has_a_row_for_each_pair_as_if_alone(rng):
    people = dict(zip("ab", following(fidget, 0.4, 10)(rng), strict=True)) | {
        "c": fidget(rng)[:9000]
    }
    found = api.synchrony(people, fps=25, max_lag="2s", jobs=2)
    assert (found["first"] + found["second"]).tolist() == ["ab", "ac", "bc"]
    assert (found["p_value"] <= 0.05).tolist() == [True, False, False]
    alone = row_of([people["b"], people["c"]], max_lag="2s", jobs=1)
    assert alone.iloc[3:].equals(found.iloc[2, 3:])


def study(rng, gain, sessions=8):
    """All sessions follow one protocol, which changes too often to be removed."""
    protocol = smooth(rng, 60, 4000)
    pairs = [following(lambda rng: smooth(rng, 6, 4000), gain, 10)(rng) for _ in range(sessions)]
    return {
        f"s{at}": pd.DataFrame({"mother": one + protocol, "infant": other + protocol})[
            : 4000 - 50 * at
        ]
        for at, (one, other) in enumerate(pairs)
    }


def test_false_partners_see_through_a_protocol(rng, tmp_path):
    options = {"each_column": True, "fps": 25, "max_lag": "2s", "summary": tmp_path / "s.csv"}
    apart = api.synchrony(study(rng, 0), **options)
    assert (apart["p_value"] <= 0.05).mean() > 0.5
    assert pd.read_csv(tmp_path / "s.csv")["p_value"].item() > 0.05
    together = api.synchrony(study(rng, 0.6), **options)
    assert together["session"].tolist() == [f"s{at}" for at in range(8)]
    assert set(together["partner_p_value"]) == {1 / 15} == set(together["lowest_partner_p_value"])
    assert "partner p can be below 0.0667" in study_verdict(together.attrs["cedtool"]["studies"][0])
    (summary,) = pd.read_csv(tmp_path / "s.csv").to_dict("records")
    assert (summary["first"], summary["false_pairs"], summary["auc"]) == ("mother", 56, 1)
    assert summary["p_value"] < 0.001 and summary["synchrony"] > summary["false_synchrony"]
    design = pd.DataFrame({"recording": together["session"], "group": ["x", "y"] * 4})
    assert "synchrony" in set(api.compare(together, design=design, by="group")["measure"])


def test_the_study_test_allows_for_people_who_score_high_with_anyone(rng):
    def p_value():
        pools = partners.pools_of(25, rng)
        assert sorted(np.concatenate(pools)) == list(range(25)) and len(pools) == 2
        tables = [rng.normal(size=(len(own),) * 2) + 3 * rng.normal(size=len(own)) for own in pools]
        return partners.study_test(tables, rng).p_value

    p_values = np.array([p_value() for _ in range(100)])
    assert abs(p_values.mean() - 0.5) < 0.09 and np.mean(p_values <= 0.05) <= 0.11


def test_someone_who_never_moves_spoils_only_their_own_pair(rng, caplog):
    sessions = study(rng, 0.6, 3)
    sessions["s1"]["infant"] = 0.0
    found = api.synchrony(sessions, each_column=True, fps=25, max_lag="2s")
    assert found["p_value"].isna().tolist() == [False, True, False] and "s1:infant" in caplog.text
    assert found.attrs["cedtool"]["studies"][0]["true_pairs"] == 2


def test_files_of_earlier_stages(samples, tmp_path):
    files = [samples / "leader.csv", samples / "follower.csv"]
    direct = api.synchrony(files, max_lag="2s")
    assert direct.equals(api.synchrony(api.extract(files), max_lag="2s"))
    words = api.synchrony(api.quantize(files, words=8).words, max_lag="2s")
    assert direct["lag_s"].item() == 0.8 and words["lag_s"].item() == pytest.approx(0.8, abs=0.13)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"max_lag": "5m"}, InputError, "share only .* smaller `max_lag`"),
        ({"window": "1h"}, InputError, "`window`"),
        ({"window": "1f"}, UsageError, "at least 3 frames"),
        ({"smooth": "1s"}, UsageError, "no effect"),
        ({"method": "windowed", "flicker": "1f"}, UsageError, "no effect"),
        ({"flicker": "1m"}, UsageError, "brief noise"),
        ({"trend": "0s"}, UsageError, "nothing to measure"),
        ({"summary": "-"}, UsageError, "two sessions"),
    ],
)
def test_mistakes(rng, options, error, message):
    with pytest.raises(error, match=message):
        row_of([fidget(rng), fidget(rng)], **options)


def test_the_command(cedtool, samples):
    done = cedtool("synchrony", samples / "leader.csv", samples / "follower.csv", "--max-lag", "2s")
    assert "more than chance (p = 0.001). leader led by 0.8s." in done.stderr
    assert pd.read_csv(io.StringIO(done.stdout))["leader"].tolist() == ["leader"]


def test_the_therapy_sessions_are_above_false_partners(shared):
    files = sorted((shared / "real" / "mea").glob("*/*.txt"))
    found = api.synchrony(files, each_column=True, fps=25, max_lag="5s")
    assert found.attrs["cedtool"]["studies"][0]["p_value"] < 0.002
