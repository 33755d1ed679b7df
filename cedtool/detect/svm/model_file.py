"""Trained detectors as one JSON file, which holds only numbers and text."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.detect.svm.model import Detector, Model
from cedtool.io.provenance import as_loaded, as_stored
from cedtool.words.codebook_file import codebook_from_plain

KIND = "model"
_FORMAT_VERSION = 1
_LARGEST_NUMBER = 1e12


def model_bytes(model: Model, output: Path) -> bytes:
    stored = {
        "kind": KIND,
        "format_version": _FORMAT_VERSION,
        "fps": model.fps,
        "detectors": [
            {"label": label, **asdict(detector), "weights": detector.weights.tolist()}
            for label, detector in model.detectors.items()
        ],
        "training": as_stored(model.training, output),
        "codebook_id": model.codebook_id,
        "codebook": model.codebook and model.codebook.as_plain(),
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
