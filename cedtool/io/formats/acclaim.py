"""Acclaim files: a skeleton (ASF) and its motions (AMC)."""

import logging
import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.errors import InputError
from cedtool.core.recording import Recording
from cedtool.features.kinematics import Placement, forward_kinematics
from cedtool.io.contents import Contents
from cedtool.io.files import read_text, stem_of, without_compression
from cedtool.io.keypoints.bodies import Bodies
from cedtool.io.keypoints.joint_chain import channel_values, fixed_numbers
from cedtool.io.keypoints.tracks import (
    MOST_POINTS,
    Capture,
    PointTrack,
    check_size,
    frame_numbers,
    in_frame_order,
)
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions

_DEGREE = math.pi / 180
_FREEDOMS = {"tx", "ty", "tz", "rx", "ry", "rz", "l"}
_PUNCTUATION = str.maketrans(",()", "   ")

_log = logging.getLogger(__name__)


@dataclass
class Bone:
    """`axis` holds the angles about X, Y and Z, taken in `axis_order`, of the bone's own axes."""

    name: str = ""
    direction: list[float] = field(default_factory=lambda: [0.0] * 3)
    length: float = 0.0
    axis: list[float] = field(default_factory=lambda: [0.0] * 3)
    axis_order: str = "xyz"
    freedoms: list[str] = field(default_factory=list)
    parent: int | None = None


@dataclass(frozen=True)
class AsfSkeleton:
    """The root, then the bones, each after its parent. `angle_unit` is in radians."""

    path: Path
    bones: list[Bone]
    angle_unit: float


@dataclass(frozen=True, eq=False)
class Motion:
    """An AMC file, with its values still as text: by bone, the row, line number and values."""

    path: Path
    frames: Ints
    bones: dict[str, tuple[list[int], list[int], list[str]]]
    fps: float | None
    angle_unit: float | None
    is_fully_specified: bool


class _Half(Contents):
    """A skeleton with no motion, or a motion with no skeleton: enough for `info` only."""

    kind = "pose"

    def __init__(self, path: Path, options: ReadOptions, fault: str, **facts: Any) -> None:
        super().__init__(path, "amc" if "frames" in facts else "asf", options)
        self._fault, self._facts = fault, facts

    def facts(self) -> dict[str, Any]:
        if self.format == "amc":
            _log.warning(self._fault)
        return self._facts

    def recordings(self, groups_together: bool = False) -> list[Recording]:
        raise InputError(self._fault)


def recognises(file: Preview) -> bool:
    return file.has(r"^:bonedata\b|^:fully-specified\b|^1\s+root\s")


def read(file: Preview, options: ReadOptions) -> Contents:
    path = file.path
    if file.extension == ".asf" or (file.extension != ".amc" and file.has(r"^:bonedata\b")):
        fault = f"{path}: an ASF file is only a skeleton. Give its AMC motion instead."
        return _Half(path, options, fault, parts=[bone.name for bone in read_asf(path).bones])
    motion = read_amc(path)
    try:
        skeleton = Path(options.skeleton or skeleton_beside(path))
    except InputError as error:
        frames, fps = len(motion.frames), motion.fps or options.fps
        return _Half(path, options, str(error), frames=frames, fps=fps, parts=list(motion.bones))
    if not skeleton.is_file():
        raise InputError(f"{skeleton}: there is no such file. Check --skeleton.")
    bodies = Bodies(path, "amc", options, animate(read_asf(skeleton), motion))
    bodies.files += (skeleton,)
    bodies.takes |= {"skeleton"}
    return bodies


def skeleton_beside(path: Path) -> Path:
    """The ASF file for an AMC file: `06.asf` for `06_02.amc`, or the only one in its folder."""
    beside = sorted(
        other
        for other in path.parent.iterdir()
        if without_compression(other).suffix.lower() == ".asf"
    )
    name = stem_of(path).lower()
    named = [
        other
        for other in beside
        if re.match(rf"{re.escape(stem_of(other).lower())}(?![a-z0-9])", name)
    ]
    if named:
        return max(named, key=lambda other: len(stem_of(other)))
    if len(beside) == 1:
        _log.info(f"{path}: using {beside[0].name}, the only skeleton in its folder.")
        return beside[0]
    found = "none of the ASF files beside it has its name" if beside else "no ASF file is beside it"
    raise InputError(f"{path}: this motion needs its skeleton, and {found}. Give --skeleton FILE.")


