"""Reading any result, or coded labels, as the values to compare."""

import logging
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cedtool.compare.design import Design
from cedtool.compare.measures import PAIR_MEASURES, event_measures, pair_measures
from cedtool.compare.options import Compare
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError, UsageError
from cedtool.core.segments import Cover, Segment
from cedtool.group.summary import Observation, cut_by_top
from cedtool.io.input_files import regular_file
from cedtool.io.label_choice import chosen_labels
from cedtool.io.labels import Labels
from cedtool.io.match_tables import matches_of
from cedtool.io.recording_names import RecordingNames, listed
from cedtool.io.results import name_of, searched_files, segments_in
from cedtool.io.tables.intervals import IntervalTable, read_table

_LABEL_FPS = 1000.0  # for labels in seconds, which need no rate

_log = logging.getLogger(__name__)

Findings = tuple[pd.DataFrame, dict[str, list[str]], list[Path]]
"""The values, the names by which a design may call each recording or pair, and the files read."""


def findings_of(options: Compare, design: Design) -> Findings:
    source, where = options.result, name_of(options.result)
    if isinstance(source, pd.DataFrame):
        table: IntervalTable | None = IntervalTable.of_frame(source, where)
        provenance = source.attrs.get("cedtool")
    else:
        path = Path(source)
        with regular_file(path / "matches.parquet" if path.is_dir() else path) as file:
            table = read_table(file, lambda names: "start_frame" in names or "first" in names)
        provenance = table.provenance if table is not None else None
    if table is not None and {"first", "second"} <= set(table.names):
        pairs = {
            name: table.text(at) if name in ("session", "first", "second") else table.numbers(at)
            for at, name in enumerate(table.names)
            if name in ("session", "first", "second", *PAIR_MEASURES)
        }
        return _of_pairs(pd.DataFrame(pairs), options)
    if table is not None and "start_frame" in table.names:
        events = matches_of(table, provenance)
    else:
        events = _coded(options, design)
    if sessions := events.attrs["cedtool"].get("sessions"):
        return _of_pairs(pd.DataFrame([one for own in sessions for one in own["pairs"]]), options)
    if "label" not in events or (len(events) and (events["label"] == "").all()):
        raise InputError(
            f"{where}: it has no labels to compare. Give what discover kinds, discover ed, motifs, "
            "group or synchrony wrote, or name the matches in a review."
        )
    if cut := cut_by_top(events):
        raise InputError(
            f"{where}: --top cut the counts of {listed(cut)} short, so they cannot be compared. "
            "Search again with --top all, or use discover kinds."
        )
    seen = _observation(events, design, options.fps, where)
    events = named_once(events)
    values = event_measures(events, seen, options.bin)
    if options.label:
        wanted = chosen_labels(options.label, sorted(set(events["label"])), f"{where} has no")
        values = values[values["label"].str.split(" > ").str[0].isin(wanted)]
    if values.empty:
        raise InputError(f"{where}: it holds no event, so there is nothing to compare.")
    return values, {name: [name] for name in seen.clocks}, searched_files(events)


def named_once(events: pd.DataFrame) -> pd.DataFrame:
    """The rows with a label. An event that several matches share counts once, as its first."""
    events = events[events["label"] != ""]
    if events["match"].is_unique:
        return events
    kept: dict[tuple[str, str], list[Segment]] = defaultdict(list)
    is_new = []
    for one in segments_in(events):
        own = kept[one.recording, one.label]
        is_new.append(all(one.end <= other.start or other.end <= one.start for other in own))
        own += [one] * is_new[-1]
    return events[is_new]


def _of_pairs(pairs: pd.DataFrame, options: Compare) -> Findings:
    if options.bin or options.label:
        raise UsageError("--bin and --label apply to events, not to synchrony. Leave them out.")
    return *pair_measures(pairs), []


def _coded(options: Compare, design: Design) -> pd.DataFrame:
    """Labels in seconds or from an annotation tool, as a match table."""
    labels, fps = Labels(options.result), options.fps or _LABEL_FPS
    clocks = {name: Clock(1, fps) for name in design.rows["recording"]}
    events = labels.on(clocks, open_ended=True)
    events = events.assign(start_s=events["start_frame"] / fps, end_s=events["end_frame"] / fps)
    return matches_of(IntervalTable.of_frame(events, labels.where), None)


def _observation(
    events: pd.DataFrame, design: Design, fps: float | None, where: str
) -> Observation:
    """A Parquet result and a review list their recordings; else the design may stand in."""
    seen = Observation.of(events, fps)
    if events.attrs["cedtool"].get("recordings"):
        if set(seen.clocks) - seen.known:
            raise InputError(f"{where}: it does not say what time was excluded. Search again.")
        return seen
    if events.attrs.get("observed_frames") and seen.known == set(seen.clocks):
        return seen  # a review, which names every recording that was searched
    clocks, known, names = dict(seen.clocks), set(seen.known), RecordingNames(seen.clocks)
    longest = max(clocks.values(), key=lambda one: one.frames / (one.fps or 1), default=Clock(1))
    eventless = []
    for text, duration_s in zip(design.rows["recording"], design.rows["duration_s"], strict=True):
        if not (found := names.find(text)):
            clocks[text], found = replace(longest, times_s=None), [text]
            eventless.append(text)
        for name in found:
            if duration_s > 0 and (rate := clocks[name].fps):
                clocks[name] = Clock(round(duration_s * rate), rate, clocks[name].start_s)
                known.add(name)
    if eventless and len(eventless) < len(design.rows):
        _log.warning(
            "%s has no row for %s, which count as without events.", where, listed(eventless)
        )
    elif eventless:
        return seen  # the names do not agree, which the design will say
    runs = Cover(segments_in(events)).runs
    is_unbroken = len(runs) == len(seen.clocks) and not any(run.start for run in runs)
    if is_unbroken and len(events) > len(runs):  # an ethogram, which ends with its recording
        known |= set(seen.clocks)
    if unknown := [name for name in clocks if name not in known and name not in eventless]:
        _log.warning(
            "%s does not say how long the recordings are, so each counts as long as the longest. "
            "Give a .parquet result, or add a column duration_s to the design.",
            where,
        )
    for name in unknown:
        rate = clocks[name].fps
        frames = longest.frames * (rate / longest.fps if rate and longest.fps else 1)
        clocks[name] = Clock(int(np.ceil(frames)), rate, clocks[name].start_s)
    return Observation(clocks, seen.gaps, set(clocks))
