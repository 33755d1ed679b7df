"""Sound in a report: the right stretch is drawn, and heard."""

import cv2
import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from cedtool import api
from cedtool.report import sounds
from tests.shown import FPS, RATE, TONES, song_result, whistles


@pytest.fixture
def song(tmp_path):
    return song_result(tmp_path)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.ogg", "a.caf"])
def test_a_stretch_is_cut_at_the_right_sample(tmp_path, name):
    samples = whistles()
    soundfile.write(tmp_path / name, samples, RATE)
    for start_s, end_s in [(0, 1.2), (2.9137, 3.31), (9.4, 10.5)]:
        stretch = sounds.read_stretch(tmp_path / name, start_s, end_s)
        expected = np.pad(samples, (0, RATE))[round(start_s * RATE) :][: len(stretch.samples)]
        assert len(stretch.samples) == round((end_s - start_s) * RATE)
        assert np.std(stretch.samples - expected) < 0.1 * np.std(expected)


@pytest.mark.parametrize("rate", [8000, 44_100, 250_000])
def test_a_tone_lies_in_its_band_at_any_rate_and_length(rate):
    tone = np.sin(2 * np.pi * 0.15 * np.arange(rate)).astype(np.float32)
    for columns, event_s in [(1000, 0.02), (3, 60)]:
        levels = sounds.levels_of(sounds.Stretch(tone, rate), columns, event_s)
        assert levels.shape == (sounds.BANDS, columns)
        assert 1 - levels[:, 1].argmax() / sounds.BANDS == pytest.approx(0.3, abs=0.02)


def test_an_occurrence_is_drawn_and_heard(show, song, monkeypatch):
    monkeypatch.setattr(sounds, "_STRIP_COLUMNS", 150)
    page = show(song, playing=True)
    expect(page.locator("#player .frame")).to_contain_text("frame")
    expect(page.locator("#player .play")).to_have_text("Play")
    page.evaluate(
        """() => {
          const { start } = AudioBufferSourceNode.prototype;
          AudioBufferSourceNode.prototype.start = function (when, from, length) {
            const rate = this.buffer.sampleRate;
            const own = this.buffer.getChannelData(0).slice(from * rate, (from + length) * rate);
            window.heard = { rate, samples: [...own] };
            start.call(this, when, from, length);
          };
        }"""
    )
    for number, (start, end, hertz) in enumerate(TONES, 1):
        page.click(f"tr[data-match='{number}']")
        expect(page.locator("#player .frame")).to_have_text(
            f"frame {round((2 * start - end) * FPS)}"
        )
        shot = np.frombuffer(page.locator("#player canvas").screenshot(), np.uint8)
        grey = cv2.imdecode(shot, cv2.IMREAD_GRAYSCALE)[5:-5]
        height, width = len(grey) + 10, grey.shape[1]
        row = grey[:, 3 * width // 4].argmax()
        assert (1 - (row + 5) / height) * RATE / 2 == pytest.approx(hertz, abs=300)
        assert 60 + (grey[row, 60:] > 150).argmax() == pytest.approx(width / 2, abs=width / 25)

    page.click("#player .play")
    heard = page.wait_for_function("() => window.heard").json_value()
    samples, rate = np.array(heard["samples"]), heard["rate"]
    assert np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples) == pytest.approx(
        5000, abs=20
    )
    assert (np.abs(samples) > 0.3)[::-1].cumsum().argmax() / rate == pytest.approx(0.4, abs=0.01)


def test_examples_take_turns_and_sound_beyond_the_limit_is_named(show, song, tmp_path):
    page = show(song, max_video="3s")
    expect(page.locator("#notes")).to_contain_text("Clips for 1 of the matches are left out")
    expect(page.locator("#kinds .absent")).to_contain_text("--max-video")
    page.locator("#kinds [type=range]").fill("500")
    expect(page.locator("#kinds .frame")).to_have_text(["frame 279", "frame 600", ""])
    (figure,) = api.export(song, output=tmp_path / "examples.svg", figure="examples")
    assert figure.read_text().count("16 kHz") == 3
