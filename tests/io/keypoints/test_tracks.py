import json
import pickle
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from cedtool.core.errors import InputError, UsageError
from cedtool.io.options import ReadOptions
from cedtool.io.registry import read_file
from tests import tracked_files as files

PARTS = ["nose", "ear", "back", "tail"]
POINTS = np.random.default_rng(0).uniform(10, 400, (30, 2, 4, 2)).round(2)
SCORED = np.insert(POINTS, 2, 0.9, axis=3)
PAIR = files.dlc_columns(PARTS, ["a", "b"])


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "take.csv").write_bytes(text.encode())
        return tmp_path / "take.csv"

    return write


def points_of(path, **options):
    return {track.individual: track for track in read_file(path, ReadOptions(**options)).points()}


def load(path, **options):
    return read_file(path, ReadOptions(**options)).recordings()


def test_every_layout_gives_the_same_two_animals(tmp_path):
    files.write_dlc_table(tmp_path / "1.h5", SCORED, PAIR)
    files.write_dlc_fixed(tmp_path / "2.h5", SCORED, PAIR)
    files.write_sleap(tmp_path / "3.h5", POINTS, PARTS, ["a", "b"])
    with h5py.File(tmp_path / "4.h5", "w") as file:
        file.update(tracks=POINTS, node_names=PARTS, track_names=["a", "b"])
        file["tracks"].attrs["dims"] = json.dumps(["frame", "track", "node", "xy"])
    texts = [files.dlc_text(SCORED, PAIR), files.sleap_text(POINTS, PARTS, ["a", "b"])]
    texts += [text.replace(",", ";").replace("\n", ";\r\n") for text in texts]
    texts.append(texts[2].replace(".", ","))
    for name in ("{animal}_{part}", "{part}_{animal}"):
        parts = [name.format(animal=animal, part=part) for animal in "ab" for part in PARTS]
        texts.append(files.dlc_text(SCORED, files.dlc_columns(parts)))
    for at, text in enumerate(texts):
        (tmp_path / f"{at}.csv").write_bytes(text.encode())
    for path in tmp_path.iterdir():
        found = points_of(path)
        assert list(found) == ["a", "b"], path
        assert found["b"].names == tuple(PARTS)
        np.testing.assert_array_equal(found["b"].points, POINTS[:, 1])
        assert [one.name for one in load(path)] == [f"{path.stem}:a", f"{path.stem}:b"]


@pytest.mark.parametrize(
    "parts",
    [
        ["left_ear", "left_head", "right_ear", "right_head"],
        ["thumb_tip", "thumb_base", "index_tip", "index_base"],
        ["spine_1", "spine_2", "tail_1", "tail_2"],
        ["nose_side", "tail_side", "nose_bottom", "tail_bottom"],
        ["Top-nose", "Top-tail", "SideL-nose", "SideL-tail"],
        ["nose_cam1", "tail_cam1", "nose_cam2", "tail_cam2"],
        ["nose_tip", "tail_tip", "nose_base", "tail_base"],
        ["nose", "spine_1", "spine_2", "tail_1", "tail_2"],
    ],
)
def test_one_animal_is_not_split_by_its_names(table, parts):
    values = np.ones((3, len(parts), 3))
    assert list(points_of(table(files.dlc_text(values, files.dlc_columns(parts))))) == [""]


def test_unsure_and_zeroed_points_are_missing(table):
    scored = SCORED.copy()
    scored[3, 0, 1, 2], scored[4, 0, 2] = 0.3, 0
    path = table(files.dlc_text(scored, PAIR))
    for least, missing in ((None, [[3, 1], [4, 2]]), (0, [[4, 2]])):
        points = points_of(path, min_confidence=least)["a"].points
        assert np.argwhere(np.isnan(points[..., 0])).tolist() == missing
    assert read_file(path, ReadOptions()).facts()["missing"] == {
        "a": round(2 / 120, 4),
        "b": 0,
    }
    with pytest.raises(InputError, match=r"no frame has usable tracking.*--min-confidence"):
        load(path, min_confidence=0.95)
    with pytest.raises(UsageError, match="from 0 to 1"):
        load(path, min_confidence=60)


def test_hidden_points_are_estimated_unless_the_longest_gap_is_given(table):
    scored = SCORED.copy()
    scored[10:20, 0, 1] = np.nan
    path = table(files.dlc_text(scored, PAIR))
    assert not np.isnan(load(path)[0].values).any()
    assert np.isnan(load(path, max_gap="0f")[0].values[10:20]).any(axis=1).all()


