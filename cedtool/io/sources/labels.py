"""Label files of every kind: reading them, and describing them for `info`."""

from collections import Counter
from pathlib import Path
from typing import Any

from cedtool.io.formats.annotations import Sheet
from cedtool.io.formats.audacity import read_audacity
from cedtool.io.formats.boris import read_project
from cedtool.io.formats.boris_text import read_export
from cedtool.io.formats.elan import read_eaf
from cedtool.io.formats.elan_text import read_elan_text
from cedtool.io.formats.label_tables import read_label_table
from cedtool.io.formats.text import read_start, without_compression
from cedtool.io.options import ReadOptions

_MOST_LISTED = 50  # a transcript has as many labels as sentences


def read_sheets(path: Path, kind: str) -> list[Sheet]:
    """The sheets in a file of the `kind` that `kind_of` gave. Any other is tried as our table."""
    extension = without_compression(path).suffix.lower()
    first = read_start(path, 4096).removeprefix(b"\xef\xbb\xbf").lstrip()[:1]
    if kind == "elan":
        return read_eaf(path) if extension == ".eaf" or first == b"<" else read_elan_text(path)
    if kind == "boris":
        return read_project(path) if extension == ".boris" or first == b"{" else read_export(path)
    return read_audacity(path) if kind == "audacity" else read_label_table(path)


def describe(path: Path, kind: str, options: ReadOptions) -> dict[str, Any]:
    """`segments` counts intervals with times of their own, so no points or dependent ones."""
    sheets = read_sheets(path, kind)
    spans = [span for sheet in sheets for span in sheet.spans]
    dependent = [span for sheet in sheets for span in sheet.dependent]
    labels = Counter(span.label for span in spans)
    where_present = {
        "labels": dict(labels.most_common(_MOST_LISTED)),
        "distinct_labels": len(labels),
        "points": sum(sheet.points for sheet in sheets),
        "dependent_annotations": len(dependent),
        "recordings": [name for sheet in sheets if (name := sheet.recording or sheet.title)],
        "media": sorted({media.name for sheet in sheets for media in sheet.media}),
        "individuals": sorted({span.subject for span in spans} - {""}),
        "tiers": sorted({span.tier for span in spans + dependent} - {""}),
        "faults": [sheet.fault for sheet in sheets if sheet.fault],
    }
    return {"segments": len(spans)} | {key: fact for key, fact in where_present.items() if fact}
