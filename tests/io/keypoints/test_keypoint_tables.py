"""Tables of keypoints give what a DeepLabCut file of the same points gives."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.core.errors import InputError
from cedtool.io.inputs import load_inputs
from tests import tracked_files as files

PARTS = ["nose", "left_wrist", "right_wrist", "left_hip"]
FRAMES = 40
_RNG = np.random.default_rng(0)
_BODY = 100 + 40 * _RNG.random((4, 2)) + _RNG.normal(size=(FRAMES, 2, 4, 2)).cumsum(axis=0)
PAIR = (_BODY + np.array([0, 400])[:, None, None]).round(2)
ONE = PAIR[:, 0]


def positions(source, **options):
    """Each individual's frames x parts x axes, with the parts in the order of `PARTS`."""
    found = api.extract(source, features="positions", max_gap="0f", **options)
    order = np.argsort(np.argsort(PARTS))
    return [one.values.reshape(len(one.values), 4, -1)[:, order] for one in found]


def wide(points=ONE, spelling="{part}_{axis}", axes="xy", **others):
    names = [spelling.format(part=part, axis=axis) for part in PARTS for axis in axes]
    return pd.DataFrame(points.reshape(len(points), -1), columns=names).assign(**others)


def long(points=PAIR, ids="ab"):
    index = pd.MultiIndex.from_product(
        [range(FRAMES), list(ids), PARTS], names=["frame", "track_id", "keypoint"]
    )
    return pd.DataFrame(points.reshape(-1, 2), index, ["x", "y"]).reset_index()


@pytest.fixture
def saved(tmp_path):
    def save(table, name="take.csv", **options):
        text = table if isinstance(table, str) else table.to_csv(**{"index": False} | options)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("spelling", "axes"),
    [
        *((one, "xy") for one in ("{part}_{axis}", "{part}.{axis}", "{axis}_{part}")),
        *((one, "XY") for one in ("{part} {axis} (px)", "{part}{axis}", "{axis} {part}")),
    ],
)
def test_a_wide_table_gets_the_features_of_deeplabcut(saved, spelling, axes):
    scored = files.dlc_text(np.insert(ONE, 2, 1, axis=2), files.dlc_columns(PARTS))
    (expected,) = api.extract(saved(scored, "dlc.csv"))
    table = wide(spelling=spelling, axes=axes)
    for source in (table, saved(table, index=True), saved(table, "de.csv", sep=";", decimal=",")):
        (found,) = api.extract(source)
        assert found.columns == expected.columns
        np.testing.assert_allclose(found.values, expected.values)


def test_a_long_table_in_any_order_or_container(saved, tmp_path):
    long().to_parquet(tmp_path / "take.parquet")
    long().to_excel(tmp_path / "take.xlsx", index=False)
    by_part = long().sort_values(["track_id", "keypoint"])
    for source in (by_part, saved(long(), index=True), *tmp_path.glob("take.[px]*")):
        np.testing.assert_allclose(positions(source), PAIR.swapaxes(0, 1))
    (group,) = load_inputs(saved(long()), {}, groups_together=True)
    assert (group.name, group.columns[0]) == ("take", "distance_low")


