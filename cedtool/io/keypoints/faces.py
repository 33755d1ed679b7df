"""Tables of faces as recordings: action units, landmarks, head rotation and gaze."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.errors import InputError, UsageError
from cedtool.core.recording import Recording
from cedtool.features.face_shape import face_shape
from cedtool.io.contents import Features, Figure
from cedtool.io.keypoints.bodies import Individuals
from cedtool.io.keypoints.tracks import (
    Capture,
    PointTrack,
    blank_placeholders,
    check_size,
    frame_span,
    on_span,
)
from cedtool.io.preview import Preview
from cedtool.io.tables.columns import Columns
from cedtool.io.tables.delimited import DelimitedFile

# The 68 landmarks: each region's first number and size, and whether its outline is closed.
_REGIONS = (
    ("jaw", 0, 17, False),
    ("brow", 17, 5, False),
    ("brow", 22, 5, False),
    ("nose", 27, 4, False),
    ("nose", 31, 5, False),
    ("eye", 36, 6, True),
    ("eye", 42, 6, True),
    ("mouth", 48, 12, True),
    ("mouth", 60, 8, True),
)
LANDMARKS = tuple(f"{name}_{first + at}" for name, first, size, _ in _REGIONS for at in range(size))
OUTLINES = tuple(
    (first + at, first + (at + 1) % size)
    for _, first, size, is_closed in _REGIONS
    for at in range(size if is_closed else size - 1)
)

# The kinds of features in the order of preference, and their units.
_UNITS = {
    "aus": "action unit",
    "landmarks": "eye distance",
    "head": "head angle",
    "gaze": "gaze angle",
    "emotions": "emotion",
}

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Faces:
    """Each face's video frames, from 0, and its values in them, NaN where tracking failed.

    `frames` are those that have any row. `timing` has no tracks.
    """

    each: dict[str, tuple[Ints, Floats]]
    frames: Ints
    timing: Capture


class FaceTable(Individuals):
    """A subclass finds the columns in its tool's header, and reads only those that are wanted."""

    names: list[str]
    groups: dict[str, list[int]]
    """The columns of each kind of feature. Landmarks come point by point."""
    image_landmarks: list[int]
    cures: Mapping[str, str]
    """How to get each kind of feature, and "pixels", from the tool."""

    def faces(self, columns: Sequence[int]) -> Faces:
        raise NotImplementedError

    def facts(self) -> dict[str, Any]:
        groups = self._chosen_groups()
        found = self.faces(list(chain(*groups.values())))
        span = int(found.frames[-1] - found.frames[0]) + 1
        missing = {name or self.name: round(1 - n / span, 4) for name, n in _seen(found).items()}
        _, values = next(iter(found.each.values()))
        return {
            "frames": len(found.frames),
            "fps": self._clock_of(frame_span(self.where, [found.frames]), found.timing).fps,
            "columns": list(self._features(groups, values[:1]).columns),
            "features": [group for group in _UNITS if self.groups.get(group)],
            "individuals": list(missing),
            "missing": missing,
        }

    def recordings(self, groups_together: bool = False) -> list[Recording]:
        groups = self._chosen_groups()
        found = self.faces(list(chain(*groups.values())))
        span, seen = frame_span(self.where, [found.frames]), _seen(found)
        clock, recordings = self._clock_of(span, found.timing), []
        for name in self._chosen(seen, {}):
            individual = name if len(seen) > 1 else ""
            if share := 1 - seen[name] / len(span):
                _log.info(
                    f"{self._named(individual)}: the face is missing in {share:.1%} of frames."
                )
            frames, values = found.each[name]
            features = self._features(groups, values)
            placed = features._replace(values=on_span(self.where, frames, features.values, span))
            recordings.append(self._tracked_recording(placed, clock, individual))
        return recordings

    def points(self) -> list[PointTrack]:
        if not self.image_landmarks:
            cure = self.cures["pixels"]
            raise InputError(f"{self.where}: it has no landmarks x_0 to y_67. {cure}.")
        return self._outlines(self.faces(self.image_landmarks))

    def figures(self) -> list[Figure]:
        if not self.image_landmarks:
            return []
        found = self.faces(self.image_landmarks)
        span = frame_span(self.where, [found.frames])
        clock = self._clock_of(span, found.timing)
        return [
            Figure(on_span(self.where, one.frames, one.points, span), one.names, one.edges, clock)
            for one in self._outlines(found)
        ]

    def _outlines(self, found: Faces) -> list[PointTrack]:
        tracks = (
            PointTrack(name, frames, _landmarks(values), LANDMARKS, OUTLINES)
            for name in self._chosen(_seen(found), {})
            for frames, values in [found.each[name]]
        )
        return [track.only(self._chosen_parts(LANDMARKS)) for track in tracks]

    def _chosen_groups(self) -> dict[str, list[int]]:
        present, parts = [group for group in _UNITS if self.groups.get(group)], self.options.parts
        default = "landmarks" if parts else next(iter(present), "aus")
        asked = [word.strip() for word in (self.options.features or default).lower().split(",")]
        for group in asked:
            if group not in self.groups:
                raise UsageError(
                    f"--features {group} does not apply to {self.where}. "
                    f"Use {', '.join(self.groups)}, or several with commas between."
                )
            if group not in present:
                other = f", or use --features {' or '.join(present)}" if present else ""
                raise InputError(
                    f"{self.where}: it has no {group} columns. {self.cures[group]}{other}."
                )
        if parts and "landmarks" not in asked:
            raise UsageError("--parts chooses among a face's landmarks. For others, use --columns.")
        return {group: self.groups[group] for group in present if group in asked}

    def _features(self, groups: dict[str, list[int]], values: Floats) -> Features:
        blocks, columns, units = [], [], []
        for group, read in groups.items():
            block, values = values[:, : len(read)], values[:, len(read) :]
            names = [self.names[column] for column in read]
            if group == "landmarks":
                parts = self._chosen_parts(LANDMARKS)
                shape = face_shape(_landmarks(block))[:, parts]
                block, axes = shape.reshape(len(shape), -1), "xyz"[: shape.shape[2]]
                names = [f"{LANDMARKS[at]}_{axis}" for at in parts for axis in axes]
            blocks.append(block)
            columns += names
            units += [_UNITS[group]] * len(names)
        return Features(np.hstack(blocks), columns, units)


