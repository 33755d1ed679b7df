"""`train --method svm`: an SVM for each label, on words."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cedtool.core import progress
from cedtool.core.arrays import Ints, runs_of
from cedtool.core.effort import Effort, in_parallel, one_blas_thread, thread_count
from cedtool.core.errors import InputError
from cedtool.core.lengths import Lengths, common_rate, lengths_of
from cedtool.core.recording import Recording
from cedtool.detect.examples import Examples, report_quality
from cedtool.detect.options import Train
from cedtool.detect.svm.held_back import Piece
from cedtool.detect.svm.linear import compile_detection
from cedtool.detect.svm.model import Model
from cedtool.detect.svm.training import (
    Limits,
    NoNegativesError,
    Trained,
    generator_for,
    train_detector,
    usual_lengths,
)
from cedtool.io.provenance import training_record
from cedtool.io.run import Run
from cedtool.models.saved import measured_values
from cedtool.words.codebook import AS_WORDS, Codebook
from cedtool.words.codebook_file import FILE_NAME, read_codebook
from cedtool.words.fitting import CONTEXT_SHARE
from cedtool.words.wording import Wording

_log = logging.getLogger(__name__)

_CONTEXT_SHARE = 0.3  # of the median example of the briefest label


def train_svms(options: Train, examples: Examples, run: Run) -> Model:
    wording = Wording(options, prefers_shapes=options.each_column)
    recordings, table = examples.recordings, examples.shown
    least = (
        lengths_of(recordings, options).least if options.min_length else _least_for_context(table)
    )
    words, codebook = wording.words_of(recordings, least)
    words = [replace(one, values=measured_values(one, run)) for one in words]
    detectors, labels, fps = {}, {}, common_rate(words)
    for name, (trained, count) in _train_each(options, words, examples).items():
        detectors[name] = detector = trained.detector
        lengths = Lengths(detector.min_length, detector.max_length, 1, fps)
        report_quality(name, count, trained.quality, detects=f"; detects {lengths}")
        labels[name] = {
            "examples": count,
            "folds": trained.folds,
            "hard_negatives": trained.hard_negatives,
            "held_back_f1": trained.quality,
        }
    codebook = codebook or _codebook_of(words, options, run)
    run.chosen |= wording.chosen
    provenance = run.provenance("model", words, calibration=wording.calibration_report())
    record = training_record(provenance) | {"labels": labels}
    return Model(detectors, words[0].codebook, codebook, fps, record)


def _least_for_context(table: pd.DataFrame) -> int:
    """The minimum length whose default context suits these examples."""
    lengths = table["end_frame"] - table["start_frame"]
    briefest = float(lengths.groupby(table["label"]).median().min())
    return round(briefest * _CONTEXT_SHARE / CONTEXT_SHARE)


def _train_each(
    options: Train, words: Sequence[Recording], examples: Examples
) -> dict[str, tuple[Trained, int]]:
    """Each label's detector, and its number of examples."""
    table, names, where = examples.shown, examples.labels, examples.where
    tasks = {name: _examples(words, table[table["label"] == name], name, where) for name in names}
    limits = {name: _limits(options, words, name, lengths) for name, (_, lengths) in tasks.items()}

    def learn(name: str, effort: Effort) -> Trained:
        rng = generator_for(name, options.seed)
        try:
            trained = train_detector(tasks[name][0], limits[name], rng, effort)
        except NoNegativesError:
            raise InputError(
                f"{where}: {name!r} covers all of the recordings, so there is nothing to tell it "
                "from. Add a labelled recording with other behaviour, or choose another --label."
            ) from None
        advance(1)
        return trained

    compile_detection()
    with one_blas_thread(), progress.task("Training", len(names)) as advance:
        results = in_parallel(learn, names, Effort(thread_count(options.jobs)))
    return {name: (one, len(tasks[name][1])) for name, one in zip(names, results, strict=True)}


def _examples(
    words: Sequence[Recording], intervals: pd.DataFrame, name: str, where: str
) -> tuple[list[Piece], Ints]:
    """The recordings with their examples cut at gaps, and the usable length of each example."""
    pieces, lengths = [], []
    for one in words:
        own = intervals[intervals["recording"] == one.name]
        parts = []
        for start, end in own[["start_frame", "end_frame"]].to_numpy().tolist():
            mass = one.values[start:end].sum(axis=1)
            usable = [run for run in runs_of(~np.isnan(mass)) if mass[run[0] : run[1]].any()]
            parts += [(start + first, start + stop) for first, stop in usable]
            lengths += [max(stop - first for first, stop in usable)] if usable else []
        pieces.append(Piece(one.values, np.array(sorted(parts), np.int64).reshape(-1, 2)))
    if not lengths:
        raise InputError(
            f"{where}: every example of {name!r} lies in missing or excluded data. "
            "Label other examples, or raise --max-gap."
        )
    return pieces, np.array(lengths)


def _limits(options: Train, words: Sequence[Recording], name: str, examples: Ints) -> Limits:
    lengths = lengths_of(words, options, usual_lengths(examples))
    if lengths.least > 2 * examples.max():
        raise InputError(
            f"--min-length is {lengths.least}f, but the longest example of {name!r} has "
            f"{examples.max()} frames. Lower it, or leave it out to have it learnt."
        )
    return Limits(lengths.least, lengths.most)


def _codebook_of(words: Sequence[Recording], options: Train, run: Run) -> Codebook | None:
    """The codebook behind word files: the one given, or the one that `quantize` put with them."""
    if words[0].codebook.startswith(AS_WORDS):
        return None
    given = options.codebook
    if isinstance(given, Codebook):
        return given
    beside = [path.with_name(FILE_NAME) for one in words for path in one.files]
    for path in dict.fromkeys([Path(given)] if given else beside):
        if path.exists() and (codebook := read_codebook(path)).id == words[0].codebook:
            run.files.append(path)
            return codebook
    _log.warning(
        "The codebook of %s is not beside it, so the model will take only word files of that "
        "codebook. Give --codebook to have it take recordings too.",
        words[0].where,
    )
    return None
