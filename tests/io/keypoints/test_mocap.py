import csv
import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cedtool.core.errors import InputError, UsageError
from cedtool.features.point_pose import steady_links
from cedtool.io.options import ReadOptions
from cedtool.io.registry import read_file
from tests.tracked_files import c3d_bytes, moved, trc_text


@pytest.fixture(scope="module")
def actor(samples):
    """The sample's skeleton as text, and its channels: the place, then ZXY angles."""
    skeleton, motion = (samples / "actor1.bvh").read_text().split("MOTION\n")
    return skeleton, np.loadtxt(motion.splitlines()[2::3])


@pytest.fixture(scope="module")
def figure(samples):
    return read_file(samples / "actor1.bvh", ReadOptions()).figures()[0]


@pytest.fixture
def load(tmp_path):
    def load_file(kind, contents, **options):
        path = tmp_path / f"take.{kind}"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_file(path, ReadOptions(**options)).recordings()

    return load_file


def bvh_text(skeleton, channels):
    rows = "\n".join(" ".join(map(str, row)) for row in channels)
    return f"{skeleton}MOTION\nFrames: {len(channels)}\nFrame Time: 0.12\n{rows}\n"


def restyled(actor, order="ZXY", size=1.0, heading=0.0, place=0.0, axes=None):
    """The same motion. `axes` turns the world and every joint's own axes, as a Z-up export does."""
    skeleton, channels = actor
    axes = axes or Rotation.identity()
    facing = Rotation.from_rotvec(np.multiply.outer(np.radians(heading), (0, 1, 0)))
    blocks = [axes.apply(size * facing.apply(channels[:, :3])) + place]
    for start in range(3, channels.shape[1], 3):
        turn = Rotation.from_euler("ZXY", channels[:, start : start + 3], degrees=True)
        turn = axes * (facing * turn if start == 3 else turn) * axes.inv()
        blocks.append(turn.as_euler(order, degrees=True))

    def offset(match):
        return " ".join(map(str, axes.apply(size * np.array(match[0].split(), float))))

    skeleton = re.sub(r"(?<=OFFSET ).*", offset, skeleton)
    rotations = " ".join(f"{axis}rotation" for axis in order)
    return bvh_text(skeleton.replace("Zrotation Xrotation Yrotation", rotations), np.hstack(blocks))


@pytest.mark.parametrize(
    "style",
    [
        {"order": "XYZ"},
        {"order": "YZX", "heading": 180},
        {"size": 0.01},
        {"place": 4000, "heading": -77},
        {"axes": Rotation.from_euler("x", 90, degrees=True), "heading": 45},
        {"axes": Rotation.from_euler("z", 90, degrees=True)},
    ],
)
def test_a_skeletons_features_depend_on_the_motion_alone(load, actor, style):
    (plain,), (other,) = load("bvh", bvh_text(*actor)), load("bvh", restyled(actor, **style))
    assert plain.columns == other.columns
    assert plain.values.std(axis=0).max() > 0.1
    np.testing.assert_allclose(other.values, plain.values, atol=1e-9)


def test_features_do_not_jump_when_an_angle_wraps(load, actor):
    still = (actor[0], np.repeat(actor[1][:1], 200, axis=0))
    (spin,) = load("bvh", restyled(still, heading=np.linspace(0, 720, 200)))
    assert np.abs(np.diff(spin.values, axis=0)).max() < 0.01


def test_a_root_that_stays_behind_gives_nothing_away(load, actor):
    skeleton = actor[0].replace("ROOT", "ROOT floor\n{\nOFFSET 9 0 9\nJOINT") + "}\n"
    (plain,), (other,) = load("bvh", bvh_text(*actor)), load("bvh", bvh_text(skeleton, actor[1]))
    np.testing.assert_allclose(other.values, plain.values, atol=1e-9)


def test_directions_are_the_bodys_own(samples):
    (take,) = read_file(samples / "actor2.bvh", ReadOptions()).recordings()
    rest = dict(zip(take.columns, take.values[0], strict=True))
    assert rest["left_shoulder_left"] > 0.15 > -0.15 > rest["right_shoulder_left"]
    assert rest["vertical_up"] > 0.45
    assert take.values[32:225, take.columns.index("left_knee_front")].max() > 0.3  # a squat


