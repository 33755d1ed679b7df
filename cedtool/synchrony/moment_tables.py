"""What `discover sd` gives: its match table, and a summary of each pair."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cedtool.discover.match_table import match_table
from cedtool.engine.problem import Match, TrackSegment
from cedtool.synchrony.common_clock import Placed
from cedtool.synchrony.coupling import leader_of, or_none
from cedtool.synchrony.study import Moments

_log = logging.getLogger(__name__)

_MOST_NOTES = 24
_LAG_TYPES = {"lag_s": "float64", "lag_frames": "int64", "leader": "str"}
_TEST_TYPES = {"tested_score": "float64", "p_value": "float64", "effect_size": "float64"}
_SUMMARY_TYPES = {
    "first": "str",
    "second": "str",
    "shared_s": "float64",
    "synchrony_share": "float64",
    "chance_share": "float64",
    "share_p_value": "float64",
    "first_leads_share": "float64",
    "second_leads_share": "float64",
    "mean_lag_s": "float64",
    "mean_lag_frames": "float64",
    "leader": "str",
    "best_score": "float64",
    "best_p_value": "float64",
    "best_effect_size": "float64",
    "surrogates": "int64",
    "null": "str",
}


def moment_table(
    findings: Sequence[tuple[Sequence[Placed], Moments]], is_tested: bool
) -> pd.DataFrame:
    searches, rows = [], []
    for session, found in findings:
        matches, chance = found.outcome.matches, found.chance
        searches.append(
            ([_on_own_clocks(one, session) for one in matches], [one.own for one in session])
        )
        fps = session[0].even.clock.fps or np.nan
        for index, (lags, at) in enumerate(zip(found.lags, found.earliest, strict=True)):
            earliest = None if at is None else session[at].own.name
            leader = leader_of(earliest, chance.p_values[index] if chance else np.nan)
            tests = (chance.tested_scores, chance.p_values, chance.effect_sizes) if chance else ()
            rows += [(lag / fps, lag, leader, *(own[index] for own in tests)) for lag in lags]
    types = _LAG_TYPES | (_TEST_TYPES if is_tested else {})
    return match_table(searches).join(pd.DataFrame(rows, columns=list(types)).astype(types))


def _on_own_clocks(match: Match, session: Sequence[Placed]) -> Match:
    own = (TrackSegment(track, *session[track].own_span(*span)) for track, *span in match.segments)
    return replace(match, segments=tuple(own))


def facts_of(session: Sequence[Placed], found: Moments) -> dict[str, Any]:
    """The session's entry in the provenance, as JSON values."""
    chance, names = found.chance, [one.own.name for one in session]
    fps, pairs = min(one.even.clock.fps or np.nan for one in session), []
    for roles, shares in found.shares.items():
        first, second = (names[role] for role in roles)
        by_chance, p_value = (chance.shares if chance else {}).get(roles, (np.nan, np.nan))
        numbers = {
            "synchrony_share": shares.synchrony,
            "chance_share": by_chance,
            "share_p_value": p_value,
            "first_leads_share": shares.first_leads,
            "second_leads_share": shares.second_leads,
            "mean_lag_s": shares.mean_lag / fps,
            "mean_lag_frames": shares.mean_lag,
        }
        if chance and shares.synchrony > by_chance:
            p_value = chance.p_values.min(initial=p_value)  # a few clear moments are enough
        leader = leader_of({1: first, -1: second}.get(found.leads[roles]), p_value)
        pairs.append({"first": first, "second": second, **_plain(numbers), "leader": leader})
    best = found.outcome.matches[0] if found.outcome.matches else None
    numbers = {
        "shared_s": found.shared_frames / fps,
        "best_score": best.score if best else np.nan,
        "best_p_value": chance.p_values[0] if best and chance else np.nan,
        "best_effect_size": chance.effect_sizes[0] if best and chance else np.nan,
        "lowest_p_value": 1 / (1 + len(chance.best_scores)) if chance else np.nan,
        "synchrony_cutoff": chance.cutoff if chance else np.nan,
    }
    return {
        "recordings": names,
        "null": chance and chance.null,
        **_plain(numbers),
        "surrogate_scores": list(map(or_none, chance.best_scores)) if chance else [],
        "pairs": pairs,
    }


def _plain(numbers: Mapping[str, float]) -> dict[str, float | None]:
    return {name: or_none(value) for name, value in numbers.items()}


def summary_table(sessions: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """One row for each pair of recordings in each of the provenance's sessions."""
    rows = [
        {**session, **pair, "surrogates": len(session["surrogate_scores"])}
        for session in sessions
        for pair in session["pairs"]
    ]
    return pd.DataFrame(rows, columns=list(_SUMMARY_TYPES)).astype(_SUMMARY_TYPES)


def note(sessions: Sequence[Mapping[str, Any]]) -> None:
    """Say how much of the time each pair is in synchrony, and who leads."""
    pairs = [pair for session in sessions for pair in session["pairs"]]
    for pair in pairs[:_MOST_NOTES]:
        share = f"{pair['synchrony_share']:.0%} of the time"
        text = f"the matches cover {share}"
        if pair["chance_share"] is not None:
            chance = f"{pair['chance_share']:.0%} by chance, p = {pair['share_p_value']:.2g}"
            text = f"in synchrony {share} ({chance})"
        if pair["leader"]:
            leads = max(pair["first_leads_share"], pair["second_leads_share"])
            text += f"; {pair['leader']} leads in {leads:.0%} of that"
        _log.info("%s and %s: %s.", pair["first"], pair["second"], text)
    if len(pairs) > _MOST_NOTES:
        _log.info("%d more pairs: --summary FILE writes them all.", len(pairs) - _MOST_NOTES)
