import numpy as np
import pytest

from cedtool.core.errors import InputError
from cedtool.io.formats.c3d import read_c3d
from tests.tracked_files import DEC, INTEL, MIPS, c3d_bytes

POINTS = np.random.default_rng(0).uniform(-2000, 2000, (40, 3, 3)).round(1)
POINTS[5, 1] = np.nan
LABELS = ["HEAD", "LTOE", "RTOE"]


@pytest.fixture
def read(tmp_path):
    def read_bytes(data):
        (tmp_path / "a.c3d").write_bytes(data)
        return read_c3d(tmp_path / "a.c3d")

    return read_bytes


@pytest.mark.parametrize("processor", [INTEL, DEC, MIPS])
@pytest.mark.parametrize("scale", [0.1, -0.1])
@pytest.mark.parametrize("analog", [0, 7])
def test_every_processor_and_number_type(read, caplog, processor, scale, analog):
    capture = read(c3d_bytes(POINTS, LABELS, processor, scale, analog, first=101))
    assert (capture.fps, capture.start_s, capture.tracks[0].names) == (50, 2, tuple(LABELS))
    np.testing.assert_allclose(capture.tracks[0].points, POINTS, atol=1e-3)
    assert not caplog.text


def test_segment_transforms_stand_in_for_markers(read):
    extra = [("ROTATION", "USED", (3,)), ("ROTATION", "DATA_START", (3,))]
    extra += [("ROTATION", "LABELS", [f"{label}_4X4" for label in LABELS])]
    samples = np.zeros((40, 3, 17), "<f4")
    samples[..., 12:15], samples[5, 1, 16] = np.nan_to_num(POINTS, nan=1), -1
    (track,) = read(c3d_bytes(POINTS[:, :0], [], extra=extra) + samples.tobytes()).tracks
    assert track.names == tuple(LABELS)
    np.testing.assert_allclose(track.points, POINTS, atol=1e-3)


@pytest.mark.parametrize(
    "extra",
    [
        [],
        [("POINT", "LONG_FRAMES", 70000.0)],
        [("TRIAL", "ACTUAL_START_FIELD", (1, 0)), ("TRIAL", "ACTUAL_END_FIELD", (4464, 1))],
    ],
)
def test_more_frames_than_the_header_can_count(read, caplog, extra):
    capture = read(c3d_bytes(np.ones((70000, 1, 3)), ["A"], scale=1.0, extra=extra))
    assert len(capture.tracks[0].points) == 70000
    assert not caplog.text


def test_more_labels_than_one_parameter_holds(read):
    labels = [f"M{at}" for at in range(300)]
    assert read(c3d_bytes(np.ones((2, 300, 3)), labels)).tracks[0].names == tuple(labels)


def test_subjects_are_split_and_what_is_no_marker_is_left_out(read):
    labels = ["Ann_TOE", "Ann_TOE", "Bo:TOE", "Ann_Knee", "*5"]
    extra = [("SUBJECTS", "USES_PREFIXES", (1,)), ("SUBJECTS", "LABEL_PREFIXES", ["Ann_"])]
    extra += [("POINT", "ANGLES", ["Ann_Knee"])]
    tracks = read(c3d_bytes(np.ones((2, 5, 3)), labels, extra=extra)).tracks
    assert {t.individual: t.names for t in tracks} == {"Ann": ("TOE", "TOE#2"), "Bo": ("TOE",)}


def test_a_count_that_disagrees_is_reported(read, caplog):
    whole = c3d_bytes(POINTS, LABELS)
    assert len(read(whole[: 1024 + 48 * 10 + 5]).tracks[0].points) == 10
    assert "says 40 frames, but the file holds 10" in caplog.text
    assert len(read(c3d_bytes(POINTS, LABELS, stated=4)).tracks[0].points) == 40
    assert "says 4 frames, but the file holds 40" in caplog.text


def test_the_filling_of_the_last_block_is_not_taken_for_frames(read, caplog):
    assert len(read(c3d_bytes(POINTS, LABELS, stated=500)).tracks[0].points) == 40
    assert "says 500 frames, but the file holds 40" in caplog.text


def test_files_without_markers_or_header_are_refused(read):
    with pytest.raises(InputError, match="no markers"):
        read(c3d_bytes(POINTS[:, :0], [], analog=4))
    with pytest.raises(InputError, match="no C3D header"):
        read(b"time,x\n" * 200)
