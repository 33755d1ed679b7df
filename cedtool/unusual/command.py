"""From a model and new recordings to a match table of alarms."""

import logging
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from cedtool.core.arrays import Ints
from cedtool.core.clock import local_texts
from cedtool.core.durations import Duration, describe_span
from cedtool.core.errors import InputError, UsageError
from cedtool.core.recording import Recording
from cedtool.detect.models import is_of_groups, read_model
from cedtool.io.match_tables import occurrence_table
from cedtool.io.run import Run
from cedtool.models.saved import FeatureModel, HeldModel
from cedtool.models.usual import ObservedSeries, Usual
from cedtool.motifs.apply import FittedModel, read_with_model, series_of
from cedtool.motifs.model import MotifModel
from cedtool.motifs.model_file import MODEL, load_model
from cedtool.unusual.options import DiscoverUnusual

_log = logging.getLogger(__name__)

_CURE = "Save one with `motifs fit` or `discover kinds --save-model`."
_FAR_BEYOND = 10  # times the training's length

WatchingModel: TypeAlias = "FittedModel | FeatureModel | HeldModel"


class _Watched(NamedTuple):
    """`series` counts frames of the `recording`, or the steps of a motif model."""

    recording: Recording
    series: ObservedSeries
    edges: Ints  # the recording's frame at each of those, and at their end


def find_unusual(options: DiscoverUnusual) -> pd.DataFrame:
    run = Run(options)
    model, usual, where = _model(options, run)
    read = _of_motifs if isinstance(model, MotifModel) else _of_features
    watched = read(options, model, run, where)
    fps, every = watched[0].series.clock.fps, float(usual.frames)
    if options.false_alarm_every:
        every = Duration.parse(options.false_alarm_every, "--false-alarm-every").frames(fps)
    if every < 1:
        raise UsageError("--false-alarm-every: that is less than a frame. Give a longer time.")
    if every > _FAR_BEYOND * usual.frames:
        _log.warning(
            "%s has seen %s, so one false alarm in %s is a rough guess. Fit it on more time.",
            *(where, describe_span(usual.frames, fps), describe_span(every, fps)),
        )
    threshold, rows = usual.threshold(every), []
    for recording, series, edges in watched:
        stretches, unjudged = usual.unusual(series, threshold)
        if unjudged.all():
            raise InputError(
                f"{recording.where}: no stretch has values in all of the model's columns. "
                "Check its sensors, or fit the model without some by --columns."
            )
        before = np.zeros(edges[0], bool)
        run.note_missing(recording.name, np.append(before, unjudged.repeat(np.diff(edges))))
        for start, end, reason, score in stretches:
            rows.append((recording.name, int(edges[start]), int(edges[end]), reason, score))
    rows.sort(key=lambda row: -row[4])
    clocks = {one.recording.name: one.recording.clock for one in watched}
    table = occurrence_table(rows, clocks).drop(columns="typical")
    table["once_in_s"] = usual.once_in(table["score"].to_numpy()) / (fps or np.nan)
    table["score"] /= threshold
    if all(clock.is_dated for clock in clocks.values()):
        starts = map(
            lambda name, start: clocks[name].local(start), table["recording"], table["start_s"]
        )
        table["local_time"] = pd.Series(local_texts(list(starts), "s"), dtype="str")
    judged = describe_span(sum(len(one.series.values) for one in watched), fps)
    _log.info(
        "%d unusual stretch%s in %s, at one false alarm in %s (--false-alarm-every).",
        *(len(table), "es" * (len(table) != 1), judged, describe_span(every, fps)),
    )
    run.chosen["false_alarm_every"] = options.false_alarm_every or f"{usual.frames}f"
    recordings = [one.recording for one in watched]
    table.attrs["cedtool"] = run.provenance("matches", recordings, task="unusual", finished=True)
    run.write({"output": table}, table.attrs["cedtool"])
    return table


def _model(options: DiscoverUnusual, run: Run) -> tuple[Any, Usual, str]:
    model: Any = getattr(options.model, "model", options.model)  # a `MotifFit` or `HeldModel`
    where = "the model"
    if isinstance(model, str | PathLike):
        where, path = str(model), Path(model)
        if not path.exists():
            raise InputError(f"{path}: there is no such model. {_CURE}")
        model = load_model(path) if path.is_dir() else read_model(path)
        run.files += [path / MODEL] * path.is_dir()
    if (usual := getattr(model, "usual", None)) is None:
        raise InputError(
            f"{where}: it does not say what is usual, being a detector, older, or fitted on under "
            f"100 frames. {_CURE}"
        )
    return model, usual, where


def _of_motifs(options: DiscoverUnusual, model: Any, run: Run, _where: str) -> list[_Watched]:
    documents, motifs = read_with_model(options, model, run)
    watched = []
    for at, series in enumerate(series_of(documents, motifs, options.jobs)):
        source, edges = documents.sources[at], np.arange(len(series.values) + 1)
        if not documents.features:
            edges = documents.frames(np.full(len(edges), at), edges).clip(0, source.clock.frames)
        watched.append(_Watched(source, series, edges))
    return watched


def _of_features(options: DiscoverUnusual, model: Any, run: Run, where: str) -> list[_Watched]:
    if options.read_as or options.word_column:
        raise UsageError("--read-as and --word-column apply to motifs only. Leave them out.")
    run.fitted_columns, run.fitted_fps, model = model.columns, model.fps, model.as_recorded()
    recordings = run.load(options.inputs, options, groups_together=is_of_groups(model))
    tables = (model.values_of(one, run, where) for one in recordings)
    return [
        _Watched(
            one, ObservedSeries(own, model.unexplained(own), one.clock), np.arange(len(own) + 1)
        )
        for one, own in zip(recordings, tables, strict=True)
    ]
