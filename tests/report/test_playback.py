"""The page in headless Chromium: what is chosen is what plays."""

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from cedtool import api
from cedtool.io.inputs import load_recordings
from cedtool.io.options import ReadOptions
from cedtool.io.registry import read_file
from cedtool.report import playback
from tests.chromium import held_back
from tests.label_files import label_table, match_table
from tests.report.reviewer import press, wait_for_videos
from tests.shown import MARKUP, counting_table, number_in, numbered_video, result_of

SPANS = [((30, 60), (200, 240)), ((150, 190), (10, 40)), ((100, 120), (215, 290))]


def pairs(first, second):
    return [[(first, *one), (second, *other)] for one, other in SPANS]


@pytest.fixture
def tables(tmp_path):
    both = [counting_table(tmp_path / "a.csv"), counting_table(tmp_path / "b.csv", first=1000)]
    return result_of(both, *pairs("a", "b"))


@pytest.fixture
def video(tmp_path):
    return result_of([numbered_video(tmp_path / "film.mp4", 300)], *pairs("film", "film"))


def expect_frames(page, *frames):
    expect(page.locator("#player .frame")).to_have_text([f"frame {one}" for one in frames])


def expect_counts(page, *counts):
    """The values under the cursors of the traces."""
    shown = page.locator("#player .labels span").all_inner_texts()
    assert list(map(float, shown)) == pytest.approx(counts, abs=0.6)


def frames_on_screen(page):
    """Read from the pixels of the videos."""
    videos = page.locator("#player video")
    wait_for_videos(page)
    shots = [np.frombuffer(one.screenshot(), np.uint8) for one in videos.all()]
    return [number_in(cv2.imdecode(shot, cv2.IMREAD_COLOR)) for shot in shots]


def listed(page):
    rows = page.locator("#list tbody tr")
    return rows.evaluate_all("rows => rows.map((row) => Number(row.dataset.match))")


def test_choosing_a_match_shows_its_own_values(show, tables):
    page = show(tables)
    for number, ((start, end), (other_start, other_end)) in reversed(list(enumerate(SPANS, 1))):
        page.click(f"tr[data-match='{number}']")
        expect_frames(page, start, other_start)
        expect_counts(page, start, 1000 + other_start)
        page.locator("#player [type=range]").fill("1000")
        expect_frames(page, end - 1, other_end - 1)
        expect_counts(page, end - 1, 999 + other_end)


def test_choosing_a_match_shows_its_own_video_frames(show, video):
    page = show(video)
    for number, ((start, end), (other_start, other_end)) in reversed(list(enumerate(SPANS, 1))):
        page.click(f"tr[data-match='{number}']")
        expect_frames(page, start, other_start)
        assert frames_on_screen(page) == [start, other_start]
        page.keyboard.press("Shift+ArrowRight")
        assert frames_on_screen(page) == [start + 10, other_start + 10]
        page.locator("#player [type=range]").fill("1000")
        assert frames_on_screen(page) == [end - 1, other_end - 1]


def test_video_plays_by_itself_and_stays_in_its_span(show, video):
    page = show(video, playing=True, address="#match=2")
    page.wait_for_function(
        "() => [...document.querySelectorAll('video')].some((one) => one.played.length "
        "&& one.played.end(0) - one.played.start(0) > 0.5)"
    )
    page.keyboard.press("Space")
    first, second = frames_on_screen(page)
    assert 150 < first < 190
    assert 10 < second < 40


def test_clips_beyond_the_limit_play_from_the_original(show, tmp_path):
    film = numbered_video(tmp_path / "a film #1.webm", 300, codec="VP80")
    result = result_of([film], *pairs(film.name, film.name))
    page = show(result, max_video="12s", may_load=film.files, address="#match=2")
    expect(page.locator("#notes")).to_contain_text("Clips for 2 of the matches are left out")
    page.get_by_role("button", name="Play from").first.click()
    expect(page.locator("#player video")).to_have_count(2)
    assert frames_on_screen(page) == [150, 10]


def test_a_match_within_the_clip_of_a_better_one_plays_from_it(show, tmp_path):
    film = numbered_video(tmp_path / "film.mp4", 300)
    spans = [(100, 160), (0, 80), (110, 130)]
    page = show(result_of([film], *([("film", *span)] for span in spans)), max_video="9s")
    expect(page.locator("#notes")).to_contain_text("Clips for 1 of the matches are left out")
    page.click("tr[data-match='3']")
    expect_frames(page, 110)
    assert frames_on_screen(page) == [110]


