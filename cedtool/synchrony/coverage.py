"""How much of the shared time is spent in synchrony, and who leads in it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.engine.objective import TOLERANCE
from cedtool.synchrony.band import Listing

CHANCE_SHARE = 0.05


class Shares(NamedTuple):
    """The share of the observed time in synchrony, the parts of it that each leads, and frames."""

    synchrony: float
    first_leads: float
    second_leads: float
    mean_lag: float


def chance_cutoff(listings: Sequence[Listing], observed: Bools) -> float:
    """The score down to which the median search must go to cover `CHANCE_SHARE` of the time."""
    levels = []
    for one in listings:
        covered = _newly_covered(one.spans, observed).mean(axis=1).cumsum()
        enough = np.flatnonzero(covered >= CHANCE_SHARE)
        levels.append(one.scores[enough[0]] if len(enough) else one.floor)
    return float(np.sort(levels)[len(levels) // 2])


def pair_shares(
    listing: Listing, cutoff: float, observed: Bools, first: int, second: int
) -> Shares:
    """What the matches that score at least `cutoff` say of two of their tracks."""
    kept = listing.scores >= cutoff - TOLERANCE
    weights = _newly_covered(listing.spans[kept], observed)[:, [first, second]].mean(axis=1)
    if not (total := float(weights.sum())):
        return Shares(0.0, np.nan, np.nan, np.nan)
    lags = listing.lags[kept, second] - listing.lags[kept, first]
    return Shares(
        min(total, 1.0), *(float(weights @ one / total) for one in (lags > 0, lags < 0, lags))
    )


def _newly_covered(spans: Ints, observed: Bools) -> Floats:
    """Matches x tracks: the share of the `observed` time that each segment adds to better ones."""
    frames = len(observed)
    is_free = np.ones((spans.shape[1], frames), bool)
    added = np.zeros(spans.shape[:2])
    for match, own in enumerate(spans.clip(0, frames).tolist()):
        for track, (start, end) in enumerate(own):
            added[match, track] = np.count_nonzero(is_free[track, start:end])
            is_free[track, start:end] = False
    return added / max(int(observed.sum()), 1)
