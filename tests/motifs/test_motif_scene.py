"""From a rendered junction to motifs, with default settings."""

import numpy as np
import pytest

from cedtool.api import motifs_fit
from tests.rendered_video import PATHS, crossing_paths


def path_of(scene, probabilities):
    """The path along which a motif travels, from where its first and last thirds lie."""
    mass = scene.project(probabilities)[0]
    reached = np.cumsum(mass.sum(axis=(1, 2))) - mass.sum(axis=(1, 2)) / 2
    rows, columns = np.indices(mass.shape[1:])
    places = np.stack([columns / scene.grid[0], rows / scene.grid[1]], axis=-1)
    ends = [
        np.tensordot(part, places) / part.sum()
        for part in (mass[reached < 1 / 3].sum(axis=0), mass[reached > 2 / 3].sum(axis=0))
    ]
    for name, (start, end) in PATHS.items():
        thirds = np.array([[5, 1], [1, 5]]) @ [start, end] / 6
        if np.abs(ends - thirds).max() < 0.15:
            return name
    return None


def check_each_path_is_one_motif(fitted, trips):
    model, occurrences = fitted.model, fitted.occurrences
    shares = occurrences.groupby("motif")["observations"].sum() / occurrences["observations"].sum()
    scene = model.vocabulary.scene
    paths = {}
    for motif in shares.index[shares > 0.03]:
        table = fitted.motifs[fitted.motifs["motif"] == motif]
        by_lag = table.pivot(index="lag", columns="word", values="probability")
        paths[motif] = path_of(scene, by_lag.reindex(columns=scene.names).fillna(0).to_numpy())
    assert sorted(map(str, paths.values())) == sorted(PATHS)
    for name, start_s, _ in trips:
        starts_s = occurrences["start_s"][occurrences["motif"].map(paths) == name]
        assert (starts_s - start_s).abs().min() < 2.5


@pytest.mark.parametrize(("speeds", "max_speed"), [((1, 1), 1), ((0.7, 1.4), 1.5)])
def test_each_path_is_one_motif(tmp_path, speeds, max_speed):
    trips = crossing_paths(tmp_path / "junction.mp4", 120, seed=1, speeds=speeds)
    fitted = motifs_fit(tmp_path / "junction.mp4", length="10s", max_speed=max_speed)
    check_each_path_is_one_motif(fitted, trips)
    matches = fitted.matches
    assert matches["end_frame"].tolist() == pytest.approx((10 * matches["end_s"]).tolist())
