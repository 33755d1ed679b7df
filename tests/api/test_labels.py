import numpy as np
import pandas as pd
import pytest

from cedtool.api.labels import label_files, load_labels
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from tests.label_files import AUDACITY, boris, eaf, label_table, rows_of


def clocks(*names):
    return {name: Clock(100, 10.0) for name in names}


def recordings(source, *names):
    return sorted(set(load_labels(source, clocks(*names))["recording"]))


@pytest.mark.parametrize(
    ("written", "names", "expected"),
    [
        ("007", ["007", "7"], ["007"]),
        (7, ["007", "8"], ["007"]),
        ("data/Take1.CSV", ["take1", "take10"], ["take1"]),
        ("clip", ["clip:left", "clip:right", "other"], ["clip:left", "clip:right"]),
        ("clip:left", ["clip:left", "clip:right"], ["clip:left"]),
        ("day1/take", ["day1/take", "day2/take"], ["day1/take"]),
        (
            "m1.mp4",
            ["m1DLC_resnet50_study:a", "m2DLC_resnet50_study:a"],
            ["m1DLC_resnet50_study:a"],
        ),
    ],
)
def test_names_as_people_write_them(written, names, expected):
    assert recordings(label_table((written, 0, 5, "x")), *names) == expected


@pytest.mark.parametrize(
    ("written", "names", "message"),
    [
        (["other"], ["take"], "for 'other', but the recordings are 'take'"),
        (["take.v2"], ["take"], "but the recordings are"),
        (["day3/take"], ["day1/take", "day2/take"], "but the recordings are"),
        (["take"], ["day1/take", "day2/take"], "could be for any of"),
        (["day1/take", "day2/take"], ["take"], "could each be"),
    ],
)
def test_labels_that_fit_no_recording_or_several_are_an_error(written, names, message):
    with pytest.raises(InputError, match=message):
        recordings(label_table(*[(name, 0, 5, "x") for name in written]), *names)


def test_a_loose_name_yields_to_the_exact_one():
    labels = label_table(("1", 0, 5, "x"), ("01", 10, 15, "y"))
    assert rows_of(load_labels(labels, clocks("01"))) == [("01", 10, 15, "y")]


def test_a_file_that_names_no_recording(tmp_path):
    for name in ("take1.txt", "take2_labels.txt", "notes.txt"):
        (tmp_path / name).write_text(AUDACITY)
    assert recordings(tmp_path / "take2_labels.txt", "take1", "take2") == ["take2"]
    assert recordings(tmp_path / "notes.txt", "only") == ["only"]
    assert recordings(tmp_path, "take1", "take2", "take3") == ["take1", "take2"]
    assert recordings([tmp_path / "take1.txt", tmp_path / "notes.txt"], "take1") == ["take1"]
    assert len(label_files(tmp_path)) == 3
    for source, names in ((tmp_path / "notes.txt", ["a", "b"]), (tmp_path, ["only"])):
        with pytest.raises(InputError, match="name each label file after its recording"):
            recordings(source, *names)


def test_linked_media_and_participants_pick_recordings(tmp_path):
    tiers = {
        ("a", "Mother"): [(0, 1000, "smile")],
        ("b", "father"): [(0, 1000, "frown")],
        ("noise", ""): [(2000, 3000, "")],
    }
    (tmp_path / "x.eaf").write_text(eaf(tiers, media=["my%20clip.mp4"]))
    found = load_labels(tmp_path / "x.eaf", clocks("my clip:mother", "my clip:baby", "x"))
    assert rows_of(found) == [
        ("my clip:baby", 20, 30, "noise"),
        ("my clip:mother", 0, 10, "smile"),
        ("my clip:mother", 20, 30, "noise"),
    ]


def test_boris_subjects_pick_individuals(tmp_path):
    events = [(1, "a", "walk"), (2, "b", "walk"), (3, "a", "walk"), (4, "b", "walk")]
    (tmp_path / "x.boris").write_text(boris({"cage": ({}, events)}))
    found = load_labels(tmp_path / "x.boris", clocks("cage:a", "cage:b"))
    assert rows_of(found) == [("cage:a", 10, 30, "walk"), ("cage:b", 20, 40, "walk")]


def test_intervals_need_no_label_and_are_cut_to_the_recording(caplog):
    table = pd.DataFrame({"start_s": [-1, 2.0, 9, 50], "end_s": [1, 2.01, 12, 60]})
    expected = [("a", 0, 10, ""), ("a", 20, 21, ""), ("a", 90, 100, "")]
    assert rows_of(load_labels(table, clocks("a"))) == expected
    assert "1 intervals lie outside" in caplog.text
    with pytest.raises(InputError, match="every interval lies outside"):
        load_labels(table[3:], clocks("a"))
    with pytest.raises(InputError, match="--fps"):
        load_labels(table, {"a": Clock(100)})


def test_seconds_follow_the_recordings_own_clock(tmp_path):
    uneven = Clock(5, 1.0, 10.0, np.array([10, 10.5, 13, 13.5, 14]))
    table = pd.DataFrame({"start_s": [10.5], "end_s": [13.5]})
    assert rows_of(load_labels(table, {"a": uneven})) == [("a", 1, 3, "")]

    dated = {"a": Clock(100, 10.0, pd.Timestamp("2024-05-01 12:00", tz="UTC").timestamp())}
    table = pd.DataFrame({"start": ["2024-05-01 12:00:01"], "end": ["2024-05-01T14:00:02+02:00"]})
    assert rows_of(load_labels(table, dated)) == [("a", 10, 20, "")]
    (tmp_path / "a.txt").write_text(AUDACITY)
    assert rows_of(load_labels(tmp_path / "a.txt", dated))[0] == ("a", 10, 25, "walk")
