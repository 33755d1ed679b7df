"""What a method of whole-session synchrony is given, and what it finds in one pair."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints

SIGNIFICANT = 0.05

Prepared = TypeVar("Prepared")


class Windows(NamedTuple):
    """In frames: their length, and the time from one start to the next."""

    length: int
    increment: int


@dataclass(frozen=True, eq=False)
class Profile:
    """The strength of a pair's coupling at each of `lags`: in each window, and over the session.

    `chance` holds the lower and upper edge of the band that 95% of the surrogates never leave.
    """

    lags: Ints
    starts: Ints
    in_windows: Floats
    overall: Floats
    chance: Floats


@dataclass(frozen=True, eq=False)
class Coupling:
    """`score` orders pairs of any length. Times are in frames; at a `lag` above 0 the first leads.

    `correlation` is that at `lag`, of the `signals` at the `time_scale` that show it best.
    """

    synchrony: float = np.nan
    score: float = np.nan
    chance: float = np.nan
    effect_size: float = np.nan
    p_value: float = np.nan
    lag: float = np.nan
    lag_is_clear: bool = False
    correlation: float = np.nan
    time_scale: float = np.nan
    signals: str | None = None
    profile: Profile | None = None


class Method(Protocol[Prepared]):
    """Both people are prepared over the same number of frames."""

    def prepared(self, values: Floats, columns: tuple[str, ...]) -> Prepared: ...

    def coupling(self, first: Prepared, second: Prepared, is_tested: bool) -> Coupling:
        """Only `synchrony` and `score`, unless it `is_tested`."""


def shared_columns(first: tuple[str, ...], second: tuple[str, ...]) -> list[tuple[int, int]]:
    """The positions of equal names. Two lone columns match whatever their names."""
    if len(first) == len(second) == 1:
        return [(0, 0)]
    places = {name: place for place, name in enumerate(second)}
    return [(place, places[name]) for place, name in enumerate(first) if name in places]


def leader_of(clearly_first: str | None, p_value: float) -> str | None:
    """The one rule for a leader: clearly first, in something that no test puts down to chance."""
    return None if p_value > SIGNIFICANT else clearly_first


def or_none(value: float) -> float | None:
    """For JSON, which has no NaN or infinity."""
    return float(value) if math.isfinite(value) else None


def p_value_of(is_as_good: Bools) -> float:
    """The share of results that are as good as the real one, which counts among them."""
    return (1 + int(is_as_good.sum())) / (1 + len(is_as_good)) if len(is_as_good) else np.nan


def effect_size_of(score: float, by_chance: Floats) -> float:
    """Standard deviations above the mean of the surrogates that have a score."""
    by_chance = by_chance[np.isfinite(by_chance)]
    if len(by_chance) < 2 or np.ptp(by_chance) <= 1e-9:
        return np.nan
    return float((score - by_chance.mean()) / by_chance.std(ddof=1))
