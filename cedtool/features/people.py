"""Following bodies or faces through pictures, with MediaPipe's BlazePose and Face Mesh networks.

One network finds people, in one part of the picture at a time. The other places the points of a
person within a square around them, and those points give the square for the next picture.
Places in the picture are complex numbers, in pixels.
"""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, count, cycle
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import cv2
import numpy as np

from cedtool.core.arrays import Floats32, Ints, runs_of
from cedtool.features.following import follow_by_position, places_of
from cedtool.features.pictures import Picture, square_of

_LOOK_EVERY = 4  # frames between two looks for newcomers, while someone is followed
_SOUGHT_FRAMES = 15  # for so long, someone who was lost is looked for where they were
_FOUND, _KEPT = 0.9, 0.5  # the probability of a person at which a track starts, and goes on
_STEADY = 0.85  # its mean over a run; furniture and flies that passed for people had 0.75 to 0.82
_FEWEST_FRAMES = 8
_SAME_POINT, _SAME_SQUARE = 0.05, 0.35  # distances, in sides of a person's square
_CHECK_EVERY = 30  # frames between two checks of a person's pose against the finder

# The points of the face mesh that stand for the usual 68 landmarks.
_MESH_68 = [
    162, 234, 93, 58, 172, 136, 149, 148, 152, 377, 378, 365, 397, 288, 323, 454, 389,
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300, 168, 197, 5, 4, 75, 97, 2, 326, 305,
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,
    61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87,
]  # fmt: skip

_stderr = threading.Lock()


class Square(NamedTuple):
    """`side` runs along its top edge, from left to right as the person stands."""

    centre: complex
    side: complex


class Person(NamedTuple):
    """`points` is points x (x, y, depth, visibility), in pixels. Its next `square` follows."""

    points: Floats32
    square: Square
    probability: float


class _Network:
    """Takes a square of a BGR picture, with colours from `darkest` to 1."""

    def __init__(self, path: Path, darkest: float, outputs: tuple[int, ...]) -> None:
        from ai_edge_litert.interpreter import Interpreter

        model = _pruned(path.read_bytes(), outputs)
        with _stderr, open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            own = os.dup(2)  # LiteRT has no switch for its greeting
            os.dup2(nowhere.fileno(), 2)
            try:
                self._runner = Interpreter(model_content=model, num_threads=1)
                self._runner.allocate_tensors()
            finally:
                os.dup2(own, 2)
                os.close(own)
        (given,), self._darkest = self._runner.get_input_details(), darkest
        self._input, self.size = given["index"], int(given["shape"][1])
        self._outputs = [one["index"] for one in self._runner.get_output_details()]

    def __call__(self, picture: Picture, square: Square) -> list[Any]:
        seen = square_of(picture, *square, self.size, cv2.BORDER_CONSTANT)
        colours = self._runner.tensor(self._input)()[0]
        np.multiply(
            cv2.cvtColor(seen, cv2.COLOR_BGR2RGB), np.float32((1 - self._darkest) / 255), colours
        )
        colours += self._darkest
        del colours  # LiteRT does not run while its memory is in use
        self._runner.invoke()
        return [self._runner.get_tensor(index)[0] for index in self._outputs]


@cache  # each stretch of each video has its own tracker
def _pruned(model: bytes, outputs: tuple[int, ...]) -> bytes:
    """Only the layers that these outputs need. A body's outline would be 40% of the work."""
    import flatbuffers
    from ai_edge_litert.schema_py_generated import ModelT

    graph = (whole := ModelT.InitFromPackedBuf(model, 0)).subgraphs[0]
    graph.outputs = graph.outputs[list(outputs)]
    needed, layers = set(graph.outputs), []
    for layer in reversed(graph.operators):
        if needed.intersection(layer.outputs):
            needed.update(layer.inputs)
            layers.append(layer)
    graph.operators, builder = layers[::-1], flatbuffers.Builder()
    builder.Finish(whole.Pack(builder), b"TFL3")
    return bytes(builder.Output())


@dataclass
class _Track:
    square: Square
    frame: int  # the last in which the person was seen
    is_sure: bool


