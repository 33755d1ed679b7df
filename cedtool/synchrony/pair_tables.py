"""What `synchrony` gives: its tables, its notes, and the pictures that its provenance keeps."""

import base64
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from cedtool.core.arrays import Floats
from cedtool.core.durations import describe_seconds
from cedtool.synchrony.common_clock import Placed
from cedtool.synchrony.coupling import SIGNIFICANT, Coupling, Windows, leader_of, or_none
from cedtool.synchrony.partners import StudyTest
from cedtool.synchrony.sessions import roles_of

_log = logging.getLogger(__name__)

TEXT_COLUMNS = ("session", "first", "second", "leader", "signals")

_MOST_NOTES = 4
_MOST_WINDOWS, _MOST_LAGS = 240, 101  # in a stored picture
_LEVELS, _MISSING = 127, -128  # of its bytes
_STUDY_COLUMNS = (
    "first second true_pairs false_pairs synchrony false_synchrony auc effect_size p_value"
)


@dataclass(frozen=True, eq=False)
class Pair:
    """`time` is what both cover, in frames of their session's common clock."""

    session: str
    first: Placed
    second: Placed
    time: range
    coupling: Coupling = field(default_factory=Coupling)
    partner_p_value: float = np.nan
    lowest_partner_p_value: float = np.nan

    @property
    def fps(self) -> float | None:
        return self.first.even.clock.fps

    @property
    def names(self) -> dict[str, str]:
        first, second = self.first.own.name, self.second.own.name
        return {"session": self.session, "first": first, "second": second}

    def seconds(self, frames: Any) -> Any:
        """The time of frames of the shared time, on the first recording's own clock."""
        return self.first.zero_s + (self.time.start + frames) / (self.fps or np.nan)

    def row(self) -> dict[str, Any]:
        found, fps = self.coupling, self.fps or np.nan
        earlier = self.names["first" if found.lag > 0 else "second"]
        return self.names | {
            "synchrony": found.synchrony,
            "chance": found.chance,
            "lag_s": found.lag / fps,
            "lag_frames": float(found.lag),
            "leader": leader_of(earlier if found.lag_is_clear else None, found.p_value),
            "effect_size": found.effect_size,
            "p_value": found.p_value,
            "partner_p_value": self.partner_p_value,
            "correlation": found.correlation,
            "time_scale_s": found.time_scale / fps,
            "signals": found.signals,
            "shared_s": len(self.time) / fps,
            "lowest_partner_p_value": self.lowest_partner_p_value,
        }


def pair_table(pairs: Sequence[Pair]) -> pd.DataFrame:
    rows = [pair.row() for pair in pairs]
    columns: dict[str, Any] = {name: [row[name] for row in rows] for name in rows[0]}
    return pd.DataFrame(columns | {name: pd.array(columns[name], "str") for name in TEXT_COLUMNS})


def profile_table(pairs: Sequence[Pair], windows: Windows) -> pd.DataFrame:
    """One row for each pair, window and lag."""
    tables = []
    for pair in pairs:
        profile, empty = pair.coupling.profile, np.empty(0, int)
        starts, lags = (profile.starts, profile.lags) if profile else (empty, empty)
        starts, lags = starts.repeat(len(lags)), np.tile(lags, len(starts))
        columns = {
            "window": starts // windows.increment + 1,
            "time_s": pair.seconds(starts + windows.length / 2),
            "lag_s": lags / (pair.fps or np.nan),
            "lag_frames": lags,
            "strength": profile.in_windows.ravel() if profile else np.empty(0),
        }
        tables.append(pd.DataFrame(pair.names | columns))
    return pd.concat(tables, ignore_index=True)


