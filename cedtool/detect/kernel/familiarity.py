"""Whether an event resembles the examples of its label.

A regression learns only what sets a label apart from the rest of the training data. If that was
all rest, any new activity would pass for the label.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.core.plain_values import floats
from cedtool.detect.kernel.examples import blocks_within
from cedtool.signal.texture_blocks import TextureBlocks

_PHASES = 3
# In mean squared deviations of the examples, plus a share of the study's variance, plus a share of
# the label's squared distance from the study's mean: a strong event varies more. With half of the
# labels hidden, nine in ten shown gestures keep their label, and one in twenty others gets one.
_LIMIT, _LEAST_SPREAD, _OF_STRENGTH = 0.9, 0.1, 0.2
_LONE_SPREAD = 0.5  # where no label has two examples
_LEEWAY = 4  # a sample, or one recording, understates how much events vary
_POOLED = 2  # the weight of the other labels' spread, in examples


@dataclass(frozen=True, eq=False)
class Familiarity:
    """Labels x the axes of each phase: the mean texture, and the deviation that halves a score."""

    centres: Floats
    limits: Floats

    def of(self, event: Floats32, label: int, is_whole: bool) -> float:
        """Of blocks x axes: near 1 in the label's usual range, and falling steeply beyond it.

        An event that is not whole may be any part of an example.
        """
        centre, limits = (
            own[label].reshape(-1, event.shape[1]) for own in (self.centres, self.limits)
        )
        if is_whole or len(centre) == 1:
            deviation = np.mean(
                (_course(event, len(centre)) - centre.ravel()) ** 2 / limits.ravel()
            )
        else:
            parts = np.vstack([centre, centre.mean(axis=0)])
            deviation = (
                np.mean((event.mean(axis=0) - parts) ** 2 / limits[0], axis=1).min() / _LEEWAY
            )
        return float(1 / (1 + min(deviation, 1e3) ** 8))

    @classmethod
    def fitted(cls, blocks: TextureBlocks, examples: Sequence[Ints], is_sample: bool) -> Self:
        """To each label's rows of (recording, start, end), which may be a mere sample."""
        events = (blocks_within(blocks.spans, own) for own in examples)
        courses = [
            np.array([_course(blocks.features[a:b], _PHASES) for a, b in own], float)
            for own in events
        ]
        freedom = np.array([len(own) - 1 for own in courses])
        deviations = [_deviations(own, at[:, 0]) for own, at in zip(courses, examples, strict=True)]
        spreads = np.array([own.mean() for own in deviations])
        usual = spreads[freedom > 0].mean() if freedom.any() else _LONE_SPREAD
        spreads = (freedom * spreads + _POOLED * usual) / (freedom + _POOLED) + _LEAST_SPREAD
        is_narrow = is_sample or all(np.ptp(own[:, 0]) == 0 for own in examples)
        leeway = _LEEWAY if is_narrow else 1
        centres = np.array([own.mean(axis=0) for own in courses])
        offsets = centres - np.tile(blocks.features.mean(axis=0, dtype=float), _PHASES)
        spreads += _OF_STRENGTH * np.vecdot(offsets, offsets) / _PHASES
        # An event is familiar if two of the examples are as strange. One could be a mistake.
        limits = np.maximum(leeway * _LIMIT * spreads, [np.sort(own)[-2:][0] for own in deviations])
        limits *= _PHASES / centres.shape[1]
        return cls(centres, np.repeat(limits[:, None], centres.shape[1], axis=1))

    @classmethod
    def from_plain(cls, stored: Any, labels: int, axes: int) -> Self:
        centres = floats(stored, "centres", labels, None)
        if centres.shape[1] % axes:
            raise ValueError("its phases are not whole")
        return cls(centres, floats(stored, "limits", *centres.shape, low=1e-9))


def _deviations(courses: Floats, recordings: Ints) -> Floats:
    """Each example's squared distance from the mean of those in other recordings, or failing that,
    of the other examples."""
    groups = recordings if np.ptp(recordings) else np.arange(len(courses))
    total, squares = courses.sum(axis=0), np.zeros(len(courses))
    for own in (groups == group for group in np.unique(groups) if len(courses) > 1):
        others = (total - courses[own].sum(axis=0)) / np.count_nonzero(~own)
        squares[own] = ((courses[own] - others) ** 2).sum(axis=1)
    return squares / _PHASES


def _course(event: Floats32, phases: int) -> Floats32:
    """The mean textures of an event's equal parts, side by side."""
    edges = np.arange(phases + 1) * len(event) // phases
    return np.hstack([event[a : max(b, a + 1)].mean(axis=0) for a, b in pairwise(edges.tolist())])
