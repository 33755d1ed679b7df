"""These run the real networks, on the portrait that comes with Matplotlib."""

import logging
import os
import shutil
import subprocess
from importlib.util import find_spec

import av
import cv2
import numpy as np
import pandas as pd
import platformdirs
import pytest
from matplotlib import cbook

from cedtool import api
from cedtool.core.errors import InputError, UsageError
from cedtool.features.people import BodyTracker, FaceTracker
from cedtool.io.keypoints import in_video
from cedtool.io.media import people_models
from cedtool.io.media.video import open_video
from cedtool.io.read_options import ReadOptions
from cedtool.io.registry import read_file
from cedtool.io.results import clocks_of
from cedtool.report.footage import Sources
from cedtool.report.skeletons import Skeleton
from cedtool.report.views import Film

pytestmark = pytest.mark.skipif(
    not find_spec("ai_edge_litert") and not os.environ.get("CI"), reason="needs the extra `people`"
)

FRAMES = 40
SWAY = 15 * np.sin(np.arange(FRAMES) / 4)
NOSE = (132, 110)  # in the portrait at half its size
LEFTS = (30, 350)


def write_video(path, pictures):
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 25, width=640, height=360, options={"g": "12"})
        for picture in pictures:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        file.mux(stream.encode())
    return path


