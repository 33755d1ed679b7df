"""Counts and durations of each label in each recording."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from cedtool.core.arrays import Floats, runs_of
from cedtool.core.clock import DAY_S, Clock
from cedtool.core.durations import Duration
from cedtool.core.errors import InputError, UsageError
from cedtool.core.frequencies import FREQUENCY_COLUMNS
from cedtool.core.segments import Cover, Segment, by_label
from cedtool.group.bins import by_clock, from_start
from cedtool.group.links import match_strengths
from cedtool.group.occurrences import occurrences, sought_in
from cedtool.group.options import NAMED_BINS, bin_size
from cedtool.io.recording_names import listed
from cedtool.io.results import (
    ResultSource,
    clocks_of,
    load_matches,
    matches_in,
    name_of,
    segments_in,
    stated_lengths,
)

_BIN_TYPES = {"recording": "str", "bin": "int64", "local_time": "str"}
_BIN_TYPES |= {"start_frame": "int64", "end_frame": "int64", "start_s": "float", "end_s": "float"}

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Observation:
    """The time that a result speaks of: each recording's clock, less the `gaps` in it.

    Only for the `known` recordings are the length and the gaps on record. `starts` holds the
    first frame of those that were not observed from frame 0.
    """

    clocks: Mapping[str, Clock]
    gaps: list[Segment]
    known: set[str]
    starts: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, table: pd.DataFrame, fps: float | None = None, zone: str | None = None) -> Self:
        provenance, clocks = table.attrs["cedtool"], clocks_of(table, fps)
        stated, known = provenance.get("unobserved"), set(stated_lengths(table))
        if stated is None and "exclude" in provenance.get("search", provenance).get(
            "parameters", {}
        ):
            known = set()
        gaps = [Segment(name, *span) for name, own in (stated or {}).items() for span in own]
        if not known:  # a review, which is a text table, has a column of observed frames
            eventless = Clock(1, next((one.fps for one in clocks.values()), fps))
            for name, frames in table.attrs.get("observed_frames", {}).items():
                clock = clocks.get(name, eventless)
                end = max(clock.frames, frames)
                clocks[name] = Clock(end, clock.fps, clock.start_s)
                gaps += _uncovered(table, name, end, end - frames)
                known.add(name)
        return cls(clocks, gaps, known).in_zone(zone)

    def in_zone(self, zone: str | None) -> Self:
        clocks = {name: one.in_zone(zone) if zone else one for name, one in self.clocks.items()}
        return replace(self, clocks=clocks)

    @property
    def of_days(self) -> dict[str, Clock]:
        """The clocks of the dated recordings that last more than a day."""
        dated = ((name, one) for name, one in self.clocks.items() if one.is_dated)
        return {name: one for name, one in dated if one.frames > DAY_S * (one.fps or 0)}

    def pieces(self, length: str | None, pools_days: bool = False) -> pd.DataFrame:
        """Each recording whole, or the pieces of its bins, with the time observed in each."""
        size, rows = bin_size(length) if length else None, []
        is_by_clock = size and self._is_by_clock(str(length), size)
        for name, clock in self.clocks.items():
            first = self.starts.get(name, 0)
            edges, numbers, texts = (
                by_clock(name, clock, first, size, pools_days or length == "hour")
                if size and is_by_clock
                else from_start(name, clock, first, size)
            )
            times = clock.seconds(edges)
            columns = numbers, texts, edges, edges[1:], times, times[1:]
            rows += [(name, *own) for own in zip(*columns, strict=False)]
        bins = pd.DataFrame(rows, columns=list(_BIN_TYPES)).astype(_BIN_TYPES)
        frames = bins["end_frame"] - bins["start_frame"]
        unseen = Cover(self.gaps).within(segments_in(bins))
        observed = (frames - unseen).where(bins["recording"].isin(self.known))
        seconds = (bins["end_s"] - bins["start_s"]) * observed / frames
        return bins.assign(observed_frames=observed, observed_s=seconds)

    def _is_by_clock(self, length: str, size: Duration) -> bool:
        """Minutes of a session count from its start, whatever the clock said."""
        clocks = [
            replace(clock, start_s=float(clock.seconds(first)), frames=clock.frames - first)
            for name, clock in self.clocks.items()
            for first in [self.starts.get(name, 0)]
        ]
        undated = [name for name, one in zip(self.clocks, clocks, strict=True) if not one.is_dated]
        if undated and length in NAMED_BINS:
            raise UsageError(
                f"--bin {length} needs dates, which {listed(undated)} lack. Give a length such as "
                f"{NAMED_BINS[length]}, to count from the start."
            )
        if undated or size.in_frames:
            return False
        return size.amount >= 3600 or any(one.frames >= DAY_S * (one.fps or 0) for one in clocks)


def _uncovered(table: pd.DataFrame, name: str, end: int, frames: int) -> list[Segment]:
    """Gaps of so many `frames` in all, between a recording's events, whose places are unknown."""
    free = np.ones(end, bool)
    for _, start, stop, _ in segments_in(table[table["recording"] == name]):
        free[start:stop] = False
    return [Segment(name, *span) for span in runs_of(free & (free.cumsum() <= frames)).tolist()]


