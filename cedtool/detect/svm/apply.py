"""`discover ed` with a model of SVMs."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cedtool.core.columns import aligned
from cedtool.core.effort import Effort, in_parallel
from cedtool.core.errors import InputError
from cedtool.core.lengths import Lengths, describe_rate, same_rate
from cedtool.core.recording import Recording
from cedtool.detect.models import columns_of, is_of_groups
from cedtool.detect.options import DiscoverEd
from cedtool.detect.svm.linear import FrameScores, compile_detection, detect, frame_scores
from cedtool.detect.svm.model import Detector, Model
from cedtool.discover.match_table import match_table
from cedtool.discover.options import parse_top
from cedtool.discover.run import SearchRun, with_room
from cedtool.engine.problem import Outcome, rank_of
from cedtool.engine.segments import longest_stretch
from cedtool.words.options import WordOptions

_log = logging.getLogger(__name__)


def detect_with_svms(
    options: DiscoverEd, model: Model, names: list[str], where: str
) -> pd.DataFrame:
    run = SearchRun(options, WordOptions(as_words=model.takes_weights))
    run.fitted_columns, run.fitted_fps = columns_of(model), model.fps
    recordings = run.load(options.inputs, run.reading, groups_together=is_of_groups(model))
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
    top, min_score = parse_top(options.top or "all"), options.min_score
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
    run.chosen |= {"label": names, "min_score": min_score, "top": top or "all"}
    return run.finish(table, recordings, codebook=model.codebook_id)


def _lengths(run: SearchRun, recordings: Sequence[Recording], detector: Detector) -> Lengths:
    unbounded = max(detector.min_length, *(one.clock.frames for one in recordings))
    return run.lengths(recordings, (detector.min_length, detector.max_length or unbounded))


def _frame_scores(
    run: SearchRun,
    recordings: Sequence[Recording],
    model: Model,
    where: str,
    lengths: Mapping[str, Lengths],
) -> dict[str, list[FrameScores]]:
    """For each label, the scores of every recording. Only one is held as words at a time."""
    if not recordings[0].is_words:
        recordings = aligned(recordings)
    weights = [model.detectors[name].weights for name in lengths]
    scores: dict[str, list[FrameScores]] = {name: [] for name in lengths}
    briefest, cramped = min(lengths, key=lambda name: lengths[name].least), []
    for recording in recordings:
        words = _words(recording, model, where, run)
        with run.timed():
            scored = frame_scores(words.values, weights)
        if (excluded := run.excluded(words.name)) is not None:
            scored[0].mass[excluded] = np.nan  # the labels share this array
        for name, own in zip(lengths, scored, strict=True):
            scores[name].append(own)
        if longest_stretch(run.track(words, lengths[briefest])) < lengths[briefest].least:
            cramped.append(words)
    if len(cramped) == len(recordings):
        with_room(run.track(cramped[0], lengths[briefest]), cramped[0], lengths[briefest])  # raises
    for words in cramped:
        _log.warning("%s has no stretch of %df to search.", words.where, lengths[briefest].least)
    return scores


def _words(recording: Recording, model: Model, where: str, run: SearchRun) -> Recording:
    fps = recording.clock.fps
    if fps and model.fps and not same_rate(fps, model.fps):
        raise InputError(
            f"{recording.where} has {describe_rate(fps)}, but {where} was trained on "
            f"{describe_rate(model.fps)}. Give the recording that these words were made from."
        )
    if recording.is_words:
        words = recording
    elif model.codebook:
        words = run.wording.apply(recording, model.codebook, where)
    elif model.takes_weights:
        words = run.wording.words_of([recording], 1)[0][0]
    else:
        raise InputError(
            f"{recording.where} is a recording, but {where} was trained on word files and lacks "
            "their codebook. Quantize it with that codebook, or train again with --codebook."
        )
    if (words.codebook, words.values.shape[1]) != (model.codebook_id, model.bins):
        cure = "Give the recording that it was made from."
        if not model.codebook:
            cure = "Give words like those that the model was trained on, with the same columns."
        raise InputError(f"{words.where} holds words of another codebook than {where}. {cure}")
    return words
