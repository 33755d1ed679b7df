import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cedtool import api
from cedtool.compare import permutation
from cedtool.core.errors import InputError

FRAMES = 6000


def result(lengths, frames=None):
    """Recording r0, r1 ... alternates `walk` of its length with `rest` of 100 frames, ten times."""
    rows = [
        (f"r{number}", label, 500 * turn + start, 500 * turn + end)
        for number, length in enumerate(lengths)
        for turn in range(10)
        for label, start, end in (("walk", 50, 50 + length), ("rest", 400, 500))
    ]
    table = pd.DataFrame(rows, columns=["recording", "label", "start_frame", "end_frame"])
    entry = {"fps": 25.0, "start_s": 0.0, "origin": None}
    frames = frames or [FRAMES] * len(lengths)
    entries = [entry | {"name": f"r{number}", "frames": own} for number, own in enumerate(frames)]
    table.attrs["cedtool"] = {"recordings": entries, "unobserved": {}}
    return table


def design(groups, **more):
    names = [f"r{number}" for number in range(len(groups))]
    return pd.DataFrame({"recording": names, "group": list(groups), **more})


def row(table, label, measure):
    return table.set_index(["label", "measure"]).loc[label, measure]


LENGTHS = [100, 120, 90, 110, 105, 200, 230, 190, 260, 115]


def test_each_measure_has_its_means_and_an_exact_p_value():
    table = api.compare(result(LENGTHS), design=design("aaaaabbbbb"), by="group")
    share, values = row(table, "walk", "share"), 10 * np.array(LENGTHS) / FRAMES
    assert [share["mean_a"], share["mean_b"]] == pytest.approx(
        [values[:5].mean(), values[5:].mean()]
    )
    sizes = [
        abs(stats.ttest_ind(values[list(own)], np.delete(values, own), equal_var=False).statistic)
        for own in itertools.combinations(range(10), 5)
    ]
    assert share["p_value"] == pytest.approx(np.mean(np.array(sizes) >= sizes[0] - 1e-9))
    assert share["q_value"] == pytest.approx(2 * share["p_value"])
    assert 0 < share["effect_low"] < share["effect_size"] < share["effect_high"]
    assert row(table, "walk", "rate")[["mean_a", "p_value"]].tolist() == [2.5, 1]
    assert row(table, "walk", "duration")["mean_a"] == pytest.approx(4.2)
    assert row(table, "rest", "latency")["mean_b"] == 16
    assert row(table, "walk > rest", "transition")["mean_a"] == 1


def test_longer_recordings_and_gaps_make_no_difference_by_themselves():
    table = result([100] * 8, frames=[FRAMES] * 4 + [2 * FRAMES] * 4)
    table.attrs["cedtool"]["unobserved"] = {f"r{n}": [[FRAMES, 2 * FRAMES]] for n in range(4, 8)}
    assert (api.compare(table, design=design("aaaabbbb"), by="group")["p_value"] == 1).all()


def test_within_subjects_finds_what_their_differences_hide():
    before = [50, 100, 150, 200, 250, 300]
    table = result(before + [one + 10 + number for number, one in enumerate(before)])
    plan = design("a" * 6 + "b" * 6, animal=list("uvwxyz") * 2)
    apart, paired = (
        api.compare(table, design=plan, by="group", within=w) for w in (None, "Animal")
    )
    assert row(apart, "walk", "share")["p_value"] > 0.5
    assert row(paired, "walk", "share")["p_value"] == pytest.approx(2 / 2**6)


def test_recordings_of_one_subject_and_individuals_of_one_file_are_one_unit():
    table, plan = result(LENGTHS[1:-1]), design("aaaabbbb", animal=list("uuvvwwxx"))
    nested = api.compare(table, design=plan, by="group", within="animal")
    assert row(nested, "walk", "share")[["n_a", "p_value"]].tolist() == pytest.approx([2, 1 / 3])
    names = {f"r{n}": f"r{n // 2}:{n % 2}" for n in range(8)}
    table["recording"] = table["recording"].map(names)
    for entry in table.attrs["cedtool"]["recordings"]:
        entry["name"] = names[entry["name"]]
    assert api.compare(table, design=design("aabb"), by="group").equals(nested)


