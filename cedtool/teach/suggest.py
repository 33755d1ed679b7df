"""`suggest`: the clips whose labels would teach the most."""

import logging

import numpy as np
import pandas as pd

from cedtool.core.effort import one_blas_thread
from cedtool.io.labels import Labels
from cedtool.io.match_tables import occurrence_table
from cedtool.io.run import Run
from cedtool.teach.lesson import Lesson
from cedtool.teach.options import Suggest
from cedtool.teach.study import NO_ANSWERS

_log = logging.getLogger(__name__)


def suggest_clips(options: Suggest) -> pd.DataFrame:
    run = Run(options)
    labels = None if options.labels is None else Labels(options.labels, options.tier)
    with one_blas_thread():
        lesson = Lesson(options, run)
        given, barred = lesson.answers_in(labels) if labels else (NO_ANSWERS, NO_ANSWERS.spans)
        guesses = lesson.study.guesses(given)
        chosen = lesson.study.choose(options.top, guesses, given.spans, barred)
    if len(chosen) < options.top:
        _log.info("Only %d clips have no answer yet.", len(chosen))
    names, guessed = list(lesson.clocks), [*lesson.labels, ""]
    rows = [
        (names[at], start, end, guessed[guesses.classes[clip]], guesses.leads[clip])
        for clip, (at, start, end) in zip(chosen, lesson.study.spans[chosen].tolist(), strict=True)
    ]
    table = occurrence_table(rows, lesson.clocks).drop(columns="typical")
    if not len(given.spans):
        table["score"] = np.nan
    table["review"] = "unreviewed"
    provenance = run.provenance("matches", lesson.recordings, task="suggest", finished=True)
    run.write({"output": table}, provenance)
    table.attrs = {"cedtool": provenance}
    return table
