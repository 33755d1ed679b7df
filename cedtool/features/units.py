"""Guessing from their names which columns of a table share a unit."""

import re
from collections.abc import Sequence
from functools import cache

UNKNOWN = ""
"""The unit of a column whose name says nothing. The quantizer then decides from the data."""

_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]\s*$")
_WORDS = re.compile(r"[^\W\d_]+")
_SIDES = {"left", "right", "l", "r"}
_AXES = {"x", "y", "z", "w"}
_NO_MEANING = {"", "v", "c", "f", "col", "column", "var", "feat", "feature", "dim", "unnamed"}
_QUANTITIES = {
    "acceleration": r"(user|lin|linear|body|total)?(acc|accel\w*)|a",
    "angular velocity": r"gyr\w*|angvel|angular|omega|rotationrate|g",
    "magnetic field": r"mag|magn\w*|m",
    "gravity": r"grav\w*",
    "quaternion": r"quat\w*|q",
    "angle": r"angles?|rot|rotation|euler|roll|pitch|yaw|orient\w*|deg|rad|tilt|bending"
    "|flex(ion)?|extension|a[bd]duction",
    "velocity": r"vel|veloc\w*|speed|v",
    "force": r"forces?|grf|f",
    "moment": r"moments?|torques?",
    "gaze": r"gaze",
    "confidence": r"conf|confidence|likelihood|visibility|score",
    "emg": r"emg",
    "eeg": r"eeg",
}
_QUANTITY = {name: re.compile(f"(?:{pattern})[xyzw]?") for name, pattern in _QUANTITIES.items()}


def guess_units(names: Sequence[str]) -> tuple[str, ...]:
    """One label per column; equal labels mean one scale. Order and letter case do not matter."""
    worded = [_words(name) for name in names]
    stems: dict[tuple[str, ...], set[str]] = {}
    for words in worded:
        if words and words[-1][-1] in _AXES:
            stems.setdefault((*words[:-1], words[-1][:-1]), set()).add(words[-1][-1])
    # Names that differ only in their numbers have one unit, and a wide table has many such.
    keys = [(_BRACKETS.findall(name)[:1], words) for name, words in zip(names, worded, strict=True)]
    unit = cache(lambda stated, words: _unit(stated, list(words), stems))
    return tuple(unit("".join(stated), tuple(words)) for stated, words in keys)


def _words(name: str) -> list[str]:
    return _WORDS.findall(_BRACKETS.sub("", name).casefold())


def _unit(stated: str, words: list[str], stems: dict[tuple[str, ...], set[str]]) -> str:
    if _WORDS.search(stated.replace("%", "p")):
        inside = re.sub(r"\s+", "", stated.casefold())
        if inside not in _AXES | _SIDES:
            return inside
        words = [*words, inside]
    if "".join(words) in _NO_MEANING:
        return UNKNOWN
    has_axis = bool(_AXES.intersection(words))
    is_fused = len(stems.get((*words[:-1], words[-1][:-1]), ())) > 1  # nosex beside nosey
    # A single letter is a quantity only right before its axis: ax, g_y.
    telling = [word for word in words if len(word) > 2]
    if len("".join(words)) == 2 and (has_axis or is_fused):
        telling.append("".join(words))
    elif is_fused:
        telling.append(words[-1])
    for quantity, pattern in _QUANTITY.items():
        if any(pattern.fullmatch(word) for word in telling if word not in _AXES):
            return quantity
    if has_axis or is_fused:
        for quantity, part in (("acceleration", "acc"), ("angular velocity", "gyr")):
            if part in words[-1] or part in words[0]:  # wristAccX, once its case is gone
                return quantity
        return "position" if words != ["x"] or _has_other_axes(stems) else UNKNOWN
    return " ".join(word for word in words if word not in _SIDES) or UNKNOWN


def _has_other_axes(stems: dict[tuple[str, ...], set[str]]) -> bool:
    """Tells x1, y1, x2, y2, which are points, from X1, X2, X3, which are R's default names."""
    return len(stems.get(("",), ())) > 1
