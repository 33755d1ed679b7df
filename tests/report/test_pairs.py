"""The page and the figures of `synchrony`."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.synchrony_pairs import energy
from cedtool import api
from cedtool.core.errors import InputError, UsageError
from cedtool.report.pairs import load_pairs

expect = pytest.importorskip("playwright.sync_api").expect

READING = {"each_column": True, "fps": 25, "max_lag": "2s"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """In the first session pat leads, in the second th, and in the third nobody follows."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    for name, lag in (("s1", 20), ("s2", -10), ("s3", None)):
        first, second = energy(rng, 2000), energy(rng, 2000)
        second = second if lag is None else np.roll(first, lag) + 0.1 * second
        pd.DataFrame({"pat": first, "th": second}).to_csv(folder / f"{name}.csv", index=False)
    files = sorted(folder.glob("*.csv"))
    api.synchrony(files, output=folder / "pairs.parquet", **READING)
    api.discover_sd(files, top=2, output=folder / "sd.parquet", **READING)
    return folder / "pairs.parquet", folder / "sd.parquet"


def test_a_study_has_verdicts_and_figures(show, study):
    page = show(study[0])
    verdicts = page.locator("#pairs .finding")
    expect(verdicts).to_contain_text(["3 true pairs of pat and th", "s1:pat led by 0.8s"])
    for name in ("study", "pair-1"):
        expect(page.locator(f"[data-figure={name}] img")).not_to_have_js_property("naturalWidth", 0)
    page.get_by_role("button", name="s3:pat + s3:th").click()
    expect(verdicts.last).to_contain_text("did not move together more than chance")
    expect(page.get_by_label("Pair", exact=True)).to_have_value("2")
    expect(page.locator("#explorer")).to_be_hidden()


def test_the_menus_and_the_chosen_match_stay_in_step(show, study):
    page = show(study[0], moments=study[1])
    pair, session = page.get_by_label("Pair", exact=True), page.get_by_label("Session", exact=True)

    def expect_session(number):
        expect(pair).to_have_value(str(number - 1))
        expect(session).to_have_value(str(number - 1))
        expect(page.locator("#player figcaption").first).to_contain_text(f"s{number}:pat")
        expect(page.locator("#pairs .finding").last).to_contain_text(f"s{number}:pat")

    session.select_option("1")
    expect_session(2)
    pair.select_option("2")
    expect_session(3)
    page.click("tr[data-match='2']")
    expect_session(1)


def test_each_run_has_its_settings_and_a_pair_one_leader(show, study):
    moments = api.load_matches(study[1])
    moments.attrs["cedtool"]["sessions"][0]["pairs"][0]["leader"] = "s1:th"
    page = show(study[0], moments=moments)
    expect(page.locator("#pairs .tiles dd").last).to_have_text("s1:pat")
    expect(page.locator("#synchrony")).not_to_contain_text("leader")
    whole, single = page.locator("#provenance .facts").all_inner_texts()
    assert ("--method" in whole, "--top" in whole, "--top" in single) == (True, False, True)


def test_a_narrow_lead_that_an_earlier_release_stored_names_nobody(show, study):
    moments = api.load_matches(study[1])
    session = moments.attrs["cedtool"]["sessions"][0]
    session["pairs"][0] |= {
        "first_leads_share": 0.53,
        "second_leads_share": 0.47,
        "leader": "s1:pat",
    }
    del session["lowest_p_value"]
    table = show(moments).locator("#synchrony table")
    expect(table).to_contain_text("53%47%")
    expect(table).not_to_contain_text("leader")


def test_no_column_and_no_pair_is_cut_off_on_a_laptop(show, tmp_path):
    rng = np.random.default_rng(0)
    files = [tmp_path / f"session_{number:02}_intake.csv" for number in range(10)]
    for file in files:
        first = energy(rng, 600)
        people = {"patient": first, "therapist": np.roll(first, 10) + 0.1 * energy(rng, 600)}
        pd.DataFrame(people).to_csv(file, index=False)
    pairs = api.synchrony(files, surrogates=19, **READING)
    page = show(pairs, moments=api.discover_sd(files[:1], top=2, surrogates=19, **READING))
    expect(page.locator("#pairs .finding").first).to_contain_text("can be below 0.0526")
    expect(page.locator("#list thead")).to_contain_text("leaderpeffect")
    for place, side in [("#pairs", "Width"), ("#pairs", "Height"), ("#list", "Width")]:
        table = page.locator(f"{place} .scroll:has(table)")
        assert table.evaluate(f"one => one.scroll{side} - one.client{side}") == 0, (place, side)


def test_moments_lie_at_their_time_and_lag(study):
    pairs, matches = load_pairs(*study), pd.read_parquet(study[1])
    moments = pairs.moments(pairs.rows[1], in_seconds=True)
    assert moments["start"].tolist() == matches.query("recording == 's2:pat'")["start_s"].tolist()
    assert moments["lag"].tolist() == [-0.4, -0.4]


def test_figures_are_exported(study, tmp_path):
    api.export(study[0], output=tmp_path / "pair.svg", figure="pair-2", moments=study[1])
    text = (tmp_path / "pair.svg").read_text()
    assert all(own in text for own in ("s2:pat leads", "lag (s)", "time (s)", "moment", "chance"))
    api.export(study[0], output=tmp_path / "study.pdf")
    assert (tmp_path / "study.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(UsageError, match="holds no segments"):
        api.export(study[0], output=tmp_path / "pairs.eaf")
    with pytest.raises(UsageError, match="goes with a result of synchrony"):
        api.report(study[1], moments=study[1])


def test_a_text_table_has_verdicts_but_no_figures(show, study, tmp_path):
    pd.read_parquet(study[0]).to_csv(tmp_path / "pairs.csv", index=False)
    page = show(tmp_path / "pairs.csv")
    expect(page.locator("#pairs")).to_contain_text("s1:pat led by 0.8s")
    expect(page.locator("#pairs")).to_contain_text("Only a .parquet result")
    with pytest.raises(InputError, match=r"Only a \.parquet"):
        api.export(tmp_path / "pairs.csv", output=tmp_path / "pair.svg")


@pytest.mark.parametrize("options", [{"max_lag": "0f"}, {"method": "windowed"}, {"surrogates": 0}])
def test_results_in_memory_with_gaps_and_no_rate(show, options):
    rng = np.random.default_rng(0)
    people = {"<b>$a$": energy(rng, 900), "b": energy(rng, 900), "still": np.zeros(900)}
    people["b"][200:600] = np.nan
    page = show(api.synchrony(people, **{"max_lag": "9f"} | options))
    expect(page.locator("#pairs .finding")).to_contain_text("<b>$a$ and b")
    expect(page.locator("#pairs img")).not_to_have_js_property("naturalWidth", 0)
    page.get_by_label("Pair", exact=True).select_option("1")
    expect(page.locator("#pairs .finding")).to_contain_text("could not be measured")
