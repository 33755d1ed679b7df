"""A recording as features and as words: what passes from one stage to the next."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cedtool.core.arrays import Floats
from cedtool.core.clock import Clock


@dataclass(frozen=True)
class Origin:
    """The raw file behind a recording, kept through every stage so that it can be shown.

    `options` are the reading options (JSON values) that give this one recording again.
    """

    path: Path
    kind: str
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Recording:
    """Per-frame features: `values` is frames x columns, with NaN for missing data.

    Columns with equal `units` share one scale when quantized. `files` are the files that were
    read in this run; there are none for an array.
    """

    name: str
    values: Floats
    columns: tuple[str, ...]
    units: tuple[str, ...]
    clock: Clock
    files: tuple[Path, ...] = ()
    origin: Origin | None = None

    @property
    def where(self) -> str:
        """How a message names this recording."""
        return _where(self.name, self.files)


@dataclass(frozen=True, eq=False)
class Words:
    """Per-frame word weights: `weights` is frames x words, at least 0, NaN in missing frames.

    Only words with equal `codebook` ids can be compared.
    """

    name: str
    weights: Floats
    codebook: str
    clock: Clock
    files: tuple[Path, ...] = ()
    origin: Origin | None = None

    @property
    def where(self) -> str:
        """How a message names this recording."""
        return _where(self.name, self.files)


def _where(name: str, files: tuple[Path, ...]) -> str:
    if not files:
        return name
    return f"{files[0]} ({name})" if ":" in name else str(files[0])
