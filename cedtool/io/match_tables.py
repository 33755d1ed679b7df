"""Reading a match table back: a row per segment, in any format that we write."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.core.frequencies import FREQUENCY_COLUMNS
from cedtool.core.segments import Cover, Segment
from cedtool.io.label_choice import spelled_alike
from cedtool.io.provenance import Provenance, stored_clock
from cedtool.io.tables.intervals import IntervalTable, read_table

_NEEDED = ("recording", "start_frame", "end_frame")
_MEASURED = ("start_s", "end_s", "source_fps", "observed_frames", *FREQUENCY_COLUMNS)
PLACE_COLUMNS = (*_NEEDED, "label", *_MEASURED, "colour", "result_id")
"""Where and what a segment is. The other columns are the values of its match."""
_TEXT = ("recording", "label", "leader", "query", "review")
_NUMBERS = ("distance", "score", *_MEASURED)
_NUDGED = 0.01  # of a recording: what a reviewer's changes to boundaries may leave uncovered
_TRUTH = {"true": True, "false": False}
_LAYOUT = (
    "A result has the columns match, recording, start_frame and end_frame. "
    "Give what discover, motifs or group wrote."
)


def read_matches(path: Path) -> pd.DataFrame:
    table = read_table(path, lambda names: all(name in names for name in _NEEDED))
    if table is None:
        raise InputError(f"{path}: this is not a table of results. {_LAYOUT}")
    return matches_of(table, table.provenance)


def matches_of(table: IntervalTable, provenance: Provenance | None) -> pd.DataFrame:
    """The checked and typed table. With no `match` column, each row is a match of its own."""
    if not table.names:  # JSON Lines has no header, so a result with no match is an empty file
        table = IntervalTable(table.where, list(_NEEDED), [[] for _ in _NEEDED])
    if missing := [name for name in _NEEDED if name not in table.names]:
        raise InputError(f"{table.where}: it has no column {missing[0]}. {_LAYOUT}")
    columns: dict[str, Any] = {"match": np.arange(1, len(table) + 1)}
    for index, name in enumerate(table.names):
        if name and table.names.index(name) < index:
            raise InputError(f"{table.where}: two columns are called {name}. Delete one.")
        if name in ("match", "start_frame", "end_frame"):
            columns[name] = table.whole_numbers(index)
        elif name in _NUMBERS:
            columns[name] = table.numbers(index, whole=name == "observed_frames")
        elif name in _TEXT:
            cells = table.text(index)
            columns[name] = pd.Series(
                spelled_alike(cells) if name == "label" else cells, dtype="str"
            )
        elif name:
            columns[name] = _further_column(table, index)
    matches = pd.DataFrame(columns)
    for is_bad, cause in (
        (matches["recording"] == "", "the recording is empty"),
        (matches["end_frame"] <= matches["start_frame"], "end_frame is not after start_frame"),
    ):
        if is_bad.any():
            raise InputError(f"{table.place(int(is_bad.argmax()))}: {cause}. Correct that row.")
    if not _is_sound(provenance or {}):
        raise InputError(f"{table.where}: its cedtool metadata is damaged. Write it again.")
    observed = _observed_frames(matches, table.where)
    is_of_states = _is_of_states(matches, provenance or {}, observed)
    if "review" in matches:
        matches, untouched = _upheld(matches)
        observed = {name: frames for name, frames in observed.items() if name not in untouched}
    if observed:  # also of the recordings that keep no row
        matches.attrs["observed_frames"] = observed
    if is_of_states:
        matches.attrs["of_states"] = True
    matches.attrs["cedtool"] = provenance or {}
    return matches


def joined_states(matches: pd.DataFrame) -> pd.DataFrame:
    """States with one label that touch, as they do once kinds are merged, become their first row.

    Other rows stay as they are: repetitions touch too, and each counts.
    """
    if not matches.attrs.get("of_states") or "label" not in matches:
        return matches
    rows = matches.sort_values(["recording", "start_frame"])
    before = rows[["recording", "label", "end_frame"]].shift().to_numpy()
    is_first = (before != rows[["recording", "label", "start_frame"]].to_numpy()).any(axis=1)
    ends = rows.filter(["end_frame", "end_s"])[np.roll(is_first, -1)]
    joined: pd.DataFrame = rows[is_first].assign(**{name: ends[name].to_numpy() for name in ends})
    return joined.sort_index()


def _observed_frames(matches: pd.DataFrame, where: str) -> dict[str, int]:
    if "observed_frames" not in matches:
        return {}
    rows = matches[np.isfinite(matches["observed_frames"])]
    observed = {
        str(k): int(v) for k, v in rows.groupby("recording")["observed_frames"].max().items()
    }
    for name, frames in _covered(rows).items():
        if frames > 2 * observed[name]:  # a motif may reach into a gap, but not so far
            raise InputError(
                f"{where}: observed_frames of {name!r} is {observed[name]}, but its rows cover "
                f"{frames} frames. Write it as a plain whole number."
            )
    return observed


def _covered(matches: pd.DataFrame) -> Counter[str]:
    frames = Counter[str]()
    for run in Cover(map(Segment, *(matches[name].tolist() for name in _NEEDED))).runs:
        frames[run.recording] += run.length
    return frames


def _is_of_states(matches: pd.DataFrame, provenance: Provenance, observed: dict[str, int]) -> bool:
    """Whether a model gave every frame a kind. Text tables do not say, but leave no frame out."""
    if (search := provenance.get("search") or provenance).get("task") == "kinds":
        return bool(search.get("parameters", {}).get("every_frame"))
    is_modelled = "label" in matches and {"score", "review"} & set(matches)
    if matches.empty or not is_modelled or not matches["match"].is_unique:
        return False
    own = matches.assign(frames=matches["end_frame"] - matches["start_frame"]).groupby("recording")
    frames = own["frames"].sum()
    for entry in provenance.get("recordings", []):
        gaps = (provenance.get("unobserved") or {}).get(entry["name"], ())
        observed = observed | {entry["name"]: entry["frames"] - int(np.diff(gaps).sum())}
    whole = frames.index.to_series().map(observed).fillna(own["end_frame"].max())
    is_filled = (frames - whole).abs() <= whole * _NUDGED * ("review" in matches)
    return bool(is_filled.mean() >= 0.5 and (own["label"].nunique()[is_filled] > 1).any())


def _upheld(review: pd.DataFrame) -> tuple[pd.DataFrame, set[str]]:
    """A review's events: not those rejected nor, once some have names, those nobody touched.

    With them come the recordings that have only such untouched rows, and so were not coded.
    """
    verdicts = review["review"].str.strip().str.casefold()
    is_kept, is_untouched = ~verdicts.isin(("rejected", "empty")), np.zeros(len(review), bool)
    if "label" in review and (is_named := review["label"] != "")[is_kept].any():
        is_untouched = (~is_named & (verdicts == "unreviewed")).to_numpy()
    untouched = set(review["recording"]) - set(review["recording"][~is_untouched])
    return review[is_kept & ~is_untouched].reset_index(drop=True), untouched


def _further_column(table: IntervalTable, index: int) -> Any:
    if not isinstance(table.columns[index], list):
        return table.columns[index]
    cells = table.text(index)
    if all(cell.lower() in _TRUTH for cell in cells):
        return np.array([_TRUTH[cell.lower()] for cell in cells], dtype=bool)
    with suppress(InputError):
        if all(cell.removeprefix("-").isdigit() for cell in cells):
            return table.whole_numbers(index)
    with suppress(InputError):
        return table.numbers(index)
    return pd.Series(cells, dtype="str")


def _is_sound(provenance: Provenance) -> bool:
    """Whether the facts that readers of a result rely on have the right types."""
    try:
        query = provenance.get("query")
        if query and [type(query[name]) for name in _NEEDED] != [str, int, int]:
            return False
        for entry in provenance.get("recordings", []):
            stored_clock(entry)
        for spans in (provenance.get("unobserved") or {}).values():
            if not all(
                type(start) is type(end) is int and 0 <= start < end for start, end in spans
            ):
                return False
        return isinstance(provenance.get("parameters", {}), dict) and all(
            isinstance(entry["name"], str)
            and isinstance(entry["frames"], int)
            and (entry["fps"] is None or 0 < entry["fps"] < math.inf)
            and math.isfinite(entry["start_s"] or 0)
            and (not entry["origin"] or isinstance(entry["origin"]["path"], str))
            for entry in provenance.get("recordings", [])
        )
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        return False


def occurrence_table(
    rows: Sequence[tuple[str, int, int, str, float]], clocks: Mapping[str, Clock]
) -> pd.DataFrame:
    """A match table of (recording, start, end, label, score). Each label's first row is typical."""
    types = dict(
        zip((*_NEEDED, "label", "score"), ("str", "int64", "int64", "str", "float64"), strict=True)
    )
    table = pd.DataFrame(rows, columns=list(types)).astype(types)
    seconds = seconds_of(table, clocks)
    table.insert(0, "match", np.arange(1, len(table) + 1))
    table.insert(4, "start_s", seconds[:, 0])
    table.insert(5, "end_s", seconds[:, 1])
    table["typical"] = ~table["label"].duplicated()
    return with_source_rates(table, clocks)


def seconds_of(table: pd.DataFrame, clocks: Mapping[str, Clock]) -> np.ndarray:
    """The start and the end of each row."""
    frames, seconds = table[["start_frame", "end_frame"]].to_numpy(), np.empty((len(table), 2))
    for name, own in table.groupby("recording").indices.items():
        seconds[own] = clocks[str(name)].seconds(frames[own])
    return seconds


def with_source_rates(table: pd.DataFrame, clocks: Mapping[str, Clock]) -> pd.DataFrame:
    """`table` with `source_fps` if a recording was resampled; it is 0 for uneven frames.

    Text formats keep no provenance, and labels in frames cannot be placed without that rate.
    """
    rates = {name: clock.source.fps or 0.0 for name, clock in clocks.items() if clock.source}
    return table.assign(source_fps=table["recording"].map(rates).astype(float)) if rates else table
