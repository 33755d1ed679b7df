"""The size of a report of 1,000 matches over an hour, and how long it takes to write and to open.

    python -m benchmarks.report_speed [--video FILE]

The hour is a sample table, a sample skeleton and a video, each repeated. Chromium must be on PATH.
"Opens" runs from the request for the file until the first match's pictures are drawn.
"""

import argparse
import shutil
import time
from itertools import cycle, groupby, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd
from playwright.sync_api import Browser, sync_playwright

from cedtool.api import report
from cedtool.io.media.video import open_video

SAMPLES = Path(__file__).resolve().parents[1] / "sample_data"
SECONDS, MATCHES, FPS, VIDEO_FPS = 3600, 1000, 25, 10
READY = """() => document.querySelector("#player .frame")?.textContent
  && [...document.querySelectorAll("#player video")].every((video) => video.readyState > 1)"""


def hour_of_table(folder: Path) -> Path:
    take = pd.read_csv(SAMPLES / "take1.csv").drop(columns="time_s")
    hour = take.iloc[np.arange(SECONDS * FPS) % len(take)]
    hour.assign(time_s=np.arange(len(hour)) / FPS).to_parquet(folder / "hour.parquet", index=False)
    return folder / "hour.parquet"


def hour_of_mocap(folder: Path) -> Path:
    skeleton, motion = (SAMPLES / "actor1.bvh").read_text().split("MOTION\n")
    rows = "\n".join(islice(cycle(motion.splitlines()[2:]), SECONDS * FPS))
    head = f"MOTION\nFrames: {SECONDS * FPS}\nFrame Time: {1 / FPS}"
    (folder / "hour.bvh").write_text(f"{skeleton}{head}\n{rows}\n")
    return folder / "hour.bvh"


def hour_of_video(folder: Path, source: Path) -> Path:
    video = open_video(source)
    size = (400, 2 * round(200 * video.height / video.width))
    ticks = groupby(video.frames(0, 60), lambda frame: int((frame.time_s + 1e-6) * VIDEO_FPS))
    images = [cv2.resize(next(frames).image, size) for _, frames in ticks]
    codec = cv2.VideoWriter.fourcc(*"mp4v")
    writer = cv2.VideoWriter(str(folder / "hour.mp4"), codec, VIDEO_FPS, size)
    for image in islice(cycle(images), SECONDS * VIDEO_FPS):
        writer.write(image)
    writer.release()
    return folder / "hour.mp4"


def random_matches(fps: int) -> pd.DataFrame:
    generator = np.random.default_rng(0)
    starts = generator.integers(0, (SECONDS - 10) * fps, 2 * MATCHES)
    ends = starts + generator.integers(3 * fps, 10 * fps, 2 * MATCHES)
    numbers = np.arange(2 * MATCHES) // 2 + 1
    frames = {"match": numbers, "recording": "hour", "start_frame": starts, "end_frame": ends}
    seconds = {"start_s": starts / fps, "end_s": ends / fps}
    return pd.DataFrame(frames | seconds | {"score": 1 / numbers})


def seconds_to_open(browser: Browser, path: Path) -> float:
    with browser.new_page() as page:
        began = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_function(READY)
        return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--video", type=Path, default=SAMPLES / "exercise.mp4")
    video = parser.parse_args().video
    rows = []
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder, page = Path(scratch), Path(scratch, "report.html")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, source, fps in (
            ("table", hour_of_table(folder), FPS),
            ("mocap", hour_of_mocap(folder), FPS),
            ("video", hour_of_video(folder, video), VIDEO_FPS),
        ):
            began, began_cpu = time.perf_counter(), time.process_time()
            report(random_matches(fps), output=page, source=source)
            written = time.perf_counter() - began, time.process_time() - began_cpu
            opens_s = median(seconds_to_open(browser, page) for _ in range(3))
            rows.append((name, page.stat().st_size / 1e6, *written, opens_s))
    columns = ["recording", "page_mb", "write_s", "write_cpu_s", "opens_s"]
    print(pd.DataFrame(rows, columns=columns).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
