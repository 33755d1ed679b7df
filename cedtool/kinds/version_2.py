"""Brings a model of kinds from version 2 of the model file to today's.

That version kept nothing from which the cutter's levels follow, so they are left out, and each
recording gets its own. Its examples keep their paths and spreads, and its limits become reaches.
"""

from typing import Any

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.plain_values import as_plain, reading
from cedtool.kinds.descriptions import PHASES
from cedtool.kinds.examples import KindExamples, block_sizes
from cedtool.segment.cutter import FEWEST_FRAMES, TUNING, Cutter

_TURNS, _CYCLE_PHASES = 12, 12
_WIDER = 1.5  # a reach over its stored limit, as version 2 measured warped distances


def from_version_2(stored: Any) -> Any:
    with reading():
        old = _with_arrays(stored)
        cutter = old["finder"]["cutter"]
        shortest = max(cutter["lengths"]["shortest"], FEWEST_FRAMES)
        longest = max(cutter["lengths"]["longest"], shortest)
        usual = float(np.sqrt(shortest * longest))
        convert = _of_cycles if cutter["reading"] == "cycles" else _of_events
        paths, logs, block_weights, groups, reaches = convert(old["finder"])
        axes, means = paths.shape[2], paths.mean(axis=1)
        sizes = block_sizes(axes)
        blocks = [(paths - means[:, None]).reshape(len(paths), -1), means, logs]
        weights = np.pad(np.concatenate(block_weights), (0, sum(sizes[3:]))).astype(np.float32)
        points = np.pad(np.hstack(blocks), ((0, 0), (0, sum(sizes[3:])))) * weights
        kinds, texture = old["kinds"].astype(int), cutter["texture"]
        floor = texture["floor"] / texture["weights"].mean()
        in_order = reaches[np.argsort(kinds)][np.count_nonzero(kinds < 0) :]
        parts = {
            "scaling": {name: as_plain(one) for name, one in old["scaling"].items()},
            "idle_limit": 0,
            "cutter": Cutter((), shortest, longest, usual, TUNING.length_width, 1),
            "least_pause": longest,
            "examples": KindExamples(usual, floor, weights, points, kinds[groups], in_order),
        }
        return {name: as_plain(part) for name, part in parts.items()}


def _of_events(finder: Any) -> tuple[Floats, Floats, list[Floats], Any, Floats]:
    way, texture, examples = (
        finder["cutter"]["reading"],
        finder["cutter"]["texture"],
        finder["examples"],
    )
    scales, groups = texture["weights"], finder["example_groups"].astype(int)
    count, axes = len(groups), len(scales)
    stored = (
        _origins(examples["textures"], texture)[:, None] if way == "regimes" else examples["paths"]
    )
    levels, logs = stored[..., :axes], stored[..., axes:]
    squares, reaches = levels.var(axis=1), _WIDER * finder["limits"]
    if logs.size:
        spreads = (
            np.exp(logs / texture["spread_scale"] + texture["spread_centre"]) - texture["floor"]
        )
        squares = np.maximum(squares, (spreads**2).mean(axis=1))
    if way == "bursts":  # its distances were relative to the root of the events' sizes
        sizes = stored.var(axis=1).sum(axis=1) ** 0.25
        reaches *= np.bincount(groups, sizes) / np.bincount(groups)
    logs_weight = texture["spread_scale"] * bool(logs.size)
    weights = [
        np.tile(scales / 4 * (way != "regimes"), PHASES // 2),
        scales,
        np.full(axes, logs_weight),
    ]
    deviations = np.sqrt(squares) / scales + texture["floor"] / scales.mean()
    return (
        _in_phases(levels / scales).reshape(count, -1, axes),
        np.log(deviations),
        weights,
        groups,
        reaches,
    )


def _of_cycles(finder: Any) -> tuple[Floats, Floats, list[Floats], Any, Floats]:
    """A template stands for cycles that begin at any of its phases."""
    shapes, axes = finder["cutter"]["known"]["shapes"], len(finder["cutter"]["texture"]["weights"])
    templates = shapes.reshape(len(shapes), _CYCLE_PHASES, -1)
    turned = np.vstack([np.roll(templates, turn, axis=1) for turn in range(_TURNS)])
    paths = _in_phases(np.pad(turned, ((0, 0), (0, 0), (0, axes - turned.shape[2]))))
    weights = [np.tile((np.arange(axes) < turned.shape[2]) / 4, PHASES // 2), np.zeros(2 * axes)]
    reaches = np.sqrt(
        2 * (1 - finder["limits"]).clip(0.01) * (shapes**2).sum(axis=1) / _CYCLE_PHASES
    )
    return paths, paths[:, 0], weights, np.arange(len(paths)) % len(shapes), reaches


def _origins(features: Floats, texture: Any) -> Floats:
    """The levels and log spreads whose Fourier features are most like each row."""
    cosines, sines = np.split(features / texture["gain"] + texture["centre"], 2, axis=1)
    waves, origins = texture["waves"], np.zeros((len(features), len(texture["waves"])))
    for _ in range(200):
        pulls = ((cosines + 1j * sines) * np.exp(-1j * origins @ waves)).imag
        origins += 0.3 * pulls @ np.linalg.pinv(waves)
    return origins


def _in_phases(paths: Floats) -> Floats:
    count = PHASES // 2
    return np.asarray(
        paths.repeat(count, axis=1).reshape(len(paths), count, -1, paths.shape[2]).mean(axis=2)
    )


def _with_arrays(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    if "shape" in stored:
        return np.array(stored["values"], float).reshape(stored["shape"])
    return {name: _with_arrays(part) for name, part in stored.items()}
