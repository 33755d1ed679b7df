"""BENTO's .annot: for each channel and behaviour a list of bouts, in seconds or in frames."""

import re

from cedtool.core.errors import InputError
from cedtool.io.annotations import Media, Sheet, Span
from cedtool.io.contents import Annotations
from cedtool.io.files import read_text
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions

_BOUT = re.compile(r"(\d+\.?\d*(?:e[-+]?\d+)?)\s+(\d+\.?\d*(?:e[-+]?\d+)?)(\s.*)?")


def recognises(file: Preview) -> bool:
    return file.has(r"\A\w+ annotation file$.*^list of channels:")


def read(file: Preview, options: ReadOptions) -> Annotations:
    """As in BENTO, any fraction makes all times seconds. Frames count from 1, with both ends."""
    text, channel, label, bouts = read_text(file.path), None, "", []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line.endswith("-" * 10):
            channel = line[:-10]
        elif line.startswith(">"):
            label = line[1:]
        elif channel is not None and line and not line.lower().startswith("start"):
            if not (bout := _BOUT.fullmatch(line)):
                raise InputError(
                    f"{file.path}, line {number}: it is no start and stop. Correct it."
                )
            bouts.append((number, label, bout[1], bout[2], channel))
    in_seconds = any("." in start + stop for _, _, start, stop, _ in bouts)
    movie = re.search(r"(?i)movie file\(s\):\s*(.+?\.\w{3,4})\s", text)
    rate = re.search(r"(?i)annotation framerate:\s*([1-9]\d*\.?\d*)", text)
    sheet = Sheet(
        unit="media" if in_seconds else "frames", media=(Media(movie[1]),) if movie else ()
    )
    for number, label, start, stop, channel in bouts:
        first, last = float(start) - (not in_seconds), float(stop)
        last += (first == last) / float(rate[1] if rate else 30)  # a bout of one frame
        sheet.add(Span(label, first, last, tier=channel), f"{file.path}, line {number}")
    return Annotations(file.path, "bento", options, [sheet])
