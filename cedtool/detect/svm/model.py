"""What `train` learns and `discover ed` applies."""

from dataclasses import dataclass, field
from typing import Any

from cedtool.core.arrays import Floats
from cedtool.words.codebook import AS_WORDS, Codebook


@dataclass(frozen=True, eq=False)
class Detector:
    """Scores a segment of L frames whose normalised histogram is p:

        score = (weights . p) (L / unit_length)^power - threshold

    A detection scores at least 0, and has from `min_length` to `max_length` frames.
    """

    weights: Floats
    power: float
    unit_length: int
    threshold: float
    min_length: int
    max_length: int | None


@dataclass(frozen=True, eq=False)
class Model:
    """A detector for each label, on the words of one codebook.

    `codebook` is None if the words came ready-made. `training` is a record in JSON values.
    """

    detectors: dict[str, Detector]
    codebook_id: str
    codebook: Codebook | None
    fps: float | None
    training: dict[str, Any] = field(default_factory=dict)

    @property
    def takes_weights(self) -> bool:
        """Whether the columns of a recording are its words, as with `--as-words`."""
        return self.codebook_id.startswith(AS_WORDS)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.detectors)

    @property
    def bins(self) -> int:
        return len(next(iter(self.detectors.values())).weights)
