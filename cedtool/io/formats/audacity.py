"""Audacity's label text: start, end and label between tabs, in seconds, with no quoting."""

import re
from itertools import pairwise
from pathlib import Path

from cedtool.core.errors import InputError
from cedtool.io.annotations import RecordingMarks, Sheet, Span, one_list, untagged
from cedtool.io.contents import Annotations
from cedtool.io.files import read_lines
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.numbers import is_number, parse_number


def recognises(file: Preview) -> bool:
    """Start, end and label, with no header. Three columns of a sensor log are not."""
    rows = [line.split("\t") for line in file.whole_lines]
    labels = [row for row in rows if row[0] != "\\"]
    if not labels or any(not 2 <= len(row) <= 4 or any(row[3:]) for row in labels):
        return False
    times = [[parse_number(cell.strip().replace(",", ".")) for cell in row[:2]] for row in labels]
    spans = [(start, end) for start, end in times if start is not None and end is not None]
    if len(spans) < len(labels) or not all(0 <= start <= end for start, end in spans):
        return False
    if len(labels) < len(rows):
        return True
    names = [row[2].strip() for row in labels if len(row) > 2]
    in_order = all(one[0] <= other[0] for one, other in pairwise(spans))
    if any(parse_number(name.replace(",", ".")) is None for name in names):
        return in_order or len(spans) < 30
    apart = sum(one[1] <= other[0] + 1e-6 for one, other in pairwise(spans))
    is_whole = len(names) == len(labels) and all(name.isdigit() or not name for name in names)
    has_fractions = all(re.search("[.,]", row[0]) for row in labels)
    return in_order and is_whole and has_fractions and 2 * apart >= len(spans) - 1


def read(file: Preview, options: ReadOptions) -> Annotations:
    """One sheet; several where the labels name their recordings, as ours do."""
    path = file.path
    sheets: dict[str, Sheet] = {}
    for line, text in enumerate(read_lines(path), 1):
        if not text.strip() or text.startswith("\\"):  # the frequencies of the label above
            continue
        first, *cells = (cell.strip() for cell in text.split("\t"))
        start = _seconds(first)
        if start is None:
            raise InputError(
                f"{path}, line {line}: {first[:40]!r} is not a time in seconds. "
                "An Audacity label is a start, an end and a text, with tabs between them."
            )
        end = _seconds(cells[0]) if cells else None
        if end is None and any(cells[1:]):
            raise InputError(f"{path}, line {line}: {cells[0][:40]!r} is not a time. Correct it.")
        label, recording = untagged(cells[1] if len(cells) > 1 else "")
        if recording not in sheets:
            sheets[recording] = Sheet(recording=recording)
        span = Span(label, start, start if end is None else end)
        sheets[recording].add(span, f"{path}, line {line}")
    return Annotations(path, "audacity", options, list(sheets.values()))


def audacity_bytes(timelines: list[RecordingMarks], output: Path) -> bytes:
    lines = (
        f"{mark.start_s:.6f}\t{mark.end_s:.6f}\t{mark.label}\n"
        for mark in one_list(timelines, output)
    )
    return "".join(lines).encode()


def _seconds(cell: str) -> float | None:
    """Audacity takes either decimal mark, and never groups digits."""
    return parse_number(cell.replace(",", ".")) if is_number(cell) else None
