"""C3D files: 512-byte blocks that hold a header, named parameters, and frames of samples."""

import math
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cedtool.core.arrays import Floats
from cedtool.core.errors import InputError
from cedtool.io.files import read_bytes
from cedtool.io.keypoints.bodies import Bodies
from cedtool.io.keypoints.tracks import (
    UNLABELLED,
    Capture,
    blank_placeholders,
    check_size,
    report_count,
    split_subjects,
)
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions

_BLOCK = 512
_DEC, _MIPS = 85, 86
_PROCESSORS = (0, 84, _DEC, _MIPS)  # some writers leave 0 for Intel's 84
_TEXT, _BYTE, _INTEGER, _FLOAT = -1, 1, 2, 4
_FULL_WORD = 65535
# Models store their results among the points, and list them in these parameters.
_NOT_MARKERS = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")


class _File:
    """The bytes of a file, read as its processor type wrote them."""

    def __init__(self, path: Path) -> None:
        self.path, self.data = path, read_bytes(path)
        start = (self.data[0] - 1) * _BLOCK if self.data else 0
        if self.data[1:2] != b"P" or not _BLOCK <= start < len(self.data) - 4:
            raise self.damaged("it has no C3D header and parameters")
        self.processor = self.data[start + 3]
        if self.processor not in _PROCESSORS:
            raise self.damaged(f"its processor type, {self.processor}, is unknown")
        self.order = ">" if self.processor == _MIPS else "<"
        self._parameters = self._read_parameters(start + 4)

    def damaged(self, cause: str) -> InputError:
        return InputError(f"{self.path}: {cause}. Check that this is a whole C3D file.")

    def word(self, offset: int) -> int:
        order: Any = "big" if self.processor == _MIPS else "little"
        return int.from_bytes(self.data[offset : offset + 2], order)

    def floats(self, stored: NDArray[Any]) -> Floats:
        """The values of 32-bit floats that were loaded as unsigned integers."""
        with np.errstate(invalid="ignore"):
            if self.processor != _DEC:
                return stored.view(f"{self.order}f4").astype(np.float64)
            # DEC swaps the two halves, and its exponent is 2 higher.
            return np.asarray((stored << 16 | stored >> 16).view(np.float32), np.float64) / 4

    def float_at(self, offset: int) -> float:
        return float(self.floats(np.frombuffer(self.data, f"{self.order}u4", 1, offset))[0])

    def numbers(self, name: str) -> list[float]:
        """The values of a parameter such as POINT:USED. Integers are read as unsigned."""
        kind, _, stored = self._parameters.get(name, (_TEXT, b"", b""))
        if kind == _TEXT:
            return []
        values = np.frombuffer(stored, f"{self.order}u{kind}")
        numbers = self.floats(values) if kind == _FLOAT else values
        return [float(number) for number in numbers[:8] if math.isfinite(number)]

    def number(self, name: str, default: float = 0) -> float:
        return next(iter(self.numbers(name)), default)

    def texts(self, name: str) -> list[str]:
        """The strings of a parameter. Past 255 they go on in LABELS2, LABELS3 and so on."""
        texts: list[str] = []
        for part in count(1):
            key = f"{name}{part}" if part > 1 else name
            kind, shape, stored = self._parameters.get(key, (_BYTE, b"", b""))
            if kind != _TEXT:
                break
            size = max(1, shape[0]) if shape else 1
            cells = (stored[at : at + size] for at in range(0, len(stored), size))
            texts += [cell.decode("utf-8", "replace").strip(" \0") for cell in cells]
        return texts

    def _read_parameters(self, at: int) -> dict[str, tuple[int, bytes, bytes]]:
        """Type, shape and bytes by name. Each record says how far on the next one is."""
        data, groups, found = self.data, {}, []
        end = min(len(data), at + 256 * _BLOCK * 8)
        while at + 4 <= end and data[at] and data[at + 1]:
            name_length, group = (abs(value - 256 * (value > 127)) for value in data[at : at + 2])
            link = at + 2 + name_length
            name = data[at + 2 : link].decode("ascii", "replace").upper()
            if data[at + 1] > 127:
                groups[group] = name
            elif link + 4 <= end:
                kind = _TEXT if data[link + 2] == 255 else data[link + 2]
                shape = data[link + 4 : link + 4 + data[link + 3]]
                first, size = link + 4 + len(shape), abs(kind) * math.prod(shape)
                fits = first + size <= min(end, link + (self.word(link) or _FULL_WORD) + 2)
                if kind in (_TEXT, _BYTE, _INTEGER, _FLOAT) and fits:
                    found.append((group, name, (kind, shape, data[first : first + size])))
            if not self.word(link):
                break
            at = link + self.word(link)
        return {f"{groups.get(group)}:{name}": value for group, name, value in found}


def recognises(file: Preview) -> bool:
    return file.start[1:2] == b"P" and file.start[0] < 32


def read(file: Preview, options: ReadOptions) -> Bodies:
    return Bodies(file.path, "c3d", options, read_c3d(file.path))


