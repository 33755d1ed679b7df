import csv
from contextlib import contextmanager
from itertools import chain

import cv2
import numpy as np
import pytest

from cedtool.api import discover_ced
from cedtool.core import progress
from cedtool.core.errors import InputError, UsageError
from cedtool.io.inputs import load_recordings
from cedtool.io.options import ReadOptions
from cedtool.io.registry import read_file
from tests.rendered_video import texture, with_balls, write_uneven_video, write_video

ACTIONS = {
    "clockwise": lambda turn: (np.cos(turn), np.sin(turn)),
    "anticlockwise": lambda turn: (np.cos(turn), -np.sin(turn)),
    "sideways": lambda turn: (np.sin(turn), 0),
    "nodding": lambda turn: (0, np.sin(turn)),
}


def acting(action, size=(160, 120), fps=25, place=(0.5, 0.5), scale=1.0, seconds=2):
    background = texture(*size)
    for frame in range(seconds * fps):
        offset = 0.12 * scale * np.array(ACTIONS[action](2 * np.pi * frame / fps))
        yield with_balls(background, [place + offset * (size[1] / size[0], 1)], 0.08 * scale)


def recording(path, images, fps=25, **options):
    (only,) = read_file(write_video(path, images, fps), ReadOptions(**options)).recordings()
    return only


def by_direction(video, prefix="motion_r"):
    kept = [name.startswith(prefix) for name in video.columns]
    sums = (video.values[:, kept] ** 2).reshape(len(video.values), -1, 4).sum(axis=1)
    return dict(zip(("right", "down", "left", "up"), sums.mean(axis=0), strict=True))


def summaries(folder, **filming):
    fps = filming.get("fps", 25)
    videos = [recording(folder / "a.mp4", acting(name, **filming), fps) for name in ACTIONS]
    return np.array([video.values.mean(axis=0) for video in videos])


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    return summaries(tmp_path_factory.mktemp("usual"))


@pytest.mark.parametrize(
    "otherwise",
    [
        {"size": (640, 360)},
        {"size": (97, 131), "fps": 15},
        {"fps": 60},
        {"place": (0.25, 0.7), "scale": 0.6},
    ],
)
def test_an_action_is_nearest_to_itself_however_it_is_filmed(tmp_path, usual, otherwise):
    distances = np.linalg.norm(usual[:, None] - summaries(tmp_path, **otherwise), axis=2)
    assert distances.diagonal().max() < 0.6 * distances[~np.eye(4, dtype=bool)].min()


def test_the_best_match_between_two_bouts_of_the_sample_is_its_repeated_action(samples):
    with (samples / "labels.csv").open() as stream:
        truth = [
            (int(row["start_frame"]), int(row["end_frame"]))
            for row in csv.DictReader(stream)
            if (row["recording"], row["label"]) == ("exercise", "jumping_jacks")
        ]
    matches = discover_ced(samples / "exercise.mp4", top=3)[["start_frame", "end_frame"]]
    pairs = matches.to_numpy(int).reshape(-1, 2, 2)
    best = next(pair for pair in pairs if pair[1, 0] - pair[0, 1] > 25)
    assert np.abs(best - truth).max() < 20


def test_the_fixed_grid_says_where(tmp_path):
    images = acting("sideways", place=(0.87, 0.13), scale=0.5)
    video = recording(tmp_path / "a.mp4", images, features="Fixed-Motion")
    strongest = {video.columns[column] for column in video.values.mean(axis=0).argsort()[-2:]}
    assert strongest == {"fixed_r0c3_left", "fixed_r0c3_right"}


def test_a_still_scene_is_zero_despite_noise_and_flicker(tmp_path):
    random, background = np.random.default_rng(0), texture(320, 240)
    images = [
        (background + random.normal(6 * np.sin(frame), 1.5, background.shape)).astype(np.uint8)
        for frame in range(30)
    ]
    path = write_video(tmp_path / "a.mkv", images, codec="FFV1")
    (video,) = read_file(path, ReadOptions(features="motion,energy")).recordings()
    assert video.values.shape == (30, 69)
    assert not video.values.any()


