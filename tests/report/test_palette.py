from itertools import combinations

import cv2
import numpy as np
import pytest
from matplotlib.colors import to_rgb

from cedtool.core.palette import PALETTE

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
SIGHTS = {
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def least_difference(colours, sight):
    """In CIELAB, where about 2 can just be noticed."""
    linear = np.array([to_rgb(colour) for colour in colours]) ** 2.2
    seen = (linear @ np.transpose(SIGHTS[sight])).clip(0, 1).astype(np.float32)
    places = cv2.cvtColor(seen[None], cv2.COLOR_LRGB2Lab)[0]
    return min(np.linalg.norm(one - other) for one, other in combinations(places, 2))


@pytest.mark.parametrize("sight", SIGHTS)
def test_the_colours_stay_apart_for_colour_blind_readers(sight):
    assert least_difference(PALETTE, sight) > 15


def test_red_and_green_would_not():
    assert least_difference(["#d62728", "#2ca02c"], "deuteranopia") < 15
