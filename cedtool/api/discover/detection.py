"""`discover ed`: the events that a trained model finds."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack, cast

import numpy as np
import pandas as pd

from cedtool.api.discover.options import LimitOptions
from cedtool.api.discover.run import Lengths, SearchRun
from cedtool.api.inputs import Inputs, aligned
from cedtool.api.label_choice import LabelNames, chosen_labels
from cedtool.api.lengths import describe_rate, same_rate
from cedtool.api.match_table import match_table
from cedtool.api.word_options import apply_codebook
from cedtool.core.detector import Detector, Model
from cedtool.core.errors import InputError
from cedtool.core.options import given, refuse_unknown
from cedtool.core.read_options import PathName, ReadOptions
from cedtool.core.recording import Recording, Words
from cedtool.formats.model_file import read_model
from cedtool.search.effort import Effort, in_parallel
from cedtool.search.engine.segments import longest_stretch
from cedtool.search.linear import FrameScores, compile_detection, detect, frame_scores, rank_of
from cedtool.search.problem import Outcome

_log = logging.getLogger(__name__)


class DetectOptions(LimitOptions, ReadOptions, total=False):
    """The keywords of `discover_ed`."""


def discover_ed(
    inputs: Inputs,
    *,
    model: PathName | Model,
    label: LabelNames = None,
    output: PathName | None = None,
    **options: Unpack[DetectOptions],
) -> pd.DataFrame:
    """The detections of each `label` of the model (by default all), best first, as a match table.

    `score` is the margin over the label's threshold. By default every detection that scores at
    least 0 is given. `min_score` moves that limit; a number for `top` lifts it, and gives that
    many for each label.
    """
    refuse_unknown(options, DetectOptions.__optional_keys__)
    files = [] if isinstance(model, Model) else [Path(model)]
    model = model if isinstance(model, Model) else read_model(Path(model))
    where = str(files[0]) if files else "the model"
    names = chosen_labels(label, list(model.detectors), f"{where} has no detector of")
    settings = {"top": "all", "as_words": model.takes_weights} | given(options, options)
    run = SearchRun("ed", settings, settings, output)
    run.files += files
    recordings: Sequence[Recording | Words] = run.load(inputs)
    detectors = {name: model.detectors[name] for name in names}
    lengths = {name: _lengths(run, recordings, one) for name, one in detectors.items()}
    longest = max(recordings, key=lambda one: one.clock.frames)
    scored = sum(one.clock.frames for one in recordings) * (len(names) + 1)
    run.plan(
        "scores",
        [longest],
        lengths[names[0]],
        bins=model.bins,
        sampled_frames=0,
        kept_scores=scored,
    )
    scores = _frame_scores(run, recordings, model, where, lengths)
    top, min_score = run.criteria.top, run.criteria.min_score
    if top is None and min_score is None:
        min_score = 0.0

    def search(name: str, effort: Effort) -> Outcome:
        own = lengths[name]
        detector = replace(detectors[name], min_length=own.least, max_length=own.most)
        return detect(scores[name], detector, effort, step=own.step, top=top, min_score=min_score)

    if len(names) == 1:
        run.state(lengths.values())
    compile_detection()
    with run.searching(top and top * len(names)) as effort:
        outcomes = [run.count(outcome) for outcome in in_parallel(search, names, effort)]
    found = [(m, name) for name, one in zip(names, outcomes, strict=True) for m in one.matches]
    found.sort(key=lambda pair: rank_of(pair[0]))
    table = match_table([([match for match, _ in found], recordings)])
    table["label"] = pd.Series([name for _, name in found], dtype="str")
    own = {"model": files[0].name if files else None, "label": names, "min_score": min_score}
    return run.finish(table, recordings, own, codebook=model.codebook_id)


def _lengths(
    run: SearchRun, recordings: Sequence[Recording | Words], detector: Detector
) -> Lengths:
    unbounded = max(detector.min_length, *(one.clock.frames for one in recordings))
    return run.lengths(recordings, (detector.min_length, detector.max_length or unbounded))


def _frame_scores(
    run: SearchRun,
    recordings: Sequence[Recording | Words],
    model: Model,
    where: str,
    lengths: Mapping[str, Lengths],
) -> dict[str, list[FrameScores]]:
    """For each label, the scores of every recording. Only one is held as words at a time."""
    if not isinstance(recordings[0], Words):
        recordings = aligned(cast("list[Recording]", recordings))
    weights = [model.detectors[name].weights for name in lengths]
    scores: dict[str, list[FrameScores]] = {name: [] for name in lengths}
    briefest, cramped = min(lengths, key=lambda name: lengths[name].least), []
    for recording in recordings:
        words = _words(recording, model, where, run)
        with run.timed():
            scored = frame_scores(words.weights, weights)
        if (excluded := run.excluded(words.name)) is not None:
            scored[0].mass[excluded] = np.nan  # the labels share this array
        for name, own in zip(lengths, scored, strict=True):
            scores[name].append(own)
        if longest_stretch(run.any_track(words, lengths[briefest])) < lengths[briefest].least:
            cramped.append(words)
    if len(cramped) == len(recordings):
        run.track(cramped[0], lengths[briefest])  # raises, and names the cause
    for words in cramped:
        _log.warning("%s has no stretch of %df to search.", words.where, lengths[briefest].least)
    return scores


def _words(recording: Recording | Words, model: Model, where: str, run: SearchRun) -> Words:
    fps = recording.clock.fps
    if fps and model.fps and not same_rate(fps, model.fps):
        raise InputError(
            f"{recording.where} has {describe_rate(fps)}, but {where} was trained on "
            f"{describe_rate(model.fps)}. Read the recording with --resample {model.fps:.6g}."
        )
    if isinstance(recording, Words):
        words = recording
    elif model.codebook:
        words = apply_codebook(recording, model.codebook, where, run.wording.frames_at_once)
    elif model.takes_weights:
        words = run.wording.words_of([recording], 1)[0][0]
    else:
        raise InputError(
            f"{recording.where} is a recording, but {where} was trained on word files and lacks "
            "their codebook. Quantize it with that codebook, or train again with --codebook."
        )
    if (words.codebook, words.weights.shape[1]) != (model.codebook_id, model.bins):
        cure = "Give the recording that it was made from."
        if not model.codebook:
            cure = "Give words like those that the model was trained on, with the same columns."
        raise InputError(f"{words.where} holds words of another codebook than {where}. {cure}")
    return words
