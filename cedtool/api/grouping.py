"""`group`: kinds of event, their occurrences, and counts and durations per recording."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from cedtool.api.match_table import with_source_rates
from cedtool.api.results import (
    ResultSource,
    clocks_of,
    load_matches,
    matches_in,
    name_of,
    result_files,
    searched_files,
    stated_lengths,
)
from cedtool.core.errors import InputError, UsageError
from cedtool.core.read_options import PathName
from cedtool.evaluate.grouping import TIGHTNESS, Member, group_matches, match_strengths
from cedtool.formats.atomic import writing_together
from cedtool.formats.provenance import provenance_of
from cedtool.formats.result_tables import check_table_output, write_table_to

_COLUMNS = {
    "recording": "str",
    "start_frame": "int64",
    "end_frame": "int64",
    "label": "str",
    "score": "float64",
    "typical": "bool",
}

log = logging.getLogger(__name__)


def group(
    result: ResultSource,
    *,
    tightness: float | None = None,
    fps: float | None = None,
    output: PathName | None = None,
    summary: PathName | None = None,
) -> pd.DataFrame:
    """The occurrences of each kind of event: a match table with `label` and `typical`.

    A higher `tightness` (0 to 1) gives more and purer groups. Detections and motif occurrences
    keep their labels. `summary` is a file for the table of `summarise_groups`.
    """
    tightness = TIGHTNESS if tightness is None else tightness
    if not 0 <= tightness <= 1:
        raise UsageError(f"--tightness: {tightness} is out of range. Give a number from 0 to 1.")
    paths = [Path(path) for path in (output, summary) if path is not None]
    if len({path.resolve() for path in paths}) < len(paths):
        raise UsageError(f"--summary: {summary} is the output too. Choose another file.")
    matches = load_matches(result)
    for path in paths:
        check_table_output(path, [*result_files(result), *searched_files(matches)])

    groups = _groups(matches, name_of(result), tightness)
    rows = [
        (*segment[:3], label, score, not rank)
        for label, members in groups.items()
        for rank, (segment, score) in enumerate(members)
    ]
    table = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
    seconds, clocks = np.empty((len(table), 2)), clocks_of(matches, fps)
    frames = table[["start_frame", "end_frame"]].to_numpy()
    for name, own in table.groupby("recording").indices.items():
        seconds[own] = clocks[str(name)].seconds(frames[own])
    table.insert(0, "match", np.arange(1, len(table) + 1))
    table.insert(4, "start_s", seconds[:, 0])
    table.insert(5, "end_s", seconds[:, 1])
    table = with_source_rates(table, clocks)
    source = matches.attrs["cedtool"]
    table.attrs["cedtool"] = provenance_of(
        "matches", [], {"tightness": tightness}, other_inputs=result_files(result), task="group"
    ) | {
        "fps": source.get("fps"),
        "recordings": source.get("recordings", []),
        "search": {key: source[key] for key in ("task", "parameters") if key in source},
    }
    log.info("%d kinds of event, with %d occurrences.", len(groups), len(table))

    files = {} if output is None else {Path(output): table}
    if summary is not None:
        files[Path(summary)] = _summary(table, list(clocks))
    with writing_together() as outputs:
        for path, content in files.items():
            with outputs.open(path) as stream:
                write_table_to(stream, content, path, content.attrs["cedtool"])
    return table


def summarise_groups(groups: ResultSource) -> pd.DataFrame:
    """A row for every recording and label, zeros included: counts and durations."""
    table = load_matches(groups)
    if "label" not in table:
        raise InputError(f"{name_of(groups)}: it has no label column. Run group on it first.")
    return _summary(table, list(clocks_of(table)))


def _groups(matches: pd.DataFrame, where: str, tightness: float) -> dict[str, list[Member]]:
    found = matches_in(matches)
    if not found:
        return {}
    values = matches.reindex(columns=["match", "score", "distance"]).groupby("match").first()
    scores, distances = values.replace([np.inf, -np.inf], np.nan).to_numpy(np.float64).T
    if any(len(match) > 1 for match in found.values()):
        strengths = match_strengths(scores, distances)
        groups = group_matches(list(found.values()), strengths, tightness)
        if not groups:
            log.warning("%s: no match stands out from the background, so none is grouped.", where)
        return {f"group {number}": members for number, members in enumerate(groups, 1)}
    segments = [match[0] for match in found.values()]
    given: dict[str, list[Member]] = {segment.label or "group 1": [] for segment in segments}
    for row in np.argsort(-scores, kind="stable"):
        given[segments[row].label or "group 1"].append((segments[row], scores[row]))
    return given


def _summary(table: pd.DataFrame, recordings: list[str]) -> pd.DataFrame:
    times = table.reindex(columns=["start_s", "end_s"])
    rows = table.assign(
        frames=table["end_frame"] - table["start_frame"],
        start_s=times["start_s"],
        length_s=times["end_s"] - times["start_s"],
    )
    keys = ["recording", "label"]
    every = pd.MultiIndex.from_product([recordings, table["label"].unique()], names=keys)
    summary = (
        rows.groupby(keys)
        .agg(
            count=("frames", "size"),
            total_frames=("frames", "sum"),
            total_s=("length_s", "sum"),
            mean_s=("length_s", "mean"),
            median_s=("length_s", "median"),
            first_start_s=("start_s", "min"),
        )
        .reindex(every)
        .fillna({"count": 0, "total_frames": 0, "total_s": 0})
        .astype({"count": "int64", "total_frames": "int64"})
        .reset_index()
    )
    if rows["length_s"].isna().any():  # with no rate, a sum of nothing is no 0 s
        summary.loc[summary["mean_s"].isna(), "total_s"] = np.nan
    lengths = stated_lengths(table)
    minutes = {
        name: np.diff(clock.seconds([0, clock.frames]))[0] / 60
        for name, clock in clocks_of(table).items()
        if name in lengths
    }
    summary["share"] = summary["total_frames"] / summary["recording"].map(lengths).astype(float)
    summary["per_minute"] = summary["count"] / summary["recording"].map(minutes).astype(float)
    summary.attrs["cedtool"] = table.attrs["cedtool"] | {"kind": "summary"}
    return summary
