import io

import cv2
import numpy as np
import pytest

from cedtool.core.errors import InputError
from cedtool.features.scene import Scene
from cedtool.motifs.inputs.video import count_topics
from cedtool.motifs.scene_pictures import animate_motif, draw_motif
from tests.rendered_video import (
    PATHS,
    crossing_paths,
    texture,
    with_balls,
    write_uneven_video,
    write_video,
)


@pytest.fixture(scope="module")
def crossing(tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "crossing.mp4"
    trips = crossing_paths(path, 120)
    scene, (recording,) = count_topics([path])
    return path, trips, scene, recording.values


def one_trip(path, start, end, background=None, size=(160, 120)):
    background = texture(*size) if background is None else background
    places = np.linspace(start, end, 60)
    return write_video(path, (with_balls(background, [place]) for place in places), 10)


def test_counts_are_whole_and_zero_while_nothing_moves(crossing):
    _, trips, scene, counts = crossing
    assert counts.shape == (120, len(scene.names))
    assert np.array_equal(counts, np.rint(counts))
    since = np.arange(120)[:, None] - [start_s for _, start_s, _ in trips]
    assert counts[((since > 0) & (since < 5)).any(axis=1)].any(axis=1).all()
    assert not counts[((since < -2) | (since > 7.5)).all(axis=1)].any()


def test_a_break_in_filming_is_missing(crossing, tmp_path):
    images = [with_balls(texture(160, 120), [(x, 0.5)]) for x in np.linspace(0.1, 0.9, 60)]
    path = write_uneven_video(tmp_path / "a.avi", images, [*range(30), *range(80, 110)], 10)
    (recording,) = count_topics([path], scene=crossing[2])[1]
    assert np.flatnonzero(np.isnan(recording.values[:, 0])).tolist() == [3, 4, 5, 6, 7]


def test_a_stored_scene_gives_the_same_counts(crossing):
    path, _, scene, counts = crossing
    np.savez(stored := io.BytesIO(), **scene.arrays())
    stored.seek(0)
    again = Scene.from_arrays(np.load(stored, allow_pickle=False), "model")
    assert np.array_equal(count_topics([path], scene=again)[1][0].values, counts)


def test_the_seed_decides_the_topics(tmp_path):
    path = tmp_path / "short.mp4"
    crossing_paths(path, 30)
    first, again, other = (count_topics([path], topics=9, seed=seed)[0] for seed in (1, 1, 2))
    assert len(first.topics) == 9
    assert np.array_equal(first.topics, again.topics)
    assert not np.array_equal(first.topics, other.topics)


@pytest.mark.parametrize(
    "change",
    [
        {"version": 2},
        {"words": np.array([10**9])},
        {"topics": np.array("text")},
        {"grid": np.array([10**6, 10**6])},
        {"scale": np.array(np.nan)},
        {"background": np.zeros(3, np.uint8)},
    ],
)
def test_a_damaged_or_newer_scene_is_refused(crossing, change):
    with pytest.raises(InputError, match=r"model: .*(damaged|Upgrade)"):
        Scene.from_arrays(crossing[2].arrays() | change, "model")


def test_new_motion_counts_as_other_at_any_size(tmp_path, crossing, caplog):
    usual = one_trip(tmp_path / "usual.mp4", *PATHS["east"], size=(320, 240))
    wrong_way = one_trip(tmp_path / "wrong.mp4", *PATHS["east"][::-1])
    recordings = count_topics([usual, wrong_way], scene=crossing[2])[1]
    shares = [one.values[:, -1].sum() / one.values.sum() for one in recordings]
    assert shares[0] < 0.15
    assert shares[1] > 0.6
    assert not caplog.records


def test_another_view_is_refused(tmp_path, crossing):
    elsewhere = one_trip(tmp_path / "a.mp4", (0.9, 0.1), (0.1, 0.2), texture(160, 120, seed=5))
    with pytest.raises(InputError, match="another scene"):
        count_topics([elsewhere], scene=crossing[2])
    with pytest.raises(InputError, match="another shape"):
        count_topics(
            [one_trip(tmp_path / "b.mp4", *PATHS["east"], size=(160, 90))], scene=crossing[2]
        )


def test_a_panning_camera_and_a_still_scene_are_explained(tmp_path):
    wide = np.hstack([texture(160, 120, seed, 0, 255) for seed in (0, 1)])
    pan = write_video(tmp_path / "pan.mp4", (wide[:, x : x + 160] for x in range(100)), 10)
    with pytest.raises(InputError, match="fixed camera"):
        count_topics([pan])
    with pytest.raises(InputError, match="nothing moves"):
        count_topics([write_video(tmp_path / "still.mp4", 50 * [wide], 10)])


def test_a_trembling_camera_is_steadied(tmp_path):
    random, background = np.random.default_rng(0), texture(160, 120, 0, 0, 255)
    images = [
        np.roll(with_balls(background, [place]), random.integers(-1, 2, 2), (0, 1))
        for place in 3 * list(np.linspace(*PATHS["east"], 40))
    ]
    scene, (recording,) = count_topics([write_video(tmp_path / "a.mp4", images, 10)])
    by_row = scene.project(recording.values)[0].sum(axis=(0, 2))
    assert by_row[len(by_row) // 3 : -len(by_row) // 3].sum() > 0.85 * by_row.sum()


def test_pictures_run_from_violet_to_red_along_the_path(tmp_path, crossing):
    scene = crossing[2]
    counts = count_topics([one_trip(tmp_path / "a.mp4", *PATHS["east"])], scene=scene)[1][0].values
    motif = counts / counts.sum()
    still = cv2.imdecode(np.frombuffer(draw_motif(scene, motif), np.uint8), cv2.IMREAD_COLOR)
    width, height = scene.size
    hue, saturation, _ = cv2.split(cv2.cvtColor(still[:height], cv2.COLOR_BGR2HSV))
    rows, columns = np.nonzero(saturation > 130)
    assert np.quantile(abs(rows / height - 0.5), 0.98) < 0.15
    assert np.median(2.0 * hue[rows, columns][columns < 0.2 * width]) > 220
    assert np.median(2.0 * hue[rows, columns][columns > 0.8 * width]) < 60

    _, animation = cv2.imdecodeanimation(np.frombuffer(animate_motif(scene, motif), np.uint8))
    assert len(animation.frames) == len(motif)
    tinted = [np.ptp(frame[:height, :, :3], axis=2) > 80 for frame in animation.frames]
    assert (np.diff([np.nonzero(each)[1].mean() for each in tinted]) > 0).all()
