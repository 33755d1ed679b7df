"""Time the default video features against decoding alone, and watch their memory.

    python -m benchmarks.video_speed [VIDEO...]

With no video, it renders one at 720p. Memory is measured on a short and a ten times longer clip.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

from cedtool.io.options import ReadOptions
from cedtool.io.registry import read_file

ROUNDS = 5
FPS = 30


def render(path: Path, seconds: int, width: int, height: int) -> Path:
    """Balls that circle over a textured floor."""
    random = np.random.default_rng(0)
    floor = cv2.resize(random.integers(60, 160, (90, 160, 3), np.uint8), (width, height))
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), FPS, (width, height))
    for frame in range(seconds * FPS):
        image = floor.copy()
        for ball in range(1, 5):
            turn = ball * frame / FPS
            x, y = width * (ball + 0.5 * np.cos(turn)) / 5, height * (2 + np.sin(turn)) / 4
            cv2.circle(image, (round(x), round(y)), height // 12, (60 * ball, 240, 30), cv2.FILLED)
        writer.write(image)
    writer.release()
    return path


def decode(path: Path) -> int:
    capture, frames = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG), 0
    while capture.read()[0]:
        frames += 1
    return frames


def decode_only(path: Path) -> int:
    """Without making pictures of the frames: the least that any reader must do."""
    capture, frames = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG), 0
    while capture.grab():
        frames += 1
    return frames


def extract(path: Path) -> int:
    return len(read_file(path, ReadOptions()).recordings()[0].values)


def compare(path: Path) -> None:
    """The best of several alternating rounds, in wall time and in CPU time."""
    best = np.full((3, 2), np.inf)
    for _ in range(ROUNDS):
        for row, work in enumerate((decode, decode_only, extract)):
            began = np.array([time.perf_counter(), time.process_time()])
            frames = work(path)
            spent = np.array([time.perf_counter(), time.process_time()]) - began
            best[row] = np.minimum(best[row], 1000 * spent / frames)
    for clock, (decoding, bare, features) in zip(("wall", "CPU"), best.T, strict=True):
        print(
            f"{path.name}, {clock}: features {features:.2f} ms a frame, "
            f"{features / decoding:.2f} times decoding to pictures ({decoding:.2f} ms), "
            f"{features / bare:.2f} times bare decoding ({bare:.2f} ms)"
        )


def peak_megabytes(path: Path) -> float:
    extract(path)
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def main(paths: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # Memory comes first, as a child process inherits the peak of its parent.
        for seconds in () if paths else (30, 300):
            clip = render(Path(folder, "clip.mp4"), seconds, 320, 180)
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                peak = fresh.submit(peak_megabytes, clip).result()
            print(f"{seconds} s of video: peak {peak:.0f} MB")
        for path in paths or [render(Path(folder, "720p.mp4"), 15, 1280, 720)]:
            compare(path)


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
