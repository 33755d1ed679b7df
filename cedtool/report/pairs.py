"""What `synchrony` wrote, read back to be shown, with the moments that `discover sd` found."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cedtool.core.errors import InputError, UsageError
from cedtool.io.provenance import Provenance
from cedtool.io.results import name_of
from cedtool.report.shown_results import Shown, kind_of, load_rows, result_path, table_in
from cedtool.report.timeline import SIGNIFICANCE
from cedtool.synchrony.pair_tables import TEXT_COLUMNS, study_verdict, verdict

_NUMBERS = (
    "synchrony chance lag_s lag_frames effect_size p_value partner_p_value correlation "
    "time_scale_s lowest_partner_p_value"
)


@dataclass(frozen=True, eq=False)
class Pairs:
    """Each of `rows` has the columns of a pair, and its `profile` if the result was Parquet."""

    rows: list[dict[str, Any]]
    provenance: Provenance
    matches: pd.DataFrame | None

    def moments(self, row: Mapping[str, Any], in_seconds: bool) -> pd.DataFrame:
        """The `start`, `end` and `lag` of the pair's matches, and whether each `is_weak`."""
        if self.matches is None:
            return pd.DataFrame(columns=["start", "end", "lag", "is_weak"])
        first, second = (
            self.matches[self.matches["recording"] == row[role]].set_index("match")
            for role in ("first", "second")
        )
        first, second = first.align(second, join="inner", axis=0)
        unit, lag = ("s", "lag_s") if in_seconds else ("frame", "lag_frames")
        spans = {edge: first[f"{edge}_{unit}"] for edge in ("start", "end")}
        is_weak = first["p_value"] > SIGNIFICANCE if "p_value" in first else False
        return pd.DataFrame(spans).assign(lag=second[lag] - first[lag], is_weak=is_weak)


def load_pairs(result: Shown, moments: Shown | None) -> Pairs | None:
    """None for any other kind of result."""
    if kind_of(result) != "synchrony":
        if moments is not None:
            raise UsageError(
                "--moments goes with a result of synchrony. Give that, and the matches of "
                "discover sd with --moments."
            )
        return None
    assert not isinstance(result, Mapping)
    table = table_in(result, "synchrony")
    if table is None or not {"first", "second"} <= set(table.names):
        raise InputError(
            f"{name_of(result)}: it lacks the columns first and second. Run synchrony again."
        )
    known = [*TEXT_COLUMNS, *_NUMBERS.split()]
    columns = {
        name: table.text(at) if name in TEXT_COLUMNS else table.numbers(at)
        for at, name in enumerate(table.names)
        if name in known
    }
    frame = pd.DataFrame(columns).reindex(columns=known).replace("", float("nan"))
    provenance = table.provenance or {}
    profiles = {
        (one["first"], one["second"]): one for one in provenance.get("pairs", []) if "cells" in one
    }
    rows = [
        {str(name): value for name, value in row.items()}
        | {"profile": profiles.get((row["first"], row["second"]))}
        for row in frame.to_dict("records")
    ]
    matches = None if moments is None else load_rows(moments)[0]
    if moments is not None and matches is not None:
        is_of_others = len(matches) and not matches["recording"].isin(frame["first"]).any()
        if is_of_others or not {"lag_s", "lag_frames"} <= set(matches):
            raise InputError(
                f"{result_path(moments) or 'moments'} holds no moments of the pairs in "
                f"{name_of(result)}. Give what discover sd found in the same recordings."
            )
    return Pairs(rows, provenance, matches)


def sessions_of(matches: pd.DataFrame) -> list[dict[str, Any]]:
    """Those of `discover sd`. A text table does not list them, but its matches join them."""
    if not {"lag_s", "lag_frames"} & set(matches):
        return []
    names = matches[["match", "recording"]].groupby("match")["recording"].agg(tuple).unique()
    return matches.attrs["cedtool"].get("sessions") or [{"recordings": own} for own in names]


def sessions_contents(matches: pd.DataFrame, pairs: Pairs | None) -> list[dict[str, Any]]:
    """What assets/synchrony.js shows. A pair has one leader: that of `synchrony`, if it is here.

    Results without `lowest_p_value` named whoever led more often, however narrowly.
    """
    return [
        session | {"names_leader": not pairs and "lowest_p_value" in session}
        for session in sessions_of(matches)
    ]


def pairs_contents(pairs: Pairs) -> dict[str, Any]:
    """What assets/synchrony.js shows."""
    verdicts = []
    for study in pairs.provenance.get("studies", []):
        # A pair meets the partners of both its people in the other sessions.
        lowest = 1 / (1 + 2 * study["false_pairs"] / study["true_pairs"])
        verdicts.append(study_verdict({"lowest_partner_p_value": lowest} | study))
    rows = [row | {"profile": bool(row["profile"]), "verdict": verdict(row)} for row in pairs.rows]
    return {"verdicts": verdicts, "rows": rows}
