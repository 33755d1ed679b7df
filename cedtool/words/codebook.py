"""Everything that turns a recording's features into words."""

import hashlib
import json
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats

AS_WORDS = "as-words-"  # how the id of words begins that have no codebook
SHAPE_TAPS = 9


@dataclass(frozen=True, eq=False)
class Codebook:
    """Features become `(values - offsets) / scales`, gain their context, and meet the centres.

    They are first calibrated against the `anchors`, and last turned onto the `axes`, where those
    are given. The centres run from the stillest to the liveliest.
    With `resting`, the words are instead the shapes of one channel (`quantize/shapes.py`).
    """

    columns: tuple[str, ...]
    unused_columns: tuple[str, ...]  # empty in a recording that the codebook was fitted on
    fps: float | None
    offsets: Floats
    scales: Floats
    context_frames: int
    spread_floor: float
    centres: Floats  # words x (axes; without them, columns, or twice as many with context)
    kernel: str
    gamma: float
    transitions: bool
    resting: Floats | None = None  # the word weights of a frame at rest
    axes: Floats | None = None
    anchors: Floats | None = None  # (levels, spreads) x sampled frames x columns, unscaled
    units: tuple[str, ...] = ()  # of the columns, with `anchors`

    @property
    def bins(self) -> int:
        words = len(self.centres)
        return words + words**2 if self.transitions else words

    @cached_property
    def id(self) -> str:
        """Equal for codebooks that give equal words."""
        meaning = self.as_plain() | {"fps": None}
        return hashlib.sha256(json.dumps(meaning, sort_keys=True).encode()).hexdigest()[:16]

    def as_plain(self) -> dict[str, Any]:
        """The fields as JSON values."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {
            name: value.tolist() if isinstance(value, np.ndarray) else value
            for name, value in values.items()
        }
