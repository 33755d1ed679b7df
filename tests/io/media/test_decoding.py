import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from cedtool.core.errors import InputError
from cedtool.io.media.video import has_steady_rate, mean_rate, open_video
from tests.rendered_video import (
    texture,
    with_balls,
    write_played_video,
    write_uneven_video,
    write_video,
)

FORMATS = [("a.mp4", "mp4v"), ("a.avi", "MJPG"), ("a.mkv", "mp4v"), ("a.wmv", "WMV2")]


def pictures(count=100):
    background = texture(64, 48)
    return [with_balls(background, [(frame / count, 0.5)], 0.2) for frame in range(count)]


@pytest.fixture
def uneven(tmp_path):
    ticks = [*range(50), *range(50, 300, 5)]
    return write_uneven_video(tmp_path / "uneven.avi", pictures(), ticks, 25), np.array(ticks) / 25


@pytest.mark.parametrize(("name", "codec"), FORMATS)
def test_a_whole_video_gives_every_frame_and_no_message(tmp_path, name, codec, caplog):
    video = open_video(write_video(tmp_path / name, pictures(), codec=codec))
    frames = list(video.frames())
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(100) / 25)
    assert frames[0].image.shape == (video.height, video.width, 3) == (48, 64, 3)
    for (_, gray), drawn in zip(video.frames(gray=True), pictures(), strict=True):
        assert np.corrcoef(gray.ravel(), drawn.ravel())[0, 1] > 0.98
    assert not caplog.records


def test_timestamps_are_true_at_a_variable_rate(uneven, caplog):
    path, truth = uneven
    times = np.array(list(open_video(path).times()))
    assert times == pytest.approx(truth)
    assert not has_steady_rate(times)
    assert has_steady_rate(times[:50])
    assert mean_rate(times, 25) == pytest.approx(99 / truth[-1])
    assert not caplog.records


def test_a_clip_equals_that_part_of_the_whole(tmp_path, uneven):
    for path in (write_video(tmp_path / "a.mp4", pictures()), uneven[0]):
        video = open_video(path)
        whole = list(video.frames())
        for first in (0, 1, 13, 52, 96):
            clip = list(video.frames(whole[first].time_s, whole[first + 3].time_s))
            assert len(clip) == 3
            for got, wanted in zip(clip, whole[first:], strict=False):
                assert got.time_s == pytest.approx(wanted.time_s)
                assert np.array_equal(got.image, wanted.image)
        assert list(video.frames(1000, 1001)) == []


@pytest.mark.parametrize("name", ["a.mov", "a.mkv"])
def test_a_picture_that_starts_late_keeps_the_players_times(tmp_path, name, caplog):
    video = open_video(write_played_video(tmp_path / name, pictures(), delay_s=1.5, sound_s=2))
    whole = list(video.frames())
    assert [frame.time_s for frame in whole] == pytest.approx(1.5 + np.arange(100) / 25)
    (frame,) = video.frames(3.5, 3.54)
    assert np.array_equal(frame.image, whole[50].image)
    assert not caplog.records


