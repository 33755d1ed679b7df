"""`discover ed`: the events that a model finds."""

import logging
import time
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from cedtool.core import progress
from cedtool.core.arrays import Floats, Ints
from cedtool.core.effort import Effort, thread_count
from cedtool.core.errors import UsageError
from cedtool.core.lengths import common_rate, given_lengths
from cedtool.detect.models import is_of_groups, read_model
from cedtool.detect.options import DiscoverEd
from cedtool.discover.options import parse_top
from cedtool.io.label_choice import chosen_labels
from cedtool.io.match_tables import occurrence_table
from cedtool.io.run import Run, search_stats
from cedtool.models.saved import FeatureModel, HeldModel

if TYPE_CHECKING:
    from cedtool.detect.kernel.model import KernelDetector

_log = logging.getLogger(__name__)


def detect_events(options: DiscoverEd) -> pd.DataFrame:
    model, where = options.model, "the model"
    if isinstance(model, str | PathLike):
        model, where = read_model(Path(model)), str(model)
    model = model.model if isinstance(model, HeldModel) else model
    names = chosen_labels(options.label, list(model.labels), f"{where} has no detector of")
    if isinstance(model, FeatureModel):
        return _decoded(options, model, names, where)
    from cedtool.detect.svm.apply import detect_with_svms

    return detect_with_svms(options, model, names, where)


def _decoded(
    options: DiscoverEd, model: FeatureModel, names: list[str], where: str
) -> pd.DataFrame:
    if options.step is not None:
        raise UsageError(f"--step applies to an SVM, and {where} is none. Leave it out.")
    run, top = Run(options), parse_top(options.top or "all")
    run.fitted_columns, run.fitted_fps = model.columns, model.fps
    recordings = run.load(options.inputs, options, groups_together=is_of_groups(model))
    least, most = given_lengths(options, common_rate(recordings))
    occurrences = model.decoder.occurrences
    if model.method == "kernel":
        detector = cast("KernelDetector", model.decoder).within(least, most)
        occurrences = partial(detector.occurrences, threshold=options.min_score)
        if top is not None and options.min_score is None:
            occurrences = detector.with_runners_up

    def decode(at: int, effort: Effort) -> tuple[Ints, Floats]:
        values = model.values_of(recordings[at].in_memory(), run, where)
        run.note_missing(recordings[at].name, ~model.decoder.measured(values))
        found = occurrences(values)
        effort.on_match(1)
        return found

    began = time.monotonic()
    with progress.task("Detecting", len(recordings)) as advance:
        effort = Effort(thread_count(options.jobs), on_match=advance)
        found = run.of_each(decode, [[one] for one in recordings], effort, ("decoded", least, most))
    stats = search_stats(time.monotonic() - began, 0)
    rows = [
        (recording.name, start, end, model.labels[label], score)
        for at, recording in enumerate(recordings)
        for (start, end, label), score in zip(*(own.tolist() for own in found(at)), strict=True)
        if model.labels[label] in names
        and (least or 0) <= end - start <= (most or np.inf)
        and (options.min_score is None or score >= options.min_score)
    ]
    rows.sort(key=lambda row: -round(row[4], 9))
    table = occurrence_table(rows, {one.name: one.clock for one in recordings})
    table = table[table.groupby("label").cumcount() < (top or np.inf)].reset_index(drop=True)
    table["match"] = np.arange(1, len(table) + 1)
    table = table.drop(columns="typical")
    table.insert(6, "distance", np.nan)
    table.insert(7, "score", table.pop("score"))
    table.insert(8, "exact", True)
    if table.empty:
        _log.info("Nothing is detected.")
    run.chosen |= {"label": names, "top": top or "all"}
    provenance = run.provenance("matches", recordings, task="ed", finished=True)
    run.write({"output": table, "stats": stats}, provenance)
    table.attrs = {"cedtool": provenance, "stats": stats}
    return table
