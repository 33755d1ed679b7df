"""How well the movement before and after each step recurs in a sample of the study."""

import numpy as np

from cedtool.core.arrays import Floats32, Ints
from cedtool.jit.kernels import kernel

MEASURES = 12

_MEMORY = np.float32(1 / 6)  # the weight of the newest step in a running cost
_CLOSE = np.float32(0.01)  # of the variance: nearer matches are no better
_SAME = np.float32(1e-9)  # a sampled step as near as this is the step itself
_TRIVIAL = 8  # steps around itself that do not count as a match


def match_measures(points: Floats32, edges: Ints, sample: Floats32, rests: Floats32) -> Floats32:
    """Steps x MEASURES, all positive. `rests` says how still each step of the `sample` is.

    The past and the future of a step are each warped onto every place in the sample. Where an
    event ends, the places that match its past do not match its future.
    """
    measures = np.empty((len(points), MEASURES), np.float32)
    longest, columns = int(np.diff(edges).max()), np.ascontiguousarray(sample.T)
    squares = np.empty((longest, len(sample)), np.float32)
    costs = np.ones((longest + 4, len(sample) + 4), np.float32)
    _match(points, edges, columns, rests, squares, costs, measures)
    return measures


@kernel(_nrt=False, vector_math=True)
def _match(
    points: Floats32,
    edges: Ints,
    sample: Floats32,
    rests: Floats32,
    squares: Floats32,
    costs: Floats32,
    measures: Floats32,
) -> None:
    """The last three rows of `costs` hold the future's costs in turn, and the others the past's."""
    spare = len(costs) - 3
    for run in range(len(edges) - 1):
        first, count = edges[run], edges[run + 1] - edges[run]
        for t in range(count):
            _squares(points[first + t], sample, rests, squares[t], measures[first + t])
            one, two = costs[max(t - 1, 0)], costs[max(t - 2, 0)]
            share = max(_MEMORY, np.float32(1 / (t + 1)))
            _advance(squares[t], one[1:], one, two[1:], share, costs[t, 2:])
        for back in range(count):
            t, future = count - 1 - back, costs[spare + back % 3]
            one = costs[spare + max(back - 1, 0) % 3]
            two = costs[spare + max(back - 2, 0) % 3]
            share = max(_MEMORY, np.float32(1 / (back + 1)))
            _advance(squares[t], one[3:], one[4:], two[3:], share, future[2:])
            _compare(costs[t, 2:-2], future[2:-2], measures[first + t])


@kernel(_nrt=False, vector_math=True)
def _squares(
    point: Floats32, sample: Floats32, rests: Floats32, squares: Floats32, measures: Floats32
) -> None:
    """Also how crowded the point's place is: at two widths, and by steps at rest."""
    count, one = len(squares), np.float32(1)
    for r in range(count):
        squares[r] = _CLOSE
    for k in range(len(point)):
        own, others = point[k], sample[k]
        for r in range(count):
            squares[r] += (others[r] - own) * (others[r] - own)
    itself, mean = count, np.float32(0)
    for r in range(count):
        itself = min(itself, r if squares[r] <= _CLOSE + _SAME else count)
        mean += squares[r]
    if itself < count:
        for r in range(max(itself - _TRIVIAL, 0), min(itself + _TRIVIAL + 1, count)):
            squares[r] = mean / count
    narrow = wide = resting = np.float32(0)
    for r in range(count):
        near, far = (
            one / (one + np.float32(30) * squares[r]),
            one / (one + np.float32(3) * squares[r]),
        )
        narrow += near * near
        wide += far * far
        resting += near * near * rests[r]
    measures[0], measures[1], measures[2] = narrow / count, wide / count, resting / count
    measures[3] = mean / count


@kernel(_nrt=False, vector_math=True)
def _advance(
    squares: Floats32,
    level: Floats32,
    fast: Floats32,
    slow: Floats32,
    share: np.float32,
    to: Floats32,
) -> None:
    """A match goes on at the same pace, at twice the pace, or at half of it."""
    kept = np.float32(1) - share
    for r in range(len(squares)):
        to[r] = share * squares[r] + kept * min(level[r], np.float32(1.1) * min(fast[r], slow[r]))


@kernel(_nrt=False, vector_math=True)
def _compare(past: Floats32, future: Floats32, measures: Floats32) -> None:
    """Places count by the inverse eighth power of their cost, which is a soft minimum."""
    zero, tiny = np.float32(0), np.float32(1e-30)
    by_past = by_future = by_both = past_own = future_own = past_other = future_other = zero
    both_own = zero
    for r in range(len(past)):
        before, after = past[r], future[r]
        one, other = _weight(before), _weight(after)
        both = _weight(np.float32(0.5) * (before + after))
        by_past, by_future, by_both = by_past + one, by_future + other, by_both + both
        past_own, future_own = past_own + one * before, future_own + other * after
        past_other, future_other = past_other + one * after, future_other + other * before
        both_own += both * (before + after)
    by_past, by_future, by_both = by_past + tiny, by_future + tiny, by_both + tiny
    measures[4], measures[5] = past_own / by_past, future_own / by_future
    measures[6], measures[7] = past_other / by_past, future_other / by_future
    measures[8] = both_own / by_both
    measures[9] = by_past / (_weight(measures[4]) + tiny) / len(past)
    measures[10] = by_future / (_weight(measures[5]) + tiny) / len(past)
    measures[11] = by_both / (_weight(np.float32(0.5) * measures[8]) + tiny) / len(past)


@kernel(_nrt=False, vector_math=True)
def _weight(cost: np.float32) -> np.float32:
    weight = np.float32(1) / (min(cost, np.float32(1000)) + _CLOSE)
    weight *= weight
    weight *= weight
    return weight * weight
