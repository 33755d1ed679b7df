"""The figures of kinds and of comparisons: what they draw, and the same bytes in the page."""

from xml.etree import ElementTree

import cv2
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import expect

from cedtool import api
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError, UsageError
from cedtool.core.recording import Recording
from cedtool.io.inputs import load_recordings
from cedtool.io.result_tables import write_table
from tests.label_files import label_table
from tests.report.reviewer import name as give_name
from tests.report.reviewer import press, saved
from tests.shown import counting_table, number_in, numbered_video, result_of

WALKS = [100, 120, 90, 110, 200, 230, 190, 260]
NAMES = ["ethogram", "recordings", "durations", "transitions"]


def study(rows, frames=2000, **facts):
    names = dict.fromkeys(row[0] for row in rows)
    recordings = [Recording.without_values(name, Clock(frames, 10.0)) for name in names]
    return result_of(recordings, *([row] for row in rows), task="kinds", **facts)


@pytest.fixture(scope="module")
def kinds():
    """Each recording has walk, rest, walk, turn. The last was observed for half of its time."""
    rows = [
        (f"r{number}", start, start + length, label)
        for number, walk in enumerate(WALKS)
        for start, length, label in [
            (0, walk, "walk"),
            (300, 50, "rest"),
            (400, walk, "walk"),
            (700, 20, "turn"),
        ]
    ]
    return study(rows, unobserved={"r7": [[1000, 2000]]})


@pytest.fixture(scope="module")
def design():
    names = [f"r{number}" for number in range(8)]
    groups = ["saline"] * 4 + ["Drug $a$"] * 4
    return pd.DataFrame({"recording": names, "treatment": groups, "rat": [*range(4)] * 2})


@pytest.fixture(scope="module")
def tests(kinds, design, tmp_path_factory):
    path = tmp_path_factory.mktemp("compared") / "tests.parquet"
    api.compare(kinds, design=design, by="treatment", output=path)
    return path


@pytest.fixture
def drawn(tmp_path, monkeypatch):
    """Exports a figure, and returns it as matplotlib holds it."""
    figures, save = [], Figure.savefig
    monkeypatch.setattr(
        Figure,
        "savefig",
        lambda own, *args, **more: figures.append(own) or save(own, *args, **more),
    )

    def exported(result, name=None, **options):
        api.export(result, output=tmp_path / "figure.svg", figure=name, **options)
        return figures[-1]

    return exported


def names_of(axis):
    return [text.get_text() for text in axis.get_ticklabels()]


def keys_of(figure):
    return [text.get_text() for text in figure.legends[0].texts]


def cells_of(figure):
    axes = figure.axes[0]
    cells = np.ma.filled(axes.collections[0].get_array(), np.nan)
    return pd.DataFrame(cells, names_of(axes.yaxis), names_of(axes.xaxis))


def test_the_figures_of_kinds_draw_the_values_that_are_compared(kinds, drawn):
    ethogram, recordings, durations, transitions = (drawn(kinds, name) for name in NAMES)
    assert keys_of(ethogram) == ["missing", "rest", "turn", "walk"]
    shares = [100 * 2 * walk / 2000 for walk in WALKS[:-1]] + [100 * 2 * 260 / 1000]
    assert cells_of(recordings)["walk"].tolist() == pytest.approx(shares)
    assert durations.axes[0].lines[-1].get_xdata() == pytest.approx([5, 2, np.median(WALKS) / 10])
    following = cells_of(transitions)
    assert following.loc[["rest", "walk"]].to_numpy().tolist() == [[0, 0, 100], [50, 50, 0]]
    assert following.loc["turn"].isna().all()
    for figure in (ethogram, recordings, durations, transitions):
        assert figure.axes[0].get_xlabel() and figure.axes[0].get_ylabel()
        assert figure.legends or figure.axes[1].get_ylabel()


