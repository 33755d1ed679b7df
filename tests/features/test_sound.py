import numpy as np
import pytest
from scipy.signal import lfilter

from cedtool.core.frequencies import describe_band, parse_band
from cedtool.features.sound import Bands, band_of
from cedtool.features.sound_range import choose_range


def calls(rate, low_hz, high_hz=None, call_s=0.06, hiss=0.01, rumble=0.0):
    """Two seconds of samples x 1, with a sweep that starts at 0.2, 0.6, 1.0, 1.4 and 1.8 s."""
    rng, size = np.random.default_rng(0), round(call_s * rate)
    sound = hiss * rng.normal(size=2 * rate)
    swell = np.exp(np.sin(np.linspace(0, 40, len(sound))))
    sound += rumble * swell * lfilter([0.01], [1, -1.8, 0.81], rng.normal(size=len(sound)))
    sweep = np.sin(2 * np.pi * np.cumsum(np.linspace(low_hz, high_hz or low_hz, size)) / rate)
    for first in (np.arange(0.2, 2, 0.4) * rate).round().astype(int):
        sound[first : first + size] += 0.1 * np.hanning(size) ** 0.3 * sweep
    return sound[:, None].astype(np.float32)


def heard_s(values, bands):
    """The starts and ends of what is clearly above the floor."""
    loud = values.max(axis=1) > max(values.max() - 12, 5)
    return np.flatnonzero(np.diff(loud, prepend=False, append=False)) * bands.step_s


CALLS_S = np.add.outer(np.arange(0.2, 2, 0.4), [0, 0.06]).ravel()


@pytest.mark.parametrize("rate", [2000, 8000, 22050, 44100, 250_000])
def test_a_call_lies_in_its_own_band_and_frames(rate):
    bands = Bands.over(50, rate // 2)
    values = bands.features([calls(rate, bands.edges_hz[11], hiss=0.001)], rate)
    assert values.shape == (2 * bands.fps, len(set(bands.columns)))
    assert values.sum(axis=0).argmax() == 10
    np.testing.assert_allclose(heard_s(values, bands), CALLS_S, atol=1.01 * bands.step_s)
    assert np.median(values) < 0.5


def test_gain_hum_and_padding_change_nothing_else():
    sound, bands = calls(16_000, 3000), Bands.over(50, 8000)
    plain = bands.features([sound], 16_000)
    np.testing.assert_allclose(bands.features([sound / 1000], 16_000), plain, atol=1e-3)
    hum = np.sin(np.arange(len(sound), dtype=np.float32) * np.pi / 8)[:, None] / 4
    assert abs(bands.features([sound + hum], 16_000) - plain).mean() < 0.1
    padded = bands.features([sound, np.zeros((160_000, 1), np.float32)], 16_000)
    np.testing.assert_allclose(padded[: len(plain)], plain, atol=1.5)
    assert not padded[len(plain) + 2 :].any()


def test_calls_between_digital_silences_are_not_their_own_floor():
    bands = Bands.over(50, 8000)
    values = bands.features([calls(16_000, 3000, hiss=0)], 16_000)
    np.testing.assert_allclose(heard_s(values, bands), CALLS_S, atol=0.011)


def test_a_rustle_in_all_bands_is_no_ultrasonic_call():
    sound, bands = calls(250_000, 70_000), Bands.over(40_000, 110_000)
    sound[100_000:110_000] *= 5
    np.testing.assert_allclose(
        heard_s(v := bands.features([sound], 250_000), bands), CALLS_S, atol=0.005
    )
    assert v[202:218].mean() < 1


def test_blocks_of_any_size_and_channels_that_cancel_give_the_same_frames():
    rng = np.random.default_rng(1)
    sound, bands = rng.normal(0, 0.1, (400_003, 1)).astype(np.float32), Bands.over(50, 8000)
    cuts = np.sort([0, 1, 1, 30, *rng.integers(len(sound), size=40)])
    blocks = np.split(np.hstack([sound, -sound]), cuts)
    np.testing.assert_allclose(
        bands.features(iter(blocks), 22_050), bands.features([sound], 22_050), atol=1e-4
    )


def test_silence_is_at_the_floor_and_no_sound_has_no_frames():
    bands = Bands.over(50, 8000)
    assert (bands.features([np.zeros((800, 1), np.float32)], 16_000) == np.zeros((10, 24))).all()
    assert bands.features([], 16_000).shape == (0, 24)
    assert bands.features([np.ones((79, 1), np.float32)], 16_000).shape == (0, 24)


@pytest.mark.parametrize("ends", [(0, 20), (50, 11_025), (30_000, 110_000), (69_990, 70_010)])
def test_columns_tell_the_band_that_made_them(ends):
    columns = Bands.over(*ends).columns
    assert parse_band(band_of(columns[::-1]), "") == ends
    assert band_of([*columns, "speed"]) is None


@pytest.mark.parametrize("text", ["30kHz-110kHz", "30-110 khz", "30000Hz to 110k", "30.0K:110K"])
def test_a_band_as_it_is_typed(text):
    assert describe_band(*parse_band(text, "--band")) == "30kHz-110kHz"


@pytest.mark.parametrize(
    ("rate", "call", "lows", "highs"),
    [
        (250_000, (64e3, 76e3, 0.06, 0.01, 0.3), (40e3, 60e3), (80e3, 110e3)),  # mouse, in a cage
        (192_000, (22e3, 23e3, 0.1, 0.01, 0.3), (15e3, 20e3), (25e3, 40e3)),  # rat
        (384_000, (90e3, 30e3, 0.004, 0.002, 0.03), (50, 30e3), (90e3, 192e3)),  # bat
        (192_000, (3e3, 5e3), (1000, 2000), (8000, 16e3)),  # bird
        (48_000, (100, 200, 0.15), (50, 50), (500, 1000)),  # heart
        (48_000, (0, 0), (50, 50), (16e3, 16e3)),  # only hiss
    ],
)
def test_the_range_holds_the_calls(rate, call, lows, highs):
    low, high = choose_range([([calls(rate, *call)], rate)], rate // 2)
    assert lows[0] <= low <= lows[1]
    assert highs[0] <= high <= highs[1]
