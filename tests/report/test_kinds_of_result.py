"""Real results of every command, in headless Chromium."""

import shutil
from functools import cache
from xml.etree import ElementTree

import cv2
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from cedtool import api
from cedtool.io.result_tables import write_table
from tests.label_files import match_table
from tests.shown import data_in

QUICK = {"step": "5f", "jobs": 1}


@pytest.fixture(scope="module")
def results(samples, tmp_path_factory):
    folder, truth = tmp_path_factory.mktemp("results"), samples / "labels.csv"
    takes = [samples / f"take{number}.csv" for number in (1, 2, 3)]
    pair = [samples / "leader.csv", samples / "follower.csv"]
    ced = api.discover_ced(takes, all_pairs=True, top=4, **QUICK)
    api.train(takes[::2], labels=truth, label="wave", output=folder / "wave.model")
    api.motifs_fit(takes[:2], length="4s", chains=1, rounds=2, jobs=1, output=folder / "motifs")
    return {
        "ced": ced,
        "sd": api.discover_sd(pair, max_lag="2s", surrogates=19, top=5, **QUICK),
        "vs": api.discover_vs(takes[0], takes[1:], start="725f", end="900f", top=3, **QUICK),
        "ed": api.discover_ed(pair, model=folder / "wave.model", jobs=1),
        "group": api.group(ced),
        "motifs": folder / "motifs",
        "evaluation": api.evaluate_overlap(ced, truth=truth),
    }


