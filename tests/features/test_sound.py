import numpy as np
import pytest

from cedtool.core.errors import InputError
from cedtool.features.sound import BANDS, Bands


def tone(hz, rate, seconds=0.5):
    return np.sin(2 * np.pi * hz * np.arange(round(rate * seconds)) / rate)


@pytest.mark.parametrize("rate", [2000, 8000, 22050, 44100, 250_000])
def test_a_tone_has_its_power_in_its_own_band(rate):
    bands = Bands(rate)
    energies = bands.energies([0.5 * tone(bands.edges_hz[21], rate)])
    assert energies.shape == (rate // 2 // bands.hop, BANDS)
    assert bands.fps == pytest.approx(200, rel=0.01)
    assert len(set(bands.columns)) == BANDS
    assert energies[50].argmax() == 20
    assert (10 ** (energies[50] / 10)).sum() == pytest.approx(0.5**2 / 2, rel=0.01)


@pytest.mark.parametrize("rate", [2000, 16000, 384_000])
def test_every_band_hears_noise(rate):
    noise = np.random.default_rng(0).normal(0, 0.1, rate // 4)
    assert Bands(rate).energies([noise]).mean(axis=0).min() > -70


def test_a_syllable_of_30_ms_lies_in_its_own_six_frames():
    sound = np.zeros(16000)
    sound[8000:8480] = tone(3000, 16000, 0.03)
    power = (10 ** (Bands(16000).energies([sound]) / 10)).sum(axis=1)
    assert np.flatnonzero(power > power.max() / 2).tolist() == list(range(100, 106))


def test_blocks_of_any_size_give_the_same_frames():
    rng = np.random.default_rng(1)
    sound, bands = rng.normal(0, 0.1, (100_003, 2)), Bands(8000)
    blocks = np.split(sound, np.sort([0, 1, 1, 30, *rng.integers(len(sound), size=40)]))
    np.testing.assert_allclose(bands.energies(iter(blocks)), bands.energies([sound]), atol=1e-9)


def test_channels_in_opposite_phase_do_not_cancel():
    sound, bands = tone(440, 8000), Bands(8000)
    stereo = bands.energies([np.column_stack([sound, -sound])])
    np.testing.assert_allclose(stereo, bands.energies([sound]), atol=1e-9)


def test_silence_is_finite_and_no_sound_has_no_frames():
    assert (Bands(8000).energies([np.zeros(400)]) == -100).all()
    assert Bands(8000).energies([]).shape == Bands(8000).energies([np.ones(39)]).shape == (0, BANDS)


def test_a_rate_too_low_for_sound_is_refused():
    with pytest.raises(InputError, match="as a table"):
        Bands(360)
