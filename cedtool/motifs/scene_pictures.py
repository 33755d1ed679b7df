"""A video motif drawn on its scene, with time as colour: violet first and red last."""

from typing import Any

import cv2
import numpy as np

from cedtool.core.arrays import Floats
from cedtool.features.pictures import Picture
from cedtool.features.scene import Scene

# Violet, blue, pale blue, yellow, orange and red, as BGR. Green is left out for the colour-blind.
_RAMP = np.array(
    [(200, 20, 120), (240, 110, 30), (255, 225, 130), (60, 235, 255), (20, 140, 255), (20, 10, 220)]
)
_TAIL = 0.05  # this share of the motif at either end does not stretch the colours
_STRONGEST_TINT = 0.85
_ARROW_CELLS = 2
_LEGEND_HEIGHT = 24
_FRAME_MS = (100, 600)  # a lag is shown for its real duration, within these limits


def draw_motif(scene: Scene, probabilities: Floats) -> bytes:
    """A PNG of the whole motif (lags x topics). Each place has the colour of its busiest lags."""
    canvas = _Canvas(scene, probabilities)
    return cv2.imencode(".png", canvas.picture(np.ones(len(probabilities))))[1].tobytes()


def animate_motif(scene: Scene, probabilities: Floats) -> bytes:
    """A looping GIF of the motif (lags x topics), with one picture for each lag."""
    canvas = _Canvas(scene, probabilities)
    animation = cv2.Animation()
    animation.frames = [canvas.picture(shown) for shown in np.eye(len(probabilities))]
    animation.durations = [int(np.clip(1000 * scene.step_s, *_FRAME_MS))] * len(probabilities)
    settings = [cv2.IMWRITE_GIF_QUALITY, 8, cv2.IMWRITE_GIF_DITHER, 2]  # the most faithful
    return cv2.imencodeanimation(".gif", animation, settings)[1].tobytes()


class _Canvas:
    def __init__(self, scene: Scene, probabilities: Floats) -> None:
        self._mass, self._heading = scene.project(probabilities)
        self._step_s = scene.step_s
        self._backdrop = (30 + 0.6 * scene.background)[:, :, None]
        self._size = scene.size
        reached = np.cumsum(probabilities.sum(axis=1))
        self._first, self._last = np.searchsorted(
            reached, reached[-1] * np.array([_TAIL, 1 - _TAIL])
        )

    def picture(self, shown: Floats) -> Picture:
        """The lags where `shown` is 1. All pictures of single lags share one scale of strength."""
        mass = self._mass * shown[:, None, None]
        strongest = (self._mass.sum(axis=0) if shown.all() else self._mass).ravel()
        full = _weighted_median(strongest) or 1.0
        strength = mass.sum(axis=0) / full
        # Where a path crosses itself, squared weights give the colour of the stronger pass.
        weights = mass**2
        lag = self._enlarged(np.tensordot(np.arange(len(mass)), weights, 1))
        lag /= self._enlarged(weights.sum(axis=0)) + 1e-30
        tint = _STRONGEST_TINT * self._enlarged(strength).clip(0, 1)[:, :, None]
        picture = ((1 - tint) * self._backdrop + tint * self._colours(lag)).astype(np.uint8)
        self._draw_arrows(picture, np.tensordot(shown, self._heading, 1) / full)
        return np.vstack([picture, self._legend(shown)])

    def _enlarged(self, cells: Floats) -> Any:
        return cv2.resize(cells, self._size, interpolation=cv2.INTER_LINEAR)

    def _colours(self, lags: Floats) -> Any:
        done = ((lags - self._first) / max(self._last - self._first, 1)).clip(0, 1)
        return np.dstack([np.interp(done, np.linspace(0, 1, len(_RAMP)), x) for x in _RAMP.T])

    def _draw_arrows(self, picture: Picture, heading: Any) -> None:
        rows, columns = heading.shape
        cell_width, cell_height = self._size[0] / columns, self._size[1] / rows
        for row in range(0, rows - 1, _ARROW_CELLS):
            for column in range(0, columns - 1, _ARROW_CELLS):
                mean = heading[row : row + _ARROW_CELLS, column : column + _ARROW_CELLS].mean()
                if abs(mean) > 0.4:
                    middle = complex((column + 1) * cell_width, (row + 1) * cell_height)
                    half = 0.6 * cell_width * mean / abs(mean)
                    tail, tip = (
                        (round(z.real), round(z.imag)) for z in (middle - half, middle + half)
                    )
                    cv2.arrowedLine(picture, tail, tip, (255, 255, 255), 1, cv2.LINE_AA, 0, 0.35)

    def _legend(self, shown: Floats) -> Picture:
        """A bar of the lags' colours between their first and last times."""
        width = self._size[0]
        lags = self._first + np.arange(width) * (self._last + 1 - self._first) // width
        bar = self._colours(lags[None]) * (0.3 + 0.55 * shown[lags, None])
        legend = np.repeat(bar, _LEGEND_HEIGHT, axis=0).astype(np.uint8)
        font, white = cv2.FONT_HERSHEY_SIMPLEX, (255, 255, 255)
        for lag, side in ((self._first, 0), (self._last + 1, 1)):
            text = f"{lag * self._step_s:g} s"
            left = 6 + side * (width - 12 - cv2.getTextSize(text, font, 0.5, 1)[0][0])
            cv2.putText(legend, text, (left, _LEGEND_HEIGHT - 7), font, 0.5, white, 1, cv2.LINE_AA)
        return legend


def _weighted_median(masses: Floats) -> float:
    """The mass of a typical busy cell: half of the total lies in cells that have more."""
    rising = np.sort(masses)
    reached = np.cumsum(rising)
    return float(rising[np.searchsorted(reached, reached[-1] / 2)])
