"""What every label reader returns, and what every annotation writer takes."""

import heapq
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cedtool.core.errors import InputError
from cedtool.io.files import read_start

MOST_BYTES = 256 << 20  # a day of dense annotation takes a few megabytes
LATEST = 1e13  # frames or seconds; later than any recording, and exact in 64 bits
VERDICTS = ("accepted", "rejected", "unreviewed", "empty")
"""An empty row is no event. It names a recording in which nothing was found."""

TimeUnit = Literal["frames", "clock", "local", "media"]

_TAGGED = re.compile(r"(.*?) ?\[recording: (.+)\]", re.DOTALL)
# A spreadsheet runs a cell that begins like this, unless an apostrophe comes first.
_FORMULA_START = re.compile(r"^('*[=+\-@\t\r])")
_GUARDED_START = re.compile(r"^'('*[=+\-@\t\r])")


class Span(NamedTuple):
    """One labelled interval. `subject` is who did it, and `tier` its ELAN tier.

    `seconds` are its start and end again, where a table gives them beside frames. `review` is one
    of `VERDICTS` in a review that a report saved, and otherwise "".
    """

    label: str
    start: float
    end: float
    subject: str = ""
    tier: str = ""
    seconds: tuple[float, float] | None = None
    review: str = ""


class Media(NamedTuple):
    """A linked file, which begins at `zero_s` on its sheet's clock (NaN if that is unknown)."""

    name: str
    zero_s: float = 0.0
    length_s: float = float("inf")


@dataclass
class Sheet:
    """A coding sheet: the spans of one observation, or of one recording in a label table.

    `recording` is set where the file names it. Otherwise `title` and `media` help to find it.
    Times count "frames", seconds on the recording's own "clock", or "media" seconds. Dates that
    name no zone are "local".
    """

    spans: list[Span] = field(default_factory=list)
    unit: TimeUnit = "media"
    recording: str = ""
    title: str = ""
    media: tuple[Media, ...] = ()
    zero_s: float = 0.0
    points: int = 0
    """Events without a duration, which are no spans."""
    dependent: list[Span] = field(default_factory=list)
    """Annotations that have only another's times, and are read only if their tier is picked."""
    fault: str = ""
    """Why this sheet cannot be used, though the others in its file can."""

    def add(self, span: Span, where: str) -> None:
        """Keep a span, or count it as a point. `where` names its file and line."""
        if not (abs(span.start) < LATEST and abs(span.end) < LATEST):
            raise InputError(f"{where}: a start or end is missing or too large. Correct it.")
        if span.end < span.start:
            raise InputError(
                f"{where}: the interval ends at {span.end:g}, before its start at "
                f"{span.start:g}. Correct it."
            )
        if span.end == span.start:
            self.points += 1
        else:
            self.spans.append(span)


class Mark(NamedTuple):
    """One row of a result, in seconds of its media, with a `note` of its other columns."""

    label: str
    start_s: float
    end_s: float
    note: str = ""
    band_hz: tuple[float, float] | None = None

    def rounded(self) -> "Mark":
        """To milliseconds, of which it lasts at least one."""
        start, end = round(self.start_s * 1000), round(self.end_s * 1000)
        return self._replace(start_s=start / 1000, end_s=max(end, start + 1) / 1000)


class RecordingMarks(NamedTuple):
    """The marks of one recording, and the video or sound that shows it."""

    recording: str
    marks: list[Mark]
    media: Path | None = None
    fps: float | None = None
    end_s: float = 0.0


def read_document(path: Path) -> bytes:
    """The bytes of an XML or JSON file that is small enough to parse as a whole."""
    data = read_start(path, MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise InputError(f"{path}: label files are read up to {MOST_BYTES >> 20} MB. Split it.")
    return data


def parse_json(text: str | bytes) -> Any:
    """Raises ValueError also for half of a surrogate pair, which JSON can spell but is no text."""
    value = json.loads(text)
    json.dumps(value, ensure_ascii=False).encode()
    return value


def in_lanes(marks: Iterable[Mark], *, may_touch: bool) -> list[list[Mark]]:
    """At least one lane. In order of time, each mark takes the first in which it meets no other."""
    lanes: list[list[Mark]] = []
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    for mark in sorted(marks, key=lambda mark: (mark.start_s, mark.end_s)):
        while busy and (busy[0][0] < mark.start_s or (may_touch and busy[0][0] == mark.start_s)):
            heapq.heappush(free, heapq.heappop(busy)[1])
        if (lane := heapq.heappop(free) if free else len(busy)) == len(lanes):
            lanes.append([])
        lanes[lane].append(mark)
        heapq.heappush(busy, (mark.end_s, lane))
    return lanes or [[]]


def one_list(timelines: list[RecordingMarks], output: Path) -> list[Mark]:
    """All marks in order of time, on one line each, for formats with no place for a recording.

    Labels name their recording where several share the list, or a file name cannot spell it.
    """
    marks = []
    for timeline in timelines:
        is_spelled = re.fullmatch(r"\w[\w. -]{,49}", timeline.recording) and "~" not in output.stem
        is_tagged = len(timelines) > 1 or not (is_spelled or output.stem == timeline.recording)
        for mark in timeline.marks:
            label = mark.label.replace("[recording: ", "[recording:\N{NO-BREAK SPACE}")
            text = f"{label} [recording: {timeline.recording}]" if is_tagged else label
            marks.append(mark._replace(label=" ".join(text.replace("\t", " ").splitlines())))
    return sorted(marks, key=lambda mark: (mark.start_s, mark.end_s))


def untagged(text: str) -> tuple[str, str]:
    """The label and the recording ("" if none) in a text of `one_list`."""
    tagged = _TAGGED.fullmatch(text) if text.endswith("]") and len(text) < 2000 else None
    label, recording = tagged.groups() if tagged else (text, "")
    return label.replace("[recording:\N{NO-BREAK SPACE}", "[recording: "), recording


def guard_text(text: str) -> str:
    """`text` as a spreadsheet cell that stays text."""
    return _FORMULA_START.sub(r"'\1", text)


def unguard_text(cell: str) -> str:
    """The text that `guard_text` was given."""
    return _GUARDED_START.sub(r"\1", cell)
