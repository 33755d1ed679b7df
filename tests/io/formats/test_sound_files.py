import logging
import tracemalloc
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
import soundfile

from cedtool import api
from cedtool.batch import run_batch
from cedtool.core.errors import InputError, UsageError
from cedtool.features.sound import Bands
from cedtool.io.media.sound import open_sound
from cedtool.io.results import clocks_of
from cedtool.report.footage import Sources
from cedtool.report.views import SoundView

RATE = 16_000
BAND = "50Hz-8kHz"
CALLS_S = [0.5, 2.5]


def song():
    """Four seconds of hiss, with a rising call of 200 ms at each of `CALLS_S`."""
    samples, times = np.random.default_rng(0).normal(0, 0.003, 4 * RATE), np.arange(3200) / RATE
    for start_s in CALLS_S:
        first = round(start_s * RATE)
        samples[first : first + 3200] += 0.5 * np.sin(2 * np.pi * (1000 + 8000 * times) * times)
    return samples


@pytest.fixture
def saved(tmp_path):
    def save(name, samples=None, rate=RATE, **options):
        soundfile.write(tmp_path / name, song() if samples is None else samples, rate, **options)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.aiff", "a.ogg", "a.mp3", "a.w64"])
def test_formats_are_known_by_their_content_and_place_the_calls(saved, name, caplog):
    path = saved(name)
    (found,) = api.extract(
        path.rename(path.with_suffix(".bin") if name != "a.mp3" else path), band=BAND
    )
    loud = np.flatnonzero(found.values.max(axis=1) > 25) / found.clock.fps
    np.testing.assert_allclose(loud[[0, -1]], [0.5, 2.7], atol=0.02)
    assert (found.values.shape, found.clock.fps, caplog.text) == ((800, 24), 200, "")


def test_info_and_channels_that_cancel(saved):
    path = saved("a.wav", np.column_stack([song(), -song()]), subtype="DOUBLE")
    facts = api.info(path, band=BAND)
    assert [facts[key] for key in ("kind", "frames", "duration_s", "channels")] == [
        "sound",
        800,
        4,
        2,
    ]
    alone = Bands.over(50, 8000).features([song()[:, None].astype(np.float32)], RATE)
    np.testing.assert_allclose(api.extract(path, band=BAND)[0].values, alone, atol=1e-3)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.aiff"])
def test_a_truncated_file_gives_what_it_holds_and_a_warning(saved, name, caplog):
    (whole,) = api.extract(path := saved(name), band=BAND)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    (found,) = api.extract(path, band=BAND)
    assert 400 < found.clock.frames == api.info(path, band=BAND)["frames"] < 620
    np.testing.assert_allclose(found.values[:400], whole.values[:400], atol=1)
    assert f"{name} is truncated" in caplog.text
    path.write_bytes(path.read_bytes()[:20])
    with pytest.raises(InputError, match=name):
        api.extract(path)


def test_a_recorder_that_stopped_before_it_wrote_the_length(saved):
    data = bytearray((path := saved("a.wav")).read_bytes())
    data[4:8], data[40:44] = (36).to_bytes(4, "little"), bytes(4)
    path.write_bytes(data)
    assert api.info(path)["duration_s"] == 4


def encoded(path, codec, container=None, samples=None, **options):
    samples = (song() if samples is None else samples).astype(np.float32)
    with av.open(str(path), "w", container, options=options) as file:
        stream = file.add_stream(codec, RATE, layout="mono")
        if codec == "mp3":
            stream.codec_context.qscale = True  # a variable bit rate
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        file.mux([*stream.encode(frame), *stream.encode()])
    return path


@pytest.mark.parametrize(
    ("name", "codec", "container", "delay_s"),
    [("a.m4a", "aac", None, 0), ("a.mp4", "aac", None, 0), ("a.aac", "aac", "adts", 0.064),
     ("a.ogg", "flac", "ogg", 0), ("a.webm", "libopus", None, 0)],
)  # fmt: skip
def test_compressed_sound_in_any_container(tmp_path, name, codec, container, delay_s, caplog):
    (found,) = api.extract(encoded(tmp_path / name, codec, container), band=BAND)
    loud = np.flatnonzero(found.values.max(axis=1) > 25) / found.clock.fps
    np.testing.assert_allclose(loud[[0, -1]] - delay_s, [0.5, 2.7], atol=0.02)
    assert (found.origin.kind, caplog.text) == ("sound", "")


def test_an_mp3_that_does_not_state_its_length_is_read_to_its_end(tmp_path):
    samples = np.r_[np.random.default_rng(0).normal(0, 0.2, RATE), np.zeros(8 * RATE), song()]
    path = encoded(tmp_path / "a.mp3", "mp3", samples=samples, write_xing="0")
    assert api.info(path)["duration_s"] == pytest.approx(13, abs=0.15)


def test_damage_in_the_middle_does_not_move_what_follows(tmp_path, caplog):
    path = encoded(tmp_path / "a.m4a", "aac")
    whole, data = np.vstack(list(open_sound(path).blocks())), bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 3 + 2000] = bytes([255]) * 2000
    path.write_bytes(data)
    damaged = np.vstack(list(open_sound(path).blocks()))
    assert damaged.shape == whole.shape
    np.testing.assert_allclose(damaged[40_000:43_000], whole[40_000:43_000], atol=0.05)
    assert "damaged" in caplog.text


def test_the_samples_of_a_long_file_are_never_in_memory_together(saved):
    path = saved("a.wav", np.zeros((60 * 96_000, 2), np.int16), 96_000)
    api.info(saved("b.wav"))
    tracemalloc.start()
    frames, peak = api.extract(path)[0].clock.frames, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert frames == 12_000
    assert peak < path.stat().st_size