def summarise(groups: ResultSource, bin_length: str | None = None) -> pd.DataFrame:
    table = load_matches(groups)
    if "label" not in table:
        raise InputError(f"{name_of(groups)}: it has no label column. Run group on it first.")
    seen = Observation.of(table)
    if isinstance(groups, pd.DataFrame) and "score" in table and len(table) and not seen.known:
        raise InputError(
            "result: it does not say how long its recordings are, which shares and rates need. "
            "pandas drops that in merge and concat. Keep it with `merged.attrs = result.attrs`, "
            "merge the summary instead, or give the result's file."
        )
    note_unknown_lengths(seen, name_of(groups))
    return summary_of(table, seen, bin_length)


def note_unknown_lengths(seen: Observation, where: str) -> None:
    if unknown := [name for name in seen.clocks if name not in seen.known]:
        _log.warning(
            "%s does not say how long %s were observed, so they get no share and no rate. "
            "Give a .parquet result or a review.",
            *(where, listed(unknown)),
        )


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


def summary_of(
    table: pd.DataFrame, seen: Observation, bin_length: str | None, pools_days: bool = False
) -> pd.DataFrame:
    """A row for every recording, bin and label, zeros included.

    An occurrence counts in the bin where it starts, but its time goes to every bin that it spans.
    """
    cut, table = cut_by_top(table), occurrences(table)
    pieces, labels = seen.pieces(bin_length, pools_days), table["label"].unique()
    pieces["order"] = pd.factorize(pieces["recording"])[0]
    by_bin = pieces.groupby(["order", "bin"])
    bins = by_bin[["recording", "local_time", "start_s"]].first()
    bins = bins.join(by_bin[["observed_frames", "observed_s"]].sum(min_count=1))
    frames = table[["start_frame", "end_frame"]].to_numpy()
    seconds, numbers = np.empty(frames.shape), np.ones(len(frames), np.int64)
    pieces_of = pieces.groupby("recording").indices
    starts, in_bins = pieces[["start_frame", "bin"]].to_numpy().T
    for name, own in table.groupby("recording").indices.items():
        seconds[own] = seen.clocks[str(name)].seconds(frames[own])
        at = pieces_of[name]
        numbers[own] = in_bins[at][starts[at][1:].searchsorted(frames[own, 0], "right")]
    measured = [name for name in FREQUENCY_COLUMNS if name in table]
    rows = table[["recording", "label", *measured]].assign(
        bin=numbers,
        start_s=seconds[:, 0],
        length_s=np.diff(seconds)[:, 0],
    )
    keys = ["recording", "bin", "label"]
    every = bins.reset_index().merge(pd.DataFrame({"label": labels}), how="cross")
    summary = (
        rows.groupby(keys)
        .agg(
            count=("length_s", "size"),
            mean_s=("length_s", "mean"),
            median_s=("length_s", "median"),
            first_start_s=("start_s", "min"),
            **{name: (name, "median") for name in measured},
        )
        .reindex(pd.MultiIndex.from_frame(every[keys]))
        .fillna({"count": 0})
        .astype({"count": "int64"})
        .reset_index()
    )
    # Occurrences of a motif may overlap each other, and reach into gaps.
    rows_of, places, of_piece = by_label(segments_in(table)), segments_in(pieces), by_bin.ngroup()
    covers = [Cover(seen.gaps), *(Cover([*rows_of[label], *seen.gaps]) for label in labels)]

    def filled(axis: Callable[[str, Floats], Floats]) -> Floats:
        each = np.array([np.bincount(of_piece, one.measure(places, axis)) for one in covers])
        return np.asarray((each[1:] - each[0]).T.ravel().clip(0))

    summary.insert(4, "total_frames", np.rint(filled(lambda _, own: own)).astype(np.int64))
    total_s = filled(lambda name, own: seen.clocks[name].seconds(own.astype(np.int64)))
    summary.insert(5, "total_s", pd.Series(total_s.round(9)).where(every["start_s"].notna()))
    observed = every[["observed_frames", "observed_s"]].replace(0, np.nan)
    summary["share"] = summary["total_frames"] / observed["observed_frames"]
    summary["per_minute"] = summary["count"] * 60 / observed["observed_s"]
    summary["observed_s"] = every["observed_s"]
    summary["complete"] = pd.Series(~summary["recording"].isin(cut), dtype="boolean")
    if not stated_lengths(table):  # a text table does not say how it was searched
        summary.loc[:, "complete"] = pd.NA
    if bin_length:
        summary.insert(2, "bin_start_s", every["start_s"])
        if (every["local_time"] != "").any():
            summary["local_time"] = every["local_time"]
    else:
        del summary["bin"]
    if parts := sought_in(table):
        places_of = zip(summary["recording"], summary["label"], strict=True)
        summary = summary[[name in parts.get(label, (name,)) for name, label in places_of]]
        summary = summary.reset_index(drop=True)
    summary.attrs["cedtool"] = table.attrs["cedtool"] | {"kind": "summary"}
    return summary