def test_a_state_in_pieces_has_one_duration(drawn):
    states = study([("a", 0, 50, "x"), ("a", 50, 80, "x")], frames=80)
    states.attrs["cedtool"]["parameters"]["every_frame"] = True
    assert drawn(states, "durations").axes[0].lines[0].get_xdata().tolist() == [8]


def test_without_lengths_the_recordings_show_counts(kinds, drawn):
    bare = kinds.copy()
    bare.attrs = {}
    figure = drawn(bare, "recordings")
    assert figure.axes[1].get_ylabel() == "occurrences"
    assert cells_of(figure).loc["r0"].tolist() == [1, 1, 2]


def test_kinds_are_drawn_against_true_labels(show, drawn):
    kinds = study([("a", 0, 100, "kind 1"), ("a", 200, 300, "kind 1"), ("b", 0, 50, "kind 2")])
    truth = label_table(("a", 0, 150, "walk"), ("a", 250, 300, "rest"), ("b", 0, 80, "rest"))
    cells = cells_of(drawn(kinds, "truth", truth=truth))
    assert cells[["walk", "rest", "(none)"]].to_numpy().tolist() == [[50, 25, 25], [0, 100, 0]]
    page = show(kinds, truth=truth)
    expect(page.locator("#kinds")).to_contain_text("True labels: walk 1, rest 1")
    expect(page.locator("[data-figure=truth]")).to_have_count(1)


def test_names_colours_and_lanes_last_through_a_review(show, drawn, tmp_path):
    def colours_of(page):
        chips = page.locator("#kinds .chips button").all()
        return {
            one.inner_text().split("\n")[0]: one.locator(".swatch").get_attribute("style")
            for one in chips
        }

    rows = [("r10", 0, 90, "kind 1"), ("r9", 0, 50, "kind 2"), ("r9", 60, 70, "kind 3")]
    page = show(study([*rows, ("r2", 0, 9, "kind 4"), ("r10", 100, 120, "kind 4")]))
    before = list(colours_of(page).values())
    give_name(page, "Shift+N", "walk <&> run")
    with page.expect_download() as download:
        page.locator("[data-figure=ethogram]").get_by_role("button", name="SVG").click()
    texts = set(ElementTree.parse(download.value.path()).getroot().itertext())
    assert ("walk <&> run" in texts, "kind 1" in texts, "kind 2" in texts) == (True, False, True)
    expect(page.locator("[data-figure=ethogram] .pdf")).to_be_disabled()

    press(page, "l", "Shift+R")
    give_name(page, "Shift+N", "groom")
    press(page, "l")
    give_name(page, "n", "dig")
    expect(page.locator("[data-figure=ethogram] .svg")).to_be_disabled()
    after = colours_of(page)
    assert list(after) == ["walk <&> run", "kind 2", "groom", "kind 4", "dig"]
    assert list(after.values())[:4] == before
    (review := tmp_path / "review.csv").write_text(saved(page))
    assert colours_of(show(review)) == after
    figure = drawn(review)
    assert names_of(figure.axes[0].yaxis) == ["r2", "r9", "r10"]
    assert keys_of(figure) == ["walk <&> run", "groom", "kind 4", "dig"]
    for label, key in zip(keys_of(figure), figure.legends[0].legend_handles, strict=True):
        assert str(tuple(round(255 * one) for one in key.get_facecolor()[:3])) in after[label]


def test_one_recording_gets_a_lane_for_each_kind(drawn):
    figure = drawn(study([("a", 0, 50, "kind 10"), ("a", 50, 90, "kind 2")]))
    assert names_of(figure.axes[0].yaxis) == ["kind 2", "kind 10"]


def test_thirty_kinds_in_200_recordings_fit_a_page_with_no_name_on_another(drawn):
    rows = [
        (f"rat{rat}", 60 * at, 60 * at + 20 + at, f"kind {(rat + at) % 30 + 1}")
        for rat in range(200)
        for at in range(4)
    ]
    for name in NAMES:
        figure = drawn(study(rows), name)
        assert figure.get_figheight() < 10
        axes = figure.axes[0]
        for texts in (axes.get_xticklabels(), axes.get_yticklabels()):
            places = [text.get_window_extent().shrunk(0.9, 0.9) for text in texts]
            assert all(place.count_overlaps(places) == 1 for place in places), name
        if name == "ethogram":
            assert len({key.get_facecolor() for key in figure.legends[0].legend_handles}) == 30


