"""Reviewing in the page, and the table that it saves."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from cedtool import api
from cedtool.core.clock import Clock
from cedtool.io.labels import Labels
from docs.make_pictures import review_by_truth
from tests.label_files import label_table, match_table
from tests.report.reviewer import load, name, press, rows_in, saved
from tests.shown import MARKUP, counting_table, data_in, result_of

KINDS = [
    ("a", 10, 40, "kind 1"),
    ("a", 100, 130, "kind 1"),
    ("b", 10, 40, "kind 1"),
    ("a", 40, 60, "kind 2"),
    ("b", 100, 120, "kind 2"),
    ("b", 200, 230, "kind 3"),
]


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    return [counting_table(folder / "a.csv"), counting_table(folder / "b.csv", first=1000)]


def kinds_in(recordings, every_frame=False):
    rows = ([row] for row in KINDS)
    kinds = result_of(recordings, *rows, task="kinds", unobserved={"b": [[250, 270]]})
    kinds.attrs["cedtool"]["parameters"]["every_frame"] = every_frame
    return kinds


@pytest.fixture
def kinds(recordings):
    return kinds_in(recordings)


@pytest.fixture(scope="module")
def reports(recordings, tmp_path_factory):
    """Those of the rows as "kinds" of event, and as "states"."""
    folder = tmp_path_factory.mktemp("reports")
    paths = {form: folder / f"{form}.html" for form in ("kinds", "states")}
    for form, path in paths.items():
        api.report(kinds_in(recordings, every_frame=form == "states"), output=path)
    return paths


def test_kinds_are_named_merged_and_judged_by_keyboard(show, reports, tmp_path):
    page = show(reports["kinds"])
    name(page, "Shift+N", "walk")
    press(page, "j", "r", "Shift+A", "l", "m", "Enter", "l", "Shift+R")
    expect(page.locator(".chips b")).to_have_text(["walk", "kind 2"])
    expect(page.locator("#progress")).to_have_text("2 accepted · 3 rejected · 1 unreviewed")
    (tmp_path / "review.csv").write_text(text := saved(page))
    assert [line.rpartition(",")[0] for line in text.splitlines()] == [
        "recording,label,start_frame,end_frame,start_s,end_s,review,observed_frames,colour",
        "a,walk,10,40,1,4,accepted,300,1",
        "a,walk,100,130,10,13,rejected,300,1",
        "b,walk,10,40,1,4,accepted,280,1",
        "a,kind 2,40,60,4,6,rejected,300,2",
        "b,kind 2,100,120,10,12,rejected,280,2",
        "b,walk,200,230,20,23,unreviewed,280,1",
    ]
    counts = api.summarise_groups(tmp_path / "review.csv")
    assert counts["share"].tolist() == pytest.approx([30 / 300, 60 / 280])
    (labels,) = api.export(tmp_path / "review.csv", output=tmp_path / "labels.txt")
    assert labels.read_text().count("walk") == len(labels.read_text().splitlines()) == 3
    assert data_in(api.report(tmp_path / "review.csv"))["columns"] == []

    press(page, *"u" * 5)
    assert rows_in(saved(page)) == [(*row, "unreviewed") for row in KINDS]
    press(page, *["Shift+U"] * 5)
    assert saved(page) == text


def test_matches_stay_pairs_and_names_stay_text(show, recordings, tmp_path):
    names = [*MARKUP, "'=quoted", "-a;b\tc, d", "#1"]
    spans = [(30 * at, 30 * at + 20) for at in range(len(names) + 2)]
    matches = result_of(recordings, *([("a", *span), ("b", *span)] for span in spans))
    page = show(matches.assign(source_fps=10.0))
    for text in names:
        name(page, "n", text)
    press(page, "r")
    (path := tmp_path / "review.csv").write_text(text := saved(page), "utf-8")
    table = pd.read_csv(path, keep_default_na=False)
    assert not table["label"].str.match("[-=+@]").any()
    assert (set(table["source_fps"]), list(table["match"])) == ({10}, list(matches["match"]))
    assert api.load_matches(path)["label"].tolist()[::2] == names
    clocks = {one.name: one.clock for one in recordings}
    assert Labels(path).on(clocks)["label"].tolist() == names * 2
    assert (
        Labels(path).reviewed_on(clocks).query("review == 'rejected'")["start_frame"].tolist()
        == [spans[-2][0]] * 2
    )
    truth = label_table(
        *((own, *span, text) for own in "ab" for span, text in zip(spans, names, strict=False))
    )
    assert api.evaluate_overlap(path, truth=truth)["ap"] == 1
    assert page.locator("img[src^=missing], script:not([type])").count() == 0

    other = show(matches.assign(source_fps=10.0))
    assert load(other, text) == "r.csv loaded."
    assert saved(other) == text


def test_decisions_survive_a_reload_and_stay_with_their_result(show, kinds):
    page = show(kinds)
    name(page, "n", "hop")
    press(page, "p", "r")
    before = saved(page)
    page.reload()
    assert saved(page) == before
    assert rows_in(before)[:2] == [
        ("a", 10, 40, "hop", "accepted"),
        ("a", 100, 131, "kind 1", "rejected"),
    ]
    path = page.url.partition("#")[0].removeprefix("file://")
    for result, progress in [(kinds[:-1], "0 accepted"), (kinds, "1 accepted")]:
        api.report(result, output=path, title="Written again")
        page.reload()
        expect(page.locator("#progress")).to_contain_text(progress)


def test_a_browser_that_keeps_nothing_says_so(show, reports):
    page = show(reports["kinds"])
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    press(page, "a")
    expect(page.locator("#unkept")).to_be_visible()
    assert rows_in(saved(page))[0][-1] == "accepted"


def test_a_review_loads_as_a_spreadsheet_saves_it_but_not_into_another_result(show, reports, kinds):
    page = show(reports["kinds"])
    name(page, "n", "grüßen")
    press(page, "Shift+O", "r")
    text = saved(page)
    header, *rows = text.replace(",", ";").splitlines()
    resaved = "\r\n".join(["My review", "", header.upper(), *sorted(rows)[::-1], ";;;;;;;", ""])
    press(page, "u", "u", "u")
    assert "not UTF-8" in load(page, resaved, "cp1252")
    assert "line 3 has the review" in load(page, text.replace("rejected", "no"))
    assert "line 7 is of the recording" in load(page, text.replace("b,kind 3", "c,kind 3"))
    shifted = kinds[1:].assign(review="", start_frame=kinds["start_frame"][1:] + 3)
    assert "another result" in load(page, shifted.to_csv(index=False))
    assert "not a review" in load(page, "time_s,x\n0,1\n")
    expect(page.locator("#progress")).to_contain_text("6 unreviewed")
    load(page, resaved, "utf-8-sig")
    assert saved(page) == text


def test_a_finished_review_loads_only_into_its_own_result(show, reports, kinds):
    page = show(reports["kinds"])
    other = show(kinds.assign(label=["kind 1", "kind 2"] * 3))
    press(other, "Shift+A", "Shift+A")
    assert "another result" in load(page, saved(other))
    unmarked = kinds.assign(review="accepted")  # as 0.2.0 saved it
    shifted = unmarked.assign(end_frame=kinds["end_frame"] - 2)
    assert "another result" in load(page, shifted.to_csv(index=False))
    expect(page.locator("#progress")).to_contain_text("6 unreviewed")
    unmarked.loc[1, "end_frame"] += 5
    assert load(page, unmarked.to_csv(index=False)) == "r.csv loaded."
    assert rows_in(saved(page)) == rows_in(unmarked.to_csv())
    assert load(page, kinds.to_csv(index=False)) == "r.csv loaded."
    expect(page.locator("#progress")).to_contain_text("6 unreviewed")


def test_a_report_of_a_review_goes_on_with_all_its_decisions(show, reports, tmp_path):
    first = show(reports["kinds"])
    press(first, "r", "Shift+A", "Shift+R")
    (path := tmp_path / "review.csv").write_text(text := saved(first))
    page = show(path)
    assert saved(page) == text
    press(page, "Shift+A")
    expect(page.locator("#said")).to_contain_text("Nothing changed")
    press(page, "Shift+R")
    expect(page.locator("#progress")).to_have_text("0 accepted · 5 rejected · 1 unreviewed")
    assert load(first, saved(page)) == load(page, text) == "r.csv loaded."
    assert saved(page) == text


def test_enter_and_a_double_click_judge_no_further_kind(show, reports):
    page = show(reports["kinds"])
    page.get_by_role("button", name="Reject all").dblclick()
    name(page, "Shift+N", "hop")
    press(page, "Enter")
    expect(page.locator("#progress")).to_have_text("0 accepted · 3 rejected · 3 unreviewed")


def test_the_key_after_the_last_row_or_kind_changes_nothing(show, reports):
    page = show(reports["kinds"])
    press(page, "l", "a", "a", "r", "j", "r")
    expect(page.locator("#progress")).to_have_text("2 accepted · 0 rejected · 4 unreviewed")
    press(page, "k", "r", "l", "Shift+A", "Shift+R")
    assert [row[-1] for row in rows_in(saved(page))[3:]] == ["accepted", "rejected", "accepted"]


def test_a_rejected_row_whose_time_was_taken_is_not_accepted_again(show, reports, kinds):
    page = show(reports["kinds"])
    earlier = kinds.assign(review=["accepted", "", "", "rejected", "", ""])
    earlier.loc[0, "end_frame"] = 45
    load(page, earlier.to_csv(index=False))
    press(page, "l", "a")
    expect(page.locator("#said")).to_contain_text("Occurrence 4 overlaps occurrence 1")
    assert rows_in(saved(page))[3][-1] == "rejected"


@pytest.mark.parametrize(("form", "neighbour"), [("kinds", 42), ("states", 41)])
def test_nudging_keeps_occurrences_apart(show, reports, form, neighbour):
    page = show(reports[form])
    page.locator(".chips button").first.click()
    press(page, "p", "p", "o", "Shift+Q", "q")
    expect(page.locator("#said")).to_have_text("The recording starts here.")
    press(page, "j", *["Shift+W"] * 4)
    expect(page.locator("#said")).to_contain_text("Nothing would be left")
    press(page, "j", *["Shift+P"] * 4)
    spans = [row[1:3] for row in rows_in(saved(page))]
    assert spans[:4] == [(0, 41), (129, 130), (10, 80), (neighbour, 60)]


def test_an_ethogram_is_gone_through_in_time_order(show, reports):
    page = show(reports["states"])
    press(page, *"arar")
    assert [row[-1][0] for row in sorted(rows_in(saved(page)))] == list("araruu")


def test_a_missed_event_is_played_added_and_learnt_from(show, recordings, tmp_path):
    page = show(
        result_of(recordings, [("a", 10, 40, "walk")], [("a", 50, 60, "hop")], task="kinds")
    )
    canvas = page.locator("#lanes canvas")
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    page.keyboard.down("Shift")
    page.mouse.move(box["x"] + 0.5 * box["width"], box["y"] + 45)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.7 * box["width"], box["y"] + 45, steps=3)
    page.mouse.up()
    page.keyboard.up("Shift")
    press(page, "r", "Shift+Q")
    expect(page.locator("#chosen")).to_have_text("A stretch")
    start, end = map(int, page.get_attribute("#player .panel", "data-frames").split())
    assert (start, end) == pytest.approx((138, 209), abs=3)
    expect(page.locator("#player .frame")).to_have_text(f"frame {start}")
    shown = page.locator("#player .labels span")
    assert float(shown.inner_text()) == pytest.approx(1000 + start, abs=0.6)
    name(page, "n", "Walk")
    (review := tmp_path / "review.csv").write_text(text := saved(page))
    assert rows_in(text)[1:] == [
        ("a", 50, 60, "hop", "unreviewed"),
        ("b", start, end, "walk", "accepted"),
    ]
    assert Labels(review).on({"b": Clock(300, 10.0)})["end_frame"].tolist() == [end]


def test_every_example_can_be_seen_and_a_selection_becomes_a_kind(show, recordings):
    page = show(
        result_of(recordings, *([("a", at, at + 9, "x")] for at in range(0, 140, 10)), task="kinds")
    )
    panels = page.locator("#kinds .panel")
    for first in ("60 69", "120 129"):
        page.get_by_label("More examples").click()
        expect(panels.first).to_have_attribute("data-frames", first)
        panels.last.locator(".view").click(modifiers=["Control"])
    expect(page.get_by_label("More examples")).to_be_disabled()
    name(page, "n", "y")
    assert [row[1] for row in rows_in(saved(page)) if row[3:] == ("y", "accepted")] == [110, 130]


def test_seconds_follow_an_uneven_clock_and_are_empty_with_none(show, recordings):
    times = 5 + np.cumsum(np.repeat([0.1, 0.3], 150))
    uneven = replace(recordings[0], clock=Clock(300, 5.0, times[0], times), origin=None)
    page = show(result_of([uneven], [("a", 100, 150)], [("a", 200, 250)]))
    press(page, "j", "Shift+W")
    table = pd.read_csv(io.StringIO(saved(page)))
    assert table["start_s"].tolist() == pytest.approx(times[[100, 210]])
    assert table["end_s"].tolist() == pytest.approx(times[[150, 250]])
    page = show(match_table([("a", 0, 25)]).drop(columns=["start_s", "end_s"]))
    press(page, "p")
    assert saved(page).splitlines()[1].startswith("a,,0,26,,,unreviewed,,,")


def test_a_recording_with_nothing_found_is_told_from_one_never_searched(show, recordings, tmp_path):
    others = [counting_table(tmp_path / f"{name}.csv") for name in "cd"]
    rows = [("a", 0, 30, "walk"), ("b", 0, 60, "walk"), ("c", 0, 90, "walk")]
    page = show(result_of([*recordings, *others], *([row] for row in rows), task="kinds"))
    press(page, "a", "a", "r")
    (review := tmp_path / "review.csv").write_text(text := saved(page))
    assert text.splitlines()[-1].startswith("d,,0,300,0,30,empty,300,,")
    assert load(page, text) == "r.csv loaded."
    design = pd.DataFrame({"recording": list("abcde"), "group": list("xxyyy")})
    share = api.compare(review, design=design, by="group").query("measure == 'share'").iloc[0]
    assert share[["n_x", "n_y", "mean_x", "mean_y"]].tolist() == pytest.approx([2, 2, 0.15, 0])
    assert (
        Labels(review).on(dict.fromkeys("abcd", Clock(300, 10.0)))["label"].tolist() == ["walk"] * 2
    )
    assert saved(show(review)) == text


def test_the_tutorials_kinds_are_reviewed_learnt_and_detected(show, samples, tmp_path):
    people, kinds = sorted(samples.glob("gym/*.bvh.gz")), tmp_path / "kinds.parquet"
    api.discover_kinds(people[:4], output=kinds)
    review_by_truth(show(kinds), kinds, tmp_path / "review.csv")
    model = api.train(people[:4], labels=tmp_path / "review.csv")
    found = api.discover_ed(people[4:], model=model)
    assert {"walk", "jumping_jacks"} <= set(found["label"])
    assert api.evaluate_events(found, samples / "gym/labels.csv")["f1"] > 0.8
