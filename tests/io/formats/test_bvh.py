import numpy as np
import pytest

from cedtool.core.errors import InputError
from cedtool.io.formats.bvh import read_bvh

ARM = """HIERARCHY
ROOT base
{
  OFFSET 0 0 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT upper arm
  {
    OFFSET 2 0 0
    CHANNELS 3 Zrotation Xrotation Yrotation
    End Site
    {
      OFFSET 0 1 0
    }
  }
}
MOTION
Frames: 2
Frame Time: .008333
0 0 0 0 0 0 0 0 0
1.5 0 0 90 0 0 0 90 0
"""
POINTS = [[[0, 0, 0], [2, 0, 0], [2, 1, 0]], [[1.5, 0, 0], [1.5, 2, 0], [1.5, 2, 1]]]


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "arm.bvh").write_bytes(text.encode())
        return read_bvh(tmp_path / "arm.bvh")

    return read_text


def test_joints_are_placed_by_their_channels(read):
    capture = read(ARM)
    (track,) = capture.tracks
    assert capture.fps == 120
    assert track.names == ("base", "upper arm", "upper arm_end")
    assert track.edges == ((0, 1), (1, 2))
    np.testing.assert_allclose(track.points, POINTS, atol=1e-12)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + ARM.replace("\n", "\r\n\r\n"),
        ARM.lower(),
        ARM.replace(".", ","),
        ARM.replace("\n  {", " {").replace("\n    {\n", " {"),
        ARM.replace(" 90 0 0 ", "\n90 0 0\n").replace("\n0 0 0 ", "\n0 0 0\n"),
        ARM.replace("upper arm", "motion joint"),
        ARM.replace("upper arm", "Offset"),
    ],
)
def test_other_spellings_give_the_same_points(read, text):
    np.testing.assert_allclose(read(text).tracks[0].points, POINTS, atol=1e-12)


@pytest.mark.parametrize(("slide", "expected"), [("5 0 0", 5), ("0 0 0", 2)])
def test_position_channels_replace_the_offset_unless_they_are_zeros(read, slide, expected):
    text = ARM.replace("3 Zrotation Xrotation Yrotation", "3 Xposition Yposition Zposition")
    text = text.partition("Frames")[0] + f"Frames: 1\nFrame Time: 1\n0 0 0 0 0 0 {slide}"
    assert read(text).tracks[0].points[0, 1, 0] == expected


def test_each_root_is_an_individual(read):
    skeleton = ARM.partition("MOTION")[0]
    text = skeleton + skeleton.replace("base", "other") + "MOTION\nFrames: 1\nFrame Time: 1\n"
    one, other = read(text + "0 " * 9 + "7 " + "0 " * 8).tracks
    assert (one.individual, other.individual) == ("base", "other")
    np.testing.assert_allclose(other.points - one.points, [[[7, 0, 0]] * 3])


def test_a_wrong_count_and_a_cut_frame_are_reported(read, caplog):
    assert len(read(ARM.replace("Frames: 2", "Frames: 9") + "1 2 3").tracks[0].points) == 2
    assert "cut short" in caplog.text
    assert "says 9 frames, but the file holds 2" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("MOTION", "", "no MOTION"),
        ("OFFSET 2 0 0", "OFFSET 2 0", "line 8: expected 3 numbers"),
        ("CHANNELS 3", "CHANNELS 4", "line 9: CHANNELS"),
        ("}\nMOTION", "MOTION", "never closed"),
        ("1.5", "x", "line 20: 'x' is not a number"),
        ("\n0 0 0 ", "\n0 0 ", "line 19: 8 values"),
        ("Frame Time: .008333\n", "", "Frame Time"),
        ("  JOINT upper", "JOINT j {\n" * 3000 + "JOINT upper", "more than 2000 joints"),
    ],
    ids=range(8),
)
def test_faults_are_named(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(ARM.replace(old, new))
