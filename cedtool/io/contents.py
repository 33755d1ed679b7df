"""What a reader returns: the contents of one file, which `info`, searches and reports all use."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cedtool.core.arrays import Floats
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.core.recording import Origin, Recording
from cedtool.io.files import stem_of
from cedtool.io.options import ReadOptions

if TYPE_CHECKING:
    from cedtool.io.annotations import Sheet


class Features(NamedTuple):
    """`values` is frames x columns."""

    values: Floats
    columns: Sequence[str]
    units: Sequence[str]


@dataclass(frozen=True, eq=False)
class Figure:
    """One individual to draw: `points` is frames x points x 2 or 3, NaN where missing.

    `up` is the axis that points up, and its sign. It is None for points as a camera sees them.
    """

    points: Floats
    names: tuple[str, ...]
    bones: tuple[tuple[int, int], ...]
    clock: Clock
    up: tuple[int, int] | None = None


class Contents:
    """A file, or a table in memory, with the options that it is read by.

    `where` is its path, or the name of the table. `kind` is what it holds, `format` the tool or
    layout, and `takes` the reading options that apply to it besides those that apply to all.
    """

    kind = ""
    takes: frozenset[str] = frozenset()
    applied: dict[str, Any] | None = None  # for the output of an earlier stage, its options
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

    def sheets(self) -> "list[Sheet]":
        """The labelled intervals."""
        return []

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
