import numpy as np
import pytest

from cedtool.core.errors import InputError
from cedtool.io.formats.trc import read_trc
from tests.tracked_files import trc_text

POINTS = np.random.default_rng(0).uniform(-900, 900, (4, 3, 3)).round(2)
POINTS[1, 0] = POINTS[2, 2] = np.nan
LABELS = ["R.Hip", "L Knee", "Toe"]
TEXT = trc_text(POINTS, LABELS)


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "a.trc").write_bytes(text.encode())
        return read_trc(tmp_path / "a.trc")

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TEXT.replace("\t", ","),
        TEXT.replace("\t", ";").replace(".", ","),
        TEXT.replace("\n", "\r\r\n"),
        TEXT.replace("\n", "\t\n"),
        TEXT.replace("\t\t\t\n", "\n"),
        TEXT.replace("Hip\t\t", "Hip").replace("Knee\t\t", "Knee"),
        TEXT.upper(),
    ],
    ids=range(8),
)
def test_layouts(read, caplog, text):
    capture = read(text)
    assert capture.fps == 50
    np.testing.assert_array_equal(capture.tracks[0].points, POINTS)
    assert not caplog.text


def test_rows_are_placed_by_frame(read):
    capture = read(trc_text(POINTS, LABELS, frames=[101, 102, 107, 103]))
    assert capture.start_s == 2
    assert capture.tracks[0].frames.tolist() == [0, 1, 2, 6]
    np.testing.assert_array_equal(capture.tracks[0].points, POINTS[[0, 1, 3, 2]])
    with pytest.raises(InputError, match="frame 2 occurs twice"):
        read(trc_text(POINTS, LABELS, frames=[1, 2, 2, 3]))


def test_a_count_that_disagrees_is_reported(read, caplog):
    read(trc_text(POINTS, LABELS, stated=652))
    assert "says 652 frames, but the file holds 4" in caplog.text
