"""The options that every search takes, and their checks."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from cedtool.api.word_options import WordOptions
from cedtool.core.errors import UsageError
from cedtool.core.options import one_of
from cedtool.core.read_options import PathName, ReadOptions
from cedtool.search.engine.measures import MEASURES
from cedtool.search.problem import Criteria

if TYPE_CHECKING:
    from cedtool.api.labels import LabelSource

DEFAULT_TOP = 10


class LimitOptions(TypedDict, total=False):
    """Which segments take part, and how much is spent. An absent key or None takes the default."""

    min_length: str | None
    max_length: str | None
    """A duration, or "none"."""
    top: int | str | None
    """The most matches (10), or "all"."""
    min_score: float | None
    step: str | None
    exclude: "LabelSource | None"
    """Intervals that no match may touch."""
    exclude_tier: Sequence[str] | None
    """Globs of the ELAN tiers of `exclude` that count."""
    time_limit: str | None
    max_memory: str | None
    """A size such as "2GB". By default half of what the machine allows."""
    jobs: int | None
    stats: PathName | None
    """A JSON file for the search's time, work and memory."""


class MeasureOptions(TypedDict, total=False):
    """How segments are compared."""

    objective: str | None
    """"event" (the default) or "distance"."""
    measure: str | None
    counts: bool
    threshold: float | None
    """The largest distance of a match."""
    one_to_one: bool


class DiscoverOptions(LimitOptions, MeasureOptions, WordOptions, ReadOptions, total=False):
    """The keywords of `discover_ced`, `discover_sd` and `discover_vs`."""


def criteria_of(options: Mapping[str, Any]) -> Criteria:
    measure = one_of(options.get("measure"), list(MEASURES), "--measure")
    counts = bool(options.get("counts"))
    has_rewards = measure != "xent" and not counts
    objective = options.get("objective") or ("event" if has_rewards else "distance")
    objective = one_of(objective, ("event", "distance"), "--objective")
    if objective == "event" and not has_rewards:
        raise UsageError(
            f"--objective event is not defined for {'--counts' if counts else '--measure xent'}. "
            "Give --objective distance."
        )
    criteria = Criteria(
        measure=measure,
        rewards_events=objective == "event",
        counts=counts,
        top=_top(options.get("top")),
        threshold=_finite(options.get("threshold"), "--threshold"),
        min_score=_finite(options.get("min_score"), "--min-score"),
        one_to_one=bool(options.get("one_to_one")),
    )
    can_be_negative = counts and measure in ("intersection", "xent")
    if (criteria.threshold or 0) < 0 and not can_be_negative:
        raise UsageError(f"--threshold: no {measure} distance is below 0. Give 0 or more.")
    return criteria


def _top(top: int | str | None) -> int | None:
    text = str(DEFAULT_TOP if top is None else top).strip().lower()
    if text == "all":
        return None
    if not text.isdecimal() or len(text) > 18 or int(text) < 1:
        raise UsageError(f"--top: {top} is not a number of matches. Give 1 or more, or all.")
    return int(text)


def _finite(value: float | None, option: str) -> float | None:
    if value is not None and not math.isfinite(value):
        raise UsageError(f"{option}: {value} is not a usable limit. Give a finite number.")
    return None if value is None else float(value)
