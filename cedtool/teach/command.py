"""`teach`: serve the page, and then train on all its answers."""

import asyncio
import logging
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd

from cedtool.core.atomic import writing
from cedtool.core.effort import one_blas_thread
from cedtool.detect.examples import examples_of
from cedtool.detect.train import kernel_model
from cedtool.io.labels import Labels, label_sources
from cedtool.io.run import Run
from cedtool.teach.lesson import Lesson
from cedtool.teach.options import Teach
from cedtool.teach.review_file import ReviewFile
from cedtool.teach.screen import Screen
from cedtool.teach.server import serve
from cedtool.teach.session import Session
from cedtool.teach.study import NO_ANSWERS

_log = logging.getLogger(__name__)


def teach_in_page(options: Teach) -> pd.DataFrame:
    run, path = Run(options), Path(options.output)
    given = label_sources([] if options.labels is None else options.labels)
    with one_blas_thread():  # learning must leave a core to the page
        lesson = Lesson(options, run)
        review = ReviewFile(path, lesson.clocks)
        screen = Screen(
            lesson, run.provenance("matches", lesson.recordings, task="suggest"), options
        )
        run.files += screen.files
        run.check_outputs()
        for label in options.label or ():
            lesson.class_of(label)
        earlier = NO_ANSWERS, NO_ANSWERS.spans
        if sources := [*given, *[path] * review.has_rows]:
            earlier = lesson.answers_in(Labels(sources, options.tier))
        review.save([])  # a folder that cannot be written shows before any work is done
        session = Session(lesson, earlier, review, screen.clip)
        with closing(session), suppress(KeyboardInterrupt):
            asyncio.run(serve(session, screen, options.port, not options.no_browser))
    counts = session.state()["counts"]
    _log.info(
        "%s has %d new answers. The same command goes on from there.", path, len(session.rows)
    )
    if options.save_model is not None and not any(counts[1:]):
        _log.warning("No answer names a behaviour yet, so no model is saved.")
    elif options.save_model is not None:
        labels = Labels([*given, *[path] * bool(review.has_rows or session.rows)], options.tier)
        examples = examples_of(labels, lesson.recordings, None, keeps_bare=True)
        model = kernel_model(examples, run, options.seed, unlabelled=None if given else "alike")
        with writing(Path(options.save_model), run.files) as stream:
            stream.write(model.as_bytes(Path(options.save_model)))
    return review.table(session.rows)
