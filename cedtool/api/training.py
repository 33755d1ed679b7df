"""`train`: detectors of labelled events."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from cedtool.api.discover.run import Lengths, SearchRun
from cedtool.api.inputs import Inputs
from cedtool.api.label_choice import LabelNames, chosen_labels
from cedtool.api.labels import Labels, LabelSource, label_files
from cedtool.api.lengths import common_rate
from cedtool.api.recording_names import listed
from cedtool.api.word_options import WordOptions
from cedtool.core import progress
from cedtool.core.arrays import Ints, runs_of
from cedtool.core.codebook import Codebook
from cedtool.core.detector import AS_WORDS, Model
from cedtool.core.errors import InputError
from cedtool.core.read_options import PathName, ReadOptions, checked_options
from cedtool.core.recording import Recording, Words
from cedtool.formats.atomic import check_output, writing
from cedtool.formats.codebook_file import FILE_NAME, read_codebook
from cedtool.formats.model_file import KIND, write_model
from cedtool.formats.provenance import provenance_of
from cedtool.quantize.words import CONTEXT_SHARE
from cedtool.search.effort import Effort, in_parallel
from cedtool.search.held_back import Piece
from cedtool.search.linear import compile_detection
from cedtool.search.training import (
    Limits,
    NoNegativesError,
    Trained,
    generator_for,
    train_detector,
    usual_lengths,
)

_log = logging.getLogger(__name__)

_UNNAMED = "event"  # the label of intervals in a file that names none
_CONTEXT_SHARE = 0.3  # of the median example of the briefest label
_DOUBTFUL_QUALITY = 0.5


class TrainOptions(WordOptions, ReadOptions, total=False):
    """The keywords of `train`. An absent key or None takes the default."""

    min_length: str | None
    max_length: str | None
    """Limits on detections of every label; by default each label's are learnt."""
    exclude: LabelSource | None
    """Intervals to learn nothing from, such as those that nobody coded."""
    exclude_tier: Sequence[str] | None
    jobs: int | None


def train(
    inputs: Inputs,
    *,
    labels: LabelSource,
    label: LabelNames = None,
    tier: Sequence[str] | None = None,
    output: PathName | None = None,
    **options: Unpack[TrainOptions],
) -> Model:
    """Learn a detector for each `label` (by default all) from its intervals in `labels`.

    The other frames of a labelled recording are that label's background. The model, or the file
    `output`, goes to `discover_ed`. `Model.training["labels"]` says how each detector did.
    """
    run = SearchRun("train", options, TrainOptions.__optional_keys__, None)
    run.files += label_files(labels)
    coded = Labels(labels, tier)
    recordings: Sequence[Recording | Words] = run.load(inputs)
    if output is not None:
        check_output(Path(output), run.files)
    table = coded.on({one.name: one.clock for one in recordings})
    recordings = _labelled(recordings, table, coded.where)
    if (table["label"] == "").all():
        table["label"] = _UNNAMED
    known = sorted(set(table["label"]) - {""})
    names = chosen_labels(label, known, f"{coded.where}: these recordings have no example of")
    table = table[table["label"].isin(names)]

    least = run.lengths(recordings).least if run.min_length else _least_for_context(table)
    words, codebook = run.wording.words_of(recordings, least)
    words = [_without_excluded(one, run) for one in words]
    trained = _train_each(run, words, table, names, coded.where)
    parameters = checked_options(run.wording.reading(run.options)) | run.wording.parameters
    model = Model(
        {name: one.detector for name, (one, _) in trained.items()},
        words[0].codebook,
        codebook or _codebook_of(words, run),
        common_rate(words),
        _record(provenance_of(KIND, words, parameters, other_inputs=run.files), trained, run),
    )
    if output is not None:
        with writing(Path(output), run.files) as stream:
            write_model(stream, model)
    return model


def _labelled(
    recordings: Sequence[Recording | Words], table: pd.DataFrame, where: str
) -> list[Recording | Words]:
    """A recording without any label was probably never coded, so it is no sure background."""
    if table.empty:
        raise InputError(f"{where}: there is no example to learn from. Label some events.")
    named = set(table["recording"])
    if bare := [one.name for one in recordings if one.name not in named]:
        _log.warning(
            "Leaving out %s, for which %s has no label at all. To use a recording as background, "
            "give it an interval with any other label.",
            listed(bare),
            where,
        )
    return [one for one in recordings if one.name in named]


