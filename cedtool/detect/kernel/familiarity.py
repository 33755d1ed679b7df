"""Whether an event resembles the examples of its label.

A regression learns only what sets a label apart from the rest of the training data. If that was
all rest, any new activity would pass for the label.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.core.plain_values import floats

# In mean squared deviations of the examples' windows. In six sets, 98% of events lay within.
_LIMIT = 1.3
_LEAST_SPREAD = 0.1  # of the variance of all the training data


@dataclass(frozen=True, eq=False)
class Familiarity:
    """Labels x axes: each label's mean texture, and the squared deviation that halves a score."""

    centres: Floats
    limits: Floats

    def of(self, texture: Floats32, label: int) -> float:
        """Near 1 within the label's usual range, and falling steeply to 0 beyond it."""
        deviation = np.mean((texture - self.centres[label]) ** 2 / self.limits[label])
        return float(1 / (1 + min(deviation, 1e3) ** 8))

    @classmethod
    def fitted(cls, textures: Floats32, shown: Bools, examples: Ints) -> Self:
        """From blocks x axes and blocks x labels. Few examples understate the range."""
        centres = np.array([textures[own].mean(axis=0) for own in shown.T], np.float64)
        spreads = np.array([textures[own].var(axis=0) for own in shown.T], np.float64)
        least = _LEAST_SPREAD * textures.var(axis=0).mean() + 1e-6
        spreads += np.maximum(spreads.mean(axis=1, keepdims=True), least)
        return cls(centres, spreads * _LIMIT * (1 + 2 / examples[:, None]))

    @classmethod
    def from_plain(cls, stored: Any, *shape: int) -> Self:
        return cls(floats(stored, "centres", *shape), floats(stored, "limits", *shape, low=1e-9))
