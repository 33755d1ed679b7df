"""Biovision hierarchy files: a skeleton, then one line of channel values per frame."""

import logging
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.errors import InputError
from cedtool.features.kinematics import Placement, forward_kinematics
from cedtool.io.files import read_text
from cedtool.io.keypoints.bodies import Bodies
from cedtool.io.keypoints.joint_chain import channel_values, fixed_numbers
from cedtool.io.keypoints.tracks import (
    MOST_POINTS,
    Capture,
    PointTrack,
    check_size,
    distinct,
    report_count,
)
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions

_CHANNEL = re.compile(r"([xyz])(position|rotation|scale)")
_KEYWORDS = {"root", "joint", "offset", "channels", "{", "}"}
_TIMING = re.compile(r"(frames|frame\s*time)\s*[:\s]\s*(\S+)", re.IGNORECASE)

_log = logging.getLogger(__name__)


@dataclass
class _Joint:
    name: str
    parent: int | None
    offset: list[float] = field(default_factory=lambda: [0.0] * 3)
    channels: list[tuple[str, int, int]] = field(default_factory=list)  # kind, axis, column


def recognises(file: Preview) -> bool:
    return file.has(r"\A\s*hierarchy\b")


def read(file: Preview, options: ReadOptions) -> Bodies:
    return Bodies(file.path, "bvh", options, read_bvh(file.path))


def read_bvh(path: Path) -> Capture:
    """The positions of the joints and end sites, with a track for each root."""
    # Some exporters follow the locale and write decimal commas.
    lines = [line.strip() for line in read_text(path).replace(",", ".").splitlines()]
    motion = next((at for at, line in enumerate(lines) if line[:6].upper() == "MOTION"), None)
    if motion is None:
        raise InputError(
            f"{path}: there is no MOTION section. Check that this is a whole BVH file."
        )
    joints = _hierarchy(path, lines[:motion])
    numbers = [number for number in range(motion + 2, len(lines) + 1) if lines[number - 1]]
    stated_frames, fps = _timing(path, {number: lines[number - 1] for number in numbers[:2]})
    numbers = numbers[2:]
    rows = [lines[number - 1] for number in numbers]
    width = sum(len(joint.channels) for joint in joints)
    if len(rows) > stated_frames and len(rows[0].split()) < width:
        rows, numbers = _unwrapped(rows, numbers, width)
    if rows and len(rows[-1].split()) < width:
        _log.warning(f"{path}, line {numbers.pop()}: the last frame is cut short and is left out.")
        rows.pop()
    check_size(path, len(rows), len(joints))
    channels = channel_values(path, rows, numbers, width)
    facts = report_count(path, "frames", stated_frames, len(rows))
    return Capture(_tracks(joints, channels), fps, is_mocap=True, facts=facts)


def _statements(lines: list[str]) -> list[tuple[int, str, list[str]]]:
    """Line number, keyword and arguments. A statement ends at the next keyword or line."""
    statements: list[tuple[int, str, list[str]]] = []
    for number, line in enumerate(lines, 1):
        words = re.findall(r"[{}]|[^\s{}]+", line)
        for position, word in enumerate(words):
            _, last, arguments = statements[-1] if position else (0, "{", [])
            is_name = last in ("root", "joint") and word != "{"
            if last in "{}" or (word.lower() in _KEYWORDS and not is_name):
                statements.append((number, word.lower(), []))
            else:
                arguments.append(word)
    return statements


