import numpy as np
import pytest

from cedtool.core.errors import InputError
from cedtool.io.options import ReadOptions
from cedtool.io.registry import read_file
from tests.tracked_files import moved, openface_text

SMILE = {"AU12_r": np.arange(1, 7) / 2, "AU01_r": 0.0, "AU12_c": 1.0}
FACE = np.random.default_rng(0).uniform(-70, 70, (68, 3))


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "clip.csv").write_text(text)
        return tmp_path / "clip.csv"

    return write


def landmark_columns(points, axes):
    return {f"{axis}_{at}": points[:, at, d] for d, axis in enumerate(axes) for at in range(68)}


def test_faces_are_kept_apart_on_the_frames_of_the_video(table):
    frames, ids = [3, 3, 4, 6, 7, 7], [0, 1, 0, 0, 0, 1]
    path = table(openface_text(frames, SMILE, ids, success=[1, 1, 0, 1, 1, 1]))
    one, other = read_file(path, ReadOptions()).recordings()
    assert (one.name, other.name, one.columns) == ("clip:0", "clip:1", ("AU01_r", "AU12_r"))
    nan = np.nan
    np.testing.assert_array_equal(one.values[:, 1], [nan, nan, 0.5, nan, nan, 2, 2.5])
    np.testing.assert_array_equal(other.values[:, 1], [nan, nan, 1, nan, nan, nan, 3])
    assert (one.clock.fps, one.clock.start_s) == (30, 0)
    facts = read_file(path, ReadOptions()).facts()
    assert (facts["frames"], facts["missing"]) == (4, {"0": 0.4, "1": 0.6})


def test_two_faces_without_ids_are_refused(table):
    text = openface_text([1, 1, 2, 2, 3, 3], SMILE).replace("face_id", "other")
    with pytest.raises(InputError, match="occurs twice"):
        read_file(table(text), ReadOptions()).recordings()


def test_confidence_cuts_frames(table):
    path = table(openface_text(np.arange(1, 7), SMILE, confidence=[0, 0.7, 1, 1, 1, 1]))
    for least, missing in ((None, 1), (0.8, 2)):
        (face,) = read_file(path, ReadOptions(min_confidence=least)).recordings()
        assert np.isnan(face.values).all(axis=1).sum() == missing


def test_rows_without_frame_numbers_are_placed_by_time(table):
    text = openface_text([1, 2, 3, 7, 8, 9], SMILE).replace("frame,", "row,")
    (face,) = read_file(table(text), ReadOptions()).recordings()
    assert np.flatnonzero(~np.isnan(face.values[:, 0])).tolist() == [0, 1, 2, 6, 7, 8]


def test_uneven_timestamps_are_kept(table):
    times_s = [0, 0.03, 0.06, 0.3, 0.33, 0.36]
    path = table(openface_text(np.arange(1, 7), SMILE, times_s=times_s))
    np.testing.assert_allclose(
        read_file(path, ReadOptions()).recordings()[0].clock.seconds(range(6)), times_s
    )


@pytest.mark.parametrize("axes", ["XYZ", "xy"])
def test_landmarks_keep_the_expression_and_lose_the_head_pose(table, axes):
    points = np.stack([FACE] * 3)[..., : len(axes)]
    points[2, 57] += 9
    points = np.stack([moved(face, seed) for seed, face in enumerate(points)])
    path = table(openface_text([1, 2, 3], landmark_columns(points, axes)))
    (face,) = read_file(path, ReadOptions(parts=["mouth*"])).recordings()
    changed = np.abs(face.values - face.values[0]) > 1e-6
    assert len(face.columns) == 20 * len(axes)
    assert not changed[1].any()
    assert {name[:-2] for name in np.array(face.columns)[changed[2]]} == {"mouth_57"}


@pytest.mark.parametrize("case", [str, str.upper])
def test_image_points_are_the_pixels_not_the_millimetres(table, case):
    columns = landmark_columns(FACE[None] + 300, "xy") | landmark_columns(FACE[None], "XYZ")
    (track,) = read_file(table(case(openface_text([5], columns))), ReadOptions()).points()
    assert track.frames.tolist() == [4]
    np.testing.assert_allclose(track.points[0], FACE[:, :2] + 300)


def test_features_combine_and_absent_ones_name_the_switch(table):
    path = table(openface_text(np.arange(1, 7), SMILE | {"pose_Rx": 0.1, "pose_Tx": 9.0}))
    (face,) = read_file(path, ReadOptions(features="head,aus")).recordings()
    assert face.columns == ("AU01_r", "AU12_r", "pose_Rx")
    assert face.units[0] == face.units[1] != face.units[2]
    with pytest.raises(InputError, match="-3Dfp, or use --features aus or head"):
        read_file(path, ReadOptions(features="landmarks")).recordings()


@pytest.mark.parametrize("placed_by", ["pose", "xy", "XYZ"])
def test_faces_are_followed_when_their_ids_swap(table, placed_by):
    frames, is_right = np.repeat(np.arange(1, 9), 2), np.tile([0, 1], 8)
    centres = np.column_stack([500 * is_right + 100, np.full(16, 90), np.full(16, 900)])
    if placed_by == "pose":
        place = dict(zip(["pose_Tx", "pose_Ty", "pose_Tz"], centres.T, strict=True))
    else:
        place = landmark_columns(centres[:, None] + FACE, placed_by)
    columns, ids = place | {"AU12_r": 1.0 + is_right}, is_right ^ (frames > 4)
    path = table(openface_text(frames, columns, ids, success=1 * (frames != 7)))
    left, right = read_file(path, ReadOptions()).recordings()
    np.testing.assert_array_equal(left.values[:, 0], [1, 1, 1, 1, 1, 1, np.nan, 1])
    np.testing.assert_array_equal(right.values, 2 * left.values)
    if placed_by == "xy":
        assert np.nanmax(read_file(path, ReadOptions()).points()[0].points) < 200


def test_swapped_ids_in_a_whole_table(shared):
    left, right = read_file(
        shared / "layouts" / "openface_swapped_ids.csv", ReadOptions()
    ).recordings()
    smile, frown = left.columns.index("AU12_r"), left.columns.index("AU04_r")
    assert len(left.values) == len(right.values) == 100
    assert (left.values[:, smile] > right.values[:, smile]).all()
    assert (left.values[:, frown] < right.values[:, frown]).all()