@pytest.fixture(scope="module")
def report_of(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")

    @cache
    def written(kind):
        api.report(results[kind], output=folder / f"{kind}.html")
        return folder / f"{kind}.html"

    return written


def tile(page, name):
    return page.locator(".tiles div", has=page.get_by_text(name, exact=True)).locator("dd")


@pytest.mark.parametrize(
    ("kind", "heading"),
    [
        ("ced", "Shared events"),
        ("sd", "Synchrony"),
        ("vs", "Look-alikes of a query"),
        ("ed", "Detected events"),
        ("group", "Groups of events"),
        ("motifs", "Motifs"),
        ("evaluation", "Evaluation"),
    ],
)
def test_every_kind_fits_a_phone_and_makes_a_figure(
    show, results, report_of, tmp_path, kind, heading
):
    page = show(report_of(kind), phone=True)
    expect(page.locator("h1")).to_have_text(heading)
    expect(page.locator("#notes")).to_be_hidden()
    expect(page.locator("#player .skeleton, .evaluation img").first).to_be_visible()
    page.wait_for_function("() => [...document.images].every((one) => one.naturalWidth)")
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    (figure,) = api.export(results[kind], output=tmp_path / "figure.svg")
    assert ElementTree.parse(figure).find(".//{*}text") is not None


def test_synchrony_shows_lags_leaders_and_surrogates(show, results, report_of):
    matches = results["sd"]
    page, best = show(report_of("sd")), matches.iloc[1]
    expect(page.locator("#player figcaption")).to_contain_text(["leads", "0.8 s later"])
    expect(tile(page, "Best match's score")).to_have_text(f"{best['score']:#.3g}")
    expect(tile(page, "Best match's p-value")).to_have_text(f"{best['p_value']:#.3g}")
    pair = matches.attrs["cedtool"]["sessions"][0]["pairs"][0]
    expect(page.locator("#synchrony td").nth(4)).to_have_text(f"{pair['share_p_value']:#.3g}")
    expect(page.locator("#synchrony td").last).to_have_text("leader")
    figure = page.locator("[data-figure=session-1]")
    expect(figure).to_contain_text("19 searches of the recordings shifted in time")
    expect(figure.locator("img")).not_to_have_js_property("naturalWidth", 0)

    page.click("tr[data-match='2']")
    page.get_by_label("Timing").select_option("lagged")
    expect(page.locator(".frame").first).to_have_text(start := f"frame {matches['start_frame'][2]}")
    page.locator("#player [type=range]").fill("500")
    expect(page.locator(".frame").first).not_to_have_text(start)
    first, second = (int(text.split()[1]) for text in page.locator(".frame").all_inner_texts())
    assert first == second > matches["start_frame"][3]


def test_a_query_plays_beside_each_match(show, results, report_of):
    page = show(report_of("vs"))
    for row in results["vs"].itertuples():
        page.click(f"tr[data-match='{row.match}']")
        expect(page.locator(".frame")).to_have_text(["frame 725", f"frame {row.start_frame}"])
        expect(page.locator("figcaption")).to_contain_text(["query", row.recording])


def test_motifs_show_their_pictures_and_examples(show, results, report_of):
    matches = api.load_matches(results["motifs"] / "matches.parquet")
    page = show(report_of("motifs"))
    expect(page.locator(".chips button")).to_have_count(matches["label"].nunique())
    page.locator(".chips button").nth(1).click()
    own = matches[matches["label"] == "motif 2"]
    spans = [f"{row.start_frame} {row.end_frame}" for row in own.itertuples()]
    examples = page.locator("#kinds .panel")
    expect(examples.first).to_have_attribute("data-frames", spans[0])
    assert {one.get_attribute("data-frames") for one in examples.all()} <= set(spans)
    picture = page.locator(".pictures").get_by_alt_text("A picture of motif 2")
    assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    assert picture.bounding_box()["width"] > 0.45 * page.viewport_size["width"]
    examples.first.get_by_role("button").click()
    expect(page.locator("#chosen")).to_have_text(f"Occurrence {own['match'].iloc[0]}")


@pytest.mark.parametrize(("column", "unit", "origin"), [("step", 1, 5000), ("time_s", 0.25, 0)])
def test_motifs_of_counts_show_rasters_in_order_of_time(show, tmp_path, column, unit, origin):
    starts, words = range(origin + 7, origin + 300, 23), ["z", "<m>", "a"]
    rows = [
        f"{name},{(start + lag) * unit},{word},6\n"
        for name in ("one", "two")
        for start in starts
        for lag, word in enumerate(words)
    ]
    (tmp_path / "counts.csv").write_text(f"document,{column},word,count\n{''.join(rows)}")
    api.motifs_fit(tmp_path / "counts.csv", length=4, chains=1, jobs=1, output=tmp_path / "fit")
    rasters = show(tmp_path / "fit").locator("#kinds .raster canvas")
    expect(rasters).to_have_count(6)
    expect(rasters.first).to_have_attribute("aria-label", "Counts of z, <m>, a")

    (tmp_path / "counts.csv").rename(tmp_path / "renamed.csv")
    expect(show(tmp_path / "fit").locator("#notes")).to_contain_text("counts.csv has moved")
    page = show(tmp_path / "fit", source=tmp_path / "renamed.csv")
    expect(page.locator("#player .raster")).to_be_visible()


def test_kinds_are_counted_per_recording_and_overlaps_once(show):
    spans = [
        ("a", 0, 25),
        ("a", 50, 125),
        ("b", 0, 100),
        ("c", 0, 100),
        ("c", 50, 150),
        ("c", 60, 70),
    ]
    page = show(match_table(*([(*span, "x")] for span in spans)))
    rows = [
        ["a", "2", "4.0 s", "2.0 s"],
        ["b", "1", "4.0 s", "4.0 s"],
        ["c", "3", "6.0 s", "4.0 s"],
    ]
    expect(page.locator("#kinds td")).to_have_text([cell for row in rows for cell in row])


def test_motifs_keep_their_own_pictures_and_warnings(tmp_path):
    def fit(words):
        rows = [
            f"d,{23 * at + lag},{word},6\n" for at in range(13) for lag, word in enumerate(words)
        ]
        counts.write_text(f"document,step,word,count\n{''.join(rows)}")
        return api.motifs_fit(counts, length=4, chains=1, jobs=1, output=folder)

    def shown(result):
        data = data_in(api.report(result))
        return len(data["kinds"][0]["pictures"]), " ".join(data["notes"])

    counts, folder = tmp_path / "counts.csv", tmp_path / "fit"
    matches = fit("abc").matches
    matches.attrs["cedtool"]["agreement"] = [1, 0.2, 0.9]
    write_table(matches, folder / "matches.parquet", matches.attrs["cedtool"])
    shutil.copy(folder / "matches.parquet", folder / "kept.parquet")
    api.motifs_apply(counts, model=folder, output=tmp_path / "applied")
    for pictures, notes in map(shown, [folder, tmp_path / "applied"]):
        assert pictures == 1
        assert "Only 2 of 3 chains" in notes
    fit("cab")
    assert shown(folder) == (1, "")
    assert shown(folder / "kept.parquet")[0] == shown(tmp_path / "applied")[0] == 0
    assert "no longer holds the model" in shown(tmp_path / "applied")[1]


def test_evaluations_show_their_scores_and_curves(show, results, samples):
    truth = samples / "labels.csv"
    scorers = (api.evaluate_overlap, api.evaluate_events, api.evaluate_consistency)
    evaluations = [score(results["ced"], truth=truth) for score in scorers]
    page = show(results["ced"], evaluation=evaluations)
    expect(tile(page, "Average precision")).to_have_text(f"{evaluations[0]['ap']:.3f}")
    expect(tile(page, "F1-event")).to_have_text(f"{evaluations[1]['f1_event']:.3f}")
    expect(tile(page, "Consistency")).to_have_text(f"{evaluations[2]['consistency']:.3f}")
    expect(page.locator(".evaluation .plot img")).to_have_count(3)


def test_matches_that_are_not_above_chance_are_marked(show):
    matches = match_table([("a", 0, 25), ("b", 0, 25)], [("a", 50, 75), ("b", 50, 75)])
    page = show(matches.assign(above_chance=matches["match"] == 1), address="#match=2")
    for place in ("#summary", "#legend", "#chosen-facts"):
        expect(page.locator(place)).to_contain_text("not above chance")
    expect(page.locator("tr.quiet")).to_have_attribute("data-match", "2")


def test_a_weak_match_can_be_seen_in_the_dark(show):
    matches = match_table([("a", 0, 25)], [("a", 75, 100)]).assign(above_chance=[True, False])
    page = show(matches)
    light = page.evaluate(drawn := "document.querySelector('#lanes canvas').toDataURL()")
    page.emulate_media(color_scheme="dark")
    page.wait_for_function(f"light => {drawn} !== light", arg=light)
    shot = np.frombuffer(page.locator("#lanes canvas").screenshot(), np.uint8)
    row = cv2.imdecode(shot, cv2.IMREAD_COLOR)[10]
    empty, bar = ((row[int(at * len(row))] / 255) ** 2.2 @ [0.07, 0.72, 0.21] for at in (0.55, 0.8))
    assert (bar + 0.05) / (empty + 0.05) >= 3  # the contrast that WCAG asks of graphics


def test_the_address_brings_a_motif_occurrence_into_sight(show, results, report_of):
    last = api.load_matches(results["motifs"] / "matches.parquet").iloc[-1]
    page = show(report_of("motifs"), address=f"#match={last['match']}")
    expect(page.locator("#chosen")).to_have_text(f"Occurrence {last['match']}")
    expect(page.locator("#player .panel")).to_be_in_viewport(ratio=1)
    expect(page.locator("#kinds h3")).to_have_text(last["label"])


def test_the_rate_of_the_source_is_no_value_of_a_match(show):
    page = show(match_table([("a", 0, 25)]).assign(source_fps=100.0))
    expect(page.locator("#list")).to_contain_text("score")
    expect(page.locator("#explorer")).not_to_contain_text("fps")


def test_a_result_with_no_match_says_so(show, results):
    for kind in ("ced", "sd", "vs"):
        page = show(results[kind].iloc[:0])
        expect(page.locator("#notes")).to_contain_text("holds no match")
        expect(page.locator("#provenance")).to_contain_text("--min-length")


def test_the_true_label_is_the_one_with_the_best_iou(show):
    matches = match_table([("a", 100, 200), ("b", 100, 200)])
    spans = {"start_frame": [0, 110, 0], "end_frame": [1000, 190, 1000]}
    truth = pd.DataFrame({"recording": list("aab"), "label": ["session", "wave", "rest"], **spans})
    captions = show(matches, truth=truth).locator("#player figcaption")
    expect(captions).to_contain_text(["wave", "rest"])
