"""How well a state's occurrences explain the data, whichever of them each observation joins.

The joint probability charges for every doubtful seat, so in heavy noise it prefers no motifs to
the true ones. Adding the entropy of the seats approximates the sum over all seatings.
"""

import numpy as np

from cedtool.motifs.sampler.corpus import Observations
from cedtool.motifs.sampler.prior import Prior
from cedtool.motifs.sampler.rates import Rates, seat_entropy
from cedtool.motifs.sampler.shapes import normalised
from cedtool.motifs.sampler.state import Tally, log_joint


def log_evidence(data: Observations, prior: Prior, counted: Tally) -> float:
    """Higher is better; only differences on the same observations have meaning."""
    tables = normalised(counted.tables + prior.eta)
    words = (counted.background_words + 1) / (counted.background_words + 1).sum()
    noise = prior.background * counted.in_background / data.lengths
    rates = Rates(counted.state, counted.size.astype(np.float64), tables, words, noise)
    return log_joint(data, prior, counted) + seat_entropy(data, prior, rates)