def read_asf(path: Path) -> AsfSkeleton:
    root, section, angle_unit = Bone("root", length=1.0), "", _DEGREE
    bones: list[Bone] = []
    children: dict[str, list[str]] = {}
    for number, line in enumerate(_lines(path), 1):
        where = f"{path}, line {number}"
        key, *words = line.partition("#")[0].split() or [""]
        if key.startswith(":"):
            section = key
        elif section == ":units" and key == "angle":
            angle_unit = 1.0 if "".join(words).startswith("rad") else _DEGREE
        elif section == ":root":
            _describe_root(root, key, words, where)
        elif section == ":bonedata" and key == "begin":
            if len(bones) == MOST_POINTS:
                raise InputError(f"{where}: more than {MOST_POINTS} bones. Export fewer.")
            bones.append(Bone())
        elif section == ":bonedata" and bones:
            _describe_bone(bones[-1], key, words, where)
        elif section == ":hierarchy" and words:
            children.setdefault(key, []).extend(words)
    return AsfSkeleton(path, _in_tree_order(path, root, bones, children), angle_unit)


def read_amc(path: Path) -> Motion:
    frames: list[float] = []
    bones: dict[str, tuple[list[int], list[int], list[str]]] = {}
    settings = {}
    for number, line in enumerate(_lines(path), 1):
        words = line.partition("#")[0].split(None, 1)
        if not words:
            continue
        if words[0][0] == ":":
            settings[words[0]] = words[1:]
        elif len(words) == 1 and words[0].isdecimal():
            frames.append(float(words[0]))
        elif frames:
            rows, numbers, values = bones.get(words[0]) or bones.setdefault(words[0], ([], [], []))
            rows.append(len(frames) - 1)
            numbers.append(number)
            values.append(words[1] if len(words) > 1 else "")
    is_fully_specified = ":fully-specified" in settings
    if len(frames) > 1 and _drop_cut_frame(bones, len(frames) - 1, is_fully_specified):
        _log.warning(f"{path}: the last frame, {frames.pop():g}, is cut short and is left out.")
    check_size(path, len(frames), len(bones))
    fps = None
    if ":samples-per-second" in settings:
        rate = "".join(settings[":samples-per-second"]).split()
        (fps,) = fixed_numbers(rate, 1, f"{path}, SAMPLES-PER-SECOND")
    angle_unit = 1.0 if ":radians" in settings else _DEGREE if ":degrees" in settings else None
    numbered = frame_numbers(path, np.array(frames))
    return Motion(
        path, numbered, bones, fps if fps and fps > 0 else None, angle_unit, is_fully_specified
    )


def animate(skeleton: AsfSkeleton, motion: Motion) -> Capture:
    """The positions of the root and of the far end of each bone."""
    if strangers := sorted(set(motion.bones) - {bone.name for bone in skeleton.bones}):
        raise InputError(
            f"{motion.path}, line {motion.bones[strangers[0]][1][0]}: {skeleton.path} has no bone "
            f"{strangers[0][:40]!r}. Give this motion's own skeleton with --skeleton FILE."
        )
    check_size(motion.path, len(motion.frames), len(skeleton.bones))
    points = forward_kinematics(
        [bone.parent for bone in skeleton.bones],
        lambda index, parent: _place(skeleton.bones[index], parent, skeleton, motion),
        len(motion.frames),
    )
    frames, rows = in_frame_order(motion.path, motion.frames, points)
    names = tuple(bone.name for bone in skeleton.bones)
    edges = tuple((b.parent, at) for at, b in enumerate(skeleton.bones) if b.parent is not None)
    track = PointTrack("", frames - frames[0], rows, names, edges)
    return Capture([track], motion.fps, is_mocap=True, facts={"skeleton": str(skeleton.path)})


def _lines(path: Path) -> list[str]:
    """Letter case does not count in this format, and commas and brackets are blanks."""
    return read_text(path).lower().translate(_PUNCTUATION).splitlines()


def _describe_root(root: Bone, key: str, words: list[str], where: str) -> None:
    if key == "order":
        root.freedoms = _freedoms(words, where)
    elif key == "axis":
        root.axis_order = _axis_order(words, where)
    elif key == "position":
        root.direction = fixed_numbers(words, 3, where)
    elif key == "orientation":
        root.axis = fixed_numbers(words, 3, where)


