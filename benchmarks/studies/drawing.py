"""The numbered studies that the networks are fitted on."""

from numpy.random import Generator

from benchmarks.studies import bouts, changes, cycles, shapes
from benchmarks.studies.noises import nothing
from benchmarks.studies.parts import Labelled


def synthetic(rng: Generator) -> Labelled:
    way = rng.random()
    if way < 0.11:
        return changes.disturbed(rng, nothing(rng))
    family = (bouts, cycles, shapes)[rng.choice(3, p=[0.45, 0.28, 0.27])]
    study = rng.choice(family.FAMILIES)(rng)
    if way < 0.18 and not study.units:
        study = changes.joined(rng, study, rng.choice([bouts.actions, cycles.exercises])(rng))
    if family is not shapes and not study.units and rng.random() < 0.4:
        study = changes.by_other_people(rng, study)
    if rng.random() < 0.15:
        study = changes.with_opposites(rng, study)
    return changes.disturbed(rng, study)
