"""Fitting the two choices that follow the networks: of a level, and of kinds over noise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import logsumexp

from benchmarks.fit_kinds.truth import Truth
from benchmarks.studies.changes import disturbed
from benchmarks.studies.noises import nothing
from benchmarks.studies.parts import Labelled, between
from cedtool.core.effort import Effort
from cedtool.kinds.fitting import CutEvents
from cedtool.kinds.levels import ranked, signs_of
from cedtool.segment.cutter import survey


class Choice(NamedTuple):
    """Of each of a study's divisions: its signs, and the share of true events with its length."""

    signs: np.ndarray
    worth: np.ndarray


def choice_in(labelled: Labelled) -> Choice | None:
    truth = Truth.of(labelled)
    series = truth.study.series
    divisions = survey(series, truth.study.loud, labelled.rate, (None, None), Effort())
    worth = np.array([truth.near(one.cutter.usual_length) for one in divisions])
    if len(divisions) < 2 or worth.max() < 0.3:
        return None
    return Choice(np.array([signs_of(series, one) for one in divisions]), worth)


def fitted(choices: Sequence[Choice]) -> np.ndarray:
    """The weights of the signs, by a conditional logit."""

    def loss(weights: np.ndarray) -> float:
        total = weights @ weights / 2
        for signs, worth in choices:
            odds = signs @ weights
            total += logsumexp(odds) - logsumexp(odds, b=(worth / worth.max()) ** 2 + 0.01)
        return total

    return minimize(loss, np.zeros(choices[0].signs.shape[1])).x.round(2)


def evidence_in_noise(rng: Generator) -> float:
    """That of the best kind in a study where nothing recurs, with or without lengths."""
    study = disturbed(rng, nothing(rng))
    seen, shortest, effort = Truth.of(study).study, int(between(rng, 5, 80)), Effort()
    limits = (shortest, 3 * shortest) if rng.random() < 0.4 else (None, None)
    divisions = survey(seen.series, seen.loud, study.rate, limits, effort)
    if not divisions:
        return 0.0
    cutter = ranked(seen.series, divisions, effort)[0].fitted(seen.series, seen.loud)
    events = CutEvents(seen.series, cutter.cut(seen.series, effort), cutter.usual_length, effort)
    return events.sampled()[2].evidence if len(events.cut) > 1 else 0.0
