"""`group`: kinds of event, their occurrences, and counts and durations per recording."""

import logging
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from cedtool.api.columns import some_of
from cedtool.api.match_table import with_source_rates
from cedtool.api.results import (
    ResultSource,
    clocks_of,
    load_matches,
    matches_in,
    name_of,
    result_files,
    searched_files,
    segments_in,
    stated_lengths,
)
from cedtool.core.arrays import Floats
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError, UsageError
from cedtool.core.read_options import PathName
from cedtool.evaluate.grouping import TIGHTNESS, Member, group_matches, match_strengths
from cedtool.evaluate.segments import Cover, Segment, by_label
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
    if cut := _cut_by_top(matches):
        log.warning(
            "%s: the search stopped at --top %s while its matches were still good, so the counts "
            "of %s may be too low, and have `complete` false. Search again with --top all.",
            name_of(result),
            matches.attrs["cedtool"]["parameters"]["top"],
            some_of(cut),
        )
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
        "unobserved": source.get("unobserved"),
        "cut_by_top": cut,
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
    scores, distances = _scores_and_distances(matches)
    if any(len(match) > 1 for match in found.values()):
        strengths = match_strengths(scores, distances)
        groups = group_matches(list(found.values()), strengths, tightness)
        if not groups:
            log.warning("%s: no match stands out from the background, so none is grouped.", where)
        return groups
    segments = [match[0] for match in found.values()]
    given: dict[str, list[Member]] = {segment.label or "group 1": [] for segment in segments}
    for row in np.argsort(-scores, kind="stable"):
        given[segments[row].label or "group 1"].append((segments[row], scores[row]))
    return given


def _scores_and_distances(matches: pd.DataFrame) -> Floats:
    values = matches.reindex(columns=["match", "score", "distance"]).groupby("match").first()
    return values.replace([np.inf, -np.inf], np.nan).to_numpy(np.float64).T


def _cut_by_top(matches: pd.DataFrame) -> list[str]:
    """The recordings of the searches that gave `--top` matches, of which the last still counts."""
    provenance, found = matches.attrs["cedtool"], list(matches_in(matches).values())
    top = provenance.get("parameters", {}).get("top")
    if not found or not isinstance(top, int):
        return list(provenance.get("cut_by_top", ()))
    if all(len(match) == 1 for match in found):  # one list for each label, over all recordings
        is_cut = max(Counter(match[0].label for match in found).values()) >= top
        return list(stated_lengths(matches)) if is_cut else []
    counts, cut = Counter[frozenset[str]](), set[str]()
    is_one_search = provenance.get("task") == "ced" and not provenance["parameters"].get(
        "all_pairs"
    )
    for match, strength in zip(
        found, match_strengths(*_scores_and_distances(matches)), strict=True
    ):
        names = stated_lengths(matches) if is_one_search else (one.recording for one in match)
        counts[search := frozenset(names)] += 1
        if counts[search] == top and strength > 0:
            cut |= search
    return sorted(cut)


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
    clocks, unobserved = clocks_of(table), _unobserved(table)
    observed = {name: _observed(clocks[name], own) for name, own in unobserved.items()}
    frames, seconds = np.reshape(
        [observed.get(name, (np.nan,) * 2) for name in summary["recording"]], (-1, 2)
    ).T
    # Occurrences of a motif may overlap each other, and reach into gaps.
    gaps = Cover(Segment(name, *span) for name, own in unobserved.items() for span in own)
    covered: Counter[tuple[str, str]] = Counter()
    for label, own in by_label(segments_in(table)).items():
        runs = Cover(own).runs
        for run, unseen in zip(runs, gaps.within(runs), strict=True):
            covered[run.recording, label] += run.length - unseen
    summary["share"] = pd.Series([covered[key] for key in every], dtype=float) / frames
    summary["per_minute"] = summary["count"] * 60 / seconds
    summary["observed_s"] = seconds
    summary["complete"] = pd.Series(~summary["recording"].isin(_cut_by_top(table)), dtype="boolean")
    if not stated_lengths(table):  # a text table does not say how it was searched
        summary.loc[:, "complete"] = pd.NA
    summary.attrs["cedtool"] = table.attrs["cedtool"] | {"kind": "summary"}
    return summary


def _unobserved(table: pd.DataFrame) -> dict[str, list[tuple[int, int]]]:
    """The missing or excluded frames of each recording, for those whose result tells."""
    provenance = table.attrs["cedtool"]
    stated = provenance.get("unobserved")
    if stated is None and "exclude" in provenance.get("search", provenance).get("parameters", {}):
        return {}
    return {name: (stated or {}).get(name, []) for name in stated_lengths(table)}


def _observed(clock: Clock, unobserved: list[tuple[int, int]]) -> tuple[float, float]:
    """The frames and the seconds that were searched."""
    spans = np.array([(0, clock.frames), *unobserved])
    frames, seconds = np.diff(spans)[:, 0], np.diff(clock.seconds(spans))[:, 0]
    return frames[0] - frames[1:].sum(), seconds[0] - seconds[1:].sum()