class PersonTracker:
    """For one thread. `FILES` are the two networks in `folder`."""

    FILES: ClassVar[tuple[str, str]]
    _OUTPUTS: ClassVar[tuple[int, ...]]
    _ANCHORS: ClassVar[tuple[tuple[int, int], ...]]  # each grid's cells across, and boxes a cell

    def __init__(self, folder: Path) -> None:
        self._finder = _Network(folder / self.FILES[0], -1, (0, 1))
        self._placer = _Network(folder / self.FILES[1], 0, self._OUTPUTS)
        self._anchors = np.concatenate(
            [_cell_centres(cells).repeat(boxes) for cells, boxes in self._ANCHORS]
        )
        self._frame, self._tracks = -1, dict[int, _Track]()

    def follow(self, picture: Picture) -> dict[int, Person]:
        """Each person in the next picture. A lost person's number is used again."""
        self._frame += 1
        # All parts are searched first, then one at a time, and the whole while nobody is in view.
        if not self._frame:
            self._whole, *parts = _parts_of(picture)
            self._parts = cycle([*parts, self._whole])
        else:
            is_due = self._frame % (_LOOK_EVERY if self._tracks else 2) == 0
            parts = [next(self._parts)] if is_due else []
        looks = [] if self._tracks or (parts and self._frame) else [self._whole]
        seen: dict[int, Person] = {}
        for number, track in list(self._tracks.items()):
            person, lost_frames = self._placed(picture, track.square), self._frame - track.frame
            is_there = person.probability >= _KEPT
            if is_there and not any(_are_one(person, one) for one in seen.values()):
                seen[number] = person
                if self._frame % _CHECK_EVERY == 0:
                    found = self._found(picture, _surrounding(person.square))
                    track.is_sure = _agrees(person.square, found)
                    looks += [] if track.is_sure else [_surrounding(person.square)]
            elif is_there or lost_frames > _SOUGHT_FRAMES:  # strayed onto another, or gone
                del self._tracks[number]
            else:
                looks.append(_surrounding(track.square))
        for look in looks + parts:
            for square in self._found(picture, look):
                self._consider(picture, square, seen, look in looks)
        for number, person in seen.items():
            self._tracks[number].square, self._tracks[number].frame = person.square, self._frame
        return seen

    def _consider(
        self, picture: Picture, square: Square, seen: dict[int, Person], is_likely: bool
    ) -> None:
        """A limb can pass for a person, and a pose can be upside down, so both networks must agree.

        Only a lone person in a place that `is_likely` needs no more than one.
        """
        under = [number for number, one in seen.items() if _lies_on(square.centre, one)]
        if any(self._tracks[number].is_sure for number in under):
            return
        if (person := self._placed(picture, square)).probability < _FOUND:
            return
        under += [number for number, one in seen.items() if _are_one(person, one)]
        is_sure = _agrees(person.square, self._found(picture, _surrounding(person.square)))
        if is_sure or (is_likely and not seen):
            lost = [
                n
                for n, one in self._tracks.items()
                if n not in seen and _distance(square, one.square) < 1.5
            ]
            number = next(chain(under, lost, (n for n in count() if n not in self._tracks)))
            seen[number], self._tracks[number] = person, _Track(person.square, self._frame, is_sure)

    def _found(self, picture: Picture, look: Square) -> list[Square]:
        """Each group of overlapping boxes gives their mean."""
        boxes, logits = self._finder(picture, look)
        left = np.flatnonzero(logits[:, 0] > 0)
        pairs = boxes[left].view(np.complex64) * (look.side / self._finder.size)
        places = pairs + look.centre + look.side * self._anchors[left, None]
        weights, sizes, squares = _probability(logits[left, 0]), pairs[:, 1].real, []
        while weights.any():
            best = weights.argmax()
            own = weights * (abs(places[:, 0] - places[best, 0]) <= abs(sizes[best]) / 2)
            squares.append(self._around(own @ places / own.sum(), sizes[best]))
            weights = weights - own
        return squares

    def _around(self, places: Any, size: float) -> Square:
        """From a detection: the middle of a face of this `size` at 0, and key points from 2 on."""
        raise NotImplementedError

    def _placed(self, picture: Picture, square: Square) -> Person:
        raise NotImplementedError


class BodyTracker(PersonTracker):
    FILES = ("pose_detection.tflite", "pose_landmark_full.tflite")
    _OUTPUTS = (0, 1, 3, 4)
    _ANCHORS = ((28, 2), (14, 2), (7, 6))

    def _around(self, places: Any, size: float) -> Square:
        hips, above_head = places[2:4]
        return Square(hips, 2.5j * (above_head - hips))

    def _placed(self, picture: Picture, square: Square) -> Person:
        marks, probability, heat, metres = self._placer(picture, square)
        marks, size = marks.reshape(39, 5), self._placer.size
        within = _refined((marks[:, 0] + 1j * marks[:, 1]) / size, heat) - (0.5 + 0.5j)
        places = square.centre + square.side * within
        # Depth comes from the network's pose in metres, which is steadier than its depth in pixels.
        metres = metres.reshape(39, 3)[:33]
        scale = places[:33].std() / (metres[:, 0] + 1j * metres[:, 1]).std()
        points = np.c_[
            places.real[:33], places.imag[:33], scale * metres[:, 2], _probability(marks[:33, 3])
        ]
        points[marks[:33, 4] < 0] = np.nan  # outside the picture
        probability *= np.isfinite(points).any()
        return Person(points.astype(np.float32), self._around(places[31:], 0), probability.item())


