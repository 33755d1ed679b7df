"""How much of each fixed motif starts at each step, in one window of time.

With motifs fixed, the model is a Poisson one with a gamma weight for every motif, speed and
start. Its likelihood is concave in the weights, so EM needs no random start; variational updates
then drive the needless weights to zero. The cost follows the cells, however heavy their counts.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.jit import kernel
from cedtool.motifs.sampler.corpus import Indices
from cedtool.motifs.sampler.model import Motifs
from cedtool.motifs.sampler.shapes import at_speeds

_FREE_PASSES, _SPARSE_PASSES = 12, 24
_SPARSITY = 0.05  # of a typical occurrence; never less than half an observation, as in digamma
_NEGLIGIBLE = 1e-3  # of an even spread over a template's cells
_BACKGROUND_STEPS = 50.0  # the fitted background weighs as much as this many new steps
_LEAST_BACKGROUND = 0.01  # observations per step, so that any word can be explained
_WINDOW_STEPS = 512
_MARGIN_LENGTHS = 2


class Cells(NamedTuple):
    """Counts on one time axis, in order; `missing` lists the steps that were not recorded."""

    time: Ints
    word: Ints
    amount: Floats
    missing: Ints


class Dictionary(NamedTuple):
    """Templates are motifs at each speed. Word w has entries `first[w]` to `first[w + 1]`."""

    first: Indices
    offset: Indices  # of the entry's weight, from the row of its observation's time
    probability: Floats
    mass: Floats  # templates x lags
    size: Floats
    rate: Floats
    background: Floats


class Solution(NamedTuple):
    """Flat arrays of starts x templates. Row 0 starts `lags - 1` steps before the window."""

    explained: Floats  # observations inside the window
    weight: Floats  # the expected size of the whole occurrence
    visible: Floats  # the share of the template that the window shows


def dictionary_of(motifs: Motifs) -> Dictionary:
    templates = np.concatenate(at_speeds(motifs.tables, motifs.speeds))
    count, words, lags = templates.shape
    word, lag, template = np.nonzero(templates.transpose(1, 2, 0) > _NEGLIGIBLE / (words * lags))
    return Dictionary(
        first=np.searchsorted(word, np.arange(words + 1)).astype(np.uint32),
        offset=((lags - 1 - lag) * count + template).astype(np.uint32),
        probability=templates[template, word, lag],
        mass=templates.sum(axis=1),
        size=np.repeat(motifs.size, len(motifs.speeds)),
        rate=np.repeat(motifs.rate / len(motifs.speeds), len(motifs.speeds)),
        background=motifs.background + _LEAST_BACKGROUND / words,
    )


def room_for(dictionary: Dictionary, steps: int) -> Solution:
    templates, lags = dictionary.mass.shape
    return Solution(*np.zeros((3, (steps + lags) * templates)))


def starts_in(
    dictionary: Dictionary, solution: Solution, low: int, first: int, stop: int
) -> tuple[Ints, Ints, Floats]:
    """The start, template and observations of all that starts from step `first` to `stop`."""
    templates, lags = dictionary.mass.shape
    rows = solution.explained.reshape(-1, templates)[first - low + lags - 1 : stop - low + lags - 1]
    start, template = np.nonzero(rows > 0.5)
    return start + first, template, rows[start, template]


def windows(begin: int, end: int, lags: int) -> Iterator[tuple[int, int, int, int]]:
    """Overlapping windows as (low, high), each with the (first, stop) steps it answers for."""
    margin = _MARGIN_LENGTHS * lags
    stride = max(_WINDOW_STEPS, 8 * margin)
    for first in range(begin, end, stride):
        stop = min(first + stride, end)
        yield max(first - margin, begin), min(stop + margin, end), first, stop


@kernel(_nrt=False, vector_math=True)
def deconvolve(
    cells: Cells, dictionary: Dictionary, low: int, high: int, adapt: bool, solution: Solution
) -> float:
    """Solve for steps `low` to `high`. Returns the background's level, refitted if `adapt`."""
    templates, lags = dictionary.mass.shape
    starts = high - low + lags - 1
    explained, weight, visible = solution
    recorded = _find_visible(cells, dictionary, low, high, visible)
    begin, end = _bisect(cells.time, low), _bisect(cells.time, high)
    usual, level = 0.0, 1.0
    for rate in dictionary.background:
        usual += rate
    for start in range(starts):
        for j in range(templates):
            weight[start * templates + j] = dictionary.size[j] / (templates * lags)

    for done in range(_FREE_PASSES + _SPARSE_PASSES):
        for index in range(starts * templates):
            explained[index] = 0.0
        loose = 0.0
        for cell in range(begin, end):
            word, row = cells.word[cell], np.uint64((cells.time[cell] - low) * templates)
            entries = range(dictionary.first[word], dictionary.first[word + 1])
            expected = noise = level * dictionary.background[word]
            for e in entries:
                expected += weight[row + dictionary.offset[e]] * dictionary.probability[e]
            ratio = cells.amount[cell] / expected
            loose += noise * ratio
            for e in entries:
                explained[row + dictionary.offset[e]] += ratio * dictionary.probability[e]
        if adapt:
            level = (loose / usual + _BACKGROUND_STEPS) / (recorded + _BACKGROUND_STEPS)
        for start in range(starts):
            for j in range(templates):
                size, x = dictionary.size[j], np.uint64(start * templates + j)
                count = explained[x] = explained[x] * weight[x]
                if done >= _FREE_PASSES:
                    count *= count / (count + max(0.5, _SPARSITY * size))
                whole = count * (1 + size) / (1 + size * visible[x])
                weight[x] = whole if whole > 1e-12 else 0.0
    return level


