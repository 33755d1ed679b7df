"""Counts and durations of each label in each recording."""

from collections import Counter

import numpy as np
import pandas as pd

from cedtool.core.arrays import Floats
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.core.segments import Cover, Segment, by_label
from cedtool.group.linkage import match_strengths
from cedtool.io.results import (
    ResultSource,
    clocks_of,
    load_matches,
    matches_in,
    name_of,
    segments_in,
    stated_lengths,
)


def summarise(groups: ResultSource) -> pd.DataFrame:
    """A row for every recording and label, zeros included: counts and durations."""
    table = load_matches(groups)
    if "label" not in table:
        raise InputError(f"{name_of(groups)}: it has no label column. Run group on it first.")
    return summary_of(table, list(clocks_of(table)))


def scores_and_distances(matches: pd.DataFrame) -> Floats:
    values = matches.reindex(columns=["match", "score", "distance"]).groupby("match").first()
    return values.replace([np.inf, -np.inf], np.nan).to_numpy(np.float64).T


def cut_by_top(matches: pd.DataFrame) -> list[str]:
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
    for match, strength in zip(found, match_strengths(*scores_and_distances(matches)), strict=True):
        names = stated_lengths(matches) if is_one_search else (one.recording for one in match)
        counts[search := frozenset(names)] += 1
        if counts[search] == top and strength > 0:
            cut |= search
    return sorted(cut)


def summary_of(table: pd.DataFrame, recordings: list[str]) -> pd.DataFrame:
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
    summary["complete"] = pd.Series(~summary["recording"].isin(cut_by_top(table)), dtype="boolean")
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
