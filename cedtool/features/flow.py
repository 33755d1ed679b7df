"""Optical flow between two pictures: a fine grid, tracked by pyramidal Lucas-Kanade.

Only cells that changed are tracked. That is what makes it cheap, leaves a still scene at exactly
zero, and spends every point on the mover however small it is.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np

from cedtool.core.arrays import Floats32
from cedtool.features.pictures import Picture, Size, resized, working_size

CELL = 4  # pixels between grid points
_PIXELS = 320 * 180
_WINDOW = (8, 8)
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.05)
_LEAST_CHANGE = 2  # gray levels, averaged over a cell
_MOST_NOISE = 10
_LEAST_SHIFT = 0.2  # pixels; compression alone shifts textures by less
_ANCHORS = (8, 6)  # the coarse grid that tells the camera's motion


class Flow(NamedTuple):
    """Where things are in the later picture and how far they came, both n x 2 in pixels.

    Each point stands for `cells` grid cells. `camera` is the shift of the whole picture, already
    taken out of `shifts`; None when the camera stood still.
    """

    points: Floats32
    shifts: Floats32
    cells: float
    camera: Floats32 | None


def flow_size(width: int, height: int) -> Size:
    """The size at which pictures are tracked."""
    return working_size(width, height, _PIXELS, CELL)


def cell_change(before: Picture, after: Picture) -> Picture:
    """The mean change of each cell, in gray levels."""
    height, width = after.shape
    return resized(cv2.absdiff(before, after), (width // CELL, height // CELL))


def noise_level(change: Picture) -> int:
    """The change of a cell that noise explains, judged by the calmest quarter of them."""
    return min(_LEAST_CHANGE + 2 * _quantile(_sample(change), 0.25), _MOST_NOISE)


def lit_like(picture: Picture, other: Picture) -> Picture:
    """`picture` at the brightness of `other`, as flicker and auto-exposure are not motion."""
    brighter = _quantile(_sample(other).astype(np.int16) - _sample(picture), 0.5)
    return cv2.add(picture, np.array([brighter], np.float64)) if brighter else picture


class FlowTracker:
    """Tracks at most `most_points` of the changed cells in gray pictures of `size`."""

    def __init__(self, size: Size, most_points: int, *, camera_may_move: bool) -> None:
        self._size, self._most_points, self._camera_may_move = size, most_points, camera_may_move
        self._centres = _centres(size, (size[0] // CELL, size[1] // CELL))
        self._anchors = _centres(size, _ANCHORS)
        # A fixed shuffle spreads the chosen cells evenly, and keeps them from frame to frame.
        self._order = np.random.default_rng(0).permutation(len(self._centres))

    def __call__(self, before: Picture, after: Picture) -> Flow:
        before = lit_like(before, after)
        change = cell_change(before, after)
        camera = None
        if self._camera_may_move and (moved := self._camera(before, after, change)) is not None:
            steadied = after.copy()  # what has just come into view counts as unchanged
            cv2.warpAffine(before, moved, self._size, steadied, borderMode=cv2.BORDER_TRANSPARENT)
            before, change = steadied, cell_change(steadied, after)
            camera = self._shift_of_middle(moved)
        changed = self._order[change.ravel()[self._order] > noise_level(change)]
        chosen = changed[: self._most_points]
        points = self._centres[chosen]
        if not len(chosen):
            return Flow(points, points, 0.0, camera)
        origins, found = _origins(before, after, points, _WINDOW)
        shifts = points - origins
        found &= np.hypot(shifts[:, 0], shifts[:, 1]) > _LEAST_SHIFT
        return Flow(points[found], shifts[found], len(changed) / len(chosen), camera)

    def pan(self, before: Picture, after: Picture) -> Floats32 | None:
        """Only the `camera` of the flow."""
        before = lit_like(before, after)
        moved = self._camera(before, after, cell_change(before, after))
        return None if moved is None else self._shift_of_middle(moved)

    def _shift_of_middle(self, moved: Any) -> Floats32:
        middle = np.array(self._size) / 2
        return np.asarray(moved @ [*middle, 1] - middle, np.float32)

    def _camera(self, before: Picture, after: Picture, change: Picture) -> Any:
        """The shift, turn and zoom (2 x 3) that most of the picture agrees on, if there is one."""
        changed: Any = (change >= _LEAST_CHANGE).astype(np.float32)
        tiles = cv2.resize(changed, _ANCHORS, interpolation=cv2.INTER_AREA)
        if np.count_nonzero(tiles > 0.05) < 0.6 * tiles.size:
            return None
        origins, found = _origins(before, after, self._anchors, (16, 16))
        origins, anchors = origins[found], self._anchors[found]
        if len(anchors) < tiles.size / 3 or np.median(np.hypot(*(anchors - origins).T)) < 0.25:
            return None
        moved, agreeing = cv2.estimateAffinePartial2D(
            origins, anchors, ransacReprojThreshold=0.75, maxIters=50
        )
        return moved if moved is not None and agreeing.mean() >= 0.5 else None


def _origins(before: Picture, after: Picture, points: Floats32, window: Size) -> tuple[Any, Any]:
    """Where `points` of the later picture were in the earlier one, and which were found."""
    origins, found, _ = cv2.calcOpticalFlowPyrLK(
        after, before, points, points.copy(), winSize=window, maxLevel=3, criteria=_STOP
    )
    return origins, found.ravel() == 1


def _centres(size: Size, grid: Size) -> Floats32:
    x, y = ((np.arange(n) + 0.5) * side / n - 0.5 for side, n in zip(size, grid, strict=True))
    return np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2).astype(np.float32)


def _sample(picture: Picture) -> Any:
    stride = max(round((picture.size / 400) ** 0.5), 1)
    return picture[stride // 2 :: stride, stride // 2 :: stride].ravel()


def _quantile(values: Any, share: float) -> int:
    """Ten times quicker than `np.quantile` on so few values."""
    rank = int(share * len(values))
    return int(np.partition(values, rank)[rank])