def profile_entry(pair: Pair, windows: Windows) -> dict[str, Any]:
    """A pair's profile as JSON values, small enough for the provenance of a large study.

    Times are in seconds, or with no rate in frames. `picture` gives its cells back.
    """
    if not (profile := pair.coupling.profile):
        return dict(pair.names)
    rate, middle = pair.fps or 1.0, len(profile.lags) // 2
    every = -(-len(profile.lags) // _MOST_LAGS)
    lags = slice(middle % every, None, every)
    firsts = np.arange(0, len(profile.starts), -(-len(profile.starts) // _MOST_WINDOWS))
    cells = profile.in_windows[:, lags]
    with np.errstate(invalid="ignore"):
        cells = np.add.reduceat(np.nan_to_num(cells), firsts) / np.add.reduceat(
            ~np.isnan(cells), firsts, dtype=int
        )
    largest = float(np.nan_to_num(np.abs(cells)).max()) or 1.0
    levels = np.nan_to_num(np.rint(cells / largest * _LEVELS), nan=_MISSING).astype(np.int8)
    margin = (windows.length - windows.increment) / 2
    edges = np.append(profile.starts[firsts], profile.starts[-1] + windows.increment) + margin
    return pair.names | {
        "in_seconds": bool(pair.fps),
        "edges": _plain(pair.seconds(edges) if pair.fps else pair.time.start + edges),
        "lags": _plain(profile.lags[lags] / rate),
        "overall": _plain(profile.overall[lags]),
        "chance": [_plain(edge[lags]) for edge in profile.chance],
        "largest": largest,
        "cells": base64.b64encode(levels.tobytes()).decode(),
    }


def picture(entry: Mapping[str, Any]) -> Floats:
    """The strength in each window and at each lag of a `profile_entry`."""
    levels = np.frombuffer(base64.b64decode(entry["cells"]), np.int8)
    cells = np.where(levels == _MISSING, np.nan, levels * (entry["largest"] / _LEVELS))
    return cells.reshape(len(entry["edges"]) - 1, len(entry["lags"]))


def study_entry(true: Sequence[Pair], false: Sequence[Coupling], test: StudyTest) -> dict[str, Any]:
    false = [one for one in false if not np.isnan(one.score)]
    first, second = roles_of([[pair.first.own, pair.second.own] for pair in true])
    numbers = {
        "synchrony": np.mean([pair.coupling.synchrony for pair in true]),
        "false_synchrony": np.mean([one.synchrony for one in false] or np.nan),
        **test._asdict(),
        "lowest_partner_p_value": min(pair.lowest_partner_p_value for pair in true),
    }
    return {
        "first": first,
        "second": second,
        "true_pairs": len(true),
        "false_pairs": len(false),
        **{name: or_none(value) for name, value in numbers.items()},
        "true_scores": _plain([pair.coupling.score for pair in true]),
        "false_scores": _plain([one.score for one in false]),
    }


def study_table(studies: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(list(studies), columns=_STUDY_COLUMNS.split())


def _plain(values: Any) -> list[float | None]:
    return list(map(or_none, np.round(values, 4).tolist()))


def verdict(row: Mapping[str, Any]) -> str:
    """A row of the pair table in words."""
    who = f"{row['first']} and {row['second']}"
    if pd.isna(row["synchrony"]):
        return f"{who} could not be measured."
    if pd.isna(row["p_value"]):
        text = f"{who} were not tested against chance."
    elif row["p_value"] > SIGNIFICANT:
        return f"{who} did not move together more than chance (p = {row['p_value']:.2g})."
    else:
        has_sign = "component" not in str(row["signals"])  # that of a component is arbitrary
        how = "in opposite ways" if has_sign and row["correlation"] < 0 else "together"
        text = f"{who} moved {how} more than chance (p = {row['p_value']:.2g})."
    if pd.isna(row["leader"]):
        return f"{text} Neither clearly led."
    lag = (
        f"{abs(row['lag_frames']):g} frames"
        if pd.isna(row["lag_s"])
        else describe_seconds(abs(row["lag_s"]))
    )
    return f"{text} {row['leader']} led by {lag}."


def study_verdict(study: Mapping[str, Any]) -> str:
    """A `study_entry` in words."""
    who = f"the {study['true_pairs']} true pairs of {study['first']} and {study['second']}"
    if study["auc"] is None:
        return f"No false pair could be measured for {who}."
    how = "were" if study["p_value"] <= SIGNIFICANT else "were not clearly"
    text = (
        f"Over the study, {who} {how} more in synchrony than {study['false_pairs']} false pairs "
        f"(p = {study['p_value']:.2g}). A true pair scored above a false one in "
        f"{study['auc']:.0%} of the comparisons."
    )
    if (lowest := study.get("lowest_partner_p_value") or 0) > SIGNIFICANT:
        text += f" With so few sessions, no single pair's partner p can be below {lowest:.3g}."
    is_too_small = study["true_pairs"] < 4
    return f"{text} Fewer than 4 sessions cannot reach p = 0.05." if is_too_small else text


def note(pairs: Sequence[Pair], studies: Sequence[Mapping[str, Any]]) -> None:
    if len(pairs) <= _MOST_NOTES:
        for pair in pairs:
            _log.info("%s", verdict(pair.row()))
    elif tested := [one for pair in pairs if not np.isnan(one := pair.coupling.p_value)]:
        passed = sum(one <= SIGNIFICANT for one in tested)
        _log.info("%d of %d pairs are above chance at p <= %g.", passed, len(tested), SIGNIFICANT)
    for study in studies[:_MOST_NOTES]:
        _log.info("%s", study_verdict(study))
    if len(studies) > _MOST_NOTES:
        _log.info(
            "%d more pairs of roles: --summary FILE writes them all.", len(studies) - _MOST_NOTES
        )
