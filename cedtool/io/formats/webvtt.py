"""WebVTT subtitles, which video players and browsers show over the picture."""

from html import escape
from pathlib import Path

from cedtool.io.annotations import RecordingMarks, one_list


def webvtt_bytes(timelines: list[RecordingMarks], output: Path) -> bytes:
    cues = []
    for number, mark in enumerate(one_list(timelines, output), 1):
        label, start, end, *_ = mark.rounded()
        cues.append(f"\n{number}\n{_stamp(start)} --> {_stamp(end)}\n{escape(label, False)}\n")
    return "".join(["WEBVTT\n", *cues]).encode()


def _stamp(seconds: float) -> str:
    minutes, rest = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{rest / 1000:06.3f}"
