"""New documents under fixed motifs: their occurrences, their unusual steps, and what comes next."""

import functools
from dataclasses import dataclass

import numpy as np

from cedtool.core import progress
from cedtool.core.arrays import Floats, Ints
from cedtool.motifs.sampler.corpus import Corpus
from cedtool.motifs.sampler.deconvolution import (
    Cells,
    add_expected,
    deconvolve,
    dictionary_of,
    forecast,
    room_for,
    starts_in,
    windows,
)
from cedtool.motifs.sampler.model import Motifs, Occurrences, pooled, sizeable
from cedtool.motifs.sampler.threads import run_all

_FORECASTS_PER_JOB = 64


@dataclass(frozen=True)
class Explanation:
    """The arrays have one entry per step, with documents end to end; NaN where one is missing."""

    occurrences: Occurrences
    observed: Floats
    expected: Floats
    surprise: Floats  # nats of Poisson misfit, beyond what chance gives on average


def explain(corpus: Corpus, motifs: Motifs, threads: int = 1) -> Explanation:
    """Find the occurrences of `motifs`, and score each step against what they imply."""
    cells, dictionary, origins = _cells(corpus), dictionary_of(motifs), corpus.origins(0)
    lags = dictionary.mass.shape[1]
    by_step = np.empty((3, corpus.lengths.sum()))

    def solve(job: tuple[int, int, int, int, int]) -> Occurrences:
        document, low, high, first, stop = job
        solution = room_for(dictionary, high - low)
        level = deconvolve(cells, dictionary, low, high, True, solution)
        expected = np.tile(level * dictionary.background, (stop - first, 1))
        add_expected(dictionary, solution.weight, first - low, expected)
        observed = _dense(cells, first, stop, corpus.vocabulary_size)
        misfit = _deviance(observed, expected) - _usual_deviance(expected)
        by_step[:, first:stop] = observed.sum(axis=1), expected.sum(axis=1), misfit.sum(axis=1)
        earliest = first - (lags - 1) * (first == origins[document])
        start, template, size = starts_in(dictionary, solution, low, earliest, stop)
        motif, speed = np.divmod(template, len(motifs.speeds))
        advance(stop - first)
        return Occurrences(
            np.full(len(start), document), motif, start - origins[document], speed, size
        )

    jobs = [
        (document, *window)
        for document, (origin, length) in enumerate(zip(origins, corpus.lengths, strict=True))
        for window in windows(int(origin), int(origin + length), lags)
    ]
    with progress.task("Finding occurrences", by_step.shape[1]) as advance:
        parts = [solve(jobs[0]), *run_all(solve, jobs[1:], threads)]  # the first may compile
    found = Occurrences(*map(np.concatenate, zip(*parts, strict=True)))
    by_step[:, cells.missing] = np.nan
    found = pooled(found, motifs.tables, motifs.speeds, motifs.spread)
    return Explanation(sizeable(found, motifs.size), *by_step)


def predict(
    corpus: Corpus, motifs: Motifs, first: Ints, context: int, threads: int = 1
) -> list[Floats]:
    """For each document, expected counts (steps x words) from its step `first` to one past its end.

    Each row uses only the `context` steps before it.
    """
    cells, dictionary, origins = _cells(corpus), dictionary_of(motifs), corpus.origins(0)
    expected = [np.empty((rows, corpus.vocabulary_size)) for rows in corpus.lengths + 1 - first]

    def fill(job: tuple[int, int]) -> None:
        document, row = job
        rows, begin = expected[document][row : row + _FORECASTS_PER_JOB], origins[document]
        solution = room_for(dictionary, context)
        forecast(cells, dictionary, begin, begin + first[document] + row, context, solution, rows)
        advance(len(rows))

    jobs = [
        (document, row)
        for document, rows in enumerate(expected)
        for row in range(0, len(rows), _FORECASTS_PER_JOB)
    ]
    with progress.task("Predicting", sum(map(len, expected))) as advance:
        fill(jobs[0])
        run_all(fill, jobs[1:], threads)
    return expected


def observed_counts(corpus: Corpus, first: Ints) -> list[Floats]:
    """For each document, its steps x words counts from step `first` to its end."""
    cells, origins = _cells(corpus), corpus.origins(0)
    bounds = zip(origins + first, origins + corpus.lengths, strict=True)
    return [_dense(cells, low, high, corpus.vocabulary_size) for low, high in bounds]


def bhattacharyya(observed: Floats, expected: Floats) -> Floats:
    """The coefficient between each pair of rows, as distributions; NaN for an empty step."""
    totals = observed.sum(axis=1) * expected.sum(axis=1)
    shared = np.sqrt(observed * expected).sum(axis=1)
    return np.asarray(shared / np.sqrt(np.where(totals > 0, totals, np.nan)))


def _cells(corpus: Corpus) -> Cells:
    origins = corpus.origins(0)
    return Cells(
        time=origins[corpus.document] + corpus.step,
        word=corpus.word.astype(np.int64),
        amount=corpus.count.astype(np.float64),
        missing=origins[corpus.missing[:, 0]] + corpus.missing[:, 1],
    )


def _dense(cells: Cells, low: int, high: int, vocabulary_size: int) -> Floats:
    inside = slice(*np.searchsorted(cells.time, [low, high]))
    counts = np.zeros((high - low, vocabulary_size))
    counts[cells.time[inside] - low, cells.word[inside]] = cells.amount[inside]
    return counts


def _deviance(observed: Floats, expected: Floats) -> Floats:
    """Half the Poisson deviance of each count."""
    return observed * np.log(np.maximum(observed, 1e-300) / expected) - observed + expected


def _usual_deviance(expected: Floats) -> Floats:
    """The mean of `_deviance` over Poisson counts; it tends to 1/2 for large means."""
    return np.asarray(np.interp(expected, *_usual_deviances()))


@functools.cache
def _usual_deviances() -> tuple[Floats, Floats]:
    means, counts = np.geomspace(1e-7, 40, 80)[:, None], np.arange(120.0)
    chances = np.exp(counts * np.log(means) - means - np.cumsum(np.log(np.maximum(counts, 1))))
    return means[:, 0], (chances * _deviance(counts, means)).sum(axis=1)