def _least_for_context(table: pd.DataFrame) -> int:
    """The minimum length whose default context suits these examples."""
    lengths = table["end_frame"] - table["start_frame"]
    briefest = float(lengths.groupby(table["label"]).median().min())
    return round(briefest * _CONTEXT_SHARE / CONTEXT_SHARE)


def _without_excluded(words: Words, run: SearchRun) -> Words:
    if (excluded := run.excluded(words.name)) is None:
        return words
    return replace(words, weights=np.where(excluded[:, None], np.nan, words.weights))


def _train_each(
    run: SearchRun, words: Sequence[Words], table: pd.DataFrame, names: Sequence[str], where: str
) -> dict[str, tuple[Trained, int]]:
    """Each label's detector, and its number of examples."""
    tasks = {name: _examples(words, table[table["label"] == name], name, where) for name in names}
    limits = {name: _limits(run, words, name, lengths) for name, (_, lengths) in tasks.items()}

    def learn(name: str, effort: Effort) -> Trained:
        rng = generator_for(name, run.wording.seed)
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
    with threadpool_limits(1), progress.task("Training", len(names)) as advance:
        results = in_parallel(learn, names, Effort(run.threads))
    trained = {name: (one, len(tasks[name][1])) for name, one in zip(names, results, strict=True)}
    for name, (one, examples) in trained.items():
        _report(name, one, examples, common_rate(words))
    return trained


def _examples(
    words: Sequence[Words], intervals: pd.DataFrame, name: str, where: str
) -> tuple[list[Piece], Ints]:
    """The recordings with their examples cut at gaps, and the usable length of each example."""
    pieces, lengths = [], []
    for one in words:
        own = intervals[intervals["recording"] == one.name]
        parts = []
        for start, end in own[["start_frame", "end_frame"]].to_numpy().tolist():
            mass = one.weights[start:end].sum(axis=1)
            usable = [run for run in runs_of(~np.isnan(mass)) if mass[run[0] : run[1]].any()]
            parts += [(start + first, start + stop) for first, stop in usable]
            lengths += [max(stop - first for first, stop in usable)] if usable else []
        pieces.append(Piece(one.weights, np.array(sorted(parts), np.int64).reshape(-1, 2)))
    if not lengths:
        raise InputError(
            f"{where}: every example of {name!r} lies in missing or excluded data. "
            "Label other examples, or raise --max-gap."
        )
    return pieces, np.array(lengths)


def _limits(run: SearchRun, words: Sequence[Words], name: str, examples: Ints) -> Limits:
    lengths = run.lengths(words, usual_lengths(examples))
    if lengths.least > 2 * examples.max():
        raise InputError(
            f"--min-length is {lengths.least}f, but the longest example of {name!r} has "
            f"{examples.max()} frames. Lower it, or leave it out to have it learnt."
        )
    return Limits(lengths.least, lengths.most)


def _report(name: str, trained: Trained, examples: int, fps: float | None) -> None:
    lengths = Lengths(trained.detector.min_length, trained.detector.max_length, 1, fps)
    said = f"{name}: {examples} example{'s' * (examples > 1)}; detects {lengths}"
    if trained.quality is None:
        _log.warning("%s. None could be held back, so the threshold is a guess: label more.", said)
    elif trained.quality < _DOUBTFUL_QUALITY:
        _log.warning("%s; held-back F1 only %.2f. Expect errors.", said, trained.quality)
    else:
        _log.info("%s; held-back F1 %.2f.", said, trained.quality)


def _codebook_of(words: Sequence[Words], run: SearchRun) -> Codebook | None:
    """The codebook behind word files: the one given, or the one that `quantize` put with them."""
    if words[0].codebook.startswith(AS_WORDS):
        return None
    given = run.options.get("codebook")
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


def _record(
    provenance: dict[str, Any], trained: dict[str, tuple[Trained, int]], run: SearchRun
) -> dict[str, Any]:
    """How the model was made. Models get passed on, so it names no folder."""
    return {
        "cedtool_version": provenance["cedtool_version"],
        "seed": run.wording.seed,
        "parameters": provenance["parameters"],
        "recordings": [entry["name"] for entry in provenance["recordings"]],
        "input_sha256": [entry["sha256"] for entry in provenance["inputs"]],
        "labels": {
            name: {
                "examples": examples,
                "folds": one.folds,
                "hard_negatives": one.hard_negatives,
                "held_back_f1": one.quality,
            }
            for name, (one, examples) in trained.items()
        },
    }
