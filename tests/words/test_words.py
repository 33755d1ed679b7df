import numpy as np
import pytest

from cedtool.signal import axes as axes_module
from cedtool.signal import table
from cedtool.signal.axes import damped_axes
from cedtool.signal.calibration import Reference, anchors_of
from cedtool.signal.clustering import fit_centres
from cedtool.signal.column_scales import fit_scaling
from cedtool.signal.context import described_at
from cedtool.signal.table import FeatureRows

UNITS = ["a"] * 3 + ["b"] * 3


def acted(actions, seed):
    """Six channels in which each action has its own posture and oscillation."""
    rng, time, bouts = np.random.default_rng(seed), np.arange(150)[:, None], []
    for action in actions:
        own = np.random.default_rng(100 + action)
        wave = np.sin(time * own.uniform(0.2, 0.6) + own.uniform(0, 6, 6)) * own.uniform(0, 1, 6)
        bouts.append(own.normal(size=6) + wave + rng.normal(0, 0.05, wave.shape))
    return np.vstack(bouts)


@pytest.mark.parametrize("piece", [1, 7, 100])
def test_levels_and_spreads_are_those_of_the_present_frames_around(piece, monkeypatch):
    monkeypatch.setattr(table, "FRAMES_PER_PIECE", piece)
    rng = np.random.default_rng(0)
    values = rng.normal(size=(60, 2))
    values[rng.random(60) < 0.1] = np.nan
    levels, spreads = described_at(FeatureRows.of(values), 5, np.arange(60), np.empty((2, 60, 2)))
    for frame in range(60):
        assert levels[frame] == pytest.approx(np.nanmean(values[max(frame - 2, 0) : frame + 3], 0))
        assert spreads[frame] == pytest.approx(np.nanstd(values[max(frame - 5, 0) : frame + 5], 0))


def test_columns_of_one_unit_share_a_scale():
    values = np.random.default_rng(0).normal(size=(2000, 6)) * [1, 1, 0.01, 500, 500, 500]
    offsets, scales = fit_scaling([FeatureRows.of(values)], UNITS, "group")
    assert ((values - offsets) / scales).std(axis=0) == pytest.approx(
        [1.22, 1.22, 0.012, 1, 1, 1], rel=0.05
    )


@pytest.mark.parametrize("shape", [(500, 20), (30, 200)])
def test_a_dominant_direction_is_damped(shape):
    rng = np.random.default_rng(0)
    points = rng.normal(size=shape) + 5 * rng.normal(size=(shape[0], 1))
    turned = (points @ damped_axes(points - points.mean(axis=0))).var(axis=0)
    before = np.linalg.svd(points - points.mean(axis=0), compute_uv=False) ** 2
    assert 1 < turned[0] / turned[1] < before[0] / before[1] / 5


@pytest.mark.parametrize("shape", [(500, 60), (50, 200)])
def test_the_main_axes_of_a_large_matrix_are_the_same(shape, monkeypatch):
    points = np.random.default_rng(0).normal(size=shape)
    usual = damped_axes(points)
    monkeypatch.setattr(axes_module, "_LARGE_MATRIX", 40)
    assert np.abs(damped_axes(points)) == pytest.approx(np.abs(usual), abs=1e-9)


def test_no_more_centres_than_distinct_points():
    points = np.repeat(np.eye(3), 20, axis=0)
    centres = fit_centres(points, 8, np.random.default_rng(0))
    assert sorted(centres.round(5).tolist()) == sorted(np.eye(3).tolist())


def like(values):
    return Reference(anchors_of(FeatureRows.of(values), 8), UNITS, 8)


@pytest.mark.parametrize("gains", [1000, [9.81] * 3 + [0.017] * 3, [1, 5, 0.2, 3, 40, 1]])
def test_calibration_undoes_another_sensor_although_the_content_differs(gains):
    reference, other = acted([0, 1, 2, 3, 4, 5], 0), acted([3, 6, 1, 0, 4], 1)
    undone = like(reference).calibrated(FeatureRows.of((other + 3) * gains))
    assert np.abs(undone[:] - other).mean() < 0.1


@pytest.mark.parametrize("actions", [[3, 6, 1, 0], [7]], ids=["same sensor", "short clip"])
def test_calibration_leaves_alone(actions):
    other = FeatureRows.of(acted(actions, 1))
    assert like(acted(range(6), 0)).calibrated(other) is other
