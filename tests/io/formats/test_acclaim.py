import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cedtool.core.errors import InputError
from cedtool.io.formats.acclaim import animate, read_amc, read_asf, skeleton_beside
from tests.tracked_files import ASF, amc_text

VALUES = np.random.default_rng(0).uniform(-170, 170, (4, 12)).round(3)


@pytest.fixture
def read(tmp_path):
    def read_texts(amc, asf=ASF):
        (tmp_path / "a.asf").write_text(asf)
        (tmp_path / "a.amc").write_text(amc)
        return animate(read_asf(tmp_path / "a.asf"), read_amc(tmp_path / "a.amc"))

    return read_texts


def test_points_equal_the_product_of_the_specified_matrices(read):
    def fixed(order, angles):
        return Rotation.from_euler(order, angles, degrees=True)

    root = fixed("xyz", VALUES[:, 3:6])
    upper_axes, lower_axes = fixed("xyz", [10, -30, 20]), fixed("zyx", [20, 40, 0])
    upper = root * upper_axes * fixed("xyz", VALUES[:, 6:9]) * upper_axes.inv()
    lower = upper * lower_axes * fixed("zx", VALUES[:, 9:11]) * lower_axes.inv()
    knee = VALUES[:, :3] + upper.apply([0, -7, 0])
    foot = knee + lower.apply([0.6, -0.8, 0]) * (5 + VALUES[:, 11:])
    expected = np.stack([VALUES[:, :3], knee, foot, VALUES[:, :3] + root.apply([0, 2, 0])], 1)

    (track,) = read(amc_text(VALUES)).tracks
    assert track.names == ("root", "upper", "lower", "stub")
    np.testing.assert_allclose(track.points, expected, atol=1e-9)


def test_radians_and_a_stated_rate(read):
    radians = VALUES.copy()
    radians[:, 3:11] = np.radians(radians[:, 3:11])
    capture = read(amc_text(radians, ":RADIANS\n:SAMPLES-PER-SECOND 60\n"))
    assert capture.fps == 60
    np.testing.assert_allclose(capture.tracks[0].points, read(amc_text(VALUES)).tracks[0].points)


def test_a_bone_left_out_of_a_frame_is_held_or_else_missing(read):
    frames = (
        "1\nroot 0 0 0 0 0 0\nupper 9 8 7\n2\nroot 0 0 0 0 0 0\n3\nroot 0 0 0 0 0 0\nupper 1 2 3"
    )
    held = read(frames).tracks[0].points
    np.testing.assert_array_equal(held[0], held[1])
    assert np.isnan(read(":FULLY-SPECIFIED\n" + frames).tracks[0].points[1, 1]).all()


def test_a_cut_last_frame_is_reported_and_left_out(read, caplog):
    assert len(read(amc_text(VALUES)[:-30]).tracks[0].points) == 3
    assert "cut short" in caplog.text


def test_a_motion_of_another_skeleton_is_refused(read):
    with pytest.raises(InputError, match=r"has no bone 'wing'.*--skeleton"):
        read(amc_text(VALUES).replace("lower", "wing"))
    with pytest.raises(InputError, match="3 values where the skeleton has 2"):
        read(amc_text(VALUES), ASF.replace("rz rx l", "rz rx"))
    with pytest.raises(InputError, match="twice"):
        read(amc_text(VALUES), ASF.replace("upper lower", "upper lower\nlower upper"))


def test_the_skeleton_is_found_by_name(tmp_path):
    with pytest.raises(InputError, match="--skeleton"):
        skeleton_beside(tmp_path / "13_02.amc")
    (tmp_path / "1.asf").touch()
    assert skeleton_beside(tmp_path / "walk.amc").name == "1.asf"
    (tmp_path / "13.ASF").touch()
    assert skeleton_beside(tmp_path / "13_02.amc").name == "13.ASF"
    with pytest.raises(InputError, match="--skeleton"):
        skeleton_beside(tmp_path / "135_02.amc")
