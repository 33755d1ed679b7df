"""`motifs apply`: the occurrences of a model's motifs in new data, and the unusual steps."""

import functools
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from cedtool.core import progress
from cedtool.core.arrays import Floats
from cedtool.core.clock import Clock
from cedtool.core.effort import Effort, in_parallel, thread_count
from cedtool.core.errors import InputError
from cedtool.core.lazy_weights import missing_frames
from cedtool.core.options import PathName
from cedtool.io.run import Run
from cedtool.models.usual import ObservedSeries
from cedtool.motifs.deconvolution import (
    Window,
    expected_counts,
    solve,
    starts_in,
    templates_of,
    windows,
)
from cedtool.motifs.inputs.documents import Documents
from cedtool.motifs.inputs.reading import read_documents
from cedtool.motifs.model import MotifModel, Motifs
from cedtool.motifs.model_file import MODEL, load_model
from cedtool.motifs.occurrences import Occurrences, least_sizes, one_per_event, without_small
from cedtool.motifs.options import ModelOptions, MotifOptions, MotifsApply
from cedtool.motifs.results import TIMELINE, FolderRun, label_tables, occurrence_tables, step_table
from cedtool.motifs.shapes import at_speeds
from cedtool.motifs.significance import are_real

if TYPE_CHECKING:
    from cedtool.motifs.fit import MotifFit

_log = logging.getLogger(__name__)

_POORLY_EXPLAINED = 0.25  # of the share that the motifs held in their own data

FittedModel: TypeAlias = "PathName | MotifModel | MotifFit"


@dataclass(frozen=True)
class MotifApplication:
    """The tables of the output folder. `steps` says how badly each step is explained."""

    occurrences: pd.DataFrame
    matches: pd.DataFrame
    steps: pd.DataFrame


def apply_motifs(options: MotifsApply) -> MotifApplication:
    run = FolderRun(options, ("occurrences", "matches", "steps"))
    documents, motifs, facts = read_for_motifs(options, run)
    effort, scale = Effort(thread_count(options.jobs)), documents.vocabulary.scale
    found, (observed, expected, surprise) = _explain(documents, motifs, effort)
    share = found.size.sum() / max(np.nansum(observed), 1e-300)
    _log.info("%d occurrences hold %.0f%% of the observations.", len(found.size), 100 * share)
    if np.nansum(observed) and share < _POORLY_EXPLAINED * motifs.share.sum():
        warning = (
            f"The motifs hold {share:.0%} of these data, and held {motifs.share.sum():.0%} of "
            "their own. Check that the words mean the same here."
        )
        _log.warning(warning)
        facts["warnings"] = [warning]
    steps = step_table(documents, 0 * documents.corpus.lengths, documents.corpus.lengths)
    steps = steps.assign(observed=observed / scale, expected=expected / scale, surprise=surprise)
    tables = {**occurrence_tables(documents, motifs, found), "steps": steps}
    label_tables(tables, run, documents, **facts)
    if run.folder:
        from cedtool.motifs.pictures import timeline

        run.write_folder(tables, {TIMELINE: timeline(documents, motifs, found, surprise)})
    return MotifApplication(**tables)


def read_for_motifs(options: ModelOptions, run: Run) -> tuple[Documents, Motifs, dict[str, Any]]:
    """As `read_with_model`, for the options' model, and with facts for the provenance."""
    model: Any = getattr(options.model, "model", options.model)  # a `MotifFit` holds one
    folder = None
    if not isinstance(model, MotifModel):
        model = load_model(folder := Path(model))
        run.files.append(folder / MODEL)
    if not len(model.motifs.tables):
        raise InputError(f"{folder or 'The model'} has no motifs. Fit one on more data.")
    documents, motifs = read_with_model(options, model, run)
    run.matched += documents.calibrated
    return documents, motifs, {"model": folder and {"path": str(folder.absolute())}}


def read_with_model(options: MotifOptions, model: MotifModel, run: Run) -> tuple[Documents, Motifs]:
    """The inputs, and the model's motifs in their vocabulary."""
    documents = read_documents(options, model.vocabulary)
    run.adopt(documents.sources)
    run.chosen |= documents.chosen
    return documents, model.motifs.widened(documents.corpus.vocabulary_size)


