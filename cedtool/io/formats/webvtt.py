"""WebVTT subtitles, which video players and browsers show over the picture."""

from html import escape
from pathlib import Path

from cedtool.io.annotations import RecordingMarks, one_list


def webvtt_bytes(timelines: list[RecordingMarks], output: Path) -> bytes:
    cues = []
    for number, mark in enumerate(one_list(timelines, output), 1):
        start = round(mark.start_s * 1000)
        end = max(round(mark.end_s * 1000), start + 1)
        cues.append(f"\n{number}\n{_stamp(start)} --> {_stamp(end)}\n{escape(mark.label, False)}\n")
    return "".join(["WEBVTT\n", *cues]).encode()


def _stamp(milliseconds: int) -> str:
    minutes, rest = divmod(milliseconds, 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{rest / 1000:06.3f}"