def portraits(shifts):
    portrait = cv2.imread(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    picture = np.full((360, 640, 3), 128, np.uint8)
    for left, shift in zip(LEFTS, shifts, strict=False):
        picture[60:, left + round(shift) :][:, :256] = cv2.resize(
            portrait, (256, 300), interpolation=cv2.INTER_AREA
        )
    return picture


@pytest.fixture(scope="module")
def models():
    return people_models.models_folder((*BodyTracker.FILES, *FaceTracker.FILES))


@pytest.fixture(scope="module")
def pair(models, tmp_path_factory):
    """Two people who sway against each other. The cache of tracks starts empty."""
    folder = tmp_path_factory.mktemp("people")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CEDTOOL_MODELS", str(models))
        patch.setattr(platformdirs, "user_cache_path", lambda _: folder)
        yield write_video(folder / "pair.mp4", (portraits((one, -one)) for one in SWAY))


@pytest.mark.parametrize(("what", "nose"), [("body", "nose"), ("face", "nose_30")])
def test_each_person_is_followed_and_numbered_from_the_left(pair, what, nose):
    tracks = read_file(pair, ReadOptions(features=what)).points()
    assert [one.individual for one in tracks] == ["0", "1"]
    for track, left, sway in zip(tracks, LEFTS, (SWAY, -SWAY), strict=True):
        x, y = track.points[:, track.names.index(nose)].T[:2]
        np.testing.assert_allclose(x, left + NOSE[0] + sway, atol=8)
        np.testing.assert_allclose(y, 60 + NOSE[1], atol=12)


def test_bodies_get_the_features_of_a_trackers_file(pair, tmp_path):
    reading = {"features": "body", "individual": "0", "parts": "*"}
    (track,) = read_file(pair, ReadOptions(**reading)).points()
    columns = [f"{name}_{axis}" for name in track.names for axis in "xyz"]
    pd.DataFrame(track.points.reshape(FRAMES, -1), columns=columns).to_csv(
        tmp_path / "a.csv", index_label="frame"
    )
    (ours,), (theirs,) = api.extract(pair, **reading), api.extract(tmp_path / "a.csv", fps=25)
    assert (ours.name, ours.columns, ours.clock.fps) == ("pair:0", theirs.columns, 25)
    np.testing.assert_allclose(ours.values, theirs.values, atol=1e-6)
    (group,) = api.extract(pair, features="body,between")
    assert group.origin.options["features"] == "body,between"


def test_faces_get_their_shape_or_sift(pair):
    shape = api.extract(pair, features="face")[0]
    means = dict(zip(shape.columns, shape.values.mean(axis=0), strict=True))
    assert means["brow_19_y"] < 0 < means["nose_30_y"] < means["mouth_57_y"] < means["jaw_8_y"]
    assert means["eye_36_x"] < means["mouth_48_x"] < 0 < means["mouth_54_x"] < means["eye_45_x"]
    one, other = api.extract(pair, features="face,appearance", parts="mouth*")
    assert one.values.shape == (FRAMES, 20 * 128)
    alike = np.corrcoef([one.values[0], other.values[20], np.roll(other.values[20], 6 * 128)])[0]
    assert alike[1] > 0.8 > alike[2]  # the same points of one face, and other points


def test_a_report_shows_film_and_skeleton_without_tracking_again(pair, monkeypatch):
    found = api.discover_ced(pair, features="body", min_length="10f", top=1)
    monkeypatch.setattr(in_video, "tracked", None)
    views = Sources(found, clocks_of(found), None, {}).footage_of(["pair:1"])["pair:1"].views
    assert [type(view) for view in views] == [Film, Skeleton]
    assert views[1].is_on_film
    assert [one.sure.shape for one in views[1].bodies] == [(FRAMES, 13, 2)]


def test_stretches_join_and_do_not_depend_on_the_cores(pair, monkeypatch):
    monkeypatch.setattr(in_video, "_STRETCH_FRAMES", 13)
    one, several = (in_video.tracked(open_video(pair), "face", jobs) for jobs in (1, 2))
    np.testing.assert_equal(one, several)
    _, frames, ids, points = one
    for who in (0, 1):
        assert frames[ids == who].tolist() == list(range(FRAMES))
        assert np.ptp(points[ids == who, 30, 0]) < 40


def test_the_pictures_of_a_stretch_are_right_in_joined_files(tmp_path):
    shades = [np.full((360, 640, 3), 4 * n, np.uint8) for n in range(60)]
    parts = [write_video(tmp_path / f"{n}.ts", shades[n : n + 30]) for n in (0, 30)]
    (tmp_path / "joined.ts").write_bytes(b"".join(one.read_bytes() for one in parts))
    video = open_video(tmp_path / "joined.ts")
    times_s, shown = zip(*((time_s, one.mean()) for time_s, one in video.frames()), strict=True)
    for own in (slice(20, 50), slice(35, 60)):
        pictures = in_video._pictures(video, np.array(times_s[own]))
        assert tuple(one.mean() for one in pictures) == shown[own]


def test_refusals(pair, tmp_path):
    empty = write_video(tmp_path / "empty.mp4", [portraits(())] * 10)
    with pytest.raises(InputError, match=r"empty\.mp4: no body is found"):
        api.extract(empty, features="body")
    with pytest.raises(UsageError, match="at most one of landmarks, appearance"):
        api.extract(pair, features="face,motion")


def test_models_are_checked_and_a_download_is_announced(models, tmp_path, monkeypatch, caplog):
    own = shutil.copytree(models, tmp_path / "own")
    monkeypatch.setenv("CEDTOOL_MODELS", str(own))
    (own / FaceTracker.FILES[1]).write_bytes(b"another model")
    assert people_models.models_folder(BodyTracker.FILES) == own
    with pytest.raises(InputError, match=r"face_landmark\.tflite is missing, or is not the model"):
        people_models.models_folder(FaceTracker.FILES)

    def offline(command, **_):
        assert caplog.record_tuples[-1][1] == logging.WARNING
        assert "Downloading Google's models" in caplog.text
        return subprocess.CompletedProcess(command, 1, "", "ERROR: no network\n")

    monkeypatch.delenv("CEDTOOL_MODELS")
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr(subprocess, "run", offline)
    with pytest.raises(InputError, match=r"no network.*CEDTOOL_MODELS"):
        people_models.models_folder(FaceTracker.FILES)


def test_two_people_far_away_stay_two(pair, shared):
    tracks = read_file(shared / "people" / "sports.mp4", ReadOptions(features="body")).points()
    assert [len(one.frames) > 130 for one in tracks] == [True, True]
    for track in tracks:
        steps = np.linalg.norm(np.diff(np.nanmean(track.points[..., :2], axis=1), axis=0), axis=1)
        assert (steps / np.diff(track.frames)).max() < 50
