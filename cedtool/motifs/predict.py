"""`motifs predict`: the words of each step, from the steps before it."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cedtool.core import progress
from cedtool.core.arrays import Floats
from cedtool.core.effort import Effort, in_parallel, thread_count
from cedtool.core.errors import InputError
from cedtool.io.run import Run
from cedtool.motifs.apply import read_for_motifs
from cedtool.motifs.deconvolution import Window
from cedtool.motifs.forecasting import Forecaster
from cedtool.motifs.options import MotifsPredict
from cedtool.motifs.results import label_tables, step_table

_log = logging.getLogger(__name__)

_FIRST_STEP = 29  # that is predicted, as in the paper
_MOST_PREDICTIONS = 100_000_000


@dataclass(frozen=True)
class MotifPrediction:
    """`words` has a row per step and word, and `steps` one per step.

    `score` is the mean Bhattacharyya coefficient of the steps that are not empty.
    """

    words: pd.DataFrame
    steps: pd.DataFrame
    score: float


def predict_words(options: MotifsPredict) -> MotifPrediction:
    run = Run(options)
    documents, motifs, facts = read_for_motifs(options, run)
    corpus, labels, scale = documents.corpus, documents.vocabulary.words, documents.vocabulary.scale
    first = np.minimum(options.history or max(_FIRST_STEP, motifs.tables.shape[2]), corpus.lengths)
    if options.last is not None:
        first = corpus.lengths - np.minimum(corpus.lengths, min(options.last, corpus.lengths.max()))
    if (corpus.lengths + 1 - first).sum() * len(labels) > _MOST_PREDICTIONS:
        raise InputError(
            f"{documents.where}: there would be over {_MOST_PREDICTIONS:,} predictions. "
            "Ask for fewer steps with --last."
        )
    steps = step_table(documents, first, corpus.lengths + 1)
    cells, forecaster = corpus.cells(scale), Forecaster(motifs, options.history)
    begins, ends = corpus.origins(), corpus.origins() + corpus.lengths
    jobs, rows = [], 0
    for origin, low, end in np.column_stack([begins, begins + first, ends]).tolist():
        for block in forecaster.blocks(origin, low, end + 1):
            jobs.append((block, slice(rows, rows := rows + block.stop - block.first), end))
    probability, expected, observed = np.empty((3, rows, len(labels)))
    totals = np.empty((3, rows))

    def predict(job: tuple[Window, slice, int], _effort: Effort) -> None:
        block, own, end = job
        foreseen = expected[own] = forecaster.expected(cells, block) / scale
        seen = cells.dense(block.first, block.stop, len(labels)) / scale
        seen[end - block.first :] = np.nan  # the step after the document's end
        probability[own], observed[own] = foreseen / foreseen.sum(axis=1, keepdims=True), seen
        totals[:, own] = foreseen.sum(axis=1), seen.sum(axis=1), bhattacharyya(seen, foreseen)
        advance(len(seen))

    with progress.task("Predicting", rows) as advance:
        in_parallel(predict, jobs, Effort(thread_count(options.jobs)))
    columns = {name: column.array.repeat(len(labels)) for name, column in steps.items()}
    columns["word"] = pd.Series(labels).array.take(np.tile(np.arange(len(labels)), rows))
    numbers = {"probability": probability, "expected": expected, "observed": observed}
    words = pd.DataFrame(columns | {name: x.ravel() for name, x in numbers.items()}, copy=False)
    steps["expected"], steps["observed"], steps["score"] = totals
    score = float(steps["score"].mean())
    if scored := steps["score"].count():
        _log.info("The mean Bhattacharyya coefficient over %d steps is %.4f.", scored, score)
    label_tables({"predictions": words, "prediction-scores": steps}, run, documents, **facts)
    table = steps if options.by_step else words
    run.write({"output": table}, table.attrs["cedtool"])
    return MotifPrediction(words, steps, score)


def bhattacharyya(observed: Floats, expected: Floats) -> Floats:
    """The coefficient between each pair of rows, as distributions; NaN for an empty step."""
    totals = observed.sum(axis=1) * expected.sum(axis=1)
    shared = np.sqrt(observed * expected).sum(axis=1)
    return np.asarray(shared / np.sqrt(np.where(totals > 0, totals, np.nan)))