def test_a_comparison_draws_each_unit_beside_its_test(tests, drawn):
    figure = drawn(tests, "comparison-duration")
    values, effects = figure.axes
    assert keys_of(figure) == ["saline (n = 4)", "Drug $a$ (n = 4)", "mean"]
    assert names_of(values.yaxis) == ["rest", "turn", "walk"]
    walks = [length for group in values.lines for length in group.get_xdata()[-4:]]
    assert walks == pytest.approx([walk / 10 for walk in WALKS])
    table = pd.read_parquet(tests).query("measure == 'duration'").set_index("label")
    assert effects.collections[-1].get_offsets()[2, 0] == table.loc["walk", "effect_size"]
    assert names_of(effects.yaxis)[2] == f"q = {3 * 2 / 70:.3f}"


def test_a_comparison_may_be_paired_binned_filtered_or_text(kinds, design, drawn, tmp_path):
    table = api.compare(kinds, design=design, by="treatment", within="rat", bin="100s")
    figure = drawn(table[table["label"] == "walk"][::-1].sort_values("bin"))
    assert keys_of(figure)[-1] == "one subject"
    figure = drawn(table[table["label"] == "walk"], "share")
    assert names_of(figure.axes[0].yaxis) == ["walk, bin 1", "walk, bin 2"]
    assert keys_of(figure)[0] == "saline (n = 3 to 4)"
    assert [text[-8:] for text in names_of(figure.axes[1].yaxis)] == ["n = 4, 4", "n = 3, 3"]
    # The subject whose second bin was not observed under one condition is in neither.
    expected = [20, 24, 18, 22, 0, 0, 0, np.nan]
    assert figure.axes[0].lines[0].get_xdata() == pytest.approx(expected, nan_ok=True)
    api.compare(kinds, design=design, by="treatment", output=tmp_path / "tests.csv")
    moved = pd.read_csv(tmp_path / "tests.csv").iloc[:, ::-1]
    moved.to_csv(tmp_path / "tests.csv", sep=";", index=False)
    figure = drawn(tmp_path / "tests.csv", "duration")
    assert "above 0: more in Drug $a$" in figure.axes[1].get_xlabel()
    assert keys_of(figure) == ["mean of saline", "mean of Drug $a$"]
    assert figure.axes[0].lines[1].get_xdata() == pytest.approx([5, 2, 22])


def test_examples_show_their_own_frames(drawn, tmp_path, samples):
    film = numbered_video(tmp_path / "film.mp4", 200)
    rows = [[("film", 20, 60, "x")], [("film", 100, 180, "y")]]
    axes = drawn(result_of([film], *rows), "examples", width=90).axes[0]
    assert names_of(axes.yaxis) == ["x", "y"]
    stills = [np.hsplit(image.get_array(), 2) for image in axes.images]
    assert [list(map(number_in, own)) for own in stills] == [[30, 50], [120, 160]]

    table = counting_table(tmp_path / "a.csv")
    result = result_of([table], [("a", 0, 100, "x")], [("a", 200, 250, "x")])
    first, second = drawn(result, "examples").axes[0].collections[:2]
    heights = [np.ptp(own.get_segments()[0][:, 1]) for own in (first, second)]
    assert heights[1] / heights[0] == pytest.approx(49 / 99)

    actor = load_recordings(samples / "actor1.bvh", {})
    figure = drawn(result_of(actor, [("actor1", 0, 100, "x")]), "examples")
    assert keys_of(figure) == ["middle", "left", "right"]
    assert len(np.unique(figure.axes[0].collections[0].get_edgecolor(), axis=0)) == 3