@kernel(_nrt=False, forceinline=True)
def _find_visible(
    cells: Cells, dictionary: Dictionary, low: int, high: int, visible: Floats
) -> int:
    """Fill `visible`, and return the number of recorded steps."""
    templates, lags = dictionary.mass.shape
    for start in range(high - low + lags - 1):
        for j in range(templates):
            visible[start * templates + j] = 0.0
    gap, recorded = _bisect(cells.missing, low), 0
    for time in range(low, high):
        if gap < len(cells.missing) and cells.missing[gap] == time:
            gap += 1
            continue
        recorded += 1
        for lag in range(lags):
            for j in range(templates):
                visible[(time - low + lags - 1 - lag) * templates + j] += dictionary.mass[j, lag]
    return recorded


@kernel(_nrt=False, forceinline=True)
def _bisect(rising: Ints, value: int) -> int:
    low, high = 0, len(rising)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rising[middle] < value else (low, middle)
    return low


@kernel(_nrt=False)
def add_expected(dictionary: Dictionary, weight: Floats, step: int, expected: Floats) -> None:
    """Add to each row of `expected` what `weight` foresees, from `step` of its window on."""
    templates = len(dictionary.mass)
    for row in range(len(expected)):
        for word in range(expected.shape[1]):
            for e in range(dictionary.first[word], dictionary.first[word + 1]):
                at = (step + row) * templates + np.int64(dictionary.offset[e])
                expected[row, word] += weight[at] * dictionary.probability[e]


@kernel(_nrt=False)
def forecast(
    cells: Cells,
    dictionary: Dictionary,
    begin: int,
    first: int,
    context: int,
    solution: Solution,
    expected: Floats,
) -> None:
    """Fill the rows of `expected`, for steps from `first`, each from the steps just before it."""
    templates, lags = dictionary.mass.shape
    for row in range(len(expected)):
        high = first + row
        low = max(begin, high - context)
        level = deconvolve(cells, dictionary, low, high, True, solution)
        for lag in range(lags):
            for j in range(templates):
                x, size = (high - low + lags - 1 - lag) * templates + j, dictionary.size[j]
                seen, visible = (solution.weight[x], solution.visible[x]) if lag else (0.0, 0.0)
                solution.weight[x] = seen + dictionary.rate[j] * size / (1 + size * visible)
        for word in range(expected.shape[1]):
            expected[row, word] = level * dictionary.background[word]
        add_expected(dictionary, solution.weight, high - low, expected[row : row + 1])