@pytest.mark.parametrize(("sizes", "paired"), [((4, 9), False), ((4, 4, 4), False), ((7, 7), True)])
def test_skewed_values_without_an_effect_reach_005_one_time_in_twenty(sizes, paired, monkeypatch):
    monkeypatch.setattr(permutation, "RESAMPLES", 399)
    rng = np.random.default_rng(0)
    found = permutation.tested([rng.lognormal(size=(2000, size)) for size in sizes], paired, 0)
    assert 0.03 < np.mean(found.p_value <= 0.05) < 0.065


def test_skewed_values_in_three_conditions_reach_005_no_more_often(monkeypatch):
    monkeypatch.setattr(permutation, "RESAMPLES", 399)
    found = permutation.tested(np.random.default_rng(0).lognormal(size=(3, 2000, 4)), True, 0)
    assert 0 < np.mean(found.p_value <= 0.05) < 0.05


def test_the_interval_holds_the_true_effect_95_times_in_100(monkeypatch):
    monkeypatch.setattr(permutation, "RESAMPLES", 9)
    first, second = np.random.default_rng(0).normal(size=(2, 2000, 6))
    found = permutation.tested([first, second + 1], False, 0)
    assert np.mean((found.effect_low < 1) & (found.effect_high > 1)) == pytest.approx(
        0.95, abs=0.015
    )
    assert found.effect_size.mean() == pytest.approx(1, abs=0.05)


def test_three_groups_get_eta_squared():
    table = api.compare(
        result([100, 101, 102, 100, 102, 101, 200, 201, 202]),
        design=design("aaabbbccc"),
        by="group",
    )
    share = row(table, "walk", "share")
    assert share["effect_size"] > 0.99 and share["p_value"] < 0.05


def test_bins_are_tested_apart():
    table = result([100] * 8)
    table.loc[(table["recording"] > "r3") & (table["start_frame"] == 50), "end_frame"] = 300
    tests = api.compare(table, design=design("aaaabbbb"), by="group", bin="2m")
    shares = tests.query("label == 'walk' and measure == 'share'")
    assert shares["p_value"].tolist() == pytest.approx([2 / 70, 1])
    summary = api.summarise_groups(table, bin="18s").query("recording == 'r0' and label == 'rest'")
    assert summary[["bin_start_s", "count"]][:2].to_numpy().tolist() == [[0, 1], [18, 0]]
    assert summary["share"][:2].tolist() == pytest.approx([50 / 450, 50 / 450])


def test_a_review_and_a_design_as_people_save_them(tmp_path, cedtool):
    table = result(LENGTHS)
    expected = api.compare(table, design=design("aaaaabbbbb"), by="group")
    wrong = table[:3].assign(start_frame=5000, end_frame=5900, review="rejected")
    review = pd.concat([table.assign(review="accepted"), wrong]).assign(observed_frames=FRAMES)
    review.to_csv(tmp_path / "review.csv", index=False)
    rows = "".join(f"R{n}.mp4; {group}\r\n" for n, group in enumerate("aAaaabbbbB"))
    (tmp_path / "design.csv").write_text(f"My study\r\n\r\nRecording;Group\r\n{rows}")
    cedtool(
        "compare",
        "review.csv",
        "--design",
        "design.csv",
        "--by",
        "group",
        "--fps",
        25,
        "-o",
        "t.parquet",
    )
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "t.parquet"), expected)


def test_pairs_in_synchrony_go_by_their_file():
    names = [f"r{number}" for number in range(8)]
    pairs = {"first": [f"{n}:a" for n in names], "second": [f"{n}:b" for n in names]}
    table = api.compare(
        pd.DataFrame(pairs | {"synchrony": np.arange(8.0)}), design=design("aaaabbbb"), by="group"
    )
    assert row(table, "synchrony", "synchrony")[["mean_b", "p_value"]].tolist() == pytest.approx(
        [5.5, 2 / 70]
    )


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (design("aaab"), "two or more recordings or subjects in each group, and 'b' has 1"),
        (design("aaaa"), "2 to 20 groups"),
        (design("aabb").rename(columns={"group": "arm"}), "needs a column 'group'"),
        (design("aabb").assign(recording=list("wxyz")), "names 'w'.*the result has 'r0'"),
        (design("aabb").assign(recording=["r0", "r1", "r2", "r0"]), "'r0' has another row"),
    ],
)
def test_a_bad_design_is_explained(plan, message):
    with pytest.raises(InputError, match=message):
        api.compare(result([100] * 4), design=plan, by="group")
