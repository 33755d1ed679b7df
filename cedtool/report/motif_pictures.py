"""The pictures that `motifs fit` drew, if its folder still holds the model behind a result."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from cedtool.io.files import digest_of
from cedtool.motifs.model import disagreement
from cedtool.motifs.model_file import MODEL
from cedtool.report.shown_results import MOTIF_MATCHES, provenance_in
from cedtool.report.subject import Subject

_TYPES = {".png": "image/png", ".svg": "image/svg+xml", ".gif": "image/gif"}
_MOST_BYTES = 12_000_000


def motif_pictures(subject: Subject) -> tuple[dict[str, list[Any]], list[str]]:
    """Those of each label, and notes on the model."""
    folder, notes = _fit_folder(subject)
    return _pictures(folder, subject.timeline.labels) if folder else {}, notes


def _fit_folder(subject: Subject) -> tuple[Path | None, list[str]]:
    provenance, path = subject.provenance, subject.path
    if model := provenance.get("model"):
        folder = Path(model["path"])
        digests = {entry["sha256"] for entry in provenance.get("inputs", [])}
        if not ((folder / MODEL).is_file() and digest_of(folder / MODEL) in digests):
            return None, [
                f"No pictures of the motifs: {folder.name} no longer holds the model that was "
                "applied. Put it back, or run motifs apply again."
            ]
        return folder, disagreement(provenance_in(folder / MOTIF_MATCHES).get("agreement", []))
    # A fit writes its pictures together with this table, and a later fit replaces both.
    is_in_place = path and path.name == MOTIF_MATCHES and "agreement" in provenance
    notes = disagreement(provenance.get("agreement", []))
    return path.parent if path and is_in_place else None, notes


def _pictures(folder: Path, labels: list[str]) -> dict[str, list[Any]]:
    """Every still, then animations while there is room. The map of words is shown last."""
    numbers = {label: own[1] for label in labels if (own := re.fullmatch(r"motif (\d+)", label))}
    pictures, room = defaultdict(list), _MOST_BYTES
    for extension, kind in _TYPES.items():
        for label, number in numbers.items():
            file = folder / "pictures" / f"motif_{number}{extension}"
            if file.is_file() and file.stat().st_size <= room:
                room -= file.stat().st_size
                pictures[label].append({"blob": file.read_bytes(), "type": kind})
    for shown in pictures.values():
        shown.sort(key=lambda one: one["type"] == _TYPES[".svg"])
    return pictures
