import numpy as np
import pytest

from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.core.recording import Recording
from cedtool.features.gaps import bridge_gaps
from cedtool.features.resampling import resample


def recording(values, clock):
    return Recording("a", values[:, None], ("a",), ("",), clock)


def tone(hertz, clock):
    return np.sin(2 * np.pi * hertz * clock.seconds(np.arange(clock.frames)))


@pytest.mark.parametrize(
    ("fps", "start_s"), [(25, None), (29.97, 3.011), (120, 3.004), (250, None)]
)
def test_slow_signals_keep_their_size_and_phase(fps, start_s):
    clock = Clock(2400, 120.0, 3.0)
    new = resample(recording(tone(4.1, clock), clock), fps, start_s=start_s)
    assert new.clock.frames == pytest.approx(20 * fps, abs=1)
    np.testing.assert_allclose(new.values[20:-20, 0], tone(4.1, new.clock)[20:-20], atol=0.01)


@pytest.mark.parametrize("hertz", [12.6, 24, 26, 51])
def test_fast_signals_do_not_alias(hertz):
    clock = Clock(2400, 120.0)
    assert np.abs(resample(recording(tone(hertz, clock), clock), 25).values[9:-9]).max() < 0.004


def test_true_timestamps_are_used():
    clock = Clock(400, 20.0, 0.0, np.cumsum(np.linspace(0.03, 0.07, 400)))
    new = resample(recording(tone(0.3, clock), clock), 10)
    np.testing.assert_allclose(new.values[9:-9, 0], tone(0.3, new.clock)[9:-9], atol=0.01)


def test_missing_data_stays_missing_and_does_not_spread():
    values = np.full(1000, 5.0)
    values[[*range(300, 400), 702]] = np.nan
    new = resample(recording(values, Clock(1000, 100.0)), 10, start_s=-1, frames=120).values[:, 0]
    missing = [*range(10), *range(40, 51), 80, *range(110, 120)]
    assert np.flatnonzero(np.isnan(new)).tolist() == missing
    np.testing.assert_allclose(np.delete(new, missing), 5)


def test_a_whole_shift_is_exact_and_counts_stay_positive():
    values = np.repeat([0.0, 9, 0], 100)
    source = recording(values, Clock(300, 10.0))
    np.testing.assert_array_equal(resample(source, 10, start_s=5).values[:, 0], values[50:])
    assert resample(source, 3).values.min() == 0


def test_an_absurd_rate_is_refused():
    with pytest.raises(InputError, match="--resample"):
        resample(recording(np.ones(100), Clock(100, 1.0)), 1e9)


def test_bridging_stops_at_its_limit_and_at_the_ends():
    nan = np.nan
    values = np.array([[nan, 0, nan, nan, 3, nan, nan, nan, 7, nan]]).T
    expected = [nan, 0, 1, 2, 3, nan, nan, nan, 7, nan]
    np.testing.assert_array_equal(bridge_gaps(values, 2)[:, 0], expected)
    assert np.isnan(values[2, 0])
