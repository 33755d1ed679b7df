"""The exports of sensors, and the containers that are not text."""

import json

import edfio
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from cedtool import api
from cedtool.core.errors import InputError, UsageError
from tests.tracked_files import table_text

VALUES = np.random.default_rng(0).normal(size=(60, 3)).round(3)
ROWS = np.arange(60)


@pytest.fixture
def load(tmp_path):
    def load_text(header, rows, separator=",", **options):
        (tmp_path / "log.csv").write_text(table_text(header, rows, separator))
        (recording,) = api.extract(tmp_path / "log.csv", **options)
        return recording

    return load_text


@pytest.mark.parametrize(
    ("line", "fps"),
    [
        (["// Update Rate: 40.0Hz"], 40),
        (["OutputRate:", "60Hz"], 60),
        (["# Sampling Rate (Hz):= 1000.00"], 1000),
        (["Sampling frequency", "2 kHz"], 2000),
        (["Frame rate:", "29.97"], 29.97),
        (["Heart rate: 72"], None),
        (["Sample rate: 50", "Output rate: 25"], None),
    ],
)
def test_a_rate_above_the_header(load, line, fps):
    found = load([["Study one"], line, ["a", "b", "c", "d"]], VALUES[:, [0, 1, 2, 0]])
    assert (found.clock.fps, found.clock.frames) == (fps, 60)


def test_a_given_rate_may_not_contradict_the_files(load, caplog):
    with pytest.raises(InputError, match="50 Hz, which contradicts"):
        load([["// Sample rate: 50Hz"], list("abc")], VALUES, fps=30)
    assert load([["// Sample rate: 50.4Hz"], list("abc")], VALUES, fps=50).clock.fps == 50.4
    assert "its own rate of 50.4 Hz" in caplog.text


@pytest.mark.parametrize(("step", "fps"), [(100, 100), (16667, 60)])
def test_the_xsens_clock_in_either_unit_and_across_its_end(load, step, fps):
    clock = (2**32 - 20 * step + step * ROWS) % 2**32
    names = ["PacketCounter", "SampleTimeFine", "Year", "Acc_X", "Acc_Y", "Acc_Z", "StatusWord"]
    found = load([names], np.column_stack([ROWS, clock, ROWS * np.nan, VALUES, ROWS > 50]), "\t")
    assert found.clock.fps == pytest.approx(fps, 1e-4)
    np.testing.assert_array_equal(found.values, VALUES)


def test_raw_actigraph(load):
    title = "------------ Data File Created By ActiGraph GT3X+ date format dd/MM/yyyy at 30 Hz ---"
    settings = ["Start Time 09:00:00", "Start Date 02/01/2024", "Epoch Period (hh:mm:ss) 00:00:00"]
    names = [f"Accelerometer {axis}" for axis in "XYZ"]
    found = load([[title], *zip(settings), ["-" * 50], names], VALUES)
    assert (found.clock.fps, found.clock.start_s) == (
        30,
        pd.Timestamp("2024-01-02 09:00").timestamp(),
    )


@pytest.mark.parametrize(
    ("order", "day"), [("M/d/yyyy", "2024-02-01"), ("dd/MM/yyyy", "2024-01-02")]
)
def test_actigraph_states_the_order_of_its_dates(load, order, day):
    title = f"---- Data File Created By ActiGraph GT3X+ date format {order} at 50 Hz ---"
    rows = [[f"02/01/2024 09:00:{at / 50:06.3f}", *VALUES[at]] for at in ROWS]
    found = load([[title], ["-" * 50], ["Timestamp", "X", "Y", "Z"], *rows], [])
    assert (found.clock.fps, found.clock.start_s) == (50, pd.Timestamp(f"{day} 09:00").timestamp())


def test_empatica_beats_have_their_own_times(load):
    beats = np.column_stack([7 + 0.75 * ROWS, 0.75 + VALUES[:, 0] / 100])
    found = load([["1704099600.000000", " IBI"]], beats)
    assert (found.columns, found.clock.start_s) == (("ibi",), 1704099607)


