"""Three ways to cut a series into events: at rests, at changes of texture, and by recurrence.

Each gives the table of what every segment is worth, for the one decoder.
"""

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.core.jit import kernel
from cedtool.kinds.steps import Steps
from cedtool.signal.phases import running_sums

_CLEAR = 0.5  # activity beyond this, either way, says no more
_REST_INSIDE = 5.0  # a step of rest in a burst costs as much as five active ones gain
_BURST_COST, _ACTIVE_CUT = 0.3, 0.5

_REGIME_COST = 0.34

_COVER, _EVENT_COST, _CUT_AT_REST, _ACTIVE, _USUAL_LENGTH = 1.4, 1.0, 0.2, 0.3, 10.0
_MATCH = 0.7
_MOTIF_MARGIN, _MOTIF_COST, _MOTIF_JUMP = 0.2, 0.1, 0.2
_IDLE = 0.3  # the share of still steps above which a passage is no event


def bursts(steps: Steps, activity: Floats) -> Floats:
    """An event is a time away from rest."""
    clear = activity.clip(-_CLEAR, _CLEAR)
    worth = steps.totals(np.where(clear < 0, _REST_INSIDE * clear, clear)) - _BURST_COST
    both_active = np.minimum(clear, np.roll(clear, 1)).clip(0)
    return np.asarray(worth - _ACTIVE_CUT * steps.at_cuts(both_active))


def known_bursts(steps: Steps, recurrence: Floats) -> Floats:
    """What a close match with an example adds, so that bursts are found with no rest between."""
    return np.asarray(_MATCH * (recurrence - 1).clip(0) * (steps.lengths / steps.unit))


def regimes(steps: Steps, points: Floats32) -> Floats:
    """An event is a time of one texture: it is worth the variance that its mean explains."""
    explained = np.empty(steps.ends.shape)
    _squared_sums(running_sums(points).astype(np.float32), steps.ends, explained)
    return np.asarray(explained / (steps.lengths * steps.unit) - _REGIME_COST)


def passages(steps: Steps, activity: Floats, recurrence: Floats) -> Floats:
    """Events follow each other without pause, recur, and tend to end at a jump or near rest."""
    worth = (_MATCH * recurrence + _COVER) * (steps.lengths / steps.unit) - _EVENT_COST
    worth += _ACTIVE * steps.totals(activity.clip(0))
    worth += steps.at_cuts(steps.jumps[0] - _CUT_AT_REST * steps.between(activity))
    return _unless_idle(steps, worth)


def motifs(steps: Steps, recurrence: Floats, level: float) -> Floats:
    """An event is matched better than the `level` of the movement around it."""
    worth = (recurrence - level - _MOTIF_MARGIN) * (steps.lengths / steps.unit) - _MOTIF_COST
    return _unless_idle(steps, worth + _MOTIF_JUMP * steps.at_cuts(steps.jumps[0]))


def _unless_idle(steps: Steps, worth: Floats) -> Floats:
    return np.where(steps.totals(steps.still) > _IDLE * steps.lengths / steps.unit, -np.inf, worth)


def near_length(steps: Steps, usual_frames: float) -> Floats:
    """What each length adds to a passage's worth: the less, the farther from the usual one."""
    return np.asarray(-_USUAL_LENGTH * np.log(steps.lengths * steps.hop / usual_frames) ** 2)


@kernel(_nrt=False, vector_math=True)
def _squared_sums(sums: Floats32, ends: Ints, squares: Floats) -> None:
    for start in range(ends.shape[0]):
        for column in range(ends.shape[1]):
            end, square = ends[start, column], np.float32(0)
            for k in range(sums.shape[1]):
                difference = sums[end, k] - sums[start, k]
                square += difference * difference
            squares[start, column] = square
