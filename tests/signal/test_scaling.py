import json

import numpy as np
import pytest

from cedtool.signal.axes import principal_axes
from cedtool.signal.scaling import Scaling
from cedtool.signal.stillness import movements_of, still_limit
from cedtool.signal.table import FeatureRows

UNITS = [""] * 6


def acted(actions, seed=0, frames=160):
    """Six channels in which each action has its own posture and oscillation."""
    rng, time, bouts = np.random.default_rng(seed), np.arange(frames)[:, None], []
    for action in actions:
        own = np.random.default_rng(100 + action)
        wave = np.sin(time * own.uniform(0.2, 0.6) + own.uniform(0, 6, 6)) * own.uniform(0, 1, 6)
        bouts.append(own.normal(size=6) + wave + rng.normal(0, 0.05, wave.shape))
    return np.vstack(bouts)


STUDY = [acted(range(8)), acted([3, 1, 5, 0, 2, 7], 1)]
FITTED = Scaling.fit(STUDY, UNITS)


def test_the_moving_time_has_unit_variance_on_axes_that_fall():
    variances = np.vstack([FITTED.apply(one).points for one in STUDY]).var(axis=0)
    assert variances.sum() == pytest.approx(1, rel=0.02) and (np.diff(variances) < 0).all()


def test_the_order_of_recordings_changes_nothing():
    assert Scaling.fit(STUDY[::-1], UNITS).as_plain() == FITTED.as_plain()


def test_idle_time_changes_nothing():
    idle = 4 + 0.005 * np.random.default_rng(0).normal(size=(8000, 6))
    again = Scaling.fit([np.vstack([one, idle]) for one in STUDY], UNITS)
    assert again.apply(STUDY[0]).points == pytest.approx(FITTED.apply(STUDY[0]).points, abs=1e-4)


@pytest.mark.parametrize("shape", [np.positive, np.exp, np.ones_like])
def test_a_column_without_structure_changes_nothing(shape):
    rng = np.random.default_rng(0)
    wider = [np.column_stack([one, shape(rng.normal(size=len(one)))]) for one in STUDY]
    points = Scaling.fit(wider, [*UNITS, ""]).apply(wider[1]).points
    assert np.array_equal(points, FITTED.apply(STUDY[1]).points)


def test_noise_that_stops_with_the_sensor_is_left_out():
    rng = np.random.default_rng(0)
    values = np.column_stack([STUDY[0], rng.normal(size=len(STUDY[0]))])
    values = np.vstack([values, 2 + 0.005 * rng.normal(size=(700, 7))])
    assert Scaling.fit([values], [*UNITS, ""]).used.tolist() == list(range(6))


def test_noise_that_swells_and_fades_is_kept():
    values = STUDY[0].copy()
    values[:, 2] = np.random.default_rng(0).normal(size=len(values))
    values[400:800, 2] *= 4
    assert len(Scaling.fit([values], UNITS).used) == 6


def test_another_sensor_is_undone_unless_told_not_to():
    other, true = STUDY[1] * [2, 0.5, 1, 3, 1.5, 1] + 1, FITTED.apply(STUDY[1]).points
    assert np.abs(FITTED.apply(other).points - true).mean() < 0.03
    assert np.abs(FITTED.apply(other, calibrates=False).points - true).mean() > 0.3


@pytest.mark.parametrize("frames", [500, 3000])
def test_exercises_in_files_of_their_own_stay_apart(frames):
    files = [acted([action], frames=frames) for action in range(8)]
    scaling = Scaling.fit(files, UNITS)
    for one in files:
        assert np.array_equal(scaling.apply(one).points, scaling.apply(one, False).points)


def test_a_stretch_gets_alone_what_it_gets_within_its_recording():
    whole = FITTED.apply(STUDY[0]).points
    for start, end in [(0, 300), (200, 1100), (700, 1280)]:
        assert FITTED.apply(STUDY[0][start:end]).points == pytest.approx(whole[start:end], abs=1e-6)


def test_gaps_are_bridged_alike_in_any_piece_and_error_codes_are_gaps():
    values = STUDY[0].copy()
    values[100:140, 1], values[500, 2], values[700:720, :4] = np.nan, -99999, np.nan
    table = FeatureRows.repaired(values, np.arange(6), np.zeros(6), 8)
    assert np.flatnonzero(~table.present).tolist() == list(range(700, 720))
    assert table[110:120][:, 1] == pytest.approx(np.linspace(*values[[99, 140], 1], 42)[11:21])
    assert table[np.array([500])][0, 2] == pytest.approx(values[[499, 501], 2].mean())


@pytest.mark.parametrize(
    "values", [STUDY[0], STUDY[0][:9], np.ones((50, 6)), np.full((9, 6), np.nan), np.ones((0, 6))]
)
def test_a_scaling_survives_json(values):
    scaling = Scaling.fit([values], UNITS)
    again = Scaling.from_plain(json.loads(json.dumps(scaling.as_plain(), allow_nan=False)))
    assert np.array_equal(again.apply(STUDY[1]).points, scaling.apply(STUDY[1]).points)
    with pytest.raises(ValueError, match="centre"):
        Scaling.from_plain(scaling.as_plain() | {"centre": [0.0] * 7})


@pytest.mark.parametrize("window", [2, 7, 8, 100])
def test_movements_are_the_variances_of_windows(window):
    points = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
    size = min(window, 40)
    starts = (np.arange(40) - size // 2).clip(0, 40 - size)
    plain = [points[start : start + size].var(axis=0).sum() for start in starts]
    assert movements_of(points, window) == pytest.approx(plain, rel=1e-4)


def test_what_is_still_does_not_depend_on_how_much_is():
    rest = 0.01 * np.random.default_rng(0).normal(size=(40_000, 6))
    points = np.vstack([STUDY[0], rest]).astype(np.float32)
    limits = [still_limit(movements_of(points[:end], 16)) for end in (1400, None)]
    assert limits[0] == pytest.approx(limits[1], rel=0.02)
    idle = (movements := movements_of(points, 16)) <= still_limit(movements)
    assert not idle[:1280].any() and idle[1290:].all()


@pytest.mark.parametrize("shape", [(50, 5), (5, 50)])
def test_principal_axes_are_the_singular_vectors(shape):
    rows = np.random.default_rng(0).normal(size=shape)
    variances, axes = principal_axes(rows, 3)
    _, singular, vectors = np.linalg.svd(rows)
    assert variances == pytest.approx(singular[:3] ** 2 / len(rows))
    assert np.abs(vectors[:3] @ axes) == pytest.approx(np.eye(3), abs=1e-9)
