"""Rows go where their time or frame says."""

import io

import numpy as np
import pandas as pd
import pytest

from cedtool.core.errors import InputError, UsageError
from cedtool.io.inputs import load_recordings

N = 500
STEP = np.arange(N)
VALUES = np.round(np.random.default_rng(1).normal(size=(N, 2)), 3)
EPOCH = 1_710_000_000
DATES = pd.date_range("2024-03-11 22:00", periods=N, freq="10min")


@pytest.fixture
def load(tmp_path):
    def load(clock, rows=slice(None), header=True, values=VALUES, **options):
        frame = pd.DataFrame(clock | {"a": values[:, 0], "b": values[:, 1]}).iloc[rows]
        frame.to_csv(tmp_path / "take.csv", index=False, header=header)
        [recording] = load_recordings(tmp_path / "take.csv", options)
        return recording

    return load


@pytest.mark.parametrize(
    ("clock", "fps", "start_s"),
    [
        ({"time": STEP / 25}, 25, 0),
        ({"Time (s)": 3 + STEP / 25}, 25, 3),
        ({"t": np.round(STEP / 120, 3)}, 120, 0),
        ({"time": np.round(STEP / 60, 2)}, 60, 0),
        ({"time": np.round(STEP * 1001 / 30000, 3)}, 30 / 1.001, 0),
        ({"time_ms": STEP * 20}, 50, 0),
        ({"TimeMs": np.round(STEP * 1000 / 30)}, 30, 0),
        ({"timestamp [µs]": STEP * 20_000}, 50, 0),
        ({"seconds_elapsed": STEP / 100}, 100, 0),
        ({"timestamp": EPOCH + STEP / 100}, 100, EPOCH),
        ({"timestamp": EPOCH + STEP * 60}, 1 / 60, EPOCH),
        ({"timestamp": EPOCH * 10**3 + STEP * 20}, 50, EPOCH),
        ({"timestamp": EPOCH * 10**9 + STEP * 10**6}, 1000, EPOCH),
        ({"timestamp": EPOCH + (STEP + 20) // 50}, 50, EPOCH + 0.4),
        ({"frame": STEP + 1, "time": STEP / 25}, 25, 0),
        ({"date": ["2024-03-11"] * N, "time_s": STEP / 25}, 25, 0),
        ({"time": [f"{i // 600}:{i % 600 / 10:04.1f}" for i in STEP]}, 10, 0),
        ({"time": DATES.strftime("%H:%M:%S")}, 1 / 600, 22 * 3600),
        ({"time": pd.to_timedelta(STEP * 10, "min")}, 1 / 600, 0),
    ],
)
def test_time_columns(load, clock, fps, start_s):
    recording = load(clock)
    assert recording.columns == ("a", "b")
    assert recording.clock.fps == fps
    assert recording.clock.start_s == pytest.approx(start_s, abs=1e-6)
    np.testing.assert_array_equal(recording.values, VALUES)


@pytest.mark.parametrize(
    "clock",
    [
        {"when": DATES},
        {"when": DATES.strftime("%Y-%m-%dT%H:%M:%S.%fZ")},
        {"when": DATES.tz_localize("UTC").tz_convert("Asia/Kolkata")},
        {"when": DATES.strftime("%d.%m.%Y %H:%M")},
        {"when": DATES.strftime("%d/%m/%y %H:%M:%S")},
        {"when": DATES.strftime("%m/%d/%Y %I:%M:%S %p")},
        {"when": DATES.strftime("%d-%b-%Y %H:%M:%S")},
        {"when": DATES.strftime("%B %d, %Y %H:%M")},
        {"when": DATES.strftime("%Y/%m/%d %H:%M:%S UTC")},
        {"Date": DATES.strftime("%d/%m/%Y"), "Time": DATES.strftime("%H:%M:%S")},
        {"Time": DATES.strftime("%H:%M"), "Date": DATES.strftime("%Y-%m-%d")},
        {part: getattr(DATES, part) for part in ("year", "month", "day", "hour", "minute")},
        {"time": (DATES - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)},
    ],
)
def test_dates(load, clock):
    recording = load(clock)
    assert (recording.clock.fps, recording.clock.start_s) == (1 / 600, DATES[0].timestamp())
    np.testing.assert_array_equal(recording.values, VALUES)


@pytest.mark.parametrize("index", [DATES, DATES.tz_localize("UTC"), DATES.as_unit("s")])
def test_the_index_of_a_frame_or_parquet_file(tmp_path, index):
    frame = pd.DataFrame(VALUES, index)
    frame.rename(columns=str).to_parquet(tmp_path / "a.parquet")
    for recording in load_recordings([frame, tmp_path / "a.parquet"], {}):
        assert (recording.clock.fps, recording.clock.start_s) == (1 / 600, DATES[0].timestamp())
        np.testing.assert_array_equal(recording.values, VALUES)


def test_a_date_that_reads_both_ways(load):
    clock = {"when": pd.date_range("2024-02-01", periods=N, freq="s").strftime("%d/%m/%Y %T")}
    with pytest.raises(InputError, match=r"01/02/2024.*--date-order"):
        load(clock)
    for order, day in (("dmy", "2024-02-01"), ("mdy", "2024-01-02")):
        assert load(clock, date_order=order).clock.start_s == pd.Timestamp(day).timestamp()


@pytest.mark.parametrize("day", ["2024-03-30", "2024-10-26"])
def test_summer_time(load, day):
    zoned = pd.date_range(day, periods=N, freq="10min", tz="Europe/Berlin")
    local = {"when": zoned.tz_localize(None)}
    for recording in (load({"when": zoned}), load(local, timezone="Europe/Berlin")):
        assert recording.clock.start_s == zoned[0].timestamp()
        np.testing.assert_array_equal(recording.values, VALUES)
    if "-10-" in day:
        with pytest.raises(InputError, match="--timezone"):
            load(local)
    with pytest.raises(UsageError, match="--timezone"):
        load(local, timezone="Mars/Olympus")


@pytest.mark.parametrize(
    ("clock", "fps"), [(STEP + 1, None), (STEP / 50, 50), (EPOCH * 1000 + STEP * 20, 50)]
)
def test_a_leading_clock_with_no_header(load, clock, fps):
    recording = load({"": clock}, header=False)
    assert recording.clock.fps == fps
    np.testing.assert_array_equal(recording.values, VALUES)


def test_features_that_resemble_a_clock_stay(load):
    walk = np.cumsum(1 + 0.5 * np.sin(STEP / 9))
    assert len(load({"": walk}, header=False).columns) == 3
    assert load({"T": VALUES[:, 0], "reaction_time": VALUES[:, 1]}).columns[:2] == (
        "T",
        "reaction_time",
    )
    assert "T" in load({"time": STEP / 5, "T": np.round(20 + STEP / 99, 1)}).columns
    assert len(load({"": STEP}, header=False, time_column="none").columns) == 3


@pytest.mark.parametrize("clock", [{"frame": STEP}, {"": STEP}, {"time": np.round(STEP / 30, 3)}])
def test_gaps(load, clock):
    rows = np.delete(STEP, [50, 51, 52, *range(200, 300)])
    recording = load(clock, rows, fps=30)
    np.testing.assert_array_equal(recording.values[rows], VALUES[rows])
    assert np.flatnonzero(np.isnan(recording.values[:, 0])).tolist() == [*range(200, 300)]
    np.testing.assert_allclose(recording.values[51], (VALUES[49] + VALUES[53]) / 2)
    assert np.isnan(load(clock, rows, max_gap="0f").values[:, 0]).sum() == 103
    assert not np.isnan(load(clock, rows, fps=30, max_gap="4s").values).any()


@pytest.mark.parametrize(
    "rows",
    [STEP[::-1], np.random.default_rng(0).permutation(N), np.r_[0:300, 280:N], np.r_[250:N, 0:250]],
)
def test_rows_out_of_order(load, rows):
    np.testing.assert_array_equal(load({"time": STEP / 25}, rows).values, VALUES)


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_a_clock_that_restarts(load, jitter):
    with pytest.raises(InputError, match="line 252: time goes back"):
        load({"time": STEP % 250 / 25 + jitter * (STEP >= 250)})


def test_uneven_sampling(load):
    times = np.cumsum(np.random.default_rng(2).uniform(0.005, 0.035, N)) + 3 * (STEP > 250)
    recording = load({"time": times}, values=np.c_[np.sin(3 * times), np.cos(times)])
    grid = recording.clock.seconds(np.arange(recording.clock.frames))
    is_missing = np.isnan(recording.values[:, 0])
    assert recording.clock.fps == 50
    assert times[250] < grid[is_missing].min() < times[250] + 0.04
    assert times[251] > grid[is_missing].max() > times[251] - 0.04
    np.testing.assert_allclose(
        recording.values[~is_missing, 0], np.sin(3 * grid[~is_missing]), atol=0.04
    )


def test_a_time_column_with_no_unit(load, caplog):
    clock = {"time": STEP * 20}
    assert load(clock).clock.fps is None
    assert "--time-unit" in caplog.text
    assert load(clock, time_unit="ms").clock.fps == 50
    assert load({"time": 1000 + STEP * 20}, fps=50).clock.start_s == 1
    assert load({"time": STEP}, fps=25).clock.fps == 25


def test_a_contradicting_rate_is_refused_unless_another_input_needs_it(load, caplog):
    assert load({"time": STEP / 25}, fps=25).clock.fps == 25
    assert not caplog.text
    with pytest.raises(InputError, match=r"steps by 0\.04.*30 Hz"):
        load({"time": STEP / 25}, fps=30)
    with pytest.raises(InputError, match="25 Hz, which contradicts --fps 30"):
        load({"time_s": STEP / 25}, fps=30)
    timed = pd.DataFrame({"time_s": STEP / 25, "a": VALUES[:, 0]})
    assert [one.clock.fps for one in load_recordings([timed, VALUES], {"fps": 30})] == [25, 30]
    assert "--fps 30" in caplog.text


def test_frames_keep_their_place_in_the_source(load):
    assert load({"frame": STEP + 1}, fps=25).clock.start_s == 0
    assert load({"frame": STEP + 100}, fps=25).clock.start_s == 4
    assert load({"frame": 2 * STEP}, fps=50).clock.fps == 25


def test_naming_the_time_column(load):
    assert load({"tau": STEP / 25}, time_column="TAU").clock.fps == 25
    assert load({"time": STEP % 7}, time_column="none").columns == ("a", "b")
    with pytest.raises(InputError, match="--time-column 'x'"):
        load({}, time_column="x")


def test_a_stray_time_is_refused_quickly(load):
    with pytest.raises(InputError, match="stray"):
        load({"time_s": np.r_[0, EPOCH + STEP[1:] / 100]})


def test_a_cell_that_is_no_date():
    text = "when,a\n2024-01-30 10:00,1\n2024-01-31 10:00,2\n2024-01-32 10:00,3\n"
    with pytest.raises(InputError, match="row 2: '2024-01-32 10:00'"):
        load_recordings(pd.read_csv(io.StringIO(text)), {})


@pytest.mark.parametrize("clock", [{"frame": STEP // 2}, {"time": STEP // 2 / 25}])
def test_two_individuals_with_no_name_are_not_interleaved(load, clock):
    with pytest.raises(InputError, match="column named individual"):
        load(clock, values=VALUES + 9 * (STEP % 2)[:, None])


def test_a_slower_sensor_in_the_same_table(load):
    values = np.c_[VALUES[:, 0], np.where(STEP % 25 == 0, STEP, np.nan)]
    np.testing.assert_array_equal(load({}, values=values).values[:476, 1], STEP[:476])
    assert np.isnan(load({}, values=values, max_gap="0f").values).sum() == 480


def test_an_empty_time_column_is_no_feature(load):
    assert load({"frame": STEP, "time_s": np.full(N, np.nan)}).columns == ("a", "b")


def test_times_with_a_unit_in_each_cell_are_not_dropped(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("time,x\n" + "".join(f"{row / 10} s,{row % 3}\n" for row in range(30)))
    with pytest.raises(InputError, match=r"'time' holds '0\.0 s'"):
        load_recordings(path, {})
    assert load_recordings(path, {"time_column": "none"})[0].columns == ("x",)
