"""A result laid out on one axis, a lane per recording: what every picture of it draws."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np
import pandas as pd

from cedtool.core.arrays import Floats, Ints
from cedtool.core.clock import EARLIEST_DATE_S, Clock, Offsets, local_texts
from cedtool.core.segments import Segment

_UNITS = {"d": 86400, "h": 3600, "min": 60, "s": 1}
SIGNIFICANCE = 0.05
_MOST_EMPTY = 3.0  # a shared axis may be this many times as long as the longest recording


class Lane(NamedTuple):
    """A recording from `start` to `end` on the axis. Its own clock reads `zero` at the axis' 0."""

    name: str
    start: float
    end: float
    zero: float
    offsets: Offsets = ()


@dataclass(frozen=True, eq=False)
class Timeline:
    """`bars` (the segments), `truth` and `gaps` have `lane`, `start`, `end`, `label` and `level`.

    Bars that overlap in a lane are on different levels. `bars` also has `match`, and `is_weak`
    for a match that is no better than chance. A query is the last bar, with match 0.
    """

    lanes: list[Lane]
    in_seconds: bool
    bars: pd.DataFrame
    truth: pd.DataFrame
    gaps: pd.DataFrame
    weakness: str
    """What a key says about the weak bars."""
    colours: dict[str, int]
    """The result's own labels in their order, each with the number of its colour."""

    @property
    def extent(self) -> tuple[float, float]:
        starts, ends = [lane.start for lane in self.lanes], [lane.end for lane in self.lanes]
        return min(starts, default=0.0), max(ends, default=1.0)

    @property
    def labels(self) -> list[str]:
        return list(self.colours)

    @property
    def is_dated(self) -> bool:
        return self.in_seconds and all(lane.zero > EARLIEST_DATE_S for lane in self.lanes)

    @property
    def origin(self) -> str:
        """What the axis counts from, unless that is 0 on every recording's own clock."""
        zeros = {lane.zero for lane in self.lanes}
        if zeros <= {0.0}:
            return ""
        if len(zeros) > 1:
            return "from the start of each recording"
        zero = zeros.pop()
        if self.is_dated and zero < 1e11:
            return (
                f"from {local_texts(Clock(0, offsets=self.lanes[0].offsets).local([zero]), 's')[0]}"
            )
        return f"from {zero:.10g} s"


