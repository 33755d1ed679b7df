"""Layouts of devices and trackers, in the versions that their makers' sources describe."""

import json

import edfio
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from cedtool import api
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.io.labels import load_labels
from tests.rendered_video import texture, write_uneven_video, write_video

RANDOM = np.random.default_rng(0)
# Frames x 2 animals x 3 parts x 2.
PAIR = np.round(
    RANDOM.normal(0, 1, (60, 2, 3, 2))
    + np.cumsum(RANDOM.normal(0, 1, (60, 2, 1, 2)), axis=0)
    + np.array([[100, 100], [400, 100]])[:, None]
    + [[0, 0], [10, 0], [30, 5]],
    2,
)
PARTS = ["a_nose", "b_neck", "c_tail"]


@pytest.fixture
def saved(tmp_path):
    def save(name, lines, encoding="utf-8"):
        (tmp_path / name).write_bytes("\r\n".join([*lines, ""]).encode(encoding))
        return tmp_path / name

    return save


def positions(path, **options):
    found = api.extract(path, features="positions", max_gap="0f", **options)
    return {one.name.partition(":")[2]: one.values.reshape(len(one.values), -1, 2) for one in found}


def labchart(start_s, first, interval="0.1 s"):
    days = [f"ExcelDateTime=\t{45000.5 + start_s / 86400:.16e}\tdate"] * (start_s is not False)
    rows = [f"{at / 10}\t{first + at}" + "\t#* dose" * (at == 3) for at in range(20)]
    return [f"Interval=\t{interval}", *days, "ChannelTitle=\tSkin", "Range=\t50 °C", *rows]


def test_labchart_blocks_keep_their_pauses(saved):
    path = saved("a.txt", labchart(0, 0) + labchart(5, 100), "cp1252")
    expected = np.r_[0:20, [np.nan] * 30, 100:120]
    np.testing.assert_array_equal(api.extract(path)[0].values[:, 0], expected)
    path = saved("a.txt", labchart(False, 0) + labchart(False, 100))
    assert api.info(path)["missing_frames"] == 10
    path = saved("a.txt", labchart(0, 0, "50 ms") + labchart(5, 100))
    with pytest.raises(InputError, match=r"block 2.*table"):
        api.info(path)
    (second,) = api.extract(path, table="2")
    assert (second.values[0, 0], second.clock.fps, second.clock.start_s) == (100, 10, 0)


@pytest.mark.parametrize("layout", ["emgworks", "zeros", "discover", "no clocks"])
def test_delsys_signals_keep_their_own_rates(saved, layout):
    rest = "0" if layout == "zeros" else ""
    rows = [[at / 200, at, *([at / 50, 4 * at] if at < 25 else [rest] * 2)] for at in range(100)]
    head = [f"Label: S Sampling frequency: {rate:e} Unit: V" for rate in (200, 50)]
    names = [["X[s]", "EMG", "X[s]", "ACC"]]
    if layout in ("discover", "no clocks"):
        head = ["Application:, Trigno Discover (1.7)", "Collection Length (seconds):, 0.5"]
        names = [
            ["", "Sensor (1)", "", ""],
            ["", "sensor mode: 65", "", ""],
            ["EMG Time Series (s)", "EMG (mV)", "ACC Time Series (s)", "ACC (G)"],
            ["", "200 Hz", "", "50 Hz"],
            ["", "0.005 s", "", "0.02 s"],
        ]
    kept = slice(1, None, 2) if layout == "no clocks" else slice(None)
    lines = [", ".join(map(str, row[kept])) for row in names + rows]
    (found,) = api.extract(saved("a.csv", head + lines))
    assert found.clock.fps == 200
    np.testing.assert_allclose(found.values[:97], np.tile(np.arange(97.0)[:, None], 2))


def test_actiware_in_french_below_long_statistics(saved):
    head = ['"Fichier d\'exportation Actiware (Version 05.00 )"', '"Type";"N";"Durée"']
    head += [f'"ACTIF";"{day}";"12,5"' for day in range(500)]
    head += ['"Ligne";"Date";"Heure";"Activité";"Lumière";"Statut";', ""]
    rows = [
        f'"{at + 1}";"24/01/2020";"09:{at:02}:00";"{at % 7}";"0,{at}";"REPOS";' for at in range(50)
    ]
    facts = api.info(saved("a.csv", head + rows, "utf-8-sig"))
    assert (facts["frames"], facts["fps"], facts["start_s"]) == (50, 1 / 60, 1579856400)
    assert facts["columns"] == ["Activité", "Lumière"]