class FaceTracker(PersonTracker):
    FILES = ("face_detection_full_range_sparse.tflite", "face_landmark.tflite")
    _OUTPUTS = (0, 1)
    _ANCHORS = ((48, 1),)

    def _around(self, places: Any, size: float) -> Square:
        return Square(places[0], 1.5 * size * np.exp(1j * np.angle(places[3] - places[2])))

    def _placed(self, picture: Picture, square: Square) -> Person:
        mesh, logit = self._placer(picture, square)
        x, y, depth = mesh.reshape(-1, 3).T / self._placer.size
        places = square.centre + square.side * (x - 0.5 + 1j * (y - 0.5))
        turn = np.exp(1j * np.angle(places[263] - places[33]))  # the outer corners of the eyes
        upright = places / turn
        low, high = (complex(end(upright.real), end(upright.imag)) for end in (np.min, np.max))
        around = Square(
            (low + high) / 2 * turn, 1.5 * turn * max((high - low).real, (high - low).imag)
        )
        points = np.c_[places.real, places.imag, depth * abs(square.side), np.ones(len(x))]
        return Person(points[_MESH_68].astype(np.float32), around, _probability(logit).item())


def steady_tracks(pictures: Sequence[dict[int, Person]]) -> tuple[Ints, Ints, Floats32]:
    """The frame, the individual and the points of each sighting, from what `follow` gave.

    Brief or doubtful runs are left out. There are as many individuals as were ever in view at once.
    """
    runs = []
    for number in set(chain(*pictures)):
        for first, end in runs_of(np.array([number in seen for seen in pictures])).tolist():
            run = [seen[number] for seen in pictures[first:end]]
            is_brief = len(run) < min(_FEWEST_FRAMES, len(pictures))
            if not is_brief and np.mean([one.probability for one in run]) >= _STEADY:
                runs.append((first, end, run))
    rows, free_from = [], dict[int, int]()
    for first, end, run in sorted(runs, key=lambda run: run[0]):
        free_from[who := next(n for n in count() if free_from.get(n, 0) <= first)] = end
        rows += [(frame, who, one.points) for frame, one in enumerate(run, first)]
    rows.sort(key=lambda row: row[:2])
    frames, ids = (np.array([row[at] for row in rows], np.int64) for at in (0, 1))
    points = np.array([row[2] for row in rows], np.float32)
    return (
        frames,
        follow_by_position(frames, *places_of(points[..., :2].astype(float)), ids) if rows else ids,
        points,
    )


def _refined(places: Any, heat: Any) -> Any:
    """Each place (from 0 to 1) moved to the middle of its heat nearby, where that is clear."""
    size, steps = len(heat), np.arange(-3, 4)
    x, y = ((size * one).astype(int)[:, None, None] for one in (places.real, places.imag))
    x, y = x + steps, y + steps[:, None]
    near = heat[y.clip(0, size - 1), x.clip(0, size - 1), np.arange(len(places))[:, None, None]]
    weights = _probability(near) * (x >= 0) * (x < size) * (y >= 0) * (y < size)
    middles = (weights * (x + 1j * y)).sum(axis=(1, 2)) / (weights.sum(axis=(1, 2)) + 1e-9)
    return np.where(weights.max(axis=(1, 2)) >= 0.5, middles / size, places)


def _parts_of(picture: Picture) -> list[Square]:
    """The whole picture, and overlapping squares of two sizes, for those who are far away."""
    height, width = picture.shape[:2]
    squares = [Square(complex(width, height) / 2, max(height, width))]
    for side in (min(height, width), min(height, width) / 2):
        across, down = (
            np.linspace(side / 2, whole - side / 2, round(1.5 * (whole / side - 1) + 1.3))
            for whole in (width, height)
        )
        squares += [Square(complex(x, y), side) for y in down for x in across]
    return squares


def _cell_centres(cells: int) -> Any:
    steps = (np.arange(cells) + 0.5) / cells - 0.5
    return (steps + 1j * steps[:, None]).ravel()


def _distance(one: Square, other: Square) -> float:
    return (abs(one.centre - other.centre) + abs(one.side - other.side) / 2) / abs(other.side)


def _surrounding(square: Square) -> Square:
    return Square(square.centre, 1.4 * abs(square.side))


def _agrees(square: Square, found: list[Square]) -> bool:
    return any(_distance(one, square) < _SAME_SQUARE for one in found)


def _lies_on(place: complex, person: Person) -> bool:
    apart = abs(person.points[:, 0] + 1j * person.points[:, 1] - place)
    return bool((apart < 2 * _SAME_POINT * abs(person.square.side)).any())


def _are_one(person: Person, other: Person) -> bool:
    """Whether they share most of their points."""
    apart, side = np.hypot(*(person.points - other.points).T[:2]), abs(other.square.side)
    return bool(2 * (apart < _SAME_POINT * side).sum() >= np.isfinite(apart).sum())


def _probability(logits: Any) -> Any:
    return 0.5 + 0.5 * np.tanh(logits / 2)