@pytest.mark.parametrize("has_time", [True, False])
def test_labchart_with_a_comment(load, has_time):
    settings = [["Interval=", "0.01 s"], ["DateFormat="], ["ChannelTitle=", "ECG", "CO2", "O2"]]
    rows = [[at / 100] * has_time + list(VALUES[at]) + ["#* cue"] * int(at == 9) for at in ROWS]
    found = load([*settings, ["Range=", *["10.000 V"] * 3], *rows], [], "\t")
    assert (found.columns, found.clock.fps) == (("ECG", "CO2", "O2"), 100)
    np.testing.assert_array_equal(found.values, VALUES)


def test_the_frame_of_another_camera_is_no_feature(load):
    names = ["gaze_timestamp", "world_index", "refractive_index", "pupil", "Unit_A1_Battery_CAL"]
    rows = np.column_stack([ROWS / 120, ROWS // 4, VALUES[:, :2], 3900 - ROWS // 30])
    assert load([names], rows).columns == ("refractive_index", "pupil")


@pytest.mark.parametrize("start", ["1704099600.000000", "2024-01-01 09:00:00"])
def test_empatica(load, start):
    found = load([["Subject 4"], [start] * 3, ["32.000000"] * 3], (99 * VALUES).round(), ", ")
    assert (found.clock.fps, found.clock.start_s, found.clock.frames) == (32, 1704099600, 60)


def test_opensignals_with_two_devices(load):
    device = {"sampling rate": 100, "column": ["nSeq", "A1"]}
    devices = {"b": device | {"position": 1, "column": ["nSeq", "A2"]}, "a": device}
    header = [["# OpenSignals Text File Format"], [f"# {json.dumps(devices)}"], ["# EndOfHeader"]]
    rows = np.column_stack([ROWS % 16, VALUES[:, 0], ROWS % 16, VALUES[:, 1]])
    found = load(header, rows, "\t")
    assert (found.columns, found.clock.fps, found.clock.frames) == (("A1", "A2"), 100, 60)


def test_fictrac_whose_first_frame_has_the_computers_time(load):
    rows = np.column_stack(
        [ROWS, np.tile(VALUES[:, :2], 10), 1.7e12 * (ROWS == 0) + 20 * ROWS, ROWS]
    )
    found = load([], rows, ", ")
    assert (len(found.columns), found.clock.fps, found.clock.start_s) == (19, 50, 0)


def test_tobii_pro_lab(load):
    names = ["Recording timestamp", "Recording name", "Recording resolution width", "Event"]
    names += ["Gaze point X", "Pupil diameter left", "Pupil diameter right"]
    rows = [
        [10_000 * at, "R1", 1920, "", *VALUES[at], "Invalid" if at == 9 else "Valid", "Valid"]
        for at in ROWS
    ]
    rows.insert(5, [43_210, "R1", 1920, "KeyboardEvent", *[""] * 5])
    found = load([[*names, "Validity left", "Validity right"], *rows], [], "\t", max_gap="0f")
    assert (found.clock.fps, found.values.shape) == (100, (60, 3))
    assert np.argwhere(np.isnan(found.values)).tolist() == [[9, 1]]


def test_one_option_overrides_any_role(load, caplog):
    caplog.set_level("INFO")
    header = [["tick", "a", "b", "status", "confidence"]]
    rows = np.column_stack([ROWS * 0.5, VALUES[:, :2], ROWS > 40, (ROWS % 9) / 9])
    assert load(header, rows).columns == ("a", "b")
    assert "status (a status), confidence (a confidence)" in caplog.text
    found = load(header, rows, role=["tick=time", "b=ignore", "conf*=feature"])
    assert (found.columns, found.clock.fps) == (("a", "confidence"), 2)
    with pytest.raises(InputError, match="matches none of its columns"):
        load(header, rows, role="c=ignore")
    with pytest.raises(UsageError, match="names no role"):
        load(header, rows, role="a=junk")


def test_sheets(tmp_path):
    table = pd.DataFrame(VALUES, pd.date_range("2024-01-01", periods=60, freq="2s"), list("abc"))
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"note": ["calibrated"], "gain": [2]}).to_excel(book, sheet_name="Notes")
        table.to_excel(book, sheet_name="Day 1", startrow=2, startcol=1, index_label="time")
    (found,) = api.extract(path)
    assert (found.columns, found.clock.fps) == (("a", "b", "c"), 0.5)
    np.testing.assert_array_equal(found.values, VALUES)
    with pd.ExcelWriter(path) as book:
        table.to_excel(book, sheet_name="Day 1")
        table[:50].to_excel(book, sheet_name="Day 2")
    with pytest.raises(InputError, match=r"several sheets.*Day 1, Day 2.*table"):
        api.info(path)
    assert api.info(path, table="day 2")["frames"] == 50