def test_a_nudged_end_shows_its_own_frame(show, video, tables):
    page = show(video)
    page.keyboard.type("qqq")
    expect_frames(page, 27, 200)
    assert frames_on_screen(page) == [27, 200]
    page.keyboard.type("s")
    for _ in range(2):
        page.keyboard.press("Shift+P")
    expect(page.locator("#said")).to_contain_text("ends after frame 259")
    expect_frames(page, 59, 259)
    assert frames_on_screen(page) == [59, 259]
    page = show(tables)
    for _ in range(4):
        page.keyboard.press("Shift+P")
    expect_frames(page, 99, 239)
    expect_counts(page, 99, 1239)


def test_a_skeleton_takes_the_pose_of_its_frame(show, samples):
    files = [samples / "actor1.bvh", samples / "actor2.bvh"]
    page = show(result_of(load_recordings(files, {}), [("actor1", 400, 500), ("actor2", 50, 200)]))
    expect_frames(page, 400, 50)
    page.evaluate(
        """() => {
          const { arc, clearRect } = CanvasRenderingContext2D.prototype;
          Object.assign(CanvasRenderingContext2D.prototype, {
            clearRect(...own) { this.canvas.heights = []; clearRect.apply(this, own); },
            arc(x, y, ...own) { this.canvas.heights.push(-y); arc.call(this, x, y, ...own); },
          });
        }"""
    )
    for step in (10, 20):
        page.keyboard.press("Shift+ArrowRight")
        expect_frames(page, 400 + step, 50 + step)
        drawn = page.locator("#player canvas").evaluate_all("all => all.map((one) => one.heights)")
        for file, start, heights in zip(files, (400, 50), drawn, strict=True):
            # Any view is a linear map of the pose, and only the right pose leaves nothing over.
            poses = np.pad(
                read_file(file, ReadOptions()).figures()[0].points, ((0, 0), (0, 0), (0, 1))
            )
            poses[..., 3] = 1
            misfits = [np.linalg.lstsq(pose, heights)[1][0] for pose in poses]
            assert misfits[start + step] < len(heights) / 4
            assert misfits[start + step] < np.quantile(misfits, 0.05)


def test_the_keys(show, tables):
    page = show(tables)
    chosen, button = page.locator("#chosen"), page.locator("#player .play")
    for key, number in [("ArrowDown", 2), ("j", 3), ("j", 3), ("ArrowUp", 2), ("k", 1)]:
        page.keyboard.press(key)
        expect(chosen).to_have_text(f"Match {number}")
        expect(page.locator("tr[aria-selected=true]")).to_have_attribute("data-match", str(number))
    expect_frames(page, 30, 200)
    for key, frame in [("ArrowRight", 1), ("Shift+ArrowRight", 11), ("ArrowLeft", 10)]:
        page.keyboard.press(key)
        expect_frames(page, 30 + frame, 200 + frame)
    page.keyboard.press("Space")
    expect(button).to_have_text("Pause")
    expect(page.locator("#player .frame").first).not_to_have_text("frame 40")
    page.keyboard.press("Space")
    expect(button).to_have_text("Play")

    def timeline_after(key):
        page.keyboard.press(key)
        return page.locator("#lanes canvas").evaluate("canvas => canvas.toDataURL()")

    whole = timeline_after("0")
    assert [timeline_after(key) == whole for key in "+-++0"] == [False, True, False, False, True]
    page.keyboard.type("/jk")
    expect(page.locator("#filter")).to_have_value("jk")
    expect(chosen).to_have_text("Match 1")


def test_keys_act_on_the_chosen_match_before_it_is_drawn(show, tmp_path):
    both = [counting_table(tmp_path / "a.csv"), counting_table(tmp_path / "b.csv", first=1000)]
    page = show(result_of(both, [("a", 30, 60)], [("b", 100, 200)]))
    expect_frames(page, 30)
    with held_back(page):
        press(page, "j", "Shift+ArrowRight", "ArrowRight", "x", "ArrowRight")
        expect(page.locator("#said")).to_have_text("Match 2 split at frame 111.")
        expect(page.locator("#player .panel")).to_have_attribute("data-frames", "111 200")
    expect_frames(page, 112)
    expect_counts(page, 1112)


