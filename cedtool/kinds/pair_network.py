"""The fitted network that says which of a study's events are of one kind.

It reads the distances between all pairs in every view, and learns from the study itself which views
matter and how far is far. In each round a pair also hears how the neighbours of its events compare.
`python -m benchmarks.fit_kinds` fits it from zero, through the same code.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cedtool.core.arrays import Floats32, Ints
from cedtool.kinds.descriptions import Descriptions
from cedtool.kinds.distances import all_squares
from cedtool.segment.candidates import Candidates
from cedtool.segment.network import layers_in, logistic, through

WEIGHTS = Path(__file__).with_name("pair_network.npz")
ROUNDS, SHARED = 3, 6  # SHARED of a pair's features are averaged over the neighbours' pairs

_LEAST = 2e-4  # added to squared distances before the logarithm; events have a size of about 1


class Inputs(NamedTuple):
    """Events x events x views of log distances, events x events for order, and events x facts."""

    distances: Any
    order: Any
    events: Any

    @classmethod
    def of(cls, cut: Candidates, events: Descriptions) -> "Inputs":
        distances = np.log(all_squares(events) + np.float32(_LEAST)).transpose(1, 2, 0) / 2
        middles, lengths, sizes = (
            cut.spans.mean(axis=1),
            cut.lengths,
            np.linalg.norm(events.deviations, axis=1),
        )
        apart = abs(middles[:, None] - middles) / (lengths[:, None] + lengths) * 2
        facts = [
            4 * cut.chances - 2,
            cut.forms,
            np.log(lengths.clip(max=64) / 32),
            np.log(lengths / np.median(lengths)),
            np.log(sizes + 0.01) / 2,
            np.full(len(cut), np.log(events.paths.shape[2]) / 2),
        ]
        places = np.arange(len(cut)) / len(cut)
        sessions = np.exp(-5 * abs(places[:, None] - places))
        order = np.stack([1 / apart.clip(1) ** 4, 1 / (1 + apart / 8), sessions], axis=-1)
        return cls(
            *(
                np.ascontiguousarray(one, np.float32)
                for one in (distances, order, np.column_stack(facts))
            )
        )

    def among(self, rows: Ints) -> "Inputs":
        return Inputs(self.distances[rows][:, rows], self.order[rows][:, rows], self.events[rows])


def pair_chances(inputs: Inputs) -> tuple[Floats32, Floats32]:
    """That two events are of one kind, and that each is an event of a kind that recurs."""
    layers = layers_in(WEIGHTS)

    def layer(name: str, rows: Floats32) -> Floats32:
        return through(layers[name], rows.reshape(-1, rows.shape[-1])).reshape(*rows.shape[:-1], -1)

    pairs, events = logits_of(
        np, layer, Inputs(*(one[None] for one in inputs)), profiles(inputs.distances)[None]
    )
    return logistic(pairs[-1][0]), logistic(events[0])


def fitted(name: str) -> Floats32:
    """Numbers that were fitted after the network, and are stored with it."""
    return layers_in(WEIGHTS)[name][1]


def p_value(evidence: float) -> float:
    """The share of studies of noise whose best kind has as much evidence."""
    null = fitted("null")
    return (np.count_nonzero(null >= evidence) + 1) / (null.size + 1)


def profiles(distances: Floats32) -> Floats32:
    """Events x ranks x views: the distances to the nearest event, to further ones, and to most."""
    others = len(distances) - 1
    ranks = np.array([1, 2, max(others // 8, 3), others // 2, others * 7 // 8]).clip(1, others)
    return np.ascontiguousarray(
        np.sort(distances.transpose(0, 2, 1))[..., ranks].transpose(0, 2, 1)
    )


def logits_of(
    xp: Any, layer: Callable[[str, Any], Any], inputs: Inputs, profile: Any
) -> tuple[list[Any], Any]:
    """Those of the pairs after each round, and those of the events.

    `xp` is numpy or torch, and every array has a first axis for studies of equal size.
    """

    def twice(name: str, *parts: Any) -> Any:
        return layer(f"{name}_out", layer(name, xp.concatenate(parts, axis=-1)).clip(min=0))

    def crossed(rows: Any) -> Any:
        return rows[:, :, None] + rows[:, None]

    studies, count = inputs.events.shape[:2]
    itself = xp.eye(count, dtype=xp.float32)
    usual = profile.mean(axis=1, keepdims=True)
    centre = (usual[:, :, :1] + usual[:, :, 3:4]) / 2
    nearest = profile[:, :, 0] - usual[:, :, 0]
    spread = ((nearest**2).mean(axis=1, keepdims=True) + 1e-6) ** 0.5
    size = xp.ones_like(spread[..., :1]) * float(np.log(count / 24))
    facts = inputs.events.mean(axis=1, keepdims=True)
    study = twice(
        "study", (usual - centre).reshape(studies, 1, -1), centre[:, 0] / 2, spread, size, facts
    )
    events = twice("event", (profile - usual).reshape(studies, count, -1), inputs.events) + study
    gains = 1 + layer("gains", study)[:, None]
    distances = (inputs.distances - centre) * gains * (1 - itself[..., None])
    pairs = layer("pair", xp.concatenate([distances, inputs.order], axis=-1))
    pairs, logits = (pairs + crossed(layer("ends", events))).clip(min=0), []
    for step in range(ROUNDS):
        logits.append(layer(f"logit{step}", pairs)[..., 0])
        links = (0.5 + 0.4999 * xp.tanh(logits[-1] / 2)) * (1 - itself) + 0.3 * itself
        sizes = links.sum(axis=2, keepdims=True)
        shares = links / sizes
        near = (shares[:, :, None] @ pairs)[:, :, 0]
        events = events + twice(
            f"event{step}", events, near, pairs.mean(axis=2), shares @ events, xp.log(sizes)
        )
        events = events + layer(f"study{step}", events.mean(axis=1, keepdims=True))
        some = xp.moveaxis(pairs[..., :SHARED], 3, 1)
        between = xp.moveaxis(shares[:, None] @ some @ shares.swapaxes(1, 2)[:, None], 1, 3)
        common = (shares**0.5 @ (shares**0.5).swapaxes(1, 2))[..., None]
        hidden = layer(f"pair{step}", pairs) + layer(
            f"heard{step}", xp.concatenate([between, 2 * common], axis=-1)
        )
        pairs = pairs + layer(
            f"pair{step}_out", (hidden + crossed(layer(f"ends{step}", events))).clip(min=0)
        )
    return [*logits, layer("logit", pairs)[..., 0]], layer("recurs", events)[..., 0]
