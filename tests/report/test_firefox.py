"""What differs between browsers, in Firefox: clips, sound, drawing, keys, storage and downloads."""

import pytest

from cedtool import api
from tests.firefox import eventually
from tests.shown import counting_table, number_in, numbered_video, result_of, song_result

ENTER = "\ue007"
STILL = (
    "[...document.querySelectorAll('#player video')].every((v) => v.readyState > 1 && !v.seeking)"
)


@pytest.fixture
def page(firefox, tmp_path):
    recordings = [numbered_video(tmp_path / "film.mp4", 200), counting_table(tmp_path / "a.csv")]
    rows = [("film", 30, 60, "kind 1"), ("film", 150, 190, "kind 1"), ("a", 70, 90, "kind 2")]
    api.report(result_of(recordings, *([row] for row in rows)), output=tmp_path / "report.html")
    firefox.open(tmp_path / "report.html")
    yield firefox
    assert not firefox.faults


def text_is(page, selector, text):
    page.wait_for(f"document.querySelector('{selector}')?.textContent === '{text}'")


def test_clips_traces_and_figures_show(page):
    page.value("document.getElementById('player').scrollIntoView()")
    for keys, frame in [("k", 30), ("j", 150), ("qq", 148), ("p", 190)]:
        page.press(keys)
        text_is(page, "#player .frame", f"frame {frame}")
        page.wait_for(STILL)
        eventually(
            lambda frame=frame: number_in(page.picture_of("#player video")) == frame, "the frame"
        )
    page.press("j")
    page.wait_for("Math.abs(document.querySelector('#player .labels span')?.textContent - 70) < 1")
    page.wait_for("[...document.images].filter((one) => one.naturalWidth > 500).length === 5")
    assert page.picture_of("[data-figure=ethogram] img").min() < 50


def test_a_review_is_kept_and_saved(page, tmp_path):
    page.press(f"rnhop{ENTER}")
    text_is(page, "#progress", "1 accepted · 1 rejected · 1 unreviewed")
    page.open(tmp_path / "report.html")
    text_is(page, "#progress", "1 accepted · 1 rejected · 1 unreviewed")
    page.value("document.getElementById('save').click()")
    saved = page.downloads / "ced-review.csv"
    eventually(lambda: saved.exists() and saved.stat().st_size, "the download")
    assert api.load_matches(saved)["label"].tolist() == ["hop", "kind 2"]


def test_sound_is_cut_where_it_is_drawn(firefox, tmp_path):
    api.report(song_result(tmp_path), output=tmp_path / "song.html")
    firefox.open(tmp_path / "song.html")
    text_is(firefox, "#kinds .frame", "frame 120")
    firefox.value(
        """void (AudioBufferSourceNode.prototype.start = function (when, from) {
          const rate = this.buffer.sampleRate, own = this.buffer.getChannelData(0);
          window.onset ??= own.slice(from * rate).findIndex((one) => Math.abs(one) > 0.3) / rate;
          this.stop = () => {};
        })"""
    )
    firefox.press(" ")
    assert firefox.wait_for("window.onset") == pytest.approx(0.4, abs=0.002)
    assert not firefox.faults
