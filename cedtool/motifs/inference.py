"""`motifs apply` and `motifs predict`: new data under a fitted model."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cedtool.core.arrays import Ints
from cedtool.core.atomic import writing_together
from cedtool.core.effort import thread_count
from cedtool.core.errors import InputError
from cedtool.core.options import PathName
from cedtool.io.provenance import Provenance, call_of, provenance_of
from cedtool.io.result_tables import check_table_output, write_table
from cedtool.motifs import files as motif_files
from cedtool.motifs import results
from cedtool.motifs.documents import Documents
from cedtool.motifs.fitting import MotifFit
from cedtool.motifs.inputs import read_documents
from cedtool.motifs.model import MotifModel, load_model
from cedtool.motifs.options import ModelOptions, MotifsApply, MotifsPredict
from cedtool.motifs.sampler import inference
from cedtool.motifs.sampler.model import Motifs

_log = logging.getLogger(__name__)

_FILES = ("occurrences.parquet", "matches.parquet", "steps.parquet")
_HISTORY = 29  # steps, as in the paper
_MOST_PREDICTIONS = 100_000_000
_POORLY_EXPLAINED = 0.25  # of the share that the motifs held in their own data

FittedModel = PathName | MotifModel | MotifFit


@dataclass(frozen=True)
class MotifApplication:
    """The tables of the output folder. `steps` says how badly each step is explained."""

    occurrences: pd.DataFrame
    matches: pd.DataFrame
    steps: pd.DataFrame


@dataclass(frozen=True)
class MotifPrediction:
    """`words` has a row per step and word, and `steps` one per step.

    `score` is the mean Bhattacharyya coefficient of the steps that are not empty.
    """

    words: pd.DataFrame
    steps: pd.DataFrame
    score: float


def apply_motifs(options: MotifsApply) -> MotifApplication:
    threads = thread_count(options.jobs)
    folder = None if options.output is None else Path(options.output)
    if folder:
        results.check_folder(folder, "motifs apply", _FILES)
    documents, motifs, provenance = _read(options)
    corpus = documents.scaled()
    found = inference.explain(corpus, motifs, threads)
    share = found.occurrences.size.sum() / max(float(corpus.count.sum()), 1e-300)
    _log.info(
        "%d occurrences hold %.0f%% of the observations.", len(found.occurrences.size), 100 * share
    )
    if corpus.count.any() and share < _POORLY_EXPLAINED * motifs.share.sum():
        _log.warning(
            "The motifs held %.0f%% of their own data. Check that the words mean the same here.",
            100 * motifs.share.sum(),
        )
    occurrences, matches = results.occurrence_tables(documents, motifs, found.occurrences)
    scale = documents.vocabulary.scale
    steps = _step_table(documents, np.zeros_like(corpus.lengths), corpus.lengths).assign(
        observed=found.observed / scale, expected=found.expected / scale, surprise=found.surprise
    )
    tables = {"occurrences": occurrences, "matches": matches, "steps": steps}
    results.label_tables(tables, provenance)
    if folder:
        timeline = results.timeline_picture(documents, motifs, found.occurrences, found.surprise)
        with writing_together(results.input_files(documents)) as outputs:
            results.write_pictures(timeline, folder, outputs)
            results.write_tables(tables, folder, outputs)
    return MotifApplication(**tables)


def predict_words(options: MotifsPredict) -> MotifPrediction:
    threads, output, last = thread_count(options.jobs), options.output, options.last
    if output is not None:
        check_table_output(Path(output))
    documents, motifs, provenance = _read(options)
    corpus, labels = documents.scaled(), documents.vocabulary.words
    history = options.history or max(_HISTORY, motifs.tables.shape[2])
    first = (
        np.minimum(history, corpus.lengths)
        if last is None
        else np.maximum(corpus.lengths - last, 0)
    )
    if (corpus.lengths + 1 - first).sum() * len(labels) > _MOST_PREDICTIONS:
        raise InputError(
            f"{documents.where}: there would be over {_MOST_PREDICTIONS:,} predictions. "
            "Ask for fewer steps with --last."
        )
    expected = np.concatenate(inference.predict(corpus, motifs, first, history, threads))
    unknown = np.full((1, len(labels)), np.nan)
    seen = inference.observed_counts(corpus, first)
    for document, step in corpus.missing[corpus.missing[:, 1] >= first[corpus.missing[:, 0]]]:
        seen[document][step - first[document]] = np.nan
    observed = np.concatenate([part for counts in seen for part in (counts, unknown)])

    scale, steps = documents.vocabulary.scale, _step_table(documents, first, corpus.lengths + 1)
    words = steps.loc[steps.index.repeat(len(labels))].reset_index(drop=True)
    words["word"] = np.tile(labels, len(steps))
    words["probability"] = (expected / expected.sum(axis=1, keepdims=True)).ravel()
    words["expected"], words["observed"] = expected.ravel() / scale, observed.ravel() / scale
    steps["expected"], steps["observed"] = (
        expected.sum(axis=1) / scale,
        observed.sum(axis=1) / scale,
    )
    steps["score"] = inference.bhattacharyya(observed, expected)
    score = float(steps["score"].mean())
    if scored := steps["score"].count():
        _log.info("The mean Bhattacharyya coefficient over %d steps is %.4f.", scored, score)
    provenance |= call_of(options, {"history": history})
    results.label_tables({"predictions": words, "prediction-scores": steps}, provenance)
    if output is not None:
        table = steps if options.by_step else words
        write_table(table, Path(output), table.attrs["cedtool"], results.input_files(documents))
    return MotifPrediction(words, steps, score)


def _read(options: ModelOptions) -> tuple[Documents, Motifs, Provenance]:
    model, folder = (
        options.model.model if isinstance(options.model, MotifFit) else options.model,
        None,
    )
    if not isinstance(model, MotifModel):
        folder = Path(model)
        model = load_model(folder)
    if not len(model.motifs.tables):
        raise InputError(f"{folder or 'The model'} has no motifs. Fit one on more data.")
    documents = read_documents(options.inputs, options, known=model.vocabulary)
    provenance = provenance_of(
        "matches",
        documents.sources,
        options,
        into_folder=isinstance(options, MotifsApply),
        other_inputs=[folder / motif_files.MODEL] if folder else [],
        task="motifs",
        step_s=documents.vocabulary.step_s,
        codebook=documents.vocabulary.codebook_id,
        unobserved=results.unobserved_in(documents),
        model=folder and {"path": str(folder.absolute())},
    )
    return documents, model.widened(documents.corpus.vocabulary_size), provenance


def _step_table(documents: Documents, first: Ints, stop: Ints) -> pd.DataFrame:
    """`document, step, time_s` for each document's steps from `first` to `stop`."""
    document = np.repeat(np.arange(len(first)), stop - first)
    step = np.concatenate([np.arange(low, high) for low, high in zip(first, stop, strict=True)])
    return pd.DataFrame(
        {
            "document": documents.names[document],
            "step": step + documents.first_steps[document],
            "time_s": documents.seconds(document, documents.frames(document, step)),
        }
    )
