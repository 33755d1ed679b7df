"""Telling occurrences from chance clusters of the background.

The model's prior favours small occurrences, so in noise it finds many that are not there. Each is
therefore tested against the null that the background and the other occurrences made its counts.
The alternative is an occurrence as frequent, and with sizes as distributed, as the motif's others
(empirical Bayes). Weak motifs thus keep weak occurrences, and strong ones do not.
"""

import math

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.jit.kernels import kernel
from cedtool.motifs.corpus import CellCounts
from cedtool.motifs.occurrences import Occurrences, ranges
from cedtool.motifs.shapes import at_speeds

_SIZES = 1.5 ** np.arange(-4, 3)  # that an occurrence may have, over its motif's typical size
_UNUSUAL = 0.05  # prior occurrences of a motif at any size; it limits the false ones of such sizes
_EM_PASSES = 20


def are_real(
    found: Occurrences,
    tables: Floats,
    speeds: Floats,
    typical: Floats,
    cells: CellCounts,
    background: Floats,
    steps: float,
) -> Bools:
    """Whether each occurrence is more likely there than not.

    They start on the axis of `cells`, which has this many recorded `steps`. `background` is the
    Poisson mean of each cell.
    """
    shapes = at_speeds(tables, speeds)
    edges = found.start + np.array([[0], [shapes.shape[3]]])
    own, gap = ranges(*np.searchsorted(cells.missing, edges))
    at = found.motif[own], found.speed[own], cells.missing[gap] - found.start[own]
    visible = (1 - np.bincount(own, shapes.sum(axis=2)[at], len(found.size))).clip(1e-9)
    sizes = np.outer(typical[found.motif], _SIZES)
    log_ratios = -sizes * visible[:, None]
    whole = found._replace(size=found.size / visible)
    spans = np.searchsorted(cells.time, edges)
    _add_log_ratios(whole, shapes, cells, spans, background.copy(), sizes, log_ratios)

    best = log_ratios.max(axis=1, keepdims=True).clip(0)
    likelihood, null = np.exp(log_ratios - best), steps * len(speeds) * np.exp(-best)
    # The probability of each occurrence at each size. All begin at the typical one, and only those
    # that pass count: otherwise chance clusters would vouch for each other as small occurrences.
    chance = np.tile(np.isclose(_SIZES, 1).astype(np.float64), (len(sizes), 1))
    for _ in range(_EM_PASSES):
        counts = np.column_stack([np.bincount(found.motif, column) for column in chance.T])
        chance = likelihood * (counts[found.motif] - chance + _UNUSUAL / len(_SIZES))
        chance /= chance.sum(axis=1, keepdims=True) + null
        chance *= chance.sum(axis=1, keepdims=True) > 0.5
    return np.asarray(chance.any(axis=1))


@kernel(_nrt=False)
def _add_log_ratios(
    found: Occurrences,
    shapes: Floats,
    cells: CellCounts,
    spans: Ints,
    means: Floats,
    sizes: Floats,
    log_ratios: Floats,
) -> None:
    """The first pass adds all occurrences to `means`, and the second tries each at all `sizes`."""
    for is_second in range(2):
        for o in range(len(sizes)):
            for cell in range(spans[0, o], spans[1, o]):
                lag = cells.time[cell] - found.start[o]
                share = shapes[found.motif[o], found.speed[o], cells.word[cell], lag]
                if not is_second:
                    means[cell] += found.size[o] * share
                elif share > 0:
                    rise = share / (abs(means[cell] - found.size[o] * share) + 1e-12)
                    for x in range(sizes.shape[1]):
                        log_ratios[o, x] += cells.amount[cell] * math.log(1 + sizes[o, x] * rise)