class TextFaceTable(FaceTable):
    """A tool's text table. `_at` has the position of each name, in lower case."""

    def _open(self, file: Preview, is_header: Callable[[set[str]], bool], fault: str) -> None:
        self._file = DelimitedFile(file.text)
        rows = (row for row in self._file.head if is_header(set(map(str.lower, row.cells))))
        if (header := next(rows, None)) is None:
            raise InputError(f"{self.where}: {fault}")
        self._header = header
        self._at = {name.lower(): at for at, name in enumerate(header.filled)}

    def _columns(self, pattern: str) -> list[int]:
        """The columns whose lower-case names match, in the order of their names."""
        return [at for name, at in sorted(self._at.items()) if re.fullmatch(pattern, name)]

    def _read(
        self, keys: Sequence[str], columns: Sequence[int]
    ) -> tuple[Columns, dict[str, Floats], Floats]:
        """The table, its columns named `keys`, and the values of `columns`."""
        wanted, header = [*(self._at[name] for name in keys), *columns], self._header
        only = list(dict.fromkeys(wanted))
        table = self._file.body(
            header.line + 1, header.filled, decimal=self.options.decimal, only=only
        )
        check_size(self.where, table.rows, max(1, len(columns) // 3))
        at = list(map(only.index, wanted))
        named = dict(zip(keys, table.numbers(at[: len(keys)]).T, strict=True))
        return table, named, table.numbers(at[len(keys) :])


def _landmarks(values: Floats) -> Floats:
    return blank_placeholders(values.reshape(len(values), len(LANDMARKS), -1))


def _seen(found: Faces) -> dict[str, int]:
    """In how many frames each face is."""
    return {name: int((~np.isnan(own)).any(axis=1).sum()) for name, (_, own) in found.each.items()}
