"""The expected words of each step given the steps before it, by a recursive Bayesian filter.

Each motif may have begun, at each speed, at each of the last steps. The filter keeps the
probability of every such candidate (a multi-Bernoulli filter): a word that a candidate foresees
raises it, and time that passes without lowers it.

Motifs alone make counts independent given the occurrences, but real words persist: a neuron fires
in bursts, and a person stays in view. So an observation may also repeat one of the step before.
The share that does is estimated along the way, as are the levels of the motifs and background.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.jit.kernels import kernel
from cedtool.motifs.corpus import CellCounts
from cedtool.motifs.deconvolution import BACKGROUND_STEPS, Templates, Window, templates_of
from cedtool.motifs.model import Motifs

_MOST_PARTS = 8  # that a step is read in; heavier counts are scaled down to this
_REPEATS, _REPEATABLE = 1.0, 4.0  # persistence begins as if 1 of 4 observations had been repeated
_BLOCK_STEPS, _LEAD_STEPS = 2048, 128  # the fewest steps in a block, and before it
_SUREST = 1 - 1e-6  # no probability reaches 1, so that later evidence can still lower it


class _Model(NamedTuple):
    """A candidate is a start and a template, numbered as by `Templates.offset`."""

    parts: int
    rate: Floats  # by template: the probability that it starts at a step
    mass: Floats  # by candidate: the observations that it expects in this step
    silence: Floats  # by candidate: the probability of no observation in one part of a step
    mean: Floats  # by entry of the templates: the observations that it expects in a step


class Forecaster:
    """With a `history`, each step is filtered afresh from that many steps before it."""

    def __init__(self, motifs: Motifs, history: int | None) -> None:
        templates = templates_of(motifs.tables, motifs.speeds, motifs.size, motifs.background)
        count = templates.probability * templates.size[templates.offset % len(templates.size)]
        # The update is exact for one observation, so a step is read in parts of about one per cell.
        self._scale = min(1.0, _MOST_PARTS / max(count.max(), 1.0))
        parts = math.ceil(max(count.max() * self._scale - 1e-9, 1))
        mass = (templates.mass.T[::-1] * templates.size).ravel() * self._scale
        rate = np.repeat(motifs.rate / templates.speeds, templates.speeds).clip(0, 0.5)
        self._model = _Model(parts, rate, mass, np.exp(-mass / parts), count * self._scale)
        self._templates = templates._replace(background=templates.background * self._scale)
        self._history = history

    def blocks(self, origin: int, first: int, stop: int) -> list[Window]:
        """Independent tasks for the steps from `first` to `stop` of the document at `origin`.

        The filter forgets within a few motif lengths, so a block needs only a `lead` of that much.
        """
        lead = self._history or max(_LEAD_STEPS, 4 * self._templates.mass.shape[1])
        size = max(_BLOCK_STEPS // lead, 1) if self._history else max(_BLOCK_STEPS, 8 * lead)
        edges = [*range(first - (first - origin) % size, stop, size), stop]
        return [Window(max(a - lead, origin), b, max(a, first), b) for a, b in pairwise(edges)]

    def expected(self, cells: CellCounts, block: Window) -> Floats:
        """The block's trusted steps x words."""
        if not self._history:
            return self._filtered(cells, block.low, block.first, block.stop)
        lows = np.arange(block.first, block.stop) - self._history
        spans = zip(lows.clip(block.low).tolist(), range(block.first, block.stop), strict=True)
        return np.vstack([self._filtered(cells, low, step, step + 1) for low, step in spans])

    def _filtered(self, cells: CellCounts, low: int, first: int, stop: int) -> Floats:
        own, words = cells.between(low, stop - 1), len(self._templates.background)
        own = own._replace(amount=own.amount * self._scale)
        chance, expected = np.empty(len(self._model.silence)), np.empty((stop - first, words))
        _filter(own, self._templates, self._model, first - low, chance, np.zeros(words), expected)
        return expected / self._scale


@kernel(_nrt=False, vector_math=True)
def _filter(
    cells: CellCounts,
    templates: Templates,
    model: _Model,
    first: int,
    chance: Floats,
    previous: Floats,
    expected: Floats,
) -> None:
    """Filter from step 0, and fill the rows of `expected` for the steps from `first`.

    It keeps each candidate's probability in `chance`, and the last step's counts in `previous`.
    """
    count, usual, in_motifs = len(model.rate), 0.0, 1e-9
    for x in range(len(chance)):
        chance[x] = model.rate[x % count]
        in_motifs += BACKGROUND_STEPS * chance[x] * model.mass[x]
    for word in range(len(previous)):
        usual += templates.background[word]
    # Each source has a gain: the observations that it explained, over those that it foresaw.
    repeats, repeatable, before = _REPEATS, _REPEATABLE, 0.0
    noise = exposure = BACKGROUND_STEPS * usual
    foreseen, begin, end, gap = in_motifs, 0, 0, 0
    is_known = False  # whether the step before was recorded
    for step in range(first + len(expected)):
        persistence = repeats / max(repeatable, repeats) * _SUREST if is_known else 0.0
        fresh, gain = 1 - persistence, noise / exposure
        for word in range(len(previous) if step >= first else 0):
            total = 0.0
            for e in range(templates.first[word], templates.first[word + 1]):
                total += chance[templates.offset[e]] * model.mean[e]
            total = in_motifs / foreseen * total + gain * templates.background[word]
            expected[step - first, word] = fresh * total + persistence * previous[word]

        last, begin = begin, end
        while end < len(cells.time) and cells.time[end] == step:
            end += 1
        is_known = gap == len(cells.missing) or cells.missing[gap] != step
        gap += not is_known
        for x in range(len(chance) * is_known):
            foreseen += fresh * chance[x] * model.mass[x]
        for _ in range(model.parts * is_known):
            for x in range(len(chance)):
                silent = chance[x] * model.silence[x]
                chance[x] = silent / (silent + (1 - chance[x])) + 1e-30
            for cell in range(begin, end):
                word, amount = cells.word[cell], cells.amount[cell] / model.parts
                entries = range(templates.first[word], templates.first[word + 1])
                total = stray = gain * templates.background[word]
                for e in entries:
                    total += chance[templates.offset[e]] * model.mean[e]
                inverse = 1 / (fresh * total + persistence * previous[word])
                noise += amount * fresh * stray * inverse
                in_motifs += amount * fresh * (total - stray) * inverse
                repeats += amount * persistence * previous[word] * inverse
                beyond_one = amount - 1 if amount > 1 else 0.0
                for e in entries:
                    x = templates.offset[e]
                    share = fresh * chance[x] * model.mean[e] * inverse
                    chance[x] += (_SUREST - chance[x]) * amount * share / (1 + beyond_one * share)
        exposure += fresh * usual * is_known
        repeatable += before * is_known

        for cell in range(last, begin):
            previous[cells.word[cell]], before = 0.0, 0.0
        for cell in range(begin, end):
            previous[cells.word[cell]], before = cells.amount[cell], before + cells.amount[cell]
        for x in range(np.uint64(len(chance) - count)):
            chance[x] = chance[x + np.uint64(count)]
        for j in range(count):
            chance[len(chance) - count + j] = model.rate[j]
