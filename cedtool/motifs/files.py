"""The files of a motif model, and the checkpoint of an unfinished fit. Neither can run code."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from cedtool.core.errors import InputError

MODEL = "model.json"
SCENE = "scene.npz"
CHECKPOINT = "checkpoint.npz"
_FORMAT_VERSION = 1

Arrays = dict[str, NDArray[Any]]


def write_model(stream: BinaryIO, fields: Mapping[str, Any]) -> None:
    stored = {"kind": "motif-model", "format_version": _FORMAT_VERSION, **fields}
    stream.write(json.dumps(stored, default=lambda value: value.tolist()).encode() + b"\n")


def read_model(folder: Path) -> dict[str, Any]:
    """The fields that `write_model` was given, as JSON values."""
    path = folder / MODEL
    if not path.is_file():
        is_unfinished = (folder / CHECKPOINT).is_file()
        raise InputError(
            f"{folder}: its fit was stopped. Run the same `motifs fit` again to finish it."
            if is_unfinished
            else f"{folder}: this is not a motif model. Give the folder that `motifs fit` wrote."
        )
    try:
        stored = json.loads(path.read_bytes())
        is_newer = stored["format_version"] > _FORMAT_VERSION
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise damaged(path) from error
    if is_newer:
        raise InputError(f"{path}: a newer cedtool wrote this model. Upgrade cedtool to read it.")
    return dict(stored)


def write_arrays(stream: BinaryIO, arrays: Arrays, *, compressed: bool) -> None:
    (np.savez_compressed if compressed else np.savez)(stream, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> Arrays:
    try:
        with np.load(path, allow_pickle=False) as stored:
            return dict(stored)
    except (OSError, ValueError, EOFError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise damaged(path) from error


def damaged(path: Path) -> InputError:
    return InputError(f"{path}: this file of the model is missing or damaged. Fit the model again.")
