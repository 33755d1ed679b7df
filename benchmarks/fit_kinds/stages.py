"""The stages of the fit."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import wraps
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator, default_rng

from benchmarks.fit_kinds import choosing, cutting, pairing
from benchmarks.fit_kinds.training import arrays_of, use_weights
from benchmarks.fit_kinds.truth import Truth
from benchmarks.studies.drawing import synthetic
from benchmarks.studies.parts import Labelled
from benchmarks.studies.relatives import relatives


def kept(stage: Callable) -> Callable:
    """Runs the stage unless its result is in the work folder."""

    @wraps(stage)
    def run(self: "Stages") -> object:
        path = self.work / stage.__name__
        if not path.exists():
            result = stage(self)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".part").write_bytes(pickle.dumps(result))
            path.with_suffix(".part").rename(path)
            print(path.name, flush=True)
        return pickle.loads(path.read_bytes())

    return run


def drawn(draw: Callable, seed: int, count: int) -> Iterator[tuple[Generator, Labelled]]:
    for number in range(count):
        rng = default_rng([seed, number])
        yield rng, draw(rng)


@dataclass(frozen=True)
class Stages:
    work: Path

    @kept
    def steps(self) -> list[cutting.Example]:
        studies = drawn(synthetic, 0, 9000)
        return [one for rng, study in studies for one in cutting.examples_of(rng, Truth.of(study))]

    @kept
    def cutter(self) -> torch.nn.ModuleDict:
        torch.manual_seed(0)
        examples = self.steps()
        network = cutting.new_network(examples[0].cues.shape[1])
        cutting.fit(default_rng(0), network, examples, 24_000, 4e-3)
        cutting.check_against_package(network, examples[0])
        return network

    @kept
    def pairs(self) -> list[pairing.Example]:
        return self._compared(synthetic, 6000)

    @kept
    def pairs_of_relatives(self) -> list[pairing.Example]:
        return self._compared(relatives, 5000)

    def _compared(self, draw: Callable, count: int) -> list[pairing.Example]:
        use_weights(self.work / "cutter_alone", arrays_of(self.cutter()), {})
        examples = []
        for number, (_, study) in enumerate(drawn(draw, 2, count)):
            limits = (study.shortest, study.longest) if number % 3 else (None, None)
            if draw is relatives:
                lengths = np.diff(study.events[:, 1:3])
                limits = int(0.8 * lengths.min()), int(1.25 * lengths.max()) + 1
            examples.append(pairing.example_of(Truth.of(study), study.rate, limits))
        return [one for one in examples if one]

    @kept
    def grouper(self) -> torch.nn.ModuleDict:
        pools = [(0.55, self.pairs()), (0.45, self.pairs_of_relatives())]
        torch.manual_seed(0)
        network = pairing.new_network(pools[0][1][0])
        pairing.fit(default_rng(0), network, pools, 32_000, 3e-3)
        return network

    def use_networks(self, **numbers: np.ndarray) -> Path:
        folder = self.work / "weights"
        rows = {name: one[None].astype(np.float32) for name, one in numbers.items()}
        use_weights(folder, arrays_of(self.cutter()), arrays_of(self.grouper()) | rows)
        return folder

    @kept
    def choices(self) -> list[choosing.Choice]:
        self.use_networks()
        return [one for _, study in drawn(synthetic, 3, 1000) if (one := choosing.choice_in(study))]

    @kept
    def null(self) -> np.ndarray:
        self.use_networks(levels=choosing.fitted(self.choices()))
        return np.sort([choosing.evidence_in_noise(default_rng([4, k])) for k in range(999)])

    def weights(self) -> Path:
        return self.use_networks(levels=choosing.fitted(self.choices()), null=self.null())
