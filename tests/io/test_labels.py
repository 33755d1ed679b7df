import json

import numpy as np
import pandas as pd
import pytest

from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.io.labels import label_files, load_labels
from tests.label_files import AUDACITY, EVENTS, boris, eaf, label_table, rows_of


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


TRACKED = [
    "{}DLC_resnet50_reachJan1shuffle1_100000",
    "{}DLC_dlcrnetms5_DLC_miceJan1shuffle1_50000_el_filtered",
    "{}DLC_CspnextM_reachJan1shuffle2_snapshot_best-150",
    "{}DeepCut_resnet50_reachJan1shuffle1_100000",
    "{}_DLC_3D",
    "{}_superanimal_topviewmouse_hrnet_w32",
    "labels.v001.000_{}.analysis",
    "{0}.mp4.predictions.012_{0}.analysis",
    "{}.mp4.predictions.analysis",
]


@pytest.mark.parametrize("pattern", TRACKED)
@pytest.mark.parametrize("video", ["trial1", "Day 2.001_DLC_trial1"])
def test_a_trackers_file_answers_to_its_video(tmp_path, pattern, video):
    own, other = pattern.format(video), pattern.format(video + "0")
    (tmp_path / "x.eaf").write_text(eaf({("t", ""): [(0, 900, "x")]}, media=[f"{video}.mp4"]))
    (tmp_path / "x.boris").write_text(boris({"1": ({f"C:\\v\\{video}.MP4": 9}, EVENTS)}))
    (tmp_path / f"{video}.txt").write_text(AUDACITY)
    for source in [*tmp_path.iterdir(), label_table((video, 0, 5, "x"))]:
        assert recordings(source, own, other) == [own]
        assert recordings(source, f"{own}:a", f"{own}:b", other) == [f"{own}:a", f"{own}:b"]
    assert recordings(label_table((f"{video}:b", 0, 5, "x")), f"{own}:a", f"{own}:b") == [
        f"{own}:b"
    ]
    assert recordings(label_table((own, 0, 5, "x")), video, f"{video}0") == [video]
    days = [f"day1/{own}", f"day2/{own}"]
    assert recordings(label_table((f"/v/day2/{video}.mp4", 0, 5, "x")), *days) == days[1:]


def test_every_tracking_of_one_video_gets_its_labels():
    names = sorted(pattern.format("a") for pattern in TRACKED)
    assert recordings(label_table(("a.mp4", 0, 5, "x")), *names) == names


def test_labels_that_are_left_out_are_named_in_full(tmp_path, caplog):
    long = TRACKED[1].format("b" * 90)
    assert recordings(label_table(("a", 0, 5, "x"), ("c", 0, 5, "x")), "a", long) == ["a"]
    assert f"for 'c' fit no recording and are left out. None are for '{long}'" in caplog.text
    caplog.set_level("INFO")
    tiers = {("t", "left"): [(0, 900, "x")], ("u", "rihgt"): [(0, 900, "x")]}
    (tmp_path / "a.eaf").write_text(eaf(tiers, media=["a.mp4"]))
    assert recordings(tmp_path / "a.eaf", "a:left", "a:right") == ["a:left"]
    assert "for 'rihgt' fit no recording" in caplog.text


def test_boris_offsets(tmp_path):
    def first_frames(shift, files, names, clock=None, **facts):
        project = json.loads(boris({"1": ({}, [(t + shift, *rest) for t, *rest in EVENTS])}))
        facts["length"] = {"a.mp4": 9, "b.mp4": 9}
        project["observations"]["1"] |= {
            "file": files,
            "time offset": 20,
            "media_info": facts,
            "media_creation_date_as_offset": "media_creation_time" in facts,
        }
        (tmp_path / "x.boris").write_text(json.dumps(project))
        found = load_labels(tmp_path / "x.boris", dict.fromkeys(names, clock or Clock(90, 10.0)))
        return found.groupby("recording")["start_frame"].min().to_dict()

    beside, in_turn = {"1": ["a.mp4"], "2": ["b.mp4"]}, {"1": ["a.mp4", "b.mp4"]}
    delays, day = {"1": 0.7, "2": 0.5}, 1_700_000_000
    assert first_frames(20, beside, "ab", offset=delays) == {"a": 10, "b": 5}
    dates = {"media_creation_time": {"C:/v/a.mp4": day, "b.mp4": day + 600}}
    assert first_frames(day + 20, beside, "ab", offset=delays, **dates) == {"a": 10, "b": 5}
    assert first_frames(day + 620, in_turn, "ab", **dates) == {"b": 10}
    assert first_frames(day + 20, beside, ["1"], Clock(90, 10.0, day + 18), **dates) == {"1": 30}
    with pytest.raises(InputError, match="its times are dates"):
        first_frames(day, beside, "ab")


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


@pytest.mark.parametrize(
    "row",
    [
        "2024-03-31 13:00,2024-03-31 13:40",
        "31.03.2024 13:00,31.03.2024 13:40",
        "2024-03-31T11:00Z,2024-03-31T11:40Z",
        "2024-03-31 12:00+01:00,2024-03-31 12:40+01:00",
        "45382.5416666667,45382.5694444444",
        "739342.5416666667,739342.5694444444",
        "129600.0,132000.0",
    ],
)
def test_a_diary_keeps_the_local_time_of_its_recording(tmp_path, row):
    start_s = pd.Timestamp("2024-03-30", tz="Europe/Berlin").timestamp()
    clock = Clock(3 * 1440, 1 / 60, start_s).in_zone("Europe/Berlin")  # summer time begins
    (tmp_path / "a.csv").write_text(f"label,start,end\nnap,{row}\n")
    assert rows_of(load_labels(tmp_path / "a.csv", {"a": clock})) == [("a", 2160, 2200, "nap")]


def test_seconds_of_which_some_look_like_days_stay_seconds():
    clock = Clock(86_400, 1.0, pd.Timestamp("2024-03-30", tz="UTC").timestamp())
    table = pd.DataFrame({"start_s": [600, 45381], "end_s": [700, 45382]})
    assert load_labels(table, {"a": clock})["start_frame"].tolist() == [600, 45381]