def test_a_search_in_milliseconds_is_played_and_exported_with_its_sound(saved, tmp_path):
    found = api.discover_ced(saved("a.wav"), min_length="150ms", max_length="300ms", top=1)
    np.testing.assert_allclose(sorted(found["start_s"]), CALLS_S, atol=0.08)
    (view,) = Sources(found, clocks_of(found), None, {}).footage("a").views
    assert isinstance(view, SoundView)
    api.export(found, output=tmp_path / "out.eaf")
    assert api.info(tmp_path / "out.eaf")["media"] == ["./a.wav"]
    api.export(found, output=tmp_path / "a.selections.txt")
    boxes = pd.read_csv(tmp_path / "a.selections.txt", sep="\t")
    assert boxes["Low Freq (Hz)"].dtype == boxes["High Freq (Hz)"].dtype == float
    first, last = (round(RATE * found[end][0]) for end in ("start_s", "end_s"))
    for media in (None, tmp_path / "a.wav"):
        clips = api.export(found, output=tmp_path / "clips", format="clips", media=media)
        np.testing.assert_allclose(soundfile.read(clips[0])[0], song()[first:last], atol=1e-4)


def test_refusals(saved):
    with pytest.raises(InputError, match=r"a\.wav holds frequencies up to 8000 Hz, and so nothing"):
        api.extract(saved("a.wav"), band="30-110kHz")
    for wrong in ("30000-110000", "8kHz-1kHz", "30kHz"):
        with pytest.raises(UsageError, match="like 30kHz-110kHz"):
            api.extract(saved("a.wav"), band=wrong)
    apart = [api.extract(saved("a.wav"), band=band)[0] for band in (BAND, "1k-8k")]
    with pytest.raises(InputError, match="Extract them in one run"):
        api.discover_ced(dict(zip("ab", apart, strict=True)))
    with pytest.raises(InputError, match=r"slow\.wav: 100 samples a second"):
        api.extract(saved("slow.wav", rate=100))
    with pytest.raises(InputError, match="holds no sound"):
        api.extract(saved("empty.wav", np.zeros(0)))


def whistles(hz, rate, seconds=4):
    """Hiss, with a whistle of 100 ms twice a second."""
    times = np.arange(seconds * rate) / rate
    hiss = np.random.default_rng(hz).normal(0, 0.003, len(times))
    return hiss + 0.1 * np.sin(2 * np.pi * hz * times) * (times % 0.5 > 0.4)


def test_different_rates_share_their_bands_and_the_choice_is_said(saved, caplog):
    caplog.set_level(logging.INFO, "cedtool")
    paths = [saved(f"{rate}.wav", whistles(3000, rate), rate) for rate in (22_050, 48_000)]
    one, other = api.extract(paths)
    assert (one.columns, one.clock.fps) == (other.columns, other.clock.fps)
    assert one.values.shape == other.values.shape
    assert np.corrcoef(one.values.ravel(), other.values.ravel())[0, 1] > 0.97
    assert f"--band {one.origin.options['band']}." in caplog.text


def test_codebooks_models_and_features_bring_their_bands_to_new_sound(saved, tmp_path):
    first = saved("a.wav", whistles(1000, RATE))
    new = saved("b.wav", whistles(1000, 44_100) + whistles(15_000, 44_100), 44_100)
    (features,) = api.extract(first, output=tmp_path / "a.parquet")
    assert api.extract(new)[0].columns != features.columns
    assert api.extract([new, tmp_path / "a.parquet"])[0].columns == features.columns
    book = api.quantize(first, words=4, output=tmp_path / "words").codebook
    assert api.quantize(new, codebook=tmp_path / "words").words[0].codebook == book.id
    lengths = {"min_length": "80ms", "max_length": "150ms", "top": 1}
    assert len(api.discover_ced(new, codebook=book, **lengths))
    assert len(api.discover_vs(first, new, start="0.4s", end="0.5s", **lengths))
    starts = np.arange(0.4, 3.5, 0.5)
    labels = pd.DataFrame({"start_s": starts, "end_s": starts + 0.1, "label": "call"})
    for method in ("kernel", "svm"):
        model = api.train(first, labels=labels.assign(recording="a"), method=method)
        found = api.discover_ed(new, model=model, top=5)
        np.testing.assert_allclose(found["start_s"] % 0.5, [0.4] * 5, atol=0.04)


def test_a_batch_reads_its_sounds_in_one_band(saved, tmp_path):
    for name, hz in (("a", 600), ("b", 5000)):
        saved(f"{name}.wav", whistles(hz, RATE, 2))
    job = 'command = "discover ced"\ninputs = "all"\nmin_length = "80ms"'
    (tmp_path / "jobs.toml").write_text(f'[recordings.all]\nfiles = "*.wav"\n[jobs.j]\n{job}\n')
    run_batch(tmp_path / "jobs.toml", output=tmp_path / "out", jobs=1)
    assert set(pd.read_parquet(tmp_path / "out" / "j.parquet")["recording"]) == {"a", "b"}


def test_a_codebook_of_release_2_gives_the_words_that_it_gave(saved):
    folder = Path(__file__).parents[2] / "released" / "2" / "sound"
    path = saved("a.wav", whistles(3000, 22_050, 1), 22_050)
    (words,) = api.quantize(path, codebook=folder).words
    stored = pd.read_parquet(folder / "a.parquet").filter(like="word")
    np.testing.assert_allclose(words.values, stored, atol=1e-3)
