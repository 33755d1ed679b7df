"""How much of each fixed motif starts at each step, in one window of time.

With motifs fixed, the model is a Poisson one with a gamma weight for every motif, speed and
start. Its likelihood is concave in the weights, so EM needs no random start; variational updates
then drive the needless weights to zero. The cost follows the cells, however heavy their counts.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cedtool.core.arrays import Floats
from cedtool.jit.kernels import kernel
from cedtool.motifs.corpus import CellCounts, Indices
from cedtool.motifs.occurrences import Occurrences
from cedtool.motifs.shapes import at_speeds

BACKGROUND_STEPS = 50.0  # the fitted background weighs as much as this many new steps
_EM_PASSES, _SPARSE_PASSES = 12, 24
_SPARSITY = 0.05  # a weight below this share of a typical occurrence shrinks in each sparse pass
_NEGLIGIBLE = 1e-3  # of an even spread over a template's cells
_LEAST_BACKGROUND = 0.01  # observations per step, so that any word can be explained
_WINDOW_STEPS = 512
_MARGIN_LENGTHS = 2


class Templates(NamedTuple):
    """Each motif at each speed, as sparse entries. Word w has `first[w]` to `first[w + 1]`.

    They apply to arrays of starts x templates, whose last row starts at the present step.
    """

    first: Indices
    offset: Indices  # of the entry's start and template in such an array, flattened
    probability: Floats
    mass: Floats  # templates x lags
    size: Floats  # typical observations in an occurrence
    background: Floats  # observations per step, by word
    speeds: int


class Window(NamedTuple):
    """It is solved from step `low` to `high`, and trusted from `first` to `stop`."""

    low: int
    high: int
    first: int
    stop: int


class Solution(NamedTuple):
    """Arrays of starts x templates. Row 0 starts `lags - 1` steps before the window."""

    explained: Floats  # observations inside the window
    weight: Floats  # the expected size of the whole occurrence
    background_gain: float


def templates_of(tables: Floats, speeds: Floats, size: Floats, background: Floats) -> Templates:
    dense = at_speeds(tables, speeds)
    dense = dense.reshape(len(tables) * len(speeds), *dense.shape[2:])
    count, words, lags = dense.shape
    word, lag, template = np.nonzero(dense.transpose(1, 2, 0) > _NEGLIGIBLE / (words * lags))
    return Templates(
        first=np.searchsorted(word, np.arange(words + 1)).astype(np.uint32),
        offset=((lags - 1 - lag) * count + template).astype(np.uint32),
        probability=dense[template, word, lag],
        mass=dense.sum(axis=1),
        size=np.repeat(size, len(speeds)),
        background=background + _LEAST_BACKGROUND / words,
        speeds=len(speeds),
    )


def windows(begin: int, end: int, lags: int) -> Iterator[Window]:
    margin = _MARGIN_LENGTHS * lags
    stride = max(_WINDOW_STEPS, 8 * margin)
    for first in range(begin, end, stride):
        stop = min(first + stride, end)
        yield Window(max(first - margin, begin), min(stop + margin, end), first, stop)


def solve(
    cells: CellCounts,
    templates: Templates,
    window: Window,
    refit_background: bool,
    sparse: bool = True,
) -> Solution:
    (count, lags), cells = templates.mass.shape, cells.between(window.low, window.high)
    recorded = np.ones(window.high - window.low)
    recorded[cells.missing] = 0
    # The share of each start's template that lies on recorded steps.
    visible = sliding_window_view(np.pad(recorded, lags - 1), lags).copy() @ templates.mass.T
    weight = np.tile(templates.size / (count * lags), (len(visible), 1))
    explained, steps = np.empty_like(weight), recorded.sum() if refit_background else 0.0
    passes, flat = _EM_PASSES + _SPARSE_PASSES * sparse, map(np.ravel, (visible, weight, explained))
    gain = _iterate(cells, templates, passes, steps, *flat)
    return Solution(explained, weight, gain)


def starts_in(templates: Templates, solution: Solution, window: Window) -> Occurrences:
    """All that starts in the trusted steps, as one document on the axis of the cells."""
    origin = window.low - (templates.mass.shape[1] - 1)
    rows = solution.explained[window.first - origin : window.stop - origin]
    start, template = np.nonzero(rows > 0.5)
    motif, speed = np.divmod(template, templates.speeds)
    return Occurrences(0 * start, motif, start + window.first, speed, rows[start, template])


def expected_counts(templates: Templates, solution: Solution, window: Window) -> Floats:
    """The trusted steps x words."""
    rates = solution.background_gain * templates.background
    expected = np.tile(rates, (window.stop - window.first, 1))
    _add_expected(templates, solution.weight[window.first - window.low :].ravel(), expected)
    return expected


@kernel(_nrt=False, vector_math=True)
def _iterate(
    cells: CellCounts,
    templates: Templates,
    passes: int,
    steps: float,
    visible: Floats,
    weight: Floats,
    explained: Floats,
) -> float:
    """Returns the gain of the background, which is refitted if there are `steps` to do so."""
    count, usual, gain = np.uint64(len(templates.size)), 0.0, 1.0
    for word in range(len(templates.background)):
        usual += templates.background[word]
    for done in range(passes):
        for index in range(len(explained)):
            explained[index] = 0.0
        to_background = 0.0
        for cell in range(len(cells.time)):
            word, row = cells.word[cell], np.uint64(cells.time[cell]) * count
            entries = range(templates.first[word], templates.first[word + 1])
            expected = noise = gain * templates.background[word]
            for e in entries:
                expected += weight[row + templates.offset[e]] * templates.probability[e]
            ratio = cells.amount[cell] / expected
            to_background += noise * ratio
            for e in entries:
                explained[row + templates.offset[e]] += ratio * templates.probability[e]
        if steps:
            gain = (to_background / usual + BACKGROUND_STEPS) / (steps + BACKGROUND_STEPS)
        for start in range(np.uint64(len(weight)) // count):
            for j in range(count):
                size, x = templates.size[j], start * count + j
                held = explained[x] = explained[x] * weight[x]
                if done >= _EM_PASSES:  # at 1/2, this is near the variational exp(digamma(held))
                    held *= held / (held + max(0.5, _SPARSITY * size))
                whole = held * (1 + size) / (1 + size * visible[x])
                weight[x] = whole if whole > 1e-12 else 0.0
    return gain


@kernel(_nrt=False)
def _add_expected(templates: Templates, weight: Floats, expected: Floats) -> None:
    for step in range(len(expected)):
        row = np.uint64(step * len(templates.size))
        for word in range(expected.shape[1]):
            for e in range(templates.first[word], templates.first[word + 1]):
                expected[step, word] += weight[row + templates.offset[e]] * templates.probability[e]
