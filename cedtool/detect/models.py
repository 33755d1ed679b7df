"""Reading any model that `discover ed` applies."""

from pathlib import Path
from typing import Any

from cedtool.core.errors import InputError
from cedtool.detect.svm.model import Model, model_from_plain
from cedtool.io.inputs import describes_group
from cedtool.models.saved import FORMAT_VERSION, Decoder, FeatureModel, read_stored

AnyModel = Model | FeatureModel

_CURE = "Give the file that `train` or `discover kinds --save-model` wrote."


def read_model(path: Path) -> AnyModel:
    if path.is_dir() or not path.exists():
        raise InputError(f"{path}: there is no such file. {_CURE}")
    fault = f"this holds no whole cedtool model. {_CURE}"
    return read_stored(path, "model", FORMAT_VERSION, _built, fault)


def columns_of(model: AnyModel) -> tuple[str, ...]:
    """The features that a model was made on; none if it was made on words."""
    described = model if isinstance(model, FeatureModel) else model.codebook
    return described.columns if described else ()


def is_of_groups(model: AnyModel) -> bool:
    """Whether a model was made on `--features between`."""
    return describes_group(columns_of(model))


def _built(stored: Any, path: Path) -> AnyModel:
    if "method" not in stored:
        return model_from_plain(stored, path)
    decoder = _decoder(stored["method"], stored["decoder"], stored["format_version"])
    return FeatureModel.from_plain(stored, path, decoder)


def _decoder(method: str, stored: Any, version: int) -> Decoder:
    """Each method is imported only when a file names it."""
    if method == "kernel":
        from cedtool.detect.kernel.model import KernelDetector

        return KernelDetector.from_plain(stored)
    if method == "states":
        from cedtool.states.model import StateModel, from_version_2

        return StateModel.from_plain(from_version_2(stored) if version < 3 else stored)
    if method == "kinds":
        from cedtool.kinds import model, version_2

        return model.EventModel.from_plain(
            version_2.from_version_2(stored) if version < 3 else stored
        )
    raise ValueError("an unknown method")