def _describe_bone(bone: Bone, key: str, words: list[str], where: str) -> None:
    if key == "name":
        bone.name = " ".join(words)
    elif key == "direction":
        bone.direction = fixed_numbers(words, 3, where)
    elif key == "length":
        (bone.length,) = fixed_numbers(words, 1, where)
    elif key == "axis":
        bone.axis = fixed_numbers(words[:3], 3, where)
        bone.axis_order = _axis_order(words[3:] or ["xyz"], where)
    elif key == "dof":
        bone.freedoms = _freedoms(words, where)


def _freedoms(words: list[str], where: str) -> list[str]:
    if not _FREEDOMS.issuperset(words) or len(set(words)) < len(words):
        raise InputError(f"{where}: expected some of tx ty tz rx ry rz l. Correct that line.")
    return words


def _axis_order(words: list[str], where: str) -> str:
    if sorted("".join(words)) != list("xyz"):
        raise InputError(f"{where}: expected an order of axes, such as XYZ. Correct that line.")
    return "".join(words)


def _in_tree_order(
    path: Path, root: Bone, bones: list[Bone], children: dict[str, list[str]]
) -> list[Bone]:
    unplaced = {bone.name: bone for bone in bones}
    ordered: list[Bone] = []
    waiting = [root]
    while waiting:
        ordered.append(waiting.pop())
        for name in reversed(children.pop(ordered[-1].name, [])):
            if name not in unplaced:
                raise InputError(
                    f"{path}: :hierarchy names the bone {name[:40]!r} twice, or :bonedata lacks "
                    "it. Correct the skeleton."
                )
            waiting.append(unplaced.pop(name))
            waiting[-1].parent = len(ordered) - 1
    if not bones or len(ordered) <= len(bones):
        raise InputError(
            f"{path}: :bonedata and :hierarchy must join every bone to the root. "
            "Check that this is a whole ASF skeleton."
        )
    return ordered


def _drop_cut_frame(
    bones: dict[str, tuple[list[int], list[int], list[str]]], last: int, is_fully_specified: bool
) -> bool:
    """Remove the lines of the last frame if it holds less than the one before."""

    def is_cut(rows: list[int], values: list[str]) -> bool:
        if rows[-1] != last:
            return is_fully_specified and rows[-1] == last - 1
        return len(values[-1].split()) < max(1, len(values[0].split()))

    if not any(is_cut(rows, values) for rows, _, values in bones.values()):
        return False
    for name, (rows, numbers, values) in list(bones.items()):
        while rows and rows[-1] == last:
            del rows[-1], numbers[-1], values[-1]
        if not rows:
            del bones[name]
    return True


def _channels(bone: Bone, motion: Motion) -> dict[str, Floats]:
    """A bone's values in every frame. One that the motion never names stays at rest."""
    if bone.name not in motion.bones or not bone.freedoms:
        return {}
    rows, numbers, lines = motion.bones[bone.name]
    if len(twice := np.flatnonzero(np.diff(rows) == 0)):
        raise InputError(
            f"{motion.path}, line {numbers[twice[0] + 1]}: {bone.name} occurs twice in one frame. "
            "Check the frame number above it."
        )
    given = channel_values(motion.path, lines, numbers, len(bone.freedoms))
    if motion.is_fully_specified:
        values = np.full((len(given), len(motion.frames)), np.nan)
        values[:, rows] = given
    else:  # a bone keeps its values until new ones are given
        latest = np.searchsorted(rows, np.arange(len(motion.frames)), side="right")
        values = np.pad(given, ((0, 0), (1, 0)))[:, latest]
    return dict(zip(bone.freedoms, values, strict=True))


def _place(bone: Bone, placed: Placement, skeleton: AsfSkeleton, motion: Motion) -> Placement:
    """AMC lists rotations about fixed axes, so they are applied in reverse about moving ones."""
    channels = _channels(bone, motion)
    own_axes = [
        (axis, bone.axis[axis] * skeleton.angle_unit) for axis in map("xyz".index, bone.axis_order)
    ]
    if bone.parent is None:
        placed = placed.moved(bone.direction)
    for axis, radians in reversed(own_axes):
        placed = placed.turned(axis, radians)
    placed = placed.moved([channels.get(f"t{axis}", 0.0) for axis in "xyz"])
    for freedom, values in reversed(channels.items()):
        if freedom[0] == "r":
            unit = motion.angle_unit or skeleton.angle_unit
            placed = placed.turned("xyz".index(freedom[1]), values * unit)
    if bone.parent is None:
        return placed
    for axis, radians in own_axes:
        placed = placed.turned(axis, -radians)
    reach = (bone.length + channels.get("l", 0.0)) / (math.hypot(*bone.direction) or 1.0)
    return placed.moved([reach * part for part in bone.direction])
