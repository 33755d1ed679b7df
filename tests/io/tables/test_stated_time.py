"""What a file or the user states about time beats any guess, and a contradiction is refused."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cedtool import api
from cedtool.core.errors import InputError
from cedtool.io.inputs import load_recordings
from cedtool.io.read_options import TIME_UNITS
from cedtool.io.tables.stated import stated_unit

ROWS = np.arange(60)
SIGNAL = np.round(np.sin(ROWS), 2)
EPOCH = 1_700_000_000
SPELLINGS = {
    "s": ["s", "sec", "secs", "seconds"],
    "ms": ["ms", "msec", "millis", "milliseconds"],
    "us": ["us", "µs", "micros", "microseconds"],
    "ns": ["ns", "nanos", "nanoseconds"],
    "min": ["min", "minutes"],
    "h": ["h", "hours"],
    "d": ["days"],
}
stems = st.sampled_from(["time", "times", "timestamp", "timestamps", "time stamps", "t"])
cases = st.sampled_from([str.lower, str.upper, str.title])
rates = st.sampled_from([0.2, 1, 4, 25, 50, 128, 1000])
units = st.sampled_from(sorted(SPELLINGS))
quickly = settings(max_examples=150, deadline=None, derandomize=True)


def clock_of(name, times, **options):
    return load_recordings(pd.DataFrame({name: times, "a": SIGNAL}), options)[0].clock


@st.composite
def named_units(draw):
    unit, form = draw(units), draw(st.sampled_from(["{} ({})", "{}_{}", "{} [{}]", "{} in {}"]))
    stem = draw(stems) if " in " not in form else "time"
    return draw(cases)(form.format(stem, draw(st.sampled_from(SPELLINGS[unit])))), unit


@quickly
@given(named_units(), rates, units)
def test_a_named_unit_counts_and_may_not_be_contradicted(named, fps, other):
    name, unit = named
    times = ROWS / fps / TIME_UNITS[unit]
    for options in ({}, {"fps": fps}, {"time_unit": unit}):
        assert clock_of(name, times, **options).fps == pytest.approx(fps)
    for options in [{"fps": 1.5 * fps}] + [{"time_unit": other}] * (other != unit):
        with pytest.raises(InputError):
            clock_of(name, times, **options)


@quickly
@given(stems, cases, rates, units, st.booleans())
def test_the_user_beats_any_guess(stem, case, fps, unit, is_dated):
    times = (EPOCH * (is_dated and unit[-1] == "s") + ROWS / fps) / TIME_UNITS[unit]
    for options in ({"fps": fps}, {"time_unit": unit}):
        assert clock_of(case(stem), times, **options).fps == pytest.approx(fps, 1e-5)
    try:
        assert clock_of(case(stem), times, fps=1.5 * fps).fps == 1.5 * fps
    except InputError as error:
        assert f"{1.5 * fps:g}" in str(error)


@quickly
@given(stems, cases, rates, st.sampled_from(["s", "ms", "us", "ns"]))
def test_unix_time_shows_its_unit_whatever_the_plural(stem, case, fps, unit):
    clock = clock_of(case(stem), (EPOCH + ROWS / fps) / TIME_UNITS[unit])
    assert (clock.fps, clock.start_s) == (pytest.approx(fps), pytest.approx(EPOCH))


@pytest.mark.parametrize("zero", [25569, 719529, 2440587.5])
@pytest.mark.parametrize("fps", [1 / 60, 1, 100])
@pytest.mark.parametrize("name", ["time", "time (days)"])
def test_numbers_of_days(zero, fps, name):
    for options in ({}, {"fps": fps}):
        clock = clock_of(name, zero + (EPOCH + ROWS / fps) / 86400, **options)
        assert (clock.fps, clock.start_s) == (pytest.approx(fps), pytest.approx(EPOCH, abs=1e-3))


@pytest.mark.parametrize(
    ("name", "unit_s"),
    [("epochs", None), ("time_of_day", None), ("time_of_day_ms", 1e-3), ("timeInMillis", 1e-3),
     ("timesec", 1), ("Time (1/100 s)", 0.01), ("time [10ms]", 0.01), ("time2 (s)", 1)],
)  # fmt: skip
def test_odd_names(name, unit_s):
    assert stated_unit(name) == unit_s


STATEMENTS = {
    "1.000000e+003": 1000, "1,000 Hz": 1000, "1 000 Hz": 1000, "2.5 kHz": 2500, "29,97 Hz": 29.97,
    "20 ms": 50, "5 seconds": 0.2, "1 min": 1 / 60, "30000/1001 fps": 30 / 1.001, "1/60 Hz": 1 / 60,
    "6 samples/min": 0.1, "12 per hour": 1 / 300, "2 kS/s": 2000, "100 samples per second": 100,
    "00:00:30": 1 / 30, "50": 50, "115200 baud": None, "500 mHz": 0.5,
}  # fmt: skip


def rate_below(folder, line, separator="\t", values=SIGNAL, **options):
    rows = [line, "a\tb", *(f"{one}\t{one}" for one in values)]
    (folder / "a.txt").write_text("\n".join(rows).replace("\t", separator), "utf-8")
    return api.info(folder / "a.txt", **options)["fps"]


@quickly
@given(
    st.sampled_from(["Sample rate", "sampling_frequency", "SampleRate", "Fs", "# Frame rate"]),
    st.sampled_from([": ", " = ", "\t", ":\t"]),
    st.sampled_from(sorted(STATEMENTS)),
    st.sampled_from("\t,;"),
)
def test_a_rate_above_the_header(tmp_path_factory, label, joint, stated, separator):
    fps = STATEMENTS[stated]
    found = rate_below(tmp_path_factory.getbasetemp(), label + joint + stated, separator)
    assert found == (fps and pytest.approx(fps))


def test_other_statements_above_the_header(tmp_path):
    assert rate_below(tmp_path, "Sampling interval (ms): 4") == 250
    assert rate_below(tmp_path, "Sample rate [kHz]\t2\t2") == 2000
    assert rate_below(tmp_path, "Sampling interval: 4") is None
    assert rate_below(tmp_path, "Cutoff frequency: 20 Hz") is None
    assert rate_below(tmp_path, "Sample rate: 1.000 Hz", ";", ["0,5", "0,7"] * 9) == 1000
    with pytest.raises(InputError, match="thousands separator"):
        rate_below(tmp_path, "Sample rate: 1,000 Hz", values=ROWS % 7)
    assert rate_below(tmp_path, "Sample rate: 1,000 Hz", values=ROWS % 7, decimal=".") == 1000
    with pytest.raises(InputError, match="contradicts"):
        rate_below(tmp_path, "Sample rate: 20 ms", fps=20)
