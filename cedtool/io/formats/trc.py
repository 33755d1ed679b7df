"""Track row column files (Motion Analysis, OpenSim): X, Y and Z of each marker, a row per frame."""

import math
import re
from itertools import pairwise
from pathlib import Path

import numpy as np

from cedtool.core.errors import InputError
from cedtool.io.files import read_start
from cedtool.io.keypoints.bodies import Bodies
from cedtool.io.keypoints.tracks import (
    Capture,
    blank_placeholders,
    check_size,
    frame_numbers,
    in_frame_order,
    report_count,
    split_subjects,
)
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.delimited import DelimitedFile
from cedtool.io.tables.layout import Row
from cedtool.io.tables.numbers import is_number, parse_number, proven_decimal


def recognises(file: Preview) -> bool:
    return file.has(r"\A\W*pathfiletype\b")


def read(file: Preview, options: ReadOptions) -> Bodies:
    return Bodies(file.path, "trc", options, read_trc(file.path, options.decimal))


def read_trc(path: Path, decimal: str | None = None) -> Capture:
    """The markers, with a track per subject."""
    # Rows are ragged and the first line is free text, so the header shows the separator best.
    after_frame = re.search(rb'(?i)frame ?#"? *([\t,;])', read_start(path, 1 << 16))
    file = DelimitedFile(path, after_frame[1].decode() if after_frame else None)
    head = file.head
    at = next((at for at, row in enumerate(head) if re.match(r"(?i)frame ?#", row.cells[0])), None)
    if at is None:
        raise InputError(
            f"{path}: no row starts with Frame# and names the markers. "
            "Check that this is a whole TRC file."
        )
    stated = _header_values(head[:at])
    labels = _labels(head[at].cells[2:])
    body = [row for row in head[at + 1 :] if is_number(row.cells[0])]
    check_size(path, len(body), len(labels))
    names = ["Frame#", "Time", *(f"{label} {axis}" for label in labels for axis in "XYZ")]
    decimal = decimal or proven_decimal(cell for row in body[:24] for cell in row.cells)
    columns = file.body(body[0].line, names, decimal=decimal, ragged=True)
    check_size(path, columns.rows, len(labels))
    values = columns.numbers(range(len(names)))
    frames, values = in_frame_order(path, frame_numbers(path, values[:, 0]), values)
    points = blank_placeholders(values[:, 2:].reshape(len(frames), -1, 3))

    def number(name: str) -> float | None:
        cell = stated.get(name, "")
        value = parse_number(cell, proven_decimal([cell]) or decimal or ".")
        return value if value is not None and 0 < value < 1e12 else None

    stated_frames, stated_markers = (
        int(number(n) or 0) or None for n in ("numframes", "nummarkers")
    )
    facts = report_count(path, "frames", stated_frames, len(frames))
    report_count(path, "markers", stated_markers, len(labels))
    start_s, end_s = map(float, values[[0, -1], 1])
    timed = (
        int(frames[-1] - frames[0]) / (end_s - start_s) if 1e-6 < end_s - start_s < 1e9 else None
    )
    return Capture(
        split_subjects(frames - frames[0], points, labels),
        number("datarate") or timed,
        start_s=start_s if math.isfinite(start_s) else 0.0,
        is_mocap=True,
        facts=facts | {"length_unit": stated.get("units")},
    )


def _header_values(rows: list[Row]) -> dict[str, str]:
    """The row of values under the row of keys: DataRate, NumFrames, Units and so on."""
    for keys, values in pairwise(rows):
        if keys.cells[0].lower().startswith("datarate"):
            names = " ".join(keys.cells).lower().split()
            cells = values.cells if keys.cells[0].isalpha() else " ".join(values.cells).split()
            return dict(zip(names, cells, strict=False))
    return {}


def _labels(cells: list[str]) -> list[str]:
    """A name stands above each X column, but some writers leave out the empty cells between."""
    named = np.flatnonzero([bool(cell) for cell in cells])
    if len(named) and not np.any(named % 3):
        return [cells[at] or f"point{at // 3 + 1}" for at in range(0, named[-1] + 1, 3)]
    return [cells[at] for at in named]
