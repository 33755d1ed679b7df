import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.stats import ortho_group

from cedtool.features.between import group_features
from cedtool.features.identities import completed

NAMES = ["q", "b", "z"]
ROD = np.array([[1.0, 0], [0, 0], [-1, 0]])  # q is its front


def wandering(count=2, parts=3, axes=2, frames=400):
    """Individuals x frames x parts x axes, with a fifth of the points hidden."""
    rng = np.random.default_rng(count)
    places = gaussian_filter1d(rng.normal(size=(count, frames, 1, axes)), 15, axis=1)
    poses = gaussian_filter1d(rng.normal(size=(count, frames, parts, axes)), 10, axis=1)
    points = 60 * places + 4 * poses
    points[rng.random(points.shape[:3]) < 0.2] = np.nan
    return points


def table(individuals, names=NAMES):
    features = group_features(list(individuals), names, 30)
    assert len(features.units) == len(set(features.columns)) == features.values.shape[1]
    return dict(zip(features.columns, features.values.T, strict=True))


@pytest.mark.parametrize(("count", "parts", "axes"), [(2, 3, 2), (3, 3, 3), (2, 1, 2), (5, 1, 3)])
def test_identities_and_camera_do_not_matter(count, parts, axes):
    points, rng = wandering(count, parts, axes), np.random.default_rng(0)
    plain = group_features(list(points), NAMES[:parts], 30).values
    assert np.isfinite(plain[10:-10]).all()
    assert plain[10:-10].std(axis=0).min() > 1e-3
    for frame in range(points.shape[1]):
        points[:, frame] = points[rng.permutation(count), frame]
    moved = 37 * points @ ortho_group.rvs(axes, random_state=1) + rng.normal(size=axes) * 500
    changed = group_features(list(moved), NAMES[:parts], 30).values
    np.testing.assert_allclose(changed, plain, atol=1e-6)


def test_the_order_of_the_parts_does_not_matter():
    points = wandering()
    one, other = table(points), table(points[:, :, ::-1], NAMES[::-1])
    assert list(one) == list(other)
    np.testing.assert_allclose(list(one.values()), list(other.values()), atol=1e-9)


def test_one_walks_up_to_the_back_of_another():
    walker = ROD + np.linspace([-40, 0], [-3, 0], 60)[:, None]
    found = table([walker, np.tile(ROD, (60, 1, 1))])
    size = 2 * np.sqrt(2 / 3)
    assert found["distance_low"][-1] == pytest.approx(np.log(3 / size + 0.25))
    assert found["gap_high"][-1] == pytest.approx(np.log(1 / size + 0.25))
    assert found["q.gap_low"][-1] == found["z.gap_low"][-1] == found["gap_low"][-1]
    assert found["q.facing_high"] == pytest.approx(1 / size)
    assert found["q.facing_low"] == pytest.approx(-1 / size)
    assert found["alignment_low"] == pytest.approx(1)
    assert (found["bearing_high"] > 0.95).all()
    assert (found["approach_high"] > 3).all()
    assert found["approach_low"] == pytest.approx(0)
    assert found["speed_low"] == pytest.approx(np.log(0.05))


def test_a_long_absence_leaves_only_the_measures_of_the_other():
    points = np.tile(ROD, (2, 400, 1, 1)) + np.array([[0, 0], [0, 9]])[:, None, None]
    points[1, 20:50] = points[1, 100:300] = points[0, 200:299] = np.nan
    found = table(points)
    assert np.flatnonzero(np.isnan(found["distance_low"])).tolist() == list(range(100, 300))
    assert np.flatnonzero(np.isnan(found["speed_high"])).tolist() == list(range(200, 299))
    assert np.isnan(found["alignment_low"][100:300]).all()


def test_a_rare_part_keeps_its_columns_and_spoils_no_other():
    points = wandering()
    points[:, 10:, 2] = np.nan
    features = group_features(list(points), NAMES, 30)
    assert features.rare == ("z",)
    empty = np.isnan(features.values).all(axis=0)
    assert empty.tolist() == [name.startswith("z.") for name in features.columns]
    assert np.isnan(group_features(list(points * np.nan), NAMES, 30).values).all()


def test_the_chunks_leave_no_seam(monkeypatch):
    whole = group_features(list(wandering()), NAMES, 30).values
    monkeypatch.setattr("cedtool.features.between._CHUNK", 70)
    np.testing.assert_allclose(group_features(list(wandering()), NAMES, 30).values, whole)


def test_a_hidden_part_goes_where_the_body_goes():
    body = ROD + 20 * np.sin(np.arange(50) / 5)[:, None, None]
    gappy = body.copy()
    gappy[5:45, 0] = np.nan
    np.testing.assert_allclose(completed(gappy), body, atol=1e-9)
