"""A model of SVMs, and its file: JSON in version 1 of the model format."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.io.provenance import as_loaded, as_stored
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
            "kind": "model",
            "format_version": _FORMAT_VERSION,
            "fps": self.fps,
            "detectors": [
                {"label": label, **asdict(detector), "weights": detector.weights.tolist()}
                for label, detector in self.detectors.items()
            ],
            "training": as_stored(self.training, output),
            "codebook_id": self.codebook_id,
            "codebook": self.codebook and self.codebook.as_plain(),
        }
        return json.dumps(stored, allow_nan=False).encode() + b"\n"


def model_from_plain(stored: Any, path: Path) -> Model:
    """Raises ValueError, KeyError or TypeError if the file at `path` is damaged."""
    model = Model(
        {str(entry["label"]): _detector(entry) for entry in stored["detectors"]},
        str(stored["codebook_id"]),
        None if stored["codebook"] is None else codebook_from_plain(stored["codebook"], path),
        None if stored["fps"] is None else float(stored["fps"]),
        as_loaded(stored["training"], path),
    )
    if not _is_sound(model):
        raise ValueError("its parts do not agree")
    return model


def _detector(entry: Any) -> Detector:
    return Detector(
        weights=np.array(entry["weights"], np.float64),
        power=float(entry["power"]),
        unit_length=int(entry["unit_length"]),
        threshold=float(entry["threshold"]),
        min_length=int(entry["min_length"]),
        max_length=None if entry["max_length"] is None else int(entry["max_length"]),
    )


def _is_sound(model: Model) -> bool:
    if not model.detectors or not (model.fps is None or 0 < model.fps < math.inf):
        return False
    codebook = model.codebook
    if codebook and (codebook.bins, codebook.id) != (model.bins, model.codebook_id):
        return False
    return all(
        one.weights.shape == (max(model.bins, 1),)
        and np.abs([*one.weights, one.threshold]).max() < _LARGEST_NUMBER
        and 0 <= one.power <= 1
        and 1 <= one.unit_length < _LARGEST_NUMBER
        and 1 <= one.min_length < _LARGEST_NUMBER
        and (one.max_length is None or one.min_length <= one.max_length < _LARGEST_NUMBER)
        for one in model.detectors.values()
    )
