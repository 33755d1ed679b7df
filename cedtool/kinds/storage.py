"""A model as the dicts, lists and numbers that JSON can hold, and back with every part checked."""

from dataclasses import fields, is_dataclass
from typing import Any, get_args, get_type_hints

import numpy as np

from cedtool.core.errors import InputError
from cedtool.kinds import cycles, recurrence
from cedtool.kinds.likeness import phase_count
from cedtool.kinds.model import Model
from cedtool.kinds.readings import CYCLES, READINGS
from cedtool.kinds.step_texture import WAVES
from cedtool.kinds.steps import FEWEST_FRAMES

VERSION = 1

_LARGEST_COUNT = 2**31


def to_plain(model: Model) -> dict[str, Any]:
    """Nothing is lost: the model that comes back decodes to the same rows."""
    return {"version": VERSION} | dict(_plain(model))


def from_plain(plain: Any) -> Model:
    """Raises InputError, naming the part at fault."""
    version = plain.get("version") if isinstance(plain, dict) else None
    if version != VERSION:
        raise InputError(
            f"The model of kinds has the version {version!r}, and this cedtool reads {VERSION}. "
            "Upgrade cedtool, or fit the model again."
        )
    model: Model = _built(Model, plain, "model")
    _check(model)
    return model


def _plain(part: Any) -> Any:
    if is_dataclass(part):
        return {field.name: _plain(getattr(part, field.name)) for field in fields(part)}
    if isinstance(part, np.ndarray):
        # Through text, a 32-bit number gets the fewest digits that give it back.
        values = part.astype(str).astype(float) if part.dtype == np.float32 else part
        return {"shape": list(part.shape), "values": values.ravel().tolist()}
    return part.item() if isinstance(part, np.generic) else part


def _built(kind: Any, plain: Any, name: str) -> Any:
    if isinstance(kind, type) and is_dataclass(kind):
        _require(isinstance(plain, dict), name)
        parts = get_type_hints(kind).items()
        return kind(**{key: _built(own, plain.get(key), key) for key, own in parts})
    if kind is str:
        _require(isinstance(plain, str), name)
        return plain
    if kind in (int, float):
        return _array(kind, {"shape": [], "values": [plain]}, name).item()
    return _array(get_args(get_args(kind)[1])[0], plain, name)


def _array(number: type, plain: Any, name: str) -> np.ndarray:
    try:
        values = np.array(plain["values"]).reshape(list(plain["shape"]))
    except (TypeError, ValueError, KeyError, OverflowError):
        raise _damaged(name) from None
    is_whole = np.issubdtype(number, np.integer)
    _require(not values.size or values.dtype.kind in ("i" if is_whole else "if"), name)
    largest = _LARGEST_COUNT if is_whole else np.finfo(number).max
    _require((np.abs(values.astype(float)) <= largest).all(), name)
    return values.astype(number)


def _check(model: Model) -> None:
    finder, cutter = model.finder, model.finder.cutter
    texture, lengths = cutter.texture, cutter.lengths
    _require(cutter.reading in READINGS, "reading")
    _require(FEWEST_FRAMES <= lengths.shortest <= lengths.longest and model.longest >= 0, "lengths")
    reading, is_cycles = READINGS[cutter.reading], cutter.reading == CYCLES.name
    columns, axes = model.scaling.centre.size, cutter.rest.point.size
    groups, examples, known = (
        model.kinds.size,
        finder.example_groups.size,
        cutter.known.lengths.size,
    )
    anchors = model.scaling.anchors.size // max(2 * columns, 1)
    in_path = axes * (bool(reading.emphasis.levels) + bool(reading.emphasis.spreads))
    in_shape = recurrence.phase_count(lengths) * min(axes, recurrence.AXES)
    in_template = cycles.PHASES * min(axes, cycles.AXES)
    for name, array, shape in (
        ("scaling", model.scaling.centre, (columns,)),
        ("scaling", model.scaling.used, (columns,)),
        ("scaling", model.scaling.units, (columns,)),
        ("scaling", model.scaling.anchors, (2, anchors, columns)),
        ("scaling", model.scaling.axes, (columns, axes)),
        ("rest", cutter.rest.point, (axes,)),
        ("texture", texture.weights, (axes,)),
        ("texture", texture.spread_centre, (axes,)),
        ("texture", texture.waves, (2 * axes, WAVES)),
        ("texture", texture.centre, (2 * WAVES,)),
        ("known", cutter.known.lengths, (groups if is_cycles else known,)),
        ("known", cutter.known.shapes, (known, in_template if is_cycles else in_shape)),
        ("examples", finder.examples.paths, (examples, phase_count(lengths), in_path)),
        ("examples", finder.examples.textures, (examples, 2 * WAVES)),
        ("example_groups", finder.example_groups, (examples,)),
        ("limits", finder.limits, (groups,)),
        ("kinds", model.kinds, (groups,)),
    ):
        _require(array.shape == shape, name)
    _require(columns and axes and (model.scaling.anchors[1] >= 0).all(), "scaling")
    _require(
        0 <= model.scaling.used.min() <= model.scaling.used.max() < model.scaling.width, "used"
    )
    _require(min(cutter.rest.floor, cutter.rest.limit) > 0, "rest")
    _require(texture.floor > 0 and (texture.weights > 0).all(), "texture")
    _require(cutter.usual_length > 0 and (cutter.known.lengths > 0).all(), "known")
    _require(examples or is_cycles, "examples")
    _require(np.isin(finder.example_groups, np.arange(groups)).all(), "example_groups")
    named = np.sort(model.kinds[model.kinds != -1])
    _require(len(named) and np.array_equal(named, np.arange(len(named))), "kinds")


def _require(holds: object, name: str) -> None:
    if not holds:
        raise _damaged(name)


def _damaged(name: str) -> InputError:
    return InputError(
        f"The model of kinds is damaged: its `{name}` is missing or wrong. Fit the model again."
    )