@pytest.mark.parametrize(("code", "fps"), [(" 2 ", 1 / 30), ("C1", 1 / 5), ("?", None)])
def test_awd_with_counts_alone(saved, code, fps):
    head = ["Zoë", "24-Jan-2020", "09:00", code, "30", "V123456", "F"]
    (found,) = api.extract(saved("a.awd", [*head, "3", "12 M", "0", "7M"], "latin-1"))
    assert (found.values.T.tolist(), found.clock.fps) == ([[3, 12, 0, 7]], fps)
    assert not fps or found.clock.start_s == 1579856400


@pytest.mark.parametrize("layout", ["text", "old text", "tool"])
def test_kinovea(saved, layout):
    lines = ["#Kinovea Trajectory data export", "#T X Y"]
    for at, part in enumerate(PARTS):
        clock = "0:00:{:05.2f}" if layout == "old text" else "{:.2f}"
        lines += ["", f"# {part}" * (layout == "text")]
        lines += [f"{clock.format(n / 25)} {x} {y}" for n, (x, y) in enumerate(PAIR[:, 0, at])]
    if layout == "tool":
        lines = ["Key images", "Name,Time (ms)", "one,0", "", "Angle 1", ",a,,b,,c,"]
        lines += ["Time (ms)" + ",X (px),Y (px)" * 3]
        lines += [",".join(map(str, [40 * n, *row.flat])) for n, row in enumerate(PAIR[:, 0])]
    path = saved("a.txt", lines)
    np.testing.assert_array_equal(positions(path)[""], PAIR[:, 0])
    assert api.info(path)["fps"] == 25


def test_an_eeglab_set_with_its_samples_beside_it(tmp_path):
    samples, places = PAIR[:, 0, 0].astype("<f4"), np.array([("Cz",), ("Time",)], [("labels", "O")])
    eeg = {"srate": 250, "nbchan": 2, "data": "a.fdt", "times": 4.0 * np.arange(60)}
    savemat(tmp_path / "a.set", {"EEG": eeg | {"chanlocs": places}}, appendmat=False)
    with pytest.raises(InputError, match=r"a\.fdt: there is no such file"):
        api.info(tmp_path / "a.set")
    samples.tofile(tmp_path / "a.fdt")
    (found,) = api.extract(tmp_path / "a.set")
    assert (found.columns, found.clock.fps) == (("Cz", "Time"), 250)
    np.testing.assert_array_equal(found.values, samples)


def test_edf_files_are_lined_up_by_their_starts(tmp_path, saved):
    signal = np.convolve(np.random.default_rng(1).normal(size=1400), np.hanning(9), "same")
    for name, late_s in (("a", 0), ("b", 10)):
        start = pd.Timestamp("2024-03-01 09:00") + pd.Timedelta(seconds=late_s)
        own = edfio.EdfSignal(signal[10 * late_s :][:1200], 10, label="x")
        recording = edfio.Recording(startdate=start.date())
        edfio.Edf([own], recording=recording, starttime=start.time()).write(
            tmp_path / f"{name}.edf"
        )
    pair = api.synchrony([tmp_path / "a.edf", tmp_path / "b.edf"], max_lag="2s").iloc[0]
    assert (pair["p_value"] < 0.05, abs(pair["lag_s"]) < 0.1) == (True, True)
    assert api.info(tmp_path / "b.edf", timezone="Europe/Berlin")["start_s"] == 1709283610 - 3600
    assert api.info(tmp_path / "b.edf", time_column="none")["start_s"] == 0
    clocks = {"b": api.extract(tmp_path / "b.edf")[0].clock}
    labels = load_labels(saved("b.csv", ["label,start_s,end_s", "x,1,2.5"]), clocks)
    assert labels[["start_frame", "end_frame"]].to_numpy().tolist() == [[10, 25]]


@pytest.mark.parametrize(("clock", "fps"), [("rate", 30), ("stamps", 30), ("frames", None)])
def test_nwb_parts_may_skip_frames(tmp_path, clock, fps):
    with h5py.File(path := tmp_path / "a.nwb", "w") as file:
        for body, at in np.ndindex(2, 3):
            series = file.create_group(f"processing/video/track={'fm'[body]}/{PARTS[at]}")
            series.attrs["neurodata_type"] = "PoseEstimationSeries"
            seen = np.delete(np.arange(60), [10, 11] * (at == 2 and clock != "rate"))
            series["data"], series["confidence"] = PAIR[seen, body, at], np.ones(len(seen))
            if clock == "rate":
                series.create_dataset("starting_time", data=2.0).attrs["rate"] = 30.0
            elif at == 1:
                series["timestamps"] = h5py.SoftLink(f"{series.parent.name}/a_nose/timestamps")
            else:
                series["timestamps"] = 2 + seen / 30 if fps else seen
        file["acquisition/wheel/data"] = PAIR[:, 0, 0, 0]
        file["acquisition/wheel/timestamps"] = np.arange(60) / 4
    expected = PAIR[:, 1].copy()
    expected[[10, 11] * (clock != "rate"), 2] = np.nan
    np.testing.assert_array_equal(positions(path)["m"], expected)
    found = api.extract(path)[0].clock
    assert (found.fps, found.start_s) == (fps, 2 if fps else 0)
    assert api.info(path, table="acquisition/wheel")["fps"] == 4


