"""Stretches that recur frame for frame, in movement that has no places to cut."""

from collections.abc import Sequence

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.engine.problem import TrackSegment
from cedtool.segment.recurrence import STARTS_PER_LENGTH, recurrences
from cedtool.segment.trace import Trace

_SEEDS = 32


def copies(traces: Sequence[Trace]) -> list[Ints]:
    """For each trace, disjoint rows of (start, end) in order that keep its limits.

    The closest pairs of the minimum length are the seeds. Each is aligned to the frame, and then
    reaches as far as the steps from one frame to the next agree. The best are placed first.
    """
    step = traces[0].step
    least = -(-traces[0].min_length // step) * step
    found = recurrences(traces, least, level=0)
    sizes = found.variances + found.variances[found.partners]
    floor = 0.01 * sizes.sum() / max(len(sizes), 1) + 1e-12
    used = [np.zeros(len(trace), bool) for trace in traces]
    pairs: list[tuple[float, TrackSegment, TrackSegment]] = []
    for row in np.argsort((found.distances + floor) / (sizes + floor), kind="stable").tolist():
        if len(pairs) == _SEEDS or np.isinf(found.distances[row]):
            break
        one, other = (
            TrackSegment(int(found.recordings[at]), start := int(found.starts[at]), start + least)
            for at in (row, found.partners[row])
        )
        if not all(used[track][start + least // 2] for track, start, _ in (one, other)):
            for track, start, end in (one, other):
                used[track][start:end] = True
            pairs.append(_grown(traces, one, other))
    placed: list[list[tuple[int, int]]] = [[] for _ in traces]
    for _, *segments in sorted(pairs, reverse=True):
        for track, start, end in segments:
            start, end = start // step * step, start // step * step + (end - start) // step * step
            is_free = all(end <= first or last <= start for first, last in placed[track])
            if is_free and traces[track].allows(np.array(start), np.array(end)):
                placed[track].append((start, end))
    return [np.array(sorted(own), np.int64).reshape(-1, 2) for own in placed]


def _grown(
    traces: Sequence[Trace], one: TrackSegment, other: TrackSegment
) -> tuple[float, TrackSegment, TrackSegment]:
    """The pair aligned and extended, after the likeness of its steps."""
    first, second, least = traces[one.track], traces[other.track], one.end - one.start
    reach = int(least / STARTS_PER_LENGTH) + 1
    own, near = (
        _steps(first, one.start, least),
        _steps(second, other.start - reach, least + 2 * reach),
    )
    shifted = np.lib.stride_tricks.sliding_window_view(near, least, axis=0)
    squares = np.einsum("skt,skt->s", shifted, shifted) + np.vdot(own, own) + 1e-30
    likeness = 2 * np.einsum("skt,tk->s", shifted, own) / squares
    lag = other.start - reach + int(likeness.argmax()) - one.start

    most = first.max_length if first is not second else min(first.max_length, abs(lag))
    spare = max(most - least, 0) + least // 2
    origin = one.start - spare
    a, b = _steps(first, origin, least + 2 * spare), _steps(second, origin + lag, least + 2 * spare)
    gains = (2 * a * b - max(likeness.max(), 0.5) / 2 * (a * a + b * b)).sum(axis=1)
    frames = origin + np.arange(len(gains))
    is_clear = first.allows(frames, frames + 1) & second.allows(frames + lag, frames + lag + 1)
    totals = np.append(0, np.where(is_clear, gains, -np.abs(gains).sum() - 1).cumsum())
    middle = spare + least // 2
    end = middle + int(totals[middle:].argmax())
    start = int(totals[: middle + 1].argmin())
    length = min(max(end - start + 1, least), max(most, least))
    inner = max(length - 1, 1)  # the steps between its frames
    start = int((totals[inner:] - totals[:-inner]).argmax())
    a, b = a[start : start + inner], b[start : start + inner]
    start += origin - 1
    return (
        float(2 * np.vdot(a, b) / (np.vdot(a, a) + np.vdot(b, b) + 1e-30)),
        TrackSegment(one.track, start, start + length),
        TrackSegment(other.track, start + lag, start + lag + length),
    )


def _steps(trace: Trace, start: int, count: int) -> Floats:
    """The change into each of `count` frames from `start` on; 0 outside the recording."""
    frames = np.arange(start - 1, start + count)
    return np.diff(trace.values.take(frames, axis=0, mode="clip").astype(float), axis=0)
