import tracemalloc

import numpy as np
import pytest
import soundfile

from cedtool import api
from cedtool.core.errors import InputError
from cedtool.features.sound import Bands
from cedtool.io.results import clocks_of
from cedtool.report.footage import Sources
from cedtool.report.views import Sound

RATE = 16_000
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
    (found,) = api.extract(path.rename(path.with_suffix(".bin") if name != "a.mp3" else path))
    loud = np.flatnonzero(found.values.max(axis=1) > -25) / found.clock.fps
    np.testing.assert_allclose(loud[[0, -1]], [0.5, 2.7], atol=0.02)
    assert (found.values.shape, found.clock.fps, caplog.text) == ((800, 32), 200, "")


def test_info_and_channels_that_cancel(saved):
    path = saved("a.wav", np.column_stack([song(), -song()]), subtype="DOUBLE")
    facts = api.info(path)
    assert [facts[key] for key in ("kind", "frames", "duration_s", "channels")] == [
        "sound",
        800,
        4,
        2,
    ]
    np.testing.assert_allclose(api.extract(path)[0].values, Bands(RATE).energies([song()]))


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.aiff"])
def test_a_truncated_file_gives_what_it_holds_and_a_warning(saved, name, caplog):
    (whole,) = api.extract(path := saved(name))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    (found,) = api.extract(path)
    assert 400 < found.clock.frames == api.info(path)["frames"] < 620
    np.testing.assert_allclose(found.values[:400], whole.values[:400])
    assert f"{name} is truncated" in caplog.text
    path.write_bytes(path.read_bytes()[:20])
    with pytest.raises(InputError, match=name):
        api.extract(path)


def test_a_recorder_that_stopped_before_it_wrote_the_length(saved):
    data = bytearray((path := saved("a.wav")).read_bytes())
    data[4:8], data[40:44] = (36).to_bytes(4, "little"), bytes(4)
    path.write_bytes(data)
    with pytest.raises(InputError, match="If a recorder stopped"):
        api.info(path)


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
    assert isinstance(view, Sound)
    api.export(found, output=tmp_path / "out.eaf")
    assert api.info(tmp_path / "out.eaf")["media"] == ["./a.wav"]


def test_refusals(saved):
    with pytest.raises(InputError, match=r"a\.wav and .*b\.wav have different sample rates"):
        api.extract([saved("a.wav"), saved("b.wav", rate=8000)])
    with pytest.raises(InputError, match=r"slow\.wav: 100 samples a second"):
        api.extract(saved("slow.wav", rate=100))
    with pytest.raises(InputError, match="holds no sound"):
        api.extract(saved("empty.wav", np.zeros(0)))
