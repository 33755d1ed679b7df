"""A column's role follows from its values as well as its name, and none is dropped in silence."""

import logging

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.core.errors import InputError

N = 600
STEP = np.arange(N)
RNG = np.random.default_rng(0)
WAVE, NOISE = np.sin(STEP / 9).round(3), RNG.normal(size=N).round(3)
TIME = {"time": STEP / 50}
RATINGS = RNG.integers(1, 8, N)
MINUTES = pd.date_range("2024-01-30 21:00", periods=N, freq="min")
SECONDS = pd.date_range("2024-01-31 23:55", periods=N, freq="s")
DAYS = pd.date_range("2023-12-20", periods=N)


@pytest.fixture(params=["csv", "parquet"])
def load(request, tmp_path, caplog):
    caplog.set_level(logging.INFO)

    def load(table, **options):
        path = tmp_path / f"take.{request.param}"
        getattr(pd.DataFrame(table), f"to_{request.param}")(path, index=False)
        recordings = api.extract(path, **options)
        return recordings[0] if len(recordings) == 1 else recordings

    return load


SIGNALS = [
    ("index", 40 + WAVE),
    ("index", (500 + 90 * WAVE).astype(int)),
    ("idx", NOISE),
    ("id", NOISE),
    ("Id", (90 * WAVE).astype(int)),
    ("frame", WAVE),
    ("Unnamed: 3", NOISE),
    ("subject", NOISE),
    ("patient", RATINGS),
    ("activity", RNG.integers(0, 900, N) * (STEP > 300)),
    ("class", np.abs(WAVE)),
    ("counter", RNG.poisson(20, N)),
    ("step_count", np.cumsum(RNG.integers(0, 3, N))),
    ("time_in_zone", np.cumsum(STEP % 200 < 80) / 50),
    ("timestamp", np.abs(NOISE)),
    ("distance", STEP * 0.37),
    ("battery_voltage", (4 - STEP / 900 + NOISE / 50).round(3)),
]


@pytest.mark.parametrize(("name", "values"), SIGNALS, ids=[name for name, _ in SIGNALS])
def test_signals_with_misleading_names(load, name, values):
    recording = load(TIME | {"a": WAVE, name: values})
    assert (recording.columns, recording.clock.fps) == (("a", name), 50)
    np.testing.assert_array_equal(recording.values[:, 1], values)


