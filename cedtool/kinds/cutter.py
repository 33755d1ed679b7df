"""Cutting any series into events as a chosen proposal did, helped by its kinds' shapes."""

from dataclasses import dataclass

import numpy as np

from cedtool.core.arrays import Floats32, Ints
from cedtool.kinds import cuts
from cedtool.kinds.likeness import Descriptions
from cedtool.kinds.proposal import Proposal
from cedtool.kinds.readings import BURSTS, CYCLES, MOTIFS, READINGS, REGIMES
from cedtool.kinds.recurrence import Known, recurrence
from cedtool.kinds.rest import Rest
from cedtool.kinds.step_texture import Texture
from cedtool.kinds.steps import Lengths, Steps


@dataclass(frozen=True, eq=False)
class Cutter:
    """`known` holds the mean shape of each kind, or for cycles their templates."""

    reading: str
    lengths: Lengths
    rest: Rest
    texture: Texture
    usual_length: float
    usual_recurrence: float
    known: Known

    @classmethod
    def of(cls, proposal: Proposal) -> "Cutter":
        reading, scale = proposal.reading, proposal.scale
        if reading is CYCLES:
            known = Known(proposal.templates, np.ones(len(proposal.templates)))
        else:
            each = Known.of(scale.steps, proposal.segments)
            members = np.unique(proposal.groups[proposal.recurs])[:, None] == proposal.groups
            shares = members / members.sum(axis=1, keepdims=True)
            known = Known((shares @ each.shapes).astype(np.float32), shares @ each.lengths)
        return cls(
            reading.name,
            scale.steps.limits,
            scale.rest,
            scale.texture,
            proposal.usual_length,
            scale.usual_recurrence if reading is MOTIFS else 0.0,
            known,
        )

    def segments(self, steps: Steps, points: Floats32) -> Ints:
        """For any reading but cycles. `points` are the texture's."""
        reading = READINGS[self.reading]
        if reading is REGIMES:
            return steps.best(cuts.regimes(steps, points))
        matches = recurrence(steps, self.known)
        if reading is MOTIFS:
            return steps.best(cuts.motifs(steps, matches, self.usual_recurrence))
        activity = self.rest.activity(steps)
        if reading is BURSTS:
            return steps.best(cuts.bursts(steps, activity) + cuts.known_bursts(steps, matches))
        worth = cuts.passages(steps, activity, matches)
        return steps.best(worth + cuts.near_length(steps, self.usual_length))

    def describe(self, steps: Steps, spans: Ints, points: Floats32) -> Descriptions:
        return Descriptions.of(steps, spans, self.texture, points, READINGS[self.reading].emphasis)
