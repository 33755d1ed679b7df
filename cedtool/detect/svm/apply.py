"""`discover ed` with a model of SVMs."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from cedtool.core import progress
from cedtool.core.columns import aligned, check_rate
from cedtool.core.effort import Effort, in_parallel, in_turn
from cedtool.core.errors import InputError
from cedtool.core.lengths import Lengths
from cedtool.core.recording import Recording
from cedtool.detect.models import columns_of, is_of_groups
from cedtool.detect.options import DiscoverEd
from cedtool.detect.svm.linear import Found, compile_detection, found_in, frame_scores, merged
from cedtool.detect.svm.model import Detector, Model
from cedtool.discover.match_table import match_table
from cedtool.discover.options import parse_top
from cedtool.discover.run import SearchRun, with_room
from cedtool.engine.problem import rank_of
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
    scored = longest.clock.frames * (len(names) + 1)
    first = lengths[names[0]]
    run.plan("scores", [longest], first, bins=model.bins, sampled_frames=0, kept_scores=scored)
    top, min_score = parse_top(options.top or "all"), options.min_score
    if top is None and min_score is None:
        min_score = 0.0
    inputs = recordings if recordings[0].is_words else aligned(recordings)
    briefest = min(lengths.values(), key=lambda one: one.least)

    def searched(at: int, effort: Effort) -> tuple[list[Found], bool]:
        """For each label, and whether there is no room. One recording at a time is words."""
        words = _words(inputs[at].in_memory(), model, where, run)

        def search(label: int, share: Effort) -> Found:
            own = lengths[names[label]]
            detector = replace(detectors[names[label]], min_length=own.least, max_length=own.most)
            return found_in(scores[label], detector, share, own.step, top, min_score)

        with run.timed() as deadline:
            scores = frame_scores(words.values, [one.weights for one in detectors.values()])
            if (excluded := run.excluded(words.name)) is not None:
                scores[0].mass[excluded] = np.nan  # the labels share this array
            found = in_parallel(search, range(len(names)), Effort(effort.threads, deadline))
        effort.on_match(1)
        return found, longest_stretch(run.track(words, briefest)) < briefest.least

    if len(names) == 1:
        run.state(lengths.values())
    compile_detection()
    with progress.task("Detecting", len(inputs)) as advance:
        effort, given = Effort(run.threads, on_match=advance), ("detected", *lengths.values())
        of = run.of_each(searched, [[one] for one in inputs], effort, given, in_turn)
    each, are_cramped = zip(*map(of, range(len(inputs))), strict=True)
    if all(are_cramped):
        words = _words(inputs[0].in_memory(), model, where, run)
        with_room(run.track(words, briefest), words, briefest)  # raises
    for one in compress(inputs, are_cramped):
        _log.warning("%s has no stretch of %df to search.", one.where, briefest.least)
    outcomes = [run.count(merged(own, top)) for own in zip(*each, strict=True)]
    found = [(m, name) for name, one in zip(names, outcomes, strict=True) for m in one.matches]
    found.sort(key=lambda pair: rank_of(pair[0]))
    table = match_table([([match for match, _ in found], recordings)])
    table["label"] = pd.Series([name for _, name in found], dtype="str")
    run.chosen |= {"label": names, "min_score": min_score, "top": top or "all"}
    return run.finish(table, recordings, codebook=model.codebook_id)


def _lengths(run: SearchRun, recordings: Sequence[Recording], detector: Detector) -> Lengths:
    unbounded = max(detector.min_length, *(one.clock.frames for one in recordings))
    return run.lengths(recordings, (detector.min_length, detector.max_length or unbounded))


def _words(recording: Recording, model: Model, where: str, run: SearchRun) -> Recording:
    check_rate(recording, model.fps, where)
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
