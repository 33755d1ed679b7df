"""Cutting recordings into passages: ordered events that follow each other without a pause.

The passages are the disjoint segments of the largest total worth. A frame is worth more in a
segment that recurs closely. Each passage has a cost, which grows away from the usual length: the
period, where the movement has one. Passages end at abrupt changes, unless ending where it is quiet
makes them clearly more alike.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.core.effort import Effort
from cedtool.segment.cycles import period_of, same_moments
from cedtool.segment.disjoint import best_segments
from cedtool.segment.recurrence import PHASES, recurrences
from cedtool.segment.trace import Trace, changes, rows
from cedtool.signal.phases import running_sums, squared_distances, squared_norms

_HOPS_PER_MIN_LENGTH = 12
_COMPARED_RATIO, _CUT_RATIO = 1.2, 1.03  # from one length to the next
_LEVEL = 0.5  # a segment's mean matters less than its movement
_FLOOR = 0.05  # of the mean variance in segments: nearer than this is no better

# A passage earns for each minimum length that it covers, and more the closer it recurs.
_COVER_GAIN, _RECURRENCE_GAIN = 0.8, 0.7
# It pays a fixed cost, and one for its squared log distance from the usual length.
_COST, _ODD_LENGTH_COST = 2.0, 20.0
# An end earns at a recording's edge and at a jump, and pays for the activity there.
_EDGE_GAIN, _JUMP_GAIN, _ACTIVITY_COST = 1.0, 0.5, 0.15
_STRICT_ACTIVITY_COST = 1.0  # in the other cut, which ignores jumps
_CYCLES = 1.0  # more worth where there is a period, as cycles leave no gaps
# That cut wins if its passages have half the disorder, judged by the closest quarter of them.
_CLEARLY, _CLOSER_ONES = 0.5, 0.25

_AWAY = 0.3  # the weight in quietness of the distance from the usual state, where speed has 1
_JUMP_CONTEXT = 10  # frames on each side
_CLEAR_JUMP = 1.0  # from which a cut moves from the grid to the very frame
_CHANCE_SEGMENTS, _CHANCE_QUANTILE = 64, 0.15
_SEGMENTS_AT_ONCE = 4096
_COMPARED_PASSAGES = 400


def passages(traces: Sequence[Trace], effort: Effort) -> list[Ints]:
    """For each trace, rows of (start, end) in order that keep its limits."""
    least, step = traces[0].min_length, traces[0].step
    room = min(map(len, traces)) // (2 if len(traces) == 1 else 1)
    most = min(traces[0].max_length, room)
    hop = max(min(least // _HOPS_PER_MIN_LENGTH, most - least + 1) // step, 1) * step
    if most // hop * hop < least:
        return [np.empty((0, 2), np.int64) for _ in traces]
    lengths = hop * _ladder(-(-least // hop), most // hop, _CUT_RATIO)
    at_jumps, at_rests = [], []
    for trace, worth in zip(traces, _worth(traces, lengths, hop, effort), strict=True):
        period, jumps, places = (
            period_of(trace, lengths),
            _jumps(trace),
            np.arange(len(worth) + 1) * hop,
        )
        activity = _activity(trace).take(places, mode="clip")
        near = (places[:, None] + np.arange(hop) - hop // 2).clip(0, len(trace))
        sharpest = near[np.arange(len(near)), jumps[near].argmax(axis=1)]
        gains = _JUMP_GAIN * jumps[sharpest] - _ACTIVITY_COST * activity
        gains[[0, -1]] += _EDGE_GAIN
        spans = _cut(trace, worth, gains, lengths, hop, period)
        exact = sharpest[spans // hop]
        at_jumps.append(_moved(trace, spans, np.where(jumps[exact] > _CLEAR_JUMP, exact, spans)))

        worth += _CYCLES * bool(period) * (lengths / least).astype(np.float32)
        spans = _cut(trace, worth, -_STRICT_ACTIVITY_COST * activity, lengths, hop, period)
        if period and len(spans):
            cuts, places = np.unique(spans, return_inverse=True)
            spans = _moved(trace, spans, same_moments(trace, cuts, period)[places.reshape(-1, 2)])
        at_rests.append(spans)
    quiet, abrupt = (disorder(traces, spans, _CLOSER_ONES) for spans in (at_rests, at_jumps))
    return at_rests if quiet < _CLEARLY * abrupt else at_jumps


def disorder(traces: Sequence[Trace], spans: Sequence[Ints], quantile: float = 0.5) -> float:
    """The share of the usual passage's movement that the nearest other one does not repeat.

    With several recordings, passages of the first are compared with those of the last.
    """
    if not all(map(len, spans)):
        return np.inf
    some = [spans[at][:: len(spans[at]) // _COMPARED_PASSAGES + 1] for at in (0, -1)]
    first, second = (
        rows(changes(traces[at].phases(some[at][:, 0], some[at][:, 1], PHASES))[0])
        for at in (0, -1)
    )
    sizes = squared_norms(first)[:, None] + squared_norms(second)
    shares = (squared_distances(first, second) + 1e-12) / (sizes + 1e-12)
    if len(traces) == 1:
        np.fill_diagonal(shares, 2)  # no share is larger
    return float(np.quantile(np.concatenate([shares.min(axis=0), shares.min(axis=1)]), quantile))


def _ladder(least: int, most: int, ratio: float) -> Ints:
    count = int(np.log(most / least) / np.log(ratio)) + 2
    return np.unique(np.rint(np.geomspace(least, most, count)).astype(np.int64))


def _worth(traces: Sequence[Trace], lengths: Ints, hop: int, effort: Effort) -> list[Floats32]:
    """For each trace, that of the frames in the segment from each hop on, of each length."""
    least = traces[0].min_length
    compared = _ladder(least, lengths[-1], _COMPARED_RATIO)
    nearest = compared[np.abs(np.log(compared[:, None] / lengths)).argmin(axis=0)]
    tables = [np.zeros((len(trace) // hop, len(lengths)), np.float32) for trace in traces]
    for length in np.unique(nearest).tolist():
        effort.is_late()  # notices Ctrl-C; there is no match without all the passages
        for table, (starts, recurs) in zip(tables, _recurrence(traces, length), strict=True):
            for column in np.flatnonzero((nearest == length) & bool(len(starts))):
                same_middle = np.arange(len(table)) * hop + (lengths[column] - length) / 2
                rate = _COVER_GAIN + _RECURRENCE_GAIN * np.interp(same_middle, starts, recurs)
                table[:, column] = rate * lengths[column] / least
    return tables


def _recurrence(traces: Sequence[Trace], length: int) -> Iterator[tuple[Ints, Floats]]:
    """For each trace, some starts and the log of a segment's distance by chance over its least."""
    found = recurrences(traces, length, _LEVEL)
    floor = _FLOOR * found.variances.sum() / max(len(found.starts), 1) + 1e-12
    for number in range(len(traces)):
        own = slice(*found.recordings.searchsorted([number, number + 1]))
        shapes, by_chance = found.shapes[own], found.variances[own].astype(float)
        few = shapes[:: len(shapes) // _CHANCE_SEGMENTS + 1]
        for first in range(0, len(shapes), _SEGMENTS_AT_ONCE):
            some, rank = slice(first, first + _SEGMENTS_AT_ONCE), int(_CHANCE_QUANTILE * len(few))
            by_chance[some] += np.sort(squared_distances(shapes[some], few), axis=1)[:, rank]
        ratios = (by_chance / 2 + floor) / (found.distances[own] + floor)
        yield found.starts[own], np.log(ratios.clip(np.exp(-1)))


def _cut(
    trace: Trace, worth: Floats32, gains: Floats, lengths: Ints, hop: int, period: int | None
) -> Ints:
    """The best passages on the grid of hops, where an end earns its place's `gains`."""
    starts, hops, gains = np.arange(len(worth)), lengths // hop, gains - gains.mean()
    table = np.empty_like(worth)
    for column, count in enumerate(hops):
        own = worth[:, column] + gains[:-1] + gains.take(starts + count, mode="clip") - _COST
        table[:, column] = np.where(
            trace.allows(starts * hop, (starts + count) * hop), own, -np.inf
        )
    if period is None and len(columns := best_segments(table, hops)[1]):
        period = int(np.median(lengths[columns]))
    table -= (_ODD_LENGTH_COST * np.log(lengths / (period or lengths)) ** 2).astype(np.float32)
    starts, columns, _ = best_segments(table, hops)
    return np.column_stack([starts, starts + hops[columns]]) * hop


def _moved(trace: Trace, spans: Ints, wanted: Ints) -> Ints:
    """The ends of `spans` at the `wanted` frames, as far as the limits and the order allow."""
    wanted = wanted // trace.step * trace.step
    while True:
        starts, ends = wanted.T
        fits = (trace.min_length <= ends - starts) & (ends - starts <= trace.max_length)
        fits &= trace.allows(starts, ends)
        fits[1:] &= starts[1:] >= ends[:-1]
        fits[:-1] &= starts[1:] >= ends[:-1]
        if fits.all():
            return wanted
        wanted = np.where(np.isin(spans, spans[~fits]), spans, wanted)


def _jumps(trace: Trace) -> Floats:
    """How abrupt the change into each frame is: a log ratio to the changes around it."""
    values = trace.values
    steps = np.diff(values, axis=0, prepend=values[:1], append=values[-1:])
    steps[np.convolve(trace.blocked, [True, True])] = 0
    squares = (steps[:-1] - (np.vstack([steps[:1], steps[:-2]]) + steps[1:]) / 2) ** 2
    usual = squares.mean(axis=0, dtype=float)
    sizes = squares @ (1 / (usual + 0.1 * usual.mean() + 1e-30))
    around = (_moving_sums(sizes, _JUMP_CONTEXT) - sizes).clip(0) / (2 * _JUMP_CONTEXT)
    floor = 0.1 * sizes.mean() + 1e-30
    return np.append(np.log((sizes + floor) / (around + floor)), 0)


def _activity(trace: Trace) -> Floats:
    """The log of how fast the frames around each one move, and how far from their usual state."""
    values, is_clear = trace.values, ~trace.blocked
    away = is_clear * squared_norms(values - np.median(values[is_clear], axis=0).astype(np.float32))
    lag, frames = trace.min_length // _HOPS_PER_MIN_LENGTH + 1, np.arange(len(trace))
    before, after = (frames - lag).clip(0), (frames + lag).clip(max=len(trace) - 1)
    speed = squared_norms(values[after] - values[before]) * trace.allows(before, after + 1)
    both = _AWAY * away / (away.mean(dtype=float) + 1e-30) + speed / (
        speed.mean(dtype=float) + 1e-30
    )
    sums = _moving_sums(both, max(trace.min_length // 6, 1)).clip(0)
    return np.asarray(np.log(sums + 0.03 * sums.mean() + 1e-30))


def _moving_sums(values: Floats, reach: int) -> Floats:
    sums = running_sums(np.pad(values, reach, "symmetric"))
    return sums[2 * reach + 1 :] - sums[: len(values)]
