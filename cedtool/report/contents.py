"""A result as the plain values that the page reads (see assets/data.js)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cedtool.core.arrays import Floats, Ints
from cedtool.core.clock import Clock
from cedtool.group.summary import Observation
from cedtool.io.match_tables import PLACE_COLUMNS
from cedtool.io.results import stated_lengths
from cedtool.report.colours import COLOURS
from cedtool.report.review import review_contents, saved_facts
from cedtool.report.samples import knots_of
from cedtool.report.skeletons import Skeleton
from cedtool.report.timeline import Timeline, with_query
from cedtool.report.views import View, own_frames

EXAMPLES = 24  # of each kind, which get room in the page before its other rows
_WELL_TRACKED = 0.9  # of what the best tenth of a kind's rows reach


def contents_of(matches: pd.DataFrame, timeline: Timeline, seen: Observation) -> dict[str, Any]:
    rows, lengths, saved = with_query(matches), stated_lengths(matches), saved_facts(matches, seen)
    edges, rows_of = (
        rows[["start_frame", "end_frame"]].to_numpy(),
        rows.groupby("recording").indices,
    )
    lanes = [
        lane._asdict()
        | {"fps": clock.fps, "frames": lengths.get(name), **saved[name]}
        | {
            "clock": clock.fps
            and knots_of(clock.seconds, np.append(edges[rows_of.get(name, [])], clock.frames))
        }
        for lane, (name, clock) in zip(timeline.lanes, seen.clocks.items(), strict=True)
    ]
    bars = _spans(timeline.bars) | {
        name: rows[name].tolist() for name in ("match", "start_frame", "end_frame")
    }
    return {
        "palette": COLOURS,
        "in_seconds": timeline.in_seconds,
        "is_dated": timeline.is_dated,
        "origin": timeline.origin,
        "lanes": lanes,
        "has_query": len(rows) > len(matches),
        "is_ethogram": bool(matches.attrs.get("of_states")),
        "review": review_contents(matches),
        "bars": bars,
        "weak": timeline.bars["match"][timeline.bars["is_weak"]].unique().tolist(),
        "weakness": timeline.weakness,
        "truth": _spans(timeline.truth),
        "gaps": _spans(timeline.gaps),
        "columns": [
            {"name": str(name), "values": _cells(matches[name])}
            for name in matches
            if name not in ("match", "review", *PLACE_COLUMNS) and matches[name].notna().any()
        ],
    }


def examples_of(
    matches: pd.DataFrame,
    labels: list[str],
    clocks: Mapping[str, Clock],
    views: Mapping[str, Sequence[View]],
) -> dict[str, list[int]]:
    """For each label, rows that do not overlap: the well tracked first, and of those the best."""
    if not labels:
        return {}
    ordered = matches.reset_index(drop=True).assign(tracked=_tracked_shares(matches, clocks, views))
    enough = _WELL_TRACKED * ordered.groupby("label")["tracked"].transform("quantile", 0.9)
    ordered["tracked"] = np.minimum(ordered["tracked"], enough)
    keys = [key for key in ("tracked", "typical", "score", "observations") if key in ordered]
    ordered = ordered.sort_values(keys, ascending=False, kind="stable")
    examples: dict[str, list[int]] = {label: [] for label in labels}
    taken: dict[str, list[tuple[str, int, int]]] = {label: [] for label in labels}
    places = ordered[["label", "recording", "start_frame", "end_frame"]]
    for row, label, name, start, end in places.itertuples(name=None):
        if label in examples and len(examples[label]) < EXAMPLES:
            shared = (min(end, b) - max(start, a) for other, a, b in taken[label] if other == name)
            if all(2 * frames < end - start for frames in shared):
                examples[label].append(row)
                taken[label].append((name, start, end))
    return examples


def _tracked_shares(
    matches: pd.DataFrame, clocks: Mapping[str, Clock], views: Mapping[str, Sequence[View]]
) -> Floats:
    """The share of each row's points that were tracked well."""
    frames, shares = matches[["start_frame", "end_frame"]].to_numpy(), np.ones(len(matches))
    for name, rows in matches.groupby("recording").indices.items():
        for view in (one for one in views.get(str(name), ()) if isinstance(one, Skeleton)):
            spans = own_frames(view, clocks[str(name)], frames[rows])
            before = np.append(0, view.is_sure.mean(axis=1, dtype=np.float64).cumsum())
            shares[rows] = np.diff(before[spans])[:, 0] / np.diff(spans)[:, 0].clip(1)
    return shares


def ranks_of(rows: pd.DataFrame, examples: Mapping[str, list[int]]) -> Ints:
    """The order in which rows get room for playback, from 0; those of one match are equal.

    The examples of every label come first, and the best of every pair before any second best.
    """
    names = defaultdict(list)
    for number, name in zip(rows["match"].tolist(), rows["recording"].tolist(), strict=True):
        names[number].append(name)
    recordings = pd.Series(list(map(tuple, names.values())), list(names), object)
    is_joint = recordings.map(len) > 1
    order = pd.DataFrame(
        {
            "is_query": -(recordings.index == 0).astype(int),
            "example": EXAMPLES,
            "place": recordings.groupby(recordings).cumcount() * is_joint,
        },
        index=recordings.index,
    )
    for own in examples.values():
        order.loc[rows["match"].to_numpy()[own], "example"] = np.arange(len(own))
    numbers = order.sort_values(list(order.columns), kind="stable").index
    ranks = np.asarray(numbers.get_indexer(pd.Index(rows["match"])), np.int64)
    return (ranks - (0 in numbers)).clip(0)  # a query shares the rank of its best match


def _spans(table: pd.DataFrame) -> dict[str, Any]:
    codes, labels = pd.factorize(table["label"])
    return {
        "lane": table["lane"].tolist(),
        "level": table["level"].tolist(),
        "start": table["start"].round(5).tolist(),
        "end": table["end"].round(5).tolist(),
        "label": codes.tolist(),
        "labels": labels.tolist(),
    }


def _cells(column: pd.Series) -> list[Any]:
    if column.dtype.kind == "f":
        return [float(f"{cell:.10g}") for cell in column.to_numpy(np.float64, na_value=np.nan)]
    cells = column.astype(object).where(column.notna(), None).tolist()
    return [cell if isinstance(cell, int | float | None) else str(cell) for cell in cells]
