"""What a video looks like, a row per frame: gradient histograms, or SIFT at tracked points."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.features.gaps import mean_of_known
from cedtool.features.pictures import GRID, GRID_CELLS, Picture, resized, square_of, working_size

SIFT_LENGTH = 128

_PIXELS = 128 * 96
_ANGLES = 6  # over half a turn: an edge is the same whichever side is brighter
_PATCH, _RADIUS = 160, 32  # the shape's picture, and its points' distance from their centre
_KEYPOINT_SIZE = 4.0  # a descriptor is six times as wide
_LONE_POINT_RADIUS = 0.05  # of the picture's size
_UPRIGHT = 0.9  # the length of the mean heading, above which a shape keeps the picture's axes


class GradientHistograms:
    """The directions of gradients in each cell of a grid, as square roots of shares."""

    columns = tuple(
        f"gradient_{cell}_{180 * angle // _ANGLES}deg"
        for cell in GRID_CELLS
        for angle in range(_ANGLES)
    )
    units = ("gradient",) * len(columns)

    def __init__(self, width: int, height: int) -> None:
        self._size = working_size(width, height, _PIXELS, GRID)
        column, row = (np.arange(side) * GRID // side for side in self._size)
        self._first_bin = ((row[:, None] * GRID + column) * _ANGLES).ravel()
        self._rows = bytearray()

    def add(self, time_s: float, picture: Picture) -> None:
        picture = resized(picture, self._size)
        gradients = (cv2.Sobel(picture, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
        strength, angle = (part.ravel() for part in cv2.cartToPolar(*gradients))  # type: ignore[call-overload]
        beyond, below = np.modf(angle * (_ANGLES / np.pi))
        below, bins = below.astype(np.int32), len(self.columns)
        histogram = np.bincount(self._first_bin + below % _ANGLES, strength * (1 - beyond), bins)
        histogram += np.bincount(self._first_bin + (below + 1) % _ANGLES, strength * beyond, bins)
        self._rows += np.sqrt(histogram / (histogram.sum() or 1), dtype=np.float32).tobytes()

    def values(self) -> Floats:
        return np.frombuffer(self._rows, np.float32).reshape(-1, len(self.columns)).astype(float)


class LandmarkSift:
    """A SIFT descriptor at each tracked point, with the shape's place, size and turn removed.

    `points` is rows x points x 2 in pixels, NaN where missing; `frames` numbers its rows.
    """

    def __init__(self, frames: Ints, points: Floats, names: Sequence[str]) -> None:
        self.columns = tuple(f"{name}_sift{i}" for name in names for i in range(SIFT_LENGTH))
        self.units = ("sift",) * len(self.columns)
        self._row_of = {frame: row for row, frame in enumerate(frames.tolist())}
        self._points = points[..., 0] + 1j * points[..., 1]
        self._poses = _poses(self._points)
        self._sift = cv2.SIFT.create()
        self._frames = 0
        self._described: list[tuple[int, Any, Any]] = []  # frame, points seen, descriptors

    def add(self, time_s: float, picture: Picture) -> None:
        frame, self._frames = self._frames, self._frames + 1
        row = self._row_of.get(frame)
        if row is None:
            return
        if self._poses is None:
            centre, scale = self._points[row, 0], _LONE_POINT_RADIUS * picture.size**0.5
        else:
            centre, scale = self._poses[0][row], self._poses[1][row]
        if not (np.isfinite(centre) and 0.5 < abs(scale) < max(picture.shape)):
            return
        places = (self._points[row] - centre) / scale * _RADIUS
        seen = np.flatnonzero(np.maximum(abs(places.real), abs(places.imag)) < _PATCH / 2)
        if len(seen):
            middle = (_PATCH - 1) / 2
            keypoints = [
                cv2.KeyPoint(middle + at.real, middle + at.imag, _KEYPOINT_SIZE, 0)
                for at in places[seen].tolist()
            ]
            descriptors = self._sift.compute(_patch(picture, centre, scale), keypoints)[1]
            self._described.append((frame, seen.astype(np.int16), descriptors.astype(np.uint8)))

    def values(self) -> Floats:
        values = np.full((self._frames, self._points.shape[1], SIFT_LENGTH), np.nan)
        for frame, seen, descriptors in self._described:
            values[frame, seen] = descriptors / 512  # OpenCV's scale for a length of 1
        return values.reshape(self._frames, -1)


def _patch(picture: Picture, centre: complex, scale: complex) -> Picture:
    """The upright picture of a shape; sampled finely and then shrunk, so it does not alias."""
    fine = 2 ** int(np.clip(np.log2(abs(scale) / _RADIUS) + 0.5, 0, 3))
    patch = square_of(
        picture, centre, scale * _PATCH / _RADIUS, fine * _PATCH, cv2.BORDER_REPLICATE
    )
    return resized(patch, (_PATCH, _PATCH))


def _poses(points: Any) -> tuple[Any, Any] | None:
    """Complex centres and scales with `points = centre + scale * mean shape`; None for one point.

    The mean shape has radius 1. It stands as in the picture when it hardly turns, like a face.
    Otherwise, like an animal seen from above, it has its first point at the top.
    """
    if points.shape[1] == 1:
        return None
    with np.errstate(invalid="ignore", divide="ignore"):
        shape = points[np.isfinite(points).sum(axis=1).argmax()]
        for _ in range(3):
            centres, scales = _fit(shape, points)
            shape = mean_of_known((points - centres[:, None]) / scales[:, None], axis=0)
            shape -= mean_of_known(shape, axis=0)
            shape /= np.sqrt(mean_of_known(abs(shape) ** 2, axis=0))
        centres, scales = _fit(shape, points)
        heading = mean_of_known(scales / abs(scales), axis=0)
        turn = heading if abs(heading) > _UPRIGHT else -1j / shape[np.isfinite(shape).argmax()]
        return centres, scales * abs(turn) / turn


def _fit(shape: Any, points: Any) -> tuple[Any, Any]:
    """Each row's least-squares centre and scale, from the points that it shares with `shape`."""
    shape, points = shape + 0 * points, points + 0 * shape
    shape_centres, centres = mean_of_known(shape, axis=1), mean_of_known(points, axis=1)
    shape = shape - shape_centres[:, None]
    scales = mean_of_known(shape.conj() * points, axis=1) / mean_of_known(abs(shape) ** 2, axis=1)
    return centres - scales * shape_centres, scales