def test_a_skeleton_without_named_sides_is_treated_as_markers(load, actor):
    unsided = (actor[0].replace("left", "a").replace("right", "b"), actor[1])
    (plain,) = load("bvh", restyled(unsided))
    (other,) = load("bvh", restyled(unsided, "XYZ", 3.0, 100, 50))
    np.testing.assert_allclose(other.values, plain.values, atol=1e-9)


def test_parts_and_features(load, actor):
    (legs,) = load("bvh", bvh_text(*actor), parts=["*KNEE*", "!*_end"])
    assert {column.rsplit("_", 1)[0] for column in legs.columns} == {"left_knee", "right_knee"}
    (raw,) = load("bvh", bvh_text(*actor), parts=["hips"], features="positions")
    np.testing.assert_array_equal(raw.values, actor[1][:, :3])
    with pytest.raises(InputError, match="--parts wing matches none of hips, spine"):
        load("bvh", bvh_text(*actor), parts=["wing"])
    with pytest.raises(UsageError, match="pose or positions"):
        load("bvh", bvh_text(*actor), features="aus")


def test_markers_give_the_same_features_in_any_format_order_and_place(load, figure):
    points, names = figure.points[::4], list(figure.names)
    (trc,) = load("trc", trc_text(points, names))
    (c3d,) = load("c3d", c3d_bytes(moved(points)[:, ::-1], [f"Ann:{n}" for n in names[::-1]]))
    assert (trc.name, trc.columns) == (c3d.name, c3d.columns)
    np.testing.assert_allclose(c3d.values, trc.values, atol=1e-4)


def test_subjects_are_recordings_and_props_are_left_out(load, figure):
    box = figure.points[:1, :4] + np.arange(100)[:, None, None]
    points = np.concatenate([figure.points[:100], figure.points[400:500], box], axis=1)
    labels = [f"{who}:{name}" for who in ("Ann", "Bo", "box") for name in figure.names]
    data = c3d_bytes(points, labels[: points.shape[1]])
    ann, bo = load("c3d", data)
    assert (ann.name, bo.name, ann.columns) == ("take:Ann", "take:Bo", bo.columns)
    assert bo.origin.options == {"individual": ["Bo"]}
    assert [one.name for one in load("c3d", data, individual=["BOX"])] == ["take:box"]
    with pytest.raises(InputError, match="It has Ann, Bo, box"):
        load("c3d", data, individual=["Cy"])


def test_a_stray_frame_number_is_refused(load, figure):
    with pytest.raises(InputError, match="stray frame number"):
        load("trc", trc_text(figure.points[:3], figure.names, frames=[1, 2, 10**9]))


def test_figures_for_drawing(tmp_path, figure):
    assert (figure.up, len(figure.bones)) == ((1, 1), 14)
    (tmp_path / "a.trc").write_text(trc_text(figure.points[..., [2, 0, 1]], figure.names))
    (markers,) = read_file(tmp_path / "a.trc", ReadOptions()).figures()
    assert markers.up == (2, 1)
    bones = steady_links(markers.points)
    assert len({*map(frozenset, bones)} & {*map(frozenset, figure.bones)}) >= 12


def test_public_files_have_their_published_counts_and_give_features(shared):
    formats = ("amc", "bvh", "c3d", "trc", "dlc", "sleap", "openface")
    rows = csv.DictReader((shared / "real" / "facts.csv").read_text().splitlines())
    rows = [row for row in rows if row["kind"] in formats and row["frames"]]
    assert len(rows) > 30
    for row in rows:
        path, kind = shared / "real" / row["path"], row["kind"]
        options = {"fps": 120} if kind == "amc" else {}
        contents = read_file(path, ReadOptions(**options))
        facts = contents.facts()
        assert (contents.format, facts["frames"]) == (kind, int(row["frames"]))
        assert facts["fps"] == (pytest.approx(float(row["fps"]), 1e-3) if row["fps"] else None)
        for recording in contents.recordings():
            missing = np.isnan(recording.values)
            assert missing[:, ~missing.all(axis=0)].any(axis=1).mean() < 0.65, path
