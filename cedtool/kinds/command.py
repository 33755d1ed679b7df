"""`discover kinds`: from the options to a table of occurrences, its summary and a model."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cedtool.core import progress
from cedtool.core.arrays import Floats, Ints
from cedtool.core.durations import describe_frames, describe_seconds
from cedtool.core.effort import Effort, thread_count
from cedtool.core.errors import InputError
from cedtool.core.lengths import common_rate, given_lengths
from cedtool.core.memory import allowed_bytes, describe_size
from cedtool.core.recording import Recording
from cedtool.group.summary import Observation, summary_of
from cedtool.io.match_tables import occurrence_table
from cedtool.io.provenance import training_record
from cedtool.io.run import Run, search_stats
from cedtool.io.sound_frequencies import add_frequencies
from cedtool.kinds.options import DiscoverKinds
from cedtool.models.saved import Decoder, FeatureModel, HeldModel, as_features, measured_values
from cedtool.signal.calibration import keeps_levels

_MOST_LISTED = 12
_BASE_BYTES = 270e6  # the program, and the samples that are fitted
_FRAME_BYTES, _WORKING_BYTES = 16, 100  # for each frame of the study, and of its longest recording
_SAVING_BYTES = 100  # for each frame: a saved model also learns what is usual

_log = logging.getLogger(__name__)


class FoundKinds(NamedTuple):
    """`rows` are (recording, start, end, kind). `kinds` and `facts` go into the provenance."""

    rows: Ints
    scores: Floats
    decoder: Decoder | None
    kinds: list[dict[str, Any]]
    facts: dict[str, Any]
    missing: list[Any]  # of each recording, the frames that could have no kind


def find_kinds(options: DiscoverKinds) -> pd.DataFrame:
    run = Run(options)
    recordings = as_features(run.load(options.inputs, options, groups_together=True))
    fps, tables = common_rate(recordings), [measured_values(one, run) for one in recordings]
    least, most = given_lengths(options, fps)
    if least and least > max(one.clock.frames for one in recordings):
        raise InputError(
            f"{recordings[0].where}: no recording is as long as --min-length, "
            f"{describe_frames(least, fps)}. Lower it, or give a longer recording."
        )
    is_saved, calibrates = options.save_model is not None, not keeps_levels(recordings)
    _check_memory(recordings, tables, run.max_memory, is_saved)
    if not is_saved:  # so that the search can free the tables
        recordings = [replace(one, values=np.empty((0, 0))) for one in recordings]
    began = time.monotonic()
    method = _states if options.every_frame else _events
    found = method(
        tables[:] if is_saved else tables,
        recordings[0].units,
        fps,
        least,
        most,
        options,
        calibrates,
    )
    stats = search_stats(time.monotonic() - began, 0)
    for one, missing in zip(recordings, found.missing, strict=True):
        run.note_missing(one.name, missing)

    labels = tuple(f"kind {number}" for number, _ in enumerate(found.kinds, 1))
    table = _table(found, recordings, labels)
    kinds = _described(table, labels, found.kinds)
    _say(kinds, found.facts, fps)
    if options.kinds and 0 < len(kinds) < options.kinds:
        _log.warning("The recordings do not divide into %d kinds.", options.kinds)
    provenance = table.attrs["cedtool"] = run.provenance(
        "matches",
        recordings,
        task="kinds",
        seed=options.seed,
        finished=True,
        kinds=kinds,
        **found.facts,
    )
    contents: dict[str, Any] = {"output": table, "stats": stats}
    if options.summary is not None:
        add_frequencies(table, provenance)
        contents["summary"] = summary_of(table, Observation.of(table), options.bin)
    if found.decoder is not None:
        name = "states" if options.every_frame else "kinds"
        record = training_record(provenance) | {"kind": "save_model", "labels": kinds}
        model = FeatureModel(name, labels, recordings[0].columns, fps, found.decoder, record)
        if is_saved:
            model = model.knowing_usual(tables, recordings)
            contents["save_model"] = model.as_bytes(run.outputs["save_model"])
        table.attrs["model"] = HeldModel(model)
    elif is_saved:
        raise InputError(
            f"{recordings[0].where}: there are no kinds, so there is no model to save. "
            "Give other lengths or --every-frame, or leave out --save-model."
        )
    run.write(contents, provenance)
    table.attrs["stats"] = stats
    return table


def _check_memory(
    recordings: Sequence[Recording], tables: list[Floats], limit: int | None, is_saved: bool
) -> None:
    arrays = {id(one): one.nbytes for one in [*tables, *(one.values for one in recordings)]}
    frames = [len(table) for table in tables]
    needed = (
        _BASE_BYTES
        + sum(arrays.values())
        + sum(frames) * (_SAVING_BYTES if is_saved else _FRAME_BYTES)
    )
    needed += max(frames) * _WORKING_BYTES + max(8 * one.size - one.nbytes for one in tables)
    if needed > (limit or allowed_bytes()):
        raise InputError(
            f"{recordings[0].where}: the kinds of this study need about {describe_size(needed)} "
            f"of memory, more than {'--max-memory' if limit else 'this machine'} allows. "
            "Run it with `batch`, or save a model from fewer recordings for `discover ed`."
        )


def _events(
    tables: list[Floats],
    units: Sequence[str],
    fps: float | None,
    least: int | None,
    most: int | None,
    options: DiscoverKinds,
    calibrates: bool,
) -> FoundKinds:
    from cedtool.kinds.discovery import Settings, discover

    settings = Settings(least, most, options.kinds, fps, calibrates)
    with progress.task("Finding kinds", 1) as advance:
        found = discover(
            tables, units, settings, Effort(thread_count(options.jobs), on_match=advance)
        )
    facts = {name: getattr(found, name) for name in ("p_value", "still_share", "unexplained_share")}
    if found.rivals:
        facts["warnings"] = [_other_level(frames, fps) for frames in found.rivals]
    kinds = [kind._asdict() for kind in found.kinds]
    return FoundKinds(
        found.rows, found.scores, found.model, kinds, facts, [~one for one in found.measured]
    )


def _other_level(frames: float, fps: float | None) -> str:
    low, usual, high = (
        f"{float(f'{one / fps:.2g}'):g}s" if fps else f"{round(one)}f"
        for one in (frames / 1.7, frames, frames * 1.7)
    )
    return (
        f"The recordings divide about as clearly into events of {usual}. "
        f"For those, give --min-length {low} --max-length {high}."
    )


def _states(
    tables: list[Floats],
    units: Sequence[str],
    fps: float | None,
    least: int | None,
    most: int | None,
    options: DiscoverKinds,
    calibrates: bool,
) -> FoundKinds:
    from cedtool.states.discovery import find_states

    found = find_states(
        tables,
        units,
        kinds=options.kinds,
        min_length=least,
        max_length=most,
        calibrates=calibrates,
        threads=thread_count(options.jobs),
    )
    rows = [
        np.insert(one.segments, 0, number, axis=1) for number, one in enumerate(found.occurrences)
    ]
    return FoundKinds(
        np.vstack(rows),
        np.concatenate([one.scores for one in found.occurrences]),
        found.model,
        [{"form": "state", "stability": round(one, 3)} for one in found.stability.tolist()],
        {"separation": found.separation},
        [~found.model.measured(table) for table in tables],
    )


def _table(
    found: FoundKinds, recordings: Sequence[Recording], labels: Sequence[str]
) -> pd.DataFrame:
    order = np.lexsort((-found.scores.round(9), found.rows[:, 3]))
    rows = [
        (recordings[at].name, start, end, labels[kind], score)
        for (at, start, end, kind), score in zip(
            found.rows[order].tolist(), found.scores[order], strict=True
        )
    ]
    return occurrence_table(rows, {one.name: one.clock for one in recordings})


def _described(
    table: pd.DataFrame, labels: Sequence[str], kinds: Sequence[dict[str, Any]]
) -> dict[str, dict[str, Any]]:
    described = {}
    for label, kind in zip(labels, kinds, strict=True):
        own = table[table["label"] == label]
        lengths = (
            np.quantile(own["end_frame"] - own["start_frame"], [0, 0.5, 1]).astype(int).tolist()
        )
        names = ("min_frames", "median_frames", "max_frames")
        described[label] = kind | {"count": len(own)} | dict(zip(names, lengths, strict=True))
    return described


def _say(kinds: dict[str, dict[str, Any]], facts: dict[str, Any], fps: float | None) -> None:
    def length(frames: int) -> str:
        return describe_seconds(frames / fps) if fps else f"{frames}f"

    still = f"; {facts['still_share']:.0%} of the time is still" if "still_share" in facts else ""
    if not kinds:
        _log.info(
            "No kind of event recurs clearly%s. For lasting states, give --every-frame.",
            still,
        )
        return
    if facts.get("separation") == 0 and len(kinds) == 1:
        _log.info("No states differ more than in noise, so every frame has one kind.")
        return
    test = f" (p = {facts['p_value']:.2g} against noise)" if "p_value" in facts else ""
    if "unexplained_share" in facts:
        still += f", and no kind explains {facts['unexplained_share']:.0%} of the rest"
    _log.info("%d kind%s%s%s.", len(kinds), "s" * (len(kinds) > 1), test, still)
    for label, kind in list(kinds.items())[:_MOST_LISTED]:
        form = "still " * kind.get("still", False) + kind["form"] + "s" * (kind["count"] > 1)
        spread = (length(kind[f"{name}_frames"]) for name in ("median", "min", "max"))
        _log.info(
            "  %s: %d %s of %s (%s to %s), stability %.2f",
            label,
            kind["count"],
            form,
            *spread,
            kind["stability"],
        )
    if len(kinds) > _MOST_LISTED:
        _log.info("  and %d more, which --summary lists.", len(kinds) - _MOST_LISTED)
    for note in facts.get("warnings", []):
        _log.info("%s", note)