def test_the_timeline_chooses_and_the_address_remembers(show, tables):
    page = show(tables)
    canvas = page.locator("#lanes canvas")
    canvas.click(position={"x": canvas.bounding_box()["width"] * 0.57, "y": 12})
    expect(page.locator("#chosen")).to_have_text("Match 2")
    page.wait_for_url("**/*#match=2")
    page.reload()
    expect_frames(page, 150, 10)


def test_the_list_sorts_and_filters(show, tables):
    page = show(tables, truth=label_table(("a", 25, 65, "walk"), ("b", 250, 300, "wave")))
    assert listed(page) == [1, 2, 3]
    for column, order in [("time", [1, 3, 2]), ("time", [2, 3, 1]), ("score", [3, 2, 1])]:
        page.locator("#list th").get_by_text(column).click()
        assert listed(page) == order
    page.fill("#filter", "wave")
    assert listed(page) == [3]
    expect(page.locator("#legend")).to_contain_text("true label")


def test_the_filter_takes_whole_names(show):
    rows = [("take1", "kind 1"), ("take10", "kind 1"), ("take1", "kind 12"), ("rat_1", "kind 2")]
    page = show(match_table(*([(name, 0, 50, label)] for name, label in rows)))
    for typed, wanted in {
        "take1": [1, 3],
        "Kind 1": [1, 2],
        "kind 1 take1": [1],
        "take1  kind 12": [3],
        "kind 3": [],
        "take": [],
        "take*": [1, 2, 3],
        "rat": [4],
        "(": [],
        "unreviewed kind 2": [4],
    }.items():
        page.fill("#filter", typed)
        assert listed(page) == wanted, typed


def test_a_thousand_matches_over_an_hour_make_a_small_page(show, tmp_path):
    generator = np.random.default_rng(0)
    hour = generator.normal(size=(90_000, 12)).cumsum(axis=0)
    np.save(tmp_path / "hour.npy", hour)
    starts = generator.integers(0, 89_800, (1000, 2)).tolist()
    matches = [[("hour", start, start + 150) for start in own] for own in starts]
    result = result_of(load_recordings(tmp_path / "hour.npy", {"fps": 25}), *matches)
    page = show(result, address="#match=1000")
    expect_frames(page, *starts[-1])
    assert listed(page) == list(range(901, 1001))
    assert (tmp_path / "report0.html").stat().st_size < 1_500_000


def test_time_between_matches_plays_even_where_there_is_no_room(show, tables, monkeypatch):
    monkeypatch.setattr(playback, "_FURTHER_VALUES", 100)
    page = show(tables[:2])
    page.keyboard.type("eeee")
    expect(page.locator("#player .panel")).to_have_attribute("data-frames", "165 200")
    expect_frames(page, 165)
    assert float(page.inner_text("#player .labels span")) == pytest.approx(165, abs=12)


def test_a_moved_file_is_named_and_the_rest_still_plays(show, tables, tmp_path):
    (tmp_path / "moved").mkdir()
    (tmp_path / "b.csv").rename(tmp_path / "moved" / "b.csv")
    page = show(tables)
    expect(page.locator("#notes")).to_contain_text("b.csv has moved")
    expect(page.locator("#player .absent")).to_contain_text("--source")
    expect(page.locator("#provenance")).to_contain_text("missing")
    expect(page.locator("#player .frame")).to_have_text(["frame 30", ""])
    expect_counts(page, 30)
    page = show(tables, source=tmp_path / "moved")
    expect(page.locator("#notes")).to_be_hidden()
    expect_frames(page, 30, 200)
    expect_counts(page, 30, 1200)


@pytest.mark.parametrize("text", MARKUP)
def test_names_and_labels_stay_text(show, tmp_path, text):
    name = text.replace("/", "")
    table = counting_table(tmp_path / f"{name}.csv", column=text)
    result = result_of([table], [(name, 0, 50, text), (name, 90, 120, text)], task="sd")
    result["note"], result["leader"], result["lag_s"] = text, name, [0.0, 9.0]
    truth = label_table((name, 0, 50, text))
    page = show(
        result, truth=truth, title=text, evaluation=api.evaluate_events(result, truth=truth)
    )
    assert page.title() == text
    for place in ("h1", "#legend", "#list tbody", "#player .labels", "#kinds h3"):
        expect(page.locator(place).first).to_contain_text(text)
    expect(page.locator("#provenance")).to_contain_text(f"{name}.csv")
    assert page.locator("img:not(.plot img), script:not([type])").count() == 0