def test_a_stream_whose_clock_merely_starts_late_is_played_from_0(tmp_path):
    assert (
        next(open_video(write_played_video(tmp_path / "a.ts", pictures(), delay_s=9)).times()) == 0
    )


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize(
    ("stretch", "size"), [("1", (64, 48)), ("2", (128, 48)), ("3/4", (64, 64))]
)
def test_the_picture_is_the_one_that_a_player_shows(tmp_path, turn, mirror, stretch, size):
    stored = texture(64, 48)
    path = tmp_path / "a.mp4"
    write_played_video(path, [stored] * 2, stretch=stretch, turn=turn, mirror=mirror)
    shown = np.rot90(cv2.resize(stored, size), turn // 90)[:, :: -1 if mirror else 1]
    for gray in (True, False):
        image = next(open_video(path).frames(gray=gray)).image
        assert image.shape[:2] == shown.shape
        assert np.corrcoef(np.atleast_3d(image)[..., 0].ravel(), shown.ravel())[0, 1] > 0.95
    tracked = next(open_video(path, as_tracked=True).frames()).image
    assert np.array_equal(tracked, cv2.VideoCapture(str(path)).read()[1])


def test_a_raw_stream_has_the_rate_that_it_states(tmp_path):
    with av.open(str(tmp_path / "a.h264"), "w") as file:
        stream = file.add_stream("h264", 30, width=64, height=48)
        for image in [*(av.VideoFrame.from_ndarray(one, "gray") for one in pictures(9)), None]:
            file.mux(stream.encode(image))
    assert list(open_video(tmp_path / "a.h264").times()) == pytest.approx(np.arange(9) / 30)


@pytest.mark.parametrize(("name", "codec"), [*FORMATS[1:], ("a.ts", "mp4v"), ("a.mpg", "PIM1")])
@pytest.mark.parametrize("kept", [0.5, 0.93])
def test_a_truncated_video_is_reported(tmp_path, name, codec, kept, caplog):
    path = write_video(tmp_path / name, pictures(), codec=codec)
    assert len(list(open_video(path).frames())) == 100
    assert not caplog.text
    os.truncate(path, int(kept * path.stat().st_size) | 1)
    assert len(list(open_video(path).frames())) > 10
    assert f"{path} is truncated" in caplog.text


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [("a.webm", "libvpx", {"live": "1"}), ("a.ogv", "libvpx", {}), ("a.gif", "gif", {}),
     ("a.mp4", "libx264", {"movflags": "faststart"})],
)  # fmt: skip
def test_a_cut_shows_in_further_containers(tmp_path, name, codec, options, caplog):
    with av.open(str(path := tmp_path / name), "w", options=options) as file:
        stream = file.add_stream(codec, 25, width=64, height=48)
        stream.codec_context.pix_fmt = "gray" if codec == "gif" else "yuv420p"
        for image in [*(av.VideoFrame.from_ndarray(one, "gray") for one in pictures()), None]:
            file.mux(stream.encode(image))
    assert (len(list(open_video(path).times())), caplog.text) == (100, "")
    os.truncate(path, int(0.8 * path.stat().st_size))
    assert 10 < len(list(open_video(path).times())) < 100
    assert f"{path} is truncated" in caplog.text


def test_a_video_that_lost_its_index_is_refused(tmp_path):
    path = write_video(tmp_path / "a.mp4", pictures())
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(InputError, match=r"a\.mp4 is truncated"):
        open_video(path)


@pytest.mark.parametrize(("name", "codec"), FORMATS[1:3])
def test_an_unfinished_download_is_reported(tmp_path, name, codec, caplog):
    path = write_video(tmp_path / name, pictures(), codec=codec)
    size = path.stat().st_size
    os.truncate(path, size // 2)
    os.truncate(path, size)
    assert len(list(open_video(path).times())) < 100
    assert "damaged" in caplog.text


@pytest.mark.parametrize(
    "name", ["concat:a.mp4", "file:b.mp4", "take%03d.mp4", "-é.mp4", os.fsdecode(b"\xff.mp4")]
)
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "a.mp4", pictures(3))
    write_video(tmp_path / "new.mp4", pictures(7)).rename(tmp_path / name)
    assert len(list(open_video(Path(name)).times())) == 7


@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8"])
def test_a_playlist_opens_nothing_else(tmp_path, name):
    write_video(tmp_path / "other.ts", pictures(10))
    hls = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"
        for text in (
            hls.format(address),
            hls.format("other.ts"),
            "ffconcat version 1.0\nfile other.ts\n",
        ):
            (tmp_path / name).write_text(text)
            with pytest.raises(InputError, match="playlist"):
                open_video(tmp_path / name)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(("name", "codec"), FORMATS)
def test_a_mutated_video_gives_rising_times_or_a_clear_error(tmp_path, name, codec):
    path = write_video(tmp_path / name, pictures(12), codec=codec)
    original, random = np.fromfile(path, np.uint8), np.random.default_rng(0)
    for _ in range(15):
        mutated = original.copy()
        mutated[random.integers(-600, 600, 4)] = random.integers(256, size=4)
        mutated[: random.choice([len(mutated), random.integers(len(mutated))])].tofile(path)
        with suppress(InputError):
            times = [frame.time_s for frame in open_video(path).frames(gray=True)]
            assert (np.diff(times) > 0).all()


def test_ffmpeg_says_nothing(tmp_path):
    path = write_video(tmp_path / "a.mkv", pictures())
    os.truncate(path, path.stat().st_size // 2)
    script = (
        "import pathlib, sys; from cedtool.io.media.video import open_video\n"
        "list(open_video(pathlib.Path(sys.argv[1])).frames(gray=True))"
    )
    env = {name: value for name, value in os.environ.items() if not name.startswith("OPENCV_")}
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, env=env)
    (only_line,) = done.stderr.decode().splitlines()
    assert "is truncated" in only_line


def test_a_title_that_is_not_utf8_does_no_harm(tmp_path):
    path = write_played_video(tmp_path / "a.mkv", pictures())
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe0vf"))
    assert len(list(open_video(path, None).times())) == len(pictures())