HOUSEKEEPING = [
    ("packet_counter", (STEP + 100) % 256),
    ("PacketNumber", STEP // 4),
    ("nSeq", STEP % 16),
    ("q", STEP % 8),
    ("index", RNG.permutation(N)),
    ("id", STEP + 7),
    ("id", STEP % 64),
    ("device_time_ms", 734_000 + 20 * STEP),
    ("host", 9e6 + 20_000 * STEP + RNG.integers(0, 5000, N)),
    ("ticks", (STEP * 655.36).astype(int)),
    ("battery", 87 - STEP // 250),
    ("Battery (%)", 87 - STEP // 250),
    ("activity", STEP // 100 % 3),
    ("subject", STEP * 0 + 7),
    ("date", STEP * 0 + 20240131),
]


@pytest.mark.parametrize(("name", "values"), HOUSEKEEPING, ids=[name for name, _ in HOUSEKEEPING])
def test_housekeeping_is_left_out_with_a_note_unless_named(load, caplog, name, values):
    recording = load({name: values} | TIME | {"a": WAVE})
    assert (recording.columns, recording.clock.fps, recording.clock.start_s) == (("a",), 50, 0)
    assert f"not features: {name} (" in caplog.text
    assert load({name: values} | TIME | {"a": WAVE}, columns=["*", name]).columns == (name, "a")


def test_info_gives_the_other_columns_with_reasons(tmp_path):
    pd.DataFrame(TIME | {"a": WAVE, "q": STEP, "note": "x"}).to_csv(tmp_path / "a.csv", index=False)
    assert api.info(tmp_path / "a.csv")["other_columns"] == {
        "time": "time (it runs like a clock)",
        "q": "counter (it goes up by one in each row)",
        "note": "text (text)",
    }


def test_a_counter_that_wraps_shows_lost_packets(load):
    rows = np.delete(STEP, range(250, 262))
    recording = load({"packet": rows % 256, "a": WAVE[rows]})
    assert np.flatnonzero(np.isnan(recording.values)).tolist() == [*range(250, 262)]


def test_a_heart_rate_is_not_the_hour(load):
    days = {part: getattr(DAYS, part) for part in ("year", "month", "day")}
    recording = load(days | {"hr": 60 + RATINGS})
    assert (recording.columns, recording.clock.fps) == (("hr",), 1 / 86400)


def test_durations_named_time_are_not_sorted(load):
    table = {"time": RNG.lognormal(size=N), "a": WAVE}
    with pytest.raises(InputError, match='`time_column="none"`'):
        load(table)
    np.testing.assert_array_equal(load(table, time_column="none").values[:, 0], WAVE)


@pytest.mark.parametrize("clock", [{}, TIME, {"frame": STEP}])
@pytest.mark.parametrize("hold", [1, 7, 40])
def test_ratings_are_not_individuals(load, clock, hold):
    patient = RATINGS[STEP // hold]
    therapist = (patient + RNG.integers(-1, 2, N)[STEP // hold]).clip(1, 7)
    assert load(clock | {"patient": patient, "therapist": therapist}).columns == (
        "patient",
        "therapist",
    )


@pytest.mark.parametrize(
    ("who", "clock"),
    [
        (STEP // 200, {}),
        (STEP // 200, TIME),
        (STEP // 200, {"time": STEP % 200 / 50}),
        (STEP % 3, {}),
        (STEP % 3, {"time": STEP // 3 / 50}),
        (STEP // 100 % 3, {}),
        (RATINGS % 3, TIME),
    ],
)
@pytest.mark.parametrize("name", ["patient", "id"])
def test_ids_are_individuals(load, who, clock, name):
    recordings = load(clock | {name: who, "a": WAVE + 5 * who})
    assert sorted(one.name for one in recordings) == ["take:0", "take:1", "take:2"]


def test_a_column_that_may_be_ids_or_a_signal(load):
    table = {"patient": RATINGS % 2, "a": NOISE + 2.3 * (RATINGS % 2)}
    with pytest.raises(InputError, match=r"`columns='\*,patient'`.*`individual`"):
        load(table)
    assert load(table, columns=["*,patient"]).columns == ("patient", "a")
    assert load(table, individual=["1"]).name == "take:1"


def digits(moments, spelling):
    return moments.strftime(spelling).astype(int)


@pytest.mark.parametrize(
    ("clock", "moments"),
    [
        ({"date": digits(DAYS, "%Y%m%d")}, DAYS),
        ({"when": digits(DAYS, "%Y%m%d")}, DAYS),
        ({"timestamp": digits(SECONDS, "%Y%m%d%H%M%S")}, SECONDS),
        ({"timestamp": digits(MINUTES, "%Y%m%d%H%M")}, MINUTES),
        ({"timestamp": digits(SECONDS, "%Y%m%d%H%M%S251")}, SECONDS + pd.Timedelta("251ms")),
        ({"timestamp": SECONDS.strftime("%Y%m%dT%H%M%SZ")}, SECONDS),
        ({"timestamp": digits(SECONDS, "%Y%m%d%H%M%S").map("{:,}".format)}, SECONDS),
        ({"when": SECONDS.strftime("%Y%m%d_%H%M%S")}, SECONDS),
        ({"when": MINUTES.strftime("%Y%m%d %H:%M")}, MINUTES),
        ({"date": digits(MINUTES, "%Y%m%d"), "time": MINUTES.strftime("%H:%M")}, MINUTES),
        ({"date": digits(MINUTES, "%Y%m%d"), "time": digits(MINUTES, "%H%M")}, MINUTES),
        ({"date": digits(SECONDS, "%Y%m%d"), "time": digits(SECONDS, "%H%M%S")}, SECONDS),
    ],
)
def test_compact_dates(load, clock, moments):
    recording = load(clock | {"a": WAVE})
    assert recording.clock.fps == 1 / (moments[1] - moments[0]).total_seconds()
    assert recording.clock.start_s == pytest.approx(moments[0].timestamp(), abs=1e-4)
    np.testing.assert_array_equal(recording.values, WAVE[:, None])


@pytest.mark.parametrize(
    ("clock", "options", "fps", "start_s"),
    [
        ({"time": MINUTES.strftime("%H:%M")}, {}, 1 / 60, 21 * 3600),
        ({"time": digits(MINUTES, "%H%M")}, {}, 1 / 60, 21 * 3600),
        ({"time": digits(SECONDS, "%H%M%S")}, {}, 1, 86100),
        ({"time": SECONDS.strftime("%M:%S")}, {}, 1, 55 * 60),
        ({"time (mm:ss)": [f"{2 + i // 60}:{i % 60:02}" for i in STEP]}, {}, 1, 120),
        ({"time": [f"{2 + i // 60}:{i % 60:02}" for i in STEP]}, {"fps": 1}, 1, 120),
        ({"time": [f"{i // 60}:{i % 60:02}" for i in STEP]}, {"time_unit": "min"}, 1 / 60, 0),
        ({"time": MINUTES.strftime("%H:%M:%S")}, {"time_unit": "ms"}, 1 / 60, 21 * 3600),
        ({"time": 20_240_101 + STEP / 2}, {}, 2, 20_240_101),
        ({"date": ["2024-01-31"] * N, "frame": STEP}, {"fps": 5}, 5, 0),
    ],
)
def test_times_of_day_and_stopwatches(load, clock, options, fps, start_s):
    recording = load(clock | {"a": WAVE}, **options)
    assert (recording.clock.fps, recording.clock.start_s) == (fps, start_s)
    np.testing.assert_array_equal(recording.values, WAVE[:, None])


def test_a_clock_from_zero_may_count_minutes_or_seconds(load):
    with pytest.raises(InputError, match='`time_unit="min"` or `time_unit="s"`'):
        load({"time": [f"{i // 60:02}:{i % 60:02}" for i in STEP], "a": WAVE})


@pytest.mark.parametrize("clock", [{}, TIME, {"time": np.cumsum(RNG.uniform(0.005, 0.035, N))}])
@pytest.mark.parametrize(
    "rows",
    [[77], [0, 300], STEP[20::150], np.delete(STEP[::10], [8, 9]), np.sort(RNG.choice(N, 25))],
)
@pytest.mark.parametrize("options", [{}, {"max_gap": "3f"}])
def test_a_slow_column_blanks_no_frame(load, clock, rows, options):
    recording = load(
        clock | {"a": WAVE, "slow": np.where(np.isin(STEP, rows), NOISE, np.nan)}, **options
    )
    assert not np.isnan(recording.values).any()
    if not clock or clock is TIME:
        np.testing.assert_allclose(
            recording.values[:, 1], np.interp(STEP, rows, NOISE[rows]), atol=1e-9
        )


def test_a_slow_sensor_that_stops_stays_missing(load):
    slow = np.where((STEP % 10 == 0) & (STEP <= 300), NOISE, np.nan)
    missing = np.isnan(load({"a": WAVE, "slow": slow}).values[:, 1])
    assert np.flatnonzero(missing).tolist() == [*range(331, N)]


def test_the_plain_layouts(shared):
    expected = pd.read_csv(shared / "layouts/expected.csv").query("path.str.startswith('plain_')")
    assert len(expected)
    for row in expected.itertuples():
        facts = api.info(shared / "layouts" / row.path)
        assert (facts["frames"], facts["missing_frames"]) == (row.frames, 0)
        assert facts["fps"] == pytest.approx(row.fps, rel=1e-5)
        assert len(facts["columns"]) == row.features
        assert set(facts["other_columns"]) == set(row.not_features.split(";"))