def test_a_panning_camera_is_told_from_the_action(tmp_path):
    wide = texture(400, 120)
    wide = cv2.add(wide, cv2.resize(texture(32, 120, 1, 0, 60)[:40], (400, 120)))
    images = [with_balls(wide, [(0.25, 0.1 + frame / 40)]) for frame in range(30)]
    panned = [image[:, frame : frame + 160] for frame, image in enumerate(images)]
    video = recording(tmp_path / "a.mp4", panned)
    action, camera = by_direction(video), by_direction(video, "motion_camera")
    assert action["down"] > 3 * max(action["left"], action["right"], action["up"])
    assert camera["left"] > 10 * max(camera["right"], camera["up"], camera["down"])


def test_speed_follows_the_timestamps(tmp_path):
    ticks = [*range(60), *range(60, 120, 4)]
    background = texture(160, 120)
    images = [with_balls(background, [(0.1 + tick / 150, 0.5)], 0.1) for tick in ticks]
    path = write_uneven_video(tmp_path / "a.avi", images, ticks, 25)
    (video,) = read_file(path, ReadOptions()).recordings()
    assert video.clock.seconds(np.arange(len(ticks))) == pytest.approx(np.array(ticks) / 25)
    motion = (video.values**2).sum(axis=1)
    # Frames 55 to 64 share most of their surrounding second, and so their scale.
    assert motion[61:65].mean() == pytest.approx(motion[55:60].mean(), rel=0.35)
    facts = read_file(path, ReadOptions()).facts()
    assert (facts["frames"], facts["fps"]) == (len(ticks), None)


def test_a_break_in_filming_is_missing_data(tmp_path, caplog):
    ticks = [*range(25), *range(200, 225)]
    path = write_uneven_video(tmp_path / "a.avi", list(acting("nodding")), ticks, 25)
    (video,) = load_recordings(path, {})
    assert video.clock.fps == 25
    assert np.flatnonzero(np.isnan(video.values).any(axis=1)).tolist() == [*range(25, 32)]
    assert "no frames from 1.0s to 8.0s" in caplog.text


