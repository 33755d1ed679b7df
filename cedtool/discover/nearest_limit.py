"""Where `--min-score` or `--threshold` allows no match: the nearest value that would."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

from cedtool.engine.problem import Criteria, Match, Outcome

_log = logging.getLogger(__name__)


def name_nearest_limit(wanted: Criteria, search: Callable[[Criteria], Sequence[Outcome]]) -> None:
    """After a search by `wanted` that found nothing. `search` does it again by other criteria."""

    def best(criteria: Criteria) -> list[Match]:
        return [match for outcome in search(criteria) for match in outcome.matches]

    unscored = replace(wanted, top=1, min_score=None)
    if wanted.min_score is not None and (matches := best(unscored)):
        score = _rounded(max(match.score for match in matches), ROUND_FLOOR)
        _log.warning("--min-score %g allows no match; %g would.", wanted.min_score, score)
    elif wanted.threshold is not None and (
        matches := best(replace(unscored, threshold=None, rewards_events=False))
    ):
        distance = _rounded(min(match.distance for match in matches), ROUND_CEILING)
        _log.warning("--threshold %g allows no match; %g would.", wanted.threshold, distance)


def _rounded(value: float, towards: str) -> float:
    """To three digits, on the side that lets the match in."""
    return float(Context(3, towards).create_decimal(value))
