"""All individuals of a tracking file as one recording."""

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.core.errors import InputError
from cedtool.io.inputs import load_inputs
from cedtool.io.results import clocks_of
from cedtool.report.footage import Sources
from tests import tracked_files as files

PARTS = ["nose", "ear", "tail"]
MEETINGS = [100, 300, 500, 700]


def animals(count=2, seed=0):
    """Frames x animals x parts x 2. The first two meet for 40 frames at each of `MEETINGS`."""
    rng = np.random.default_rng(seed)
    places = np.tile(300.0 * np.arange(1, count + 1)[:, None], (900, 1, 2))
    for start in MEETINGS:
        places[start : start + 40, 0] += 280
    body = np.array([[0, 20], [8, 10], [0, -20]])
    return (places[:, :, None] + body + rng.normal(size=(900, count, 3, 2))).round(2)


@pytest.fixture
def tracked(tmp_path):
    def write(name, points):
        files.write_sleap(tmp_path / name, points, PARTS, list("abcd"[: points.shape[1]]))
        return tmp_path / name

    return write


def labels(recording):
    starts = np.array(MEETINGS)
    return pd.DataFrame(
        {"recording": recording, "label": "meet", "start_frame": starts, "end_frame": starts + 40}
    )


def test_the_default_gives_way_to_options(tracked):
    path = tracked("pair.h5", animals())

    def names(together=True, **options):
        return [one.name for one in load_inputs(path, options, groups_together=together)]

    assert names() == names(False, features="between") == ["pair"]
    assert names(False) == names(features="pose") == ["pair:a", "pair:b"]
    assert names(individual="b") == ["pair:b"]
    (group,) = load_inputs(path, {}, groups_together=True)
    assert group.origin.options == {"features": "between"}


def test_neither_the_order_nor_the_format_matters(tracked, tmp_path):
    points = animals()
    columns = files.dlc_columns(PARTS, ["x", "y"])
    (tmp_path / "b.csv").write_text(files.dlc_text(np.insert(points[:, ::-1], 2, 1, 3), columns))
    one, other = api.extract([tracked("a.h5", points), tmp_path / "b.csv"], features="between")
    np.testing.assert_allclose(one.values, other.values, atol=1e-9)


def test_subjects_of_motion_capture(tmp_path):
    points = np.insert(animals(), 2, 50, axis=3).reshape(900, -1, 3)
    names = [f"{subject}:{part}" for subject in ("Ann", "Bo") for part in PARTS]
    (tmp_path / "duet.c3d").write_bytes(files.c3d_bytes(points, names))
    (group,) = load_inputs(tmp_path / "duet.c3d", {}, groups_together=True)
    distance = group.values[:, group.columns.index("distance_low")]
    assert group.name == "duet"
    assert distance[100:140].max() < distance[150:290].min()


def test_groups_of_any_size_go_together_but_not_with_one_alone(tracked):
    one, two, three = (tracked(f"{count}.h5", animals(count)) for count in (1, 2, 3))
    pair, trio = load_inputs([two, three], {}, groups_together=True)
    assert pair.columns == trio.columns
    with pytest.raises(InputError, match=r"2.h5 holds a group.*1.h5 holds one.*--features pose"):
        load_inputs([one, two], {}, groups_together=True)
    with pytest.raises(InputError, match=r"1.h5.*two or more individuals"):
        api.extract(one, features="between")


@pytest.mark.parametrize("recording", ["pair", "pair:a", ["pair:a", "pair:b"] * 2])
def test_a_model_of_a_group_reads_new_files_as_groups(tracked, recording):
    model = api.train(tracked("pair.h5", animals()), labels=labels(recording), fps=30)
    assert model.training["parameters"]["features"] == "between"
    found = api.discover_ed(tracked("new.h5", animals(seed=1)), model=model, fps=30)
    assert set(found["recording"]) == {"new"}
    np.testing.assert_allclose(sorted(found["start_frame"]), MEETINGS, atol=10)


def test_a_model_of_individuals_still_reads_them_apart(tracked):
    path = tracked("pair.h5", animals())
    model = api.train(path, labels=labels("pair:a"), features="pose", fps=30)
    found = api.discover_ed(path, model=model, fps=30, top=8)
    assert "pair:a" in set(found["recording"]) <= {"pair:a", "pair:b"}


def test_exclusion_and_playback(tracked):
    path, options = tracked("pair.h5", animals()), {"features": "between", "min_length": "20f"}
    found = api.discover_ced(path, exclude=labels("pair:b")[:2], fps=30, **options)
    for start in MEETINGS[:2]:
        assert not ((found["start_frame"] < start + 40) & (found["end_frame"] > start)).any()
    (view,) = Sources(found, clocks_of(found), None, {}).footage("pair").views
    np.testing.assert_allclose(view.points[..., 0], animals()[..., 0].reshape(900, 6))
    assert [body.bones for body in view.bodies] == [((0, 1),)] * 2
