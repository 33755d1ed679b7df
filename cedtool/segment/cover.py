"""The best way to cover frames with segments of several kinds, within limits on their lengths."""

import numpy as np
from numpy.typing import ArrayLike

from cedtool.core.arrays import Floats, Ints
from cedtool.jit.kernels import kernel


def best_segments(gains: Floats, least: ArrayLike, most: ArrayLike, cost: ArrayLike) -> Ints:
    """Segments x (start, end, kind) that cover all frames, with the largest sum of `gains`.

    `gains` is frames x kinds. A segment has `least` to `most` frames and costs `cost`; each is one
    number or one per kind. A kind may follow itself. Ties go to the longer segment, then to the
    lower kind. There are no rows if the limits allow no cover. Time is linear in `gains`.
    """
    frames, kinds = gains.shape
    sums = np.zeros((kinds, frames + 1))
    np.cumsum(gains.T, axis=1, out=sums[:, 1:])
    limits = np.empty((2, kinds), np.int64)
    limits[0], limits[1] = least, np.minimum(most, frames)
    best, segments = np.full(frames + 1, -np.inf), np.zeros((frames + 1, 3), np.int64)
    queues, ends = np.empty((kinds, frames + 1), np.int32), np.zeros((2, kinds), np.int64)
    costs = np.full(kinds, cost, np.float64)
    return segments[_decode(sums, limits, costs, best, queues, ends, segments) :]


def cover(gains: Floats, least: int, most: int | None, cost: float) -> Ints:
    """`best_segments`, where `least` gives way just as far as the number of frames demands."""
    frames = len(gains)
    fewest = -(-frames // (most or frames))
    return best_segments(gains, min(least, frames // fewest), most or frames, cost)


def kinds_of_frames(segments: Ints) -> Ints:
    return np.repeat(segments[:, 2], segments[:, 1] - segments[:, 0])


@kernel()
def _decode(
    sums: Floats,
    limits: Ints,
    costs: Floats,
    best: Floats,
    queues: Ints,
    ends: Ints,
    segments: Ints,
) -> int:
    """Fill in the last rows of `segments`, and return the first of them.

    `best[end]` is the best cover of the frames before `end`. Each kind keeps a queue of the starts
    that may still be best for it, oldest and best first, between `ends[0]` and `ends[1]`.
    """
    frames = len(best) - 1
    best[0] = 0.0
    for end in range(1, frames + 1):
        for kind in range(len(costs)):
            head, tail, start = ends[0, kind], ends[1, kind], end - limits[0, kind]
            if start >= 0:
                value = best[start] - sums[kind, start]
                while tail > head:
                    last = queues[kind, tail - 1]
                    if best[last] - sums[kind, last] >= value:
                        break
                    tail -= 1
                queues[kind, tail] = start
                tail += 1
            if head < tail and queues[kind, head] < end - limits[1, kind]:
                head += 1
            ends[0, kind], ends[1, kind] = head, tail
            if head < tail:
                start = queues[kind, head]
                value = best[start] - sums[kind, start] + sums[kind, end] - costs[kind]
                if value > best[end]:
                    best[end] = value
                    segments[end, 0], segments[end, 2] = start, kind
    row, end = frames + 1, frames
    while end > 0 and best[end] > -np.inf:
        row -= 1
        start, kind = segments[end, 0], segments[end, 2]
        segments[row, 0], segments[row, 1], segments[row, 2] = start, end, kind
        end = start
    return row
