"""Audacity's label text: start, end and label between tabs, in seconds, with no quoting."""

from pathlib import Path

from cedtool.core.errors import InputError
from cedtool.io.formats.annotations import Sheet, Span, Track, one_list, untagged
from cedtool.io.formats.numbers import is_number, parse_number
from cedtool.io.formats.text import read_lines


def read_audacity(path: Path) -> list[Sheet]:
    """One sheet; several where the labels name their recordings, as ours do."""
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
    return list(sheets.values())


def audacity_bytes(tracks: list[Track], output: Path) -> bytes:
    lines = (
        f"{mark.start_s:.6f}\t{mark.end_s:.6f}\t{mark.label}\n" for mark in one_list(tracks, output)
    )
    return "".join(lines).encode()


def _seconds(cell: str) -> float | None:
    """Audacity takes either decimal mark, and never groups digits."""
    return parse_number(cell.replace(",", ".")) if is_number(cell) else None
