"""Reading any model that `discover ed` applies."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cedtool.core.errors import InputError
from cedtool.detect.svm.model import Model, model_from_plain
from cedtool.io.inputs import describes_group
from cedtool.io.provenance import as_loaded
from cedtool.models.saved import FORMAT_VERSION, Decoder, FeatureModel

AnyModel = Model | FeatureModel

_LARGEST_FILE = 1 << 30
_CURE = "Give the file that `train` or `discover kinds --save-model` wrote."


def read_model(path: Path) -> AnyModel:
    if path.is_dir() or not path.exists():
        raise InputError(f"{path}: there is no such file. {_CURE}")
    try:
        with path.open("rb") as stream:
            stored = json.loads(stream.read(_LARGEST_FILE))
        if stored["kind"] != "model":
            raise ValueError("another kind of file")
        if stored["format_version"] <= FORMAT_VERSION:
            return (_feature_model if "method" in stored else model_from_plain)(stored, path)
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: this holds no whole cedtool model. {_CURE}") from error
    raise InputError(f"{path}: a newer cedtool wrote this file. Upgrade cedtool to read it.")


def columns_of(model: AnyModel) -> tuple[str, ...]:
    """The features that a model was made on; none if it was made on words."""
    described = model if isinstance(model, FeatureModel) else model.codebook
    return described.columns if described else ()


def is_of_groups(model: AnyModel) -> bool:
    """Whether a model was made on `--features between`."""
    return describes_group(columns_of(model))


def _feature_model(stored: Any, path: Path) -> FeatureModel:
    model = FeatureModel(
        str(stored["method"]),
        tuple(map(str, stored["labels"])),
        tuple(map(str, stored["columns"])),
        None if stored["fps"] is None else float(stored["fps"]),
        _decoder(stored["method"], stored["decoder"]),
        as_loaded(stored["training"], path),
    )
    has_rate = model.fps is None or 0 < model.fps < math.inf
    if not has_rate or model.decoder.shape != (len(model.columns), len(model.labels)):
        raise ValueError("its parts do not agree")
    return model


def _decoder(method: str, stored: Any) -> Decoder:
    if method == "kernel":
        from cedtool.detect.kernel.decoder import KernelDecoder

        return KernelDecoder.from_plain(stored)
    from cedtool.kinds.decoders import EventDecoder, StateDecoder

    readers: dict[str, Callable[[Any], Decoder]]
    readers = {"kinds": EventDecoder.from_plain, "states": StateDecoder.from_plain}
    return readers[method](stored)
