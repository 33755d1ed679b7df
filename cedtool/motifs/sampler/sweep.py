"""The collapsed Gibbs sampler. Every sweep leaves the exact posterior unchanged."""

from itertools import pairwise

import numpy as np

from cedtool.core.effort import Effort
from cedtool.motifs.sampler.observations import Observations
from cedtool.motifs.sampler.prior import Prior
from cedtool.motifs.sampler.relabelling import relabel
from cedtool.motifs.sampler.seating import begin_reseating, reseat
from cedtool.motifs.sampler.workspace import SamplerScratch

# A kernel returns after this much work, some tens of milliseconds, so that Ctrl-C is heard.
_OBSERVATIONS_PER_CALL, _PRODUCTS_PER_CALL = 2**19, 2**27


def sweep(data: Observations, prior: Prior, work: SamplerScratch, effort: Effort) -> None:
    """Redraw all seats, then all occurrences, then each motif's alignment."""
    begin_reseating(work)
    cuts = np.searchsorted(data.first, range(0, len(data.word), _OBSERVATIONS_PER_CALL))
    for first, stop in pairwise([*cuts.tolist(), len(data.time)]):
        effort.is_late()  # raises once the fit is cancelled
        reseat(data, prior, work, first, stop)
    first = 0
    while first := relabel(data, prior, work, first, _PRODUCTS_PER_CALL):
        effort.is_late()