@pytest.mark.parametrize("layout", ["long", "wide", "numbered"])
def test_people_with_no_steady_ids_are_followed(saved, layout):
    swapping = np.where(np.arange(FRAMES)[:, None, None, None] % 7 < 4, PAIR, PAIR[:, ::-1])
    table = wide(swapping.reshape(-1, 4, 2), frame=np.arange(2 * FRAMES) // 2)
    if layout == "long":
        table = long(swapping).drop(columns="track_id")
    elif layout == "numbered":
        table["person"] = np.arange(2 * FRAMES) % 2
    np.testing.assert_allclose(positions(saved(table)), PAIR.swapaxes(0, 1))


def test_takes_in_one_table_are_not_taken_for_individuals(saved):
    for table in (wide(frame=np.arange(FRAMES)), long(PAIR[:, :1], "a")):
        with pytest.raises(InputError, match="occurs twice"):
            api.extract(saved(pd.concat([table, table])))


@pytest.mark.parametrize("mark", [0, -1, np.inf, np.nan])
def test_marks_for_not_seen(saved, mark):
    points = ONE.copy()
    points[5:9, 2] = mark
    (found,) = positions(saved(wide(points)))
    assert np.argwhere(np.isnan(found[..., 0])).tolist() == [[frame, 2] for frame in range(5, 9)]
    assert api.info(saved(wide(points)))["missing_parts"]["take"]["right_wrist"] == 0.1


def test_confidences_cut_points_unless_the_tracker_left_them_all_at_zero(saved):
    sure = np.where(np.arange(FRAMES) == 3, 0.1, 0.9)
    path = saved(wide(nose_visibility=sure, left_hip_visibility=0.0))
    assert np.argwhere(np.isnan(positions(path)[0][..., 0])).tolist() == [[3, 0]]
    assert not np.isnan(positions(path, min_confidence=0.05)).any()


@pytest.mark.parametrize(
    ("clocks", "options", "fps"),
    [
        ({"frame": np.arange(1, FRAMES + 1), "time": (np.arange(FRAMES) / 30).round(2)}, {}, 30),
        ({"timestamp_ms": (np.arange(FRAMES) * 1001 / 30).round()}, {}, 30 / 1.001),
        ({"frame": 3 * np.arange(FRAMES)}, {"fps": 30}, 10),
    ],
)
def test_rates(saved, clocks, options, fps):
    (found,) = api.extract(saved(wide(**clocks)), **options)
    assert (found.clock.frames, found.clock.fps) == (FRAMES, pytest.approx(fps, 2e-3))


@pytest.mark.parametrize(
    "names",
    [
        [f"{sensor}_{axis}" for sensor in ("acc", "gyro", "mag") for axis in "xy"],
        [f"{place}_{axis}" for place in ("wrist", "hip", "ankle") for axis in "xyz"],
        [f"joint{at}_rot_{axis}" for at in range(17) for axis in "xyz"],
        ["left_gaze_x", "left_gaze_y", "right_gaze_x", "right_gaze_y", "gaze_x", "gaze_y"],
        ["x", "y"],
        ["x1", "y1", "x2", "y2"],
    ],
)
def test_axes_of_sensors_stay_features(names):
    table = pd.DataFrame(_RNG.normal(size=(30, len(names))), columns=names)
    assert list(api.extract(table)[0].columns) == names


def test_options_settle_what_a_table_is(saved):
    path = saved(wide(area=np.arange(FRAMES) % 5 + 0.5))
    assert api.info(path)["other_columns"] == {"area": "ignore (no keypoint)"}
    assert api.extract(path, features="columns")[0].columns[-1] == "area"
    assert api.extract(path, columns="nose*")[0].columns == ("nose_x", "nose_y")
    assert api.extract(path, columns="speed")[0].columns == ("speed",)
    bare = wide(np.insert(ONE, 2, 7, axis=2), axes="xyz")
    assert "speed" not in api.extract(bare)[0].columns
    assert "speed" in api.extract(bare, features="pose")[0].columns
    renamed = long().rename(columns={"track_id": "who", "frame": "picture"})
    found = positions(renamed, role=["who=individual", "picture=frame"])
    np.testing.assert_allclose(found, PAIR.swapaxes(0, 1))


def test_animals_in_separate_arenas_are_no_group(saved):
    def names(*individuals):
        columns = [f"{axis}_{individual}" for individual in individuals for axis in "XY"]
        path = saved(pd.DataFrame(PAIR[:, :, 0].reshape(FRAMES, -1), columns=columns))
        return [one.name for one in load_inputs(path, {}, groups_together=True)]

    assert names("Arena0_Ind0", "Arena0_Ind1") == ["take"]
    assert names("Arena0_Ind0", "Arena1_Ind0") == ["take:Arena0_Ind0", "take:Arena1_Ind0"]


def test_numbered_points_are_animals_unless_they_fit_a_body():
    def table(count):
        names = [f"{axis}{number + 1}" for number in range(count) for axis in "xy"]
        return pd.DataFrame(_RNG.uniform(1, 500, (FRAMES, 2 * count)), columns=names)

    assert [one.name for one in api.extract({"a": table(3)})] == ["a:1", "a:2", "a:3"]
    assert len(api.extract(table(17))) == len(api.extract(table(3), parts="*")) == 1


def test_vicon_sections(saved):
    points = np.insert(PAIR, 2, 900, axis=3)
    markers = [
        cell for who in ("Ann", "Bo") for part in PARTS for cell in (f"{who}:{part}", "", "")
    ]
    forces = files.table_text(
        [["Devices"], [1000], ["", "", "Plate - Force", ""], ["Frame", "Sub Frame", "Fx", "Fy"]],
        [[51 + row // 10, row % 10, np.sin(row), np.cos(row)] for row in range(500)],
    )
    rows = np.column_stack(
        [np.arange(51, 51 + FRAMES), np.zeros(FRAMES), points.reshape(FRAMES, -1)]
    )
    header = [["Trajectories"], [100], ["", "", *markers], ["Frame", "Sub Frame", *"XYZ" * 8]]
    text = files.table_text([*header, ["", "", *["mm"] * 24]], rows)
    path = saved(f"Events\n100\nSubject,Name,Time (s)\nAnn,Strike,0.6\n\n{forces}\n{text}\n")
    np.testing.assert_allclose(positions(path), points.swapaxes(0, 1))
    clock = api.extract(path)[0].clock
    assert (clock.fps, clock.start_s) == (100, 0.5)
    (plate,) = api.extract(path, table="devices")
    assert (plate.values.shape, plate.clock.fps) == ((500, 2), 1000)


def test_motive_skeletons_with_a_timecode_and_unlabelled_markers(saved):
    points = np.insert(ONE, 2, 1.5, axis=2)
    names = [name for name in [*(f"Ann:{part}" for part in PARTS), "Unlabeled 7"] for _ in "xyz"]
    header = [
        ["Format Version", 1.25, "Capture Frame Rate", 240, "Export Frame Rate", 120],
        [],
        ["", "Type", "", *["Bone"] * 12, *["Marker"] * 3],
        ["", "Name", "", *names],
        ["", "ID", "", *[1] * 15],
        ["", "Parent", "", *["Root"] * 15],
        ["", "", "", *["Position"] * 15],
        ["Frame", "Time (Seconds)", "TimeCode", *"XYZ" * 5],
    ]
    rows = [[at, at / 120, "10:00:00:01", *own.ravel(), 1, 2, 3] for at, own in enumerate(points)]
    path = saved(files.table_text(header + rows, []))
    np.testing.assert_allclose(positions(path), [points])
    assert api.info(path)["fps"] == 120


def ethovision_rows(points, subject):
    settings = [
        ["Number of header lines:", 5],
        ["Arena name", "Arena 1"],
        ["Subject name", subject],
    ]
    names = ["Trial time", "Recording time", "X center", "Y center", "X nose", "Y nose"]
    rows = [[2 + at / 25, at / 25, *own[:2].ravel()] for at, own in enumerate(points)]
    rows[4][4:] = ["-", "-"]
    return [*settings, names, ["s", "s", *["cm"] * 4], *rows]


def test_ethovision_as_text_and_with_a_sheet_for_each_animal(tmp_path):
    with pd.ExcelWriter(tmp_path / "raw.xlsx") as book:
        for at, name in enumerate(["Black", "White"]):
            rows = pd.DataFrame(
                [[*row, *[None] * 6][:6] for row in ethovision_rows(PAIR[:, at], name)]
            )
            rows.to_excel(book, sheet_name=name, header=False, index=False)
    text = files.table_text(
        [[f'"{one}"' for one in row] for row in ethovision_rows(ONE, "")], [], ";"
    )
    (tmp_path / "track.txt").write_text(text, encoding="utf-16")
    black, white = api.extract(tmp_path / "raw.xlsx", features="positions", max_gap="0f")
    (alone,) = api.extract(tmp_path / "track.txt", features="positions", max_gap="0f")
    assert (white.name, white.clock.fps, white.clock.start_s) == ("raw:Arena 1 White", 25, 2)
    np.testing.assert_array_equal(white.values[5:], PAIR[5:, 1, :2].reshape(-1, 4))
    np.testing.assert_array_equal(alone.values, black.values)
    assert np.isnan(alone.values[4, 2:]).all()


def test_trex_arrays(tmp_path):
    head = np.where(np.arange(FRAMES)[:, None] == 6, np.inf, ONE[:, 0])
    columns = {"X": head[:, 0], "Y": head[:, 1], "X#wcentroid": ONE[:, 1, 0], "VX": head[:, 0]}
    columns |= {"Y#wcentroid": ONE[:, 1, 1], "frame": np.arange(1.0, FRAMES + 1)}
    np.savez(tmp_path / "fish0.npz", **columns, frame_rate=[25.0], video_size=[640, 480])
    facts = api.info(tmp_path / "fish0.npz")
    assert (facts["fps"], facts["missing_parts"]) == (
        25,
        {"fish0": {"point": 0.025, "wcentroid": 0}},
    )


def test_openpose_follows_people_and_takes_hands_only_when_asked(tmp_path):
    bodies = np.insert(np.resize(PAIR[0, 0], (18, 2)) + PAIR[:, :, :1], 2, 0.8, axis=3)
    (folder := tmp_path / "clip.json").mkdir()
    for frame, people in enumerate(bodies):
        hands = {f"hand_{side}_keypoints": [5, 6, 0.5] * 21 for side in ("left", "right")}
        listed = [{"pose_keypoints": one.ravel().tolist(), **hands} for one in people]
        listed = listed[:: 1 if frame % 3 else -1] * (frame < FRAMES - 2)
        text = json.dumps({"version": 1.0, "people": listed})
        (folder / f"clip_{frame:012}_keypoints.json").write_text(text)
    _, right = api.extract(folder, features="positions")
    assert (right.name, right.values.shape) == ("clip.json:1", (FRAMES, 36))
    np.testing.assert_array_equal(
        right.values[:-2, right.columns.index("Nose_x")], bodies[:-2, 1, 0, 0]
    )
    assert len(api.extract(folder, features="positions", parts="left_hand*")[0].columns) == 42
    with pytest.raises(InputError, match="Give its folder"):
        api.info(next(folder.iterdir()))


def test_a_sleap_project_with_a_correction_and_two_videos(tmp_path):
    point = [("x", "f8"), ("y", "f8"), ("visible", "?"), ("score", "f8")]
    predicted = np.array([(*xy, True, 0.9) for xy in PAIR[:, :, ::-1].reshape(-1, 2)], point)
    corrected = np.array([(7, 8, at > 0, 0) for at in range(4)], point)
    instances = [(1, at // 2, 0, at % 2, 4 * at, -1) for at in range(2 * FRAMES)]
    instances.append((0, 3, 0, 1, 0, -1))
    fields = ["instance_type", "frame_id", "skeleton", "track", "point_id_start", "from_predicted"]
    graph = {"nodes": [{"id": at} for at in (3, 2, 1, 0)], "links": []}
    metadata = {"nodes": [{"name": name} for name in PARTS], "skeletons": [{"nx_graph": graph}]}
    with h5py.File(path := tmp_path / "labels.slp", "w") as file:
        file.update(pred_points=predicted, points=corrected, tracks_json=['[0,"a"]', '[0,"b"]'])
        file["instances"] = np.array(instances, [(name, "i8") for name in fields])
        frames = [(at, at >= 30, at % 30) for at in range(FRAMES)]
        file["frames"] = np.array(
            frames, [(name, "u8") for name in ("frame_id", "video", "frame_idx")]
        )
        file["videos_json"] = [
            json.dumps({"backend": {"filename": f"C:\\v\\{n}.mp4"}}) for n in "xy"
        ]
        file.create_group("metadata").attrs["json"] = json.dumps(metadata)
    with pytest.raises(InputError, match=r"table.* x\.mp4, y\.mp4"):
        api.info(path)
    expected = PAIR[:30].copy()
    expected[3, 1] = [[7, 8]] * 3 + [[np.nan] * 2]
    np.testing.assert_array_equal(positions(path, table="x.mp4"), expected.swapaxes(0, 1))


SOLID = np.insert(ONE, 2, ONE[..., 0] / 2, axis=2)


@pytest.mark.parametrize("has_time", [True, False])
def test_qualisys(saved, has_time):
    settings = [["NO_OF_FRAMES", FRAMES], ["FREQUENCY", 100], ["ANALOG_FREQUENCY", 0]]
    settings += [["DATA_INCLUDED", "3D"], ["MARKER_NAMES", *PARTS]]
    points = SOLID.copy()
    points[7, 1] = 0
    rows = points.reshape(FRAMES, -1)
    if has_time:
        axes = [f"{part} {axis}" for part in PARTS for axis in "XYZ"]
        settings += [["Frame", "Time", *axes, "Load"]]
        rows = np.column_stack([np.arange(FRAMES) + 1, np.arange(FRAMES) / 100, rows, ONE[:, 0, 0]])
    path = saved(files.table_text(settings, rows, "\t"), "take.tsv")
    points[7, 1] = np.nan
    np.testing.assert_allclose(positions(path)[0], points)
    assert api.info(path)["fps"] == 100


def test_a_long_table_of_kinect_joints(saved):
    table = long(ONE, "a").drop(columns="track_id")
    table.columns = ["Frame", "JointType", "PositionX", "PositionY"]
    np.testing.assert_allclose(positions(saved(table.assign(TrackingState=2))), [ONE])


def test_deeplabcut_with_a_column_added(saved):
    text = files.dlc_text(np.insert(ONE, 2, 1, axis=2), files.dlc_columns(PARTS))
    ends = ["set", "", "", *["train"] * FRAMES]
    lines = [f"{line},{end}\n" for line, end in zip(text.splitlines(), ends, strict=True)]
    np.testing.assert_allclose(positions(saved("".join(lines))), [ONE])


@pytest.mark.parametrize(("points", "kind"), [(33, "pose"), (5, "table")])
def test_an_array_of_a_known_body_holds_keypoints(tmp_path, points, kind):
    np.save(tmp_path / "body.npy", np.random.default_rng(1).random((FRAMES, points, 3)))
    assert api.info(tmp_path / "body.npy")["kind"] == kind
