"""Pictures brought to one working size, so that features do not depend on the video's."""

import math
from typing import Any

import cv2
import numpy as np

Picture = Any  # uint8, height x width, or height x width x 3 where colour is stated
Size = tuple[int, int]  # width, height

GRID = 4  # histograms are taken in this many rows and columns of cells
GRID_CELLS = tuple(f"r{row}c{column}" for row in range(GRID) for column in range(GRID))

_SHORTEST_SIDE = 32


def working_size(width: int, height: int, pixels: int, cell: int) -> Size:
    """About `pixels` in the picture's own shape, and a whole number of cells each way."""
    scale = math.sqrt(pixels / (width * height))
    across, down = (
        cell * round(min(max(side * scale, _SHORTEST_SIDE), pixels / _SHORTEST_SIDE) / cell)
        for side in (width, height)
    )
    return across, down


def square_of(picture: Picture, centre: complex, side: complex, size: int, border: int) -> Picture:
    """A turned square of the picture, `size` pixels wide. `side` runs along its top edge."""
    step = side / size
    corner = centre - step * (1 + 1j) * (size - 1) / 2
    source = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, source, (size, size), None, flags, border)


def resized(picture: Picture, size: Size) -> Picture:
    """Halving is several times quicker than averaging over other areas, and aliases as little."""
    while picture.shape[1] >= 2 * size[0] and picture.shape[0] >= 2 * size[1]:
        height, width = picture.shape[0] // 2, picture.shape[1] // 2
        even = picture[: 2 * height, : 2 * width]
        picture = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
    return cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR)
