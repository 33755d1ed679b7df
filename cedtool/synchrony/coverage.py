"""How much of the shared time is spent in synchrony, and who leads in it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.engine.objective import TOLERANCE
from cedtool.synchrony.band import Listing
from cedtool.synchrony.surroundings import Lag

CHANCE_SHARE = 0.05
_CLEAR_Z = 2.4  # six matches of six, the fewest that pass a sign test


class Shares(NamedTuple):
    """The share of the observed time in synchrony, the parts of it that each leads, and frames.

    `lead_z` is the difference of those parts, in standard errors if either led as often.
    """

    synchrony: float
    first_leads: float = np.nan
    second_leads: float = np.nan
    mean_lag: float = np.nan
    lead_z: float = 0.0

    def clear_lead(self, of_session: Lag | None) -> int:
        """1 if the first clearly leads, -1 if the second does, and otherwise 0.

        The leader has twice the other's share, over enough matches or in the whole session too.
        """
        less, more = sorted((self.first_leads, self.second_leads))
        sign = int(np.sign(self.lead_z)) * (more >= 2 * less)
        is_borne_out = of_session and min(sign * of_session.least, sign * of_session.most) > 0
        return sign if is_borne_out or abs(self.lead_z) > _CLEAR_Z else 0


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
        return Shares(0.0)
    lags = listing.lags[kept, second] - listing.lags[kept, first]
    leads, follows, mean_lag = (float(weights @ one / total) for one in (lags > 0, lags < 0, lags))
    lead_z = weights @ np.sign(lags) / np.linalg.norm(weights)
    return Shares(min(total, 1.0), leads, follows, mean_lag, float(lead_z))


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