def test_labels_in_a_spreadsheet(tmp_path):
    labels = pd.DataFrame({"recording": ["v1.0"], "label": [7], "start_frame": 2, "end_frame": 9})
    labels.to_excel(tmp_path / "labels.xlsx", index=False)
    clocks = {one.name: one.clock for one in api.extract({"v1.0": VALUES, "v1": VALUES})}
    assert api.load_labels(tmp_path, clocks).to_numpy().tolist() == [["v1.0", "7", 2, 9]]


def test_a_stray_cell_far_away_is_refused_before_it_takes_the_memory(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "far.xlsx", engine="xlsxwriter") as book:
        pd.DataFrame(VALUES).to_excel(book)
        book.sheets["Sheet1"].write("XFD100000", 1)
    with pytest.raises(InputError, match="XFD100000"):
        api.info(path)


def test_matlab_variables(tmp_path):
    path = tmp_path / "a.mat"
    savemat(path, {"trial": {"emg": VALUES.T, "fs": 200, "name": "x"}, "gains": [1.0, 2.0]})
    (found,) = api.extract(path)
    np.testing.assert_array_equal(found.values, VALUES)
    assert found.clock.fps == 200
    savemat(path, {"time": ROWS / 10, "force": VALUES[:, :2], "other": VALUES[:40]})
    with pytest.raises(InputError, match=r"differ in length.*other \(40 x 3\).*table"):
        api.info(path)
    (found,) = api.extract(path, table="time,force")
    assert (found.columns, found.clock.fps) == (("force1", "force2"), 10)


def test_matlab_7_3(tmp_path):
    with h5py.File(path := tmp_path / "a.mat", "w", userblock_size=512) as file:
        file.update(data=VALUES.T, title=np.full((60, 1), 65, "u2"))
        file["data"].attrs["MATLAB_class"] = np.bytes_(b"double")
        file["title"].attrs["MATLAB_class"] = np.bytes_(b"char")
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file")
    np.testing.assert_array_equal(api.extract(path)[0].values, VALUES)


@pytest.fixture
def edf(tmp_path):
    signals = [
        edfio.EdfSignal(VALUES[:, 0], 10, label="EEG Cz", physical_dimension="uV"),
        edfio.EdfSignal(np.arange(12.0), 2, label="SpO2", physical_dimension="%"),
        edfio.EdfSignal(ROWS % 2.0, 10, label="Status"),
    ]
    notes = [edfio.EdfAnnotation(1, 2.5, "apnea"), edfio.EdfAnnotation(4, None, "lights")]
    edfio.Edf(signals, annotations=notes).write(tmp_path / "night.edf")
    return tmp_path / "night.edf"


def test_edf_signals_of_several_rates_and_annotations(edf):
    (found,) = api.extract(edf)
    assert (found.columns, found.units, found.clock.fps) == (("EEG Cz", "SpO2"), ("uv", "%"), 10)
    expected = np.column_stack([VALUES[:, 0], np.minimum(ROWS / 5, 11)])
    np.testing.assert_allclose(found.values, expected, atol=1e-3)
    assert api.extract(edf, columns="spo2")[0].clock.fps == 2
    labels = api.load_labels(edf, {"night": found.clock})
    assert labels.to_numpy().tolist() == [["night", "apnea", 10, 35]]


def test_a_truncated_edf_gives_its_whole_records_and_a_warning(edf, caplog):
    edf.write_bytes(edf.read_bytes()[:-30])
    assert api.extract(edf)[0].clock.frames == 50
    assert "night.edf" in caplog.text


@pytest.mark.parametrize("name", ["a.edf", "a.mat", "a.xlsx", "a.npz"])
def test_a_file_cut_early_is_refused_by_name(tmp_path, edf, name):
    edf.rename(tmp_path / "a.edf")
    savemat(tmp_path / "a.mat", {"x": VALUES})
    pd.DataFrame(VALUES).to_excel(tmp_path / "a.xlsx")
    np.savez(tmp_path / "a.npz", x=VALUES)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:400])
    with pytest.raises(InputError, match=name):
        api.extract(tmp_path / name)
