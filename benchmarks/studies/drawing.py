"""The numbered studies that the networks are fitted on."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from benchmarks.studies import bouts, changes, cycles, shapes
from benchmarks.studies.noises import nothing
from benchmarks.studies.parts import CYCLE, ONE_OFF, Labelled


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


def varied(rng: Generator, studies: Sequence[Labelled]) -> Labelled:
    """A study from a real set, with some of its events and columns."""
    study = studies[rng.integers(len(studies))]
    # A set's own order of repeating events and others is a recipe, which must not be learnt.
    if (study.events[:, 3] == ONE_OFF).mean() > 0.25:
        study = changes.remixed(rng, studies)
    elif len(set(study.events[:, 3])) > 3 and study.events[0, 4] != CYCLE and rng.random() < 0.4:
        study = changes.remixed(rng, [study])
    study, columns = changes.cropped(rng, study), study.tables[0].shape[1]
    if columns > 1 and rng.random() < 0.5:
        count = int(np.ceil(columns * rng.uniform(0.25, 1)))
        study = changes.with_columns(study, np.sort(rng.choice(columns, count, replace=False)))
    return changes.disturbed(rng, study)
