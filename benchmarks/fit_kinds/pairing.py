"""Fitting the network that says which events are of one kind."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as surprise

from benchmarks.fit_kinds.training import optimise
from benchmarks.fit_kinds.truth import Truth
from cedtool.core.effort import Effort
from cedtool.kinds.descriptions import Descriptions
from cedtool.kinds.grouping import TUNING
from cedtool.kinds.pair_network import ROUNDS, SHARED, Inputs, logits_of, profiles
from cedtool.segment.cutter import survey
from cedtool.signal.clustering import evenly

_PAIR, _EVENT = 24, 48  # features
_BATCH, _MOST_STUDIES = 9000, 16  # pairs, and studies
_NO_EVENT, _MISCUT = -1, -2


class Example(NamedTuple):
    """`kinds` count from 0. `recurs` says whether the study has another event of the true kind."""

    inputs: Inputs
    kinds: np.ndarray
    recurs: np.ndarray


def example_of(truth: Truth, rate: float, limits: tuple[int | None, int | None]) -> Example | None:
    """The events that the cutter finds, with their true kinds."""
    series = truth.study.series
    if not (divisions := survey(series, truth.study.loud, rate, limits, Effort())):
        return None
    found = max(divisions, key=lambda one: truth.near(one.cutter.usual_length))
    cut = found.fitted(series, truth.study.loud).cut(series, Effort())
    if len(cut) < 2:
        return None
    cut = cut[evenly(len(cut), TUNING.most_grouped)]
    events = Descriptions.of(series, cut.spans.astype(int), found.cutter.usual_length)
    inputs = Inputs(*(one.astype(np.float16) for one in Inputs.of(cut, events)))
    if not len(truth.spans):
        return Example(inputs, np.full(len(cut), _NO_EVENT), np.zeros(len(cut), bool))
    _, codes, counts = np.unique(truth.kinds, return_inverse=True, return_counts=True)
    hits, overlaps = truth.hit(cut.spans), truth.nearest(cut.spans)[1]
    kinds = np.where(hits >= 0, codes[hits], np.where(overlaps > 0, _MISCUT, _NO_EVENT))
    return Example(inputs, kinds, (hits >= 0) & (counts[codes[hits]] > 1))


def new_network(example: Example) -> nn.ModuleDict:
    views, order, facts = (one.shape[-1] for one in example.inputs)
    profile = profiles(example.inputs.distances)[0].size
    sizes = {
        "study": (profile + 2 * views + 1 + facts, _EVENT),
        "study_out": (_EVENT, _EVENT),
        "event": (profile + facts, _EVENT),
        "event_out": (_EVENT, _EVENT),
        "gains": (_EVENT, views),
        "pair": (views + order, _PAIR),
        "ends": (_EVENT, _PAIR),
        "logit": (_PAIR, 1),
        "recurs": (_EVENT, 1),
    }
    for step in range(ROUNDS):
        sizes |= {
            f"logit{step}": (_PAIR, 1),
            f"event{step}": (2 * _EVENT + 2 * _PAIR + 1, _EVENT),
            f"event{step}_out": (_EVENT, _EVENT),
            f"study{step}": (_EVENT, _EVENT),
            f"pair{step}": (_PAIR, _PAIR),
            f"heard{step}": (SHARED + 1, _PAIR),
            f"ends{step}": (_EVENT, _PAIR),
            f"pair{step}_out": (_PAIR, _PAIR),
        }
    return nn.ModuleDict({name: nn.Linear(*size) for name, size in sizes.items()})


def fit(
    rng: Generator,
    layers: nn.ModuleDict,
    pools: Sequence[tuple[float, Sequence[Example]]],
    steps: int,
    rate: float,
) -> None:
    """Each pool of examples is drawn from by its weight. A batch is thinned to one size."""
    examples = [one for _, pool in pools for one in pool]
    shares = np.concatenate([np.full(len(pool), weight / len(pool)) for weight, pool in pools])
    sizes = np.array([len(one.kinds) for one in examples])

    def loss() -> torch.Tensor:
        size = sizes[rng.choice(len(sizes), p=shares / shares.sum())]
        size = max(int(size * rng.uniform(0.85 if size < 64 else 0.35, 1)), 2)
        fitting = shares * ((sizes >= size) & (sizes <= (1.2 if size < 56 else 3) * size + 1))
        fitting = fitting if fitting.any() else shares * (sizes >= size)
        count = int(np.clip(_BATCH / size**2, 1, _MOST_STUDIES))
        batch = [
            _thinned(rng, examples[at], size)
            for at in rng.choice(len(sizes), count, p=fitting / fitting.sum())
        ]
        *inputs, profile, same, weights, recurs = (
            torch.from_numpy(np.array(part, np.float32)) for part in zip(*batch, strict=True)
        )
        rounds, events = logits_of(
            torch, lambda name, rows: layers[name](rows), Inputs(*inputs), profile
        )
        errors = [surprise(logits, same, weights, reduction="sum") / count for logits in rounds]
        return (errors[-1] + 0.15 * sum(errors[:-1]) + 0.3 * surprise(events, recurs)) * (
            count / 8
        ) ** 0.5

    optimise(layers, loss, steps, rate)


def _thinned(rng: Generator, example: Example, size: int) -> tuple[np.ndarray, ...]:
    """A pair weighs what a mistake on it would cost of the event F1."""
    kept = np.sort(rng.permutation(len(example.kinds))[:size])
    inputs = Inputs(*(one.astype(np.float32) for one in example.inputs.among(kept)))
    kinds = example.kinds[kept]
    same = (kinds[:, None] == kinds) & (kinds >= 0)
    fellows = same.sum(axis=1)
    is_known = (kinds != _MISCUT)[:, None] & (kinds != _MISCUT) & ~np.eye(size, dtype=bool)
    if (kinds != _NO_EVENT).any():  # uncoded movements may well be alike
        is_known &= (kinds >= 0)[:, None] | (kinds >= 0)
    weights = is_known / np.maximum.outer(fellows, fellows).clip(2) / size
    recurs = example.recurs[kept] & (fellows > 1)
    return *inputs, profiles(inputs.distances), same, weights, recurs