def read_c3d(path: Path) -> Capture:
    """The markers, with a track per subject. With no markers, the origins of the segments."""
    file = _File(path)
    rates = (file.number("POINT:RATE"), file.float_at(20), file.number("ROTATION:RATE"))
    fps = next((float(f"{rate:.7g}") for rate in rates if 1e-6 < rate < 1e7), None)
    first_frame, stated_frames = _frame_range(file)
    if markers := file.word(2) or int(file.number("POINT:USED")):
        group, points = "POINT", _markers(file, markers, stated_frames)
    elif file.number("ROTATION:USED") >= 1:
        group, points = "ROTATION", _segments(file, stated_frames)
    else:
        raise InputError(
            f"{path}: it holds no markers or segments. Export its analog channels as CSV."
        )
    facts = report_count(path, "frames", stated_frames, len(points))
    used = int(file.number(f"{group}:USED", points.shape[1]))
    report_count(path, "points", used, points.shape[1])

    labels = file.texts(f"{group}:LABELS")[: points.shape[1]]
    labels += [""] * (points.shape[1] - len(labels))
    labels = [label.removesuffix("_4X4") or f"point{at}" for at, label in enumerate(labels, 1)]
    results = {label for name in _NOT_MARKERS for label in file.texts(f"POINT:{name}")}
    kept = [at for at, label in enumerate(labels) if label not in results]
    kept = [at for at in kept if not UNLABELLED.fullmatch(labels[at])] or kept
    check_size(path, len(points), len(kept))
    if len(kept) < len(labels):
        points, labels = points[:, kept], [labels[at] for at in kept]
    prefixes = (
        file.texts("SUBJECTS:LABEL_PREFIXES") if file.number("SUBJECTS:USES_PREFIXES") else []
    )
    screen_up = "".join(file.texts("POINT:Y_SCREEN")).upper()
    return Capture(
        split_subjects(np.arange(len(points)), points, labels, prefixes),
        fps,
        start_s=max(first_frame - 1, 0) / fps if fps else 0.0,
        is_mocap=True,
        facts=facts | {"length_unit": next(iter(file.texts("POINT:UNITS")), None)},
        up_axis={"+X": 0, "+Y": 1, "+Z": 2}.get(screen_up),
    )


def _frame_range(file: _File) -> tuple[int, int | None]:
    """The first frame's number, and the count: None where it overflowed and is not repeated."""

    def long_number(name: str) -> int:
        return sum(int(word) << 16 * at for at, word in enumerate(file.numbers(name)[:2]))

    first, last = file.word(6), file.word(8)
    start, end = long_number("TRIAL:ACTUAL_START_FIELD"), long_number("TRIAL:ACTUAL_END_FIELD")
    if end > _FULL_WORD and end >= start:
        return start, end - start + 1
    frames = int(max(file.number("POINT:LONG_FRAMES"), file.number("POINT:FRAMES")))
    if frames > _FULL_WORD:
        return first, frames
    if first <= last < _FULL_WORD and last:
        return first, last - first + 1
    return first, frames if 0 < frames < _FULL_WORD else None


def _frames(
    file: _File, block: int, frame_bytes: int, stated: int | None, shape: tuple[int, int], size: int
) -> NDArray[Any]:
    """A view, frames x `shape`, of the numbers of `size` bytes at the start of each frame."""
    start = (block - 1) * _BLOCK
    if not _BLOCK <= start < len(file.data):
        raise file.damaged("its frames are missing")
    room = (len(file.data) - start) // frame_bytes
    frames = stated or 0
    spare = file.data[start + frames * frame_bytes :]
    has_more = len(spare) >= max(2 * _BLOCK, frame_bytes) and not _has_later_section(file, block)
    if not 0 < frames <= room or (has_more and spare.strip(b"\0")):
        filled = len(file.data.rstrip(b"\0")) - start  # zeros fill up the last block
        frames = min(room, -(-filled // frame_bytes))
    check_size(file.path, frames, shape[0])
    kind = f"{file.order}{'u4' if size == 4 else 'i2'}"
    strides = (frame_bytes, shape[1] * size, size)
    return np.ndarray((frames, *shape), kind, file.data, start, strides)


def _has_later_section(file: _File, block: int) -> bool:
    return max(file.number("ROTATION:DATA_START"), file.data[0]) > block


def _markers(file: _File, markers: int, stated: int | None) -> Floats:
    """Each sample is X, Y, Z and a residual, which is negative where the marker was not seen."""
    scale = file.number("POINT:SCALE") or file.float_at(12)
    if not math.isfinite(scale) or not scale:
        raise file.damaged("its scale factor is not a usable number")
    size = 4 if scale < 0 else 2
    block = file.word(16) or int(file.number("POINT:DATA_START"))
    stored = _frames(file, block, (4 * markers + file.word(4)) * size, stated, (markers, 4), size)
    samples = file.floats(stored) if scale < 0 else stored * scale
    points = np.ascontiguousarray(samples[..., :3])
    points[samples[..., 3] < 0] = np.nan
    return blank_placeholders(points)


def _segments(file: _File, stated: int | None) -> Floats:
    """Each sample is a 4 x 4 transform, column by column, and a residual."""
    segments = int(file.number("ROTATION:USED"))
    frame_bytes = segments * 17 * 4 * max(1, int(file.number("ROTATION:RATIO")))
    block = int(file.number("ROTATION:DATA_START"))
    samples = file.floats(_frames(file, block, frame_bytes, stated, (segments, 17), 4)[..., 12:])
    points = np.ascontiguousarray(samples[..., :3])
    points[samples[..., 4] < 0] = np.nan
    return blank_placeholders(points)
