"""A model of SVMs, and its file: JSON in version 1 of the model format."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cedtool.core.arrays import Floats
from cedtool.core.plain_values import as_plain, floats, ints
from cedtool.io.provenance import as_loaded, as_stored
from cedtool.models.saved import rate_in, stored_bytes
from cedtool.words.codebook import AS_WORDS, Codebook
from cedtool.words.codebook_file import codebook_from_plain

_FORMAT_VERSION = 1
_LARGEST_NUMBER = 1e12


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

    def as_bytes(self, output: Path) -> bytes:
        stored = {
            "fps": self.fps,
            "detectors": [{"label": name, **as_plain(one)} for name, one in self.detectors.items()],
            "training": as_stored(self.training, output),
            "codebook_id": self.codebook_id,
            "codebook": self.codebook and self.codebook.as_plain(),
        }
        return stored_bytes("model", _FORMAT_VERSION, stored)


def model_from_plain(stored: Any, path: Path) -> Model:
    """What `as_bytes` wrote to `path`, for `read_stored`."""
    codebook_id, bins = str(stored["codebook_id"]), len(stored["detectors"][0]["weights"])
    codebook = None if stored["codebook"] is None else codebook_from_plain(stored["codebook"], path)
    if not bins or (codebook and (codebook.bins, codebook.id) != (bins, codebook_id)):
        raise ValueError("its parts do not agree")
    detectors = {str(entry["label"]): _detector(entry, bins) for entry in stored["detectors"]}
    return Model(
        detectors, codebook_id, codebook, rate_in(stored), as_loaded(stored["training"], path)
    )


def _detector(entry: Any, bins: int) -> Detector:
    least = int(ints(entry, "min_length", low=1))
    return Detector(
        floats(entry, "weights", bins, low=-_LARGEST_NUMBER, high=_LARGEST_NUMBER),
        float(floats(entry, "power", low=0, high=1)),
        int(ints(entry, "unit_length", low=1)),
        float(floats(entry, "threshold", low=-_LARGEST_NUMBER, high=_LARGEST_NUMBER)),
        least,
        None if entry["max_length"] is None else int(ints(entry, "max_length", low=least)),
    )