@pytest.mark.parametrize("ids", ["instance_track_id", "instance_embed_id"])
def test_jabs_mice_change_their_slots(tmp_path, ids):
    mice, slots = np.tile(PAIR, (4, 1)).round(), np.arange(60)[:, None] % 2 ^ [0, 1]
    with h5py.File(path := tmp_path / "a_pose_est_v4.h5", "w") as file:
        file["poseest/points"] = mice[np.arange(60)[:, None], slots][..., ::-1].astype("u2")
        file["poseest/confidence"], file[f"poseest/{ids}"] = np.ones((60, 2, 12)), slots + 1
    noses = [one[:, 0] for one in positions(path, parts="nose").values()]
    np.testing.assert_array_equal(np.stack(noses, axis=1), mice[:, :, 0])


@pytest.mark.parametrize("is_linked", [True, False])
def test_a_correction_with_no_tracks_replaces_only_its_own_animal(tmp_path, is_linked):
    point = [("x", "f8"), ("y", "f8"), ("visible", "?"), ("score", "f8")]
    fields = ["instance_type", "frame_id", "skeleton", "track", "point_id_start", "from_predicted"]
    instances = [(1, at // 2, 0, -1, 3 * at, -1) for at in range(120)]
    instances.append((0, 3, 0, -1, 0, 7 if is_linked else -1))
    graph = {"nodes": [{"id": at} for at in range(3)], "links": []}
    with h5py.File(path := tmp_path / "a.slp", "w") as file:
        file["pred_points"] = np.array([(*xy, True, 1) for xy in PAIR.reshape(-1, 2)], point)
        file["points"] = np.array([(*xy, True, 0) for xy in PAIR[3, 1] + 1], point)
        file["instances"] = np.array(instances, [(name, "i8") for name in fields])
        file["frames"] = [(at, 0, at) for at in range(60)]  # as JavaScript writes records
        file["frames"].attrs["field_names"] = json.dumps(["frame_id", "video", "frame_idx"])
        file.update(tracks_json=[], videos_json=['{"backend": {"filename": "v.mp4", "fps": 40}}'])
        metadata = {"nodes": [{"name": name} for name in PARTS], "skeletons": [graph]}
        file.create_group("metadata").attrs["json"] = json.dumps(metadata)
    expected = PAIR.copy()
    expected[3, 1] += 1
    np.testing.assert_array_equal(np.stack(list(positions(path).values()), axis=1), expected)
    assert api.info(path)["fps"] == 40


def dlc(saved, name, bodies):
    keys = [(who, part, axis) for who, own in bodies.items() for part in own for axis in "xy"]
    titles = ("individuals", "bodyparts", "coords")
    lines = [",".join([title, *(key[at] for key in keys)]) for at, title in enumerate(titles)]
    values = np.hstack([points for own in bodies.values() for points in own.values()])
    return saved(name, lines + [",".join(map(str, [at, *row])) for at, row in enumerate(values)])


def test_tracks_take_the_times_of_their_video(tmp_path, saved):
    ticks, images = [*range(30), *range(30, 120, 3)], [texture(64, 48)] * 60
    mouse = dict(zip(PARTS, PAIR[:, 0].swapaxes(0, 1), strict=True))
    path = dlc(saved, "clipDLC_resnet50_shuffle1.csv", {"mouse": mouse})
    even = {"clip": api.extract(path, fps=25)[0].clock}
    video = write_uneven_video(tmp_path / "clip.avi", images, ticks, 25)
    for options in ({}, {"fps": 25}):
        clock = api.extract(path, **options)[0].clock
        np.testing.assert_allclose(clock.seconds(range(60)), np.array(ticks) / 25)
    head = ["Bento annotation file", "Movie file(s): clip.avi", "List of channels:", "A----------"]
    labels = load_labels(saved("a.annot", [*head, ">rear", "Start\tStop", "2.4\t3.6"]), even)
    assert labels[["start_frame", "end_frame"]].to_numpy().tolist() == [[40, 50]]
    video.unlink()
    write_video(tmp_path / "clip.mp4", images, 50)
    assert [api.info(path, **own)["fps"] for own in ({}, {"fps": 200})] == [50, 200]


def test_a_mouse_and_a_cricket_are_a_group(saved):
    mouse = dict(zip(PARTS, PAIR[:, 0].swapaxes(0, 1), strict=True))
    cricket = {"front": PAIR[:, 1, 0], "back": PAIR[:, 1, 1]}
    unseen = dict.fromkeys([*mouse, *cricket], np.full((60, 2), np.nan))
    (apart,), (in_one_table,) = (
        api.extract(dlc(saved, "a.csv", bodies), features="between")
        for bodies in ({"m": mouse, "c": cricket}, {"m": unseen | mouse, "c": unseen | cricket})
    )
    np.testing.assert_array_equal(apart.values, in_one_table.values)
    distance = np.linalg.norm(PAIR[:, 0].mean(axis=1) - PAIR[:, 1, :2].mean(axis=1), axis=1)
    assert np.corrcoef(apart.values[:, apart.columns.index("distance_low")], distance)[0, 1] > 0.99


@pytest.mark.parametrize("fault", ["none", "wobble", "mistaken"])
def test_the_corners_of_a_maze_are_no_body_parts(saved, fault):
    way = 200 * np.sin(np.arange(60) / 6)[:, None, None] * [1, 0.2]
    parts = dict(zip(PARTS, (PAIR[:, 0] + way + 200).swapaxes(0, 1), strict=True))
    turns = np.arange(12) * np.pi / 6
    corners = 300 + 250 * np.c_[np.cos(turns), np.sin(turns)] + RANDOM.normal(0, 1, (60, 12, 2))
    corners[:, 0, 0] += 10 * np.sin(np.arange(60)) * (fault == "wobble")
    if fault == "mistaken":
        corners[::7, 0] = corners[::7, 6]
    maze = {f"corner{at}": corners[:, at] for at in range(12)}
    assert api.info(dlc(saved, "a.csv", {"m": parts | maze}))["fixed_parts"] == list(maze)


def test_labels_of_further_tools(saved, tmp_path):
    (folder := tmp_path / "song").mkdir()
    savemat(folder / "a.wav.not.mat", {"onsets": [100, 300], "offsets": [200, 450], "labels": "ab"})
    head = ["Bento annotation file", "List of channels:", "Ch1", "", "Ch1----------"]
    bouts = [">a", "Start\t Stop", "11\t20\t10", "", ">b", "Start\t Stop", "31\t45\t15"]
    for source in (
        folder,
        saved("a.annot", head + bouts),
        saved("a.csv", ["from;to;type;Experimenter", "0.1;0.2;a;X", "0.3;0.45;b;X"]),
        saved("a.tsv", ["What\tonset_s\toffset_s", "a\t0.1\t0.2", "b\t0.3\t0.45"]),
    ):
        labels = load_labels(source, {"a": Clock(100, 100.0)})
        assert labels.to_numpy().tolist() == [["a", "a", 10, 20], ["a", "b", 30, 45]]


def test_from_and_to_in_a_title_make_no_labels(saved):
    lines = ["Recorded from dawn to dusk", "a,b", *(f"{x},{y}" for x, y in PAIR[:, 0, 0])]
    assert api.info(saved("a.csv", lines))["kind"] == "table"


@pytest.mark.parametrize("day", ["2020-01-20", "20/01/2020", "1/20/2020", "20 Jan 2020"])
def test_a_diary_with_dates_in_any_spelling(saved, day):
    rows = ["TYPE,START,END", f"nap,{day} 13:00,{day} 13:40"]
    clocks = {"a": Clock(1440, 1 / 60, pd.Timestamp("2020-01-20").timestamp())}
    assert load_labels(saved("a.csv", rows), clocks).iloc[0].tolist() == ["a", "nap", 780, 820]
    with pytest.raises(InputError, match="day or the month first"):
        load_labels(saved("a.csv", [one.replace(day, "2/1/2020") for one in rows]), clocks)


@pytest.mark.parametrize(
    ("name", "start", "what"),
    [("a.acq", b"", "AcqKnowledge"), ("a.db", b"SQLite format 3", "SQLite"),
     ("a.gt3x", b"PK\3\4", "ActiLife"), ("a.dat", b"\x89PNG", "picture"), ("a.x", b"", "known")],
)  # fmt: skip
def test_an_unknown_binary_file_is_named(tmp_path, name, start, what):
    (tmp_path / name).write_bytes(start + bytes(range(250, -1, -1)) * 3)
    with pytest.raises(InputError, match=what) as refusal:
        api.info(tmp_path / name)
    assert not {"UTF-8", "damaged"} & set(str(refusal.value).replace(".", " ").split())


def test_an_unknown_hdf5_file_is_not_called_damaged(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["spikes"] = [1, 2]
    with pytest.raises(InputError, match="holds spikes, in a layout that is not known"):
        api.info(tmp_path / "a.h5")
