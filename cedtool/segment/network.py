"""The fitted network that turns the cues of steps into the chance that each segment is an event.

It is a stack of dilated convolutions, which sees 44 steps either way.
`python -m benchmarks.fit_kinds` fits it from zero.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats32, Ints
from cedtool.core.plain_values import floats
from cedtool.segment.steps import LENGTHS

DILATIONS = (1, 2, 4, 8, 16, 1, 3, 9)
GAP = max(DILATIONS)  # empty rows between runs, so that none sees another
FORMS = ("path", "bout", "cycle")
WEIGHTS = Path(__file__).with_name("network.npz")

Layers = dict[str, tuple[Floats32, Floats32]]


@cache
def layers_in(path: Path) -> Layers:
    """The weights (inputs x outputs) and the biases of each layer."""
    with np.load(path) as stored:
        arrays = {name: stored[name].astype(np.float32) for name in stored}
    return {name: (own[:-1], own[-1]) for name, own in arrays.items()}


def shipped_layers() -> Layers:
    return layers_in(WEIGHTS)


def layers_from_plain(stored: Any) -> Layers:
    """Those that a model keeps, so that a later fit does not change its events."""

    def part(name: str, at: int, like: Floats32) -> Floats32:
        return floats({name: stored[name][at]}, name, *like.shape, low=-1e3, high=1e3).astype("f4")

    return {n: (part(n, 0, own[0]), part(n, 1, own[1])) for n, own in shipped_layers().items()}


def through(layer: tuple[Floats32, Floats32], rows: Floats32) -> Floats32:
    outputs = rows @ layer[0]
    outputs += layer[1]
    return outputs


def rectified(rows: Floats32) -> Floats32:
    return np.maximum(rows, 0, out=rows)


def logistic(logits: Floats32) -> Floats32:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


def spaced_rows(edges: Ints) -> Ints:
    """The row of each step when a GAP comes before each run."""
    return np.arange(edges[-1]) + GAP * np.repeat(np.arange(1, len(edges)), np.diff(edges))


def event_chances(layers: Layers, cues: Floats32, edges: Ints) -> tuple[Floats32, Floats32]:
    """Steps x LENGTHS for the segments that begin at each step, and steps x FORMS for those around.

    A segment's logit is the sum of three: for its first step, its last, and its middle.
    """
    rows = spaced_rows(edges)
    inputs = through(layers["second"], rectified(through(layers["first"], cues)))
    state = np.zeros((rows[-1] + 1 + GAP, inputs.shape[1]), np.float32)
    state[rows] = inputs
    gaps = (np.append(rows[edges[:-1]], len(state))[:, None] - np.arange(1, GAP + 1)).ravel()
    inner = state[GAP:-GAP]
    for number, dilation in enumerate(DILATIONS):
        weights, biases = layers[f"wide{number}"]
        before, here, after = np.split(weights, 3)
        hidden = through((here, biases), inner)
        hidden += state[GAP - dilation :][: len(inner)] @ before
        hidden += state[GAP + dilation :][: len(inner)] @ after
        inner += through(layers[f"mix{number}"], rectified(hidden))
        state[gaps] = 0
    outputs, count = through(layers["last"], state[rows]), len(rows)
    heads = np.pad(outputs.T, ((0, 0), (0, LENGTHS[-1])))
    logits = [
        heads[0, :count] + heads[1, length - 1 :][:count] + heads[2 + k, length // 2 :][:count]
        for k, length in enumerate(LENGTHS)
    ]
    room = np.repeat(edges[1:], np.diff(edges)) - np.arange(count)
    odds = np.exp(outputs[:, 2 + len(LENGTHS) :].clip(-30, 30))
    chances = logistic(np.array(logits)) * (LENGTHS[:, None] <= room)
    return chances.T, odds / (odds @ np.ones((len(FORMS), 1), np.float32))
