"""Recordings whose every frame can be recognised, and results that point into them."""

import json
import re

import numpy as np
from scipy.io import wavfile

from cedtool.core.clock import Clock
from cedtool.core.options import Options
from cedtool.core.recording import Origin, Recording
from cedtool.io.inputs import load_recordings
from cedtool.io.provenance import provenance_of
from tests.label_files import match_table
from tests.rendered_video import write_video

MARKUP = [
    "</script><script>document.title='run'</script>",
    '<img src="missing.png" onerror="document.title=`run`">',
    "=SUM(A1) $script $\\alpha$ &amp; <!--",
    "日本語 \"שלום\" 'ü'",
]
_BITS = 12
RATE, FPS = 32_000, 200
TONES = [(1.0, 1.4, 2000), (3.0, 3.2, 9000), (9.5, 9.9, 5000)]  # start, end, hertz


def numbered_picture(number):
    """Twelve stripes that spell `number`."""
    stripes = 255 * (number >> np.arange(_BITS) & 1).astype(np.uint8)
    return np.tile(stripes.repeat(16), (64, 1))


def number_in(image):
    middles = ((np.arange(_BITS) + 0.5) * image.shape[1] / _BITS).astype(int)
    return int((image[len(image) // 2, middles, 1] > 127) @ (1 << np.arange(_BITS)))


def numbered_video(path, frames, fps=10.0, codec="mp4v"):
    write_video(path, map(numbered_picture, range(frames)), fps, codec)
    return filmed(path, Clock(frames, fps))


def filmed(path, clock):
    values = np.zeros((clock.frames, 1), np.float32)
    return Recording(
        name=path.stem,
        values=values,
        columns=("flow",),
        units=("",),
        clock=clock,
        files=(path,),
        origin=Origin(path, "video", {}),
    )


def counting_table(path, frames=300, first=0, column="count"):
    """Its one column counts up from `first`, at 10 frames a second."""
    head = '"' + column.replace('"', '""') + '"'
    rows = "".join(f"{frame / 10},{first + frame}\n" for frame in range(frames))
    path.write_text(f"time_s,{head}\n{rows}", "utf-8")
    return load_recordings(path, {})[0]


def result_of(recordings, *matches, task="ced", **facts):
    """Each match is a list of (recording, start, end) or (recording, start, end, label)."""
    table = match_table(*matches)
    clocks = {one.name: one.clock for one in recordings}
    for edge in ("start", "end"):
        places = zip(table["recording"], table[f"{edge}_frame"], strict=True)
        table[f"{edge}_s"] = [float(clocks[name].seconds(frame)) for name, frame in places]
    settings = {"min_length": "20f", "threshold": 0.123456}
    table.attrs["cedtool"] = provenance_of("matches", recordings, Options(), task=task, **facts)
    table.attrs["cedtool"]["parameters"] = settings
    return table


def data_in(page):
    """What a report's script is given."""
    return json.loads(re.search('id="data">(.*?)</script>', page)[1])


def whistles(seconds=10):
    times = np.arange(seconds * RATE) / RATE
    return sum(
        0.05 * np.sin(2 * np.pi * hertz * times) * ((start <= times) & (times < end))
        for start, end, hertz in TONES
    ).astype(np.float32)


def song_result(tmp_path):
    """Each occurrence has silence for its first half, and then a tone."""
    path = tmp_path / "song.wav"
    wavfile.write(path, RATE, np.column_stack([whistles()] * 2))
    rows = [("song", round((2 * a - b) * FPS), round(b * FPS), "call") for a, b, _ in TONES]
    return result_of(load_recordings(path, {}), *([row] for row in rows), task="kinds")
