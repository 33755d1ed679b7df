"""Codebooks as JSON, on their own or inside a model."""

import json
import math
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.errors import InputError
from cedtool.words.codebook import SHAPE_TAPS, Codebook
from cedtool.words.options import KERNELS

FILE_NAME = "codebook.json"
_FORMAT_VERSION = 1
_LARGEST_FILE = 1 << 30


def write_codebook(stream: BinaryIO, codebook: Codebook, provenance: dict[str, Any]) -> None:
    stored = {"kind": "codebook", "format_version": _FORMAT_VERSION, **codebook.as_plain()}
    stream.write(json.dumps(stored | {"provenance": provenance}).encode() + b"\n")


def read_codebook(path: Path) -> Codebook:
    """Read a codebook file, or the one in a folder that `quantize` wrote."""
    path = path / FILE_NAME if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Give the {FILE_NAME} of `quantize`.")
    try:
        with path.open("rb") as stream:
            stored = json.loads(stream.read(_LARGEST_FILE))
        is_newer = stored["format_version"] > _FORMAT_VERSION
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise _damaged(path) from error
    if is_newer:
        raise InputError(f"{path}: a newer cedtool wrote this file. Upgrade cedtool to read it.")
    return codebook_from_plain(stored, path)


def codebook_from_plain(stored: Any, path: Path) -> Codebook:
    """The codebook whose `as_plain()` was stored in the file at `path`."""
    try:
        codebook = Codebook(
            columns=tuple(map(str, stored["columns"])),
            unused_columns=tuple(map(str, stored["unused_columns"])),
            fps=None if stored["fps"] is None else float(stored["fps"]),
            offsets=np.array(stored["offsets"], np.float64),
            scales=np.array(stored["scales"], np.float64),
            context_frames=int(stored["context_frames"]),
            spread_floor=float(stored["spread_floor"]),
            centres=np.array(stored["centres"], np.float64),
            kernel=str(stored["kernel"]),
            gamma=float(stored["gamma"]),
            transitions=bool(stored["transitions"]),
            resting=_array_or_none(stored["resting"]),
            axes=_array_or_none(stored["axes"]),
            anchors=_array_or_none(stored["anchors"]),
            units=tuple(map(str, stored["units"])),
        )
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        raise _damaged(path) from error
    if not _is_sound(codebook):
        raise _damaged(path)
    return codebook


def _array_or_none(stored: Any) -> Floats | None:
    return None if stored is None else np.array(stored, np.float64)


def _is_sound(codebook: Codebook) -> bool:
    width = len(codebook.columns)
    positive = (codebook.gamma, codebook.spread_floor, codebook.fps or 1)
    described = width * (2 if codebook.context_frames else 1)
    if (resting := codebook.resting) is not None:
        described = SHAPE_TAPS
        is_shares = ((resting >= 0) & (resting <= 1)).all()
        if not (is_shares and width == 1 and resting.shape == codebook.centres.shape[:1]):
            return False
    if (axes := codebook.axes) is not None:
        if axes.ndim != 2 or len(axes) != described:
            return False
        described = axes.shape[1]
    if (anchors := codebook.anchors) is not None and not (
        anchors.shape[::2] == (2, width)
        and anchors.ndim == 3
        and len(codebook.units) == width
        and codebook.context_frames > 0
        and (anchors[1] >= 0).all()
    ):
        return False
    arrays = (codebook.offsets, codebook.centres, axes, anchors)
    return (
        codebook.offsets.shape == codebook.scales.shape == (width,)
        and codebook.centres.shape[1:] == (described,)
        and 0 <= codebook.context_frames < 1 << 40
        and codebook.kernel in KERNELS
        and all(0 < value < math.inf for value in (*positive, *codebook.scales))
        and all(np.isfinite(one).all() for one in arrays if one is not None)
    )


def _damaged(path: Path) -> InputError:
    return InputError(
        f"{path}: this holds no whole cedtool codebook. Give the {FILE_NAME} that `quantize` wrote."
    )
