"""Tracked points: what the readers of motion capture, poses and faces give."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.core.errors import InputError
from cedtool.io.keypoints.timing import Stamps

UNLABELLED = re.compile(r"(?i)(.*:)?\*\d+|unlabell?ed[_ ]?\d*")
MOST_POINTS = 2000
MOST_SAMPLES = 100_000_000  # frames x points: an hour of 130 markers at 200 Hz
_LAST_FRAME = 10**12
_ALWAYS_SPANNED_FRAMES = 500_000
_MOST_FRAMES_PER_ROW = 50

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

    @property
    def seen(self) -> Bools:
        """Frames x points."""
        return np.asarray(~np.isnan(self.points[..., 0]))

    def only(self, indices: Sequence[int]) -> "PointTrack":
        """The track of some of the points."""
        if list(indices) == list(range(len(self.names))):
            return self
        new = {old: index for index, old in enumerate(indices)}
        return replace(
            self,
            points=self.points[:, indices],
            names=tuple(self.names[index] for index in indices),
            edges=tuple((new[a], new[b]) for a, b in self.edges if a in new and b in new),
        )


@dataclass(frozen=True, eq=False)
class Capture:
    """The tracked bodies in a file. Frame 0 is at `start_s`, and `facts` are for `info`.

    Motion capture is in a room's coordinates, with `up_axis` 0, 1 or 2 where the file says.
    Other points are as a camera sees them.
    """

    tracks: list[PointTrack]
    fps: float | None = None
    start_s: float = 0.0
    is_mocap: bool = False
    up_axis: int | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    stamps: Stamps | None = None
    counts_from_video: bool = True
    """Whether the frames are a video's, so that those before the first row are missing."""
    stride: int = 1
    """3 where only every third picture was tracked, and is a frame."""
    video: str = ""
    """The path of the video, where the file states it."""
    listed: Ints | None = None
    """The frames that were looked at, if some of them hold nobody."""
    has_details: bool = False
    """Whether it may hold the points of a face and of hands beside those of the body."""


def check_size(path: Path | str, frames: int, points: int) -> None:
    """Refuse a file with nothing in it, or with too much, before any memory is claimed."""
    if frames <= 0 or points <= 0:
        lacking = "frames" if frames <= 0 else "tracked points"
        raise InputError(f"{path}: the file holds no {lacking}. Export it again.")
    if frames * points > MOST_SAMPLES:
        raise InputError(
            f"{path}: {frames} frames of {points} points are more than the {MOST_SAMPLES} "
            "samples that can be read. Export a shorter stretch, or fewer points."
        )


def report_count(path: Path | str, what: str, stated: int | None, found: int) -> dict[str, Any]:
    """Warn where a header and the data disagree, and give that as a fact for `info`."""
    if stated is None or stated == found:
        return {}
    cause = " It may be truncated." if found < stated else ""
    _log.warning(f"{path}: the header says {stated} {what}, but the file holds {found}.{cause}")
    return {f"{what}_in_header": stated}


def frame_numbers(path: Path | str, column: Floats) -> Ints:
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


def frame_span(path: Path | str, frames: Sequence[Ints], from_zero: bool = True) -> range:
    """The frames that all individuals of a file share: from 0, unless they start far later."""
    first, last = min(int(own[0]) for own in frames), max(int(own[-1]) for own in frames)
    room = max(_ALWAYS_SPANNED_FRAMES, _MOST_FRAMES_PER_ROW * max(map(len, frames)))
    if last - first >= room:
        raise InputError(
            f"{path}: its {max(map(len, frames))} rows span the frames {first} to {last}. "
            "Correct the stray frame number, or split the file at the gap."
        )
    return range(0 if from_zero and first >= 0 and last < room else first, last + 1)


def on_span(path: Path | str, frames: Ints, rows: Floats, span: range) -> Floats:
    """Each row at its frame, and NaN in the frames that have none."""
    if len(frames) == len(span):
        return rows
    check_size(path, len(span), max(1, rows.shape[1]))
    placed = np.full((len(span), *rows.shape[1:]), np.nan)
    placed[frames - span.start] = rows
    return placed


def blank_placeholders(points: Floats) -> Floats:
    """Make NaN, in place, the points that are partly missing, not finite, or all zeros."""
    with np.errstate(over="ignore", invalid="ignore"):
        square = np.einsum("...i,...i->...", points, points)
    unusable = np.flatnonzero(~((square > 0) & (square < 1e30)))
    points[np.unravel_index(unusable, square.shape)] = np.nan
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
    return [
        PointTrack(
            subject,
            frames,
            points if len(subjects) == 1 else points[:, list(markers)],
            distinct(markers.values()),
        )
        for subject, markers in subjects.items()
    ]