def natural_key(label: str) -> str:
    """Sorts "motif 2" before "motif 10"."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), label)


def colour_numbers(matches: pd.DataFrame) -> dict[str, int]:
    """A review states them, from 1. Other labels get the free ones in the order of their names."""
    rows = matches.reindex(columns=["label", "colour"])
    rows = rows[rows["label"].notna() & (rows["label"] != "")].drop_duplicates("label")
    numbers = pd.to_numeric(rows["colour"], errors="coerce") // 1 - 1
    is_stated = numbers.between(0, np.inf, "left") & ~numbers.duplicated()
    colours = dict(zip(rows["label"][is_stated], map(int, numbers[is_stated]), strict=True))
    taken = set(colours.values())
    free = (number for number in count() if number not in taken)
    colours |= zip(sorted(rows["label"][~is_stated], key=natural_key), free, strict=False)
    return dict(sorted(colours.items(), key=lambda item: item[1]))


def with_query(matches: pd.DataFrame) -> pd.DataFrame:
    """Where each row lies, and after them the query of `discover vs`, as match 0."""
    rows = matches[["match", "recording", "start_frame", "end_frame"]].reset_index(drop=True)
    rows.attrs = {}  # pandas would copy the provenance into every group of them
    rows["label"] = matches["label"].fillna("").to_numpy() if "label" in matches else ""
    if query := matches.attrs.get("cedtool", {}).get("query"):
        place = [query[key] for key in ("recording", "start_frame", "end_frame")]
        rows.loc[len(rows)] = [0, *place, ""]
    return rows


def timeline_of(
    matches: pd.DataFrame,
    clocks: Mapping[str, Clock],
    truth: pd.DataFrame | None = None,
    gaps: Sequence[Segment] = (),
) -> Timeline:
    """The axis is in seconds if every recording has a rate, and otherwise in frames."""
    in_seconds = all(clock.fps for clock in clocks.values())
    if not in_seconds:
        clocks = {name: Clock(clock.frames, 1.0) for name, clock in clocks.items()}
    rows = with_query(matches)
    truth = rows.iloc[:0] if truth is None else truth
    last = pd.concat([rows, truth]).groupby("recording")["end_frame"].max()
    extents = np.array(
        [clock.seconds([0, max(clock.frames, last.get(name, 0))]) for name, clock in clocks.items()]
    ).reshape(-1, 2)
    lanes = [
        Lane(name, start - zero, end - zero, zero, clocks[name].offsets)
        for name, (start, end), zero in zip(
            clocks, extents.tolist(), _zeros(extents).tolist(), strict=True
        )
    ]
    bars = _placed(rows, lanes, clocks).assign(match=rows["match"].to_numpy())
    is_weak, weakness = _weak_rows(matches)
    bars["is_weak"] = bars["match"].isin(matches["match"][is_weak])
    true_bars = _placed(truth, lanes, clocks)
    gaps = [one for one in gaps if one.recording in clocks]
    missing = _placed(pd.DataFrame(gaps, columns=list(rows)[1:]), lanes, clocks)
    return Timeline(lanes, in_seconds, bars, true_bars, missing, weakness, colour_numbers(matches))


def _weak_rows(matches: pd.DataFrame) -> tuple[pd.Series, str]:
    tests = matches.reindex(columns=["p_value", "above_chance"])
    if "p_value" in matches:
        p_values = pd.to_numeric(tests["p_value"], errors="coerce")
        return p_values > SIGNIFICANCE, f"not significant (p > {SIGNIFICANCE})"
    return tests["above_chance"].isin([False]), "not above chance"


def _zeros(extents: Floats) -> Floats:
    """One clock for all lanes, unless that would leave most of the axis empty."""
    if not len(extents):
        return np.zeros(0)
    starts, ends = extents.T
    room = _MOST_EMPTY * (ends - starts).max()
    if ends.max() - min(starts.min(), 0) <= room:
        return np.zeros(len(starts))
    if ends.max() - starts.min() <= room:
        return np.full(len(starts), np.floor(starts.min()))
    return np.asarray(starts)


def _placed(rows: pd.DataFrame, lanes: list[Lane], clocks: Mapping[str, Clock]) -> pd.DataFrame:
    frames = rows[["start_frame", "end_frame"]].to_numpy(np.int64)
    spans = np.zeros(frames.shape)
    lane_of, level = np.zeros((2, len(rows)), np.int64)
    rows_of = rows.groupby("recording").indices
    for number, lane in enumerate(lanes):
        if (own := rows_of.get(lane.name)) is not None:
            spans[own] = clocks[lane.name].seconds(frames[own]) - lane.zero
            lane_of[own], level[own] = number, _levels(frames[own])
    placed = {"lane": lane_of, "start": spans[:, 0], "end": spans[:, 1], "level": level}
    return pd.DataFrame(placed | {"label": rows["label"].to_numpy()})


def _levels(frames: Ints, most: int = 5) -> Ints:
    """For each span in turn, the first level with room for it; the last level takes the rest."""
    edges, ranks = np.unique(frames, return_inverse=True)
    taken = np.zeros((most - 1, len(edges)), bool)
    levels = np.full(len(frames), most - 1)
    for row, (start, end) in enumerate(ranks.reshape(-1, 2).tolist()):
        for level, own in enumerate(taken):
            if not own[start:end].any():
                own[start:end], levels[row] = True, level
                break
    return levels


def ticks_of(timeline: Timeline, most: int) -> tuple[str, list[tuple[float, str]]]:
    """A unit that suits the axis, and up to about `most` round places on it, in that unit."""
    first, last = timeline.extent
    units = _UNITS if timeline.in_seconds else {"f": 1}
    unit, size = next(
        (one for one in units.items() if last - first >= 4 * one[1]), list(units.items())[-1]
    )
    least = (last - first) / size / most
    power = 10.0 ** math.floor(math.log10(least))
    step = power * next(factor for factor in (1, 2, 5, 10) if factor * power >= least)
    step = step if timeline.in_seconds else max(step, 1)
    steps = range(math.ceil(first / size / step), math.floor(last / size / step) + 1)
    return unit, [(at * step * size, f"{at * step:.12g}") for at in steps]