def series_of(documents: Documents, motifs: Motifs, jobs: int | None) -> list[ObservedSeries]:
    """Each document's features by frame, or else its total by step, with its surprise.

    That is without the choice of a few starts, which goes otherwise near the end of a file.
    """
    by_step = _deconvolved(documents, motifs, Effort(thread_count(jobs)), sparse=False)[1]
    parts, series = np.split(by_step, documents.corpus.origins()[1:], axis=1), []
    size, step_s = documents.vocabulary.step_frames, documents.vocabulary.step_s
    for at, (observed, _, surprise) in enumerate(parts):
        source, misfit = documents.sources[at], np.arcsinh(surprise)
        clock, steps = source.clock, np.arange(len(surprise))
        if documents.vocabulary.source == "recording":  # a step that lacks frames would look new
            is_whole = np.add.reduceat(~missing_frames(source.values), steps * size) == size
            if is_whole.any():
                misfit = np.interp(steps, steps[is_whole], misfit[is_whole])
                observed = np.where(is_whole, observed, np.nan)
        if documents.features:
            series.append(
                ObservedSeries(documents.features[at], misfit.repeat(size)[: clock.frames], clock)
            )
        else:
            clock = Clock(len(misfit), step_s and 1 / step_s, clock.start_s, offsets=clock.offsets)
            series.append(ObservedSeries(np.sqrt(observed)[:, None], misfit, clock))
    return series


def _deconvolved(
    documents: Documents, motifs: Motifs, effort: Effort, sparse: bool = True
) -> tuple[Occurrences, Floats, Floats]:
    """All starts; each step's observed total, expected total and surprise; and its background."""
    corpus, origins = documents.corpus, documents.corpus.origins().tolist()
    cells, gains = corpus.cells(documents.vocabulary.scale), np.empty(corpus.lengths.sum())
    templates = templates_of(motifs.tables, motifs.speeds, motifs.size, motifs.background)
    lags, by_step = templates.mass.shape[1], np.empty((3, corpus.lengths.sum()))

    def explain(job: tuple[int, Window], _effort: Effort) -> Occurrences:
        document, window = job
        solution, origin = solve(cells, templates, window, True, sparse), origins[document]
        expected = expected_counts(templates, solution, window)
        observed = cells.dense(window.first, window.stop, corpus.vocabulary_size)
        misfit = _deviance(observed, expected) - np.interp(expected, *_mean_deviances())
        by_step[:, window.first : window.stop] = [
            x.sum(axis=1) for x in (observed, expected, misfit)
        ]
        # For the test against chance, weights too small to be listed are background as well.
        stray = solution.explained[solution.explained < least_sizes(templates.size)].sum()
        usual = templates.background.sum() * (window.high - window.low)
        gains[window.first : window.stop] = solution.background_gain + stray / usual
        advance(len(observed))
        if window.first == origin:  # an occurrence may be under way when the document begins
            window = window._replace(first=origin - lags + 1)
        found = starts_in(templates, solution, window)
        return found._replace(document=found.document + document, start=found.start - origin)

    jobs = [
        (document, window)
        for document, (origin, length) in enumerate(zip(origins, corpus.lengths, strict=True))
        for window in windows(origin, origin + int(length), lags)
    ]
    with progress.task("Finding occurrences", by_step.shape[1]) as advance:
        parts = in_parallel(explain, jobs, effort)
    by_step[:, cells.missing] = np.nan
    background = gains[cells.time] * templates.background[cells.word]
    return Occurrences(*map(np.concatenate, zip(*parts, strict=True))), by_step, background


def _explain(documents: Documents, motifs: Motifs, effort: Effort) -> tuple[Occurrences, Floats]:
    """The starts that are real occurrences, and the steps' figures."""
    found, by_step, background = _deconvolved(documents, motifs, effort)
    corpus, lags = documents.corpus, at_speeds(motifs.tables, motifs.speeds)[0].shape[2]
    found = one_per_event(found, motifs.tables, motifs.speeds, motifs.spread)
    found, apart = without_small(found, motifs.size), corpus.cells(documents.vocabulary.scale, lags)
    placed, steps = found.placed_at(corpus.origins(lags)), by_step.shape[1] - len(corpus.missing)
    is_real = are_real(placed, motifs.tables, motifs.speeds, motifs.size, apart, background, steps)
    return found.take(is_real), by_step


def _deviance(observed: Floats, expected: Floats) -> Floats:
    """Half the Poisson deviance of each count."""
    return observed * np.log(np.maximum(observed, 1e-300) / expected) - observed + expected


@functools.cache
def _mean_deviances() -> tuple[Floats, Floats]:
    """Some Poisson means, and the mean `_deviance` at each. It tends to 1/2 for large ones."""
    means, counts = np.geomspace(1e-7, 40, 80)[:, None], np.arange(120.0)
    chances = np.exp(counts * np.log(means) - means - np.cumsum(np.log(np.maximum(counts, 1))))
    return means[:, 0], (chances * _deviance(counts, means)).sum(axis=1)
