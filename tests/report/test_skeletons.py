"""Animals as a report draws them."""

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from cedtool import api
from cedtool.io.inputs import load_inputs
from cedtool.io.results import clocks_of
from cedtool.report.footage import Sources
from tests.rendered_video import write_video
from tests.report.reviewer import wait_for_videos
from tests.shown import data_in, result_of

PARTS, FRAMES = ["tail", "top", "tail-end", "body"], 300  # `top` is the head, which no name tells
ALONG = np.array([-20, 20, -40, 0])


def walkers():
    """Frames x two animals x parts x (x, y, likelihood). They circle, head first."""
    angles = np.arange(FRAMES)[:, None, None] / 25 + np.array([[0], [3]]) + ALONG / 70
    places = np.stack([160 + 70 * np.cos(angles), 120 + 70 * np.sin(angles)], axis=-1)
    return np.insert(places, 2, 0.95, axis=3)


def tracked(path, points):
    columns = [
        (who, part, one) for who in "ab" for part in PARTS for one in ("x", "y", "likelihood")
    ]
    heads = zip(("individuals", "bodyparts", "coords"), zip(*columns, strict=True), strict=True)
    lines = [["scorer", *["DLC"] * len(columns)], *([name, *own] for name, own in heads)]
    lines += [[at, *row] for at, row in enumerate(points.reshape(FRAMES, -1).round(1))]
    path.write_text("".join(",".join(map(str, line)).replace("nan", "") + "\n" for line in lines))
    return load_inputs(path, {"fps": 30}, groups_together=True)[0]


def test_bodies_are_whole_with_a_head_and_the_same_bones_in_every_file(tmp_path):
    poor = walkers()
    poor[:, 0, 3, 2] = 0.3  # one part is always doubted,
    poor[100:110, 0, 1] = np.nan  # one is hidden for a moment,
    poor[50, 1, 0] = [900, 900, 0.1]  # one is guessed wildly,
    poor[150:290, 1] = np.nan  # and one animal is away
    recordings = [tracked(tmp_path / "poor.csv", poor), tracked(tmp_path / "good.csv", walkers())]
    result = result_of(recordings, [("poor", 0, 50, "x")], task="kinds")
    footage = Sources(result, clocks_of(result), None, {}).footage_of(["poor", "good"])
    for body in (body for one in footage.values() for body in one.views[0].bodies):
        assert PARTS[body.head] == "top"
        assert sorted(map(sorted, body.bones)) == [[0, 2], [0, 3], [1, 3]]
    (skeleton,) = footage["poor"].views
    true = (walkers()[..., :2] * [1, -1]).reshape(FRAMES, 8, 2)
    np.testing.assert_allclose(skeleton.points[:150], true[:150], atol=2)
    assert np.isnan(skeleton.points[150:290, 4:]).all()
    assert not skeleton.is_sure[[0, 105, 50], [3, 1, 4]].any()
    assert skeleton.is_sure[0].sum() == 7


def test_examples_are_well_tracked_before_they_are_typical(tmp_path):
    points = walkers()
    points[:50, :, :2, 2] = 0.2
    rows = ([("pair", start, start + 50, "x")] for start in range(0, 200, 50))
    result = result_of([tracked(tmp_path / "pair.csv", points)], *rows, task="kinds")
    page = api.report(
        result.assign(score=[0.9, 0.5, 0.7, 0.6], typical=[True, False, False, False])
    )
    assert data_in(page)["kinds"][0]["examples"] == [2, 3, 1, 0]


def picture_of(page):
    shot = np.frombuffer(page.locator("#player .skeleton").screenshot(), np.uint8)
    return cv2.imdecode(shot, cv2.IMREAD_COLOR)[20:, :, ::-1].astype(int)  # below its key


def pixels_near(picture, colour):
    return np.argwhere(np.abs(picture - colour).max(axis=2) < 25)


def test_each_animal_has_its_colour_and_doubted_points_are_faint(show, tmp_path):
    points = walkers()
    points[100:, 1, :, 2] = 0.3
    page = show(result_of([tracked(tmp_path / "pair.csv", points)], [("pair", 50, 150)]))
    expect(page.locator("#player .keys .key")).to_have_text(["a", "b"])
    solid = []
    for position, frame in (("0", 50), ("900", 140)):
        page.locator("#player [type=range]").fill(position)
        expect(page.locator("#player .frame")).to_have_text(f"frame {frame}")
        picture = picture_of(page)
        solid.append([len(pixels_near(picture, own)) > 50 for own in ([0, 114, 178], [213, 94, 0])])
    assert solid == [[True, True], [True, False]]


@pytest.mark.parametrize("shrunk", [1, 2])
def test_the_video_beside_the_tracks_plays_under_them_if_they_fit(show, tmp_path, shrunk):
    def filmed(pose):
        picture = np.zeros((240, 320, 3), np.uint8)
        cv2.circle(picture, pose[0, 1, :2].round().astype(int).tolist(), 16, (0, 255, 0), -1)
        return picture[::shrunk, ::shrunk].copy()

    write_video(tmp_path / "pair.mp4", map(filmed, walkers()), 30.0, "mp4v")
    recording = tracked(tmp_path / "pairDLC_resnet50_ratsJan1shuffle1_100.csv", walkers())
    page = show(result_of([recording], [(recording.name, 50, 150)]))
    expect(page.locator("#player video")).to_have_count(1)
    expect(page.locator("#player .skeleton video")).to_have_count(int(shrunk == 1))
    if shrunk == 1:
        page.locator("#player [type=range]").fill("300")
        expect(page.locator("#player .frame")).to_have_text("frame 80")
        wait_for_videos(page)
        picture = picture_of(page)
        spot = pixels_near(picture, [0, 255, 0])
        (top, left), (bottom, right) = spot.min(axis=0), spot.max(axis=0)
        assert picture[(top + bottom) // 2, (left + right) // 2].tolist() == [0, 114, 178]
