"""Fitting the network that gives each segment its chance of being an event."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import nn
from torch.nn import functional

from benchmarks.fit_kinds.training import arrays_of, optimise
from benchmarks.fit_kinds.truth import Truth
from cedtool.segment.cutter import surveyed_level
from cedtool.segment.network import DILATIONS, FORMS, GAP, event_chances
from cedtool.segment.steps import LENGTHS, Grid

_WIDTH, _FIRST_WIDTH = 40, 64
_CROP, _BATCH = 320, 2560  # steps


class Example(NamedTuple):
    """Of each step: its cues, the worth of the segments that begin there, and its event's form.

    Either is -1 where there is nothing to learn.
    """

    cues: np.ndarray
    worth: np.ndarray
    forms: np.ndarray


def examples_of(rng: Generator, truth: Truth) -> Iterator[Example]:
    """At the time scale of the events, at one near it, and at any."""
    series, lengths = truth.study.series, np.diff(truth.spans)[:, 0]
    usual = rng.choice(lengths) if len(lengths) else 10 * 2 ** rng.uniform(0, 4)
    for octaves in (rng.uniform(-0.5, 0.5), rng.uniform(-1.5, 1.5), rng.uniform(-4, 3)):
        grid = Grid(series, usual / 17 * 2**octaves)
        if grid.hop < 0.25 or not len(grid.active):
            continue
        level, steps = surveyed_level(grid, truth.study.loud)
        cues = level.cues(steps)
        spans = steps.starts[:, None, None] + steps.hops[:, None, None] * np.outer(LENGTHS, [0, 1])
        has_room = np.arange(len(steps))[:, None] + LENGTHS <= steps.run[:, 1:]
        worth, forms = np.where(has_room, truth.worth(spans), -1), np.full(len(steps), -1)
        if len(lengths):
            own = truth.nearest(steps.starts[:, None] + [0, 1])[0]
            size = lengths[own] / steps.hops
            is_known = (steps.starts < truth.spans[own, 1]) & (size > 9) & (size < 30)
            forms = np.where(is_known, truth.forms[own], -1)
        whole = Example(cues.astype(np.float16), worth.astype(np.float16), forms.astype(np.int8))
        runs, taken = rng.permutation(np.column_stack([steps.edges[:-1], steps.edges[1:]])), 0
        for first, end in runs:
            first = rng.integers(first, max(end - _CROP, first) + 1)
            crop = Example(*(part[first : min(end, first + _CROP)].copy() for part in whole))
            crop.worth[np.arange(len(crop.worth))[:, None] + LENGTHS > len(crop.worth)] = -1
            yield crop
            if (taken := taken + len(crop.cues)) >= _CROP / 2:
                break


def new_network(cues: int) -> nn.ModuleDict:
    sizes = {"first": (cues, _FIRST_WIDTH), "second": (_FIRST_WIDTH, _WIDTH)}
    for number in range(len(DILATIONS)):
        sizes |= {f"wide{number}": (3 * _WIDTH, _WIDTH), f"mix{number}": (_WIDTH, _WIDTH)}
    sizes["last"] = (_WIDTH, 2 + len(LENGTHS) + len(FORMS))
    return nn.ModuleDict({name: nn.Linear(*size) for name, size in sizes.items()})


def outputs_of(
    layers: nn.ModuleDict, cues: torch.Tensor, is_step: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """The logits of `event_chances`, for rows with gaps between the runs."""
    state, count = layers["second"](layers["first"](cues).relu()) * is_step, len(cues)
    for number, by in enumerate(DILATIONS):
        wide = torch.hstack([state.roll(by, 0), state, state.roll(-by, 0)])
        state = state + layers[f"mix{number}"](layers[f"wide{number}"](wide).relu()) * is_step
    outputs, lengths = layers["last"](state), torch.from_numpy(LENGTHS)
    rows = torch.arange(count)[:, None]
    ends = outputs[:, 1][(rows + lengths - 1) % count]
    middles = outputs[:, 2 : 2 + len(LENGTHS)].gather(0, (rows + lengths // 2) % count)
    return outputs[:, :1] + ends + middles, outputs[:, 2 + len(LENGTHS) :]


def check_against_package(layers: nn.ModuleDict, example: Example) -> None:
    """The package runs the network in numpy, and must get the same."""
    cues, count = example.cues.astype(np.float32), len(example.cues)
    padded = (torch.from_numpy(np.pad(x, ((0, GAP), (0, 0)))) for x in (cues, cues[:, :1] * 0 + 1))
    theirs = outputs_of(layers, *padded)[0].sigmoid().detach().numpy()[:count]
    arrays = {name: (one[:-1], one[-1]) for name, one in arrays_of(layers).items()}
    ours = event_chances(arrays, cues, np.array([0, count]))[0]
    np.testing.assert_allclose(ours[example.worth >= 0], theirs[example.worth >= 0], atol=0.01)


def fit(
    rng: Generator, layers: nn.ModuleDict, examples: Sequence[Example], steps: int, rate: float
) -> None:
    def loss() -> torch.Tensor:
        cues = np.zeros((_BATCH + _CROP + GAP, layers["first"].in_features), np.float32)
        worth, forms = np.full((len(cues), len(LENGTHS)), -1, np.float32), np.full(len(cues), -1)
        is_step, at = np.zeros((len(cues), 1), np.float32), 0
        while at < _BATCH:
            one = examples[rng.integers(len(examples))]
            rows = slice(at, at + len(one.cues))
            cues[rows], worth[rows], forms[rows], is_step[rows] = *one, 1
            at = rows.stop + GAP
        cues, worth, forms, is_step = (
            torch.from_numpy(x[:at]) for x in (cues, worth, forms, is_step)
        )
        logits, form_logits = outputs_of(layers, cues, is_step)
        known = (worth >= 0).float()
        errors = functional.binary_cross_entropy_with_logits(
            logits, worth.clamp(0), known, reduction="sum"
        )
        wrong_forms = functional.cross_entropy(form_logits, forms, ignore_index=-1, reduction="sum")
        return (errors + 0.1 * wrong_forms) / at

    optimise(layers, loss, steps, rate)
