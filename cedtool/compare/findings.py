"""Reading any result, or coded labels, as the values to compare."""

from pathlib import Path

import pandas as pd

from cedtool.compare.design import Design
from cedtool.compare.measures import PAIR_COLUMNS, event_measures, pair_measures
from cedtool.compare.observed import observation_of
from cedtool.compare.options import Compare
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError, UsageError
from cedtool.group.occurrences import occurrences
from cedtool.group.summary import cut_by_top
from cedtool.io.input_files import regular_file
from cedtool.io.label_choice import chosen_labels
from cedtool.io.labels import Labels
from cedtool.io.match_tables import matches_of
from cedtool.io.recording_names import listed
from cedtool.io.results import name_of, searched_files
from cedtool.io.tables.intervals import IntervalTable, read_table

_LABEL_FPS = 1000.0  # for labels in seconds, which need no rate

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
            if name in ("session", "first", "second", *PAIR_COLUMNS)
        }
        return _of_pairs(pd.DataFrame(pairs), options)
    if table is not None and "start_frame" in table.names:
        events = matches_of(table, provenance)
    else:
        events = _coded(options, design)
    if sessions := events.attrs["cedtool"].get("sessions"):
        rows = [session | pair for session in sessions for pair in session["pairs"]]
        return _of_pairs(pd.DataFrame(rows), options)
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
    if events.empty:
        raise InputError(f"{where}: it holds no event, so there is nothing to compare.")
    if not events.attrs["cedtool"].get("recordings"):
        events = _spelled_as(design, events, where)
    seen = observation_of(events, design, options.fps, where).in_zone(options.timezone)
    events = occurrences(events[events["recording"].isin(list(seen.clocks))])
    values = event_measures(events, seen, options.bin)
    if options.label:
        wanted = chosen_labels(options.label, sorted(set(events["label"])), f"{where} has no")
        values = values[values["label"].str.split(" > ").str[0].isin(wanted)]
    return values, {name: [name] for name in seen.clocks}, searched_files(events)


def _spelled_as(design: Design, events: pd.DataFrame, where: str) -> pd.DataFrame:
    """Someone may have typed one recording in two ways, which the design takes for the same."""
    observed = events.attrs.get("observed_frames", {})
    own = design.spellings([*events["recording"].unique(), *observed], where)
    events = events.assign(recording=events["recording"].map(lambda name: own.get(name, name)))
    events.attrs["observed_frames"] = {own.get(name, name): n for name, n in observed.items()}
    return events


def _of_pairs(pairs: pd.DataFrame, options: Compare) -> Findings:
    if options.bin or options.label:
        raise UsageError("--bin and --label apply to events, not to synchrony. Leave them out.")
    return *pair_measures(pairs), []


def _coded(options: Compare, design: Design) -> pd.DataFrame:
    """Labels in seconds or from an annotation tool, as a match table."""
    labels, fps = Labels(options.result), options.fps or _LABEL_FPS
    design.spellings(labels.stated_recordings, labels.where)
    clocks = {name: Clock(1, fps) for name in design.bare_names}
    events = labels.on(clocks, open_ended=True, by_subject=True)
    events = events.assign(start_s=events["start_frame"] / fps, end_s=events["end_frame"] / fps)
    return matches_of(IntervalTable.of_frame(events, labels.where), None)