def test_sleap_scores_cut_points_but_unscored_ones_stay(tmp_path):
    scores = np.full(POINTS.shape[:3], np.nan)
    scores[7, 1, 2] = 0.2
    files.write_sleap(tmp_path / "a.h5", POINTS, PARTS, ["a", "b"], scores)
    track = points_of(tmp_path / "a.h5", min_confidence=0.5)["b"]
    assert np.argwhere(np.isnan(track.points[..., 0])).tolist() == [[7, 2]]
    assert track.edges == ((0, 1),)


def test_rows_are_placed_by_frame(table):
    path = table(files.dlc_text(SCORED[:3], PAIR, frames=[5, 2, 3]))
    (one,) = load(path, individual=["b"], parts=["nose"], features="positions")
    assert (one.name, one.columns) == ("take:b", ("nose_x", "nose_y"))
    np.testing.assert_array_equal(one.values[[5, 2, 3]], POINTS[:3, 1, 0])
    assert np.isnan(one.values[[0, 1, 4]]).all()


@pytest.mark.parametrize("mode", ["a", "w"])
def test_a_file_that_another_program_holds_is_not_called_damaged(tmp_path, mode):
    files.write_sleap(path := tmp_path / "a.h5", POINTS, PARTS, ["a", "b"])
    holder = f"import h5py; file = h5py.File({str(path)!r}, {mode!r}); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", holder], stdin=-1, stdout=-1) as other:
        other.stdout.readline()
        if mode == "a" and sys.platform != "win32":  # where a lock also stops readers
            assert list(points_of(path)) == ["a", "b"]
        else:
            with pytest.raises(InputError, match="another program has locked"):
                points_of(path)
        other.communicate(b"\n")


def test_columns_in_another_order(table):
    lines = files.dlc_text(SCORED, PAIR).splitlines()
    path = table("\n".join(",".join(line.split(",")[::-1]) for line in lines))
    (track,) = read_file(path, ReadOptions(individual=["b"])).points()
    np.testing.assert_array_equal(track.points, POINTS[:, 1, ::-1])


def test_untracked_animals_are_never_merged(table):
    apart = POINTS + np.array([0, 5000])[:, None, None]
    swapping = np.where(np.arange(30)[:, None, None, None] % 3, apart, apart[:, ::-1])
    found = points_of(table(files.sleap_text(swapping, PARTS, ["", ""])))
    np.testing.assert_allclose([found["0"].points, found["1"].points], apart.swapaxes(0, 1))
    with pytest.raises(InputError, match=r"occurs twice.*track them"):
        load(table(files.sleap_text(np.hstack([POINTS, POINTS]), PARTS, list("aabb"))))


def test_glimpses_and_points_of_no_animal_are_left_out_unless_asked_for(table, caplog):
    caplog.set_level("INFO")
    scored = SCORED[:, [0, 1, 1]]
    scored[1:, 1] = np.nan
    path = table(files.dlc_text(scored, files.dlc_columns(PARTS, ["a", "b", "single"])))
    assert [one.name for one in load(path)] == ["take:a"]
    assert "leaving out b" in caplog.text
    assert list(points_of(path, individual=["single", "b"])) == ["single", "b"]


def test_pickled_code_is_never_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    files.write_dlc_table(tmp_path / "a.h5", SCORED, PAIR, pickle.dumps([Touch()], 0))
    with pytest.raises(InputError, match="pickled objects"):
        load(tmp_path / "a.h5")
    assert not (tmp_path / "touched").exists()


def test_hdf5_cannot_point_elsewhere_or_claim_vast_sizes(tmp_path):
    files.write_sleap(tmp_path / "other.h5", POINTS, PARTS)
    with h5py.File(tmp_path / "link.h5", "w") as file:
        file.update(node_names=PARTS, tracks=h5py.ExternalLink(tmp_path / "other.h5", "tracks"))
    with h5py.File(tmp_path / "vast.h5", "w") as file:
        file["node_names"] = PARTS
        file.create_dataset("tracks", (2, 2, 4, 10**7), "f8", chunks=True)
    for name, message in (("link.h5", "not stored in it"), ("vast.h5", "claims more values")):
        with pytest.raises(InputError, match=message):
            load(tmp_path / name)


def test_a_column_of_notes_beside_deeplabcut_points_is_left_out(tmp_path):
    header = "scorer,a,a,a,notes\nbodyparts,nose,nose,nose,notes\ncoords,x,y,likelihood,notes\n"
    rows = "".join(f"{row},{row + 5},7,0.99,checked\n" for row in range(9))
    (tmp_path / "a.csv").write_text(header + rows)
    (track,) = read_file(tmp_path / "a.csv", ReadOptions()).points()
    assert track.points[:, 0].tolist() == [[row + 5, 7] for row in range(9)]
