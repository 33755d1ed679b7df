"""A recording, as features or as words: what passes from one stage to the next."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats, Floats32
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
    """Per-frame features or words: `values` is frames x columns, with NaN for missing data.

    Columns with equal `units` share one scale when quantized. `files` are the files that were
    read in this run; there are none for an array. Words have the id of their `codebook`, and
    no column names: their values are weights of at least 0, comparable within one codebook.
    Their `trace`, where they have one, is each frame on a few axes of that codebook, unsmoothed.
    """

    name: str
    values: Floats
    columns: tuple[str, ...]
    units: tuple[str, ...]
    clock: Clock
    files: tuple[Path, ...] = ()
    origin: Origin | None = None
    codebook: str = ""
    trace: Floats32 | None = None

    @classmethod
    def without_values(
        cls, name: str, clock: Clock, files: tuple[Path, ...] = (), origin: Origin | None = None
    ) -> "Recording":
        """For naming a recording, and for the provenance."""
        return cls(name, np.empty((0, 0)), (), (), clock, files, origin)

    @property
    def is_words(self) -> bool:
        return bool(self.codebook)

    @property
    def where(self) -> str:
        """How a message names this recording."""
        if not self.files:
            return self.name
        return f"{self.files[0]} ({self.name})" if ":" in self.name else str(self.files[0])

    def in_memory(self) -> "Recording":
        """With true arrays, for kernels. In a batch, an input has stand-ins that read from disk."""
        trace = None if self.trace is None else self.trace[:]
        return replace(self, values=self.values[:], trace=trace)

    def as_words(
        self, weights: Floats, codebook: str, trace: Floats32 | None = None
    ) -> "Recording":
        return replace(self, values=weights, columns=(), units=(), codebook=codebook, trace=trace)
