"""What a reader returns: the contents of one file, which `info`, searches and reports all use."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from cedtool.core.arrays import Floats
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.core.recording import Origin, Recording
from cedtool.features.gaps import count_missing_frames
from cedtool.io.annotations import Sheet
from cedtool.io.files import stem_of
from cedtool.io.read_options import ReadOptions

_MOST_LISTED = 50  # a transcript has as many labels as sentences


class Features(NamedTuple):
    """`values` is frames x columns."""

    values: Floats
    columns: Sequence[str]
    units: Sequence[str]


@dataclass(frozen=True, eq=False)
class Figure:
    """One individual to draw: `points` is frames x points x 2 or 3, NaN where missing.

    `up` is the axis that points up, and its sign. It is None for points as a camera sees them.
    `bones` are those that the file states.
    """

    points: Floats
    names: tuple[str, ...]
    bones: tuple[tuple[int, int], ...]
    clock: Clock
    up: tuple[int, int] | None = None
    individual: str = ""


class Contents:
    """A file, or a table in memory, with the options that it is read by.

    `where` is its path, or the name of the table. `kind` is what it holds, `format` the tool or
    layout, and `takes` the reading options that apply to it besides those that apply to all.
    """

    kind = ""
    takes: frozenset[str] = frozenset()
    applied: dict[str, Any] | None = None  # for the output of an earlier stage, its options
    converts_fps = False  # --fps is the rate of a video, and its own rate follows from that
    figures_show_features = False  # so that a report needs no traces beside them

    def __init__(self, where: Path | str, format: str, options: ReadOptions) -> None:
        self.where, self.format, self.options = where, format, options
        self.name = stem_of(where) if isinstance(where, Path) else where
        self.files: tuple[Path, ...] = (where,) if isinstance(where, Path) else ()

    def facts(self) -> dict[str, Any]:
        """What `info` shows."""
        return {}

    def recordings(self, groups_together: bool = False) -> list[Recording]:
        raise InputError(
            f"{self.where}: it holds {self._described()}, not a recording. "
            "Give a table, a video, a sound, or a motion capture or tracking file."
        )

    def figures(self) -> list[Figure]:
        """The chosen individuals, for playback."""
        return []

    def sheets(self) -> list[Sheet]:
        """The labelled intervals."""
        return []

    def _signal_facts(self, recordings: Sequence[Recording]) -> dict[str, Any]:
        first, prefix = recordings[0], f"{self.name}:"
        return {
            "frames": max(one.clock.frames for one in recordings),
            "fps": first.clock.fps,
            "start_s": first.clock.start_s if first.clock.fps else None,
            "missing_frames": sum(count_missing_frames(one.values) for one in recordings),
            "columns": list(first.columns),
            "units": list(first.units),
            "individuals": [one.name.removeprefix(prefix) for one in recordings],
        }

    def _described(self) -> str:
        return f"a {self.kind}" if self.kind in ("model", "codebook") else self.kind

    def _recording(
        self, features: Features, clock: Clock, part: str = "", /, **choosing: Any
    ) -> Recording:
        """The recording of one `part` of the file, which the options `choosing` pick out again."""
        name = f"{self.name}:{part}" if part else self.name
        origin = Origin(self.files[0], self.format, choosing) if self.files else None
        values, columns, units = features
        return Recording(name, values, tuple(columns), tuple(units), clock, self.files, origin)


class Annotations(Contents):
    """A label file."""

    kind = "labels"

    def __init__(self, path: Path, format: str, options: ReadOptions, sheets: list[Sheet]) -> None:
        super().__init__(path, format, options)
        self._sheets = sheets

    def sheets(self) -> list[Sheet]:
        return self._sheets

    def facts(self) -> dict[str, Any]:
        """`segments` counts intervals with times of their own, so no points or dependent ones."""
        sheets = self._sheets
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