def _hierarchy(path: Path, lines: list[str]) -> list[_Joint]:
    joints: list[_Joint] = []
    inside: list[int] = []
    opened = columns = 0
    for number, keyword, words in _statements(lines):
        where = f"{path}, line {number}"
        is_joint = keyword == "root" if not inside else keyword in ("joint", "end", "endsite")
        if is_joint and opened == len(joints):
            if len(joints) == MOST_POINTS:
                raise InputError(f"{where}: more than {MOST_POINTS} joints. Export fewer.")
            name = f"{joints[inside[-1]].name}_end" if "end" in keyword else " ".join(words)
            joints.append(_Joint(name or "joint", inside[-1] if inside else None))
        elif keyword == "{" and opened < len(joints):
            inside.append(opened)
            opened += 1
        elif keyword == "}" and inside and opened == len(joints):
            inside.pop()
        elif keyword == "offset" and inside:
            joints[inside[-1]].offset = fixed_numbers(words, 3, where)
        elif keyword == "channels" and inside:
            named = [_CHANNEL.fullmatch(word.lower()) for word in words[1:]]
            if words[:1] != [str(len(named))] or not all(named):
                raise InputError(
                    f"{where}: CHANNELS needs a count and as many names, such as "
                    "3 Zrotation Xrotation Yrotation. Correct that line."
                )
            for channel in filter(None, named):
                joints[inside[-1]].channels.append((channel[2], "xyz".index(channel[1]), columns))
                columns += 1
        elif joints and keyword != "hierarchy" and not keyword.startswith(("#", "//")):
            raise InputError(f"{where}: {keyword[:40]!r} does not belong here. Correct that line.")
    if inside or opened < len(joints) or not columns:
        cause = "a brace is never closed" if columns else "it has no ROOT with CHANNELS"
        raise InputError(f"{path}: the skeleton is incomplete: {cause}. Export the file again.")
    return joints


def _timing(path: Path, lines: dict[int, str]) -> tuple[int, float | None]:
    stated = {
        match[1].lower() == "frames": fixed_numbers([match[2]], 1, f"{path}, line {number}")[0]
        for number, line in lines.items()
        if (match := _TIMING.match(line))
    }
    if len(stated) < 2:
        raise InputError(f"{path}: MOTION must be followed by Frames: and Frame Time:. Add them.")
    frames, frame_time = int(stated[True]), stated[False]
    if frame_time < 1e-6:
        return frames, None
    # A frame time is rounded when written: 0.008333 means 120 Hz.
    fps = 1 / frame_time
    return frames, float(round(fps)) if abs(fps - round(fps)) < 5e-4 * fps else fps


def _unwrapped(rows: list[str], numbers: list[int], width: int) -> tuple[list[str], list[int]]:
    """One row per frame, where frames run over several lines."""
    frames: list[list[str]] = []
    starts = []
    for number, row in zip(numbers, rows, strict=True):
        if not frames or len(frames[-1]) >= width:
            frames.append([])
            starts.append(number)
        frames[-1] += row.split()
    return [" ".join(words) for words in frames], starts


def _tracks(joints: list[_Joint], channels: Floats) -> list[PointTrack]:
    def place(index: int, parent: Placement) -> Placement:
        joint = joints[index]
        steps: list[float | Floats] = list(joint.offset)
        slides = {axis: channels[at] for kind, axis, at in joint.channels if kind == "position"}
        # Position channels take the place of the offset, unless they are all zero.
        if any(values.any() for values in slides.values()):
            steps = [slides.get(axis, step) for axis, step in enumerate(steps)]
        placed = parent.moved(steps)
        for kind, axis, column in joint.channels:
            if kind == "rotation":
                placed = placed.turned(axis, np.radians(channels[column]))
        return placed

    points = forward_kinematics([joint.parent for joint in joints], place, channels.shape[1])
    roots = [index for index, joint in enumerate(joints) if joint.parent is None]
    tracks = []
    individuals = distinct(
        joints[root].name.rpartition(":")[0] or joints[root].name for root in roots
    )
    for individual, root, end in zip(individuals, roots, [*roots[1:], len(joints)], strict=True):
        own = joints[root:end]
        tracks.append(
            PointTrack(
                individual if len(roots) > 1 else "",
                np.arange(channels.shape[1]),
                points[:, root:end],
                distinct(joint.name.rpartition(":")[2] for joint in own),
                tuple((j.parent - root, at) for at, j in enumerate(own) if j.parent is not None),
            )
        )
    return tracks
