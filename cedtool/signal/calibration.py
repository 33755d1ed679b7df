"""Undoing the gain and offset by which one person, sensor or camera differs from another.

Standardising each recording alone would also remove what differs in their content. So each
column's gain and offset are fitted only to the moments that both hold: sampled frames that are each
other's nearest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.signal.clustering import squared_distances
from cedtool.signal.column_scales import fit_axes, fit_scaling
from cedtool.signal.context import described_at, spread_floor
from cedtool.signal.table import Table

_SAMPLED_FRAMES = 384
_FEWEST_CONTEXTS = 30  # a shorter recording may hold one action, which says nothing of the sensor
_ROUNDS = 6
_MOST_DRIFT = 1.5  # of a gain from its first guess, so that a silent column's noise stays small
_SHARED_PART = 1 / 3  # of the frames, by which a fit is judged

# Any two recordings can be pushed nearer. A fit counts if it clearly lowers the misfit and ends
# close, or else if it lowers the misfit by far more than content can.
_CLEAR, _CLOSE, _GROSS = 0.9, 0.6, 0.3


class _Fit(NamedTuple):
    misfit: float
    gains: Floats
    shifts: Floats


def anchors_of(table: Table, context_frames: int) -> Floats | None:
    """The levels and the spreads of evenly spaced frames, or None for a short recording."""
    frames = np.flatnonzero(table.present)
    if len(frames) < _FEWEST_CONTEXTS * context_frames:
        return None
    count = min(_SAMPLED_FRAMES, len(frames))
    frames = frames[(2 * np.arange(count) + 1) * len(frames) // (2 * count)]
    columns = len(table.columns)
    offsets, scales = fit_scaling([Table.of(table[frames])], [""] * columns, "column")
    scaled, parts = table.scaled(offsets, scales), np.empty((2, count, columns))
    levels, spreads = described_at(scaled, context_frames, frames, parts)
    return np.stack([levels * scales + offsets, spreads * scales])


def calibrated(table: Table, anchors: Floats, units: Sequence[str], context_frames: int) -> Table:
    """The table as if recorded like that of the `anchors`; as it is, unless that helps clearly."""
    own = anchors_of(table, context_frames)
    if own is None or np.array_equal(own, anchors) or not (own[1].any() and anchors[1].any()):
        return table
    offsets, scales = _scaling(anchors, units, "group")
    middles, own_scales = _scaling(own, units, "group")
    pairing = _Pairing(
        (anchors[0] - offsets) / scales,
        anchors[1] / scales,
        (own[0] - middles) / own_scales,
        own[1] / own_scales,
    )
    gains, shifts = own_scales / scales, (middles - offsets) / scales
    with np.errstate(all="ignore"):  # units that are worlds apart overflow, and lose
        as_recorded = np.nan_to_num(pairing.pairs(gains, shifts)[0], nan=np.inf)
    by_column = _scaling(anchors, units, "column")[1] / _scaling(own, units, "column")[1] * gains
    by_column[~(own[1].any(axis=0) & anchors[1].any(axis=0))] = 1
    best, other = pairing.refined(np.ones(len(scales))), pairing.refined(by_column)
    best = other if other.misfit < _CLEAR * best.misfit else best
    if not best.misfit < (_CLEAR if best.misfit < _CLOSE else _GROSS) * as_recorded:
        return table
    return table.scaled(middles, own_scales).converted(
        lambda rows: (rows * best.gains + best.shifts) * scales + offsets
    )


def _scaling(anchors: Floats, units: Sequence[str], scaling: str) -> tuple[Floats, Floats]:
    levels, spreads = anchors
    return fit_scaling([Table.of(levels - spreads), Table.of(levels + spreads)], units, scaling)


class _Pairing:
    """Moves the sampled frames of one recording onto the fixed ones of another, both scaled."""

    def __init__(
        self, fixed_levels: Floats, fixed_spreads: Floats, levels: Floats, spreads: Floats
    ) -> None:
        self._floor = spread_floor(fixed_spreads)
        self._fixed = np.hstack([fixed_levels, np.log(fixed_spreads + self._floor)])
        self._middle = self._fixed.mean(axis=0)
        self._axes = fit_axes(self._fixed - self._middle)
        self._targets = self._turned(self._fixed)
        self._variance = max(self._targets.var(axis=0).sum(), 1e-9)
        self._levels, self._spreads = levels, spreads

    def _turned(self, points: Floats) -> Floats:
        return np.asarray((points - self._middle) @ self._axes, np.float32)

    def pairs(self, gains: Floats, shifts: Floats) -> tuple[float, Ints, Floats]:
        """The misfit, the frames that have a partner, and their mean difference from those."""
        spreads = np.log(self._spreads * gains + self._floor)
        points = np.hstack([self._levels * gains + shifts, spreads])
        distances = squared_distances(self._turned(points), self._targets)
        partners, to_points = distances.argmin(axis=1), distances.min(axis=0)
        to_targets = distances[np.arange(len(points)), partners]
        paired = np.flatnonzero(to_targets == to_points[partners])
        nearest = [
            np.sort(one)[: round(_SHARED_PART * len(one))] for one in (to_targets, to_points)
        ]
        lacking = (self._fixed[partners[paired]] - points[paired]).sum(axis=0) / max(len(paired), 1)
        return float(sum(one.mean() for one in nearest) / self._variance), paired, lacking

    def refined(self, guess: Floats) -> _Fit:
        gains, shifts = guess, np.zeros(len(guess))
        for _ in range(_ROUNDS):
            _, paired, lacking = self.pairs(gains, shifts)
            in_level, in_log_spread = np.split(lacking, 2)
            better = (gains * np.exp(in_log_spread)).clip(guess / _MOST_DRIFT, guess * _MOST_DRIFT)
            shifts = shifts + in_level - (better - gains) * self._levels[paired].mean(axis=0)
            gains = better
        return _Fit(self.pairs(gains, shifts)[0], gains, shifts)
