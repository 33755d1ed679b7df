"""For every segment of one length, the other one whose phases are nearest to its own."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats32, Ints
from cedtool.jit.kernels import kernel
from cedtool.segment.trace import Trace, changes, rows
from cedtool.signal.phases import squared_norms

PHASES = 12
STARTS_PER_LENGTH = 14.4

_LEAST_APART = 0.9  # of the length; a nearer segment would match by overlapping
_COMPARED = 1536  # segments in one set, all of whose pairs are compared
_ROWS_AT_ONCE = 192


class Recurrences(NamedTuple):
    """Of segments in order of recording and start. Those with no partner are infinitely far."""

    recordings: Ints
    starts: Ints
    shapes: Floats32
    variances: Floats32  # over the phases
    partners: Ints
    distances: Floats32  # squared


def recurrences(traces: Sequence[Trace], length: int, level: float) -> Recurrences:
    """A partner is in another recording, if there is one. `level` weighs a segment's mean.

    Many segments are first sorted into overlapping sets of like ones, so the time is about linear
    in their number, and a partner is then not proven nearest.
    """
    each = [trace.starts(length, length / STARTS_PER_LENGTH) for trace in traces]
    starts, sizes = np.concatenate(each), [len(own) for own in each]
    recordings = np.repeat(np.arange(len(traces)), sizes)
    phases = min(PHASES, traces[0].max_length)
    shapes = np.empty((len(starts), phases * traces[0].values.shape[1]), np.float32)
    variances = np.empty(len(starts), np.float32)
    for trace, end, size in zip(traces, np.cumsum(sizes), sizes, strict=True):
        for first in range(end - size, end, _COMPARED):
            own = slice(first, min(first + _COMPARED, end))
            moves, means = changes(trace.phases(starts[own], starts[own] + length, phases))
            variances[own] = squared_norms(moves).mean(axis=1)
            shapes[own] = rows(moves + np.float32(level) * means)
    if len(traces) > 1:
        later = np.cumsum(sizes)[recordings]
    else:
        later = starts.searchsorted(starts + _LEAST_APART * length)
    partners, distances = np.zeros(len(starts), np.int64), np.full(len(starts), np.inf, np.float32)
    for members in _like_sets(shapes, np.arange(len(starts))):
        some, firsts = shapes[members], members.searchsorted(later[members])
        norms = squared_norms(some)
        for row in range(0, firsts.searchsorted(len(members)), _ROWS_AT_ONCE):
            products = some[row : row + _ROWS_AT_ONCE] @ some[firsts[row] :].T
            _keep_nearest(products, row, firsts, norms, members, partners, distances)
    return Recurrences(recordings, starts, shapes, variances, partners, distances.clip(0))


def _like_sets(shapes: Floats32, members: Ints) -> Iterator[Ints]:
    """The leaves of a k-d tree. They overlap, so that one more segment changes little."""
    if len(members) <= _COMPARED:
        yield members
        return
    widest = shapes[members[:: len(members) // 256]].var(axis=0).argmax()
    order = np.argsort(shapes[members, widest], kind="stable")
    half = max(-(-len(members) // 2), _COMPARED)
    for side in (order[:half], order[-half:]):
        yield from _like_sets(shapes, members[np.sort(side)])


@kernel(_nrt=False)
def _keep_nearest(
    products: Floats32,
    row: int,
    firsts: Ints,
    norms: Floats32,
    members: Ints,
    partners: Ints,
    distances: Floats32,
) -> None:
    """`products` are those of the members from `row` on with those from `firsts[row]` on."""
    offset = firsts[row]
    for i in range(row, row + products.shape[0]):
        one = members[i]
        least = distances[one]
        for j in range(firsts[i], len(members)):
            product, other = products[i - row, j - offset], members[j]
            distance = norms[i] + norms[j] - product - product
            if distance < least:
                least, partners[one] = distance, other
            if distance < distances[other]:
                distances[other], partners[other] = distance, one
        distances[one] = least
