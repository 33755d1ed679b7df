import numpy as np
import pytest

from cedtool.features.point_pose import point_pose
from cedtool.io.formats.bvh import read_bvh
from tests.tracked_files import moved


@pytest.fixture(scope="module")
def track(samples):
    return read_bvh(samples / "actor1.bvh").tracks[0]


def hidden(track, **stretches):
    points = track.points.copy()
    for name, frames in stretches.items():
        points[frames, track.names.index(name)] = np.nan
    return points


@pytest.mark.parametrize("dimensions", [2, 3])
def test_place_heading_and_size_do_not_count_even_with_gaps(track, dimensions):
    points = hidden(track, left_knee=slice(50, 90))[..., :dimensions]
    plain, other = (point_pose(p, track.names, 25, True) for p in (points, moved(points)))
    np.testing.assert_allclose(other.values, plain.values, atol=1e-7)


def test_a_mostly_missing_point_spoils_only_its_own_columns(track):
    whole = point_pose(track.points, track.names, 25, True)
    pose = point_pose(hidden(track, left_knee=slice(20, None)), track.names, 25, True)
    own = np.array(["left_knee" in column.split("-") for column in pose.columns])
    assert (pose.columns, pose.rare) == (whole.columns, ["left_knee"])
    assert np.isnan(pose.values[:, own]).all()
    np.testing.assert_allclose(pose.values[:, ~own], whole.values[:, ~own], atol=0.05)


def test_estimates_for_a_hidden_point_beat_a_straight_line(track):
    whole = point_pose(track.points, track.names, 25, True).values[:, :-2]
    points = hidden(track, left_knee=slice(420, 480))  # during a squat
    strict = point_pose(points, track.names, 25, False).values[:, :-2]
    pose = point_pose(points, track.names, 25, True)
    gaps = np.isnan(strict)
    assert pose.estimated == gaps.mean() > 0
    np.testing.assert_array_equal(pose.values[:, :-2][~gaps], strict[~gaps])
    line = whole.copy()
    line[419:481] = np.linspace(whole[419], whole[480], 62)
    assert np.abs(pose.values[:, :-2] - whole)[gaps].mean() < np.abs(line - whole)[gaps].mean() / 2


def test_frames_with_most_points_hidden_stay_missing(track):
    points = track.points.copy()
    points[100:130, 5:] = np.nan
    missing = np.isnan(point_pose(points, track.names, 25, True).values)
    assert np.flatnonzero(missing.any(axis=1)).tolist() == list(range(100, 130))
    assert missing[100:130].all()


def test_points_of_the_room_are_left_out_but_planted_feet_are_not(track):
    assert point_pose(track.points[210:340], track.names, 25, True).fixed == []
    walking = track.points + np.arange(len(track.points))[:, None, None] * (1, 0, 0)
    corner = np.full((len(walking), 1, 3), 500.0)
    pose = point_pose(np.hstack([walking, corner]), [*track.names, "corner"], 25, True)
    assert (pose.fixed, pose.rare) == (["corner"], [])


def test_one_point_gives_its_speed_at_any_rate():
    for fps in (30, 120):
        pose = point_pose(np.arange(50.0)[:, None, None] * (24, 32) / fps, ["centre"], fps, True)
        assert pose.columns == ["speed", "acceleration"]
        np.testing.assert_allclose(pose.values, [[np.log1p(10), 0]] * 50, atol=1e-9)