def test_rows_do_not_depend_on_the_batches(tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.mp4", chain(*map(acting, ACTIONS)))
    (whole,) = read_file(path, ReadOptions()).recordings()
    monkeypatch.setattr("cedtool.features.motion._BATCH", 7)
    assert read_file(path, ReadOptions()).recordings()[0].values == pytest.approx(
        whole.values, abs=1e-6
    )


def test_regions_are_recordings_from_one_pass(tmp_path):
    images = map(np.hstack, zip(acting("sideways"), acting("nodding"), strict=True))
    path, passes = write_video(tmp_path / "pair.mp4", images), []

    @contextmanager
    def display(description, total):
        passes.append([total, 0.0])
        yield lambda amount: passes[-1].append(amount)

    with progress.reporting_to(display):
        left, right = read_file(
            path, ReadOptions(region=["left=0,0,160,120", "b = 160, 0, 160, 120"])
        ).recordings()
    assert (left.name, right.name) == ("pair:left", "pair:b")
    assert right.origin.options == {"region": ["b=160,0,160,120"]}
    assert by_direction(left)["right"] > 3 * by_direction(left)["down"]
    assert by_direction(right)["down"] > 3 * by_direction(right)["right"]
    ((total, *advances),) = passes
    assert sum(advances) == pytest.approx(total, abs=0.05)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"region": ["0,0,10,10"]}, UsageError, "NAME=X,Y,W,H"),
        ({"region": ["a=0,0,0,10"]}, UsageError, "too small"),
        ({"region": ["a=0,0,10,10", "a=5,5,10,10"]}, UsageError, "two regions"),
        ({"region": ["a=80,0,160,120"]}, InputError, "160 x 120"),
        ({"features": "angles"}, UsageError, "fixed-motion"),
        ({"features": "energy", "landmarks": "a.csv"}, UsageError, "--landmarks"),
    ],
)
def test_bad_options_are_explained(tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        recording(tmp_path / "a.mp4", [texture(160, 120)], **options)


def test_one_frame_has_no_motion_to_measure(tmp_path):
    video = recording(tmp_path / "a.mp4", [texture(160, 120)], features="motion,energy")
    assert video.values.shape == (1, 69)
    assert np.isnan(video.values).all()


def test_gradients_name_the_direction_and_ignore_contrast(tmp_path):
    stripes = np.tile(np.sin(np.arange(128) / 3), (128, 1))
    images = [
        (128 + wave).astype(np.uint8) for wave in (100 * stripes, 40 * stripes, 99 * stripes.T)
    ]
    video = recording(tmp_path / "a.mp4", images, features="appearance")
    strongest = [video.columns[column].split("_")[-1] for column in video.values.argmax(axis=1)]
    assert strongest == ["0deg", "0deg", "90deg"]
    assert video.values[1] == pytest.approx(video.values[0], abs=0.05)


@pytest.fixture
def tracked(tmp_path):
    """An animal that turns, grows and moves; its coat changes at frame 8."""
    body, images, rows = np.array([[160, 100, 1], [140, 135, 1], [180, 135, 1]]), [], []
    for frame in range(12):
        pose = cv2.getRotationMatrix2D((160, 120), 30 * frame, 1 + frame / 20)
        pose[:, 2] += 2 * frame
        images.append(cv2.warpAffine(texture(320, 240, frame // 8, 0, 255), pose, (320, 240)))
        rows.append([frame, *np.column_stack([body @ pose.T, np.ones(3)]).ravel()])
    rows[5][1:4] = ["", "", ""]
    with (tmp_path / "points.csv").open("w", newline="") as stream:
        parts = np.repeat(["nose", "left", "right"], 3)
        header = [["scorer", *9 * ["net"]], ["bodyparts", *parts]]
        csv.writer(stream).writerows([*header, ["coords", *3 * ["x", "y", "likelihood"]], *rows])
    return images, tmp_path / "points.csv"


def test_sift_follows_the_landmarks(tmp_path, tracked):
    images, table = tracked
    video = recording(tmp_path / "a.mp4", images, landmarks=table)
    assert (video.columns[128], video.files) == ("left_sift0", (tmp_path / "a.mp4", table))
    assert np.argwhere(np.isnan(video.values[:, ::128])).tolist() == [[5, 0]]
    distances = np.linalg.norm(video.values[:, 128:] - video.values[0, 128:], axis=1)
    assert distances[:8].max() < 0.25 * distances[8:].min()
    lone = recording(tmp_path / "a.mp4", images, landmarks=table, parts=["left"])
    assert np.linalg.norm(lone.values, axis=1) == pytest.approx(np.ones(12), abs=0.05)


def test_landmarks_of_another_video_are_refused(tmp_path, tracked):
    images, table = tracked
    with pytest.raises(InputError, match="goes on for 12 frames"):
        recording(tmp_path / "a.mp4", images[:6], landmarks=table)
    with pytest.raises(InputError, match="outside the 80 x 60"):
        recording(tmp_path / "a.mp4", [image[::4, ::4] for image in images], landmarks=table)


@pytest.mark.parametrize("name", ["video/tree.avi", "video/traffic_input_video.mp4"])
def test_counts_and_rates_of_real_videos(shared, name, caplog):
    with (shared / "real" / "facts.csv").open() as stream:
        (facts,) = (row for row in csv.DictReader(stream) if row["path"] == name)
    described = read_file(shared / "real" / name, ReadOptions()).facts()
    assert described["frames"] == int(facts["frames"])
    assert described["fps"] == (pytest.approx(float(facts["fps"]), 1e-3) if facts["fps"] else None)
    assert not caplog.records


def test_a_regular_action_does_not_jitter(tmp_path):
    values = recording(tmp_path / "a.mp4", acting("clockwise", seconds=3)).values
    assert np.diff(values, 2, axis=0).var(axis=0).sum() < 0.05 * values.var(axis=0).sum()