def test_a_wrong_figure_or_comparison_is_refused(kinds, tests, tmp_path):
    output = tmp_path / "figure.svg"
    with pytest.raises(UsageError, match=r"Choose from 'ethogram'.*export what compare wrote"):
        api.export(kinds, output=output, figure="comparison")
    with pytest.raises(InputError, match="No examples of 'r0'"):
        api.export(kinds, output=output, figure="examples")
    with pytest.raises(UsageError, match="figure only"):
        api.export(kinds, output=tmp_path / "kinds.eaf", figure="ethogram")
    with pytest.raises(UsageError, match="holds no segments"):
        api.export(tests, output=tmp_path / "tests.eaf")
    with pytest.raises(InputError, match="not a comparison"):
        api.report(kinds, comparison=kinds)
    assert not list(tmp_path.iterdir())


def test_tests_and_scores_of_another_result_are_refused(kinds, design, tests, tmp_path):
    longer, own = kinds.assign(end_frame=kinds["end_frame"] + 10), tmp_path / "own.parquet"
    longer["end_s"] = longer["end_frame"] / 10
    for other in (longer, kinds.replace({"label": {"walk": "run"}}), kinds.drop(columns="label")):
        with pytest.raises(InputError, match="made from another result"):
            api.report(other, comparison=tests)
    write_table(kinds, own, kinds.attrs["cedtool"])
    compared = api.compare(own, design=design, by="treatment")
    scores = api.evaluate_events(own, truth=kinds)
    assert "Drug" in api.report(own, comparison=compared, evaluation=scores)
    write_table(kinds[1:], own, kinds.attrs["cedtool"])
    with pytest.raises(InputError, match="made from another result"):
        api.report(own, comparison=compared)
    with pytest.raises(InputError, match="scores another result"):
        api.report(own.rename(tmp_path / "other.parquet"), evaluation=scores)


def test_the_page_saves_what_export_writes_and_follows_the_theme(show, kinds, tests, tmp_path):
    page = show(kinds, comparison=tests)
    expect(page.locator("#comparison img")).to_be_in_viewport()
    page.locator("nav").get_by_text("Figures").click()
    expect(page.locator("#figures h2")).to_be_in_viewport()
    page.locator("#comparison").get_by_role("button", name="Duration").click()
    expect(page.locator("#comparison tbody tr").first).to_contain_text("walk10.522")
    for result, name, extension in [
        (kinds, "transitions", "svg"),
        (kinds, "ethogram", "pdf"),
        (tests, "comparison-duration", "svg"),
    ]:
        with page.expect_download() as download:
            page.locator(f"[data-figure={name}]").get_by_role("button", name=extension).click()
        (own,) = api.export(result, output=tmp_path / f"own.{extension}", figure=name)
        assert download.value.path().read_bytes() == own.read_bytes()
    assert "Drug $a$ (n = 4)" in ElementTree.parse(own).getroot().itertext()

    picture = page.locator("[data-figure=durations] img")
    expect(picture).not_to_have_js_property("naturalWidth", 0)
    light = picture.get_attribute("src")
    page.emulate_media(color_scheme="dark")
    expect(picture).not_to_have_attribute("src", light)
    picture.evaluate("image => image.decode()")
    grey = cv2.imdecode(np.frombuffer(picture.screenshot(), np.uint8), cv2.IMREAD_GRAYSCALE)
    assert np.median(grey) < 50
    assert grey[:, :60].max() > 180  # the names

    expect(page.locator("#stale")).to_be_hidden()
    page.keyboard.press("r")
    expect(page.locator("#stale")).to_be_visible()


def test_a_comparison_makes_a_report_of_its_own(show, tests):
    page = show(tests, phone=True)
    expect(page.locator("h1")).to_have_text("Comparison of groups")
    expect(page.locator("#comparison")).to_contain_text("treatment: Drug $a$ against saline")
    expect(page.locator("#comparison img")).to_be_visible()
    expect(page.locator("#comparison img")).not_to_have_js_property("naturalWidth", 0)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
