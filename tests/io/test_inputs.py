import os
import threading

import numpy as np
import pandas as pd
import pytest

from cedtool.core.clock import Clock
from cedtool.core.columns import aligned
from cedtool.core.errors import InputError, UsageError
from cedtool.core.recording import Recording
from cedtool.io.inputs import load_inputs, load_recordings

VALUES = np.round(np.random.default_rng(0).normal(size=(100, 3)), 3)
FRAME = pd.DataFrame(VALUES, columns=["x", "y", "z"])
WORDS = Recording("w", np.ones((9, 2)), (), (), Clock(9), codebook="book")


@pytest.fixture
def saved(tmp_path):
    def save(name, frame=FRAME, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        frame.to_csv(path, **{"index": False} | options)
        return path

    return save


def names(inputs, **options):
    return [recording.name for recording in load_recordings(inputs, options)]


def test_every_form_of_input(saved):
    [recording] = load_recordings(str(saved("a.csv")), {})
    loaded = load_recordings([recording, VALUES, FRAME, FRAME.astype(object)], {"fps": 5})
    assert [one.name for one in loaded] == ["a", "input2", "input3", "input4"]
    for one in loaded:
        assert one.clock.fps == 5
        assert one.values.flags.c_contiguous
        np.testing.assert_array_equal(one.values, VALUES)
    assert names({"left": saved("a.csv"), "right": FRAME["x"]}) == ["left", "right"]


def test_equal_stems(saved):
    assert names([saved("s1/a.csv"), saved("s2/a.csv"), saved("b.csv")]) == ["s1/a", "s2/a", "b"]
    assert names([saved("s1/d/a.csv"), saved("s2/d/a.csv")]) == ["s1/d/a", "s2/d/a"]
    assert names([saved("a.csv"), saved("a.txt")]) == ["a.csv", "a.txt"]
    assert names(load_recordings(VALUES, {}) * 2) == ["input1~1", "input1~2"]


def test_one_file_twice(saved, tmp_path):
    (tmp_path / "link.csv").symlink_to(saved("a.csv"))
    with pytest.raises(UsageError, match=r"link\.csv is also .*a\.csv"):
        names([tmp_path / "a.csv", tmp_path / "link.csv"])


def test_a_named_pipe(tmp_path):
    os.mkfifo(tmp_path / "live.csv")
    writer = threading.Thread(target=FRAME.to_csv, args=[tmp_path / "live.csv"])
    writer.start()
    [recording] = load_recordings(tmp_path / "live.csv", {})
    writer.join()
    assert (recording.name, recording.files, recording.origin) == ("live", (), None)
    np.testing.assert_array_equal(recording.values, VALUES)


def test_words_do_not_mix():
    assert load_inputs([WORDS], {"fps": 4})[0].clock.fps == 4
    with pytest.raises(InputError, match="w holds words, but input2 does not"):
        load_inputs([WORDS, VALUES], {})
    with pytest.raises(InputError, match="features are needed"):
        load_recordings(WORDS, {})
    with pytest.raises(UsageError, match="--resample does not apply"):
        load_inputs(WORDS, {"resample": 2})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fps": 0}, "--fps"),
        ({"fps": float("nan")}, "--fps"),
        ({"resample": 5}, "Give --fps"),
        ({"max_gap": "5"}, "5f for frames or 5s"),
        ({"decimal": ";"}, "--decimal"),
        ({"region": ["a=0,0,1,1"]}, "--region does not apply"),
        ({"individual": ["a"]}, "--individual does not apply"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(UsageError, match=message):
        load_recordings(VALUES, options)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("absent.csv", "no such file"),
        (".", "is a folder"),
        (np.zeros((0, 3)), "no frames"),
        (np.zeros((3, 5000)), "transpose"),
        (np.array(["a"]), "real numbers"),
        (np.full((5, 2), np.nan), "no column of numbers"),
        (np.array([1, np.inf]), "row 1: column 1 is infinite"),
    ],
)
def test_bad_inputs(given, message):
    with pytest.raises(InputError, match=message):
        load_recordings(given, {})


def test_labels_are_not_a_recording(tmp_path):
    (tmp_path / "a.csv").write_text("recording,label,start_frame,end_frame\na,walk,0,9\n")
    with pytest.raises(InputError, match="labels, not a recording"):
        names(tmp_path / "a.csv")


