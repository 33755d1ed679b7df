"""What the search minimises:

    cost = offset + sum over pairs of d(p_i, p_j) - sum over segments of (w(L_i) merit(p_i) + r_i)

with `d` convex, `merit` a convex sum over bins, `w(L) = weight (L / unit_length)^power`, and `r` a
reward for the frame at which a segment starts.
"""

from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.engine.compiling import inlined
from cedtool.engine.lanes import Lanes, log, maximum
from cedtool.engine.measures import LOG_FLOOR, MEASURES, bin_distances
from cedtool.jit.kernels import by_reference

NO_MERIT, DISTINCTNESS, NEGATIVE_ENTROPY, LINEAR = np.arange(4)

EVENT_WEIGHT = 0.6
EVENT_POWER = 0.3

TOLERANCE = 1e-9


@by_reference
class Objective(NamedTuple):
    family: np.int64
    scale: float
    on_sphere: bool
    normalised: bool
    reference: Floats  # the background for DISTINCTNESS, the bins' weights for LINEAR
    merit: np.int64 = NO_MERIT
    weight: float = 0.0
    power: float = 0.0  # 0 or more
    unit_length: float = 1.0
    offset: float = 0.0
    start_rewards: Floats = np.empty(0)  # for each row, or for none

    @property
    def cost_is_distance(self) -> bool:
        return bool(self.merit != DISTINCTNESS and not len(self.start_rewards))


def distance_objective(measure: str, counts: bool, bins: int, segments: int) -> Objective:
    """The published objective: the measure, summed over the pairs of `segments` segments."""
    family, scale, on_sphere = MEASURES[measure]
    plain = Objective(family, scale, on_sphere, on_sphere or not counts, np.full(bins, 0.5))
    partners = segments - 1.0
    if measure == "xent":  # kl plus both entropies
        return plain._replace(merit=NEGATIVE_ENTROPY, weight=partners)
    if measure == "intersection" and counts:  # min(p, q) = (p + q - |p - q|) / 2
        return plain._replace(merit=LINEAR, weight=partners, offset=segments * partners / 2)
    return plain


def event_objective(measure: str, background: Floats, min_length: int, segments: int) -> Objective:
    """The measure, less a reward for long segments that are unlike the `background` counts."""
    plain = distance_objective(measure, False, len(background), segments)
    return plain._replace(
        reference=background / (np.linalg.norm(background, 2 if plain.on_sphere else 1) or 1.0),
        merit=DISTINCTNESS,
        weight=EVENT_WEIGHT * (segments - 1),
        power=EVENT_POWER,
        unit_length=float(min_length),
    )


@inlined
def length_weight(objective: Objective, frames: float) -> float:
    return float(objective.weight * (frames / objective.unit_length) ** objective.power)


@inlined
def bin_merits(objective: Objective, p: Lanes, reference: Lanes) -> Lanes:
    """Each bin's term of the merit."""
    if objective.merit == DISTINCTNESS:
        return objective.scale * bin_distances(objective.family, p, reference)
    if objective.merit == NEGATIVE_ENTROPY:
        return p * log(maximum(p, LOG_FLOOR))
    return p * reference


@inlined
def ticks_of(cost: float) -> float:
    """A cost in whole multiples of the tolerance. Comparing these makes ties transitive."""
    return float(np.rint(cost * (1 / TOLERANCE)))
