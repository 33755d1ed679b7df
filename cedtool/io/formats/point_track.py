"""Tracked points: what the readers of motion capture, poses and faces give."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.errors import InputError

MOST_POINTS = 2000
MOST_SAMPLES = 100_000_000  # frames x points: an hour of 130 markers at 200 Hz
_LAST_FRAME = 10**12

_Rows = TypeVar("_Rows", Floats, Ints)

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class PointTrack:
    """One individual's points: frames x points x 2 or 3, with NaN where a point is missing.

    `individual` is "" where the file names nobody. `frames` rise, and may have holes. `edges`
    join points by their index; in a skeleton each is (parent, child), and parents come first.
    """

    individual: str
    frames: Ints
    points: Floats
    names: tuple[str, ...]
    edges: tuple[tuple[int, int], ...] = ()

    def only(self, indices: Sequence[int]) -> "PointTrack":
        """The track of some of the points."""
        new = {old: index for index, old in enumerate(indices)}
        return replace(
            self,
            points=self.points[:, indices],
            names=tuple(self.names[index] for index in indices),
            edges=tuple((new[a], new[b]) for a, b in self.edges if a in new and b in new),
        )


@dataclass(frozen=True, eq=False)
class Capture:
    """The contents of a motion capture file. Frame 0 of its tracks is at `start_s`.

    `stated_frames` is the count in the header, and `up_axis` 0, 1 or 2 where the file says.
    """

    tracks: list[PointTrack]
    fps: float | None
    start_s: float = 0.0
    stated_frames: int | None = None
    length_unit: str | None = None
    up_axis: int | None = None


def check_size(path: Path, frames: int, points: int) -> None:
    """Refuse a file with nothing in it, or with too much, before any memory is claimed."""
    if frames <= 0 or points <= 0:
        lacking = "frames" if frames <= 0 else "tracked points"
        raise InputError(f"{path}: the file holds no {lacking}. Export it again.")
    if frames * points > MOST_SAMPLES:
        raise InputError(
            f"{path}: {frames} frames of {points} points are more than the {MOST_SAMPLES} "
            "samples that can be read. Export a shorter stretch, or fewer points."
        )


def report_count(path: Path, what: str, stated: int | None, found: int) -> None:
    """Warn where a header and the data disagree."""
    if stated is not None and stated != found:
        cause = " It may be truncated." if found < stated else ""
        _log.warning(f"{path}: the header says {stated} {what}, but the file holds {found}.{cause}")


def frame_numbers(path: Path, column: Floats) -> Ints:
    """A column of frame numbers as integers."""
    wrong = np.flatnonzero(~(np.abs(column) < _LAST_FRAME) | (column != np.rint(column)))
    if len(wrong):
        raise InputError(
            f"{path}: data row {wrong[0] + 1} has {column[wrong[0]]:g} for a frame number. "
            "Correct or delete that row."
        )
    return column.astype(np.int64)


def in_frame_order(where: Path | str, frames: Ints, rows: _Rows) -> tuple[Ints, _Rows]:
    """The frame numbers and rows of one individual, who can be in a frame only once."""
    if np.all(frames[1:] > frames[:-1]):
        return frames, rows
    order = np.argsort(frames, kind="stable")
    frames = frames[order]
    if len(twice := frames[1:][frames[1:] == frames[:-1]]):
        raise InputError(
            f"{where}: frame {twice[0]} occurs twice. If these are several individuals, track "
            "them so that each has an id; if several recordings, give each a file."
        )
    return frames, rows[order]


def blank_placeholders(points: Floats) -> Floats:
    """Make NaN, in place, the points that are partly missing, not finite, or all zeros."""
    with np.errstate(over="ignore", invalid="ignore"):
        square = np.einsum("...i,...i->...", points, points)
    points[~((square > 0) & (square < 1e30))] = np.nan
    return points


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    """The names, with `#2`, `#3`... after those that repeat."""
    counts: Counter[str] = Counter()
    found: dict[str, None] = {}
    for name in names:
        unique = name
        while unique in found:
            counts[name] += 1
            unique = f"{name}#{counts[name] + 1}"
        found[unique] = None
    return tuple(found)


def split_subjects(
    frames: Ints, points: Floats, labels: Sequence[str], prefixes: Iterable[str] = ()
) -> list[PointTrack]:
    """A track per subject, for markers labelled `subject:marker` or with one of `prefixes`."""
    known = tuple(sorted(filter(None, prefixes), key=len, reverse=True))
    subjects: dict[str, dict[int, str]] = {}
    for index, label in enumerate(labels):
        prefix = next(filter(label.startswith, known), label[: label.rfind(":") + 1])
        subjects.setdefault(prefix.rstrip(":_"), {})[index] = label[len(prefix) :]
    if len(subjects) > 1 and "" in subjects:
        subjects["unassigned"] = subjects.get("unassigned", {}) | subjects.pop("")
    return [
        PointTrack(
            subject,
            frames,
            points if len(subjects) == 1 else points[:, list(markers)],
            distinct(markers.values()),
        )
        for subject, markers in subjects.items()
    ]