def test_columns_and_each_column(saved):
    x, z = load_recordings(saved("a.csv"), {"columns": ["Z,x"], "each_column": True})
    assert (x.name, z.name) == ("a:x", "a:z")
    assert len({one.columns for one in aligned([x, z])}) == 1
    [again] = load_recordings(z.origin.path, z.origin.options)
    assert again.name == "a:z"
    np.testing.assert_array_equal(again.values, VALUES[:, [2]])
    with pytest.raises(InputError, match=r"--columns 'w\*' matches none"):
        names(FRAME, columns=["x", "w*"])


def test_aligned_ignores_order_and_case():
    other = FRAME[["z", "x", "y"]].rename(columns=str.upper).assign(notes=np.nan)
    for inputs in ([FRAME, other], [other, FRAME]):
        for recording in aligned(load_recordings(inputs, {})):
            assert recording.columns == ("x", "y", "z")
            np.testing.assert_array_equal(recording.values, VALUES)


def test_aligned_names_what_differs():
    with pytest.raises(InputError, match="only a has z; only b has w"):
        aligned(load_recordings({"a": FRAME, "b": FRAME.rename(columns={"z": "w"})}, {}))
    with pytest.raises(InputError, match="one unit"):
        aligned(load_recordings([FRAME.add_suffix(" (m)"), FRAME.add_suffix(" [mm]")], {}))


def test_join_side_by_side(saved):
    files = [saved("gyro_take1.txt", -FRAME, header=False), saved("acc_take1.txt", header=False)]
    [joined] = load_recordings(files, {"join": True})
    assert (joined.name, joined.clock.fps, joined.files) == ("take1", None, tuple(files))
    assert joined.columns[2:4] == ("acc_column3", "gyro_column1")
    assert joined.units == ("acc",) * 3 + ("gyro",) * 3
    np.testing.assert_array_equal(joined.values, np.c_[VALUES, -VALUES])


def test_join_one_after_another(saved):
    timed = FRAME.assign(time=7 + np.arange(100) / 10)
    files = [saved("day_2.csv", timed[60:].iloc[:, ::-1]), saved("day_1.csv", timed[:40])]
    [joined] = load_recordings(files, {"join": True})
    assert (joined.name, joined.clock.fps, joined.clock.start_s) == ("day", 10, 7)
    np.testing.assert_array_equal(joined.values, FRAME.drop(range(40, 60)).reindex(FRAME.index))


def test_join_two_rates():
    fast, slow = np.arange(1000) / 100, 2.003 + np.arange(200) / 25
    inputs = [pd.DataFrame({"time": t, name: np.sin(t)}) for t, name in ((fast, "a"), (slow, "b"))]
    [joined] = load_recordings(inputs, {"join": True})
    assert (joined.columns, joined.clock.fps) == (("a", "b"), 100)
    assert np.isnan(joined.values[:195, 1]).all()
    np.testing.assert_allclose(joined.values[240:960, 1], joined.values[240:960, 0], atol=0.01)


def test_join_refuses_to_guess():
    with pytest.raises(InputError, match="100 and 60 frames"):
        load_recordings([FRAME, FRAME[:60]], {"join": True})
    apart = [pd.DataFrame({"time_s": [t, t + 1], name: [1, 2]}) for t, name in ((0, "a"), (9, "b"))]
    with pytest.raises(InputError, match="neither their columns nor any time"):
        load_recordings(apart, {"join": True})


def test_a_recording_that_never_changes_is_reported(caplog):
    values = np.zeros((1000, 2))
    values[501, 1] = 1
    load_recordings({"blip": values}, {})
    assert not caplog.records
    load_recordings({"flat": values[:500]}, {})
    assert "flat: no value ever changes" in caplog.text


def test_a_column_named_after_a_person_is_an_id_or_a_signal():
    energy = np.random.default_rng(0).integers(2000, size=(600, 2))
    table = pd.DataFrame(energy, columns=["patient", "therapist"])
    assert load_recordings({"talk": table}, {})[0].columns == ("patient", "therapist")
    cohort = table.assign(patient=np.arange(600) // 20)
    assert len(load_recordings({"cohort": cohort}, {})) == 30
