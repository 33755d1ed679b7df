"""Finding every occurrence of a chain's motifs at once, where single draws would take long."""

import numpy as np

from cedtool.core.arrays import Bools
from cedtool.motifs.sampler.corpus import Observations
from cedtool.motifs.sampler.deconvolution import (
    Cells,
    deconvolve,
    dictionary_of,
    room_for,
    starts_in,
    windows,
)
from cedtool.motifs.sampler.model import (
    Motifs,
    Occurrences,
    above_noise,
    pooled,
    sizeable,
    typical_sizes,
)
from cedtool.motifs.sampler.prior import Prior
from cedtool.motifs.sampler.rates import Rates, draw_seats
from cedtool.motifs.sampler.shapes import normalised
from cedtool.motifs.sampler.state import BACKGROUND, State, Tally
from cedtool.motifs.sampler.sweep import Stopped


def placed(
    known: Tally, known_steps: float, data: Observations, prior: Prior, seed: int, stop: Bools
) -> State:
    """A state of `data` with the motifs of `known`, which was counted over `known_steps` steps."""
    state = State.unseated(len(data.word))
    if not len(known.tables):
        state.seat[:] = BACKGROUND
        return state
    noise = (known.background_words + 1) / known_steps
    clear = above_noise(known.tables, noise, known.uses)
    tables = normalised(np.where(clear.any(axis=(1, 2), keepdims=True), clear, known.tables))
    heavier = len(data.word) / data.lengths.sum() / (len(known.state.seat) / known_steps)
    size = heavier * typical_sizes(known.state.motif, known.size, len(tables))
    unused, spread = np.ones(len(tables)), np.zeros(len(tables), np.int64)
    motifs = Motifs(tables, unused, size, unused, spread, heavier * noise, prior.speeds)
    dictionary = dictionary_of(motifs)

    moment = data.moment
    first = np.flatnonzero(np.diff(moment * prior.vocabulary_size + data.word, prepend=-1))
    cells = Cells(
        time=data.time[moment[first]].astype(np.int64),
        word=data.word[first].astype(np.int64),
        amount=np.diff(first, append=len(moment)).astype(np.float64),
        missing=np.empty(0, np.int64),
    )
    lags = dictionary.mass.shape[1]
    parts = []
    for low, high, begin, end in windows(cells.time[0] - lags, cells.time[-1] + lags, lags):
        if stop[0]:
            raise Stopped
        if np.ptp(np.searchsorted(cells.time, [begin, end + lags])):
            solution = room_for(dictionary, high - low)
            deconvolve(cells, dictionary, low, high, False, solution)
            parts.append(starts_in(dictionary, solution, low, begin, end))
    start, template, explained = map(np.concatenate, zip(*parts, strict=True))
    motif, speed = np.divmod(template, len(prior.speeds))
    found = Occurrences(np.zeros_like(start), motif, start, speed, explained)
    found = sizeable(pooled(found, tables, prior.speeds, spread), size)
    ticks = np.rint(found.start * prior.speeds[found.speed]).astype(np.int64)
    state = State(state.seat, found.motif, ticks, found.speed)
    background = np.full(len(data.lengths), heavier * noise.sum())
    draw_seats(data, prior, Rates(state, found.size, tables, noise / noise.sum(), background), seed)
    return state
